//! What the mapping of an excerpt must be told, since only the whole heap could show it.
//!
//! With `Link = "Cache.index.raw/elems"`, a list is a `Link` because some cache holds it. An excerpt may have
//! the list without the cache, so the kept state says that the list is `given` to `Link`.
//!
//! Invariant: it says of each object in the excerpt what the whole mapping would find for that object.

use embee_heap::{ObjectIndex, TypeIndex};
use embee_spec::SigId;
use foldhash::{HashMap, HashSet};

use crate::reader::Item;

/// What holds for every heap of one shape.
pub(crate) struct ShapeFacts {
    /// Those that are not recursive in the whole heap, in ascending order.
    pub value_types: Vec<TypeIndex>,
    /// By type, how many of its first objects stand for none of the program.
    pub placeholders: Vec<u32>,
    /// By signature: it is open, and its objects have fields, subsets, keys or sort keys to be read.
    pub reads_adopted: Vec<bool>,
    /// Some expression for an owner's value is more than a union of routes.
    pub owners_need_planner: bool,
    /// Some expression that supplies a signature is.
    pub suppliers_need_planner: bool,
}

pub(crate) struct Surroundings<'a> {
    pub shape: &'a ShapeFacts,
    /// The values that an expression, or the name of a member, gives to a signature.
    pub given: Vec<(SigId, Item)>,
    /// The signatures that have dictionaries by the name of a member.
    pub placed: Vec<SigId>,
    /// The owners that are in an open signature because a field leads to them.
    pub adopted: Vec<(SigId, Item)>,
    /// The objects that keep their identity, since an equal one comes before them in some list.
    pub repeats: HashSet<ObjectIndex>,
    /// For some lists and sets, how many items they have in the program.
    pub item_counts: HashMap<ObjectIndex, usize>,
}

impl<'a> Surroundings<'a> {
    pub fn new(shape: &'a ShapeFacts) -> Self {
        let (given, placed, adopted, repeats, item_counts) = Default::default();
        Self { shape, given, placed, adopted, repeats, item_counts }
    }

    pub fn given_to(&self, sig: SigId) -> Vec<Item> {
        self.given.iter().filter(|(taker, _)| *taker == sig).map(|&(_, item)| item).collect()
    }
}
