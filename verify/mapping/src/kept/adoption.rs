//! Which objects are in the open signatures that have fields, kept up to date as those fields change.
//!
//! Such a signature holds whatever its fields lead to, and its own fields may lead on. So counting references
//! would keep a cycle alive. Invariant: an object is adopted exactly if a path of fields leads to it from some
//! owner that is not adopted itself.
//!
//! ```text
//! sig List { head: lone Cell }    sig Cell { next: lone Cell }    where no type is named Cell
//! head = a, a.next = b, b.next = a    a and b are cells
//! head = null                         neither is, even if the program still holds them
//! ```

use embee_heap::kept::{RootedGraph, Slot};
use embee_spec::SigId;
use foldhash::HashMap;

/// An open signature, and an object that it may have.
pub(super) type Adoptee = (SigId, Slot);

#[derive(Default)]
pub(super) struct Adoptions {
    /// The node 0 stands for all the owners that are not adopted.
    graph: RootedGraph,
    nodes: HashMap<Adoptee, u32>,
    /// By node, from the node 1 on.
    adoptees: Vec<Adoptee>,
    free: Vec<u32>,
    added: Vec<(u32, u32)>,
    removed: Vec<(u32, u32)>,
}

impl Adoptions {
    pub fn note(&mut self, from: Option<Adoptee>, to: Adoptee, sign: i64) {
        let edge = (from.map_or(0, |from| self.node(from)), self.node(to));
        if sign > 0 { self.added.push(edge) } else { self.removed.push(edge) }
    }

    pub fn has(&self, adoptee: Adoptee) -> bool {
        self.nodes.get(&adoptee).is_some_and(|&node| self.graph.is_reached(node))
    }

    fn node(&mut self, adoptee: Adoptee) -> u32 {
        *self.nodes.entry(adoptee).or_insert_with(|| match self.free.pop() {
            Some(node) => {
                self.adoptees[node as usize - 1] = adoptee;
                node
            }
            None => {
                self.adoptees.push(adoptee);
                self.adoptees.len() as u32
            }
        })
    }

    /// Applies the edges that were added, and gives the new adoptees.
    pub fn grow(&mut self) -> Vec<Adoptee> {
        let mut reached = Vec::new();
        for (from, to) in std::mem::take(&mut self.added) {
            self.graph.add(from, to, &mut reached);
        }
        reached.into_iter().map(|node| self.adoptees[node as usize - 1]).collect()
    }

    /// Applies the edges that were removed, and gives those that are adoptees no more.
    ///
    /// This comes after all growth. Otherwise a new cell in a list would cut off the rest for a moment.
    pub fn shrink(&mut self) -> Vec<Adoptee> {
        debug_assert!(self.added.is_empty());
        let lost = self.graph.remove(self.removed.drain(..));
        lost.into_iter().map(|node| self.adoptees[node as usize - 1]).collect()
    }

    /// They must have no edges left.
    pub fn forget(&mut self, lost: &[Adoptee]) {
        for node in lost.iter().filter_map(|adoptee| self.nodes.remove(adoptee)) {
            debug_assert!(!self.graph.is_reached(node));
            self.free.push(node);
        }
    }
}
