//! Exact arithmetic, comparisons and folds on values. An operand of the wrong kind has no answer.
//!
//! Invariant: a result is exact. For example, the sum of two integers that overflows a word becomes a long
//! integer, and the sum of a number and a string halts the query.

use std::cmp::Ordering;

use embee_spec::ArithmeticOp;
use embee_state::{StateValue, Universe};
use num_traits::{Signed, ToPrimitive, Zero};

use super::{QueryHalt, QueryResult};
use crate::form::Fold;

/// Longer numbers, and longer shifts, are left to the engines that run a constraint whole.
const MAX_BITS: u64 = 4096;

#[inline]
pub fn arithmetic(
    universe: &Universe,
    op: ArithmeticOp,
    a: StateValue,
    b: StateValue,
) -> QueryResult<StateValue> {
    let in_words = a.as_small().zip(b.as_small()).and_then(|(a, b)| match op {
        ArithmeticOp::Add => Some(a + b),
        ArithmeticOp::Subtract => Some(a - b),
        ArithmeticOp::Multiply => a.checked_mul(b),
        ArithmeticOp::Divide => a.checked_div(b),
        ArithmeticOp::Remainder => a.checked_rem(b),
        ArithmeticOp::ShiftRight => a.checked_shr(b.try_into().ok()?),
        _ => None,
    });
    in_words.and_then(StateValue::small).or_else(|| in_full(universe, op, a, b)).ok_or(QueryHalt::Undefined)
}

#[cold]
fn in_full(universe: &Universe, op: ArithmeticOp, a: StateValue, b: StateValue) -> Option<StateValue> {
    let (a, b) = (universe.as_integer(a)?, universe.as_integer(b)?);
    let amount = || b.to_u64().filter(|&amount| amount <= MAX_BITS);
    Some(universe.integer(&match op {
        _ if a.bits() + b.bits() > MAX_BITS => return None,
        ArithmeticOp::Add => a + b,
        ArithmeticOp::Subtract => a - b,
        ArithmeticOp::Multiply => a * b,
        ArithmeticOp::Divide if b.is_zero() => -a.signum(),
        ArithmeticOp::Divide => a / b,
        ArithmeticOp::Remainder if b.is_zero() => a,
        ArithmeticOp::Remainder => a % b,
        ArithmeticOp::ShiftLeft => a << amount()?,
        ArithmeticOp::ShiftRightLogical if a.is_negative() => return None,
        ArithmeticOp::ShiftRight | ArithmeticOp::ShiftRightLogical => a >> amount()?,
    }))
}

#[inline]
pub fn compare(universe: &Universe, a: StateValue, b: StateValue) -> QueryResult<Ordering> {
    match a.as_small().zip(b.as_small()) {
        Some((a, b)) => Ok(a.cmp(&b)),
        None if a.is_comparable_with(b) => Ok(universe.order(a, b)),
        None => Err(QueryHalt::Undefined),
    }
}

/// The fold of no values.
pub fn neutral(fold: Fold) -> StateValue {
    if fold == Fold::Sum { StateValue::index(0) } else { StateValue::EMPTY }
}

/// The fold of two values, either of which may be empty.
#[inline]
pub fn combine(universe: &Universe, fold: Fold, a: StateValue, b: StateValue) -> QueryResult<StateValue> {
    let (first, second) = (if a.is_empty() { b } else { a }, if b.is_empty() { a } else { b });
    match fold {
        _ if first.is_empty() => Ok(first),
        Fold::Sum if !first.is_number() || !second.is_number() => Err(QueryHalt::Undefined),
        Fold::Sum if a.is_empty() || b.is_empty() => Ok(first),
        Fold::Sum if a.is_integer() && b.is_integer() => arithmetic(universe, ArithmeticOp::Add, a, b),
        Fold::Sum => Ok(universe.add(a, b)),
        Fold::Only => (first == second).then_some(first).ok_or(QueryHalt::Undefined),
        Fold::Extreme { is_greatest, is_checked } => {
            let order =
                if is_checked { compare(universe, first, second)? } else { universe.order(first, second) };
            Ok(if order.is_gt() == is_greatest { first } else { second })
        }
    }
}
