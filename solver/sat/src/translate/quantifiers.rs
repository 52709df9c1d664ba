//! Grounds first-order quantifiers, one binding at a time.
//!
//! The body is split into tests, and each test is translated as soon as its variables are bound. In
//! `some a, b: Node | a in Root and p[a, b]`, no `b` is tried for an `a` that cannot be in `Root`.

use std::ops::ControlFlow;
use std::rc::Rc;

use embee_spec::{Comparison, Constant, Decl, ExprId, ExprKind, Quantifier, VarId};
use embee_state::Stop;
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::{LassoTime, Translator, VarBinding};
use crate::circuit::{Bits, Lit};
use crate::relation::{Cell, Matrix, MatrixRows, Rel};

/// A formula, and the value that it must have.
pub(super) type SignedFormula = (ExprId, bool);
type RowVisitor<'v, 's> = dyn FnMut(&mut Translator<'s>, &[Cell], Lit) -> Result<ControlFlow<()>, Stop> + 'v;

struct Grounding<'a, 'v, 's> {
    decls: &'a [Decl],
    tests: &'a [SignedFormula],
    /// For each test, the position of the last variable that it needs.
    levels: Vec<usize>,
    counting: bool,
    time: LassoTime,
    row: Vec<Cell>,
    visit: &'a mut RowVisitor<'v, 's>,
}

impl<'s> Translator<'s> {
    pub(super) fn quantify(
        &mut self,
        quantifier: Quantifier,
        decls: &[Decl],
        body: ExprId,
        time: LassoTime,
    ) -> Result<Lit, Stop> {
        if decls.iter().any(|decl| decl.higher_order) {
            return self.quantify_relations(quantifier, decls, body, time);
        }
        let counting = matches!(quantifier, Quantifier::Lone | Quantifier::One);
        let tests = self.split((body, quantifier != Quantifier::All));
        let mut found = Vec::new();
        let mut certain = 0;
        // As in Alloy, a quantifier over `Int` passes over the values for which its body overflows.
        let is_over_int = |decl: &Decl| self.spec[decl.domain].kind == ExprKind::Constant(Constant::Int);
        let skips_overflows = !counting && decls.iter().any(is_over_int);
        self.for_each_row(decls, &tests, counting, time, &mut |this, _, lit| {
            let lit = if skips_overflows { this.algebra.circuit.despite_overflows(lit) } else { lit };
            found.push(lit);
            certain += usize::from(lit == Lit::TRUE);
            this.algebra.circuit.reserve(found.len())?;
            Ok(if certain > usize::from(counting) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        })?;
        Ok(if counting {
            self.at_most_one(&found, quantifier == Quantifier::One)
        } else {
            self.algebra.circuit.any(found).signed(quantifier == Quantifier::Some)
        })
    }

    /// The bindings under which the body has the wanted value.
    pub fn comprehension(
        &mut self,
        decls: &[Decl],
        body: ExprId,
        wanted: bool,
        time: LassoTime,
    ) -> Result<Matrix, Stop> {
        let mut rows = MatrixRows::new(decls.len());
        self.for_each_row(decls, &self.split((body, wanted)), true, time, &mut |this, row, lit| {
            rows.push(row, lit);
            this.algebra.circuit.reserve(rows.len()).map(ControlFlow::Continue)
        })?;
        Ok(rows.finish(&mut self.algebra.circuit))
    }

    /// Tests, in source order, that together say the same as this one.
    pub(super) fn split(&self, test: SignedFormula) -> Vec<SignedFormula> {
        const MOST_TESTS: usize = 256;
        let (mut pending, mut tests) = (vec![test], Vec::new());
        while let Some((expr, wanted)) = pending.pop() {
            match (&self.spec[expr].kind, wanted) {
                _ if tests.len() >= MOST_TESTS => tests.push((expr, wanted)),
                (ExprKind::Not(a), _) => pending.push((*a, !wanted)),
                (ExprKind::And(parts), true) | (ExprKind::Or(parts), false) => {
                    pending.extend(parts.iter().rev().map(|&part| (part, wanted)));
                }
                (ExprKind::Implies(a, b), false) => pending.extend([(*b, false), (*a, true)]),
                _ => tests.push((expr, wanted)),
            }
        }
        tests
    }

    /// Visits each binding that may pass the tests, with the condition that it lies in the domains and
    /// passes. With `counting`, the bindings are distinct and none has a generic integer, so they can be
    /// counted.
    pub(super) fn for_each_row(
        &mut self,
        decls: &[Decl],
        tests: &[SignedFormula],
        counting: bool,
        time: LassoTime,
        visit: &mut RowVisitor<'_, 's>,
    ) -> Result<(), Stop> {
        let last = decls.len().saturating_sub(1);
        // A recursive call stays behind the tests that may guard it.
        let level = |&(expr, _): &SignedFormula| {
            if self.traits(expr).recursive { last } else { self.last_needed(expr, decls).unwrap_or(0) }
        };
        let levels = tests.iter().map(level).collect();
        let mut search = Grounding { decls, tests, levels, counting, time, row: Vec::new(), visit };
        self.descend(&mut search, Lit::TRUE).map(drop)
    }

    fn last_needed(&self, expr: ExprId, decls: &[Decl]) -> Option<usize> {
        decls.iter().rposition(|decl| self.analysis[expr].free.contains(&decl.var))
    }

    fn descend(&mut self, search: &mut Grounding<'_, '_, 's>, so_far: Lit) -> Result<ControlFlow<()>, Stop> {
        let level = search.row.len();
        let Some(decl) = search.decls.get(level) else { return (search.visit)(self, &search.row, so_far) };
        let mark = self.algebra.cells.mark();
        let candidates = self.under(so_far, |this| this.candidates(search))?;
        for (tuple, lit) in candidates.iter() {
            self.algebra.spend(1)?;
            let flow = self.with_bindings(&[decl.var], &[VarBinding::Cell(tuple[0])], |this| {
                let tests = search.tests.iter().zip(&search.levels).filter(|(_, at)| **at == level);
                let passes = this.conjunction(tests.map(|(&test, _)| test), search.time)?;
                let mut lit = this.algebra.circuit.all([so_far, lit, passes]);
                if search.counting && this.algebra.cells.is_generic_since(tuple[0], mark) {
                    this.algebra.doubt_if(lit, this.algebra.infinity);
                    lit = Lit::FALSE;
                }
                if lit == Lit::FALSE {
                    return Ok(ControlFlow::Continue(()));
                }
                search.row.push(tuple[0]);
                let flow = this.descend(search, lit);
                search.row.pop();
                flow
            })?;
            if flow.is_break() {
                return Ok(flow);
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn candidates(&mut self, search: &Grounding<'_, '_, 's>) -> Result<Rc<Matrix>, Stop> {
        let later = &search.decls[search.row.len()..];
        let mut domain = self.relation(later[0].domain, search.time)?;
        if domain.term().is_some() {
            domain = self.narrow(domain, later, search.tests, search.time)?;
        }
        let mark = self.algebra.cells.mark();
        let samples = self.algebra.samples(&domain)?;
        if !search.counting || samples.is_plain() {
            return Ok(samples);
        }
        // A new generic integer is never counted, so it must not hide a cell that it may equal.
        let is_new = |cell: Cell| self.algebra.cells.is_generic_since(cell, mark);
        let generic = samples.map(|tuple, lit| if is_new(tuple[0]) { lit } else { Lit::FALSE });
        let specific = samples.map(|tuple, lit| if is_new(tuple[0]) { Lit::FALSE } else { lit });
        let specific = self.algebra.distinct(&specific)?;
        self.algebra.unite(&specific, &generic).map(Rc::new)
    }

    /// Cuts an infinite domain down to what the tests allow the first of the `later` variables.
    fn narrow(
        &mut self,
        mut domain: Rel,
        later: &[Decl],
        tests: &[SignedFormula],
        time: LassoTime,
    ) -> Result<Rel, Stop> {
        let var = later[0].var;
        let (mut low, mut high): (Option<BigInt>, Option<BigInt>) = (None, None);
        for &(test, wanted) in tests {
            let Some((other, limit)) = self.limit_on(var, test, wanted) else { continue };
            if self.last_needed(other, later).is_some() || self.traits(other).recursive {
                continue;
            }
            let VarLimit::Range(below, above) = limit else {
                let source = self.relation(other, time)?;
                domain = self.algebra.keep(&domain, &source, true)?;
                continue;
            };
            let Some(number) = self.integer(other, time)?.as_constant() else { continue };
            low = low.max(below.map(|gap| &number + gap));
            high = high.into_iter().chain(above.map(|gap| &number - gap)).min();
        }
        let (Some(low), Some(high), Some(_)) = (low, high, domain.term()) else { return Ok(domain) };
        let count = (high - &low + 1_u32).max(BigInt::ZERO).to_usize().unwrap_or(usize::MAX);
        self.algebra.spend_tuples(count)?;
        let mut rows = MatrixRows::new(1);
        for offset in 0..count {
            rows.push(&[self.algebra.cells.integer(Bits::constant(&(&low + offset)))], Lit::TRUE);
        }
        // A value that is not an integer compares as 0, so it stays a candidate.
        let samples = self.algebra.samples(&domain)?;
        let others = samples.iter().filter(|(tuple, _)| !self.algebra.cells.is_integer(tuple[0]));
        others.for_each(|(tuple, _)| rows.push(tuple, Lit::TRUE));
        let range = rows.finish(&mut self.algebra.circuit).into();
        self.algebra.keep(&range, &domain, true)
    }

    /// If the test ties the variable to another expression: that expression, and how.
    fn limit_on(&self, var: VarId, test: ExprId, wanted: bool) -> Option<(ExprId, VarLimit)> {
        let is_var = |expr: ExprId| self.spec[expr].kind == ExprKind::Var(var);
        let is_number = |expr: ExprId| matches!(self.spec[expr].kind, ExprKind::SumOfSet(set) if is_var(set));
        match self.spec[test].kind {
            ExprKind::In(a, b) | ExprKind::Equal(a, b) if wanted && is_var(a) => Some((b, VarLimit::Member)),
            ExprKind::Equal(a, b) if wanted && is_var(b) => Some((a, VarLimit::Member)),
            ExprKind::Compare(comparison, a, b) if is_number(a) || is_number(b) => {
                let (below, above) = match (comparison, wanted) {
                    (Comparison::Equal, true) => (Some(0), Some(0)),
                    (Comparison::Equal, false) => return None,
                    (Comparison::Less, true) | (Comparison::GreaterOrEqual, false) => (None, Some(1)),
                    (Comparison::LessOrEqual, true) | (Comparison::Greater, false) => (None, Some(0)),
                    (Comparison::Greater, true) | (Comparison::LessOrEqual, false) => (Some(1), None),
                    (Comparison::GreaterOrEqual, true) | (Comparison::Less, false) => (Some(0), None),
                };
                Some(if is_number(a) {
                    (b, VarLimit::Range(below, above))
                } else {
                    (a, VarLimit::Range(above, below))
                })
            }
            _ => None,
        }
    }
}

enum VarLimit {
    Member,
    /// `Range(a, b)` means `other + a <= variable <= other - b`, where `None` gives no bound.
    Range(Option<u32>, Option<u32>),
}
