//! Answers queries over the window at any step that is still kept.

use embee_engine::{Checker, Dispatch};
use embee_spec::{ExprId, VarId};
use embee_state::{Answer, Binding, Deadline, Evaluator, Observation, Relation, Stop, Value};

use crate::compile::{Program, QueryId};
use crate::frames::{Frames, Table};

/// Once a formula is asked about one in so many atoms, it is worked out for them all.
const BULK_RATIO: u32 = 32;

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
    pub checker: &'a Checker,
    /// At the newest step, where nearly all questions are asked.
    newest: Dispatch<'a>,
    atom_count: u32,
    deadline: Deadline,
    memos: Vec<Memo>,
    older: Option<(usize, Observation)>,
    whole: Option<Observation>,
}

impl<'a> Oracle<'a> {
    pub fn new(
        program: &'a Program,
        checker: &'a Checker,
        frames: &'a Frames,
        newest: &'a Observation,
    ) -> Self {
        let deadline = checker.deadline();
        Self {
            program,
            frames,
            checker,
            newest: checker.evaluator(newest, 0, deadline),
            atom_count: newest.trace.states[0].universe.atom_count(),
            deadline,
            memos: vec![Memo::Asked(0); program.queries.len()],
            older: None,
            whole: None,
        }
    }

    /// The tables' entries for the newest step.
    pub fn tables(&mut self) -> Vec<Option<Table>> {
        let (program, step, atom_count) = (self.program, self.frames.len() - 1, self.atom_count);
        let table = |&query: &QueryId| match self.answer(query, &[], step).ok()? {
            Answer::Relation(satisfying) => Some(Table::new(satisfying, atom_count)),
            answer => Some(Table { usual: answer == Answer::Bool(true), unusual: Relation::empty(1) }),
        };
        program.tables.iter().map(table).collect()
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
                times if times <= self.atom_count / BULK_RATIO + 1 => Memo::Asked(times),
                _ => match self.evaluate(satisfying, &[], step) {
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
        self.evaluate(query.expr, &bindings(&query.free, scope), step)
    }

    pub fn evaluate(&mut self, expr: ExprId, bindings: &[Binding], step: usize) -> Result<Answer, Stop> {
        if step + 1 == self.frames.len() {
            return self.newest.evaluate(expr, bindings);
        }
        self.older.take_if(|(older, _)| *older != step);
        let (_, view) = self.older.get_or_insert_with(|| (step, self.frames.view(self.program, step)));
        self.checker.evaluator(view, 0, self.deadline).evaluate(expr, bindings)
    }

    /// A formula with temporal operators, over the whole run.
    pub fn holds_in_whole(
        &mut self,
        formula: ExprId,
        bindings: &[Binding],
        step: usize,
    ) -> Result<bool, Stop> {
        let view = self.whole.get_or_insert_with(|| self.frames.whole(self.program));
        self.checker.evaluator(view, step, self.deadline).holds(formula, bindings)
    }
}

pub fn lookup(scope: &[(VarId, Value)], var: VarId) -> Value {
    scope.iter().rfind(|(bound, _)| *bound == var).expect("every free variable is in scope").1
}

pub fn bindings(vars: &[VarId], scope: &[(VarId, Value)]) -> Vec<Binding> {
    vars.iter().map(|&var| Answer::bind(var, lookup(scope, var))).collect()
}
