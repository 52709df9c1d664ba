//! Past operators, each kept as the set of bindings for which it holds.
//!
//! The invariant is that the entry of `a since b` at a step is the bindings that satisfy `b` there, and those of
//! the entry before that satisfy `a`. No older step is read. For `(not close[f]) since open[f]`, the event
//! `open 7` adds the row `f = 7`, `close 7` removes it, and any other event leaves the entry as it is.

use std::cmp::Ordering;

use embee_spec::VarId;
use embee_state::{StateValue, Stop};
use smallvec::SmallVec;

use super::formulas::Guard;
use super::{Attempt, WindowEvaluator};
use crate::compile::{Claim, TableChange};
use crate::diagram::{Diagram, Equations, Rank, ValueId};
use crate::indexes::{IndexSettings, NamedSet, SetName};
use crate::meter::OutOfTime;
use crate::store::OracleStore;

/// A conjunction as the newest step leaves it.
#[derive(Default)]
struct Residue {
    /// The variables that its equations have given values.
    bound: SmallVec<[VarId; 4]>,
    /// The parts that are neither such equations nor plainly true.
    rest: SmallVec<[Claim; 4]>,
}

impl<'a> WindowEvaluator<'a> {
    fn named(&self, table: usize, rows: Diagram) -> NamedSet<'a> {
        NamedSet { name: SetName::Table(table), rows, ranks: self.program.exprs.table_ranks(table) }
    }

    fn slice(&mut self, set: NamedSet<'_>, known: &[(Rank, Option<ValueId>)]) -> Result<Diagram, OutOfTime> {
        let settings =
            IndexSettings { first_rank: self.program.exprs.first_rank(), steps: self.frames.len() };
        self.store.indexes.slice(&mut self.store.diagrams, set, known, settings)
    }

    /// The rows of a set that give some of its variables these ids. `None` if they are infinitely many.
    pub fn rows_with(
        &mut self,
        set: NamedSet<'_>,
        part: &[(Rank, ValueId)],
    ) -> Result<Option<Vec<Equations>>, OutOfTime> {
        let known: SmallVec<[_; 4]> = part.iter().map(|&(rank, id)| (rank, Some(id))).collect();
        let slice = self.slice(set, &known)?;
        let is_other = |rank: &Rank| part.iter().all(|(known, _)| known != rank);
        let others: SmallVec<[_; 4]> = set.ranks.iter().copied().filter(is_other).collect();
        let Some(rows) = self.store.diagrams.rows(slice, &others, usize::MAX) else { return Ok(None) };
        self.store.diagrams.meter.spend(rows.len())?;
        let completed = rows.into_iter().map(|ids| {
            let mut row: Equations = others.iter().copied().zip(ids).chain(part.iter().copied()).collect();
            row.sort_unstable();
            row
        });
        Ok(Some(completed.collect()))
    }

    /// A table's entry at the step of this age, for the values of those `vars` that have one.
    pub(super) fn read_table(&mut self, table: usize, age: usize, vars: &[VarId]) -> Attempt<Diagram> {
        let Some(step) = self.step.checked_sub(age) else { return Ok(Diagram::FALSE) };
        let entry = self.frames.entry(table, step)?;
        let mut known = SmallVec::<[_; 4]>::new();
        for &var in vars {
            if !self.value(var).is_empty() {
                known.push((self.program.exprs.rank(var), self.store.ids.find(self.value(var))));
            }
        }
        Ok(self.slice(self.named(table, entry), &known)?)
    }

    /// A table's entry for the newest step. The tables inside it must have theirs.
    pub fn next_entry(&mut self, index: usize) -> Result<Diagram, Stop> {
        if let Some(entry) = self.entry_by_change(index) {
            return Ok(entry);
        }
        let table = &self.program.tables[index];
        self.question(table.additions.whole.0, &[], self.frames.len() - 1, |this| {
            if table.age > this.step {
                return Ok(Diagram::FALSE);
            }
            let mut entry = match this.step {
                0 => Diagram::FALSE,
                step => this.frames.entry(index, step - 1)?,
            };
            if let Some(removals) = &table.removals {
                entry = this.apply(this.named(index, entry), removals, false)?;
            }
            let Some(best) = table.best else {
                return this.apply(this.named(index, entry), &table.additions, true);
            };
            let new = this.apply(this.named(index, Diagram::FALSE), &table.additions, true)?;
            Ok(this.with_best(this.named(index, entry), new, best)?)
        })
    }

    /// The set with the bindings of the change added, or else removed.
    fn apply(&mut self, set: NamedSet<'_>, change: &TableChange, is_member: bool) -> Attempt<Diagram> {
        let mut rows = set.rows;
        for conjunction in &change.alternatives {
            let mut residue = Residue::default();
            let is_possible = rows != Diagram::constant(is_member) && self.reduce(conjunction, &mut residue);
            let changed =
                is_possible.then(|| self.apply_residue(NamedSet { rows, ..set }, &residue, is_member));
            residue.bound.iter().for_each(|&var| self.bind(var, StateValue::EMPTY));
            rows = match changed {
                None => rows,
                Some(Ok(changed)) => changed,
                // An alternative that has no answer may not matter beside the others.
                Some(Err(halt)) if !halt.is_fatal() => {
                    let (formula, truth) = change.whole;
                    return Ok(self.among(set.rows.is(!is_member), (formula, !truth), None)?.is(!is_member));
                }
                Some(Err(halt)) => return Err(halt),
            };
        }
        Ok(rows)
    }

    /// Gives each variable the value that an equation such as `Root.file = f` demands. Returns false if a part
    /// is plainly false, as it is for most events.
    fn reduce(&mut self, conjunction: &[Claim], residue: &mut Residue) -> bool {
        for &(part, truth) in conjunction {
            match self.equation(part).filter(|_| truth) {
                Some((_, None)) => return false,
                Some((var, Some(value))) => {
                    self.bind(var, value);
                    residue.bound.push(var);
                }
                None => match self.at_a_glance(part) {
                    Some(holds) if holds != truth => return false,
                    Some(_) => {}
                    None => residue.rest.push((part, truth)),
                },
            }
        }
        true
    }

    fn apply_residue(&mut self, set: NamedSet<'_>, residue: &Residue, is_member: bool) -> Attempt<Diagram> {
        let mut row = Equations::new();
        for &var in &residue.bound {
            let value = self.value(var);
            row.push((self.program.exprs.rank(var), self.store.ids.intern(value)));
        }
        row.sort_unstable();
        let is_prefix = set.starts_with(row.iter().map(|&(rank, _)| rank));
        let mut rest = Diagram::TRUE;
        if !residue.rest.is_empty() {
            // The rest need be right only for the bindings that it could change.
            let known: SmallVec<[_; 4]> = row.iter().map(|&(rank, id)| (rank, Some(id))).collect();
            let changeable = match is_member && !is_prefix {
                true => Diagram::TRUE,
                false => self.slice(set, &known)?.is(!is_member),
            };
            if changeable == Diagram::FALSE {
                return Ok(set.rows);
            }
            let guard = Guard { set: changeable, outer: None };
            rest = self.all(residue.rest.iter().copied(), (changeable != Diagram::TRUE).then_some(&guard))?;
        }
        if !is_member
            && !is_prefix
            && rest == Diagram::TRUE
            && let Some(rows) = self.rows_with(set, &row)?
        {
            return Ok(rows.iter().fold(set.rows, |rows, row| self.store.diagrams.with(rows, row, false)));
        }
        Ok(self.store.diagrams.merge(set.rows, &row, rest, is_member)?)
    }

    /// The union of two sets, less the rows that the new ones make useless.
    fn with_best(
        &mut self,
        old: NamedSet<'_>,
        new: Diagram,
        (var, better): (VarId, Ordering),
    ) -> Result<Diagram, OutOfTime> {
        let (OracleStore { diagrams, ids, .. }, rank) = (&mut *self.store, self.program.exprs.rank(var));
        let universe = &self.frames.at(self.step).state.universe;
        let (mut kept, column) = (old.rows, old.ranks.partition_point(|&other| other < rank));
        let Some(rows) = diagrams.rows(new, old.ranks, usize::MAX) else { return diagrams.or(kept, new) };
        for row in rows {
            diagrams.meter.spend(1)?;
            let mut row: Equations = old.ranks.iter().copied().zip(row).collect();
            let mut others = row.iter().filter(|&&(other, _)| other != rank);
            let rivals = others.try_fold(kept, |set, &(rank, id)| diagrams.given(set, rank, Some(id)))?;
            let mut best = row[column].1;
            for rival in diagrams.rows(rivals, &[rank], usize::MAX).into_iter().flatten() {
                let (own, other) = (ids.value(best), ids.value(rival[0]));
                if own.is_comparable_with(other) {
                    let is_beaten = universe.order(other, own).then(better) == better;
                    row[column].1 = if is_beaten { std::mem::replace(&mut best, rival[0]) } else { rival[0] };
                    if row[column].1 != best {
                        kept = diagrams.with(kept, &row, false);
                    }
                }
            }
            row[column].1 = best;
            kept = diagrams.with(kept, &row, true);
        }
        Ok(kept)
    }
}
