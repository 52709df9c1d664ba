//! Arithmetic and comparison of values. It uses machine words while they fit, and big integers beyond.
//!
//! The invariant is that a result is wrapped to the state's bit width if it has one, and is otherwise
//! exact. Only [`Numbers::add`] never wraps, because a sum is wrapped once, at its end.
//!
//! Before: `plus[7, 1]`. After: `8` in a program's state, and `-8` in an Alloy instance of 4 bits.

use std::cmp::Ordering;
use std::sync::atomic::{self, AtomicBool};

use embee_spec::{ArithmeticOp, Kind};
use embee_state::{Integers, StateValue, Universe};
use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

const MAX_LEFT_SHIFT: u64 = 1 << 16;
const MAX_PRODUCT_BITS: u64 = 1 << 22;

/// Why an arithmetic operation has no value.
#[derive(Clone, Copy, Debug)]
pub enum ArithmeticError {
    TooLong,
    NegativeShift,
    LogicalShiftOfNegative,
}

impl ArithmeticError {
    pub fn message(self) -> &'static str {
        match self {
            Self::TooLong => "this integer has too many digits to work out",
            Self::NegativeShift => "a shift by a negative amount has a value only at a bit width",
            Self::LogicalShiftOfNegative => "`>>>` of a negative number has a value only at a bit width",
        }
    }
}

#[inline]
fn wrap_small(integers: Integers, number: i64) -> i64 {
    match integers {
        Integers::Wrapping { bit_width: 0, .. } => 0,
        Integers::Wrapping { bit_width: width @ ..64, .. } => (number << (64 - width)) >> (64 - width),
        _ => number,
    }
}

pub fn wrap_big(integers: Integers, number: BigInt) -> BigInt {
    match integers {
        Integers::Exact => number,
        Integers::Wrapping { bit_width: 0, .. } => BigInt::ZERO,
        Integers::Wrapping { bit_width, .. } => {
            let half = BigInt::from(1) << (bit_width - 1);
            ((number + &half) & (&half + &half - 1)) - half
        }
    }
}

/// Arithmetic in machine words. Gives `None` where big integers are needed.
#[inline]
pub fn small_arithmetic(integers: Integers, op: ArithmeticOp, a: i64, b: i64) -> Option<StateValue> {
    let exact = match op {
        ArithmeticOp::Add => a + b,
        ArithmeticOp::Subtract => a - b,
        ArithmeticOp::Multiply => a.checked_mul(b)?,
        ArithmeticOp::Divide => a.checked_div(b).unwrap_or(-a.signum()),
        ArithmeticOp::Remainder => a.checked_rem(b).unwrap_or(a),
        _ if integers != Integers::Exact || !(0..62).contains(&b) => return None,
        ArithmeticOp::ShiftLeft => a.checked_mul(1 << b)?,
        ArithmeticOp::ShiftRightLogical if a < 0 => return None,
        ArithmeticOp::ShiftRight | ArithmeticOp::ShiftRightLogical => a >> b,
    };
    StateValue::small(wrap_small(integers, exact))
}

/// Arithmetic and comparison as one state defines them.
#[derive(Clone, Copy)]
pub struct Numbers<'a> {
    pub integers: Integers,
    pub universe: &'a Universe,
    /// Set when [`Self::compare`] is given two values between which `<` has no meaning.
    pub met_incomparables: Option<&'a AtomicBool>,
}

impl Numbers<'_> {
    /// The value as a big integer. A fraction is rounded down: it comes here only as a bound on an integer.
    pub fn big(self, value: StateValue) -> BigInt {
        self.universe.as_integer(self.universe.floor(value)).unwrap_or_default()
    }

    /// Whether the value is in `kind`, which is `Decimal` or `Instant`.
    #[inline]
    pub fn is_in(self, kind: Kind, value: StateValue) -> bool {
        if kind == Kind::Decimal { value.is_fraction() || self.contains(value) } else { value.is_instant() }
    }

    /// Whether the value is in `Int`.
    #[inline]
    pub fn contains(self, value: StateValue) -> bool {
        value.is_integer()
            && match self.integers {
                Integers::Exact => true,
                Integers::Wrapping { bit_width, .. } => bit_width > 0 && self.as_int(value) == value,
            }
    }

    #[inline]
    pub fn as_int(self, value: StateValue) -> StateValue {
        match self.integers {
            _ if !value.is_integer() => StateValue::index(0),
            Integers::Exact => value,
            integers => (value.as_small().and_then(|number| StateValue::small(wrap_small(integers, number))))
                .unwrap_or_else(|| self.universe.integer(&wrap_big(integers, self.big(value)))),
        }
    }

    #[inline]
    pub fn compare(self, a: StateValue, b: StateValue) -> Ordering {
        if a.is_ordered_by_bits_with(b) { a.cmp(&b) } else { self.compare_others(a, b) }
    }

    /// A comparison cannot fail inside a sort. So two values that have no order are compared by the total
    /// order of all values, and a flag tells the session to discard the answer.
    #[inline(never)]
    fn compare_others(self, a: StateValue, b: StateValue) -> Ordering {
        if !a.is_comparable_with(b)
            && !a.is_empty()
            && !b.is_empty()
            && let Some(flag) = self.met_incomparables
        {
            flag.store(true, atomic::Ordering::SeqCst);
        }
        self.universe.order(a, b)
    }

    /// The sum, which never wraps.
    #[inline]
    pub fn add(self, a: StateValue, b: StateValue) -> StateValue {
        let small = a.as_small().zip(b.as_small()).and_then(|(a, b)| StateValue::small(a + b));
        small.unwrap_or_else(|| self.add_others(a, b))
    }

    #[inline(never)]
    fn add_others(self, a: StateValue, b: StateValue) -> StateValue {
        self.universe.add(a, b)
    }

    #[inline]
    pub fn apply(
        self,
        op: ArithmeticOp,
        a: StateValue,
        b: StateValue,
    ) -> Result<StateValue, ArithmeticError> {
        match a.as_small().zip(b.as_small()).and_then(|(a, b)| small_arithmetic(self.integers, op, a, b)) {
            Some(small) => Ok(small),
            None => self.apply_big(op, a, b),
        }
    }

    #[cold]
    fn apply_big(
        self,
        op: ArithmeticOp,
        a: StateValue,
        b: StateValue,
    ) -> Result<StateValue, ArithmeticError> {
        let (a, b) = (self.big(a), self.big(b));
        let exact = match op {
            ArithmeticOp::Add => a + b,
            ArithmeticOp::Subtract => a - b,
            ArithmeticOp::Multiply if a.bits() + b.bits() > MAX_PRODUCT_BITS => {
                return Err(ArithmeticError::TooLong);
            }
            ArithmeticOp::Multiply => a * b,
            ArithmeticOp::Divide if b.is_zero() => -a.signum(),
            ArithmeticOp::Divide => a / b,
            ArithmeticOp::Remainder if b.is_zero() => a,
            ArithmeticOp::Remainder => a % b,
            _ => self.shift(op, a, b)?,
        };
        Ok(self.universe.integer(&wrap_big(self.integers, exact)))
    }

    fn shift(
        self,
        op: ArithmeticOp,
        mut number: BigInt,
        mut amount: BigInt,
    ) -> Result<BigInt, ArithmeticError> {
        if let Integers::Wrapping { bit_width, .. } = self.integers {
            amount &= BigInt::from(bit_width.next_power_of_two() - 1);
            if op == ArithmeticOp::ShiftRightLogical {
                number &= (BigInt::from(1) << bit_width) - 1;
            }
        }
        if amount.is_negative() {
            return Err(ArithmeticError::NegativeShift);
        }
        match (op, amount.to_u64().unwrap_or(u64::MAX)) {
            (ArithmeticOp::ShiftLeft, amount @ ..=MAX_LEFT_SHIFT) => Ok(number << amount),
            (ArithmeticOp::ShiftLeft, _) => Err(ArithmeticError::TooLong),
            (ArithmeticOp::ShiftRightLogical, 1..) if number.is_negative() => {
                Err(ArithmeticError::LogicalShiftOfNegative)
            }
            (_, amount) => Ok(&number >> amount.min(number.bits())),
        }
    }
}
