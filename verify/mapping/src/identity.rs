//! Which atom of one dump is which atom of another.
//!
//! An object is known by its id if the dump's ids last for the whole run. A plain JSON document has no
//! such ids, so there the first of these counts:
//!
//! 1. the object's `[key]`;
//! 2. its being the only object of a `one sig`;
//! 3. the members that lead to it from such an object or from a root, with no array on the way.
//!
//! In `{"shop": {"orders": [{"id": 7}]}}`, the outermost object and the shop are known by rule 3. The
//! order is known only if it has a key.
//!
//! The id of an object that can move in memory names only its place, so its `[key]` comes before its id.

use embee_heap::{IdScope, WordKind};
use embee_spec::{Multiplicity, SigId};
use embee_state::Atom;
use foldhash::HashMap;

use crate::Mapped;
use crate::datum::Datum;
use crate::reader::{ContainerShape, HeapReader, Item};

/// No two atoms of one state have the same identity.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Identity {
    /// A constant, or a value such as a number, a string or a tuple. It means the same in any program.
    Value(IdentityLabel),
    /// The same object, in each dump of one run that has this identity.
    Object(IdentityLabel),
    /// It is known only by its position in this dump, so an equal identity in another dump means nothing.
    Position(IdentityLabel),
}

/// What an [`Identity`] is compared by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IdentityLabel {
    sig: SigId,
    datum: Datum<'static>,
}

/// What an object is known by: the kind of rule, that rule's signature, and the object's key if it has one.
fn anchor(kind: &'static str, sig: SigId, key: Datum<'_>) -> Datum<'static> {
    Datum::Tuple(vec![Datum::Text(kind.into()), Datum::Constant(sig), key.into_owned()])
}

fn is_plain_value(datum: &Datum<'_>) -> bool {
    datum.is_natural() || matches!(datum, Datum::Constant(_))
}

impl Identity {
    pub(crate) fn of_value(sig: SigId, datum: Datum<'static>) -> Self {
        Self::Value(IdentityLabel { sig, datum })
    }

    /// For an object of the top-level signature `sig` that has this key under the `[key]` line of `keyed`.
    pub(crate) fn of_key(sig: SigId, keyed: SigId, key: Datum<'_>) -> Self {
        Self::Object(IdentityLabel { sig, datum: anchor("key", keyed, key) })
    }

    /// As [`Mapped::identity`], where ids last and no object moves. `None` for what is known only by its position.
    pub(crate) fn among_lasting_ids(sig: SigId, datum: Datum<'static>) -> Option<Self> {
        if is_plain_value(&datum) {
            return Some(Self::of_value(sig, datum));
        }
        (!datum.any(&|part| matches!(part, Datum::Inline(_))))
            .then_some(Self::Object(IdentityLabel { sig, datum }))
    }

    /// The atom's top-level signature.
    pub fn sig(&self) -> SigId {
        let (Self::Value(label) | Self::Object(label) | Self::Position(label)) = self;
        label.sig
    }

    pub fn is_value(&self) -> bool {
        matches!(self, Self::Value(_))
    }
}

/// For each object without a lasting id that is known in another way, what it is known by.
pub(crate) type KnownObjects = HashMap<Item, Datum<'static>>;

impl Mapped {
    pub fn identity(&self, atom: Atom) -> Identity {
        let (sig, datum) = self.census.value(atom);
        if is_plain_value(&datum) {
            return Identity::Value(IdentityLabel { sig, datum });
        }
        if self.census.reader.is_lasting(&datum) {
            let datum = self.key_of_movable(atom).filter(|_| datum.is_id()).cloned().unwrap_or(datum);
            return Identity::Object(IdentityLabel { sig, datum });
        }
        match self.known.get_or_init(|| self.find_known()).get(&self.census.item(atom)) {
            Some(known) => Identity::Object(IdentityLabel { sig, datum: known.clone() }),
            None => Identity::Position(IdentityLabel { sig, datum }),
        }
    }

    /// Whether the atom is an object that can move, and has neither a key nor a value to be known by.
    pub fn is_known_by_address(&self, atom: Atom) -> bool {
        self.census.reader.is_movable(self.census.item(atom))
            && self.census.value(atom).1.is_id()
            && self.key_of_movable(atom).is_none()
    }

    fn key_of_movable(&self, atom: Atom) -> Option<&Datum<'static>> {
        let item = Some(self.census.item(atom)).filter(|&item| self.census.reader.is_movable(item))?;
        self.known.get_or_init(|| self.find_known()).get(&item)
    }

    fn find_known(&self) -> KnownObjects {
        let (reader, spec) = (&*self.census.reader, &*self.census.rules.spec);
        let mut anchors = Vec::new();
        for (rule, keys) in self.census.rules.keys.iter().zip(&self.keys) {
            let keys = keys.iter().map(|&(atom, key)| (atom, reader.contents_datum(key)));
            let keys = keys.filter(|(_, key)| reader.is_lasting(key) && !key.is_unknown());
            anchors.extend(keys.map(|(atom, key)| (self.census.item(atom), anchor("key", rule.sig, key))));
        }
        let keyed: foldhash::HashSet<_> = anchors.iter().map(|&(item, _)| item).collect();
        for sig in spec.primary_sigs().filter(|&sig| !spec[sig].is_var && self.state[sig].len() == 1) {
            let sole = self.state[sig].cells()[0].as_atom();
            let sole = sole.filter(|_| spec[sig].multiplicity == Some(Multiplicity::One));
            anchors.extend(sole.map(|atom| (self.census.item(atom), anchor("one", sig, Datum::Null))));
        }
        let roots = self.heap.roots().iter();
        anchors.extend(roots.map(|(name, word)| (reader.item(*word), Datum::Text(name.clone().into()))));

        let (mut known, mut pending) = (KnownObjects::default(), Vec::new());
        let mut taken = foldhash::HashSet::default();
        for (item, datum) in anchors {
            if !known.contains_key(&item) && taken.insert(datum.clone()) {
                known.insert(item, datum);
                pending.push(item);
            }
        }
        while let Some(owner) = pending.pop() {
            let is_record = |shape| matches!(shape, ContainerShape::Record(_) | ContainerShape::Map);
            let Some(record) = reader.container(owner).filter(|record| is_record(record.shape)) else {
                continue;
            };
            reader.entries(record, |name, member| {
                let (name, member) = (reader.plain(name), reader.plain(member));
                let is_object = matches!(member.kind(), Some(WordKind::Ref | WordKind::Map));
                if is_object && name.as_object().is_none() && !known.contains_key(&member) {
                    let path = Datum::Tuple(vec![known[&owner].clone(), reader.datum(name)]).digest();
                    if taken.insert(path.clone()) {
                        known.insert(member, path);
                        pending.push(member);
                    }
                }
            });
        }
        // A member of a native object may be a pointer, so a path to it says nothing.
        known.retain(|item, _| !reader.is_movable(*item) || keyed.contains(item));
        known
    }
}

impl HeapReader {
    pub fn has_lasting_ids(&self) -> bool {
        self.heap.metadata().ids == IdScope::Run
    }

    pub fn is_movable(&self, item: Item) -> bool {
        item.as_object().is_some_and(|object| self.heap.type_of(object).is_movable())
    }

    /// Whether the datum means the same in the other dumps of a run.
    fn is_lasting(&self, datum: &Datum<'_>) -> bool {
        !datum.any(&|part| match part {
            Datum::Inline(_) => true,
            Datum::Numbered(_) | Datum::Named(_) => !self.has_lasting_ids(),
            _ => false,
        })
    }
}
