//! A survey of classes, without running the program: each class stands as one object.
//!
//! The class `Node { Node next; }` becomes one object of the type `Node`, whose `next` refers to itself. The
//! ordinary mapping then runs on this made-up heap, so names match just as they would in a real dump.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use embee_heap::{Heap, HeapBuilder, Id, Word};

use super::{MappingSurvey, TypeSample};
use crate::names;
use crate::rules::MappingRule;

#[derive(Clone, Debug)]
pub struct ProgramClass {
    pub name: String,
    /// The superclass first.
    pub supers: Vec<String>,
    /// Only those that the class itself declares.
    pub fields: Vec<ClassField>,
}

#[derive(Clone, Debug)]
pub struct ClassField {
    pub name: String,
    pub type_name: String,
    pub is_static: bool,
}

type ClassesByName<'a> = BTreeMap<&'a str, &'a ProgramClass>;

/// The class's own fields, then those that it inherits. A cycle of supertypes ends the list.
fn all_fields<'a>(classes: &ClassesByName<'a>, class: &'a ProgramClass) -> Vec<&'a ClassField> {
    let parent = |class: &&ProgramClass| classes.get(class.supers.first()?.as_str()).copied();
    let lineage = std::iter::successors(Some(class), parent).take(classes.len());
    let mut seen = BTreeSet::new();
    lineage.flat_map(|class| &class.fields).filter(|field| seen.insert(&field.name)).collect()
}

impl MappingSurvey<'_> {
    pub fn add_classes(&mut self, classes: &[ProgramClass]) {
        let mut classes: ClassesByName<'_> =
            classes.iter().map(|class| (class.name.as_str(), class)).collect();
        for (&name, class) in &classes {
            let declared = |field: &&ClassField| (field.name.clone(), vec![field.type_name.clone()]);
            let fields = all_fields(&classes, class).iter().map(declared).collect();
            self.types.insert(
                name.to_owned(),
                TypeSample { supers: class.supers.clone(), fields, ..TypeSample::default() },
            );
        }
        self.drop_namesakes(&mut classes);
        self.match_names(Arc::new(specimens(&classes)));
        self.matches.iter_mut().for_each(|found| found.count = 0);
    }

    /// A dump holds only what is reachable. So of several classes with a signature's name, those
    /// count that the other signatures' classes lead to, if any do.
    fn drop_namesakes(&self, classes: &mut ClassesByName<'_>) {
        let rules = &self.mapping.rules;
        let fitting = |(sig, rule): (&embee_spec::Sig, &MappingRule)| -> Vec<&str> {
            let pattern = if let MappingRule::Line(line) = rule { &line.text } else { &sig.name };
            classes.keys().copied().filter(|name| names::type_fits(name, pattern, true)).collect()
        };
        let (certain, contested): (Vec<_>, Vec<_>) =
            rules.spec.sigs.iter().zip(&rules.sigs).map(fitting).partition(|names| names.len() == 1);
        let (mut pending, mut reached) = (certain.concat(), BTreeSet::new());
        while let Some(name) = pending.pop() {
            let Some((&name, class)) = classes.get_key_value(name).filter(|(name, _)| reached.insert(**name))
            else {
                continue;
            };
            pending.extend(
                all_fields(classes, class).iter().map(|field| field.type_name.trim_end_matches("[]")),
            );
            let prefix = format!("{name}$");
            let later = classes
                .range::<&str, _>(name..)
                .map(|(&name, _)| name)
                .take_while(|other| other.starts_with(name));
            pending.extend(later.filter(|other| other.starts_with(&prefix)));
        }
        for rivals in contested.iter().filter(|rivals| rivals.iter().any(|name| reached.contains(name))) {
            let is_dropped = |name: &str| rivals.contains(&name) && !reached.contains(name);
            classes
                .retain(|name, class| !is_dropped(name) && !class.supers.iter().any(|name| is_dropped(name)));
        }
    }
}

/// A field refers to the object of its declared class, so that open signatures are reached.
fn specimens(classes: &ClassesByName<'_>) -> Heap {
    let mut builder = HeapBuilder::new();
    for (&name, class) in classes {
        let ty = builder.type_named(name);
        builder.set_supers(ty, class.supers.clone());
        let object = builder.add_object(ty, Id::Text(name));
        for field in all_fields(classes, class) {
            let declared = field.type_name.as_str();
            let value = if classes.contains_key(declared) {
                builder.reference(Id::Text(declared))
            } else {
                Word::NULL
            };
            if field.is_static {
                builder.set_static(ty, &field.name, value);
            } else {
                builder.set_field(object, &field.name, value);
            }
        }
    }
    builder.finish().expect("every reference is to a class, and each class has one object")
}
