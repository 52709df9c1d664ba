//! A breadth-first walk that can pause. Starting again costs only as much as the last walk did.

use super::{Adjacency, BATCH};

#[derive(Default)]
pub struct Walk {
    marks: Vec<u64>,
    /// The marked nodes, in the order found.
    found: Vec<u32>,
    /// How many of them have been handed out.
    done: usize,
}

impl Walk {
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

    /// Now and then, the nodes that come next, if enough are known to read ahead for them.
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
            edges.touch(batch.iter().copied(), |_| 0);
        }
        self.add_all(edges.row(node));
        Some(node)
    }
}
