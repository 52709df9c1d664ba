//! Simplifies each literal by the literals around it, and by the measured shape of the state. That settles
//! most declarations without running anything.
//!
//! The invariant is that every literal in `known` is true wherever the node in hand matters.
//!
//! Before: `some{a, b | a->b in kids and not b in Node}`. After: `false`, if the second column of `kids` is
//! measured to lie within `Node`.

use embee_spec::with_stack;

use super::connectives::needs;
use super::{FormBuilder, Node, Op};
use crate::shape::Measurement;
use crate::stored::StoredPart;

/// The context is searched for every literal, so it stays short.
const MAX_KNOWN: usize = 48;

impl FormBuilder<'_> {
    pub fn refine(&self, node: &Node) -> Node {
        self.refined(node, &mut Vec::new())
    }

    fn refined(&self, node: &Node, known: &mut Vec<Node>) -> Node {
        let make = |op: &Op, args| self.make(op, args);
        let (atom, is_positive) = node.signed();
        if is_atomic(node) && !node.is_term() {
            if self.follows(atom, known, !is_positive) {
                return Node::truth(is_positive);
            }
            if known.iter().any(|literal| literal.op == Op::Not && literal.args[0] == *atom) {
                return Node::truth(!is_positive);
            }
        }
        if is_atomic(node) {
            return node.clone();
        }
        with_stack(|| match node.op {
            Op::And => self.refined_conjunction(node, known),
            _ => node.remade(node.args.iter().map(|arg| self.refined(arg, known)).collect(), &make),
        })
    }

    fn refined_conjunction(&self, node: &Node, known: &mut Vec<Node>) -> Node {
        let outer = known.len();
        let mut literals = node.args.clone();
        // Each round is simplified by the earlier rounds. Positive literals come first, and so never remove
        // one another: any of them may be the best start for a loop.
        let rounds: [fn(&Node) -> bool; 3] = [
            |literal| is_atomic(literal) && literal.op != Op::Not,
            |literal| is_atomic(literal) && literal.op == Op::Not,
            |literal| !is_atomic(literal),
        ];
        for belongs in rounds {
            let mut learnt = Vec::new();
            for (literal, _) in literals.iter_mut().zip(&node.args).filter(|(_, written)| belongs(written)) {
                *literal = self.refined(literal, known);
                learnt.extend(is_atomic(literal).then(|| literal.clone()));
            }
            known.extend(learnt.into_iter().take(MAX_KNOWN.saturating_sub(known.len())));
        }
        known.truncate(outer);
        node.remade(literals, &|op, args| self.make(op, args))
    }

    /// Whether the atom follows from the known literals. Measuring costs a pass over a column, so it is
    /// allowed only for a negated atom, where it can make a whole search false.
    fn follows(&self, atom: &Node, known: &[Node], may_measure: bool) -> bool {
        if known.contains(atom) {
            return true;
        }
        let [term] = &atom.args[..] else { return false };
        if atom.op == Op::Defined && known.iter().any(|literal| needs(literal, term)) {
            return true;
        }
        let by_column = |measurement: &dyn Fn(StoredPart, u8) -> Measurement| {
            columns_holding(term, known)
                .into_iter()
                .any(|(source, column)| self.measures(measurement(source, column)))
        };
        may_measure
            && match atom.op {
                Op::Stored(set) => by_column(&|source, column| Measurement::Within(source, column, set)),
                Op::IsInt => by_column(&Measurement::Integers),
                Op::InKind(kind) => by_column(&|source, column| Measurement::InKind(source, column, kind)),
                Op::InUniv => by_column(&Measurement::InUniv),
                Op::Defined => self.is_total(term, known),
                _ => false,
            }
    }

    /// Whether the look-up surely has a value, because its owner lies in a set on which the field is total.
    fn is_total(&self, lookup: &Node, known: &[Node]) -> bool {
        let (field, owner) = match (&lookup.op, &lookup.args[..]) {
            (&Op::Lookup(set), []) => return self.measures(Measurement::Inhabited(set)),
            (&Op::Lookup(field), [owner]) => (field, owner),
            _ => return false,
        };
        for literal in known {
            if let Op::Stored(set) = literal.op
                && literal.args == lookup.args
                && self.measures(Measurement::Total(field, set))
            {
                return true;
            }
        }
        match (&owner.op, &owner.args[..]) {
            (&Op::Lookup(set), []) => {
                self.measures(Measurement::Inhabited(set)) && self.measures(Measurement::Total(field, set))
            }
            _ => false,
        }
    }
}

/// A term or a literal with no formula inside.
fn is_atomic(node: &Node) -> bool {
    !node.has_aggregate
        && !node.has_call
        && !matches!(node.op, Op::And | Op::Or | Op::Iff | Op::Unknown(..))
        && !node.has_unknown
}

/// The stored columns in which the known literals place `term`.
fn columns_holding(term: &Node, known: &[Node]) -> Vec<(StoredPart, u8)> {
    let mut columns = Vec::new();
    let mut waiting: Vec<_> =
        known.iter().filter(|literal| matches!(literal.op, Op::Stored(_) | Op::Is | Op::Defined)).collect();
    while let Some(node) = waiting.pop() {
        if let Op::Stored(source) | Op::Lookup(source) = node.op {
            let positions = node.args.iter().enumerate().filter(|(_, arg)| *arg == term);
            columns.extend(positions.map(|(column, _)| (source, column as u8)));
        }
        waiting.extend(node.args.iter().filter(|arg| matches!(arg.op, Op::Lookup(_))));
    }
    columns
}
