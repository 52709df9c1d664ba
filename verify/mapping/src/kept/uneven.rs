//! Notices when the last owner that has some step of an expression may have gone, while another lacks it.
//!
//! One state is refused for such a step, although no owner of that state need have changed.
//!
//! ```text
//! this.next.other    a.next has `other`, and b.next does not    when `a` leaves, the state only lacks it
//! ```

use foldhash::{HashMap, HashSet};

use crate::lookup::{Lookup, NameSite};

#[derive(Default)]
pub(super) struct UnevenSteps {
    /// The steps that some owner has lacked at some time.
    lacked: HashSet<NameSite>,
    /// Those of them that this change has found, each with whether it did so in the state after it.
    found: HashMap<NameSite, bool>,
}

impl UnevenSteps {
    /// `sign` is positive for the state after the change.
    pub fn note(&mut self, lookup: &Lookup, sign: i64) {
        if lookup.lack.is_some() || lookup.is_partial {
            self.lacked.insert(lookup.site);
        }
        if lookup.lack.is_none() && self.lacked.contains(&lookup.site) {
            *self.found.entry(lookup.site).or_default() |= sign > 0;
        }
    }

    /// Ends a change, and says whether the state may now only lack one of the steps.
    pub fn settle(&mut self) -> bool {
        self.found.drain().any(|(_, is_still_found)| !is_still_found)
    }
}
