//! Adds literals that follow from the others by transitivity, because a loop can start from them.
//!
//! The invariant is that every row which passes the written literals passes the added ones too.
//!
//! Before: `b in a.^r and a in b.^r` needs a walk from every node.
//! After: `a in a.^r` is added, so only the nodes on a cycle are tried.

use super::PlanCompiler;
use super::integer_sources::integer_variables;
use super::partial::PartialPlan;
use crate::form::{Node, Op, PathLength};

impl PlanCompiler<'_> {
    pub(super) fn add_implied(&self, partial: &mut PartialPlan) {
        let implied: Vec<_> = self.outer_bounds(partial).into_iter().chain(cycles(partial)).collect();
        for literal in implied {
            if literal.as_truth().is_none() && !partial.pending.contains(&literal) {
                partial.pending.push(literal);
            }
        }
    }

    /// From `i < j` and `j < n`, derives `i <= n`. That still bounds `i` if `j` moves into a nested search.
    fn outer_bounds(&self, partial: &PartialPlan) -> Vec<Node> {
        let mut literals = Vec::new();
        let vars: Vec<_> = integer_variables(partial).collect();
        for (&var, upper) in vars.iter().flat_map(|var| [(var, false), (var, true)]) {
            let has_own = !self.bounds(partial, var, upper, &mut partial.unbound()).is_empty();
            let bound = self.bounds(partial, var, upper, &mut Vec::new()).pop().filter(|_| !has_own);
            let value = self.form.as_int(&Node::var(var));
            literals.extend(bound.map(|bound| {
                if upper { self.form.at_most(&value, &bound) } else { self.form.at_most(&bound, &value) }
            }));
        }
        literals
    }
}

/// Two values that reach each other lie on a cycle, if they differ or one path has a step.
fn cycles(partial: &PartialPlan) -> Vec<Node> {
    let differ = |a: &Node, b: &Node| {
        partial.pending.iter().map(Node::signed).any(|(atom, is_positive)| {
            !is_positive && atom.op == Op::Is && a != b && atom.args.contains(a) && atom.args.contains(b)
        })
    };
    let cycle = |there: &Node, back: &Node| {
        let (Op::Reach(edges, span), Op::Reach(same_edges, span_back)) = (&there.op, &back.op) else {
            return None;
        };
        let (from, to, params) = (&there.args[0], &there.args[1], &there.args[2..]);
        let returns =
            edges == same_edges && back.args[0] == *to && back.args[1] == *from && back.args[2..] == *params;
        let moves = [span, span_back].contains(&&PathLength::OneOrMore) || differ(from, to);
        let args = [&[from.clone(), from.clone()], params].concat();
        (returns && moves && !there.has_call)
            .then(|| Node::new(Op::Reach(edges.clone(), PathLength::OneOrMore), args))
    };
    let paths = || partial.pending.iter().filter(|literal| matches!(literal.op, Op::Reach(..)));
    paths().filter_map(|there| paths().find_map(|back| cycle(there, back))).collect()
}
