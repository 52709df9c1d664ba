//! Splits a failed rule into witnesses, each of which is one separate way in which it fails.
//!
//! The planner finds the bindings and tuples, because it can search a large state. Invariant: the claims of
//! one witness are together enough to make the rule false.
//!
//! ```text
//! rule         all n: Node | n.next in Live
//! state        next = {a->x, b->y}, and neither x nor y is in Live
//! witnesses    n = a, and x is on the left side only
//!              n = b, and y is on the left side only
//! ```

use embee_engine::Cause;
use embee_spec::{Decl, ExprId, ExprKind, Multiplicity, with_stack};
use embee_state::{Answer, Binding, Evaluator, Stop};

use super::rules::SearchRules;
use crate::provenance::{Opaque, Traced, Tracer};
use crate::region::Tuple;

/// Claims that together make a constraint false. It is the same in every draft that has this fault.
pub(crate) type FaultWitness = Vec<WitnessClaim>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum WitnessClaim {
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

pub(super) struct WitnessDescent<'a> {
    pub rules: &'a SearchRules,
    pub evaluator: &'a dyn Evaluator,
    pub limit: usize,
    pub claims: FaultWitness,
    pub bindings: Vec<Binding>,
    pub found: Vec<FaultWitness>,
}

impl WitnessDescent<'_> {
    /// Collects the witnesses that the formula has `value`, which the caller knows it to have.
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
        match Cause::of(&rules.spec, formula, value, |operand| self.evaluator.holds(operand, &self.bindings))?
        {
            Some(Cause::AnyOf(operands)) => operands.iter().try_for_each(|&(operand, value)| {
                let decides = operands.len() == 1 || self.evaluator.holds(operand, &self.bindings)? == value;
                if decides { self.descend(operand, value) } else { Ok(()) }
            }),
            Some(Cause::Given { circumstances, main: (operand, value) }) => {
                self.claims.extend(
                    circumstances.into_iter().map(|(operand, value)| WitnessClaim::Is(operand, value)),
                );
                self.descend(operand, value)
            }
            Some(Cause::Binding { decls, body }) => self.bind(formula, decls, body),
            None => self.descend_to_tuples(formula, value),
        }
    }

    fn descend_to_tuples(&mut self, formula: ExprId, value: bool) -> Result<(), Stop> {
        let rules = self.rules;
        match (&rules.spec[formula].kind, value) {
            (&ExprKind::Test(Multiplicity::No, set), false)
            | (&ExprKind::Test(Multiplicity::Some, set), true) => {
                self.each_tuple(set, |tuple| WitnessClaim::Member(set, tuple))
            }
            (kind @ (ExprKind::In(..) | ExprKind::Equal(..)), false) => {
                let sides = if matches!(kind, ExprKind::In(..)) { 1 } else { 2 };
                rules.differences[&formula][..sides].iter().zip([true, false]).try_for_each(
                    |(&extra, on_left)| {
                        self.each_tuple(extra, |tuple| WitnessClaim::Differs { formula, on_left, tuple })
                    },
                )
            }
            _ => {
                self.conclude(WitnessClaim::Is(formula, value));
                Ok(())
            }
        }
    }

    fn bind(&mut self, formula: ExprId, decls: &[Decl], (body, wanted): (ExprId, bool)) -> Result<(), Stop> {
        for row in self.evaluator.find(decls, body, wanted, &self.bindings, self.limit - self.found.len())? {
            self.bindings.extend(decls.iter().zip(&row).map(|(decl, &value)| Answer::bind(decl.var, value)));
            self.claims.push(WitnessClaim::Bound(formula, row.into()));
            self.descend(body, wanted)?;
            self.claims.pop();
            self.bindings.truncate(self.bindings.len() - decls.len());
        }
        Ok(())
    }

    fn each_tuple(&mut self, set: ExprId, claim: impl Fn(Tuple) -> WitnessClaim) -> Result<(), Stop> {
        if let Answer::Relation(relation) = self.evaluator.evaluate(set, &self.bindings)? {
            relation.for_each(|tuple| self.conclude(claim(Tuple::from_slice(tuple))));
        }
        Ok(())
    }

    fn conclude(&mut self, last: WitnessClaim) {
        if self.found.len() < self.limit {
            self.found.push(self.claims.iter().cloned().chain([last]).collect());
        }
    }
}

pub(super) fn explain(rules: &SearchRules, witness: &[WitnessClaim], tracer: &mut Tracer<'_>) -> Traced<()> {
    witness.iter().try_for_each(|claim| match *claim {
        WitnessClaim::Bound(formula, ref row) => match &rules.spec[formula].kind {
            ExprKind::Quantified { decls, .. } => tracer.explain_binding(decls, row).map(|_| ()),
            _ => Err(Opaque),
        },
        WitnessClaim::Is(formula, value) => tracer.explain(formula, value),
        WitnessClaim::Member(set, ref tuple) => tracer.explain_member(set, tuple),
        WitnessClaim::Differs { formula, on_left, ref tuple } => match rules.spec[formula].kind {
            ExprKind::In(a, b) | ExprKind::Equal(a, b) if !tracer.are_uncertain_numbers(a, b) => {
                let (has, lacks) = if on_left { (a, b) } else { (b, a) };
                tracer.explain_missing(has, lacks, tuple).map(|_| ())
            }
            _ => tracer.explain(formula, false),
        },
        WitnessClaim::Fails(_) => Err(Opaque),
    })
}
