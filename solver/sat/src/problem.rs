//! One search: formulas translated under bounds, and an incremental solver for them.

use std::io;
use std::ops::ControlFlow;
use std::time::Instant;

use embee_spec::{Constraint, ExprId, TypedSpec, VarId};
use embee_state::{Binding, Deadline, Part, Relation, StateValue, Stop, Trace};

use crate::bounds::Bounds;
use crate::circuit::{Circuit, Lit};
use crate::relation::{Cell, Matrix};
use crate::solver::{Satisfiability, Solver};
use crate::translate::{SharedAnalysis, Translator, read_matrix};
use crate::{Arithmetic, SatOptions, Statistics, Widths, symmetry};

/// Nothing is required of an instance until a clause or an assumption says so, not even the
/// specification's declarations.
pub struct Problem<'s> {
    pub(crate) translator: Translator<'s>,
    pub(crate) solver: Solver,
    started: Instant,
}

impl<'s> Problem<'s> {
    pub fn new(spec: &'s TypedSpec, bounds: &Bounds, options: SatOptions) -> Result<Self, Stop> {
        Self::sharing(spec, bounds, options, &SharedAnalysis::default())
    }

    pub(crate) fn sharing(
        spec: &'s TypedSpec,
        bounds: &Bounds,
        options: SatOptions,
        shared: &SharedAnalysis,
    ) -> Result<Self, Stop> {
        let started = Instant::now();
        let mut problem = Self {
            translator: Translator::new(spec, bounds, options, shared)?,
            solver: Solver::new(),
            started,
        };
        let loops: Vec<Lit> = problem.translator.inputs.loops.iter().map(|&(_, lit)| lit).collect();
        let one_loop = problem.circuit().exactly_one(&loops);
        problem.add_clause(&[one_loop]);
        Ok(problem)
    }

    /// How deep a recursion is followed when its arguments depend on the instance; at first, not at
    /// all. A search that would need more is undecided.
    pub fn unroll_recursion(&mut self, depth: usize) {
        self.translator.unrolling = depth;
    }

    /// Call it before anything is translated.
    pub fn set_arithmetic(&mut self, arithmetic: Arithmetic) {
        self.translator.arithmetic = arithmetic;
    }

    /// How wide the numbers get in what `translate` asks for. A set that stands where a number is
    /// needed is taken to have one member.
    pub fn measure(mut self, translate: impl FnOnce(&mut Self) -> Result<(), Stop>) -> Result<Widths, Stop> {
        (self.translator.arithmetic, self.translator.widths) = (Arithmetic::Exact, Some(Widths::default()));
        translate(&mut self)?;
        Ok(self.translator.widths.unwrap_or_default())
    }

    /// Gives free variables their values in all that is translated from now on.
    pub fn bind(&mut self, bindings: &[Binding]) -> Result<(), Stop> {
        self.translator.bind_constants(bindings)
    }

    /// True exactly when the formula holds at the step.
    pub fn formula(&mut self, formula: ExprId, step: usize) -> Result<Lit, Stop> {
        let lit = self.translator.formula(formula, self.translator.time_of(formula, step))?;
        Ok(self.circuit().despite_overflows(lit))
    }

    /// True exactly when the constraint holds of the trace.
    pub fn constraint(&mut self, constraint: &Constraint) -> Result<Lit, Stop> {
        if constraint.every_step {
            let lit = self.translator.invariantly(constraint.formula)?;
            Ok(self.circuit().despite_overflows(lit))
        } else {
            self.formula(constraint.formula, 0)
        }
    }

    /// The skolemised formula: its outer existential variables become inputs, which is easier to solve and
    /// gives [`Self::witnesses`]. The literal is satisfiable exactly when the formula holds at the first
    /// step. It may be asserted, but never negated.
    pub fn goal(&mut self, formula: ExprId) -> Result<Lit, Stop> {
        let lit = self.translator.skolemised(formula, self.translator.time_of(formula, 0))?;
        Ok(self.circuit().despite_overflows(lit))
    }

    /// True when the part holds the tuple at the step.
    pub fn tuple(&self, part: Part, step: usize, tuple: &[StateValue]) -> Lit {
        let cells = tuple.iter().map(|&value| self.translator.algebra.cells.known_value(value));
        cells.collect::<Option<Vec<Cell>>>().map_or(Lit::FALSE, |cells| self.matrix(part, step).get(&cells))
    }

    /// The tuples of the part's upper bound, each with its literal.
    pub fn tuples(&self, part: Part, step: usize) -> Vec<(Vec<StateValue>, Lit)> {
        let read = |&cell: &Cell| self.translator.algebra.cells.read(cell, |bit| self.solver.assigned(bit));
        self.matrix(part, step)
            .iter()
            .map(|(tuple, lit)| (tuple.iter().filter_map(read).collect(), lit))
            .collect()
    }

    fn matrix(&self, part: Part, step: usize) -> &Matrix {
        &self.translator.inputs.steps[step][part.index(self.translator.spec)]
    }

    /// The circuit, so that the caller can add its own gates and inputs.
    pub fn circuit(&mut self) -> &mut Circuit {
        &mut self.translator.algebra.circuit
    }

    /// From now on, one of the literals must be true.
    pub fn add_clause(&mut self, lits: &[Lit]) {
        self.solver.add_clause(&self.translator.algebra.circuit, lits);
    }

    /// Rules out many instances that rename the atoms of another. Call it once, after the goals, and
    /// only if nothing but the bounds tells atoms apart.
    pub fn break_symmetry(&mut self) -> Result<(), Stop> {
        let Translator { algebra, inputs, skolems, .. } = &mut self.translator;
        let mut bounded: Vec<&Matrix> = Vec::new();
        for (step, matrices) in inputs.steps.iter().enumerate() {
            let is_new = |&(index, _): &(usize, _)| step == 0 || inputs.varies(index);
            bounded.extend(matrices.iter().enumerate().filter(is_new).map(|(_, matrix)| &**matrix));
        }
        let chosen: Vec<&Matrix> = skolems.iter().map(|skolem| &skolem.value).collect();
        let rule = symmetry::lex_leader(algebra, &bounded, &chosen)?;
        self.add_clause(&[rule]);
        Ok(())
    }

    /// Rules out the trace that was found last, whatever its witnesses.
    pub fn exclude_last(&mut self) {
        let inputs = &self.translator.inputs;
        let tuples = inputs.steps.iter().flatten().flat_map(|matrix| matrix.lits().iter().copied());
        let lits = tuples.chain(inputs.loops.iter().map(|&(_, lit)| lit));
        let mut differs: Vec<Lit> = lits.map(|lit| lit.signed(!self.value(lit))).collect();
        differs.sort_unstable();
        differs.dedup();
        self.add_clause(&differs);
    }

    pub fn set_deadline(&mut self, deadline: Deadline) {
        self.translator.algebra.deadline = deadline;
    }

    /// Looks for an instance in which the assumptions are true.
    pub fn solve(&mut self, assumptions: &[Lit]) -> Result<Satisfiability, Stop> {
        let algebra = &mut self.translator.algebra;
        self.solver.solve(&mut algebra.circuit, assumptions, algebra.deadline)
    }

    /// Visits the values of `order` in every instance, each combination once. They must be literals of
    /// distinct inputs. They are split on in that order, true first, so a negated one is first tried false.
    pub fn enumerate(
        &mut self,
        order: &[Lit],
        mut visit: impl FnMut(&[bool]) -> ControlFlow<()>,
    ) -> Result<(), Stop> {
        let algebra = &mut self.translator.algebra;
        self.solver.enumerate(&mut algebra.circuit, order, algebra.deadline, &mut visit)
    }

    /// `None` if the background and the candidates can all be true. Otherwise the positions of some
    /// candidates that cannot, none of which can be left out.
    pub fn minimal_conflict(
        &mut self,
        background: &[Lit],
        candidates: &[Lit],
    ) -> Result<Option<Vec<usize>>, Stop> {
        let mut refute = |kept: &[usize]| -> Result<Option<Vec<usize>>, Stop> {
            let assumptions = background.iter().copied().chain(kept.iter().map(|&index| candidates[index]));
            Ok(match self.solve(&assumptions.collect::<Vec<_>>())? {
                Satisfiability::Satisfiable => None,
                Satisfiability::Unsatisfiable(core) => {
                    Some(kept.iter().copied().filter(|&index| core.contains(&candidates[index])).collect())
                }
            })
        };
        let Some(mut conflict) = refute(&(0..candidates.len()).collect::<Vec<_>>())? else { return Ok(None) };
        for dropped in conflict.clone().into_iter().rev() {
            if conflict.contains(&dropped) {
                let rest: Vec<usize> = conflict.iter().copied().filter(|&index| index != dropped).collect();
                match refute(&rest) {
                    Ok(Some(smaller)) => conflict = smaller,
                    Ok(None) | Err(Stop::Undecided(_)) => {}
                    Err(stop) => return Err(stop),
                }
            }
        }
        Ok(Some(conflict))
    }

    /// The literal's value in the instance that was found last. It must not come from a quantifier
    /// over sets or relations.
    pub fn value(&self, lit: Lit) -> bool {
        self.solver.value(&self.translator.algebra.circuit, lit)
    }

    /// The instance that was found last.
    pub fn trace(&self) -> Trace {
        self.translator
            .inputs
            .read(self.translator.spec, &self.translator.algebra, |lit| self.solver.assigned(lit))
    }

    /// The values that the last instance gives to the outer existential variables of the goals.
    pub fn witnesses(&self) -> Vec<(VarId, Relation)> {
        let needed = self.translator.skolems.iter().filter(|skolem| skolem.is_needed);
        needed
            .map(|skolem| {
                (skolem.var, read_matrix(&skolem.value, &self.translator.algebra, |lit| self.value(lit)))
            })
            .collect()
    }

    pub fn statistics(&self) -> Statistics {
        let circuit = &self.translator.algebra.circuit;
        Statistics {
            variables: circuit.input_count(),
            gates: circuit.gate_count(),
            clauses: self.solver.clause_count(),
            encode: self.started.elapsed().saturating_sub(self.solver.time_solving),
            solve: self.solver.time_solving,
            reused: false,
        }
    }

    /// Writes the clauses so far, after comments that give the tuple of each variable that has one.
    /// Fails if they do not say everything, as with a universal quantifier over sets.
    pub fn write_dimacs(&self, out: &mut dyn io::Write) -> io::Result<()> {
        let Translator { spec, algebra, inputs, .. } = &self.translator;
        if algebra.circuit.reserve(0).is_err() || !self.solver.is_propositional() {
            return Err(io::Error::other(
                "a universal quantifier over sets, or a recursion, has no form in DIMACS",
            ));
        }
        for step in 0..inputs.steps.len() {
            for part in Part::all(spec).filter(|part| step == 0 || inputs.varies(part.index(spec))) {
                let name = part.name(spec);
                for (tuple, lit) in self.tuples(part, step).into_iter().filter(|(_, lit)| *lit != Lit::TRUE) {
                    let names: Vec<String> =
                        tuple.iter().map(|&value| algebra.cells.universe.name(value)).collect();
                    if let Some(number) = self.solver.dimacs_number(lit) {
                        writeln!(
                            out,
                            "c {number} {step} {name} {}",
                            names.join("->").replace(['\n', '\r'], " ")
                        )?;
                    }
                }
            }
        }
        self.solver.write_dimacs(out)
    }
}
