//! Indexes the `[key]` lines, by which a plain value can refer to an atom. The lines of `[equal]` and
//! `[order]` are read by the same functions.
//!
//! Invariant: a key names at most one atom. A second atom with the same key is a defect.
//!
//! ```text
//! [key]    User = "id"
//! heap     User#1 { id: 7 }, Order#2 { buyer: 7 }
//! state    buyer = {Order#2->User#1}
//! ```

use embee_spec::{Diagnostic, SigId};
use embee_state::{Atom, AtomNames, Part, StateValue};

use super::Census;
use super::expressions::Purpose;
use super::fetch::MappingJob;
use super::members::AtomRanges;
use super::notes::Notes;
use crate::datum::Datum;
use crate::plan::ValueSource;
use crate::reader::Item;
use crate::table::ItemTable;

/// The atom of each key.
pub(super) struct KeyIndex {
    pub table: ItemTable,
    /// Some key was not captured, so a key that is missing here may be right.
    pub is_incomplete: bool,
    /// Some key is an integer.
    pub has_number: bool,
    /// The atoms that have no lasting id, with their keys.
    pub identifying: Vec<(Atom, Item)>,
}

impl<'a> MappingJob<'a> {
    /// Visits each owner, by its index, with each value that the source gives it. Returns any doubt.
    fn attribute(
        &self,
        sig: SigId,
        source: &'a ValueSource,
        owners: &[Item],
        mut visit: impl FnMut(usize, Item),
    ) -> Result<Option<String>, Diagnostic> {
        let mut fetch = self.fetch(source, Purpose::Value(Some(Part::Sig(sig))), owners.iter().copied())?;
        let mut doubt = fetch.doubt();
        for (index, &owner) in owners.iter().enumerate() {
            fetch.rows(owner, |row| {
                if doubt.is_none() && self.reader.is_unknown(self.reader.by_value(row[0])) {
                    doubt = Some(format!("a key of {} was not captured", self.reader.describe(owner)));
                }
                visit(index, row[0]);
            });
        }
        self.close(&fetch, source, (Part::Sig(sig), sig), || owners.iter().copied())?;
        Ok(doubt)
    }

    /// A container counts by its content.
    pub fn part_of_key(&self, item: Item) -> Datum<'a> {
        self.reader.contents_datum(item)
    }

    /// For each owner, a tuple of what the sources give it, each value read by `read`.
    pub fn compound(
        &self,
        sig: SigId,
        sources: &'a [ValueSource],
        owners: &[Item],
        read: fn(&Self, Item) -> Datum<'a>,
    ) -> Result<(Vec<Datum<'a>>, Option<String>), Diagnostic> {
        let (mut tuples, mut doubt) = (vec![Vec::with_capacity(sources.len()); owners.len()], None);
        for (column, source) in sources.iter().enumerate() {
            let found = self.attribute(sig, source, owners, |index, item| {
                tuples[index].push(read(self, item));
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

    /// Visits each owner, by its index, with each key that one `[key]` line gives it. Returns any doubt.
    pub fn each_key(
        &self,
        sig: SigId,
        sources: &'a [ValueSource],
        owners: &[Item],
        mut visit: impl FnMut(usize, Item),
    ) -> Result<Option<String>, Diagnostic> {
        if let [source] = sources {
            return self.attribute(sig, source, owners, |index, key| visit(index, self.reader.as_key(key)));
        }
        let (keys, doubt) = self.compound(sig, sources, owners, Self::part_of_key)?;
        keys.into_iter().enumerate().for_each(|(index, key)| visit(index, self.reader.make(key)));
        Ok(doubt)
    }

    /// In the order of the `[key]` lines.
    pub fn keys(
        &self,
        census: &Census,
        members: &[AtomRanges],
        notes: &mut Notes,
    ) -> Result<Vec<KeyIndex>, Diagnostic> {
        let (mut indexes, mut keyed) = (Vec::new(), Vec::new());
        for (rule, sources) in self.rules.keys.iter().zip(&self.plan.keys) {
            let (atoms, owners): (Vec<_>, Vec<_>) = census.owners(&members[rule.sig.index()]).unzip();
            let (mut table, mut identifying) = (ItemTable::default(), Vec::new());
            let mut has_number = false;
            let has_lasting_ids = self.reader.has_lasting_ids();
            let enter = |index: usize, key: Item| match table.get(self.reader, key) {
                _ if key.is_nothing() || self.reader.is_unknown(key) => {}
                None => {
                    table.set(self.reader, key, atoms[index]);
                    keyed.push((atoms[index], rule.sig, key));
                    has_number |= key.kind() == Some(embee_heap::WordKind::Int);
                    if !has_lasting_ids
                        || owners[index].as_object().is_none()
                        || self.reader.is_movable(owners[index])
                    {
                        identifying.push((atoms[index], key));
                    }
                }
                Some(holder) if holder == atoms[index] => {}
                Some(holder) => {
                    notes.defect(Part::Sig(rule.sig), Some(StateValue::atom(atoms[index])), || {
                        let (first, second) = (census.name(holder), census.name(atoms[index]));
                        format!("{first} and {second} have the same key, {}", self.reader.describe(key))
                    })
                }
            };
            let doubt = self.each_key(rule.sig, sources, &owners, enter)?;
            indexes.push(KeyIndex { table, is_incomplete: doubt.is_some(), has_number, identifying });
            doubt.into_iter().for_each(|reason| notes.doubt(Part::Sig(rule.sig), || reason));
        }
        keyed.sort_by_key(|&(atom, ..)| atom);
        census.keys.get_or_init(|| keyed);
        Ok(indexes)
    }
}
