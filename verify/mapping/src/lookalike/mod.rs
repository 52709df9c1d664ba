//! For a signature with no atoms, a type of the program that it may have been meant to match.
//!
//! `sig Entry { amount: Int }` has two kinds of lookalike: a type whose name is a form of its own, such
//! as `entries` or `LedgerEntry`, and one whose objects have an `amount`.
//!
//! Invariant: a lookalike never adds an atom. It only turns the warning about an empty signature into a
//! refusal.

mod kinds;
mod values;

use embee_heap::{HeapFormat, Word};
use embee_spec::{Multiplicity, SigId};

pub(crate) use self::kinds::may_gain_tag;
use crate::build::Census;
use crate::member::Member;
use crate::plan::{MappingPlan, SigSource, ValueSource};
use crate::reader::Item;
use crate::rules::{MappingRule, MappingRules};
use crate::{Mapped, names};

/// So many names of dictionary entries are compared; a larger number is data, not structure.
const MOST_RECORD_NAMES: usize = 500;

/// Words that programs put after the name of a thing to name its type.
const SUFFIXES: [&str; 14] = [
    "t", "s", "impl", "dto", "model", "record", "row", "entity", "data", "info", "list", "struct", "type",
    "object",
];

#[derive(Clone, Debug)]
pub(crate) enum Lookalike {
    Name(String),
    Fields(String),
    /// A value of the tag member that is nearly the one in the mapping.
    Tag(String),
    /// A type of its name, whose instances are written as plain values.
    Inline(String),
    /// A value of its name, which only a `one sig` would take.
    Constant(String),
    /// An enum constant that is written like its name, and that need have nothing to do with its parent.
    Namesake(String),
    /// Objects of its parent that have this tag, or else that have its fields.
    Kind(Option<String>),
}

impl Lookalike {
    /// Whether a class of the signature's own, absent from just some states, would explain it as well.
    pub fn is_weak(&self) -> bool {
        matches!(self, Self::Kind(_) | Self::Namesake(_))
    }
}

/// A type's simple name, or the name under which a dictionary stands, with one of its objects.
type CandidateType<'a> = (&'a str, Item);

impl Mapped {
    pub(crate) fn lookalikes(&self) -> Vec<(SigId, Lookalike)> {
        let is_empty = |sig: &SigId| self.state[*sig].is_empty();
        let wanting = self.census.rules.spec.sig_ids().filter(is_empty);
        let wanting: Vec<_> = wanting.filter(|&sig| self.needs_type(sig)).collect();
        let candidates = if wanting.is_empty() { Vec::new() } else { self.candidates() };
        let lookalike = |sig| {
            self.value_lookalike(sig)
                .or_else(|| self.lookalike(sig, &candidates))
                .or_else(|| self.kind_lookalike(sig))
                .or_else(|| self.namesake(sig).map(Lookalike::Namesake))
        };
        let found = wanting.into_iter().filter_map(|sig| Some((sig, lookalike(sig)?)));
        found
            .chain(self.census.near_tags.iter().map(|(sig, tag)| (*sig, Lookalike::Tag(tag.clone()))))
            .collect()
    }

    /// An open signature that another's field leads to needs no type.
    fn needs_type(&self, sig: SigId) -> bool {
        let rules = &self.census.rules;
        if self.census.untagged.contains(&sig) {
            return true;
        }
        if !matches!(rules.sigs[sig.index()], MappingRule::ByName) || rules.is_builtin(sig) {
            return false;
        }
        match &self.census.plan.sigs[sig.index()] {
            _ if self.census.placed.contains(&sig) => false,
            SigSource::Open => !rules.is_reached(sig),
            SigSource::Nothing => !rules.spec[sig].is_abstract,
            SigSource::Flag(member) => !member.exists(),
            _ => false,
        }
    }

    /// Whether a dictionary could become the signature's lookalike with no new name in the heap.
    pub(crate) fn may_gain_lookalike(&self, sig: SigId) -> bool {
        let Census { rules, plan, reader, .. } = &*self.census;
        self.state[sig].is_empty()
            && self.needs_type(sig)
            && reader.has_records()
            && reader.has_member(&|member| hints_at(rules, plan, sig, member))
    }

    fn candidates(&self) -> Vec<CandidateType<'_>> {
        let (reader, is_process) = (&self.census.reader, self.heap.metadata().format == HeapFormat::Hprof);
        let is_own = |ty: &&embee_heap::HeapType| {
            let is_bare = ty.contents().is_some() && ty.fields().next().is_none();
            let is_runtime = is_process && names::is_standard(ty.name());
            let is_enum = ty.constants().is_some();
            !(ty.objects().is_empty() || is_bare || is_runtime || is_enum || ty.name() == "Object")
        };
        let types = self.heap.types().iter().filter(is_own);
        let types = types.map(|ty| (names::simple_name(ty.name()), Item::object(ty.objects().start)));
        types.chain(reader.record_names(MOST_RECORD_NAMES)).collect()
    }

    fn is_spoken_for(&self, ty: &str) -> bool {
        let rules = &self.census.rules;
        let mut named = rules.spec.sigs.iter().map(|sig| sig.name.as_str()).chain(rules.named_types());
        named.any(|name| names::is_alike(names::simple_name(name), ty))
    }

    fn lookalike(&self, sig: SigId, candidates: &[CandidateType<'_>]) -> Option<Lookalike> {
        let spec = &self.census.rules.spec;
        let is_unclaimed = |item: Item| self.census.atoms_of(item).next().is_none();
        // The objects of an extension or a subset may be in its parent, for want of a better place.
        let has_parent = !spec[sig].parents().is_empty();
        let by_name = candidates.iter().find(|&&(ty, item)| {
            let is_form = is_variant(&spec[sig].name, ty)
                || (has_parent || is_unclaimed(item)) && is_compound(&spec[sig].name, ty);
            is_form && !self.is_spoken_for(ty)
        });
        let by_fields = || {
            let mut unclaimed = candidates.iter().filter(|&&(_, item)| is_unclaimed(item));
            unclaimed.find(|&&(_, item)| self.has_fields_of(sig, item))
        };
        let by_name = by_name.map(|(ty, _)| Lookalike::Name((*ty).to_owned()));
        by_name.or_else(|| by_fields().map(|(ty, _)| Lookalike::Fields((*ty).to_owned())))
    }

    /// Whether the object's type has every field that the signature requires, and half of all its fields.
    fn has_fields_of(&self, sig: SigId, item: Item) -> bool {
        let (spec, reader) = (&self.census.rules.spec, &*self.census.reader);
        let has = |member: &Member| match item.as_object().map(|object| self.heap.type_index(object)) {
            Some(ty) if member.is_in(ty) => true,
            _ => !matches!(member.cursor(reader).get(item), Word::ABSENT | Word::UNKNOWN),
        };
        let (mut wanted, mut found) = (0, 0);
        for (field, source) in spec.fields.iter().zip(&self.census.plan.fields) {
            let Some(ValueSource::Member(member)) = source else { continue };
            if !spec.is_under(sig, field.owner) {
                continue;
            }
            let is_required = matches!(field.columns[..], [ref column]
                if matches!(column.multiplicity, Some(Multiplicity::One | Multiplicity::Some)));
            if is_required && !has(member) {
                return false;
            }
            wanted += 1;
            found += usize::from(has(member));
        }
        found > 0 && 2 * found >= wanted
    }
}

/// Whether a dictionary under a member of this name, or with one, could be a lookalike of the signature.
pub(crate) fn hints_at(rules: &MappingRules, plan: &MappingPlan, sig: SigId, member: &str) -> bool {
    let (spec, name) = (&*rules.spec, &rules.spec[sig].name);
    let is_its_field = |(field, source): (&embee_spec::Field, &Option<ValueSource>)| {
        matches!(source, Some(ValueSource::Member(it)) if names::fits_member(member, &it.name))
            && spec.is_under(sig, field.owner)
    };
    spec.fields.iter().zip(&plan.fields).any(is_its_field)
        || is_variant(name, member)
        || is_compound(name, member)
}

/// Whether the names differ only in number, or by one letter that was added, dropped, changed or swapped.
/// Short names differ by one letter by design.
pub(crate) fn is_variant(a: &str, b: &str) -> bool {
    let [a, b]: [String; 2] = [a, b].map(|name| names::folded(name).collect());
    let is_slip = a.len().max(b.len()) >= 4 && a.len().abs_diff(b.len()) <= 4;
    is_same_noun(&a, &b) || is_slip && strsim::osa_distance(&a, &b) == 1
}

/// Of two names in lower case.
fn is_same_noun(a: &str, b: &str) -> bool {
    const ENDINGS: [(&str, &str); 14] = [
        ("", "s"),
        ("", "es"),
        ("y", "ies"),
        ("f", "ves"),
        ("fe", "ves"),
        ("ex", "ices"),
        ("ix", "ices"),
        ("is", "es"),
        ("us", "i"),
        ("um", "a"),
        ("on", "a"),
        ("man", "men"),
        ("child", "children"),
        ("person", "people"),
    ];
    let is_plural = |one: &str, many: &str| {
        let fits = |&(singular, plural)| {
            one.strip_suffix::<&str>(singular)
                .is_some_and(|stem| many.strip_suffix::<&str>(plural) == Some(stem))
        };
        one.len() > 1 && ENDINGS.iter().any(fits)
    };
    a == b || is_plural(a, b) || is_plural(b, a)
}

/// Whether one name is the other with a word more: `Node` and `TreeNode`, `OrderLine` and `lines`, or
/// `Task` and `task_t`.
fn is_compound(sig: &str, ty: &str) -> bool {
    let [sig, ty]: [Vec<String>; 2] =
        [sig, ty].map(|name| names::words(name).into_iter().map(str::to_lowercase).collect());
    let ends_with = |long: &[String], short: &[String]| {
        let tail = long.len().checked_sub(short.len()).map(|start| long[start..].concat());
        tail.is_some_and(|tail| tail.len() > 1 && is_same_noun(&tail, &short.concat()))
    };
    let has_suffix = matches!(&ty[..], [stem @ .., last]
        if SUFFIXES.contains(&last.as_str()) && is_same_noun(&stem.concat(), &sig.concat()));
    has_suffix || ends_with(&ty, &sig) || ends_with(&sig, &ty)
}
