//! Numbers a spanning forest in preorder, which turns a test for a path into a comparison.
//!
//! The invariant is that the numbers of a subtree form one interval, which starts at its root. That settles
//! every test if the graph is a forest in either direction. In any other graph, the intervals and the
//! backbone prove some paths, a topological order refutes those that would go backward, and the rest are
//! left to a search.
//!
//! Before: `a->b, b->c, a->d`. After: `a` has `0..4`, `b` has `1..3`, `c` has `2..3` and `d` has `3..4`. So
//! `b` reaches `c`, whose number is 2, and not `d`, whose number is 3.

use super::backbone::entries_and_exits;
use super::{Adjacency, NONE};

/// A value's place in a graph. `point` is its preorder number. In the spanning forest, it is an ancestor of
/// the values whose `point` is in `start..end`.
#[derive(Clone, Copy)]
pub struct IntervalLabel {
    pub point: u32,
    pub start: u32,
    pub end: u32,
    /// Its position in topological order. This, `entry` and `exit` are set only if the graph is no forest.
    pub position: u32,
    pub entry: u32,
    pub exit: u32,
}

impl IntervalLabel {
    /// The label of a value that has no edges. Its interval holds only itself, or nothing.
    pub fn isolated(point: u32, reaches_itself: bool) -> Self {
        Self {
            point,
            start: point + u32::from(!reaches_itself),
            end: point + 1,
            position: point,
            entry: NONE,
            exit: 0,
        }
    }
}

pub struct Intervals {
    /// For each node, its number and the size of its subtree.
    spans: Vec<(u32, u32)>,
    /// Edges lead from children to parents.
    is_upward: bool,
    /// Positions in topological order, if some edges are not in the forest.
    positions: Option<Vec<u32>>,
    /// Entries and exits of the backbone, if there are positions.
    links: Vec<(u32, u32)>,
}

impl Intervals {
    /// `order` is a topological order of the nodes that have edges, and perhaps others.
    pub fn new(edges: &Adjacency, order: &[u32]) -> Self {
        let mut parents = vec![NONE; edges.len()];
        let mut is_forest = true;
        for (from, to) in edges.edges() {
            is_forest &= std::mem::replace(&mut parents[to as usize], from) == NONE;
        }
        if !is_forest && let Adjacency::Single(targets) = edges {
            return Self {
                spans: number(targets, order.iter().rev()),
                is_upward: true,
                positions: None,
                links: Vec::new(),
            };
        }
        let spans = number(&parents, order.iter());
        let positions = (!is_forest).then(|| {
            (0..).zip(order).for_each(|(position, &node)| parents[node as usize] = position);
            parents
        });
        let links = if is_forest { Vec::new() } else { entries_and_exits(edges, order) };
        Self { spans, is_upward: false, positions, links }
    }

    pub fn is_upward(&self) -> bool {
        self.is_upward
    }

    pub fn label(&self, node: u32, reaches_itself: bool) -> IntervalLabel {
        let (point, size) = self.spans[node as usize];
        let (entry, exit) = self.links.get(node as usize).copied().unwrap_or((NONE, 0));
        let position = self.positions.as_ref().map_or(0, |positions| positions[node as usize]);
        IntervalLabel {
            end: point + size,
            position,
            entry,
            exit,
            ..IntervalLabel::isolated(point, reaches_itself)
        }
    }

    pub fn is_exact(&self) -> bool {
        self.positions.is_none()
    }

    pub fn preorder(&self, node: u32) -> u32 {
        self.spans[node as usize].0
    }

    /// Whether one node reaches a different one, or `None` if only a search can tell.
    #[inline]
    pub fn reaches(&self, from: u32, to: u32) -> Option<bool> {
        debug_assert_ne!(from, to);
        let (above, below) = if self.is_upward { (to, from) } else { (from, to) };
        let (start, size) = self.spans[above as usize];
        let is_inside = self.preorder(below).wrapping_sub(start) < size;
        match &self.positions {
            Some(positions) if !is_inside && positions[from as usize] < positions[to as usize] => {
                (self.links[from as usize].0 < self.links[to as usize].1).then_some(true)
            }
            _ => Some(is_inside),
        }
    }
}

/// The preorder number and the subtree size of each node. `top_down` has parents before their children.
fn number<'a>(
    parents: &[u32],
    top_down: impl DoubleEndedIterator<Item = &'a u32> + Clone,
) -> Vec<(u32, u32)> {
    let mut spans = vec![(0, 1); parents.len()];
    // Going up, each node notes where its subtree starts within its parent's.
    let mut roots_size = 0;
    for &node in top_down.clone().rev() {
        let size = spans[node as usize].1;
        let so_far =
            spans.get_mut(parents[node as usize] as usize).map_or(&mut roots_size, |span| &mut span.1);
        let offset = std::mem::replace(so_far, *so_far + size);
        spans[node as usize].0 = offset;
    }
    for &node in top_down {
        spans[node as usize].0 += spans.get(parents[node as usize] as usize).map_or(0, |span| span.0);
    }
    spans
}
