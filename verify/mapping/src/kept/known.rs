//! What the kept states of one program have in common: how each shape is read, and which profiles have passed.
//!
//! Invariant: all that is here would be as true if one kept state had gone through the heaps of all of them. So
//! the first iterator that any graph returns is checked whole, and those of the later graphs are not.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use embee_heap::kept::{Base, LayoutSet, Slot};
use foldhash::{HashMap, HashSet};

use super::layouts::{Layouts, ShapeReading};
use crate::Mapping;
use crate::build::Mark;
use crate::lost::Lost;

/// Objects that serve as dictionaries have ever new shapes, so their number must be bounded.
const MOST_SHAPES: usize = 256;
const MOST_PROFILES_OF_SHAPE: usize = 256;

/// It serves one mapping, and the whole checks of one run or one suite. A clone is the same store.
#[derive(Clone, Default)]
pub struct KnownShapes(Arc<Mutex<HashMap<Vec<u8>, Arc<ShapeReading>>>>);

/// What a check of a whole state looks at beside its shape and its constraints.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Profile {
    pub marks: BTreeSet<Mark>,
    pub occupancy: Vec<u64>,
    /// These count the changes of one kept state, so only 0 means the same to another.
    pub epochs: Vec<u64>,
}

/// Those of one shape that mean the same to every kept state.
#[derive(Default)]
pub(super) struct ApprovedProfiles(Mutex<HashSet<Profile>>);

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl KnownShapes {
    /// As [`Layouts::new`].
    pub(super) fn layouts(
        &self,
        mapping: &Mapping,
        base: &Base,
        shape: &LayoutSet,
        recursive: &[Slot],
    ) -> Result<Layouts, Lost> {
        if !recursive.is_empty() {
            return Layouts::new(mapping, base, shape, recursive);
        }
        let (text, mut readings) = (base.shape_text(shape), lock(&self.0));
        if let Some(reading) = readings.get(&text) {
            let skeleton = base.skeleton_like(shape, Arc::clone(&reading.model));
            return Ok(Layouts { shape: shape.clone(), skeleton, reading: Arc::clone(reading) });
        }
        let layouts = Layouts::new(mapping, base, shape, &[])?;
        if readings.len() == MOST_SHAPES {
            // A test suite returns to its shapes, so only one is dropped, and any will do.
            readings.extract_if(|_, _| true).next();
        }
        readings.insert(text, Arc::clone(&layouts.reading));
        Ok(layouts)
    }
}

impl ApprovedProfiles {
    pub fn has(&self, profile: &Profile) -> bool {
        lock(&self.0).contains(profile)
    }

    pub fn add(&self, profile: &Profile) {
        let mut approved = lock(&self.0);
        if profile.epochs.iter().all(|&epoch| epoch == 0) && approved.len() < MOST_PROFILES_OF_SHAPE {
            approved.insert(profile.clone());
        }
    }
}
