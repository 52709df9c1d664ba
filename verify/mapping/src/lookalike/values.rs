//! The lookalikes that are no objects: enums, their constants, and types that are written as plain values.
//!
//! Invariant: as for any lookalike, none of these adds an atom.
//!
//! ```text
//! sig Email { domain: String }    the program's Email is a subclass of str, and is dumped as its text
//! sig Failed extends State {}     the program has the constant FAILED, which only a `one sig` takes
//! sig Body { mass: Decimal }      the constants of the enum Planet have a `mass`
//! ```

use embee_heap::{HeapType, Word};
use embee_spec::{SigId, SigKind};

use super::{Lookalike, is_variant};
use crate::plan::ValueSource;
use crate::reader::Item;
use crate::{Mapped, names};

/// So many enums have these fields that they say nothing of what was meant.
const COMMON_FIELDS: [&str; 3] = ["name", "value", "code"];

impl Mapped {
    pub(super) fn value_lookalike(&self, sig: SigId) -> Option<Lookalike> {
        let (spec, types) = (&*self.census.rules.spec, self.heap.types());
        let simple = |ty: &HeapType| names::simple_name(ty.name()).to_owned();
        let has_only_values =
            |ty: &&HeapType| ty.is_inline() && ty.objects().is_empty() || ty.constants().is_some();
        let named = |sig: SigId| {
            types.iter().filter(has_only_values).find(|ty| names::is_alike(&simple(ty), &spec[sig].name))
        };
        if let Some(constant) = self.constant_named_like(sig) {
            return Some(Lookalike::Constant(constant));
        }
        if let Some(ty) = spec.ancestry(sig).find_map(named) {
            return Some(
                self.namesake(sig).map_or_else(|| Lookalike::Inline(simple(ty)), Lookalike::Constant),
            );
        }
        let enums = types.iter().enumerate().filter(|(_, ty)| ty.constants().is_some());
        enums.filter(|(_, ty)| !self.is_spoken_for(&simple(ty))).find_map(|(index, ty)| {
            let mut fields = spec.fields.iter().zip(&self.census.plan.fields);
            let has_telling_field = fields.any(|(field, source)| {
                matches!(source, Some(ValueSource::Member(member)) if member.is_in(index)
                    && spec.is_under(sig, field.owner)
                    && !COMMON_FIELDS.contains(&member.name.as_str()))
            });
            if is_variant(&spec[sig].name, &simple(ty)) {
                return Some(Lookalike::Name(simple(ty)));
            }
            let has_fields = has_telling_field && self.has_fields_of(sig, Item::object(ty.objects().start));
            has_fields.then(|| Lookalike::Fields(simple(ty)))
        })
    }

    /// For an extension with no fields of its own: an enum constant of its name, or such a string in its parent.
    fn constant_named_like(&self, sig: SigId) -> Option<String> {
        let (rules, reader) = (&*self.census.rules, &*self.census.reader);
        let (spec, name) = (&*rules.spec, &rules.spec[sig].name);
        if !matches!(spec[sig].kind, SigKind::Extends(_))
            || spec.fields.iter().any(|field| field.owner == sig)
        {
            return None;
        }
        let top = rules.tops[sig.index()][0];
        let family = &self.census.plan.families[top.index()];
        if family.is_open && !self.state[top].is_empty() {
            let atoms = self.state[top].cells().into_iter().filter_map(embee_state::StateValue::as_atom);
            let mut texts = atoms.filter_map(|atom| reader.text(self.census.item(atom)));
            return texts.find(|text| names::is_alike(text, name)).map(Into::into);
        }
        // Beside classes, `Leaf` may be a variant of theirs. `LEAF` is more likely a tag.
        (!family.types.is_empty() && self.has_constant(name)).then(|| name.clone())
    }

    /// For an extension with no fields at all: an enum constant of its name, anywhere in the heap.
    pub(super) fn namesake(&self, sig: SigId) -> Option<String> {
        let spec = &*self.census.rules.spec;
        let (name, has_fields) = (&spec[sig].name, spec.fields.iter().any(|it| spec.is_under(sig, it.owner)));
        if has_fields || !matches!(spec[sig].kind, SigKind::Extends(_)) {
            return None;
        }
        let spellings = [name.clone(), names::words(name).join("_").to_uppercase()];
        spellings.into_iter().find(|text| self.has_constant(text))
    }

    /// Whether a root, or a field or an item of an object, holds the enum constant of this name.
    fn has_constant(&self, name: &str) -> bool {
        let heap = &*self.heap;
        let Some(name) = heap.strings().find(name) else { return false };
        let columns = heap.types().iter().flat_map(|ty| ty.fields().map(|(_, it)| it).chain(ty.contents()));
        let held = columns.flat_map(embee_heap::Column::present).map(|(_, word)| word);
        let mut pending: Vec<Word> = Vec::new();
        held.chain(heap.roots().iter().map(|&(_, word)| word)).any(|word| {
            pending.push(word);
            while let Some(word) = pending.pop() {
                if heap.plain(word).as_enum() == Some(name) {
                    return true;
                }
                pending.extend(heap.items(word));
            }
            false
        })
    }
}
