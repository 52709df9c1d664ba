//! The embedded modules: Alloy's under `util/`, and Embee's own under `embee/`.

pub const INTEGER: &str = "util/integer";
pub const ORDERING: &str = "util/ordering";
const SEQUNIV: &str = "util/sequniv";
pub const DECIMAL: &str = "embee/decimal";
pub const TIME: &str = "embee/time";
pub const STRING: &str = "embee/string";
/// The module that a mapping's expressions open.
pub const UNTYPED: &str = "embee/untyped";

const MODULES: [(&str, &str); 15] = [
    (DECIMAL, include_str!("../../embee/decimal.als")),
    (STRING, include_str!("../../embee/string.als")),
    (TIME, include_str!("../../embee/time.als")),
    (UNTYPED, include_str!("../../embee/untyped.als")),
    ("util/boolean", include_str!("../../util/boolean.als")),
    ("util/graph", include_str!("../../util/graph.als")),
    (INTEGER, include_str!("../../util/integer.als")),
    ("util/natural", include_str!("../../util/natural.als")),
    (ORDERING, include_str!("../../util/ordering.als")),
    ("util/relation", include_str!("../../util/relation.als")),
    ("util/seqrel", include_str!("../../util/seqrel.als")),
    ("util/sequence", include_str!("../../util/sequence.als")),
    (SEQUNIV, include_str!("../../util/sequniv.als")),
    ("util/ternary", include_str!("../../util/ternary.als")),
    ("util/time", include_str!("../../util/time.als")),
];

/// The module's name and its text.
pub fn find(name: &str) -> Option<(&'static str, &'static str)> {
    MODULES.into_iter().find(|&(known, _)| known == name)
}

/// Whether the module has a function or a predicate of this name, with parameters.
pub fn declares(module: &str, name: &str) -> bool {
    let starts = [format!("fun {name}["), format!("pred {name}[")];
    let mut lines = find(module).into_iter().flat_map(|(_, text)| text.lines());
    lines.any(|line| starts.iter().any(|start| line.starts_with(start)))
}

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    MODULES.into_iter().map(|(name, _)| name).filter(|&name| name != UNTYPED)
}

/// The language itself depends on these, so no file of the user's replaces them.
pub fn is_fixed(name: &str) -> bool {
    [INTEGER, ORDERING, SEQUNIV, DECIMAL, TIME, STRING, UNTYPED].contains(&name)
}
