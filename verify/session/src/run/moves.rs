//! Refuses a step of a native program at which ids may have passed from some objects to others.

use embee_mapping::Mapped;
use embee_spec::{Diagnostic, TypedSpec};
use embee_state::StateValue;

use super::rules::RunRules;

pub fn refusal(spec: &TypedSpec, rules: &RunRules, earlier: &Mapped, later: &Mapped) -> Option<Diagnostic> {
    let &(_, first) = rules.followed.first()?;
    if later.heap.metadata().stale_ids {
        let error =
            Diagnostic::error("the capture stopped noticing freed memory, so an id may name a new object")
                .at(first, "this follows objects over time")
                .help("use `embee run`, or give this specification to `embee capture` with --spec");
        return Some(error);
    }
    let moved = earlier.heap.moves_until(&later.heap).moved;
    let atoms = moved.into_iter().filter_map(|object| earlier.atom(object));
    let atoms: Vec<_> =
        atoms.filter(|&atom| earlier.is_known_by_address(atom)).map(StateValue::atom).collect();
    let &(sig, span) = rules
        .followed
        .iter()
        .find(|&&(sig, _)| atoms.iter().any(|&atom| earlier.state[sig].contains(&[atom])))?;
    let name = &spec[sig].name;
    let error =
        Diagnostic::error(format!("objects of `{name}` may have moved in memory since the last step"))
            .at(span, "this follows them over time")
            .help(format!(
                "name the field that tells them apart: write {name} = \"id\" under [key] in the mapping"
            ));
    Some(error)
}
