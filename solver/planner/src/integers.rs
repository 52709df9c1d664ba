//! Alloy's arithmetic on values: machine words while they fit, and exact integers beyond.

use std::cmp::Ordering;
use std::sync::atomic::{self, AtomicBool};

use embee_spec::{ArithmeticOp, Kind};
use embee_state::{Integers, Universe, Value};
use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

const MAX_LEFT_SHIFT: u64 = 1 << 16;
const MAX_PRODUCT_BITS: u64 = 1 << 22;
const TOO_LONG: &str = "this integer has too many digits to work out";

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

/// `None` where it takes the general way.
#[inline]
pub fn small_arithmetic(integers: Integers, op: ArithmeticOp, a: i64, b: i64) -> Option<Value> {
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
    Value::small(wrap_small(integers, exact))
}

/// The numbers of one state.
#[derive(Clone, Copy)]
pub struct Numbers<'a> {
    pub integers: Integers,
    pub universe: &'a Universe,
    /// Set when [`Self::compare`] is given two values between which `<` has no meaning.
    pub met_incomparables: Option<&'a AtomicBool>,
}

impl Numbers<'_> {
    /// A fraction gets here only as a bound on an integer, which holds just as well of its floor.
    pub fn big(self, value: Value) -> BigInt {
        self.universe.as_integer(self.universe.floor(value)).unwrap_or_default()
    }

    /// Whether the value is in `Decimal`, or else in `Instant`.
    #[inline]
    pub fn is_in(self, kind: Kind, value: Value) -> bool {
        if kind == Kind::Decimal { value.is_fraction() || self.contains(value) } else { value.is_instant() }
    }

    /// Whether the value is in `Int`.
    #[inline]
    pub fn contains(self, value: Value) -> bool {
        value.is_integer()
            && match self.integers {
                Integers::Exact => true,
                Integers::Wrapping { bit_width, .. } => bit_width > 0 && self.as_int(value) == value,
            }
    }

    #[inline]
    pub fn as_int(self, value: Value) -> Value {
        match self.integers {
            _ if !value.is_integer() => Value::index(0),
            Integers::Exact => value,
            integers => (value.as_small().and_then(|number| Value::small(wrap_small(integers, number))))
                .unwrap_or_else(|| self.universe.integer(&wrap_big(integers, self.big(value)))),
        }
    }

    #[inline]
    pub fn compare(self, a: Value, b: Value) -> Ordering {
        if a.is_ordered_by_bits_with(b) { a.cmp(&b) } else { self.compare_others(a, b) }
    }

    /// A sort cannot stop halfway, so it goes on by the total order, and the session asks again.
    #[inline(never)]
    fn compare_others(self, a: Value, b: Value) -> Ordering {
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
    pub fn add(self, a: Value, b: Value) -> Value {
        let small = a.as_small().zip(b.as_small()).and_then(|(a, b)| Value::small(a + b));
        small.unwrap_or_else(|| self.add_others(a, b))
    }

    #[inline(never)]
    fn add_others(self, a: Value, b: Value) -> Value {
        self.universe.add(a, b)
    }

    /// The error says why there is no value.
    #[inline]
    pub fn apply(self, op: ArithmeticOp, a: Value, b: Value) -> Result<Value, &'static str> {
        match a.as_small().zip(b.as_small()).and_then(|(a, b)| small_arithmetic(self.integers, op, a, b)) {
            Some(small) => Ok(small),
            None => self.apply_big(op, a, b),
        }
    }

    #[cold]
    fn apply_big(self, op: ArithmeticOp, a: Value, b: Value) -> Result<Value, &'static str> {
        let (a, b) = (self.big(a), self.big(b));
        let exact = match op {
            ArithmeticOp::Add => a + b,
            ArithmeticOp::Subtract => a - b,
            ArithmeticOp::Multiply if a.bits() + b.bits() > MAX_PRODUCT_BITS => return Err(TOO_LONG),
            ArithmeticOp::Multiply => a * b,
            ArithmeticOp::Divide if b.is_zero() => -a.signum(),
            ArithmeticOp::Divide => a / b,
            ArithmeticOp::Remainder if b.is_zero() => a,
            ArithmeticOp::Remainder => a % b,
            _ => self.shift(op, a, b)?,
        };
        Ok(self.universe.integer(&wrap_big(self.integers, exact)))
    }

    fn shift(self, op: ArithmeticOp, mut number: BigInt, mut amount: BigInt) -> Result<BigInt, &'static str> {
        if let Integers::Wrapping { bit_width, .. } = self.integers {
            amount &= BigInt::from(bit_width.next_power_of_two() - 1);
            if op == ArithmeticOp::ShiftRightLogical {
                number &= (BigInt::from(1) << bit_width) - 1;
            }
        }
        if amount.is_negative() {
            return Err("a shift by a negative amount has a value only at a bit width");
        }
        match (op, amount.to_u64().unwrap_or(u64::MAX)) {
            (ArithmeticOp::ShiftLeft, amount @ ..=MAX_LEFT_SHIFT) => Ok(number << amount),
            (ArithmeticOp::ShiftLeft, _) => Err(TOO_LONG),
            (ArithmeticOp::ShiftRightLogical, 1..) if number.is_negative() => {
                Err("`>>>` of a negative number has a value only at a bit width")
            }
            (_, amount) => Ok(&number >> amount.min(number.bits())),
        }
    }
}
