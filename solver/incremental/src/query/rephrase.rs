//! Rewrites a literal that cannot bind its variables into an equivalent formula that may.
//!
//! For example, with `k` bound, `k = i + 1` becomes `i = k - 1`, and `1 < #{x | p(x, y)}` gains the conjunct
//! `∃x. p(x, y)`, which lists the values of `y` that are worth trying.
//!
//! Invariant: the formula holds under exactly the bindings under which the literal does.

use embee_spec::ArithmeticOp::{Add, Divide, Multiply, Remainder, Subtract};

use crate::form::*;
use crate::store::TableStore;

/// A quotient by more than this has too many dividends to list.
const MAX_DIVISOR: i64 = 16;

/// The result need be equivalent only where the `siblings` hold.
pub fn rephrased(
    literal: &LiveNode,
    siblings: &[LiveNode],
    bound: &[LiveVar],
    store: &TableStore,
    fresh: &Fresh,
) -> Option<LiveNode> {
    match (&literal.op, &literal.args[..]) {
        (&LiveOp::In(class), [term]) if matches!(term.op, LiveOp::Lookup(..) | LiveOp::If) => {
            let value = LiveNode::from(fresh.var());
            Some(and([is(term, &value), is_in(class, &value)]))
        }
        (LiveOp::Not, [test]) => as_gap(test, siblings, store),
        (LiveOp::Same, [a, b]) if a.is_total() || b.is_total() => Some(is(a, b)),
        (LiveOp::Same, [a, b]) => Some(or([is(a, b), and([not(&defined(a)), not(&defined(b))])])),
        (LiveOp::Is, [a, b]) if b.reads_only(bound) => solved(a, b, bound),
        (LiveOp::Is, [a, b]) if a.reads_only(bound) => solved(b, a, bound),
        (&LiveOp::Less { or_equal }, [limit, total]) if limit.as_small()? >= i64::from(or_equal) => {
            // As a negation the comparison is only ever tested, so it is not rephrased again.
            let exceeds = LiveNode::new(LiveOp::Not, vec![less(total, limit, !or_equal)]);
            Some(and([has_rows(total, fresh)?, exceeds]))
        }
        _ => None,
    }
}

/// The atoms for which `test` fails, if it says that a field has a value and a sibling names the field's owner.
fn as_gap(test: &LiveNode, siblings: &[LiveNode], store: &TableStore) -> Option<LiveNode> {
    let (&LiveOp::In(class), [value]) = (&test.op, &test.args[..]) else { return None };
    let LiveOp::Lookup(field, time) = value.op else { return None };
    if class != ValueClass::Any && (class != ValueClass::Integer || !store.holds_integers(field, 1)) {
        return None;
    }
    siblings.iter().filter(|sibling| sibling.args == value.args).find_map(|sibling| match sibling.op {
        LiveOp::Row(owner, at) if at == time => {
            Some(row(store.gaps(field, owner)?, value.args.clone()).at(time))
        }
        _ => None,
    })
}

/// A formula that holds wherever the total is not 0.
fn has_rows(total: &LiveNode, fresh: &Fresh) -> Option<LiveNode> {
    match &total.op {
        LiveOp::Aggregate(Fold::Sum, vars) => Some(exists(vars, total.args[0].clone())),
        LiveOp::AsInt if matches!(total.args[0].op, LiveOp::Lookup(..)) => {
            Some(is(&total.args[0], &fresh.var().into()))
        }
        _ => None,
    }
}

/// That `term` is `known`, with the outermost operator of `term` undone.
fn solved(term: &LiveNode, known: &LiveNode, bound: &[LiveVar]) -> Option<LiveNode> {
    let zero = number(0);
    let formula = match (&term.op, &term.args[..]) {
        (LiveOp::If, [condition, a, b]) => return Some(cases(condition, is(a, known), is(b, known))),
        (LiveOp::AsInt, [inner]) => {
            or([is(inner, known), and([is(known, &zero), not(&is_in(ValueClass::Integer, inner))])])
        }
        (&LiveOp::Arithmetic(op), [a, b]) => {
            let is_first_unknown = b.reads_only(bound);
            let (unknown, other) = if is_first_unknown { (a, b) } else { (b, a) };
            let with_other = |op| arithmetic(op, known, other);
            match op {
                _ if !other.reads_only(bound) => return None,
                Add => is(unknown, &with_other(Subtract)),
                Subtract if is_first_unknown => is(unknown, &with_other(Add)),
                Subtract => is(unknown, &arithmetic(Subtract, other, known)),
                Multiply if other.as_small()? != 0 => {
                    and([is(&with_other(Remainder), &zero), is(unknown, &with_other(Divide))])
                }
                Divide if is_first_unknown && (1..=MAX_DIVISOR).contains(&other.as_small()?) => {
                    // Division rounds towards zero, so the remainder has the sign of the dividend.
                    let divisor = other.as_small()? as u32;
                    let dividends = |op, from| {
                        let dividend = |rest| arithmetic(op, &with_other(Multiply), &number(rest));
                        or((from..divisor).map(|rest| is(unknown, &dividend(rest))))
                    };
                    or([
                        and([less(&zero, known, true), dividends(Add, 0)]),
                        and([less(known, &zero, true), dividends(Subtract, 0)]),
                    ])
                }
                _ => return None,
            }
        }
        _ => return None,
    };
    Some(and([is_in(ValueClass::Integer, known), formula]))
}
