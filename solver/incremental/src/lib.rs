//! The incremental evaluator: rechecks constraints only where a change can affect them.
//!
//! The state lives in tables that show their rows both before and after a change (`store`). A constraint's
//! violation is lowered to first-order logic, and its delta rules are derived from that (`form`). Closures and
//! large aggregates are first replaced (`rewrite`) with tables that are kept up to date (`views`). A recheck
//! runs the rules that start from a changed row (`query`).
//!
//! It never says that a constraint fails. Whatever it cannot show to hold is in doubt, for another engine to
//! run whole. No rule looks at a name or at a whole fact, and nothing recurses over the state.
//!
//! Invariant: a constraint that held, and that a recheck does not report, still holds. For example, if `prev
//! = ~next` held and the tuple `a->b` is added to `next`, the recheck looks up `b->a` in `prev`, and nothing
//! else.

mod evaluator;
mod form;
mod options;
mod query;
mod rewrite;
mod rules;
mod schedule;
mod store;
mod transition;
mod views;

pub use evaluator::Incremental;
pub use options::RecheckOptions;
pub use transition::{Transition, Transitions, TupleChange};
