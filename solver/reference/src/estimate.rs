//! The operators on values that are only known within bounds.
//!
//! Whatever the unknown values are, the true result lies within the estimate. So a formula that
//! still gets a truth value has it for every one of them.

use embee_spec::{ArithmeticOp, BinaryOp, Comparison, ExprId};
use embee_state::Integers;
use num_bigint::BigInt;

use crate::halt::{Evaluated, Halt, all};
use crate::interval::Interval;
use crate::scope::EvalScope;
use crate::search::attempt;
use crate::set::Set;
use crate::term::EvalTerm;
use crate::{Reference, arithmetic};

impl EvalTerm {
    pub fn subset_of(within: Set, single: bool) -> Self {
        if within.is_empty() { Self::Set(within) } else { Self::SomeSet { within, single } }
    }

    /// A relation that includes this one.
    pub fn upper(&self) -> Evaluated<&Set> {
        match self {
            Self::Set(set) | Self::SomeSet { within: set, .. } => Ok(set),
            _ => Err(Halt::Indefinite),
        }
    }

    pub fn interval(&self) -> Evaluated<Interval> {
        match self {
            Self::Int(number) => Ok(Interval::point(number.clone())),
            Self::SomeInt(interval) => Ok(interval.clone()),
            _ => Err(Halt::Indefinite),
        }
    }

    fn is_single(&self) -> bool {
        match self {
            Self::Set(set) => set.count_to_two() == 1,
            _ => matches!(self, Self::SomeSet { single: true, .. }),
        }
    }

    /// Whether `allows` holds of the number of tuples, counted up to 2.
    pub fn estimate_test(&self, allows: impl Fn(usize) -> bool) -> Evaluated<bool> {
        let mut counts = if self.is_single() { 1..=1 } else { 0..=self.upper()?.count_to_two() };
        let answer = allows(*counts.start());
        if counts.all(|count| allows(count) == answer) { Ok(answer) } else { Err(Halt::Indefinite) }
    }
}

pub fn comparison(op: Comparison, a: &Interval, b: &Interval) -> Evaluated<bool> {
    let (surely, never) = match op {
        Comparison::Equal => (false, a.is_below(b) || b.is_below(a)),
        Comparison::Less => (a.is_below(b), b.is_at_most(a)),
        Comparison::LessOrEqual => (a.is_at_most(b), b.is_below(a)),
        Comparison::Greater => (b.is_below(a), a.is_at_most(b)),
        Comparison::GreaterOrEqual => (b.is_at_most(a), a.is_below(b)),
    };
    if surely || never { Ok(surely) } else { Err(Halt::Indefinite) }
}

impl Reference<'_> {
    /// The set of one unknown integer.
    pub(crate) fn some_member(&self, interval: &Interval) -> Evaluated<EvalTerm> {
        Ok(EvalTerm::subset_of(Set::of_interval(interval, self.universe)?, true))
    }

    fn some_integer(&self, interval: Interval) -> Evaluated<EvalTerm> {
        if let Some(number) = interval.as_point() {
            return Ok(self.wrapped(number.clone()));
        }
        let range = arithmetic::range(self.integers()).ok_or(Halt::Indefinite)?;
        let may_wrap = range.hull(&interval) != range;
        Ok(EvalTerm::SomeInt(if may_wrap { range } else { interval }))
    }

    pub(crate) fn estimate_subset(&self, a: &EvalTerm, b: &EvalTerm) -> Evaluated<bool> {
        let (most_a, most_b) = (a.upper()?, b.upper()?);
        let fits = most_a.is_subset(most_b, self.universe, self.deadline)?;
        match (a, b) {
            (EvalTerm::Set(a), _) if a.is_empty() => Ok(true),
            (EvalTerm::Set(_), _) if !fits => Ok(false),
            (_, EvalTerm::Set(_)) if fits => Ok(true),
            _ if a.is_single() && most_a.intersection(most_b, self.universe, self.deadline)?.is_empty() => {
                Ok(false)
            }
            _ => Err(Halt::Indefinite),
        }
    }

    pub(crate) fn estimate_binary(&self, op: BinaryOp, a: &EvalTerm, b: &EvalTerm) -> Evaluated<EvalTerm> {
        let (most_a, most_b) = (a.upper()?, b.upper()?);
        let within = match (op, b) {
            (BinaryOp::Difference | BinaryOp::Override, EvalTerm::Set(b)) => self.combine(op, most_a, b)?,
            (BinaryOp::Difference, _) => most_a.clone(),
            (BinaryOp::Override, _) => self.combine(BinaryOp::Union, most_a, most_b)?,
            _ => self.combine(op, most_a, most_b)?,
        };
        Ok(EvalTerm::subset_of(within, op == BinaryOp::Product && a.is_single() && b.is_single()))
    }

    pub(crate) fn estimate_count(&self, relation: &EvalTerm) -> Evaluated<EvalTerm> {
        self.some_integer(match relation.upper()?.as_table() {
            _ if relation.is_single() => Interval::point(1.into()),
            Some(table) => Interval::between(0, table.len()),
            None => return Err(Halt::Indefinite),
        })
    }

    pub(crate) fn estimate_sum(&self, set: &EvalTerm) -> Evaluated<EvalTerm> {
        let (listed, intervals) = set.upper()?.members(self.universe);
        let summands =
            listed.cells().iter().map(|&value| self.universe.as_integer(value).unwrap_or_default());
        let summands = summands.map(Interval::point);
        let zero = Interval::point(BigInt::ZERO);
        let sum = if set.is_single() {
            summands.chain(intervals).reduce(|a, b| a.hull(&b))
        } else {
            intervals.is_empty().then(|| summands.fold(zero.clone(), |sum, each| sum.plus(&each.hull(&zero))))
        };
        self.some_integer(sum.ok_or(Halt::Indefinite)?)
    }

    pub(crate) fn estimate_arithmetic(
        &self,
        op: ArithmeticOp,
        a: &Interval,
        b: &Interval,
    ) -> Evaluated<EvalTerm> {
        let divisor = b.as_point().filter(|&divisor| *divisor > BigInt::ZERO);
        self.some_integer(match (op, divisor) {
            (ArithmeticOp::Add, _) => a.plus(b),
            (ArithmeticOp::Subtract, _) => a.plus(&b.negated()),
            (ArithmeticOp::Multiply, _) => a.times(b),
            (ArithmeticOp::Divide, Some(divisor)) => Interval {
                low: a.low.as_ref().map(|low| low / divisor),
                high: a.high.as_ref().map(|high| high / divisor),
            },
            (ArithmeticOp::Remainder, Some(divisor)) => Interval::between(1 - divisor, divisor - 1),
            (ArithmeticOp::Divide | ArithmeticOp::Remainder, None) => Interval::ALL,
            _ if self.integers() == Integers::Exact => return Err(Halt::Indefinite),
            _ => Interval::ALL,
        })
    }

    /// An estimate of `c implies a else b` where `c` is unknown. It covers both branches.
    pub(crate) fn estimate_choice(
        &self,
        then: ExprId,
        otherwise: ExprId,
        scope: &EvalScope,
    ) -> Evaluated<Option<EvalTerm>> {
        let branch = |expr| attempt(self.term(expr, &scope.tentatively()));
        let Some(a) = branch(then)? else { return Ok(None) };
        let Some(b) = branch(otherwise)? else { return Ok(None) };
        Ok(match (&a, &b) {
            (EvalTerm::Bool(x), EvalTerm::Bool(y)) => (x == y).then_some(a),
            (EvalTerm::Int(x), EvalTerm::Int(y)) if x == y => Some(a),
            (EvalTerm::Set(x), EvalTerm::Set(y))
                if all([
                    x.is_subset(y, self.universe, self.deadline),
                    y.is_subset(x, self.universe, self.deadline),
                ])? =>
            {
                Some(a)
            }
            _ if !scope.tentative => None,
            (EvalTerm::Int(_) | EvalTerm::SomeInt(_), _) => {
                Some(self.some_integer(a.interval()?.hull(&b.interval()?))?)
            }
            _ => {
                let either = a.upper()?.union(b.upper()?, self.universe)?;
                Some(EvalTerm::subset_of(either, a.is_single() && b.is_single()))
            }
        })
    }
}
