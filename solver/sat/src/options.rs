//! What a caller may set, and what it is told about the cost.

use std::ops::AddAssign;
use std::time::Duration;

use embee_state::Deadline;
use num_bigint::BigInt;

use crate::Bits;

/// How deep a recursion over a set that the solver chooses is followed.
pub(crate) const UNROLLING: usize = 6;

#[derive(Clone, Copy, Debug)]
pub struct SatOptions {
    /// The most inputs and gate operands in one circuit. Past it the answer is undecided.
    pub max_circuit: usize,
    pub deadline: Deadline,
}

impl SatOptions {
    /// A circuit of this size takes about a gigabyte in the solver.
    pub const DEFAULT_MAX_CIRCUIT: usize = 10_000_000;
}

impl Default for SatOptions {
    fn default() -> Self {
        Self { max_circuit: Self::DEFAULT_MAX_CIRCUIT, deadline: Deadline::NONE }
    }
}

/// What becomes of a number that does not fit the bit width. Without a bit width, all numbers are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arithmetic {
    /// It wraps around, as in Alloy.
    #[default]
    Wrapping,
    /// A formula that depends on it is neither true nor false, as under Alloy's "prevent overflows".
    Prevented,
    /// It keeps its value, though it is not in `Int` and no state can hold it.
    Exact,
}

impl Arithmetic {
    /// The reason that an evaluator gives for a value that depends on a prevented overflow.
    pub const OVERFLOW: &str = "this overflows the bit width";
}

/// How many bits the numbers of some formulas need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Widths {
    /// For the constants and the sizes of sets of atoms, with the integers next to them.
    pub landmarks: usize,
    /// For the numbers that are used as sets, as they are when a field is said to equal one.
    pub storable: usize,
    /// For every number.
    pub computed: usize,
}

impl Widths {
    /// The bits for a number and both its neighbours: 7 takes 5, since 8 does.
    pub fn around(number: &BigInt) -> usize {
        Bits::constant(&(number - 1)).width().max(Bits::constant(&(number + 1)).width())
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
