//! Keeps a computed key in a table, so that a change can be traced back through it.
//!
//! When a bucket changes, `buckets[rem[e.hash, n]]` gives no way to find the entries `e` that read it, and
//! with `lower[a.email] = lower[b.email]` none to find `b` from `a`. A view of each such term, for all values of
//! its variables that the guards allow, can be indexed by its result. A sum or a difference needs none, since
//! a query solves for its operand.
//!
//! Invariant: wherever the guards hold, the view has exactly the value of the term.

use embee_spec::ArithmeticOp;

use super::Rewriter;
use crate::form::*;

/// Whether the term has variables that a query could not find from its value.
fn is_opaque(term: &LiveNode) -> bool {
    !term.free.is_empty()
        && !term.has_path
        && match (&term.op, &term.args[..]) {
            (LiveOp::Builtin(builtin), _) => builtin.result().is_some(),
            (LiveOp::Arithmetic(op), [a, b]) => match op {
                ArithmeticOp::Add | ArithmeticOp::Subtract => is_opaque(a) || is_opaque(b),
                ArithmeticOp::Multiply if b.as_value().is_some() => is_opaque(a),
                ArithmeticOp::Divide if b.as_small() == Some(2) => is_opaque(a),
                _ => true,
            },
            (LiveOp::AsInt | LiveOp::Operand(_), [inner]) => is_opaque(inner),
            _ => false,
        }
}

/// Whether the operand at `at` is opaque, and is matched against something that may be known first.
fn is_key(node: &LiveNode, at: usize) -> bool {
    let is_matched = match node.op {
        LiveOp::Lookup(..) => true,
        LiveOp::Row(..) => at + 1 < node.args.len() || !node.reads_only(&node.args[at].free),
        LiveOp::Is | LiveOp::Same => !node.reads_only(&node.args[at].free),
        _ => false,
    };
    is_matched && is_opaque(&node.args[at])
}

fn has_key(node: &LiveNode) -> bool {
    (0..node.args.len()).any(|at| is_key(node, at) || has_key(&node.args[at]))
}

impl Rewriter<'_> {
    /// `known` has literals that hold wherever the node matters.
    pub(super) fn keys(&mut self, node: &LiveNode, known: &[LiveNode]) -> LiveNode {
        if !has_key(node) {
            return node.clone();
        }
        let mut known = known.to_vec();
        if node.op == LiveOp::And {
            known.extend(node.args.iter().filter(|conjunct| !has_key(conjunct)).cloned());
        }
        // Where one row gives both sides of a comparison, neither need be found from the other.
        let gives_both = |it: &LiveNode| matches!(it.op, LiveOp::Row(..)) && node.reads_only(&it.free);
        let is_test = matches!(node.op, LiveOp::Is | LiveOp::Same) && known.iter().any(gives_both);
        let args = node.args.iter().enumerate().map(|(at, arg)| {
            let stored = if !is_test && is_key(node, at) { self.stored_key(arg, &known) } else { None };
            stored.unwrap_or_else(|| self.keys(arg, &known))
        });
        make(&node.op, args.collect())
    }

    fn stored_key(&mut self, term: &LiveNode, known: &[LiveNode]) -> Option<LiveNode> {
        let (result, value) = (self.factory.scratch.fresh.var(), self.aggregates(term));
        let body = and([self.guards(&term.free, known), is(&result.into(), &value)]);
        let table = self.factory.function(&[&term.free[..], &[result]].concat(), &body).ok()?;
        Some(lookup(table, nodes(&term.free)))
    }
}
