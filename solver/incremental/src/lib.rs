//! The incremental evaluator: rechecks constraints only where a change can affect them.

mod evaluator;

pub use evaluator::Incremental;
