//! Finds the records that differ from their objects. No Python code runs here.
//!
//! Fields and items are compared by address, which tells nothing if an object has died and another has taken both
//! its address and its place, as after `stack.pop(); stack.append(Node())`. So whatever refers to a dead record is
//! read again.

use std::mem;

use super::record::{RecordIndex, Referent, ScanPlace, ShadowKey, ShadowRecord};
use super::table::{FollowedDict, RecordTable};
use crate::class::{Authorship, all_attributes};
use crate::cpython::{DictChanges, DictNews, PyResult, Strong};
use crate::scalars;

/// Looking up so many dicts costs about as much as comparing one.
const DICTS_PER_COMPARISON: usize = 4;

impl RecordTable {
    /// The records that must be read again, each of which then has its object waiting. Dead records are removed.
    /// Those that have been read in the update `now` are passed over.
    pub fn scan(&mut self, now: u64, due: &mut Vec<RecordIndex>) -> PyResult<()> {
        self.take_in_forgotten();
        let renewed = self.renew_defaults();
        self.scan_dicts(due)?;
        let mut died = Vec::new();
        for &index in &self.compared {
            let record = &self[index];
            match record.object() {
                None => died.push(record.address),
                Some(_) if record.waiting.is_some() || record.read_at == now => {}
                Some(object) => {
                    if record.is_suspect
                        || renewed.contains(&record.class)
                        || self.differs(record, &object)?
                    {
                        due.push(index);
                    }
                }
            }
        }
        died.into_iter().for_each(|address| self.note_death(address));
        if !self.dead.is_empty() {
            self.remove_dead(due);
        }
        due.retain(|&index| {
            let record = &mut self[index];
            let is_new = record.waiting.is_none();
            record.waiting = record.object().map(|object| Strong::clone(&object));
            is_new
        });
        Ok(())
    }

    fn scan_dicts(&mut self, due: &mut Vec<RecordIndex>) -> PyResult<()> {
        match self
            .encoder
            .dict_news
            .since(&mut self.news_moment, DICTS_PER_COMPARISON * self.followed.len())?
        {
            DictChanges::Only(changed) => {
                let records = changed.into_iter().filter_map(|dict| self.listed(ShadowKey::Object(dict)));
                due.extend(records.filter(|&index| matches!(self[index].place, ScanPlace::Followed(_))));
            }
            DictChanges::Unknown if self.has_versions() => {
                // SAFETY: The keeper holds every plain dict, and one that it has let go of is not in this list.
                let is_changed =
                    |dict: &&FollowedDict| unsafe { dict.address.dict_version() } != dict.version;
                due.extend(self.followed.iter().filter(is_changed).map(|dict| dict.record));
            }
            DictChanges::Unknown => {
                for dict in &self.followed {
                    // SAFETY: As above.
                    let object = unsafe { dict.address.view() };
                    due.extend(self.differs(&self[dict.record], &object)?.then_some(dict.record));
                }
            }
        }
        Ok(())
    }

    /// Gives the classes of which a default has changed.
    fn renew_defaults(&mut self) -> Vec<u32> {
        let renewed: Vec<_> = self.with_other_defaults().collect();
        for &index in &renewed {
            let class = &mut self.classes[index as usize];
            let old = mem::replace(&mut class.defaults, class.recipe.read_defaults());
            old.into_iter().for_each(|value| self.encoder.release(value));
        }
        renewed
    }

    pub fn with_other_defaults(&self) -> impl Iterator<Item = u32> {
        let with_defaults = (0..).zip(&self.classes).filter(|(_, class)| !class.defaults.is_empty());
        with_defaults.filter_map(|(index, class)| {
            let now = class.recipe.read_defaults();
            now.iter().map(Strong::address).ne(class.defaults.iter().map(Strong::address)).then_some(index)
        })
    }

    fn remove_dead(&mut self, due: &mut Vec<RecordIndex>) {
        let dead = mem::take(&mut self.dead);
        dead.iter().for_each(|&index| self.empty(index));
        let is_referred_to = |table: &Self| dead.iter().any(|&index| table[index].referrers > 0);
        if is_referred_to(self) {
            due.iter().for_each(|&index| _ = self.lose_dead_referents(index));
        }
        if is_referred_to(self) {
            due.extend((0..self.limit() as RecordIndex).filter(|&index| self.lose_dead_referents(index)));
        }
        dead.into_iter().for_each(|index| self.remove(index));
    }

    /// Whether a live object may differ from what its record has.
    pub fn differs(&self, record: &ShadowRecord, object: &Strong) -> PyResult<bool> {
        let (class, copy) = (self.recipe(record), &record.copy);
        if object.class_address() != class.class.address() || record.authorship == Authorship::Always {
            return Ok(true);
        }
        if class.is_constant() {
            return Ok(false);
        }
        let slots = &copy.fields[copy.fields.len() - class.slots.len()..];
        let is_same = |referent: &Referent, value: &Strong| {
            referent.address() == value.address()
                || matches!(referent, Referent::Scalar(held) if scalars::is_same_number(held, value))
        };
        let mut slots = class.slots.iter().zip(slots);
        if !slots.all(|(slot, referent)| class.with_slot(object, slot, |value| is_same(referent, value))) {
            return Ok(true);
        }
        let attributes = class.attributes(object)?;
        let are_attributes_same = match &attributes {
            None => true,
            Some(dict) if self.has_versions() => self.version(dict) == copy.versions[0],
            Some(dict) => {
                let mut rest = copy.fields[..copy.attributes].iter();
                all_attributes(dict, |value| is_next(&mut rest, value)) && rest.len() == 0
            }
        };
        let are_items_same = match class.store(object, attributes.as_ref()) {
            None => copy.collection.is_none(),
            Some(store) if Some(store.collection) != copy.collection => false,
            Some(store) => match store.dict() {
                Some(dict) if self.has_versions() => self.version(dict) == copy.versions[1],
                Some(dict) if dict.dict_length() == 0 => copy.items.is_empty(),
                _ => {
                    let mut rest = copy.items.iter();
                    store.all_items(|item| is_next(&mut rest, item))? && rest.len() == 0
                }
            },
        };
        Ok(!(are_attributes_same && are_items_same))
    }

    fn has_versions(&self) -> bool {
        self.encoder.dict_news == DictNews::Versions
    }

    /// That of a dict, or 0 where dicts have none.
    pub fn version(&self, dict: &Strong) -> u64 {
        // SAFETY: Only dicts are passed.
        if self.has_versions() { unsafe { dict.address().dict_version() } } else { 0 }
    }
}

fn is_next(referents: &mut std::slice::Iter<'_, Referent>, value: &Strong) -> bool {
    referents.next().is_some_and(|referent| referent.address() == value.address())
}
