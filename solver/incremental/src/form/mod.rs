//! Constraints as formulas of first-order logic over the tables, with closures and aggregates.
//!
//! A variable ranges over every value, and only literals restrict it. A term is one value or empty. For
//! example, `all n: Node | n.next.prev = n` is violated if `∃n. Node(n) ∧ ¬prev(next[n], n)`.
//!
//! Invariant: a formula has no name of the specification in it, only tables. So two facts that differ only in
//! their names get the same rules.

mod build;
mod lower;
mod member;
mod node;
mod print;
mod single;
mod triggers;

pub use build::*;
pub use lower::{open_formula, violation};
pub use node::{Fold, Fresh, LiveNode, LiveOp, LiveVar, LiveVars, ValueClass};
pub use triggers::{Trigger, changes, rises};

/// Why a constraint cannot be rechecked by its changes.
#[derive(Clone, Copy, Debug)]
pub struct Unsupported(pub &'static str);

pub const TOO_LARGE: Unsupported = Unsupported("it is too large");
