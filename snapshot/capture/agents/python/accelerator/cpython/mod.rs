//! The little of CPython that the accelerator uses, behind owned references.

mod dicts;
pub mod export;
pub mod ffi;
pub mod layout;
mod object;
mod table;
mod threads;

pub use dicts::{DictChanges, DictNews};
pub use object::{PyAddress, PyResult, Raised, Strong};
pub use table::{AddressHasher, AddressMap};
pub use threads::{CollectorPause, UnderLock, is_only_thread};
