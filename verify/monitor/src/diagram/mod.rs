//! Sets of bindings, finite or not, as decision diagrams.
//!
//! Each value that matters has a small number, its id. A diagram tests the ids of its variables, one
//! hexadecimal digit at a time, and ends in true or false. The first test of a variable is of how many digits
//! its id has. No id has fifteen, so that branch stands for all the values that have no id.
//!
//! The invariant is that equal sets are the same node. So a set that differs from an earlier one in one
//! binding shares all but one path with it, and an operation that is asked again, on sets that have changed a
//! little, finds the rest of its answer in the cache.
//!
//! For example, after the events `open 7` and `open 9`, the ids are 7 → 0 and 9 → 1. The set of the files that
//! were never opened is then: "one digit, and it is 0 or 1: false; anything else: true".

mod collect;
mod ids;

use std::hash::BuildHasher;
use std::ops::Not;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use smallvec::SmallVec;

pub use self::ids::{Id, Ids, is_ghost};

const WIDTH: usize = 16;
/// The branch for a value that has no id.
const OTHER: usize = WIDTH - 1;
const MAX_DIGITS: u32 = 8;
const MIN_CACHE: usize = 1 << 12;

/// The place of a variable in the order in which all diagrams test them.
pub type Rank = u32;
pub type Row = SmallVec<[Id; 4]>;

/// The index of a node, and in the lowest bit whether the set is that node's complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Diagram(u32);

impl Diagram {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    pub fn constant(truth: bool) -> Self {
        Self(truth.into())
    }

    /// The bindings for which the formula of this diagram is `truth`.
    pub fn is(self, truth: bool) -> Self {
        Self(self.0 ^ u32::from(!truth))
    }

    fn index(self) -> usize {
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
struct Level(u32);

impl Level {
    const END: Self = Self(u32::MAX);

    fn of_length(rank: Rank) -> Self {
        Self(rank << 4)
    }

    /// The last digit is at position 0.
    fn of_digit(rank: Rank, position: u32) -> Self {
        Self(rank << 4 | (MAX_DIGITS - position))
    }

    fn rank(self) -> Rank {
        self.0 >> 4
    }

    fn branch(self, id: Option<Id>) -> usize {
        match (id, self.0 & 15) {
            (None, _) => OTHER,
            (Some(id), 0) => digits(id) as usize,
            (Some(id), test) => (id >> (4 * (MAX_DIGITS - test))) as usize % WIDTH,
        }
    }
}

fn digits(id: Id) -> u32 {
    (id | 1).ilog2() / 4 + 1
}

type Branches = [Diagram; WIDTH];

/// Its branches are not all the same, and the last one is no complement.
struct Node {
    level: Level,
    hash: u32,
    branches: Branches,
}

/// An operation and its operands. The last word tells the operations apart.
type Question = [u32; 3];
const AND: u32 = u32::MAX;
const EXISTS: u32 = u32::MAX - 1;

pub struct Diagrams {
    nodes: Vec<Node>,
    free: Vec<u32>,
    unique: HashTable<u32>,
    /// A new answer replaces whichever was in its place.
    cache: Vec<(Question, Diagram)>,
    /// How many nodes were left after the last collection.
    survivors: usize,
}

impl Default for Diagrams {
    fn default() -> Self {
        let end = Node { level: Level::END, hash: 0, branches: [Diagram::FALSE; WIDTH] };
        let cache = vec![([0; 3], Diagram::FALSE); MIN_CACHE];
        Self { nodes: vec![end], free: Vec::new(), unique: HashTable::new(), cache, survivors: 0 }
    }
}

/// The table takes some bits from each end of a hash.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Diagrams {
    fn level(&self, diagram: Diagram) -> Level {
        self.nodes[diagram.index()].level
    }

    fn branch(&self, diagram: Diagram, level: Level, branch: usize) -> Diagram {
        let node = &self.nodes[diagram.index()];
        if node.level == level { Diagram(node.branches[branch].0 ^ (diagram.0 & 1)) } else { diagram }
    }

    fn branches(&self, diagram: Diagram, level: Level) -> Branches {
        let node = &self.nodes[diagram.index()];
        let mut branches = if node.level == level { node.branches } else { return [diagram; WIDTH] };
        branches.iter_mut().for_each(|branch| branch.0 ^= diagram.0 & 1);
        branches
    }

    fn node(&mut self, level: Level, mut branches: Branches) -> Diagram {
        let last = branches[OTHER];
        if branches == [last; WIDTH] {
            return last;
        }
        branches.iter_mut().for_each(|branch| branch.0 ^= last.0 & 1);
        let mut hash = u64::from(level.0);
        for pair in branches.as_chunks::<2>().0 {
            let word = u64::from(pair[0].0) << 32 | u64::from(pair[1].0);
            hash = (hash.rotate_left(23) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        }
        let hash = FixedState::default().hash_one(hash) as u32;
        let nodes = &mut self.nodes;
        let is_same = |&index: &u32| {
            let node = &nodes[index as usize];
            node.level == level && node.branches == branches
        };
        let index = self.unique.find(widened(hash), is_same).copied().unwrap_or_else(|| {
            let (node, index) = (Node { level, hash, branches }, self.free.pop());
            let index = index.unwrap_or(nodes.len() as u32);
            match nodes.get_mut(index as usize) {
                Some(unused) => *unused = node,
                None => nodes.push(node),
            }
            self.unique.insert_unique(widened(hash), index, |&index| widened(nodes[index as usize].hash));
            index
        });
        Diagram(index << 1 | (last.0 & 1))
    }

    fn cached(&mut self, question: Question, work: impl FnOnce(&mut Self) -> Diagram) -> Diagram {
        let [a, b, c] = question;
        let hash = FixedState::default().hash_one((u64::from(a) << 32 | u64::from(b), c)) as usize;
        let place = hash & (self.cache.len() - 1);
        if self.cache[place].0 == question {
            return self.cache[place].1;
        }
        let answer = work(self);
        self.cache[place] = (question, answer);
        answer
    }

    /// `then` where the variable has this id, and elsewhere `otherwise`. Both must test only later variables.
    fn case(&mut self, rank: Rank, id: Id, then: Diagram, otherwise: Diagram) -> Diagram {
        let levels = (0..digits(id)).map(|position| Level::of_digit(rank, position));
        levels.chain([Level::of_length(rank)]).fold(then, |below, level| {
            let mut branches = [otherwise; WIDTH];
            branches[level.branch(Some(id))] = below;
            self.node(level, branches)
        })
    }

    /// The bindings in which the variable has this id.
    pub fn point(&mut self, rank: Rank, id: Id) -> Diagram {
        self.cached([1, id, rank], |this| this.case(rank, id, Diagram::TRUE, Diagram::FALSE))
    }

    /// The set with the bindings added, or else removed, that give these variables these ids. They must be
    /// in the order of their ranks.
    pub fn with(&mut self, set: Diagram, row: &[(Rank, Id)], is_member: bool) -> Diagram {
        let Some((&(rank, id), rest)) = row.split_first() else { return Diagram::constant(is_member) };
        if set == Diagram::constant(is_member) {
            return set;
        }
        if self.level(set).rank() < rank {
            let row = self.with(Diagram::FALSE, row, true);
            return self.or(set.is(is_member), row).is(is_member);
        }
        let mut path = SmallVec::<[(Level, Diagram); MAX_DIGITS as usize + 1]>::new();
        let mut below = set;
        let levels = (0..digits(id)).rev().map(|position| Level::of_digit(rank, position));
        for level in [Level::of_length(rank)].into_iter().chain(levels) {
            path.push((level, below));
            below = self.branch(below, level, level.branch(Some(id)));
        }
        let changed = self.with(below, rest, is_member);
        if changed == below {
            return set;
        }
        path.iter().rev().fold(changed, |below, &(level, old)| {
            let mut branches = self.branches(old, level);
            branches[level.branch(Some(id))] = below;
            self.node(level, branches)
        })
    }

    #[inline]
    pub fn and(&mut self, a: Diagram, b: Diagram) -> Diagram {
        let (a, b) = (a.min(b), a.max(b));
        if a == Diagram::FALSE || a == !b {
            Diagram::FALSE
        } else if a == Diagram::TRUE || a == b {
            b
        } else {
            self.and_nodes(a, b)
        }
    }

    fn and_nodes(&mut self, a: Diagram, b: Diagram) -> Diagram {
        self.cached([a.0, b.0, AND], |this| {
            let level = this.level(a).min(this.level(b));
            let (left, right) = (this.branches(a, level), this.branches(b, level));
            let mut both = left;
            for at in 0..WIDTH {
                let is_repeat = at > 0 && (left[at], right[at]) == (left[at - 1], right[at - 1]);
                both[at] = if is_repeat { both[at - 1] } else { this.and(left[at], right[at]) };
            }
            this.node(level, both)
        })
    }

    #[inline]
    pub fn or(&mut self, a: Diagram, b: Diagram) -> Diagram {
        !self.and(!a, !b)
    }

    pub fn choice(&mut self, condition: Diagram, then: Diagram, otherwise: Diagram) -> Diagram {
        let (then, otherwise) = (self.and(condition, then), self.and(!condition, otherwise));
        self.or(then, otherwise)
    }

    fn map(&mut self, diagram: Diagram, mut change: impl FnMut(&mut Self, Diagram) -> Diagram) -> Branches {
        let old = self.branches(diagram, self.level(diagram));
        let mut new = old;
        for at in 0..WIDTH {
            new[at] = if at > 0 && old[at] == old[at - 1] { new[at - 1] } else { change(self, old[at]) };
        }
        new
    }

    /// The bindings of the other variables that are in the set for some value of this one.
    pub fn exists(&mut self, set: Diagram, rank: Rank) -> Diagram {
        let level = self.level(set);
        if level.rank() > rank {
            return set;
        }
        if level.rank() == rank && self.branches(set, level).contains(&Diagram::TRUE) {
            return Diagram::TRUE;
        }
        self.cached([set.0, rank, EXISTS], |this| {
            let branches = this.map(set, |this, branch| this.exists(branch, rank));
            match level.rank() == rank {
                true => branches.into_iter().fold(Diagram::FALSE, |any, branch| this.or(any, branch)),
                false => this.node(level, branches),
            }
        })
    }

    /// The bindings of these variables that are in the set for some values of the others.
    pub fn projected(&mut self, mut set: Diagram, ranks: &[Rank]) -> Diagram {
        let (mut seen, mut pending, mut others) = (foldhash::HashSet::default(), vec![set], Vec::new());
        while let Some(part) = pending.pop() {
            if part.index() > 0 && seen.insert(part.index()) {
                let node = &self.nodes[part.index()];
                others
                    .extend(Some(node.level.rank()).filter(|it| !ranks.contains(it) && !others.contains(it)));
                pending.extend(node.branches);
            }
        }
        for rank in others {
            set = self.exists(set, rank);
        }
        set
    }

    /// The bindings of the other variables that are in the set when this one has the id, or has none.
    pub fn given(&mut self, mut set: Diagram, rank: Rank, id: Option<Id>) -> Diagram {
        while self.level(set).rank() == rank {
            set = self.branch(set, self.level(set), self.level(set).branch(id));
        }
        let level = self.level(set);
        if level.rank() > rank {
            return set;
        }
        self.cached([set.0, id.unwrap_or(Id::MAX), rank], |this| {
            let branches = this.map(set, |this, branch| this.given(branch, rank, id));
            this.node(level, branches)
        })
    }

    /// The first rows of a set that tests only these variables, which are in the order of their ranks.
    /// `None` if it meets infinitely many on the way.
    pub fn rows(&self, set: Diagram, ranks: &[Rank], limit: usize) -> Option<Vec<Row>> {
        let mut listing = Listing { diagrams: self, ranks, limit, row: Row::new(), rows: Vec::new() };
        listing.variable(set).map(|()| listing.rows)
    }
}

struct Listing<'a> {
    diagrams: &'a Diagrams,
    ranks: &'a [Rank],
    limit: usize,
    row: Row,
    rows: Vec<Row>,
}

impl Listing<'_> {
    fn variable(&mut self, set: Diagram) -> Option<()> {
        if set == Diagram::FALSE {
            return Some(());
        }
        let Some(&rank) = self.ranks.get(self.row.len()) else {
            self.rows.push(self.row.clone());
            return Some(());
        };
        let lengths = self.diagrams.branches(set, Level::of_length(rank));
        (lengths[OTHER] == Diagram::FALSE).then_some(())?;
        (1..=MAX_DIGITS).try_for_each(|length| self.digit(lengths[length as usize], rank, length, 0))
    }

    fn digit(&mut self, set: Diagram, rank: Rank, left: u32, front: Id) -> Option<()> {
        if set == Diagram::FALSE || self.rows.len() >= self.limit {
            return Some(());
        }
        let Some(position) = left.checked_sub(1) else {
            self.row.push(front);
            self.variable(set)?;
            return self.row.pop().map(drop);
        };
        let mut branches = (0..).zip(self.diagrams.branches(set, Level::of_digit(rank, position)));
        branches.try_for_each(|(digit, branch)| self.digit(branch, rank, position, front << 4 | digit))
    }
}
