//! Drops the facts that the others imply.
//!
//! The solver decides that within a small scope. A fact wrongly dropped makes the specification
//! weaker, never wrong.

use std::time::Duration;

use embee_search::{SatOptions, SearchSettings, SolveRequest};
use embee_state::Deadline;

use crate::InferredFact;
use crate::candidates::FactKind;
use crate::schema::Schema;

const SCOPE: &str = "4 but 4 Int, exactly 4 String";
/// Past this size the fact is kept. A size gives the same draft on every machine, where a time would not.
const MAX_CIRCUIT: usize = 300_000;
const TIME_FOR_ALL: Duration = Duration::from_secs(120);

/// Of facts that imply each other, the earlier stays.
pub fn without_implied(schema: &Schema, mut facts: Vec<InferredFact>) -> Vec<InferredFact> {
    let deadline = Deadline::after(Some(TIME_FOR_ALL));
    for position in (0..facts.len()).rev() {
        let fact = facts.remove(position);
        if fact.kind == FactKind::Arithmetic || !is_implied(schema, &facts, &fact, deadline) {
            facts.insert(position, fact);
        }
    }
    crate::trial::with_distinct_names(facts)
}

/// Premises that nothing in the scope satisfies would imply anything, so they must have an instance
/// that puts the conclusion to the test.
fn is_implied(
    schema: &Schema,
    others: &[InferredFact],
    conclusion: &InferredFact,
    deadline: Deadline,
) -> bool {
    // The solver gets only the facts that share a field with this one, and only the fields of those.
    let is_field = |word: &&str| schema.fields.iter().any(|field| field.name == *word);
    let mut fields: Vec<_> = conclusion.words().filter(is_field).collect();
    // A field's inverse counts as the field.
    let is_inverse = |fact: &&InferredFact| {
        fact.kind == FactKind::Inverse && fact.words().any(|word| fields.contains(&word))
    };
    let inverses: Vec<_> =
        others.iter().filter(is_inverse).flat_map(InferredFact::words).filter(is_field).collect();
    fields.extend(inverses);
    let is_related = |fact: &&InferredFact| {
        fact.kind != FactKind::Arithmetic && fact.words().any(|word| fields.contains(&word))
    };
    let premises: Vec<_> = others.iter().filter(is_related).collect();
    let mut schema = schema.for_search();
    schema.keep_only(premises.iter().copied().chain([conclusion]));
    let declarations = schema.text();
    let premises: String =
        premises.iter().map(|premise| format!("fact {{ {} }}\n", premise.formula)).collect();
    let InferredFact { formula, support, .. } = conclusion;
    let text = format!(
        "{declarations}\n{premises}\ncheck {{ {formula} }} for {SCOPE}\nrun {{ ({support}) > 0 }} for {SCOPE}"
    );
    let Ok(spec) = embee_spec::load_str("inferred.als", &text) else { return false };
    let options = SatOptions { deadline, max_circuit: MAX_CIRCUIT };
    let has_instance = |command| {
        let solved = embee_search::solve(
            &spec,
            &spec.commands[command],
            SolveRequest::default(),
            SearchSettings { options, ..SearchSettings::default() },
        );
        solved.ok().and_then(|solved| solved.instance.ok()).map(|instance| instance.is_some())
    };
    has_instance(0) == Some(false) && has_instance(1) == Some(true)
}
