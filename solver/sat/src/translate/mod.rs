//! Translates the IR into a circuit.
//!
//! A formula becomes a literal, an integer a vector of bits, and a relation a matrix. Results are memoised by
//! the bindings of their free variables, and by the time if they depend on it. So in
//! `all a, b: Node | a in b.^next`, the closure is built once, and `b.^next` once for each `b`.
//!
//! Only a formula can be unknown. An integer or a relation instead comes with a *doubt*: the condition under
//! which it may be wrong. Invariant: the doubts of the operands are collected in `Algebra::doubt`, and the
//! nearest enclosing formula is unknown whenever one of them applies.

mod analysis;
mod calls;
mod inputs;
mod integers;
mod quantifiers;
mod relations;
mod skolem;
mod temporal;

use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use analysis::{DependencyAnalysis, ExprTraits};
use calls::{Environment, VarBinding};
use embee_spec::{ExprId, ExprKind, Multiplicity, Sort, TypedSpec, with_stack};
use embee_state::{Answer, Binding, Part, Stop};
use foldhash::HashMap;
pub(crate) use inputs::{InputMatrices, read_matrix};
pub(crate) use skolem::Skolem;
use smallvec::SmallVec;
pub(crate) use temporal::LassoTime;

use crate::bounds::{Bounds, StoredRelation};
use crate::circuit::{Bits, Lit};
use crate::relation::{Algebra, Matrix, MatrixRows, Rel};
use crate::{Arithmetic, SatOptions, Widths};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum CircuitTerm {
    Formula(Lit),
    Int(Bits),
    Relation(Rel),
}

impl CircuitTerm {
    /// Stands in for a value that is doubted.
    fn placeholder(sort: Sort) -> Self {
        match sort {
            Sort::Formula => Self::Formula(Lit::FALSE),
            Sort::Int => Self::Int(Bits::zero()),
            Sort::Relation(arity) => Self::Relation(Matrix::empty(arity).into()),
        }
    }

    /// Roughly the memory that keeping it takes, in tuples.
    fn weight(&self) -> usize {
        const OVERHEAD: usize = 16;
        OVERHEAD + if let Self::Relation(Rel::Finite(matrix)) = self { matrix.len() } else { 0 }
    }
}

/// A value, and the condition under which it may be wrong.
type Doubted = (CircuitTerm, Lit);
type MemoKey = (ExprId, LassoTime, SmallVec<[VarBinding; 3]>);

/// The total weight of the memo may be this many times the circuit's budget.
const WEIGHT_PER_UNIT: usize = 3;

/// What translators of one specification under the same bounds need to work out only once.
#[derive(Default)]
pub(crate) struct SharedAnalysis(OnceLock<Arc<DependencyAnalysis>>);

pub(crate) struct Translator<'s> {
    pub spec: &'s TypedSpec,
    pub algebra: Algebra,
    pub inputs: InputMatrices,
    pub skolems: Vec<Skolem>,
    /// How deep calls with arguments that are not constant may recurse.
    pub unrolling: usize,
    pub arithmetic: Arithmetic,
    /// Present when the translation is made only to measure its numbers.
    pub widths: Option<Widths>,
    analysis: Arc<DependencyAnalysis>,
    environment: Environment,
    memo: HashMap<MemoKey, Doubted>,
    memo_weight: usize,
}

impl<'s> Translator<'s> {
    pub fn new(
        spec: &'s TypedSpec,
        bounds: &Bounds,
        options: SatOptions,
        shared: &SharedAnalysis,
    ) -> Result<Self, Stop> {
        let mut algebra = Algebra::new(bounds.steps[0].0.universe.clone(), options);
        let inputs = InputMatrices::new(spec, bounds, &mut algebra)?;
        let strings_vary = inputs.varies(StoredRelation::Strings.index(spec));
        let varies = |part: Part| strings_vary || inputs.varies(part.index(spec));
        Ok(Self {
            spec,
            algebra,
            analysis: Arc::clone(shared.0.get_or_init(|| Arc::new(DependencyAnalysis::new(spec, varies)))),
            inputs,
            skolems: Vec::new(),
            unrolling: 0,
            arithmetic: Arithmetic::Wrapping,
            widths: None,
            environment: Environment::new(spec),
            memo: HashMap::default(),
            memo_weight: 0,
        })
    }

    /// Gives free variables their values for everything that is translated from now on.
    pub fn bind_constants(&mut self, bindings: &[Binding]) -> Result<(), Stop> {
        for (var, answer) in bindings {
            let term = match answer {
                Answer::Bool(value) => CircuitTerm::Formula((*value).into()),
                Answer::Int(number) => CircuitTerm::Int(Bits::constant(number)),
                Answer::Relation(relation) => {
                    let mut rows = MatrixRows::new(relation.arity());
                    relation.for_each(|tuple| {
                        let cells: Vec<_> =
                            tuple.iter().map(|&value| self.algebra.cells.value(value)).collect();
                        rows.push(&cells, Lit::TRUE);
                    });
                    CircuitTerm::Relation(rows.finish(&mut self.algebra.circuit).into())
                }
            };
            let bound = self.keep((term, Lit::FALSE))?;
            self.environment.bind(*var, bound);
        }
        Ok(())
    }

    pub fn evaluate(&mut self, expr: ExprId, time: LassoTime) -> Result<CircuitTerm, Stop> {
        self.algebra.spend(1)?;
        let time = time.as_seen_by(self.traits(expr));
        let summary = &self.analysis[expr];
        let key = summary.remember.then(|| (expr, time, self.environment.capture(&summary.free)));
        if let Some(known) = key.as_ref().and_then(|key| self.memo.get(key)) {
            return Ok(self.raise_doubt(known.clone()));
        }
        let doubted = match self.isolating_doubt(|this| with_stack(|| this.compute(expr, time)))? {
            (CircuitTerm::Formula(lit), doubt) => {
                (CircuitTerm::Formula(self.unknown_if(lit, doubt)), Lit::FALSE)
            }
            doubted => doubted,
        };
        if let Some(key) = key {
            self.memo_weight += doubted.0.weight();
            if self.memo_weight > WEIGHT_PER_UNIT * self.algebra.circuit.budget() {
                self.memo.clear();
                self.memo_weight = 0;
            }
            self.memo.insert(key, doubted.clone());
        }
        Ok(self.raise_doubt(doubted))
    }

    pub fn formula(&mut self, expr: ExprId, time: LassoTime) -> Result<Lit, Stop> {
        match self.evaluate(expr, time)? {
            CircuitTerm::Formula(lit) => Ok(lit),
            _ => unreachable!("the IR is well sorted"),
        }
    }

    fn integer(&mut self, expr: ExprId, time: LassoTime) -> Result<Bits, Stop> {
        match self.evaluate(expr, time)? {
            CircuitTerm::Int(bits) => Ok(bits),
            _ => unreachable!("the IR is well sorted"),
        }
    }

    fn relation(&mut self, expr: ExprId, time: LassoTime) -> Result<Rel, Stop> {
        match self.evaluate(expr, time)? {
            CircuitTerm::Relation(rel) => Ok(rel),
            _ => unreachable!("the IR is well sorted"),
        }
    }

    /// The relation, ready to have its tuples counted.
    fn countable(&mut self, expr: ExprId, time: LassoTime) -> Result<Rc<Matrix>, Stop> {
        let rel = self.relation(expr, time)?;
        let matrix = self.algebra.finite(&rel)?;
        Ok(if matrix.is_plain() { matrix } else { Rc::new(self.algebra.distinct(&matrix)?) })
    }

    /// Does the work, and returns the doubt that it raised instead of adding it to the current one.
    pub fn isolating_doubt<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<(T, Lit), Stop> {
        let outer = std::mem::replace(&mut self.algebra.doubt, Lit::FALSE);
        let result = work(self);
        let doubt = std::mem::replace(&mut self.algebra.doubt, outer);
        Ok((result?, doubt))
    }

    /// Does work whose result matters only if the condition holds.
    fn under<T>(
        &mut self,
        condition: Lit,
        work: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let (result, doubt) = self.isolating_doubt(work)?;
        self.algebra.doubt_if(condition, doubt);
        Ok(result)
    }

    fn raise_doubt(&mut self, (term, doubt): Doubted) -> CircuitTerm {
        self.algebra.doubt_if(Lit::TRUE, doubt);
        term
    }

    /// The formula `lit`, made unknown where the doubt applies. A doubt is always either false or unknown.
    fn unknown_if(&mut self, lit: Lit, doubt: Lit) -> Lit {
        let trusted = self.algebra.circuit.and(!doubt, lit);
        self.algebra.circuit.or(doubt, trusted)
    }

    /// The traits of the expression, joined with those of the arguments that its variables stand for.
    fn traits(&self, expr: ExprId) -> ExprTraits {
        let summary = &self.analysis[expr];
        summary.free.iter().fold(summary.traits, |traits, &var| traits.with(self.environment.traits(var)))
    }

    fn compute(&mut self, expr: ExprId, time: LassoTime) -> Result<CircuitTerm, Stop> {
        if let Some(reason) = self.spec.why_unsearchable(expr) {
            return Err(Stop::Undecided(Box::new(reason)));
        }
        let node = &self.spec[expr];
        match &node.kind {
            ExprKind::Var(var) => self.look_up(*var, time),
            ExprKind::Let { var, value, body } => {
                self.with_let(*var, *value, *body, time, |this| this.evaluate(*body, time))
            }
            ExprKind::Call { func, args } => self.call(*func, args, node, time),
            ExprKind::If { condition, then, otherwise } => {
                let condition = self.formula(*condition, time)?;
                self.select(&[(condition, *then, time), (!condition, *otherwise, time)])
            }
            ExprKind::Next(operand) => self.after(*operand, time),
            kind => match node.sort {
                Sort::Formula => self.compute_formula(expr, time).map(CircuitTerm::Formula),
                Sort::Int => self.compute_integer(expr, time).map(CircuitTerm::Int),
                Sort::Relation(_) => self.compute_relation(kind, time).map(CircuitTerm::Relation),
            },
        }
    }

    /// The value of the one case whose condition holds. A case whose condition is constantly false is not
    /// translated.
    fn select(&mut self, cases: &[(Lit, ExprId, LassoTime)]) -> Result<CircuitTerm, Stop> {
        let mut chosen = None;
        for &(condition, expr, time) in cases.iter().rev().filter(|case| case.0 != Lit::FALSE) {
            let term = self.under(condition, |this| this.evaluate(expr, time))?;
            chosen = Some(match chosen {
                None => term,
                Some(otherwise) => self.choose(condition, term, otherwise)?,
            });
        }
        Ok(chosen.unwrap_or_else(|| CircuitTerm::placeholder(self.spec[cases[0].1].sort)))
    }

    fn choose(
        &mut self,
        condition: Lit,
        then: CircuitTerm,
        otherwise: CircuitTerm,
    ) -> Result<CircuitTerm, Stop> {
        let algebra = &mut self.algebra;
        Ok(match (then, otherwise) {
            (CircuitTerm::Formula(a), CircuitTerm::Formula(b)) => {
                CircuitTerm::Formula(algebra.circuit.ite(condition, a, b))
            }
            (CircuitTerm::Int(a), CircuitTerm::Int(b)) => {
                CircuitTerm::Int(algebra.circuit.choose(condition, &a, &b))
            }
            (CircuitTerm::Relation(Rel::Finite(a)), CircuitTerm::Relation(Rel::Finite(b))) => {
                algebra.spend_tuples(a.len() + b.len())?;
                CircuitTerm::Relation(a.merge(&b, |a, b| algebra.circuit.ite(condition, a, b)).into())
            }
            (CircuitTerm::Relation(a), CircuitTerm::Relation(b)) => {
                let (a, b) = (algebra.when(condition, &a)?, algebra.when(!condition, &b)?);
                CircuitTerm::Relation(algebra.union(&a, &b)?)
            }
            _ => unreachable!("the IR is well sorted"),
        })
    }

    fn compute_formula(&mut self, expr: ExprId, time: LassoTime) -> Result<Lit, Stop> {
        match &self.spec[expr].kind {
            ExprKind::Bool(value) => Ok((*value).into()),
            ExprKind::Not(a) => Ok(!self.formula(*a, time)?),
            ExprKind::And(all) => self.conjunction(all.iter().map(|&a| (a, true)), time),
            ExprKind::Or(any) => Ok(!self.conjunction(any.iter().map(|&a| (a, false)), time)?),
            ExprKind::Implies(a, b) => Ok(!self.conjunction([(*a, true), (*b, false)], time)?),
            ExprKind::Iff(a, b) => {
                let (a, b) = (self.formula(*a, time)?, self.formula(*b, time)?);
                Ok(self.algebra.circuit.iff(a, b))
            }
            ExprKind::Test(multiplicity, a) => self.test(*multiplicity, *a, time),
            ExprKind::In(a, b) => {
                let (a, b) = (self.relation(*a, time)?, self.container(*b, time)?);
                self.algebra.is_subset(&a, &b)
            }
            ExprKind::Equal(a, b) => {
                let (a, b) = (self.relation(*a, time)?, self.relation(*b, time)?);
                self.are_equal(&a, &b)
            }
            ExprKind::Compare(comparison, a, b) => self.compare(*comparison, *a, *b, time),
            ExprKind::Quantified { quantifier, decls, body } => {
                self.quantify(*quantifier, decls, *body, time)
            }
            ExprKind::TotalOrder { elements, first, next } => {
                self.total_order([*elements, *first, *next], time)
            }
            _ => self.temporal(expr, time),
        }
    }

    /// The condition that each formula has its given value. Translation stops at the first that is constantly
    /// false, so a guard protects a recursive call after it.
    fn conjunction(
        &mut self,
        parts: impl IntoIterator<Item = (ExprId, bool)>,
        time: LassoTime,
    ) -> Result<Lit, Stop> {
        let mut lits = SmallVec::<[Lit; 8]>::new();
        for (part, wanted) in parts {
            match self.formula(part, time)?.signed(wanted) {
                Lit::FALSE => return Ok(Lit::FALSE),
                lit => lits.push(lit),
            }
        }
        Ok(self.algebra.circuit.all(lits))
    }

    fn are_equal(&mut self, a: &Rel, b: &Rel) -> Result<Lit, Stop> {
        let (forward, backward) = (self.algebra.is_subset(a, b)?, self.algebra.is_subset(b, a)?);
        Ok(self.algebra.circuit.and(forward, backward))
    }

    fn test(&mut self, multiplicity: Multiplicity, expr: ExprId, time: LassoTime) -> Result<Lit, Stop> {
        match multiplicity {
            Multiplicity::No | Multiplicity::Some => {
                let rel = self.relation(expr, time)?;
                Ok(self.algebra.is_some(&rel)?.signed(multiplicity == Multiplicity::Some))
            }
            Multiplicity::Lone | Multiplicity::One => {
                let matrix = self.countable(expr, time)?;
                self.algebra.spend(matrix.len())?;
                Ok(self.at_most_one(matrix.lits(), multiplicity == Multiplicity::One))
            }
        }
    }

    fn at_most_one(&mut self, lits: &[Lit], exactly: bool) -> Lit {
        let circuit = &mut self.algebra.circuit;
        if exactly { circuit.exactly_one(lits) } else { circuit.at_most_one(lits) }
    }
}
