//! Evaluates and explains quantified formulas.
//!
//! Each quantifier is treated as a count: `all x: S | p` says that no binding makes `p` false. One binding
//! explains a failed universal or a true existential. The opposite outcomes need every binding, and also the
//! reason that the domain has no other member.
//!
//! ```text
//! all x: S | p is false    a is in S, and p is false for a
//! all x: S | p is true     p is true for each member of S, and no other member matters
//! ```

use embee_spec::{Decl, ExprId, ExprKind, Multiplicity, Quantifier};
use embee_state::StateValue;

use super::formulas::evidence;
use super::presence::Origins;
use super::{CellOrigin, Opaque, Traced, Tracer};
use crate::region::{Tuple, ValueSet, everywhere};

/// A quantifier says how many bindings give its body a certain value.
fn as_count(quantifier: Quantifier) -> (Multiplicity, bool) {
    match quantifier {
        Quantifier::All => (Multiplicity::No, false),
        Quantifier::No => (Multiplicity::No, true),
        Quantifier::Some => (Multiplicity::Some, true),
        Quantifier::Lone => (Multiplicity::Lone, true),
        Quantifier::One => (Multiplicity::One, true),
    }
}

impl Tracer<'_> {
    /// Visits the bindings within the region, until `visit` gives false. Returns whether it never did.
    pub(super) fn each_binding(
        &mut self,
        decls: &[Decl],
        region: &[ValueSet],
        visit: &mut dyn FnMut(&mut Self) -> Traced<bool>,
    ) -> Traced<bool> {
        let Some((decl, later)) = decls.split_first() else { return visit(self) };
        if decl.higher_order {
            return Err(Opaque);
        }
        for row in self.rows(decl.domain, &region[..1])? {
            self.bind(decl.var, row[0]);
            if !self.each_binding(later, &region[1..], visit)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn binding(&self, decls: &[Decl]) -> Tuple {
        decls.iter().map(|decl| self.values[decl.var.index()]).collect()
    }

    pub(super) fn find(
        &mut self,
        decls: &[Decl],
        region: &[ValueSet],
        body: ExprId,
        wanted: bool,
        limit: usize,
    ) -> Traced<Vec<Tuple>> {
        let mut found = Vec::new();
        self.each_binding(decls, region, &mut |tracer| {
            if tracer.holds(body)? == wanted {
                found.push(tracer.binding(decls));
            }
            Ok(found.len() < limit)
        })?;
        Ok(found)
    }

    fn deciding(&mut self, quantifier: Quantifier, decls: &[Decl], body: ExprId) -> Traced<Vec<Tuple>> {
        let limit = if matches!(quantifier, Quantifier::Lone | Quantifier::One) { 2 } else { 1 };
        self.find(decls, &everywhere(decls.len()), body, as_count(quantifier).1, limit)
    }

    pub(super) fn quantified_holds(
        &mut self,
        quantifier: Quantifier,
        decls: &[Decl],
        body: ExprId,
    ) -> Traced<bool> {
        Ok(as_count(quantifier).0.allows(self.deciding(quantifier, decls, body)?.len()))
    }

    pub(super) fn explain_quantified(
        &mut self,
        quantifier: Quantifier,
        decls: &[Decl],
        body: ExprId,
    ) -> Traced<()> {
        let (multiplicity, counted) = as_count(quantifier);
        let found = self.deciding(quantifier, decls, body)?;
        let (staying, is_closed) = evidence(multiplicity, found.len());
        for row in &found[..staying] {
            let origins = self.explain_binding(decls, row)?;
            if staying > 1 {
                self.pin(&origins, row);
            }
            self.explain(body, counted)?;
        }
        if !is_closed {
            return Ok(());
        }
        self.explain_each(decls, &everywhere(decls.len()), Some((body, !counted)), &mut |tracer| {
            if found.contains(&tracer.binding(decls)) { Ok(()) } else { tracer.explain(body, !counted) }
        })
    }

    /// Binds the variables, and explains why their domains have these values.
    pub fn explain_binding(&mut self, decls: &[Decl], row: &[StateValue]) -> Traced<Origins> {
        let mut origins = Origins::new();
        for (decl, &value) in decls.iter().zip(row) {
            let origin = self.present(decl.domain, &[value])?.remove(0);
            self.bind(decl.var, value);
            origins.push(if let CellOrigin::IntTerm(term) = origin {
                self.terms.insert(decl.var, term.clone());
                CellOrigin::IntTerm(term)
            } else {
                CellOrigin::Constant
            });
        }
        Ok(origins)
    }

    /// Visits every binding within the region, and explains why no other one matters. A new binding
    /// would not matter if it gave the formula of `neutral` that value.
    pub(super) fn explain_each(
        &mut self,
        decls: &[Decl],
        region: &[ValueSet],
        neutral: Option<(ExprId, bool)>,
        visit: &mut dyn FnMut(&mut Self) -> Traced<()>,
    ) -> Traced<()> {
        let Some((decl, later)) = decls.split_first() else { return visit(self) };
        if decl.higher_order {
            return Err(Opaque);
        }
        let (outer, earlier_additions) =
            (self.innermost.replace(decl.var), self.grounds.clause.additions.len());
        let rows = self.at_most(decl.domain, &region[..1])?;
        if let Some(neutral) = neutral
            && later.is_empty()
        {
            self.excuse_new_objects(decl, neutral, earlier_additions)?;
        }
        for row in rows {
            self.bind(decl.var, row[0]);
            self.explain_each(later, &region[1..], neutral, visit)?;
        }
        self.innermost = outer;
        Ok(())
    }

    /// When a variable ranges over a whole signature, the grounds would say that no object is created, and
    /// every such clause could be met by the same creation. Where a new object with no tuples would not
    /// change the outcome, this records the reason for that instead, so the clauses name different tuples.
    fn excuse_new_objects(&mut self, decl: &Decl, (body, value): (ExprId, bool), since: usize) -> Traced<()> {
        if self.has_generic || !matches!(self.kind(decl.domain), ExprKind::Sig(_)) {
            return Ok(());
        }
        self.has_generic = true;
        for (table, region) in self.grounds.clause.additions.split_off(since) {
            let creates = |supply: &&crate::state::SpareSupply| {
                supply.is_object && supply.sig.is_some_and(|sig| sig.index() == table)
            };
            let generic = self.space.supplies.iter().find(creates).map(|supply| supply.generic());
            generic.into_iter().for_each(|generic| self.bind(decl.var, generic));
            if generic.is_some() && self.holds(body)? == value {
                self.explain(body, value)?;
            } else {
                self.grounds.clause.additions.push((table, region));
            }
        }
        self.has_generic = false;
        Ok(())
    }
}
