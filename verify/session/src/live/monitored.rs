//! Gives the monitor the steps of a run as changes of a kept state, where it must see each of them.
//!
//! That is so if it has past operators, or obligations that come and go. The monitor then keeps those, and asks here
//! for the formulas that read no more than two states: `always (rest or some c: Client | request[c])` is decided on the
//! tuples that changed, as it is under a routine.
//!
//! Invariant: the monitor's latest step is the kept state before the change, or no change is offered.

use embee_contracts::Passage;
use embee_heap::kept::Base;
use embee_incremental::{RecheckOptions, Transitions, TupleChange};
use embee_mapping::{KeptState, RunKey};
use embee_monitor::{Monitor, StateChange, StepOracle, StepQuestions};
use embee_spec::SigKind;
use embee_state::{Atom, Part, State, StateValue, Universe};
use foldhash::HashMap;

use super::steps::PassedStep;
use super::strings::PinnedStrings;

/// Gives the monitor a step. With `None` the step's dump is needed, whether or not the monitor has taken it.
pub(crate) type StepTaker<'a> =
    dyn Fn(&StateChange<'_>, &mut StepOracle<'_>) -> Option<(Passage, PassedStep)> + 'a;

pub(super) struct MonitoredRun {
    questions: StepQuestions,
    literals: Vec<StateValue>,
    /// Absent if there are no questions.
    transitions: Option<Transitions>,
    strings: PinnedStrings,
}

/// Who the atoms of one change are. See [`StateChange`].
pub(super) struct ChangedAtoms {
    keys: HashMap<Atom, RunKey>,
    arrivals: Vec<(Atom, String)>,
}

impl MonitoredRun {
    pub fn new(monitor: &Monitor, state: &State, literals: Vec<StateValue>, options: RecheckOptions) -> Self {
        let questions = monitor.questions();
        let transitions = (!questions.formulas.is_empty())
            .then(|| Transitions::new(&questions.spec, &questions.copies, state, &literals, options));
        Self { questions, literals, transitions, strings: PinnedStrings::default() }
    }

    /// The monitor has taken the present state as its latest step.
    pub fn approve(&mut self, monitor: &Monitor, universe: &Universe) {
        if let Some(transitions) = &mut self.transitions {
            self.strings.replace(&monitor.strings_so_far(), universe, transitions);
        }
    }

    /// The state must still hold the atoms that have left. `None` if only a dump can tell.
    pub fn identify(&self, base: &Base, state: &KeptState, changes: &[TupleChange]) -> Option<ChangedAtoms> {
        let (mut keys, mut arrivals) = (HashMap::default(), Vec::new());
        for TupleChange { is_added, part, tuple } in changes {
            for atom in tuple.iter().filter_map(|value| value.as_atom()) {
                keys.insert(atom, state.run_key(base, atom)?);
                if *is_added
                    && matches!(*part, Part::Sig(sig) if self.questions.spec[sig].kind == SigKind::TopLevel)
                {
                    arrivals.push((atom, state.arrival_name(atom)?));
                }
            }
        }
        Some(ChangedAtoms { keys, arrivals })
    }

    /// Must see each hit of the base. Without `atoms`, it only keeps up.
    pub fn follow(
        &mut self,
        changes: &[TupleChange],
        universe: &Universe,
        atoms: Option<ChangedAtoms>,
        take_step: &StepTaker<'_>,
    ) -> Option<(Passage, PassedStep)> {
        let mut step = self.transitions.as_mut().map(|transitions| {
            changes.iter().for_each(|it| transitions.write(it.is_added, it.part, &it.tuple));
            if self.questions.remembers_strings {
                self.strings.add(changes, transitions);
            }
            transitions.step()
        });
        let ChangedAtoms { keys, arrivals } = atoms?;
        let tuples = changes.iter().map(|it| (it.is_added, it.part, &it.tuple[..])).collect();
        let change = StateChange { universe, literals: &self.literals, tuples, keys, arrivals };
        take_step(&change, &mut |formula, was_true| {
            let (step, negation) = (step.as_mut()?, *self.questions.formulas.get(&formula)?);
            let held = negation.map(|negation| if was_true { formula } else { negation });
            match held.map(|held| step.still_holds(held)) {
                Some(Some(true)) => Some(was_true),
                Some(None) => None,
                Some(Some(false)) | None => step.holds(formula, &[]),
            }
        })
    }
}
