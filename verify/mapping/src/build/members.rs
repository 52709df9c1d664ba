//! Lists the atoms of each signature, as ranges of atom numbers.
//!
//! Invariant: the ranges ascend and do not touch, so the atoms 0, 1, 2 and 5 are `[0..3, 5..6]`. A top-level
//! signature has at most one range. A subset signature such as `sig Red in Node` is tested atom by atom, for
//! example by the Boolean field `red`.

use std::ops::Range;

use embee_heap::{Word, WordKind};
use embee_spec::{Diagnostic, SigId, SigKind};
use embee_state::{Atom, Part};

use super::Census;
use super::fetch::MappingJob;
use super::notes::Notes;
use crate::lookup::Lookup;
use crate::member::{Member, truth};
use crate::names;
use crate::plan::SigSource;
use crate::reader::Item;

pub(super) type AtomRanges = Vec<Range<Atom>>;

fn include(members: &mut AtomRanges, atoms: Range<Atom>) {
    debug_assert!(atoms.is_empty() || members.last().is_none_or(|last| last.end <= atoms.start));
    match members.last_mut() {
        _ if atoms.is_empty() => {}
        Some(last) if last.end == atoms.start => last.end = atoms.end,
        _ => members.push(atoms),
    }
}

impl Census {
    /// Each atom with its value; an atom that `[equal]` made of several objects comes once for each.
    pub(super) fn owners(&self, members: &[Range<Atom>]) -> impl Iterator<Item = (Atom, Item)> {
        members.iter().cloned().flatten().flat_map(|atom| {
            let (_, population, place) = self.locate(atom);
            population.items(place).map(move |item| (atom, item))
        })
    }

    pub(super) fn items(&self, members: &[Range<Atom>]) -> impl Iterator<Item = Item> {
        self.owners(members).map(|(_, item)| item)
    }

    fn members(&self, sig: SigId) -> AtomRanges {
        let spec = &self.rules.spec;
        let is_under = |lower: SigId| spec.ancestry(lower).any(|ancestor| ancestor == sig);
        let goes_by_type = matches!(spec[sig].kind, SigKind::Extends(_))
            && !self.chosen.iter().any(|(lower, ..)| is_under(*lower));
        let mut members = AtomRanges::new();
        for &top in &self.rules.tops[sig.index()] {
            let population = &self.populations[top.index()];
            if top == sig {
                include(&mut members, population.atoms());
                continue;
            }
            let blocks = population
                .blocks
                .iter()
                .filter(|block| goes_by_type && self.plan.takes[sig.index()][block.ty]);
            for block in blocks {
                let first = population.first + block.place;
                include(&mut members, first..first + block.objects.len() as u32);
            }
            for place in if goes_by_type { population.in_blocks } else { 0 }..population.len() {
                if population.items(place).any(|item| self.belongs(sig, top, item)) {
                    include(&mut members, population.first + place..population.first + place + 1);
                }
            }
        }
        members
    }
}

impl MappingJob<'_> {
    /// By signature.
    pub fn members(&self, census: &Census, notes: &mut Notes) -> Result<Vec<AtomRanges>, Diagnostic> {
        let members_of = |(sig, source): (SigId, &SigSource)| {
            if let SigSource::Flag(member) = source
                && !census.placed.contains(&sig)
            {
                self.check_flag(census, sig, member, notes)?;
            }
            Ok(census.members(sig))
        };
        self.rules.spec.sig_ids().zip(&self.plan.sigs).map(members_of).collect()
    }

    /// A subset may be empty because its type is absent, but not because its field is misspelled.
    fn check_flag(
        &self,
        census: &Census,
        sig: SigId,
        member: &Member,
        notes: &mut Notes,
    ) -> Result<(), Diagnostic> {
        let SigKind::Subset { parents, .. } = &self.rules.spec[sig].kind else { return Ok(()) };
        let (heap, name) = (&self.reader.heap, &self.rules.spec[sig].name);
        let candidates = self.rules.tops[sig.index()].iter().flat_map(|&top| {
            let population = &census.populations[top.index()];
            let items = (0..population.len()).map(|place| population.item(place));
            items.filter(move |&item| census.in_parents(parents, top, item))
        });
        let (mut cursor, mut is_found, mut sample) = (member.cursor(self.reader), false, None);
        for owner in candidates {
            let word = heap.plain(cursor.get(owner));
            let holds = || {
                let [owner, value] = [owner, Item::Word(word)].map(|item| self.reader.describe(item));
                format!("the field `{}` of {owner} holds {value}", member.name)
            };
            is_found |= word != Word::ABSENT;
            sample = sample.or(owner.as_object());
            if matches!(word.kind(), WordKind::Cut | WordKind::Unknown) {
                notes.doubt(Part::Sig(sig), holds);
            } else if !word.is_nothing() && truth(word).is_none() {
                let error = Diagnostic::error(format!("`{name}` needs a Boolean field, but {}", holds()));
                return Err(error.at(member.span, "").help("give its atoms by an expression under `[sig]`"));
            }
        }
        if let Some(error) = cursor.ambiguous.and_then(|ty| member.ambiguity(heap, ty)) {
            return Err(error);
        }
        if is_found {
            self.note(Lookup::found(member.span, Some(Part::Sig(sig))));
            return Ok(());
        }
        let fields = sample.into_iter().flat_map(|object| heap.fields(object));
        let flags = fields.filter(|(_, word)| word.kind() == WordKind::Bool).map(|(name, _)| name);
        let near = embee_spec::nearest(&member.name.to_lowercase(), flags);
        if !near.is_empty() {
            let error = Diagnostic::error(format!("no type and no Boolean field is named `{}`", member.name))
                .at(member.span, "")
                .help(format!("did you mean {}?", names::listing(near)));
            self.note(Lookup::lacked(member.span, Some(Part::Sig(sig)), error));
        }
        Ok(())
    }
}
