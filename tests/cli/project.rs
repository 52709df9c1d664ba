//! `embee.toml` holds the arguments of a bare `embee check` or `embee run`.

use crate::support::{Scratch, has};

fn project(tables: &str) -> Scratch {
    Scratch::with(&[
        ("embee.toml", tables),
        ("s.als", "sig Stack { n: Int } fact NotNegative { all s: Stack | s.n >= 0 }"),
        ("good.json", r#"{"Stack": [{"n": 1}]}"#),
        ("data/bad.json", r#"{"Stack": [{"n": -1}]}"#),
        ("p.py", "class Stack:\n    def pop(self): self.n = -1\nStack().pop()\n"),
    ])
}

#[test]
fn every_table_is_done_from_any_folder_below_and_the_worst_verdict_counts() {
    let scratch = project(
        "[[check]]\nspec = 's.als'\ndumps = 'data'\n[[check]]\nspec = 's.als'\ndumps = ['good.json']",
    );
    scratch.sh("cd data && embee check").exits(1).says("NotNegative is false").says("conforms: 1 dump");
    scratch.embee(&["run"]).exits(2).says("has no `[[run]]` table");
    scratch.embee(&["check", "s.als"]).exits(2).says("<DUMP>");
}

#[test]
fn options_on_the_command_line_are_added() {
    let scratch = project("[[check]]\nspec = 's.als'\ndumps = 'data'");
    assert_eq!(scratch.embee(&["check", "--format", "json"]).exits(1).json()["verdict"], "violation");
    scratch.embee(&["check", "--output", "embee.toml"]).exits(2).says("is an input");
}

#[test]
fn a_wrong_key_is_shown_in_the_file() {
    let scratch = project("[[check]]\nspec = 's.als'\ndumps = 'data'\nstrikt = true");
    scratch.embee(&["check"]).exits(2).says("embee.toml:4:1").says("did you mean `strict`?");
}

#[test]
fn a_run_table_starts_its_program() {
    if has("python3") {
        let table = "[[run]]\nspec = 's.als'\nbreak = ['Stack.pop']\ncommand = ['python3', '-B', 'p.py']\n";
        project(&table.repeat(2)).embee(&["run"]).exits(1).says("NotNegative is false");
    }
}
