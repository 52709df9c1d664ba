//! Answers a nested aggregate: from a bulk form, from a remembered result, or by a probe.
//!
//! A bulk form that is estimated to pay is tried at once. Any other waits until the probes have cost about as
//! much. The invariant is that each attempt has a budget, and one that overruns it is not repeated until the
//! probes have cost that budget too. So a bulk form that was underestimated costs only a small factor.
//!
//! For example, a group is estimated at 1,000 steps, and a probe proves to take 100. The first few calls are
//! probes. Then the group is built, and every later call is a look-up.

use std::rc::Rc;

use embee_state::StateValue;

use super::bulk::Totals;
use super::shared::{ArgValues, ThreadRc};
use super::worker::{EvalResult, slot};
use super::{EvalFault, Worker};
use crate::Rule;
use crate::numbering::Numbering;
use crate::plan::{Bulk, BulkForm, Query, Subquery};
use crate::reducer::{Reducer, Total};

/// A probe of fewer steps is as quick as a look-up, so it is neither remembered nor counted.
const CHEAP_PROBE: u64 = 6;
/// A probe of this many steps has its result remembered.
const WORTH_REMEMBERING: u64 = 32;
const MAX_REMEMBERED: usize = 1 << 21;
/// A bulk form is built without waiting for this many values of its fixed parameters, and no more.
const EAGER_INSTANCES: usize = 4;
/// An attempt at a bulk form may take this many times its estimate, or the steps spent on probes.
const BUDGET_FACTOR: u64 = 4;
/// The steps of the first turn that a search of boxes gets.
const FIRST_TURN: u64 = 256;

/// What the probes have cost that one bulk form would have saved, for one value of its fixed parameters.
#[derive(Clone, Default)]
struct ProbeTally {
    spent: u64,
    /// What `spent` must reach before the next attempt, if one has failed.
    next_attempt: u64,
    is_built: bool,
}

struct BulkState {
    instances: Numbering,
    tallies: Vec<ProbeTally>,
    latest: Option<(ArgValues, ThreadRc<Totals>)>,
}

pub struct QueryState {
    remembered: Numbering,
    totals: Vec<Total>,
    bulks: Vec<BulkState>,
}

impl QueryState {
    fn new(query: &Query) -> Box<Self> {
        let bulk = |bulk: &Bulk| BulkState {
            instances: Numbering::new(bulk.fixed.len()),
            tallies: Vec::new(),
            latest: None,
        };
        Box::new(Self {
            remembered: Numbering::new(query.node.free.len()),
            totals: Vec::new(),
            bulks: query.bulks.iter().map(bulk).collect(),
        })
    }
}

impl BulkState {
    fn tally(&mut self, fixed: &[StateValue]) -> &mut ProbeTally {
        if self.instances.len() > MAX_REMEMBERED {
            self.instances.clear();
            self.tallies.clear();
        }
        let (instance, is_new) = self.instances.intern(fixed);
        if is_new {
            self.tallies.push(ProbeTally::default());
        }
        &mut self.tallies[instance as usize]
    }
}

fn fixed_args(bulk: &Bulk, args: &[StateValue]) -> ArgValues {
    bulk.fixed.iter().map(|&param| args[param]).collect()
}

impl Worker<'_> {
    #[inline]
    pub(super) fn value_of(
        &mut self,
        subquery: &Subquery,
        registers: &[StateValue],
    ) -> EvalResult<StateValue> {
        let reducer = subquery.query.reducer.unwrap_or(Reducer::Sum);
        Ok(reducer.value(&self.total_of(subquery, reducer, registers)?))
    }

    /// The tuples of a query that keeps them, sorted.
    pub fn tuples_of(
        &mut self,
        subquery: &Subquery,
        registers: &[StateValue],
    ) -> EvalResult<Vec<StateValue>> {
        let args = self.terms(&subquery.args, registers)?;
        self.sorted_cells(&subquery.query.probe, &args, subquery.query.node.args.len() - 1)
    }

    /// The first values that a query of one term finds. An unknown is the result only if it finds none.
    pub fn first_of(
        &mut self,
        subquery: &Subquery,
        registers: &[StateValue],
        limit: usize,
    ) -> EvalResult<Vec<StateValue>> {
        let (args, mut found) = (self.terms(&subquery.args, registers)?, Vec::new());
        let outcome = self.rows(&subquery.query.probe, &args, &mut |row| {
            found.push(row[0]);
            found.len() < limit
        });
        match outcome {
            Err(EvalFault::Unknown(_)) if !found.is_empty() => Ok(found),
            outcome => outcome.map(|()| found),
        }
    }

    pub(super) fn total_of(
        &mut self,
        subquery: &Subquery,
        reducer: Reducer,
        registers: &[StateValue],
    ) -> EvalResult<Total> {
        let (query, args) = (&*subquery.query, self.terms(&subquery.args, registers)?);
        if let Some(Some(state)) = self.queries.get(query.slot) {
            for (bulk, state) in query.bulks.iter().zip(&state.bulks) {
                if let Some((fixed, totals)) = &state.latest
                    && bulk.fixed.iter().zip(fixed).all(|(&param, &value)| args[param] == value)
                    && let Some(total) = totals.get(bulk, &args, self)
                {
                    return Ok(total);
                }
            }
            if let Some(known) = state.remembered.find(&args) {
                return Ok(state.totals[known as usize]);
            }
        }
        for (position, bulk) in query.bulks.iter().enumerate() {
            if let Some(totals) = self.totals(query, reducer, position, &args)?
                && let Some(total) = totals.get(bulk, &args, self)
            {
                return Ok(total);
            }
        }
        match self.unbuilt_boxes(query, &args) {
            Some(position) => self.probe_or_build_boxes(query, reducer, position, &args),
            None => self.probe_and_count(query, reducer, &args),
        }
    }

    /// The position of the query's boxes among its bulk forms, unless they are at hand for these arguments.
    fn unbuilt_boxes(&mut self, query: &Query, args: &[StateValue]) -> Option<usize> {
        let position = query.bulks.iter().position(|bulk| matches!(bulk.form, BulkForm::Boxes(_)))?;
        let latest = &self.state(query).bulks[position].latest;
        let is_built =
            latest.as_ref().is_some_and(|(fixed, _)| *fixed == fixed_args(&query.bulks[position], args));
        (!is_built).then_some(position)
    }

    /// Stops a probe once it alone has cost enough to pay for the boxes. It could otherwise go on to build a
    /// quadratic bulk form of an inner aggregate, which the boxes would never need.
    fn probe_or_build_boxes(
        &mut self,
        query: &Query,
        reducer: Reducer,
        position: usize,
        args: &[StateValue],
    ) -> EvalResult<Total> {
        let budget = self.probe_allowance(query, position).max(FIRST_TURN);
        if let Some(total) =
            self.within_budget(budget, |worker| worker.probe_and_count(query, reducer, args))?
        {
            return Ok(total);
        }
        self.state(query).bulks[position].tally(&fixed_args(&query.bulks[position], args)).spent += budget;
        self.totals(query, reducer, position, args)?;
        self.probe_and_count(query, reducer, args)
    }

    /// The steps that probes must have taken before the bulk form at this position is first tried.
    fn probe_allowance(&mut self, query: &Query, position: usize) -> u64 {
        let (build_cost, is_forced) =
            (query.bulks[position].build_cost as u64, self.shared.options.forces_bulk);
        match position {
            // Where there are many instances, each must first show that its probes are slow.
            0 if self.state(query).bulks[0].instances.len() >= EAGER_INSTANCES && !is_forced => {
                query.probe_allowance.max(build_cost / 4 + 1)
            }
            0 => query.probe_allowance,
            _ => query.probe_allowance.max(build_cost),
        }
    }

    /// A search of boxes is slow if the region's border cuts most of them, and a probe may then be quicker. So
    /// the two take turns with growing budgets, until one of them finishes.
    fn search_or_probe(&mut self, query: &Query, reducer: Reducer, args: &[StateValue]) -> EvalResult<Total> {
        let states = self.queries.get(query.slot).into_iter().flatten().flat_map(|state| &state.bulks);
        let built = query.bulks.iter().zip(states).find_map(|(bulk, state)| {
            let (BulkForm::Boxes(region), Some((fixed, totals))) = (&bulk.form, &state.latest) else {
                return None;
            };
            (*fixed == fixed_args(bulk, args)).then(|| ((bulk, &**region), totals.clone()))
        });
        let mut turn = FIRST_TURN;
        while let Some((plan, totals)) = &built
            && let Some(boxes) = totals.as_boxes()
        {
            match self.within_budget(turn, |worker| worker.total_in(boxes, reducer, *plan, args)) {
                Ok(Some(Some(total))) => return Ok(total),
                Ok(Some(None)) | Err(EvalFault::Unknown(_)) => break,
                Ok(None) => {}
                Err(fault) => return Err(fault),
            }
            if let Some(total) = self.within_budget(turn, |worker| worker.probe(query, reducer, args))? {
                return Ok(total);
            }
            turn = turn.saturating_mul(BUDGET_FACTOR);
        }
        self.probe(query, reducer, args)
    }

    pub(super) fn latest_totals(&self, query: &Query) -> impl Iterator<Item = &Totals> {
        let bulks = self.queries.get(query.slot).into_iter().flatten().flat_map(|state| &state.bulks);
        bulks.filter_map(|bulk| bulk.latest.as_ref()).map(|(_, totals)| &***totals)
    }

    fn state(&mut self, query: &Query) -> &mut QueryState {
        slot(&mut self.queries, query.slot).get_or_insert_with(|| QueryState::new(query))
    }

    fn probe_and_count(&mut self, query: &Query, reducer: Reducer, args: &[StateValue]) -> EvalResult<Total> {
        let before = self.own_steps();
        let total = if query.has_boxes() {
            self.search_or_probe(query, reducer, args)?
        } else {
            self.probe(query, reducer, args)?
        };
        let (steps, is_inside_loop) =
            (self.own_steps() - before, self.loops_open > 0 || self.calls.is_under_way());
        let remembers = self.shared.options.uses(Rule::Memoise)
            && is_inside_loop
            && (steps >= WORTH_REMEMBERING || args.is_empty() || self.shared.options.forces_bulk);
        if remembers {
            let room = MAX_REMEMBERED.min(self.shared.max_words() / 4);
            let state = self.state(query);
            if state.totals.len() >= room {
                state.remembered.clear();
                state.totals.clear();
            }
            if state.remembered.intern(args).1 {
                state.totals.push(total);
            }
        }
        if steps > CHEAP_PROBE && !query.bulks.is_empty() {
            for (bulk, state) in query.bulks.iter().zip(&mut self.state(query).bulks) {
                if bulk.fixed.is_empty() || steps >= WORTH_REMEMBERING {
                    state.tally(&fixed_args(bulk, args)).spent += steps - CHEAP_PROBE;
                }
            }
        }
        Ok(total)
    }

    #[inline]
    fn probe(&mut self, query: &Query, reducer: Reducer, args: &[StateValue]) -> EvalResult<Total> {
        let (mut total, numbers) = (reducer.nothing(), self.numbers);
        if query.reducer.is_none() {
            let cells = self.sorted_cells(&query.probe, args, query.node.args.len() - 1)?;
            total[0] = self.pack(&cells)?;
        } else if let Some(branch) = self.forkable(query) {
            total[0] = StateValue::index(self.any_row_in_parallel(branch, args)?.into());
        } else {
            self.rows(&query.probe, args, &mut |row| {
                reducer.add(&mut total, row, numbers);
                !reducer.is_full(&total)
            })?;
        }
        Ok(total)
    }

    /// A bulk form's results for these arguments, if they are built or it is time to build them.
    fn totals(
        &mut self,
        query: &Query,
        reducer: Reducer,
        position: usize,
        args: &[StateValue],
    ) -> EvalResult<Option<ThreadRc<Totals>>> {
        let bulk = &query.bulks[position];
        let fixed = fixed_args(bulk, args);
        let state = &mut self.state(query).bulks[position];
        let tally = state.instances.find(&fixed).map(|instance| state.tallies[instance as usize].clone());
        let is_first_use = state.instances.is_empty() && fixed.is_empty();
        if state.latest.as_ref().is_some_and(|(latest, _)| *latest == fixed) {
            return Ok(None);
        }
        let tally = tally.unwrap_or_default();
        let is_due = tally.spent >= tally.next_attempt.max(self.probe_allowance(query, position));
        let cache = &self.shared.totals;
        let mut totals = if tally.is_built || is_first_use { cache.peek(bulk.id, &fixed) } else { None };
        if totals.is_none() && is_due {
            let budget = tally.spent.max(bulk.build_cost as u64).saturating_mul(BUDGET_FACTOR);
            let attempt =
                self.within_budget(budget, |worker| worker.cached_totals(query, reducer, bulk, &fixed));
            let next_attempt = match &attempt {
                // If the cache drops the result, the probes must cost that much again before it is rebuilt.
                Ok(Some(_)) => tally.spent.saturating_add(bulk.build_cost as u64),
                Ok(None) => budget,
                Err(EvalFault::Unknown(_)) => u64::MAX,
                Err(fault) => return Err(*fault),
            };
            totals = attempt.unwrap_or_default();
            self.state(query).bulks[position].tally(&fixed).next_attempt = next_attempt;
        }
        let state = &mut self.state(query).bulks[position];
        if totals.is_some() || is_first_use || tally.is_built {
            state.tally(&fixed).is_built = totals.is_some();
        }
        Ok(totals.map(|totals| state.latest.insert((fixed, Rc::new(totals))).1.clone()))
    }
}
