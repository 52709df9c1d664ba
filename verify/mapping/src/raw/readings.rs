//! Gives each place of an expression the right reading of a value that has two.
//!
//! An expression sees the plain reading, so `this.status = Void` compares an enum by its name. There are
//! two exceptions. An operand of a function or a comparison is read by value, so `this.status < 3` works.
//! And the expression's own result keeps both readings, so that its column can choose.
//!
//! Invariant: on a heap that has no value with two readings, the rewritten expression has the value of the
//! original.

use embee_spec::{BinaryOp, ExprId, ExprKind, Sort};

use super::compile::QueryCompiler;
use super::{RawMeaning, scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RawReading {
    Both,
    /// With `as_times`, a time is an instant even if it is plainly a number of milliseconds.
    ByValue {
        as_times: bool,
    },
}

impl QueryCompiler<'_> {
    /// A copy in which operands are read by value. The parser limits the depth of this recursion.
    pub(super) fn read_operands(&mut self, expr: ExprId, as_times: bool) -> ExprId {
        let (old, sort, span) = (self.spec[expr].kind.clone(), self.spec[expr].sort, self.spec[expr].span);
        let mut kind = old.clone().map_children(|child| self.read_operands(child, as_times));
        let by_value = RawReading::ByValue { as_times };
        match &mut kind {
            ExprKind::Builtin(..) | ExprKind::Call { .. } | ExprKind::SumOfSet(_) => {
                kind = kind.map_children(|operand| self.read_result(operand, by_value, 1));
            }
            ExprKind::Sum { body, .. } => *body = self.read_result(*body, by_value, 1),
            // A literal may be either the name or the value of an enum.
            &mut ExprKind::Equal(a, b) if self.is_computed(a) || self.is_computed(b) => {
                let [a, b] = [a, b].map(|side| self.read_result(side, by_value, 1));
                let both = [kind, ExprKind::Equal(a, b)].map(|kind| self.add(kind, Sort::Formula, span));
                kind = ExprKind::Or(both.to_vec());
            }
            _ => {}
        }
        if kind == old { expr } else { self.add(kind, sort, span) }
    }

    fn is_computed(&self, expr: ExprId) -> bool {
        matches!(
            self.spec[expr].kind,
            ExprKind::Text(_) | ExprKind::Singleton(_) | ExprKind::Literal(..) | ExprKind::Builtin(..)
        )
    }

    /// A copy whose last `columns` columns have this reading, where they come straight from the heap.
    pub(super) fn read_result(&mut self, expr: ExprId, reading: RawReading, columns: usize) -> ExprId {
        let (sort, span) = (self.spec[expr].sort, self.spec[expr].span);
        let kind = match self.spec[expr].kind.clone() {
            _ if columns == 0 || !matches!(sort, Sort::Relation(_)) => return expr,
            ExprKind::Binary(BinaryOp::Join, left, right) => {
                let columns = columns.min(self.arity(right) - 1);
                ExprKind::Binary(BinaryOp::Join, left, self.read_result(right, reading, columns))
            }
            ExprKind::Binary(BinaryOp::Product, left, right) => {
                let left = self.read_result(left, reading, columns.saturating_sub(self.arity(right)));
                ExprKind::Binary(BinaryOp::Product, left, self.read_result(right, reading, columns))
            }
            ExprKind::Binary(BinaryOp::Union, left, right) => {
                let [left, right] = [left, right].map(|side| self.read_result(side, reading, columns));
                ExprKind::Binary(BinaryOp::Union, left, right)
            }
            ExprKind::If { condition, then, otherwise } => {
                let [then, otherwise] =
                    [then, otherwise].map(|side| self.read_result(side, reading, columns));
                ExprKind::If { condition, then, otherwise }
            }
            ExprKind::Let { var, value, body } => {
                ExprKind::Let { var, value, body: self.read_result(body, reading, columns) }
            }
            _ => return self.variant(expr, reading, columns),
        };
        self.add(kind, sort, span)
    }

    fn variant(&mut self, expr: ExprId, reading: RawReading, columns: usize) -> ExprId {
        let columns = match self.meaning(expr) {
            Some(RawMeaning::At | RawMeaning::Pairs) => columns.min(2),
            Some(
                RawMeaning::Member(_)
                | RawMeaning::Static(..)
                | RawMeaning::Root(_)
                | RawMeaning::Keys
                | RawMeaning::Elems,
            ) => 1,
            _ => return expr,
        };
        let Some(of) = self.part(expr) else { return expr };
        let (arity, span) = (self.arity(expr), self.spec[expr].span);
        let (part, variant) = scope::declare(&mut self.spec, "raw/variant", arity, span);
        self.meanings.push((part, RawMeaning::Variant { of, reading, columns }));
        variant
    }
}
