//! A state as a program's heap, which the default mapping reads back as that state.

use std::collections::BTreeMap;

use embee_heap::{BuildError, Heap, HeapBuilder, Id, ObjectHandle, Word};
use embee_spec::{DeclaredColumn, Kind, Multiplicity, SigId, SigKind, TypedSpec};
use embee_state::{State, StateValue};

/// Each atom is an object of its most specific signature, a member of an enum is a constant, and a
/// subset signature is a Boolean field. A dump has no place for the order of `util/ordering`.
pub fn to_heap(spec: &TypedSpec, state: &State) -> Result<Heap, BuildError> {
    let mut writer = InstanceWriter {
        state,
        builder: HeapBuilder::new(),
        objects: BTreeMap::new(),
        words: BTreeMap::new(),
    };
    let mut homes: BTreeMap<StateValue, SigId> = BTreeMap::new();
    for sig in spec.primary_sigs().filter(|&sig| spec.orderings.iter().all(|ordering| ordering.holder != sig))
    {
        homes.extend(state[sig].cells().into_iter().map(|atom| (atom, sig)));
    }
    homes.into_iter().for_each(|(atom, sig)| writer.add_atom(spec, atom, sig));
    for field in spec.field_ids().filter(|&field| spec[field].definition.is_none()) {
        let tuples = state[field].tuples();
        for owner in state[spec[field].owner].cells() {
            let Some(&object) = writer.objects.get(&owner) else { continue };
            let rest: Vec<&[StateValue]> =
                tuples.iter().filter(|tuple| tuple[0] == owner).map(|tuple| &tuple[1..]).collect();
            let word = writer.container(&rest, &spec[field].columns);
            writer.builder.set_field(object, &spec[field].name, word);
        }
    }
    for sig in spec.sig_ids() {
        let SigKind::Subset { parents, exact: false } = &spec[sig].kind else { continue };
        let may_hold = |atom: StateValue| {
            parents.iter().any(|&kind| {
                matches!(kind, Kind::Sig(parent) if state[parent].contains(&[atom])) || kind == Kind::Univ
            })
        };
        for (&atom, &object) in writer.objects.iter().filter(|(atom, _)| may_hold(**atom)) {
            writer.builder.set_field(object, &spec[sig].name, Word::bool(state[sig].contains(&[atom])));
        }
    }
    writer.builder.finish()
}

struct InstanceWriter<'a> {
    state: &'a State,
    builder: HeapBuilder,
    objects: BTreeMap<StateValue, ObjectHandle>,
    words: BTreeMap<StateValue, Word>,
}

impl InstanceWriter<'_> {
    fn add_atom(&mut self, spec: &TypedSpec, atom: StateValue, sig: SigId) {
        let word = if spec.ancestry(sig).any(|above| spec[above].is_enum) {
            self.builder.enum_constant(&spec[sig].name)
        } else {
            let ty = self.builder.type_named(&spec[sig].name);
            self.builder
                .set_supers(ty, spec.ancestry(sig).skip(1).map(|above| spec[above].name.clone()).collect());
            let object = self.builder.add_object(ty, Id::Int(i128::from(atom.as_atom().unwrap_or(0)) + 1));
            self.objects.insert(atom, object);
            self.builder.reference_to(object)
        };
        self.words.insert(atom, word);
    }

    fn word(&mut self, value: StateValue) -> Word {
        let universe = &self.state.universe;
        match (universe.as_integer(value), universe.as_string(value)) {
            (Some(number), _) => self.builder.big_integer(&number),
            (_, Some(text)) => self.builder.string(&text),
            _ => self.words.get(&value).copied().unwrap_or(Word::NULL),
        }
    }

    /// Sorted tuples over these columns, as a value, a set, a sequence or a map.
    fn container(&mut self, tuples: &[&[StateValue]], columns: &[DeclaredColumn]) -> Word {
        if let [last] = columns {
            let items: Vec<Word> = tuples.iter().map(|tuple| self.word(tuple[0])).collect();
            let is_single =
                matches!(last.multiplicity, Some(Multiplicity::One | Multiplicity::Lone)) && items.len() <= 1;
            return if is_single {
                items.first().copied().unwrap_or(Word::NULL)
            } else {
                self.builder.set(&items)
            };
        }
        let mut entries = Vec::new();
        let mut is_sequence = columns[0].kinds == [Kind::SeqInt];
        for (index, run) in (0..).zip(tuples.chunk_by(|a, b| a[0] == b[0])) {
            is_sequence &= run[0][0] == StateValue::index(index);
            let rest: Vec<&[StateValue]> = run.iter().map(|tuple| &tuple[1..]).collect();
            entries.push([self.word(run[0][0]), self.container(&rest, &columns[1..])]);
        }
        if is_sequence {
            self.builder.list(&entries.iter().map(|entry| entry[1]).collect::<Vec<_>>())
        } else {
            self.builder.map(&entries)
        }
    }
}
