//! Frees the nodes and the ids that no longer matter.
//!
//! A collection waits until the nodes have doubled, so its cost is a constant for each node made. An id
//! matters if some live diagram takes it to another set than a value without an id. Once file 7 is closed,
//! the set of the open files treats 7 like any other number, so its id is free for the next file.

use foldhash::HashSet;

use super::{Diagram, Diagrams, Level, MAX_DIGITS, MIN_CACHE, OTHER, Rank, WIDTH, widened};

impl Diagrams {
    pub fn node_count(&self) -> usize {
        self.unique.len()
    }

    pub fn is_crowded(&self, slack: usize) -> bool {
        self.node_count() >= 2 * self.survivors + slack
    }

    /// Every diagram but the roots and their parts becomes invalid.
    pub fn collect(&mut self, roots: impl Iterator<Item = Diagram>) {
        let mut is_live = vec![false; self.nodes.len()];
        let mut pending = Vec::new();
        let mut reach = |diagram: Diagram, pending: &mut Vec<usize>| {
            if !std::mem::replace(&mut is_live[diagram.index()], true) {
                pending.push(diagram.index());
            }
        };
        roots.for_each(|root| reach(root, &mut pending));
        while let Some(index) = pending.pop() {
            self.nodes[index].branches.iter().for_each(|&branch| reach(branch, &mut pending));
        }
        self.unique.clear();
        self.free.clear();
        for index in (1..self.nodes.len() as u32).rev() {
            let hash = |&index: &u32| widened(self.nodes[index as usize].hash);
            match is_live[index as usize] {
                true => drop(self.unique.insert_unique(hash(&index), index, hash)),
                false => self.free.push(index),
            }
        }
        self.survivors = self.node_count();
        self.cache.clear();
        self.cache.resize(self.survivors.next_power_of_two().max(MIN_CACHE), ([0; 3], Diagram::FALSE));
    }

    /// For each id below `end`, whether it matters to some node.
    pub fn ids_that_matter(&self, end: usize) -> Vec<bool> {
        let blocks = |digits: u32| vec![false; end.div_ceil(WIDTH.saturating_pow(digits))];
        let mut search = Search {
            diagrams: self,
            matter: (0..=MAX_DIGITS).map(blocks).collect(),
            seen: HashSet::default(),
        };
        for node in self.unique.iter().map(|&index| &self.nodes[index as usize]) {
            let rank = node.level.rank();
            for length in (1..=MAX_DIGITS).filter(|_| node.level == Level::of_length(rank)) {
                search.visit(node.branches[length as usize], node.branches[OTHER], rank, length, 0);
            }
        }
        search.matter.swap_remove(0)
    }
}

struct Search<'a> {
    diagrams: &'a Diagrams,
    /// By a number of last digits, and by the digits in front of them: whether all those ids matter.
    matter: Vec<Vec<bool>>,
    seen: HashSet<(Diagram, Diagram, u32, usize)>,
}

impl Search<'_> {
    /// Returns whether all the ids that start with `front` are known to matter.
    fn visit(&mut self, set: Diagram, usual: Diagram, rank: Rank, left: u32, front: usize) -> bool {
        let is_known = self.matter[left as usize].get(front).copied().unwrap_or(true);
        if is_known || set == usual || left > 1 && !self.seen.insert((set, usual, left, front)) {
            return is_known;
        }
        let mut all = true;
        if let Some(position) = left.checked_sub(1) {
            let branches = self.diagrams.branches(set, Level::of_digit(rank, position));
            for (digit, branch) in branches.into_iter().enumerate() {
                all &= self.visit(branch, usual, rank, position, front * WIDTH + digit);
            }
        }
        self.matter[left as usize][front] = all;
        all
    }
}
