//! Past operators, each kept as the set of bindings for which it holds.
//!
//! The entry of `a since b` at a step is the bindings that satisfy `b` there, and those of the entry before that
//! satisfy `a`. No older step is read. For `(not close[f]) since open[f]`, the event `open 7` adds the row
//! `f = 7`, `close 7` removes it, and any other event leaves the entry as it is.

use std::cmp::Ordering;

use embee_spec::{ExprId, ExprKind, VarId};
use embee_state::Stop;
use smallvec::SmallVec;

use super::{Oracle, Outcome, Store};
use crate::compile::Table;
use crate::diagram::{Diagram, Id, Rank};

type Equations = SmallVec<[(Rank, Id); 4]>;

impl Oracle<'_> {
    /// A table's entry at the step of this age, for the values of those `vars` that have one.
    pub(super) fn recall(&mut self, table: usize, age: usize, vars: &[VarId]) -> Outcome<Diagram> {
        let Some(step) = self.step.checked_sub(age) else { return Ok(Diagram::FALSE) };
        let mut entry = self.frames.entry(table, step)?;
        for &var in vars {
            let value = self.value(var);
            if !value.is_empty() {
                entry = self.store.diagrams.given(
                    entry,
                    self.program.exprs.rank(var),
                    self.store.ids.find(value),
                );
            }
        }
        Ok(entry)
    }

    /// A table's entry for the newest step. The tables inside it must have theirs.
    pub fn next_entry(&mut self, table: usize) -> Result<Diagram, Stop> {
        let Table { meanwhile, goal, age, best, ref vars } = self.program.tables[table];
        self.question(goal.0, &[], self.frames.len() - 1, |this| {
            if age > this.step {
                return Ok(Diagram::FALSE);
            }
            let mut entry = this.recall(table, 1, &[])?;
            if let Some((formula, truth)) = meanwhile {
                entry = this.without(entry, (formula, !truth))?;
            }
            let Some(best) = best else { return Ok(!this.without(!entry, goal)?) };
            let new = !this.without(Diagram::TRUE, goal)?;
            Ok(this.with_best(entry, new, vars, best))
        })
    }

    /// The union of two sets, less the rows that the new ones make useless.
    fn with_best(
        &mut self,
        mut old: Diagram,
        new: Diagram,
        vars: &[VarId],
        (var, better): (VarId, Ordering),
    ) -> Diagram {
        let (Store { diagrams, ids, .. }, exprs) = (&mut *self.store, &self.program.exprs);
        let universe = &self.frames.at(self.step).state.universe;
        let mut ranks: SmallVec<[_; 4]> = vars.iter().map(|&var| exprs.rank(var)).collect();
        ranks.sort_unstable();
        let column = ranks.partition_point(|&rank| rank < exprs.rank(var));
        let Some(rows) = diagrams.rows(new, &ranks, usize::MAX) else { return diagrams.or(old, new) };
        for row in rows {
            let mut row: Equations = ranks.iter().copied().zip(row).collect();
            let others = row.iter().filter(|&&(rank, _)| rank != ranks[column]);
            let rivals = others.fold(old, |set, &(rank, id)| diagrams.given(set, rank, Some(id)));
            let mut best = row[column].1;
            for rival in diagrams.rows(rivals, &[ranks[column]], usize::MAX).into_iter().flatten() {
                let (own, other) = (ids.value(best), ids.value(rival[0]));
                if own.is_comparable_with(other) {
                    let is_beaten = universe.order(other, own) == better;
                    row[column].1 = if is_beaten { std::mem::replace(&mut best, rival[0]) } else { rival[0] };
                    old = diagrams.with(old, &row, false);
                }
            }
            row[column].1 = best;
            old = diagrams.with(old, &row, true);
        }
        old
    }

    /// The set without the bindings that give the formula this truth.
    fn without(&mut self, set: Diagram, (formula, truth): (ExprId, bool)) -> Outcome<Diagram> {
        let mut row = Equations::new();
        match self.as_row(formula, truth, &mut row) {
            Some(false) => Ok(set),
            Some(true) => Ok(self.store.diagrams.with(set, &row, false)),
            None => self.among(set, (formula, !truth), None),
        }
    }

    /// If the claim is only equations, as that of an event mostly is: whether a binding can make it true. That
    /// binding is added to `row`, so that no diagram has to be made of it.
    fn as_row(&mut self, formula: ExprId, truth: bool, row: &mut Equations) -> Option<bool> {
        match self.program.spec[formula].kind {
            ExprKind::Not(a) => self.as_row(a, !truth, row),
            ExprKind::And(ref parts) if truth || parts.len() == 1 => {
                for &part in parts {
                    if !self.as_row(part, truth, row)? {
                        return Some(false);
                    }
                }
                Some(true)
            }
            _ if self.is_closed(formula) => self.at_a_glance(formula).map(|holds| holds == truth),
            _ => {
                let (var, value) = self.equation(formula).filter(|_| truth)?;
                let Some(value) = value else { return Some(false) };
                let rank = self.program.exprs.rank(var);
                let place = row.binary_search_by_key(&rank, |&(rank, _)| rank).err()?;
                row.insert(place, (rank, self.store.ids.intern(value)));
                Some(true)
            }
        }
    }
}
