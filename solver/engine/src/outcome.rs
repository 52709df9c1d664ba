//! What a check finds, as plain data. Spans point into the specification's sources.

use std::collections::BTreeMap;
use std::time::Duration;

use embee_spec::{Constraint, ConstraintKind, Diagnostic, Span, TypedSpec};
use embee_state::{Defect, Observation, StateValue, Stop};

use crate::show::{self, Witness};

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub violations: Vec<FoundViolation>,
    pub undecided: Vec<Undecided>,
    pub errors: Vec<Diagnostic>,
    /// By constraint, where they were asked for.
    pub costs: Vec<ConstraintCost>,
    /// From the SAT engine.
    pub formula: Option<FormulaSize>,
}

impl Findings {
    /// Whether no constraint is false, undecided or in error.
    pub fn is_empty(&self) -> bool {
        self.errors.is_empty() && self.violations.is_empty() && self.undecided.is_empty()
    }

    /// Whether the constraints all hold, or else why there is no answer.
    pub fn into_truth(self) -> Result<bool, Stop> {
        if let Some(error) = self.errors.into_iter().next() {
            return Err(Stop::Error(Box::new(error)));
        }
        if !self.violations.is_empty() {
            return Ok(false);
        }
        match self.undecided.into_iter().next() {
            Some(undecided) => Err(Stop::Undecided(Box::new(undecided.reason))),
            None => Ok(true),
        }
    }

    /// Records that an evaluation of `constraint` gave no answer.
    pub fn add_stop(&mut self, constraint: &Constraint, stop: Stop) {
        match reason_or_error(stop) {
            Ok(reason) => {
                let Constraint { kind, span, .. } = *constraint;
                self.undecided.push(Undecided { constraint: constraint.name.clone(), kind, span, reason });
            }
            Err(error) if self.errors.contains(&error) => {}
            Err(error) => self.errors.push(error),
        }
    }

    /// Adds a violation for each value that does not fit its field. It replaces the violation of that field's
    /// declaration, which could not say what the value was.
    pub(crate) fn add_defects(&mut self, spec: &TypedSpec, observation: &Observation) {
        let universe = &observation.trace.states[0].universe;
        for Defect { part, owner, message } in observation.defects.iter().rev() {
            let kind = part.declaration();
            let mut violation = FoundViolation::new(part.name(spec), kind, part.span(spec), message);
            violation.witness.extend(owner.map(|owner| ("this".to_owned(), show::value(universe, owner))));
            violation.explanation.atoms.extend(*owner);
            self.violations.retain(|other| other.kind != kind);
            self.violations.insert(0, violation);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.violations.extend(other.violations);
        self.undecided.extend(other.undecided);
        self.errors.extend(other.errors);
        self.costs.extend(other.costs);
        self.formula = self.formula.or(other.formula);
    }
}

/// Why an evaluation is undecided, or else the error in the specification that ended it.
pub fn reason_or_error(stop: Stop) -> Result<Diagnostic, Diagnostic> {
    match stop {
        Stop::Error(error) => Err(*error),
        Stop::Timeout => {
            Ok(Diagnostic::warning("the time limit passed").help("raise it with --timeout SECONDS"))
        }
        Stop::Undecided(reason) | Stop::NeedsSolver(reason) => Ok(*reason),
    }
}

/// One way in which a constraint fails. It has no id and no line number, so it is the same in another run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FailureCase {
    pub constraint: String,
    /// The text of the part that is false.
    pub part: String,
    /// Each object by its key, or else by the values of its fields.
    pub witness: Vec<String>,
}

/// How often each case occurs in one state. Objects that have no key can look alike.
pub type Cases = BTreeMap<FailureCase, usize>;

#[derive(Clone, Debug)]
pub struct FoundViolation {
    pub constraint: String,
    pub kind: ConstraintKind,
    /// The part of the constraint's own text that fails.
    pub span: Span,
    /// One line that says what is wrong.
    pub message: String,
    pub witness: Witness,
    /// Further witnesses, where more than one was asked for.
    pub other_witnesses: Vec<Witness>,
    pub explanation: Explanation,
    /// Every way in which the constraint fails. Only a checker with a baseline lists them, where it can.
    pub cases: Option<Cases>,
    /// The baseline has all of `cases`. There is then no explanation.
    pub is_known: bool,
}

impl FoundViolation {
    /// With no witness or explanation yet.
    pub fn new(
        constraint: impl Into<String>,
        kind: ConstraintKind,
        span: Span,
        message: impl Into<String>,
    ) -> Self {
        Self {
            constraint: constraint.into(),
            kind,
            span,
            message: message.into(),
            witness: Witness::new(),
            other_witnesses: Vec::new(),
            explanation: Explanation::default(),
            cases: None,
            is_known: false,
        }
    }
}

/// Each list is short, whatever the size of the state.
#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// Source to underline, with a remark: the calls that were followed, then the subformula at fault.
    pub marks: Vec<(Span, String)>,
    /// Lines of evidence, each with a heading: `("cycle", "Node#1 -> Node#2 -> Node#1")`.
    pub notes: Vec<(String, String)>,
    /// The atoms at fault, the most telling first.
    pub atoms: Vec<StateValue>,
    /// The links at fault.
    pub edges: Vec<(StateValue, StateValue)>,
    /// The first few of `atoms` in the program's own terms.
    pub objects: Vec<ShownObject>,
}

impl Explanation {
    /// Carries the atoms at fault over to another numbering, and drops those that it lacks.
    pub fn renumber(&mut self, renumbered: impl Fn(StateValue) -> Option<StateValue>) {
        self.atoms = self.atoms.iter().filter_map(|&atom| renumbered(atom)).collect();
        self.edges =
            self.edges.iter().filter_map(|&(from, to)| renumbered(from).zip(renumbered(to))).collect();
    }
}

#[derive(Clone, Debug)]
pub struct ShownObject {
    pub name: String,
    pub type_name: String,
    pub fields: Vec<(String, String)>,
    /// From a root of the dump: `this.root.left`.
    pub path: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Undecided {
    pub constraint: String,
    pub kind: ConstraintKind,
    pub span: Span,
    pub reason: Diagnostic,
}

#[derive(Clone, Debug)]
pub struct ConstraintCost {
    pub constraint: String,
    pub time: Duration,
    /// The planned engine's count of work.
    pub steps: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FormulaSize {
    pub variables: u64,
    pub gates: u64,
    pub clauses: u64,
    pub encode: Duration,
    pub solve: Duration,
    pub reused: bool,
}
