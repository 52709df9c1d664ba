//! Relations whose tuples are there or not according to a circuit.

mod cells;
mod closure;
mod finite;
mod infinite;
mod join;
mod matrix;

use std::sync::Arc;

pub(crate) use cells::{Cell, CellContent, Cells};
use embee_state::{Deadline, Stop, Universe};
pub(crate) use infinite::{Rel, Symbolic};
pub(crate) use matrix::{Matrix, MatrixRows};

use crate::SatOptions;
use crate::circuit::{Circuit, Lit};

/// Constants fold away without adding to the circuit, so work has a limit of its own, at this many
/// steps for each unit of the circuit's budget.
const STEPS_PER_UNIT: usize = 20;
const STEPS_BETWEEN_CLOCK_READS: usize = 16_384;

/// The circuit and the table of cells, with every operation on relations over them.
pub(crate) struct Algebra {
    pub circuit: Circuit,
    pub cells: Cells,
    /// The condition under which the value being translated may be wrong. The enclosing formula is unknown
    /// under that condition.
    pub doubt: Lit,
    /// The unknown that stands for what depends on infinitely many integers.
    pub infinity: Lit,
    pub deadline: Deadline,
    steps: usize,
    next_clock_read: usize,
}

impl Algebra {
    pub fn new(universe: Arc<Universe>, options: SatOptions) -> Self {
        let mut circuit = Circuit::new(options.max_circuit);
        let reason = embee_spec::Diagnostic::error("the answer depends on infinitely many integers")
            .help("give the integers a lower and an upper bound, or draw them from a field");
        Self {
            infinity: circuit.unknown(reason),
            circuit,
            cells: Cells::new(universe),
            doubt: Lit::FALSE,
            deadline: options.deadline,
            steps: 0,
            next_clock_read: 0,
        }
    }

    /// Accounts for work, and fails once a limit on size, work or time is passed.
    pub fn spend(&mut self, steps: usize) -> Result<(), Stop> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps >= self.next_clock_read {
            self.deadline.check()?;
            if self.steps / STEPS_PER_UNIT > self.circuit.budget() {
                return Err(self.too_large());
            }
            self.next_clock_read = self.steps + STEPS_BETWEEN_CLOCK_READS;
        }
        self.circuit.reserve(0)
    }

    /// Accounts for a matrix that is about to be made, and refuses one that could not fit.
    pub fn spend_tuples(&mut self, tuples: usize) -> Result<(), Stop> {
        if tuples > self.circuit.budget() { Err(self.too_large()) } else { self.spend(tuples) }
    }

    pub fn too_large(&self) -> Stop {
        crate::circuit::too_large(self.circuit.budget())
    }

    /// Records that the value being worked out is unknown whenever `condition` holds.
    pub fn doubt_if(&mut self, condition: Lit, unknown: Lit) {
        let doubt = self.circuit.and(condition, unknown);
        self.doubt = self.circuit.or(self.doubt, doubt);
    }
}
