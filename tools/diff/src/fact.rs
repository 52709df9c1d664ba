//! States as sets of facts, in which only the objects can be renamed.

use foldhash::HashMap;

/// A value that both runs share, or an object of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cell {
    Value(u32),
    Object(u32),
    /// An object that has been paired, by its number in the first run.
    Paired(u32),
}

/// A tuple of a relation at a step.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fact {
    pub step: u32,
    pub relation: u32,
    pub cells: Vec<Cell>,
}

impl Fact {
    pub fn objects(&self) -> impl Iterator<Item = u32> {
        self.cells
            .iter()
            .filter_map(|cell| if let Cell::Object(object) = cell { Some(*object) } else { None })
    }

    pub fn renamed(&self, rename: impl Fn(u32) -> Cell) -> Self {
        let cell = |&cell: &Cell| if let Cell::Object(object) = cell { rename(object) } else { cell };
        Self { cells: self.cells.iter().map(cell).collect(), ..*self }
    }
}

/// For each run, the objects that have a partner, each with the pair's object in the first run.
#[derive(Clone, Default)]
pub struct Pairing(pub [HashMap<u32, u32>; 2]);

impl Pairing {
    pub fn add(&mut self, [first, second]: [u32; 2]) {
        self.0[0].insert(first, first);
        self.0[1].insert(second, first);
    }

    pub fn apply(&self, side: usize, fact: &Fact) -> Fact {
        fact.renamed(|object| {
            self.0[side].get(&object).map_or(Cell::Object(object), |&pair| Cell::Paired(pair))
        })
    }
}
