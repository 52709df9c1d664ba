//! Tests whether two subtrees overlap without listing either of them.
//!
//! The invariant is that, where no node has two parents, the ancestors of a node lie on one path. So two
//! subtrees share a node exactly when the root of one lies in the other. That holds with cycles too.
//!
//! Before: `some{z | z in a.*kids and z in b.*kids}` walks a subtree for each pair.
//! After: `b in a.*kids or a in b.*kids` has no variable of its own.

use super::{Cardinality, Conjunction, FormBuilder, FormVar, Node, Op, PathLength};
use crate::Rule;
use crate::shape::Measurement;

impl FormBuilder<'_> {
    /// Removes each variable that only stands for a node of two subtrees. Gives whether there was one.
    pub(super) fn nest_subtrees(&self, all: &mut Conjunction) -> bool {
        let mut is_changed = false;
        for var in all.vars.clone() {
            if let Some(nested) = self.nested_at(all, var) {
                // It takes the place of both paths, since they may be the guards of a call.
                for path in all.literals.iter_mut().filter(|literal| literal.reads(var)) {
                    *path = nested.clone();
                }
                is_changed = true;
            }
        }
        is_changed
    }

    /// What the literals that read `shared` say of the other variables, if they are two such paths.
    fn nested_at(&self, all: &Conjunction, shared: FormVar) -> Option<Node> {
        let mut readers = all.literals.iter().filter(|literal| literal.reads(shared));
        let (Some(first), Some(second), None) = (readers.next(), readers.next(), readers.next()) else {
            return None;
        };
        let (Op::Reach(edges, span), Op::Reach(other_edges, other_span)) = (&first.op, &second.op) else {
            return None;
        };
        let end = (0..2).find(|&end| first.args[end].as_var() == Some(shared))?;
        let (a, b, params) = (&first.args[1 - end], &second.args[1 - end], &first.args[2..]);
        let is_same_graph = edges == other_edges && *params == second.args[2..];
        let is_only_an_end = second.args[end] == first.args[end]
            && shared.cardinality == Cardinality::One
            && ![a, b].into_iter().chain(params).chain(&all.terms).any(|node| node.reads(shared));
        let may_fail = [first, second].iter().any(|path| path.has_call || path.has_unknown);
        let includes_root = |span: PathLength| {
            span == PathLength::Any || (span == PathLength::AnyInUniv && self.meets_only_univ())
        };
        let applies = self.uses(Rule::Nesting)
            && is_same_graph
            && is_only_an_end
            && !may_fail
            && self.determines_other_end(edges, end)
            && includes_root(*span)
            && includes_root(*other_span);
        let path = |from: &Node, to: &Node| {
            self.reach(edges, PathLength::Any, [&[from.clone(), to.clone()], params].concat())
        };
        applies.then(|| self.or([path(a, b), path(b, a)]))
    }

    /// Whether no two edges of the view have the same value at this end.
    fn determines_other_end(&self, edges: &Node, end: usize) -> bool {
        let all = Conjunction::of(edges);
        let (given, other) = (&all.terms[end], &all.terms[1 - end]);
        let is_function_of =
            |var: FormVar| other.free.iter().all(|&read| read == var || !all.vars.contains(&read));
        let is_inverse = |term: &Node| match term.op {
            Op::Lookup(source) => {
                term.args[..] == [other.clone()] && self.measures(Measurement::Injective(source))
            }
            _ => false,
        };
        let is_stored_with_one = |literal: &Node| match (&literal.op, &literal.args[..]) {
            (&Op::Stored(source), [from, to]) if (from, to) == (other, given) => {
                self.measures(Measurement::Injective(source))
            }
            (&Op::Stored(source), [from, to]) if (from, to) == (given, other) => {
                self.measures(Measurement::Functional(source))
            }
            _ => false,
        };
        given.as_var().is_some_and(is_function_of)
            || is_inverse(given)
            || all.literals.iter().any(is_stored_with_one)
    }
}
