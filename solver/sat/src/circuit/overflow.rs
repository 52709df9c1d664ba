//! Overflow as a third truth value.
//!
//! Where overflows are prevented, a comparison whose operand does not fit the bit width is neither true
//! nor false. With 4 bits and `x = 7`, both `plus[x, 1] > 0` and its negation are unknown, so neither
//! can be satisfied, while `x = 7 or plus[x, 1] > 0` is true.

use embee_spec::{Diagnostic, Span, with_stack};

use super::{Circuit, Gate, Lit};
use crate::Arithmetic;

impl Circuit {
    /// The unknown that stands for an overflow at this place.
    pub(crate) fn overflow(&mut self, span: Span) -> Lit {
        let lit = self.unknown(Diagnostic::error(Arithmetic::OVERFLOW).at(span, ""));
        self.despite_overflows.extend([(lit, Lit::FALSE), (!lit, Lit::FALSE)]);
        lit
    }

    /// True where the literal is true whatever the overflowing values are. Other unknowns stay unknown.
    pub(crate) fn despite_overflows(&mut self, lit: Lit) -> Lit {
        if !self.is_doubtful(lit) || self.despite_overflows.is_empty() {
            return lit;
        }
        if let Some(&known) = self.despite_overflows.get(&lit) {
            return known;
        }
        let (operands, positive) = (self.operands(lit).to_vec(), lit.is_positive());
        // A negation is pushed down to the unknowns, which are false under either sign.
        let inner = |this: &mut Self, operand: Lit| {
            with_stack(|| this.despite_overflows(operand.signed(positive))).signed(positive)
        };
        let gate = match self.gate(lit) {
            Gate::And => {
                let operands: Vec<Lit> = operands.iter().map(|&operand| inner(self, operand)).collect();
                self.all(operands)
            }
            // The condition of such a gate is never unknown.
            Gate::Ite => {
                let (then, otherwise) = (inner(self, operands[1]), inner(self, operands[2]));
                self.ite(operands[0], then, otherwise)
            }
            Gate::Exists => {
                let body = inner(self, operands[0]);
                self.exists(&operands[1..], body)
            }
            Gate::False | Gate::Input | Gate::Unknown => return lit,
        };
        self.despite_overflows.insert(lit, gate.signed(positive));
        gate.signed(positive)
    }
}
