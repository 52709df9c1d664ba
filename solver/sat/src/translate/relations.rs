//! Expressions whose values are relations.

use std::rc::Rc;

use embee_spec::{BinaryOp, Constant, ExprId, ExprKind, UnaryOp, with_stack};
use embee_state::{Integers, Part, StateValue, Stop};

use super::{LassoTime, Translator};
use crate::bounds::{StoredRelation, integers_of_width};
use crate::circuit::Lit;
use crate::relation::{Matrix, MatrixRows, Rel, Symbolic};

impl Translator<'_> {
    pub(super) fn compute_relation(&mut self, kind: &ExprKind, time: LassoTime) -> Result<Rel, Stop> {
        match kind {
            ExprKind::Sig(sig) => Ok(self.stored(StoredRelation::Part(Part::Sig(*sig)), time)),
            ExprKind::Field(field) => Ok(self.stored(StoredRelation::Part(Part::Field(*field)), time)),
            ExprKind::Constant(constant) => self.constant(*constant, time),
            ExprKind::Text(text) => {
                let value = self.algebra.cells.universe.string(text);
                Ok(Matrix::singleton(self.algebra.cells.value(value)).into())
            }
            ExprKind::Unary(op, operand) => {
                let operand = self.relation(*operand, time)?;
                self.unary(*op, &operand, time)
            }
            ExprKind::Binary(op, a, b) => {
                let (a, b) = (self.relation(*a, time)?, self.relation(*b, time)?);
                self.binary(*op, &a, &b)
            }
            ExprKind::Comprehension { decls, body } => {
                Ok(self.comprehension(decls, *body, true, time)?.into())
            }
            ExprKind::Singleton(_) if self.bit_width() == Some(0) => Ok(Matrix::empty(1).into()),
            ExprKind::Singleton(number) => {
                let bits = self.integer(*number, time)?;
                if let Some(widths) = &mut self.widths {
                    widths.storable = widths.storable.max(bits.width());
                }
                Ok(Matrix::singleton(self.algebra.cells.integer(bits)).into())
            }
            _ => unreachable!("the IR is well sorted"),
        }
    }

    /// The right side of `in`, where a product need not be multiplied out.
    pub(super) fn container(&mut self, expr: ExprId, time: LassoTime) -> Result<Rel, Stop> {
        let ExprKind::Binary(BinaryOp::Product, a, b) = self.spec[expr].kind else {
            return self.relation(expr, time);
        };
        with_stack(|| Ok(Symbolic::Product(self.container(a, time)?, self.container(b, time)?).into()))
    }

    fn stored(&self, stored: StoredRelation, time: LassoTime) -> Rel {
        Rel::Finite(Rc::clone(&self.inputs.steps[time.step()][stored.index(self.spec)]))
    }

    fn unary(&mut self, op: UnaryOp, operand: &Rel, time: LassoTime) -> Result<Rel, Stop> {
        match op {
            UnaryOp::Transpose => self.algebra.transpose(operand),
            UnaryOp::Closure => self.algebra.closure(operand),
            UnaryOp::ReflexiveClosure => {
                let closed = self.algebra.closure(operand)?;
                let loops = self.diagonal(time)?;
                let closed = self.algebra.union(&closed, &loops)?;
                self.with_all_integers(closed, Symbolic::Offset(0))
            }
        }
    }

    fn binary(&mut self, op: BinaryOp, a: &Rel, b: &Rel) -> Result<Rel, Stop> {
        let algebra = &mut self.algebra;
        match op {
            BinaryOp::Join => algebra.join(a, b),
            BinaryOp::Product => algebra.product(a, b),
            BinaryOp::Union => algebra.union(a, b),
            BinaryOp::Intersection => algebra.keep(a, b, true),
            BinaryOp::Difference => algebra.keep(a, b, false),
            BinaryOp::DomainRestriction => algebra.restrict_domain(a, b, true),
            BinaryOp::RangeRestriction => algebra.restrict_range(a, b),
            BinaryOp::Override if a.arity() == 1 => algebra.union(a, b),
            BinaryOp::Override => {
                let replacements = algebra.finite(b)?;
                let keys = algebra.project(&replacements, &[0])?.into();
                let kept = algebra.restrict_domain(&keys, a, false)?;
                algebra.union(&kept, b)
            }
        }
    }

    fn constant(&mut self, constant: Constant, time: LassoTime) -> Result<Rel, Stop> {
        match (constant, self.inputs.integers) {
            (Constant::None, _) | (Constant::IntMin | Constant::IntMax, Integers::Exact) => {
                Ok(Matrix::empty(1).into())
            }
            (Constant::Decimal | Constant::Instant, _) => unreachable!("`compute` refuses these"),
            (Constant::String, _) => Ok(self.stored(StoredRelation::Strings, time)),
            (Constant::Univ, _) => {
                let listed = self.listed_universe(time)?;
                self.with_all_integers(listed, Symbolic::Integers)
            }
            (Constant::Iden, _) => {
                let loops = self.diagonal(time)?;
                self.with_all_integers(loops, Symbolic::Offset(0))
            }
            (Constant::Int, Integers::Exact) => Ok(Symbolic::Integers.into()),
            (Constant::SeqInt, Integers::Exact) => Ok(Symbolic::Naturals.into()),
            (Constant::IntNext, Integers::Exact) => Ok(Symbolic::Offset(1).into()),
            (_, Integers::Wrapping { bit_width, max_seq }) => {
                let all = integers_of_width(bit_width, self.algebra.circuit.budget())?;
                self.algebra.spend(all.len())?;
                Ok(match constant {
                    Constant::IntNext => self.tuples(2, all.windows(2)),
                    Constant::IntMin => self.tuples(1, all.chunks(1).take(1)),
                    Constant::IntMax => self.tuples(1, all.rchunks(1).take(1)),
                    Constant::SeqInt => self.tuples(1, all[all.len() / 2..].chunks(1).take(max_seq as usize)),
                    _ => self.tuples(1, all.chunks(1)),
                })
            }
        }
    }

    fn tuples<'v>(&mut self, arity: usize, tuples: impl Iterator<Item = &'v [StateValue]>) -> Rel {
        let mut rows = MatrixRows::new(arity);
        for tuple in tuples {
            let cells: Vec<_> = tuple.iter().map(|&value| self.algebra.cells.value(value)).collect();
            rows.push(&cells, Lit::TRUE);
        }
        rows.finish(&mut self.algebra.circuit).into()
    }

    /// `univ`, without the integers where they are infinitely many.
    fn listed_universe(&mut self, time: LassoTime) -> Result<Rel, Stop> {
        let mut universe = self.stored(StoredRelation::Strings, time);
        for sig in self.spec.top_level_sigs() {
            universe =
                self.algebra.union(&universe, &self.stored(StoredRelation::Part(Part::Sig(sig)), time))?;
        }
        if self.inputs.integers == Integers::Exact {
            return Ok(universe);
        }
        let integers = self.constant(Constant::Int, time)?;
        self.algebra.union(&universe, &integers)
    }

    fn diagonal(&mut self, time: LassoTime) -> Result<Rel, Stop> {
        let universe = self.listed_universe(time)?;
        let universe = self.algebra.finite(&universe)?;
        Ok(self.algebra.project(&universe, &[0, 0])?.into())
    }

    fn with_all_integers(&mut self, listed: Rel, rest: Symbolic) -> Result<Rel, Stop> {
        if self.inputs.integers == Integers::Exact {
            self.algebra.union(&listed, &rest.into())
        } else {
            Ok(listed)
        }
    }

    pub(super) fn total_order(
        &mut self,
        [elements, first, next]: [ExprId; 3],
        time: LassoTime,
    ) -> Result<Lit, Stop> {
        let elements = self.relation(elements, time)?;
        let (first, next) = (self.countable(first, time)?, self.countable(next, time)?);
        let algebra = &mut self.algebra;
        let mut rules = vec![
            algebra.circuit.at_most_one(first.lits()),
            algebra.is_key(&next, 0)?,
            algebra.is_key(&next, 1)?,
        ];
        let (sources, targets) = (algebra.project(&next, &[0])?.into(), algebra.project(&next, &[1])?.into());
        let (first, next) = (Rel::Finite(first), Rel::Finite(next));
        let preceded = algebra.keep(&first, &targets, true)?;
        rules.extend([!algebra.is_some(&preceded)?, algebra.is_subset(&sources, &elements)?]);
        // Reachability already implies that each element is first or has a predecessor. Stating it too helps
        // unit propagation.
        let placed = algebra.union(&first, &targets)?;
        let later = algebra.closure(&next)?;
        let later = algebra.join(&first, &later)?;
        let reached = algebra.union(&first, &later)?;
        rules.extend([algebra.is_subset(&elements, &reached)?, self.are_equal(&elements, &placed)?]);
        Ok(self.algebra.circuit.all(rules))
    }
}
