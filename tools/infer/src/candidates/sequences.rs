//! Links that follow an order: that of a list of children, or of a chain.

use super::{FactKind, Guesser, is_single, title};
use crate::schema::{FieldForm, FieldTarget, InferredField, SigIndex};

/// Shorter lists are too often sorted by chance.
const SORTED_FROM: u64 = 7;

impl Guesser<'_> {
    pub(super) fn sequences(&mut self, family: SigIndex) {
        for list in self.fields_of(family).into_iter().filter(|field| field.form == FieldForm::Seq) {
            match list.target {
                FieldTarget::Sig(item) => {
                    let items = self.schema.family(item);
                    self.parents_and_siblings(list, items);
                    self.list_ends(list, items);
                    if items == family {
                        self.threads(list, family);
                    }
                }
                FieldTarget::Int | FieldTarget::Decimal | FieldTarget::Instant => self.sorted(list),
                _ => {}
            }
        }
    }

    /// How many owners have at least two items in the list.
    fn long_lists(&self, list: &InferredField) -> String {
        let o = &self.vars[2];
        format!("#{{ {o}: {} | some {o}.{}[1] }}", self.name(list.owner), list.name)
    }

    fn parents_and_siblings(&mut self, list: &InferredField, items: SigIndex) {
        let ([a, _, o], owner, name) = (self.vars.clone(), self.name(list.owner), &list.name);
        for parent in self.pointers(items, self.schema.family(list.owner)) {
            let formula = format!("all {o}: {owner}, {a}: {o}.{name}[Int] | {a}.{} = {o}", parent.name);
            let support = format!("#{}", self.union(&[list]));
            self.add(format!("{}Mirrors{}", title(&[parent]), title(&[list])), formula, support, "links")
                .needs(2);
        }
        let indices = format!("{o}.{name}.{}", self.schema.target_name(list.target));
        for (sibling, step) in
            self.pointers(items, items).into_iter().flat_map(|link| [(link, "plus"), (link, "minus")])
        {
            let formula = format!(
                "all {o}: {owner}, {a}: {indices} | {o}.{name}[{a}].{} = {o}.{name}[{step}[{a}, 1]]",
                sibling.name
            );
            let support = self.long_lists(list);
            self.add(
                format!("{}Follows{}", title(&[sibling]), title(&[list])),
                formula,
                support,
                "lists of several",
            );
        }
    }

    fn list_ends(&mut self, list: &InferredField, items: SigIndex) {
        let ([_, _, o], owner, name) = (self.vars.clone(), self.name(list.owner), &list.name);
        let is_end = |end: &&InferredField| {
            end.form != FieldForm::Set
                && self
                    .between(self.schema.family(list.owner), items)
                    .iter()
                    .any(|it| std::ptr::eq(*it, *end))
        };
        let ends: Vec<_> = self.fields_at(list.owner).into_iter().filter(is_end).collect();
        for end in ends {
            for (word, index) in [("First", "0".to_owned()), ("Last", format!("minus[#{o}.{name}, 1]"))] {
                for guard in [String::new(), format!("some {o}.{name} implies ")] {
                    let formula = format!("all {o}: {owner} | {guard}{o}.{} = {o}.{name}[{index}]", end.name);
                    let support = self.long_lists(list);
                    self.add(
                        format!("{}Is{word}Of{}", title(&[end]), title(&[list])),
                        formula,
                        support,
                        "lists of several",
                    )
                    .redundant_in(format!("{owner}.{} ends {name}", end.name), &[]);
                }
            }
        }
    }

    /// A link that visits a tree in preorder: to the first child, or else to the next sibling of the nearest
    /// ancestor that has one.
    fn threads(&mut self, children: &InferredField, family: SigIndex) {
        let ([a, b, _], sig, links) = (self.vars.clone(), self.name(family), self.pointers(family, family));
        let pairs = links.iter().flat_map(|&first| links.iter().map(move |&second| (first, second)));
        for (thread, (sibling, parent)) in
            links.iter().flat_map(|&thread| pairs.clone().map(move |pair| (thread, pair)))
        {
            let [thread_name, sibling, parent] = [thread, sibling, parent].map(|link| link.name.as_str());
            if thread_name == sibling || thread_name == parent || sibling == parent {
                continue;
            }
            let beyond = format!("{a}.*({{ {b}: {sig} | no {b}.{sibling} }} <: {parent}).{sibling}");
            let formula = format!(
                "all {a}: {sig} | some {a}.{parent} implies\n    {a}.{thread_name} = (some {a}.{0} implies {a}.{0}[0] else {beyond})",
                children.name
            );
            let support = format!("#{{ {a}: {sig} | some {a}.{parent} and some {a}.{thread_name} }}");
            self.add(format!("{}IsPreorder", title(&[thread])), formula, support, "links")
                .needs(3)
                .redundant_in(format!("{sig}.{thread_name} is a thread"), &[]);
        }
    }

    fn sorted(&mut self, list: &InferredField) {
        let ([a, _, o], owner, name) = (self.vars.clone(), self.name(list.owner), &list.name);
        let indices = format!("{o}.{name}.{} - 0", self.schema.target_name(list.target));
        for (operator, word) in [("<=", "Ascend"), (">=", "Descend")] {
            let formula = format!(
                "all {o}: {owner}, {a}: {indices} | {o}.{name}[minus[{a}, 1]] {operator} {o}.{name}[{a}]"
            );
            let support = format!("#{{ {o}: {owner} | #{o}.{name}[Int] >= {SORTED_FROM} }}");
            self.add(format!("{}{word}", title(&[list])), formula, support, "long lists")
                .of_kind(FactKind::Arithmetic);
        }
    }

    /// Where `prev = ~next` fails at a sentinel or at a root, one direction may still hold.
    pub(super) fn mirrored_one_way(&mut self, family: SigIndex) {
        let ([a, b, _], links) = (self.vars.clone(), self.pointers(family, family));
        for (forth, back) in links.iter().flat_map(|&forth| links.iter().map(move |&back| (forth, back))) {
            if forth.name != back.name {
                let formula = format!(
                    "all {a}: {}, {b}: {a}.{} | {b}.{} = {a}",
                    self.name(forth.owner),
                    forth.name,
                    back.name
                );
                let support = format!("#{}", self.union(&[forth]));
                self.add(format!("{}Undoes{}", title(&[back]), title(&[forth])), formula, support, "links")
                    .needs(3);
            }
        }
    }

    /// An owner points to both ends of a chain, and the chain's nodes may point back to it.
    pub(super) fn chain_ends(&mut self, family: SigIndex) {
        let ([a, _, o], owner_fields) = (self.vars.clone(), self.fields_of(family));
        for head in owner_fields.into_iter().filter(|field| is_single(field)) {
            let Some(nodes) = self.target_family(head).filter(|&nodes| nodes != family) else { continue };
            let owner = self.name(head.owner);
            for link in self.pointers(nodes, nodes) {
                let chain = format!("{o}.{}.*{}", head.name, self.union(&[link]));
                let support = format!("#{{ {o}: {owner} | not lone {chain} }}");
                for tail in self
                    .pointers(family, nodes)
                    .into_iter()
                    .filter(|tail| tail.name != head.name && tail.target == head.target)
                {
                    let formula = format!(
                        "all {o}: {owner} | {o}.{} = {{ {a}: {chain} | no {a}.{} }}",
                        tail.name, link.name
                    );
                    self.add(
                        format!("{}EndsChain", title(&[tail])),
                        formula,
                        support.clone(),
                        "chains of several",
                    );
                }
                for back in self.pointers(nodes, family) {
                    let formula = format!("all {o}: {owner}, {a}: {chain} | {a}.{} = {o}", back.name);
                    self.add(
                        format!("{}IsOwner", title(&[back])),
                        formula,
                        support.clone(),
                        "chains of several",
                    )
                    .redundant_in(format!("{} leads to {owner}", back.name), &[]);
                }
            }
        }
    }
}
