//! Makes one heap of several: the union of whole documents, or a heap with objects of an earlier one.

use foldhash::{HashMap, HashSet};

use crate::resolve::spell;
use crate::types::add_names;
use crate::word::tag;
use crate::{BuildError, Heap, HeapBuilder, HeapType, Id, IdScope, Metadata, ObjectIndex, TypeIndex, Word};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JoinError {
    #[error(
        "{first} and {second} both have an object with the id {id}, so they cannot be one state: \
         check them one by one, or give different objects different ids"
    )]
    SharedId { id: String, first: String, second: String },
    #[error("{first} and {second} are in different formats, so they cannot be one state")]
    MixedFormats { first: String, second: String },
    #[error("only one of {first} and {second} is redacted, so their strings cannot be compared")]
    MixedRedaction { first: String, second: String },
    #[error(transparent)]
    Build(#[from] BuildError),
}

/// The disjoint union of several heaps, as one state.
///
/// Ids that are local to a document are shifted past those of the documents before it. An id that names
/// an object throughout a run is kept, so two documents that share one are refused: they show one object
/// at two moments, or two objects by one name, and nothing says which. A root that several documents
/// have becomes the list of their values.
#[derive(Debug, Default)]
pub struct Union {
    builder: HeapBuilder,
    names: Vec<String>,
    /// The document that each id of a run came from.
    owners: HashMap<Word, usize>,
    greatest_id: i128,
    roots: Vec<(String, Vec<Word>)>,
}

impl Union {
    pub fn new() -> Self {
        Self::default()
    }

    /// `name` is for errors. After an error the union must not be used.
    pub fn add(&mut self, name: &str, heap: &Heap) -> Result<(), JoinError> {
        self.add_metadata(name, heap.metadata())?;
        let ids = self.new_ids(heap)?;
        let mut copier = Copier {
            from: heap,
            to: &mut self.builder,
            id_of: |_: &mut HeapBuilder, object| ids[object as usize],
        };
        for ty in heap.types() {
            let index = copier.describe(ty);
            copier.statics(ty, index);
            ty.objects().for_each(|object| copier.object(object, index));
        }
        for (name, word) in heap.roots() {
            let word = copier.word(*word);
            match self.roots.iter_mut().find(|(known, _)| known == name) {
                Some((_, words)) => words.push(word),
                None => self.roots.push((name.clone(), vec![word])),
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Heap, JoinError> {
        for (name, words) in &self.roots {
            let word = if let [only] = words[..] { only } else { self.builder.list(words) };
            self.builder.set_root(name, word);
        }
        Ok(self.builder.finish()?)
    }

    fn add_metadata(&mut self, name: &str, theirs: &Metadata) -> Result<(), JoinError> {
        let ours = self.builder.metadata_mut();
        if let Some(first) = self.names.first() {
            if ours.format != theirs.format {
                return Err(JoinError::MixedFormats { first: first.clone(), second: name.to_owned() });
            }
            if ours.redacted != theirs.redacted {
                return Err(JoinError::MixedRedaction { first: first.clone(), second: name.to_owned() });
            }
        }
        (ours.format, ours.redacted, ours.ids) = (theirs.format, theirs.redacted, IdScope::Document);
        ours.truncated |= theirs.truncated;
        add_names(&mut ours.spared.strings, &theirs.spared.strings);
        add_names(&mut ours.spared.names, &theirs.spared.names);
        self.names.push(name.to_owned());
        Ok(())
    }

    /// The id in the union of each object of the last document.
    fn new_ids(&mut self, heap: &Heap) -> Result<Vec<Word>, JoinError> {
        let (document, shift) = (self.names.len() - 1, self.greatest_id);
        let is_local = heap.metadata().ids == IdScope::Document;
        let new_id = |object| match heap.id(object) {
            Id::Int(number) if is_local => {
                let number = number.saturating_add(shift);
                self.greatest_id = self.greatest_id.max(number);
                Ok(self.builder.reference(Id::Int(number)))
            }
            id => {
                let word = self.builder.reference(id);
                self.owners.insert(word, document).map_or(Ok(word), |earlier| {
                    let [first, second] = [earlier, document].map(|index| self.names[index].clone());
                    Err(JoinError::SharedId { id: spell(id), first, second })
                })
            }
        };
        (0..heap.object_count()).map(new_id).collect()
    }
}

impl Heap {
    /// This heap, with the objects that `starts` reach in `older` and whose ids this heap lacks.
    ///
    /// An object that both have is as this heap shows it, so the walk stops there. The roots and the
    /// metadata are this heap's, and the result has no detached objects. The ids of both heaps must name
    /// objects throughout one run.
    pub fn carrying(&self, older: &Self, starts: impl IntoIterator<Item = ObjectIndex>) -> Self {
        let mut builder = self.to_builder();
        let mut pending: Vec<_> = starts.into_iter().collect();
        pending.reverse();
        let (mut seen, mut described) = (HashSet::default(), HashMap::default());
        while let Some(object) = pending.pop() {
            if self.find(older.id(object)).is_some() || !seen.insert(object) {
                continue;
            }
            let id_of = |builder: &mut HeapBuilder, reached| {
                if reached != object {
                    pending.push(reached);
                }
                builder.reference(older.id(reached))
            };
            let mut copier = Copier { from: older, to: &mut builder, id_of };
            let ty = older.type_of(object);
            let index = *described.entry(ty.name()).or_insert_with(|| {
                // What an object inherits is described under the names of its supertypes.
                let supers = older.supertypes(ty).into_iter().filter_map(|name| older.find_type(name));
                for ty in supers.map(|index| &older.types[index]).chain([ty]) {
                    if copier.to.heap.find_type(ty.name()).is_none() {
                        let index = copier.describe(ty);
                        copier.statics(ty, index);
                    }
                }
                copier.to.type_named(ty.name())
            });
            copier.object(object, index);
        }
        // An id that is missing from this heap was copied, and only once.
        builder.finish().expect("every reference names one object")
    }
}

/// Copies parts of a heap into a builder. `id_of` gives the builder's id for an object of the heap.
struct Copier<'a, F> {
    from: &'a Heap,
    to: &'a mut HeapBuilder,
    id_of: F,
}

impl<F: FnMut(&mut HeapBuilder, ObjectIndex) -> Word> Copier<'_, F> {
    /// Adds what the heap says of a type to what the builder knows of it.
    fn describe(&mut self, theirs: &HeapType) -> TypeIndex {
        let index = self.to.type_named(&theirs.name);
        let ours = &mut self.to.heap.types[index];
        add_names(&mut ours.supers, &theirs.supers);
        add_names(&mut ours.pointers, &theirs.pointers);
        ours.equality = ours.equality.max(theirs.equality);
        ours.is_movable |= theirs.is_movable;
        ours.is_inline |= theirs.is_inline;
        ours.computed.extend(&theirs.computed);
        index
    }

    /// A static on which two documents differ is unknown.
    fn statics(&mut self, theirs: &HeapType, index: TypeIndex) {
        for (name, word) in &theirs.statics {
            let word = self.word(*word);
            let differs =
                self.to.heap.types[index].statics.iter().any(|ours| ours.0 == *name && ours.1 != word);
            self.to.set_static(index, name, if differs { Word::UNKNOWN } else { word });
        }
    }

    fn object(&mut self, object: ObjectIndex, ty: TypeIndex) {
        let id = (self.id_of)(self.to, object);
        let handle = self.to.add_row(ty, id);
        for (name, word) in self.from.fields(object) {
            let word = self.word(word);
            self.to.set_field(handle, name, word);
        }
        let contents = self.word(self.from.contents(object));
        if contents != Word::ABSENT {
            self.to.set_contents(handle, contents);
        }
    }

    /// Recurses only over the nesting of one value, which readers limit.
    fn word(&mut self, word: Word) -> Word {
        let store = &self.from.store;
        match word.tag() {
            tag::REF => (self.id_of)(self.to, word.payload() as ObjectIndex),
            tag if word.is_in_strings() => self.to.heap.store.text(tag, store.text_of(word)),
            tag if word.is_in_arena() => {
                let items: Vec<_> = store.items(word).iter().map(|&item| self.word(item)).collect();
                let copy = self.to.heap.store.container(tag, &items);
                if self.from.is_open_ended(word) {
                    self.to.heap.open_ended.insert(copy);
                }
                copy
            }
            _ => word,
        }
    }
}
