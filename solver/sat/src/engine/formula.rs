//! The formula for one shape, on a thread of its own: a solver cannot move between threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use embee_spec::TypedSpec;
use embee_state::{Deadline, StateValue, Stop};

use super::shape::{Assignment, FormulaValue, ShapeClasses, StateShape};
use crate::circuit::Lit;
use crate::relation::Cell;
use crate::{Problem, SatOptions, Satisfiability, Statistics};

/// For each constraint, whether it holds, or `None` if the formula does not settle it.
pub(super) type Reply = Result<(Vec<Option<bool>>, Statistics), Stop>;
type FormulaRequest = (Assignment, Deadline, Sender<Reply>);

/// The thread ends when the last handle is dropped.
#[derive(Clone)]
pub(super) struct FormulaHandle {
    requests: Sender<FormulaRequest>,
    size: Arc<AtomicUsize>,
}

impl FormulaHandle {
    pub fn spawn(
        spec: Arc<TypedSpec>,
        classes: Arc<ShapeClasses>,
        shape: StateShape,
        max_circuit: usize,
    ) -> Self {
        let (requests, incoming) = channel();
        let size = Arc::new(AtomicUsize::new(0));
        let reported = Arc::clone(&size);
        // If no thread can be had, the channel closes and each request says so.
        let _ = std::thread::Builder::new().spawn(move || {
            serve(&incoming, &reported, |deadline| {
                ShapeFormula::new(&spec, &classes, &shape, SatOptions { max_circuit, deadline })
            });
        });
        Self { requests, size }
    }

    pub fn size(&self) -> usize {
        self.size.load(Ordering::Relaxed)
    }

    pub fn decide(&self, assignment: Assignment, deadline: Deadline) -> Reply {
        let (answer, answers) = channel();
        let reply =
            self.requests.send((assignment, deadline, answer)).ok().and_then(|()| answers.recv().ok());
        reply.unwrap_or_else(|| Err(Stop::undecided("the solver's thread stopped")))
    }
}

fn serve<'s>(
    requests: &Receiver<FormulaRequest>,
    size: &AtomicUsize,
    build: impl Fn(Deadline) -> Result<ShapeFormula<'s>, Stop>,
) {
    let mut built = None;
    for (assignment, deadline, answer) in requests {
        let reply =
            built.get_or_insert_with(|| build(deadline)).as_mut().map_err(|stop| stop.clone()).and_then(
                |formula| {
                    size.store(formula.problem.circuit().size(), Ordering::Relaxed);
                    formula.decide(&assignment, deadline)
                },
            );
        if matches!(reply, Err(Stop::Timeout)) {
            built = None;
        }
        // Sending fails only if the caller has panicked.
        let _ = answer.send(reply);
    }
}

struct ShapeFormula<'s> {
    problem: Problem<'s>,
    /// The literal of each constraint. It is `None` if it has an unknown or a quantifier, since the inputs
    /// alone would not decide it.
    constraints: Vec<Option<Lit>>,
    literals: Vec<StateValue>,
    /// The time that encoding took. The first state that is checked reports it, and leaves `None`.
    encoding: Option<Duration>,
}

impl<'s> ShapeFormula<'s> {
    fn new(
        spec: &'s TypedSpec,
        classes: &ShapeClasses,
        shape: &StateShape,
        options: SatOptions,
    ) -> Result<Self, Stop> {
        let start = Instant::now();
        let mut problem = Problem::new(spec, &classes.bounds(spec, shape, options.max_circuit)?, options)?;
        let lits = spec.constraints.iter().map(|constraint| problem.constraint(constraint));
        let lits: Vec<Lit> = lits.collect::<Result<_, _>>()?;
        let algebra = &problem.translator.algebra;
        algebra.circuit.reserve(0)?;
        let constraints: Vec<_> =
            lits.into_iter().map(|lit| algebra.circuit.is_plain(lit).then_some(lit)).collect();
        constraints.iter().flatten().for_each(|&lit| problem.solver.observe(&algebra.circuit, lit));
        problem.solver.load(options.deadline)?;
        let literals =
            classes.literals.iter().map(|literal| algebra.cells.universe.string(literal)).collect();
        Ok(Self { problem, constraints, literals, encoding: Some(start.elapsed()) })
    }

    fn decide(&mut self, assignment: &Assignment, deadline: Deadline) -> Reply {
        let start = Instant::now();
        self.problem.set_deadline(deadline);
        let is_decided = match self.assumptions(assignment) {
            Some(assumptions) => self.problem.solve(&assumptions)? == Satisfiability::Satisfiable,
            None => false,
        };
        let verdict =
            |lit: &Option<Lit>| lit.filter(|_| is_decided).map(|lit| self.problem.solver.assigned(lit));
        let verdicts = self.constraints.iter().map(verdict).collect();
        let encoding = self.encoding.take();
        let (encode, solve, reused) = (encoding.unwrap_or_default(), start.elapsed(), encoding.is_none());
        Ok((verdicts, Statistics { encode, solve, reused, ..self.problem.statistics() }))
    }

    /// A value for every input. `None` if some tuple has no input, as with an integer past the bit width.
    fn assumptions(&self, assignment: &Assignment) -> Option<Vec<Lit>> {
        let (inputs, cells) = (&self.problem.translator.inputs, &self.problem.translator.algebra.cells);
        let cell = |place: &FormulaValue| {
            cells.known_value(match *place {
                FormulaValue::Numbered(atom) => StateValue::atom(atom),
                FormulaValue::Literal(index) => self.literals[index],
                FormulaValue::Itself(value) => value,
            })
        };
        let mut assumptions = Vec::new();
        for (matrix, places) in inputs.steps.iter().flatten().zip(assignment.tuples.iter().flatten()) {
            let start = assumptions.len();
            assumptions.extend(matrix.lits().iter().map(|&lit| !lit));
            for tuple in places.iter().map(cell).collect::<Option<Vec<Cell>>>()?.chunks(matrix.arity()) {
                let row = matrix.starting_with(tuple).next()?;
                assumptions[start + row] = matrix.lits()[row];
            }
        }
        for (bits, number) in inputs.slots.iter().zip(&assignment.numbers) {
            assumptions.extend((0..).zip(bits.lits()).map(|(index, bit)| bit.signed(number.bit(index))));
        }
        Some(assumptions)
    }
}
