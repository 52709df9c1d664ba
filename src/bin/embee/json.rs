//! What the JSON reports of several commands share.

use std::io::{self, Write};

use embee_report::SourcePlace;
use embee_spec::{Constraint, TypedSpec};
use serde_json::{Value, json};

pub fn write_json(out: &mut dyn Write, report: &Value) -> io::Result<()> {
    writeln!(out, "{report}")
}

pub fn constraint_json(spec: &TypedSpec, constraint: &Constraint) -> Value {
    json!({"constraint": constraint.name, "at": SourcePlace::new(constraint.span, &spec.sources)})
}
