//! The hits of a running program, some of which say only what has changed.
//!
//! A hit that [`Live`] passes is only counted. Before the next dump is checked whole, the session catches up: it
//! gives the run its latest step and the contracts the entry of the call, as if each hit had been checked whole.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Instant;

use embee_contracts::call::is_under_contract;
use embee_engine::Engine;
use embee_heap::kept::{Base, ChangeError};
use embee_heap::{Event, Heap, Source};
use embee_mapping::{Evidence, Extent, Mapped};
use embee_monitor::{StateChange, StepOracle};
use embee_spec::Severity;

use super::Session;
use crate::live::{Advance, Approval, BaseKey, Hit, Live, Passed, RunDemand, Terms};
use crate::ordered::map_in_order;
use crate::prepare::{Prepared, SessionScope, prepare};
use crate::run::ProcessRuns;
use crate::{DumpOutcome, LoadedState, Verifier, input};

/// Whole dumps wait to be checked side by side until they have so many bytes.
const MOST_WAITING_BYTES: u64 = 8 << 20;

/// How the session's latest hit was checked.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum LatestHit {
    #[default]
    None,
    /// With its base, if its own constraints held.
    Whole(Option<BaseKey>),
    Passed(BaseKey),
}

/// What a session has seen before a hit.
struct HitHistory<'a> {
    verifier: &'a Verifier,
    latest: LatestHit,
    is_hook: bool,
    runs: Option<&'a ProcessRuns<'a>>,
}

impl HitHistory<'_> {
    /// Whether the base's latest hit stands in such a relation to the earlier ones that it needs no dump.
    fn may_pass(&self, key: BaseKey, base: &Base) -> bool {
        let ends_a_call = || {
            let (contracts, metadata) = (self.verifier.mapping.contracts(), base.metadata());
            metadata.event != Some(Event::Entry) && is_under_contract(contracts, metadata)
        };
        match self.latest {
            // A hook's verdict is on the evidence of all its hits together, and a failure saves them all. So a
            // second hit passes only as the exit of a call whose entry has passed.
            LatestHit::None if self.is_hook => true,
            latest if self.is_hook => {
                latest == LatestHit::Passed(key) && self.runs.is_none() && ends_a_call()
            }
            LatestHit::Whole(Some(latest)) | LatestHit::Passed(latest) if latest == key => {
                self.runs.is_none_or(|runs| runs.may_pass(base))
            }
            _ => self.runs.is_none(),
        }
    }
}

impl Session<'_> {
    /// As [`Self::check`]. Fails at a change that does not fit its base.
    ///
    /// With `wants_details`, every hit is checked whole, so that the summary has the warnings of these hits.
    /// A hook's session of more than two hits must ask for that, or [`Live::take_dumps`] may lack some of them.
    pub fn check_hits(
        &mut self,
        live: &mut Live,
        hits: Vec<Hit>,
        wants_details: bool,
        outcomes: &mut Vec<DumpOutcome>,
    ) -> Result<ControlFlow<()>, ChangeError> {
        let settings = &self.verifier.settings;
        let may_skip = !wants_details && !settings.keep_states && settings.check.engine == Engine::Planned;
        if self.latest_hit == LatestHit::None {
            live.forget_entries();
        }
        let (mut waiting, mut bytes) = (Vec::new(), 0);
        for mut hit in hits {
            // The verdict on a base's state decides how its next is checked.
            let key = hit.key().filter(|_| may_skip);
            if (key.is_some() || bytes > MOST_WAITING_BYTES) && !waiting.is_empty() {
                bytes = 0;
                if self.check_whole(live, &std::mem::take(&mut waiting), None, outcomes).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            let started = Instant::now();
            let advance = self.advance(live, &mut hit, may_skip);
            if advance.is_err() && self.check_whole(live, &waiting, None, outcomes).is_break() {
                return Ok(ControlFlow::Break(()));
            }
            match advance? {
                Advance::Conforms(passed) => {
                    let mut outcome = self.count_passed(live, &hit, passed);
                    outcome.timing.check = started.elapsed();
                    self.make_latest(outcome, None, outcomes);
                }
                Advance::Whole(dump) => {
                    let source = Source::from_bytes(hit.name, dump, live.limits());
                    if key.is_none() {
                        bytes += source.size();
                        waiting.push(source);
                    } else if self.check_whole(live, &[source], key, outcomes).is_break() {
                        return Ok(ControlFlow::Break(()));
                    }
                }
            }
        }
        Ok(self.check_whole(live, &waiting, None, outcomes))
    }

    /// To be called after the last of [`Self::check_hits`], since the end of a run is explained on its last dump.
    pub fn end_hits(&mut self, live: &mut Live) {
        if !self.is_hook() && self.runs.as_ref().is_some_and(ProcessRuns::lacks_latest_dump) {
            let loaded = self.catch_up(live, true);
            self.latest.iter_mut().for_each(|latest| latest.loaded.clone_from(&loaded));
        }
    }

    fn advance(&mut self, live: &mut Live, hit: &mut Hit, may_skip: bool) -> Result<Advance, ChangeError> {
        let (key, name) = (hit.key().filter(|_| may_skip), self.runs.as_ref().map(|_| hit.name.clone()));
        let (verifier, latest, is_hook) = (self.verifier, self.latest_hit, self.is_hook());
        let runs = self.runs.as_mut().map(RefCell::new);
        let may_pass = &|base: &Base| {
            let runs = runs.as_ref().map(RefCell::borrow);
            let history = HitHistory { verifier, latest, is_hook, runs: runs.as_deref().map(|runs| &**runs) };
            key.is_some_and(|key| history.may_pass(key, base))
        };
        let take_step = &|change: &StateChange<'_>, oracle: &mut StepOracle<'_>| {
            runs.as_ref()?.borrow_mut().step_by_change(name.as_deref()?, change, oracle)
        };
        live.advance(Terms { verifier, may_skip, may_pass, take_step }, hit)
    }

    fn is_hook(&self) -> bool {
        matches!(self.scope, SessionScope::Hook(_))
    }

    fn count_passed(&mut self, live: &Live, hit: &Hit, passed: Passed) -> DumpOutcome {
        let key = hit.key().expect("only a hit on a base can pass");
        let metadata = live.base(key).expect("a base is read before its hit passes").metadata();
        self.contracts.iter_mut().for_each(|contracts| contracts.count(metadata));
        if let Some(runs) = &mut self.runs {
            runs.count_passed(metadata, passed.step.strings);
        }
        let mut outcome = DumpOutcome::new(&hit.name, self.summary.dumps_listed);
        (outcome.objects, outcome.scope) = (passed.objects, passed.scope);
        (outcome.origin, outcome.operations) = (passed.origin, passed.step.operations);
        self.summary.dumps_listed += 1;
        self.latest_hit = LatestHit::Passed(key);
        outcome
    }

    /// With a `key`, there is one dump, and that is the present state of this base.
    fn check_whole(
        &mut self,
        live: &mut Live,
        dumps: &[Source],
        key: Option<BaseKey>,
        outcomes: &mut Vec<DumpOutcome>,
    ) -> ControlFlow<()> {
        let dumps: Vec<_> = (self.summary.dumps_listed..).zip(dumps).collect();
        self.summary.dumps_listed += dumps.len();
        let (verifier, scope) = (self.verifier, self.scope.clone());
        let prepare = |&(index, source): &(usize, &Source)| {
            prepare(verifier, &scope, index, source.name(), || input::read(source))
        };
        map_in_order(&dumps, prepare, |prepared| {
            let (loaded, conforms) = match &prepared {
                Prepared::Dump(outcome, loaded) => (loaded.clone(), outcome.verdict().conforms()),
                _ => (None, false),
            };
            let mapped = loaded.as_ref().and_then(|loaded| loaded.mapped.as_ref());
            self.catch_up(live, conforms);
            mapped.into_iter().for_each(|mapped| self.restore_entry(live, mapped));
            let flow = self.accept(prepared, outcomes);
            self.latest_hit = LatestHit::Whole(key.filter(|_| conforms));
            if let Some((key, mapped)) = key.filter(|_| conforms).zip(mapped) {
                self.approve(live, key, mapped);
            }
            flow
        })
    }

    /// Takes in the hit before a whole dump, if that passed and is needed. `conforms` is said of the dump alone.
    /// Gives that hit's state, if a run has needed it.
    fn catch_up(&mut self, live: &mut Live, conforms: bool) -> Option<Arc<LoadedState>> {
        let is_related = self.is_hook() || self.contracts.is_some() || self.runs.is_some();
        let is_needed = matches!(self.latest_hit, LatestHit::Passed(_)) && (is_related || !conforms);
        let unbuilt = live.take_unbuilt(is_needed).and_then(|(name, dump)| {
            let heap = Heap::from_bytes(&name, &dump, &live.limits()).ok()?;
            Some((name, Arc::new(heap)))
        });
        if let Some((name, heap)) = &unbuilt {
            self.last_conforming.set(name.clone(), Arc::clone(heap));
        }
        if !is_needed || self.runs.is_none() && !self.is_hook() {
            return None;
        }
        let deadline = self.verifier.checker.deadline();
        let loaded = unbuilt
            .and_then(|(name, heap)| Some((name, LoadedState::from(self.states.map(heap, deadline).ok()?))));
        let runs = self.runs.as_mut()?;
        let Some((name, loaded)) = loaded.map(|(name, loaded)| (name, Arc::new(loaded))) else {
            runs.skip("the hit before");
            return None;
        };
        runs.catch_up(&name, Arc::clone(&loaded));
        Some(loaded)
    }

    /// Gives the contracts the entry of the dump's call, if that passed without a dump of its own.
    fn restore_entry(&mut self, live: &mut Live, mapped: &Mapped) {
        let Some(dump) = live.take_entry(mapped.heap.metadata()) else { return };
        if let (Some(contracts), Ok(heap)) =
            (&mut self.contracts, Heap::from_bytes("the entry", &dump, &live.limits()))
        {
            contracts.restore(&Arc::new(heap), &self.states.evidence);
        }
    }

    /// Tells the base that its dump has been accepted, and that its own constraints hold.
    fn approve(&self, live: &mut Live, key: BaseKey, whole: &Mapped) {
        let (verifier, runs) = (self.verifier, self.runs.as_ref());
        let has_conformed = self.latest_verdict.conforms();
        match &self.scope {
            SessionScope::All(coverage) => {
                let demand = runs.and_then(ProcessRuns::demand);
                live.approve(
                    key,
                    &Approval { verifier, coverage, whole, has_conformed, is_hook: false, demand },
                );
            }
            SessionScope::Hook(suite) if has_conformed && self.passes_review(whole) => {
                let has_conformed =
                    self.contracts.is_some() && self.states.findings(Extent::Part).0.is_empty();
                let routine = runs.and_then(|runs| runs.routine_of_first_step());
                let demand = routine.as_ref().map(|routine| RunDemand::Routine(routine, Vec::new()));
                live.approve(
                    key,
                    &Approval {
                        verifier,
                        coverage: &suite.coverage,
                        whole,
                        has_conformed,
                        is_hook: true,
                        demand,
                    },
                );
            }
            SessionScope::Hook(_) | SessionScope::OneDump => {}
        }
    }

    /// A hook's verdict rests on the evidence of its one state.
    fn passes_review(&self, mapped: &Mapped) -> bool {
        let evidence = Evidence::new(self.verifier.mapping());
        evidence.note(mapped);
        evidence.review(Extent::Part).items.iter().all(|item| item.severity != Severity::Error)
    }
}
