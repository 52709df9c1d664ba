//! Why a repair cannot be written as a dump.
//!
//! Such a repair is still reported, but no file is written. With `Node.prev = "~next"` in the mapping, for example, a
//! change to `prev` has no field of the program to go to.

use embee_heap::BuildError;
use embee_spec::Diagnostics;

/// The repair is a valid state of the specification, but the program's fields cannot express it.
#[derive(Debug, thiserror::Error)]
pub enum Unwritable {
    #[error("{atom} is no object")]
    NotAnObject { atom: String },
    #[error("{atom} is no value of the program")]
    NotAValue { atom: String },
    #[error("`{sig}` is not a Boolean field of the program")]
    NotAFlag { sig: String },
    #[error("`{field}` is mapped by an expression, a key or [equal]")]
    DerivedField { field: String },
    #[error("the program keeps `{field}` in a form that cannot be written")]
    UnsupportedForm { field: String },
    #[error(transparent)]
    BadHeap(#[from] BuildError),
    #[error("the written dump would not map: {}", .0.items[0].message)]
    Unmapped(Diagnostics),
    #[error("stored in the program's fields, the changes would map to a different state")]
    DifferentState,
}
