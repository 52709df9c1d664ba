//! `[key]` and `[equal]`: values that name an atom, and objects that are one atom.

use embee_spec::{Diagnostic, SigId};
use embee_state::{Atom, AtomNames, Part, Value};
use foldhash::HashMap;

use super::Census;
use super::expressions::Purpose;
use super::fetch::Job;
use super::members::Members;
use super::notes::Notes;
use crate::datum::Datum;
use crate::plan::Source;
use crate::reader::Item;
use crate::table::Table;

/// The atom of each key.
pub(super) struct KeyIndex {
    pub table: Table,
    /// Some key was not captured, so a key that is missing here may be right.
    pub is_incomplete: bool,
    /// The atoms that have no lasting id, with their keys.
    pub identifying: Vec<(Atom, Item)>,
}

impl<'a> Job<'a> {
    /// Visits each owner, by its index, with each value that the source gives it. Returns any doubt.
    fn attribute(
        &self,
        sig: SigId,
        source: &'a Source,
        owners: &[Item],
        mut visit: impl FnMut(usize, Item),
    ) -> Result<Option<String>, Diagnostic> {
        let mut fetch = self.fetch(source, Purpose::Value(Some(Part::Sig(sig))), owners.iter().copied())?;
        let mut doubt = fetch.doubt();
        for (index, &owner) in owners.iter().enumerate() {
            fetch.rows(owner, |row| {
                if doubt.is_none() && self.reader.is_unknown(row[0]) {
                    doubt = Some(format!("a key of {} was not captured", self.reader.describe(owner)));
                }
                visit(index, row[0]);
            });
        }
        self.close(&fetch, source, (Part::Sig(sig), sig), || owners.iter().copied())?;
        Ok(doubt)
    }

    /// For each owner, a tuple of what the sources give it, with containers taken by content.
    pub fn compound(
        &self,
        sig: SigId,
        sources: &'a [Source],
        owners: &[Item],
    ) -> Result<(Vec<Datum<'a>>, Option<String>), Diagnostic> {
        let (mut tuples, mut doubt) = (vec![Vec::with_capacity(sources.len()); owners.len()], None);
        for (column, source) in sources.iter().enumerate() {
            let found = self.attribute(sig, source, owners, |index, item| {
                tuples[index].push(self.reader.contents_datum(item));
            })?;
            doubt = doubt.or(found);
            for tuple in tuples.iter_mut().filter(|tuple| tuple.len() != column + 1) {
                let mut several = tuple.split_off(column);
                several.sort();
                tuple.push(if several.is_empty() { Datum::Null } else { Datum::Tuple(several) });
            }
        }
        let tuples: Vec<_> = tuples.into_iter().map(Datum::Tuple).collect();
        let is_cut = tuples.iter().any(Datum::is_unknown);
        Ok((tuples, doubt.or_else(|| is_cut.then(|| "a part of a key was not captured".to_owned()))))
    }

    /// In the order of the `[key]` lines.
    pub fn keys(
        &self,
        census: &Census,
        members: &[Members],
        notes: &mut Notes,
    ) -> Result<Vec<KeyIndex>, Diagnostic> {
        let mut indexes = Vec::new();
        for (rule, sources) in self.rules.keys.iter().zip(&self.plan.keys) {
            let (atoms, owners): (Vec<_>, Vec<_>) = census.owners(&members[rule.sig.index()]).unzip();
            let (mut table, mut identifying) = (Table::default(), Vec::new());
            let has_lasting_ids = self.reader.has_lasting_ids();
            let mut enter = |index: usize, key: Item| match table.get(self.reader, key) {
                _ if key.is_nothing() || self.reader.is_unknown(key) => {}
                None => {
                    table.set(self.reader, key, atoms[index]);
                    if !has_lasting_ids || owners[index].as_object().is_none() {
                        identifying.push((atoms[index], key));
                    }
                }
                Some(holder) if holder == atoms[index] => {}
                Some(holder) => notes.defect(Part::Sig(rule.sig), Some(Value::atom(atoms[index])), || {
                    let (first, second) = (census.name(holder), census.name(atoms[index]));
                    format!("{first} and {second} have the same key, {}", self.reader.describe(key))
                }),
            };
            let doubt = if let [source] = &sources[..] {
                self.attribute(rule.sig, source, &owners, enter)?
            } else {
                let (keys, doubt) = self.compound(rule.sig, sources, &owners)?;
                keys.into_iter().enumerate().for_each(|(index, key)| enter(index, self.reader.make(key)));
                doubt
            };
            indexes.push(KeyIndex { table, is_incomplete: doubt.is_some(), identifying });
            doubt.into_iter().for_each(|reason| notes.doubt(Part::Sig(rule.sig), || reason));
        }
        Ok(indexes)
    }

    pub fn merge_equals(&self, census: &mut Census, notes: &mut Notes) -> Result<(), Diagnostic> {
        if self.rules.equals.is_empty() {
            return Ok(());
        }
        let mut likenesses: Vec<Vec<Option<Datum<'static>>>> = vec![Vec::new(); census.populations.len()];
        for (rule, sources) in self.rules.equals.iter().zip(&self.plan.equals) {
            for &top in &self.rules.tops[rule.sig.index()] {
                let listed = &census.populations[top.index()].listed;
                let is_compared = |item: Item| {
                    (item.as_object().is_some() || self.reader.container(item).is_some())
                        && census.belongs(rule.sig, top, item)
                };
                let (places, owners): (Vec<_>, Vec<_>) =
                    listed.iter().copied().enumerate().filter(|&(_, item)| is_compared(item)).unzip();
                let (keys, doubt) = self.compound(rule.sig, sources, &owners)?;
                doubt.into_iter().for_each(|reason| notes.doubt(Part::Sig(rule.sig), || reason));
                likenesses[top.index()].resize(listed.len(), None);
                for (place, key) in places.into_iter().zip(keys).filter(|(_, key)| !key.is_unknown()) {
                    let tagged =
                        Datum::Tuple(vec![Datum::Text(self.rules.spec[rule.sig].name.as_str().into()), key]);
                    likenesses[top.index()][place] = Some(tagged.into_owned());
                }
            }
        }
        for (population, likenesses) in census.populations.iter_mut().zip(likenesses) {
            if !likenesses.is_empty() {
                self.merge(population, likenesses);
            }
        }
        Ok(())
    }

    fn merge(&self, population: &mut super::census::Population, likenesses: Vec<Option<Datum<'static>>>) {
        let mut places = HashMap::default();
        for (item, likeness) in std::mem::take(&mut population.listed).into_iter().zip(likenesses) {
            let fresh = population.len();
            let place = likeness.clone().map_or(fresh, |likeness| *places.entry(likeness).or_insert(fresh));
            population.table.set(self.reader, item, place);
            if place == fresh {
                population.listed.push(item);
                population.likenesses.push(likeness);
            } else {
                population.aliases.push((place, item));
            }
        }
        population.aliases.sort_by_key(|&(place, _)| place);
    }
}
