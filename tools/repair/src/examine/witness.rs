//! The separate ways in which a constraint fails. The planner finds them, since it can search a large state.

use embee_spec::{ExprId, ExprKind, Multiplicity, Quantifier, with_stack};
use embee_state::{Answer, Binding, Evaluator, Stop};

use super::rules::Rules;
use crate::provenance::{Opaque, Traced, Tracer};
use crate::region::Tuple;

/// Claims that together make a constraint false. It is the same in every draft that has this fault.
pub(crate) type Witness = Vec<Claim>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Claim {
    /// The variables of this quantifier can have these values.
    Bound(ExprId, Tuple),
    Is(ExprId, bool),
    /// This inclusion or equation fails by a tuple that only its left side has, or only its right.
    Differs {
        formula: ExprId,
        on_left: bool,
        tuple: Tuple,
    },
    Member(ExprId, Tuple),
    /// The rule at this position fails, and nothing more is known.
    Fails(usize),
}

pub(super) struct Descent<'a> {
    pub rules: &'a Rules,
    pub evaluator: &'a dyn Evaluator,
    pub limit: usize,
    pub claims: Witness,
    pub bindings: Vec<Binding>,
    pub found: Vec<Witness>,
}

impl Descent<'_> {
    /// The formula has this value.
    pub fn descend(&mut self, formula: ExprId, value: bool) -> Result<(), Stop> {
        if self.found.len() >= self.limit {
            return Ok(());
        }
        let (claims, bindings) = (self.claims.len(), self.bindings.len());
        with_stack(|| self.descend_by_kind(formula, value))?;
        self.claims.truncate(claims);
        self.bindings.truncate(bindings);
        Ok(())
    }

    fn descend_by_kind(&mut self, formula: ExprId, value: bool) -> Result<(), Stop> {
        let rules = self.rules;
        match (&rules.spec[formula].kind, value) {
            (&ExprKind::Not(operand), _) => self.descend(operand, !value),
            (ExprKind::And(any), false) | (ExprKind::Or(any), true) => any.iter().try_for_each(|&operand| {
                let decides = any.len() == 1 || self.evaluator.holds(operand, &self.bindings)? == value;
                if decides { self.descend(operand, value) } else { Ok(()) }
            }),
            (ExprKind::And(all) | ExprKind::Or(all), _) if !all.is_empty() => {
                self.claims.extend(all[..all.len() - 1].iter().map(|&operand| Claim::Is(operand, value)));
                self.descend(all[all.len() - 1], value)
            }
            (&ExprKind::Implies(a, b), false) => {
                self.claims.push(Claim::Is(a, true));
                self.descend(b, false)
            }
            (&ExprKind::Iff(a, b), _) => {
                let left = self.settle(a)?;
                self.descend(b, left == value)
            }
            (&ExprKind::If { condition, then, otherwise }, _) => {
                let branch = if self.settle(condition)? { then } else { otherwise };
                self.descend(branch, value)
            }
            (ExprKind::Quantified { quantifier: Quantifier::All, .. }, false) => self.bind(formula, false),
            (ExprKind::Quantified { quantifier: Quantifier::No, .. }, false)
            | (ExprKind::Quantified { quantifier: Quantifier::Some, .. }, true) => self.bind(formula, true),
            (&ExprKind::Test(Multiplicity::No, set), false)
            | (&ExprKind::Test(Multiplicity::Some, set), true) => {
                self.each_tuple(set, |tuple| Claim::Member(set, tuple))
            }
            (kind @ (ExprKind::In(..) | ExprKind::Equal(..)), false) => {
                let sides = if matches!(kind, ExprKind::In(..)) { 1 } else { 2 };
                rules.differences[&formula][..sides].iter().zip([true, false]).try_for_each(
                    |(&extra, on_left)| {
                        self.each_tuple(extra, |tuple| Claim::Differs { formula, on_left, tuple })
                    },
                )
            }
            _ => {
                self.conclude(Claim::Is(formula, value));
                Ok(())
            }
        }
    }

    fn settle(&mut self, formula: ExprId) -> Result<bool, Stop> {
        let value = self.evaluator.holds(formula, &self.bindings)?;
        self.claims.push(Claim::Is(formula, value));
        Ok(value)
    }

    fn bind(&mut self, formula: ExprId, wanted: bool) -> Result<(), Stop> {
        let ExprKind::Quantified { ref decls, body, .. } = self.rules.spec[formula].kind else {
            return Ok(());
        };
        if decls.iter().any(|decl| decl.higher_order) {
            return Ok(());
        }
        for row in self.evaluator.find(decls, body, wanted, &self.bindings, self.limit - self.found.len())? {
            self.bindings.extend(decls.iter().zip(&row).map(|(decl, &value)| Answer::bind(decl.var, value)));
            self.claims.push(Claim::Bound(formula, row.into()));
            self.descend(body, wanted)?;
            self.claims.pop();
            self.bindings.truncate(self.bindings.len() - decls.len());
        }
        Ok(())
    }

    fn each_tuple(&mut self, set: ExprId, claim: impl Fn(Tuple) -> Claim) -> Result<(), Stop> {
        if let Answer::Relation(relation) = self.evaluator.evaluate(set, &self.bindings)? {
            relation.for_each(|tuple| self.conclude(claim(Tuple::from_slice(tuple))));
        }
        Ok(())
    }

    fn conclude(&mut self, last: Claim) {
        if self.found.len() < self.limit {
            self.found.push(self.claims.iter().cloned().chain([last]).collect());
        }
    }
}

pub(super) fn explain(rules: &Rules, witness: &[Claim], tracer: &mut Tracer<'_>) -> Traced<()> {
    witness.iter().try_for_each(|claim| match *claim {
        Claim::Bound(formula, ref row) => match &rules.spec[formula].kind {
            ExprKind::Quantified { decls, .. } => tracer.explain_binding(decls, row).map(|_| ()),
            _ => Err(Opaque),
        },
        Claim::Is(formula, value) => tracer.explain(formula, value),
        Claim::Member(set, ref tuple) => tracer.explain_member(set, tuple),
        Claim::Differs { formula, on_left, ref tuple } => match rules.spec[formula].kind {
            ExprKind::In(a, b) | ExprKind::Equal(a, b) if !tracer.are_uncertain_numbers(a, b) => {
                let (has, lacks) = if on_left { (a, b) } else { (b, a) };
                tracer.explain_missing(has, lacks, tuple).map(|_| ())
            }
            _ => tracer.explain(formula, false),
        },
        Claim::Fails(_) => Err(Opaque),
    })
}
