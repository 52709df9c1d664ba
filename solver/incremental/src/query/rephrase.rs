//! Rewrites a literal that cannot bind its variables into an equivalent formula that may.
//!
//! For example, with `k` bound, `k = i + 1` becomes `i = k - 1`, and `1 < #{x | p(x, y)}` gains the conjunct
//! `∃x. p(x, y)`, which lists the values of `y` that are worth trying.
//!
//! Invariant: the formula holds under exactly the bindings under which the literal does.

use embee_spec::ArithmeticOp::{Add, Divide, Multiply, Remainder, Subtract};

use crate::form::*;
use crate::store::Store;

/// A quotient by more than this has too many dividends to list.
const MAX_DIVISOR: i64 = 16;

/// The result need be equivalent only where the `siblings` hold.
pub fn rephrased(
    literal: &Node,
    siblings: &[Node],
    bound: &[Var],
    store: &Store,
    fresh: &Fresh,
) -> Option<Node> {
    match (&literal.op, &literal.args[..]) {
        (&Op::In(class), [term]) if matches!(term.op, Op::Lookup(..) | Op::If) => {
            let value = Node::from(fresh.var());
            Some(and([is(term, &value), is_in(class, &value)]))
        }
        (Op::Not, [test]) => as_gap(test, siblings, store),
        (Op::Same, [a, b]) if a.is_total() || b.is_total() => Some(is(a, b)),
        (Op::Same, [a, b]) => Some(or([is(a, b), and([not(&defined(a)), not(&defined(b))])])),
        (Op::Is, [a, b]) if b.reads_only(bound) => solved(a, b, bound),
        (Op::Is, [a, b]) if a.reads_only(bound) => solved(b, a, bound),
        (&Op::Less { or_equal }, [limit, total]) if limit.as_small()? >= i64::from(or_equal) => {
            // As a negation the comparison is only ever tested, so it is not rephrased again.
            let exceeds = Node::new(Op::Not, vec![less(total, limit, !or_equal)]);
            Some(and([has_rows(total, fresh)?, exceeds]))
        }
        _ => None,
    }
}

/// The atoms for which `test` fails, if it says that a field has a value and a sibling names the field's owner.
fn as_gap(test: &Node, siblings: &[Node], store: &Store) -> Option<Node> {
    let (&Op::In(class), [value]) = (&test.op, &test.args[..]) else { return None };
    let Op::Lookup(field, time) = value.op else { return None };
    if class != Class::Any && (class != Class::Integer || !store.holds_integers(field, 1)) {
        return None;
    }
    siblings.iter().filter(|sibling| sibling.args == value.args).find_map(|sibling| match sibling.op {
        Op::Row(owner, at) if at == time => Some(row(store.gaps(field, owner)?, value.args.clone()).at(time)),
        _ => None,
    })
}

/// A formula that holds wherever the total is not 0.
fn has_rows(total: &Node, fresh: &Fresh) -> Option<Node> {
    match &total.op {
        Op::Aggregate(Fold::Sum, vars) => Some(exists(vars, total.args[0].clone())),
        Op::AsInt if matches!(total.args[0].op, Op::Lookup(..)) => {
            Some(is(&total.args[0], &fresh.var().into()))
        }
        _ => None,
    }
}

/// That `term` is `known`, with the outermost operator of `term` undone.
fn solved(term: &Node, known: &Node, bound: &[Var]) -> Option<Node> {
    let zero = number(0);
    let formula = match (&term.op, &term.args[..]) {
        (Op::If, [condition, a, b]) => return Some(cases(condition, is(a, known), is(b, known))),
        (Op::AsInt, [inner]) => {
            or([is(inner, known), and([is(known, &zero), not(&is_in(Class::Integer, inner))])])
        }
        (&Op::Arithmetic(op), [a, b]) => {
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
    Some(and([is_in(Class::Integer, known), formula]))
}
