//! Signatures, fields, constants and the relational operators.

use embee_spec::{BinaryOp, Constant, Diagnostic, ExprId, SigKind, UnaryOp};
use embee_state::{Integers, Part, Relation, Stop};
use num_bigint::BigInt;

use crate::family::TupleFamily;
use crate::halt::{Evaluated, Halt};
use crate::interval::Interval;
use crate::scope::EvalScope;
use crate::set::Set;
use crate::table::TupleTable;
use crate::term::EvalTerm;
use crate::{Reference, arithmetic};

/// Up to this bit width, the integers are listed like any other atoms.
const MAX_LISTED_BIT_WIDTH: u32 = 8;

impl Reference<'_> {
    pub(crate) fn stored(&self, part: Part, user: ExprId, scope: &EvalScope) -> Evaluated<EvalTerm> {
        self.table_of(part, user, scope).map(|table| EvalTerm::Set(table.into()))
    }

    fn table_of(&self, part: Part, user: ExprId, scope: &EvalScope) -> Evaluated<TupleTable> {
        let state = self.trace.at(scope.step);
        if state.open.contains(&part) {
            let reason = Diagnostic::warning("the state leaves this open").at(self.spec[user].span, "");
            return Err(Stop::NeedsSolver(Box::new(reason)).into());
        }
        Ok((&state[part]).into())
    }

    pub(crate) fn constant(&self, constant: Constant, user: ExprId, scope: &EvalScope) -> Evaluated<Set> {
        let range = arithmetic::range(self.integers());
        let all = || self.of_integers(1, range.as_ref().map(TupleFamily::of_interval));
        let steps = |distance| {
            self.of_integers(2, range.as_ref().and_then(|range| TupleFamily::steps(range, distance)))
        };
        let end = |end: Option<BigInt>| {
            self.of_integers(1, end.map(|end| TupleFamily::of_interval(&Interval::point(end))))
        };
        match constant {
            Constant::None => Ok(Set::empty(1)),
            Constant::String => Ok(TupleTable::from(&self.trace.at(scope.step).strings).into()),
            Constant::Int => all(),
            Constant::Decimal => Err(Halt::GaveUp("this holds infinitely many decimals")),
            Constant::Instant => Err(Halt::GaveUp("this holds infinitely many instants")),
            Constant::SeqInt => self.sequence_indices()?.intersection(&all()?, self.universe, self.deadline),
            Constant::IntNext => steps(1),
            Constant::IntMin => end(range.clone().and_then(|range| range.low)),
            Constant::IntMax => end(range.clone().and_then(|range| range.high)),
            Constant::Univ => all()?.union(&self.listed_in_univ(user, scope)?.into(), self.universe),
            Constant::Iden => {
                let listed = self.listed_in_univ(user, scope)?.project(&[0, 0], self.deadline)?;
                steps(0)?.union(&listed.into(), self.universe)
            }
        }
    }

    fn of_integers(&self, arity: usize, family: Option<TupleFamily>) -> Evaluated<Set> {
        let set = Set::empty(arity).with(family, self.universe)?;
        match self.integers() {
            Integers::Wrapping { bit_width: ..=MAX_LISTED_BIT_WIDTH, .. } => {
                Ok(set.listed(self.universe)?.into())
            }
            _ => Ok(set),
        }
    }

    fn sequence_indices(&self) -> Evaluated<Set> {
        let indices = match self.integers() {
            Integers::Exact => Interval::at_least(0),
            Integers::Wrapping { max_seq: 0, .. } => return Ok(Set::empty(1)),
            Integers::Wrapping { max_seq, .. } => Interval::between(0, max_seq - 1),
        };
        Set::of_interval(&indices, self.universe)
    }

    fn listed_in_univ(&self, user: ExprId, scope: &EvalScope) -> Evaluated<TupleTable> {
        let mut cells = self.trace.at(scope.step).strings.cells();
        for sig in self.spec.sig_ids().filter(|&sig| self.spec[sig].kind == SigKind::TopLevel) {
            cells.extend(self.table_of(Part::Sig(sig), user, scope)?.cells());
        }
        if self.has_value_modules {
            let stored = self.trace.at(scope.step).fields.iter().flat_map(Relation::cells);
            cells.extend(stored.filter(|value| value.is_fraction() || value.is_instant()));
        }
        Ok(TupleTable::new(1, cells))
    }

    pub(crate) fn unary(
        &self,
        op: UnaryOp,
        operand: ExprId,
        user: ExprId,
        scope: &EvalScope,
    ) -> Evaluated<EvalTerm> {
        let apply = |set: &Set| match op {
            UnaryOp::Transpose => set.project(&[1, 0], self.universe, self.deadline),
            UnaryOp::Closure => set.closure(self.universe, self.deadline),
            UnaryOp::ReflexiveClosure => {
                let identity = self.constant(Constant::Iden, user, scope)?;
                identity.union(&set.closure(self.universe, self.deadline)?, self.universe)
            }
        };
        match self.term(operand, scope)? {
            EvalTerm::Set(set) => apply(&set).map(EvalTerm::Set),
            vague => Ok(EvalTerm::subset_of(apply(vague.upper()?)?, false)),
        }
    }

    pub(crate) fn binary(
        &self,
        op: BinaryOp,
        a: ExprId,
        b: ExprId,
        scope: &EvalScope,
    ) -> Evaluated<EvalTerm> {
        match self.operands(op, a, b, scope)? {
            (EvalTerm::Set(a), EvalTerm::Set(b)) => self.combine(op, &a, &b).map(EvalTerm::Set),
            (a, b) => self.estimate_binary(op, &a, &b),
        }
    }

    pub(crate) fn combine(&self, op: BinaryOp, a: &Set, b: &Set) -> Evaluated<Set> {
        match op {
            BinaryOp::Join => a.join(b, self.universe, self.deadline),
            BinaryOp::Product => a.product(b, self.universe),
            BinaryOp::Union => a.union(b, self.universe),
            BinaryOp::Intersection => a.intersection(b, self.universe, self.deadline),
            BinaryOp::Difference => a.difference(b, self.universe, self.deadline),
            BinaryOp::Override => a.overridden(b, self.universe, self.deadline),
            BinaryOp::DomainRestriction => b.restricted(0, a, self.universe, self.deadline),
            BinaryOp::RangeRestriction => a.restricted(a.arity() - 1, b, self.universe, self.deadline),
        }
    }
}
