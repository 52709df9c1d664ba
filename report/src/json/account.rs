//! A capture's account of the methods that it watched, as a member of the report.

use std::collections::{BTreeMap, BTreeSet};

use embee_session::MethodAccount;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WireAccount {
    hit: BTreeMap<String, u64>,
    never_hit: BTreeSet<String>,
    unwatchable: BTreeMap<String, String>,
    skipped: u64,
}

impl WireAccount {
    pub fn new(account: &MethodAccount) -> Option<Self> {
        let MethodAccount { hit, never_hit, unwatchable, skipped } = account.clone();
        (!account.is_empty()).then_some(Self { hit, never_hit, unwatchable, skipped })
    }

    /// Adds another run's account. Each method stays in just one list.
    pub fn absorb(&mut self, other: Self) {
        for (method, hits) in other.hit {
            let total = self.hit.entry(method).or_default();
            *total = total.saturating_add(hits);
        }
        self.never_hit.extend(other.never_hit);
        self.unwatchable.extend(other.unwatchable);
        self.skipped = self.skipped.saturating_add(other.skipped);
        self.hit.retain(|method, _| !self.unwatchable.contains_key(method));
        self.never_hit
            .retain(|method| !self.hit.contains_key(method) && !self.unwatchable.contains_key(method));
    }
}
