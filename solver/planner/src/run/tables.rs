//! Builds the tables that `plan/index.rs` plans, and collects the rows of a join into an array.
//!
//! The invariant is that the rows of each key are together, in ascending order and without duplicates.
//!
//! Before: the rows `k->2, j->5, k->1, k->2`. After: the key `k` has `[1, 2]`, and `j` has `[5]`.

use std::rc::Rc;
use std::sync::Arc;

use embee_state::{Deadline, StateValue};

use super::Worker;
use super::shared::{ArgValues, MemorySize, ThreadRc};
use super::worker::{EvalResult, slot, timed_out};
use crate::form::Origin;
use crate::numbering::Numbering;
use crate::plan::{Join, JoinTable};
use crate::sorting::{sort_rows, sort_rows_in_place};
use crate::stored::rows_at;

/// A table that took fewer steps is built again rather than cached.
const WORTH_CACHING: u64 = 64;
const CELLS_BETWEEN_CLOCK_READS: usize = 1 << 16;

pub struct JoinIndex {
    keys: Numbering,
    width: usize,
    /// Where each group's rows start, unless every group is one row.
    starts: Option<Vec<u32>>,
    cells: Vec<StateValue>,
}

impl MemorySize for JoinIndex {
    fn words(&self) -> usize {
        self.cells.len() + self.keys.len() * 3
    }
}

impl JoinIndex {
    #[inline]
    pub fn rows(&self, key: &[StateValue]) -> &[StateValue] {
        if key.is_empty() {
            return &self.cells;
        }
        match (self.keys.find(key), &self.starts) {
            (None, _) => &[],
            (Some(group), None) => &self.cells[group as usize * self.width..][..self.width],
            (Some(group), Some(starts)) => rows_at(&self.cells, self.width, starts, group as usize),
        }
    }

    /// `groups` has the group of each row of `cells`.
    fn grouped(
        keys: Numbering,
        width: usize,
        groups: &[u32],
        cells: Vec<StateValue>,
        deadline: Deadline,
    ) -> EvalResult<Self> {
        if keys.len() == groups.len() {
            return Ok(Self { keys, width, starts: None, cells });
        }
        let mut starts = vec![0; keys.len() + 2];
        groups.iter().for_each(|&group| starts[group as usize + 2] += 1);
        (1..starts.len()).for_each(|group| starts[group] += starts[group - 1]);
        let mut sorted = vec![StateValue::EMPTY; cells.len()];
        for (&group, row) in groups.iter().zip(cells.chunks_exact(width)) {
            let next = &mut starts[group as usize + 1];
            sorted[*next as usize * width..].iter_mut().zip(row).for_each(|(place, &cell)| *place = cell);
            *next += 1;
        }
        starts.pop();
        let (mut read, mut kept) = (0, 0);
        for end in &mut starts[1..] {
            let group = read..*end as usize * width;
            if group.start / CELLS_BETWEEN_CLOCK_READS != group.end / CELLS_BETWEEN_CLOCK_READS {
                deadline.check().map_err(timed_out)?;
            }
            let length =
                sort_rows_in_place(&mut sorted[group.clone()], width, deadline).map_err(timed_out)?;
            if read != kept {
                sorted.copy_within(read..read + length, kept);
            }
            (read, kept) = (group.end, kept + length);
            *end = (kept / width) as u32;
        }
        sorted.truncate(kept);
        Ok(Self { keys, width, starts: Some(starts), cells: sorted })
    }
}

pub struct TableState {
    args: ArgValues,
    index: ThreadRc<JoinIndex>,
    has_cached: bool,
}

impl Worker<'_> {
    /// The cells of a join's rows, in no order and perhaps with repeats.
    pub(super) fn cells(
        &mut self,
        join: &Join,
        args: &[StateValue],
        width: usize,
    ) -> EvalResult<Vec<StateValue>> {
        let (mut cells, limit) = (Vec::new(), self.shared.max_words());
        let (mut sort_at, mut sorted, deadline) = (limit / 4, Ok(()), self.shared.deadline);
        self.rows(join, args, &mut |row| {
            cells.extend(row.iter().copied());
            if cells.len() > sort_at {
                sorted = sort_rows(&mut cells, width, deadline);
                sort_at = sort_at.max(cells.len() * 2).min(limit + limit / 2);
            }
            sorted.is_ok() && cells.len() <= limit
        })?;
        sorted.map_err(timed_out)?;
        if cells.len() > limit { Err(self.too_large(Origin::Planner)) } else { Ok(cells) }
    }

    /// As [`Self::cells`], sorted and distinct.
    pub(super) fn sorted_cells(
        &mut self,
        join: &Join,
        args: &[StateValue],
        width: usize,
    ) -> EvalResult<Vec<StateValue>> {
        let mut cells = self.cells(join, args, width)?;
        sort_rows(&mut cells, width, self.shared.deadline).map_err(timed_out)?;
        Ok(cells)
    }

    #[inline]
    pub(super) fn index(
        &mut self,
        table: &JoinTable,
        args: &[StateValue],
    ) -> EvalResult<ThreadRc<JoinIndex>> {
        match self.tables.get(table.slot) {
            Some(Some(state)) if state.args.iter().eq(args) => Ok(state.index.clone()),
            _ => self.switch_index(table, args),
        }
    }

    fn switch_index(&mut self, table: &JoinTable, args: &[StateValue]) -> EvalResult<ThreadRc<JoinIndex>> {
        let (cache, before) = (&self.shared.indexes, self.steps);
        let mut has_cached = slot(&mut self.tables, table.slot).as_ref().is_none_or(|state| state.has_cached);
        let index = if args.is_empty() && !table.has_call {
            let allowance = self.stored.total as u64 * 4;
            let build = |worker: &mut Self| {
                worker.as_shared_work(allowance, |worker| worker.build_index(table, args))
            };
            cache.get_or_build(self, (table.id, args), false, build)?
        } else if let Some(cached) = has_cached.then(|| cache.peek(table.id, args)).flatten() {
            cached
        } else {
            let is_first = self.tables[table.slot].is_none();
            let index = Arc::new(self.build_index(table, args)?);
            let is_worth_caching = self.steps - before >= WORTH_CACHING;
            if is_worth_caching {
                cache.keep(table.id, args, &index, self.stored);
            }
            has_cached = is_worth_caching || (has_cached && !is_first);
            index
        };
        let index = Rc::new(index);
        self.tables[table.slot] = Some(TableState { args: args.into(), index: index.clone(), has_cached });
        Ok(index)
    }

    fn build_index(&mut self, table: &JoinTable, args: &[StateValue]) -> EvalResult<JoinIndex> {
        let (mut keys, width) = (Numbering::new(table.key_width), table.width);
        if table.key_width == 0 {
            return Ok(JoinIndex {
                keys,
                width,
                starts: None,
                cells: self.sorted_cells(&table.join, args, width)?,
            });
        }
        let (mut groups, mut cells, limit) = (Vec::new(), Vec::new(), self.shared.max_words());
        self.rows(&table.join, args, &mut |row| {
            let (key, rest) = row.split_at(table.key_width);
            groups.push(keys.intern(key).0);
            cells.extend(rest.iter().copied());
            cells.len() <= limit
        })?;
        if cells.len() > limit {
            return Err(self.too_large(Origin::Planner));
        }
        self.tick(groups.len())?;
        JoinIndex::grouped(keys, width, &groups, cells, self.shared.deadline)
    }
}
