//! States as sets of facts, in which only the objects can be renamed.

use foldhash::HashMap;

/// A value that both runs share, or an object of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FactCell {
    Value(u32),
    Object(u32),
    /// An object that has been paired, by its number in the first run.
    Paired(u32),
}

/// A tuple of a relation at a step.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObservedTuple {
    pub step: u32,
    pub relation: u32,
    pub cells: Vec<FactCell>,
}

impl ObservedTuple {
    pub fn objects(&self) -> impl Iterator<Item = u32> {
        self.cells
            .iter()
            .filter_map(|cell| if let FactCell::Object(object) = cell { Some(*object) } else { None })
    }

    pub fn renamed(&self, rename: impl Fn(u32) -> FactCell) -> Self {
        let cell = |&cell: &FactCell| if let FactCell::Object(object) = cell { rename(object) } else { cell };
        Self { cells: self.cells.iter().map(cell).collect(), ..*self }
    }
}

/// For each run, the objects that have a partner, each with the pair's object in the first run.
#[derive(Clone, Default)]
pub struct ObjectPairing(pub [HashMap<u32, u32>; 2]);

impl ObjectPairing {
    pub fn add(&mut self, [first, second]: [u32; 2]) {
        self.0[0].insert(first, first);
        self.0[1].insert(second, first);
    }

    pub fn apply(&self, side: usize, fact: &ObservedTuple) -> ObservedTuple {
        fact.renamed(|object| {
            self.0[side].get(&object).map_or(FactCell::Object(object), |&pair| FactCell::Paired(pair))
        })
    }
}
