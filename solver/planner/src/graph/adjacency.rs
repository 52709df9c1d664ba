//! The edges of a graph by their source: one array of targets, or compressed sparse rows.
//!
//! The invariant is that the targets of each node are in ascending order and have no duplicates.
//!
//! Before: the edges `0->2, 1->2, 0->1, 0->2`. After: `starts = [0, 2, 3, 3]` and `targets = [1, 2, 2]`.

use std::hint::black_box;

use super::NONE;

pub enum Adjacency {
    /// At most one edge leaves each node, so a step is one read.
    Single(Vec<u32>),
    Rows {
        starts: Vec<u32>,
        targets: Vec<u32>,
    },
}

impl Adjacency {
    pub fn new<Edges: Iterator<Item = (u32, u32)>>(count: usize, edges: impl Fn() -> Edges) -> Self {
        let mut single = vec![NONE; count];
        let is_single = edges().all(|(from, to)| {
            let old = std::mem::replace(&mut single[from as usize], to);
            old == NONE || old == to
        });
        if is_single {
            return Self::Single(single);
        }
        let mut starts = single;
        starts.clear();
        starts.resize(count + 2, 0);
        edges().for_each(|(from, _)| starts[from as usize + 2] += 1);
        (1..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        let mut targets = vec![0; starts[count + 1] as usize];
        edges().for_each(|(from, to)| {
            let next = &mut starts[from as usize + 1];
            targets[*next as usize] = to;
            *next += 1;
        });
        starts.pop();
        sort_each_row(&mut starts, &mut targets);
        let rows = Self::Rows { starts, targets };
        debug_assert!((0..count as u32).all(|node| rows.row(node).is_sorted_by(|a, b| a < b)));
        rows
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Single(targets) => targets.len(),
            Self::Rows { starts, .. } => starts.len() - 1,
        }
    }

    pub fn is_functional(&self) -> bool {
        matches!(self, Self::Single(_))
    }

    #[inline(always)]
    pub fn row(&self, node: u32) -> &[u32] {
        let node = node as usize;
        match self {
            Self::Single(targets) => &targets[node..node + usize::from(targets[node] != NONE)],
            Self::Rows { starts, targets } => &targets[starts[node] as usize..starts[node + 1] as usize],
        }
    }

    /// Brings the nodes' rows into the cache, and whatever `read` reads for the first and last target of each.
    #[inline]
    pub fn prefetch(&self, nodes: impl Iterator<Item = u32> + Clone, read: impl Fn(u32) -> u64) {
        let (Self::Single(firsts) | Self::Rows { starts: firsts, .. }) = self;
        black_box(nodes.clone().fold(0, |sum, node| sum ^ firsts[node as usize]));
        let ends = nodes.map(|node| self.row(node)).filter_map(|row| row.first().zip(row.last()));
        black_box(ends.fold(0, |sum, (&first, &last)| {
            sum ^ u64::from(first) ^ read(first) ^ read(last).rotate_left(1)
        }));
    }

    pub fn edges(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..self.len() as u32).flat_map(|from| self.row(from).iter().map(move |&to| (from, to)))
    }

    pub fn reversed(&self) -> Self {
        match self {
            Self::Single(targets) => {
                Self::new(self.len(), || targets.iter().copied().zip(0..).filter(|&(to, _)| to != NONE))
            }
            Self::Rows { .. } => Self::new(self.len(), || self.edges().map(|(from, to)| (to, from))),
        }
    }

    pub fn in_degrees(&self) -> Vec<u32> {
        let mut degrees = vec![0; self.len()];
        let (Self::Single(targets) | Self::Rows { targets, .. }) = self;
        targets.iter().filter(|&&to| to != NONE).for_each(|&to| degrees[to as usize] += 1);
        degrees
    }
}

/// Sorts each row, and closes up the gaps that its repeats leave.
fn sort_each_row(starts: &mut [u32], targets: &mut Vec<u32>) {
    let (mut read, mut kept) = (0, 0);
    for end in &mut starts[1..] {
        let row = read..*end as usize;
        targets[row.clone()].sort_unstable();
        let mut last = NONE;
        for at in row {
            if targets[at] != last {
                last = targets[at];
                targets[kept] = last;
                kept += 1;
            }
        }
        read = *end as usize;
        *end = kept as u32;
    }
    targets.truncate(kept);
}
