//! Visits every model once, by backtracking over the inputs in a given order.
//!
//! Unit propagation does nearly all the work, and no blocking clause is ever added. After many conflicts in a
//! row, the SAT solver is asked about the current branch. It either refutes the branch or gives a model,
//! whose values are then tried first.

use std::ops::ControlFlow;

use embee_state::{Deadline, Stop};

use super::propagator::Propagator;
use super::{OPTIMISTIC, Satisfiability, Solver};
use crate::circuit::{Circuit, Lit};

/// How many dead ends in a row are met before the solver is asked.
const MAX_DEAD_ENDS: usize = 200;

struct SplitDecision {
    /// Its position in the order.
    position: usize,
    value: bool,
    /// The other value has been dealt with.
    is_last: bool,
    mark: usize,
}

struct Enumeration {
    propagator: Propagator,
    numbers: Vec<i32>,
    splits: Vec<SplitDecision>,
}

impl Enumeration {
    /// Returns whether propagation finds no conflict.
    fn split(&mut self, position: usize, value: bool, is_last: bool) -> bool {
        self.splits.push(SplitDecision { position, value, is_last, mark: self.propagator.mark() });
        self.propagator.assume(if value { self.numbers[position] } else { -self.numbers[position] })
    }

    /// Moves to the next branch. `None` if there is none, and otherwise as [`Self::split`].
    fn backtrack(&mut self) -> Option<bool> {
        let split = std::iter::from_fn(|| self.splits.pop()).find(|split| !split.is_last)?;
        self.propagator.undo(split.mark);
        Some(self.split(split.position, !split.value, true))
    }

    fn next_open(&self) -> Option<usize> {
        let start = self.splits.last().map_or(0, |split| split.position + 1);
        (start..self.numbers.len()).find(|&position| self.propagator.is_open(self.numbers[position]))
    }
}

impl Solver {
    pub fn enumerate(
        &mut self,
        circuit: &mut Circuit,
        order: &[Lit],
        deadline: Deadline,
        visit: &mut dyn FnMut(&[bool]) -> ControlFlow<()>,
    ) -> Result<(), Stop> {
        circuit.reserve(0)?;
        let numbers = order.iter().map(|&lit| self.cnf.encode(circuit, lit)).collect();
        let Some(mut propagator) = Propagator::new(self.cnf.variable_count(), &self.cnf.written) else {
            return Ok(());
        };
        let mut is_consistent = propagator.assume(OPTIMISTIC);
        // Once all inputs have values, propagation finds any gate that is false.
        let is_conclusive = self.is_propositional() && circuit.input_count() == order.len();
        let mut walk = Enumeration { propagator, numbers, splits: Vec::new() };
        let (mut preferred, mut values) = (vec![true; order.len()], Vec::new());
        let (mut dead_ends, mut steps) = (0, 0_usize);
        loop {
            steps += 1;
            if steps % 64 == 1 {
                deadline.check()?;
            }
            let open = walk.next_open();
            if is_consistent && (dead_ends >= MAX_DEAD_ENDS || (open.is_none() && !is_conclusive)) {
                let assumed: Vec<Lit> =
                    walk.splits.iter().map(|split| order[split.position].signed(split.value)).collect();
                if let Satisfiability::Unsatisfiable(core) = self.solve(circuit, &assumed, deadline)? {
                    walk.splits.truncate(
                        assumed.iter().rposition(|lit| core.contains(lit)).map_or(0, |last| last + 1),
                    );
                    is_consistent = false;
                } else {
                    preferred = order.iter().map(|&lit| self.assigned(lit)).collect();
                    dead_ends = 0;
                }
            }
            match open {
                _ if !is_consistent => dead_ends += 1,
                Some(position) => {
                    is_consistent = walk.split(position, preferred[position], false);
                    continue;
                }
                None => {
                    values.clear();
                    values.extend(walk.numbers.iter().map(|&number| walk.propagator.is_true(number)));
                    if visit(&values).is_break() {
                        return Ok(());
                    }
                    dead_ends = 0;
                }
            }
            let Some(consistent) = walk.backtrack() else { return Ok(()) };
            is_consistent = consistent;
        }
    }
}
