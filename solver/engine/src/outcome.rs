//! What a check finds, as plain data. Spans point into the specification's sources.

use std::time::Duration;

use embee_spec::{ConstraintKind, Diagnostic, Span};
use embee_state::Value;

/// In rising order of precedence: the verdict of a batch is the greatest of its parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    #[default]
    Conforms,
    Undecided,
    Violation,
    Error,
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub violations: Vec<Violation>,
    pub undecided: Vec<Undecided>,
    pub errors: Vec<Diagnostic>,
    /// By constraint, where they were asked for.
    pub costs: Vec<Cost>,
    /// From the SAT engine.
    pub formula: Option<FormulaSize>,
}

impl Findings {
    pub fn verdict(&self) -> Verdict {
        if !self.errors.is_empty() {
            Verdict::Error
        } else if !self.violations.is_empty() {
            Verdict::Violation
        } else if !self.undecided.is_empty() {
            Verdict::Undecided
        } else {
            Verdict::Conforms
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

/// Variables as the user named them, each with its value as reports print it.
pub type Witness = Vec<(String, String)>;

#[derive(Clone, Debug)]
pub struct Violation {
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
}

impl Violation {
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
    pub atoms: Vec<Value>,
    /// The links at fault.
    pub edges: Vec<(Value, Value)>,
    /// The first few of `atoms` in the program's own terms.
    pub objects: Vec<Object>,
}

#[derive(Clone, Debug)]
pub struct Object {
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
pub struct Cost {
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
