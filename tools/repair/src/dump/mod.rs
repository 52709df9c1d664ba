//! Writes a repair into a copy of the program's heap.
//!
//! Invariant: only the fields that the repair changes are rewritten. Every other object keeps its id, type
//! and contents. A change that the program's fields cannot express, such as one to a field that is mapped by
//! an expression, is an error.
//!
//! ```text
//! edits     remove Node#7->Node#5 from prev, add Node#7->Node#6 to prev
//! heap      the field `prev` of object 7 refers to object 6
//! ```

mod containers;
mod traits;
mod unwritable;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use embee_heap::{Heap, HeapBuilder, Id, ObjectHandle, ObjectIndex, Word};
use embee_mapping::{Mapped, segments, simple_name};
use embee_spec::{FieldId, SigId};
use embee_state::{Part, State, StateValue};
use foldhash::HashMap;
pub(crate) use traits::traits;
pub use unwritable::Unwritable;

use crate::Edit;
use crate::state::{RepairSpace, TableRole};

/// An object that a repair creates.
pub(crate) struct NewObject {
    /// An existing object of the same signature, whose type and field names it takes.
    model: Option<StateValue>,
    sig: SigId,
    type_name: String,
    id: i128,
}

impl NewObject {
    pub fn name(&self) -> String {
        format!("{}#{}", simple_name(&self.type_name), self.id)
    }
}

/// New objects get the ids after the greatest numeric one.
pub(crate) fn new_objects(
    space: &RepairSpace,
    mapped: &Mapped,
    edits: &[Edit],
) -> BTreeMap<StateValue, NewObject> {
    let heap = &mapped.heap;
    let numbers = (0..heap.object_count()).filter_map(|object| match heap.id(object) {
        Id::Int(number) => Some(number),
        Id::Text(text) => text.parse().ok(),
    });
    let mut models: HashMap<SigId, Option<StateValue>> = HashMap::default();
    let created = edits.iter().filter_map(|edit| match edit.part {
        Part::Sig(sig) if edit.is_added && space.tables[sig.index()].role == TableRole::Objects => {
            Some((sig, edit.tuple[0]))
        }
        _ => None,
    });
    let new_object = |((sig, atom), id): ((SigId, StateValue), i128)| {
        let is_object = |&atom: &StateValue| object_of(space, mapped, atom).is_some();
        let model = *models
            .entry(sig)
            .or_insert_with(|| space.initial(sig.index()).cells().into_iter().find(is_object));
        let object = model.and_then(|model| object_of(space, mapped, model));
        let type_name = object
            .map_or_else(|| sibling_type(heap, &space.spec[sig].name), |o| heap.type_of(o).name().to_owned());
        (atom, NewObject { model, sig, type_name, id })
    };
    created.zip(numbers.max().unwrap_or(0).clamp(0, i128::MAX / 2) + 1..).map(new_object).collect()
}

/// A type of this simple name that the dump lists, or else one in the package of its first type.
fn sibling_type(heap: &Heap, name: &str) -> String {
    let names = || heap.types().iter().map(|ty| ty.name());
    let listed = names().find(|full| segments(full).pop() == Some(name));
    let package = names().next().and_then(|full| full.rsplit_once('.'));
    listed
        .map(str::to_owned)
        .or(package.map(|(package, _)| format!("{package}.{name}")))
        .unwrap_or(name.to_owned())
}

fn object_of(space: &RepairSpace, mapped: &Mapped, value: StateValue) -> Option<ObjectIndex> {
    mapped.object(value.as_atom().filter(|_| space.spare(value).is_none())?)
}

struct HeapPatcher<'a> {
    space: &'a RepairSpace,
    mapped: &'a Mapped,
    heap: &'a Heap,
    repaired: &'a State,
    new_objects: &'a BTreeMap<StateValue, NewObject>,
    handles: HashMap<StateValue, ObjectHandle>,
    builder: HeapBuilder,
    /// The program values that were made up for spare plain values.
    invented: HashMap<StateValue, Word>,
    /// By field: a value that some owner has there, which shows how the program stores it.
    samples: HashMap<FieldId, Word>,
}

/// `strays` are the fields, by owner, that hold something which has no place in a state.
pub(crate) fn write(
    space: &RepairSpace,
    mapped: &Mapped,
    repaired: &State,
    edits: &[Edit],
    new_objects: &BTreeMap<StateValue, NewObject>,
    strays: &[(FieldId, StateValue)],
) -> Result<Heap, Unwritable> {
    let (heap, (handles, invented, samples)) = (&*mapped.heap, Default::default());
    let mut writer = HeapPatcher {
        space,
        mapped,
        heap,
        repaired,
        new_objects,
        handles,
        builder: heap.to_builder(),
        invented,
        samples,
    };
    let mut touched: BTreeSet<(FieldId, StateValue)> = strays.iter().copied().collect();
    for (&atom, new_object) in new_objects {
        writer.create(atom, new_object)?;
        let owned = space
            .spec
            .field_ids()
            .filter(|&field| space.spec.is_under(new_object.sig, space.spec[field].owner));
        touched.extend(
            owned
                .filter(|&f| space.tables[space.table_of(Part::Field(f))].role == TableRole::Tuples)
                .map(|f| (f, atom)),
        );
    }
    let mut deleted = BTreeSet::new();
    for edit in edits {
        match edit.part {
            Part::Field(field) => _ = touched.insert((field, edit.tuple[0])),
            Part::Sig(sig) if space.tables[sig.index()].role == TableRole::Objects => {
                if !edit.is_added {
                    deleted.insert(edit.tuple[0]);
                }
            }
            Part::Sig(sig) if deleted.contains(&edit.tuple[0]) && !repaired[sig].contains(&edit.tuple) => {}
            Part::Sig(sig) => writer.set_flag(sig, edit.tuple[0], edit.is_added)?,
        }
    }
    let mut rows: HashMap<(FieldId, StateValue), Vec<Vec<StateValue>>> =
        touched.iter().map(|&key| (key, Vec::new())).collect();
    for field in touched.iter().map(|&(field, _)| field).collect::<BTreeSet<_>>() {
        repaired[field].for_each(|tuple| {
            if let Some(own) = rows.get_mut(&(field, tuple[0])) {
                own.push(tuple[1..].to_vec());
            }
        });
    }
    for &(field, owner) in touched.iter().filter(|(_, owner)| !deleted.contains(owner)) {
        writer.set_field(field, owner, &rows[&(field, owner)])?;
    }
    for atom in deleted {
        let object = writer.handle(atom)?;
        writer.builder.remove_object(object);
    }
    Ok(writer.builder.finish()?)
}

impl HeapPatcher<'_> {
    fn name(&self, value: StateValue) -> String {
        self.new_objects.get(&value).map_or_else(|| self.repaired.universe.name(value), NewObject::name)
    }

    fn handle(&self, atom: StateValue) -> Result<ObjectHandle, Unwritable> {
        let original =
            || object_of(self.space, self.mapped, atom).map(|object| self.builder.original(object));
        self.handles
            .get(&atom)
            .copied()
            .or_else(original)
            .ok_or_else(|| Unwritable::NotAnObject { atom: self.name(atom) })
    }

    /// The existing atom from which this one takes its field names. An original atom is its own model.
    fn model(&self, atom: StateValue) -> Option<u32> {
        self.new_objects.get(&atom).map_or(Some(atom), |new_object| new_object.model)?.as_atom()
    }

    fn create(&mut self, atom: StateValue, new_object: &NewObject) -> Result<(), Unwritable> {
        let space = self.space;
        let ty = self.builder.type_named(&new_object.type_name);
        if self.heap.find_type(&new_object.type_name).is_none() {
            let parents = space.spec.ancestry(new_object.sig).skip(1);
            self.builder
                .set_supers(ty, parents.map(|sig| sibling_type(self.heap, &space.spec[sig].name)).collect());
        }
        self.handles.insert(atom, self.builder.add_object(ty, Id::Int(new_object.id)));
        let subsets = space.spec.sig_ids().filter(|sig| space.tables[sig.index()].role == TableRole::Tuples);
        let flagged: Vec<SigId> = subsets
            .filter(|&sig| self.model(atom).and_then(|m| self.mapped.program_flag(sig, m)).is_some())
            .collect();
        flagged.into_iter().try_for_each(|sig| self.set_flag(sig, atom, false))
    }

    fn set_flag(&mut self, sig: SigId, atom: StateValue, is_member: bool) -> Result<(), Unwritable> {
        let flag = self.model(atom).and_then(|model| Some((model, self.mapped.program_flag(sig, model)?)));
        let (model, name) =
            flag.ok_or_else(|| Unwritable::NotAFlag { sig: self.space.spec[sig].name.clone() })?;
        let is_number =
            self.mapped.object(model).is_some_and(|object| self.heap.field(object, name).as_int().is_some());
        let word = if is_number { self.builder.integer(is_member) } else { Word::bool(is_member) };
        self.builder.set_field(self.handle(atom)?, name, word);
        Ok(())
    }

    /// Makes the owner's field hold just these rows.
    fn set_field(
        &mut self,
        field: FieldId,
        owner: StateValue,
        rows: &[Vec<StateValue>],
    ) -> Result<(), Unwritable> {
        let (spec, mapped, model) = (&self.space.spec, self.mapped, self.model(owner));
        if model.is_some() && !mapped.is_writable(field) {
            return Err(Unwritable::DerivedField { field: spec.field_name(field) });
        }
        let name = model.and_then(|model| mapped.program_field(field, model)).unwrap_or(&spec[field].name);
        let old =
            object_of(self.space, mapped, owner).map_or(Word::ABSENT, |object| self.heap.field(object, name));
        let sample = self.sample(field);
        let word = self.rewritten(containers::FieldColumn { field, column: 0 }, old, sample, rows)?;
        self.builder.set_field(self.handle(owner)?, name, word);
        Ok(())
    }

    /// What each original owner stores in the field.
    fn stored(&self, field: FieldId) -> impl Iterator<Item = Word> {
        let owners = self.space.original[self.space.spec[field].owner]
            .cells()
            .into_iter()
            .filter_map(StateValue::as_atom);
        owners.filter_map(move |owner| {
            Some(self.heap.field(self.mapped.object(owner)?, self.mapped.program_field(field, owner)?))
        })
    }

    fn sample(&mut self, field: FieldId) -> Word {
        let known = self.samples.get(&field).copied();
        let sample =
            known.or_else(|| self.stored(field).find(|word| !word.is_nothing())).unwrap_or(Word::ABSENT);
        *self.samples.entry(field).or_insert(sample)
    }
}

/// A program value that is invented for a spare atom.
enum FreshValue {
    /// Greater than the signature's other integers.
    Integer(i64),
    /// A string that the heap lacks, for a signature that has no integers.
    Text(String),
}

fn fresh_value(space: &RepairSpace, mapped: &Mapped, supply: usize, place: u32) -> FreshValue {
    let atoms = space.supplies[supply].sig.map_or(Vec::new(), |sig| space.original[sig].cells());
    let numbers = atoms.into_iter().filter_map(|atom| mapped.word(atom.as_atom()?)?.as_int());
    let mut texts = (1..)
        .map(|serial: u64| format!("new{serial}"))
        .filter(|text| mapped.heap.strings().find(text).is_none());
    match numbers.max() {
        Some(greatest) => FreshValue::Integer(greatest + 1 + i64::from(place)),
        None => FreshValue::Text(texts.nth(place as usize).unwrap_or_default()),
    }
}

/// The name that a spare plain value has once it is written.
pub(crate) fn spare_name(space: &RepairSpace, mapped: &Mapped, value: StateValue) -> Option<String> {
    let (supply, place) = space.spare(value).filter(|&(supply, _)| !space.supplies[supply].is_object)?;
    let sig = &space.spec[space.supplies[supply].sig?].name;
    Some(match fresh_value(space, mapped, supply, place) {
        FreshValue::Integer(number) => format!("{sig}${number}"),
        FreshValue::Text(text) => format!("{sig}${text:?}"),
    })
}
