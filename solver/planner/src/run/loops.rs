//! Runs the nested loops of a join. A row lives in registers, so nothing is allocated for each.
//!
//! Each step binds its registers, runs its tests, and calls the next step. The invariant is that the sink
//! gets only rows that surely pass every test. A row with an unknown test goes on, since a later test may
//! rule it out, and makes the join unknown if it reaches the end.
//!
//! Before: the steps "scan `a` in `A`" and "scan `b` in `a.kids`, if `b.key < 0`". After: the sink is called
//! for each such `a` and `b`, until it asks to stop.

use std::ops::Range;

use embee_spec::with_stack;
use embee_state::{Atom, Layout, Relation, StateValue};
use smallvec::SmallVec;

use super::prefetch::BATCH;
use super::prefilter::Prefilter;
use super::sets::is_one;
use super::shared::{ArgValues, ThreadRc};
use super::worker::EvalResult;
use super::{EvalFault, Worker};
use crate::graph::{Graph, GraphWalk};
use crate::numbering::Numbering;
use crate::plan::{Action, Branch, Join, LoopStep, PlanTerm};
use crate::stored::{Rest, StoredPart};

/// Takes a row, and says whether more are wanted.
pub type RowSink<'s> = dyn FnMut(&[StateValue]) -> bool + 's;

/// Whether to go on.
pub type KeepGoing = EvalResult<bool>;

/// Marks that several walks share.
pub struct SharedWalk {
    pub walk: GraphWalk,
    /// The values of the rest of the row. The marks are valid only while these stay the same.
    pub context: ArgValues,
    pub graph: ThreadRc<Graph>,
    /// The sources so far that have no edges.
    pub isolated: Numbering,
}

/// What a step has already passed on, so that it can skip duplicates.
pub enum Seen {
    Nothing,
    Keys(Numbering),
    Walk(Box<SharedWalk>),
}

/// One run of a branch.
pub struct BranchRun<'r> {
    branch: &'r Branch,
    pub registers: &'r mut [StateValue],
    pub seen: Vec<Seen>,
    sink: &'r mut RowSink<'r>,
    /// The positions that the outermost scan covers.
    window: Range<usize>,
    /// Set while a test of the current row is unknown.
    pub row_unknown: Option<EvalFault>,
    /// Set once a row that might belong to the result could not be given to the sink.
    pub unknown: Option<EvalFault>,
}

impl<'r> BranchRun<'r> {
    pub fn step(&self, at: usize) -> &'r LoopStep {
        &self.branch.steps[at]
    }

    /// The first register that a step binds.
    pub fn register(&self, at: usize) -> usize {
        self.branch.steps[at].register
    }
}

impl Worker<'_> {
    /// Gives the sink every row. An unknown is the result only if the sink still wanted more.
    pub(super) fn rows(&mut self, join: &Join, args: &[StateValue], sink: &mut RowSink) -> EvalResult<()> {
        let mut unknown = None;
        for branch in &join.branches {
            match self.run(branch, args, 0..usize::MAX, sink) {
                Ok(true) => {}
                Ok(false) => return Ok(()),
                Err(fault) => self.defer(&mut unknown, fault)?,
            }
        }
        unknown.map_or(Ok(()), Err)
    }

    pub(super) fn run(
        &mut self,
        branch: &Branch,
        args: &[StateValue],
        window: Range<usize>,
        sink: &mut RowSink,
    ) -> KeepGoing {
        debug_assert_eq!(args.len(), branch.steps[0].register, "each parameter has a register");
        let count = branch.registers.len() + branch.terms.len();
        let (mut few, mut many) = ([StateValue::EMPTY; 12], Vec::new());
        let registers = if count <= few.len() {
            &mut few[..count]
        } else {
            many.resize(count, StateValue::EMPTY);
            &mut many[..]
        };
        registers.iter_mut().zip(args).for_each(|(register, &arg)| *register = arg);
        let seen = (0..branch.seen_sets).map(|_| Seen::Nothing).collect();
        let mut run = BranchRun { branch, registers, seen, sink, window, row_unknown: None, unknown: None };
        self.loops_open += 1;
        let is_deep = self.loops_open.is_multiple_of(4) || branch.steps.len() > 16;
        let flow = if is_deep { with_stack(|| self.row(&mut run, 0)) } else { self.row(&mut run, 0) };
        self.loops_open -= 1;
        for seen in run.seen {
            if let Seen::Walk(shared) = seen {
                self.spare_walks.push(shared.walk);
            }
        }
        match (flow, run.unknown) {
            (Ok(true), Some(unknown)) => Err(unknown),
            (flow, _) => flow,
        }
    }

    /// Step `at` has bound its registers: tests the row, and passes it on.
    #[inline]
    pub(super) fn row(&mut self, run: &mut BranchRun, at: usize) -> KeepGoing {
        self.row_after(run, at, 0)
    }

    #[inline(always)]
    fn count(&mut self, run: &BranchRun, at: usize) -> EvalResult<()> {
        self.tick(1)?;
        if self.counters.is_some() {
            self.count_row(run.branch.first_counter + at);
        }
        Ok(())
    }

    /// As [`Self::row`], for a row that has passed so many tests.
    #[inline]
    fn row_after(&mut self, run: &mut BranchRun, at: usize, passed: usize) -> KeepGoing {
        self.count(run, at)?;
        for (done, test) in (passed..).zip(&run.branch.steps[at].tests[passed..]) {
            match self.test(test, run.registers) {
                Ok(true) => {}
                Ok(false) => return Ok(true),
                Err(fault) => return self.unknown_row(run, at, done + 1, fault),
            }
        }
        self.pass_on(run, at + 1)
    }

    #[cold]
    fn count_row(&mut self, counter: usize) {
        let counters = self.counters.get_or_insert_default();
        counters.resize(counters.len().max(counter + 1), 0);
        counters[counter] += 1;
    }

    /// Goes on with a row that has an unknown test, since a later test may still rule it out.
    #[cold]
    pub(super) fn unknown_row(
        &mut self,
        run: &mut BranchRun,
        at: usize,
        tests_done: usize,
        fault: EvalFault,
    ) -> KeepGoing {
        let mut unknown = run.row_unknown;
        self.defer(&mut unknown, fault)?;
        for test in &run.branch.steps[at].tests[tests_done..] {
            match self.test(test, run.registers) {
                Ok(true) => {}
                Ok(false) => return Ok(true),
                Err(fault) => self.defer(&mut unknown, fault)?,
            }
        }
        let outer = std::mem::replace(&mut run.row_unknown, unknown);
        let flow = self.pass_on(run, at + 1);
        run.row_unknown = outer;
        flow
    }

    /// Runs step `at` for the current row, or gives the row to the sink if no step is left.
    fn pass_on(&mut self, run: &mut BranchRun, at: usize) -> KeepGoing {
        let flow = match run.branch.steps.get(at) {
            Some(LoopStep { action: Action::Bind { term, must_be_one }, register, .. }) => {
                match self.term(term, run.registers) {
                    Ok(value) if *must_be_one && !is_one(value) => Ok(true),
                    Ok(value) => {
                        run.registers[*register] = value;
                        return self.row(run, at);
                    }
                    Err(fault) => Err(fault),
                }
            }
            Some(step) if at.is_multiple_of(32) => with_stack(|| self.run_loop(run, step, at)),
            Some(step) => self.run_loop(run, step, at),
            None => self.emit(run),
        };
        flow.or_else(|fault| self.defer(&mut run.unknown, fault).map(|()| true))
    }

    #[inline]
    fn emit(&mut self, run: &mut BranchRun) -> KeepGoing {
        if let Some(unknown) = run.row_unknown {
            return Err(unknown);
        }
        let (registers, row) = run.registers.split_at_mut(run.branch.registers.len());
        for (cell, term) in row.iter_mut().zip(&run.branch.terms) {
            *cell = self.term(term, registers)?;
        }
        Ok((run.sink)(row))
    }

    #[inline(never)]
    fn run_loop(&mut self, run: &mut BranchRun, step: &LoopStep, at: usize) -> KeepGoing {
        for &slot in &step.resets {
            if let Seen::Keys(keys) = &mut run.seen[slot] {
                keys.clear();
            }
        }
        match &step.action {
            Action::Start | Action::Bind { .. } => self.row(run, at),
            Action::Scan { source, prefix } if prefix.is_empty() => self.scan(run, at, *source),
            Action::Scan { source, prefix } => {
                let rest = self.stored.rest(*source, &self.terms(prefix, run.registers)?);
                self.each_of(run, at, rest)
            }
            Action::Members { set, arity, prefix } => self.members(run, at, set, *arity, prefix),
            Action::Probe { table, args, key } => {
                let args = self.terms(args, run.registers)?;
                let index = self.index(table, &args)?;
                let rows = index.rows(&self.terms(key, run.registers)?);
                self.each_of(run, at, Rest::all(rows, table.width))
            }
            Action::Walk(walk) => self.walk(run, at, walk),
            Action::Nodes { view, which } => self.nodes(run, at, view, *which),
            Action::Range { lows, highs } => self.range(run, at, lows, highs),
            Action::Guess(guess) => self.guess(run, at, guess),
            Action::Distinct { slot, key } => self.distinct(run, at, *slot, key),
        }
    }

    /// Binds the step's one register, and goes on.
    #[inline]
    pub(super) fn row_of(&mut self, run: &mut BranchRun, at: usize, value: StateValue) -> KeepGoing {
        run.registers[run.branch.steps[at].register] = value;
        self.row(run, at)
    }

    #[inline]
    fn each_of(&mut self, run: &mut BranchRun, at: usize, rest: Rest) -> KeepGoing {
        let step = run.step(at);
        if rest.cells.len() <= BATCH * rest.width {
            return self.each_from(run, at, step.register, rest);
        }
        for cells in rest.cells.chunks(BATCH * rest.width) {
            self.prefetch_rows(step, 0, Rest { cells, ..rest });
            if !self.each_from(run, at, step.register, Rest { cells, ..rest })? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline]
    fn each_from(
        &mut self,
        run: &mut BranchRun,
        at: usize,
        register: usize,
        Rest { mut cells, width, skip }: Rest,
    ) -> KeepGoing {
        while let Some((row, later)) = cells.split_at_checked(width) {
            cells = later;
            run.registers[register..]
                .iter_mut()
                .zip(&row[skip..])
                .for_each(|(register, &cell)| *register = cell);
            if !self.row(run, at)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn scan(&mut self, run: &mut BranchRun, at: usize, source: StoredPart) -> KeepGoing {
        let window = if at == 1 { run.window.clone() } else { 0..usize::MAX };
        let end = window.end.min(self.stored.scanned_positions(source));
        for start in (window.start..end).step_by(BATCH) {
            self.tick(1)?;
            if !self.scan_batch(run, at, self.stored.relation(source), start..end.min(start + BATCH))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The rows of a set or a column, each as its owner and, in a column, its value.
    #[inline]
    fn each_owner(
        &mut self,
        run: &mut BranchRun,
        at: usize,
        relation: &Relation,
        rows: impl Iterator<Item = (StateValue, Option<StateValue>)>,
    ) -> KeepGoing {
        let (prefilter, register) =
            (Prefilter::new(self.stored, run.step(at), relation, run.registers), run.register(at));
        for (owner, value) in rows {
            if !prefilter.passes(owner) {
                self.count(run, at)?;
                continue;
            }
            run.registers[register] = owner;
            if let Some(value) = value {
                run.registers[register + 1] = value;
            }
            if !self.row_after(run, at, prefilter.tests())? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn scan_batch(
        &mut self,
        run: &mut BranchRun,
        at: usize,
        relation: &Relation,
        batch: Range<usize>,
    ) -> KeepGoing {
        let (step, register, arity) = (run.step(at), run.register(at), relation.arity());
        let owners =
            |first: Atom| batch.clone().map(move |position| StateValue::atom(first + position as Atom));
        match relation.layout() {
            Layout::Range(atoms) => {
                self.prefetch(step, 0, owners(atoms.start));
                self.each_owner(run, at, relation, owners(atoms.start).map(|member| (member, None)))
            }
            Layout::Column { first, values } => {
                let values = values[batch.clone()].iter().copied();
                self.prefetch(step, 0, owners(*first));
                self.prefetch(step, 1, values.clone());
                let rows = owners(*first).zip(values).filter(|(_, value)| !value.is_empty());
                self.each_owner(run, at, relation, rows.map(|(owner, value)| (owner, Some(value))))
            }
            Layout::Rows { first, offsets, cells } => {
                let width = arity - 1;
                let rows =
                    |from: u32, to: u32| Rest::all(&cells[from as usize * width..to as usize * width], width);
                self.prefetch(step, 0, owners(*first));
                self.prefetch_rows(step, 1, rows(offsets[batch.start], offsets[batch.end]));
                for (owner, ends) in owners(*first).zip(offsets[batch.start..].windows(2)) {
                    run.registers[register] = owner;
                    if !self.each_from(run, at, register + 1, rows(ends[0], ends[1]))? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            Layout::Tuples(cells) => {
                let rows = Rest::all(&cells[batch.start * arity..batch.end * arity], arity);
                self.prefetch_rows(step, 0, rows);
                match arity {
                    1 => self.each_owner(run, at, relation, rows.cells.iter().map(|&member| (member, None))),
                    _ => self.each_from(run, at, register, rows),
                }
            }
        }
    }

    fn members(
        &mut self,
        run: &mut BranchRun,
        at: usize,
        set: &PlanTerm,
        arity: usize,
        prefix: &[PlanTerm],
    ) -> KeepGoing {
        let (set, prefix) = (self.term(set, run.registers)?, self.terms(prefix, run.registers)?);
        match self.interned(set) {
            Some(cells) => self.each_of(run, at, Rest::all(&cells, arity).narrow(&prefix)),
            None if set.is_empty() => Ok(true),
            None => self.row_of(run, at, set),
        }
    }

    fn distinct(&mut self, run: &mut BranchRun, at: usize, slot: usize, key: &[PlanTerm]) -> KeepGoing {
        let key: SmallVec<_> = self.terms(key, run.registers)?;
        if !matches!(run.seen[slot], Seen::Keys(_)) {
            run.seen[slot] = Seen::Keys(Numbering::new(key.len()));
        }
        let Seen::Keys(keys) = &mut run.seen[slot] else { return Ok(true) };
        if keys.len() * key.len() > self.shared.max_words() {
            return Err(self.too_large(crate::form::Origin::Planner));
        }
        // An unknown row is not noted, or it would hide an equal row that is certain.
        let is_new = if run.row_unknown.is_some() { keys.find(&key).is_none() } else { keys.intern(&key).1 };
        if is_new { self.row(run, at) } else { Ok(true) }
    }
}
