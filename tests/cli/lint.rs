use serde_json::json;

use crate::support::{Scratch, embee, root};

const STACK: &str = "sig Stack { var size: Int }
pred push[s: Stack] { s.size' = plus[s.size, 1] }
pred small { all s: Stack | s.size < 9 }";

#[test]
fn sound_specifications_are_clean() {
    let specs = ["fixtures/list/spec.als", "fixtures/mapping/library.als", "fixtures/locks/locks.als"];
    embee(&[&["lint"], &specs[..]].concat()).exits(0).says("clean: 3 specifications");
}

#[test]
fn every_format_has_the_name_the_place_and_the_fix() {
    let lint = |format| embee(&["lint", "fixtures/lint/orders.als", "--format", format]).exits(1);
    let fix = "(some o.total and o.total <= 100)";
    lint("text")
        .says("warning[absent-number]")
        .says("orders.als:3:35")
        .says(fix)
        .says("allow(absent-number)");
    let found = &lint("json").json()["findings"][0];
    assert_eq!(
        json!([found["lint"], found["start"]["line"], found["fixes"][0]["text"]]),
        json!(["absent-number", 3, fix])
    );
    let result = &lint("sarif").json()["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], "absent-number");
    assert_eq!(result["locations"][0]["physicalLocation"]["region"]["startColumn"], 35);
    assert_eq!(result["fixes"][0]["artifactChanges"][0]["replacements"][0]["insertedContent"]["text"], fix);
}

#[test]
fn what_a_check_refuses_without_a_state_is_never_clean() {
    for (spec, mapping, code, words) in [
        ("sig A { x, y: Int } fact { all a: A | a.x + a.y < 9 }", "", 2, "plus["),
        ("sig A { x: Int } fact { some A.y }", "", 2, "`y`"),
        ("sig A { x: Int } fact { some x }", "[field]\nA.y = 'z'", 2, "declares no field `y`"),
        ("sig A { x: Int } fact { some x }", "[field]\nA.x = 'this.z +'", 2, "a.toml:2"),
        ("sig A {} assert few { lone A }", "", 1, "0 errors and 1 warning"),
        ("sig A {} fact { some A } assert few { lone A }", "", 1, "warning[unchecked]"),
        ("var sig A {} fact { A in A' }", "", 1, "first 2 states only"),
        ("sig A {} pred few { lone A }", "", 1, "warning[unused-predicate]"),
        ("var sig A {} fact { lone A }", "", 1, "first state only"),
        ("var sig A {} fact { lone A } // embee: allow(unchecked)", "", 0, "clean"),
        ("sig A { x: Int } fact { some x }", "[field]\nA.x = 'max age'", 0, "clean"),
    ] {
        Scratch::with(&[("a.als", spec), ("a.toml", mapping)])
            .embee(&["lint", "a.als"])
            .exits(code)
            .says(words);
    }
}

#[test]
fn contracts_options_and_the_project_use_predicates() {
    let scratch =
        Scratch::with(&[("s.als", STACK), ("calls.toml", "[[contract]]\nat = 'push'\npred = 'push'")]);
    scratch.embee(&["lint", "s.als"]).exits(1).says("`push`").says("`small`");
    scratch.embee(&["lint", "s.als", "--mapping", "calls.toml", "--pred", "small"]).exits(0);
    let run = "[[run]]\nspec = 's.als'\nmapping = 'calls.toml'\npred = 'small'\ncommand = ['app']";
    scratch.write("embee.toml", run);
    scratch.embee(&["lint", "s.als"]).exits(0);
}

#[test]
fn a_shared_module_is_reported_once_and_its_users_count() {
    let user = "open parts fact { few }";
    let parts = "sig A { n: lone Int } pred few { all a: A | a.n < 9 }";
    let scratch = Scratch::with(&[("a.als", user), ("b.als", user), ("parts.als", parts)]);
    scratch.embee(&["lint", "a.als", "b.als", "parts.als"]).exits(1).says("0 errors and 1 warning in 3");
}

#[test]
fn a_missing_file_is_an_error_and_no_input_is_replaced() {
    let scratch = Scratch::with(&[("a.als", STACK), ("a.toml", "")]);
    let log = scratch.embee(&["lint", "none.als", "--format", "sarif"]).exits(2).says("cannot read").json();
    assert_eq!(log["runs"][0]["invocations"][0]["executionSuccessful"], false);
    for input in ["a.als", "a.toml"] {
        scratch.embee(&["lint", "a.als", "--output", input]).exits(2).says("is an input");
    }
}

#[test]
fn the_manual_lists_every_lint_and_its_recipes_are_the_tested_ones() {
    let read = |file: &str| std::fs::read_to_string(root().join(file)).unwrap();
    for lint in embee_spec::Lint::all() {
        assert!(read("docs/lint.md").contains(&format!("| `{}` |", lint.name())), "{}", lint.name());
    }
    let specs = ["fixtures/recipes/shop.als", "fixtures/recipes/history.als"];
    embee(&["lint", specs[0], specs[1]]).exits(0);
    let (page, tested) = (read("docs/recipes.md"), specs.map(read).concat());
    for block in page.split("```alloy\n").skip(1) {
        assert!(tested.contains(block.split("```").next().unwrap()), "{block}");
    }
}
