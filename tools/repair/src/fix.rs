//! Resolves the names that `--fix` takes to the signatures and fields that a repair must leave alone.
//!
//! `Node.next` names one field, and `next` names every field of that name. A name that matches nothing is an
//! error, so a misspelling never leaves a part free to change.

use embee_spec::{Diagnostic, TypedSpec};
use embee_state::Part;

/// A signature, `Sig.field`, or every field of a bare name.
pub fn parts_named(spec: &TypedSpec, name: &str) -> Result<Vec<Part>, Diagnostic> {
    let sigs = spec
        .sig_ids()
        .flat_map(|sig| [spec[sig].name.clone(), spec[sig].label.clone()].map(|name| (Part::Sig(sig), name)));
    let fields = spec.field_ids().flat_map(|field| {
        [spec[field].name.clone(), spec.field_name(field)].map(|name| (Part::Field(field), name))
    });
    let known: Vec<(Part, String)> = sigs.chain(fields).collect();
    let parts: Vec<Part> = known.iter().filter(|(_, known)| known == name).map(|&(part, _)| part).collect();
    if !parts.is_empty() {
        return Ok(parts);
    }
    let error = Diagnostic::error(format!("no signature or field is named `{name}`"));
    Err(match embee_spec::nearest(name, known.iter().map(|(_, name)| name.as_str())).first() {
        Some(near) => error.help(format!("did you mean `{near}`?")),
        None => error,
    })
}
