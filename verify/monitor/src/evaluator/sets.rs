//! Evaluates relations, integers and the tests on them, where every variable has a value.
//!
//! The invariant is that each operator does what the reference evaluator does, or gives up. It gives up on an
//! infinite set, on an integer beyond a word, and when the fuel is spent. So `x in Int` is answered, and `Int - x`
//! is not.

use embee_spec::{ArithmeticOp, BinaryOp, Builtin, Constant, ExprId, ExprKind, Sort, UnaryOp, with_stack};
use embee_state::{Answer, Integers, Layout, Relation, StateValue, Stop};

use super::{Attempt, OracleHalt, RowCells, ValueRows, WindowEvaluator};
use crate::compile::WindowSource;

impl<'a> WindowEvaluator<'a> {
    /// A signature or a field as a frame has it. `None` for any other expression.
    #[inline]
    pub(super) fn stored(&self, expr: ExprId) -> Option<&'a Relation> {
        let (source, age) = self.program.exprs[expr].stored.filter(|_| self.is_direct)?;
        let frame = self.frames.at(self.step.checked_sub(age)?);
        match source {
            WindowSource::Part(part) => Some(&frame.state[part]),
            WindowSource::OwnStrings => Some(&frame.state.strings),
            WindowSource::Arrived => Some(&frame.arrived),
            WindowSource::Strings | WindowSource::Exists | WindowSource::Entry(_) => None,
        }
    }

    /// The member of a set such as `x`, `"open"` or `Root.op`, or else [`StateValue::EMPTY`] if it has none. `None`
    /// if it is not that simple.
    pub(super) fn single(&self, expr: ExprId) -> Option<StateValue> {
        match self.program.spec[expr].kind {
            ExprKind::Var(var) => Some(self.value(var)).filter(|value| !value.is_empty()),
            ExprKind::Binary(BinaryOp::Join, owner, field) => {
                let Layout::Column { first, values } = self.stored(field)?.layout() else { return None };
                let place = self.single(owner)?.as_atom().and_then(|owner| owner.checked_sub(*first));
                Some(place.and_then(|place| values.get(place as usize).copied()).unwrap_or(StateValue::EMPTY))
            }
            ExprKind::Sig(_) => match self.stored(expr)?.layout() {
                Layout::Tuples(members) if members.len() == 1 => Some(members[0]),
                _ => None,
            },
            ExprKind::Singleton(_) if !self.is_exact() => None,
            _ => Some(self.program.exprs[expr].value).filter(|value| !value.is_empty()),
        }
    }

    pub(super) fn is_exact(&self) -> bool {
        self.frames.at(self.step).state.integers == Integers::Exact
    }

    pub(super) fn set(&mut self, expr: ExprId) -> Attempt<ValueRows> {
        if let Some(value) = self.single(expr) {
            return Ok(ValueRows::lone(value));
        }
        let of_answer =
            |answer| if let Answer::Relation(it) = answer { Some(ValueRows::of(&it)) } else { None };
        let own = |this: &mut Self| {
            let rows = with_stack(|| this.own_set(expr))?;
            this.spend(1 + rows.cells.len()).map(|()| rows)
        };
        self.delegating(expr, own, of_answer)
    }

    fn own_set(&mut self, expr: ExprId) -> Attempt<ValueRows> {
        if let Some(relation) = self.stored(expr) {
            return self.spend(relation.len()).map(|()| ValueRows::of(relation));
        }
        if self.program.exprs[expr].stored.is_some_and(|(_, age)| age > self.step) {
            return Ok(ValueRows::new(self.arity(expr), RowCells::new()));
        }
        Ok(match self.program.spec[expr].kind {
            ExprKind::Constant(Constant::None) => ValueRows::lone(StateValue::EMPTY),
            ExprKind::Singleton(number) => {
                ValueRows::lone(StateValue::small(self.number(number)?).ok_or(OracleHalt::Beyond)?)
            }
            ExprKind::Builtin(builtin, ref args) => ValueRows::lone(self.builtin(expr, builtin, args)?),
            ExprKind::If { condition, then, otherwise } => {
                let chosen = if self.truth(condition)? { then } else { otherwise };
                self.set(chosen)?
            }
            ExprKind::Comprehension { ref decls, body } => {
                ValueRows::new(decls.len(), self.list(decls, (body, true), usize::MAX)?)
            }
            ExprKind::Sum { ref decls, body } => {
                let universe = &self.frames.at(self.step).state.universe;
                let mut total = StateValue::index(0);
                self.for_each(decls, &mut |this| {
                    total = universe.add(total, this.builtin(body, Builtin::Sum, &[body])?);
                    Ok(())
                })?;
                ValueRows::lone(total)
            }
            ExprKind::Unary(UnaryOp::Transpose, pairs) => self.set(pairs)?.transposed(),
            ExprKind::Unary(UnaryOp::Closure, pairs) => {
                let start = self.set(pairs)?;
                self.reached(start, pairs)?
            }
            ExprKind::Binary(op, a, b) => self.binary(op, a, b)?,
            _ => return Err(OracleHalt::Beyond),
        })
    }

    fn binary(&mut self, op: BinaryOp, a: ExprId, b: ExprId) -> Attempt<ValueRows> {
        match op {
            BinaryOp::Intersection => return self.filter(a, b, true, |tuple| tuple),
            BinaryOp::Difference => return self.filter(a, b, false, |tuple| tuple),
            BinaryOp::DomainRestriction => return self.filter(b, a, true, |tuple| &tuple[..1]),
            BinaryOp::RangeRestriction => return self.filter(a, b, true, |tuple| &tuple[tuple.len() - 1..]),
            _ => {}
        }
        let left = self.set(a)?;
        if op == BinaryOp::Join {
            return self.join(&left, b);
        }
        let right = self.set(b)?;
        Ok(match op {
            BinaryOp::Union => left.union(&right),
            BinaryOp::Override => left.overridden_by(&right),
            _ => self.spend(left.len() * right.len()).map(|()| left.product(&right))?,
        })
    }

    fn join(&mut self, left: &ValueRows, right: ExprId) -> Attempt<ValueRows> {
        if let Some(relation) = self.stored(right) {
            return Ok(left.join_stored(relation));
        }
        match self.program.spec[right].kind {
            ExprKind::Unary(UnaryOp::Closure, pairs) => {
                let start = self.join(left, pairs)?;
                self.reached(start, pairs)
            }
            // `iden` has no pair for an object that is not there, and only the engines know which those are.
            ExprKind::Unary(UnaryOp::ReflexiveClosure, _) => Err(OracleHalt::Beyond),
            _ => Ok(left.join(&self.set(right)?)),
        }
    }

    /// `start`, and all that it reaches by the pairs.
    fn reached(&mut self, mut start: ValueRows, pairs: ExprId) -> Attempt<ValueRows> {
        loop {
            let more = self.join(&start, pairs)?.union(&start);
            self.spend(1 + more.len())?;
            if more.len() == start.len() {
                return Ok(more);
            }
            start = more;
        }
    }

    /// The tuples of `relation` of which a part is, or else is not, in `test`.
    fn filter(
        &mut self,
        relation: ExprId,
        test: ExprId,
        is_in: bool,
        part: fn(&[StateValue]) -> &[StateValue],
    ) -> Attempt<ValueRows> {
        let rows = self.set(relation)?;
        if rows.len() == 1
            && let Some(is_member) = self.look_up(test, part(&rows.cells))
        {
            return Ok(if is_member == is_in { rows } else { ValueRows::new(rows.arity, RowCells::new()) });
        }
        let (mut listed, mut kept) = (None, RowCells::new());
        for tuple in rows.tuples() {
            if self.has(test, part(tuple), &mut listed)? == is_in {
                kept.extend_from_slice(tuple);
            }
        }
        Ok(ValueRows { arity: rows.arity, cells: kept })
    }

    /// `listed` keeps the relation for the next call, if it had to be worked out.
    fn has(
        &mut self,
        relation: ExprId,
        tuple: &[StateValue],
        listed: &mut Option<ValueRows>,
    ) -> Attempt<bool> {
        if let Some(relation) = self.stored(relation) {
            return Ok(relation.contains(tuple));
        }
        Ok(match (&self.program.spec[relation].kind, listed) {
            (ExprKind::Constant(Constant::Int), _) if self.is_exact() => tuple[0].is_integer(),
            (ExprKind::Constant(Constant::Decimal), _) => tuple[0].is_number(),
            (ExprKind::Constant(Constant::Instant), _) => tuple[0].is_instant(),
            (ExprKind::Constant(Constant::String), _) if self.is_direct => {
                self.frames.had_string(tuple[0], self.step)
            }
            (&ExprKind::Comprehension { ref decls, body }, _)
                if decls.len() == 1 && self.program.exprs[relation].reads_data_table =>
            {
                self.has(decls[0].domain, tuple, &mut None)?
                    && self.with(decls[0].var, tuple[0], |this| this.truth(body))?
            }
            (_, Some(rows)) => rows.contains(tuple),
            (_, unlisted) => unlisted.insert(self.set(relation)?).contains(tuple),
        })
    }

    fn builtin(&mut self, site: ExprId, builtin: Builtin, args: &[ExprId]) -> Attempt<StateValue> {
        let (universe, span) = (&self.frames.at(self.step).state.universe, self.program.spec[site].span);
        let stop = |cause: embee_state::Undefined| -> Stop { cause.into_stop(universe, Some(span)) };
        let mut values = [StateValue::EMPTY; 3];
        for ((&arg, &operand), value) in args.iter().zip(builtin.operands()).zip(&mut values) {
            *value = universe.operand(operand, &self.set(arg)?.cells).map_err(stop)?;
        }
        Ok(universe.apply(builtin, &values[..args.len()]).map_err(stop)?)
    }

    fn size(&mut self, relation: ExprId) -> Attempt<usize> {
        if let Some(relation) = self.stored(relation) {
            return Ok(relation.len());
        }
        if let ExprKind::Comprehension { ref decls, body } = self.program.spec[relation].kind
            && let [decl] = &decls[..]
            && self.program.exprs[relation].reads_data_table
            && let Some(count) = self.count(decl, body)?
        {
            return Ok(count as usize);
        }
        Ok(self.set(relation)?.len())
    }

    fn number(&mut self, expr: ExprId) -> Attempt<i64> {
        let of_answer = |answer| if let Answer::Int(number) = answer { number.try_into().ok() } else { None };
        self.delegating(
            expr,
            |this| with_stack(|| this.own_number(expr))?.ok_or(OracleHalt::Beyond),
            of_answer,
        )
    }

    fn own_number(&mut self, expr: ExprId) -> Attempt<Option<i64>> {
        self.spend(1)?;
        Ok(match self.program.spec[expr].kind {
            _ if !self.is_exact() => None,
            ExprKind::Number(_) => self.program.exprs[expr].value.as_small(),
            ExprKind::Count(relation) => Some(self.size(relation)? as i64),
            ExprKind::SumOfSet(set) => {
                let members = self.set(set)?.cells;
                members
                    .iter()
                    .filter(|it| it.is_integer())
                    .try_fold(0_i64, |sum, it| sum.checked_add(it.as_small()?))
            }
            ExprKind::Sum { ref decls, body } => {
                let mut total = Some(0_i64);
                self.for_each(decls, &mut |this| {
                    this.number(body).map(|more| total = total.and_then(|it| it.checked_add(more)))
                })?;
                total
            }
            ExprKind::If { condition, then, otherwise } => {
                let chosen = if self.truth(condition)? { then } else { otherwise };
                Some(self.number(chosen)?)
            }
            ExprKind::Arithmetic(op, a, b) => {
                let (a, b) = (self.number(a)?, self.number(b)?);
                match op {
                    ArithmeticOp::Add => a.checked_add(b),
                    ArithmeticOp::Subtract => a.checked_sub(b),
                    ArithmeticOp::Multiply => a.checked_mul(b),
                    ArithmeticOp::Divide => a.checked_div(b),
                    ArithmeticOp::Remainder => a.checked_rem(b),
                    _ => None,
                }
            }
            _ => None,
        })
    }

    /// A formula that is no connective and no `all`, `some` or `no`.
    pub(super) fn test(&mut self, formula: ExprId) -> Attempt<bool> {
        debug_assert_eq!(self.program.spec[formula].sort, Sort::Formula);
        Ok(match self.program.spec[formula].kind {
            ExprKind::Bool(truth) => truth,
            ExprKind::Test(multiplicity, relation) => match self.program.exprs[relation].stored {
                Some((WindowSource::Exists, age)) => age <= self.step,
                _ => multiplicity.allows(self.size(relation)?),
            },
            ExprKind::Equal(a, b) => self.are_equal(a, b)?,
            ExprKind::In(a, b) => self.filter(a, b, false, |tuple| tuple)?.cells.is_empty(),
            ExprKind::Compare(comparison, a, b) => comparison.accepts(self.number(a)?.cmp(&self.number(b)?)),
            ExprKind::Builtin(builtin, ref args) => {
                self.builtin(formula, builtin, args)? == StateValue::index(1)
            }
            ExprKind::Quantified { quantifier, ref decls, body } => {
                let count = self.list(decls, (body, true), 2)?.len() / decls.len();
                count == 1 || count == 0 && quantifier == embee_spec::Quantifier::Lone
            }
            _ => return Err(OracleHalt::Beyond),
        })
    }
}
