//! Data is never bent to fit a constant.

use crate::support::{Seen, json, map, review};

const SPEC: &str = "open util/boolean enum Pull { Always, IfAbsent, A } sig Root { f: set (Pull + Bool) }";

fn holding(values: &str) -> Seen {
    map(SPEC, "", json(&format!(r#"{{"f": [{values}]}}"#)))
}

#[test]
fn a_string_may_spell_a_constant_in_a_usual_style() {
    for values in [r#""always", "if_absent""#, r#""ALWAYS", "IF-ABSENT""#, r#""always", "ifAbsent""#] {
        holding(values).has("Root.f", "Root#1>Always Root#1>IfAbsent").has_defects(&[]);
    }
    for value in [r#""A-""#, r#""al_ways""#, r#""false""#, r#""True""#] {
        assert_eq!(holding(value).has("Root.f", "").mapped.defects.len(), 1, "{value}");
    }
}

#[test]
fn a_column_has_one_style() {
    holding(r#""always", "Always""#).has_defects(&[
        r#"Root#1.f holds the string "always", which is not `Always`: other values are written like "Always""#,
    ]);
    assert_eq!(holding(r#""Always", "if_absent""#).mapped.defects.len(), 1);
    let review = review(SPEC, "", [r#"{"f": ["Always"]}"#, r#"{"f": ["always"]}"#].map(json));
    assert!(review.contains("only one of them can be `Always`"), "{review}");
}
