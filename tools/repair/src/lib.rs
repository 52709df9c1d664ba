//! The conforming state that is the fewest tuple changes away from a given one.
//!
//! The search never encodes a large state. It takes the planner's witnesses of a violation, works out
//! the tuples, present and absent, that each rests on, and looks for the fewest changes that touch
//! them all. A candidate that still fails teaches more, so the least cost under what has been learned
//! is always a lower bound. A checker confirms every repair, and again once it is written as a dump.

mod change;
mod dump;
mod examine;
mod fix;
mod integers;
mod lesson;
mod provenance;
mod region;
mod repairer;
mod search;
mod state;

use std::sync::Arc;

pub use change::Change;
use embee_heap::Heap;
use embee_state::{Part, State, Stop, Value};
pub use fix::parts_named;
pub use repairer::{repair_dump, repair_state};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// These do not change. A signature keeps its objects, and they keep their fields.
    pub fixed: Vec<Part>,
    /// Objects may be created and deleted.
    pub objects_vary: bool,
    /// The most new objects of each signature. By default, as many as the state has atoms.
    pub most_new: Option<u32>,
    /// Find every repair of the least cost.
    pub all: bool,
    pub method: Method,
    /// Without a deadline, the search ends after a fixed amount of work.
    pub limits: embee_sat::Options,
}

/// How to search. Each method proves the same least cost, where it finishes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Lessons first, and then the formula if the state is small.
    #[default]
    Both,
    /// Learn from violations.
    Lessons,
    /// Give the whole state to a SAT solver.
    Formula,
}

pub struct Outcome {
    /// The cheapest that were found, all of one cost. Each is confirmed.
    pub repairs: Vec<Repair>,
    /// No repair costs less. `None` if there is none within the bounds.
    pub lower_bound: Option<usize>,
    /// Why the search ended before it had proved the least cost, or listed all the ties.
    pub unfinished: Option<Stop>,
}

impl Outcome {
    /// Whether it is proved that no repair is cheaper than those found.
    pub fn is_minimal(&self) -> bool {
        self.repairs.first().is_some_and(|repair| Some(repair.cost) == self.lower_bound)
    }
}

pub struct Repair {
    /// The tuples added plus the tuples removed, where an object counts as one.
    pub cost: usize,
    pub changes: Vec<Change>,
    pub state: State,
    /// From [`repair_dump`]: the repaired dump, or why the changes have no form in the program's terms.
    /// Of several ties, only the first has one.
    pub dump: Option<Result<Arc<Heap>, String>>,
}

/// One tuple that comes or goes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Edit {
    part: Part,
    tuple: Vec<Value>,
    is_added: bool,
}
