//! Collections that agree: a map with a list, an index with the objects' own keys, a foreign key with a table.

use embee_mapping::folded;

use super::{Guesser, is_single, title};
use crate::schema::{FieldForm, FieldTarget, InferredField, SigIndex};

/// The pairs of sets grow with the square of an owner's fields.
const MAX_PAIRS: usize = 300;

/// A set that an owner holds, directly or through the objects that it refers to.
struct HeldSet<'a> {
    /// The owner's field at which the path starts.
    start: &'a InferredField,
    path: String,
    kind: FieldTarget,
    follows_links: bool,
}

impl<'a> Guesser<'a> {
    /// Sets of objects of one family can be equal, whichever signatures they are declared with.
    fn kind(&self, target: FieldTarget) -> FieldTarget {
        if let FieldTarget::Sig(sig) = target { FieldTarget::Sig(self.schema.family(sig)) } else { target }
    }

    /// The items of a collection, and the keys of a map.
    fn items_and_keys(&self, holder: &str, field: &InferredField) -> Vec<(String, FieldTarget)> {
        let keys = match field.form {
            FieldForm::Map { key, .. } => {
                Some((format!("{holder}.{}.{}", field.name, self.schema.target_name(field.target)), key))
            }
            _ => None,
        };
        keys.into_iter().chain([(self.held(holder, field), field.target)]).collect()
    }

    fn members(&self, owner: SigIndex) -> Vec<HeldSet<'a>> {
        let (o, mut all) = (&self.vars[2], Vec::new());
        for start in self.fields_at(owner) {
            let mut add = |(path, kind): (String, FieldTarget), follows_links| {
                all.push(HeldSet { start, path, kind: self.kind(kind), follows_links });
            };
            if !is_single(start) {
                self.items_and_keys(o, start).into_iter().for_each(|set| add(set, false));
                continue;
            }
            let FieldTarget::Sig(part) = start.target else { continue };
            let (family, first) = (self.schema.family(part), self.held(o, start));
            if family == self.schema.family(owner) {
                continue;
            }
            let collections: Vec<_> =
                self.fields_at(part).into_iter().filter(|field| !is_single(field)).collect();
            collections
                .iter()
                .flat_map(|field| self.items_and_keys(&first, field))
                .for_each(|set| add(set, false));
            for links in self.few_links(family) {
                let step = self.union(&links);
                let nodes = format!("{first}.*{step}");
                add((nodes.clone(), start.target), true);
                // A ring whose entrance is a sentinel.
                add((format!("{first}.^{step} - {first}"), start.target), true);
                for field in
                    self.fields_at(part).into_iter().filter(|field| self.target_family(field) != Some(family))
                {
                    add((self.held(&nodes, field), field.target), true);
                }
            }
        }
        all
    }

    pub(super) fn same_members(&mut self, family: SigIndex) {
        let o = self.vars[2].clone();
        for owner in self.owners_in(family) {
            let (sets, name) = (self.members(owner), self.name(owner));
            let pairs = sets
                .iter()
                .enumerate()
                .flat_map(|(position, a)| sets[position + 1..].iter().map(move |b| (a, b)));
            let is_worth_trying = |(a, b): &(&HeldSet<'_>, &HeldSet<'_>)| {
                a.kind == b.kind
                    && !matches!(a.kind, FieldTarget::Bool | FieldTarget::Enum(_))
                    && a.start.name != b.start.name
                    && !(is_single(a.start) && is_single(b.start) && a.follows_links == b.follows_links)
                    && [a, b].iter().any(|set| set.start.owner == owner)
            };
            for (a, b) in pairs.filter(is_worth_trying).take(MAX_PAIRS) {
                let formula = format!("all {o}: {name} | {} = {}", a.path, b.path);
                let support = format!("#{{ {o}: {name} | not lone {} }}", a.path);
                self.add(
                    format!("{}Matches{}", title(&[a.start]), title(&[b.start])),
                    formula,
                    support,
                    "owners of several",
                )
                .redundant_in(format!("{name}: {} and {} agree", a.start.name, b.start.name), &[]);
            }
        }
    }

    /// A map files each object under one of its own fields, and a second map may give another of its fields.
    pub(super) fn indexes(&mut self, family: SigIndex) {
        let [a, _, o] = self.vars.clone();
        for index in self.fields_of(family) {
            let (FieldForm::Map { key, many: false }, FieldTarget::Sig(item)) = (&index.form, index.target)
            else {
                continue;
            };
            let (owner, name) = (self.name(index.owner), &index.name);
            let support = format!("#{{ {o}: {owner} | not lone {} }}", self.held(&o, index));
            for own in self.fields_at(item).into_iter().filter(|field| is_single(field)) {
                if own.target == *key {
                    let keys = format!("{o}.{name}.{}", self.name(item));
                    let formula =
                        format!("all {o}: {owner}, {a}: {keys} | {o}.{name}[{a}].{} = {a}", own.name);
                    self.add(
                        format!("{}FiledBy{}", title(&[index]), title(&[own])),
                        formula,
                        support.clone(),
                        "maps of several",
                    );
                }
                let gives_it = |other: &&InferredField| {
                    other.form == index.form && other.target == own.target && other.name != *name
                };
                for other in self.fields_at(index.owner).into_iter().filter(gives_it) {
                    let formula =
                        format!("all {o}: {owner} | {o}.{} = {o}.{name}.{}", other.name, self.union(&[own]));
                    self.add(
                        format!("{}AgreesWith{}", title(&[other]), title(&[index])),
                        formula,
                        support.clone(),
                        "maps of several",
                    );
                }
            }
        }
    }

    /// Small numbers lie in one another's range by chance, so the name must say so too: `customer_id` for `customers`.
    pub(super) fn foreign_keys(&mut self, family: SigIndex) {
        let plain = |name: &str| folded(name).collect::<String>();
        for key in self.keys_of(family) {
            let table = self.name(key.owner);
            let singular = plain(table).trim_end_matches('s').to_owned();
            let refers_to_it = |field: &&InferredField| {
                let name = plain(&field.name);
                is_single(field)
                    && field.target == key.target
                    && !std::ptr::eq(*field, key)
                    && [singular.clone(), singular.clone() + &plain(&key.name)].contains(&name)
            };
            for field in self.schema.fields.iter().filter(refers_to_it) {
                let used = self.held(self.name(field.owner), field);
                let formula = format!("{used} in {table}.{}", key.name);
                self.add(format!("{}Exists", title(&[field])), formula, format!("#{used}"), "keys").needs(2);
            }
        }
    }
}
