//! The result of mapping one heap: the state, what was wrong or unknown in it, and the way back from atoms to
//! the program's objects.
//!
//! Invariant: every atom of the state stands for a program value or a constant. For the atom `Node#7`,
//! [`Mapped::object`] gives the heap's object with the id 7, which reports and repairs need.

use std::sync::{Arc, OnceLock};

use embee_heap::{Heap, ObjectIndex, Word, WordKind};
use embee_spec::{Diagnostic, FieldId, SigId};
use embee_state::{Atom, Relation, State};
pub use embee_state::{Defect, Unknown};

use crate::build::{Census, SortKeys, Spelled};
use crate::identity::KnownObjects;
use crate::lookup::Lookup;
use crate::member::Member;
use crate::plan::{ArgumentSource, SigSource, ValueSource};
use crate::reader::{Item, constants_of};

pub struct Mapped {
    /// A field declared with `=` is empty here: the specification holds its definition at each use.
    pub state: State,
    pub heap: Arc<Heap>,
    /// Values that have no place in the state. Only the first few of each part are listed.
    pub defects: Vec<Defect>,
    /// A constraint that reads one of these is undecided.
    pub unknown: Vec<Unknown>,
    /// From [`crate::Mapping::map_call`], by [`crate::ContractParameter::slot`]. An outcome is `None` at entry.
    pub arguments: Vec<Option<ContractArgument>>,
    pub(crate) census: Arc<Census>,
    pub(crate) sort_keys: SortKeys,
    /// For each `[key]` line, the atoms that have no lasting id, with their keys.
    pub(crate) keys: Vec<Vec<(Atom, Item)>>,
    pub(crate) known: OnceLock<KnownObjects>,
    pub(crate) lookups: Vec<Lookup>,
    /// How the strings that are constants were written.
    pub(crate) spellings: Vec<Spelled>,
    /// The fields that could not be mapped. Only a survey sees a state that has any.
    pub(crate) failures: Vec<(FieldId, Diagnostic)>,
}

/// The value of a contract's parameter.
#[derive(Clone, Debug)]
pub struct ContractArgument {
    pub value: Relation,
    /// What the program passed that does not fit the parameter's columns.
    pub defect: Option<String>,
    /// Why the value may be wrong.
    pub unknown: Option<String>,
}

impl Mapped {
    pub fn object(&self, atom: Atom) -> Option<ObjectIndex> {
        self.census.item(atom).as_object()
    }

    /// If several top-level signatures have the object, its atom in the first.
    pub fn atom(&self, object: ObjectIndex) -> Option<Atom> {
        self.census.atoms_of(Item::object(object)).next()
    }

    /// The names of the fields that the specification reads by name, if the object is an enum constant's.
    pub fn fields_read_of_constant(&self, object: ObjectIndex) -> Vec<&str> {
        let (ty, spec) = (self.heap.type_index(object), &self.census.rules.spec);
        let constant = constants_of(&self.heap, ty).find(|&(own, _)| own == object);
        let atoms = constant.into_iter().flat_map(|(_, name)| self.census.atoms_of(Item::Word(name)));
        let atoms: Vec<_> = atoms.map(embee_state::StateValue::atom).collect();
        let fields = spec.fields.iter().zip(&self.census.plan.fields);
        let read = fields.filter_map(|(field, source)| match source {
            Some(ValueSource::Member(member))
                if atoms.iter().any(|&atom| self.state[field.owner].contains(&[atom])) =>
            {
                member.column(&self.heap, ty)
            }
            _ => None,
        });
        read.map(|(name, _)| name).collect()
    }

    /// The program value that the atom is. A constant has none, nor has a string that an expression gave.
    pub fn word(&self, atom: Atom) -> Option<Word> {
        match self.census.item(atom) {
            Item::Instant(word) => Some(word),
            item => item.as_word(),
        }
    }

    /// The program's name for the field of this owner, if the field is read straight from there.
    pub fn program_field(&self, field: FieldId, owner: Atom) -> Option<&str> {
        let Some(ValueSource::Member(member)) = &self.census.plan.fields[field.index()] else { return None };
        self.spelling(member, owner)
    }

    /// The program's Boolean field that says whether this atom is in the subset signature, if one does.
    pub fn program_flag(&self, sig: SigId, atom: Atom) -> Option<&str> {
        let SigSource::Flag(member) = &self.census.plan.sigs[sig.index()] else { return None };
        self.spelling(member, atom)
    }

    fn spelling(&self, member: &Member, owner: Atom) -> Option<&str> {
        member.column(&self.heap, self.heap.type_index(self.object(owner)?)).map(|(name, _)| name)
    }

    /// Whether a change to the field can be made by storing the atoms' own values in [`Self::program_field`].
    pub fn is_writable(&self, field: FieldId) -> bool {
        let rules = &self.census.rules;
        matches!(self.census.plan.fields[field.index()], Some(ValueSource::Member(_)))
            && rules.targets[field.index()].iter().all(|target| target.keys.is_empty())
            && !rules.tops[rules.spec[field].owner.index()]
                .iter()
                .any(|&top| rules.may_merge(top) || self.census.has_merged(top))
    }

    /// Whether a parameter of the contract takes this value as it is, or as the key of an object.
    pub fn is_taken_by_parameter(&self, word: Word) -> bool {
        self.census
            .plan
            .supplies
            .iter()
            .any(|source| matches!(source, ArgumentSource::Root(name) if self.heap.root(name) == Some(word)))
    }

    /// A scalar, or a tuple of scalars, in full. Values are equal exactly when these texts are.
    pub fn spell(&self, word: Word) -> Option<String> {
        let datum = self.census.reader.datum(self.census.reader.whole(word));
        (datum.is_natural() && word.kind() != WordKind::List).then(|| datum.to_string())
    }

    /// Any value, shortly: `Node#3`, `"text"`, `[1, 2, 3, ...]`.
    pub fn describe(&self, word: Word) -> String {
        self.census.reader.sample(word)
    }
}
