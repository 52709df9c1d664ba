//! Steps that have no dump.
//!
//! While the monitor has a [`Routine`], such a step is shown to conform elsewhere, and the monitor never sees it.
//! Otherwise the monitor takes the step as a change. Invariant: the monitor is behind only by steps that kept its
//! routine, and it catches up before it is given another.

use std::sync::Arc;
use std::time::Duration;

use embee_contracts::Passage;
use embee_engine::Findings;
use embee_heap::kept::{Base, When};
use embee_heap::{Event, Metadata};
use embee_mapping::Mapped;
use embee_monitor::{ChangeStep, MonitorStep, Routine, StateChange, StepOracle};
use embee_spec::TypedSpec;

use super::{ProcessRun, ProcessRuns};
use crate::LoadedState;
use crate::live::{PassedStep, RunDemand};

impl ProcessRuns<'_> {
    fn latest_run(&self) -> Option<&ProcessRun> {
        self.runs.get(self.latest)
    }

    /// What the run that has taken the latest step needs of the next in place of its dump.
    pub fn demand(&self) -> Option<RunDemand<'_>> {
        let run = self.latest_run().filter(|run| self.needs_no_dump(run))?;
        Some(match &run.routine {
            Some(routine) => RunDemand::Routine(routine, run.monitor.strings(routine)),
            None => RunDemand::Changes(&run.monitor),
        })
    }

    /// What is enough for a run of one state to have no finding.
    pub fn routine_of_first_step(&self) -> Option<Routine> {
        self.latest_run()?.monitor.routine_of_first_step()
    }

    /// False if a step needs more than the monitor's checks, or more than its own dump.
    fn needs_no_dump(&self, run: &ProcessRun) -> bool {
        let last = run.last.as_ref().and_then(|last| last.mapped.as_ref());
        self.rules.is_endless()
            && run.empty_ranges.is_empty()
            && run.receivers.has_no_other()
            && run.monitor.takes_changes()
            && last.is_some_and(Mapped::may_come_as_change)
    }

    /// Whether the base's latest hit is a step that may go without its dump. The hit before must have been on the
    /// same base.
    pub fn may_pass(&self, base: &Base) -> bool {
        let metadata = base.metadata();
        self.latest_run().is_some_and(|run| run.process == metadata.process && self.needs_no_dump(run))
            && metadata.event != Some(Event::End)
            && base.root("this", When::Before) == base.root("this", When::After)
            && self.sequence.check(metadata).err().and_then(|fault| self.out_of_sequence(fault)).is_none()
    }

    /// Gives the monitor a step that [may pass](Self::may_pass). With `None`, its dump is to be passed to
    /// [`Self::step`].
    pub fn step_by_change(
        &mut self,
        name: &str,
        change: &StateChange<'_>,
        oracle: &mut StepOracle<'_>,
    ) -> Option<(Passage, PassedStep)> {
        let run = self.runs.get_mut(self.latest).filter(|run| run.routine.is_none())?;
        let ChangeStep { step, has_queried } = run.monitor.step_by_change(name, change, oracle)?;
        run.has_taken_change = true;
        // A finding is explained on a dump, and a routine starts from one.
        if !step.findings.is_empty() || run.monitor.routine().is_some() {
            run.undescribed = Some(step);
            return None;
        }
        let passage = if has_queried { Passage::ByQuery } else { Passage::ByChange };
        Some((passage, PassedStep { operations: step.operations, ..PassedStep::default() }))
    }

    pub fn lacks_latest_dump(&self) -> bool {
        self.latest_run().is_some_and(|run| run.has_taken_change)
    }

    /// Counts a step that has passed. `strings` are those that no earlier step had.
    pub fn count_passed(&mut self, metadata: &Metadata, strings: Vec<String>) {
        // The first step of a hook's run leaves no trace, unless a second makes the session catch up.
        if let Some(run) = self.runs.get_mut(self.latest) {
            self.sequence.record(metadata);
            run.steps += 1;
            run.passed_strings.extend(strings);
        }
    }

    /// Takes the dump of the latest step that was only counted.
    pub fn catch_up(&mut self, name: &str, loaded: Arc<LoadedState>) {
        let Some(mapped) = &loaded.mapped else { return self.skip(name) };
        let Some(run) = self.runs.get_mut(self.latest) else {
            let step = self.step(name, &loaded, mapped, Duration::ZERO);
            debug_assert!(
                step.is_ok_and(|step| step.findings.is_empty()),
                "a step that passed has no finding"
            );
            return;
        };
        run.receivers.carry_into(self.verifier.spec(), mapped);
        if let Some(routine) = run.routine.take() {
            let strings = std::mem::take(&mut run.passed_strings);
            run.monitor.resume(self.verifier.spec(), &routine, name, mapped, &strings);
            run.routine = run.monitor.routine();
        } else if run.undescribed.is_none() {
            run.monitor.take_atoms_of(mapped, &mut Findings::default());
            run.has_taken_change = false;
        }
        run.last = Some(loaded);
    }
}

impl ProcessRun {
    /// Gives the monitor a dump as its next step.
    ///
    /// Of several witnesses a report shows that with the lowest atom, and the monitor numbers atoms as it meets them.
    /// So a step that ends a routine is taken again with the atoms numbered afresh. Its report is then the same
    /// whether or not the monitor has seen the steps before it.
    pub(super) fn advance(&mut self, spec: &TypedSpec, name: &str, mapped: &Mapped) -> MonitorStep {
        let (mut step, earlier) = (self.monitor_step(name, mapped), self.routine.take());
        if !mapped.may_come_as_change() {
            return step;
        }
        self.routine = self.monitor.routine();
        let has_ended = |earlier: &Routine| {
            !step.findings.is_empty()
                || !self.routine.as_ref().is_some_and(|now| now.asks_the_same_as(earlier))
        };
        let before = self.last.as_ref().and_then(|last| last.mapped.as_ref());
        if let Some((earlier, before)) = earlier.filter(has_ended).zip(before) {
            self.monitor.resume(spec, &earlier, earlier.latest_name(), before, &[]);
            step = self.monitor_step(name, mapped);
            self.routine = self.monitor.routine();
        }
        step
    }

    fn monitor_step(&mut self, name: &str, mapped: &Mapped) -> MonitorStep {
        self.has_taken_change = false;
        if let Some(mut step) = self.undescribed.take() {
            self.monitor.take_atoms_of(mapped, &mut step.findings);
            return step;
        }
        match mapped.heap.metadata().event {
            Some(Event::End) => self.monitor.step_if_changed(name, mapped),
            _ => self.monitor.step(name, mapped),
        }
    }
}
