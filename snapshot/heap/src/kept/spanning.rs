//! Which nodes of a graph the node 0 reaches, kept up to date at the cost of the change.
//!
//! Invariant: the reachable nodes are one tree under the node 0, whose links are edges. Losing any other
//! edge costs nothing. Losing a link leaves an orphan, and a search goes backwards from it until it meets
//! the tree. If it never does, all that it met is unreachable, cycles included.
//!
//! In the list `a ⇄ b ⇄ c` held at `a`, unlinking `b` orphans `b`. Nothing refers to it, so it leaves and
//! orphans `c`, whose first holder `a` is in the tree.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::Slot;
use super::forest::ReachForest;
use super::holders::Holders;

const ROOT: Slot = 0;

/// It is told only of the edges from reachable nodes, each as often as it occurs.
#[derive(Default)]
pub(super) struct SpanningTree {
    is_reached: Vec<bool>,
    holders: Vec<Holders>,
    links: ReachForest,
    orphans: Vec<Slot>,
}

impl SpanningTree {
    pub fn grow(&mut self, count: usize) {
        self.is_reached.resize(count, false);
        self.is_reached[ROOT as usize] = true;
        self.holders.resize_with(count, Holders::default);
        self.links.grow(count);
    }

    pub fn has(&self, node: Slot) -> bool {
        self.is_reached[node as usize]
    }

    pub fn holders(&self, node: Slot) -> &Holders {
        &self.holders[node as usize]
    }

    /// `enter` is told of each node that becomes reachable, and must append its edges.
    pub fn add(
        &mut self,
        edges: Vec<(Slot, Slot)>,
        mut enter: impl FnMut(Slot, &mut VecDeque<(Slot, Slot)>),
    ) {
        let mut edges = VecDeque::from(edges);
        while let Some((from, to)) = edges.pop_front() {
            debug_assert!(self.has(from));
            self.holders[to as usize].add(from);
            if !std::mem::replace(&mut self.is_reached[to as usize], true) {
                self.links.link(to, from);
                enter(to, &mut edges);
            }
        }
    }

    /// The invariant holds again after [`Self::collect`].
    pub fn remove(&mut self, from: Slot, to: Slot) {
        if !self.holders[to as usize].remove(from) && self.links.parent(to) == Some(from) {
            self.links.cut(to);
            self.orphans.push(to);
        }
    }

    /// `leave` is told of each node that is no longer reachable, and must append the heads of its edges.
    pub fn collect(&mut self, mut leave: impl FnMut(Slot, &mut Vec<Slot>)) {
        let mut heads = Vec::new();
        while let Some(orphan) = self.orphans.pop() {
            if !self.has(orphan) || self.links.parent(orphan).is_some() {
                continue;
            }
            for node in self.rescue(orphan) {
                self.is_reached[node as usize] = false;
                leave(node, &mut heads);
                heads.drain(..).for_each(|to| self.remove(node, to));
            }
        }
    }

    /// Links the orphan to the tree, or else gives it with all the nodes that lead to it.
    fn rescue(&mut self, orphan: Slot) -> Vec<Slot> {
        // For each node that was met, the next on its way to the orphan.
        let (mut onward, mut met, mut done) = (HashMap::default(), vec![orphan], 0);
        while let Some(&held) = met.get(done) {
            done += 1;
            for holder in self.holders[held as usize].iter() {
                if holder == orphan || onward.contains_key(&holder) {
                    continue;
                }
                if self.links.root(holder) == ROOT {
                    let (mut parent, mut next) = (holder, Some(held));
                    while let Some(child) = next {
                        self.links.cut(child);
                        self.links.link(child, parent);
                        (parent, next) = (child, onward.get(&child).copied());
                    }
                    return Vec::new();
                }
                onward.insert(holder, held);
                met.push(holder);
            }
        }
        met
    }
}

/// A graph that stores its own edges, and knows which of its nodes the node 0 reaches.
#[derive(Default)]
pub struct RootedGraph {
    tree: SpanningTree,
    /// By node, the heads of its edges.
    heads: Vec<Holders>,
}

impl RootedGraph {
    pub fn is_reached(&self, node: u32) -> bool {
        (node as usize) < self.heads.len() && self.tree.has(node)
    }

    /// Appends the nodes that the new edge makes reachable.
    pub fn add(&mut self, from: u32, to: u32, reached: &mut Vec<u32>) {
        let count = self.heads.len().max(from.max(to) as usize + 1);
        self.heads.resize_with(count, Holders::default);
        self.tree.grow(count);
        self.heads[from as usize].add(to);
        if self.tree.has(from) {
            self.tree.add(vec![(from, to)], |node, edges| {
                reached.push(node);
                edges.extend(self.heads[node as usize].with_repeats().map(|head| (node, head)));
            });
        }
    }

    /// Removes one occurrence of each edge, and gives the nodes that are no longer reachable.
    pub fn remove(&mut self, edges: impl IntoIterator<Item = (u32, u32)>) -> Vec<u32> {
        for (from, to) in edges {
            self.heads[from as usize].remove(to);
            if self.tree.has(from) {
                self.tree.remove(from, to);
            }
        }
        let mut lost = Vec::new();
        self.tree.collect(|node, heads| {
            lost.push(node);
            heads.extend(self.heads[node as usize].with_repeats());
        });
        lost
    }
}
