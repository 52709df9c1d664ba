//! A kept state, with the incremental evaluator that rechecks its constraints.

use std::sync::Arc;

use embee_engine::{Checker, Coverage};
use embee_heap::kept::Base;
use embee_incremental::Incremental;
use embee_mapping::{KeptState, Lost, Mapped, Progress};
use embee_state::{Evaluator, Observation};

use crate::Verifier;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rechecked {
    Holds,
    /// It took some queries over the whole state to tell.
    HoldsByQuery,
    Unsure,
}

pub(super) struct Recheck {
    state: KeptState,
    /// Beside the constraints, it demands that no part which coverage has yet to see is reached.
    checker: Arc<Checker>,
    unreached: Vec<usize>,
    evaluator: Incremental,
    in_doubt: Vec<usize>,
    /// How many changes it has followed.
    pub age: u64,
}

impl Recheck {
    /// `whole` is the mapping of the base's present dump, which has passed its check.
    pub fn new(verifier: &Verifier, coverage: &Coverage, base: &Base, whole: &Mapped) -> Result<Self, Lost> {
        let (state, first) = KeptState::new(&verifier.mapping, base, whole)?;
        let unreached = coverage.unreached();
        let checker = match unreached.is_empty() {
            true => Arc::clone(&verifier.checker),
            false => Arc::new(Checker::new(
                Arc::new(coverage.forbidding(&unreached)),
                verifier.settings.check.clone(),
            )),
        };
        let evaluator = Incremental::new(Arc::clone(checker.spec()), first, state.literals());
        Ok(Self { state, checker, unreached, evaluator, in_doubt: Vec::new(), age: 0 })
    }

    pub fn scope(&self) -> usize {
        self.state.scope()
    }

    /// Must see each change of the base's objects. Unless the state before `has_conformed`, it only keeps up.
    pub fn follow(&mut self, base: &Base, has_conformed: bool) -> Result<Rechecked, Lost> {
        let evaluator = &mut self.evaluator;
        let progress = self.state.follow(base, |is_added, part, tuple| match is_added {
            true => evaluator.insert(part, tuple),
            false => evaluator.remove(part, tuple),
        })?;
        self.in_doubt = evaluator.recheck();
        self.age += 1;
        if !has_conformed || progress == Progress::Novel || self.state.is_worn() {
            return Ok(Rechecked::Unsure);
        }
        if self.in_doubt.is_empty() {
            return Ok(Rechecked::Holds);
        }
        let observation = Observation::from(evaluator.state().clone());
        let queries = self.checker.evaluator(&observation, 0, self.checker.deadline());
        let holds = |&index: &usize| {
            let constraint = &self.checker.spec().constraints[index];
            tracing::trace!("{} is run on the whole state", constraint.name);
            queries.holds(constraint.formula, &[]) == Ok(true)
        };
        if !self.in_doubt.iter().all(holds) {
            return Ok(Rechecked::Unsure);
        }
        self.in_doubt.drain(..).for_each(|index| evaluator.confirm(index));
        Ok(Rechecked::HoldsByQuery)
    }

    /// The present state has passed a whole check. Says whether this is still of use.
    pub fn approve(&mut self, coverage: &Coverage, whole: &Mapped) -> bool {
        self.in_doubt.drain(..).for_each(|index| self.evaluator.confirm(index));
        !self.state.is_worn() && coverage.unreached() == self.unreached && self.state.approve(whole).is_ok()
    }
}
