//! Evaluates on a trace whose tuples are all known. Constant folding decides nearly everything, and the
//! solver is needed only for quantifiers over sets and relations.

use embee_spec::{Decl, ExprId, TypedSpec};
use embee_state::{Answer, Binding, Evaluator, Relation, StateValue, Stop, Trace};
use foldhash::HashMap;

use crate::circuit::Lit;
use crate::options::UNROLLING;
use crate::relation::{Matrix, Rel};
use crate::translate::{CircuitTerm, SharedAnalysis, read_matrix};
use crate::{Arithmetic, Bounds, Problem, SatOptions, Satisfiability};

pub struct SatEvaluator<'a> {
    spec: &'a TypedSpec,
    trace: &'a Trace,
    step: usize,
    options: SatOptions,
    arithmetic: Arithmetic,
    shared: SharedAnalysis,
}

impl<'a> SatEvaluator<'a> {
    pub fn new(spec: &'a TypedSpec, trace: &'a Trace, step: usize, options: SatOptions) -> Self {
        Self {
            spec,
            trace,
            step,
            options,
            arithmetic: Arithmetic::Wrapping,
            shared: SharedAnalysis::default(),
        }
    }

    /// Where overflows are prevented, a value that depends on one is undecided, and the reason has its place.
    #[must_use]
    pub fn with_arithmetic(self, arithmetic: Arithmetic) -> Self {
        Self { arithmetic, ..self }
    }

    fn problem(&self, roots: &[ExprId], bindings: &[Binding]) -> Result<Problem<'a>, Stop> {
        roots.iter().try_for_each(|&root| crate::open::refuse_open(self.spec, root, self.trace))?;
        let mut problem =
            Problem::sharing(self.spec, &Bounds::exactly(self.trace), self.options, &self.shared)?;
        problem.unroll_recursion(UNROLLING);
        problem.set_arithmetic(self.arithmetic);
        problem.bind(bindings)?;
        Ok(problem)
    }
}

impl Evaluator for SatEvaluator<'_> {
    fn evaluate(&self, expr: ExprId, bindings: &[Binding]) -> Result<Answer, Stop> {
        let mut problem = self.problem(&[expr], bindings)?;
        let time = problem.translator.time_of(expr, self.step);
        let (term, doubt) =
            problem.translator.isolating_doubt(|translator| match translator.evaluate(expr, time)? {
                CircuitTerm::Relation(rel) => {
                    Ok(CircuitTerm::Relation(Rel::Finite(translator.algebra.finite(&rel)?)))
                }
                term => Ok(term),
            })?;
        problem.decide(doubt)?;
        Ok(match term {
            CircuitTerm::Formula(lit) => Answer::Bool(problem.decide(lit)?),
            CircuitTerm::Int(bits) => {
                let values = problem.decide_all(bits.lits().to_vec())?;
                Answer::Int(bits.read(|bit| values[&bit]))
            }
            CircuitTerm::Relation(rel) => {
                let matrix = problem.translator.algebra.finite(&rel)?;
                Answer::Relation(problem.decide_matrix(&matrix)?)
            }
        })
    }

    fn find(
        &self,
        decls: &[Decl],
        body: ExprId,
        wanted: bool,
        bindings: &[Binding],
        limit: usize,
    ) -> Result<Vec<Vec<StateValue>>, Stop> {
        let roots: Vec<ExprId> = decls.iter().map(|decl| decl.domain).chain([body]).collect();
        let mut problem = self.problem(&roots, bindings)?;
        if decls.is_empty() {
            let found = self.holds(body, bindings)? == wanted;
            return Ok(vec![Vec::new(); limit.min(found.into())]);
        }
        let times = roots.iter().map(|&root| problem.translator.time_of(root, self.step));
        let time = times.max_by_key(|time| time.laps()).unwrap_or_default();
        let (matrix, doubt) = problem
            .translator
            .isolating_doubt(|translator| translator.comprehension(decls, body, wanted, time))?;
        let mut rows = problem.decide_matrix(&matrix)?.tuples();
        if rows.len() < limit {
            problem.decide(doubt)?;
        }
        rows.truncate(limit);
        Ok(rows)
    }
}

impl Problem<'_> {
    /// The value of a literal that depends on no input but those that its quantifiers bind.
    pub(crate) fn decide(&mut self, lit: Lit) -> Result<bool, Stop> {
        self.circuit().reserve(0)?;
        lit.as_constant().map_or_else(|| Ok(self.solve(&[lit])? == Satisfiability::Satisfiable), Ok)
    }

    fn decide_all(&mut self, lits: Vec<Lit>) -> Result<HashMap<Lit, bool>, Stop> {
        lits.into_iter().map(|lit| Ok((lit, self.decide(lit)?))).collect()
    }

    fn decide_matrix(&mut self, matrix: &Matrix) -> Result<Relation, Stop> {
        let mut lits = matrix.lits().to_vec();
        for cell in matrix.iter().flat_map(|(tuple, _)| tuple).filter(|cell| !cell.is_plain()) {
            lits.extend(self.translator.algebra.cells.bits(*cell).iter().flat_map(|bits| bits.lits()));
        }
        let values = self.decide_all(lits)?;
        Ok(read_matrix(matrix, &self.translator.algebra, |lit| values[&lit]))
    }
}
