//! A violation in the program's own terms: its objects, how to get to them, and what changed.

mod changes;
mod members;
mod paths;
mod spell;

use embee_engine::{FoundViolation, ShownObject};
use embee_heap::ObjectIndex;
use embee_mapping::{Mapped, Mapping};
use embee_spec::FieldId;
use embee_state::{Atom, StateValue};

pub use self::changes::LastConforming;
pub use self::members::ReadMembers;
use self::paths::Paths;
pub use self::spell::Speller;

const OBJECTS_SHOWN: usize = 4;
const FIELDS_SHOWN: usize = 4;

pub fn describe_objects(mapping: &Mapping, mapped: &Mapped, violations: &mut [FoundViolation]) {
    let wanted: Vec<_> = violations
        .iter()
        .flat_map(|violation| blamed(mapped, violation).take(OBJECTS_SHOWN))
        .map(|(_, object)| object)
        .collect();
    if wanted.is_empty() {
        return;
    }
    let (spec, speller, members) = (mapping.spec(), Speller::new(mapped), ReadMembers::new(mapping, mapped));
    let paths = Paths::to(&mapped.heap, members, &wanted);
    for violation in violations {
        let constraints =
            spec.constraints.iter().filter(|constraint| constraint.name == violation.constraint);
        let read: Vec<FieldId> =
            constraints.flat_map(|constraint| spec.reads(constraint.formula).fields).collect();
        let describe = |(atom, object): (Atom, ObjectIndex)| {
            let telling: Vec<_> =
                read.iter().filter_map(|&field| mapped.program_field(field, atom)).collect();
            let mut fields: Vec<_> = members.fields(object).collect();
            fields.sort_by_key(|(name, word)| (!telling.contains(name), word.is_nothing()));
            let mut fields: Vec<_> = fields
                .into_iter()
                .take(FIELDS_SHOWN)
                .map(|(name, word)| (name.to_owned(), speller.word(word)))
                .collect();
            let contents = mapped.heap.contents(object);
            fields.extend(
                (!contents.is_nothing() && members.reads_own_contents())
                    .then(|| ("contents".to_owned(), speller.word(contents))),
            );
            ShownObject {
                name: speller.object(object),
                type_name: mapped.heap.type_of(object).name().to_owned(),
                fields,
                path: paths.spell(object, &speller),
            }
        };
        violation.explanation.objects = blamed(mapped, violation).take(OBJECTS_SHOWN).map(describe).collect();
    }
}

/// Renumbers the atoms at fault, from one state to another of the same run.
pub fn carry_atoms(from: &Mapped, to: &Mapped, violations: &mut [FoundViolation]) {
    let carried = |value: StateValue| {
        let object = to.heap.find(from.heap.id(from.object(value.as_atom()?)?))?;
        to.atom(object).map(StateValue::atom)
    };
    violations.iter_mut().for_each(|violation| violation.explanation.renumber(carried));
}

fn blamed<'a>(
    mapped: &'a Mapped,
    violation: &'a FoundViolation,
) -> impl Iterator<Item = (Atom, ObjectIndex)> + 'a {
    let atoms = violation.explanation.atoms.iter().filter_map(|value| value.as_atom());
    atoms
        .filter(|&atom| atom < mapped.state.universe.atom_count())
        .filter_map(|atom| Some((atom, mapped.object(atom)?)))
}
