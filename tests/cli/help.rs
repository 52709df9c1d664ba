use crate::support::{Scratch, embee};

#[test]
fn completions_know_the_commands() {
    embee(&["completions", "bash"]).exits(0).says("check").says("--mapping");
}

#[test]
fn man_pages_are_printed_or_written() {
    embee(&["man"]).exits(0).says(".TH embee 1");
    let scratch = Scratch::with(&[]);
    scratch.embee(&["man", "-o", "pages"]).exits(0);
    assert!(scratch.read("pages/embee-check.1").contains("mapping"));
}

#[test]
fn every_command_has_an_example() {
    let help = embee(&["--help"]).exits(0).stdout;
    let listing = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    let first_lines = listing.lines().filter(|line| !line.starts_with("   "));
    for name in first_lines.filter_map(|line| line.split_whitespace().next()).filter(|&name| name != "help") {
        embee(&[name, "--help"]).exits(0).says("Example");
    }
}
