//! A breadth-first search that hands out one node at a time, and so can pause and go on later.
//!
//! The invariant is that a node is marked exactly when it is in `found`. So a restart clears only those
//! marks, and a short walk in a large graph stays cheap.
//!
//! With `a->b, a->c, b->d`, before a step `found` is `[a]`. After `next` has given `a`, it is `[a, b, c]`.

use super::{Adjacency, BATCH};

#[derive(Default)]
pub struct GraphWalk {
    marks: Vec<u64>,
    /// The marked nodes, in the order found.
    found: Vec<u32>,
    /// How many of them have been handed out.
    done: usize,
}

impl GraphWalk {
    pub fn restart(&mut self, nodes: usize) {
        self.found.drain(..).for_each(|node| self.marks[node as usize / 64] = 0);
        self.done = 0;
        if self.marks.len() < nodes.div_ceil(64) {
            self.marks.resize(nodes.div_ceil(64), 0);
        }
    }

    #[inline]
    pub fn has_found(&self, node: u32) -> bool {
        self.marks[node as usize / 64] >> (node % 64) & 1 != 0
    }

    #[inline]
    pub fn add(&mut self, node: u32) {
        if !self.has_found(node) {
            self.marks[node as usize / 64] |= 1 << (node % 64);
            self.found.push(node);
        }
    }

    #[inline]
    pub fn add_all(&mut self, nodes: &[u32]) {
        nodes.iter().for_each(|&node| self.add(node));
    }

    /// The nodes to prefetch for. They are given once for each batch, if a whole batch has been found.
    #[inline]
    pub fn next_batch(&self) -> Option<&[u32]> {
        self.found.get(self.done..self.done + BATCH).filter(|_| self.done.is_multiple_of(BATCH))
    }

    /// The next node, whose successors are now found too.
    #[inline]
    pub fn next(&mut self, edges: &Adjacency) -> Option<u32> {
        let node = *self.found.get(self.done)?;
        self.done += 1;
        if let Some(batch) = self.next_batch() {
            edges.prefetch(batch.iter().copied(), |_| 0);
        }
        self.add_all(edges.row(node));
        Some(node)
    }
}
