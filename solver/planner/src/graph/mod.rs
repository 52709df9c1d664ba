//! The graph of a view, which is the operand of a closure. It answers questions about paths.
//!
//! The invariant is that the closure itself is never stored. The reversed edges, the components and the
//! intervals each take memory linear in the edges, and are built when they are first needed.
//!
//! Before: `^next` on a list of 1,000 nodes is 499,500 pairs. After: 999 edges, and a preorder number for
//! each node, with which `b in a.^next` is a comparison.

mod adjacency;
mod backbone;
mod components;
mod intervals;
mod walk;

use std::sync::OnceLock;

use embee_state::{Deadline, StateValue, Stop};

pub use adjacency::Adjacency;
pub use components::Components;
pub use intervals::IntervalLabel;
use intervals::Intervals;
pub use walk::GraphWalk;

use crate::numbering::Numbering;
use crate::sorting::sort_rows;

/// No node.
pub const NONE: u32 = u32::MAX;
/// This many nodes are prefetched at a time, so that their cache misses overlap.
pub const BATCH: usize = 32;
const ENDS_BETWEEN_CLOCK_READS: usize = 1 << 16;

enum Nodes {
    /// Consecutive atoms or integers, numbered by their offset from the first. Some may have no edge.
    Span {
        first: StateValue,
        count: u32,
    },
    Listed(Numbering),
}

pub struct Graph {
    nodes: Nodes,
    edge_count: usize,
    forward: Adjacency,
    backward: OnceLock<Adjacency>,
    components: OnceLock<Components>,
    intervals: OnceLock<Intervals>,
}

impl Graph {
    /// The edges are pairs laid end to end, in any order and perhaps with duplicates.
    pub fn new(mut pairs: Vec<StateValue>, deadline: Deadline) -> Result<Self, Stop> {
        let bounds = pairs.iter().fold((StateValue::EMPTY, StateValue::atom(0)), |(low, high), &end| {
            (low.min(end), high.max(end))
        });
        let span = bounds.1.bits().saturating_sub(bounds.0.bits());
        let is_countable =
            bounds.1.as_atom().is_some() || bounds.0.as_small().and(bounds.1.as_small()).is_some();
        let (nodes, forward) = if is_countable && span < pairs.len() as u64 * 4 + 64 {
            let (first, count) = (bounds.0, if pairs.is_empty() { 0 } else { span as u32 + 1 });
            let id = move |end: StateValue| (end.bits() - first.bits()) as u32;
            let edges = || pairs.chunks_exact(2).map(|pair| (id(pair[0]), id(pair[1])));
            (Nodes::Span { first, count }, Adjacency::new(count as usize, edges))
        } else {
            // Sorted first, so that the numbers do not depend on the plan that listed the edges.
            sort_rows(&mut pairs, 2, deadline)?;
            let mut numbering = Numbering::new(1);
            let mut ids = Vec::with_capacity(pairs.len());
            for ends in pairs.chunks(ENDS_BETWEEN_CLOCK_READS) {
                deadline.check()?;
                ids.extend(ends.iter().map(|&end| numbering.intern(&[end]).0));
            }
            let forward =
                Adjacency::new(numbering.len(), || ids.chunks_exact(2).map(|pair| (pair[0], pair[1])));
            (Nodes::Listed(numbering), forward)
        };
        Ok(Self {
            nodes,
            edge_count: pairs.len() / 2,
            forward,
            backward: OnceLock::new(),
            components: OnceLock::new(),
            intervals: OnceLock::new(),
        })
    }

    pub fn len(&self) -> usize {
        self.forward.len()
    }

    /// The steps that one pass takes.
    pub fn size(&self) -> usize {
        self.len() + self.edge_count
    }

    #[inline]
    pub fn node(&self, value: StateValue) -> Option<u32> {
        match &self.nodes {
            Nodes::Span { first, count } => {
                let offset = value.bits().wrapping_sub(first.bits());
                (offset < u64::from(*count)).then_some(offset as u32)
            }
            Nodes::Listed(numbering) => numbering.find(&[value]),
        }
    }

    #[inline]
    pub fn value(&self, node: u32) -> StateValue {
        match &self.nodes {
            Nodes::Span { first, .. } => match first.as_atom() {
                Some(first) => StateValue::atom(first + node),
                None => first
                    .as_small()
                    .and_then(|first| StateValue::small(first + i64::from(node)))
                    .unwrap_or(*first),
            },
            Nodes::Listed(numbering) => numbering.key(node)[0],
        }
    }

    #[inline]
    pub fn edges(&self, forward: bool) -> &Adjacency {
        if forward { &self.forward } else { self.backward.get_or_init(|| self.forward.reversed()) }
    }

    #[inline]
    pub fn components(&self) -> &Components {
        self.components.get_or_init(|| Components::new(&self.forward))
    }

    /// The edges between components, from and to their leaders.
    pub fn condensed(&self) -> &Adjacency {
        self.components().edges().unwrap_or(&self.forward)
    }

    #[inline]
    fn intervals(&self) -> &Intervals {
        self.intervals.get_or_init(|| Intervals::new(self.condensed(), self.components().order()))
    }

    pub fn has_intervals(&self) -> bool {
        self.intervals.get().is_some()
    }

    /// Whether a path of at least one step joins two nodes, if the intervals settle it.
    #[inline]
    pub fn surely_reaches(&self, from: u32, to: u32) -> Option<bool> {
        let components = self.components();
        let (from, to) = (components.leader(from), components.leader(to));
        if from == to { Some(components.is_cyclic(from)) } else { self.intervals().reaches(from, to) }
    }

    /// Whether a path joins two different nodes, if a short search tells. It goes on only from the nodes
    /// for which the intervals cannot tell. Gives its steps too.
    pub fn reaches_nearby(&self, from: u32, to: u32) -> (Option<bool>, usize) {
        const MAX_STEPS: usize = 64;
        let (mut found, mut done, mut steps) = (smallvec::SmallVec::<[u32; 32]>::from_slice(&[from]), 0, 0);
        while let Some(&node) = found.get(done) {
            done += 1;
            for &next in self.forward.row(node) {
                steps += 1;
                match if next == to { Some(true) } else { self.surely_reaches(next, to) } {
                    Some(true) => return (Some(true), steps),
                    _ if steps > MAX_STEPS => return (None, steps),
                    None if !found.contains(&next) => found.push(next),
                    _ => {}
                }
            }
        }
        (Some(false), steps)
    }

    /// Whether the edges of the spanning forest lead from children to parents.
    pub fn is_upward(&self) -> bool {
        self.intervals().is_upward()
    }

    /// `place` is a node, or else a number that the caller has given to a value which is not in the graph.
    pub fn label(&self, place: Result<u32, u32>, has_empty_path: bool) -> IntervalLabel {
        match place {
            Ok(node) => {
                let components = self.components();
                self.intervals().label(components.leader(node), has_empty_path || components.is_cyclic(node))
            }
            Err(number) => IntervalLabel::isolated(self.len() as u32 + number, has_empty_path),
        }
    }

    /// Whether no two paths join the same components.
    pub fn is_forest(&self) -> bool {
        self.intervals().is_exact()
    }

    pub fn is_path(&self) -> bool {
        let starts = (0..self.len() as u32).filter(|&node| !self.forward.row(node).is_empty()).count();
        let ends = (0..self.len() as u32).filter(|&node| !self.edges(false).row(node).is_empty()).count();
        self.components().is_acyclic()
            && self.forward.is_functional()
            && starts == ends
            && self.sources(true) <= 1
    }

    /// A node's position along a graph that is one path, if it lies on it.
    #[inline]
    pub fn rank(&self, value: StateValue) -> Option<u32> {
        let node = self.node(value)?;
        let is_on_path = !self.forward.row(node).is_empty() || !self.edges(false).row(node).is_empty();
        is_on_path.then(|| self.intervals().preorder(node))
    }

    /// The number of nodes that have edges in this direction, and none that arrive.
    fn sources(&self, forward: bool) -> usize {
        let (leaving, entering) = (self.edges(forward), self.edges(!forward));
        (0..self.len() as u32)
            .filter(|&node| !leaving.row(node).is_empty() && entering.row(node).is_empty())
            .count()
    }

    /// Estimates the length of a walk. It is the larger of a sample's average and the nodes for each source.
    pub fn spread(&self, forward: bool) -> f64 {
        const SAMPLES: usize = 16;
        const LONG_WALK: usize = 1024;
        let nodes = self.len().min(self.edge_count * 2);
        let (edges, mut walk) = (self.edges(forward), GraphWalk::default());
        let sampled = (0..self.len()).step_by(self.len() / SAMPLES + 1).map(|node| {
            walk.restart(self.len());
            walk.add(node as u32);
            let length = std::iter::from_fn(|| walk.next(edges)).take(LONG_WALK).count();
            if length == LONG_WALK { nodes } else { length }
        });
        (sampled.sum::<usize>() / SAMPLES).max(nodes / self.sources(forward).max(1)) as f64
    }
}
