//! Whether a state depends on its roots, beyond the objects that they reach.
//!
//! Invariant: the answer is "no" only if nothing in the mapping can see a root. Between the hits `get(1)` and
//! `get(2)` only an argument differs, so the state is the same unless a line names `raw/root` or `Root`.

use embee_heap::kept::{Base, When};

use crate::{Mapping, names};

impl Mapping {
    /// Whether the base's last change, which has left its objects as they were, has left the state so too.
    ///
    /// A getter's hit has another argument each time, and hardly any mapping looks at that.
    pub fn ignores_roots_of(&self, base: &Base) -> bool {
        let rules = &*self.rules;
        let is_root = |name: &str| names::fits_member("Root", name);
        let names_a_root = || {
            rules.spec.sigs.iter().any(|sig| is_root(&sig.name))
                || rules
                    .lines()
                    .any(|line| line.text.contains("raw/root") || line.names().any(|name| name == "Root"))
                || rules.named_types().any(is_root)
        };
        // An expression can find a container that is written in place, wherever it stands.
        let is_seen = |text: &[u8]| {
            !rules.line_names.is_empty() && text.contains(&b'[') || has_name(&rules.line_names, text)
        };
        base.has_same_roots()
            || !*self.names_a_root.get_or_init(names_a_root)
                && ![When::Before, When::After].iter().any(|&when| is_seen(base.roots(when)))
    }
}

/// Whether a string in the text is one of the names. A name in an expression is read differently if
/// some string spells it, since that may be a key.
pub(super) fn has_name(names: &[String], text: &[u8]) -> bool {
    let is_name = |string: &[u8]| names.iter().any(|name| name.as_bytes() == string);
    !names.is_empty() && text.split(|&byte| byte == b'"').any(is_name)
}
