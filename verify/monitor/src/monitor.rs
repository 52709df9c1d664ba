//! A run, from its first dump to its conclusion.

use embee_engine::{Checker, Findings, Options, Witness};
use embee_mapping::{Mapped, RunKey};
use embee_spec::{Constraint, ConstraintKind, FieldId, SigId, Spec};
use embee_state::{Atom, Integers, Part, Relation, State, Unknown, Value};

use crate::atoms::{Atoms, Key};
use crate::compile::{NodeId, NodeKind, Program};
use crate::frames::{Frame, Frames};
use crate::oracle::Oracle;
use crate::progress::{Progress, Settled};
use crate::statics::Statics;
use crate::term::{Obligation, Remark, Term, Values};
use crate::{Conclusion, Ending, Property, Status, Step, departures, violation};

const OWED_SHOWN: usize = 5;

/// Checks the constraints that [`crate::is_monitored`] picks, and that what is not `var` stays as it is.
/// The atoms in an explanation are those of the latest dump.
pub struct Monitor(Run<RunKey>);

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

    /// A step of which nothing is known. Whatever depends on it is undecided.
    pub fn skip(&mut self, name: &str) {
        self.0.skip(name);
    }

    /// Fails if the loop starts beyond the last dump.
    pub fn finish(self) -> Result<Conclusion, String> {
        self.0.finish()
    }
}

pub(crate) struct Run<K> {
    program: Program,
    checker: Checker,
    ending: Ending,
    pub atoms: Atoms<K>,
    frames: Frames,
    /// By property.
    pub terms: Vec<Term>,
    settled: Settled,
    statics: Statics,
    blank: State,
    /// The strings of every step so far, if some property can see them.
    strings: Relation,
    /// The run's atom for each of the latest dump's.
    latest_atoms: Vec<Atom>,
}

impl<K: Key> Run<K> {
    pub fn new(spec: &Spec, options: Options, ending: Ending) -> Self {
        let program = Program::new(spec);
        let atoms = Atoms::new();
        let owed = |&(_, node): &(_, NodeId)| {
            Term::Owed(Obligation { node, step: 0, values: Values::new(), since: Remark(None) })
        };
        let blank = State::empty(spec, atoms.universe().clone(), Integers::Exact);
        Self {
            // The predicates that stand for past operators read tables, which would mean nothing to the user.
            checker: Checker::new(program.spec.clone(), options).with_opaque(program.recollections.clone()),
            strings: Relation::empty(1),
            terms: program.properties.iter().map(owed).collect(),
            program,
            ending,
            atoms,
            frames: Frames::default(),
            settled: Settled::default(),
            statics: Statics::new(spec),
            blank,
            latest_atoms: Vec::new(),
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
        let mut admission = self.atoms.admit(&state.universe, key, self.frames.len());
        departures::split(&mut self.frames, &mut self.terms, &admission.splits);
        let mut state = self.atoms.translate(state, &admission.atoms);
        let unknown = unknown.iter().cloned().chain(Unknown::of_open_parts(&self.program.spec, &state));
        let unknown = unknown
            .map(|Unknown { part, reason }| Unknown { part, reason: format!("at {name}, {reason}") })
            .collect();
        state.open.clear();
        if self.program.reads_strings {
            admission.newcomers.extend(self.remember_strings(&state.strings));
            state.strings = self.strings.clone();
        }
        self.latest_atoms = admission.atoms;
        let arrived = Relation::from_cells(1, admission.newcomers);
        Frame { name: name.into(), state, unknown, arrived, tables: Vec::new() }
    }

    /// Gives the strings that no earlier step had.
    fn remember_strings(&mut self, strings: &Relation) -> Vec<Value> {
        let mut new = strings.cells();
        new.retain(|&text| !self.strings.contains(&[text]));
        if !new.is_empty() {
            self.strings = Relation::from_cells(1, [self.strings.cells(), new.clone()].concat());
        }
        new
    }

    pub fn push(&mut self, frame: Frame) -> Step {
        let changes = self.frames.last().map(|before| self.statics.check(&self.program.spec, before, &frame));
        self.frames.push(frame);
        let mut step = self.advance(false);
        step.findings.violations.splice(..0, changes.into_iter().flatten());
        self.renumber(&mut step.findings);
        self.forget();
        step
    }

    pub fn skip(&mut self, name: &str) {
        let arrived = Relation::empty(1);
        let sigs = (0..self.blank.sigs.len() as u32).map(|sig| Part::Sig(SigId(sig)));
        let parts = sigs.chain((0..self.blank.fields.len() as u32).map(|field| Part::Field(FieldId(field))));
        let unknown =
            parts.map(|part| Unknown { part, reason: format!("{name} could not be read") }).collect();
        self.frames.push(Frame {
            name: name.into(),
            state: self.blank.clone(),
            unknown,
            arrived,
            tables: Vec::new(),
        });
        // What fails here is reported with the next dump, or at the end.
        let view = self.frames.view(&self.program, self.frames.len() - 1);
        let tables = Oracle::new(&self.program, &self.checker, &self.frames, &view).tables();
        self.frames.record_tables(tables);
    }

    /// Takes every property as far as the frames allow.
    fn advance(&mut self, is_over: bool) -> Step {
        let view = self.frames.view(&self.program, self.frames.len() - 1);
        let mut oracle = Oracle::new(&self.program, &self.checker, &self.frames, &view);
        let tables = oracle.tables();
        let mut progress = Progress::new(oracle, &mut self.settled, is_over);
        let mut findings = Findings::default();
        for (term, (constraint, _)) in self.terms.iter_mut().zip(&self.program.properties) {
            if term.truth().is_none() {
                *term = progress.advance(std::mem::replace(term, Term::True));
                if let Term::False(Remark(broken)) = term {
                    findings.violations.push(violation::describe(
                        &mut progress.oracle,
                        constraint,
                        broken.as_ref(),
                    ));
                }
            }
        }
        let operations = std::mem::take(&mut progress.operations);
        drop(progress);
        self.frames.record_tables(tables);
        Step { findings, operations }
    }

    fn forget(&mut self) {
        let newest = self.frames.len() - 1;
        let Some(oldest) = self.program.memory.and_then(|memory| newest.checked_sub(memory)) else { return };
        // The loop is gone through again at the end.
        if matches!(self.ending, Ending::Loop(start) if start <= newest) {
            return;
        }
        self.frames.forget_before(oldest);
        if self.atoms.last_seen().any(|(_, seen)| seen + 1 == oldest) {
            departures::retire(
                &mut self.atoms,
                &mut self.frames,
                &mut self.terms,
                oldest,
                self.program.watches_arrivals(),
            );
        }
    }

    fn renumber(&self, findings: &mut Findings) {
        let own = |value: Value| {
            Some(Value::atom(self.latest_atoms.iter().position(|&atom| Value::atom(atom) == value)? as Atom))
        };
        findings.violations.iter_mut().for_each(|violation| violation.explanation.renumber(own));
    }

    pub fn finish(mut self) -> Result<Conclusion, String> {
        let length = self.frames.len();
        let mut findings = match self.ending {
            _ if length == 0 => return Ok(Conclusion::default()),
            Ending::Open => self.advance(true).findings,
            Ending::Ended => self.close_debts(),
            Ending::Complete => self.close_loop(1, "the last state lasts for ever".to_owned()),
            Ending::Loop(start) if start < length => self.close_loop(
                length - start,
                format!("the run goes back to {} for ever", self.frames.at(start).name),
            ),
            Ending::Loop(start) => {
                return Err(format!(
                    "the loop cannot start at step {start}: the steps of this run are 0 to {}",
                    length - 1
                ));
            }
        };
        self.renumber(&mut findings);
        let mut properties = Vec::new();
        for (term, (constraint, _)) in self.terms.iter().zip(&self.program.properties) {
            let stop =
                term.find(&mut |part| if let Term::Unknown(stop) = part { Some(&stop.0) } else { None });
            stop.into_iter().for_each(|stop| findings.add_stop(constraint, stop.clone()));
            if !matches!(
                constraint.kind,
                ConstraintKind::SigDeclaration(_) | ConstraintKind::FieldDeclaration(_)
            ) {
                properties.push(self.standing(constraint, term, stop.is_some()));
            }
        }
        Ok(Conclusion { findings, properties, notes: self.statics.notes })
    }

    /// Ends a run after which nothing happens. Only what is still owed is decided, as if the last state
    /// lasted. The rest must not see that state repeat: `always n' = plus[n, 1]` asks for no further step.
    fn close_debts(&mut self) -> Findings {
        let split = |term: &Term| {
            let (owing, rest): (Vec<_>, Vec<_>) =
                term.conjuncts().iter().cloned().partition(|conjunct| self.waits_for_the_end(conjunct));
            (Term::join(true, owing), Term::join(true, rest))
        };
        let (mut owing, rest): (Vec<_>, Vec<_>) = self.terms.iter().map(split).unzip();
        self.terms = rest;
        let mut findings = self.advance(true).findings;
        for (owing, rest) in owing.iter_mut().zip(&self.terms) {
            if rest.truth() == Some(false) {
                *owing = Term::True;
            }
        }
        if owing.iter().any(|term| term.truth().is_none()) {
            let rest = std::mem::replace(&mut self.terms, owing);
            findings.absorb(self.close_loop(1, "the program has ended".to_owned()));
            let closed = std::mem::take(&mut self.terms);
            self.terms =
                closed.into_iter().zip(rest).map(|pair| Term::join(true, <[Term; 2]>::from(pair))).collect();
        }
        findings
    }

    /// Whether it has an `eventually` or an `until`, or something else that only the whole run decides.
    fn waits_for_the_end(&self, term: &Term) -> bool {
        let mut waits = |part: &Term| {
            let Term::Owed(obligation) = part else { return None };
            let is_whole = matches!(self.program[obligation.node].kind, NodeKind::Whole { ahead: None, .. });
            (is_whole || self.debt(part).is_some()).then_some(())
        };
        term.find(&mut waits).is_some()
    }

    /// Goes round the last `lap` steps until the past operators repeat too, and then decides the rest.
    fn close_loop(&mut self, lap: usize, ending: String) -> Findings {
        let mut findings = Findings::default();
        for _ in 0..(self.program.past_depth + 1) * lap + self.program.width {
            let again = self.frames.at(self.frames.len() - lap);
            self.frames.push(Frame { arrived: Relation::empty(1), ..again.clone() });
            findings.absorb(self.advance(false).findings);
        }
        self.frames.lap = Some(lap);
        findings.absorb(self.advance(true).findings);
        for violation in &mut findings.violations {
            violation.explanation.notes.push(("given that".to_owned(), ending.clone()));
        }
        findings
    }

    fn standing(&self, constraint: &Constraint, term: &Term, is_undecided: bool) -> Property {
        let debts: Vec<_> = term.conjuncts().iter().filter_map(|conjunct| self.debt(conjunct)).collect();
        let status = match term.truth() {
            Some(true) if !self.program.spec.is_temporal(constraint.formula) => Status::FirstState,
            Some(true) => Status::Satisfied,
            Some(false) => Status::Violated,
            None if is_undecided => Status::Undecided,
            None if debts.is_empty() => Status::Holding,
            None => Status::Pending,
        };
        let mut owed = Vec::new();
        let mut seen = foldhash::HashSet::default();
        let mut owed_count = 0;
        for debt in debts.into_iter().filter(|debt| seen.insert(&debt.values)) {
            let doubled = debt
                .values
                .iter()
                .filter_map(|value| value.as_atom())
                .max_by_key(|&atom| self.atoms.double_count(atom));
            owed_count += 1 + doubled.map_or(0, |atom| self.atoms.double_count(atom));
            owed.extend(self.debtors(debt, doubled).take(OWED_SHOWN - owed.len()));
        }
        Property { constraint: constraint.name.clone(), span: constraint.span, status, owed, owed_count }
    }

    /// An obligation's witness, and then the same for each object that `doubled` stands for.
    fn debtors(&self, debt: &Obligation, doubled: Option<Atom>) -> impl Iterator<Item = Witness> {
        let witness = violation::witness(&self.program, self.atoms.universe(), debt);
        let stand_in =
            doubled.map(|atom| embee_engine::show::value(self.atoms.universe(), Value::atom(atom)));
        let doubles = doubled.into_iter().flat_map(|atom| self.atoms.doubles(atom));
        [witness.clone()].into_iter().chain(doubles.map(move |double| {
            let renamed = |value: &String| {
                if Some(value) == stand_in.as_ref() { double.to_owned() } else { value.clone() }
            };
            witness.iter().map(|(var, value)| (var.clone(), renamed(value))).collect()
        }))
    }

    /// An `eventually` or `until` that the term cannot do without.
    fn debt<'t>(&self, term: &'t Term) -> Option<&'t Obligation> {
        match term {
            Term::Owed(obligation) => {
                matches!(self.program[obligation.node].kind, NodeKind::Scan(scan) if scan.strong && scan.forward).then_some(obligation)
            }
            Term::Junction { all: true, parts } => parts.iter().find_map(|part| self.debt(part)),
            Term::Junction { all: false, parts } => parts.iter().map(|part| self.debt(part)).reduce(|a, b| b.and(a))?,
            _ => None,
        }
    }
}
