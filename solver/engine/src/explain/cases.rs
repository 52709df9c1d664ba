//! All the ways in which a formula is false, so that a baseline can tell the known ones from the new.
//!
//! An explanation follows one cause at each operator. Here every cause is followed, and each path ends in a
//! [`FailureCase`]. If orders 7 and 9 are empty and order 7 has no customer, then
//! `all o: Order | some o.lines and one o.customer` has three:
//!
//! ```text
//! some o.lines     Order[7]
//! one o.customer   Order[7]
//! some o.lines     Order[9]
//! ```
//!
//! Invariant: either the list is whole, or there is none. A list that left a case out could hide a new one.

use embee_spec::{ExprId, ExprKind, Multiplicity, Quantifier, Span, with_stack};
use embee_state::{Answer, Binding, Evaluator, Relation, StateValue};
use foldhash::HashMap;

use super::Explainer;
use crate::inline::is_library;
use crate::{Cases, Cause, FailureCase};

/// A state with more is too far from its specification for a baseline.
const MAX_CASES: usize = 100_000;

/// A case that the baseline lacks, with what an explanation needs to start from it.
pub(super) struct NewCase {
    pub bindings: Vec<Binding>,
    pub formula: ExprId,
    pub is: bool,
    pub witness: Vec<String>,
}

pub(super) struct CaseListing {
    pub cases: Cases,
    /// The first case that is not known.
    pub first_new: Option<NewCase>,
    pub new: usize,
    pub all: usize,
}

struct Lister<'a> {
    explainer: &'a Explainer<'a>,
    known: &'a Cases,
    bindings: Vec<Binding>,
    /// By atom: the fields that tell it from others, filled when the first one is needed.
    descriptions: Option<HashMap<StateValue, Vec<String>>>,
    listing: CaseListing,
}

impl Explainer<'_> {
    /// `None` if an evaluation gave no answer, or there are too many.
    pub(super) fn list_cases(&self, known: &Cases) -> Option<CaseListing> {
        let mut lister = Lister {
            explainer: self,
            known,
            bindings: self.request.bindings.to_vec(),
            descriptions: None,
            listing: CaseListing { cases: Cases::new(), first_new: None, new: 0, all: 0 },
        };
        lister.visit(self.outline.formula, false, self.request.constraint.span)?;
        Some(lister.listing).filter(|listing| listing.all > 0)
    }
}

impl Lister<'_> {
    fn truth(&self, formula: ExprId) -> Option<bool> {
        self.explainer.evaluator.holds(formula, &self.bindings).ok()
    }

    fn answer(&self, expr: ExprId) -> Option<Answer> {
        self.explainer.evaluator.evaluate(expr, &self.bindings).ok()
    }

    fn tuples(&self, expr: ExprId) -> Option<Vec<Vec<StateValue>>> {
        let Answer::Relation(relation) = self.answer(expr)? else { return None };
        (relation.len() <= MAX_CASES).then(|| relation.tuples())
    }

    /// `place` is the innermost part of the user's own text.
    fn visit(&mut self, formula: ExprId, is: bool, place: Span) -> Option<()> {
        let (spec, evaluator) = (self.explainer.spec, &self.explainer.evaluator);
        let node = &spec[formula];
        let place = if is_library(spec, node.span) { place } else { node.span };
        let cause = Cause::of(spec, formula, is, |operand| self.truth(operand).ok_or(())).ok()?;
        with_stack(|| match cause {
            Some(Cause::AnyOf(parts)) => parts.into_iter().try_for_each(|(part, value)| {
                if self.truth(part)? == value { self.visit(part, value, place) } else { Some(()) }
            }),
            // Each line of a false `or` is as much at fault as the others.
            Some(Cause::Given { mut circumstances, main }) => {
                circumstances.retain(|_| matches!(node.kind, ExprKind::Or(_)));
                circumstances.push(main);
                circumstances.into_iter().try_for_each(|(part, value)| self.visit(part, value, place))
            }
            Some(Cause::Binding { decls, body: (body, wanted) }) => {
                let rows = evaluator.find(decls, body, wanted, &self.bindings, MAX_CASES + 1).ok()?;
                let outer = self.bindings.len();
                rows.into_iter().try_for_each(|row| {
                    self.bindings
                        .extend(decls.iter().zip(row).map(|(decl, value)| Answer::bind(decl.var, value)));
                    self.visit(body, wanted, place)?;
                    self.bindings.truncate(outer);
                    Some(())
                })
            }
            None => {
                let culprits = self.culprits(formula, is)?;
                let culprits = if culprits.is_empty() { vec![Vec::new()] } else { culprits };
                culprits.iter().try_for_each(|tuple| self.add(formula, is, place, tuple))
            }
        })
    }

    /// The tuples that make a comparison or a test fail, where those say more than the variables do.
    fn culprits(&self, formula: ExprId, is: bool) -> Option<Vec<Vec<StateValue>>> {
        let Explainer { spec, outline, evaluator, .. } = self.explainer;
        let difference = |a: ExprId, b: ExprId| self.tuples(*outline.differences.get(&(a, b))?);
        match (&spec[formula].kind, is) {
            (kind, _) if kind.is_temporal() => None,
            (&ExprKind::Test(Multiplicity::Some, set), true) | (&ExprKind::Test(_, set), false) => {
                self.tuples(set)
            }
            (&ExprKind::In(a, b), false) => difference(a, b),
            (&(ExprKind::Equal(a, b) | ExprKind::Compare(_, a, b)), _) => {
                if let Some(set) = self.counted_against_a_number(a, b) {
                    return self.tuples(set);
                }
                let sides = [self.answer(a)?, self.answer(b)?].map(|side| self.as_relation(side));
                match sides.iter().all(|side| side.len() <= 1) {
                    // An order whose total is wrong stays the same case when the total changes.
                    true if !self.bindings.is_empty() => Some(Vec::new()),
                    true => Some(vec![sides.iter().flat_map(Relation::cells).collect()]),
                    false if is => Some(Vec::new()),
                    false => Some([difference(a, b)?, difference(b, a)?].concat()),
                }
            }
            (ExprKind::Quantified { quantifier: Quantifier::One | Quantifier::Lone, decls, body }, false) => {
                evaluator.find(decls, *body, true, &self.bindings, MAX_CASES + 1).ok()
            }
            // A call that was not written out, such as a recursive one, does not show which objects are at fault.
            (ExprKind::Call { .. } | ExprKind::Let { .. }, _) if self.bindings.is_empty() => None,
            _ => Some(Vec::new()),
        }
    }

    /// The set in `#set = 0` or `2 >= #set`. Its members are the cases, because a new one could take an old
    /// one's place without changing the count.
    fn counted_against_a_number(&self, a: ExprId, b: ExprId) -> Option<ExprId> {
        let spec = self.explainer.spec;
        let number = |side: ExprId| match spec[side].kind {
            ExprKind::Singleton(inner) => &spec[inner].kind,
            ref kind => kind,
        };
        match (number(a), number(b)) {
            (&ExprKind::Count(set), ExprKind::Number(_)) | (ExprKind::Number(_), &ExprKind::Count(set)) => {
                Some(set)
            }
            _ => None,
        }
    }

    fn as_relation(&self, answer: Answer) -> Relation {
        match answer {
            Answer::Relation(relation) => relation,
            Answer::Int(number) => Relation::singleton(self.explainer.state().universe.integer(&number)),
            Answer::Bool(_) => Relation::empty(1),
        }
    }

    fn add(&mut self, formula: ExprId, is: bool, place: Span, culprit: &[StateValue]) -> Option<()> {
        let bound = self.bindings.iter().flat_map(|(_, answer)| self.as_relation(answer.clone()).cells());
        let values: Vec<_> = bound.chain(culprit.iter().copied()).collect();
        let case = FailureCase {
            constraint: self.explainer.request.constraint.name.clone(),
            part: self.explainer.spec.sources.text(place).split_whitespace().collect::<Vec<_>>().join(" "),
            witness: values.into_iter().map(|value| self.describe(value)).collect(),
        };
        let listing = &mut self.listing;
        let times = listing.cases.get(&case).map_or(1, |earlier| earlier + 1);
        if self.known.get(&case).is_none_or(|&known| times > known) {
            listing.new += 1;
            listing.first_new.get_or_insert_with(|| NewCase {
                bindings: self.bindings[self.explainer.request.bindings.len()..].to_vec(),
                formula,
                is,
                witness: case.witness.clone(),
            });
        }
        listing.cases.insert(case, times);
        listing.all += 1;
        (listing.all <= MAX_CASES).then_some(())
    }

    /// `Order[7]` for an object with a key, and `Order { quantity: 0, status: Paid }` for one without.
    fn describe(&mut self, value: StateValue) -> String {
        let explainer = self.explainer;
        let (spec, state) = (explainer.spec, explainer.state());
        if let Some(name) = lasting_name(explainer, value) {
            return name;
        }
        let descriptions = self.descriptions.get_or_insert_with(|| {
            let mut descriptions: HashMap<StateValue, Vec<String>> = HashMap::default();
            for field in spec.field_ids().filter(|&field| state[field].arity() == 2) {
                state[field].for_each(|tuple| {
                    let described =
                        lasting_name(explainer, tuple[1]).map(|name| format!("{}: {name}", spec[field].name));
                    descriptions.entry(tuple[0]).or_default().extend(described);
                });
            }
            descriptions
        });
        let mut fields = descriptions.get(&value).cloned().unwrap_or_default();
        fields.sort_unstable();
        let sig = spec.primary_sigs().rfind(|&sig| state[sig].contains(&[value]));
        let sig = sig.map_or("", |sig| &spec[sig].name);
        if fields.is_empty() { sig.to_owned() } else { format!("{sig} {{ {} }}", fields.join(", ")) }
    }
}

/// The name of a value, a constant or an object with a key. The names of other atoms hold an id, as `Order#3` does.
fn lasting_name(explainer: &Explainer<'_>, value: StateValue) -> Option<String> {
    let name = explainer.state().universe.label(value);
    let before_key = name.split('[').next().unwrap_or_default();
    (value.as_atom().is_none() || !before_key.contains('#')).then_some(name)
}
