//! The facts worth trying for some declarations, those that people most expect first.

mod collections;
mod measures;
mod sequences;

use crate::names::capitalised;
use crate::schema::{FieldForm, FieldTarget, InferredField, Schema, SigIndex};

/// Up to this many links are combined in every way, and more only in pairs.
const MAX_COMBINED: usize = 5;
/// Distinct integers mean something only if chance would have made this many pairs equal.
const EXPECTED_CLASHES: f64 = 5.0;
/// A few objects in a test usually have different names, whether or not they must.
const UNIQUE_FROM: u64 = 10;

/// How a fact is treated when those that others imply are dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FactKind {
    Plain,
    /// It equates a field with the transpose of others, as `prev = ~next` does.
    Inverse,
    /// It has a sum, an extreme, or `<=` or `>=`. Such a fact is seldom implied and makes the solver slow, so
    /// the solver never sees it.
    Arithmetic,
}

pub struct CandidateFact {
    pub name: String,
    pub formula: String,
    pub kind: FactKind,
    /// An integer expression: how many `unit`s test the formula in one state.
    pub support: String,
    pub unit: &'static str,
    /// A state with less support than this does not make the candidate believable.
    pub needed_support: u64,
    pub redundancy: Option<Redundancy>,
}

/// Candidates that say much the same. One is dropped if an earlier one of its `group` holds and has all its `links`.
pub struct Redundancy {
    pub group: String,
    pub links: Vec<String>,
}

impl Redundancy {
    pub fn covers(&self, later: &Self) -> bool {
        self.group == later.group && later.links.iter().all(|link| self.links.contains(link))
    }
}

struct Guesser<'a> {
    schema: &'a Schema,
    candidates: Vec<CandidateFact>,
    /// Three names for variables, chosen so that none shadows a field.
    vars: [String; 3],
}

impl CandidateFact {
    fn of_kind(&mut self, kind: FactKind) -> &mut Self {
        self.kind = kind;
        self
    }

    fn needs(&mut self, support: u64) -> &mut Self {
        self.needed_support = support;
        self
    }

    fn redundant_in(&mut self, group: String, links: &[&InferredField]) -> &mut Self {
        self.redundancy =
            Some(Redundancy { group, links: links.iter().map(|link| link.name.clone()).collect() });
        self
    }
}

pub fn candidates(schema: &Schema) -> Vec<CandidateFact> {
    let is_free = |name: &String| schema.fields.iter().all(|field| field.name != *name);
    let vars =
        ["a", "b", "o"].map(|base| (1..).map(|length| base.repeat(length)).find(is_free).unwrap_or_default());
    let mut guesser = Guesser { schema, candidates: Vec::new(), vars };
    let guesses = [
        Guesser::acyclic,
        Guesser::inverse,
        Guesser::sequences,
        Guesser::reachable,
        Guesser::sizes,
        Guesser::totals,
        Guesser::ordered,
        Guesser::chronological,
        Guesser::unique,
        Guesser::unshared,
        Guesser::mirrored_one_way,
        Guesser::chain_ends,
        Guesser::same_members,
        Guesser::indexes,
        Guesser::foreign_keys,
        Guesser::folds,
        Guesser::items_in_order,
        Guesser::bounds,
        Guesser::by_kind,
    ];
    for guess in guesses {
        for family in (0..schema.sigs.len()).filter(|&sig| schema.sigs[sig].parent.is_none()) {
            guess(&mut guesser, family);
        }
    }
    guesser.candidates
}

/// The sets of fields that one signature declares, the larger first.
fn combinations<'a>(fields: &[&'a InferredField]) -> Vec<Vec<&'a InferredField>> {
    let mut all: Vec<Vec<&InferredField>> = vec![Vec::new()];
    let largest = if fields.len() <= MAX_COMBINED { MAX_COMBINED } else { 2 };
    for &field in fields {
        let longer: Vec<_> =
            all.iter().filter(|set| set.len() < largest).map(|set| [&set[..], &[field]].concat()).collect();
        all.extend(longer);
    }
    all.remove(0);
    all.retain(|set| set.iter().all(|field| field.owner == set[0].owner));
    all.sort_by_key(|set| std::cmp::Reverse(set.len()));
    all
}

fn is_single(field: &InferredField) -> bool {
    matches!(field.form, FieldForm::One | FieldForm::Lone)
}

fn title(fields: &[&InferredField]) -> String {
    fields.iter().map(|field| capitalised(&field.name)).collect()
}

impl<'a> Guesser<'a> {
    fn add(
        &mut self,
        name: String,
        formula: String,
        support: String,
        unit: &'static str,
    ) -> &mut CandidateFact {
        self.candidates.push(CandidateFact {
            name,
            formula,
            kind: FactKind::Plain,
            support,
            unit,
            needed_support: 1,
            redundancy: None,
        });
        self.candidates.last_mut().expect("one was just added")
    }

    /// The fields that the signature's objects have, its ancestors' included.
    fn fields_at(&self, sig: SigIndex) -> Vec<&'a InferredField> {
        let is_inherited =
            |field: &&InferredField| self.schema.ancestry(sig).any(|above| above == field.owner);
        self.schema.fields.iter().filter(is_inherited).collect()
    }

    /// The family's signatures that declare a field.
    fn owners_in(&self, family: SigIndex) -> Vec<SigIndex> {
        let declares = |&sig: &SigIndex| self.schema.fields.iter().any(|field| field.owner == sig);
        (0..self.schema.sigs.len())
            .filter(|&sig| self.schema.family(sig) == family)
            .filter(declares)
            .collect()
    }

    /// The fields from one family to another that hold at most one object.
    fn pointers(&self, from: SigIndex, to: SigIndex) -> Vec<&'a InferredField> {
        self.between(from, to).into_iter().filter(|field| field.form != FieldForm::Set).collect()
    }

    /// Each link alone, and then each pair of links.
    fn few_links(&self, family: SigIndex) -> Vec<Vec<&'a InferredField>> {
        let mut sets = combinations(&self.between(family, family));
        sets.retain(|links| links.len() <= 2);
        sets.sort_by_key(Vec::len);
        sets
    }

    fn name(&self, sig: SigIndex) -> &'a str {
        &self.schema.sigs[sig].name
    }

    fn target_family(&self, field: &InferredField) -> Option<SigIndex> {
        if let FieldTarget::Sig(sig) = field.target { Some(self.schema.family(sig)) } else { None }
    }

    fn fields_of(&self, family: SigIndex) -> Vec<&'a InferredField> {
        self.schema.fields.iter().filter(|field| self.schema.family(field.owner) == family).collect()
    }

    /// The binary fields from one family to another.
    fn between(&self, from: SigIndex, to: SigIndex) -> Vec<&'a InferredField> {
        let is_binary =
            |field: &InferredField| matches!(field.form, FieldForm::One | FieldForm::Lone | FieldForm::Set);
        self.fields_of(from)
            .into_iter()
            .filter(|field| is_binary(field) && self.target_family(field) == Some(to))
            // Within one family, a field counts as a link only if it can be followed again from its target. A
            // field from `Document` to `Text`, where both extend `Node`, cannot.
            .filter(|field| {
                from != to
                    || matches!(field.target, FieldTarget::Sig(target) if self.schema.overlap(field.owner, target))
            })
            .collect()
    }

    fn keys_of(&self, family: SigIndex) -> Vec<&'a InferredField> {
        self.fields_of(family)
            .into_iter()
            .filter(|field| {
                field.form == FieldForm::One && matches!(field.target, FieldTarget::Int | FieldTarget::String)
            })
            .collect()
    }

    /// The fields as one relation, fit to be an operand.
    fn union(&self, fields: &[&InferredField]) -> String {
        let is_overloaded = |field: &InferredField| {
            self.schema.fields.iter().filter(|other| other.name == field.name).count() > 1
        };
        let spell = |field: &&InferredField| {
            if is_overloaded(field) {
                format!("({} <: {})", self.name(field.owner), field.name)
            } else {
                field.name.clone()
            }
        };
        let names: Vec<_> = fields.iter().map(spell).collect();
        if names.len() > 1 { format!("({})", names.join(" + ")) } else { names.concat() }
    }

    /// The values that `owner` holds in the field, without indices or keys.
    fn held(&self, owner: &str, field: &InferredField) -> String {
        match field.form {
            FieldForm::One | FieldForm::Lone | FieldForm::Set => format!("{owner}.{}", field.name),
            FieldForm::Seq => format!("{owner}.{}[Int]", field.name),
            FieldForm::Rows => format!("{owner}.{}[Int][Int]", field.name),
            FieldForm::Map { key, .. } => format!("{owner}.{}[{}]", field.name, self.schema.target_name(key)),
        }
    }

    /// Each field that leads into the family from outside, with each set of links to follow from there.
    fn entrances(&self, family: SigIndex) -> Vec<(&'a InferredField, String)> {
        let mut walks: Vec<_> = combinations(&self.between(family, family))
            .iter()
            .map(|links| format!(".*{}", self.union(links)))
            .collect();
        walks.push(String::new());
        walks.reverse();
        let leads_in = |field: &&InferredField| {
            self.target_family(field) == Some(family) && self.schema.family(field.owner) != family
        };
        self.schema
            .fields
            .iter()
            .filter(leads_in)
            .flat_map(|field| walks.iter().map(move |walk| (field, walk.clone())))
            .collect()
    }

    fn acyclic(&mut self, family: SigIndex) {
        let ([a, _, o], sig) = (self.vars.clone(), self.name(family));
        let mut links = self.between(family, family);
        // Of two inverse links only the first is kept, and people think of the forward one.
        links.sort_by_key(|link| {
            ["prev", "parent", "back", "before"].iter().any(|word| link.name.to_lowercase().contains(word))
        });
        for links in combinations(&links) {
            let step = self.union(&links);
            self.add(
                format!("{}Acyclic", title(&links)),
                format!("no {a}: {sig} | {a} in {a}.^{step}"),
                format!("#{step}"),
                "links",
            )
            .redundant_in(format!("{sig} acyclic"), &links);
        }
        for field in &self.schema.fields {
            if matches!(field.form, FieldForm::Map { key, .. } if key == field.target)
                && self.target_family(field) == Some(family)
            {
                let formula = format!(
                    "all {o}: {} | no {a}: {sig} | {a} in {a}.^({o}.{})",
                    self.name(field.owner),
                    field.name
                );
                self.add(
                    format!("{}Acyclic", title(&[field])),
                    formula,
                    format!("#{}", self.union(&[field])),
                    "links",
                );
            }
        }
    }

    fn inverse(&mut self, family: SigIndex) {
        for field in self.fields_of(family) {
            let Some(other) = self.target_family(field).filter(|&other| {
                self.between(family, other).iter().any(|binary| std::ptr::eq(*binary, field))
            }) else {
                continue;
            };
            let mut back = self.between(other, family);
            let own = self.union(&[field]);
            if other == family {
                let name = format!("{}Symmetric", title(&[field]));
                self.add(name, format!("{own} = ~{own}"), format!("#{own}"), "links")
                    .of_kind(FactKind::Inverse)
                    .needs(2);
            }
            back.retain(|candidate| !std::ptr::eq(*candidate, field));
            for back in combinations(&back) {
                // Spelled with its owner, or `prev = ~next` could mean the integers' functions.
                let left = format!("{} <: {}", self.name(field.owner), field.name);
                self.add(
                    format!("{}Mirrors{}", title(&[field]), title(&back)),
                    format!("{left} = ~{}", self.union(&back)),
                    format!("#({left})"),
                    "links",
                )
                .of_kind(FactKind::Inverse)
                .needs(if back.len() > 1 { 5 } else { 2 });
            }
        }
    }

    fn reachable(&mut self, family: SigIndex) {
        let sig = self.name(family);
        let entrances = self.entrances(family);
        // A dump holds only what is reachable, so with one way in and no links the fact says nothing.
        if entrances.len() == 1 || self.schema.is_open(family) {
            return;
        }
        for (field, walk) in entrances {
            let formula = format!("{sig} in {}{walk}", self.held(self.name(field.owner), field));
            self.add(format!("{sig}ReachableFrom{}", title(&[field])), formula, format!("#{sig}"), "objects")
                .needs(2)
                .redundant_in(format!("{sig} reachable from {}", field.owner), &[]);
        }
    }

    fn sizes(&mut self, family: SigIndex) {
        let [_, _, o] = self.vars.clone();
        let collections = self.fields_of(family).into_iter().filter(|field| !is_single(field));
        let mut counted: Vec<_> = collections.map(|field| (field, format!("{o}.{}", field.name))).collect();
        for other in (0..self.schema.sigs.len()).filter(|&sig| self.schema.sigs[sig].parent.is_none()) {
            let walks = self
                .entrances(other)
                .into_iter()
                .filter(|(field, walk)| self.schema.family(field.owner) == family && !walk.is_empty());
            counted.extend(walks.map(|(field, walk)| (field, format!("{}{walk}", self.held(&o, field)))));
        }
        for size in self.keys_of(family).into_iter().filter(|size| size.target == FieldTarget::Int) {
            for (field, items) in
                counted.iter().filter(|(field, _)| self.schema.overlap(field.owner, size.owner))
            {
                let lower = if self.schema.ancestry(field.owner).any(|sig| sig == size.owner) {
                    field.owner
                } else {
                    size.owner
                };
                let owner = self.name(lower);
                let (formula, support) = (
                    format!("all {o}: {owner} | {o}.{} = #{items}", size.name),
                    format!("#{{ {o}: {owner} | {o}.{} > 1 }}", size.name),
                );
                self.add(format!("{}IsCount", title(&[size])), formula, support, "owners of several")
                    .redundant_in(format!("{owner}.{} counts", size.name), &[]);
            }
        }
    }

    /// A number that is the sum of another over the members of a set.
    fn totals(&mut self, family: SigIndex) {
        let ([a, _, o], fields) = (self.vars.clone(), &self.schema.fields);
        let decimal_of = |sig: SigIndex| {
            let owners: Vec<_> = self.schema.ancestry(sig).collect();
            fields.iter().filter(move |field| {
                field.form == FieldForm::One
                    && matches!(field.target, FieldTarget::Decimal | FieldTarget::Int)
                    && owners.contains(&field.owner)
            })
        };

        for group in self.fields_of(family).into_iter().filter(|field| field.form == FieldForm::Set) {
            let FieldTarget::Sig(member) = group.target else { continue };
            let (owner, members) = (self.name(group.owner), self.held(&o, group));
            for (total, part) in
                decimal_of(group.owner).flat_map(|total| decimal_of(member).map(move |part| (total, part)))
            {
                let formula = format!(
                    "all {o}: {owner} | {o}.{} = (sum {a}: {members} | {a}.{})",
                    total.name, part.name
                );
                let support = format!("#{{ {o}: {owner} | not lone {members} }}");
                self.add(
                    format!("{}IsSumOf{}", title(&[total]), title(&[part])),
                    formula,
                    support,
                    "owners of several",
                )
                .of_kind(FactKind::Arithmetic);
            }
        }
    }

    /// Of two times of one object, one is never the later.
    fn chronological(&mut self, family: SigIndex) {
        let [_, _, o] = self.vars.clone();
        let mut times = self.fields_of(family);
        times.retain(|field| field.target == FieldTarget::Instant && is_single(field));
        for (first, second) in
            times.iter().flat_map(|first| times.iter().map(move |second| (*first, *second)))
        {
            if std::ptr::eq(first, second) || first.owner != second.owner {
                continue;
            }
            let (owner, [earlier, later]) =
                (self.name(first.owner), [first, second].map(|time| self.held(&o, time)));
            let optional = [first, second].into_iter().filter(|time| time.form == FieldForm::Lone);
            let guards: Vec<_> = optional.map(|time| format!("some {}", self.held(&o, time))).collect();
            let guard =
                if guards.is_empty() { String::new() } else { format!("{} implies ", guards.join(" and ")) };
            let formula = format!("all {o}: {owner} | {guard}{earlier} <= {later}");
            let support = format!("#{{ {o}: {owner} | {earlier} < {later} }}");
            self.add(
                format!("{}NoLaterThan{}", title(&[first]), title(&[second])),
                formula,
                support,
                "objects",
            )
            .of_kind(FactKind::Arithmetic)
            .needs(3);
        }
    }

    fn ordered(&mut self, family: SigIndex) {
        let [a, b, _] = self.vars.clone();
        let links = self.between(family, family);
        let has_order = |key: &&InferredField| {
            key.form == FieldForm::One
                && matches!(key.target, FieldTarget::Int | FieldTarget::Decimal | FieldTarget::Instant)
        };
        for key in self.fields_of(family).into_iter().filter(has_order) {
            let inherits_key = |sig| self.schema.ancestry(sig).any(|sig| sig == key.owner);
            let links: Vec<_> = links
                .iter()
                .copied()
                .filter(|link| {
                    link.form != FieldForm::One
                        && inherits_key(link.owner)
                        && matches!(link.target, FieldTarget::Sig(sig) if inherits_key(sig))
                })
                .collect();
            let pairs = combinations(&links).into_iter().filter(|set| set.len() == 2);
            let subtrees = pairs
                .flat_map(|pair| [0, 1].map(|side| (pair[side], format!(".*{}", self.union(&pair)))))
                .collect::<Vec<_>>();
            for (link, below) in subtrees.into_iter().chain(links.iter().map(|&link| (link, String::new()))) {
                // A strict order goes to the solver, because it implies other facts, such as that there is no cycle.
                for (operator, word, kind) in [
                    ("<", "Less", FactKind::Plain),
                    (">", "Greater", FactKind::Plain),
                    ("<=", "NoGreater", FactKind::Arithmetic),
                    (">=", "NoLess", FactKind::Arithmetic),
                ] {
                    let formula = format!(
                        "all {a}: {}, {b}: {a}.{}{below} | {b}.{key} {operator} {a}.{key}",
                        self.name(link.owner),
                        link.name,
                        key = key.name
                    );
                    let support = format!(
                        "#{{ {a}: {} | some {b}: {a}.{} | {b}.{key} != {a}.{key} }}",
                        self.name(link.owner),
                        link.name,
                        key = key.name
                    );
                    self.add(
                        format!("{}Has{word}{}", title(&[link]), title(&[key])),
                        formula,
                        support,
                        "links",
                    )
                    .of_kind(kind)
                    .needs(3)
                    .redundant_in(format!("{family} {} {}", link.name, key.name), &[]);
                }
            }
        }
    }

    fn unique(&mut self, family: SigIndex) {
        let [a, b, o] = self.vars.clone();
        for key in self.keys_of(family) {
            let (sig, differ) = (self.name(key.owner), format!("{a}.{key} != {b}.{key}", key = key.name));
            let is_identifier = ["id", "key"].iter().any(|word| key.name.to_lowercase().ends_with(word));
            let by_chance =
                if is_identifier { 0.0 } else { (2.0 * EXPECTED_CLASHES * key.integer_range).sqrt() };
            let needed_support = (by_chance as u64).max(3);
            let formula = format!("all disj {a}, {b}: {sig} | {differ}");
            self.add(format!("{sig}{}Unique", title(&[key])), formula, format!("#{sig}"), "objects")
                .needs(needed_support.max(if is_identifier { 0 } else { UNIQUE_FROM }));
            let holds_them = |field: &&InferredField| {
                field.form == FieldForm::Set
                    && matches!(field.target, FieldTarget::Sig(target) if self.schema.ancestry(target).any(|sig| sig == key.owner))
            };
            for group in self.schema.fields.iter().filter(holds_them) {
                let (owner, members) = (self.name(group.owner), self.held(&o, group));
                let formula = format!("all {o}: {owner} | all disj {a}, {b}: {members} | {differ}");
                let support = format!("#{{ {o}: {owner} | not lone {members} }}");
                self.add(format!("{}UniqueIn{}", title(&[key]), title(&[group])), formula, support, "sets")
                    .needs(needed_support);
            }
        }
    }

    fn unshared(&mut self, family: SigIndex) {
        let ([a, ..], sig) = (self.vars.clone(), self.name(family));
        for from in (0..self.schema.sigs.len()).filter(|&sig| self.schema.sigs[sig].parent.is_none()) {
            for fields in combinations(&self.between(from, family)) {
                let step = self.union(&fields);
                let overlaps = fields.iter().enumerate().flat_map(|(position, &first)| {
                    fields[position + 1..].iter().map(move |&second| (first, second))
                });
                let apart = overlaps.filter(|(first, second)| self.schema.overlap(first.owner, second.owner));
                let apart: String = apart
                    .map(|(first, second)| {
                        format!("no {} & {} and ", self.union(&[first]), self.union(&[second]))
                    })
                    .collect();
                let formula = format!("{apart}all {a}: {sig} | lone {step}.{a}");
                let support = format!("#{step}.{sig}");
                self.add(format!("{}Unshared", title(&fields)), formula, support, "targets")
                    .needs(if fields.len() > 1 { 8 } else { 4 })
                    .redundant_in(format!("{sig} unshared by {from}"), &fields);
            }
        }
    }
}
