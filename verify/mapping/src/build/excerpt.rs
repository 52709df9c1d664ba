//! What some objects add to a state, found on an excerpt of the heap by the rules that map a whole one.
//!
//! Invariant: a state is the sum of what its owners add, and each adds the same on any excerpt that has what
//! it reads. Two steps of the whole mapping need all objects, and so are left to the [`ExcerptSink`]: merging equal
//! objects, and looking up keys.
//!
//! ```text
//! [key] User = "id"    sig Order { buyer: User, sku: Sku }    where Sku is a record
//! User#1 { id: 7 }                adds User#1 to User, and says that the key 7 names it
//! Order#2 { buyer: 7, sku: #3 }   adds Order#2 -> (whatever 7 names), and Order#2 -> (all like Sku#3)
//! ```

mod arguments;

use std::sync::Arc;

use embee_heap::{Heap, ObjectIndex, Word, WordKind};
use embee_spec::{FieldId, SigId};
use embee_state::{Atom, AtomNames, Part, StateValue, Universe};
use foldhash::HashSet;

pub(crate) use self::arguments::map_arguments;
use super::convert::Converter;
use super::expressions::Purpose;
use super::fetch::{Fetch, MappingJob};
use super::members::AtomRanges;
use super::notes::Notes;
use super::order::natural_key;
use super::sink::{Atomic, ExcerptSink, KeyedCell, LineKey, Mark, NameKind};
use super::surroundings::Surroundings;
use super::unfold::{Arrival, UnfoldedRow, Unfolder};
use super::{Census, MappingRequest};
use crate::datum::Datum;
use crate::lost::Lost;
use crate::plan::{Merging, SigSource, ValueSource};
use crate::reader::Item;
use crate::redaction;
use crate::relations::HeapStrings;
use crate::target::ColumnTarget;

/// Some of the specification's first 64 fields, which an owner need not be asked for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Skipped(u64);

impl Skipped {
    /// Says whether there was room for it.
    pub fn add(&mut self, field: FieldId) -> bool {
        self.0 |= 1_u64.checked_shl(field.0).unwrap_or(0);
        self.has(field)
    }

    pub fn has(self, field: FieldId) -> bool {
        self.0.checked_shr(field.0).is_some_and(|bits| bits & 1 == 1)
    }
}

/// An object or a constant, as a member of one top-level signature.
#[derive(Clone, Copy)]
struct Owner {
    item: Item,
    top: SigId,
    atom: Atom,
    lasting: StateValue,
    is_adopted: bool,
    skipped: Skipped,
}

struct Teller<'a, S> {
    converter: Converter<'a>,
    surroundings: &'a Surroundings<'a>,
    members: &'a [AtomRanges],
    /// By atom of the excerpt, its lasting value once that is known, and whether it was adopted.
    lasting: Vec<(StateValue, bool)>,
    sink: &'a mut S,
}

/// The heap must have in full whatever the mapping reads for these owners. Nothing is told of the others.
pub(crate) fn map_owners(
    request: &MappingRequest<'_>,
    heap: Heap,
    surroundings: &Surroundings<'_>,
    owners: impl Iterator<Item = (Item, Skipped)>,
    sink: &mut impl ExcerptSink,
) -> Result<(), Lost> {
    let heap = Arc::new(heap);
    let (reader, instance) =
        request.open_excerpt(&heap, surroundings.shape, surroundings.shape.owners_need_planner);
    let (job, mut notes) = (request.job(&reader, instance.as_ref(), Some(surroundings)), Notes::default());
    let mut census = Census::new(request.rules.clone(), request.plan.clone(), reader.clone());
    job.discover(&mut census, &[], &mut notes).map_err(|_| Lost::UNFIT)?;
    let members = job.members(&census, &mut notes).map_err(|_| Lost::UNFIT)?;
    Lost::UNFIT.unless(notes.defects.is_empty() && notes.unknown.is_empty())?;
    census.near_tags.iter().for_each(|&(sig, _)| sink.near_tag(sig));
    // So far the hollow objects have been asked too, so these say nothing.
    job.take_lookups();

    let census = Arc::new(census);
    let universe = Universe::new(census.clone(), Some(Arc::new(HeapStrings(heap.clone()))));
    let converter = Converter { job: &job, census: &census, universe: &universe, keys: &[] };
    let lasting = vec![(StateValue::EMPTY, false); universe.atom_count() as usize];
    let mut teller = Teller { converter, surroundings, members: &members, lasting, sink };
    let (owners, spec) = (teller.owners(owners)?, &request.rules.spec);
    let by_sig: Vec<_> = spec.sig_ids().map(|sig| teller.sig(sig, &owners)).collect::<Result<_, _>>()?;
    spec.field_ids().try_for_each(|field| teller.field(field, &by_sig[spec[field].owner.index()]))?;
    teller.keys(&by_sig)?;
    teller.sort_keys(&by_sig)?;
    job.take_lookups().iter().for_each(|lookup| teller.sink.lookup(lookup));
    Ok(())
}

/// The items and the lasting atoms of those owners that are objects.
fn objects_among(owners: &[Owner]) -> (Vec<Item>, Vec<StateValue>) {
    owners.iter().filter(|owner| owner.item.as_object().is_some()).map(|it| (it.item, it.lasting)).unzip()
}

impl<'a, S: ExcerptSink> Teller<'a, S> {
    /// The excerpt's own census may adopt further objects, but the kept state has yet to decide on those.
    fn owners(&mut self, candidates: impl Iterator<Item = (Item, Skipped)>) -> Result<Vec<Owner>, Lost> {
        let (census, mut owners) = (self.converter.census, Vec::new());
        let adopted: HashSet<_> = self.surroundings.adopted.iter().copied().collect();
        for (item, skipped) in candidates {
            for atom in census.atoms_of(item) {
                let top = census.locate(atom).0;
                if !census.is_given(top, item) {
                    if !adopted.contains(&(top, item)) {
                        continue;
                    }
                    // Whoever led to it may have seen it hollow, and any hollow map counts as a dictionary.
                    let column = ColumnTarget { tops: vec![top], ..ColumnTarget::default() };
                    Lost::UNFIT.unless(census.adopter(item, &column).is_some())?;
                }
                let (lasting, is_adopted) = self.lasting(atom)?;
                owners.push(Owner { item, top, atom, lasting, is_adopted, skipped });
            }
        }
        owners.sort_unstable_by_key(|owner| owner.atom);
        Ok(owners)
    }

    fn lasting(&mut self, atom: Atom) -> Result<(StateValue, bool), Lost> {
        if self.lasting[atom as usize].0.is_empty() {
            let census = self.converter.census;
            let (top, population, place) = census.locate(atom);
            let item = population.item(place);
            let atomic = match (self.likeness(top, item)?, item.as_object()) {
                (Some(likeness), _) => Atomic::Merged(likeness.into_owned()),
                (None, Some(object)) => Atomic::Object(object),
                (None, None) => Atomic::Value(census.reader.datum(item).into_owned()),
            };
            let value = self.sink.atom(top, atomic);
            self.sink.name(value, NameKind::Plain, || census.name(atom));
            self.lasting[atom as usize] = (value, !census.is_given(top, item));
        }
        Ok(self.lasting[atom as usize])
    }

    /// As [`MappingJob::merge_equals`] would find it.
    fn likeness(&self, top: SigId, item: Item) -> Result<Option<Datum<'a>>, Lost> {
        let Converter { job, census, .. } = self.converter;
        let (reader, family) = (job.reader, &job.plan.families[top.index()]);
        let mut lines = job.rules.equals.iter().zip(&job.plan.equals).rev();
        let line = lines.find(|(rule, _)| job.is_compared_by(census, rule.sig, top, item));
        let likeness = match (line, item.as_object().filter(|&object| reader.is_value(object))) {
            (Some((rule, sources)), _) => {
                // The excerpt has what an expression reads only where that starts from an object.
                let has_expression =
                    sources.iter().any(|source| matches!(source, ValueSource::Expression(_)));
                Lost("an expression under [equal] compares tuples")
                    .unless(item.as_object().is_some() || !has_expression)?;
                let keys = job.compound(rule.sig, sources, &[item], MappingJob::part_of_key);
                let Ok((mut keys, None)) = keys else { return Err(Lost::UNFIT) };
                job.likeness_by_line(rule.sig, keys.remove(0))
            }
            (None, Some(_)) if family.merging == Merging::Always => reader.value_datum(item),
            (None, Some(object)) if family.merging == Merging::AcrossLists => {
                Lost("an open signature with fields has records, and only sets hold it")
                    .unless(family.types.contains(&reader.heap.type_index(object)))?;
                if self.surroundings.repeats.contains(&object) {
                    return Ok(None);
                }
                reader.value_datum(item)
            }
            _ => return Ok(None),
        };
        Lost::UNFIT.unless(!likeness.is_unknown())?;
        Lost("the mapping has [equal], and compares something by an object within it")
            .unless(job.rules.equals.is_empty() || !likeness.any(&Datum::is_object))?;
        Ok(Some(likeness))
    }

    /// Gives those of the owners that the signature has.
    fn sig(&mut self, sig: SigId, owners: &[Owner]) -> Result<Vec<Owner>, Lost> {
        let (census, ranges) = (self.converter.census, &self.members[sig.index()]);
        if let SigSource::Flag(member) | SigSource::Tagged(member, _) = &census.plan.sigs[sig.index()] {
            let (mut cursor, parents) = (member.cursor(&census.reader), census.rules.spec[sig].parents());
            let has_member = |owner: &&Owner| {
                census.in_parents(&parents, owner.top, owner.item) && cursor.get(owner.item) != Word::ABSENT
            };
            self.sink.mark(Mark::Member(Part::Sig(sig)), owners.iter().filter(has_member).count());
        }
        let has = |&&Owner { atom, .. }: &&Owner| {
            ranges.get(ranges.partition_point(|range| range.end <= atom)).is_some_and(|it| it.contains(&atom))
        };
        let found: Vec<_> = owners.iter().filter(has).copied().collect();
        // The constants are in their signatures for good.
        for owner in found.iter().filter(|owner| owner.item.as_object().is_some()) {
            self.sink.tuple(Part::Sig(sig), &[owner.lasting])?;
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
        let mut fetch = job.fetch(source, Purpose::Value(Some(part)), items).map_err(|_| Lost::UNFIT)?;
        let mut unfolder = Unfolder::new(census, &job.rules.targets[field.index()]);
        let (mut outcome, mut with_member) = (Lost::UNFIT.unless(fetch.doubt().is_none()), 0);
        let mut tuple = Vec::new();
        for owner in owners() {
            let mut tell = |row: UnfoldedRow<'_>| {
                let row = outcome.and(row.map_err(|_| Lost::UNFIT));
                outcome = row.and_then(|row| self.row(field, owner, row, &mut tuple));
            };
            fetch.rows(owner.item, |row| unfolder.unfold(row, Arrival::of(source), &mut tell));
            if let Fetch::Member { is_found, .. } = &mut fetch {
                with_member += usize::from(std::mem::take(is_found));
            }
        }
        self.sink.mark(Mark::Member(part), with_member);
        outcome
    }

    /// A row with a null is no tuple, but its other cells still count as values of their columns.
    fn row(
        &mut self,
        field: FieldId,
        owner: &Owner,
        row: &[Item],
        tuple: &mut Vec<StateValue>,
    ) -> Result<(), Lost> {
        let Converter { job, census, .. } = self.converter;
        let (is_whole, mut keyed) = (!row.iter().any(|item| item.is_nothing()), Vec::new());
        tuple.clear();
        tuple.push(owner.lasting);
        for (column, (&item, target)) in row.iter().zip(&job.rules.targets[field.index()]).enumerate() {
            if item.is_nothing() {
                continue;
            }
            if !target.keys.is_empty() && census.find(item, target).is_none() {
                keyed.push(KeyedCell { position: tuple.len(), keys: self.possible_keys(item, target)? });
                tuple.push(StateValue::EMPTY);
                continue;
            }
            let number =
                item.as_word().and_then(Word::as_int).filter(|_| target.int).and_then(StateValue::small);
            let cell =
                number.map_or_else(|| self.converter.cell(item, target).map_err(|_| Lost::UNFIT), Ok)?;
            tuple.push(match cell.as_atom() {
                Some(atom) => self.atom_cell((field, column), owner, item, atom)?,
                None => self.scalar_cell((field, column), cell, is_whole),
            });
        }
        let part = is_whole.then_some(Part::Field(field));
        if !keyed.is_empty() {
            return self.sink.keyed_row(part, tuple, keyed);
        }
        part.map_or(Ok(()), |part| self.sink.tuple(part, tuple))
    }

    fn possible_keys(&self, item: Item, target: &ColumnTarget) -> Result<Vec<LineKey>, Lost> {
        let Converter { job: MappingJob { reader, .. }, census, .. } = self.converter;
        Lost::UNFIT.unless(!(reader.is_token(item) && census.may_hide_constant(target)))?;
        let of_lines = |key| target.keys.iter().map(move |&line| LineKey::new(reader, line, key));
        reader.readings_as_key(item).flat_map(of_lines).collect()
    }

    fn scalar_cell(
        &mut self,
        (field, column): (FieldId, usize),
        cell: StateValue,
        is_whole: bool,
    ) -> StateValue {
        let Converter { job, universe, .. } = self.converter;
        if let Some(has_zone) = cell.has_zone().filter(|_| is_whole) {
            self.sink.mark(Mark::Zone(field, column, has_zone), 1);
        }
        let is_token = || universe.as_string(cell).is_some_and(|text| redaction::is_token(&text));
        if is_whole && job.reader.redaction.is_some() && is_token() {
            self.sink.mark(Mark::Token(field), 1);
        }
        self.sink.scalar(universe, cell)
    }

    fn atom_cell(
        &mut self,
        (field, column): (FieldId, usize),
        owner: &Owner,
        item: Item,
        atom: Atom,
    ) -> Result<StateValue, Lost> {
        let Converter { job, census, .. } = self.converter;
        let (value, is_adopted) = self.lasting(atom)?;
        if is_adopted {
            self.adopted(Some(owner), atom, value)?;
        } else if matches!(item.kind(), Some(WordKind::Str) | None)
            && let Some(text) = job.reader.text(item)
            && matches!(census.item(atom), Item::Constant(_))
        {
            self.sink.mark(Mark::Spelling(field, column, text.into_owned()), 1);
        }
        Ok(value)
    }

    /// A column holds an atom that is in its open signature only for that reason.
    fn adopted(&mut self, owner: Option<&Owner>, atom: Atom, value: StateValue) -> Result<(), Lost> {
        let census = self.converter.census;
        let (top, item) = (census.locate(atom).0, census.item(atom));
        if self.surroundings.shape.reads_adopted[top.index()] {
            let object: ObjectIndex = item.as_object().ok_or(Lost(
                "an open signature with fields, subsets or keys holds something that is no object",
            ))?;
            let from = owner.filter(|it| it.is_adopted).and_then(|it| Some((it.top, it.item.as_object()?)));
            return self.sink.adoption(from, (top, object));
        }
        self.sink.adopted(top, value)?;
        let orderings = census.rules.spec.orderings.iter().enumerate();
        for (ordering, _) in orderings.filter(|(_, ordering)| ordering.elements == embee_spec::Kind::Sig(top))
        {
            self.rank(ordering, value, natural_key(census, item).ok_or(Lost::ORDER)?)?;
        }
        Ok(())
    }

    fn keys(&mut self, by_sig: &[Vec<Owner>]) -> Result<(), Lost> {
        let Converter { job, census, .. } = self.converter;
        for (line, (rule, sources)) in job.rules.keys.iter().zip(&job.plan.keys).enumerate() {
            let ((items, atoms), mut keys) = (objects_among(&by_sig[rule.sig.index()]), Vec::new());
            let doubt = job.each_key(rule.sig, sources, &items, |index, key| keys.push((key, atoms[index])));
            Lost::UNFIT.unless(matches!(doubt, Ok(None)))?;
            for (key, atom) in keys.into_iter().filter(|(key, _)| !key.is_nothing()) {
                self.sink.name(atom, NameKind::Keyed, || census.name_by_key(rule.sig, key));
                self.sink.key(LineKey::new(job.reader, line, key)?, atom)?;
            }
        }
        Ok(())
    }

    fn sort_keys(&mut self, by_sig: &[Vec<Owner>]) -> Result<(), Lost> {
        let job = self.converter.job;
        for (index, ordering) in job.rules.spec.orderings.iter().enumerate() {
            let embee_spec::Kind::Sig(sig) = ordering.elements else { continue };
            let (items, atoms) = objects_among(&by_sig[sig.index()]);
            if items.is_empty() {
                continue;
            }
            let line = job.rules.orders.iter().position(|rule| rule.sig == sig).ok_or(Lost::ORDER)?;
            let keys = job.compound(sig, &job.plan.orders[line], &items, MappingJob::part_of_sort_key);
            let Ok((keys, None)) = keys else { return Err(Lost::UNFIT) };
            atoms.into_iter().zip(keys).try_for_each(|(atom, key)| self.rank(index, atom, key))?;
        }
        Ok(())
    }

    fn rank(&mut self, ordering: usize, atom: StateValue, key: Datum<'_>) -> Result<(), Lost> {
        let is_nan = key.any(&|part| *part == Datum::Number(crate::number::Number::Nan));
        if is_nan || !key.is_natural() || key.has_text() && self.converter.job.reader.redaction.is_some() {
            return Err(Lost::ORDER);
        }
        self.sink.ranked(ordering, atom, key.into_owned());
        Ok(())
    }
}
