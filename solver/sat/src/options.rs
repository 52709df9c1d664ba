//! What a caller may set, and what it is told about the cost.

use std::ops::AddAssign;
use std::time::Duration;

use embee_state::Deadline;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The most inputs and gate operands in one circuit. Past it the answer is undecided.
    pub max_circuit: usize,
    pub deadline: Deadline,
}

impl Options {
    /// A circuit of this size takes about a gigabyte in the solver.
    pub const DEFAULT_MAX_CIRCUIT: usize = 10_000_000;
}

impl Default for Options {
    fn default() -> Self {
        Self { max_circuit: Self::DEFAULT_MAX_CIRCUIT, deadline: Deadline::NONE }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// The circuit's inputs: one for each tuple that may or may not be there.
    pub variables: usize,
    pub gates: usize,
    pub clauses: usize,
    pub encode: Duration,
    pub solve: Duration,
    /// The formula was made for an earlier state.
    pub reused: bool,
}

impl AddAssign for Statistics {
    fn add_assign(&mut self, other: Self) {
        self.variables += other.variables;
        self.gates += other.gates;
        self.clauses += other.clauses;
        self.encode += other.encode;
        self.solve += other.solve;
    }
}
