//! Decides which signatures take the constants of the program's enums, with their fields.
//!
//! Invariant: a signature that only needs the names of constants takes none in this way, so it means the same
//! whether or not a dump has their objects.
//!
//! ```text
//! sig Planet { mass: Decimal }      every constant of the enum Planet
//! one sig Earth extends Planet {}   the one that is named EARTH
//! enum Planet { Earth, Mars }       none: its own constants match by name
//! sig Planet {}                     none if a field leads to it: it is open
//! ```

use embee_heap::TypeIndex;
use embee_spec::{Diagnostic, SigId, Span};

use super::Drafter;
use crate::rules::MappingRule;
use crate::types::Selection;

/// The constants that one signature takes.
#[derive(Clone, Debug, Default)]
pub(crate) struct EnumChoice {
    pub types: Vec<TypeIndex>,
    /// The name of the constant, if it takes only that one.
    pub only: Option<String>,
}

impl Drafter<'_> {
    /// Splits what a signature's name selects. Gives the types whose objects it takes, and notes its enums.
    pub(super) fn set_enums_apart(
        &mut self,
        sig: SigId,
        mut selection: Selection,
        (name, span): (&str, Span),
    ) -> Result<Vec<TypeIndex>, Diagnostic> {
        let (described, enums) = (self.types.heap.types(), std::mem::take(&mut selection.enums));
        let mut types = selection.unambiguous(name, span)?;
        let is_class = |ty: &TypeIndex| described[*ty].constants().is_none();
        let has_objects = types.iter().any(|ty| is_class(ty) && !described[*ty].objects().is_empty());
        types.retain(|ty| {
            is_class(ty) && !(described[*ty].is_inline() && described[*ty].objects().is_empty())
        });
        if self.rules.spec[sig].is_subset() || !has_objects && !self.needs_enum(sig) {
            return Ok(types);
        }
        let (enums, mut rivals): (Vec<_>, Vec<_>) = enums.into_iter().unzip();
        rivals.sort_unstable();
        rivals.dedup();
        if rivals.len() > 1 {
            return Selection { rivals, ..Selection::default() }.unambiguous(name, span);
        }
        self.enums[sig.index()].types = enums;
        Ok(types)
    }

    /// Whether the names that reach it through fields, and its own constants, would not do.
    fn needs_enum(&self, sig: SigId) -> bool {
        let (rules, spec) = (self.rules, &*self.rules.spec);
        let is_read = |field: embee_spec::FieldId| {
            let owner = spec[field].owner;
            rules.is_read(field) && (spec.is_under(sig, owner) || spec.is_under(owner, sig))
        };
        let may_be_open = rules.is_reached(sig) && matches!(rules.sigs[sig.index()], MappingRule::ByName);
        spec.field_ids().any(is_read) || !may_be_open && spec.extensions(sig).next().is_none()
    }

    /// An extension that matches no type takes the constant of its name, among those of its ancestors.
    pub(super) fn inherit_enums(&mut self, sig: SigId, name: &str) {
        let above = self.rules.spec.ancestry(sig).skip(1).map(|above| &self.enums[above.index()]);
        let types = above.flat_map(|choice| choice.types.clone()).collect();
        self.enums[sig.index()] = EnumChoice { types, only: Some(name.to_owned()) };
    }

    /// The enums that can have an atom of the signature. Empty if its top-level signatures take none.
    pub(super) fn enums_around(&self, sig: SigId) -> Vec<TypeIndex> {
        let rules = self.rules;
        let is_kin =
            |other: &SigId| rules.tops[other.index()].iter().any(|it| rules.tops[sig.index()].contains(it));
        rules
            .spec
            .sig_ids()
            .filter(is_kin)
            .flat_map(|other| self.enums[other.index()].types.clone())
            .collect()
    }
}
