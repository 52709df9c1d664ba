//! Runs every `console` block of the manual, and compares what it prints. `...` stands for any text.

use std::fs;
use std::path::Path;

use super::{blocks, pages};
use crate::support::{Scratch, has, root};

const RUNTIMES: [&str; 8] = ["java", "javac", "python3", "node", "gdb", "gcc", "g++", "rustc"];
const SEPARATOR: &str = "@@ next command @@\n";

struct Example {
    command: String,
    expected: String,
}

fn examples(page: &str) -> Vec<Example> {
    let mut examples: Vec<Example> = Vec::new();
    let transcripts = blocks(page).into_iter().filter(|block| block.language == "console");
    for line in transcripts.flat_map(|block| block.lines) {
        match (line.strip_prefix("$ "), examples.last_mut()) {
            (Some(command), _) => {
                examples.push(Example { command: command.to_owned(), expected: String::new() })
            }
            (None, Some(last)) if last.command.ends_with('\\') => last.command += &format!("\n{line}"),
            (None, Some(last)) => last.expected += &format!("{line}\n"),
            (None, None) => panic!("output before any command: {line}"),
        }
    }
    examples
}

fn matches(expected: &str, printed: &str) -> bool {
    let tidy = |text: &str| {
        text.lines().map(|line| format!("{}\n", line.trim_end())).collect::<String>().trim_end().to_owned()
            + "\n"
    };
    let (expected, printed) = (tidy(expected), tidy(printed));
    // A line that is only `...` may also stand for no lines.
    let expected = expected
        .split_inclusive('\n')
        .map(|line| if line.trim() == "..." { "..." } else { line })
        .collect::<String>();
    let mut pieces = expected.split("...").collect::<Vec<_>>().into_iter();
    let (first, last) = (pieces.next().unwrap(), pieces.next_back());
    let rest = printed
        .strip_prefix(first)
        .and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)));
    rest.is_some_and(|rest| last.map_or(rest.is_empty(), |last| rest.ends_with(last)))
}

/// A page's commands run in one shell, on a copy of the fixtures.
fn mismatches(page: &Path) -> Vec<String> {
    let examples = examples(&fs::read_to_string(page).unwrap());
    let is_used = |runtime: &&str| {
        examples.iter().any(|example| example.command.split_whitespace().any(|word| word == *runtime))
    };
    let needs_gdb = ["gcc", "g++", "rustc"].iter().any(is_used);
    if examples.is_empty() || !RUNTIMES.into_iter().filter(is_used).chain(needs_gdb.then_some("gdb")).all(has)
    {
        return Vec::new();
    }
    let separated = examples
        .iter()
        .map(|example| format!("{}\nstatus=$?; printf '{SEPARATOR}'; (exit $status)\n", example.command));
    let setup =
        format!("mkdir target; cp -R '{}' .; exec 2>&1 </dev/null\n", root().join("fixtures").display());
    let printed = Scratch::with(&[]).sh(&(setup + &separated.collect::<String>())).stdout;
    let outputs = printed.split(SEPARATOR).chain(std::iter::repeat("(did not run)"));
    let wrong =
        examples.iter().zip(outputs).filter(|(example, printed)| !matches(&example.expected, printed));
    wrong
        .map(|(example, printed)| {
            format!(
                "{}\n$ {}\n--- expected\n{}--- printed\n{printed}",
                page.display(),
                example.command,
                example.expected
            )
        })
        .collect()
}

#[test]
fn every_command_prints_what_the_manual_shows() {
    let only = std::env::var("EMBEE_TEST_PAGE").unwrap_or_default();
    let wrong: Vec<_> = pages()
        .iter()
        .filter(|page| page.to_string_lossy().contains(&only))
        .flat_map(|page| mismatches(page))
        .collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn dots_stand_for_any_text_and_nothing_else_does() {
    assert!(
        matches("a\n...\nd\n", "a\nb\nc\nd\n")
            && matches("a\n...\nb\n", "a\nb\n")
            && matches("took ... ms\n", "took 3 ms\n")
    );
    assert!(!matches("a\n", "a\nb\n") && !matches("a\n...\nc\n", "a\nb\n") && !matches("", "noise\n"));
}
