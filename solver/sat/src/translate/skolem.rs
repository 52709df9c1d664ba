//! Variables whose values the solver chooses: those over sets and relations, and outer existentials.

use embee_spec::{Decl, ExprId, ExprKind, Quantifier, VarId, with_stack};
use embee_state::{Integers, Stop};

use super::quantifiers::SignedFormula;
use super::{CircuitTerm, LassoTime, Translator};
use crate::circuit::Lit;
use crate::relation::Matrix;

pub(crate) struct Skolem {
    pub var: VarId,
    /// Its literals are inputs.
    pub value: Matrix,
    /// It is under no disjunction, so every model gives it a value that matters.
    pub is_needed: bool,
}

struct SkolemChoice {
    values: Vec<Matrix>,
    /// The values are in their domains, and the body has the wanted value.
    holds: Lit,
}

impl SkolemChoice {
    fn inputs(&self) -> Vec<Lit> {
        self.values.iter().flat_map(Matrix::lits).copied().collect()
    }
}

impl Translator<'_> {
    pub(super) fn quantify_relations(
        &mut self,
        quantifier: Quantifier,
        decls: &[Decl],
        body: ExprId,
        time: LassoTime,
    ) -> Result<Lit, Stop> {
        let wanted = quantifier != Quantifier::All;
        let choose = |this: &mut Self| {
            this.choose_values(decls, time, |this| Ok(this.formula(body, time)?.signed(wanted)))
        };
        let choice = choose(self)?;
        let some = self.algebra.circuit.exists(&choice.inputs(), choice.holds);
        if !matches!(quantifier, Quantifier::Lone | Quantifier::One) {
            return Ok(some.signed(quantifier == Quantifier::Some));
        }
        let (first, second) = (choose(self)?, choose(self)?);
        let mut same = Vec::new();
        for (a, b) in first.values.iter().zip(&second.values) {
            same.push(self.are_equal(&a.clone().into(), &b.clone().into())?);
        }
        let circuit = &mut self.algebra.circuit;
        let same = circuit.all(same);
        let both = circuit.all([first.holds, second.holds, !same]);
        let several = circuit.exists(&[first.inputs(), second.inputs()].concat(), both);
        Ok(if quantifier == Quantifier::One { circuit.and(some, !several) } else { !several })
    }

    /// Binds the variables to new inputs, and translates the body under them.
    fn choose_values(
        &mut self,
        decls: &[Decl],
        time: LassoTime,
        body: impl FnOnce(&mut Self) -> Result<Lit, Stop>,
    ) -> Result<SkolemChoice, Stop> {
        let vars: Vec<VarId> = decls.iter().map(|decl| decl.var).collect();
        let earlier = self.environment.capture(&vars);
        let mut values = Vec::new();
        // A doubt may depend on the new inputs, so it must end inside the gate that binds them.
        let (holds, doubt) = self.isolating_doubt(|this| {
            this.with_bindings(&vars, &earlier, |this| {
                let mut rules = Vec::new();
                for decl in decls {
                    let value = this.choose_value(decl, time, &mut rules)?;
                    let bound = this.keep((CircuitTerm::Relation(value.clone().into()), Lit::FALSE))?;
                    this.environment.bind(decl.var, bound);
                    values.push(value);
                }
                rules.push(body(this)?);
                Ok(this.algebra.circuit.all(rules))
            })
        })?;
        Ok(SkolemChoice { values, holds: self.unknown_if(holds, doubt) })
    }

    fn choose_value(&mut self, decl: &Decl, time: LassoTime, rules: &mut Vec<Lit>) -> Result<Matrix, Stop> {
        let domain = self.relation(decl.domain, time)?;
        let domain = self.algebra.finite(&domain)?;
        let circuit = &mut self.algebra.circuit;
        circuit.reserve(domain.len())?;
        let value = domain.map(|_, _| circuit.input());
        rules.extend(
            value
                .lits()
                .iter()
                .zip(domain.lits())
                .map(|(&chosen, &allowed)| circuit.implies(chosen, allowed)),
        );
        if !decl.higher_order {
            rules.push(circuit.exactly_one(value.lits()));
        }
        circuit.reserve(0)?;
        Ok(value)
    }

    /// The formula with its outer existential variables replaced by new inputs. The literal is satisfiable
    /// exactly when the formula holds, so it may be asserted but never negated.
    pub fn skolemised(&mut self, formula: ExprId, time: LassoTime) -> Result<Lit, Stop> {
        if self.inputs.integers == Integers::Exact {
            return self.formula(formula, time);
        }
        self.require((formula, true), true, time)
    }

    fn require(
        &mut self,
        (expr, wanted): SignedFormula,
        is_needed: bool,
        time: LassoTime,
    ) -> Result<Lit, Stop> {
        let traits = self.traits(expr);
        if !traits.quantifies || traits.recursive {
            return Ok(self.formula(expr, time)?.signed(wanted));
        }
        self.algebra.spend(1)?;
        with_stack(|| match &self.spec[expr].kind {
            ExprKind::Not(a) => self.require((*a, !wanted), is_needed, time),
            ExprKind::And(parts) => {
                self.require_parts(parts.iter().map(|&part| (part, wanted)), wanted, is_needed, time)
            }
            ExprKind::Or(parts) => {
                self.require_parts(parts.iter().map(|&part| (part, wanted)), !wanted, is_needed, time)
            }
            ExprKind::Implies(a, b) => {
                self.require_parts([(*a, !wanted), (*b, wanted)], !wanted, is_needed, time)
            }
            ExprKind::Let { var, value, body } => self
                .with_let(*var, *value, *body, time, |this| this.require((*body, wanted), is_needed, time)),
            ExprKind::Call { func, args } => {
                let body = self.spec[*func].body;
                self.with_arguments(*func, args, time, |this, _| {
                    this.require((body, wanted), is_needed, time)
                })
            }
            ExprKind::Quantified { quantifier, decls, body }
                if matches!(
                    (quantifier, wanted),
                    (Quantifier::Some, true) | (Quantifier::All | Quantifier::No, false)
                ) =>
            {
                let start = self.skolems.len();
                let test = (*body, *quantifier != Quantifier::All);
                let choice = self.choose_values(decls, time, |this| this.require(test, is_needed, time))?;
                let skolems = decls.iter().zip(choice.values).map(|(decl, value)| Skolem {
                    var: decl.var,
                    value,
                    is_needed,
                });
                self.skolems.splice(start..start, skolems);
                Ok(choice.holds)
            }
            _ => Ok(self.formula(expr, time)?.signed(wanted)),
        })
    }

    fn require_parts(
        &mut self,
        parts: impl IntoIterator<Item = SignedFormula>,
        all: bool,
        is_needed: bool,
        time: LassoTime,
    ) -> Result<Lit, Stop> {
        let lits = parts.into_iter().map(|part| self.require(part, is_needed && all, time));
        let lits = lits.collect::<Result<Vec<_>, _>>()?;
        Ok(if all { self.algebra.circuit.all(lits) } else { self.algebra.circuit.any(lits) })
    }
}
