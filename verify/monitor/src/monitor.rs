//! The monitor as its callers see it: states go in, and findings come out.
//!
//! Whatever it is given counts as the next step, so the caller must see to it that none is missing. For a run of
//! two dumps, call [`Monitor::step`] twice, and then [`Monitor::finish`].

use std::time::Duration;

use embee_engine::CheckOptions;
use embee_mapping::{LineValues, Mapped, RunKey};
use embee_spec::{FieldId, TypedSpec};
use embee_state::{State, Universe};

use crate::frames::Frame;
use crate::results::{Conclusion, Ending, LoopBeyondRun, MonitorStep};
use crate::run::MonitorRun;
use crate::template::StepTemplate;

/// Checks the constraints that [`crate::is_monitored`] picks, and that what is not `var` stays as it is.
/// The atoms in an explanation are those of the latest dump.
pub struct Monitor(pub(crate) MonitorRun<RunKey>);

impl Monitor {
    pub fn new(spec: &TypedSpec, options: CheckOptions, ending: Ending) -> Self {
        Self(MonitorRun::new(spec, options, ending))
    }

    /// A loop must not start before the next dump.
    pub fn set_ending(&mut self, ending: Ending) {
        self.0.ending = ending;
    }

    /// Takes the time that the next step's dump has already cost off that step's time limit.
    pub fn deduct(&mut self, spent: Duration) {
        self.0.time_spent = spent;
    }

    pub fn step(&mut self, name: &str, mapped: &Mapped) -> MonitorStep {
        let frame = self.frame(name, mapped);
        self.0.push(frame)
    }

    /// As [`Self::step`], for a dump that no call led to: it is a step only if something has changed.
    pub fn step_if_changed(&mut self, name: &str, mapped: &Mapped) -> MonitorStep {
        let frame = self.frame(name, mapped);
        let is_same =
            |last: &Frame| last.state.sigs == frame.state.sigs && last.state.fields == frame.state.fields;
        if self.0.frames.last().is_some_and(is_same) { MonitorStep::default() } else { self.0.push(frame) }
    }

    fn frame(&mut self, name: &str, mapped: &Mapped) -> Frame {
        let step = self.0.frames.len();
        self.0.atoms.numbers_by_key = step > 0 && mapped.may_come_as_change();
        self.0.frame(name, &mapped.state, |atom| mapped.run_key(atom, step), &mapped.unknown)
    }

    /// The values for [`Self::step_alike`] must be of this universe.
    pub fn universe(&self) -> &Universe {
        self.0.atoms.universe()
    }

    pub fn latest_state(&self) -> Option<&State> {
        self.0.frames.last().map(|frame| &frame.state)
    }

    /// Whether [`Self::step_alike`] can check the constraints on one state for other values than a template's.
    pub fn can_vary_values(&self) -> bool {
        self.0.program.value_checks.is_some()
    }

    /// The latest step, which must be that of `mapped`, as a template in which these fields will vary. `None`
    /// unless all of it is known.
    pub fn template(&mut self, mapped: &Mapped, varying: &[FieldId]) -> Option<StepTemplate> {
        self.0.template(mapped, varying)
    }

    /// Takes a step like that of the template, with the line's values. If such a state might not conform by
    /// itself, it takes no step, and gives `None`.
    pub fn step_alike(
        &mut self,
        name: &str,
        template: &StepTemplate,
        line: &LineValues,
    ) -> Option<MonitorStep> {
        let frame = self.0.frame_from(name, template, line)?;
        Some(self.0.push(frame))
    }

    /// A step of which nothing is known. Whatever depends on it is undecided.
    pub fn skip(&mut self, name: &str) {
        self.0.skip(name);
    }

    pub fn finish(self) -> Result<Conclusion, LoopBeyondRun> {
        self.0.finish()
    }
}
