//! Finds the atoms of the signatures that do not take whole types: those given by an expression, by a tag
//! member, as enum constants, or as records.
//!
//! Invariant: a parent is handled before its extensions, so a tag chooses among the objects that the parent
//! already has.
//!
//! ```text
//! [sig]    Circle = { kind = "circle" }
//! heap     Shape#1 { kind: "circle" }, Shape#2 { kind: "square" }
//! state    Circle = {Shape#1}
//! ```

use embee_heap::Word;
use embee_spec::{Diagnostic, SigId};
use embee_state::Part;

use super::Census;
use super::fetch::MappingJob;
use super::notes::Notes;
use crate::datum::Datum;
use crate::lookup::Lookup;
use crate::member::Member;
use crate::plan::SigSource;
use crate::reader::{Item, constants_of};
use crate::rules::MappingRule;
use crate::table::ItemTable;
use crate::types::TypeLineages;
use crate::{lookalike, names, redaction};

impl MappingJob<'_> {
    /// Parents come before their extensions, so a tag can choose among its parent's objects.
    pub fn choose(&self, census: &mut Census, notes: &mut Notes) -> Result<(), Diagnostic> {
        for (sig, source) in self.rules.spec.sig_ids().zip(&self.plan.sigs) {
            let mut items = match (source, self.surroundings) {
                (SigSource::Expression(_), Some(surroundings)) => surroundings.given_to(sig),
                (SigSource::Expression(query), None) => {
                    let (items, _, doubt) = self.whole(query, Some(Part::Sig(sig)))?;
                    doubt.into_iter().for_each(|reason| notes.doubt(Part::Sig(sig), || reason));
                    items
                }
                (SigSource::Tagged(member, value), _) => self.tagged(sig, member, value, census, notes),
                _ if !self.plan.enums[sig.index()].types.is_empty() => {
                    self.enum_constants(sig, census, notes)
                }
                (_, Some(surroundings)) if surroundings.placed.contains(&sig) => {
                    census.placed.push(sig);
                    surroundings.given_to(sig)
                }
                (_, Some(_)) => continue,
                (_, None) => match self.records(sig, census, notes) {
                    Some(records) => records,
                    None => continue,
                },
            };
            if let Some(&invalid) = items.iter().find(|item| item.is_invalid()) {
                let message =
                    || format!("`{}` holds {}", self.rules.spec[sig].name, self.reader.describe(invalid));
                notes.defect(Part::Sig(sig), None, message);
                items.retain(|item| !item.is_invalid());
            }
            let mut table = ItemTable::default();
            items.iter().for_each(|&item| table.set(self.reader, item, 0));
            if !self.rules.spec[sig].is_subset() {
                let population = &mut census.populations[self.rules.tops[sig.index()][0].index()];
                items.drain(..).for_each(|item| population.add(self.reader, item));
            }
            census.chosen.push((sig, table, items));
        }
        Ok(())
    }

    /// The constants of the signature's enums, but for those that a `one sig` stands for by itself.
    fn enum_constants(&self, sig: SigId, census: &Census, notes: &mut Notes) -> Vec<Item> {
        let (choice, reader) = (&self.plan.enums[sig.index()], self.reader);
        let (top, mut items) = (self.rules.tops[sig.index()][0], Vec::new());
        let mut seen = foldhash::HashSet::default();
        for (_, constant) in choice.types.iter().flat_map(|&ty| constants_of(&reader.heap, ty)) {
            let item = Item::Word(constant);
            let name = reader.text(item).unwrap_or_default();
            if reader.is_token(item) && choice.only.as_ref().is_some_and(|only| reader.may_hide(only)) {
                notes.doubt(Part::Sig(sig), || format!("its name was redacted; {}", redaction::ADVICE));
            }
            let is_meant = choice.only.as_ref().is_none_or(|only| names::is_alike(only, &name));
            if !is_meant || census.constant(top, item).is_some() {
                continue;
            }
            if !seen.insert(constant) && choice.only.is_none() {
                notes.doubt(Part::Sig(sig), || format!("two of its enums have a constant `{name}`"));
            }
            items.push(item);
        }
        items
    }

    /// The dictionaries that stand under the signature's name, if that is a type in JSON's sense.
    fn records(&self, sig: SigId, census: &mut Census, notes: &mut Notes) -> Option<Vec<Item>> {
        let (_, name) = self.plan.wanted_records.iter().find(|(wanting, _)| *wanting == sig)?;
        if self.reader.may_hide_member(name) {
            notes.doubt(Part::Sig(sig), || {
                format!("the names of members were redacted; {}", redaction::ADVICE)
            });
        }
        let placed = Some(self.reader.placed(name)).filter(|placed| placed.is_type())?;
        if let MappingRule::Line(line) = &self.rules.sigs[sig.index()] {
            self.note(Lookup::found(line.span, None));
        }
        census.placed.push(sig);
        Some(placed.records)
    }

    fn tagged(
        &self,
        sig: SigId,
        member: &Member,
        value: &Datum<'_>,
        census: &mut Census,
        notes: &mut Notes,
    ) -> Vec<Item> {
        let (reader, spec, part) = (self.reader, &self.rules.spec, Part::Sig(sig));
        let has_objects =
            |&above: &SigId| self.plan.sigs[above.index()].takes_objects() || census.placed.contains(&above);
        let parent = spec.ancestry(sig).skip(1).find(has_objects);
        let inline = reader.maps().iter().copied().filter(|map| map.as_object().is_none());
        let everything = (0..reader.heap.object_count()).map(Item::object).chain(inline);
        let candidates = everything.filter(|&item| parent.is_none_or(|parent| census.is_given(parent, item)));
        let is_spared = |redaction: &redaction::Redaction| match value {
            Datum::Text(text) => redaction.spares_string(text),
            _ => true,
        };
        let may_be_hidden = !reader.redaction.as_ref().is_none_or(is_spared);
        let (mut cursor, mut items, mut others) =
            (member.cursor(reader), Vec::new(), foldhash::HashSet::default());
        let (mut is_asked, mut is_found) = (false, false);
        for owner in candidates {
            let word = cursor.get(owner);
            let tag = reader.item(word);
            is_asked = true;
            is_found |= word != Word::ABSENT;
            if reader.is_unknown(tag) || may_be_hidden && reader.is_token(tag) {
                notes.doubt(part, || format!("{}.{} was not captured", reader.describe(owner), member.name));
            } else if [tag, reader.second_reading(word)].iter().any(|&tag| reader.datum(tag) == *value) {
                items.push(owner);
            } else if items.is_empty() && !tag.is_nothing() && reader.container(tag).is_none() {
                others.insert(tag);
            }
        }
        let occurs = matches!(value, Datum::Text(text) if reader.heap.strings().find(text).is_some());
        census.untagged.extend((!is_found).then_some(sig));
        if is_found {
            self.note(Lookup::found(member.span, Some(part)));
        } else if is_asked && (parent.is_some() || occurs) {
            let help =
                names::suggestion(&member.name, &TypeLineages::new(&reader.heap).member_names(), "fields");
            let error = Diagnostic::error(format!("no object has the tag member `{}`", member.name));
            self.note(Lookup::lacked(member.span, Some(part), error.at(member.span, "").help(help)));
        }
        if items.is_empty() {
            let is_claimed = |other: &Datum<'_>| {
                self.rules
                    .sigs
                    .iter()
                    .any(|rule| matches!(rule, MappingRule::Tagged(tag) if tag.value == *other))
            };
            let is_near = |other: &Datum<'_>| match (other, value) {
                (Datum::Text(other), Datum::Text(wanted)) => lookalike::is_variant(other, wanted),
                (Datum::Text(text), literal) | (literal, Datum::Text(text)) => literal.to_string() == **text,
                _ => false,
            };
            let near = others
                .into_iter()
                .map(|tag| reader.datum(tag))
                .filter(|tag| is_near(tag) && !is_claimed(tag));
            census.near_tags.extend(near.min().map(|tag| (sig, tag.to_string())));
        }
        items
    }
}
