//! Completes the census with the values that reach *open* signatures. Such a signature matches no type, and
//! holds whatever its fields are given.
//!
//! This is a fixed-point computation, because a new atom may own fields that lead to further new atoms.
//! Invariant: each worklist has read its field for all owners before its `place`. The loop ends when every
//! worklist has reached the last owner.
//!
//! ```text
//! sig Map { root: Entry }    sig Entry { next: lone Entry }    where no type is named Entry
//! `root` makes the first entry an atom, and `next` then adds the others
//! ```

use std::ops::Range;

use embee_spec::{Diagnostic, FieldId, SigId};

use super::Census;
use super::expressions::Purpose;
use super::fetch::{Fetch, Given, MappingJob};
use super::notes::Notes;
use super::unfold::{Arrival, UnfoldedRow, Unfolder};
use crate::plan::ValueSource;
use crate::reader::Item;
use crate::target::ColumnTarget;

/// An expression is evaluated for each new batch of owners. A long chain would make as many batches
/// as objects, so after this many it is evaluated for every object at once.
const MOST_BATCHES: u32 = 16;

/// Owners are read in batches of this size, which keeps the list of newly found values short.
const OWNERS_AT_A_TIME: u32 = 4096;

/// A field that leads to an open signature, followed from the atoms of one top-level signature.
struct FieldWorklist<'a> {
    field: FieldId,
    source: &'a ValueSource,
    top: SigId,
    /// The owners before this place are done.
    place: u32,
    batches: u32,
    for_all: Option<Fetch<'a>>,
}

impl<'a> MappingJob<'a> {
    pub fn discover(
        &self,
        census: &mut Census,
        given: &[Given<'_>],
        notes: &mut Notes,
    ) -> Result<(), Diagnostic> {
        self.choose(census, notes)?;
        let mut arrivals = self.surroundings.map(|it| it.adopted.clone()).unwrap_or_default();
        for Given { parameter, rows, .. } in given {
            let mut unfolder = Unfolder::new(census, &parameter.targets);
            let mut note = |row: UnfoldedRow<'_>| note_new(census, &parameter.targets, row, &mut arrivals);
            rows.iter().flatten().for_each(|row| unfolder.unfold(row, Arrival::Whole, &mut note));
        }
        adopt(census, &mut arrivals);
        let mut worklists = self.worklists();
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for worklist in &mut worklists {
                while worklist.place < census.populations[worklist.top.index()].len() {
                    self.follow(worklist, census, &mut arrivals)?;
                    adopt(census, &mut arrivals);
                    has_moved = true;
                }
            }
        }
        census.straighten();
        if self.surroundings.is_none() {
            self.merge_equals(census, notes)?;
        }
        census.number();
        Ok(())
    }

    fn worklists(&self) -> Vec<FieldWorklist<'a>> {
        let mut worklists = Vec::new();
        for (field, source) in self.rules.spec.field_ids().zip(&self.plan.fields) {
            let mut reached = self.rules.targets[field.index()].iter().flat_map(|target| &target.tops);
            if let Some(source) = source
                && reached.any(|top| self.plan.families[top.index()].is_open)
            {
                let tops = &self.rules.tops[self.rules.spec[field].owner.index()];
                worklists.extend(tops.iter().map(|&top| FieldWorklist {
                    field,
                    source,
                    top,
                    place: 0,
                    batches: 0,
                    for_all: None,
                }));
            }
        }
        worklists
    }

    fn follow(
        &self,
        worklist: &mut FieldWorklist<'a>,
        census: &Census,
        arrivals: &mut Vec<(SigId, Item)>,
    ) -> Result<(), Diagnostic> {
        let (sig, top) = (self.rules.spec[worklist.field].owner, worklist.top);
        let population = &census.populations[top.index()];
        let mut places: Range<u32> = worklist.place..population.len();
        if let ValueSource::Expression(query) = worklist.source {
            worklist.batches += 1;
            if worklist.batches == MOST_BATCHES && self.surroundings.is_none() {
                worklist.for_all = Some(self.fetch_for_all(query)?);
            }
        } else {
            places.end = places.end.min(places.start + OWNERS_AT_A_TIME);
        }
        worklist.place = places.end;
        let owners =
            places.map(|place| population.item(place)).filter(|&item| census.belongs(sig, top, item));
        let mut for_these;
        let fetch = match &mut worklist.for_all {
            Some(fetch) if owners.clone().all(|owner| owner.as_object().is_some()) => fetch,
            _ => {
                for_these = self.fetch(worklist.source, Purpose::Discovery, owners.clone())?;
                &mut for_these
            }
        };
        let targets = &self.rules.targets[worklist.field.index()];
        let mut unfolder = Unfolder::new(census, targets);
        let mut note = |row: UnfoldedRow<'_>| note_new(census, targets, row, arrivals);
        for owner in owners {
            fetch.rows(owner, |row| unfolder.unfold(row, Arrival::of(worklist.source), &mut note));
        }
        Ok(())
    }
}

#[inline]
fn note_new(
    census: &Census,
    targets: &[ColumnTarget],
    row: UnfoldedRow<'_>,
    arrivals: &mut Vec<(SigId, Item)>,
) {
    for (&item, target) in row.unwrap_or_default().iter().zip(targets) {
        if !item.is_nothing() && census.find(item, target).is_none() && !census.is_scalar_in(item, target) {
            arrivals.extend(census.adopter(item, target).map(|top| (top, item)));
        }
    }
}

fn adopt(census: &mut Census, arrivals: &mut Vec<(SigId, Item)>) {
    for (top, item) in arrivals.drain(..) {
        census.populations[top.index()].add(&census.reader, item);
    }
}
