//! Frees the nodes and the ids that no longer matter.
//!
//! A collection waits until the nodes have representative, so its cost is a constant for each node made. The invariant
//! is that an id is kept if some live diagram takes it to another set than a value without an id. Once file 7 is closed,
//! the set of the open files treats 7 like any other number, so its id is free for the next file.

use foldhash::HashSet;

use super::nodes::{Diagram, DiagramNodes, Level, MAX_DIGITS, OTHER, Rank, WIDTH};
use super::{Diagrams, MIN_CACHE, ValueIds};

impl Diagrams {
    pub fn node_count(&self) -> usize {
        self.nodes.count()
    }

    pub fn is_crowded(&self, slack: usize) -> bool {
        self.node_count() >= 2 * self.survivors + slack
    }

    /// Renumbers the roots. Every other diagram becomes invalid.
    pub fn collect(&mut self, roots: Vec<&mut Diagram>) {
        self.nodes.compact(roots);
        self.survivors = self.node_count();
        self.cache.clear();
        self.cache.resize(self.survivors.next_power_of_two().max(MIN_CACHE), Default::default());
    }

    /// For each id, whether it matters to some node.
    pub fn ids_that_matter(&self, ids: &ValueIds) -> Vec<bool> {
        let blocks = |digits: u32| vec![false; ids.end().div_ceil(WIDTH.saturating_pow(digits))];
        let mut search = DiagramSearch {
            nodes: &self.nodes,
            matter: (0..=MAX_DIGITS).map(blocks).collect(),
            seen: HashSet::default(),
            found: 0,
        };
        for set in self.nodes.all() {
            // Where nothing is ever forgotten, the latest version of one set shows that.
            if search.found == ids.in_use() {
                break;
            }
            let level = self.nodes.level(set);
            if level == Level::of_length(level.rank()) {
                let branches = self.nodes.branches(set, level);
                for length in 1..=MAX_DIGITS {
                    search.visit(branches[length as usize], branches[OTHER], level.rank(), length, 0);
                }
            }
        }
        search.matter.swap_remove(0)
    }
}

struct DiagramSearch<'a> {
    nodes: &'a DiagramNodes,
    /// By a number of last digits, and by the digits in front of them: whether all those ids matter.
    matter: Vec<Vec<bool>>,
    seen: HashSet<(Diagram, Diagram, u32, usize)>,
    /// How many ids are known to matter.
    found: usize,
}

impl DiagramSearch<'_> {
    /// Returns whether all the ids that start with `front` are known to matter.
    fn visit(&mut self, set: Diagram, usual: Diagram, rank: Rank, left: u32, front: usize) -> bool {
        let is_known = self.matter[left as usize].get(front).copied().unwrap_or(true);
        if is_known || set == usual || left > 1 && !self.seen.insert((set, usual, left, front)) {
            return is_known;
        }
        let mut all = true;
        if let Some(position) = left.checked_sub(1) {
            let branches = self.nodes.branches(set, Level::of_digit(rank, position));
            for (digit, branch) in branches.into_iter().enumerate() {
                all &= self.visit(branch, usual, rank, position, front * WIDTH + digit);
            }
        }
        self.found += usize::from(left == 0);
        self.matter[left as usize][front] = all;
        all
    }
}
