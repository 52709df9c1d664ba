//! When a string in a program's data is a constant of the specification.
//!
//! A string may write the constant's words in a usual style: `InProgress` is also "in_progress",
//! "IN-PROGRESS" and "inProgress". Anything else is other data, so "A-" is not `A`, and "i_nprogress" is
//! nothing at all.
//!
//! Invariant: the answer depends only on the string and on the constant's name.

use crate::names;

/// A set of the styles `InProgress` as declared, `in_progress`, `IN_PROGRESS`, `In_Progress`,
/// `inProgress` and `In_progress`, each a bit in that order. A short word fits several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Styles(u8);

impl Styles {
    pub const ALL: Self = Self(0b11_1111);

    /// The style that most of the spellings have; of two such styles, the earlier.
    pub fn commonest(spellings: &[Self]) -> Self {
        let count = |style: &Self| spellings.iter().filter(|styles| styles.has(*style)).count();
        (0..6).rev().map(|bit| Self(1 << bit)).max_by_key(count).unwrap_or(Self::ALL)
    }

    pub fn has(self, style: Self) -> bool {
        self.0 & style.0 != 0
    }
}

/// `None` if the text does not spell the name.
pub(crate) fn styles(text: &str, name: &str) -> Option<Styles> {
    if text != name && !(names::is_alike(text, name) && has_same_words(text, name)) {
        return None;
    }
    let words = names::words(text);
    let is_lower = |word: &&str| !word.contains(char::is_uppercase);
    let is_upper = |word: &&str| !word.contains(char::is_lowercase);
    let is_title =
        |word: &&str| !word.starts_with(char::is_lowercase) && !word.chars().skip(1).any(char::is_uppercase);
    let Some((first, rest)) = words.split_first() else { return (text == name).then_some(Styles::ALL) };
    let fits = [
        text == name,
        words.iter().all(is_lower),
        words.iter().all(is_upper),
        words.iter().all(is_title),
        is_lower(first) && rest.iter().all(is_title),
        is_title(first) && rest.iter().all(is_lower),
    ];
    let bits = fits.iter().rev().fold(0, |bits, &fits| bits << 1 | u8::from(fits));
    (bits != 0).then_some(Styles(bits))
}

/// Whether each separator of the text stands alone between two words of the name.
fn has_same_words(text: &str, name: &str) -> bool {
    let ends = |words: Vec<&str>| -> Vec<usize> {
        let lengths = words.into_iter().map(|word| word.chars().count());
        lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length) + length)).collect()
    };
    let parts: Vec<_> = text.split(['_', '-']).collect();
    let allowed = ends(names::words(name));
    !text.contains('#')
        && parts.iter().all(|part| !part.is_empty())
        && ends(parts).iter().all(|end| allowed.contains(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_usual_styles_spell_a_name() {
        for text in ["InProgress", "in_progress", "IN-PROGRESS", "inProgress", "inprogress", "In-progress"] {
            assert!(styles(text, "InProgress").is_some(), "{text}");
        }
        for text in ["i_nprogress", "in__progress", "_in_progress", "#inprogress", "iNpROGRESS", "in"] {
            assert!(styles(text, "InProgress").is_none(), "{text}");
        }
        assert!(styles("A-", "A").is_none() && styles("http-2", "HTTP2").is_some());
    }
}
