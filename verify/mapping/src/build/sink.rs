//! What the mapping of an excerpt tells, in terms that mean the same for any excerpt.
//!
//! Invariant: everything is told as often as it occurs. For `bag: set Node` and the list `[a, a]`, the tuple
//! is told twice. So a sink can subtract what one item gave, and the tuple stays while the other gives it.

use embee_heap::{ObjectIndex, WordKind};
use embee_spec::{FieldId, SigId};
use embee_state::{Part, StateValue, Universe};

use crate::datum::Datum;
use crate::lookup::Lookup;
use crate::lost::Lost;
use crate::reader::{HeapReader, Item};

/// What makes an atom the same in every excerpt, beside its top-level signature.
pub(crate) enum Atomic {
    Object(ObjectIndex),
    Value(Datum<'static>),
    /// It stands for all the objects that have this likeness.
    Merged(Datum<'static>),
}

/// Something that no tuple shows, but that a check of the whole state takes into account if it occurs at all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Mark {
    /// An object has the member that this part is read from.
    Member(Part),
    /// This column has a constant, written as this string.
    Spelling(FieldId, usize, String),
    /// This column has a time with a zone, or one without.
    Zone(FieldId, usize, bool),
    /// The field has a string that was redacted.
    Token(FieldId),
}

/// A key under one line of `[key]`. Two are equal exactly if an `ItemTable` gives them one entry.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LineKey {
    line: usize,
    is_word: bool,
    datum: Datum<'static>,
}

impl LineKey {
    pub fn new(reader: &HeapReader, line: usize, key: Item) -> Result<Self, Lost> {
        let is_word = matches!(
            key.kind(),
            Some(WordKind::Int | WordKind::Bool | WordKind::NonFinite | WordKind::Invalid)
        );
        let datum = reader.datum(key).into_owned();
        Lost::UNFIT.unless(!datum.is_unknown()).map(|()| Self { line, is_word, datum })
    }
}

/// A cell that holds the atom of the first of these keys that has one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct KeyedCell {
    pub position: usize,
    pub keys: Vec<LineKey>,
}

/// Takes what the owners add, in the values of a state that outlasts the excerpt.
pub(crate) trait ExcerptSink {
    fn atom(&mut self, top: SigId, atomic: Atomic) -> StateValue;
    fn scalar(&mut self, from: &Universe, value: StateValue) -> StateValue;
    /// The tuples of one owner and one part come together.
    fn tuple(&mut self, part: Part, tuple: &[StateValue]) -> Result<(), Lost>;
    /// A row some of whose cells are still to be looked up. One that has a null has no `part`.
    fn keyed_row(
        &mut self,
        part: Option<Part>,
        row: &[StateValue],
        cells: Vec<KeyedCell>,
    ) -> Result<(), Lost>;
    fn key(&mut self, key: LineKey, atom: StateValue) -> Result<(), Lost>;
    /// A column holds an atom that is in its open signature only for that reason, and of which nothing is read.
    fn adopted(&mut self, top: SigId, atom: StateValue) -> Result<(), Lost>;
    /// A field leads to an object that its open signature adopts, and whose own fields are then to be read.
    /// `from` is the field's owner, if that too is only adopted.
    fn adoption(&mut self, from: Option<(SigId, ObjectIndex)>, to: (SigId, ObjectIndex)) -> Result<(), Lost>;
    fn ranked(&mut self, ordering: usize, atom: StateValue, key: Datum<'static>);
    fn mark(&mut self, mark: Mark, count: usize);
    fn lookup(&mut self, lookup: &Lookup);
    /// No object of the excerpt has the signature's tag, but one has nearly the same.
    fn near_tag(&mut self, sig: SigId);
    /// What a report would call the atom, if it stood for no object outside the excerpt.
    fn name(&mut self, atom: StateValue, kind: NameKind, name: impl FnOnce() -> String);
}

/// A report calls an atom by its key if it has one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum NameKind {
    Plain,
    Keyed,
}

/// Takes the arguments of a call, which may name an atom of the state by its key.
pub(crate) trait ArgumentSink: ExcerptSink {
    fn atom_with(&self, key: &LineKey) -> Option<StateValue>;
}
