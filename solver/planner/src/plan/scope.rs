//! The variables that are bound at one place in a plan, with estimates of how often that place is reached.
//!
//! The invariant is that a variable's position in the scope is its register.
//!
//! Before a scan of 1,000 nodes, the scope is empty and has 1 row. After it, `n` is in register 0 and takes
//! 1,000 values, and the scope has 1,000 rows.

use super::Register;
use crate::form::{FormVar, Node};

#[derive(Clone, Copy)]
pub struct BoundVar {
    pub var: FormVar,
    /// How many values it takes.
    pub distinct: f64,
    /// The rows just after it was bound, which limits its combinations with earlier variables.
    pub rows: f64,
    pub step: usize,
}

#[derive(Clone)]
pub struct PlanScope {
    pub bound: Vec<BoundVar>,
    pub rows: f64,
}

impl PlanScope {
    /// Parameters, each with its number of values, over so many calls.
    pub fn new(params: impl IntoIterator<Item = (FormVar, f64)>, calls: f64) -> Self {
        let bound = |(var, distinct): (FormVar, f64)| BoundVar {
            var,
            distinct: distinct.min(calls),
            rows: calls,
            step: 0,
        };
        Self { bound: params.into_iter().map(bound).collect(), rows: calls }
    }

    /// The same with further variables bound, which together take so many values.
    pub fn with(&self, vars: impl IntoIterator<Item = FormVar>, rows: f64) -> Self {
        let rows = rows.max(self.rows);
        let more = vars.into_iter().map(|var| BoundVar { var, distinct: rows, rows, step: 0 });
        Self { bound: self.bound.iter().copied().chain(more).collect(), rows }
    }

    pub fn register(&self, var: FormVar) -> Option<Register> {
        self.bound.iter().position(|bound| bound.var == var)
    }

    pub fn binds(&self, var: FormVar) -> bool {
        self.register(var).is_some()
    }

    pub fn can_evaluate(&self, node: &Node) -> bool {
        node.free.iter().all(|&var| self.binds(var))
    }

    pub fn unbound_in<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = FormVar> + 'a {
        node.free.iter().copied().filter(|&var| !self.binds(var))
    }

    /// How many combinations of values the variables take.
    pub fn combinations(&self, is_chosen: impl Fn(FormVar) -> bool) -> f64 {
        let chosen = self.bound.iter().filter(|bound| is_chosen(bound.var));
        chosen
            .fold(1.0, |so_far, bound| (so_far * bound.distinct).min(bound.rows.max(so_far)))
            .min(self.rows)
            .max(1.0)
    }

    pub fn combinations_in(&self, nodes: &[Node]) -> f64 {
        self.combinations(|var| nodes.iter().any(|node| node.reads(var)))
    }
}
