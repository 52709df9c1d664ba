//! Evaluates formulas, and explains their values.
//!
//! An explanation covers only the operands that decide the value, which keeps clauses short. Invariant:
//! `explain` is called only with the value that the formula has in the draft.
//!
//! ```text
//! p and q is false    explain the first operand that is false
//! p and q is true     explain both
//! lone e is false     explain why two of the tuples of e are present
//! ```

use embee_spec::{Comparison, ExprId, ExprKind, Multiplicity, with_stack};

use super::{Opaque, Traced, Tracer};
use crate::integers::compare;
use crate::region::{Tuple, everywhere};

/// What fixes the value of a multiplicity test on a set of `count` members: how many members must stay, and
/// whether the absence of all others is needed too.
pub(super) fn evidence(multiplicity: Multiplicity, count: usize) -> (usize, bool) {
    match (multiplicity, count) {
        (_, 0) | (Multiplicity::Lone, 1) => (0, true),
        (Multiplicity::No | Multiplicity::Some, _) => (1, false),
        (Multiplicity::One, 1) => (1, true),
        (Multiplicity::Lone | Multiplicity::One, _) => (2, false),
    }
}

impl Tracer<'_> {
    pub(super) fn holds(&mut self, formula: ExprId) -> Traced<bool> {
        self.spend(1)?;
        with_stack(|| self.holds_by_kind(formula))
    }

    fn holds_by_kind(&mut self, formula: ExprId) -> Traced<bool> {
        Ok(match *self.kind(formula) {
            ExprKind::Bool(value) => value,
            ExprKind::Not(operand) => !self.holds(operand)?,
            ExprKind::And(ref all) => self.first_with(all, false)?.is_none(),
            ExprKind::Or(ref any) => self.first_with(any, true)?.is_some(),
            ExprKind::Implies(a, b) => !self.holds(a)? || self.holds(b)?,
            ExprKind::Iff(a, b) => self.holds(a)? == self.holds(b)?,
            ExprKind::If { condition, then, otherwise } => {
                let branch = if self.holds(condition)? { then } else { otherwise };
                self.holds(branch)?
            }
            ExprKind::Test(multiplicity, operand) => multiplicity.allows(self.all_rows(operand)?.len()),
            ExprKind::In(a, b) => self.first_missing(a, b)?.is_none(),
            ExprKind::Equal(a, b) => self.all_rows(a)? == self.all_rows(b)?,
            ExprKind::Compare(comparison, a, b) => compare(comparison, &self.number(a)?, &self.number(b)?),
            ExprKind::Quantified { quantifier, ref decls, body } => {
                self.quantified_holds(quantifier, decls, body)?
            }
            _ => return Err(Opaque),
        })
    }

    pub(super) fn all_rows(&mut self, expr: ExprId) -> Traced<Vec<Tuple>> {
        self.rows(expr, &everywhere(self.arity(expr)))
    }

    fn first_with(&mut self, formulas: &[ExprId], value: bool) -> Traced<Option<ExprId>> {
        for &formula in formulas {
            if self.holds(formula)? == value {
                return Ok(Some(formula));
            }
        }
        Ok(None)
    }

    fn first_missing(&mut self, a: ExprId, b: ExprId) -> Traced<Option<Tuple>> {
        let rows = self.all_rows(a)?;
        Ok(self.sift(rows, b, false)?.into_iter().next())
    }

    /// Explains whichever value the formula has, and gives it.
    pub(super) fn explain_as_it_is(&mut self, formula: ExprId) -> Traced<bool> {
        let value = self.holds(formula)?;
        self.explain(formula, value).map(|()| value)
    }

    /// Records why the formula has `value`, which the caller knows it to have.
    pub fn explain(&mut self, formula: ExprId, value: bool) -> Traced<()> {
        self.spend(1)?;
        with_stack(|| self.explain_by_kind(formula, value))
    }

    fn explain_by_kind(&mut self, formula: ExprId, value: bool) -> Traced<()> {
        match (self.kind(formula), value) {
            (ExprKind::Bool(_), _) => Ok(()),
            (&ExprKind::Not(operand), _) => self.explain(operand, !value),
            (ExprKind::And(all), true) | (ExprKind::Or(all), false) => {
                all.iter().try_for_each(|&operand| self.explain(operand, value))
            }
            (ExprKind::And(any) | ExprKind::Or(any), _) => {
                let deciding = self.first_with(any, value)?.ok_or(Opaque)?;
                self.explain(deciding, value)
            }
            (&ExprKind::Implies(a, b), true) => {
                if self.holds(a)? {
                    self.explain(b, true)
                } else {
                    self.explain(a, false)
                }
            }
            (&(ExprKind::Implies(a, b) | ExprKind::Iff(a, b)), _) => {
                let left = self.explain_as_it_is(a)?;
                self.explain(b, left == value)
            }
            (&ExprKind::If { condition, then, otherwise }, _) => {
                let branch = if self.explain_as_it_is(condition)? { then } else { otherwise };
                self.explain(branch, value)
            }
            (&ExprKind::Test(multiplicity, operand), _) => self.explain_multiplicity(multiplicity, operand),
            (&(ExprKind::In(a, b) | ExprKind::Equal(a, b)), _) if self.are_uncertain_numbers(a, b) => {
                let sides = [self.explain_scalar(a)?, self.explain_scalar(b)?];
                self.require(Comparison::Equal, sides, value);
                Ok(())
            }
            (&ExprKind::In(a, b), true) => self.explain_inclusion(a, b),
            (&ExprKind::In(a, b), false) => self.explain_difference(&[(a, b)]),
            (&ExprKind::Equal(a, b), true) => {
                self.explain_inclusion(a, b).and_then(|()| self.explain_inclusion(b, a))
            }
            (&ExprKind::Equal(a, b), false) => {
                // Prefer a tuple of the side that does not depend on the innermost variable, because the same
                // tuple may then explain every binding of that variable.
                let varies = self.innermost.is_some_and(|var| self.free_vars(a).contains(&var));
                self.explain_difference(&if varies { [(b, a), (a, b)] } else { [(a, b), (b, a)] })
            }
            (&ExprKind::Compare(comparison, a, b), _) => {
                let sides = [self.explain_number(a)?, self.explain_number(b)?];
                self.require(comparison, sides, value);
                Ok(())
            }
            (ExprKind::Quantified { quantifier, decls, body }, _) => {
                self.explain_quantified(*quantifier, decls, *body)
            }
            _ => Err(Opaque),
        }
    }

    fn explain_multiplicity(&mut self, multiplicity: Multiplicity, operand: ExprId) -> Traced<()> {
        let rows = self.all_rows(operand)?;
        let (staying, is_closed) = evidence(multiplicity, rows.len());
        if is_closed {
            self.at_most(operand, &everywhere(self.arity(operand)))?;
        }
        match &rows[..staying] {
            [only] => self.explain_member(operand, only),
            distinct => distinct.iter().try_for_each(|row| self.present_exactly(operand, row)),
        }
    }

    fn explain_inclusion(&mut self, a: ExprId, b: ExprId) -> Traced<()> {
        self.at_most(a, &everywhere(self.arity(a)))?.iter().try_for_each(|row| self.present_exactly(b, row))
    }

    /// Explains a difference by the first pair whose left side has a tuple that its right side lacks.
    fn explain_difference(&mut self, pairs: &[(ExprId, ExprId)]) -> Traced<()> {
        for &(a, b) in pairs {
            if let Some(tuple) = self.first_missing(a, b)? {
                return self.explain_missing(a, b, &tuple).map(|_| ());
            }
        }
        Err(Opaque)
    }
}
