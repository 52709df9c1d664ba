//! The method of the 2003 report: the specification becomes a formula that knows only bounds, and a
//! state becomes an assignment to its inputs.
//!
//! Symmetry is never broken here, since that would reject states that conform.

mod formula;
mod shape;

use std::sync::{Arc, Mutex, PoisonError};

use embee_spec::TypedSpec;
use embee_state::{Deadline, Stop, Trace};
use formula::FormulaHandle;
use shape::{ShapeClasses, StateShape};

use crate::open::refuse_open;
use crate::options::UNROLLING;
use crate::translate::SharedAnalysis;
use crate::{Bounds, Problem, SatOptions, Statistics};

const MOST_FORMULAS_KEPT: usize = 16;

/// Checks states against formulas that know no state, and keeps those formulas for later states.
pub struct SatEngine {
    spec: Arc<TypedSpec>,
    classes: Arc<ShapeClasses>,
    max_circuit: usize,
    /// The most recently used is last.
    formulas: Mutex<Vec<(StateShape, FormulaHandle)>>,
}

pub struct SatVerdicts {
    /// Whether each of the specification's constraints holds.
    pub verdicts: Vec<Result<bool, Stop>>,
    pub statistics: Statistics,
}

impl SatEngine {
    pub fn new(spec: Arc<TypedSpec>, max_circuit: usize) -> Self {
        Self { classes: Arc::new(ShapeClasses::new(&spec)), spec, max_circuit, formulas: Mutex::default() }
    }

    /// A constraint that reads an open part of the trace gets [`Stop::NeedsSolver`]: see [`crate::complete`].
    pub fn check(&self, trace: &Trace, deadline: Deadline) -> SatVerdicts {
        let (shape, assignment) = self.classes.measure(&self.spec, trace);
        let (settled, mut statistics) = match self.formula(shape).decide(assignment, deadline) {
            Ok(reply) => reply,
            Err(stop) => {
                return SatVerdicts {
                    verdicts: vec![Err(stop); self.spec.constraints.len()],
                    statistics: Statistics::default(),
                };
            }
        };
        let shared = SharedAnalysis::default();
        let verdicts = self.spec.constraints.iter().zip(settled).map(|(constraint, verdict)| {
            refuse_open(&self.spec, constraint.formula, trace)?;
            if let Some(verdict) = verdict {
                return Ok(verdict);
            }
            // The shared formula cannot decide recursion, quantifiers over all integers or quantifiers over
            // sets. Such a constraint is translated again, with the state as a constant.
            let options = SatOptions { max_circuit: self.max_circuit, deadline };
            let mut problem = Problem::sharing(&self.spec, &Bounds::exactly(trace), options, &shared)?;
            problem.unroll_recursion(UNROLLING);
            let verdict = problem.constraint(constraint).and_then(|lit| problem.decide(lit));
            statistics += problem.statistics();
            verdict
        });
        SatVerdicts { verdicts: verdicts.collect(), statistics }
    }

    /// The cached formula for the shape, or a new one. Older formulas are dropped once their total size
    /// passes half of the circuit budget.
    fn formula(&self, shape: StateShape) -> FormulaHandle {
        let mut formulas = self.formulas.lock().unwrap_or_else(PoisonError::into_inner);
        let handle = match formulas.iter().position(|(known, _)| *known == shape) {
            Some(index) => formulas.remove(index).1,
            None => FormulaHandle::spawn(
                Arc::clone(&self.spec),
                Arc::clone(&self.classes),
                shape.clone(),
                self.max_circuit,
            ),
        };
        while formulas.len() >= MOST_FORMULAS_KEPT
            || formulas.iter().map(|(_, handle)| handle.size()).sum::<usize>() > self.max_circuit / 2
        {
            formulas.remove(0);
        }
        formulas.push((shape, handle.clone()));
        handle
    }
}
