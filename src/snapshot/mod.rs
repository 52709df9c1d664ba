//! Captures Rust values with their identity: an object is an address together with a type.

mod kept;
mod libraries;
mod standard;

use std::any::{Any, type_name};
use std::ops::Range;
use std::sync::Arc;

use embee_heap::{Equality, Heap, HeapBuilder, Id, Metadata, ObjectHandle, Reading, TypeIndex, Word};
use embee_spec::{TypedSpec, with_stack};
use foldhash::{HashMap, HashSet};
use serde::Serialize;

pub use self::kept::Kept;
use crate::nesting::Unwatched;
use crate::{Error, serialize};

/// A value that can be captured with its sharing and its cycles. Derive it with [`macro@crate::Snapshot`].
///
/// References, `Box`, `Rc`, `Arc`, their `Weak`s, cells and locks are seen through. A `RefCell` that is
/// mutably borrowed, or a lock that is held, makes what reads it undecided.
///
/// ```
/// use std::{cell::RefCell, rc::Rc};
///
/// #[derive(embee::Snapshot)]
/// struct Node { next: RefCell<Option<Rc<Node>>> }
///
/// let node = Rc::new(Node { next: RefCell::new(None) });
/// node.next.replace(Some(Rc::clone(&node)));
///
/// let spec = embee::Spec::parse("sig Node { next: lone Node }  fact NoCycle { no n: Node | n in n.^next }")?;
/// assert_eq!(spec.check_snapshot(&node)?.violations()[0].constraint, "NoCycle");
/// # Ok::<(), embee::Error>(())
/// ```
pub trait Snapshot {
    /// An implementation by hand passes the call on to a part of `self`, or gives what the value should be
    /// seen as to one of the methods of [`Walker`]. A temporary goes to [`Walker::owned`].
    fn snapshot(&self, walker: &mut Walker) -> Value;

    /// As [`Self::snapshot`], and also keeps hold of what a call could remove without freeing it.
    #[doc(hidden)]
    fn snapshot_keeping<'a>(&self, walker: &mut Walker, _kept: &mut Kept<'a>) -> Value
    where
        Self: 'a,
    {
        self.snapshot(walker)
    }
}

/// What a [`trait@Snapshot`] has become in a dump.
#[derive(Clone, Copy, Debug)]
pub struct Value(Word);

/// Each object's number, and the walk that last met it.
#[derive(Default)]
pub(crate) struct ObjectIds {
    known: HashMap<(usize, &'static str), Known>,
    count: u64,
    walk: u32,
    /// For walks that are compared with each other, the types that were seen in a place that they can leave.
    movable: Option<HashSet<&'static str>>,
}

impl ObjectIds {
    /// For the two ends of a call.
    pub fn noting_movable_types() -> Self {
        Self { movable: Some(HashSet::default()), ..Self::default() }
    }
}

/// What a walk has passed through.
#[derive(Clone, Copy, Default)]
pub(crate) struct Met {
    /// Something that can change behind a shared reference.
    pub cell: bool,
    /// Such a cell that was borrowed or locked, and so could not be read.
    pub busy_cell: bool,
    /// Such a cell that another thread can change.
    pub lock_or_atomic: bool,
    /// An `Rc` or an `Arc` that is not the only pointer to its value.
    pub other_owner: bool,
}

struct Known {
    id: u64,
    met: Option<(u32, Word)>,
}

/// A dump in the making.
pub struct Walker {
    builder: HeapBuilder,
    spec: Arc<TypedSpec>,
    ids: ObjectIds,
    /// They live as long as the walk, so that no other object takes one of their addresses.
    temporaries: Vec<Box<dyn Any>>,
    /// The objects from here on are those that a call has removed.
    is_detaching: bool,
    error: Option<Error>,
    last_type: Option<(&'static str, TypeIndex)>,
    /// A `Cell`'s content is read as a copy, whose addresses stand for those from the cell's on.
    copy: Option<(Range<usize>, usize)>,
    /// The lock just taken. A cycle that comes back to it means the object inside.
    entered_lock: Option<usize>,
    locked: HashMap<usize, Value>,
    /// The bytes of the item or the argument that is being read. An object within them can move.
    slot: Range<usize>,
    pub(crate) met: Met,
    _unwatched: Unwatched,
}

/// The object being filled in by a derived implementation.
#[doc(hidden)]
pub struct Fields<'a> {
    walker: &'a mut Walker,
    ty: TypeIndex,
    object: ObjectHandle,
}

impl Fields<'_> {
    pub fn add<'a, T: Snapshot + ?Sized + 'a>(&mut self, name: &str, value: &T, kept: &mut Kept<'a>) {
        self.add_with(name, |walker| value.snapshot_keeping(walker, kept));
    }

    pub fn set_equal_by_value(&mut self) {
        self.walker.builder.set_equality(self.ty, Equality::Value);
    }

    pub fn add_with(&mut self, name: &str, read: impl FnOnce(&mut Walker) -> Value) {
        let Value(word) = read(self.walker);
        self.walker.builder.set_field(self.object, name, word);
    }
}

pub(crate) fn capture<T: Snapshot + ?Sized>(value: &T, spec: &Arc<TypedSpec>) -> Result<Heap, Error> {
    let mut walker = Walker::new(ObjectIds::default(), spec);
    let root = value.snapshot(&mut walker);
    walker.set_root("value", root);
    walker.finish().0
}

impl Walker {
    /// A value that was made only to be captured, such as the result of a getter.
    pub fn owned(&mut self, value: impl Snapshot + 'static) -> Value {
        let temporary = Box::new(value);
        let value = temporary.snapshot(self);
        self.temporaries.push(temporary);
        value
    }

    /// A value as serde sees it. Its structs are copies, with no identity.
    pub fn serde<T: Serialize + ?Sized>(&mut self, value: &T) -> Value {
        match serialize::add(&mut self.builder, &mut self.ids.count, value, &self.spec) {
            Ok((word, objects)) => {
                objects.into_iter().filter(|_| self.is_detaching).for_each(|it| self.builder.detach(it));
                Value(word)
            }
            Err(error) => {
                self.error.get_or_insert(error);
                Value(Word::UNKNOWN)
            }
        }
    }

    /// The exact number that the text spells, such as `19.99` or `1e-7`. Any other text is unknown.
    pub fn decimal(&mut self, text: &str) -> Value {
        Value(self.builder.decimal(text).unwrap_or(Word::UNKNOWN))
    }

    /// The time or the date that the text spells in ISO 8601. Any other text is unknown.
    pub fn instant(&mut self, text: &str) -> Value {
        let text = self.builder.string(text);
        self.read_as(Reading::Instant(text))
    }

    pub(crate) fn text_or_unknown(&mut self, text: Option<&str>) -> Value {
        Value(text.map_or(Word::UNKNOWN, |text| self.builder.string(text)))
    }

    /// A duration of so many nanoseconds.
    fn seconds(&mut self, nanoseconds: i128) -> Value {
        let reading = self.builder.duration(nanoseconds);
        self.read_as(reading)
    }

    /// For a value that has no other reading.
    fn read_as(&mut self, reading: Reading) -> Value {
        Value(match reading {
            Reading::Instant(text) => self.builder.dual(reading, text),
            Reading::Number(word) | Reading::Text(word) | Reading::EnumValue(word) => word,
        })
    }

    pub(crate) fn start_detaching(&mut self) {
        self.is_detaching = true;
    }

    pub(crate) fn new(mut ids: ObjectIds, spec: &Arc<TypedSpec>) -> Self {
        ids.walk += 1;
        ids.known.reserve(64);
        Self {
            builder: HeapBuilder::new(),
            spec: Arc::clone(spec),
            ids,
            temporaries: Vec::new(),
            is_detaching: false,
            error: None,
            last_type: None,
            copy: None,
            entered_lock: None,
            locked: HashMap::default(),
            slot: 0..0,
            met: Met::default(),
            _unwatched: Unwatched::enter(),
        }
    }

    pub(crate) fn set_root(&mut self, name: &str, Value(word): Value) {
        self.builder.set_root(name, word);
    }

    pub(crate) fn metadata_mut(&mut self) -> &mut Metadata {
        self.builder.metadata_mut()
    }

    pub(crate) fn finish(self) -> (Result<Heap, Error>, ObjectIds) {
        (self.error.map_or_else(|| self.builder.finish().map_err(Error::new), Err), self.ids)
    }

    /// A value that can move, as an item of a collection can, or an argument that is passed by value.
    #[doc(hidden)]
    pub fn movable<'a, T: Snapshot + 'a>(&mut self, value: &T, kept: &mut Kept<'a>) -> Value {
        let start = std::ptr::from_ref(value).addr();
        let outer = std::mem::replace(&mut self.slot, start..start + size_of::<T>());
        let value = value.snapshot_keeping(self, kept);
        self.slot = outer;
        value
    }

    /// `of` is its enum, if no variant of that is an object.
    #[doc(hidden)]
    pub fn constant(&mut self, name: &str, of: Option<&'static str>) -> Value {
        if let Some(of) = of {
            let ty = self.type_named(of, None);
            self.builder.set_inline(ty);
        }
        Value(self.builder.enum_constant(name))
    }

    /// `parent` is the enum of which `name` is a variant.
    #[doc(hidden)]
    pub fn object<T>(
        &mut self,
        value: &T,
        name: &'static str,
        parent: Option<&str>,
        fill: impl FnOnce(&mut Fields<'_>),
    ) -> Value {
        let address = match (std::ptr::from_ref(value).addr(), &self.copy) {
            // Values of no size may all share one address.
            _ if size_of::<T>() == 0 => usize::MAX - self.ids.count as usize,
            (address, Some((copy, cell))) if copy.contains(&address) => cell + (address - copy.start),
            (address, _) => address,
        };
        let ty = self.type_named(name, parent);
        let ObjectIds { known, count, walk, movable } = &mut self.ids;
        if let Some(movable) = movable {
            movable.extend(self.slot.contains(&address).then_some(name));
            if movable.contains(name) {
                self.builder.set_movable(ty);
            }
        }
        let known = known.entry((address, type_name::<T>())).or_insert_with(|| {
            *count += 1;
            Known { id: *count, met: None }
        });
        if let Some((_, reference)) = known.met.filter(|(met, _)| met == walk) {
            return Value(reference);
        }
        let object = self.builder.add_object(ty, Id::Int(known.id.into()));
        if self.is_detaching {
            self.builder.detach(object);
        }
        let reference = self.builder.reference_to(object);
        known.met = Some((*walk, reference));
        self.locked.extend(self.entered_lock.take().map(|lock| (lock, Value(reference))));
        with_stack(|| fill(&mut Fields { walker: self, ty, object }));
        Value(reference)
    }

    fn type_named(&mut self, name: &'static str, parent: Option<&str>) -> TypeIndex {
        if let Some((_, ty)) = self.last_type.filter(|&(last, _)| std::ptr::eq(last, name)) {
            return ty;
        }
        let ty = self.builder.type_named(name);
        parent.into_iter().for_each(|parent| self.builder.set_supers(ty, vec![parent.to_owned()]));
        self.last_type = Some((name, ty));
        ty
    }

    fn words<'a: 'i, 'i, T: Snapshot + 'a>(
        &mut self,
        items: impl IntoIterator<Item = &'i T>,
        kept: &mut Kept<'a>,
    ) -> Vec<Word> {
        self.entered_lock = None;
        items.into_iter().map(|item| self.movable(item, kept).0).collect()
    }

    /// Notes a cell, and hands on its content. One that is busy has none.
    fn cell<T>(&mut self, content: Option<T>) -> Option<T> {
        self.met.cell = true;
        self.met.busy_cell |= content.is_none();
        content
    }

    fn through_lock<'a, L: ?Sized, T: Snapshot + ?Sized + 'a>(
        &mut self,
        lock: &L,
        content: Option<&T>,
        kept: &mut Kept<'a>,
    ) -> Value {
        let address = std::ptr::from_ref(lock).addr();
        self.met.lock_or_atomic = true;
        if let Some(&inside) = self.locked.get(&address).filter(|_| content.is_none()) {
            return inside;
        }
        let Some(content) = self.cell(content) else { return Value(Word::CUT) };
        self.entered_lock = Some(address);
        let value = content.snapshot_keeping(self, kept);
        self.entered_lock = None;
        value
    }
}
