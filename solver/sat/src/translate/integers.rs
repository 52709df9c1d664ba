//! Expressions whose values are integers, and comparisons of them.

use std::ops::ControlFlow;

use embee_spec::{ArithmeticOp, Comparison, Diagnostic, ExprId, ExprKind, Span};
use embee_state::{Integers, Stop};
use num_traits::ToPrimitive;

use super::{Time, Translator};
use crate::circuit::{Bits, Lit};

/// An exact integer may not grow past this many bits.
const WIDEST: usize = 1 << 17;
/// An exact shift to the left by an amount that is not constant is followed below 2 to this power.
const SHIFT_BITS: usize = 6;

impl Translator<'_> {
    /// How many bits a result keeps.
    fn width(&self) -> usize {
        match self.inputs.integers {
            Integers::Exact => usize::MAX,
            Integers::Wrapping { bit_width, .. } => bit_width as usize,
        }
    }

    pub(super) fn compute_integer(&mut self, kind: &ExprKind, span: Span, time: Time) -> Result<Bits, Stop> {
        let terms = match kind {
            ExprKind::Number(number) => vec![Bits::constant(number)],
            ExprKind::Count(set) => {
                let (matrix, width) = (self.countable(*set, time)?, self.width());
                self.algebra.spend(matrix.len())?;
                vec![self.algebra.circuit.count(matrix.lits(), width)]
            }
            ExprKind::SumOfSet(set) => self.members(*set, time)?,
            ExprKind::Sum { decls, body } => {
                let mut terms = Vec::new();
                self.for_each_row(decls, &[], true, time, &mut |this, _, lit| {
                    let term = this.under(lit, |this| this.integer(*body, time))?;
                    terms.push(this.algebra.circuit.masked(&term, lit));
                    this.algebra.circuit.reserve(terms.len()).map(ControlFlow::Continue)
                })?;
                terms
            }
            ExprKind::Arithmetic(op, a, b) => {
                let (a, b) = (self.integer(*a, time)?, self.integer(*b, time)?);
                vec![self.arithmetic(*op, &a, &b, span)?]
            }
            _ => unreachable!("the IR is well sorted"),
        };
        self.algebra.spend(terms.iter().map(Bits::width).sum())?;
        let width = self.width();
        Ok(self.algebra.circuit.sum(&terms, width))
    }

    /// Each integer that the set may hold, or zero if it does not.
    fn members(&mut self, set: ExprId, time: Time) -> Result<Vec<Bits>, Stop> {
        let mut terms = Vec::new();
        for (tuple, lit) in self.countable(set, time)?.iter() {
            match self.algebra.cells.bits(tuple[0]) {
                Some(bits) => terms.push(self.algebra.circuit.masked(&bits, lit)),
                None if self.algebra.cells.is_integer(tuple[0]) => {
                    self.algebra.doubt_if(lit, self.algebra.infinity)
                }
                None => {}
            }
        }
        Ok(terms)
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
        let width = self.width();
        let circuit = &mut self.algebra.circuit;
        Ok(match op {
            ArithmeticOp::Add => circuit.add(a, b),
            ArithmeticOp::Subtract => circuit.subtract(a, b),
            ArithmeticOp::Multiply => circuit.multiply(a, b, width),
            ArithmeticOp::Divide => circuit.divide(a, b).0,
            ArithmeticOp::Remainder => circuit.divide(a, b).1,
            _ if self.inputs.integers == Integers::Exact => self.shift_exactly(op, a, b, span),
            // Alloy reads only as many bits of the amount as it takes to number the positions.
            _ => {
                let number =
                    if op == ArithmeticOp::ShiftRightLogical { a.unsigned(width) } else { a.clone() };
                self.shift(op, number, b, width.next_power_of_two().ilog2() as usize)
            }
        })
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
        time: Time,
    ) -> Result<Lit, Stop> {
        let (a, b) = (self.integer(a, time)?, self.integer(b, time)?);
        Ok(self.algebra.circuit.compare(comparison, &a, &b))
    }
}
