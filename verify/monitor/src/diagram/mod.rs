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
mod nodes;
mod rows;

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use smallvec::SmallVec;

pub use self::ids::{ValueId, ValueIds, is_tombstone};
use self::nodes::{Branches, DiagramNodes, Level, MAX_DIGITS, OTHER, WIDTH, digits};
pub use self::nodes::{Diagram, Rank};
pub use self::rows::{IdRow, Infinite, RowCursor};
use crate::meter::{OutOfTime, WorkMeter};

const MIN_CACHE: usize = 1 << 12;

/// Variables with their ids, in the order of their ranks.
pub type Equations = SmallVec<[(Rank, ValueId); 4]>;

/// An operation and its operands. The last word tells the operations apart.
type CacheKey = [u32; 3];
const AND: u32 = u32::MAX;
const EXISTS: u32 = u32::MAX - 1;
const COUNT: u32 = u32::MAX - 2;

pub struct Diagrams {
    nodes: DiagramNodes,
    /// A new answer replaces whichever was in its place.
    cache: Vec<(CacheKey, u32)>,
    /// How many nodes were left after the last collection.
    survivors: usize,
    /// Each operation that is not found in the cache counts as work.
    pub meter: WorkMeter,
}

impl Default for Diagrams {
    fn default() -> Self {
        let cache = vec![Default::default(); MIN_CACHE];
        Self { nodes: DiagramNodes::default(), cache, survivors: 0, meter: WorkMeter::default() }
    }
}

impl Diagrams {
    fn cached(
        &mut self,
        key: CacheKey,
        work: impl FnOnce(&mut Self) -> Result<u32, OutOfTime>,
    ) -> Result<u32, OutOfTime> {
        let [a, b, c] = key;
        let hash = FixedState::default().hash_one((u64::from(a) << 32 | u64::from(b), c)) as usize;
        let place = hash & (self.cache.len() - 1);
        if self.cache[place].0 == key {
            return Ok(self.cache[place].1);
        }
        self.meter.spend(1)?;
        let answer = work(self)?;
        self.cache[place] = (key, answer);
        Ok(answer)
    }

    fn cached_set(
        &mut self,
        key: CacheKey,
        work: impl FnOnce(&mut Self) -> Result<Diagram, OutOfTime>,
    ) -> Result<Diagram, OutOfTime> {
        self.cached(key, |this| work(this).map(|set| set.0)).map(Diagram)
    }

    /// The variable that a set tests first.
    pub fn first_rank(&self, set: Diagram) -> Option<Rank> {
        (!set.is_constant()).then(|| self.nodes.level(set).rank())
    }

    /// The bindings in which the variable has this id.
    pub fn point(&mut self, rank: Rank, id: ValueId) -> Diagram {
        self.with(Diagram::FALSE, &[(rank, id)], true)
    }

    /// The set with a row added, or else removed. The row must have every variable of the set.
    pub fn with(&mut self, set: Diagram, row: &[(Rank, ValueId)], is_member: bool) -> Diagram {
        self.merge(set, row, Diagram::TRUE, is_member)
            .expect("a whole row takes one path, which is not metered")
    }

    /// The set with those bindings added, or else removed, that have the ids of the row and are in `rest`.
    /// If the row has the first variables of both, only its own path is copied, and `rest` is shared.
    pub fn merge(
        &mut self,
        set: Diagram,
        row: &[(Rank, ValueId)],
        rest: Diagram,
        is_member: bool,
    ) -> Result<Diagram, OutOfTime> {
        debug_assert!(row.is_sorted_by(|a, b| a.0 < b.0));
        if set == Diagram::constant(is_member) || rest == Diagram::FALSE {
            return Ok(set);
        }
        let Some((&(rank, id), later)) = row.split_first() else {
            return Ok(self.or(set.is(is_member), rest)?.is(is_member));
        };
        if self.nodes.level(set).min(self.nodes.level(rest)).rank() < rank {
            let row = self.with(Diagram::FALSE, row, true);
            let rows = self.and(row, rest)?;
            return self.merge(set, &[], rows, is_member);
        }
        debug_assert_ne!(self.first_rank(rest), Some(rank), "the rest is about the other variables");
        let length = digits(id);
        let level = |depth: u32| match depth {
            0 => Level::of_length(rank),
            _ => Level::of_digit(rank, length - depth),
        };
        let (mut path, mut below) = ([set; MAX_DIGITS as usize + 1], set);
        for depth in 0..=length {
            path[depth as usize] = below;
            below = self.nodes.branch(below, level(depth), level(depth).branch(Some(id)));
        }
        let mut changed = self.merge(below, later, rest, is_member)?;
        if changed == below {
            return Ok(set);
        }
        for depth in (0..=length).rev() {
            let mut branches = self.nodes.branches(path[depth as usize], level(depth));
            branches[level(depth).branch(Some(id))] = changed;
            changed = self.nodes.make(level(depth), branches);
        }
        Ok(changed)
    }

    #[inline]
    pub fn and(&mut self, a: Diagram, b: Diagram) -> Result<Diagram, OutOfTime> {
        let (a, b) = (a.min(b), a.max(b));
        if a == Diagram::FALSE || a == !b {
            Ok(Diagram::FALSE)
        } else if a == Diagram::TRUE || a == b {
            Ok(b)
        } else {
            self.and_nodes(a, b)
        }
    }

    fn and_nodes(&mut self, a: Diagram, b: Diagram) -> Result<Diagram, OutOfTime> {
        self.cached_set([a.0, b.0, AND], |this| {
            let level = this.nodes.level(a).min(this.nodes.level(b));
            let (left, right) = (this.nodes.branches(a, level), this.nodes.branches(b, level));
            let mut both = left;
            for at in 0..WIDTH {
                let is_repeat = at > 0 && (left[at], right[at]) == (left[at - 1], right[at - 1]);
                both[at] = if is_repeat { both[at - 1] } else { this.and(left[at], right[at])? };
            }
            Ok(this.nodes.make(level, both))
        })
    }

    #[inline]
    pub fn or(&mut self, a: Diagram, b: Diagram) -> Result<Diagram, OutOfTime> {
        Ok(!self.and(!a, !b)?)
    }

    pub fn choice(
        &mut self,
        condition: Diagram,
        then: Diagram,
        otherwise: Diagram,
    ) -> Result<Diagram, OutOfTime> {
        let (then, otherwise) = (self.and(condition, then)?, self.and(!condition, otherwise)?);
        self.or(then, otherwise)
    }

    fn map(
        &mut self,
        diagram: Diagram,
        mut change: impl FnMut(&mut Self, Diagram) -> Result<Diagram, OutOfTime>,
    ) -> Result<Branches, OutOfTime> {
        let old = self.nodes.branches(diagram, self.nodes.level(diagram));
        let mut new = old;
        for at in 0..WIDTH {
            new[at] = if at > 0 && old[at] == old[at - 1] { new[at - 1] } else { change(self, old[at])? };
        }
        Ok(new)
    }

    /// The bindings of the other variables that are in the set for some value of this one.
    pub fn exists(&mut self, set: Diagram, rank: Rank) -> Result<Diagram, OutOfTime> {
        let level = self.nodes.level(set);
        if level.rank() > rank {
            return Ok(set);
        }
        if level.rank() == rank && self.nodes.branches(set, level).contains(&Diagram::TRUE) {
            return Ok(Diagram::TRUE);
        }
        self.cached_set([set.0, rank, EXISTS], |this| {
            let branches = this.map(set, |this, branch| this.exists(branch, rank))?;
            match level.rank() == rank {
                true => branches.into_iter().try_fold(Diagram::FALSE, |any, branch| this.or(any, branch)),
                false => Ok(this.nodes.make(level, branches)),
            }
        })
    }

    /// The bindings of these variables that are in the set for some values of the others.
    pub fn projected(&mut self, set: Diagram, ranks: &[Rank]) -> Result<Diagram, OutOfTime> {
        let (mut seen, mut pending, mut others) = (foldhash::HashSet::default(), vec![set], Vec::new());
        while let Some(part) = pending.pop() {
            if !part.is_constant() && seen.insert(part.index()) {
                self.meter.spend(1)?;
                let level = self.nodes.level(part);
                others.extend(Some(level.rank()).filter(|it| !ranks.contains(it) && !others.contains(it)));
                pending.extend(self.nodes.branches(part, level).into_iter().filter(|it| !it.is_constant()));
            }
        }
        others.into_iter().try_fold(set, |set, rank| self.exists(set, rank))
    }

    /// As [`Self::given`], for a set that tests no earlier variable. This takes a single path.
    pub fn given_first(&self, mut set: Diagram, rank: Rank, id: Option<ValueId>) -> Diagram {
        while self.nodes.level(set).rank() == rank {
            let level = self.nodes.level(set);
            set = self.nodes.branch(set, level, level.branch(id));
        }
        set
    }

    /// The bindings of the other variables that are in the set when this one has the id, or has none.
    pub fn given(&mut self, set: Diagram, rank: Rank, id: Option<ValueId>) -> Result<Diagram, OutOfTime> {
        let level = self.nodes.level(set);
        if level.rank() >= rank {
            return Ok(self.given_first(set, rank, id));
        }
        self.cached_set([set.0, id.unwrap_or(ValueId::MAX), rank], |this| {
            let branches = this.map(set, |this, branch| this.given(branch, rank, id))?;
            Ok(this.nodes.make(level, branches))
        })
    }

    /// The size of a set that tests only this variable, or `None` if it is infinite.
    pub fn count(&mut self, set: Diagram, rank: Rank) -> Result<Option<u32>, OutOfTime> {
        let lengths = self.nodes.branches(set, Level::of_length(rank));
        if lengths[OTHER] != Diagram::FALSE {
            return Ok(None);
        }
        let mut total = 0;
        for length in 1..=MAX_DIGITS {
            total += self.count_digits(lengths[length as usize], rank, length)?;
        }
        Ok(Some(total))
    }

    fn count_digits(&mut self, set: Diagram, rank: Rank, left: u32) -> Result<u32, OutOfTime> {
        match set {
            Diagram::FALSE => Ok(0),
            Diagram::TRUE => Ok((WIDTH as u32).pow(left)),
            _ => self.cached([set.0, left, COUNT], |this| {
                let branches = this.nodes.branches(set, Level::of_digit(rank, left - 1));
                branches.into_iter().map(|branch| this.count_digits(branch, rank, left - 1)).sum()
            }),
        }
    }

    pub fn next_row(&self, cursor: &mut RowCursor<'_>) -> Result<Option<IdRow>, Infinite> {
        cursor.next(&self.nodes)
    }

    /// The first rows of a set that tests only these variables, which are in the order of their ranks.
    /// `None` if it meets infinitely many on the way.
    pub fn rows(&self, set: Diagram, ranks: &[Rank], limit: usize) -> Option<Vec<IdRow>> {
        if set == Diagram::FALSE {
            return Some(Vec::new());
        }
        let mut cursor = RowCursor::new(set, ranks);
        std::iter::from_fn(|| cursor.next(&self.nodes).transpose()).take(limit).collect::<Result<_, _>>().ok()
    }
}
