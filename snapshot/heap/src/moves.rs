//! Which objects have changed places between two heaps of one run.
//!
//! A native object's id stands for its address. That is its identity unless its type is movable, as the
//! items of a vector are. A move leaves the content alone, so an object that left one id is traced to the id
//! at which the same content turned up:
//!
//! ```text
//! earlier   #1 {n: 10}   #2 {n: 20}   #3 {n: 30}
//! later     #1 {n: 20}   #2 {n: 30}                  the first item was removed
//! traced    #2 is now #1, #3 is now #2, and #1 is gone
//! ```
//!
//! Invariant: a type is traced only if there is one way to do it. It is untraced if an object that may have
//! moved has a twin, or if one content left and another came, which may be one object that also changed.

use std::hash::{DefaultHasher, Hash, Hasher};

use foldhash::{HashMap, HashSet};

use crate::{Equality, Heap, HeapType, HeapValue, Id, ObjectIndex, Reading, Word};

/// How deeply objects that are stored within one another are followed.
const DEPTH: usize = 4;

/// What became of the movable objects of a heap. All indices but one are those of the earlier heap.
#[derive(Debug, Default)]
pub struct Moves {
    /// The objects whose ids may name other objects in the later heap, or none.
    pub moved: Vec<ObjectIndex>,
    /// Those of them that could not be traced.
    pub untraced: Vec<ObjectIndex>,
    /// For a traced object, its index in the later heap, if it is still there.
    traced: Vec<(ObjectIndex, Option<ObjectIndex>)>,
}

/// The objects of one type in one heap, as they compare with those of their ids in the other heap.
#[derive(Default)]
struct TypeSide {
    unchanged: Vec<(ObjectIndex, u64)>,
    changed: Vec<(ObjectIndex, u64)>,
    /// Those whose ids the other heap lacks.
    alone: Vec<(ObjectIndex, u64)>,
}

impl TypeSide {
    fn differing(&self) -> impl Iterator<Item = (ObjectIndex, u64)> {
        self.changed.iter().chain(&self.alone).copied()
    }

    fn all(&self) -> impl Iterator<Item = (ObjectIndex, u64)> {
        self.differing().chain(self.unchanged.iter().copied())
    }

    /// Whether one of some objects has the content of another on this side.
    fn has_twin(&self, mut among: impl Iterator<Item = (ObjectIndex, u64)>) -> bool {
        let mut counts: HashMap<u64, usize> = HashMap::default();
        self.all().for_each(|(_, content)| *counts.entry(content).or_default() += 1);
        among.any(|(_, content)| counts[&content] > 1)
    }
}

struct MoveComparison<'a> {
    earlier: &'a Heap,
    /// The types that either heap calls movable. An empty vector says nothing about its items.
    movable: HashSet<&'a str>,
    /// The receiver, and the arguments that were lent. They stay where they are during a call.
    pinned: HashSet<Id<'a>>,
}

impl<'a> MoveComparison<'a> {
    fn new(earlier: &'a Heap, later: &'a Heap) -> Self {
        let types = earlier.types().iter().chain(later.types());
        let movable = types.filter(|ty| ty.is_movable()).map(HeapType::name).collect();
        let roots = |heap: &'a Heap| {
            heap.roots().iter().filter_map(move |&(_, word)| Some(heap.id(heap.plain(word).as_object()?)))
        };
        let is_detached = |id| {
            later.with_detached.as_ref().is_some_and(|all| all.find(id).is_some_and(|it| all.is_detached(it)))
        };
        let pinned = roots(earlier).filter(|&id| roots(later).any(|other| other == id) || is_detached(id));
        Self { earlier, movable, pinned: pinned.collect() }
    }

    fn side(&self, name: &str, own: &'a Heap, other: &'a Heap) -> TypeSide {
        let mut side = TypeSide::default();
        let objects = own.find_type(name).map_or(0..0, |index| own.types()[index].objects());
        for object in objects.filter(|&object| !self.pinned.contains(&own.id(object))) {
            let content = self.content(own, object, DEPTH);
            let group = match other.find(own.id(object)) {
                Some(namesake) if self.content(other, namesake, DEPTH) == content => &mut side.unchanged,
                Some(_) => &mut side.changed,
                None => &mut side.alone,
            };
            group.push((object, content));
        }
        side
    }

    /// A hash of an object that is the same wherever the object lies.
    fn content(&self, heap: &Heap, object: ObjectIndex, depth: usize) -> u64 {
        let members = heap.fields(object).chain([("", heap.contents(object))]);
        members.map(|(name, word)| hash((name, self.value(heap, word, depth)))).fold(0, u64::wrapping_add)
    }

    fn value(&self, heap: &Heap, word: Word, depth: usize) -> u64 {
        let of = |&word: &Word| self.value(heap, word, depth);
        let plain = match heap.value(word) {
            HeapValue::Ref(object) | HeapValue::Interior { object, .. } => match heap.type_of(object) {
                ty if ty.equality() != Equality::Identity && depth > 0 => {
                    self.content(heap, object, depth - 1)
                }
                ty if self.movable.contains(ty.name()) => hash(ty.name()),
                _ => hash(heap.id(object)),
            },
            HeapValue::List(items) | HeapValue::Tuple(items) => {
                hash(items.iter().map(of).collect::<Vec<_>>())
            }
            HeapValue::Set(items) => items.iter().map(of).fold(0, u64::wrapping_add),
            HeapValue::Map(entries) => {
                entries.iter().map(|[key, value]| hash([of(key), of(value)])).fold(0, u64::wrapping_add)
            }
            scalar => hash(format!("{scalar:?}")),
        };
        heap.readings(word).fold(plain, |so_far, reading| {
            let (Reading::Instant(word)
            | Reading::Number(word)
            | Reading::Text(word)
            | Reading::EnumValue(word)) = reading;
            hash([so_far, of(&word)])
        })
    }

    /// Adds the moves of one type, given its objects before and after. Says whether there were any.
    fn trace(&self, before: &TypeSide, after: &TypeSide, moves: &mut Moves) -> bool {
        let came: HashMap<_, _> = after.differing().map(|(object, content)| (content, object)).collect();
        let found = before.differing().filter(|(_, content)| came.contains_key(content)).count();
        let (has_left, has_come) = (!before.alone.is_empty(), !after.alone.is_empty());
        // Removing the first of two equal items looks just like removing the second.
        let has_hidden_shift = [before, after].iter().any(|side| side.has_twin(side.alone.iter().copied()));
        let may_have_shifted = (has_left || has_come) && !before.changed.is_empty();
        if !(found > 0 || has_left && has_come || has_hidden_shift || may_have_shifted) {
            return false;
        }
        moves.moved.extend(before.all().map(|(object, _)| object));
        let has_twin = [before, after].iter().any(|side| side.has_twin(side.differing()));
        if has_twin || (found < before.differing().count() && found < came.len()) {
            moves.untraced.extend(before.all().map(|(object, _)| object));
        } else {
            moves
                .traced
                .extend(before.differing().map(|(object, content)| (object, came.get(&content).copied())));
        }
        true
    }

    /// An object that looks unchanged may have been swapped with another, if one that it holds has moved.
    fn add_holders(
        &self,
        mut unchanged: Vec<ObjectIndex>,
        mut shifted: HashSet<ObjectIndex>,
        moves: &mut Moves,
    ) {
        let heap = self.earlier;
        for _ in 0..DEPTH {
            let is_shifted = |word| heap.plain(word).as_object().is_some_and(|held| shifted.contains(&held));
            let holds_one =
                |&mut object: &mut ObjectIndex| heap.fields(object).any(|(_, word)| is_shifted(word));
            let holders: Vec<_> = unchanged.extract_if(.., holds_one).collect();
            moves.moved.extend(&holders);
            moves.untraced.extend(&holders);
            shifted.extend(holders);
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Heap {
    /// Whether the id of some object may pass to another.
    pub fn has_movable_type(&self) -> bool {
        self.types.iter().any(HeapType::is_movable)
    }

    /// What has moved between this heap and a later one of the same process.
    pub fn moves_until(&self, later: &Self) -> Moves {
        let mut moves = Moves::default();
        if !self.has_movable_type() && !later.has_movable_type() {
            return moves;
        }
        let comparison = MoveComparison::new(self, later);
        let (mut unchanged, mut shifted) = (Vec::new(), HashSet::default());
        for name in self.types.iter().map(HeapType::name).filter(|name| comparison.movable.contains(name)) {
            let (before, after) = (comparison.side(name, self, later), comparison.side(name, later, self));
            if comparison.trace(&before, &after, &mut moves) {
                shifted.extend(before.changed.iter().map(|&(object, _)| object));
            }
            unchanged.extend(before.unchanged.iter().map(|&(object, _)| object));
        }
        comparison.add_holders(unchanged, shifted, &mut moves);
        moves
    }

    /// This heap with the ids that its traced objects have in `later`, and with the same movable types.
    /// `None` if that would change nothing.
    pub fn renumbered(&self, moves: &Moves, later: &Self) -> Option<Self> {
        let is_movable_later =
            |ty: &HeapType| later.find_type(ty.name()).is_some_and(|it| later.types[it].is_movable());
        if moves.traced.is_empty() && self.types.iter().all(|ty| ty.is_movable() || !is_movable_later(ty)) {
            return None;
        }
        let mut builder = self.to_builder();
        builder.heap.types.iter_mut().for_each(|ty| ty.is_movable |= is_movable_later(ty));
        for &(object, place) in &moves.traced {
            let id = match place {
                Some(place) => builder.reference(later.id(place)),
                None => builder.reference(Id::Text(&format!("{}-removed", self.id(object)))),
            };
            let handle = builder.original(object);
            builder.heap.types[handle.ty].ids[handle.row as usize] = id;
        }
        // This fails only if a dump has given one id to objects of two types.
        builder.finish().ok()
    }
}
