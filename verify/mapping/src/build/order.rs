//! Fills in `first` and `next` for `util/ordering` and for enums.
//!
//! Atoms are sorted by their `[order]` keys, or else by their own values. An enum's constants keep their
//! declared order. Invariant: if two keys are equal or cannot be compared, the order is marked unknown or
//! refused, so no verdict depends on an arbitrary choice.
//!
//! ```text
//! [order]    Task = "due"
//! heap       Task#1 { due: 9 }, Task#2 { due: 4 }
//! state      first = Task#2, next = {Task#2->Task#1}
//! ```

use std::fmt;

use embee_heap::WordKind;
use embee_spec::{Diagnostic, Instant, Kind, Ordering, TypedSpec};
use embee_state::{Atom, Layout, Part, Relation, State, StateValue};
use rayon::slice::ParallelSliceMut;

use super::Census;
use super::fetch::MappingJob;
use super::members::AtomRanges;
use super::notes::Notes;
use super::reading::has_time_of_day;
use crate::datum::Datum;
use crate::number::Number;
use crate::reader::Item;
use crate::relations::PARALLEL_FROM;

/// Why the keys of an ordering do not decide it, with the names of the elements concerned.
#[derive(Debug)]
pub(crate) enum OrderFault {
    MixedZones([String; 2]),
    Nan(String),
    Tie([String; 2]),
}

impl fmt::Display for OrderFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MixedZones([a, b]) => {
                write!(f, "{a} and {b} cannot be ordered, since only one of the times has a zone")
            }
            Self::Nan(element) => write!(f, "{element} has no place in the order, since NaN has none"),
            Self::Tie([a, b]) => {
                write!(
                    f,
                    "{a} and {b} have the same sort key; add a field under [order], or merge them under [equal]"
                )
            }
        }
    }
}

/// For each ordering of the specification that has an `[order]` line, its atoms' keys in ascending
/// order of the atoms.
#[derive(Default)]
pub(crate) struct SortKeys(Vec<Option<Vec<(Atom, Datum<'static>)>>>);

impl SortKeys {
    /// `None` for an atom that has no place in the ordering of this index.
    pub fn get<'a>(&self, census: &'a Census, ordering: usize, atom: Atom) -> Option<Datum<'a>> {
        if let Some(keys) = &self.0[ordering] {
            return keys
                .binary_search_by_key(&atom, |(atom, _)| *atom)
                .ok()
                .map(|place| keys[place].1.clone());
        }
        natural_key(census, census.item(atom))
    }
}

/// A dump does not say in which order an enum declares its values, so those have no key.
pub(super) fn natural_key(census: &Census, item: Item) -> Option<Datum<'_>> {
    (item.kind() != Some(WordKind::Enum))
        .then(|| with_times(census.reader.datum(item)))
        .filter(Datum::is_natural)
}

/// Replaces the strings that spell times by those times. Compared as text, "10:00+02:00" would wrongly come
/// after "09:00Z".
fn with_times(mut key: Datum<'_>) -> Datum<'_> {
    key.visit(&mut |part| {
        if let Datum::Text(text) = part
            && let Some(time) = has_time_of_day(text).then(|| Instant::parse(text)).flatten()
        {
            *part = Datum::Instant(Box::new(time));
        }
    });
    key
}

/// Whether two keys first differ in a time with a zone and a time without.
pub(crate) fn mixes_zones(a: &Datum<'_>, b: &Datum<'_>) -> bool {
    match (a, b) {
        (Datum::Instant(a), Datum::Instant(b)) => a.has_zone != b.has_zone,
        (Datum::Tuple(a), Datum::Tuple(b)) => {
            a.iter().zip(b).find(|(a, b)| a != b).is_some_and(|(a, b)| mixes_zones(a, b))
        }
        _ => false,
    }
}

impl<'a> MappingJob<'a> {
    /// An enum with a number for its value sorts by that.
    pub(super) fn part_of_sort_key(&self, item: Item) -> Datum<'a> {
        let value = item.as_dual().map(|dual| self.reader.second_reading(dual));
        with_times(self.part_of_key(value.filter(|value| value.as_text().is_none()).unwrap_or(item)))
    }

    pub fn order(
        &self,
        census: &Census,
        members: &[AtomRanges],
        state: &mut State,
        notes: &mut Notes,
    ) -> Result<SortKeys, Diagnostic> {
        let (spec, mut keys) = (&*self.rules.spec, SortKeys::default());
        for (index, ordering) in spec.orderings.iter().enumerate() {
            let (given, doubt) = self.given_keys(census, members, ordering)?.unzip();
            let is_free = self.rules.free_orders.iter().any(|&sig| Kind::Sig(sig) == ordering.elements);
            if given.is_none() && !is_free {
                self.require_natural_order(census, members, ordering)?;
            }
            keys.0.push(if is_free { Some(Vec::new()) } else { given });
            let tie = set_order(spec, ordering, state, |atom| keys.get(census, index, atom)).err();
            if let (Some(fault @ OrderFault::MixedZones(_)), Kind::Sig(sig)) = (&tie, ordering.elements) {
                return Err(Diagnostic::error(fault.to_string()).at(spec[sig].span, ""));
            }
            let is_text = |atom: &StateValue| {
                atom.as_atom()
                    .is_none_or(|atom| keys.get(census, index, atom).is_some_and(|key| key.has_text()))
            };
            let is_scrambled =
                self.reader.redaction.is_some() && state[ordering.next].cells().iter().skip(1).any(is_text);
            let scrambled =
                is_scrambled.then(|| "the strings were redacted, so their order is lost".to_owned());
            if let Some(reason) = doubt.flatten().or(scrambled).or(tie.map(|fault| fault.to_string())) {
                for field in [ordering.first, ordering.next] {
                    notes.doubt(Part::Field(field), || reason.clone());
                }
            }
        }
        Ok(keys)
    }

    /// Without a sort key, any order that fits the facts would do, and so none would test them.
    fn require_natural_order(
        &self,
        census: &Census,
        members: &[AtomRanges],
        ordering: &Ordering,
    ) -> Result<(), Diagnostic> {
        let spec = &self.rules.spec;
        let Kind::Sig(sig) = ordering.elements else { return Ok(()) };
        let elements = || census.items(&members[sig.index()]);
        let has_several = elements().nth(1).is_some();
        let is_unordered =
            |&item: &Item| item.as_object().is_some() || has_several && natural_key(census, item).is_none();
        let Some(item) = elements().find(is_unordered).filter(|_| !spec[sig].is_enum) else { return Ok(()) };
        let name = &spec[sig].name;
        let held = match item {
            Item::Constant(constant) => format!("`{}`", spec[constant].name),
            _ => self.reader.describe(item),
        };
        let advice = match self.reader.member_names(&[item]).first() {
            Some(field) => {
                format!("give its sort key under [order] in the mapping, as in {name} = \"{field}\"")
            }
            None if item.as_object().is_some() => "give its sort key under [order] in the mapping".to_owned(),
            None => format!("declare `enum {name} {{ ... }}`, whose constants are in their written order"),
        };
        Err(Diagnostic::error(format!(
            "`{name}` is ordered, but holds {held}, which has no order of its own"
        ))
        .at(spec[sig].span, "")
        .help(advice)
        .help(format!("to accept any order that fits, write {name} = {{ free = true }} under [order]")))
    }

    #[expect(clippy::type_complexity, reason = "used once, and taken apart at once")]
    fn given_keys(
        &self,
        census: &Census,
        members: &[AtomRanges],
        ordering: &Ordering,
    ) -> Result<Option<(Vec<(Atom, Datum<'static>)>, Option<String>)>, Diagnostic> {
        let mut lines = self.rules.orders.iter().zip(&self.plan.orders);
        let Some((rule, sources)) = lines.find(|(rule, _)| Kind::Sig(rule.sig) == ordering.elements) else {
            return Ok(None);
        };
        let (atoms, owners): (Vec<_>, Vec<_>) = census.owners(&members[rule.sig.index()]).unzip();
        let (keys, doubt) = self.compound(rule.sig, sources, &owners, Self::part_of_sort_key)?;
        if let Some(place) = keys.iter().position(|key| !key.is_natural() && !key.is_unknown()) {
            let message = format!("the sort key of {} holds an object", self.reader.describe(owners[place]));
            let help = "numbers, times, strings, Booleans and tuples of them can be sorted";
            return Err(Diagnostic::error(message).at(rule.lines[0].span, "").help(help));
        }
        Ok(Some((atoms.into_iter().zip(keys.into_iter().map(Datum::into_owned)).collect(), doubt)))
    }
}

/// Fills in an ordering's fields, or leaves them open if some element has no key.
/// If two keys are equal or cannot be compared, the order is arbitrary and the error says why.
pub(crate) fn set_order<'a>(
    spec: &TypedSpec,
    ordering: &Ordering,
    state: &mut State,
    key: impl Fn(Atom) -> Option<Datum<'a>>,
) -> Result<(), OrderFault> {
    let universe = state.universe.clone();
    let (elements, constants) = match ordering.elements {
        Kind::Sig(sig) if spec[sig].is_enum => (Some(state[sig].cells()), spec.extensions(sig).collect()),
        Kind::Sig(sig) => (Some(state[sig].cells()), Vec::new()),
        Kind::String => (Some(state.strings.cells()), Vec::new()),
        _ => (None, Vec::new()),
    };
    let key_of = |(place, &element): (usize, &StateValue)| {
        let declared = constants.iter().find(|&&constant| state[constant].contains(&[element]));
        let key = declared.map(|&constant| Datum::Constant(constant)).or_else(|| key(element.as_atom()?));
        let key =
            key.or_else(|| universe.as_string(element).map(|text| Datum::Text(text.into_owned().into())));
        let is_alone = elements.as_ref().is_some_and(|all| all.len() == 1);
        key.or(is_alone.then_some(Datum::Null)).map(|key| (key, place as u32))
    };
    let keyed: Option<Vec<_>> =
        elements.as_ref().and_then(|all| all.iter().enumerate().map(key_of).collect());
    let holder = state[ordering.holder].cells().first().and_then(|holder| holder.as_atom());
    let (Some(mut keyed), Some(elements), Some(holder)) = (keyed, elements, holder) else {
        state.open.extend([ordering.first, ordering.next].map(Part::Field));
        return Ok(());
    };
    if keyed.len() < PARALLEL_FROM as usize {
        keyed.sort_unstable()
    } else {
        keyed.par_sort_unstable()
    }
    let element = |entry: &(Datum<'_>, u32)| elements[entry.1 as usize];
    let mut pairs = vec![[StateValue::EMPTY; 2]; elements.len()];
    keyed.windows(2).for_each(|pair| pairs[pair[0].1 as usize] = [element(&pair[0]), element(&pair[1])]);
    pairs.retain(|[from, _]| !from.is_empty());
    let first = keyed.first().map(|entry| [StateValue::atom(holder), element(entry)]);
    let next =
        Layout::Rows { first: holder, offsets: vec![0, pairs.len() as u32], cells: pairs.into_flattened() };
    state.fields[ordering.first.index()] = Relation::from_tuples(2, first);
    state.fields[ordering.next.index()] = Relation::new(3, next);
    let name = |entry: &(Datum<'_>, u32)| universe.name(element(entry));
    if let Some(pair) = keyed.windows(2).find(|pair| mixes_zones(&pair[0].0, &pair[1].0)) {
        return Err(OrderFault::MixedZones([name(&pair[0]), name(&pair[1])]));
    }
    if let Some(entry) = keyed.iter().find(|(key, _)| key.any(&|part| *part == Datum::Number(Number::Nan))) {
        return Err(OrderFault::Nan(name(entry)));
    }
    match keyed.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(OrderFault::Tie([name(&pair[0]), name(&pair[1])])),
        None => Ok(()),
    }
}
