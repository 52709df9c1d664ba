//! Walks the objects that are compared by what they hold, and those that serve as keys.
//!
//! Invariant: an object whose atom depends on its contents is never hollow in an excerpt that uses the atom.
//! For `order.price = Money(5, currency)` with a record `Money`, the order opens the money, and the currency
//! too if that is a record. If either changes, the order is mapped again.

use embee_heap::kept::{RecordForm, Slot, WantedItems};
use embee_spec::SigId;
use smallvec::SmallVec;

use super::expressions::End;
use super::walk::FootprintWalk;
use crate::kept::layouts::Attribute;
use crate::kept::readers::DIRECTLY;
use crate::kept::trail::DEEPEST;
use crate::lost::Lost;

impl FootprintWalk<'_> {
    /// Whether more than the object's identity may decide which atom it is in a column.
    pub fn is_compared(&self, object: Slot) -> bool {
        self.is_compared_by_value(object) || !self.equal_tops(object).is_empty()
    }

    fn is_compared_by_value(&self, object: Slot) -> bool {
        let (layouts, layout) = (self.layouts, self.layout(object));
        // As a key, or in an open signature, a value counts by its fields whatever takes its type.
        layout.is_value
            && (layout.tops.is_empty()
                || !layouts.rules.keys.is_empty()
                || self.claimants(object).iter().any(|&top| layouts.merges(top)))
    }

    /// The top-level signatures with an `[equal]` line that the object may be in.
    fn equal_tops(&self, object: Slot) -> SmallVec<[SigId; 4]> {
        let layouts = self.layouts;
        if layouts.rules.equals.is_empty() {
            return SmallVec::new();
        }
        let mut tops = self.claimants(object);
        if self.meets_open_equal && self.layout(object).tops.is_empty() {
            tops.extend(
                layouts.rules.spec.sig_ids().filter(|top| layouts.plan.families[top.index()].is_open),
            );
        }
        tops.retain(|top| !layouts.duties[top.index()].likeness.is_empty());
        tops
    }

    /// An object that may fill a column. With `is_within`, it may also be a part of a larger value.
    pub fn cell(&mut self, object: Slot, is_within: bool, through: Slot) -> Result<(), Lost> {
        if is_within && self.layout(object).is_value || self.is_compared_by_value(object) {
            self.contents(object, through, 0)?;
        }
        for top in self.equal_tops(object) {
            let likeness = &self.layouts.duties[top.index()].likeness;
            likeness.iter().try_for_each(|attribute| self.attribute(object, attribute, through))?;
        }
        Ok(())
    }

    /// Something that is read from an object to select it, or to give its key, sort key or likeness.
    pub fn attribute(&mut self, object: Slot, attribute: &Attribute, through: Slot) -> Result<(), Lost> {
        match attribute {
            Attribute::This => self.key_part(object, through),
            Attribute::Steps(locality) => {
                // Whatever the steps reach must lead back to the object, since that is the container's item.
                let through = if through == DIRECTLY { DIRECTLY } else { self.open(object, through)? };
                self.steps(Some(object), locality, End::KeyPart, through)
            }
            Attribute::Member(member) => {
                for found in self.member(object, member, false, through)? {
                    let parts = self.change.references(found.text);
                    parts.into_iter().try_for_each(|part| self.key_part(part, found.through))?;
                }
                Ok(())
            }
        }
    }

    /// In a key, a container counts by its contents.
    pub fn key_part(&mut self, object: Slot, through: Slot) -> Result<(), Lost> {
        let layout = self.layout(object);
        let has_contents = layout.is_value || layout.is_record || self.form(object) != RecordForm::Plain;
        if has_contents { self.contents(object, through, 0) } else { Ok(()) }
    }

    /// Takes the object in full, and so on for the values and bare containers within it.
    pub fn contents(&mut self, object: Slot, through: Slot, depth: usize) -> Result<(), Lost> {
        Lost::DEEP.unless(depth < DEEPEST)?;
        let through = self.open(object, through)?;
        let mut parts = self.change.references(self.base.fields(object, self.when));
        if self.form(object) != RecordForm::Plain {
            self.items(object, WantedItems::All)?
                .iter()
                .for_each(|item| parts.extend(self.change.references(item.text)));
        }
        for part in parts {
            let layout = self.layout(part);
            if layout.is_value || self.form(part) != RecordForm::Plain && !layout.has_fields() {
                self.contents(part, through, depth + 1)?;
            }
        }
        Ok(())
    }
}
