//! A plan for one branch that is still being built. The search copies it at each choice.
//!
//! The invariant is that each literal is either still pending, or is enforced by a step or one of its tests.
//!
//! Before: no loop, and `a in A` and `a.key < 3` are pending. After a scan of `A` is pushed, `a` has a
//! register, and only `a.key < 3` is pending.

use std::rc::Rc;

use super::scope::{BoundVar, PlanScope};
use super::{Action, LoopStep, PlanTest};
use crate::form::{FormVar, Node};

/// Estimates are capped, so that comparisons of costs stay finite.
const MAX_ESTIMATE: f64 = 1e100;

#[derive(Clone)]
pub struct PartialPlan {
    pub scope: PlanScope,
    pub steps: Vec<Rc<LoopStep>>,
    /// The literals that nothing has enforced yet, in the order written.
    pub pending: Vec<Node>,
    /// The cells of a row.
    pub terms: Rc<[Node]>,
    pub cost: f64,
    /// Variables that tell the rows apart, each with the step that loops over it.
    pub choices: Vec<(FormVar, usize)>,
    /// The number of sets in which its steps note the rows or nodes that they have seen.
    pub seen_sets: usize,
    /// How many of its loops guess.
    pub guesses: u32,
}

impl PartialPlan {
    pub fn new(scope: PlanScope, pending: Vec<Node>, terms: Vec<Node>) -> Self {
        let mut partial = Self {
            scope,
            steps: Vec::new(),
            pending,
            terms: terms.into(),
            cost: 0.0,
            choices: Vec::new(),
            seen_sets: 0,
            guesses: 0,
        };
        partial.push(Action::Start, None, partial.scope.rows);
        partial
    }

    /// Whether anything still to come reads the variable.
    pub fn is_live(&self, var: FormVar) -> bool {
        self.pending.iter().chain(&*self.terms).any(|node| node.reads(var))
    }

    /// Whether the pending literal at this position may bind variables. One with a call must wait for the
    /// guards before it, other than those that read its results.
    pub fn may_generate(&self, position: usize) -> bool {
        let literal = &self.pending[position];
        if !literal.has_call {
            return true;
        }
        let generated: Vec<_> = self.scope.unbound_in(literal).collect();
        self.pending[..position].iter().all(|earlier| earlier.reads_any(&generated))
    }

    pub fn unbound(&self) -> Vec<FormVar> {
        let nodes = self.pending.iter().chain(&*self.terms);
        let mut vars: Vec<_> = nodes.flat_map(|node| self.scope.unbound_in(node)).collect();
        vars.sort_by_key(|var| var.id);
        vars.dedup();
        vars
    }

    /// Adds a step that yields so many rows.
    pub fn push(&mut self, action: Action, source: Option<&Node>, rows: f64) {
        let rows = rows.clamp(1.0, MAX_ESTIMATE);
        self.cost += self.scope.rows * 0.5 + rows;
        self.scope.rows = rows;
        self.steps.push(Rc::new(LoopStep {
            action,
            register: self.scope.bound.len(),
            tests: Vec::new(),
            resets: Vec::new(),
            prefetch: Vec::new(),
            source: source.cloned(),
            tested: Vec::new(),
            rows,
        }));
    }

    /// Gives the last step's next register to a variable that the earlier ones determine.
    pub fn bind(&mut self, var: FormVar, distinct: f64) {
        let rows = self.scope.rows;
        self.scope.bound.push(BoundVar {
            var,
            distinct: distinct.clamp(1.0, rows),
            rows,
            step: self.steps.len() - 1,
        });
    }

    /// As [`Self::bind`], for a variable that the last step loops over.
    pub fn choose(&mut self, var: FormVar, distinct: f64) {
        self.bind(var, distinct);
        self.choices.push((var, self.steps.len() - 1));
    }

    pub fn add_test(&mut self, test: PlanTest, literal: Node, passing: f64) {
        let last = self.steps.len() - 1;
        let step = Rc::make_mut(&mut self.steps[last]);
        step.tests.push(test);
        step.tested.push(literal);
        self.scope.rows = (self.scope.rows * passing).max(1.0);
    }

    /// The first step that loops over a variable which is not `kept`. Rows can repeat from there on.
    pub fn first_repeat(&self, is_kept: impl Fn(FormVar) -> bool) -> Option<usize> {
        self.choices.iter().filter(|(var, _)| !is_kept(*var)).map(|&(_, step)| step).min()
    }

    /// The live variables that are bound at or after a step.
    pub fn live_since(&self, step: usize) -> Vec<FormVar> {
        let bound = self.scope.bound.iter().filter(|bound| bound.step >= step && self.is_live(bound.var));
        bound.map(|bound| bound.var).collect()
    }

    /// A new seen set, which is emptied each time that the step's loop starts.
    pub fn seen_set(&mut self, reset_at: Option<usize>) -> usize {
        if let Some(step) = reset_at {
            Rc::make_mut(&mut self.steps[step]).resets.push(self.seen_sets);
        }
        self.seen_sets += 1;
        self.seen_sets - 1
    }

    /// Notes that from this step on, rows are told apart by just these variables.
    pub fn told_apart_by(&mut self, step: usize, vars: &[FormVar]) {
        self.choices.retain(|&(_, at)| at < step);
        self.choices.extend(vars.iter().map(|&var| (var, step)));
    }
}
