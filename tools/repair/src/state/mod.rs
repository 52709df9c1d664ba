//! The states that a repair may reach, and the one that the search is looking at.

mod draft;
mod space;
mod spares;
mod table;

pub(crate) use draft::{Change, Draft, HOLE, Mark};
pub(crate) use space::{Domain, Role, Space, TableId, Traits};
pub(crate) use spares::Supply;
pub(crate) use table::Row;
