//! A survey as JSON.

use embee_mapping::{MappingSurvey, Match, TypeSample};

use embee_spec::Diagnostics;
use embee_state::Part;
use serde_json::{Value, json};

use super::{MapTimes, word};
use crate::SourcePlace;

pub fn to_json(survey: &MappingSurvey<'_>, errors: &Diagnostics, times: &MapTimes) -> Value {
    let (sigs, fields): (Vec<_>, Vec<_>) =
        survey.matches.iter().partition(|found| matches!(found.part, Part::Sig(_)));
    let list = |matches: Vec<&Match>, counted: &str| -> Value {
        let entry = |found: &Match| json!({"name": found.name, "source": word(found.how), "program": found.program, counted: found.count});
        matches.into_iter().map(entry).collect()
    };
    let errors = errors.items.iter().map(|error| {
        let at = error.labels.first().map(|label| SourcePlace::new(label.span, &errors.sources));
        json!({"message": error.message, "at": at})
    });
    let [parse, read, map] =
        [times.parse, times.read, times.map].map(|time| time.as_micros() as f64 / 1000.0);
    json!({
        "embee": 1,
        "signatures": list(sigs, "atoms"),
        "fields": list(fields, "tuples"),
        "types": survey.types.iter().map(type_entry).collect::<Value>(),
        "errors": errors.collect::<Value>(),
        "timing_ms": {"parse": parse, "read": read, "map": map},
    })
}

fn type_entry((name, sample): (&String, &TypeSample)) -> Value {
    let fields = sample.fields.iter().map(|(name, samples)| json!({"name": name, "samples": samples}));
    json!({
        "name": name,
        "supers": sample.supers,
        "objects": sample.objects,
        "mapped": sample.is_mapped,
        "fields": fields.collect::<Value>(),
        "contents": sample.contents,
    })
}
