//! Matches the names in a specification or a mapping with the names in a program.
//!
//! Case and the characters `_`, `#` and `-` are ignored, but an exact spelling always wins. Two equally good
//! matches are reported as ambiguous, and neither is chosen.
//!
//! ```text
//! userId    matches the fields user_id and #userId
//! Node      matches the types demo.List$Node and main::Node<T>, but not TreeNode
//! ```

/// What is left of a name when case, `_`, `#` and `-` are ignored.
pub fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !matches!(c, '_' | '#' | '-')).flat_map(char::to_lowercase)
}

pub fn is_alike(a: &str, b: &str) -> bool {
    folded(a).eq(folded(b))
}

/// The words of a name: `HTTPServer_v2` has `HTTP`, `Server`, `v` and `2`.
pub(crate) fn words(name: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for part in name.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()) {
        let letters: Vec<_> = part.char_indices().collect();
        let mut start = 0;
        for (index, pair) in letters.windows(2).enumerate() {
            let ((_, before), (place, here)) = (pair[0], pair[1]);
            let starts_word = letters.get(index + 2).is_some_and(|(_, after)| after.is_lowercase());
            let is_hump = here.is_uppercase() && (before.is_lowercase() || starts_word);
            if is_hump || before.is_numeric() != here.is_numeric() {
                found.push(&part[start..place]);
                start = place;
            }
        }
        found.push(&part[start..]);
    }
    found
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '$'))
}

/// Python stores `__items` of the class `Stack` as `_Stack__items`.
fn unmangled(name: &str) -> Option<&str> {
    let (class, member) = name.strip_prefix('_')?.split_once("__")?;
    (!class.is_empty() && !member.is_empty()).then_some(member)
}

/// Whether a member of this name could be the one that is wanted.
pub(crate) fn fits_member(name: &str, wanted: &str) -> bool {
    is_alike(name, wanted) || unmangled(name).is_some_and(|name| is_alike(name, wanted))
}

/// The places of the members that fit `wanted` best. More than one means that it is ambiguous.
pub(crate) fn best_members(wanted: &str, members: &[&str]) -> Vec<usize> {
    let bare = |name: &'_ str| name.trim_start_matches(['_', '#']).to_owned();
    let tests: [&dyn Fn(&str) -> bool; 4] = [
        &|name| name == wanted,
        &|name| is_alike(name, wanted) && bare(name) == bare(wanted),
        &|name| is_alike(name, wanted),
        &|name| unmangled(name).is_some_and(|name| is_alike(name, wanted)),
    ];
    let fitting = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..members.len()).filter(|&place| test(members[place])).collect()
    };
    tests.into_iter().map(fitting).find(|places| !places.is_empty()).unwrap_or_default()
}

/// The parts of a type's name, without its type arguments.
pub fn segments(name: &str) -> Vec<&str> {
    let keywords = ["struct ", "class ", "union ", "enum "];
    let name = keywords.iter().find_map(|keyword| name.strip_prefix(keyword)).unwrap_or(name);
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (place, c) in name.char_indices() {
        if depth == 0 && matches!(c, '.' | '$' | ':' | '/' | '<') {
            parts.push(&name[start..place]);
            start = place + 1;
        }
        if c == '<' {
            depth += 1;
        } else if c == '>' && depth > 0 {
            depth -= 1;
            start = place + 1;
        }
    }
    if depth == 0 {
        parts.push(&name[start..]);
    }
    parts.retain(|part| !part.is_empty());
    parts
}

/// A type's name without its package, outer classes or type arguments.
pub fn simple_name(name: &str) -> &str {
    let parts = segments(name);
    let last = parts.iter().rev().find(|part| is_identifier(part.trim_end_matches("[]")));
    last.or(parts.last()).copied().unwrap_or(name)
}

/// Whether the type's name ends with the pattern, in whole parts.
pub(crate) fn type_fits(name: &str, pattern: &str, loosely: bool) -> bool {
    if pattern.contains('<') {
        return name.strip_suffix(pattern).is_some_and(|rest| rest.is_empty() || rest.ends_with([':', '.']));
    }
    let (parts, wanted) = (segments(name), segments(pattern));
    let mut pairs = parts.iter().rev().zip(wanted.iter().rev());
    (1..=parts.len()).contains(&wanted.len())
        && pairs.all(|(part, wanted)| part == wanted || loosely && is_alike(part, wanted))
}

/// Whether the name lies in the namespace of a language's own library.
pub(crate) fn is_standard(name: &str) -> bool {
    const PREFIXES: [&str; 11] = [
        "java.",
        "javax.",
        "jdk.",
        "sun.",
        "com.sun.",
        "builtins.",
        "collections.",
        "std::",
        "alloc::",
        "core::",
        "hashbrown::",
    ];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// `` `a`, `b` and 3 more ``.
pub(crate) fn listing<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 12;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(SHOWN).map(|name| format!("`{}`", name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A hint for a name that is not among `known`, which `plural` describes.
pub(crate) fn suggestion(name: &str, known: &[&str], plural: &str) -> String {
    match embee_spec::nearest(name, known.iter().copied()) {
        _ if known.is_empty() => format!("there are no {plural}"),
        near if near.is_empty() => format!("the {plural} are {}", listing(known)),
        near => format!("did you mean {}?", listing(near).replace("`, `", "` or `")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_simple_name_drops_packages_and_type_arguments() {
        for name in [
            "demo.List$Node",
            "main::Node<alloc::string::String>",
            "ns::Tree<int, std::less<int> >::Node",
            "__main__.f.<locals>.Node",
            "struct Node",
        ] {
            assert_eq!(simple_name(name), "Node", "{name}");
        }
        assert_eq!(simple_name("demo.List$Node[][]"), "Node[][]");
    }

    #[test]
    fn a_pattern_fits_whole_parts_at_the_end() {
        assert!(type_fits("java.util.LinkedHashMap$Entry", "LinkedHashMap/Entry", false));
        assert!(!type_fits("java.util.LinkedHashMap$Entry", "HashMap/Entry", false));
        assert!(!type_fits("demo.Node[]", "Node", true));
        assert!(type_fits("task_list", "TaskList", true));
    }

    #[test]
    fn the_closest_spelling_of_a_member_wins() {
        assert_eq!(best_members("size", &["_size", "size"]), [1]);
        assert_eq!(best_members("size", &["SIZE", "#size"]), [1]);
        assert_eq!(best_members("items", &["_Stack__items"]), [0]);
        assert_eq!(best_members("userid", &["userId", "user_id"]), [0, 1]);
    }
}
