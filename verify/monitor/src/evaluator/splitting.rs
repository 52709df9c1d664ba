//! Works out a test with open variables, by cases.
//!
//! The values in a variable's anchors are tried one by one, and a fresh value is tried for all the others. The
//! invariant, which [`crate::compile::VarUse`] establishes, is that those others all fare alike. So `j.phase = Done` is
//! tried for each job that has a phase, and once for an object that has none. A test with no anchors is tried for
//! the values that its guards let through, if those are finitely many.

use embee_spec::{ExprId, ExprKind, VarId};
use embee_state::StateValue;

use super::formulas::Guards;
use super::{Attempt, OracleHalt, RowCells, WindowEvaluator};
use crate::atoms::FRESH;
use crate::compile::{Anchor, VarUse};
use crate::diagram::{Diagram, Infinite, RowCursor};

impl WindowEvaluator<'_> {
    /// For `x = e`, where `x` is open and `e` is simple: `x`, and the member of `e` if `x` can be that.
    pub(super) fn equation(&self, test: ExprId) -> Option<(VarId, Option<StateValue>)> {
        let ExprKind::Equal(a, b) = self.program.spec[test].kind else { return None };
        [(b, a), (a, b)].into_iter().find_map(|(side, other)| match self.program.spec[side].kind {
            ExprKind::Var(var) if self.value(var).is_empty() => {
                let value = Some(self.single(other)?)
                    .filter(|&it| !it.is_empty() && self.program.exprs.admits(var, it));
                // A fresh value here stands for many values, which only the general case can tell apart.
                (value != Some(StateValue::atom(FRESH))).then_some((var, value))
            }
            _ => None,
        })
    }

    fn point(&mut self, var: VarId, value: StateValue) -> Diagram {
        let id = self.store.ids.intern(value);
        self.store.diagrams.point(self.program.exprs.rank(var), id)
    }

    pub(super) fn split(&mut self, test: ExprId) -> Attempt<Diagram> {
        if let Some((var, value)) = self.equation(test) {
            return Ok(value.map_or(Diagram::FALSE, |value| self.point(var, value)));
        }
        let (var, values) = self.cases(test)?;
        let case = |this: &mut Self, value| {
            this.with(var, value, |this| {
                if this.is_closed(test) { this.formula(test, None) } else { this.split(test) }
            })
        };
        let usual = case(self, StateValue::atom(FRESH))?;
        let mut whole = usual;
        for value in values.into_iter().filter(|&value| self.program.exprs.admits(var, value)) {
            self.spend(1)?;
            match case(self, value)? {
                own if own == usual => {}
                own @ (Diagram::TRUE | Diagram::FALSE) => {
                    let row = [(self.program.exprs.rank(var), self.store.ids.intern(value))];
                    whole = self.store.diagrams.merge(whole, &row, Diagram::TRUE, own == Diagram::TRUE)?;
                }
                own => {
                    let point = self.point(var, value);
                    whole = self.store.diagrams.choice(point, own, whole)?;
                }
            }
        }
        Ok(whole)
    }

    /// An open variable, with the values for which the test may be otherwise than for a fresh value.
    fn cases(&mut self, test: ExprId) -> Attempt<(VarId, RowCells)> {
        let exprs = &self.program.exprs;
        let uses = exprs[test].free.iter().copied().zip(exprs.uses(&self.program.spec, test));
        let open: Vec<_> = uses.filter(|&(var, _)| self.value(var).is_empty()).collect();
        for &(var, used) in &open {
            match used {
                VarUse::Anchored(anchors) if anchors.iter().all(|anchor| self.is_closed(anchor.relation)) => {
                    let mut values = RowCells::new();
                    for &Anchor { relation, column } in anchors {
                        let rows = self.set(relation)?;
                        match column {
                            Some(column) => values.extend(rows.tuples().map(|tuple| tuple[column])),
                            None => values.extend(rows.cells),
                        }
                    }
                    values.sort_unstable();
                    values.dedup();
                    return Ok((var, values));
                }
                VarUse::Object if open.len() == 1 => {
                    let atoms =
                        (0..self.frames.at(self.step).state.universe.atom_count()).map(StateValue::atom);
                    // Another variable may hold a tombstone, which is no atom in use.
                    let others = exprs[test].free.iter().map(|&other| self.value(other));
                    return Ok((var, atoms.chain(others.filter(|it| it.as_atom().is_some())).collect()));
                }
                _ => {}
            }
        }
        Err(OracleHalt::Beyond)
    }

    /// The formula for the values that the guards let through. `None` if those are infinitely many.
    pub(super) fn within_guards(
        &mut self,
        formula: ExprId,
        mut guards: Guards<'_>,
    ) -> Attempt<Option<Diagram>> {
        let exprs = &self.program.exprs;
        let mut open = exprs[formula].free.clone();
        open.retain(|&var| self.value(var).is_empty());
        let ranks: Vec<_> = open.iter().map(|&var| exprs.rank(var)).collect();
        let mut wanted = Diagram::TRUE;
        while let Some(guard) = guards {
            (wanted, guards) = (self.store.diagrams.and(wanted, guard.set)?, guard.outer);
        }
        let mut rows = RowCursor::new(self.store.diagrams.projected(wanted, &ranks)?, &ranks);
        // Nearly all will be alike, so only the exceptions are noted.
        let (mut usual, mut exceptions) = (None, Diagram::FALSE);
        loop {
            let row = match self.store.diagrams.next_row(&mut rows) {
                Ok(Some(row)) => row,
                Ok(None) => return Ok(Some(exceptions.is(usual != Some(true)))),
                Err(Infinite) => return Ok(None),
            };
            self.spend(1)?;
            open.iter().zip(&row).for_each(|(&var, &id)| self.bind(var, self.store.ids.value(id)));
            let truth = self.truth(formula);
            open.iter().for_each(|&var| self.bind(var, StateValue::EMPTY));
            let truth = truth?;
            if truth != *usual.get_or_insert(truth) {
                let row: Vec<_> = ranks.iter().copied().zip(row).collect();
                exceptions = self.store.diagrams.with(exceptions, &row, true);
            }
        }
    }
}
