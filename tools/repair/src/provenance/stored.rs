//! Evaluates and explains the leaves of an expression: signatures, fields and Alloy's constants.
//!
//! This is where facts about tuples become parts of a conflict clause:
//!
//! ```text
//! the value rests on          the clause gets
//! an original tuple           its removal, as a way to meet the clause
//! a tuple the draft added     that addition, as a premise
//! an empty region             the additions in it, as ways to meet the clause
//! a tuple the draft removed   that removal, as a premise
//! ```

use embee_spec::{Constant, SigId};
use embee_state::{Integers, StateValue, Unpacked};

use super::presence::Origins;
use super::{CellOrigin, Opaque, Traced, Tracer};
use crate::integers::IntTerm;
use crate::region::{Region, Tuple, ValueSet, covers, everywhere, with_column};
use crate::state::{DraftChange, Row, TableId, TableRole};

impl Tracer<'_> {
    pub(super) fn table_rows(
        &mut self,
        table: TableId,
        region: &[ValueSet],
        rows: &mut Vec<Tuple>,
    ) -> Traced<()> {
        if self.space.tables[table].role == TableRole::Open {
            return Err(Opaque);
        }
        let stored = &self.draft.tables[table];
        let visit = |row| rows.extend(stored.is_live(row).then(|| Tuple::from_slice(stored.tuple(row))));
        self.spend(stored.scan(region, visit))
    }

    pub(super) fn sig_rows(&mut self, sig: SigId, region: &[ValueSet]) -> Traced<Vec<Tuple>> {
        if self.is_mentioned(sig) {
            return self.mentioned_rows(Some(sig), &region[0]);
        }
        let mut rows = Vec::new();
        self.space.tables_of(sig).try_for_each(|table| self.table_rows(table, region, &mut rows))?;
        Ok(rows)
    }

    pub(super) fn is_mentioned(&self, sig: SigId) -> bool {
        self.space.tables[sig.index()].role == TableRole::Mentioned
    }

    fn mentioned_rows(&mut self, sig: Option<SigId>, values: &ValueSet) -> Traced<Vec<Tuple>> {
        let mut members = values.listed().map_or_else(|| self.draft.mentioned(sig), <[StateValue]>::to_vec);
        self.spend(members.len())?;
        let is_held =
            |value: StateValue| self.draft.mentions(value) > 0 || self.space.literals.contains(&value);
        members
            .retain(|&value| values.contains(value) && self.value_kind(value) == Some(sig) && is_held(value));
        Ok(members.into_iter().map(|value| Tuple::from_slice(&[value])).collect())
    }

    /// For a value that exists by being held: its signature, or `None` for a string.
    fn value_kind(&self, value: StateValue) -> Option<Option<SigId>> {
        if let Some((supply, _)) = self.space.spare(value) {
            return Some(&self.space.supplies[supply])
                .filter(|supply| !supply.is_object)
                .map(|supply| supply.sig);
        }
        let holds = |&sig: &SigId| self.is_mentioned(sig) && self.space.original[sig].contains(&[value]);
        if matches!(value.unpack(), Unpacked::Text(_)) {
            Some(None)
        } else {
            self.space.spec.top_level_sigs().find(holds).map(Some)
        }
    }

    fn exists(&self, value: StateValue) -> bool {
        let is_held = || self.draft.mentions(value) > 0 || self.space.literals.contains(&value);
        value.is_integer()
            || self.draft.object(value).is_some()
            || (self.value_kind(value).is_some() && is_held())
    }

    pub(super) fn constant_rows(&mut self, constant: Constant, region: &[ValueSet]) -> Traced<Vec<Tuple>> {
        let keep = |values: &ValueSet, is_kept: &dyn Fn(StateValue) -> bool| -> Traced<Vec<Tuple>> {
            let kept = values.listed().ok_or(Opaque)?.iter().copied().filter(|&value| is_kept(value));
            Ok(kept.map(|value| std::iter::repeat_n(value, region.len()).collect()).collect())
        };
        let is_natural = |value| self.universe.as_integer(value).is_some_and(|number| number >= 0.into());
        match constant {
            Constant::None => Ok(Vec::new()),
            Constant::String => self.mentioned_rows(None, &region[0]),
            Constant::Univ => keep(&region[0], &|value| self.exists(value)),
            Constant::Iden => keep(&region[0].intersection(&region[1]), &|value| self.exists(value)),
            Constant::Decimal | Constant::Instant => Err(Opaque),
            Constant::Int => keep(&region[0], &StateValue::is_integer),
            _ if self.space.original.integers != Integers::Exact => Err(Opaque),
            Constant::IntMin | Constant::IntMax => Ok(Vec::new()),
            Constant::SeqInt => keep(&region[0], &is_natural),
            Constant::IntNext => self.successors(region),
        }
    }

    fn successors(&self, region: &[ValueSet]) -> Traced<Vec<Tuple>> {
        let (listed, step) = region[0]
            .listed()
            .map(|from| (from, 0))
            .or(region[1].listed().map(|to| (to, -1)))
            .ok_or(Opaque)?;
        let numbers = listed.iter().filter_map(|&value| self.universe.as_integer(value));
        let pairs = numbers.map(|n| {
            [step, step + 1].iter().map(|&step: &i32| self.universe.integer(&(&n + step))).collect()
        });
        Ok(pairs.filter(|pair: &Tuple| covers(region, pair)).collect())
    }

    pub(super) fn present_in_table(&mut self, table: TableId, tuple: &[StateValue]) -> Traced<Origins> {
        let row = self.draft.tables[table].starting_with(tuple).next().ok_or(Opaque)?;
        Ok(self.present_row(table, row))
    }

    pub(super) fn present_row(&mut self, table: TableId, row: Row) -> Origins {
        let tuple = self.draft.tables[table].tuple(row);
        let mut origins: Origins = tuple.iter().map(|_| CellOrigin::Constant).collect();
        if let Some(holes) = self.hole_rows.get(&(table, row)) {
            self.grounds.reads_holes = true;
            holes.iter().for_each(|&hole| {
                origins[self.draft.holes[hole].column] = CellOrigin::IntTerm(IntTerm::Hole(hole))
            });
        } else if self.draft.tables[table].is_original(row) {
            self.grounds.clause.removals.push((table, row));
        } else {
            self.grounds.clause.premises.push(DraftChange::Add(table, Tuple::from_slice(tuple)));
        }
        origins
    }

    pub(super) fn present_in_sig(&mut self, sig: SigId, value: StateValue) -> Traced<Origins> {
        if self.is_mentioned(sig) {
            return self.present_in_universe(value);
        }
        let holds = |&table: &TableId| self.draft.tables[table].starting_with(&[value]).next().is_some();
        let table = self.space.tables_of(sig).find(holds).ok_or(Opaque)?;
        self.present_in_table(table, &[value])
    }

    pub(super) fn present_in_universe(&mut self, value: StateValue) -> Traced<Origins> {
        if value.is_integer() {
            return Ok([CellOrigin::AnyInteger].into_iter().collect());
        }
        if !self.space.literals.contains(&value) {
            let (table, row) = self.draft.object(value).or_else(|| self.holder(value)).ok_or(Opaque)?;
            self.present_row(table, row);
        }
        Ok([CellOrigin::Constant].into_iter().collect())
    }

    /// A live tuple of a field that holds the value.
    fn holder(&self, value: StateValue) -> Option<(TableId, Row)> {
        self.value_columns().find_map(|(table, column)| {
            let stored = &self.draft.tables[table];
            Some((table, *stored.with(column, value).iter().find(|&&row| stored.is_live(row))?))
        })
    }

    /// The columns of fields in which values count as held.
    fn value_columns(&self) -> impl Iterator<Item = (TableId, usize)> {
        let tables =
            self.space.field_tables().filter(|&table| self.space.tables[table].role == TableRole::Tuples);
        tables
            .flat_map(|table| (1..self.space.tables[table].columns.len()).map(move |column| (table, column)))
    }

    pub(super) fn absent_in_table(&mut self, table: TableId, region: &[ValueSet]) -> Traced<()> {
        let (stored, premises) = (&self.draft.tables[table], &mut self.grounds.clause.premises);
        if self.space.tables[table].role == TableRole::Open {
            return Err(Opaque);
        }
        let work = stored.scan(region, |row| {
            if !stored.is_live(row) {
                premises.push(DraftChange::Remove(table, row));
            }
        });
        self.spend(work)?;
        self.keep_holes_out(table, region)?;
        if !self.space.tables[table].is_fixed {
            self.grounds.clause.additions.push((table, region.iter().cloned().collect()));
        }
        Ok(())
    }

    /// A tuple with holes may be outside the region only because of their values.
    fn keep_holes_out(&mut self, table: TableId, region: &[ValueSet]) -> Traced<()> {
        let draft = self.draft;
        self.spend(draft.holes.len() / 16)?;
        for (index, hole) in draft.holes.iter().enumerate().filter(|(_, hole)| hole.table == table) {
            let tuple = draft.tables[table].tuple(hole.row);
            let is_hole =
                |column| self.hole_rows[&(table, hole.row)].iter().any(|&h| draft.holes[h].column == column);
            let is_near = (0..tuple.len()).all(|c| self.space.admits(&region[c], tuple[c]) || is_hole(c));
            if is_near && !region[hole.column].contains(tuple[hole.column]) {
                self.keep_out(&IntTerm::Hole(index), tuple[hole.column], &region[hole.column]);
            }
        }
        Ok(())
    }

    pub(super) fn absent_in_sig(&mut self, sig: SigId, region: &[ValueSet]) -> Traced<()> {
        if self.is_mentioned(sig) {
            return self.absent_from_fields(Some(sig), &region[0]);
        }
        self.space.tables_of(sig).try_for_each(|table| self.absent_in_table(table, region))
    }

    /// No field holds one of these strings, or these values of a signature.
    fn absent_from_fields(&mut self, sig: Option<SigId>, values: &ValueSet) -> Traced<()> {
        let is_of_kind = |&value: &StateValue| self.value_kind(value) == Some(sig);
        let values = values
            .listed()
            .map_or(values.clone(), |all| ValueSet::only(all.iter().copied().filter(is_of_kind).collect()));
        let may_hold = |&(table, column): &(TableId, usize)| {
            let domain = &self.space.tables[table].columns[column];
            domain.supplies.iter().any(|&supply| self.space.supplies[supply].sig == sig)
                || (sig.is_none() && domain.values.last().is_some_and(is_of_kind))
        };
        for (table, column) in self.value_columns().filter(may_hold).collect::<Vec<_>>() {
            let region: Region =
                with_column(&everywhere(self.space.tables[table].columns.len()), column, values.clone());
            if !values.is_empty() {
                self.absent_in_table(table, &region)?;
            }
        }
        Ok(())
    }

    pub(super) fn absent_in_constant(&mut self, constant: Constant, region: &[ValueSet]) -> Traced<()> {
        let values = match constant {
            Constant::String => return self.absent_from_fields(None, &region[0]),
            Constant::Univ => region[0].clone(),
            Constant::Iden => region[0].intersection(&region[1]),
            _ => return Ok(()),
        };
        if values.is_empty() {
            return Ok(());
        }
        self.absent_from_fields(None, &values)?;
        self.space
            .spec
            .top_level_sigs()
            .try_for_each(|sig| self.absent_in_sig(sig, std::slice::from_ref(&values)))
    }

    /// Grounds that rest on all that these tables hold and lack.
    pub fn rest_on_everything(&mut self, tables: &[TableId]) {
        let draft = self.draft;
        for &table in tables.iter().filter(|&&table| !self.space.tables[table].is_fixed) {
            for row in draft.tables[table].live_rows() {
                let origins = self.present_row(table, row);
                self.pin(&origins, draft.tables[table].tuple(row));
            }
            let is_removal =
                |change: &&DraftChange| matches!(change, DraftChange::Remove(of, _) if *of == table);
            self.grounds.clause.premises.extend(draft.changes().iter().filter(is_removal).cloned());
            self.grounds.clause.additions.push((table, everywhere(self.space.tables[table].columns.len())));
        }
    }
}
