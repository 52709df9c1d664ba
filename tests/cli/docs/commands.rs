//! Every command outside a `console` block has something that runs it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::runners::{CODE, RUNNERS, Runner};
use super::{Block, blocks, pages, prose};
use crate::support::{Scratch, embee, has, root};

const DATA: [&str; 4] = ["alloy", "json", "text", "toml"];
const TOOLS: [&str; 5] = ["cargo", "jcmd", "mvn", "npm", "pip"];

fn read(file: impl AsRef<Path>) -> String {
    fs::read_to_string(root().join(file)).unwrap()
}

fn quoted(page: &str) -> Vec<String> {
    prose(page).split('`').skip(1).step_by(2).map(str::to_owned).collect()
}

/// A tool with arguments, or one of the repository's scripts.
fn is_command(quoted: &str) -> bool {
    let program = quoted.split(' ').next().unwrap();
    let is_script = program.contains('/')
        && root().join(program).is_file()
        && Path::new(program)
            .extension()
            .is_none_or(|ending| ["py", "cjs", "c"].iter().any(|e| ending == *e));
    is_script || (TOOLS.contains(&program) && quoted != program)
}

fn has_runner(line: &str) -> bool {
    RUNNERS.iter().any(|(command, _)| command.lines().any(|known| known == line))
}

fn is_in_a_test(page: &str, block: &Block<'_>) -> bool {
    // The hooks' own tests take these out of the page, and run them.
    let is_extracted = ["README.md", "python-hook.md", "node-hook.md"].contains(&page)
        && match (block.language, block.lines.first()) {
            ("python", Some(&first)) => first == "import embee",
            ("js", Some(first)) => first.starts_with("import "),
            _ => false,
        };
    let has_block = |file: &&str| {
        let text = read(file);
        let mut theirs = text.lines().map(str::trim);
        let mut ours = block.lines.iter().filter(|line| !line.is_empty() && !has_runner(line));
        ours.all(|line| theirs.any(|other| other == line.trim()))
    };
    is_extracted || CODE.iter().any(has_block)
}

fn unaccounted_for(name: &str, page: &str) -> Vec<String> {
    let mut found: Vec<_> =
        quoted(page).into_iter().filter(|text| is_command(text) && !has_runner(text)).collect();
    for block in blocks(page) {
        match block.language {
            "sh" => {
                found.extend(block.lines.iter().filter(|line| !has_runner(line)).map(|&line| line.to_owned()))
            }
            language if language == "console" || DATA.contains(&language) || is_in_a_test(name, &block) => {}
            _ => found.push(block.lines.join("\n")),
        }
    }
    found
}

#[test]
fn something_runs_every_command_and_every_block_of_code() {
    let mut wrong = Vec::new();
    for page in pages() {
        let name = page.file_name().unwrap().to_string_lossy();
        wrong.extend(unaccounted_for(&name, &read(&page)).iter().map(|command| format!("{name}: {command}")));
    }
    assert!(wrong.is_empty(), "make each a `console` block, or add it to runners.rs:\n{}", wrong.join("\n"));
}

#[test]
fn a_new_command_is_noticed() {
    let page =
        "Use `cargo frob`.\n```sh\nscripts/package\nfrob\n```\n```rust\nfrob();\n```\n```\nbare\n```\n";
    assert_eq!(unaccounted_for("new.md", page), ["cargo frob", "frob", "frob();", "bare"]);
}

#[test]
fn each_runner_is_for_a_command_of_the_manual_and_runs_it() {
    let manual: String = pages().iter().map(read).collect();
    for (command, runner) in RUNNERS {
        assert!(manual.contains(command), "the manual no longer has {command}");
        match *runner {
            Runner::In(file, text) => assert!(read(file).contains(text), "{file} no longer runs {command}"),
            Runner::Here { needs, setup, changes, prints } if needs.iter().all(|program| has(program)) => {
                let script =
                    changes.iter().fold((*command).to_owned(), |text, (old, new)| text.replace(old, new));
                let enter = format!("set -e; ln -s '{0}/fixtures' '{0}/perf' .", root().display());
                Scratch::with(&[]).sh(&format!("{enter}\n{setup}\n{script}")).says(prints);
            }
            Runner::Here { .. } | Runner::OnDemand => {}
        }
    }
}

#[test]
fn the_subcommands_and_options_that_the_manual_names_exist() {
    let help = embee(&["--help"]).exits(0).stdout;
    let mut named = BTreeSet::new();
    for page in pages().iter().map(read) {
        let lines =
            blocks(&page).into_iter().filter(|block| block.language == "sh").flat_map(|block| block.lines);
        named.extend(lines.map(str::to_owned).chain(quoted(&page)).filter(|text| text.starts_with("embee ")));
    }
    for command in named {
        let mut words = command.split(' ').skip(1).take_while(|&word| word != "--");
        let subcommand = words.next().unwrap();
        assert!(help.contains(&format!("\n  {subcommand} ")), "{command}");
        for option in words.filter(|word| word.starts_with("--")) {
            embee(&[subcommand, "--help"]).says(&format!(" {option}"));
        }
    }
}
