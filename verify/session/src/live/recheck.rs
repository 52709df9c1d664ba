//! A kept state, with what rechecks its constraints, the steps of its run and its calls.

use std::sync::Arc;

use embee_contracts::{KeptCalls, KeptHit, Passage};
use embee_engine::{Checker, Coverage};
use embee_heap::kept::Base;
use embee_incremental::{Incremental, RecheckOptions, TupleChange};
use embee_mapping::{KeptState, Lost, Mapped, Novelty};
use embee_monitor::Routine;
use embee_spec::{ConstraintKind, SigId, TypedSpec};
use embee_state::{Evaluator, Observation, Part, StateValue};

use super::steps::{KeptRun, PassedStep};
use crate::Verifier;

/// A dump whose own constraints hold, and what the session has made of it.
pub(crate) struct Approval<'a> {
    pub verifier: &'a Verifier,
    /// It has seen the dump.
    pub coverage: &'a Coverage,
    pub whole: &'a Mapped,
    /// Nothing was found in it together with the earlier dumps either.
    pub has_conformed: bool,
    /// What the monitor will ask of the next steps, if that is always the same, with the strings of those so far.
    pub routine: Option<(&'a Routine, Vec<String>)>,
}

pub(super) struct Recheck {
    state: KeptState,
    /// It has the constraints that one state decides, and demands that no part which coverage has yet to see is reached.
    checker: Arc<Checker>,
    unreached: Vec<usize>,
    evaluator: Incremental,
    in_doubt: Vec<usize>,
    options: RecheckOptions,
    /// The latest hit's changes, if there are runs or contracts to tell of them.
    changes: Option<Vec<TupleChange>>,
    run: Option<KeptRun>,
    calls: Option<KeptCalls>,
    /// How many changes it has followed.
    pub age: u64,
}

impl Recheck {
    /// The dump must be the base's present one.
    pub fn new(approval: &Approval<'_>, base: &Base, options: RecheckOptions) -> Result<Self, Lost> {
        let &Approval { verifier, coverage, whole, .. } = approval;
        let (mut state, first) = KeptState::new(&verifier.mapping, base, whole)?;
        let unreached = coverage.unreached();
        let checker = match unreached.is_empty() && verifier.run_rules.is_none() {
            true => Arc::clone(&verifier.checker),
            false => {
                let spec = without_monitored(verifier, coverage.forbidding(&unreached));
                Arc::new(Checker::new(Arc::new(spec), verifier.settings.check.clone()))
            }
        };
        let has_contracts = !verifier.mapping.contracts().is_empty();
        let calls = has_contracts
            .then(|| KeptCalls::new(&verifier.mapping, &verifier.checker, &mut state, &first, options));
        let evaluator =
            Incremental::new(Arc::clone(checker.spec()), first, state.literals()).with_options(options);
        let changes = (has_contracts || verifier.run_rules.is_some()).then(Vec::new);
        let (in_doubt, run, age) = (Vec::new(), None, 0);
        let mut recheck =
            Self { state, checker, unreached, evaluator, in_doubt, options, changes, run, calls, age };
        recheck.take_routine(approval);
        Ok(recheck)
    }

    pub fn scope(&self) -> usize {
        self.state.scope()
    }

    /// Must see each change of the base's objects. Gives `None` unless the state's own constraints surely hold.
    /// Unless the state before `has_conformed`, it only keeps up.
    pub fn follow(&mut self, base: &Base, has_conformed: bool) -> Result<Option<Passage>, Lost> {
        let (evaluator, changes) = (&mut self.evaluator, &mut self.changes);
        let progress = self.state.follow(base, |is_added, part, tuple| {
            if let Some(changes) = changes {
                changes.push(TupleChange { is_added, part, tuple: tuple.to_vec() });
            }
            if is_added { evaluator.insert(part, tuple) } else { evaluator.remove(part, tuple) }
        })?;
        self.in_doubt = evaluator.recheck();
        self.age += 1;
        if !has_conformed || progress == Novelty::Novel || self.state.is_worn() {
            return Ok(None);
        }
        if self.in_doubt.is_empty() {
            return Ok(Some(Passage::ByChange));
        }
        let observation = Observation::from(evaluator.state().clone());
        let queries = self.checker.evaluator(&observation, 0, self.checker.deadline());
        let holds = |&index: &usize| {
            let constraint = &self.checker.spec().constraints[index];
            tracing::trace!("{} is run on the whole state", constraint.name);
            queries.holds(constraint.formula, &[]) == Ok(true)
        };
        if !self.in_doubt.iter().all(holds) {
            return Ok(None);
        }
        self.in_doubt.drain(..).for_each(|index| evaluator.confirm(index));
        Ok(Some(Passage::ByQuery))
    }

    /// Must see each hit of the base, after [`Self::follow`] has if the hit changed something. Gives `None` unless
    /// the hit `may_pass`, and the run and the contracts surely have no fault to find with it.
    pub fn relate(
        &mut self,
        verifier: &Verifier,
        base: &Base,
        may_pass: bool,
    ) -> Option<(Passage, PassedStep)> {
        let changes = self.changes.as_mut().map(std::mem::take).unwrap_or_default();
        let step = match &mut self.run {
            Some(run) => run.follow(&changes, may_pass),
            None => {
                (may_pass && verifier.run_rules.is_none()).then(|| (Passage::ByChange, PassedStep::default()))
            }
        };
        let Some(calls) = &mut self.calls else { return step };
        let admits =
            &mut |guests: &[(SigId, StateValue)]| admits(&mut self.evaluator, self.checker.spec(), guests);
        let hit =
            KeptHit { base, state: &mut self.state, changes: &changes, may_pass: step.is_some(), admits };
        calls.follow(hit).zip(step).map(|(of_call, (of_step, step))| (of_call.max(of_step), step))
    }

    /// The base has been given a whole dump, and knows of no call that began before that.
    pub fn forget_open_calls(&mut self) {
        self.calls.iter_mut().for_each(KeptCalls::forget_open_calls);
    }

    /// The dump must be the base's present one. Says whether this is still of use.
    pub fn approve(&mut self, approval: &Approval<'_>) -> bool {
        self.in_doubt.drain(..).for_each(|index| self.evaluator.confirm(index));
        let is_of_use = !self.state.is_worn()
            && approval.coverage.unreached() == self.unreached
            && self.state.approve(approval.whole).is_ok();
        if is_of_use {
            self.calls.iter_mut().filter(|_| approval.has_conformed).for_each(KeptCalls::approve);
            self.take_routine(approval);
        }
        is_of_use
    }

    fn take_routine(&mut self, approval: &Approval<'_>) {
        // Without a routine, the session lets no step pass.
        let Some((routine, strings)) = &approval.routine else { return };
        self.run.take_if(|run| !run.serves(routine));
        let run = self.run.get_or_insert_with(|| {
            KeptRun::new(
                approval.verifier,
                routine,
                self.evaluator.state(),
                &self.state.literals(),
                self.options,
            )
        });
        run.approve(routine, strings);
    }
}

/// `spec` has the verifier's constraints first.
fn without_monitored(verifier: &Verifier, mut spec: TypedSpec) -> TypedSpec {
    let mut is_monitored = verifier.run_rules.iter().flat_map(|rules| &rules.is_monitored);
    spec.constraints.retain(|_| is_monitored.next() != Some(&true));
    spec
}

/// Whether the fields' declarations surely hold with these atoms added. All the constraints must hold without them.
fn admits(evaluator: &mut Incremental, spec: &TypedSpec, guests: &[(SigId, StateValue)]) -> bool {
    if guests.is_empty() {
        return true;
    }
    guests.iter().for_each(|&(sig, atom)| evaluator.insert(Part::Sig(sig), &[atom]));
    let in_doubt = evaluator.recheck();
    guests.iter().for_each(|&(sig, atom)| evaluator.remove(Part::Sig(sig), &[atom]));
    evaluator.recheck().into_iter().for_each(|index| evaluator.confirm(index));
    !in_doubt.iter().any(|&index| matches!(spec.constraints[index].kind, ConstraintKind::FieldDeclaration(_)))
}
