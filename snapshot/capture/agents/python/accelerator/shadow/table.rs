//! The records of one shadow, with their classes, and the counts of the references among them.

use std::cell::RefCell;
use std::mem;
use std::ops::{Index, IndexMut};
use std::rc::{Rc, Weak};

use super::SharedShadow;
use super::record::{RecordIndex, Referent, ScanPlace, ShadowKey, ShadowRecord, Tenure};
use crate::class::ClassRecipe;
use crate::cpython::{AddressMap, PyAddress, PyResult, Strong};
use crate::encoder::ShadowEncoder;

pub struct ShadowClass {
    pub recipe: Rc<ClassRecipe>,
    /// The values of its defaults, as the records have them.
    pub defaults: Vec<Strong>,
    /// How many of its instances are objects here.
    pub instances: usize,
    pub is_described: bool,
    pub statics: Option<RecordIndex>,
}

/// A plain dict of whose changes there is news. Its version is 0 where dicts have none.
pub struct FollowedDict {
    pub address: PyAddress,
    pub version: u64,
    pub record: RecordIndex,
}

pub struct RecordTable {
    pub encoder: Rc<ShadowEncoder>,
    pub owner: Weak<SharedShadow>,
    records: Vec<Option<ShadowRecord>>,
    vacant: Vec<RecordIndex>,
    by_key: AddressMap<ShadowKey, RecordIndex>,
    pub classes: Vec<ShadowClass>,
    class_indexes: AddressMap<PyAddress, u32>,
    pub followed: Vec<FollowedDict>,
    /// Up to which moment the news of those has been taken in.
    pub news_moment: u64,
    pub compared: Vec<RecordIndex>,
    /// Records whose objects have died. They keep their copies until the next update.
    pub dead: Vec<RecordIndex>,
    /// Records that own their objects, and have had no referrer at some time in this update.
    unreferenced: Vec<RecordIndex>,
    /// What the keeper let go of, from another thread, in the middle of an update.
    pub forgotten: Rc<RefCell<Vec<PyAddress>>>,
}

impl RecordTable {
    pub fn new(
        encoder: Rc<ShadowEncoder>,
        owner: Weak<SharedShadow>,
        forgotten: Rc<RefCell<Vec<PyAddress>>>,
    ) -> Self {
        let (records, vacant, by_key, classes, class_indexes) = Default::default();
        let (followed, compared, dead, unreferenced) = Default::default();
        Self {
            encoder,
            owner,
            records,
            vacant,
            by_key,
            classes,
            class_indexes,
            followed,
            news_moment: 0,
            compared,
            dead,
            unreferenced,
            forgotten,
        }
    }

    pub fn count(&self) -> usize {
        self.records.len() - self.vacant.len()
    }

    /// Every index is below this.
    pub fn limit(&self) -> usize {
        self.records.len()
    }

    pub fn get(&self, index: RecordIndex) -> Option<&ShadowRecord> {
        self.records.get(index as usize)?.as_ref()
    }

    pub fn recipe(&self, record: &ShadowRecord) -> &Rc<ClassRecipe> {
        &self.classes[record.class as usize].recipe
    }

    pub fn class_of(&mut self, value: &Strong) -> PyResult<u32> {
        if let Some(&known) = self.class_indexes.get(&value.class_address()) {
            return Ok(known);
        }
        let (recipe, index) = (self.encoder.class_of(value)?, self.classes.len() as u32);
        self.class_indexes.insert(recipe.class.address(), index);
        let defaults = recipe.read_defaults();
        self.classes.push(ShadowClass { recipe, defaults, instances: 0, is_described: false, statics: None });
        Ok(index)
    }

    /// The record under a key, whose object may have died unnoticed.
    pub fn listed(&self, key: ShadowKey) -> Option<RecordIndex> {
        self.by_key.get(&key).copied()
    }

    /// The record of an object that is alive.
    pub fn find(&mut self, key: ShadowKey) -> Option<RecordIndex> {
        self.take_in_forgotten();
        let index = self.listed(key)?;
        if self[index].object().is_some() {
            return Some(index);
        }
        self.note_death(self[index].address);
        None
    }

    /// Must be called after any Python code has run, and before a record's object is read.
    pub fn take_in_forgotten(&mut self) {
        if !self.forgotten.borrow().is_empty() {
            self.forgotten.take().into_iter().for_each(|address| self.note_death(address));
        }
    }

    pub fn add(&mut self, record: ShadowRecord) -> RecordIndex {
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.records.push(None);
            (self.records.len() - 1) as RecordIndex
        });
        self.by_key.insert(record.key, index);
        self.classes[record.class as usize].instances += usize::from(record.number != 0);
        self.records[index as usize] = Some(record);
        index
    }

    /// Has a record looked at in each scan.
    pub fn watch(&mut self, index: RecordIndex, object: &Strong) {
        let record = &self[index];
        let is_plain_dict = record.number != 0 && self.recipe(record).is_plain_dict();
        self[index].place = if is_plain_dict && self.encoder.dict_news.follow(object) {
            self.followed.push(FollowedDict { address: record.address, version: 0, record: index });
            ScanPlace::Followed(self.followed.len() as u32 - 1)
        } else {
            self.compared.push(index);
            ScanPlace::Compared(self.compared.len() as u32 - 1)
        };
    }

    /// The record is not found or scanned any more.
    fn unlist(&mut self, index: RecordIndex) {
        let (key, class, is_object) = (self[index].key, self[index].class, self[index].number != 0);
        self.by_key.remove(&key);
        self.classes[class as usize].instances -= usize::from(is_object);
        let place = mem::replace(&mut self[index].place, ScanPlace::Nowhere);
        let moved = match place {
            ScanPlace::Nowhere => None,
            ScanPlace::Followed(at) => {
                self.followed.swap_remove(at as usize);
                self.followed.get(at as usize).map(|dict| dict.record)
            }
            ScanPlace::Compared(at) => {
                self.compared.swap_remove(at as usize);
                self.compared.get(at as usize).copied()
            }
        };
        moved.into_iter().for_each(|moved| self[moved].place = place);
    }

    pub fn note_death(&mut self, address: PyAddress) {
        for key in [ShadowKey::Object(address), ShadowKey::Value(address)] {
            let Some(index) = self.listed(key).filter(|&it| !matches!(self[it].tenure, Tenure::Owned(_)))
            else {
                return;
            };
            self.unlist(index);
            self[index].is_dead = true;
            self.dead.push(index);
        }
    }

    pub fn refer_to(&mut self, index: RecordIndex) -> Referent {
        self[index].referrers += 1;
        Referent::Record(self[index].address, index)
    }

    pub fn release(&mut self, referent: Referent) {
        match referent {
            Referent::Scalar(_) | Referent::Lost => {}
            Referent::Other(value) => self.encoder.release(value.into_strong()),
            Referent::Record(_, index) => {
                let record = &mut self[index];
                record.referrers -= 1;
                if record.referrers == 0 && matches!(record.tenure, Tenure::Owned(_)) {
                    self.unreferenced.push(index);
                }
            }
        }
    }

    pub fn release_all(&mut self, referents: impl IntoIterator<Item = Referent>) {
        referents.into_iter().for_each(|referent| self.release(referent));
    }

    /// An update has given up. The objects that it had yet to read must not look alive until the shadow is cleared.
    pub fn release_waiting(&mut self) {
        let waiting = self.records.iter_mut().flatten().filter_map(|record| record.waiting.take());
        waiting.for_each(|object| self.encoder.release(object));
    }

    /// Has a record refer to nothing.
    pub fn empty(&mut self, index: RecordIndex) {
        let record = &mut self[index];
        let (copy, given) = (mem::take(&mut record.copy), record.given.take());
        let given = given.map(|given| given.referents).unwrap_or_default();
        self.release_all(copy.fields.into_iter().chain(copy.items).chain(given));
    }

    /// The record must have been emptied, and have no referrer.
    pub fn remove(&mut self, index: RecordIndex) {
        debug_assert_eq!(self[index].referrers, 0);
        if !self[index].is_dead {
            self.unlist(index);
        }
        if let Some(ShadowRecord { tenure: Tenure::Owned(value), .. }) = self.records[index as usize].take() {
            self.encoder.release(value.into_strong());
        }
        self.vacant.push(index);
    }

    /// Drops the records that only keep their objects alive.
    pub fn remove_unreferenced(&mut self) {
        while let Some(index) = self.unreferenced.pop() {
            let is_due = |record: &ShadowRecord| {
                record.referrers == 0
                    && matches!(record.tenure, Tenure::Owned(_))
                    && !matches!(record.key, ShadowKey::Statics(_))
            };
            if self.get(index).is_some_and(is_due) {
                self.empty(index);
                self.remove(index);
            }
        }
    }

    /// Marks as lost each of a record's referents that has died, and says whether there were any.
    pub fn lose_dead_referents(&mut self, index: RecordIndex) -> bool {
        let Some(mut record) = self.records[index as usize].take() else { return false };
        let mut is_any_lost = false;
        for referent in record.referents_mut() {
            let Some(other) = referent.record() else { continue };
            // A record that refers to itself is alive, and has been taken out.
            if let Some(other) = self.records[other as usize].as_mut().filter(|other| other.is_dead) {
                other.referrers -= 1;
                (*referent, is_any_lost) = (Referent::Lost, true);
            }
        }
        self.records[index as usize] = Some(record);
        is_any_lost
    }
}

impl Index<RecordIndex> for RecordTable {
    type Output = ShadowRecord;

    fn index(&self, index: RecordIndex) -> &ShadowRecord {
        self.get(index).expect("an index is of a record")
    }
}

impl IndexMut<RecordIndex> for RecordTable {
    fn index_mut(&mut self, index: RecordIndex) -> &mut ShadowRecord {
        self.records[index as usize].as_mut().expect("an index is of a record")
    }
}
