//! The nodes of all diagrams, each stored once.
//!
//! Nodes are kept in the order in which they were made, so a node always comes after its children. To see
//! whether a node exists already, it is enough to ask its youngest child: each node remembers the first parent
//! whose youngest child it is, and only the later parents are in a hash table. A change to a set makes a path of
//! new nodes, each on top of the one just made, so it seldom touches that table or any other old memory.
//!
//! A collection slides the live nodes to the front and keeps their order. If 2 and 4 are dead among the nodes
//! 1 to 5, then 3 becomes 2 and 5 becomes 3.

use std::hash::BuildHasher;
use std::ops::Not;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::ids::ValueId;

pub const WIDTH: usize = 16;
/// The branch for a value that has no id.
pub const OTHER: usize = WIDTH - 1;
pub const MAX_DIGITS: u32 = 8;
/// The node of the constants, which is nobody's parent.
const END: u32 = 0;

/// The place of a variable in the order in which all diagrams test them.
pub type Rank = u32;
pub type Branches = [Diagram; WIDTH];

/// The index of a node, and in the lowest bit whether the set is that node's complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Diagram(pub(super) u32);

impl Diagram {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    pub fn constant(truth: bool) -> Self {
        Self(truth.into())
    }

    pub fn is_constant(self) -> bool {
        self.index() == END as usize
    }

    /// The bindings for which the formula of this diagram is `truth`.
    pub fn is(self, truth: bool) -> Self {
        Self(self.0 ^ u32::from(!truth))
    }

    pub(super) fn index(self) -> usize {
        (self.0 >> 1) as usize
    }
}

impl Not for Diagram {
    type Output = Self;

    fn not(self) -> Self {
        self.is(false)
    }
}

/// One test: of a variable's number of digits, or of one of its digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Level(u32);

impl Level {
    const END: Self = Self(u32::MAX);

    pub fn of_length(rank: Rank) -> Self {
        Self(rank << 4)
    }

    /// The last digit is at position 0.
    pub fn of_digit(rank: Rank, position: u32) -> Self {
        Self(rank << 4 | (MAX_DIGITS - position))
    }

    pub fn rank(self) -> Rank {
        self.0 >> 4
    }

    pub fn branch(self, id: Option<ValueId>) -> usize {
        match (id, self.0 & 15) {
            (None, _) => OTHER,
            (Some(id), 0) => digits(id) as usize,
            (Some(id), test) => (id >> (4 * (MAX_DIGITS - test))) as usize % WIDTH,
        }
    }
}

pub fn digits(id: ValueId) -> u32 {
    (id | 1).ilog2() / 4 + 1
}

/// Its branches are not all the same, and the last one is no complement.
#[derive(Clone, Copy)]
struct DiagramNode {
    level: Level,
    /// The first node that had this one as its youngest child, or [`END`].
    first_parent: u32,
    branches: Branches,
}

pub struct DiagramNodes {
    nodes: Vec<DiagramNode>,
    /// The hash and the index of each node that is not the first parent of its youngest child.
    later_parents: HashTable<(u32, u32)>,
}

impl Default for DiagramNodes {
    fn default() -> Self {
        let end = DiagramNode { level: Level::END, first_parent: END, branches: [Diagram::FALSE; WIDTH] };
        Self { nodes: vec![end], later_parents: HashTable::new() }
    }
}

fn hash(level: Level, branches: &Branches) -> u32 {
    let mut hash = u64::from(level.0);
    for pair in branches.as_chunks::<2>().0 {
        let word = u64::from(pair[0].0) << 32 | u64::from(pair[1].0);
        hash = (hash.rotate_left(23) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    }
    FixedState::default().hash_one(hash) as u32
}

/// The table takes some bits from each end of a hash.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

fn youngest(branches: &Branches) -> usize {
    branches.iter().fold(Diagram::FALSE, |youngest, &branch| youngest.max(branch)).index()
}

/// Compares all the branches without a jump, which is quicker than stopping at the first difference.
fn are_equal(a: &Branches, b: &Branches) -> bool {
    a.iter().zip(b).fold(0, |differing, (a, b)| differing | (a.0 ^ b.0)) == 0
}

impl DiagramNodes {
    pub fn count(&self) -> usize {
        self.nodes.len() - 1
    }

    /// Each node, as the diagram that is not its complement. The youngest is first.
    pub fn all(&self) -> impl Iterator<Item = Diagram> {
        (1..self.nodes.len() as u32).rev().map(|index| Diagram(index << 1))
    }

    #[inline]
    pub fn level(&self, diagram: Diagram) -> Level {
        self.nodes[diagram.index()].level
    }

    /// A diagram that does not make this test is the same on all its branches.
    #[inline]
    pub fn branch(&self, diagram: Diagram, level: Level, branch: usize) -> Diagram {
        let node = &self.nodes[diagram.index()];
        if node.level == level { Diagram(node.branches[branch].0 ^ (diagram.0 & 1)) } else { diagram }
    }

    #[inline]
    pub fn branches(&self, diagram: Diagram, level: Level) -> Branches {
        let node = &self.nodes[diagram.index()];
        let mut branches = if node.level == level { node.branches } else { return [diagram; WIDTH] };
        branches.iter_mut().for_each(|branch| branch.0 ^= diagram.0 & 1);
        branches
    }

    /// The diagram that makes this test, and goes on with these branches.
    pub fn make(&mut self, level: Level, mut branches: Branches) -> Diagram {
        debug_assert!(branches.iter().all(|&it| self.level(it) > level), "tests come in the order of levels");
        let last = branches[OTHER];
        if are_equal(&branches, &[last; WIDTH]) {
            return last;
        }
        branches.iter_mut().for_each(|branch| branch.0 ^= last.0 & 1);
        let new = self.nodes.len() as u32;
        let index = self.find_or_claim(level, &branches, new);
        if index == new {
            self.nodes.push(DiagramNode { level, first_parent: END, branches });
        }
        Diagram(index << 1 | (last.0 & 1))
    }

    /// The index of such a node. If there is none, it is `new`, and the caller must put the node there.
    fn find_or_claim(&mut self, level: Level, branches: &Branches, new: u32) -> u32 {
        let first_parent = &mut self.nodes[youngest(branches)].first_parent;
        if *first_parent == END {
            *first_parent = new;
            return new;
        }
        let (first_parent, nodes) = (*first_parent, &self.nodes);
        let is_same = |index: u32| {
            let node = &nodes[index as usize];
            node.level == level && are_equal(&node.branches, branches)
        };
        if is_same(first_parent) {
            return first_parent;
        }
        let hash = hash(level, branches);
        let entry = self.later_parents.entry(
            widened(hash),
            |&(other, index)| other == hash && is_same(index),
            |&(hash, _)| widened(hash),
        );
        entry.or_insert((hash, new)).get().1
    }

    /// Frees all nodes but the roots and their parts, and gives each root its new number.
    pub fn compact(&mut self, roots: Vec<&mut Diagram>) {
        const DEAD: u32 = u32::MAX;
        // By old index. It is first only a mark, and then the new index.
        let mut places = vec![DEAD; self.nodes.len()];
        roots.iter().for_each(|root| places[root.index()] = END);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if places[index] != DEAD {
                node.branches.iter().for_each(|branch| places[branch.index()] = END);
            }
        }
        let moved =
            |diagram: Diagram, places: &[u32]| Diagram(places[diagram.index()] << 1 | (diagram.0 & 1));
        self.later_parents.clear();
        self.nodes[END as usize].first_parent = END;
        let mut end = 1;
        for index in 1..self.nodes.len() {
            if places[index] == DEAD {
                continue;
            }
            let DiagramNode { level, mut branches, .. } = self.nodes[index];
            branches.iter_mut().for_each(|branch| *branch = moved(*branch, &places));
            places[index] = self.find_or_claim(level, &branches, end);
            debug_assert_eq!(places[index], end, "no two nodes are equal");
            self.nodes[end as usize] = DiagramNode { level, first_parent: END, branches };
            end += 1;
        }
        self.nodes.truncate(end as usize);
        roots.into_iter().for_each(|root| *root = moved(*root, &places));
    }
}
