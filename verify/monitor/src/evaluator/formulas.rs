//! Connectives and quantifiers, for all values of the open variables at once.
//!
//! A formula gives the diagram of the bindings under which it holds, which is just true or false if no
//! variable is open. The invariant is that the diagram is right for the bindings that its guards let through.
//!
//! For example, `all x: Int | once enter[x] implies x < 9` leaves `x` open. The premise is a table. It is the
//! guard of `x < 9`, which is therefore tried for the items that have entered, and for no other integer.

use embee_spec::{Decl, ExprId, ExprKind, Quantifier, with_stack};
use embee_state::{Answer, StateValue};
use smallvec::SmallVec;

use super::{Attempt, OracleHalt, RowCells, WindowEvaluator};
use crate::compile::{Claim, PastRead, Range};
use crate::diagram::Diagram;

/// A formula matters only for the bindings that are in all these sets.
pub(super) struct Guard<'g> {
    pub set: Diagram,
    pub outer: Guards<'g>,
}

pub(super) type Guards<'g> = Option<&'g Guard<'g>>;

impl WindowEvaluator<'_> {
    /// For a formula that has no open variable.
    pub(super) fn truth(&mut self, formula: ExprId) -> Attempt<bool> {
        Ok(self.formula(formula, None)? == Diagram::TRUE)
    }

    pub(super) fn formula(&mut self, formula: ExprId, guards: Guards<'_>) -> Attempt<Diagram> {
        if let Some(truth) = self.at_a_glance(formula) {
            return Ok(Diagram::constant(truth));
        }
        if self.is_closed(formula) {
            let own = |this: &mut Self| with_stack(|| this.own_formula(formula, None));
            return self
                .delegating(formula, own, |answer| Some(Diagram::constant(answer == Answer::Bool(true))));
        }
        match with_stack(|| self.own_formula(formula, guards)) {
            // A test may have no answer for just those values that its guards rule out.
            Err(halt)
                if guards.is_some()
                    && !matches!(&halt, OracleHalt::Stop(it) if **it == embee_state::Stop::Timeout) =>
            {
                self.within_guards(formula, guards)?.ok_or(halt)
            }
            outcome => outcome,
        }
    }

    /// The truth of a formula, if its first equation decides it. Most of a property is about other events than
    /// the newest, so this settles most formulas. `Root.op = "pay" and ...` is false at a `ship`.
    pub(super) fn at_a_glance(&self, mut formula: ExprId) -> Option<bool> {
        let (mut truth, mut decisive) = (true, None);
        loop {
            // Each turn goes down to the first operand, and notes which of its values decides the whole.
            let (operand, needed, gives) = match self.program.spec[formula].kind {
                ExprKind::Equal(a, b) => {
                    let is_equal = self.single(a)? == self.single(b)?;
                    return match decisive {
                        None => Some(is_equal == truth),
                        Some(whole) => (is_equal == truth).then_some(whole),
                    };
                }
                ExprKind::Not(a) => {
                    (formula, truth) = (a, !truth);
                    continue;
                }
                ExprKind::And(ref parts) if parts.len() == 1 => {
                    formula = parts[0];
                    continue;
                }
                ExprKind::And(ref parts) => (*parts.first()?, false, false),
                ExprKind::Implies(a, _) => (a, false, true),
                _ => return None,
            };
            decisive = Some(match decisive {
                None => gives == truth,
                Some(whole) => (gives == truth).then_some(whole)?,
            });
            (formula, truth) = (operand, needed);
        }
    }

    fn own_formula(&mut self, formula: ExprId, guards: Guards<'_>) -> Attempt<Diagram> {
        self.spend(1)?;
        let spec = &*self.program.spec;
        match spec[formula].kind {
            ExprKind::Not(a) => Ok(!self.formula(a, guards)?),
            ExprKind::And(ref parts) => self.all(parts.iter().map(|&part| (part, true)), guards),
            ExprKind::Or(ref parts) => Ok(!self.all(parts.iter().map(|&part| (part, false)), guards)?),
            ExprKind::Implies(a, b) => Ok(!self.all([(a, true), (b, false)].into_iter(), guards)?),
            ExprKind::Iff(a, b) => {
                let (a, b) = (self.formula(a, guards)?, self.formula(b, guards)?);
                Ok(self.store.diagrams.choice(a, b, !b)?)
            }
            ExprKind::If { condition, then, otherwise } => {
                let condition = self.formula(condition, guards)?;
                let then = self.among(condition, (then, true), guards)?;
                let otherwise = self.among(!condition, (otherwise, true), guards)?;
                Ok(self.store.diagrams.or(then, otherwise)?)
            }
            ExprKind::Call { func, .. } => match self.program.exprs[formula].past_read {
                Some(PastRead::Before) => self.formula(spec[func].body, guards),
                Some(PastRead::Entry { table, age, truth }) => {
                    Ok(self.read_table(table, age, &self.program.exprs[formula].free)?.is(truth))
                }
                None => self.split(formula),
            },
            ExprKind::Quantified {
                quantifier: quantifier @ (Quantifier::All | Quantifier::Some | Quantifier::No),
                ref decls,
                body,
            } => match self.some(decls, (body, quantifier != Quantifier::All), guards) {
                Err(OracleHalt::Beyond) => self.split(formula),
                found => Ok(found?.is(quantifier == Quantifier::Some)),
            },
            _ if self.is_closed(formula) => self.test(formula).map(Diagram::constant),
            _ => self.split(formula),
        }
    }

    /// The bindings in the set under which the claim is true.
    pub(super) fn among(
        &mut self,
        set: Diagram,
        (formula, truth): Claim,
        outer: Guards<'_>,
    ) -> Attempt<Diagram> {
        let holds = match set {
            Diagram::FALSE => return Ok(set),
            Diagram::TRUE => self.formula(formula, outer)?,
            _ => self.formula(formula, Some(&Guard { set, outer }))?,
        };
        Ok(self.store.diagrams.and(set, holds.is(truth))?)
    }

    /// A part that has no answer is tried again after the others, which may be its guards.
    pub(super) fn all(
        &mut self,
        claims: impl Iterator<Item = Claim>,
        guards: Guards<'_>,
    ) -> Attempt<Diagram> {
        let mut set = Diagram::TRUE;
        let mut doubts = Vec::new();
        for claim in claims {
            match self.among(set, claim, guards) {
                Ok(Diagram::FALSE) => return Ok(Diagram::FALSE),
                Ok(narrower) => set = narrower,
                Err(halt) if halt.is_fatal() => return Err(halt),
                Err(halt) => doubts.push((claim, set, halt)),
            }
        }
        while let Some(next) = doubts.iter().position(|&(_, tried, _)| tried != set) {
            let (claim, ..) = doubts.remove(next);
            match self.among(set, claim, guards) {
                Ok(narrower) => set = narrower,
                Err(halt) => doubts.insert(next, (claim, set, halt)),
            }
        }
        // What is beyond the window evaluator may still be false, so it is the first to be passed on.
        doubts.sort_by_key(|(.., halt)| !matches!(halt, OracleHalt::Beyond));
        doubts.into_iter().next().map_or(Ok(set), |(.., halt)| Err(halt))
    }

    /// The values of a variable, if its domain is not to be listed.
    fn open_range(&mut self, decl: &Decl, guards: Guards<'_>) -> Attempt<Option<Diagram>> {
        let exprs = &self.program.exprs;
        if decl.higher_order {
            return Err(OracleHalt::Beyond);
        }
        if !(exprs.is_endless(decl.var) && self.is_exact()) && self.is_closed(decl.domain) {
            return Ok(None);
        }
        self.with(decl.var, StateValue::EMPTY, |this| match exprs.range(decl).ok_or(OracleHalt::Beyond)? {
            Range::Endless => Ok(Some(Diagram::TRUE)),
            Range::Strings { table, age } => this.read_table(table, age, &[]).map(Some),
            Range::Member(test) => this.formula(test, guards).map(Some),
        })
    }

    /// The values in its range for which the variable's later variables can make the claim true.
    fn open_some(
        &mut self,
        range: Diagram,
        decls: &[Decl],
        body: Claim,
        outer: Guards<'_>,
    ) -> Attempt<Diagram> {
        let guard = Guard { set: range, outer };
        let found =
            self.with(decls[0].var, StateValue::EMPTY, |this| this.some(&decls[1..], body, Some(&guard)))?;
        Ok(self.store.diagrams.and(range, found)?)
    }

    /// Where some binding of the variables makes the claim true.
    fn some(&mut self, decls: &[Decl], body: Claim, guards: Guards<'_>) -> Attempt<Diagram> {
        let Some((decl, rest)) = decls.split_first() else {
            return Ok(self.formula(body.0, guards)?.is(body.1));
        };
        if let Some(range) = self.open_range(decl, guards)? {
            if rest.is_empty()
                && let Some(is_found) = self.by_extremes(decl.var, body)?
            {
                return Ok(Diagram::constant(is_found));
            }
            let found = self.open_some(range, decls, body, guards)?;
            return Ok(self.store.diagrams.exists(found, self.program.exprs.rank(decl.var))?);
        }
        let (mut any, mut doubt) = (Diagram::FALSE, None);
        let values = match self.updated_value(decl, body) {
            Some(values) => values,
            None => self.set(decl.domain)?.cells,
        };
        for value in values {
            self.spend(1)?;
            match self.with(decl.var, value, |this| this.some(rest, body, guards)) {
                Ok(found) => any = self.store.diagrams.or(any, found)?,
                Err(halt) if halt.is_fatal() || matches!(halt, OracleHalt::Beyond) => return Err(halt),
                Err(halt) => doubt = doubt.or(Some(halt)),
            }
            if any == Diagram::TRUE {
                return Ok(any);
            }
        }
        doubt.map_or(Ok(any), Err)
    }

    /// The size of `{ x: Int | body }` or its like, without a list of it. `None` for a domain that is listed anyway.
    pub(super) fn count(&mut self, decl: &Decl, body: ExprId) -> Attempt<Option<u32>> {
        let Some(range) = self.open_range(decl, None)? else { return Ok(None) };
        let members = self.open_some(range, std::slice::from_ref(decl), (body, true), None)?;
        self.store
            .diagrams
            .count(members, self.program.exprs.rank(decl.var))?
            .ok_or(OracleHalt::Beyond)
            .map(Some)
    }

    /// Up to `limit` bindings that make the claim true, laid end to end. No other variable may be open.
    pub(super) fn list(&mut self, decls: &[Decl], body: Claim, limit: usize) -> Attempt<RowCells> {
        let mut found = RowCells::new();
        self.extend(decls, 0, body, limit, &mut found).map(|()| found)
    }

    fn extend(
        &mut self,
        decls: &[Decl],
        bound: usize,
        body: Claim,
        limit: usize,
        found: &mut RowCells,
    ) -> Attempt<()> {
        let Some(decl) = decls.get(bound) else {
            if self.truth(body.0)? == body.1 {
                found.extend(decls.iter().map(|decl| self.value(decl.var)));
            }
            return Ok(());
        };
        let values = match self.open_range(decl, None)? {
            None => self.set(decl.domain)?.cells,
            Some(range) => {
                let fitting = self.open_some(range, &decls[bound..], body, None)?;
                let rows = self.store.diagrams.rows(fitting, &[self.program.exprs.rank(decl.var)], limit);
                rows.ok_or(OracleHalt::Beyond)?
                    .iter()
                    .map(|row| self.store.ids.value(row[0]))
                    .collect::<SmallVec<_>>()
            }
        };
        for value in values {
            if found.len() / decls.len() < limit {
                self.spend(1)?;
                self.with(decl.var, value, |this| this.extend(decls, bound + 1, body, limit, found))?;
            }
        }
        Ok(())
    }

    /// Visits every binding of variables whose domains can be listed.
    pub(super) fn for_each(
        &mut self,
        decls: &[Decl],
        visit: &mut dyn FnMut(&mut Self) -> Attempt<()>,
    ) -> Attempt<()> {
        let Some((decl, rest)) = decls.split_first() else { return visit(self) };
        let values = self.set(decl.domain)?.cells;
        values.into_iter().try_for_each(|value| self.with(decl.var, value, |this| this.for_each(rest, visit)))
    }
}
