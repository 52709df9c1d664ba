//! Keeps the manual true: its commands run, and its links lead somewhere.

mod commands;
mod runners;
mod transcripts;

use std::fs;
use std::path::PathBuf;

use crate::support::root;

struct Block<'a> {
    language: &'a str,
    lines: Vec<&'a str>,
}

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .chain([root().join("README.md")])
        .collect()
}

fn blocks(page: &str) -> Vec<Block<'_>> {
    let fenced = page.split("```").skip(1).step_by(2).map(str::lines);
    fenced
        .map(|mut lines| Block { language: lines.next().unwrap_or_default(), lines: lines.collect() })
        .collect()
}

/// What is outside the blocks, on one line.
fn prose(page: &str) -> String {
    page.split("```").step_by(2).collect::<String>().replace('\n', " ")
}

#[test]
fn every_link_leads_to_a_file_and_the_readme_lists_every_page() {
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    let mut wrong = Vec::new();
    for page in pages() {
        let (name, text) = (page.file_name().unwrap().to_string_lossy(), fs::read_to_string(&page).unwrap());
        wrong.extend(
            (name != "README.md" && !readme.contains(&format!("docs/{name}")))
                .then(|| format!("the README does not list {name}")),
        );
        let prose: String = prose(&text).split('`').step_by(2).collect();
        let targets = prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        let broken =
            targets.filter(|target| !target.contains("://") && !page.with_file_name(target).exists());
        wrong.extend(broken.map(|target| format!("{name} links to {target}")));
    }
    assert_eq!(wrong, Vec::<String>::new());
}
