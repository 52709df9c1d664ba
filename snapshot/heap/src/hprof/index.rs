//! From an object's address to its number and its place in the file.
//!
//! Objects that are used together mostly lie together, so they are kept in the order of their
//! addresses. One hash table of all of them would miss the processor's cache at every step.

use std::ops::Range;

use foldhash::HashMap;

pub(super) type Address = u64;

/// A page holds a few dozen objects at most.
const PAGE_BITS: u32 = 9;

#[derive(Default)]
pub(super) struct AddressIndex {
    /// Each object's address and offset.
    objects: Vec<(Address, usize)>,
    pages: HashMap<u64, Range<u32>>,
}

impl AddressIndex {
    pub fn add(&mut self, address: Address, offset: usize) {
        self.objects.push((address, offset));
    }

    /// Must come between adding and finding. Fails with an address at which two objects lie.
    pub fn finish(&mut self) -> Result<(), Address> {
        self.objects.sort();
        if let Some(pair) = self.objects.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(pair[0].0);
        }
        let mut first = 0;
        for page in self.objects.chunk_by(|a, b| a.0 >> PAGE_BITS == b.0 >> PAGE_BITS) {
            let end = first + page.len() as u32;
            self.pages.insert(page[0].0 >> PAGE_BITS, first..end);
            first = end;
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.objects.len()
    }

    /// Objects are numbered from 0.
    pub fn number(&self, address: Address) -> Option<usize> {
        debug_assert!(self.objects.is_empty() || !self.pages.is_empty(), "the index is not finished");
        let page = self.pages.get(&(address >> PAGE_BITS))?;
        (page.start as usize..page.end as usize).find(|&number| self.objects[number].0 == address)
    }

    pub fn offset(&self, address: Address) -> Option<usize> {
        self.number(address).map(|number| self.objects[number].1)
    }
}
