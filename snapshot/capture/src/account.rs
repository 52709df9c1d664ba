//! Which methods a run watched, and what became of each.

use std::collections::BTreeMap;

use serde::Deserialize;

/// The methods that some breakpoints stand for, in all processes together.
///
/// Each method is in exactly one of [`Self::hit`], [`Self::never_hit`] and [`Self::unwatchable`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct CaptureAccount {
    /// Every watched method, with 0 if it was never hit.
    hit: BTreeMap<String, u64>,
    unwatchable: BTreeMap<String, String>,
    skipped: u64,
}

impl CaptureAccount {
    /// The methods that were hit, by name, each with its number of hits.
    pub fn hit(&self) -> impl Iterator<Item = (&str, u64)> {
        self.watched().filter(|&(_, hits)| hits > 0)
    }

    /// The methods that were watched, and that the program did not call from outside.
    pub fn never_hit(&self) -> impl Iterator<Item = &str> {
        self.watched().filter(|&(_, hits)| hits == 0).map(|(method, _)| method)
    }

    /// The methods whose calls some process could not see, each with the reason.
    pub fn unwatchable(&self) -> impl Iterator<Item = (&str, &str)> {
        self.unwatchable.iter().map(|(method, reason)| (method.as_str(), reason.as_str()))
    }

    /// How many hits gave no dump because another thread was inside a call on the same object.
    pub fn skipped(&self) -> u64 {
        self.skipped
    }

    pub(crate) fn note_unwatchable(&mut self, name: String, reason: &str) {
        self.unwatchable.insert(name, reason.to_owned());
    }

    /// Adds the account of another process or breakpoint.
    pub(crate) fn merge(&mut self, other: &Self) {
        for (method, hits) in &other.hit {
            let total = self.hit.entry(method.clone()).or_default();
            *total = total.saturating_add(*hits);
        }
        self.unwatchable.extend(other.unwatchable.clone());
        self.skipped = self.skipped.saturating_add(other.skipped);
    }

    fn watched(&self) -> impl Iterator<Item = (&str, u64)> {
        let all = self.hit.iter().map(|(method, &hits)| (method.as_str(), hits));
        all.filter(|(method, _)| !self.unwatchable.contains_key(*method))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn processes_add_up_and_each_method_is_listed_once() {
        let account = |json| serde_json::from_str::<CaptureAccount>(json).unwrap();
        let mut total = account(r#"{"hit": {"put": 2, "get": 0, "clear": 0, "update": 1}, "skipped": 1}"#);
        total.merge(&account(r#"{"hit": {"put": 1, "get": 4}, "unwatchable": {"update": "inlined"}}"#));
        assert_eq!(total.hit().collect::<Vec<_>>(), [("get", 4), ("put", 3)]);
        assert_eq!(total.never_hit().collect::<Vec<_>>(), ["clear"]);
        assert_eq!(total.unwatchable().collect::<Vec<_>>(), [("update", "inlined")]);
        assert_eq!(total.skipped(), 1);
    }
}
