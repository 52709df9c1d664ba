//! Cuts a large schema down to what its facts speak of.
//!
//! A declaration that no fact uses says little, is one more line to read, and raises a false alarm when the
//! program drops that field. A small schema stays whole, since its reader may want to add facts.

use std::collections::BTreeSet;

use super::{FieldForm, FieldTarget, Schema};
use crate::InferredFact;

const MOST_FIELDS_KEPT_WHOLE: usize = 20;

impl Schema {
    pub fn is_large(&self) -> bool {
        self.fields.len() > MOST_FIELDS_KEPT_WHOLE
    }

    pub fn keep_only<'a>(&mut self, facts: impl IntoIterator<Item = &'a InferredFact>) {
        let words: BTreeSet<_> = facts.into_iter().flat_map(InferredFact::words).collect();
        let is_named = |sig: usize| words.contains(self.sigs[sig].name.as_str());
        // Types often share a field's name, so its family must be spoken of too, or be what such a field holds.
        let mut families: BTreeSet<_> =
            (0..self.sigs.len()).filter(|&sig| is_named(sig)).map(|sig| self.family(sig)).collect();
        let mut used: BTreeSet<_> = (0..self.sigs.len()).filter(|&sig| is_named(sig)).collect();
        let mut is_kept = vec![false; self.fields.len()];
        while let Some(position) = (0..self.fields.len()).find(|&position| {
            let field = &self.fields[position];
            !is_kept[position]
                && words.contains(field.name.as_str())
                && families.contains(&self.family(field.owner))
        }) {
            is_kept[position] = true;
            let field = &self.fields[position];
            let key = if let FieldForm::Map { key, .. } = field.form { Some(key) } else { None };
            used.insert(field.owner);
            for target in key.into_iter().chain([field.target]) {
                if let FieldTarget::Sig(sig) = target {
                    used.insert(sig);
                    families.insert(self.family(sig));
                }
            }
        }
        // A signature that has no type of its own is made of its children.
        let is_needed = |sig: usize| {
            used.iter().any(|&below| self.ancestry(below).any(|above| above == sig))
                || self.sigs[sig].parent.is_some_and(|parent| {
                    self.sigs[parent].type_name.is_none() && families.contains(&self.family(parent))
                })
        };
        let needed: Vec<_> = (0..self.sigs.len()).map(is_needed).collect();
        self.sigs.iter_mut().zip(needed).for_each(|(sig, is_needed)| sig.is_dropped = !is_needed);
        let (all, mut is_kept) = (self.fields.len(), is_kept.into_iter());
        self.fields.retain(|_| is_kept.next() == Some(true));
        self.left_out =
            vec![format!("{} fields that no fact speaks of", all - self.fields.len() + self.left_out.len())];
    }
}
