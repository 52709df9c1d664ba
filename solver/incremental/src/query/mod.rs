//! Finds the bindings under which a conjunction holds.
//!
//! A query runs as nested loops, in an order chosen greedily by the measured fanout of the tables. Each step
//! is planned when it is first reached, so a trigger that never fires costs nothing, and a branch that could
//! not be enumerated does no harm until it is taken.
//!
//! Invariant: a query finds every binding or gives up with a [`QueryHalt`]. For example, `added next(a, b) ∧
//! ¬prev(b, a)` is one loop over the added rows, with one look-up in each round.

mod code;
mod evaluate;
mod numbers;
mod plan;
mod planner;
mod rephrase;
mod run;
mod walk;

use embee_state::StateValue;
use foldhash::HashMap;

pub use code::Code;
pub use numbers::{combine, neutral};
pub use plan::{QueryPlan, Triggers};
pub use planner::QueryPlanner;
pub use run::QueryRun;
pub use walk::DirectedEdges;

use crate::form::Fresh;
use crate::store::KeptTuple;

/// Why a query or an update gave up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueryHalt {
    /// A term has no value.
    Undefined,
    /// Nothing bounds a variable.
    Unbounded,
    /// It used up its steps, or its table grew too large.
    TooCostly,
    /// A graph lacks the shape that a view needs.
    Misshapen,
}

pub type QueryResult<T> = Result<T, QueryHalt>;

/// What all queries share.
#[derive(Default)]
pub struct Scratch {
    pub fresh: Fresh,
    pub meter: StepMeter,
    /// By variable.
    slots: Vec<StateValue>,
    /// The answers of costly tests, by node and by the values of its variables, while no table changes.
    answers: HashMap<(usize, KeptTuple), bool>,
}

/// Counts steps of work, each of which is about one row visited.
#[derive(Default)]
pub struct StepMeter {
    pub steps: u64,
    limit: u64,
}

impl StepMeter {
    /// Sets how many steps may follow.
    pub fn allow(&mut self, steps: usize) {
        self.limit = self.steps + steps as u64;
    }

    #[inline]
    pub fn step(&mut self) -> QueryResult<()> {
        self.spend(1)
    }

    #[inline]
    pub fn spend(&mut self, steps: u64) -> QueryResult<()> {
        self.steps += steps;
        if self.steps <= self.limit { Ok(()) } else { Err(QueryHalt::TooCostly) }
    }
}
