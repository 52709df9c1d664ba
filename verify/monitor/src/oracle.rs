//! Answers queries over the window at any step that is still kept.

use std::sync::Arc;

use embee_engine::{Checker, Engine, Options};
use embee_planner::{Planner, Session};
use embee_spec::{Diagnostic, ExprId, Spec, VarId};
use embee_state::{Answer, Binding, Deadline, Evaluator, Part, Relation, Stop, Value};

use crate::compile::{Program, QueryId};
use crate::frames::{Frames, Table, View};

/// Once a formula is asked about one in so many atoms, it is worked out for them all.
const BULK_RATIO: u32 = 32;

pub struct Engines {
    planner: Planner,
    pub checker: Checker,
}

impl Engines {
    pub fn new(program: &Program, options: Options) -> Self {
        // An explanation does not follow a recursive call, and so never shows the tables.
        let mut opaque = Spec::clone(&program.spec);
        for func in &program.recollections {
            opaque.funcs[func.index()].is_recursive = true;
        }
        Self { planner: Planner::new(program.spec.clone()), checker: Checker::new(Arc::new(opaque), options) }
    }
}

/// What is known of one query at the newest step.
#[derive(Clone)]
enum Memo {
    Asked(u32),
    Closed(bool),
    Satisfying(Relation),
    OneByOne,
}

pub struct Oracle<'a> {
    pub program: &'a Program,
    pub frames: &'a Frames,
    pub engines: &'a Engines,
    newest: &'a View,
    session: Option<Session<'a>>,
    deadline: Deadline,
    memos: Vec<Memo>,
    older: Option<(usize, View)>,
    whole: Option<View>,
}

impl<'a> Oracle<'a> {
    pub fn new(program: &'a Program, engines: &'a Engines, frames: &'a Frames, newest: &'a View) -> Self {
        let deadline = engines.checker.deadline();
        let is_planned = engines.checker.options().engine == Engine::Planned;
        Self {
            program,
            frames,
            engines,
            newest,
            session: is_planned.then(|| engines.planner.session(&newest.trace.states[0], deadline)),
            deadline,
            memos: vec![Memo::Asked(0); program.queries.len()],
            older: None,
            whole: None,
        }
    }

    /// The tables' entries for the newest step.
    pub fn tables(&mut self) -> Vec<Option<Table>> {
        let (program, step, atom_count) = (self.program, self.frames.len() - 1, self.atom_count());
        let table = |&query: &QueryId| match self.answer(query, &[], step).ok()? {
            Answer::Relation(satisfying) => Some(Table::new(satisfying, atom_count)),
            answer => Some(Table { usual: answer == Answer::Bool(true), unusual: Relation::empty(1) }),
        };
        program.tables.iter().map(table).collect()
    }

    fn atom_count(&self) -> u32 {
        self.newest.trace.states[0].universe.atom_count()
    }

    pub fn holds(&mut self, id: QueryId, scope: &[(VarId, Value)], step: usize) -> Result<bool, Stop> {
        if step + 1 != self.frames.len() {
            return Ok(self.answer(id, scope, step)? == Answer::Bool(true));
        }
        let query = &self.program[id];
        let atom =
            query.free.first().map(|&var| lookup(scope, var)).filter(|value| value.as_atom().is_some());
        if let (Memo::Asked(times), Some(satisfying)) = (&self.memos[id.0], query.satisfying) {
            self.memos[id.0] = match times + 1 {
                times if times <= self.atom_count() / BULK_RATIO + 1 => Memo::Asked(times),
                _ => match self.evaluate(satisfying, &query.reads, &[], step) {
                    Ok(Answer::Relation(atoms)) => Memo::Satisfying(atoms),
                    _ => Memo::OneByOne,
                },
            };
        }
        match (&self.memos[id.0], atom) {
            (&Memo::Closed(truth), _) => return Ok(truth),
            (Memo::Satisfying(atoms), Some(atom)) => return Ok(atoms.contains(&[atom])),
            _ => {}
        }
        let truth = self.answer(id, scope, step)? == Answer::Bool(true);
        if query.free.is_empty() {
            self.memos[id.0] = Memo::Closed(truth);
        }
        Ok(truth)
    }

    pub fn answer(&mut self, id: QueryId, scope: &[(VarId, Value)], step: usize) -> Result<Answer, Stop> {
        let query = &self.program[id];
        self.evaluate(query.expr, &query.reads, &bindings(&query.free, scope), step)
    }

    pub fn evaluate(
        &mut self,
        expr: ExprId,
        reads: &[Part],
        bindings: &[Binding],
        step: usize,
    ) -> Result<Answer, Stop> {
        let is_newest = step + 1 == self.frames.len();
        if !is_newest && self.older.as_ref().is_none_or(|(older, _)| *older != step) {
            self.older = Some((step, self.frames.view(self.program, step)));
        }
        let view = self.older.as_ref().filter(|_| !is_newest).map_or(self.newest, |(_, view)| view);
        self.check_known(view, expr, reads, &self.frames.at(step).name)?;
        let planned = self.session.as_ref().map(|session| match is_newest {
            true => session.evaluate(expr, bindings),
            false => {
                self.engines.planner.session(&view.trace.states[0], self.deadline).evaluate(expr, bindings)
            }
        });
        match planned {
            None | Some(Err(Stop::NeedsSolver(_))) => {
                self.engines.checker.evaluator(&view.trace, 0, self.deadline).evaluate(expr, bindings)
            }
            Some(answer) => answer,
        }
    }

    /// A formula with temporal operators, over the whole run.
    pub fn holds_in_whole(
        &mut self,
        formula: ExprId,
        bindings: &[Binding],
        step: usize,
    ) -> Result<bool, Stop> {
        let view = self.whole.take().unwrap_or_else(|| self.frames.whole(self.program));
        let reads = self.program.spec.reads(formula);
        let mut parts: Vec<_> =
            reads.sigs.into_iter().map(Part::Sig).chain(reads.fields.into_iter().map(Part::Field)).collect();
        parts.extend(view.unknown.iter().filter(|part| reads.universe && matches!(part, Part::Sig(_))));
        let holds = (self.check_known(&view, formula, &parts, "the run")).and_then(|()| {
            self.engines.checker.evaluator(&view.trace, step, self.deadline).holds(formula, bindings)
        });
        self.whole = Some(view);
        holds
    }

    fn check_known(&self, view: &View, expr: ExprId, reads: &[Part], name: &str) -> Result<(), Stop> {
        let Some(&part) = view.unknown.iter().find(|part| reads.contains(part)) else { return Ok(()) };
        let spec = &self.program.spec;
        let original = self.program.added.iter().find(|added| added.0 == part).map(|added| added.1);
        let what = match (part, original) {
            (Part::Field(field), _) => format!("`{}`", spec.field_name(field)),
            (Part::Sig(sig), None | Some(crate::compile::Source::Part(_))) => format!("`{}`", spec[sig].name),
            _ => "the past".to_owned(),
        };
        let reason = Diagnostic::warning(format!("{what} is not known at {name}"))
            .at(spec[expr].span, "this reads it");
        let is_order = spec
            .orderings
            .iter()
            .any(|order| matches!(part, Part::Field(field) if spec[field].owner == order.holder));
        Err(Stop::Undecided(Box::new(if is_order {
            reason.help("in a run, give the order under `[order]` in the mapping")
        } else {
            reason
        })))
    }
}

pub fn lookup(scope: &[(VarId, Value)], var: VarId) -> Value {
    scope.iter().rfind(|(bound, _)| *bound == var).expect("every free variable is in scope").1
}

pub fn bindings(vars: &[VarId], scope: &[(VarId, Value)]) -> Vec<Binding> {
    vars.iter().map(|&var| Answer::bind(var, lookup(scope, var))).collect()
}
