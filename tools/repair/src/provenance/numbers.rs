//! Evaluates integer expressions, and explains them as terms over the draft's holes.
//!
//! Invariant: the expression equals its term in every state that agrees with the grounds, whatever values the
//! holes take. A comparison of terms with holes becomes a condition for `integers` to solve.
//!
//! ```text
//! expression    plus[a.size, 1] > 10, which is false, where a.size is the hole h
//! condition     `h + 1 > 10` is false
//! ```

use embee_spec::{BinaryOp, Comparison, ExprId, ExprKind, with_stack};
use embee_state::{Integers, Part, StateValue};
use num_bigint::BigInt;

use super::{CellOrigin, Opaque, Traced, Tracer};
use crate::integers::{HoleCondition, IntTerm, calculate};
use crate::region::{Tuple, ValueSet, after, everywhere};
use crate::state::{Row, TableId};

impl Tracer<'_> {
    pub(super) fn number(&mut self, expr: ExprId) -> Traced<BigInt> {
        if self.space.original.integers != Integers::Exact {
            return Err(Opaque);
        }
        self.spend(1)?;
        with_stack(|| match *self.kind(expr) {
            ExprKind::Number(ref number) => Ok(number.clone()),
            ExprKind::Count(set) => Ok(self.all_rows(set)?.len().into()),
            ExprKind::SumOfSet(set) => self.all_rows(set).map(|rows| self.total(&rows)),
            ExprKind::Arithmetic(op, a, b) => calculate(op, &self.number(a)?, &self.number(b)?).ok_or(Opaque),
            ExprKind::If { condition, then, otherwise } => {
                let branch = if self.holds(condition)? { then } else { otherwise };
                self.number(branch)
            }
            ExprKind::Sum { ref decls, body } => {
                let mut sum = BigInt::ZERO;
                let mut add = |tracer: &mut Self| tracer.number(body).map(|term| sum += term).map(|()| true);
                self.each_binding(decls, &everywhere(decls.len()), &mut add)?;
                Ok(sum)
            }
            _ => Err(Opaque),
        })
    }

    fn total(&self, rows: &[Tuple]) -> BigInt {
        rows.iter().filter_map(|row| self.universe.as_integer(row[0])).sum()
    }

    /// A term that the expression keeps being equal to.
    pub(super) fn explain_number(&mut self, expr: ExprId) -> Traced<IntTerm> {
        if self.space.original.integers != Integers::Exact {
            return Err(Opaque);
        }
        self.spend(1)?;
        with_stack(|| match *self.kind(expr) {
            ExprKind::Number(ref number) => Ok(IntTerm::Constant(number.clone())),
            ExprKind::Count(set) => Ok(IntTerm::Constant(self.exactly(set)?.len().into())),
            ExprKind::SumOfSet(set) => self.explain_scalar(set),
            ExprKind::Arithmetic(op, a, b) => {
                IntTerm::combine(op, self.explain_number(a)?, self.explain_number(b)?).ok_or(Opaque)
            }
            ExprKind::If { condition, then, otherwise } => {
                let branch = if self.explain_as_it_is(condition)? { then } else { otherwise };
                self.explain_number(branch)
            }
            ExprKind::Sum { ref decls, body } => {
                let mut terms = Vec::new();
                self.explain_each(decls, &everywhere(decls.len()), None, &mut |tracer| {
                    tracer.explain_binding(decls, &tracer.binding(decls))?;
                    tracer.explain_number(body).map(|term| terms.push(term))
                })?;
                Ok(IntTerm::sum(&terms))
            }
            _ => Err(Opaque),
        })
    }

    /// Whether there are holes, and each side is one integer.
    pub fn are_uncertain_numbers(&mut self, a: ExprId, b: ExprId) -> bool {
        let is_number = |rows: Vec<Tuple>| matches!(&rows[..], [only] if only[0].is_integer());
        !self.draft.holes.is_empty()
            && self.arity(a) == 1
            && [a, b].iter().all(|&e| self.all_rows(e).is_ok_and(is_number))
    }

    /// The term for the sum of a set. If the set is one integer, the grounds keep it a single integer.
    pub(super) fn explain_scalar(&mut self, set: ExprId) -> Traced<IntTerm> {
        match *self.kind(set) {
            ExprKind::Singleton(number) => return self.explain_number(number),
            ExprKind::Var(var) if self.terms.contains_key(&var) => return Ok(self.terms[&var].clone()),
            ExprKind::If { condition, then, otherwise } => {
                let branch = if self.explain_as_it_is(condition)? { then } else { otherwise };
                return self.explain_scalar(branch);
            }
            _ => {}
        }
        let Some((table, row, keys)) = self.hole_behind(set)? else {
            return self.exactly(set).map(|rows| IntTerm::Constant(self.total(&rows)));
        };
        keys.into_iter().try_for_each(|key| self.exactly(key).map(|_| ()))?;
        let (mut origins, tuple) = (self.present_row(table, row), self.draft.tables[table].tuple(row));
        if !self.space.tables[table].is_functional {
            self.grounds.clause.additions.push((table, after(&tuple[..tuple.len() - 1], tuple.len())));
        }
        if let Some(CellOrigin::IntTerm(term)) = origins.pop() { Ok(term) } else { Err(Opaque) }
    }

    /// If the set is a look-up such as `x.f[k]` that gives just a hole: its row, and the keys.
    fn hole_behind(&mut self, mut set: ExprId) -> Traced<Option<(TableId, Row, Vec<ExprId>)>> {
        let (mut keys, mut prefix) = (Vec::new(), Tuple::new());
        while let ExprKind::Binary(BinaryOp::Join, key, rest) = *self.kind(set) {
            let rows = if self.arity(key) == 1 && !self.draft.holes.is_empty() {
                self.all_rows(key).ok()
            } else {
                None
            };
            let Some([only]) = rows.as_deref() else { return Ok(None) };
            prefix.insert(0, only[0]);
            keys.push(key);
            set = rest;
        }
        let ExprKind::Field(field) = *self.kind(set) else { return Ok(None) };
        let table = self.space.table_of(Part::Field(field));
        let rows: Vec<Row> = self.draft.tables[table].starting_with(&prefix).collect();
        let is_last =
            |holes: &Vec<usize>| matches!(holes[..], [hole] if self.draft.holes[hole].column == prefix.len());
        // Another hole of a field with integer keys could move under the same key.
        let is_alone = prefix.iter().all(|key| !key.is_integer()) || self.space.tables[table].is_functional;
        Ok(match rows[..] {
            [row] if is_alone && self.hole_rows.get(&(table, row)).is_some_and(is_last) => {
                Some((table, row, keys))
            }
            _ => None,
        })
    }

    pub(super) fn require(&mut self, comparison: Comparison, sides: [IntTerm; 2], outcome: bool) {
        if !sides.iter().all(IntTerm::is_constant) {
            self.grounds.reads_holes = true;
            self.grounds.conditions.push(HoleCondition { comparison, sides, outcome });
        }
    }

    fn require_equal(&mut self, term: &IntTerm, value: StateValue, outcome: bool) {
        if let Some(number) = self.universe.as_integer(value) {
            self.require(Comparison::Equal, [term.clone(), IntTerm::Constant(number)], outcome);
        }
    }

    /// Adds the conditions that each cell which comes from a hole keeps its current value.
    pub(super) fn pin(&mut self, origins: &[CellOrigin], tuple: &[StateValue]) {
        for (origin, &value) in origins.iter().zip(tuple) {
            if let CellOrigin::IntTerm(term) = origin {
                self.require_equal(term, value, true);
            }
        }
    }

    /// Adds conditions under which the term, whose current value is `value`, stays out of the set.
    pub(super) fn keep_out(&mut self, term: &IntTerm, value: StateValue, set: &ValueSet) {
        match set.listed() {
            Some(listed) => listed.iter().for_each(|&other| self.require_equal(term, other, false)),
            None => self.require_equal(term, value, true),
        }
    }

    /// Adds the condition that two cells, which both equal `value`, stay equal.
    pub(super) fn unify(&mut self, a: CellOrigin, b: CellOrigin, value: StateValue) -> CellOrigin {
        match (a, b) {
            (CellOrigin::AnyInteger, other) | (other, CellOrigin::AnyInteger) => other,
            (CellOrigin::IntTerm(a), CellOrigin::IntTerm(b)) => {
                if a != b {
                    self.require(Comparison::Equal, [a.clone(), b], true);
                }
                CellOrigin::IntTerm(a)
            }
            (a, b) => {
                self.pin(&[a, b], &[value, value]);
                CellOrigin::Constant
            }
        }
    }
}
