//! The states that a repair may reach ([`Space`]), and the one that the search is looking at ([`Draft`]).

mod draft;
mod space;
mod spares;
mod table;

pub(crate) use draft::{Draft, HOLE, TupleChange, UndoMark};
pub(crate) use space::{Domain, Space, TableId, TableRole, Traits};
pub(crate) use spares::SpareSupply;
pub(crate) use table::Row;
