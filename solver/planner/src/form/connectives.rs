//! Builds and simplifies `and`, `or`, `not` and `iff`.
//!
//! The invariant is negation normal form: no `not` stands over an `and`, an `or` or another `not`. Operands
//! keep the order in which they were written, because an earlier one may guard a recursive call.
//!
//! Before: `not (p or (q and true) or p)`. After: `not p and not q`.

use embee_spec::with_stack;
use foldhash::HashSet;

use super::{FormBuilder, Node, Op, PathLength, close};

/// Past this size, `iff` is not written out, since that doubles both sides.
const MAX_EXPANDED_IFF: u32 = 400;
/// Rules that compare each operand with every other stop at this many operands.
const MAX_COMPARED: usize = 64;

impl FormBuilder<'_> {
    pub fn and(&self, operands: impl IntoIterator<Item = Node>) -> Node {
        let Some(mut literals) = flatten(&Op::And, operands) else { return Node::truth(false) };
        if literals.len() <= MAX_COMPARED {
            let all = literals.clone();
            // Beside `a.next = b`, the test `one a.next` says nothing, and its negation is a contradiction.
            let is_settled = |test: &Node| {
                let atom = test.signed().0;
                atom.op == Op::Defined && all.iter().any(|other| other != test && needs(other, &atom.args[0]))
            };
            if all.iter().any(|literal| literal.op == Op::Not && is_settled(literal)) {
                return Node::truth(false);
            }
            literals.retain(|literal| !is_settled(literal));
        }
        connect(Op::And, literals)
    }

    pub fn or(&self, operands: impl IntoIterator<Item = Node>) -> Node {
        let Some(mut literals) = flatten(&Op::Or, operands) else { return Node::truth(true) };
        if literals.len() <= MAX_COMPARED {
            merge_empty_paths(&mut literals);
        }
        connect(Op::Or, literals)
    }

    pub fn not(&self, formula: &Node) -> Node {
        let negated = || with_stack(|| formula.args.iter().map(|a| self.not(a)).collect::<Vec<_>>());
        match formula.op {
            Op::Not => formula.args[0].clone(),
            Op::And => self.or(negated()),
            Op::Or => self.and(negated()),
            _ => Node::new(Op::Not, vec![formula.clone()]),
        }
    }

    /// `a and not b`. A conjunct of `b` that `a` has too is left out, even if its variables have other names.
    pub fn and_not(&self, a: &Node, b: &Node) -> Node {
        let canonical = |formula: &Node| {
            if formula.has_aggregate { close(formula, false) } else { (formula.clone(), Vec::new()) }
        };
        let is_repeated = |literal: &&Node| {
            let mut alike = a
                .conjuncts()
                .iter()
                .filter(|known| known.size == literal.size && !known.has_call && !known.has_unknown);
            alike.any(|known| canonical(known) == canonical(literal))
        };
        let rest = self.and(b.conjuncts().iter().filter(|literal| !is_repeated(literal)).cloned());
        self.and([a.clone(), self.not(&rest)])
    }

    pub fn iff(&self, a: &Node, b: &Node) -> Node {
        if a.size.saturating_add(b.size) > MAX_EXPANDED_IFF {
            return Node::new(Op::Iff, vec![a.clone(), b.clone()]);
        }
        // As two implications, so that its negation is two searches.
        self.and([self.or([self.not(a), b.clone()]), self.or([self.not(b), a.clone()])])
    }

    /// One formula or the other, by a condition.
    pub fn either(&self, condition: &Node, then: Node, otherwise: Node) -> Node {
        match (then.as_truth(), otherwise.as_truth()) {
            (Some(true), _) => self.or([condition.clone(), otherwise]),
            (_, Some(true)) => self.or([self.not(condition), then]),
            _ => self.or([self.and([condition.clone(), then]), self.and([self.not(condition), otherwise])]),
        }
    }
}

/// The distinct operands, or `None` if they settle the connective.
fn flatten(op: &Op, operands: impl IntoIterator<Item = Node>) -> Option<Vec<Node>> {
    let mut literals = Vec::new();
    for operand in operands {
        if operand.op == *op {
            literals.extend(operand.args.iter().cloned());
        } else if operand.as_truth().is_some() {
            return None;
        } else {
            literals.push(operand);
        }
    }
    if literals.len() > 1 {
        let mut seen = HashSet::default();
        literals.retain(|literal| seen.insert(literal.clone()));
        let is_opposed = |literal: &Node| {
            literal.op == Op::Not
                && !literal.has_call
                && !literal.has_unknown
                && seen.contains(&literal.args[0])
        };
        if literals.iter().any(is_opposed) {
            return None;
        }
    }
    Some(literals)
}

fn connect(op: Op, mut literals: Vec<Node>) -> Node {
    if literals.len() == 1 { literals.remove(0) } else { Node::new(op, literals) }
}

/// Whether the literal can hold only if `term` is one value.
pub(super) fn needs(literal: &Node, term: &Node) -> bool {
    let strict = match literal.op {
        Op::Defined | Op::Is | Op::IsInt | Op::InKind(_) | Op::InUniv | Op::Stored(_) => &literal.args[..],
        Op::Member => &literal.args[1..],
        Op::Reach(..) => &literal.args[..2],
        _ => &[],
    };
    strict.iter().any(|operand| is_strict_in(operand, term))
}

/// Whether `outer` is empty unless `term` is one value.
pub(super) fn is_strict_in(outer: &Node, term: &Node) -> bool {
    outer == term || (matches!(outer.op, Op::Lookup(_)) && outer.args.iter().any(|a| is_strict_in(a, term)))
}

/// `x = y or y in x.^r` becomes one literal, which a walk can list.
fn merge_empty_paths(literals: &mut Vec<Node>) {
    let joins = |equality: &Node, path: &Node| {
        equality.op == Op::Is
            && matches!(path.op, Op::Reach(..))
            && (equality.args[..] == path.args[..2] || equality.args.iter().rev().eq(&path.args[..2]))
    };
    for equality in literals.clone() {
        if let Some(path) = literals.iter_mut().find(|path| joins(&equality, path))
            && let Op::Reach(view, _) = &path.op
        {
            *path = Node::new(Op::Reach(view.clone(), PathLength::Any), path.args.clone());
            literals.retain(|literal| *literal != equality);
        }
    }
}
