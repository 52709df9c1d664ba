//! The record of each object, of each type and of the roots, with what the last change replaced.

use std::sync::atomic::{AtomicU32, Ordering};

use foldhash::HashMap;
use smallvec::SmallVec;

use super::slots::SlotsById;
use super::text::{self, RecordKey};

/// The place of a record. It is used again once a whole dump has dropped the object.
pub type Slot = u32;
pub type LayoutIndex = u32;

/// The roots are the fields of this record.
pub const ROOTS: Slot = 0;
const VACANT: LayoutIndex = 0;

/// One of the two states around the last change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Before,
    After,
}

/// Which items of a container are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WantedItems {
    None,
    /// Those that the last change removed, or else inserted.
    Edited,
    /// Those, and the items that it moved to another index.
    Moved,
    All,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum RecordForm {
    /// An object with no `value`.
    #[default]
    Plain,
    List,
    Set,
    Map,
    /// A container with any other `value`, which is its one item.
    Opaque,
    /// The entry of a type, whose statics are its fields.
    Type {
        is_listed: bool,
        is_always: bool,
    },
    Roots,
}

/// What records have in common that differ only in their values. Names are in their quotes.
#[derive(Clone, Default)]
pub(super) struct RecordLayout {
    pub form: RecordForm,
    pub ty: Box<[u8]>,
    pub names: Vec<Box<[u8]>>,
    /// The type of an object, or the supertypes of a type.
    pub links: Vec<Slot>,
    /// The members of a type's entry, but for its statics. Or the `value` of an object, if all of it is unknown.
    pub rest: Box<[u8]>,
    /// All the above in a form that is the same in any base.
    pub text: Box<[u8]>,
}

/// A [`RecordLayout`] that has been read and not yet looked up.
#[derive(Default)]
pub(super) struct LayoutDraft<'a> {
    pub form: RecordForm,
    pub ty: &'a [u8],
    pub names: SmallVec<[&'a [u8]; 8]>,
    pub supers: Vec<&'a [u8]>,
    pub rest: Vec<u8>,
}

#[derive(Clone)]
pub(super) struct Record {
    pub key: RecordKey,
    pub layout: LayoutIndex,
    pub fields: Box<[u8]>,
    pub items: Vec<Box<[u8]>>,
    /// The place of its [`Undo`], if that is there and has this slot.
    undo: u32,
    /// The index at which it was last found in some container.
    pub last_seen: IndexHint,
}

/// A guess at an index, which a reader may improve.
#[derive(Default)]
pub(super) struct IndexHint(AtomicU32);

impl IndexHint {
    pub fn get(&self) -> usize {
        self.0.load(Ordering::Relaxed) as usize
    }

    pub fn set(&self, index: usize) {
        self.0.store(index as u32, Ordering::Relaxed);
    }
}

impl Clone for IndexHint {
    fn clone(&self) -> Self {
        Self(AtomicU32::new(self.get() as u32))
    }
}

pub(super) struct Undo {
    pub slot: Slot,
    pub layout: LayoutIndex,
    pub fields: Box<[u8]>,
    /// In ascending order.
    pub splices: Vec<Splice>,
}

/// The `inserted` items from `at` on have taken the place of those that were `removed`.
pub(super) struct Splice {
    pub at: usize,
    pub inserted: usize,
    pub removed: Vec<Box<[u8]>>,
}

#[derive(Clone, Copy)]
pub(super) struct RecordView<'a> {
    pub layout: LayoutIndex,
    pub fields: &'a [u8],
}

pub(super) struct Records {
    records: Vec<Record>,
    objects: SlotsById,
    /// In the order of their first mention.
    pub types: Vec<Slot>,
    types_by_name: HashMap<Box<[u8]>, Slot>,
    layouts: Vec<RecordLayout>,
    layouts_by_text: HashMap<Box<[u8]>, LayoutIndex>,
    layout_text: Vec<u8>,
    pub undos: Vec<Undo>,
    /// The objects that the last whole dump lacked. They stay until the next change, for [`When::Before`].
    pub dropped: Vec<Slot>,
    free: Vec<Slot>,
}

impl Records {
    pub fn new() -> Self {
        let mut records = Self {
            records: Vec::new(),
            objects: SlotsById::default(),
            types: Vec::new(),
            types_by_name: HashMap::default(),
            layouts: vec![RecordLayout::default()],
            layouts_by_text: HashMap::default(),
            layout_text: Vec::new(),
            undos: Vec::new(),
            dropped: Vec::new(),
            free: Vec::new(),
        };
        records.add(RecordKey::Number(0));
        records.records[ROOTS as usize].layout =
            records.intern(&LayoutDraft { form: RecordForm::Roots, ..LayoutDraft::default() });
        records
    }

    /// Forgets the state before the last change.
    pub fn settle(&mut self) {
        self.undos.clear();
        for slot in self.dropped.drain(..) {
            let record = &mut self.records[slot as usize];
            self.objects.remove(&record.key);
            (record.layout, record.fields, record.items) = (VACANT, Box::default(), Vec::new());
            self.free.push(slot);
        }
    }

    /// A copy as it was before the last change and the `earlier` ones, which are in their order. It is only for reading.
    pub fn undone<'a>(&'a self, earlier: impl DoubleEndedIterator<Item = &'a Undo>) -> Self {
        let mut records = self.records.clone();
        for undo in earlier.chain(&self.undos).rev() {
            let record = &mut records[undo.slot as usize];
            (record.layout, record.fields) = (undo.layout, undo.fields.clone());
            for Splice { at, inserted, removed } in undo.splices.iter().rev() {
                record.items.splice(*at..at + inserted, removed.iter().cloned());
            }
        }
        let (objects, types, layouts) = (self.objects.clone(), self.types.clone(), self.layouts.clone());
        Self { records, objects, types, layouts, ..Self::new() }
    }

    fn add(&mut self, key: RecordKey) -> Slot {
        let (fields, items, last_seen) = Default::default();
        let record = Record { key, layout: VACANT, fields, items, undo: 0, last_seen };
        if let Some(slot) = self.free.pop() {
            self.records[slot as usize] = record;
            return slot;
        }
        self.records.push(record);
        self.records.len() as Slot - 1
    }

    pub fn slot_count(&self) -> usize {
        self.records.len()
    }

    pub fn layout_count(&self) -> usize {
        self.layouts.len()
    }

    pub fn get(&self, slot: Slot) -> &Record {
        &self.records[slot as usize]
    }

    #[inline]
    pub fn find(&self, key: &RecordKey) -> Option<Slot> {
        self.objects.get(key)
    }

    pub fn find_type(&self, name: &[u8]) -> Option<Slot> {
        self.types_by_name.get(name).copied()
    }

    pub fn find_or_add(&mut self, key: RecordKey) -> Slot {
        self.find(&key).unwrap_or_else(|| {
            let slot = self.add(key.clone());
            self.objects.insert(key, slot);
            slot
        })
    }

    pub fn type_named(&mut self, name: &[u8]) -> Slot {
        if let Some(slot) = self.find_type(name) {
            return slot;
        }
        let slot = self.add(RecordKey::Other(name.into()));
        self.records[slot as usize].layout = self.unlisted(name);
        self.types_by_name.insert(name.into(), slot);
        self.types.push(slot);
        slot
    }

    /// The layout of a type that has no entry.
    pub fn unlisted(&mut self, ty: &[u8]) -> LayoutIndex {
        self.intern(&LayoutDraft {
            form: RecordForm::Type { is_listed: false, is_always: false },
            ty,
            ..LayoutDraft::default()
        })
    }

    pub fn intern(&mut self, draft: &LayoutDraft<'_>) -> LayoutIndex {
        let text = &mut self.layout_text;
        text.clear();
        text.push(match draft.form {
            RecordForm::Plain => 0,
            RecordForm::List => 1,
            RecordForm::Set => 2,
            RecordForm::Map => 3,
            RecordForm::Opaque => 4,
            RecordForm::Roots => 5,
            RecordForm::Type { is_listed, is_always } => 6 + u8::from(is_listed) + 2 * u8::from(is_always),
        });
        text.extend_from_slice(draft.ty);
        draft.names.iter().for_each(|name| text.extend_from_slice(name));
        text.push(text::SEPARATOR);
        text.extend_from_slice(&draft.rest);
        if let Some(&index) = self.layouts_by_text.get(text.as_slice()) {
            return index;
        }
        let text: Box<[u8]> = text.as_slice().into();
        let links = match draft.form {
            RecordForm::Type { .. } | RecordForm::Roots => {
                draft.supers.iter().map(|name| self.type_named(name)).collect()
            }
            _ => vec![self.type_named(draft.ty)],
        };
        let names = draft.names.iter().map(|&name| name.into()).collect();
        let (form, ty, rest) = (draft.form, draft.ty.into(), draft.rest.as_slice().into());
        self.layouts.push(RecordLayout { form, ty, names, links, rest, text: text.clone() });
        let index = self.layouts.len() as LayoutIndex - 1;
        self.layouts_by_text.insert(text, index);
        index
    }

    pub fn layout(&self, index: LayoutIndex) -> &RecordLayout {
        &self.layouts[index as usize]
    }

    pub fn is_object(&self, slot: Slot) -> bool {
        let layout = self.get(slot).layout;
        layout != VACANT && !matches!(self.layout(layout).form, RecordForm::Type { .. } | RecordForm::Roots)
    }

    /// Whether it is an object, or a type with an entry.
    pub fn is_present(&self, slot: Slot) -> bool {
        self.is_object(slot)
            || matches!(self.layout(self.get(slot).layout).form, RecordForm::Type { is_listed: true, .. })
    }

    pub fn is_always_listed(&self, layout: LayoutIndex) -> bool {
        matches!(self.layout(layout).form, RecordForm::Type { is_always: true, .. })
    }

    /// Each edit is a range of the present items, with the items that take its place. They ascend.
    pub fn update(
        &mut self,
        slot: Slot,
        layout: LayoutIndex,
        fields: &[u8],
        edits: &[(usize, usize, &[&[u8]])],
    ) {
        let record = &mut self.records[slot as usize];
        if edits.is_empty() && record.layout == layout && *record.fields == *fields {
            return;
        }
        let (mut splices, mut added, mut taken) = (Vec::with_capacity(edits.len()), 0, 0);
        for &(start, count, items) in edits {
            let at = start + added - taken;
            let removed =
                record.items.splice(at..at + count, items.iter().map(|&item| item.into())).collect();
            splices.push(Splice { at, inserted: items.len(), removed });
            (added, taken) = (added + items.len(), taken + count);
        }
        record.undo = self.undos.len() as u32;
        let layout = std::mem::replace(&mut record.layout, layout);
        self.undos.push(Undo {
            slot,
            layout,
            fields: std::mem::replace(&mut record.fields, fields.into()),
            splices,
        });
    }

    #[inline]
    fn undo(&self, slot: Slot) -> Option<&Undo> {
        self.undos.get(self.get(slot).undo as usize).filter(|undo| undo.slot == slot)
    }

    pub fn has_changed(&self, slot: Slot) -> bool {
        self.undo(slot).is_some()
    }

    #[inline]
    pub fn view(&self, slot: Slot, when: When) -> RecordView<'_> {
        let record = self.get(slot);
        match (when == When::Before).then(|| self.undo(slot)).flatten() {
            Some(undo) => RecordView { layout: undo.layout, fields: &undo.fields },
            None => RecordView { layout: record.layout, fields: &record.fields },
        }
    }

    /// What the last change did to the record's items.
    pub fn splices(&self, slot: Slot) -> &[Splice] {
        self.undo(slot).map_or(&[], |undo| &undo.splices)
    }

    #[inline]
    pub fn each_reference(&self, text: &[u8], mut visit: impl FnMut(Slot)) {
        text::each_id(text, |key| self.find(&key).into_iter().for_each(&mut visit));
    }

    /// Visits the records that this one leads to by its type, its fields and the chosen items.
    pub fn each_edge(&self, slot: Slot, when: When, chosen: WantedItems, mut visit: impl FnMut(Slot)) {
        let view = self.view(slot, when);
        self.each_reference(view.fields, &mut visit);
        self.each_item(slot, when, chosen, |_, item| self.each_reference(item, &mut visit));
        self.layout(view.layout).links.iter().copied().for_each(visit);
    }
}
