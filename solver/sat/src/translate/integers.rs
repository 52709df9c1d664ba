//! Expressions whose values are integers, and comparisons of them.

use std::ops::ControlFlow;

use embee_spec::{ArithmeticOp, Comparison, Diagnostic, ExprId, ExprKind, Span};
use embee_state::{Integers, Stop};
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::{LassoTime, Translator};
use crate::circuit::{Bits, Lit};
use crate::{Arithmetic, Widths};

/// An exact integer may not grow past this many bits.
const WIDEST: usize = 1 << 17;
/// An exact left shift by a variable amount is encoded only for amounts below 2 to this power.
const SHIFT_BITS: usize = 6;

impl Translator<'_> {
    /// The width that a result must fit; `None` if it may have any.
    pub(super) fn bit_width(&self) -> Option<usize> {
        match (self.inputs.integers, self.arithmetic) {
            (Integers::Exact, _) | (_, Arithmetic::Exact) => None,
            (Integers::Wrapping { bit_width, .. }, _) => Some(bit_width as usize),
        }
    }

    /// How many bits are kept while a result is worked out. To notice an overflow takes them all.
    fn width(&self) -> usize {
        self.bit_width().filter(|_| self.arithmetic == Arithmetic::Wrapping).unwrap_or(usize::MAX)
    }

    pub(super) fn compute_integer(&mut self, expr: ExprId, time: LassoTime) -> Result<Bits, Stop> {
        let (node, width) = (&self.spec[expr], self.width());
        let number = match &node.kind {
            ExprKind::Number(number) => self.total(&[Bits::constant(number)])?,
            ExprKind::Count(set) => {
                let matrix = self.countable(*set, time)?;
                self.algebra.spend(matrix.len())?;
                // A set of integers can be as large as `Int`, so no bit width would hold its size.
                let cells = &self.algebra.cells;
                if !matrix.iter().flat_map(|(tuple, _)| tuple).any(|&cell| cells.is_integer(cell)) {
                    self.measure_landmark(&matrix.len().into());
                }
                self.algebra.circuit.count(matrix.lits(), width)
            }
            ExprKind::SumOfSet(set) => self.sum_of_set(*set, node.synthetic, time)?,
            ExprKind::Sum { decls, body } => {
                let mut terms = Vec::new();
                self.for_each_row(decls, &[], true, time, &mut |this, _, lit| {
                    let term = this.under(lit, |this| this.integer(*body, time))?;
                    terms.push(this.algebra.circuit.masked(&term, lit));
                    this.algebra.circuit.reserve(terms.len()).map(ControlFlow::Continue)
                })?;
                self.total(&terms)?
            }
            ExprKind::Arithmetic(op, a, b) => {
                let (a, b) = (self.integer(*a, time)?, self.integer(*b, time)?);
                let result = self.arithmetic(*op, &a, &b, node.span)?;
                self.total(&[result])?
            }
            _ => unreachable!("the IR is well sorted"),
        };
        if let Some(widths) = &mut self.widths {
            widths.computed = widths.computed.max(number.width());
            if let Some(constant) = number.as_constant()
                && self.analysis[expr].free.is_empty()
            {
                self.measure_landmark(&constant);
            }
        }
        let Some(width) = self.bit_width().filter(|&width| number.width() > width || width == 0) else {
            return Ok(number);
        };
        let wrapped = number.wrapped(width);
        let fits = self.algebra.circuit.equal(&number, &wrapped);
        self.overflow_if(!fits, node.span);
        Ok(wrapped)
    }

    fn measure_landmark(&mut self, number: &BigInt) {
        if let Some(widths) = &mut self.widths {
            widths.landmarks = widths.landmarks.max(Widths::around(number));
        }
    }

    fn overflow_if(&mut self, condition: Lit, span: Span) {
        if condition != Lit::FALSE && self.arithmetic == Arithmetic::Prevented {
            let unknown = self.algebra.circuit.overflow(span);
            self.algebra.doubt_if(condition, unknown);
        }
    }

    fn total(&mut self, terms: &[Bits]) -> Result<Bits, Stop> {
        self.algebra.spend(terms.iter().map(Bits::width).sum())?;
        let width = self.width();
        Ok(self.algebra.circuit.sum(terms, width))
    }

    /// `is_implicit` says that the set merely stands where a number is needed, as in `node.key < 3`.
    fn sum_of_set(&mut self, set: ExprId, is_implicit: bool, time: LassoTime) -> Result<Bits, Stop> {
        let (terms, present) = self.members(set, time)?;
        if self.arithmetic == Arithmetic::Wrapping {
            return self.total(&terms);
        }
        // Such a set nearly always has one member. Selecting that member's bits propagates far better than
        // adding.
        let circuit = &mut self.algebra.circuit;
        let width = terms.iter().map(Bits::width).max().unwrap_or(1);
        let only: Bits =
            (0..width).map(|place| circuit.any(terms.iter().map(|term| term.bit(place)))).collect();
        if is_implicit && self.widths.is_some() {
            return Ok(only);
        }
        let is_single = circuit.at_most_one(&present);
        let sum = self.total(&terms)?;
        Ok(self.algebra.circuit.choose(is_single, &only, &sum))
    }

    /// The summands of the set, and the literals of its members. A summand is 0 unless its integer is in the
    /// set.
    fn members(&mut self, set: ExprId, time: LassoTime) -> Result<(Vec<Bits>, Vec<Lit>), Stop> {
        let (mut terms, mut present) = (Vec::new(), Vec::new());
        for (tuple, lit) in self.countable(set, time)?.iter() {
            match self.algebra.cells.bits(tuple[0]) {
                Some(bits) => {
                    terms.push(self.algebra.circuit.masked(&bits, lit));
                    present.push(lit);
                }
                None if self.algebra.cells.is_integer(tuple[0]) => {
                    self.algebra.doubt_if(lit, self.algebra.infinity)
                }
                None => {}
            }
        }
        Ok((terms, present))
    }

    fn arithmetic(&mut self, op: ArithmeticOp, a: &Bits, b: &Bits, span: Span) -> Result<Bits, Stop> {
        if a.width().max(b.width()) > WIDEST {
            self.doubt_arithmetic(Lit::TRUE, "an integer has too many digits to work out", span);
            return Ok(Bits::zero());
        }
        let is_quadratic =
            matches!(op, ArithmeticOp::Multiply | ArithmeticOp::Divide | ArithmeticOp::Remainder);
        if is_quadratic && (a.as_constant().is_none() || b.as_constant().is_none()) {
            self.algebra.spend_tuples(a.width() * a.width().max(b.width()))?;
        }
        if matches!(op, ArithmeticOp::Divide | ArithmeticOp::Remainder) {
            let is_zero = !self.algebra.circuit.any(b.lits().iter().copied());
            self.overflow_if(is_zero, span);
        }
        let width = self.width();
        let circuit = &mut self.algebra.circuit;
        Ok(match op {
            ArithmeticOp::Add => circuit.add(a, b),
            ArithmeticOp::Subtract => circuit.subtract(a, b),
            ArithmeticOp::Multiply => circuit.multiply(a, b, width),
            ArithmeticOp::Divide => circuit.divide(a, b).0,
            ArithmeticOp::Remainder => circuit.divide(a, b).1,
            _ => match self.bit_width() {
                None => self.shift_exactly(op, a, b, span),
                Some(width) => self.shift_within(width, op, a, b),
            },
        })
    }

    /// Alloy reads only as many bits of the amount as it takes to number the positions.
    fn shift_within(&mut self, width: usize, op: ArithmeticOp, number: &Bits, amount: &Bits) -> Bits {
        let places = width.next_power_of_two().ilog2() as usize;
        match op {
            ArithmeticOp::ShiftRightLogical => {
                self.shift(op, number.unsigned(width), amount, places).wrapped(width)
            }
            _ => self.shift(op, number.clone(), amount, places),
        }
    }

    fn shift_exactly(&mut self, op: ArithmeticOp, number: &Bits, amount: &Bits, span: Span) -> Bits {
        const REASON: &str =
            "this shift has no value that the SAT translation can work out without a bit width";
        self.doubt_arithmetic(amount.sign(), REASON, span);
        let mut places = amount.width() - 1;
        if op == ArithmeticOp::ShiftLeft {
            let is_small = amount.as_constant().and_then(|amount| amount.to_u16()).is_some();
            places = if is_small { places } else { places.min(SHIFT_BITS) };
            let beyond = self.algebra.circuit.any(amount.lits()[places..].iter().copied());
            self.doubt_arithmetic(beyond, REASON, span);
        } else if op == ArithmeticOp::ShiftRightLogical {
            let moves = self.algebra.circuit.any(amount.lits().iter().copied());
            let undefined = self.algebra.circuit.and(moves, number.sign());
            self.doubt_arithmetic(undefined, REASON, span);
        }
        self.shift(op, number.clone(), amount, places)
    }

    /// Shifts by the number in the low `places` bits of the amount.
    fn shift(&mut self, op: ArithmeticOp, number: Bits, amount: &Bits, places: usize) -> Bits {
        let width = self.width();
        (0..places).fold(number, |number, place| {
            let distance = 1 << place.min(31);
            let moved = match op {
                ArithmeticOp::ShiftLeft => number.shifted_left(distance).wrapped(width),
                _ => number.shifted_right(distance),
            };
            self.algebra.circuit.choose(amount.bit(place), &moved, &number)
        })
    }

    fn doubt_arithmetic(&mut self, condition: Lit, reason: &str, span: Span) {
        if condition != Lit::FALSE {
            let unknown = self.algebra.circuit.unknown(Diagnostic::error(reason).at(span, ""));
            self.algebra.doubt_if(condition, unknown);
        }
    }

    pub(super) fn compare(
        &mut self,
        comparison: Comparison,
        a: ExprId,
        b: ExprId,
        time: LassoTime,
    ) -> Result<Lit, Stop> {
        let (a, b) = (self.integer(a, time)?, self.integer(b, time)?);
        Ok(self.algebra.circuit.compare(comparison, &a, &b))
    }
}
