//! Which owners' mappings open which objects, so that a change finds the owners that it affects.
//!
//! Invariant: each read of the present state is here as often as a walk of that state would make it.
//!
//! ```text
//! graph.rows = { a: [1, 2] }    the graph opens the map, and the list through the map
//! the list changes              the graph is affected, but only by the map's item that holds the list
//! ```

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use embee_heap::kept::Slot;
use foldhash::HashSet;

/// No item of a container lies between the owner and what it opens.
pub(super) const DIRECTLY: Slot = Slot::MAX;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ObjectRead {
    pub opened: Slot,
    pub owner: Slot,
    /// The opened object that leads there, or [`DIRECTLY`].
    pub through: Slot,
}

#[derive(Default)]
pub(super) struct Readers(BTreeMap<ObjectRead, u32>);

/// Both lists ascend.
pub(super) struct Affected {
    pub owners: Vec<Slot>,
    /// An item that refers to one of these must be read again, since something within it was touched.
    pub held: Vec<Slot>,
}

impl Affected {
    pub fn add(&mut self, owners: impl IntoIterator<Item = Slot>, held: impl IntoIterator<Item = Slot>) {
        self.owners.extend(owners);
        self.held.extend(held);
        for slots in [&mut self.owners, &mut self.held] {
            slots.sort_unstable();
            slots.dedup();
        }
    }
}

impl Readers {
    /// The owners that open one of the touched records. They may have left the state.
    pub fn of(&self, touched: &[Slot]) -> Affected {
        let from =
            |opened, owner| self.0.range(ObjectRead { opened, owner, through: 0 }..).map(|(&read, _)| read);
        let of_record = |&opened: &Slot| from(opened, 0).take_while(move |read| read.opened == opened);
        let mut pending: Vec<_> = touched.iter().flat_map(of_record).collect();
        let (owners, mut held): (Vec<_>, _) = (pending.iter().map(|read| read.owner).collect(), Vec::new());
        let mut seen = HashSet::default();
        while let Some(ObjectRead { opened, owner, through }) = pending.pop() {
            if through == DIRECTLY {
                continue;
            }
            held.push(opened);
            if seen.insert((through, owner)) {
                pending
                    .extend(from(through, owner).take_while(|it| (it.opened, it.owner) == (through, owner)));
            }
        }
        let mut affected = Affected { owners, held };
        affected.add([], []);
        affected
    }

    pub fn update(&mut self, [before, after]: [Vec<ObjectRead>; 2]) {
        after.into_iter().for_each(|read| *self.0.entry(read).or_default() += 1);
        for read in before {
            match self.0.entry(read) {
                Entry::Occupied(count) if *count.get() == 1 => drop(count.remove()),
                Entry::Occupied(mut count) => *count.get_mut() -= 1,
                Entry::Vacant(_) => debug_assert!(false, "a read is taken back that was never made"),
            }
        }
    }
}
