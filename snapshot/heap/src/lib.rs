//! A program's objects, and the files that hold them. This crate knows no Alloy.
//!
//! A [`Heap`] keeps objects by [`HeapType`] and by [`Column`], with one [`Word`] for each value.
//! Nothing is silently misread: a file gives exactly what it says, or a [`ReadError`].

mod builder;
mod column;
mod data;
mod dump;
mod error;
mod heap;
mod hprof;
mod ids;
mod input;
mod itf;
mod join;
mod json;
pub mod kept;
mod limits;
mod merge;
mod metadata;
mod moves;
mod number;
mod plain;
mod resolve;
mod stencil;
mod strings;
mod time;
mod types;
mod v8;
mod value;
mod word;
mod write;

pub use builder::{HeapBuilder, ObjectHandle};
pub use column::Column;
pub use error::{ReadError, TextPosition};
pub use heap::Heap;
pub use input::{Document, Input, Inputs, Source, inputs};
pub use join::{JoinError, Union};
pub use limits::{Limit, Limits, MAX_NESTING};
pub use metadata::{Event, HeapFormat, IdScope, Metadata, Process, Spared, TraceStep};
pub use moves::Moves;
pub use resolve::BuildError;
pub use stencil::{Filling, HoleValue, Scalar, Stencil, StencilHole};
pub use strings::StringTable;
pub use types::{CONSTANT_FIELD, Computed, Equality, HeapType, TypeIndex};
pub use value::{HeapValue, Id, Reading};
pub use word::{ObjectIndex, Word, WordKind};
pub use write::JsonStyle;

/// The version of the dump format that is written, and the newest that is read.
pub const FORMAT_VERSION: u64 = 1;
