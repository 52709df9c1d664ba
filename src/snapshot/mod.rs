//! Captures Rust values with their identity: an object is an address together with a type.

mod standard;

use std::any::type_name;
use std::ops::Range;

use embee_heap::{Builder, Handle, Heap, Id, Metadata, TypeIndex, Word};
use embee_spec::with_stack;
use foldhash::HashMap;

use crate::Error;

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
    /// An implementation by hand passes the call on to what the value should be seen as, such as
    /// `self.to_string().snapshot(walker)`. That must hold no derived struct unless `self` owns it:
    /// a temporary's address does not identify it.
    fn snapshot(&self, walker: &mut Walker) -> Value;
}

/// What a [`trait@Snapshot`] has become in a dump.
#[derive(Clone, Copy, Debug)]
pub struct Value(Word);

/// Each object's number, and the walk that last met it.
#[derive(Default)]
pub(crate) struct Ids {
    known: HashMap<(usize, &'static str), Known>,
    count: u64,
    walk: u32,
}

struct Known {
    id: u64,
    met: Option<(u32, Word)>,
}

/// A dump in the making.
pub struct Walker {
    builder: Builder,
    ids: Ids,
    last_type: Option<(&'static str, TypeIndex)>,
    /// A `Cell`'s content is read as a copy, whose addresses stand for those from the cell's on.
    copy: Option<(Range<usize>, usize)>,
    /// The lock just taken. A cycle that comes back to it means the object inside.
    entered_lock: Option<usize>,
    locked: HashMap<usize, Value>,
}

/// The object being filled in by a derived implementation.
#[doc(hidden)]
pub struct Fields<'a> {
    walker: &'a mut Walker,
    object: Handle,
}

impl Fields<'_> {
    pub fn add<T: Snapshot + ?Sized>(&mut self, name: &str, value: &T) {
        let Value(word) = value.snapshot(self.walker);
        self.walker.builder.set_field(self.object, name, word);
    }
}

pub(crate) fn capture<T: Snapshot + ?Sized>(value: &T) -> Result<Heap, Error> {
    let mut walker = Walker::new(Ids::default());
    let root = value.snapshot(&mut walker);
    walker.set_root("value", root);
    walker.finish().0
}

impl Walker {
    pub(crate) fn new(mut ids: Ids) -> Self {
        ids.walk += 1;
        ids.known.reserve(64);
        Self {
            builder: Builder::new(),
            ids,
            last_type: None,
            copy: None,
            entered_lock: None,
            locked: HashMap::default(),
        }
    }

    pub(crate) fn set_root(&mut self, name: &str, Value(word): Value) {
        self.builder.set_root(name, word);
    }

    pub(crate) fn metadata_mut(&mut self) -> &mut Metadata {
        self.builder.metadata_mut()
    }

    pub(crate) fn finish(self) -> (Result<Heap, Error>, Ids) {
        (self.builder.finish().map_err(Error::new), self.ids)
    }

    #[doc(hidden)]
    pub fn constant(&mut self, name: &str) -> Value {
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
        let Ids { known, count, walk } = &mut self.ids;
        let known = known.entry((address, type_name::<T>())).or_insert_with(|| {
            *count += 1;
            Known { id: *count, met: None }
        });
        if let Some((_, reference)) = known.met.filter(|(met, _)| met == walk) {
            return Value(reference);
        }
        let object = self.builder.add_object(ty, Id::Int(known.id.into()));
        let reference = self.builder.reference_to(object);
        known.met = Some((*walk, reference));
        self.locked.extend(self.entered_lock.take().map(|lock| (lock, Value(reference))));
        with_stack(|| fill(&mut Fields { walker: self, object }));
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

    fn words<'a, T: Snapshot + 'a>(&mut self, items: impl IntoIterator<Item = &'a T>) -> Vec<Word> {
        self.entered_lock = None;
        items.into_iter().map(|item| item.snapshot(self).0).collect()
    }

    fn through_lock<L, T: Snapshot + ?Sized>(&mut self, lock: &L, content: Option<&T>) -> Value
    where
        L: ?Sized,
    {
        let address = std::ptr::from_ref(lock).addr();
        let Some(content) = content else {
            return self.locked.get(&address).copied().unwrap_or(Value(Word::CUT));
        };
        self.entered_lock = Some(address);
        let value = content.snapshot(self);
        self.entered_lock = None;
        value
    }
}
