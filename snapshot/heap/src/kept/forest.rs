//! Rooted trees that can be linked and cut, and that find a node's root in amortised logarithmic time.
//!
//! These are Sleator and Tarjan's link-cut trees. Each tree is cut into paths, and each path is a splay tree
//! in which a node's left side has the nodes above it. The top of a splay tree points `up` to the node that
//! its path hangs from. Following parents instead would take a million steps at the end of a long list.

use super::Slot;

const NONE: Slot = Slot::MAX;

#[derive(Clone, Copy)]
struct ForestNode {
    parent: Slot,
    up: Slot,
    sides: [Slot; 2],
}

#[derive(Default)]
pub struct ReachForest(Vec<ForestNode>);

impl ReachForest {
    /// Each new node is a tree of its own.
    pub fn grow(&mut self, count: usize) {
        self.0.resize(count, ForestNode { parent: NONE, up: NONE, sides: [NONE; 2] });
    }

    pub fn parent(&self, node: Slot) -> Option<Slot> {
        Some(self.0[node as usize].parent).filter(|&parent| parent != NONE)
    }

    /// `node` must be a root, and not that of `parent`.
    pub fn link(&mut self, node: Slot, parent: Slot) {
        self.splay(node);
        let node = self.at(node);
        (node.parent, node.up) = (parent, parent);
    }

    /// Makes the node the root of all that is below it.
    pub fn cut(&mut self, node: Slot) {
        if self.parent(node).is_some() {
            self.expose(node);
            let above = std::mem::replace(&mut self.at(node).sides[0], NONE);
            self.at(above).up = NONE;
            self.at(node).parent = NONE;
        }
    }

    pub fn root(&mut self, mut node: Slot) -> Slot {
        self.expose(node);
        while self.at(node).sides[0] != NONE {
            node = self.at(node).sides[0];
        }
        self.splay(node);
        node
    }

    fn at(&mut self, node: Slot) -> &mut ForestNode {
        &mut self.0[node as usize]
    }

    /// Makes the way from the root to the node one path, with the node at the top of its splay tree.
    fn expose(&mut self, node: Slot) {
        let (mut below, mut next) = (NONE, node);
        while next != NONE {
            self.splay(next);
            self.at(next).sides[1] = below;
            (below, next) = (next, self.at(next).up);
        }
        self.splay(node);
    }

    /// `None` at the top of a splay tree.
    fn side(&self, node: Slot) -> Option<usize> {
        let above = self.0.get(self.0[node as usize].up as usize)?;
        above.sides.iter().position(|&side| side == node)
    }

    fn splay(&mut self, node: Slot) {
        while let Some(side) = self.side(node) {
            let above = self.at(node).up;
            if let Some(next_side) = self.side(above) {
                self.rotate(if next_side == side { above } else { node });
            }
            self.rotate(node);
        }
    }

    fn rotate(&mut self, node: Slot) {
        let Some(side) = self.side(node) else { return };
        let above = self.at(node).up;
        let (top, inner) = (self.at(above).up, self.at(node).sides[1 - side]);
        if let Some(next_side) = self.side(above) {
            self.at(top).sides[next_side] = node;
        }
        if inner != NONE {
            self.at(inner).up = above;
        }
        (self.at(above).sides[side], self.at(above).up) = (inner, node);
        (self.at(node).sides[1 - side], self.at(node).up) = (above, top);
    }
}
