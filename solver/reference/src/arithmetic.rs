//! Alloy's arithmetic, with and without a bit width.

use embee_spec::ArithmeticOp;
use embee_state::Integers;
use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

use crate::halt::{Evaluated, Halt};
use crate::interval::Interval;

const MAX_LEFT_SHIFT: u64 = 1 << 16;
/// Repeated squaring would otherwise exhaust memory within a few dozen calls.
const MAX_PRODUCT_BITS: u64 = 1 << 22;
const TOO_LONG: Halt = Halt::GaveUp("this integer has too many digits to work out");

/// All the integers. A bit width of 0 has none.
pub fn range(integers: Integers) -> Option<Interval> {
    let Integers::Wrapping { bit_width, .. } = integers else { return Some(Interval::ALL) };
    let half = BigInt::from(1) << bit_width.checked_sub(1)?;
    Some(Interval::between(-&half, half - 1))
}

pub fn wrap(integers: Integers, number: BigInt) -> BigInt {
    match integers {
        Integers::Wrapping { bit_width, .. } if number.bits() >= u64::from(bit_width) => {
            let bits = low_bits(&number, bit_width);
            let is_negative = bit_width > 0 && bits.bit(u64::from(bit_width) - 1);
            if is_negative { bits - (BigInt::from(1) << bit_width) } else { bits }
        }
        _ => number,
    }
}

fn low_bits(number: &BigInt, count: u32) -> BigInt {
    number & ((BigInt::from(1) << count) - 1)
}

pub fn apply(integers: Integers, op: ArithmeticOp, a: &BigInt, b: &BigInt) -> Evaluated<BigInt> {
    let exact = match op {
        ArithmeticOp::Add => a + b,
        ArithmeticOp::Subtract => a - b,
        ArithmeticOp::Multiply if a.bits() + b.bits() > MAX_PRODUCT_BITS => return Err(TOO_LONG),
        ArithmeticOp::Multiply => a * b,
        ArithmeticOp::Divide if b.is_zero() => -a.signum(),
        ArithmeticOp::Divide => a / b,
        ArithmeticOp::Remainder if b.is_zero() => a.clone(),
        ArithmeticOp::Remainder => a % b,
        ArithmeticOp::ShiftLeft => match shift_amount(integers, b)? {
            amount @ 0..=MAX_LEFT_SHIFT => a << amount,
            _ => return Err(TOO_LONG),
        },
        ArithmeticOp::ShiftRight => a >> shift_amount(integers, b)?.min(a.bits()),
        ArithmeticOp::ShiftRightLogical => match (integers, shift_amount(integers, b)?) {
            (Integers::Wrapping { bit_width, .. }, amount) => low_bits(a, bit_width) >> amount,
            (Integers::Exact, 1..) if a.is_negative() => {
                return Err(Halt::GaveUp("`>>>` of a negative number has a value only at a bit width"));
            }
            (Integers::Exact, amount) => a >> amount.min(a.bits()),
        },
    };
    Ok(wrap(integers, exact))
}

/// At a bit width, Alloy reads only as many bits of the amount as it takes to number the positions.
fn shift_amount(integers: Integers, amount: &BigInt) -> Evaluated<u64> {
    let amount = match integers {
        Integers::Wrapping { bit_width, .. } => low_bits(amount, bit_width.next_power_of_two().ilog2()),
        Integers::Exact if amount.is_negative() => {
            return Err(Halt::GaveUp("a shift by a negative amount has a value only at a bit width"));
        }
        Integers::Exact => amount.clone(),
    };
    Ok(amount.to_u64().unwrap_or(u64::MAX))
}
