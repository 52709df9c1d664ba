//! Follows the references among records, in the order in which a whole walk meets their objects.

use super::record::{RecordIndex, Referent, ScanPlace, ShadowKey};
use super::table::RecordTable;
use crate::cpython::{PyAddress, PyResult, Strong};

/// A breadth-first search. A record's children are found only after it has been given out, so it may be rewritten.
pub struct RecordSearch {
    pub order: Vec<RecordIndex>,
    is_met: Vec<bool>,
    given: usize,
}

impl RecordSearch {
    pub fn new(table: &RecordTable, starts: impl IntoIterator<Item = RecordIndex>) -> Self {
        let mut search = Self { order: Vec::new(), is_met: vec![false; table.limit()], given: 0 };
        starts.into_iter().for_each(|start| search.meet(table, start));
        search
    }

    pub fn has_met(&self, index: RecordIndex) -> bool {
        self.is_met.get(index as usize) == Some(&true)
    }

    fn meet(&mut self, table: &RecordTable, index: RecordIndex) {
        if self.has_met(index) {
            return;
        }
        self.is_met.resize(table.limit(), false);
        self.is_met[index as usize] = true;
        self.order.push(index);
        // A value is part of its holder's text, so its objects come in its place.
        if table[index].number == 0 {
            table[index].children().for_each(|child| self.meet(table, child));
        }
    }

    pub fn next(&mut self, table: &RecordTable) -> Option<RecordIndex> {
        let latest = self.given.checked_sub(1).map(|at| &table[self.order[at]]);
        if let Some(latest) = latest.filter(|record| record.number != 0) {
            let statics = table.classes[latest.class as usize].statics;
            statics.into_iter().chain(latest.children()).for_each(|child| self.meet(table, child));
        }
        let next = self.order.get(self.given).copied();
        self.given += usize::from(next.is_some());
        next
    }

    pub fn finished(mut self, table: &RecordTable) -> Self {
        while self.next(table).is_some() {}
        self
    }
}

impl RecordTable {
    /// The record from which all is reached that the object at an address leads to.
    pub fn start_at(&self, address: PyAddress) -> Option<RecordIndex> {
        self.listed(ShadowKey::Value(address)).or_else(|| self.listed(ShadowKey::Object(address)))
    }

    /// The records of the objects that some records reach.
    pub fn objects_from(&self, starts: impl IntoIterator<Item = RecordIndex>) -> Vec<RecordIndex> {
        let mut order = RecordSearch::new(self, starts).finished(self).order;
        order.retain(|&index| self[index].number != 0);
        order
    }

    /// Whether all that a value reaches is as the records have it. This works on garbage too, to which the collector
    /// has cleared the weak references.
    ///
    /// Invariant: a record is compared only after one that refers to it has been found unchanged, so there is an object
    /// at its address. If that is another one, with the same class and content, the state is the same but for an id.
    pub fn is_intact(&self, value: &Strong) -> PyResult<bool> {
        let Some(start) = self.start_at(value.address()) else { return Ok(false) };
        let is_scalar = |referent: &Referent| referent.record().is_none();
        let (mut search, mut has_only_copies) = (RecordSearch::new(self, [start]), true);
        while let Some(index) = search.next(self) {
            let record = &self[index];
            // A given text may depend on more than the copy, and so may its children.
            has_only_copies &=
                record.given.as_ref().is_none_or(|given| given.referents.iter().all(is_scalar));
            if record.is_suspect || (!has_only_copies || record.given.is_some()) && record.object().is_none()
            {
                return Ok(false);
            }
            let may_change = record.number != 0 || !matches!(record.place, ScanPlace::Nowhere);
            // SAFETY: By the invariant.
            if may_change && self.differs(record, &*unsafe { record.address.view() })? {
                return Ok(false);
            }
        }
        Ok(self.with_other_defaults().next().is_none())
    }
}
