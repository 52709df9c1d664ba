//! The objects that the mapping of some owners reads, beside the owners themselves.
//!
//! Of most objects that a field leads to, the mapping reads only the type. It *opens* the containers that it
//! unfolds (`containers`), the objects that it compares by value (`likeness`), and those that an expression
//! steps through (`expressions`).
//!
//! Invariant: a footprint may name more objects than are read, but never fewer. Where it takes only some of a
//! container's items, the others give the same rows in both states.
//!
//! ```text
//! sig Store { index: Key -> Node }, and the map of a million gains an entry
//! before    the store, and the map with no items
//! after     the store, the map with that entry, and its node hollow
//! ```

mod containers;
mod expressions;
mod likeness;
mod owners;
mod walk;

use embee_heap::TypeIndex;
use embee_heap::kept::{ItemChoice, Slot, Wanted, WantedItems, When};
use foldhash::{HashMap, HashSet};

pub(super) use self::walk::Setting;
use self::walk::{FootprintWalk, WalkChoices, WalkSide};
use super::change::BOTH;
use super::readers::ObjectRead;
use crate::build::Skipped;
use crate::lost::Lost;
use crate::plan::ArgumentSource;
use crate::rules::Contract;

/// What the owners are to be asked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OwnerQuestion {
    /// Which objects they supply to signatures, and what they equal if they may be repeats.
    Supplies,
    /// Which tuples they give.
    Tuples,
}

pub(super) struct Footprint {
    /// By [`When`].
    sides: [WalkSide; 2],
    /// The items that are wanted of each container. They are the same in both states.
    items: HashMap<Slot, ItemChoice>,
}

/// What an excerpt of one state must have.
pub(super) struct ExcerptContents<'a> {
    /// Distinct objects. The first are the owners.
    pub objects: Vec<Wanted>,
    /// By owner.
    pub skipped: Vec<Skipped>,
    pub statics: &'a [TypeIndex],
    /// The lists and sets whose items are counted.
    pub counted: &'a [Slot],
    /// The constants are owners too.
    pub has_constants: bool,
}

impl Footprint {
    /// Each candidate comes with whether both states have it as one. [`embee_heap::kept::ROOTS`] stands for the
    /// constants. Those that have no answer to the question are passed over.
    pub fn of<Candidates: Iterator<Item = (Slot, bool)>>(
        setting: Setting<'_>,
        question: OwnerQuestion,
        candidates: impl Fn(When) -> Candidates,
    ) -> Result<Self, Lost> {
        let mut choices = WalkChoices::default();
        loop {
            let mut sides = [WalkSide::default(), WalkSide::default()];
            for (when, side) in BOTH.into_iter().zip(&mut sides) {
                let mut walk = FootprintWalk::new(setting, when, side, &mut choices);
                for (candidate, is_lasting) in candidates(when) {
                    match question {
                        OwnerQuestion::Supplies => walk.supplier(candidate, is_lasting)?,
                        OwnerQuestion::Tuples => walk.owner(candidate, is_lasting)?,
                    }
                }
            }
            if !std::mem::take(&mut choices.is_stale) {
                return Ok(Self { sides, items: choices.items });
            }
        }
    }

    /// The objects that the mapping opens for a contract's parameters, in the present state.
    pub fn of_arguments(
        setting: Setting<'_>,
        contract: &Contract,
        sources: &[ArgumentSource],
    ) -> Result<Vec<Wanted>, Lost> {
        let (mut side, mut choices) = (WalkSide::default(), WalkChoices::default());
        let mut walk = FootprintWalk::new(setting, When::After, &mut side, &mut choices);
        for (parameter, source) in contract.parameters().zip(sources) {
            walk.argument(source, &parameter.targets)?;
        }
        Lost("a `bind` line reads a static field").unless(side.statics.is_empty())?;
        Ok(Self { sides: [WalkSide::default(), side], items: choices.items }.objects(When::After))
    }

    pub fn owners(&self, when: When) -> impl Iterator<Item = (Slot, Skipped)> {
        self.sides[when as usize].owners.iter().map(|owner| (owner.object, owner.skipped))
    }

    /// Whether the constants are owners too.
    pub fn has_constants(&self, when: When) -> bool {
        self.sides[when as usize].has_constants
    }

    /// The items that are wanted of a container.
    pub fn choice(&self, container: Slot) -> Option<&ItemChoice> {
        self.items.get(&container)
    }

    /// `None` if there is no owner in that state.
    pub fn contents(&self, when: When) -> Option<ExcerptContents<'_>> {
        let WalkSide { owners, statics, counted, has_constants, .. } = &self.sides[when as usize];
        if owners.is_empty() && !has_constants {
            return None;
        }
        let skipped = owners.iter().map(|owner| owner.skipped).collect();
        Some(ExcerptContents {
            objects: self.objects(when),
            skipped,
            statics,
            counted,
            has_constants: *has_constants,
        })
    }

    fn objects(&self, when: When) -> Vec<Wanted> {
        let WalkSide { owners, opened, .. } = &self.sides[when as usize];
        let mut unlisted: HashSet<_> = opened.iter().copied().collect();
        let wanted = |object, blanks| Wanted {
            object,
            items: self.items.get(&object).cloned().unwrap_or(WantedItems::None.into()),
            blanks,
        };
        let mut objects = Vec::with_capacity(owners.len() + unlisted.len());
        for owner in owners {
            objects.push(wanted(owner.object, if unlisted.remove(&owner.object) { 0 } else { owner.blanks }));
        }
        objects
            .extend(opened.iter().filter(|object| unlisted.remove(object)).map(|&object| wanted(object, 0)));
        objects
    }

    /// By [`When`].
    pub fn into_reads(self) -> [Vec<ObjectRead>; 2] {
        self.sides.map(|side| side.reads)
    }
}
