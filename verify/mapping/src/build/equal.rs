//! Merges objects that count as one atom, because of an `[equal]` line or because their type is equal by
//! value.
//!
//! Each such object gets a *likeness*, the datum that it is compared by. Invariant: objects of one top-level
//! signature are merged exactly if they have equal likenesses, and a likeness with an unknown part is never
//! used. The first object represents the atom, and the others are its aliases.
//!
//! ```text
//! [equal]    Sku = "code"
//! heap       Sku#1 { code: "a" }, Sku#2 { code: "a" }, Sku#3 { code: "b" }
//! state      Sku = {Sku#1, Sku#3}, and a reference to Sku#2 gives Sku#1
//! ```

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use embee_heap::WordKind;
use embee_spec::{Diagnostic, SigId};
use embee_state::Part;
use foldhash::{HashMap, HashSet};

use super::Census;
use super::census::Population;
use super::fetch::MappingJob;
use super::notes::Notes;
use crate::datum::Datum;
use crate::plan::Merging;
use crate::reader::Item;

/// For each listed value of a population, what it is compared by, if not by identity.
type Likenesses<'a> = Vec<Option<Datum<'a>>>;

impl<'a> MappingJob<'a> {
    pub fn merge_equals(&self, census: &mut Census, notes: &mut Notes) -> Result<(), Diagnostic> {
        let mut likenesses: Vec<Likenesses<'a>> = vec![Vec::new(); census.populations.len()];
        for top in self.rules.spec.sig_ids() {
            if self.plan.families[top.index()].merging != Merging::Never {
                likenesses[top.index()] = self.of_value_types(top, census, notes);
            }
        }
        for (rule, sources) in self.rules.equals.iter().zip(&self.plan.equals) {
            for &top in &self.rules.tops[rule.sig.index()] {
                let listed = &census.populations[top.index()].listed;
                let is_compared = |item: Item| self.is_compared_by(census, rule.sig, top, item);
                let (places, owners): (Vec<_>, Vec<_>) =
                    listed.iter().copied().enumerate().filter(|&(_, item)| is_compared(item)).unzip();
                let (keys, doubt) = self.compound(rule.sig, sources, &owners, Self::part_of_key)?;
                doubt.into_iter().for_each(|reason| notes.doubt(Part::Sig(rule.sig), || reason));
                likenesses[top.index()].resize(listed.len(), None);
                for (place, key) in places.into_iter().zip(keys) {
                    likenesses[top.index()][place] =
                        (!key.is_unknown()).then(|| self.likeness_by_line(rule.sig, key));
                }
            }
        }
        self.resolve_nested(census, &mut likenesses);
        for (population, likenesses) in census.populations.iter_mut().zip(likenesses) {
            if !likenesses.is_empty() {
                self.merge(population, likenesses);
            }
        }
        Ok(())
    }

    /// Whether the `[equal]` line of `sig` applies to a value of the top-level signature `top`.
    pub fn is_compared_by(&self, census: &Census, sig: SigId, top: SigId, item: Item) -> bool {
        (item.as_object().is_some() || self.reader.container(item).is_some())
            && self.rules.tops[sig.index()].contains(&top)
            && census.belongs(sig, top, item)
    }

    /// Objects under different lines are never equal.
    pub fn likeness_by_line(&self, sig: SigId, key: Datum<'a>) -> Datum<'a> {
        Datum::Tuple(vec![Datum::Text(self.rules.spec[sig].name.as_str().into()), key])
    }

    fn of_value_types(&self, top: SigId, census: &Census, notes: &mut Notes) -> Likenesses<'a> {
        let (reader, population) = (self.reader, &census.populations[top.index()]);
        let is_value = |item: &Item| item.as_object().is_some_and(|object| reader.is_value(object));
        let merging = self.plan.families[top.index()].merging;
        let likeness = |item: &Item| match merging {
            _ if is_value(item) => Some(reader.value_datum(*item)),
            Merging::WithCopies => reader.copy_datum(*item),
            _ => None,
        };
        if merging == Merging::WithCopies && population.listed.iter().all(|item| likeness(item).is_none()) {
            return Vec::new();
        }
        let mut likenesses: Likenesses<'a> = population.listed.iter().map(likeness).collect();
        if let Some(place) = undecidable(&likenesses) {
            let object = reader.describe(population.listed[place]);
            notes.doubt(Part::Sig(top), || {
                format!("{object} is equal by value, and a part of it was not captured")
            });
        }
        for likeness in &mut likenesses {
            likeness.take_if(|likeness| likeness.is_unknown());
        }
        if merging == Merging::AcrossLists {
            self.keep_repeats_apart(population, &mut likenesses);
        }
        likenesses
    }

    /// In `[a, b]` with `a` equal to `b`, the second keeps its identity.
    fn keep_repeats_apart(&self, population: &Population, likenesses: &mut Likenesses<'a>) {
        let (reader, heap) = (self.reader, &self.reader.heap);
        let columns = heap.types().iter().flat_map(|ty| ty.fields().map(|(_, it)| it).chain(ty.contents()));
        let words = columns.flat_map(|column| column.present().map(|(_, word)| word));
        let mut repeats = Vec::new();
        for list in
            words.filter(|word| matches!(word.kind(), WordKind::List | WordKind::Tuple | WordKind::Map))
        {
            let items = heap.items(list).iter().filter(|word| word.as_object().is_some());
            let places = items.filter_map(|&word| population.find(reader, Item::Word(word)));
            let mut firsts = HashMap::default();
            for place in places.map(|place| place as usize) {
                if let Some(likeness) = &likenesses[place]
                    && *firsts.entry(likeness).or_insert(place) != place
                {
                    repeats.push(place);
                }
            }
        }
        repeats.into_iter().for_each(|place| likenesses[place] = None);
    }

    /// Replaces each object within a likeness by a digest of that object's own likeness, innermost first.
    ///
    /// With `Key = "sku"` and `Sku = "code"`, the likeness of a key begins as the id of its `sku`, and ends
    /// as a digest of that one's `code`. An object that is met again within its own likeness stays an id.
    fn resolve_nested(&self, census: &Census, likenesses: &mut [Likenesses<'a>]) {
        let has_object = |likeness: &Datum<'_>| likeness.any(&Datum::is_object);
        if self.rules.equals.is_empty() || !likenesses.iter().flatten().flatten().any(has_object) {
            return;
        }
        let mut places = HashMap::default();
        for (top, (population, likenesses)) in census.populations.iter().zip(&*likenesses).enumerate() {
            for (place, _) in likenesses.iter().enumerate().filter(|(_, likeness)| likeness.is_some()) {
                places.entry(self.reader.datum(population.listed[place])).or_insert((top, place));
            }
        }
        let starts =
            likenesses.iter().enumerate().flat_map(|(top, all)| (0..all.len()).map(move |at| (top, at)));
        let mut pending: Vec<_> = starts.map(|start| (start, false)).collect();
        let (mut entered, mut digests) = (HashSet::default(), HashMap::<_, Datum<'static>>::default());
        while let Some(((top, place), is_ready)) = pending.pop() {
            let Some(likeness) = &mut likenesses[top][place] else { continue };
            if is_ready {
                likeness.visit(&mut |part| {
                    if let Some(digest) = places.get(&*part).and_then(|inner| digests.get(inner)) {
                        *part = digest.clone();
                    }
                });
                digests.insert((top, place), likeness.digest());
            } else if entered.insert((top, place)) {
                pending.push(((top, place), true));
                likeness.visit(&mut |part| pending.extend(places.get(&*part).map(|&inner| (inner, false))));
            }
        }
    }

    fn merge(&self, population: &mut Population, likenesses: Likenesses<'a>) {
        let listed = std::mem::take(&mut population.listed);
        let (mut places, mut kept) = (HashMap::default(), Vec::new());
        for (&item, likeness) in listed.iter().zip(&likenesses) {
            let fresh = population.len();
            let place = likeness.as_ref().map_or(fresh, |likeness| *places.entry(likeness).or_insert(fresh));
            population.table.set(self.reader, item, place);
            kept.push(place == fresh);
            if place == fresh {
                population.listed.push(item);
            } else {
                population.aliases.push((place, item));
            }
        }
        drop(places);
        let kept = likenesses.into_iter().zip(kept).filter(|&(_, is_kept)| is_kept);
        population.likenesses = kept.map(|(likeness, _)| likeness.map(Datum::into_owned)).collect();
        population.aliases.sort_by_key(|&(place, _)| place);
    }
}

/// Finds a record whose equality cannot be decided: it has an unknown field, and it agrees with another
/// record in all the fields that are always known.
fn undecidable(likenesses: &Likenesses<'_>) -> Option<usize> {
    let records = || {
        likenesses.iter().enumerate().filter_map(|(place, likeness)| match likeness {
            Some(Datum::Record(parts)) => Some((place, parts)),
            _ => None,
        })
    };
    let columns = records().flat_map(|(_, parts)| parts.iter().enumerate());
    let unknown: BTreeSet<_> = columns.filter(|(_, part)| part.is_unknown()).map(|(at, _)| at).collect();
    let is_cut = |place: &usize| likenesses[*place].as_ref().is_some_and(Datum::is_unknown);
    let mut firsts = HashMap::default();
    records().take_while(|_| !unknown.is_empty()).find_map(|(place, parts)| {
        let known = parts.iter().enumerate().filter(|(at, _)| !unknown.contains(at));
        match firsts.entry(known.collect::<Vec<_>>()) {
            Entry::Occupied(first) => [*first.get(), place].into_iter().find(is_cut),
            Entry::Vacant(free) => {
                free.insert(place);
                None
            }
        }
    })
}
