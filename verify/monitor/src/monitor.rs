//! The monitor as its callers see it: dumps go in, and findings come out.

use embee_engine::Options;
use embee_mapping::{Mapped, RunKey};
use embee_spec::{FieldId, Spec};
use embee_state::{Atom, Layout, Relation, State, Universe, Value};

use crate::frames::{Frame, strings_of};
use crate::run::Run;
use crate::{Conclusion, Ending, Step};

/// The state of a step, of which later steps may be copies with a few other values.
pub struct Mould {
    state: State,
    /// The run's atom for each of that dump's own.
    atoms: Vec<Atom>,
}

/// Checks the constraints that [`crate::is_monitored`] picks, and that what is not `var` stays as it is.
/// The atoms in an explanation are those of the latest dump.
pub struct Monitor(pub(crate) Run<RunKey>);

impl Monitor {
    pub fn new(spec: &Spec, options: Options, ending: Ending) -> Self {
        Self(Run::new(spec, options, ending))
    }

    /// A loop must not start before the next dump.
    pub fn set_ending(&mut self, ending: Ending) {
        self.0.ending = ending;
    }

    pub fn step(&mut self, name: &str, mapped: &Mapped) -> Step {
        let frame = self.frame(name, mapped);
        self.0.push(frame)
    }

    /// As [`Self::step`], for a dump that no call led to: it is a step only if something has changed.
    pub fn step_if_changed(&mut self, name: &str, mapped: &Mapped) -> Step {
        let frame = self.frame(name, mapped);
        let is_same =
            |last: &Frame| last.state.sigs == frame.state.sigs && last.state.fields == frame.state.fields;
        if self.0.frames.last().is_some_and(is_same) { Step::default() } else { self.0.push(frame) }
    }

    fn frame(&mut self, name: &str, mapped: &Mapped) -> Frame {
        let step = self.0.frames.len();
        self.0.frame(name, &mapped.state, |atom| mapped.run_key(atom, step), &mapped.unknown)
    }

    /// That of the values in [`Self::step_alike`].
    pub fn universe(&self) -> &Universe {
        self.0.atoms.universe()
    }

    pub fn latest_state(&self) -> Option<&State> {
        self.0.frames.last().map(|frame| &frame.state)
    }

    /// The latest step, if all of it is known.
    pub fn mould(&mut self) -> Option<Mould> {
        let latest = self.0.frames.last().filter(|frame| frame.unknown.is_empty())?;
        self.0.pinned.extend(strings_of(&latest.state));
        Some(Mould { state: latest.state.clone(), atoms: self.0.latest_atoms.clone() })
    }

    /// Whether the latest step has the mould's objects.
    pub fn has_objects_of(&self, mould: &Mould) -> bool {
        self.0.latest_atoms == mould.atoms
    }

    /// A step like that of the mould, in which each of these fields has just the given value, for the owner that
    /// has this number in the mould's dump. Every step since the mould's must have had its objects.
    pub fn step_alike(
        &mut self,
        name: &str,
        mould: &Mould,
        owner: Atom,
        values: &[(FieldId, Value)],
    ) -> Step {
        let mut state = mould.state.clone();
        for &(field, value) in values {
            let column = Layout::Column { first: mould.atoms[owner as usize], values: vec![value] };
            state.fields[field.index()] = Relation::new(2, column);
        }
        if self.0.program.reads_strings {
            let strings = values.iter().map(|&(_, value)| value).filter(|value| value.is_string());
            state.strings = Relation::from_cells(1, strings.chain(state.strings.cells()).collect());
        }
        let frame = self.0.frame_alike(name, state);
        self.0.push(frame)
    }

    /// A step of which nothing is known. Whatever depends on it is undecided.
    pub fn skip(&mut self, name: &str) {
        self.0.skip(name);
    }

    /// Fails if the loop starts beyond the last dump.
    pub fn finish(self) -> Result<Conclusion, String> {
        self.0.finish()
    }
}
