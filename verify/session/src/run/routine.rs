//! Steps that were shown to conform without a dump, and that the monitor therefore never sees.
//!
//! That is possible while the monitor has a [`Routine`]. Invariant: the monitor is behind only by steps that kept
//! its routine, and it catches up before it is given another.

use std::sync::Arc;
use std::time::Duration;

use embee_heap::kept::{Base, When};
use embee_heap::{Event, HeapFormat, IdScope, Metadata};
use embee_mapping::Mapped;
use embee_monitor::{MonitorStep, Routine};
use embee_spec::TypedSpec;

use super::{ProcessRun, ProcessRuns};
use crate::LoadedState;

impl ProcessRuns<'_> {
    fn latest_run(&self) -> Option<&ProcessRun> {
        self.runs.get(self.latest)
    }

    /// The routine of the run that has taken the latest step, with the strings of its steps so far. There is none
    /// if a step needs more than the monitor's checks, or more than its own dump.
    pub fn routine(&self) -> Option<(&Routine, Vec<String>)> {
        let run = self.latest_run().filter(|run| self.is_self_contained(run))?;
        run.routine.as_ref().map(|routine| (routine, run.monitor.strings(routine)))
    }

    /// What is enough for a run of one state to have no finding.
    pub fn routine_of_first_step(&self) -> Option<Routine> {
        self.latest_run()?.monitor.routine_of_first_step()
    }

    fn is_self_contained(&self, run: &ProcessRun) -> bool {
        self.rules.is_endless() && run.empty_ranges.is_empty() && run.receivers.has_no_other()
    }

    /// Whether the base's latest hit is a step that may be left to the routine. The hit before must have been on the
    /// same base.
    pub fn may_pass(&self, base: &Base) -> bool {
        let metadata = base.metadata();
        let is_routine = |run: &ProcessRun| {
            run.routine.is_some() && run.process == metadata.process && self.is_self_contained(run)
        };
        self.latest_run().is_some_and(is_routine)
            && metadata.event != Some(Event::End)
            && base.root("this", When::Before) == base.root("this", When::After)
            && self.sequence.check(metadata).err().and_then(|fault| self.out_of_sequence(fault)).is_none()
    }

    /// Counts a step that has kept the routine. `strings` are those that no earlier step had.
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
        let routine = run.routine.take().expect("steps pass only under a routine");
        run.receivers.carry_into(self.verifier.spec(), mapped);
        run.monitor.resume(
            self.verifier.spec(),
            &routine,
            name,
            mapped,
            &std::mem::take(&mut run.passed_strings),
        );
        run.routine = run.monitor.routine();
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
        let metadata = mapped.heap.metadata();
        let (mut step, earlier) = (self.monitor_step(name, mapped), self.routine.take());
        if metadata.format != HeapFormat::Dump || metadata.ids != IdScope::Run {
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
        match mapped.heap.metadata().event {
            Some(Event::End) => self.monitor.step_if_changed(name, mapped),
            _ => self.monitor.step(name, mapped),
        }
    }
}
