//! Evaluates an expression that is a union of routes, on an excerpt and without the planner.
//!
//! Invariant: the rows are those that the planner gives, but each comes once for every way to it. So the rows
//! of a container are the sum of those of its items, and removing one of two equal items leaves the row.
//!
//! ```text
//! this.index.raw/elems, with the index {1: a, 2: a, 3: b}    a, a, b
//! ```

use embee_heap::{Word, WordKind};
use embee_spec::Diagnostic;
use embee_state::{Part, StateValue};
use smallvec::smallvec;

use super::fetch::{MappingJob, RouteRow, RouteRows};
use crate::lookup::Lookup;
use crate::raw::{HopKind, Route, RouteHop};
use crate::reader::{Container, Item};
use crate::table::ItemTable;

/// What one hop made of all its subjects, each of which comes with the owner that led to it.
#[derive(Default)]
struct HopResult {
    rows: Vec<(Item, RouteRow)>,
    /// Some subject had the member, or was a container.
    is_supported: bool,
    /// Some subject did not, or was not.
    is_lacked: bool,
    is_cut: bool,
}

impl MappingJob<'_> {
    pub fn follow_routes(&self, routes: &[Route], part: Option<Part>, owners: &[Item]) -> RouteRows {
        let mut found = RouteRows::default();
        for route in routes {
            let mut rows: Vec<(Item, RouteRow)> = owners.iter().map(|&it| (it, smallvec![it])).collect();
            for hop in &route.hops {
                let reached = self.hop(hop, &rows);
                match hop.span.zip(part).filter(|_| !rows.is_empty()) {
                    Some((span, _)) if reached.is_supported => {
                        self.note(Lookup::found_in_some(span, part, reached.is_lacked))
                    }
                    // An excerpt's look-ups are never reported, so this needs no advice.
                    Some((span, _)) => {
                        self.note(Lookup::lacked(span, part, Diagnostic::error("unsupported")))
                    }
                    None => {}
                }
                found.is_cut |= reached.is_cut;
                rows = reached.rows;
            }
            let last = route.hops.last().map(|hop| &hop.kind);
            let keeps_readings = route.keeps_readings && !matches!(last, Some(HopKind::FilledKeys));
            for (owner, row) in rows {
                match row.into_iter().map(|item| self.as_result(item, keeps_readings)).collect() {
                    Some(row) => found.by_owner.entry(owner).or_default().push(row),
                    None => found.is_cut = true,
                }
            }
            // `#` of nothing is 0.
            for &owner in owners.iter().filter(|_| matches!(last, Some(HopKind::Count))) {
                found.by_owner.entry(owner).or_insert_with(|| vec![smallvec![Item::index(0)]]);
            }
        }
        found
    }

    fn hop(&self, hop: &RouteHop, rows: &[(Item, RouteRow)]) -> HopResult {
        let (reader, mut reached) = (self.reader, HopResult::default());
        let subjects = rows.iter().map(|(owner, row)| (*owner, reader.plain(row[0])));
        if let HopKind::Member(member) = &hop.kind {
            let mut cursor = member.cursor(reader);
            for (owner, subject) in subjects {
                let word = cursor.get(subject);
                reached.is_supported |= word != Word::ABSENT;
                reached.is_lacked |= word == Word::ABSENT;
                reached.is_cut |= reader.is_unknown(reader.whole(word));
                reached.add(owner, smallvec![reader.whole(word)]);
            }
            reached.is_cut |= cursor.ambiguous.is_some();
            return reached;
        }
        for (owner, subject) in subjects {
            let Some(container) = reader.container(subject) else {
                reached.is_lacked = true;
                continue;
            };
            reached.is_supported = true;
            reached.is_cut |= container.is_open_ended;
            reader.entries(container, |key, item| {
                reached.is_cut |= reader.is_unknown(key) || reader.is_unknown(item);
                match hop.kind {
                    HopKind::Keys => reached.add(owner, smallvec![key]),
                    HopKind::Elems => reached.add(owner, smallvec![item]),
                    HopKind::FilledKeys if !reader.plain(item).is_nothing() => {
                        reached.add(owner, smallvec![key])
                    }
                    HopKind::At => reached.add(owner, smallvec![key, item]),
                    _ => {}
                }
            });
            if let HopKind::Count = hop.kind {
                reached.add(owner, smallvec![Item::index(self.key_count(subject, container))]);
            }
        }
        reached
    }

    fn key_count(&self, subject: Item, container: Container<'_>) -> usize {
        let known =
            self.surroundings.zip(subject.as_object()).and_then(|(it, list)| it.item_counts.get(&list));
        known.copied().unwrap_or_else(|| {
            let (reader, mut seen, mut count) = (self.reader, ItemTable::with_arrays_apart(), 0);
            reader.entries(container, |key, _| {
                let key = reader.plain(key);
                if !key.is_nothing() && seen.get(reader, key).is_none() {
                    seen.set(reader, key, 0);
                    count += 1;
                }
            });
            count
        })
    }

    /// The item as it comes back from a raw instance, where an enum value is a string. `None` if that would
    /// drop it.
    fn as_result(&self, item: Item, keeps_readings: bool) -> Option<Item> {
        let reader = self.reader;
        let item = if keeps_readings { item } else { reader.plain(item) };
        match (item.as_text(), item.kind()) {
            (Some(index), _) => Some(Item::Text(index)),
            (_, Some(WordKind::Int)) => StateValue::small(item.as_word()?.as_int()?).map(|_| item),
            (_, Some(WordKind::BigInt | WordKind::Fraction)) => {
                Some(reader.datum(item)).filter(|datum| !datum.is_unknown()).map(|datum| reader.make(datum))
            }
            _ => (!reader.plain(item).is_nothing()).then_some(item),
        }
    }
}

impl HopResult {
    /// A null gives no row.
    fn add(&mut self, owner: Item, row: RouteRow) {
        if !row.iter().any(|item| item.is_nothing()) {
            self.rows.push((owner, row));
        }
    }
}
