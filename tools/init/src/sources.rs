//! The names of classes in a project's sources.
//!
//! A pattern finds them, and not a parser. A wrong name costs little, since it is only a breakpoint that is
//! never hit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;
use walkdir::{DirEntry, WalkDir};

/// Each candidate slows the first run of the tests.
const MAX_CANDIDATES: usize = 60;
/// Larger files are generated.
const MAX_FILE_BYTES: u64 = 1 << 20;
const SOURCES: [&str; 13] =
    ["py", "java", "js", "mjs", "cjs", "ts", "mts", "tsx", "rs", "cpp", "cc", "hpp", "h"];
const NOT_THE_PROJECTS: [&str; 6] = ["node_modules", "site-packages", "target", "build", "dist", "vendor"];

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(?:class|struct) +([A-Z][A-Za-z0-9_]*)"));
/// A constructor's call, or a factory's: `Cache(`, `Cache<>(`, `Cache.of(`, `Cache::new(`.
static USE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b([A-Z][A-Za-z0-9_]*)(?:<[^()\n]*>|(?:\.|::)\w+)?\("));
static TEST_PATH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(^|[/\\_.-])(tests?|specs?|conftest)([/\\_.-]|$)|[a-z]Tests?\.java$"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// The classes that the project defines outside its tests, those that the tests use most first. If it defines
/// none, it tests an installed library, and they are the classes that its tests use.
pub fn candidates(folder: &Path) -> Vec<String> {
    let (mut defined, mut defined_in_tests) = (BTreeSet::new(), BTreeSet::new());
    let mut uses: BTreeMap<String, usize> = BTreeMap::new();
    let entries = WalkDir::new(folder).into_iter().filter_entry(|entry| entry.depth() == 0 || is_own(entry));
    for entry in entries.flatten().filter(is_source) {
        let Ok(text) = std::fs::read(entry.path()) else { continue };
        let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        let is_test = TEST_PATH.is_match(path.as_os_str().as_encoded_bytes());
        if is_test { &mut defined_in_tests } else { &mut defined }.extend(names(&DEFINITION, &text));
        // A use outside the tests counts too, but for less.
        names(&USE, &text).for_each(|name| *uses.entry(name).or_default() += if is_test { 10 } else { 1 });
    }
    let mut found: Vec<_> = match defined.is_empty() {
        true => uses.keys().filter(|name| !defined_in_tests.contains(*name)).cloned().collect(),
        false => defined.into_iter().collect(),
    };
    found.retain(|name| !["Error", "Exception", "Warning"].iter().any(|ending| name.ends_with(ending)));
    found.sort_by_key(|name| std::cmp::Reverse(uses.get(name).copied()));
    found.truncate(MAX_CANDIDATES);
    found
}

fn names<'a>(pattern: &'a Regex, text: &'a [u8]) -> impl Iterator<Item = String> + 'a {
    pattern.captures_iter(text).map(|found| String::from_utf8_lossy(&found[1]).into_owned())
}

fn is_own(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_environment = entry.file_type().is_dir() && entry.path().join("pyvenv.cfg").exists();
    !name.starts_with('.') && !NOT_THE_PROJECTS.contains(&&*name) && !is_environment
}

fn is_source(entry: &DirEntry) -> bool {
    entry.path().extension().is_some_and(|ending| SOURCES.iter().any(|source| ending == *source))
        && entry.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found_in(files: &[(&str, &str)]) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        candidates(folder.path())
    }

    #[test]
    fn the_projects_own_classes_come_in_the_order_of_their_use() {
        let files = [
            ("app/shop.py", "class Line: ...\nclass Shop: ...\nclass SoldOutError(Exception): ..."),
            ("tests/test_shop.py", "class Fake: ...\nShop(); Decimal(1)"),
            ("env/pyvenv.cfg", ""),
            ("env/lib.py", "class Other: ..."),
            ("node_modules/a/b.js", "class Far {}"),
        ];
        assert_eq!(found_in(&files), ["Shop", "Line"]);
    }

    #[test]
    fn tests_alone_give_the_classes_that_they_use() {
        assert_eq!(found_in(&[("CacheTest.java", "class CacheTest { Object c = new Lru<>(3); }")]), ["Lru"]);
    }
}
