//! A copy of one structure's records, and the comparison that finds those that have changed.
//!
//! Invariant: each record's text is what a whole walk would have written for its object at the last update. Records that
//! are no longer reachable stay, and are still compared, since the launcher works out what a dump includes.
//!
//! A shadow keeps no object of the dump alive: it has a weak reference, or else the keeper holds the object. It does
//! hold tuples and other values, until an update finds that no record has them any more.

mod adoption;
mod edits;
mod reach;
mod record;
mod rewrite;
mod scan;
mod shared;
mod sorted;
mod table;
mod text;
mod types;
mod update;

use std::collections::VecDeque;

use self::reach::RecordSearch;
use self::record::{RecordIndex, Referent, ShadowKey};
pub use self::shared::SharedShadow;
use self::table::RecordTable;
use self::types::TypeEntries;
pub use self::update::HitRoots;
use self::update::PassingRecords;
use crate::class::ItemSource;
use crate::cpython::{PyAddress, PyResult, Raised, Strong};

/// A search of all the records costs no more than a hit does if there are so few, and in so many first hits no more
/// than the base did.
const FEW_RECORDS: usize = 48;
const FIRST_HITS: u64 = 8;
/// The base may have so many characters of garbage, beyond as many as the state has.
const SLACK: usize = 1 << 17;
/// A structure that only shrinks adds nothing to the base, so its garbage is measured after so many hits.
const MOST_UNMEASURED_HITS: u64 = 8192;

/// In characters.
const LONGEST_OUTLINE: usize = 1 << 14;

/// Why an update has failed.
pub enum UpdateHalt {
    Raised,
    /// The shadow cannot follow what has happened.
    Stale,
}

impl From<Raised> for UpdateHalt {
    fn from(_: Raised) -> Self {
        Self::Raised
    }
}

/// What decides whether the program could notice a shadow.
#[derive(Clone, Copy, Default)]
struct ShadowTraits {
    /// It has held a value, such as a tuple, that has objects in it.
    holds_objects: bool,
    /// Some of those accept weak references, and so would otherwise be freed at once.
    holds_instances: bool,
    /// The program could tell that one of those is not.
    holds_mortals: bool,
}

impl ShadowTraits {
    /// A small structure is walked quickly, and is the kind that tests of leaks use.
    fn is_harmless(self, is_small: bool) -> bool {
        !(self.holds_mortals || self.holds_instances && is_small)
    }
}

/// A `Summary` of `base.py`.
#[derive(Clone, Copy)]
pub struct HitSummary {
    stamp: u64,
    version: u64,
    size: usize,
    pub is_alone: bool,
    pub is_cheap: bool,
}

impl HitSummary {
    pub fn to_python(self) -> PyResult<Strong> {
        let [stamp, version, size] = [self.stamp, self.version, self.size as u64].map(Strong::int);
        Strong::tuple(&[
            &stamp?,
            &version?,
            &size?,
            &Strong::flag(self.is_alone),
            &Strong::flag(self.is_cheap),
        ])
    }
}

pub struct Shadow {
    table: RecordTable,
    /// The receiver that it was made for, if any.
    anchor: PyAddress,
    /// Whether an update ends if it comes to the anchor of a much larger shadow, and that one's number if one has.
    may_join: bool,
    host: Option<u64>,
    types: TypeEntries,
    traits: ShadowTraits,
    /// The kept roots of the latest hit.
    roots: Vec<Referent>,
    /// How many updates there have been.
    stamp: u64,
    /// How many of them have changed a kept record.
    version: u64,
    is_broken: bool,
    /// The records that may be unsent.
    unsent: Vec<RecordIndex>,
    /// About how long the launcher's base is, with its garbage.
    sent_size: usize,
    /// The size and the stamp at which the garbage is measured next.
    next_measuring: (usize, u64),

    // Of the update in progress.
    waiting: VecDeque<RecordIndex>,
    passing: Option<PassingRecords>,
    is_resending: bool,
    has_used_agent: bool,
    /// The records of the line, with commas between them.
    objects: Vec<u8>,
    addresses: Vec<PyAddress>,

    // Of the latest hit.
    /// The text of the root `this`.
    this: Vec<u8>,
    /// How many instances of watched classes had records.
    instances: usize,
    /// Its objects are those that these reach, and those that passed, each of those with its content if it goes by that.
    starts: Vec<RecordIndex>,
    passed: Vec<(PyAddress, Option<Strong>)>,
    reached: Option<RecordSearch>,
}

impl Shadow {
    fn new(table: RecordTable, anchor: PyAddress, may_join: bool) -> Self {
        Self {
            table,
            anchor,
            may_join,
            host: None,
            types: TypeEntries::default(),
            traits: ShadowTraits::default(),
            roots: Vec::new(),
            stamp: 0,
            version: 0,
            is_broken: false,
            unsent: Vec::new(),
            sent_size: 0,
            next_measuring: (SLACK, MOST_UNMEASURED_HITS),
            waiting: VecDeque::new(),
            passing: None,
            is_resending: false,
            has_used_agent: false,
            objects: Vec::new(),
            addresses: Vec::new(),
            this: Vec::new(),
            instances: 0,
            starts: Vec::new(),
            passed: Vec::new(),
            reached: None,
        }
    }

    /// The records of an object and of the collections that it holds, as they were at an update. `None` if they are
    /// long, if they have changed since, or if something may refer to the object.
    fn outline(&self, address: PyAddress, stamp: u64) -> Option<Vec<RecordIndex>> {
        let first = self.table.listed(ShadowKey::Object(address))?;
        let as_root = self.roots.iter().filter(|root| root.record() == Some(first)).count();
        if self.table[first].referrers as usize > as_root || self.table[first].size > LONGEST_OUTLINE {
            return None;
        }
        let mut search = RecordSearch::new(&self.table, [first]);
        (0..2).for_each(|_| _ = search.next(&self.table));
        let is_collection = |index: RecordIndex| {
            let record = &self.table[index];
            record.number != 0 && !matches!(self.table.recipe(record).items, ItemSource::None)
        };
        search.order.retain(|&index| index == first || is_collection(index));
        let records = || search.order.iter().map(|&index| &self.table[index]);
        let is_short = records().map(|record| record.size).sum::<usize>() <= LONGEST_OUTLINE;
        (is_short && records().all(|record| record.written_at <= stamp)).then_some(search.order)
    }

    fn is_small(&self) -> bool {
        self.table.count() <= FEW_RECORDS
    }

    fn is_cheap_to_search(&self) -> bool {
        self.is_small() || self.stamp <= FIRST_HITS
    }

    pub fn summary(&self) -> HitSummary {
        let (stamp, version, size) = (self.stamp, self.version, self.sent_size);
        HitSummary {
            stamp,
            version,
            size,
            is_alone: self.instances == 1,
            is_cheap: self.is_cheap_to_search(),
        }
    }

    /// Whether the shadows have let go of something that the agent must now free.
    pub fn take_has_released(&self) -> bool {
        self.table.encoder.take_has_released()
    }

    /// The id of a live object that has a record.
    pub fn number_of(&mut self, address: PyAddress) -> Option<u64> {
        self.table.find(ShadowKey::Object(address)).map(|index| self.table[index].number)
    }

    /// The launcher has all that the updates so far have written.
    pub fn confirm(&mut self) {
        self.types.confirm();
        while let Some(index) = self.unsent.pop() {
            if self.table.get(index).is_some() {
                self.table[index].is_unsent = false;
            }
        }
    }

    /// Whether it is time for a new base, because most of this one is garbage.
    pub fn is_worn(&mut self) -> bool {
        if self.is_broken || self.sent_size < self.next_measuring.0 && self.stamp < self.next_measuring.1 {
            return false;
        }
        let starts = self.starts.iter().copied().chain(self.table.start_at(self.anchor));
        let live: usize = self.table.objects_from(starts).iter().map(|&index| self.table[index].size).sum();
        let is_worn = self.sent_size > 2 * live + SLACK;
        if !is_worn {
            self.next_measuring = (self.sent_size + live / 2 + SLACK / 4, self.stamp + MOST_UNMEASURED_HITS);
        }
        is_worn
    }

    /// What the agent's writer knows an object by.
    fn writer_key(&self, index: RecordIndex) -> PyResult<Strong> {
        let record = &self.table[index];
        key_of(record.address, record.content.as_ref())
    }
}

fn key_of(address: PyAddress, content: Option<&Strong>) -> PyResult<Strong> {
    content.map_or_else(|| address.to_python(), |content| Ok(content.clone()))
}
