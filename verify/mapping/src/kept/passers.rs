//! Recognises a change that only brings and drops objects which the mapping cannot see, such as a getter's iterator.
//!
//! Invariant: such a change adds and removes no tuple. No lasting record was rewritten, so none leads to those
//! objects, and only a rule that looks over the whole heap could meet them. Each such rule is ruled out here.

use embee_heap::kept::{Base, ReachChange, RecordForm, Slot, When};

use super::layouts::Layouts;

/// `layouts` are by [`When`].
pub(super) fn has_only_passers(base: &Base, step: &ReachChange, layouts: [&Layouts; 2]) -> bool {
    let pass = |objects: &[Slot], when: When| {
        let layouts = layouts[when as usize];
        let is_unseen = |&object: &Slot| {
            let layout = layouts.get(base.layout(object, when));
            let is_asked =
                !layout.tops.is_empty() || layout.supplies || layout.is_in_whole_type || layout.may_be_value;
            let bears_on_others =
                !(layout.limits.is_empty() && layout.backward.is_empty() && layout.watched.is_empty());
            // The key of an entry may be a watched name.
            let may_be_watched = !layouts.watches.is_empty() && base.form(object, when) == RecordForm::Map;
            !is_asked && !bears_on_others && !may_be_watched
        };
        // Any list may make a record a repeat.
        layouts.listed_types.is_empty()
            && layouts.watches.iter().all(|watch| !watch.fits_roots)
            && objects.iter().all(is_unseen)
    };
    step.changed.is_empty()
        && step.changed_statics.is_empty()
        && pass(&step.left, When::Before)
        && pass(&step.entered, When::After)
}
