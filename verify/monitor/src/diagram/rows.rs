//! Lists the bindings in a set, one at a time.
//!
//! The set must test no variable but those that are listed. The rows come in the order of their ids. For the
//! variables `x` and `y`, the set "`x` is 1, and `y` is 0 or 2" gives `[1, 0]` and then `[1, 2]`.

use smallvec::SmallVec;

use super::ids::ValueId;
use super::nodes::{Diagram, DiagramNodes, Level, MAX_DIGITS, OTHER, Rank, WIDTH};

pub type IdRow = SmallVec<[ValueId; 4]>;

/// Some variable may have any of the values that have no id.
#[derive(Debug)]
pub struct Infinite;

/// A test on the path to the current row.
struct Choice {
    set: Diagram,
    column: usize,
    /// The position of the digit that is tested, or `None` for the test of how many there are.
    position: Option<u32>,
    /// The digits in front of that one.
    front: ValueId,
    next_branch: usize,
}

/// It does not borrow the nodes, so the caller may make new ones between two rows.
pub struct RowCursor<'r> {
    ranks: &'r [Rank],
    /// The whole set, until the first row is asked for.
    start: Option<Diagram>,
    path: SmallVec<[Choice; 16]>,
    row: IdRow,
}

impl<'r> RowCursor<'r> {
    pub fn new(set: Diagram, ranks: &'r [Rank]) -> Self {
        debug_assert!(ranks.is_sorted());
        Self { ranks, start: Some(set), path: SmallVec::new(), row: IdRow::from_elem(0, ranks.len()) }
    }

    pub(super) fn next(&mut self, nodes: &DiagramNodes) -> Result<Option<IdRow>, Infinite> {
        if let Some(set) = self.start.take().filter(|&set| set != Diagram::FALSE)
            && self.enter(set, 0, nodes)?
        {
            return Ok(Some(self.row.clone()));
        }
        while let Some(choice) = self.path.last_mut() {
            let Choice { set, column, position, front, next_branch } = *choice;
            let (level, end) = match position {
                None => (Level::of_length(self.ranks[column]), MAX_DIGITS as usize + 1),
                Some(position) => (Level::of_digit(self.ranks[column], position), WIDTH),
            };
            let branches = nodes.branches(set, level);
            let Some(branch) = (next_branch..end).find(|&branch| branches[branch] != Diagram::FALSE) else {
                self.path.pop();
                continue;
            };
            choice.next_branch = branch + 1;
            let (set, front, digits_left) = match position {
                None => (branches[branch], 0, branch as u32),
                Some(position) => (branches[branch], front << 4 | branch as ValueId, position),
            };
            if digits_left > 0 {
                self.path.push(Choice {
                    set,
                    column,
                    position: Some(digits_left - 1),
                    front,
                    next_branch: 0,
                });
                continue;
            }
            self.row[column] = front;
            if self.enter(set, column + 1, nodes)? {
                return Ok(Some(self.row.clone()));
            }
        }
        Ok(None)
    }

    /// Goes on to a variable. Returns whether there is none left, so that the row is complete.
    fn enter(&mut self, set: Diagram, column: usize, nodes: &DiagramNodes) -> Result<bool, Infinite> {
        let Some(&rank) = self.ranks.get(column) else {
            debug_assert_eq!(set, Diagram::TRUE, "the set tests a variable that is not listed");
            return Ok(true);
        };
        if nodes.branch(set, Level::of_length(rank), OTHER) != Diagram::FALSE {
            return Err(Infinite);
        }
        self.path.push(Choice { set, column, position: None, front: 0, next_branch: 1 });
        Ok(false)
    }
}
