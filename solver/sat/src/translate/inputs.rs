//! The variables for the tuples between the bounds, and the state that an assignment to them gives.

use std::rc::Rc;

use embee_spec::TypedSpec;
use embee_state::{Integers, Part, Relation, State, Stop, Trace};

use crate::bounds::{Bounds, StoredRelation, integers_of_width};
use crate::circuit::{Bits, Lit};
use crate::relation::{Algebra, Cell, Matrix, MatrixRows};

pub(crate) struct InputMatrices {
    /// By step, then by [`StoredRelation::index`]. Steps share a matrix when they share its variables.
    pub steps: Vec<Vec<Rc<Matrix>>>,
    /// The steps that the loop may go back to, each with the condition that it does. Exactly one must hold.
    pub loops: Vec<(usize, Lit)>,
    pub slots: Vec<Bits>,
    pub integers: Integers,
}

impl InputMatrices {
    pub fn new(spec: &TypedSpec, bounds: &Bounds, algebra: &mut Algebra) -> Result<Self, Stop> {
        let integers = bounds.steps[0].0.integers;
        let mut inputs = Self { steps: Vec::new(), loops: Vec::new(), slots: Vec::new(), integers };
        for &placeholder in &bounds.slots {
            let bits: Bits = (0..bounds.slot_width).map(|_| algebra.circuit.input()).collect();
            algebra.cells.make_slot(placeholder, bits.clone());
            inputs.slots.push(bits);
        }
        if let Integers::Wrapping { bit_width, .. } = integers {
            for value in integers_of_width(bit_width, algebra.circuit.budget())? {
                algebra.cells.value(value);
            }
        }
        for step in 0..bounds.steps.len() {
            let matrices =
                StoredRelation::all(spec).map(|stored| inputs.matrix(spec, bounds, step, stored, algebra));
            let matrices = matrices.collect::<Result<_, _>>()?;
            inputs.steps.push(matrices);
        }
        inputs.loops = match (bounds.loop_start, bounds.steps.len()) {
            (Some(start), _) => vec![(start, Lit::TRUE)],
            (None, 1) => vec![(0, Lit::TRUE)],
            (None, count) => (0..count).map(|step| (step, algebra.circuit.input())).collect(),
        };
        algebra.cells.list_integers();
        Ok(inputs)
    }

    fn matrix(
        &self,
        spec: &TypedSpec,
        bounds: &Bounds,
        step: usize,
        stored: StoredRelation,
        algebra: &mut Algebra,
    ) -> Result<Rc<Matrix>, Stop> {
        let at = |step: usize| (stored.of(&bounds.steps[step].0), stored.of(&bounds.steps[step].1));
        let (lower, upper) = at(step);
        let is_fixed = lower == upper;
        let may_change = !is_fixed && (bounds.everything_varies || stored.is_var(spec));
        if step > 0 && !may_change && at(step - 1) == (lower, upper) {
            return Ok(Rc::clone(&self.steps[step - 1][stored.index(spec)]));
        }
        algebra.circuit.reserve(upper.len().saturating_sub(lower.len()))?;
        algebra.spend(upper.len())?;
        let free_integer = bounds
            .free_integers
            .iter()
            .find(|&&(field, _)| stored == StoredRelation::Part(Part::Field(field)));
        let mut rows = MatrixRows::new(upper.arity());
        let mut cells: Vec<Cell> = Vec::new();
        upper.for_each(|tuple| {
            cells.clear();
            cells.extend(tuple.iter().map(|&value| algebra.cells.value(value)));
            if is_fixed || lower.contains(tuple) {
                return rows.push(&cells, Lit::TRUE);
            }
            if let Some(&(_, width)) = free_integer {
                let bits = (0..width).map(|_| algebra.circuit.input()).collect();
                cells[tuple.len() - 1] = algebra.cells.integer(bits);
            }
            for column in (0..tuple.len()).filter(|&column| bounds.unknowns.contains(&tuple[column])) {
                let bits = (0..bounds.unknown_width).map(|_| algebra.circuit.input()).collect();
                cells[column] = algebra.cells.integer(bits);
            }
            rows.push(&cells, algebra.circuit.input());
        });
        Ok(Rc::new(rows.finish(&mut algebra.circuit)))
    }

    pub fn varies(&self, index: usize) -> bool {
        self.steps.iter().any(|step| !Rc::ptr_eq(&step[index], &self.steps[0][index]))
    }

    pub fn read(&self, spec: &TypedSpec, algebra: &Algebra, assigned: impl Fn(Lit) -> bool) -> Trace {
        let read_state = |matrices: &Vec<Rc<Matrix>>| {
            let mut state = State::empty(spec, algebra.cells.universe.clone(), self.integers);
            for (stored, matrix) in StoredRelation::all(spec).zip(matrices) {
                stored.set(&mut state, read_matrix(matrix, algebra, &assigned));
            }
            state
        };
        let loop_start = self.loops.iter().find(|&&(_, lit)| assigned(lit)).map_or(0, |&(step, _)| step);
        Trace { states: self.steps.iter().map(read_state).collect(), loop_start }
    }
}

/// The tuples whose literals are true under an assignment. Those with a generic integer are left out.
pub(crate) fn read_matrix(matrix: &Matrix, algebra: &Algebra, value: impl Fn(Lit) -> bool) -> Relation {
    let present = matrix.iter().filter(|&(_, lit)| value(lit));
    let read = |tuple: &[Cell]| {
        tuple.iter().map(|&cell| algebra.cells.read(cell, &value)).collect::<Option<Vec<_>>>()
    };
    Relation::from_tuples(matrix.arity(), present.filter_map(|(tuple, _)| read(tuple)))
}
