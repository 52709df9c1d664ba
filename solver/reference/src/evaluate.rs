//! The meaning of each kind of expression, by recursion over its operands.

use embee_spec::{ArithmeticOp, ExprId, ExprKind, Sort, VarId, with_stack};
use embee_state::{Integers, Part};
use num_bigint::BigInt;

use crate::halt::{Evaluated, Halt, all, any};
use crate::scope::{EvalScope, ScopeValue};
use crate::set::Set;
use crate::term::EvalTerm;
use crate::{Reference, arithmetic};

const NODES_BETWEEN_CLOCK_READS: u64 = 256;
/// A relation of this many tuples took long enough to make that the clock is read at once.
const MANY_TUPLES: usize = 1 << 10;

impl Reference<'_> {
    pub(crate) fn integers(&self) -> Integers {
        self.trace.states[0].integers
    }

    pub(crate) fn formula(&self, expr: ExprId, scope: &EvalScope) -> Evaluated<bool> {
        match self.term(expr, scope)? {
            EvalTerm::Bool(truth) => Ok(truth),
            _ => Err(Halt::Indefinite),
        }
    }

    pub(crate) fn set(&self, expr: ExprId, scope: &EvalScope) -> Evaluated<Set> {
        match self.term(expr, scope)? {
            EvalTerm::Set(set) => Ok(set),
            _ => Err(Halt::Indefinite),
        }
    }

    pub(crate) fn term(&self, expr: ExprId, scope: &EvalScope) -> Evaluated<EvalTerm> {
        if self.nodes_visited.replace(self.nodes_visited.get() + 1).is_multiple_of(NODES_BETWEEN_CLOCK_READS)
        {
            self.deadline.check()?;
        }
        let is_closed = self.analysis.is_closed(expr);
        if is_closed && let Some(known) = self.constants.borrow().get(&(expr, scope.step)) {
            return Ok(known.clone());
        }
        let term = with_stack(|| self.by_definition(expr, scope))
            .map_err(|halt| halt.placed(self.spec[expr].span))?;
        if matches!(&term, EvalTerm::Set(set) if set.table().len() >= MANY_TUPLES) {
            self.deadline.check()?;
        }
        if is_closed && term.is_definite() {
            self.constants.borrow_mut().insert((expr, scope.step), term.clone());
        }
        Ok(term)
    }

    // Every arm is one call, which keeps this frame small: deep recursion stacks it many times.
    fn by_definition(&self, expr: ExprId, scope: &EvalScope) -> Evaluated<EvalTerm> {
        let truth = match self.spec[expr].kind {
            ExprKind::Var(var) => return self.variable(var, scope),
            ExprKind::Let { var, value, body } => {
                return self.term(body, &scope.bind_name(var, value, scope));
            }
            ExprKind::Call { func, ref args } => return self.call(expr, func, args, scope),
            ExprKind::If { condition, then, otherwise } => {
                return self.choice(condition, then, otherwise, scope);
            }
            ExprKind::Next(a) => return self.term(a, &self.at_step(scope.step + 1, scope)),
            ExprKind::Builtin(builtin, ref args) => return self.builtin(expr, builtin, args, scope),

            ExprKind::Sig(sig) => return self.stored(Part::Sig(sig), expr, scope),
            ExprKind::Field(field) => return self.stored(Part::Field(field), expr, scope),
            ExprKind::Constant(constant) => return self.constant(constant, expr, scope).map(EvalTerm::Set),
            ExprKind::Text(ref text) => return Ok(EvalTerm::Set(Set::singleton(self.universe.string(text)))),
            ExprKind::Literal(ref literal) => {
                return Ok(EvalTerm::Set(Set::singleton(self.universe.literal(literal))));
            }
            ExprKind::Unary(op, a) => return self.unary(op, a, expr, scope),
            ExprKind::Binary(op, a, b) => return self.binary(op, a, b, scope),
            ExprKind::Comprehension { ref decls, body } => return self.comprehension(decls, body, scope),
            ExprKind::Singleton(a) => return self.singleton(a, scope),

            ExprKind::Number(ref number) => return Ok(self.wrapped(number.clone())),
            ExprKind::Count(a) => return self.count(a, scope),
            ExprKind::SumOfSet(a) => return self.sum_of_set(a, scope),
            ExprKind::Sum { ref decls, body } if self.spec[expr].sort != Sort::Int => {
                return self.decimal_sum(decls, body, scope);
            }
            ExprKind::Sum { ref decls, body } => return self.sum(decls, body, scope),
            ExprKind::Arithmetic(op, a, b) => return self.arithmetic(op, a, b, scope),

            ExprKind::Bool(truth) => Ok(truth),
            ExprKind::Not(a) => self.formula(a, scope).map(|truth| !truth),
            ExprKind::And(ref operands) => all(operands.iter().map(|&a| self.formula(a, scope))),
            ExprKind::Or(ref operands) => any(operands.iter().map(|&a| self.formula(a, scope))),
            ExprKind::Implies(a, b) => self.implies(a, b, scope),
            ExprKind::Iff(a, b) => self.formula(a, scope).and_then(|a| Ok(a == self.formula(b, scope)?)),
            ExprKind::Test(multiplicity, a) => self.test(multiplicity, a, scope),
            ExprKind::In(a, b) => self.is_in(a, b, scope),
            ExprKind::Equal(a, b) => self.are_equal(a, b, scope),
            ExprKind::Compare(comparison, a, b) => self.compare(comparison, a, b, scope),
            ExprKind::Quantified { quantifier, ref decls, body } => {
                self.quantified(quantifier, decls, body, scope)
            }
            ExprKind::TotalOrder { elements, first, next } => {
                self.is_total_order([elements, first, next], scope)
            }
            ExprKind::Temporal(op, a) => self.temporal(op, a, scope),
            ExprKind::TemporalPair(op, a, b) => self.temporal_pair(op, a, b, scope),
        };
        truth.map(EvalTerm::Bool)
    }

    fn variable(&self, var: VarId, scope: &EvalScope) -> Evaluated<EvalTerm> {
        match scope.lookup(var).ok_or(Halt::Indefinite)? {
            ScopeValue::Value(term) => Ok(term.clone()),
            ScopeValue::Name { expr, scope: home, by_step } => {
                if let Some((_, known)) = by_step.borrow().iter().rfind(|(step, _)| *step == scope.step) {
                    return Ok(known.clone());
                }
                let term = self.term(*expr, &home.moved_to(scope.step))?;
                by_step.borrow_mut().push((scope.step, term.clone()));
                Ok(term)
            }
        }
    }

    fn choice(
        &self,
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
        scope: &EvalScope,
    ) -> Evaluated<EvalTerm> {
        match self.formula(condition, scope) {
            Ok(truth) => self.term(if truth { then } else { otherwise }, scope),
            Err(halt) if halt.is_fatal() => Err(halt),
            Err(halt) => self.estimate_choice(then, otherwise, scope)?.ok_or(halt),
        }
    }

    pub(crate) fn wrapped(&self, number: BigInt) -> EvalTerm {
        EvalTerm::Int(arithmetic::wrap(self.integers(), number))
    }

    fn singleton(&self, number: ExprId, scope: &EvalScope) -> Evaluated<EvalTerm> {
        match self.term(number, scope)? {
            _ if matches!(self.integers(), Integers::Wrapping { bit_width: 0, .. }) => {
                Ok(EvalTerm::Set(Set::empty(1)))
            }
            EvalTerm::Int(number) => Ok(EvalTerm::Set(Set::singleton(self.universe.integer(&number)))),
            vague => self.some_member(&vague.interval()?),
        }
    }

    fn count(&self, relation: ExprId, scope: &EvalScope) -> Evaluated<EvalTerm> {
        match self.term(relation, scope)? {
            EvalTerm::Set(set) => Ok(self.wrapped(set.listed(self.universe)?.len().into())),
            vague => self.estimate_count(&vague),
        }
    }

    fn sum_of_set(&self, set: ExprId, scope: &EvalScope) -> Evaluated<EvalTerm> {
        match self.term(set, scope)? {
            EvalTerm::Set(set) => {
                let members = set.listed(self.universe)?;
                Ok(self.wrapped(
                    members.cells().iter().filter_map(|&value| self.universe.as_integer(value)).sum(),
                ))
            }
            vague => self.estimate_sum(&vague),
        }
    }

    fn arithmetic(&self, op: ArithmeticOp, a: ExprId, b: ExprId, scope: &EvalScope) -> Evaluated<EvalTerm> {
        match (self.term(a, scope)?, self.term(b, scope)?) {
            (EvalTerm::Int(a), EvalTerm::Int(b)) => {
                arithmetic::apply(self.integers(), op, &a, &b).map(EvalTerm::Int)
            }
            (a, b) => self.estimate_arithmetic(op, &a.interval()?, &b.interval()?),
        }
    }
}
