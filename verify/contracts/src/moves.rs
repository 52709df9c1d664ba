//! Objects that a call has moved in memory, as the items of a vector that grows are.

use embee_heap::Moves;
use embee_mapping::{ContractClause, Mapped};
use embee_spec::TypedSpec;
use embee_state::StateValue;

use crate::scene::Style;

/// Why the call cannot be judged, if that needs an object of the entry that could not be traced to the exit.
pub fn doubt(spec: &TypedSpec, clause: &ContractClause, entry: &Mapped, moves: &Moves) -> Option<String> {
    let compares_states = Style::of(spec, clause) != Style::Postcondition || spec.has_var();
    let is_passed = |atom| {
        let mut arguments = entry.arguments.iter().flatten();
        arguments.any(|argument| argument.value.cells().contains(&StateValue::atom(atom)))
    };
    let mut atoms = moves.untraced.iter().filter_map(|&object| entry.atom(object));
    let atom = atoms.find(|&atom| entry.is_known_by_address(atom) && (compares_states || is_passed(atom)))?;
    let name = &spec[entry.identity(atom).sig()].name;
    Some(format!(
        "objects of `{name}` may have moved in memory during the call, and nothing says which is which: \
         write {name} = \"id\" under [key] in the mapping, or list `{name}` under [equal]"
    ))
}
