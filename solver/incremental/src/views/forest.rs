//! A forest that finds the root of a node's tree in amortised logarithmic time, however deep the node lies.
//!
//! It is a link-cut tree. Invariant: each tree is split into paths, and each path is a splay tree ordered from
//! the top of the path to its bottom. The root of a splay tree points up to the parent of its path's top. For example,
//! after `expose(c)` on the chain `a <- b <- c <- d`, the nodes `a b c` are one splay tree with `c` at its root
//! and `a` leftmost, and `d` is another that points up to `c`.

const NONE: u32 = u32::MAX;
const ABOVE: usize = 0;
const BELOW: usize = 1;

#[derive(Clone, Copy)]
struct Links {
    up: u32,
    sides: [u32; 2],
}

const ALONE: Links = Links { up: NONE, sides: [NONE; 2] };

#[derive(Default)]
pub struct LinkForest(Vec<Links>);

impl LinkForest {
    /// Adds a node that is in no tree, as a leaf or as a root.
    pub fn add(&mut self, node: u32, parent: Option<u32>) {
        if self.0.len() <= node as usize {
            self.0.resize(node as usize + 1, ALONE);
        }
        *self.at(node) = Links { up: parent.unwrap_or(NONE), ..ALONE };
    }

    /// Hangs a root under a node of another tree.
    pub fn link(&mut self, root: u32, parent: u32) {
        self.expose(root);
        self.expose(parent);
        self.at(root).up = parent;
    }

    /// Takes a node from its parent.
    pub fn cut(&mut self, node: u32) {
        self.expose(node);
        let above = std::mem::replace(&mut self.at(node).sides[ABOVE], NONE);
        if above != NONE {
            self.at(above).up = NONE;
        }
    }

    pub fn root(&mut self, mut node: u32) -> u32 {
        self.expose(node);
        while self.at(node).sides[ABOVE] != NONE {
            node = self.at(node).sides[ABOVE];
        }
        self.splay(node);
        node
    }

    fn at(&mut self, node: u32) -> &mut Links {
        &mut self.0[node as usize]
    }

    /// The side of its splay parent that the node is on, unless it is the root of its splay tree.
    fn side(&self, node: u32) -> Option<usize> {
        self.0.get(self.0[node as usize].up as usize)?.sides.iter().position(|&child| child == node)
    }

    fn rotate(&mut self, node: u32, side: usize) {
        let parent = self.at(node).up;
        let (grandparent, inner) = (self.at(parent).up, self.at(node).sides[1 - side]);
        if let Some(side) = self.side(parent) {
            self.at(grandparent).sides[side] = node;
        }
        if inner != NONE {
            self.at(inner).up = parent;
        }
        self.at(parent).sides[side] = inner;
        self.at(parent).up = node;
        self.at(node).sides[1 - side] = parent;
        self.at(node).up = grandparent;
    }

    fn splay(&mut self, node: u32) {
        while let Some(side) = self.side(node) {
            let parent = self.at(node).up;
            match self.side(parent) {
                None => self.rotate(node, side),
                Some(outer) => {
                    self.rotate(if outer == side { parent } else { node }, side);
                    self.rotate(node, outer);
                }
            }
        }
    }

    /// Makes the path from the root to the node one splay tree, with the node at its root.
    fn expose(&mut self, node: u32) {
        let (mut below, mut next) = (NONE, node);
        while next != NONE {
            self.splay(next);
            self.at(next).sides[BELOW] = below;
            (below, next) = (next, self.at(next).up);
        }
        self.splay(node);
    }
}
