//! The front end through its public API: what text lowers to, and what is refused.

mod commands;
mod declarations;
mod drafts;
mod errors;
mod expressions;
mod files;
mod fuzz;
mod limits;
mod lints;
mod meta;
mod number_mistakes;
mod values;

use embee_spec::{Diagnostics, TypedSpec, load_str};

#[track_caller]
fn spec(text: &str) -> TypedSpec {
    load_str("model.als", text).unwrap_or_else(|errors| panic!("{errors}"))
}

#[track_caller]
fn refusal(text: &str) -> Diagnostics {
    load_str("model.als", text).err().unwrap_or_else(|| panic!("accepted: {text}"))
}

/// The constraints of that name, as text.
fn constraint(spec: &TypedSpec, name: &str) -> String {
    let named = spec.constraints.iter().filter(|constraint| constraint.name == name);
    named.map(|constraint| spec.display(constraint.formula)).collect::<Vec<_>>().join("; ")
}
