//! Ends a run, and says how each property then stands.
//!
//! The invariant is that every obligation is awake by then. What is still owed is settled by what follows the last
//! step: `eventually p` stays pending if anything may, is false if nothing does, and is decided by the last lap if
//! that repeats.

use embee_engine::{Findings, Witness};
use embee_spec::{Constraint, ConstraintKind};
use embee_state::{Atom, Deadline, Relation, StateValue};

use crate::atoms::ObjectKey;
use crate::compile::FormulaKind;
use crate::frames::Frame;
use crate::results::{Conclusion, Ending, LoopBeyondRun, Property, PropertyStatus};
use crate::run::MonitorRun;
use crate::term::{Obligation, Remark, Residual};
use crate::violation;

const OWED_SHOWN: usize = 5;

impl<K: ObjectKey> MonitorRun<K> {
    pub fn finish(mut self) -> Result<Conclusion, LoopBeyondRun> {
        let length = self.frames.len();
        self.wake_all();
        let mut findings = match self.ending {
            _ if length == 0 => return Ok(Conclusion::default()),
            Ending::Open => self.advance(true, self.checker.deadline()).findings,
            Ending::Cut => self.cut(),
            Ending::Ended => self.close_debts(),
            Ending::Complete => self.close_loop(1, "the last state lasts for ever".to_owned()),
            Ending::Loop(start) if start < length => self.close_loop(
                length - start,
                format!("the run goes back to {} for ever", self.frames.at(start).name),
            ),
            Ending::Loop(start) => return Err(LoopBeyondRun { start, last_step: length - 1 }),
        };
        self.renumber(&mut findings);
        let mut properties = Vec::new();
        for (term, (constraint, _)) in self.terms.iter().zip(&self.program.properties) {
            let stop =
                term.find(&mut |part| if let Residual::Unknown(stop) = part { Some(&stop.0) } else { None });
            stop.into_iter().for_each(|stop| findings.add_stop(constraint, stop.clone()));
            if !matches!(
                constraint.kind,
                ConstraintKind::SigDeclaration(_) | ConstraintKind::FieldDeclaration(_)
            ) {
                properties.push(self.standing(constraint, term, stop.is_some()));
            }
        }
        Ok(Conclusion { findings, properties, notes: [self.statics.notes, self.clocks.notes].concat() })
    }

    /// Ends a run that has no further step, not even its last one again. What waits for something is false.
    /// What only forbids something, or speaks of the next step, is true.
    fn cut(&mut self) -> Findings {
        let mut findings = self.advance(true, self.checker.deadline()).findings;
        let universe = self.atoms.universe();
        for (term, (constraint, _)) in self.terms.iter_mut().zip(&self.program.properties) {
            if term.truth().is_some() {
                continue;
            }
            *term = std::mem::replace(term, Residual::True).map_obligations(&mut |obligation| {
                let waits = matches!(self.program[obligation.node].kind, FormulaKind::Scan(scan) if scan.strong && scan.forward);
                if waits { Residual::False(Remark(Some(obligation))) } else { Residual::True }
            });
            if let Residual::False(Remark(Some(broken))) = term {
                let mut violation = violation::of_operator(&self.program, universe, constraint, broken, None);
                violation.explanation.notes.push(("given that".to_owned(), "the run has ended".to_owned()));
                findings.violations.push(violation);
            }
        }
        findings
    }

    /// Ends a run after which nothing happens. Only what is still owed is decided, as if the last state
    /// lasted. The rest must not see that state repeat: `always n' = plus[n, 1]` asks for no further step.
    fn close_debts(&mut self) -> Findings {
        let split = |term: &Residual| {
            let (owing, rest): (Vec<_>, Vec<_>) =
                term.conjuncts().iter().cloned().partition(|conjunct| self.waits_for_the_end(conjunct));
            (Residual::join(true, owing), Residual::join(true, rest))
        };
        let (mut owing, rest): (Vec<_>, Vec<_>) = self.terms.iter().map(split).unzip();
        self.terms = rest;
        let mut findings = self.advance(true, self.checker.deadline()).findings;
        for (owing, rest) in owing.iter_mut().zip(&self.terms) {
            if rest.truth() == Some(false) {
                *owing = Residual::True;
            }
        }
        if owing.iter().any(|term| term.truth().is_none()) {
            let rest = std::mem::replace(&mut self.terms, owing);
            findings.absorb(self.close_loop(1, "the program has ended".to_owned()));
            let closed = std::mem::take(&mut self.terms);
            self.terms = closed
                .into_iter()
                .zip(rest)
                .map(|pair| Residual::join(true, <[Residual; 2]>::from(pair)))
                .collect();
        }
        findings
    }

    /// Whether it has an `eventually` or an `until`, or something else that only the whole run decides.
    fn waits_for_the_end(&self, term: &Residual) -> bool {
        let mut waits = |part: &Residual| {
            let Residual::Owed(obligation) = part else { return None };
            let is_whole =
                matches!(self.program[obligation.node].kind, FormulaKind::Whole { ahead: None, .. });
            (is_whole || self.debt(part).is_some()).then_some(())
        };
        term.find(&mut waits).is_some()
    }

    /// Goes round the last `lap` steps until the past operators repeat too, and then decides the rest.
    fn close_loop(&mut self, lap: usize, ending: String) -> Findings {
        let mut findings = Findings::default();
        // Each state of the loop has its time limit once, however often the loop is gone through.
        let deadline =
            Deadline::after(self.checker.options().timeout.map(|limit| limit.saturating_mul(lap as u32)));
        for _ in 0..(self.program.past_depth + 1) * lap + self.program.width {
            let again = self.frames.at(self.frames.len() - lap);
            self.record(Frame { arrived: Relation::empty(1), ..again.clone() }, deadline);
            findings.absorb(self.advance(false, deadline).findings);
        }
        self.frames.lap = Some(lap);
        findings.absorb(self.advance(true, deadline).findings);
        for violation in &mut findings.violations {
            violation.explanation.notes.push(("given that".to_owned(), ending.clone()));
        }
        findings
    }

    fn standing(&self, constraint: &Constraint, term: &Residual, is_undecided: bool) -> Property {
        let debts: Vec<_> = term.conjuncts().iter().filter_map(|conjunct| self.debt(conjunct)).collect();
        let status = match term.truth() {
            Some(true) if !self.program.spec.is_temporal(constraint.formula) => PropertyStatus::FirstState,
            Some(true) => PropertyStatus::Satisfied,
            Some(false) => PropertyStatus::Violated,
            None if is_undecided => PropertyStatus::Undecided,
            None if debts.is_empty() => PropertyStatus::Holding,
            None => PropertyStatus::Pending,
        };
        let mut owed = Vec::new();
        let mut seen = foldhash::HashSet::default();
        let mut owed_count = 0;
        for debt in debts.into_iter().filter(|debt| seen.insert(&debt.values)) {
            let representative = debt
                .values
                .iter()
                .filter_map(|value| value.as_atom())
                .max_by_key(|&atom| self.atoms.represented_count(atom));
            owed_count += 1 + representative.map_or(0, |atom| self.atoms.represented_count(atom));
            owed.extend(self.debtors(debt, representative).take(OWED_SHOWN - owed.len()));
        }
        Property { constraint: constraint.name.clone(), span: constraint.span, status, owed, owed_count }
    }

    /// An obligation's witness, and then the same for each object that `representative` stands for.
    fn debtors(&self, debt: &Obligation, representative: Option<Atom>) -> impl Iterator<Item = Witness> {
        let witness = violation::witness(&self.program, self.atoms.universe(), debt);
        let stand_in = representative
            .map(|atom| embee_engine::show::value(self.atoms.universe(), StateValue::atom(atom)));
        let represented = representative.into_iter().flat_map(|atom| self.atoms.represented(atom));
        [witness.clone()].into_iter().chain(represented.map(move |other| {
            let renamed = |value: &String| {
                if Some(value) == stand_in.as_ref() { other.to_owned() } else { value.clone() }
            };
            witness.iter().map(|(var, value)| (var.clone(), renamed(value))).collect()
        }))
    }

    /// An `eventually` or `until` that the term cannot do without.
    fn debt<'t>(&self, term: &'t Residual) -> Option<&'t Obligation> {
        match term {
            Residual::Owed(obligation) => {
                matches!(self.program[obligation.node].kind, FormulaKind::Scan(scan) if scan.strong && scan.forward).then_some(obligation)
            }
            Residual::Junction { all: true, parts } => parts.iter().find_map(|part| self.debt(part)),
            Residual::Junction { all: false, parts } => parts.iter().map(|part| self.debt(part)).reduce(|a, b| b.and(a))?,
            _ => None,
        }
    }
}
