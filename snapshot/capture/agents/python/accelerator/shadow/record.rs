//! What a shadow knows of one object or value.

use std::mem::ManuallyDrop;

use super::sorted::SortedItems;
use crate::class::{Authorship, Collection};
use crate::cpython::{PyAddress, Strong};
use crate::hold::ShadowHold;

pub type RecordIndex = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ShadowKey {
    /// An object of the dump.
    Object(PyAddress),
    /// The one object of the dump that stands for all the equal immutable ones, by its number.
    Content(u64),
    /// A value that is written in place and is no scalar, such as a tuple or a date. It may be an object as well, as an
    /// enum's member is.
    Value(PyAddress),
    /// The static fields of a class.
    Statics(PyAddress),
}

/// Why a record's address still means its object.
#[derive(Clone)]
pub enum Tenure {
    /// This weak reference leads to it.
    Weak(Strong),
    /// The keeper holds it, and has not said that it lets go.
    Kept,
    Owned(ShadowHold),
}

/// What a field or an item was.
pub enum Referent {
    /// It is held so that no other object gets its address, as the next is.
    Scalar(Strong),
    /// Something else that has no record. It is only compared.
    Other(ShadowHold),
    Record(PyAddress, RecordIndex),
    /// An object that has died. Another may have its address by now, so this equals nothing.
    Lost,
}

impl Referent {
    pub fn address(&self) -> PyAddress {
        match self {
            Self::Scalar(value) => value.address(),
            Self::Other(value) => value.address(),
            Self::Record(address, _) => *address,
            Self::Lost => PyAddress(0),
        }
    }

    pub fn record(&self) -> Option<RecordIndex> {
        if let Self::Record(_, index) = self { Some(*index) } else { None }
    }
}

/// An object's fields and items as they were last read.
#[derive(Default)]
pub struct ObjectCopy {
    /// The name and the value of each attribute, then those of each default, then the value of each slot.
    pub fields: Vec<Referent>,
    /// How many of those are the attributes'.
    pub attributes: usize,
    pub collection: Option<Collection>,
    pub items: Vec<Referent>,
    /// Those of the dict of attributes and of a dict of items, where dicts have versions.
    pub versions: [u64; 2],
}

/// A text that was not made from a copy.
pub struct GivenText {
    pub text: Box<[u8]>,
    pub referents: Vec<Referent>,
}

/// In which of the scan's lists a record is, and where.
#[derive(Clone, Copy)]
pub enum ScanPlace {
    Nowhere,
    Followed(u32),
    Compared(u32),
}

pub struct ShadowRecord {
    pub address: PyAddress,
    pub tenure: Tenure,
    pub copy: ObjectCopy,
    pub class: u32,
    pub authorship: Authorship,
    /// The object, while it waits to be read.
    pub waiting: Option<Strong>,
    /// It is read at the next update, whatever the scan finds.
    pub is_suspect: bool,
    pub is_dead: bool,
    /// The program could tell if its object died late: that has a finaliser, or a weak reference of the program's.
    pub is_mortal: bool,
    /// A value that the shadow holds has led to it.
    pub is_held: bool,
    /// The launcher may lack its latest text.
    pub is_unsent: bool,
    /// It is known to lead to the anchor.
    pub leads_to_anchor: bool,
    pub key: ShadowKey,
    /// Its id in a dump, or 0 if it is no object there.
    pub number: u64,
    /// What the agent's writer calls a [`ShadowKey::Content`].
    pub content: Option<Strong>,
    pub given: Option<Box<GivenText>>,
    pub sorted: Option<Box<SortedItems>>,
    /// How many [`Referent`]s name it.
    pub referrers: u32,
    pub place: ScanPlace,
    /// About how long its text is, or 0 if it has never been written.
    pub size: usize,
    /// The updates in which it was last read, and last written.
    pub read_at: u64,
    pub written_at: u64,
}

impl ShadowRecord {
    pub fn new(key: ShadowKey, object: &Strong, tenure: Tenure, class: u32, authorship: Authorship) -> Self {
        Self {
            address: object.address(),
            tenure,
            copy: ObjectCopy::default(),
            class,
            authorship,
            waiting: None,
            is_suspect: false,
            is_dead: false,
            is_mortal: false,
            is_held: false,
            is_unsent: false,
            leads_to_anchor: false,
            key,
            number: 0,
            content: None,
            given: None,
            sorted: None,
            referrers: 0,
            place: ScanPlace::Nowhere,
            size: 0,
            read_at: 0,
            written_at: 0,
        }
    }

    /// The object, unless it has died. It must be cloned before any Python code runs.
    pub fn object(&self) -> Option<ManuallyDrop<Strong>> {
        let is_alive = match &self.tenure {
            // SAFETY: The agent has given it as a weak reference.
            Tenure::Weak(reference) => unsafe { reference.leads_to(self.address) },
            Tenure::Kept | Tenure::Owned(_) => true,
        };
        // SAFETY: Its tenure says that it is alive. A record that the keeper has let go of is marked as dead.
        (is_alive && !self.is_dead).then(|| unsafe { self.address.view() })
    }

    /// The records that its text refers to.
    pub fn children(&self) -> impl Iterator<Item = RecordIndex> {
        let (first, rest): (&[Referent], &[Referent]) = match &self.given {
            Some(given) => (&given.referents, &[]),
            None => (&self.copy.fields, &self.copy.items),
        };
        first.iter().chain(rest).filter_map(Referent::record)
    }

    pub fn referents_mut(&mut self) -> impl Iterator<Item = &mut Referent> {
        let given = self.given.iter_mut().flat_map(|given| &mut given.referents);
        self.copy.fields.iter_mut().chain(&mut self.copy.items).chain(given)
    }
}
