//! What the JSON reports of several commands share.

use std::io::{self, Write};

use embee_spec::{Constraint, Sources, Span, Spec};
use serde_json::{Value, json};

pub fn place_json(sources: &Sources, span: Span) -> Value {
    let position = sources.position(span);
    json!({"file": position.file, "line": position.line, "column": position.column})
}

pub fn write_json(out: &mut dyn Write, report: &Value) -> io::Result<()> {
    writeln!(out, "{report}")
}

pub fn constraint_json(spec: &Spec, constraint: &Constraint) -> Value {
    json!({"constraint": constraint.name, "at": place_json(&spec.sources, constraint.span)})
}
