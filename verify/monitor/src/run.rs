//! Takes a run from one step to the next.
//!
//! The invariant is that after each step, a property is equivalent to its term together with its sleepers, and each
//! table holds the bindings for which its past operator is true. [`MonitorRun::push`] restores that in four stages:
//!
//! 1. It brings the tables up to date.
//! 2. It wakes the obligations that the step may change.
//! 3. It advances the obligations that are awake.
//! 4. It puts those that wait to sleep, and forgets what no longer matters.
//!
//! For `always all f: Root.file | close[f] implies once open[f]`, the term is the `always` alone, at every step.
//! An `open` adds a row to the table of the `once`, and a `close` looks one up.

use std::time::Duration;

use std::cell::OnceCell;

use embee_engine::{CheckOptions, Checker, Findings};
use embee_spec::TypedSpec;
use embee_state::{Atom, Deadline, Integers, Part, Relation, State, StateValue, Unknown};
use foldhash::HashSet;

use crate::atoms::{Admission, Atoms, ObjectKey};
use crate::clocks::Clocks;
use crate::compile::{MonitorProgram, NodeId};
use crate::frames::{Frame, Frames};
use crate::pace::{MonitorPace, warn_of_kept_states};
use crate::progress::{Progression, Settled};
use crate::results::{Ending, MonitorStep};
use crate::sleepers::{Sleeper, Sleepers};
use crate::statics::Statics;
use crate::store::OracleStore;
use crate::term::{BoundValues, Obligation, Remark, Residual};
use crate::{departures, violation};

/// The evaluator of a run's window. A method would borrow the whole run, whose other fields are needed meanwhile.
macro_rules! evaluator_of {
    ($run:ident, $view:expr, $deadline:expr) => {
        crate::evaluator::WindowEvaluator::new(
            &$run.program,
            &$run.checker,
            &$run.frames,
            &mut $run.store,
            $view,
            $deadline,
        )
    };
}
pub(crate) use evaluator_of;

/// How much may pile up before it is tidied up or warned of. No verdict depends on it.
#[derive(Clone, Copy)]
pub struct Slack {
    /// So few conjuncts of a property cost less awake than asleep.
    pub awake: usize,
    pub nodes: usize,
    pub ids: usize,
    pub strings: usize,
    /// The operations that a slow part may take before it is named.
    pub work: u64,
    /// The states that may be kept before the cause is named.
    pub states: usize,
    /// A state with fewer tuples is gone through whole at each step.
    pub tuples: usize,
}

impl Default for Slack {
    fn default() -> Self {
        Self {
            awake: 3,
            nodes: 1 << 12,
            ids: 1 << 12,
            strings: 1 << 12,
            work: 1 << 22,
            states: 10_000,
            tuples: 32,
        }
    }
}

pub struct MonitorRun<K> {
    pub program: MonitorProgram,
    pub checker: Checker,
    pub ending: Ending,
    pub slack: Slack,
    pub atoms: Atoms<K>,
    pub frames: Frames,
    pub store: OracleStore,
    /// By property.
    pub terms: Vec<Residual>,
    pub sleepers: Sleepers,
    pub statics: Statics,
    pub clocks: Clocks,
    /// The strings that must keep their values: the literals, and those that callers hold.
    pub pinned: HashSet<StateValue>,
    /// How many strings and other values were in use when strings were last freed.
    values_in_use: usize,
    settled: Settled,
    pace: MonitorPace,
    blank: State,
    /// The run's atom for each of the latest dump's. After a step that had no dump, they are in no order.
    pub latest_atoms: Vec<Atom>,
    /// How much of its time limit the next step has already used.
    pub time_spent: Duration,
}

impl<K: ObjectKey> MonitorRun<K> {
    pub fn new(spec: &TypedSpec, options: CheckOptions, ending: Ending) -> Self {
        let atoms = Atoms::new();
        let program = MonitorProgram::new(spec, atoms.universe());
        let owed = |&(_, node): &(_, NodeId)| {
            Residual::Owed(Obligation { node, step: 0, values: BoundValues::new(), since: Remark(None) })
        };
        // The predicates that stand for past operators read tables, which would mean nothing to the user.
        let opaque = program.exprs.past_reads.keys().copied().collect();
        Self {
            checker: Checker::new(program.spec.clone(), options).with_opaque(opaque),
            terms: program.properties.iter().map(owed).collect(),
            blank: State::empty(spec, atoms.universe().clone(), Integers::Exact),
            pinned: program.spec.expr_ids().map(|expr| program.exprs[expr].value).collect(),
            values_in_use: 0,
            store: OracleStore::new(program.spec.vars.len()),
            clocks: Clocks::new(program.clocks.len()),
            slack: Slack::default(),
            pace: MonitorPace::default(),
            program,
            ending,
            atoms,
            frames: Frames::default(),
            sleepers: Sleepers::default(),
            settled: Settled::default(),
            statics: Statics::new(spec),
            latest_atoms: Vec::new(),
            time_spent: Duration::ZERO,
        }
    }

    /// A dump's state in the run's numbering, ready to be pushed.
    pub fn frame(
        &mut self,
        name: &str,
        state: &State,
        key: impl Fn(Atom) -> K,
        unknown: &[Unknown],
    ) -> Frame {
        let label = |atom| state.universe.label(StateValue::atom(atom));
        let admission = self.admit(state.universe.atom_count(), key, label);
        let mut state = self.atoms.translate(state, &admission.atoms);
        let unknown = unknown.iter().cloned().chain(Unknown::of_open_parts(&self.program.spec, &state));
        let unknown = unknown
            .map(|Unknown { part, reason }| Unknown { part, reason: format!("at {name}, {reason}") })
            .collect();
        state.open.clear();
        self.latest_atoms = admission.atoms;
        Frame { unknown, ..self.known_frame(name, state, admission.newcomers) }
    }

    /// Numbers the atoms of the step that comes next.
    pub fn admit(
        &mut self,
        count: Atom,
        key: impl Fn(Atom) -> K,
        name: impl Fn(Atom) -> String,
    ) -> Admission {
        let admission = self.atoms.admit(count, key, name, self.frames.len(), &mut self.store.ids);
        departures::split(&mut self.terms, &admission.splits);
        admission
    }

    /// The frame of a state that is in the run's numbering, and of which everything is known.
    pub fn known_frame(&mut self, name: &str, state: State, mut newcomers: Vec<StateValue>) -> Frame {
        if self.program.reads_strings {
            newcomers.extend(self.frames.note_strings(&state.strings));
        }
        let arrived = if newcomers.is_empty() {
            self.blank.strings.clone()
        } else {
            Relation::from_cells(1, newcomers)
        };
        Frame::new(name.into(), state, arrived)
    }

    pub fn push(&mut self, frame: Frame) -> MonitorStep {
        let mut step = self.take_step(frame);
        self.renumber(&mut step.findings);
        step
    }

    /// As [`Self::push`], but the atoms in the explanations are the run's.
    pub fn take_step(&mut self, frame: Frame) -> MonitorStep {
        let changes = self.frames.last().map(|before| self.statics.check(&self.program.spec, before, &frame));
        let deadline = self.checker.deadline_after(std::mem::take(&mut self.time_spent));
        self.record(frame, deadline);
        self.wake_affected(deadline);
        let mut step = self.advance(false, deadline);
        if let Some(changes) = changes.filter(|changes| !changes.is_empty()) {
            step.findings.violations.splice(..0, changes);
        }
        self.put_to_sleep();
        self.forget();
        self.warn();
        step
    }

    fn warn(&mut self) {
        let (program, options) = (&self.program, self.checker.options());
        let name = &self.frames.at(self.frames.len() - 1).name;
        self.pace.review(self.slack.work, name, options, &program.spec);
        if self.frames.len() == self.slack.states
            && let Some(node) = program.nodes.iter().find(|node| node.keeps_states())
        {
            warn_of_kept_states(self.slack.states, node.span, options, &program.spec);
        }
    }

    /// What fails at such a step is reported with the next dump, or at the end.
    pub fn skip(&mut self, name: &str) {
        let sigs = (0..self.blank.sigs.len() as u32).map(|sig| Part::Sig(embee_spec::SigId(sig)));
        let fields = (0..self.blank.fields.len() as u32).map(|field| Part::Field(embee_spec::FieldId(field)));
        let unknown = |part| Unknown { part, reason: format!("{name} could not be read") };
        let (state, arrived, unknown) =
            (self.blank.clone(), Relation::empty(1), sigs.chain(fields).map(unknown).collect());
        self.wake_all();
        self.record(Frame { unknown, ..Frame::new(name.into(), state, arrived) }, self.checker.deadline());
    }

    /// Adds a step, with its entry in each table.
    pub fn record(&mut self, mut frame: Frame, deadline: Deadline) {
        let tuples = frame.tuple_count();
        self.pace.begin_step(tuples);
        let before = self.frames.last().filter(|_| tuples >= self.slack.tuples);
        frame.differences =
            before.and_then(|before| frame.differences_from(before, &self.program.localities.sources));
        self.frames.push(frame, self.program.tables.len());
        for &table in &self.program.table_order {
            let (view, work) = (OnceCell::new(), self.store.diagrams.meter.work());
            let entry = evaluator_of!(self, &view, deadline).next_entry(table);
            self.frames.record_entry(table, entry);
            self.pace.charge(self.program.tables[table].span, self.store.diagrams.meter.work() - work);
        }
    }

    /// Reads the clocks, and wakes the obligations that the newest step may change.
    fn wake_affected(&mut self, deadline: Deadline) {
        if self.sleepers.count() == 0 && self.program.clocks.is_empty() {
            return;
        }
        let view = OnceCell::new();
        let mut evaluator = evaluator_of!(self, &view, deadline);
        // In a loop, time does go back.
        if !matches!(self.ending, Ending::Loop(_)) {
            self.clocks.read(&mut evaluator);
        }
        let affected = self.sleepers.take_affected(
            &mut evaluator,
            &self.clocks.running,
            self.atoms.universe(),
            &mut self.pace,
        );
        drop(evaluator);
        self.wake(affected, self.frames.len() - 1);
    }

    /// Wakes every obligation, for the step that comes next.
    pub fn wake_all(&mut self) {
        let sleepers = self.sleepers.take_all();
        self.wake(sleepers, self.frames.len());
    }

    fn wake(&mut self, sleepers: Vec<Sleeper>, step: usize) {
        if sleepers.is_empty() {
            return;
        }
        let (mut woken, mut splits) = (vec![Vec::new(); self.terms.len()], Vec::new());
        for sleeper in sleepers {
            let conjuncts = &mut woken[sleeper.property];
            conjuncts.push(
                sleeper.awake(step, |id| self.atoms.restore(id, step, &mut self.store.ids, &mut splits)),
            );
        }
        departures::split(&mut self.terms, &splits);
        for (term, woken) in self.terms.iter_mut().zip(woken).filter(|(_, woken)| !woken.is_empty()) {
            // Of two equal obligations the first stays, and the sleeper is the older.
            *term = Residual::join(true, woken.into_iter().chain([std::mem::replace(term, Residual::True)]));
        }
    }

    fn put_to_sleep(&mut self) {
        let (program, universe, next) = (&self.program, self.atoms.universe(), self.frames.len());
        for (property, term) in self.terms.iter_mut().enumerate() {
            let Residual::Junction { all: true, parts } = term else { continue };
            if parts.len() <= self.slack.awake {
                continue;
            }
            let mut awake = Vec::new();
            for conjunct in parts.drain(..) {
                let mut represents_others = false;
                conjunct.for_each_atom(|atom| represents_others |= self.atoms.represented_count(atom) > 0);
                if !represents_others && self.sleepers.admits(&conjunct, program, next, universe) {
                    self.sleepers.add(property, conjunct, program, &mut self.store, universe);
                } else {
                    awake.push(conjunct);
                }
            }
            *term = Residual::join(true, awake);
        }
    }

    /// Takes every property as far as the frames allow.
    pub fn advance(&mut self, is_over: bool, deadline: Deadline) -> MonitorStep {
        let view = OnceCell::new();
        let evaluator = evaluator_of!(self, &view, deadline);
        let mut progress = Progression::new(evaluator, &mut self.settled, &self.clocks.running, is_over);
        let mut findings = Findings::default();
        for (term, (constraint, _)) in self.terms.iter_mut().zip(&self.program.properties) {
            if term.truth().is_none() {
                let work = progress.evaluator.begin_part();
                *term = progress.advance(std::mem::replace(term, Residual::True));
                self.pace.charge(constraint.span, progress.evaluator.work() - work);
                if let Residual::False(Remark(broken)) = term {
                    findings.violations.push(violation::describe(&mut progress, constraint, broken.as_ref()));
                }
            }
        }
        MonitorStep { findings, operations: progress.operations }
    }

    fn forget(&mut self) {
        let newest = self.frames.len() - 1;
        // The loop is gone through again at the end.
        let is_in_loop = matches!(self.ending, Ending::Loop(start) if start <= newest);
        if let Some(oldest) =
            self.program.memory.and_then(|memory| newest.checked_sub(memory)).filter(|_| !is_in_loop)
        {
            self.frames.forget_before(oldest);
            if self.atoms.last_seen().any(|(_, seen)| seen + 1 == oldest) {
                departures::retire(
                    &mut self.atoms,
                    &mut self.store.ids,
                    &self.program,
                    &mut self.terms,
                    oldest,
                );
            }
        }
        let store = &mut self.store;
        let has_many_ids = store.ids.is_crowded(self.slack.ids + store.diagrams.node_count() / 4);
        if has_many_ids {
            store.indexes.forget_unused();
        }
        if has_many_ids || store.diagrams.is_crowded(self.slack.nodes + self.frames.kept()) {
            store.collect(self.frames.diagrams().chain(self.sleepers.diagrams()));
        }
        if has_many_ids {
            let kept = store.diagrams.ids_that_matter(&store.ids);
            store.ids.release(&kept);
            self.atoms.forget_tombstones(&kept);
        }
        if self.program.memory.is_some() && !self.program.reads_strings && !is_in_loop {
            self.forget_strings();
        }
    }

    fn forget_strings(&mut self) {
        let universe = self.atoms.universe();
        if universe.added_strings() < 2 * self.values_in_use + self.slack.strings {
            return;
        }
        let mut in_use = self.pinned.clone();
        in_use.extend(self.store.ids.values().chain(self.frames.strings_in_use()));
        self.terms.iter().for_each(|term| term.for_each_obligation(|it| in_use.extend(&it.values)));
        universe.release_strings(|text| in_use.contains(&text));
        self.values_in_use = in_use.len();
    }

    /// Gives the atoms in explanations the numbers that the latest dump has for them.
    pub fn renumber(&self, findings: &mut Findings) {
        let own = |value: StateValue| {
            Some(StateValue::atom(
                self.latest_atoms.iter().position(|&atom| StateValue::atom(atom) == value)? as Atom,
            ))
        };
        findings.violations.iter_mut().for_each(|violation| violation.explanation.renumber(own));
    }
}
