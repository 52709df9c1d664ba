//! Checks the steps of a run on a kept state, for as long as the monitor asks the same of each.
//!
//! `always lone phase.Holding` is rechecked as any invariant is. `always (rest or some c: Client | request[c])` is
//! decided on the tuples that changed. A formula whose queries give no answer runs on the whole of the kept state.
//!
//! Invariant: a step passes here only if the monitor would find nothing in it, and would name the same operations.

use std::sync::Arc;

use embee_contracts::Passage;
use embee_engine::Checker;
use embee_incremental::{RecheckOptions, Transition, Transitions, TupleChange};
use embee_monitor::{Checklist, Routine};
use embee_spec::{ExprId, SigKind};
use embee_state::{Answer, Evaluator, Observation, Part, State, StateValue, Universe};
use foldhash::HashSet;

use super::strings::PinnedStrings;
use crate::Verifier;

pub(super) struct KeptRun {
    routine: Routine,
    checklist: Checklist,
    checker: Checker,
    universe: Arc<Universe>,
    transitions: Transitions,
    /// Whether the invariants are known to hold in the present state.
    has_invariants: bool,
    /// The strings of the steps so far, if the routine remembers them.
    strings: PinnedStrings,
}

/// What the monitor would have made of a step that passed.
#[derive(Default)]
pub(crate) struct PassedStep {
    pub operations: Vec<String>,
    /// Those that no earlier step had, if the monitor remembers them.
    pub strings: Vec<String>,
}

/// Answers formulas about one step.
struct Answers<'a> {
    step: Transition<'a>,
    checker: &'a Checker,
    /// Built for the first formula that must run whole.
    whole: Option<Observation>,
}

impl KeptRun {
    pub fn new(
        verifier: &Verifier,
        routine: &Routine,
        state: &State,
        literals: &[StateValue],
        options: RecheckOptions,
    ) -> Self {
        let checklist = routine.checklist();
        Self {
            routine: routine.clone(),
            checker: Checker::new(Arc::clone(&checklist.spec), verifier.settings.check.clone()),
            universe: Arc::clone(&state.universe),
            transitions: Transitions::new(&checklist.spec, &checklist.copies, state, literals, options),
            checklist,
            has_invariants: false,
            strings: PinnedStrings::default(),
        }
    }

    pub fn serves(&self, routine: &Routine) -> bool {
        self.routine.asks_the_same_as(routine)
    }

    /// The monitor has taken the present state as its latest step. `strings` are those of all its steps.
    pub fn approve(&mut self, routine: &Routine, strings: &[String]) {
        self.routine = routine.clone();
        self.has_invariants &= !self.strings.replace(strings, &self.universe, &mut self.transitions);
    }

    /// Must see each hit of the base. Unless the hit `may_pass`, it only keeps up.
    pub fn follow(&mut self, changes: &[TupleChange], may_pass: bool) -> Option<(Passage, PassedStep)> {
        changes.iter().for_each(|it| self.transitions.write(it.is_added, it.part, &it.tuple));
        let had_invariants = std::mem::take(&mut self.has_invariants);
        if !may_pass || self.changes_what_is_watched(changes) {
            self.transitions.settle();
            return None;
        }
        let mut passed = PassedStep { strings: self.remember_strings(changes), ..PassedStep::default() };
        let mut answers = Answers { step: self.transitions.step(), checker: &self.checker, whole: None };
        for &invariant in &self.checklist.invariants {
            let known = if had_invariants { answers.step.still_holds(invariant) } else { None };
            if !known.or_else(|| answers.by_query(invariant))? {
                return None;
            }
        }
        self.has_invariants = true;
        for &formula in &self.checklist.steps {
            if !answers.holds(formula)? {
                return None;
            }
        }
        for choice in &self.checklist.operations {
            let mut has_fit = false;
            for (name, formula) in choice {
                let fits = answers.holds(*formula)?;
                has_fit |= fits;
                if fits && !passed.operations.contains(name) {
                    passed.operations.push(name.clone());
                }
            }
            if !has_fit {
                return None;
            }
        }
        Some((if answers.whole.is_some() { Passage::ByQuery } else { Passage::ByChange }, passed))
    }

    fn changes_what_is_watched(&self, changes: &[TupleChange]) -> bool {
        let spec = &self.checklist.spec;
        let is_top_level = |part| matches!(part, Part::Sig(sig) if spec[sig].kind == SigKind::TopLevel);
        let passing: HashSet<_> =
            changes.iter().filter(|it| is_top_level(it.part)).map(|it| it.tuple[0]).collect();
        changes.iter().any(|it| self.routine.watches(it.part, !passing.contains(&it.tuple[0])))
    }

    /// Gives the strings that are new to the run.
    fn remember_strings(&mut self, changes: &[TupleChange]) -> Vec<String> {
        if !self.routine.remembers_strings() {
            return Vec::new();
        }
        let new = self.strings.add(changes, &mut self.transitions);
        new.into_iter().filter_map(|string| self.universe.as_string(string).map(String::from)).collect()
    }
}

impl Answers<'_> {
    fn holds(&mut self, formula: ExprId) -> Option<bool> {
        self.step.holds(formula, &[]).or_else(|| self.by_query(formula))
    }

    fn by_query(&mut self, formula: ExprId) -> Option<bool> {
        let spec = self.checker.spec();
        tracing::trace!(
            "the formula at {} is run on the whole state",
            spec.sources.position(spec[formula].span)
        );
        let whole = self.whole.get_or_insert_with(|| self.step.state().into());
        let answer = self.checker.evaluator(whole, 0, self.checker.deadline()).evaluate(formula, &[]);
        answer.ok().map(|answer| answer == Answer::Bool(true))
    }
}
