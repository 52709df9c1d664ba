//! Bounds on a specification, each far above real use, so that no input exhausts the stack or memory.

pub const FILE_BYTES: u64 = 16 << 20;
/// The grammar holds the same number.
pub const BRACKET_DEPTH: usize = 200;
pub const OPERATOR_DEPTH: u32 = 500;
pub const EXPANDED_DEPTH: u32 = 1000;
pub const EXPANDED_NODES: u32 = 5_000_000;
pub const ARITY: usize = 30;
pub const LITERAL_DIGITS: usize = 1000;
pub const MODULE_DEPTH: usize = 64;
pub const MODULES: usize = 1000;
pub const HIERARCHY_DEPTH: usize = 200;
pub const MACRO_DEPTH: usize = 64;
/// Steps spent inside macros and on trying overloads.
pub const EXPANSION_STEPS: usize = 500_000;
pub const REPORTED_ERRORS: usize = 20;
