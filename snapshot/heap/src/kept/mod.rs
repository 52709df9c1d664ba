//! A heap that lasts from hit to hit, and is updated by the changes that an agent sends.
//!
//! A [`Base`] holds the text of each object, so the dump that it gives is read by the one reader of dumps.
//! It remembers what the last change replaced, and so can show the state [`When::Before`] it too.
//! `snapshot/capture/agents/README.md` defines the changes.

mod apply;
mod bases;
mod calls;
mod excerpt;
mod forest;
mod head;
mod holders;
mod items;
mod places;
mod reach;
mod records;
mod role;
mod skeleton;
mod slots;
mod spanning;
mod text;
mod write;

pub use self::bases::{Bases, Forgotten, LazyBase};
use self::calls::Calls;
pub use self::excerpt::{Excerpt, Wanted};
use self::head::DumpHead;
pub use self::items::{ChosenItem, ItemChoice};
use self::reach::ReachableSet;
pub use self::reach::{LayoutSet, ReachChange};
use self::records::Records;
pub use self::records::{LayoutIndex, ROOTS, RecordForm, Slot, WantedItems, When};
pub use self::role::DumpRole;
pub use self::skeleton::{Skeleton, SkeletonModel};
pub use self::spanning::RootedGraph;
pub use self::text::{entry_parts, first_type, plain_string};
use crate::{Limits, Metadata};

/// Why a base or a change cannot be used. The base is then of no further use.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChangeError {
    #[error("a change cannot be read: {0}")]
    Unreadable(String),
    #[error("a change refers to the id {0}, which its base lacks")]
    UnknownId(String),
    #[error("a change is to the base {0}, which was never sent or has been forgotten")]
    UnknownBase(u32),
    #[error("a change must start with the number of its base, which is below 64, and a comma")]
    BadNumber,
    #[error("the edits of the object {0} do not fit its items")]
    BadEdits(String),
    #[error("a change ends the call {0}, whose entry its base has not seen")]
    UnknownCall(u64),
    #[error("a truncated dump cannot be a base or a change")]
    Truncated,
}

/// The objects that an agent has sent. The state is the part of them that the roots reach.
pub struct Base {
    records: Records,
    limits: Limits,
    /// By [`When`].
    heads: [DumpHead; 2],
    metadata: Metadata,
    /// Where the fields of a record are gathered as it is read.
    field_buffer: Vec<u8>,
    calls: Calls,
    /// Present once [`Self::track`] was called.
    reach: Option<ReachableSet>,
    /// Some value is one that the reader refuses, or a map with no id.
    has_odd_value: bool,
    /// Some container's items are unknown. In a hook's dump, that puts more than the container in doubt.
    has_unread_items: bool,
    /// The last whole dump had objects or types that its roots do not reach.
    has_strays: bool,
}

impl Base {
    /// `dump` is a whole dump.
    pub fn new(dump: &[u8], limits: Limits) -> Result<Self, ChangeError> {
        let mut base = Self::empty(limits);
        base.replace(dump).map(|()| base)
    }

    fn empty(limits: Limits) -> Self {
        Self {
            records: Records::new(),
            limits,
            heads: Default::default(),
            metadata: Metadata::default(),
            field_buffer: Vec::new(),
            calls: Calls::default(),
            reach: None,
            has_odd_value: false,
            has_unread_items: false,
            has_strays: false,
        }
    }

    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// From now on, each change also works out its [`ReachChange`].
    pub fn track(&mut self) {
        if self.reach.is_none() {
            let reach = self.reach.insert(ReachableSet::new(&self.records));
            let mut slots = 0..self.records.slot_count() as Slot;
            self.has_strays = slots.any(|slot| self.records.is_present(slot) && !reach.has(slot));
        }
    }

    /// What the last change did to the state. `None` if that is not tracked, or does not tell the whole
    /// story: then only [`Self::dump`] does. At the exit of a call, [`Self::detached`] has the rest.
    pub fn step(&self) -> Option<&ReachChange> {
        let is_plain = !self.has_odd_value && !self.has_strays;
        let is_plain = is_plain && !(self.has_unread_items && self.metadata.event.is_none());
        self.reach.as_ref().filter(|_| is_plain).map(|reach| &reach.step)
    }

    /// Whether this base is no better than a new one for the next whole dump.
    ///
    /// Objects that serve as dictionaries have ever new layouts, and only a new base drops the old ones.
    pub fn is_worn(&self) -> bool {
        self.has_odd_value || self.records.layout_count() > 1024
    }

    /// The text of the roots' values.
    pub fn roots(&self, when: When) -> &[u8] {
        self.records.view(ROOTS, when).fields
    }

    /// The text of the root that has this name.
    pub fn root(&self, name: &str, when: When) -> Option<&[u8]> {
        let roots = self.records.view(ROOTS, when);
        let mut named = self.records.layout(roots.layout).names.iter().zip(text::values(roots.fields));
        named.find(|(quoted, _)| quoted[1..quoted.len() - 1] == *name.as_bytes()).map(|(_, text)| text)
    }

    /// Whether the roots have the same names and values as before the last change.
    pub fn has_same_roots(&self) -> bool {
        !self.records.has_changed(ROOTS)
    }

    /// Whether the last change rewrote the record.
    pub fn has_changed(&self, record: Slot) -> bool {
        self.records.has_changed(record)
    }

    /// Whether the last change edited the object's items.
    pub fn has_edits(&self, object: Slot) -> bool {
        !self.records.splices(object).is_empty()
    }

    /// The objects of the state, in the order of a dump.
    pub fn objects(&self) -> Vec<Slot> {
        let mut reached = self.reached(When::After);
        reached.retain(|&slot| self.records.is_object(slot));
        reached
    }

    pub fn layout(&self, object: Slot, when: When) -> LayoutIndex {
        self.records.view(object, when).layout
    }

    pub fn form(&self, object: Slot, when: When) -> RecordForm {
        self.records.layout(self.layout(object, when)).form
    }

    /// Whether the object is a container of which nothing is known. So is then each object of its layout.
    pub fn is_unread(&self, object: Slot, when: When) -> bool {
        let layout = self.records.layout(self.layout(object, when));
        layout.form == RecordForm::Opaque && !layout.rest.is_empty()
    }

    /// The text of the field at this place of the object's layout.
    pub fn field(&self, object: Slot, when: When, place: usize) -> &[u8] {
        text::values(self.records.view(object, when).fields).nth(place).unwrap_or_default()
    }

    /// The text of all the object's fields.
    pub fn fields(&self, object: Slot, when: When) -> &[u8] {
        self.records.view(object, when).fields
    }

    /// Whether the record is that of an object, and not of a type or of the roots.
    pub fn is_object(&self, record: Slot) -> bool {
        self.records.is_object(record)
    }

    /// Whether the present state has the record. The base must be tracked.
    pub fn is_in_state(&self, record: Slot) -> bool {
        self.reach.as_ref().is_some_and(|reach| reach.has(record))
    }

    /// The object's id, if that is a natural number, as each agent's are.
    pub fn numeric_id(&self, object: Slot) -> Option<u64> {
        if let text::RecordKey::Number(id) = self.records.get(object).key { Some(id) } else { None }
    }

    /// The text of each of the record's fields, in the order of its layout.
    pub fn values(&self, record: Slot, when: When) -> impl Iterator<Item = &[u8]> {
        text::values(self.fields(record, when)).filter(|value| !value.is_empty())
    }

    /// The object that a value is, if it is a reference and nothing more.
    pub fn reference(&self, text: &[u8]) -> Option<Slot> {
        if let Some((id, [])) = text.strip_prefix(b"{\"ref\":").and_then(text::numeric_id) {
            return self.records.find(&text::RecordKey::Number(id));
        }
        let mut found = None;
        if text.starts_with(b"{\"ref\"") && !text.contains(&b',') {
            self.each_reference(text, |object| found = Some(object));
        }
        found
    }

    /// Whether the object's hollow copy, as an [`Excerpt`] has it, is of the same kind in both states.
    pub fn has_same_outline(&self, object: Slot) -> bool {
        let [before, after] =
            [When::Before, When::After].map(|when| self.records.layout(self.layout(object, when)));
        (before.form, &before.links, before.names.is_empty())
            == (after.form, &after.links, after.names.is_empty())
    }

    /// Whether the object's fields of one state are the first of those that it has in the other.
    pub fn keeps_places(&self, object: Slot) -> bool {
        let [before, after] = [When::Before, When::After].map(|when| self.layout(object, when));
        before == after || {
            let [before, after] = [before, after].map(|layout| &self.records.layout(layout).names);
            self.has_same_outline(object) && before.iter().zip(after).all(|(old, new)| old == new)
        }
    }

    /// Visits the objects that a text of this base refers to.
    pub fn each_reference(&self, text: &[u8], visit: impl FnMut(Slot)) {
        self.records.each_reference(text, visit);
    }
}
