//! Formats values for reports. Long strings and large sets are cut short.

use embee_state::{Answer, Relation, StateValue, Universe};

const MAX_VALUE_CHARS: usize = 60;
const MAX_TUPLES: usize = 4;

/// Variables as the user named them, each with its value as reports print it.
pub type Witness = Vec<(String, String)>;

pub fn shortened(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text.to_owned(),
    }
}

pub fn string(text: &str) -> String {
    format!("{:?}", shortened(text, MAX_VALUE_CHARS))
}

pub fn value(universe: &Universe, value: StateValue) -> String {
    match universe.as_string(value) {
        Some(text) => string(&text),
        None if value.is_number() => shortened(&universe.name(value), MAX_VALUE_CHARS),
        None => match universe.keyed_name(value) {
            Some(name) => shortened(&name, 2 * MAX_VALUE_CHARS),
            None => universe.name(value),
        },
    }
}

pub fn tuple(universe: &Universe, tuple: &[StateValue]) -> String {
    tuple.iter().map(|&item| value(universe, item)).collect::<Vec<_>>().join(" -> ")
}

pub fn relation(universe: &Universe, relation: &Relation) -> String {
    let shown: Vec<_> = first_tuples(relation, MAX_TUPLES).iter().map(|row| tuple(universe, row)).collect();
    match (shown.len(), relation.len() - shown.len()) {
        (0, _) => "none".to_owned(),
        (1, _) => shown.concat(),
        (_, 0) => format!("{{{}}}", shown.join(", ")),
        (_, more) => format!("{{{}, and {more} more}}", shown.join(", ")),
    }
}

pub fn answer(universe: &Universe, answer: &Answer) -> String {
    match answer {
        Answer::Bool(truth) => truth.to_string(),
        Answer::Int(number) => shortened(&number.to_string(), MAX_VALUE_CHARS),
        Answer::Relation(tuples) => relation(universe, tuples),
    }
}

pub fn witness(witness: &Witness) -> String {
    witness.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
}

pub(crate) fn first_tuples(relation: &Relation, limit: usize) -> Vec<Vec<StateValue>> {
    let mut tuples = Vec::new();
    relation.for_each(|tuple| {
        if tuples.len() < limit {
            tuples.push(tuple.to_vec());
        }
    });
    tuples
}
