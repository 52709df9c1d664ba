//! Numbers that follow from the structure, or that bound one another; and rules for one kind of object.

use embee_mapping::folded;

use super::{FactKind, Guesser, title};
use crate::schema::{FieldForm, FieldTarget, InferredField, SigIndex};

/// Any two numbers are in some order, so only names that suggest one are compared.
const LOWER_AND_UPPER: [(&[&str], &[&str]); 2] = [
    (&["begin", "start", "low", "min", "from"], &["end", "stop", "high", "max", "to"]),
    (&["size", "length", "len", "count", "used"], &LIMITS),
];
const LIMITS: [&str; 6] = ["capacity", "cap", "maxsize", "maxlen", "max", "limit"];

fn is_called(field: &InferredField, names: &[&str]) -> bool {
    names.iter().any(|name| folded(&field.name).eq(name.chars()))
}

impl<'a> Guesser<'a> {
    fn numbers_at(&self, sig: SigIndex) -> Vec<&'a InferredField> {
        let is_number = |field: &&InferredField| {
            field.form == FieldForm::One && matches!(field.target, FieldTarget::Int | FieldTarget::Decimal)
        };
        self.fields_at(sig).into_iter().filter(is_number).collect()
    }

    /// A node caches something of its subtree: its height, its size, or an extreme.
    pub(super) fn folds(&mut self, family: SigIndex) {
        let ([a, ..], sig, numbers) = (self.vars.clone(), self.name(family), self.numbers_at(family));
        for (cache, links) in numbers
            .iter()
            .flat_map(|&cache| self.few_links(family).into_iter().map(move |links| (cache, links)))
            .collect::<Vec<_>>()
        {
            let (step, name) = (self.union(&links), &cache.name);
            let mut values = vec![
                ("Height", FactKind::Arithmetic, format!("plus[1, max[{a}.{step}.{name} + 0]]")),
                ("Height", FactKind::Arithmetic, format!("plus[1, max[{a}.{step}.{name} + (-1)]]")),
                ("Size", FactKind::Plain, format!("#{a}.*{step}")),
            ];
            for other in numbers.iter().filter(|other| other.name != *name) {
                values.push(("Greatest", FactKind::Arithmetic, format!("max[{a}.*{step}.{}]", other.name)));
                values.push(("Least", FactKind::Arithmetic, format!("min[{a}.*{step}.{}]", other.name)));
            }
            for (word, kind, value) in values {
                let support =
                    format!("#{{ {a}: {sig} | some {a}.{step} and not {a}.{step}.{name} in {a}.{name} }}");
                self.add(
                    format!("{}Is{word}", title(&[cache])),
                    format!("all {a}: {sig} | {a}.{name} = {value}"),
                    support,
                    "inner nodes",
                )
                .of_kind(kind)
                .needs(2)
                .redundant_in(format!("{sig}.{name} is a fold"), &[]);
            }
        }
    }

    /// A node's key divides the items that it and its two subtrees hold, as in an interval tree or a k-d tree.
    pub(super) fn items_in_order(&mut self, family: SigIndex) {
        let ([a, b, _], sig) = (self.vars.clone(), self.name(family));
        let pairs: Vec<_> = self.few_links(family).into_iter().filter(|links| links.len() == 2).collect();
        // A key covers about the same range of integers as the items do. A height or a balance factor covers
        // far less.
        let is_like =
            |key: &InferredField, value: &InferredField| key.integer_range * 2.0 >= value.integer_range;
        for holder in self
            .fields_at(family)
            .into_iter()
            .filter(|field| matches!(field.form, FieldForm::Set | FieldForm::Seq))
        {
            let FieldTarget::Sig(item) = holder.target else { continue };
            if self.schema.family(item) == family {
                continue;
            }
            let keys_and_values = self
                .numbers_at(family)
                .into_iter()
                .flat_map(|key| self.numbers_at(item).into_iter().map(move |value| (key, value)));
            for (key, value) in keys_and_values.filter(|(key, value)| is_like(key, value)).collect::<Vec<_>>()
            {
                let subtrees = pairs.iter().flat_map(|pair| pair.iter().map(move |side| (*side, pair)));
                for (side, pair) in subtrees {
                    let items = self.held(&format!("{a}.{}.*{}", side.name, self.union(pair)), holder);
                    // Only `<=` and `>=` are tried. Equal values are rare, so a strict order could hold in
                    // these dumps by chance.
                    for (operator, word) in [("<=", "NoGreater"), (">=", "NoLess")] {
                        let formula = format!(
                            "all {a}: {sig}, {b}: {items} | {b}.{} {operator} {a}.{}",
                            value.name, key.name
                        );
                        let support = format!(
                            "#{{ {a}: {sig}, {b}: {items} | {b}.{} != {a}.{} }}",
                            value.name, key.name
                        );
                        self.add(
                            format!("{}{}{word}", title(&[side]), title(&[value])),
                            formula,
                            support,
                            "items",
                        )
                        .of_kind(FactKind::Arithmetic)
                        .needs(3);
                    }
                }
            }
        }
    }

    pub(super) fn bounds(&mut self, family: SigIndex) {
        let o = self.vars[2].clone();
        for owner in self.owners_in(family) {
            let (sig, numbers) = (self.name(owner), self.numbers_at(owner));
            for upper in numbers.iter().filter(|upper| upper.owner == owner) {
                let is_lower = |lower: &&&InferredField| {
                    LOWER_AND_UPPER
                        .iter()
                        .any(|(lows, highs)| is_called(lower, lows) && is_called(upper, highs))
                };
                let lower =
                    numbers.iter().filter(is_lower).map(|&lower| (lower, format!("{o}.{}", lower.name)));
                let collections = self.fields_at(owner).into_iter().filter(|field| {
                    matches!(field.form, FieldForm::Set | FieldForm::Seq | FieldForm::Map { many: false, .. })
                        && is_called(upper, &LIMITS)
                });
                let sizes = collections.map(|field| (field, format!("#{o}.{}", field.name)));
                for (field, value) in lower.chain(sizes).collect::<Vec<_>>() {
                    let formula = format!("all {o}: {sig} | {value} <= {o}.{}", upper.name);
                    self.add(
                        format!("{}Within{}", title(&[field]), title(&[upper])),
                        formula,
                        format!("#{sig}"),
                        "objects",
                    )
                    .of_kind(FactKind::Arithmetic);
                }
            }
        }
    }

    /// An optional field is there for just one value of a tag: only a leaf has a `value`.
    pub(super) fn by_kind(&mut self, family: SigIndex) {
        let o = self.vars[2].clone();
        for tag in self.fields_of(family).into_iter().filter(|tag| tag.form == FieldForm::One) {
            let sig = self.name(tag.owner);
            for constant in self.schema.constants(tag.target) {
                for field in
                    self.fields_at(tag.owner).into_iter().filter(|field| field.form == FieldForm::Lone)
                {
                    let (is_kind, has_it) =
                        (format!("{o}.{} = {constant}", tag.name), format!("some {o}.{}", field.name));
                    let support =
                        format!("min[#{{ {o}: {sig} | {has_it} }} + #{{ {o}: {sig} | not {has_it} }}]");
                    self.add(
                        format!("{}OnlyWhen{}", title(&[field]), title(&[tag])),
                        format!("all {o}: {sig} | {is_kind} iff {has_it}"),
                        format!("sum[{support}]"),
                        "objects of the rarer kind",
                    )
                    .needs(4);
                }
            }
        }
    }
}
