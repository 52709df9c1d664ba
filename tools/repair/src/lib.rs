//! Finds a repair: the conforming state that is the fewest tuple changes away from a given one.
//!
//! The search is guided by counterexamples. It checks a *draft*, which is the original state with some
//! changes. From each violation it learns a *conflict clause*: a set of changes of which a repair must make
//! at least one. It then looks for the fewest changes that satisfy all the clauses, and checks that draft in
//! turn. A large state is never encoded as one formula.
//!
//! Invariant: every repair satisfies every learned clause. So the least cost that satisfies the clauses is a
//! lower bound, and a draft that conforms at that cost is a least repair. The checker confirms each repair,
//! and does so again once it is written as a dump.
//!
//! ```text
//! fact       no n: Node | n in n.^next
//! state      next = {a->b, b->a}
//! clause     remove a->b, or remove b->a
//! repair     next = {b->a}, at a cost of 1, which the clause proves least
//! ```
//!
//! Start reading at `repairer`. `state` holds the draft, `examine` checks it, `provenance` derives the
//! clauses, `search` chooses the changes, and `dump` writes them back.

mod change;
mod clause;
mod dump;
mod examine;
mod fix;
mod integers;
mod provenance;
mod region;
mod repairer;
mod search;
mod state;

use std::sync::Arc;

pub use change::RepairChange;
pub use dump::Unwritable;
use embee_heap::Heap;
use embee_state::{Part, State, StateValue, Stop};
pub use fix::parts_named;
pub use repairer::{repair_dump, repair_state};

#[derive(Clone, Debug, Default)]
pub struct RepairOptions {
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
    pub limits: embee_sat::SatOptions,
}

/// How to search. Each method proves the same least cost, where it finishes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Clauses first, and then the formula if the state is small.
    #[default]
    Both,
    /// Learn from violations.
    Clauses,
    /// Give the whole state to a SAT solver.
    Formula,
}

pub struct RepairOutcome {
    /// The cheapest that were found, all of one cost. Each is confirmed.
    pub repairs: Vec<Repair>,
    /// No repair costs less. `None` if there is none within the bounds.
    pub lower_bound: Option<usize>,
    /// Why the search ended before it had proved the least cost, or listed all the ties.
    pub unfinished: Option<Stop>,
}

impl RepairOutcome {
    /// Whether it is proved that no repair is cheaper than those found.
    pub fn is_minimal(&self) -> bool {
        self.repairs.first().is_some_and(|repair| Some(repair.cost) == self.lower_bound)
    }
}

pub struct Repair {
    /// The tuples added plus the tuples removed, where an object counts as one.
    pub cost: usize,
    pub changes: Vec<RepairChange>,
    pub state: State,
    /// From [`repair_dump`]: the repaired dump, or why the changes have no form in the program's terms.
    /// Of several ties, only the first has one.
    pub dump: Option<Result<Arc<Heap>, Unwritable>>,
}

/// One tuple that comes or goes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Edit {
    part: Part,
    tuple: Vec<StateValue>,
    is_added: bool,
}
