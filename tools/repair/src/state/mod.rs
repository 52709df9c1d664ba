//! The states that a repair may reach ([`RepairSpace`]), and the one that the search is looking at ([`Draft`]).

mod draft;
mod space;
mod spares;
mod table;

pub(crate) use draft::{Draft, DraftChange, HOLE, UndoMark};
pub(crate) use space::{Domain, HeapTraits, RepairSpace, TableId, TableRole};
pub(crate) use spares::SpareSupply;
pub(crate) use table::Row;
