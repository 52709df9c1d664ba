//! Short forms of dumps and states.

use std::sync::Arc;

use embee_heap::{Heap, Limits};
use embee_mapping::{Evidence, Extent, Mapped, Mapping};
use embee_spec::TypedSpec;
use embee_state::{Part, State};

pub fn spec(text: &str) -> Arc<TypedSpec> {
    Arc::new(embee_spec::load_str("spec.als", text).unwrap_or_else(|error| panic!("{error}")))
}

pub fn mapping(spec_text: &str, toml: &str) -> Mapping {
    Mapping::parse(spec(spec_text), "map.toml", toml).unwrap_or_else(|error| panic!("{error}"))
}

pub fn json(text: &str) -> Arc<Heap> {
    let heap = Heap::from_bytes("dump.json", text.as_bytes(), &Limits::default());
    Arc::new(heap.unwrap_or_else(|error| panic!("{error} in {text}")))
}

/// Objects are `Type {fields}` or `Type = contents`, with `;` between them. They count from 1, and
/// `@2` refers to the second. `more` is further members of the dump, each with a comma after it.
pub fn dump_with(more: &str, objects: &str) -> Arc<Heap> {
    let object = |(id, text): (u32, &str)| {
        let (ty, rest) = text.trim().split_once(' ').unwrap();
        let body = rest
            .strip_prefix('=')
            .map_or(format!(r#""fields": {rest}"#), |value| format!(r#""value": {value}"#));
        format!(r#"{{"id": {id}, "type": "{ty}", {body}}}"#)
    };
    let objects: Vec<_> = (1..).zip(objects.split(';').filter(|text| !text.is_empty())).map(object).collect();
    let text = format!(r#"{{"embee": 1, {more} "objects": [{}]}}"#, objects.join(","));
    let mut parts = text.split('@');
    let start = parts.next().unwrap().to_owned();
    json(&parts.fold(start, |text, part| {
        let (id, rest) = part.split_at(part.find(|c: char| !c.is_ascii_digit()).unwrap());
        format!(r#"{text}{{"ref": {id}}}{rest}"#)
    }))
}

pub fn dump(objects: &str) -> Arc<Heap> {
    dump_with("", objects)
}

/// The tuples of `Sig` or `Sig.field`, sorted by name.
pub fn tuples(spec: &TypedSpec, state: &State, name: &str) -> String {
    let sig = spec.sig_ids().find(|&sig| spec[sig].name == name).map(Part::Sig);
    let field = spec.field_ids().find(|&field| spec.field_name(field) == name).map(Part::Field);
    let relation = &state[sig.or(field).unwrap_or_else(|| panic!("no {name}"))];
    assert!(relation.tuples().is_sorted_by(|a, b| a < b), "{name} is out of order");
    let show = |tuple: Vec<_>| {
        tuple.into_iter().map(|value| state.universe.name(value)).collect::<Vec<_>>().join(">")
    };
    let mut shown: Vec<_> = relation.tuples().into_iter().map(show).collect();
    shown.sort();
    shown.join(" ")
}

pub struct Seen {
    pub mapping: Mapping,
    pub mapped: Mapped,
}

#[track_caller]
pub fn map(spec: &str, toml: &str, heap: Arc<Heap>) -> Seen {
    let mapping = mapping(spec, toml);
    let mapped = mapping.map(heap).unwrap_or_else(|error| panic!("{error}"));
    Seen { mapping, mapped }
}

#[track_caller]
pub fn refuses(spec: &str, toml: &str, heap: Arc<Heap>, mentions: &[&str]) {
    let result = Mapping::parse(self::spec(spec), "map.toml", toml).and_then(|mapping| {
        let (evidence, mapped) = (Evidence::new(&mapping), mapping.map(heap)?);
        evidence.note(&mapped);
        Ok(evidence.review(Extent::Part))
    });
    let (Ok(error) | Err(error)) = result;
    let error = error.to_string();
    assert!(error.contains("error: "), "it should be refused, but there is only: {error}");
    assert!(mentions.iter().all(|text| error.contains(text)), "{mentions:?} are not all in:\n{error}");
}

/// The review of several heaps together.
pub fn review(spec: &str, toml: &str, heaps: impl IntoIterator<Item = Arc<Heap>>) -> String {
    let mapping = mapping(spec, toml);
    let evidence = Evidence::new(&mapping);
    for heap in heaps {
        evidence.note(&mapping.map(heap).unwrap_or_else(|error| panic!("{error}")));
    }
    evidence.review(Extent::Whole).to_string()
}

impl Seen {
    #[track_caller]
    pub fn is_accepted(&self) -> &Self {
        let review = self.review(Extent::Whole);
        assert!(!review.contains("error: "), "{review}");
        self
    }

    pub fn review(&self, extent: Extent) -> String {
        let evidence = Evidence::new(&self.mapping);
        evidence.note(&self.mapped);
        evidence.review(extent).to_string()
    }

    #[track_caller]
    pub fn has(&self, name: &str, expected: &str) -> &Self {
        assert_eq!(tuples(self.mapping.spec(), &self.mapped.state, name), expected, "{name}");
        self
    }

    #[track_caller]
    pub fn has_defects(&self, expected: &[&str]) -> &Self {
        assert_eq!(self.mapped.defects.iter().map(|defect| &defect.message).collect::<Vec<_>>(), expected);
        self
    }

    #[track_caller]
    pub fn doubts(&self, expected: &[&str]) -> &Self {
        assert_eq!(self.names(self.mapped.unknown.iter().map(|unknown| unknown.part)), expected);
        self
    }

    #[track_caller]
    pub fn leaves_open(&self, expected: &[&str]) -> &Self {
        assert_eq!(self.names(self.mapped.state.open.iter().copied()), expected);
        self
    }

    fn names(&self, parts: impl Iterator<Item = Part>) -> Vec<String> {
        let spec = self.mapping.spec();
        let name = |part| match part {
            Part::Sig(sig) => spec[sig].name.clone(),
            Part::Field(field) => spec.field_name(field),
        };
        let mut names: Vec<_> = parts.map(name).collect();
        names.sort();
        names
    }
}
