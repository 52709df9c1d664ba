//! Drops the facts that the others imply.
//!
//! The solver decides that within a small scope. A fact wrongly dropped makes the specification
//! weaker, never wrong.

use std::time::Duration;

use embee_search::{Options, Request, Settings};
use embee_state::Deadline;

use crate::Fact;

const SCOPE: &str = "4 but 4 Int, exactly 4 String";
const TIME_FOR_A_FACT: Duration = Duration::from_secs(20);

/// Of facts that imply each other, the earlier stays.
pub fn without_implied(declarations: &str, mut facts: Vec<Fact>) -> Vec<Fact> {
    for position in (0..facts.len()).rev() {
        let fact = facts.remove(position);
        if !is_implied(declarations, &facts, &fact) {
            facts.insert(position, fact);
        }
    }
    crate::trial::with_distinct_names(facts)
}

/// Premises that nothing in the scope satisfies would imply anything, so they must have an instance
/// that puts the conclusion to the test.
fn is_implied(declarations: &str, premises: &[Fact], conclusion: &Fact) -> bool {
    let premises: String =
        premises.iter().map(|premise| format!("fact {{ {} }}\n", premise.formula)).collect();
    let Fact { formula, support, .. } = conclusion;
    let text = format!(
        "{declarations}\n{premises}\ncheck {{ {formula} }} for {SCOPE}\nrun {{ ({support}) > 0 }} for {SCOPE}"
    );
    let Ok(spec) = embee_spec::load_str("inferred.als", &text) else { return false };
    let options = Options { deadline: Deadline::after(Some(TIME_FOR_A_FACT)), ..Options::default() };
    let has_instance = |command| {
        let solved = embee_search::solve(
            &spec,
            &spec.commands[command],
            Request::default(),
            Settings { options, ..Settings::default() },
        );
        solved.ok().and_then(|solved| solved.instance.ok()).map(|instance| instance.is_some())
    };
    has_instance(0) == Some(false) && has_instance(1) == Some(true)
}
