//! Simplifies each literal by those around it. With measured shapes this settles most declarations.

use embee_spec::with_stack;

use super::connectives::needs;
use super::{Builder, Node, Op};
use crate::shape::Fact;
use crate::stored::Source;

/// The context is searched for every literal, so it stays short.
const MAX_KNOWN: usize = 48;

impl Builder<'_> {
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
        // Positive literals are sources for loops, so only what lies outside may remove one.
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

    /// Shapes are measured only for a negated atom, where they can end a whole search.
    fn follows(&self, atom: &Node, known: &[Node], may_measure: bool) -> bool {
        if known.contains(atom) {
            return true;
        }
        let [term] = &atom.args[..] else { return false };
        if atom.op == Op::Defined && known.iter().any(|literal| needs(literal, term)) {
            return true;
        }
        let by_column = |fact: &dyn Fn(Source, u8) -> Fact| {
            columns_holding(term, known)
                .into_iter()
                .any(|(source, column)| self.measures(fact(source, column)))
        };
        may_measure
            && match atom.op {
                Op::Stored(set) => by_column(&|source, column| Fact::Within(source, column, set)),
                Op::IsInt => by_column(&Fact::Integers),
                Op::InKind(kind) => by_column(&|source, column| Fact::InKind(source, column, kind)),
                Op::InUniv => by_column(&Fact::InUniv),
                Op::Defined => self.is_total(term, known),
                _ => false,
            }
    }

    fn is_total(&self, lookup: &Node, known: &[Node]) -> bool {
        match (&lookup.op, &lookup.args[..]) {
            (&Op::Lookup(set), []) => self.measures(Fact::Inhabited(set)),
            (&Op::Lookup(field), [owner]) => known.iter().any(|literal| {
                matches!(literal.op, Op::Stored(set) if literal.args == lookup.args && self.measures(Fact::Total(field, set)))
            }) || matches!(owner.op, Op::Lookup(set) if owner.args.is_empty() && self.measures(Fact::Inhabited(set)) && self.measures(Fact::Total(field, set))),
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
fn columns_holding(term: &Node, known: &[Node]) -> Vec<(Source, u8)> {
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
