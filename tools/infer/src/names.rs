//! Alloy names that the default mapping takes back to the program's.

use std::collections::BTreeSet;

use embee_mapping::{folded, segments};

/// The part of a type's name that a signature must match. An anonymous `Tree$1` is no `Tree`.
pub fn last_part(type_name: &str) -> &str {
    segments(type_name).pop().unwrap_or(type_name)
}

pub fn capitalised(name: &str) -> String {
    let words = name.split(['_', '#']).flat_map(|word| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters)
    });
    words.collect()
}

/// The front end says what is a name, so there is no second list of keywords.
fn is_declarable(name: &str) -> bool {
    let is_word =
        name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_word && embee_spec::load_str("name.als", &format!("sig {name} {{}}")).is_ok()
}

/// The name itself where Alloy allows it, or else one that matches it loosely.
pub fn spelled(name: &str) -> Option<String> {
    let bare = name.trim_start_matches(['_', '#']);
    [bare.to_owned(), format!("{bare}_")].into_iter().find(|candidate| is_declarable(candidate))
}

#[derive(Clone, Default)]
pub struct Taken(BTreeSet<String>);

impl Taken {
    pub fn claim(&mut self, name: &str) -> bool {
        self.0.insert(folded(name).collect())
    }

    /// A name for something that the program has no name for. It matches no type, even loosely.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let base = spelled(wanted).unwrap_or_else(|| "Thing".to_owned());
        let numbered = (2..).map(|number| format!("{base}{number}"));
        std::iter::once(base.clone()).chain(numbered).find(|name| self.claim(name)).unwrap_or(base)
    }
}
