//! The references that shadows have to the program's values, which the search for garbage must not take for the program's.
//!
//! Invariant: each object's count is the number of its [`ShadowHold`]s. So when a tree dies whose children are in tuples, they
//! are seen to die with it, although a shadow still has the tuples.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::hash::BuildHasherDefault;

use crate::cpython::{AddressMap, PyAddress, Strong, UnderLock};

static COUNTS: UnderLock<RefCell<AddressMap<PyAddress, u32>>> =
    UnderLock(RefCell::new(AddressMap::with_hasher(BuildHasherDefault::new())));

pub struct ShadowHold(Strong);

impl ShadowHold {
    pub fn new(value: &Strong) -> Self {
        *COUNTS.borrow_mut().entry(value.address()).or_default() += 1;
        Self(value.clone())
    }

    pub fn count(address: PyAddress) -> u32 {
        COUNTS.borrow().get(&address).copied().unwrap_or(0)
    }

    pub fn address(&self) -> PyAddress {
        self.0.address()
    }

    pub fn into_strong(self) -> Strong {
        self.0.clone()
    }
}

impl Clone for ShadowHold {
    fn clone(&self) -> Self {
        Self::new(&self.0)
    }
}

impl Drop for ShadowHold {
    fn drop(&mut self) {
        if let Entry::Occupied(mut count) = COUNTS.borrow_mut().entry(self.0.address()) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }
}
