//! Takes a step that comes as the tuples in which it differs from the one before, and has no dump.
//!
//! The invariant is that the step's frame is the one that its dump would give, with the same number for each atom. If
//! one client starts to wait, the frame shares every relation with the last but `phase`, which is a copy with one
//! value replaced.

use embee_engine::Findings;
use embee_mapping::{Mapped, RunKey};
use embee_spec::{ExprId, SigKind};
use embee_state::{Atom, Part, State, StateValue, Universe};
use foldhash::{HashMap, HashSet};

use crate::edits::{TupleEdit, edited};
use crate::frames::Frame;
use crate::monitor::Monitor;
use crate::results::MonitorStep;
use crate::run::MonitorRun;

/// A step follows its change if it takes no more operations than this, for each changed tuple and one more.
const WORK_PER_TUPLE: u64 = 512;

/// How a state differs from that of the monitor's latest step, in the caller's own values.
pub struct StateChange<'a> {
    pub universe: &'a Universe,
    /// The strings that are in `String` whatever the fields hold.
    pub literals: &'a [StateValue],
    /// Each says whether it is added or else removed. None is listed twice.
    pub tuples: Vec<(bool, Part, &'a [StateValue])>,
    /// For each atom in those tuples.
    pub keys: HashMap<Atom, RunKey>,
    /// Each atom that has joined its top-level signature, with its name.
    pub arrivals: Vec<(Atom, String)>,
}

/// Given one of the [`crate::StepQuestions`] and its truth at the latest step, it may give the truth at the new one.
pub type StepOracle<'a> = dyn FnMut(ExprId, bool) -> Option<bool> + 'a;

pub struct ChangeStep {
    /// If it has findings, [`Monitor::take_atoms_of`] must renumber them.
    pub step: MonitorStep,
    /// Some formula was evaluated on much of the state.
    pub has_queried: bool,
}

impl Monitor {
    /// Whether all is known of the latest step, so that the next may come as a change.
    pub fn takes_changes(&self) -> bool {
        self.0.frames.last().is_some_and(|frame| frame.unknown.is_empty())
    }

    /// With `None` the change has an atom that the run does not know, and no step is taken.
    pub fn step_by_change(
        &mut self,
        name: &str,
        change: &StateChange<'_>,
        oracle: &mut StepOracle<'_>,
    ) -> Option<ChangeStep> {
        let run = &mut self.0;
        let (step, frame) = (run.frames.len(), run.frame_by_change(name, change)?);
        let store = &mut run.store;
        for (&formula, &(_, truth)) in store.truths.iter().filter(|(_, (asked, _))| asked + 1 == step) {
            store.told.extend(oracle(formula, truth).map(|truth| (formula, (step, truth))));
        }
        let (work, questions) = (store.diagrams.meter.work(), store.engine_questions);
        let step = run.take_step(frame);
        let has_queried = run.store.engine_questions > questions
            || run.store.diagrams.meter.work() - work > WORK_PER_TUPLE * (1 + change.tuples.len() as u64);
        Some(ChangeStep { step, has_queried })
    }

    /// Takes the dump of the latest step, which came as a change. The atoms in `findings`, and in what the end of the
    /// run finds, are then that dump's.
    pub fn take_atoms_of(&mut self, mapped: &Mapped, findings: &mut Findings) {
        let run = &mut self.0;
        let own = 0..mapped.state.universe.atom_count();
        let atoms = own.map(|own| run.atoms.find(&mapped.run_key(own, 0))).collect::<Option<Vec<_>>>();
        debug_assert!(
            atoms.as_ref().zip(run.frames.last()).is_some_and(|(atoms, Frame { state, .. })| {
                let whole = run.atoms.translate(&mapped.state, atoms);
                (&whole.sigs, &whole.fields, &whole.strings) == (&state.sigs, &state.fields, &state.strings)
            }),
            "the changes have led to another state than the dump's"
        );
        run.latest_atoms = atoms.unwrap_or_default();
        run.renumber(findings);
    }
}

impl MonitorRun<RunKey> {
    fn frame_by_change(&mut self, name: &str, change: &StateChange<'_>) -> Option<Frame> {
        let mut state = self.frames.last()?.state.clone();
        let (atoms, newcomers) = self.number_atoms(change)?;
        let own = |value: &StateValue| match value.as_atom() {
            Some(atom) => StateValue::atom(atoms[&atom]),
            None => state.universe.adopt(change.universe, *value),
        };
        let mut tuples: Vec<(Part, bool, Vec<_>)> = change
            .tuples
            .iter()
            .map(|&(is_added, part, tuple)| (part, is_added, tuple.iter().map(own).collect()))
            .collect();
        let literals = || change.literals.iter().map(own).collect();
        let strings = StringChange::new(&tuples, &state, literals);
        tuples.sort_unstable();
        for of_part in tuples.chunk_by(|a, b| a.0 == b.0) {
            let mut edits: Vec<_> =
                of_part.iter().map(|(_, is_added, tuple)| (*is_added, &tuple[..])).collect();
            state[of_part[0].0] = edited(&state[of_part[0].0], &mut edits);
        }
        strings.apply(&mut state);
        Some(self.known_frame(name, state, newcomers))
    }

    /// Gives the run's atom for each of the change's, and those that are new to the run. With `None`, the run is as it
    /// was.
    fn number_atoms(&mut self, change: &StateChange<'_>) -> Option<(HashMap<Atom, Atom>, Vec<StateValue>)> {
        let arriving: HashSet<_> = change.arrivals.iter().map(|&(own, _)| own).collect();
        let known = change.keys.iter().filter(|(own, _)| !arriving.contains(own));
        let mut atoms: HashMap<_, _> =
            known.map(|(&own, key)| Some((own, self.atoms.find(key)?))).collect::<Option<_>>()?;

        let is_top_level =
            |part| matches!(part, Part::Sig(sig) if self.program.spec[sig].kind == SigKind::TopLevel);
        let leaving = change.tuples.iter().filter(|&&(is_added, part, _)| !is_added && is_top_level(part));
        let mut leaving: Vec<_> =
            leaving.filter_map(|(.., tuple)| Some(atoms[&tuple[0].as_atom()?])).collect();
        if !leaving.is_empty() {
            leaving.sort_unstable();
            self.latest_atoms.retain(|atom| leaving.binary_search(atom).is_err());
        }
        let step = self.frames.len();
        self.latest_atoms.iter().for_each(|&atom| self.atoms.see_again(atom, step));

        self.atoms.numbers_by_key = true;
        let arrival = |place: Atom| &change.arrivals[place as usize];
        let admission = self.admit(
            change.arrivals.len() as Atom,
            |place| change.keys[&arrival(place).0].clone(),
            |place| arrival(place).1.clone(),
        );
        atoms.extend(change.arrivals.iter().map(|&(own, _)| own).zip(admission.atoms.iter().copied()));
        self.latest_atoms.extend(admission.atoms);
        Some((atoms, admission.newcomers))
    }
}

/// What some changed tuples may do to a state's set of strings.
#[derive(Default)]
struct StringChange {
    new: Vec<StateValue>,
    /// These go unless some other tuple has them.
    in_doubt: Vec<StateValue>,
}

impl StringChange {
    fn new(
        tuples: &[(Part, bool, Vec<StateValue>)],
        before: &State,
        literals: impl FnOnce() -> Vec<StateValue>,
    ) -> Self {
        let mut change = Self::default();
        for (_, is_added, tuple) in tuples.iter().filter(|(part, ..)| matches!(part, Part::Field(_))) {
            let strings = if *is_added { &mut change.new } else { &mut change.in_doubt };
            strings.extend(tuple.iter().filter(|value| value.is_string()));
        }
        change.new.retain(|&string| !before.strings.contains(&[string]));
        if !change.in_doubt.is_empty() {
            let literals = literals();
            change.in_doubt.retain(|string| !literals.contains(string));
        }
        for strings in [&mut change.new, &mut change.in_doubt] {
            strings.sort_unstable();
            strings.dedup();
        }
        change
    }

    /// The state's fields must have been changed already.
    fn apply(self, state: &mut State) {
        let mut is_held = vec![false; self.in_doubt.len()];
        for field in state.fields.iter().filter(|_| !self.in_doubt.is_empty()) {
            field.for_each(|tuple| {
                let strings = tuple.iter().filter(|value| value.is_string());
                strings
                    .filter_map(|it| self.in_doubt.binary_search(it).ok())
                    .for_each(|at| is_held[at] = true);
            });
        }
        let gone = self.in_doubt.chunks(1).zip(is_held).filter(|(_, is_held)| !is_held);
        let mut edits: Vec<TupleEdit<'_>> = self
            .new
            .chunks(1)
            .map(|string| (true, string))
            .chain(gone.map(|(string, _)| (false, string)))
            .collect();
        if !edits.is_empty() {
            state.strings = edited(&state.strings, &mut edits);
        }
    }
}
