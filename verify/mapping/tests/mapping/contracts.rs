//! Which argument a contract's parameter takes.

use embee_state::Deadline;

use crate::support::{dump_with, mapping};

/// The values of the parameters in the call `withdraw(day = 3, amount = 5)`, or the error.
fn bound(parameters: &str) -> String {
    let spec = format!("sig Account {{}} pred p[{parameters}] {{}}");
    let call =
        r#""event": "exit", "params": ["day", "amount"], "roots": {"this": @1, "day": 3, "amount": 5},"#;
    let mapping = mapping(&spec, "[[contract]]\nat = 'withdraw'\npred = 'p'");
    match mapping.map_call(dump_with(call, "Account {}"), 0, Deadline::NONE) {
        Ok(mapped) => {
            let cells = mapped.arguments.iter().flatten().flat_map(|argument| argument.value.cells());
            cells.map(|cell| mapped.state.universe.name(cell)).collect::<Vec<_>>().join(" ")
        }
        Err(error) => error.to_string(),
    }
}

#[test]
fn parameters_and_arguments_of_one_name_are_never_crossed() {
    assert_eq!(bound("a: Account, x, y: Int"), "Account#1 3 5");
    assert_eq!(bound("a: Account, amount: Int"), "Account#1 5");
    assert_eq!(bound("a: Account, amount, day: Int"), "Account#1 5 3");
    assert!(bound("a: Account, amount, n: Int").contains("unclear what `n` stands for"));
    assert!(bound("amount: Account").contains("bind = { amount = \"this\" }"));
}
