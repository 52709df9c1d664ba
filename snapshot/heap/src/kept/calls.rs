//! The calls that are open on a base, and the states in which they began.
//!
//! The dump of an exit lists the objects of the entry that the call has made unreachable. To walk the heap at each
//! entry would cost more than the rest of a hit, so a tracked base keeps a journal of what its changes replaced.
//! Invariant: to undo the journal from an open call's `since` on gives the records as they were at its entry.

use foldhash::{HashMap, HashSet};

use super::records::Undo;
use super::{Base, ChangeError, Slot, WantedItems, When};
use crate::{Event, Metadata};

/// Once the journal has this many records and items more than the base has records, the entries of the open calls
/// are written out, and it starts again.
const JOURNAL_SLACK: usize = 4096;

#[derive(Default)]
pub(super) struct Calls {
    open: HashMap<u64, Entry>,
    /// The call that the last change has ended.
    ended: Option<(u64, Entry)>,
    /// What each change before the last has replaced, while some entry needs that.
    journal: Vec<Vec<Undo>>,
    /// How many changes, records and items the journal has.
    weight: usize,
}

enum Entry {
    Journalled {
        head: Vec<u8>,
        /// The place in the journal of the first change after it.
        since: usize,
        /// For each object that has come or gone since, whether the entry had it.
        had: HashMap<Slot, bool>,
    },
    Walked {
        reached: Vec<Slot>,
        /// Absent if the base was not tracked then.
        dump: Option<Vec<u8>>,
    },
}

impl Base {
    /// The dump of the entry of a call that is open or has just ended, if the base was tracked by then.
    pub fn entry_dump(&self, call: u64) -> Option<Vec<u8>> {
        let ended = self.calls.ended.as_ref().filter(|(number, _)| *number == call).map(|(_, entry)| entry);
        match ended.or_else(|| self.calls.open.get(&call))? {
            Entry::Journalled { head, since, .. } => Some(self.at_entry(head, *since, Self::dump_of_reached)),
            Entry::Walked { dump, .. } => dump.clone(),
        }
    }

    /// At the exit of a call, the objects that its dump has under `detached`. There are none at any other hit.
    ///
    /// `None` if the base is not tracked, or if those objects bring a type into the dump that the state lacks.
    pub fn detached(&self) -> Option<Vec<Slot>> {
        let reach = self.reach.as_ref()?;
        let mut found: Vec<_> = match &self.calls.ended {
            None => return Some(Vec::new()),
            Some((_, Entry::Journalled { had, .. })) => {
                had.iter().filter(|it| *it.1).map(|it| *it.0).collect()
            }
            Some((_, Entry::Walked { reached, .. })) => reached.clone(),
        };
        found.retain(|&slot| !reach.has(slot));
        found.sort_unstable();
        let (mut seen, mut done): (HashSet<_>, _) = (found.iter().copied().collect(), 0);
        while let Some(&slot) = found.get(done) {
            done += 1;
            self.records.each_edge(slot, When::After, WantedItems::All, |next| {
                found.extend((!reach.has(next) && seen.insert(next)).then_some(next));
            });
        }
        found.iter().all(|&slot| self.records.is_object(slot)).then_some(found)
    }

    /// What the entry reached, if the last change was the exit of a call.
    pub(super) fn reached_at_entry(&self) -> Vec<Slot> {
        match &self.calls.ended {
            None => Vec::new(),
            Some((_, Entry::Journalled { head, since, .. })) => self.at_entry(head, *since, Self::reached),
            Some((_, Entry::Walked { reached, .. })) => reached.clone(),
        }
    }

    fn at_entry<T>(&self, head: &[u8], since: usize, read: impl FnOnce(&Self, When) -> T) -> T {
        match self.calls.journal.get(since..) {
            None => read(self, When::After),
            Some([]) => read(self, When::Before),
            Some(earlier) => {
                let mut past = Self::empty(self.limits);
                past.records = self.records.undone(earlier.iter().flatten());
                past.heads[When::After as usize].text = head.to_vec();
                read(&past, When::After)
            }
        }
    }

    /// To be called before the records forget the last change.
    pub(super) fn journal_last_change(&mut self) {
        self.calls.ended = None;
        if self.calls.weight > JOURNAL_SLACK + self.records.slot_count() {
            let mut open = std::mem::take(&mut self.calls.open);
            for entry in open.values_mut() {
                if let Entry::Journalled { head, since, .. } = entry {
                    let walk = |base: &Self, when| (base.reached(when), base.dump_of_reached(when));
                    let (reached, dump) = self.at_entry(head, *since, walk);
                    *entry = Entry::Walked { reached, dump: Some(dump) };
                }
            }
            self.calls.open = open;
        }
        if self.calls.open.values().any(|entry| matches!(entry, Entry::Journalled { .. })) {
            let undos = std::mem::take(&mut self.records.undos);
            let items: usize = undos.iter().flat_map(|undo| &undo.splices).map(|it| it.removed.len()).sum();
            self.calls.weight += 1 + undos.len() + items;
            self.calls.journal.push(undos);
        } else {
            self.calls.journal.clear();
            self.calls.weight = 0;
        }
    }

    /// To be called once a line has been read, and its step is known.
    pub(super) fn note_entry(&mut self) {
        for entry in self.calls.open.values_mut() {
            if let (Entry::Journalled { had, .. }, Some(reach)) = (entry, &self.reach) {
                for (slots, was_there) in [(&reach.step.left, true), (&reach.step.entered, false)] {
                    for &slot in slots {
                        had.entry(slot).or_insert(was_there);
                    }
                }
            }
        }
        let Metadata { call: Some(call), event: Some(Event::Entry), .. } = self.metadata else { return };
        let entry = match self.reach {
            Some(_) => Entry::Journalled {
                head: self.heads[When::After as usize].text.clone(),
                since: self.calls.journal.len() + 1,
                had: HashMap::default(),
            },
            None => Entry::Walked { reached: self.reached(When::After), dump: None },
        };
        self.calls.open.insert(call, entry);
    }

    /// To be called once a change has been applied.
    pub(super) fn note_exit(&mut self) -> Result<(), ChangeError> {
        if let Metadata { call: Some(call), event: Some(Event::Exit | Event::Throw), .. } = self.metadata {
            let entry = self.calls.open.remove(&call).ok_or(ChangeError::UnknownCall(call))?;
            self.calls.ended = Some((call, entry));
        }
        Ok(())
    }
}
