//! A second opinion on what the solver found, from the reference evaluator wherever it can give one.

use embee_engine::confirming_evaluator;
use embee_sat::SatOptions;
use embee_spec::{Constant, Constraint, Diagnostic, ExprId, ExprKind, Quantifier, TypedSpec};
use embee_state::{Answer, Binding, Evaluator, Relation, Stop};

use crate::Instance;

/// Evaluates on an instance, without regard to how it was found.
pub struct InstanceJudge<'a> {
    pub spec: &'a TypedSpec,
    pub instance: &'a Instance,
    pub options: SatOptions,
}

impl InstanceJudge<'_> {
    /// Fails unless the constraints and the goal all hold.
    pub fn confirm(&self, constraints: &[&Constraint], goal: Option<ExprId>) -> Result<(), Stop> {
        let refuted = |span| {
            let message = "the evaluator rejects what the solver found; this is a fault in Embee";
            Err(Stop::Undecided(Box::new(Diagnostic::error(message).at(span, "this does not hold"))))
        };
        for constraint in constraints {
            if !self.satisfies(constraint)? {
                return refuted(constraint.span);
            }
        }
        match goal {
            Some(goal) if !self.has_value(goal, true, Vec::new())? => refuted(self.spec[goal].span),
            _ => Ok(()),
        }
    }

    pub(crate) fn satisfies(&self, constraint: &Constraint) -> Result<bool, Stop> {
        for step in 0..self.instance.trace.steps_to_check(self.spec, constraint) {
            if self.evaluate(constraint.formula, step, &[])? != Answer::Bool(true) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The instance with values for the fields that are declared with `=`, which no search chooses.
    pub(crate) fn with_defined_fields(&self) -> Result<Instance, Stop> {
        let mut instance = self.instance.clone();
        for (step, state) in instance.trace.states.iter_mut().enumerate() {
            for (field, value) in self.spec.fields.iter().zip(&mut state.fields) {
                let Some(definition) = field.definition else { continue };
                if let Answer::Relation(defined) = self.evaluate(definition, step, &[])? {
                    *value = defined;
                }
            }
        }
        Ok(instance)
    }

    /// An outer existential takes its witnesses, so the reference evaluator need not search for sets.
    fn has_value(&self, formula: ExprId, wanted: bool, mut bindings: Vec<Binding>) -> Result<bool, Stop> {
        let witness = |var| {
            let mut found = self.instance.witnesses.iter().filter(move |(known, _)| *known == var);
            found.next().filter(|_| found.next().is_none()).map(|(_, value)| value)
        };
        match (&self.spec[formula].kind, wanted) {
            (ExprKind::Not(operand), _) => self.has_value(*operand, !wanted, bindings),
            (ExprKind::And(parts), true) if parts.len() == 1 => self.has_value(parts[0], true, bindings),
            (ExprKind::Quantified { quantifier: quantifier @ Quantifier::Some, decls, body }, true)
            | (
                ExprKind::Quantified {
                    quantifier: quantifier @ (Quantifier::All | Quantifier::No),
                    decls,
                    body,
                },
                false,
            ) if decls.iter().all(|decl| witness(decl.var).is_some()) => {
                for (decl, value) in decls.iter().filter_map(|decl| Some((decl, witness(decl.var)?))) {
                    if !self.is_within(value, decl.domain, &bindings)?
                        || !(decl.higher_order || value.len() == 1)
                    {
                        return Ok(false);
                    }
                    bindings.push((decl.var, Answer::Relation(value.clone())));
                }
                self.has_value(*body, *quantifier != Quantifier::All, bindings)
            }
            _ => Ok(self.evaluate(formula, 0, &bindings)? == Answer::Bool(wanted)),
        }
    }

    fn is_within(&self, value: &Relation, domain: ExprId, bindings: &[Binding]) -> Result<bool, Stop> {
        // Exact integers cannot be listed.
        if self.spec[domain].kind == ExprKind::Constant(Constant::Int) {
            return Ok(value.cells().iter().all(|cell| cell.is_integer()));
        }
        let Answer::Relation(domain) = self.evaluate(domain, 0, bindings)? else { return Ok(false) };
        Ok(value.tuples().iter().all(|tuple| domain.contains(tuple)))
    }

    fn evaluate(&self, expr: ExprId, step: usize, bindings: &[Binding]) -> Result<Answer, Stop> {
        confirming_evaluator(self.spec, &self.instance.trace, step, self.options).evaluate(expr, bindings)
    }
}
