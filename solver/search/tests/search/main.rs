//! Searches within a scope, against brute force and known answers.

mod brute_force;
mod commands;
mod equivalence;
mod induction;
mod overflow;
