//! What some objects add to a state, found on an excerpt of the heap by the rules that map a whole one.
//!
//! Everything is told as often as it occurs. So what the items of a container add is the sum of what each
//! adds, and taking one away leaves a tuple that another also gives.

mod arguments;

use std::sync::{Arc, PoisonError};

use embee_heap::{Heap, Kind, ObjectIndex, Word};
use embee_spec::{FieldId, SigId};
use embee_state::{Atom, Part, Universe, Value};

pub(crate) use self::arguments::map_arguments;
use super::convert::Converter;
use super::expressions::Purpose;
use super::fetch::{Fetch, Job};
use super::members::Members;
use super::notes::Notes;
use super::order::natural_key;
use super::unfold::{Arrival, Row, Unfolder};
use super::{Census, HeapStrings, Request};
use crate::datum::Datum;
use crate::kept::Lost;
use crate::lookup::Lookup;
use crate::plan::{Merging, SigSource};
use crate::reader::{Item, is_copy};
use crate::redaction;

const UNFIT: Lost = Lost("a value is unknown, or does not fit its declaration");

/// What makes an atom the same in every excerpt, beside its top-level signature.
pub(crate) enum Atomic {
    Object(ObjectIndex),
    Value(Datum<'static>),
}

/// Something that no tuple shows, but that a check of the whole state takes into account if it occurs at all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Mark {
    /// An atom of the signature that is no constant.
    Atom(SigId),
    /// An object has the member that this part is read from.
    Member(Part),
    /// This column has a constant, written as this string.
    Spelling(FieldId, usize, String),
    /// This column has a time with a zone, or one without.
    Zone(FieldId, usize, bool),
    /// The field has a string that was redacted.
    Token(FieldId),
}

/// Takes what the owners add, in the values of a state that outlasts the excerpt.
pub(crate) trait Sink {
    fn atom(&mut self, top: SigId, atomic: Atomic) -> Value;
    fn scalar(&mut self, from: &Universe, value: Value) -> Value;
    fn tuple(&mut self, part: Part, tuple: &[Value]);
    /// A column holds an atom that is in its open signature only for that reason.
    fn adopted(&mut self, top: SigId, atom: Value) -> Result<(), Lost>;
    fn ranked(&mut self, ordering: usize, atom: Value, key: Datum<'static>);
    fn mark(&mut self, mark: Mark, count: usize);
    fn lookup(&mut self, lookup: &Lookup);
    /// No object of the excerpt has the signature's tag, but one has nearly the same.
    fn near_tag(&mut self, sig: SigId);
}

/// Some of the specification's first 64 fields, which an owner need not be asked for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Skipped(u64);

impl Skipped {
    /// Says whether there was room for it.
    pub fn add(&mut self, field: FieldId) -> bool {
        self.0 |= 1_u64.checked_shl(field.0).unwrap_or(0);
        self.has(field)
    }

    fn has(self, field: FieldId) -> bool {
        self.0.checked_shr(field.0).is_some_and(|bits| bits & 1 == 1)
    }
}

#[derive(Clone, Copy)]
struct Owner {
    item: Item,
    lasting: Value,
    skipped: Skipped,
}

struct Teller<'a, S> {
    converter: Converter<'a>,
    members: &'a [Members],
    /// By atom of the excerpt, its lasting value once that is known, and whether it was adopted.
    lasting: Vec<(Value, bool)>,
    sink: &'a mut S,
}

/// The heap must have in full whatever the mapping reads for these owners. Nothing is told of the others.
pub(crate) fn map_owners(
    request: &Request<'_>,
    heap: Heap,
    owners: impl Iterator<Item = (ObjectIndex, Skipped)>,
    sink: &mut impl Sink,
) -> Result<(), Lost> {
    let heap = Arc::new(heap);
    let (reader, instance) = request.open(&heap);
    let (job, mut notes) = (request.job(&reader, instance.as_ref()), Notes::default());
    let mut census = Census::new(request.rules.clone(), request.plan.clone(), reader.clone());
    job.discover(&mut census, &[], &mut notes).map_err(|_| UNFIT)?;
    let members = job.members(&census, &mut notes).map_err(|_| UNFIT)?;
    if !notes.defects.is_empty() || !notes.unknown.is_empty() || !census.placed.is_empty() {
        return Err(UNFIT);
    }
    census.near_tags.iter().for_each(|&(sig, _)| sink.near_tag(sig));
    let lookups = || std::mem::take(&mut *job.lookups.lock().unwrap_or_else(PoisonError::into_inner));
    // So far the hollow objects have been asked too, so these say nothing.
    lookups();

    let census = Arc::new(census);
    let universe = Universe::new(census.clone(), Some(Arc::new(HeapStrings(heap.clone()))));
    let converter = Converter { job: &job, census: &census, universe: &universe, keys: &[] };
    let lasting = vec![(Value::EMPTY, false); universe.atom_count() as usize];
    let mut teller = Teller { converter, members: &members, lasting, sink };
    let mut atoms: Vec<_> = owners
        .flat_map(|(owner, skipped)| census.atoms_of(Item::object(owner)).map(move |atom| (atom, skipped)))
        .collect();
    atoms.sort_unstable_by_key(|&(atom, _)| atom);
    let spec = &request.rules.spec;
    let by_sig: Vec<_> = spec.sig_ids().map(|sig| teller.sig(sig, &atoms)).collect::<Result<_, _>>()?;
    spec.field_ids().try_for_each(|field| teller.field(field, &by_sig[spec[field].owner.index()]))?;
    teller.sort_keys(&by_sig)?;
    lookups().iter().for_each(|lookup| teller.sink.lookup(lookup));
    Ok(())
}

impl<S: Sink> Teller<'_, S> {
    fn lasting(&mut self, atom: Atom) -> Result<(Value, bool), Lost> {
        if self.lasting[atom as usize].0.is_empty() {
            let (census, heap) = (self.converter.census, &self.converter.census.reader.heap);
            let (top, population, place) = census.locate(atom);
            let (item, family) = (population.item(place), &census.plan.families[top.index()]);
            let (atomic, is_adopted) = match item.as_object().map(|object| (object, heap.type_index(object)))
            {
                Some((_, ty))
                    if family.merging != Merging::Never
                        && (census.plan.value_types.contains(&ty) || is_copy(heap, &heap.types()[ty])) =>
                {
                    return Err(Lost::BY_VALUE);
                }
                Some((object, ty)) => (Atomic::Object(object), !family.types.contains(&ty)),
                None => match census.reader.datum(item).into_owned() {
                    datum if datum.any(&|part| matches!(part, Datum::Record(_))) => {
                        return Err(Lost::BY_VALUE);
                    }
                    datum => (Atomic::Value(datum), !matches!(item, Item::Constant(_))),
                },
            };
            self.lasting[atom as usize] = (self.sink.atom(top, atomic), is_adopted);
        }
        Ok(self.lasting[atom as usize])
    }

    /// Gives those of the owners' atoms that the signature has.
    fn sig(&mut self, sig: SigId, atoms: &[(Atom, Skipped)]) -> Result<Vec<Owner>, Lost> {
        let (census, ranges) = (self.converter.census, &self.members[sig.index()]);
        if let (SigSource::Flag(member), embee_spec::SigKind::Subset { parents, .. }) =
            (&census.plan.sigs[sig.index()], &census.rules.spec[sig].kind)
        {
            let mut cursor = member.cursor(&census.reader);
            let has_flag = |&&(atom, _): &&(Atom, Skipped)| {
                let item = census.item(atom);
                census.in_parents(parents, census.locate(atom).0, item) && cursor.get(item) != Word::ABSENT
            };
            self.sink.mark(Mark::Member(Part::Sig(sig)), atoms.iter().filter(has_flag).count());
        }
        let has = |(atom, _): &&(Atom, Skipped)| {
            ranges.get(ranges.partition_point(|range| range.end <= *atom)).is_some_and(|it| it.contains(atom))
        };
        let mut found = Vec::new();
        for &(atom, skipped) in atoms.iter().filter(has) {
            let (value, is_adopted) = self.lasting(atom)?;
            if !is_adopted {
                self.sink.tuple(Part::Sig(sig), &[value]);
                found.push(Owner { item: census.item(atom), lasting: value, skipped });
            }
        }
        Ok(found)
    }

    fn field(&mut self, field: FieldId, owners: &[Owner]) -> Result<(), Lost> {
        let Converter { job, census, .. } = self.converter;
        let owners = || owners.iter().filter(|owner| !owner.skipped.has(field));
        let Some(source) = job.plan.fields[field.index()].as_ref().filter(|_| owners().next().is_some())
        else {
            return Ok(());
        };
        let (part, items) = (Part::Field(field), owners().map(|owner| owner.item));
        let mut fetch = job.fetch(source, Purpose::Value(Some(part)), items).map_err(|_| UNFIT)?;
        let mut unfolder = Unfolder::new(census, &job.rules.targets[field.index()]);
        let (mut outcome, mut with_member) = (fetch.doubt().map_or(Ok(()), |_| Err(UNFIT)), 0);
        let mut tuple = Vec::new();
        for &Owner { item, lasting: owner, .. } in owners() {
            let mut tell = |row: Row<'_>| {
                tuple.clear();
                tuple.push(owner);
                outcome = outcome.and_then(|()| self.row(field, row.map_err(|_| UNFIT)?, &mut tuple));
            };
            fetch.rows(item, |row| unfolder.unfold(row, Arrival::of(source), &mut tell));
            if let Fetch::Member { is_found, .. } = &mut fetch {
                with_member += usize::from(std::mem::take(is_found));
            }
        }
        self.sink.mark(Mark::Member(part), with_member);
        outcome
    }

    /// A row with a null is no tuple, but its other cells still count as values of their columns.
    fn row(&mut self, field: FieldId, row: &[Item], tuple: &mut Vec<Value>) -> Result<(), Lost> {
        let Converter { job, census, universe, .. } = self.converter;
        let is_whole = !row.iter().any(|item| item.is_nothing());
        for (column, (&item, target)) in row.iter().zip(&job.rules.targets[field.index()]).enumerate() {
            if item.is_nothing() {
                continue;
            }
            let number = item.as_word().and_then(Word::as_int).filter(|_| target.int).and_then(Value::small);
            let cell = number.map_or_else(|| self.converter.cell(item, target).map_err(|_| UNFIT), Ok)?;
            let Some(atom) = cell.as_atom() else {
                if let Some(has_zone) = cell.has_zone().filter(|_| is_whole) {
                    self.sink.mark(Mark::Zone(field, column, has_zone), 1);
                }
                let is_token = || universe.as_string(cell).is_some_and(|text| redaction::is_token(&text));
                if is_whole && job.reader.redaction.is_some() && is_token() {
                    self.sink.mark(Mark::Token(field), 1);
                }
                tuple.push(self.sink.scalar(universe, cell));
                continue;
            };
            let (value, is_adopted) = self.lasting(atom)?;
            if is_adopted {
                self.adopted(atom, value)?;
            } else if matches!(item.kind(), Some(Kind::Str) | None)
                && let Some(text) = job.reader.text(item)
                && matches!(census.item(atom), Item::Constant(_))
            {
                self.sink.mark(Mark::Spelling(field, column, text.into_owned()), 1);
            }
            tuple.push(value);
        }
        if is_whole {
            self.sink.tuple(Part::Field(field), tuple);
        }
        Ok(())
    }

    fn adopted(&mut self, atom: Atom, value: Value) -> Result<(), Lost> {
        let census = self.converter.census;
        let top = census.locate(atom).0;
        self.sink.adopted(top, value)?;
        let orderings = census.rules.spec.orderings.iter().enumerate();
        for (ordering, _) in orderings.filter(|(_, ordering)| ordering.elements == embee_spec::Kind::Sig(top))
        {
            self.rank(ordering, value, natural_key(census, census.item(atom)).ok_or(Lost::ORDER)?)?;
        }
        Ok(())
    }

    fn sort_keys(&mut self, by_sig: &[Vec<Owner>]) -> Result<(), Lost> {
        let job = self.converter.job;
        for (index, ordering) in job.rules.spec.orderings.iter().enumerate() {
            let embee_spec::Kind::Sig(sig) = ordering.elements else { continue };
            let (items, atoms): (Vec<_>, Vec<_>) =
                by_sig[sig.index()].iter().map(|owner| (owner.item, owner.lasting)).unzip();
            if items.is_empty() {
                continue;
            }
            let line = job.rules.orders.iter().position(|rule| rule.sig == sig).ok_or(Lost::ORDER)?;
            let keys = job.compound(sig, &job.plan.orders[line], &items, Job::part_of_sort_key);
            let Ok((keys, None)) = keys else { return Err(UNFIT) };
            atoms.into_iter().zip(keys).try_for_each(|(atom, key)| self.rank(index, atom, key))?;
        }
        Ok(())
    }

    fn rank(&mut self, ordering: usize, atom: Value, key: Datum<'_>) -> Result<(), Lost> {
        let is_nan = key.any(&|part| *part == Datum::Number(crate::number::Number::Nan));
        if is_nan || !key.is_natural() || key.has_text() && self.converter.job.reader.redaction.is_some() {
            return Err(Lost::ORDER);
        }
        self.sink.ranked(ordering, atom, key.into_owned());
        Ok(())
    }
}
