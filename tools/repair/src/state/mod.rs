//! The states that a repair may reach ([`RepairSpace`]), and the one that the search is looking at ([`Draft`]).
//!
//! The space never changes during a search, and a draft always lies within it. With `--fix next`, the space has no
//! change to `next`, so every draft has the original `next`.

mod draft;
mod space;
mod spares;
mod table;

pub(crate) use draft::{Draft, DraftChange, HOLE, UndoMark};
pub(crate) use space::{Domain, HeapTraits, RepairSpace, TableId, TableRole};
pub(crate) use spares::SpareSupply;
pub(crate) use table::Row;
