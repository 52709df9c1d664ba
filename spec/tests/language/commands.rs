//! Ranges as scopes, and chains of commands.

use embee_spec::CommandKind;

use crate::{refusal, spec};

const SIGS: &str = "open util/ordering[T] sig A, B, T {} sig C extends A {} pred p {} assert q {}\n";

#[test]
fn a_range_becomes_the_size_that_settles_the_verdict() {
    for (command, sizes) in [
        ("run p for 3 but 2..5 A", &[(2, false)][..]),
        ("run p for 3 but exactly 2.. A", &[(2, true)]),
        ("run p for 3 but 2:3 A", &[(2, false)]),
        ("check q for 3 but 2..5 A", &[(5, false)]),
        ("check q for 1..10:2 A", &[(9, false)]),
        ("check q for 3 but 1..10:2 A, 2..4 B", &[(5, false), (4, false)]),
        ("check q for 3 but 1.. A, 2..4 B", &[(3, false), (4, false)]),
        ("check q for 3 but exactly 2..3:2 A", &[(2, true)]),
        ("check q for 3 but 2..2 A", &[(2, true)]),
    ] {
        let scope = &spec(&format!("{SIGS}{command}")).commands[0].scope;
        let found: Vec<_> = scope.sigs.iter().map(|size| (size.count, size.exact)).collect();
        assert_eq!((&found[..], &scope.unsupported), (sizes, &None), "{command}");
    }
}

#[test]
fn a_command_that_needs_several_searches_loads_and_says_so() {
    for (command, words) in [
        ("check q for 3 but exactly 2..5 A", "range of sizes"),
        ("check q for 3 but 2.. A", "range of sizes"),
        ("check q for 3 but 2..5 T", "range of sizes"),
        ("check q for 3 but 1..2 C", "range of sizes"),
        ("check q for 3 but exactly 1..2 String", "range of sizes"),
        ("run p for 1..9:2 steps", "increment"),
        ("run p => check q", "chained"),
    ] {
        let reason = spec(&format!("{SIGS}{command}")).commands.remove(0).scope.unsupported;
        assert!(reason.is_some_and(|reason| reason.message.contains(words)), "{command}");
    }
}

#[test]
fn a_chain_is_one_command_named_by_its_last() {
    let spec = spec(&format!("{SIGS} run p for 2 => run {{}} implies check q for 3 expect 0 run {{}}"));
    let commands: Vec<_> = spec.commands.iter().map(|command| (&*command.label, command.kind)).collect();
    assert_eq!(commands, [("q", CommandKind::Check), ("run$2", CommandKind::Run)]);
    assert!(spec.commands[1].scope.unsupported.is_none());
}

#[test]
fn faulty_ranges_and_chains_are_refused() {
    for (command, words) in [
        ("run missing => check q", "`missing`"),
        ("check q for 5..2 A", "ends before it starts"),
        ("check q for 1..5:0 A", "at least 1"),
        ("run p for 3..5 Int", "cannot have a range"),
    ] {
        assert!(refusal(&format!("{SIGS}{command}")).to_string().contains(words), "{command}");
    }
    assert!(spec(SIGS).parse_scope("2..5 A").unwrap_err().to_string().contains("outside a command"));
}
