//! What the entry of a call keeps hold of, so that its exit can read the objects that the call removed.
//!
//! Only an object with an owner outside the captured values can outlive its removal. So a shared reference is
//! kept, and so is a `Weak` to each `Rc` or `Arc` that has more owners than the walk met. The program cannot
//! tell: `Rc::get_mut`, which fails beside a `Weak`, would fail beside that other owner too.

use std::collections::{BTreeMap, BTreeSet};
use std::{rc, sync};

use super::{Snapshot, Walker};

/// A `Weak` of either kind.
pub(super) trait WeakPointer: Snapshot {
    fn owners(&self) -> usize;
}

impl<T: Snapshot + ?Sized> WeakPointer for rc::Weak<T> {
    fn owners(&self) -> usize {
        self.strong_count()
    }
}

impl<T: Snapshot + ?Sized> WeakPointer for sync::Weak<T> {
    fn owners(&self) -> usize {
        self.strong_count()
    }
}

struct SharedValue<'a> {
    observer: Box<dyn WeakPointer + 'a>,
    /// The addresses of the owning pointers that were met.
    owners_met: BTreeSet<usize>,
}

#[doc(hidden)]
#[derive(Default)]
pub struct Kept<'a> {
    is_keeping: bool,
    references: Vec<Box<dyn Snapshot + 'a>>,
    /// By the address that is shared.
    shared: BTreeMap<usize, SharedValue<'a>>,
}

impl<'a> Kept<'a> {
    /// For a walk that no other follows.
    pub fn nothing() -> Self {
        Self::default()
    }

    pub(crate) fn everything() -> Self {
        Self { is_keeping: true, ..Self::default() }
    }

    pub(super) fn reference(&mut self, reference: impl Snapshot + 'a) {
        if self.is_keeping {
            self.references.push(Box::new(reference));
        }
    }

    /// `owner` is the address of the pointer that leads to `target`, unless that is a weak one.
    pub(super) fn share<O: WeakPointer + 'a>(
        &mut self,
        target: usize,
        owner: Option<usize>,
        observe: impl FnOnce() -> O,
    ) {
        if self.is_keeping {
            let new = || SharedValue { observer: Box::new(observe()), owners_met: BTreeSet::new() };
            self.shared.entry(target).or_insert_with(new).owners_met.extend(owner);
        }
    }

    /// Lets go of what only the captured values own.
    pub(crate) fn release_unshared(&mut self) {
        self.shared.retain(|_, shared| shared.observer.owners() > shared.owners_met.len());
    }

    /// The addresses behind the `Rc`s and `Arc`s.
    pub(crate) fn shared_addresses(&self) -> BTreeSet<usize> {
        self.shared.keys().copied().collect()
    }

    pub(crate) fn walk(&self, walker: &mut Walker) {
        self.references.iter().for_each(|reference| _ = reference.snapshot(walker));
        self.shared.values().for_each(|shared| _ = shared.observer.snapshot(walker));
    }
}
