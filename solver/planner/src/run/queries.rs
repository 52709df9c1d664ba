//! Answers a query by a probe, from memory, or from a bulk form.
//!
//! Probes are counted. When they have cost as much as a bulk form should, that is tried with a few
//! times the steps spent so far. So a wrong estimate costs a small factor, in either direction.

use std::rc::Rc;

use embee_state::Value;

use super::bulk::Totals;
use super::graphs::Local;
use super::shared::Args;
use super::worker::{Outcome, slot};
use super::{Fault, Worker};
use crate::Rule;
use crate::numbering::Numbering;
use crate::plan::{Ask, Bulk, BulkForm, Query};
use crate::reducer::{Reducer, Total};

/// A probe of fewer steps is as quick as a look-up, so it is neither remembered nor counted.
const CHEAP_PROBE: u64 = 6;
const WORTH_REMEMBERING: u64 = 32;
const MAX_REMEMBERED: usize = 1 << 21;
const EAGER_INSTANCES: usize = 4;
/// An attempt at a bulk form may take this many times its price, or the steps spent on probes.
const BUDGET_FACTOR: u64 = 4;
/// The steps of the first turn that a search of boxes gets.
const FIRST_TURN: u64 = 256;

/// One bulk form's account, for one value of its fixed parameters.
#[derive(Clone, Default)]
struct Account {
    spent: u64,
    /// What `spent` must reach before the next attempt, if one has failed.
    next_attempt: u64,
    is_built: bool,
}

struct BulkState {
    instances: Numbering,
    accounts: Vec<Account>,
    latest: Option<(Args, Local<Totals>)>,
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
            accounts: Vec::new(),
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
    fn account(&mut self, fixed: &[Value]) -> &mut Account {
        if self.instances.len() > MAX_REMEMBERED {
            self.instances.clear();
            self.accounts.clear();
        }
        let (instance, is_new) = self.instances.intern(fixed);
        self.accounts.extend(is_new.then(Account::default));
        &mut self.accounts[instance as usize]
    }
}

fn fixed_args(bulk: &Bulk, args: &[Value]) -> Args {
    bulk.fixed.iter().map(|&param| args[param]).collect()
}

impl Worker<'_> {
    #[inline]
    pub(super) fn value_of(&mut self, ask: &Ask, registers: &[Value]) -> Outcome<Value> {
        let reducer = ask.query.reducer.unwrap_or(Reducer::Sum);
        Ok(reducer.value(&self.total_of(ask, reducer, registers)?))
    }

    /// The tuples of a query that keeps them, sorted.
    pub fn tuples_of(&mut self, ask: &Ask, registers: &[Value]) -> Outcome<Vec<Value>> {
        let args = self.terms(&ask.args, registers)?;
        self.sorted_cells(&ask.query.probe, &args, ask.query.node.args.len() - 1)
    }

    /// The first values that a query of one term finds. A doubt counts only if there are none.
    pub fn first_of(&mut self, ask: &Ask, registers: &[Value], limit: usize) -> Outcome<Vec<Value>> {
        let (args, mut found) = (self.terms(&ask.args, registers)?, Vec::new());
        let outcome = self.rows(&ask.query.probe, &args, &mut |row| {
            found.push(row[0]);
            found.len() < limit
        });
        match outcome {
            Err(Fault::Doubt(_)) if !found.is_empty() => Ok(found),
            outcome => outcome.map(|()| found),
        }
    }

    pub(super) fn total_of(&mut self, ask: &Ask, reducer: Reducer, registers: &[Value]) -> Outcome<Total> {
        let (query, args) = (&*ask.query, self.terms(&ask.args, registers)?);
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
            if let Some(totals) = self.totals(query, reducer, position, &args)? {
                match totals.get(bulk, &args, self) {
                    Some(total) => return Ok(total),
                    None => continue,
                }
            }
        }
        match self.unbuilt_boxes(query, &args) {
            Some(position) => self.probe_or_build_boxes(query, reducer, position, &args),
            None => self.probe_and_count(query, reducer, &args),
        }
    }

    /// The position of the query's boxes among its bulk forms, unless they are at hand for these arguments.
    fn unbuilt_boxes(&mut self, query: &Query, args: &[Value]) -> Option<usize> {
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
        args: &[Value],
    ) -> Outcome<Total> {
        let budget = self.patience(query, position).max(FIRST_TURN);
        if let Some(total) =
            self.within_budget(budget, |worker| worker.probe_and_count(query, reducer, args))?
        {
            return Ok(total);
        }
        self.state(query).bulks[position].account(&fixed_args(&query.bulks[position], args)).spent += budget;
        self.totals(query, reducer, position, args)?;
        self.probe_and_count(query, reducer, args)
    }

    /// The steps that probes must have taken before the bulk form at this position is first tried.
    fn patience(&mut self, query: &Query, position: usize) -> u64 {
        let (price, is_forced) = (query.bulks[position].price as u64, self.shared.options.forces_bulk);
        match position {
            // Where there are many instances, each must first show that its probes are slow.
            0 if self.state(query).bulks[0].instances.len() >= EAGER_INSTANCES && !is_forced => {
                query.patience.max(price / 4 + 1)
            }
            0 => query.patience,
            _ => query.patience.max(price),
        }
    }

    /// Some regions cut most boxes, where a probe may be short. So the two take ever longer turns.
    fn search_or_probe(&mut self, query: &Query, reducer: Reducer, args: &[Value]) -> Outcome<Total> {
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
                Ok(Some(None)) | Err(Fault::Doubt(_)) => break,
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

    fn probe_and_count(&mut self, query: &Query, reducer: Reducer, args: &[Value]) -> Outcome<Total> {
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
                    state.account(&fixed_args(bulk, args)).spent += steps - CHEAP_PROBE;
                }
            }
        }
        Ok(total)
    }

    #[inline]
    fn probe(&mut self, query: &Query, reducer: Reducer, args: &[Value]) -> Outcome<Total> {
        let (mut total, numbers) = (reducer.nothing(), self.numbers);
        if query.reducer.is_none() {
            let cells = self.sorted_cells(&query.probe, args, query.node.args.len() - 1)?;
            total[0] = self.pack(&cells)?;
        } else if let Some(branch) = self.forkable(query) {
            total[0] = Value::index(self.any_row_in_parallel(branch, args)?.into());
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
        args: &[Value],
    ) -> Outcome<Option<Local<Totals>>> {
        let bulk = &query.bulks[position];
        let fixed = fixed_args(bulk, args);
        let state = &mut self.state(query).bulks[position];
        let account = state.instances.find(&fixed).map(|instance| state.accounts[instance as usize].clone());
        let is_first_use = state.instances.is_empty() && fixed.is_empty();
        if state.latest.as_ref().is_some_and(|(latest, _)| *latest == fixed) {
            return Ok(None);
        }
        let account = account.unwrap_or_default();
        let is_due = account.spent >= account.next_attempt.max(self.patience(query, position));
        let cache = &self.shared.totals;
        let mut totals = if account.is_built || is_first_use { cache.peek(bulk.id, &fixed) } else { None };
        if totals.is_none() && is_due {
            let budget = account.spent.max(bulk.price as u64).saturating_mul(BUDGET_FACTOR);
            let attempt =
                self.within_budget(budget, |worker| worker.cached_totals(query, reducer, bulk, &fixed));
            let next_attempt = match &attempt {
                // Results that the cache drops are earned again.
                Ok(Some(_)) => account.spent.saturating_add(bulk.price as u64),
                Ok(None) => budget,
                Err(Fault::Doubt(_)) => u64::MAX,
                Err(fault) => return Err(*fault),
            };
            totals = attempt.unwrap_or_default();
            self.state(query).bulks[position].account(&fixed).next_attempt = next_attempt;
        }
        let state = &mut self.state(query).bulks[position];
        if totals.is_some() || is_first_use || account.is_built {
            state.account(&fixed).is_built = totals.is_some();
        }
        Ok(totals.map(|totals| state.latest.insert((fixed, Rc::new(totals))).1.clone()))
    }
}
