//! Quantifiers, comprehensions and sums.

use std::cell::Cell;

use embee_spec::{Decl, ExprId, Quantifier};
use num_bigint::BigInt;

use crate::Reference;
use crate::family::TupleFamily;
use crate::halt::{Evaluated, Halt, INFINITE, TOO_LARGE};
use crate::integer_search::{bisect, trim};
use crate::interval::Interval;
use crate::scope::EvalScope;
use crate::search::{Flow, attempt};
use crate::set::Set;
use crate::table::{MAX_CELLS, TupleTable};
use crate::term::EvalTerm;

impl Reference<'_> {
    pub(crate) fn quantified(
        &self,
        quantifier: Quantifier,
        decls: &[Decl],
        body: ExprId,
        scope: &EvalScope,
    ) -> Evaluated<bool> {
        let wanted = quantifier != Quantifier::All;
        let enough = if matches!(quantifier, Quantifier::Lone | Quantifier::One) { 2 } else { 1 };
        let mut found = 0;
        let _ = self.search(decls, scope, &|scope| Ok(self.formula(body, scope)? == wanted), &mut |_| {
            found += 1;
            Ok(if found < enough { Flow::Continue(()) } else { Flow::Break(()) })
        })?;
        Ok(match quantifier {
            Quantifier::All | Quantifier::No => found == 0,
            Quantifier::Some | Quantifier::One => found == 1,
            Quantifier::Lone => found <= 1,
        })
    }

    pub(crate) fn sum(&self, decls: &[Decl], body: ExprId, scope: &EvalScope) -> Evaluated<EvalTerm> {
        // A binding is visited straight after its test, which leaves the summand here.
        let summand = Cell::new(BigInt::ZERO);
        let is_nonzero = |scope: &EvalScope| {
            let EvalTerm::Int(number) = self.term(body, scope)? else { return Err(Halt::Indefinite) };
            let is_nonzero = number != BigInt::ZERO;
            summand.set(number);
            Ok(is_nonzero)
        };
        let mut total = BigInt::ZERO;
        let _ = self.search(decls, scope, &is_nonzero, &mut |_| {
            total += summand.take();
            Ok(Flow::Continue(()))
        })?;
        Ok(self.wrapped(total))
    }

    pub(crate) fn comprehension(
        &self,
        decls: &[Decl],
        body: ExprId,
        scope: &EvalScope,
    ) -> Evaluated<EvalTerm> {
        if let [decl] = decls {
            return self.selection(*decl, body, scope).map(EvalTerm::Set);
        }
        let mut cells = Vec::new();
        let _ = self.search(decls, scope, &|scope| self.formula(body, scope), &mut |found| {
            cells.extend(found.row(decls)?);
            if cells.len() > MAX_CELLS { Err(TOO_LARGE) } else { Ok(Flow::Continue(())) }
        })?;
        Ok(EvalTerm::Set(TupleTable::new(decls.len(), cells).into()))
    }

    /// A comprehension of one variable, which may keep infinitely many integers: `{i: Int | i > 0}`.
    fn selection(&self, decl: Decl, body: ExprId, scope: &EvalScope) -> Evaluated<Set> {
        let (listed, intervals) = self.set(decl.domain, scope)?.members(self.universe);
        let mut cells = Vec::new();
        for &member in listed.cells() {
            if self.formula(body, &scope.bind_value(decl.var, member))? {
                cells.push(member);
            }
        }
        let mut kept = Vec::new();
        let mut settle = |part: &Interval| {
            let truth = match part.as_point() {
                Some(number) => {
                    Some(self.formula(body, &scope.bind_value(decl.var, self.universe.integer(number)))?)
                }
                None => {
                    attempt(self.formula(body, &scope.tentatively().bind(decl.var, self.some_member(part)?)))?
                }
            };
            if truth == Some(true) {
                kept.push(part.clone());
            }
            Ok(truth.is_some())
        };
        for interval in intervals {
            let middle = trim(&interval, &mut settle)?.ok_or(INFINITE)?;
            let _ = bisect(middle, |part| Ok(settle(part)?.then_some(Flow::Continue(()))))?;
        }
        let families = Interval::merged(kept);
        Set::from(TupleTable::new(1, cells))
            .with(families.iter().map(TupleFamily::of_interval), self.universe)
    }
}
