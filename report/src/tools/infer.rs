//! An inferred specification as JSON.

use embee_infer::{Inferred, InferredFact};
use serde_json::{Value, json};

pub fn to_json(inferred: &Inferred) -> Value {
    let fact = |fact: &InferredFact| json!({ "name": fact.name, "formula": fact.formula, "evidence": fact.evidence, "unit": fact.unit });
    json!({ "embee": 1, "spec": inferred.text, "mapping": inferred.mapping, "facts": inferred.facts.iter().map(fact).collect::<Vec<_>>() })
}
