//! Runs plans.
//!
//! A test without an answer halts the query only if the rest of its conjunction can hold, since `false and X`
//! is false whatever X is.
//!
//! Invariant: each row that is visited is counted against the budget of steps, so a query never costs much
//! more than a whole check. For example, a trigger that starts from one changed key and tests its two
//! neighbours takes a handful of steps.

use embee_state::StateValue;

use super::plan::{QueryStep, RowSource, TableScan, WalkStep};
use super::walk::{PathSearch, Searches};
use super::{Code, QueryHalt, QueryPlan, QueryPlanner, QueryResult, Scratch, Triggers};
use crate::form::LiveVar;
use crate::store::{KeptTuple, RowId, TableStore, Time};

/// A result takes memory, so the limit on steps must keep their number low.
const STEPS_PER_RESULT: u64 = 4;

/// Is told of each solution, and says whether to stop.
pub type SolutionSink<'s, 'a> = &'s mut dyn FnMut(&mut QueryRun<'a>) -> QueryResult<bool>;

pub struct QueryRun<'a> {
    pub store: &'a TableStore,
    pub scratch: &'a mut Scratch,
    pub(super) searches: Option<Box<Searches>>,
}

impl<'a> QueryRun<'a> {
    pub fn new(store: &'a TableStore, scratch: &'a mut Scratch) -> Self {
        scratch.slots.resize(scratch.fresh.count(), StateValue::EMPTY);
        if !scratch.answers.is_empty() {
            scratch.answers.clear();
            // Clearing takes time in proportion to the capacity.
            scratch.answers.shrink_to(64);
        }
        Self { store, scratch, searches: None }
    }

    #[inline]
    pub fn get(&self, var: LiveVar) -> StateValue {
        self.scratch.slots[var.0 as usize]
    }

    #[inline]
    pub fn set(&mut self, var: LiveVar, value: StateValue) {
        self.scratch.slots[var.0 as usize] = value;
    }

    pub fn has_solution(&mut self, plan: &QueryPlan) -> QueryResult<bool> {
        self.solve(plan, &mut |_| Ok(true))
    }

    pub fn any_holds(&mut self, triggers: &Triggers) -> QueryResult<bool> {
        for plan in triggers.fired(self.store) {
            if self.has_solution(plan)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The distinct values of `head` in the solutions of the plans, laid end to end.
    pub fn rows<'p>(
        &mut self,
        plans: impl Iterator<Item = &'p QueryPlan>,
        head: &[LiveVar],
    ) -> QueryResult<Vec<StateValue>> {
        let mut values = Vec::new();
        for plan in plans {
            self.solve(plan, &mut |run| {
                values.extend(head.iter().map(|&var| run.get(var)));
                run.scratch.meter.spend(STEPS_PER_RESULT).map(|()| false)
            })?;
        }
        if values.chunks_exact(head.len()).is_sorted_by(|a, b| a < b) {
            return Ok(values);
        }
        let mut rows: Vec<_> = values.chunks_exact(head.len()).collect();
        rows.sort_unstable();
        rows.dedup();
        Ok(rows.concat())
    }

    /// Says whether the sink stopped the search. One solution may be given several times.
    pub(super) fn solve(&mut self, mut plan: &QueryPlan, sink: SolutionSink<'_, 'a>) -> QueryResult<bool> {
        loop {
            plan = match &**plan.step.get_or_init(|| self.first_step(plan)) {
                QueryStep::Done => return sink(self),
                QueryStep::Stuck => return Err(QueryHalt::Unbounded),
                QueryStep::Test(test, next) => match self.holds(test) {
                    Ok(true) => next,
                    Ok(false) => return Ok(false),
                    Err(halt) if halt == QueryHalt::TooCostly || self.has_solution(next)? => {
                        return Err(halt);
                    }
                    Err(_) => return Ok(false),
                },
                QueryStep::Assign(var, term, next) => {
                    let value = self.value(term)?;
                    if value.is_empty() {
                        return Ok(false);
                    }
                    self.set(*var, value);
                    next
                }
                QueryStep::Scan(scan, next) => return self.scan(scan, next, sink),
                QueryStep::Walk(walk, next) => return self.walk(walk, next, sink),
                QueryStep::Range { var, lows, highs, next } => {
                    return self.range(*var, lows, highs, next, sink);
                }
                QueryStep::Branch(branches) => {
                    for branch in branches {
                        self.scratch.meter.step()?;
                        if self.solve(branch, sink)? {
                            return Ok(true);
                        }
                    }
                    return Ok(false);
                }
            };
        }
    }

    #[cold]
    fn first_step(&mut self, plan: &QueryPlan) -> Box<QueryStep> {
        let planner = QueryPlanner::new(self.store, &self.scratch.fresh);
        let step = Box::new(embee_spec::with_stack(|| plan.first_step(&planner)));
        self.scratch.slots.resize(self.scratch.fresh.count(), StateValue::EMPTY);
        step
    }

    fn scan(&mut self, scan: &TableScan, next: &QueryPlan, sink: SolutionSink<'_, 'a>) -> QueryResult<bool> {
        let (store, mut given) = (self.store, KeptTuple::new());
        let table = &store[scan.table];
        self.push_values(&scan.given, &mut given)?;
        match scan.rows {
            RowSource::Changed(delta) => {
                self.visit(table.delta(delta).iter().copied(), scan, &given, next, sink)
            }
            RowSource::All(time) => self.visit(table.all(time), scan, &given, next, sink),
            // An atom that has left the state is usually held by nothing, which takes no index to see.
            RowSource::Indexed(Time::New, columns, _)
                if !table.has_index(columns) && given.iter().any(|&value| store.lacks(scan.table, value)) =>
            {
                Ok(false)
            }
            RowSource::Indexed(time, columns, count) => {
                self.visit(table.matching(columns, &given[..count], time), scan, &given, next, sink)
            }
        }
    }

    #[inline]
    fn visit(
        &mut self,
        rows: impl Iterator<Item = RowId>,
        scan: &TableScan,
        given: &[StateValue],
        next: &QueryPlan,
        sink: SolutionSink<'_, 'a>,
    ) -> QueryResult<bool> {
        let table = &self.store[scan.table];
        for row in rows {
            self.scratch.meter.step()?;
            let tuple = table.tuple(row);
            if scan.columns.iter().zip(given).all(|(&column, &value)| tuple[column] == value) {
                scan.binds.iter().for_each(|&(column, var)| self.set(var, tuple[column]));
                if self.solve(next, sink)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn walk(&mut self, walk: &WalkStep, next: &QueryPlan, sink: SolutionSink<'_, 'a>) -> QueryResult<bool> {
        let mut start = KeptTuple::new();
        self.push_values(&walk.start, &mut start)?;
        let mut search = PathSearch::new((walk.graph, walk.time, start), walk.is_reflexive);
        while let Some(node) = search.next(self.store, &mut self.scratch.meter)? {
            self.set(walk.binds, node);
            if self.solve(next, sink)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn range(
        &mut self,
        var: LiveVar,
        lows: &[Code],
        highs: &[Code],
        next: &QueryPlan,
        sink: SolutionSink<'_, 'a>,
    ) -> QueryResult<bool> {
        let (mut low, mut high) = (i64::MIN, i64::MAX);
        for limit in lows {
            low = low.max(self.value(limit)?.as_small().ok_or(QueryHalt::Unbounded)?);
        }
        for limit in highs {
            high = high.min(self.value(limit)?.as_small().ok_or(QueryHalt::Unbounded)?);
        }
        for value in (low..=high).filter_map(StateValue::small) {
            self.scratch.meter.step()?;
            self.set(var, value);
            if self.solve(next, sink)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
