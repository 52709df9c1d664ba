//! How a specification's names meet a program's, over any number of heaps.
//!
//! A survey goes on where a check would stop, so that one look shows everything there is to mend.
//!
//! Invariant: it matches names by the same plan as a check does. For example, if `Node.next` fits no field,
//! the survey marks that field as failed and still counts the atoms of `Node`.

mod classes;
mod skeleton;

use std::collections::BTreeMap;
use std::sync::Arc;

use embee_heap::{Heap, HeapType, TypeIndex};
use embee_spec::{Diagnostic, Diagnostics, FieldId, Severity, SigId};
use embee_state::{Deadline, Part};

pub use classes::{ClassField, ProgramClass};

use crate::plan::{SigSource, ValueSource};
use crate::reader::{HeapReader, Item, constants_of};
use crate::rules::MappingRule;
use crate::{Evidence, Extent, Mapped, Mapping, names};

const SAMPLES: usize = 3;
/// How many objects of a type are looked at for samples.
const SAMPLED_OBJECTS: usize = 100;

/// Where a signature or a field gets its value. Over several heaps, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum How {
    /// Nothing in the heaps could show it.
    Unseen,
    /// A signature that takes whatever reaches it through a field.
    Open,
    /// A signature that has only the atoms of its extensions.
    Extensions,
    /// A signature that takes the enum value, string or Boolean of its name.
    Constant,
    /// By the specification itself.
    Defined,
    Free,
    Expression,
    Type,
    /// A field of the program. For a subset signature, a Boolean one.
    Field,
    /// A field that its owners lack, or whose values do not fit.
    Failed,
}

#[derive(Clone, Debug)]
pub struct Match {
    pub part: Part,
    /// `Sig` or `Sig.field`.
    pub name: String,
    pub how: How,
    /// The program's types or fields, or the expression.
    pub program: Vec<String>,
    /// The most atoms or tuples in any one heap.
    pub count: usize,
}

/// One of the program's own types.
#[derive(Clone, Debug, Default)]
pub struct TypeSample {
    pub supers: Vec<String>,
    /// The most in any one heap.
    pub objects: usize,
    /// Some signature has some of its objects.
    pub is_mapped: bool,
    /// Each field with a few of its values or, for a class, its declared type.
    pub fields: Vec<(String, Vec<String>)>,
    /// A few values, if it is a container.
    pub contents: Vec<String>,
}

pub struct MappingSurvey<'a> {
    mapping: &'a Mapping,
    /// The specification's own signatures, each followed by its fields.
    pub matches: Vec<Match>,
    /// By full name.
    pub types: BTreeMap<String, TypeSample>,
    errors: Vec<Diagnostic>,
    evidence: Evidence,
    /// Why nothing matches, until something does.
    no_match: Option<Diagnostic>,
    has_match: bool,
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>, most: usize) {
    for item in items {
        if list.len() < most && !list.contains(&item) {
            list.push(item);
        }
    }
}

impl<'a> MappingSurvey<'a> {
    pub fn new(mapping: &'a Mapping) -> Self {
        let spec = mapping.spec();
        let unseen = |part, name| Match { part, name, how: How::Unseen, program: Vec::new(), count: 0 };
        let mut matches = Vec::new();
        for sig in spec.sig_ids().filter(|&sig| !mapping.rules.is_builtin(sig)) {
            matches.push(unseen(Part::Sig(sig), spec[sig].name.clone()));
            let fields = spec.field_ids().filter(|&field| spec[field].owner == sig);
            matches.extend(fields.map(|field| unseen(Part::Field(field), spec.field_name(field))));
        }
        Self {
            mapping,
            matches,
            types: BTreeMap::new(),
            errors: Vec::new(),
            evidence: Evidence::new(mapping),
            no_match: None,
            has_match: false,
        }
    }

    pub fn add_heap(&mut self, heap: Arc<Heap>) {
        let reader = HeapReader::new(heap.clone(), Default::default());
        for ty in heap.types().iter().filter(|ty| !ty.objects().is_empty()) {
            self.types.entry(ty.name().to_owned()).or_default().absorb(&reader, ty);
        }
        self.match_names(heap);
    }

    /// What would make a check of these heaps fail as bad input.
    pub fn errors(&self) -> Diagnostics {
        let review = if self.has_match { self.evidence.review(Extent::Part).items } else { Vec::new() };
        let refused = review.iter().filter(|item| item.severity == Severity::Error);
        let items = self.errors.iter().chain(refused).chain(self.no_match.iter().filter(|_| !self.has_match));
        Diagnostics { sources: self.mapping.sources().clone(), items: items.cloned().collect() }
    }

    fn match_names(&mut self, heap: Arc<Heap>) {
        let mapped = match self.mapping.build(heap, None, Deadline::NONE) {
            Ok(mapped) => mapped,
            Err(error) => return self.add_error(error),
        };
        mapped.failures.iter().for_each(|(_, error)| self.add_error(error.clone()));
        self.has_match |= mapped.has_match();
        if !self.has_match && self.no_match.is_none() {
            self.no_match = Some(crate::evidence::no_match(&self.mapping.rules, Some(&mapped.heap)));
        }
        // A member that earlier heaps lacked may be in this one.
        for found in self.matches.iter_mut().filter(|found| self.evidence.has_failed(found.part)) {
            found.how = How::Unseen;
        }
        self.evidence.note(&mapped);
        for found in &mut self.matches {
            let (how, program) = match found.part {
                part if self.evidence.has_failed(part) => (How::Failed, Vec::new()),
                Part::Sig(sig) => sig_match(&mapped, sig),
                Part::Field(field) => field_match(&mapped, field),
            };
            if how > found.how {
                (found.how, found.program) = (how, Vec::new());
            }
            add_new(&mut found.program, program.into_iter().filter(|_| how == found.how), usize::MAX);
            found.count = found.count.max(mapped.state[found.part].len());
        }
        for (index, ty) in mapped.heap.types().iter().enumerate() {
            if let Some(sample) = self.types.get_mut(ty.name()).filter(|sample| !sample.is_mapped) {
                let has_atom = |(_, name)| mapped.census.atoms_of(Item::Word(name)).next().is_some();
                sample.is_mapped = ty.objects().any(|object| mapped.atom(object).is_some())
                    || constants_of(&mapped.heap, index).any(has_atom);
            }
        }
    }

    /// One error for each place is enough.
    fn add_error(&mut self, error: Diagnostic) {
        let place = |error: &Diagnostic| error.labels.first().map(|label| label.span);
        if self.errors.iter().all(|known| place(known) != place(&error)) {
            self.errors.push(error);
        }
    }
}

impl TypeSample {
    fn absorb(&mut self, reader: &HeapReader, ty: &HeapType) {
        let sample = |values: &mut Vec<String>, column: &embee_heap::Column| {
            let words = column.present().take(if values.len() < SAMPLES { SAMPLED_OBJECTS } else { 0 });
            add_new(values, words.map(|(_, word)| reader.sample(word)), SAMPLES);
        };
        self.objects = self.objects.max(ty.objects().len());
        add_new(&mut self.supers, ty.supers().iter().cloned(), usize::MAX);
        let mut known: foldhash::HashMap<String, usize> =
            self.fields.iter().enumerate().map(|(place, (name, _))| (name.clone(), place)).collect();
        for (name, column) in ty.fields() {
            let place = *known.entry(name.to_owned()).or_insert_with(|| {
                self.fields.push((name.to_owned(), Vec::new()));
                self.fields.len() - 1
            });
            sample(&mut self.fields[place].1, column);
        }
        ty.contents().into_iter().for_each(|column| sample(&mut self.contents, column));
    }
}

fn line_of(rule: &MappingRule) -> Vec<String> {
    if let MappingRule::Line(line) = rule { vec![line.text.clone()] } else { Vec::new() }
}

/// The types that the signature's objects have.
fn types_in(mapped: &Mapped, sig: SigId) -> Vec<TypeIndex> {
    let mut types = Vec::new();
    mapped.state[sig].for_each(|tuple| {
        let object = tuple[0].as_atom().and_then(|atom| mapped.object(atom));
        add_new(&mut types, object.map(|object| mapped.heap.type_index(object)), usize::MAX);
    });
    types
}

fn sig_match(mapped: &Mapped, sig: SigId) -> (How, Vec<String>) {
    let (heap, rules) = (&mapped.heap, &mapped.census.rules);
    let line = line_of(&rules.sigs[sig.index()]);
    match &mapped.census.plan.sigs[sig.index()] {
        _ if mapped.census.placed.contains(&sig) => {
            (How::Type, vec![line.first().unwrap_or(&rules.spec[sig].name).clone()])
        }
        SigSource::Tagged(member, value) => (How::Expression, vec![format!("{} = {value}", member.name)]),
        SigSource::Types(types) => {
            let wanted = line.first().unwrap_or(&rules.spec[sig].name);
            let fitting = |&ty: &TypeIndex| {
                let own = &heap.types()[ty];
                let mut lineage = heap.supertypes(own).into_iter().rev().chain([own.name()]);
                lineage.find(|name| names::type_fits(name, wanted, true)).unwrap_or(own.name()).to_owned()
            };
            (
                How::Type,
                types.iter().chain(&mapped.census.plan.enums[sig.index()].types).map(fitting).collect(),
            )
        }
        SigSource::Open => (
            How::Open,
            types_in(mapped, sig).into_iter().map(|ty| heap.types()[ty].name().to_owned()).collect(),
        ),
        SigSource::Flag(member) if member.exists() => (How::Field, vec![member.name.clone()]),
        SigSource::Expression(_) => (How::Expression, line),
        SigSource::Constant(name) => (How::Constant, vec![name.clone()]),
        SigSource::Parents => (How::Defined, Vec::new()),
        SigSource::Free => (How::Free, Vec::new()),
        SigSource::Nothing if rules.spec.extensions(sig).next().is_some() => (How::Extensions, Vec::new()),
        SigSource::Nothing | SigSource::Flag(_) => (How::Unseen, Vec::new()),
    }
}

fn field_match(mapped: &Mapped, field: FieldId) -> (How, Vec<String>) {
    let (heap, rules) = (&mapped.heap, &mapped.census.rules);
    match &mapped.census.plan.fields[field.index()] {
        _ if mapped.failures.iter().any(|(failed, _)| *failed == field) => (How::Failed, Vec::new()),
        None if rules.spec[field].definition.is_some() => (How::Defined, Vec::new()),
        None => (How::Free, Vec::new()),
        Some(ValueSource::Member(_)) if mapped.state[rules.spec[field].owner].is_empty() => {
            (How::Unseen, Vec::new())
        }
        Some(ValueSource::Member(member)) => {
            let types = types_in(mapped, rules.spec[field].owner).into_iter();
            let spellings: Vec<_> =
                types.filter_map(|ty| member.column(heap, ty)).map(|(name, _)| name.to_owned()).collect();
            (How::Field, if spellings.is_empty() { vec![member.name.clone()] } else { spellings })
        }
        Some(ValueSource::This | ValueSource::Expression(_)) => {
            (How::Expression, line_of(&rules.fields[field.index()]))
        }
    }
}
