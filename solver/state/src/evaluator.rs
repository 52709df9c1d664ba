//! What every engine answers.

use embee_spec::{Decl, Diagnostic, ExprId, VarId};
use num_bigint::BigInt;

use crate::{Relation, StateValue};

/// An engine at work on one state, or on one step of a trace.
pub trait Evaluator {
    /// `bindings` gives the free variables their values; of two for one variable the later counts.
    fn evaluate(&self, expr: ExprId, bindings: &[Binding]) -> Result<Answer, Stop>;

    /// Up to `limit` rows of values for the first-order `decls`, under which the formula `body` is
    /// `wanted`. The same question always gets the same rows.
    fn find(
        &self,
        decls: &[Decl],
        body: ExprId,
        wanted: bool,
        bindings: &[Binding],
        limit: usize,
    ) -> Result<Vec<Vec<StateValue>>, Stop>;

    fn holds(&self, formula: ExprId, bindings: &[Binding]) -> Result<bool, Stop> {
        Ok(self.evaluate(formula, bindings)? == Answer::Bool(true))
    }
}

pub type Binding = (VarId, Answer);

/// A value of the expression's own sort.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Bool(bool),
    Int(BigInt),
    Relation(Relation),
}

impl Answer {
    /// Binds a variable to the set of one value.
    pub fn bind(var: VarId, value: StateValue) -> Binding {
        (var, Self::Relation(Relation::singleton(value)))
    }
}

/// Why there is no answer. Connectives are three-valued: `false and X` is false whatever X is,
/// unless X timed out or was an error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Timeout,
    /// The answer depends on infinitely many integers, or is too large to work out.
    Undecided(Box<Diagnostic>),
    /// It needs a search that only the SAT engine makes: a quantifier over sets or relations.
    NeedsSolver(Box<Diagnostic>),
    /// The specification is at fault, as when a call comes back to the same arguments.
    Error(Box<Diagnostic>),
}

impl Stop {
    /// For a reason that has no place in the specification.
    pub fn undecided(reason: impl Into<String>) -> Self {
        Self::Undecided(Box::new(Diagnostic::error(reason)))
    }
}
