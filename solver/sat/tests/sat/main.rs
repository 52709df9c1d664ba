//! The SAT engine against the reference evaluator, and against brute force.

mod agreement;
mod circuits;
mod engine;
mod open;
