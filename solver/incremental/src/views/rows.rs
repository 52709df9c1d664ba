//! The rows that a formula gains and loses in a change.
//!
//! A trigger finds rows for which the formula holds at one time, and a test keeps those for which it fails at
//! the other, so nothing need count derivations. For example, when a child moves from `left` to `right`, both
//! triggers of `left + right` fire, and both tests reject the pair.
//!
//! Invariant: a row is told as gained or lost only if the formula holds of it at exactly one of the two
//! times.

use embee_state::StateValue;

use super::ViewRule;
use crate::form::{Fresh, LiveNode, LiveOp, LiveVar, LiveVars, rises};
use crate::query::{QueryHalt, QueryPlan, QueryResult, QueryRun, Triggers};
use crate::store::{KeptTable, Time};

pub struct Differences {
    head: LiveVars,
    all: QueryPlan,
    gains: Triggers,
    losses: Triggers,
}

impl Differences {
    pub fn new(head: &[LiveVar], body: &LiveNode, fresh: &Fresh) -> QueryResult<Self> {
        let only_at = |time: Time| {
            let fails_otherwise = LiveNode::new(LiveOp::Not, vec![body.at(time.other())]);
            let mut triggers = rises(body, time, head, fresh).map_err(|_| QueryHalt::TooCostly)?;
            triggers.iter_mut().for_each(|trigger| trigger.push(fails_otherwise.clone()));
            Ok(Triggers::new(triggers, head))
        };
        let all = QueryPlan::new(body.conjuncts(), &[], head);
        Ok(Self { head: head.into(), all, gains: only_at(Time::New)?, losses: only_at(Time::Old)? })
    }

    pub fn width(&self) -> usize {
        self.head.len()
    }

    pub fn all(&self, run: &mut QueryRun) -> QueryResult<Vec<StateValue>> {
        run.rows(std::iter::once(&self.all), &self.head)
    }

    /// The rows that are there at this time and not at the other, laid end to end.
    pub fn only(&self, time: Time, run: &mut QueryRun) -> QueryResult<Vec<StateValue>> {
        let triggers = if time == Time::New { &self.gains } else { &self.losses };
        run.rows(triggers.fired(run.store), &self.head)
    }
}

impl ViewRule for Differences {
    fn fill(&mut self, table: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()> {
        for tuple in self.all(run)?.chunks_exact(self.width()) {
            table.insert(tuple);
        }
        Ok(())
    }

    fn update(&mut self, table: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()> {
        for tuple in self.only(Time::Old, run)?.chunks_exact(self.width()) {
            table.remove(tuple);
        }
        for tuple in self.only(Time::New, run)?.chunks_exact(self.width()) {
            table.insert(tuple);
        }
        Ok(())
    }
}
