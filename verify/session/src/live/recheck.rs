//! A kept state, with what rechecks its constraints, the steps of its run and its calls.

use std::sync::Arc;

use embee_contracts::{KeptCalls, KeptHit, Passage};
use embee_engine::{Checker, Coverage};
use embee_heap::kept::Base;
use embee_incremental::{Incremental, RecheckOptions, TupleChange};
use embee_mapping::{KeptState, Lost, Mapped, Novelty};
use embee_monitor::{Monitor, Routine};
use embee_spec::{ConstraintKind, SigId, TypedSpec};
use embee_state::{Evaluator, Observation, Part, StateValue};

use super::groundwork::Groundwork;
use super::monitored::{MonitoredRun, StepTaker};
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
    /// The verdict on each state rests on its own evidence.
    pub is_hook: bool,
    /// `None` if there is no run, or if its next step needs a dump.
    pub demand: Option<RunDemand<'a>>,
}

/// What a run needs of its next steps in place of their dumps.
pub(crate) enum RunDemand<'a> {
    /// That they keep its routine. The strings are those of the steps so far.
    Routine(&'a Routine, Vec<String>),
    /// Their changes.
    Changes(&'a Monitor),
}

enum KeptSteps {
    Routine(Box<KeptRun>),
    Monitored(Box<MonitoredRun>),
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
    run: Option<KeptSteps>,
    calls: Option<KeptCalls>,
    /// How many changes it has followed.
    pub age: u64,
}

impl Recheck {
    /// The dump must be the base's present one.
    pub fn new(approval: &Approval<'_>, base: &Base, groundwork: &mut Groundwork) -> Result<Self, Lost> {
        let &Approval { verifier, coverage, whole, .. } = approval;
        let (mut state, first) = KeptState::new(&verifier.mapping, &groundwork.shapes, base, whole)?;
        let unreached = coverage.unreached();
        let (checker, options) = (groundwork.checker(approval, &unreached), groundwork.options);
        if verifier.run_rules.is_some() {
            state.hold_atoms();
        }
        if approval.is_hook {
            state.review_each_state();
        }
        let has_contracts = !verifier.mapping.contracts().is_empty();
        let calls = has_contracts
            .then(|| KeptCalls::new(&verifier.mapping, &verifier.checker, &mut state, &first, options));
        let evaluator =
            Incremental::new(Arc::clone(checker.spec()), first, state.literals()).with_options(options);
        let changes = (has_contracts || verifier.run_rules.is_some()).then(Vec::new);
        let (in_doubt, run, age) = (Vec::new(), None, 0);
        let mut recheck =
            Self { state, checker, unreached, evaluator, in_doubt, options, changes, run, calls, age };
        recheck.take_demand(approval);
        Ok(recheck)
    }

    /// Whether there is no run and no contract, which would tie it to the earlier hits of its base.
    pub fn stands_alone(&self) -> bool {
        self.changes.is_none()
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
        take_step: &StepTaker<'_>,
    ) -> Option<(Passage, PassedStep)> {
        let changes = self.changes.as_mut().map(std::mem::take).unwrap_or_default();
        let with_calls =
            |of_call: Passage, (of_step, step): (Passage, PassedStep)| (of_call.max(of_step), step);
        let step = match &mut self.run {
            Some(KeptSteps::Routine(run)) => run.follow(&changes, may_pass),
            Some(KeptSteps::Monitored(run)) => {
                let atoms = may_pass.then(|| run.identify(base, &self.state, &changes)).flatten();
                // The monitor cannot take a step back, so the contracts come first.
                let of_call = self.follow_calls(base, &changes, atoms.is_some());
                let Some(KeptSteps::Monitored(run)) = &mut self.run else { return None };
                let step = run.follow(&changes, self.state.universe(), of_call.and(atoms), take_step);
                return Some(with_calls(of_call?, step?));
            }
            None => {
                (may_pass && verifier.run_rules.is_none()).then(|| (Passage::ByChange, PassedStep::default()))
            }
        };
        Some(with_calls(self.follow_calls(base, &changes, step.is_some())?, step?))
    }

    /// After this, the state holds no atom that has left unless an open call needs it.
    fn follow_calls(&mut self, base: &Base, changes: &[TupleChange], may_pass: bool) -> Option<Passage> {
        let Some(calls) = &mut self.calls else {
            self.state.release_atoms();
            return may_pass.then_some(Passage::ByChange);
        };
        let admits =
            &mut |guests: &[(SigId, StateValue)]| admits(&mut self.evaluator, self.checker.spec(), guests);
        calls.follow(KeptHit { base, state: &mut self.state, changes, may_pass, admits })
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
            self.take_demand(approval);
        }
        is_of_use
    }

    fn take_demand(&mut self, approval: &Approval<'_>) {
        // Without a demand, the session lets no step pass.
        let Some(demand) = &approval.demand else { return };
        let (literals, options) = (self.state.literals(), self.options);
        self.state.name_arrivals(matches!(demand, RunDemand::Changes(_)));
        self.run = Some(match (demand, self.run.take()) {
            (RunDemand::Routine(routine, strings), kept) => {
                let mut run = match kept {
                    Some(KeptSteps::Routine(run)) if run.serves(routine) => run,
                    _ => Box::new(KeptRun::new(
                        approval.verifier,
                        routine,
                        self.evaluator.state(),
                        &literals,
                        options,
                    )),
                };
                run.approve(routine, strings);
                KeptSteps::Routine(run)
            }
            (RunDemand::Changes(monitor), kept) => {
                let mut run = match kept {
                    Some(KeptSteps::Monitored(run)) => run,
                    _ => Box::new(MonitoredRun::new(monitor, self.evaluator.state(), literals, options)),
                };
                run.approve(monitor, self.state.universe());
                KeptSteps::Monitored(run)
            }
        });
    }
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
