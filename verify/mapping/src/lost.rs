//! Why a state cannot be kept, so that its heap must be mapped whole.
//!
//! This is never a verdict or an error for the user. If a change puts a string into an `Int` field, the kept mapping
//! only gives up with `UNFIT`, and the whole mapping then reports the field.

use std::fmt;

/// Its text completes the sentence "The heap is mapped whole, because".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lost(pub(crate) &'static str);

impl Lost {
    pub(crate) const DEEP: Self = Self("containers are nested very deeply");
    pub(crate) const LARGE: Self = Self("the change affects much of the state");
    pub(crate) const ORDER: Self = Self("an ordering has a sort key that cannot be followed");
    pub(crate) const TYPES: Self = Self("the program's types have changed");
    pub(crate) const UNFIT: Self = Self("a value is unknown, or does not fit its declaration");
    pub(crate) const UNLIKE: Self = Self("the mapping reads the whole heap otherwise than a part of it");
    pub(crate) const UNREAD: Self = Self("the change does not tell the whole story");

    pub(crate) fn unless(self, is_fine: bool) -> Result<(), Self> {
        if is_fine { Ok(()) } else { Err(self) }
    }
}

impl fmt::Display for Lost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Lost {}
