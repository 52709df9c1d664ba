//! The evaluator that follows Alloy's definitions, and so defines what the other engines answer.
//!
//! It builds the value of every operand and tries every binding of a quantifier. Only two things go
//! beyond that: a relation may hold infinitely many integers (`family`), and a search may skip
//! bindings that cannot matter (`search`). Neither guesses: what they cannot settle is undecided.

mod analysis;
mod arithmetic;
mod calls;
mod estimate;
mod evaluate;
mod family;
mod formulas;
mod halt;
mod integer_search;
mod interval;
mod quantifiers;
mod relations;
mod scope;
mod search;
mod set;
mod table;
mod temporal;
mod term;
mod values;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::ControlFlow;

use embee_spec::{Decl, ExprId, TypedSpec};
use embee_state::{Answer, Binding, Deadline, Evaluator, StateValue, Stop, Trace, Universe};

use crate::analysis::StaticAnalysis;
use crate::calls::RecursionMemo;
use crate::halt::{Evaluated, Halt};
use crate::scope::EvalScope;
use crate::term::EvalTerm;

/// The reference evaluator at one step of a trace.
pub struct Reference<'a> {
    spec: &'a TypedSpec,
    trace: &'a Trace,
    universe: &'a Universe,
    step: usize,
    deadline: Deadline,
    /// The specification opens an `embee/` module.
    has_value_modules: bool,
    analysis: StaticAnalysis<'a>,
    /// The values of expressions without free variables, by step.
    constants: RefCell<HashMap<(ExprId, usize), EvalTerm>>,
    calls: RefCell<RecursionMemo>,
    /// From this step on, every part of the expression in hand repeats with the trace's loop.
    periodic_from: Cell<usize>,
    nodes_visited: Cell<u64>,
}

impl<'a> Reference<'a> {
    /// `step` may lie beyond the trace's last state, on a later lap of its loop.
    pub fn new(spec: &'a TypedSpec, trace: &'a Trace, step: usize, deadline: Deadline) -> Self {
        Self {
            spec,
            trace,
            universe: &trace.states[0].universe,
            step,
            deadline,
            has_value_modules: spec.opens_value_modules(),
            analysis: StaticAnalysis::new(spec),
            constants: RefCell::default(),
            calls: RefCell::default(),
            periodic_from: Cell::new(0),
            nodes_visited: Cell::new(0),
        }
    }

    fn start(&self, roots: &[ExprId], bindings: &[Binding]) -> Evaluated<EvalScope> {
        self.deadline.check()?;
        self.find_period(roots)?;
        let scope = EvalScope::at(self.earliest_alike(self.step));
        Ok(bindings.iter().fold(scope, |scope, (var, answer)| scope.bind(*var, answer.into())))
    }

    fn answer(&self, expr: ExprId, bindings: &[Binding]) -> Evaluated<Answer> {
        let scope = self.start(&[expr], bindings)?;
        Ok(match self.term(expr, &scope)? {
            EvalTerm::Bool(truth) => Answer::Bool(truth),
            EvalTerm::Int(number) => Answer::Int(number),
            EvalTerm::Set(set) => Answer::Relation(set.listed(self.universe)?.to_relation()),
            EvalTerm::SomeInt(_) | EvalTerm::SomeSet { .. } => return Err(Halt::Indefinite),
        })
    }

    fn rows(
        &self,
        decls: &[Decl],
        body: ExprId,
        wanted: bool,
        bindings: &[Binding],
        limit: usize,
    ) -> Evaluated<Vec<Vec<StateValue>>> {
        let roots: Vec<_> = decls.iter().map(|decl| decl.domain).chain([body]).collect();
        let scope = self.start(&roots, bindings)?;
        let mut rows = Vec::new();
        if limit == 0 {
            return Ok(rows);
        }
        let searched =
            self.search(decls, &scope, &|scope| Ok(self.formula(body, scope)? == wanted), &mut |found| {
                rows.push(found.row(decls)?);
                Ok(if rows.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
            });
        match searched {
            // Rows that were found stand, whatever else could not be decided.
            Err(halt) if halt.is_fatal() || rows.is_empty() => Err(halt),
            _ => Ok(rows),
        }
    }
}

impl Evaluator for Reference<'_> {
    fn evaluate(&self, expr: ExprId, bindings: &[Binding]) -> Result<Answer, Stop> {
        self.answer(expr, bindings).map_err(|halt| halt.into_stop(self.spec[expr].span))
    }

    fn find(
        &self,
        decls: &[Decl],
        body: ExprId,
        wanted: bool,
        bindings: &[Binding],
        limit: usize,
    ) -> Result<Vec<Vec<StateValue>>, Stop> {
        self.rows(decls, body, wanted, bindings, limit).map_err(|halt| halt.into_stop(self.spec[body].span))
    }
}
