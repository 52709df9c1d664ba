//! Search trees with parent pointers.

use std::ops::Range;

use embee_state::StateValue;

use super::{NIL, Operation, World, int};

const SIDES: [&str; 2] = ["left", "right"];

fn attach(world: &mut World, parent: StateValue, side: usize, child: StateValue) {
    world.set(parent, SIDES[side], child);
    world.set(child, "parent", parent);
}

fn children(world: &World, node: StateValue) -> [StateValue; 2] {
    SIDES.map(|side| world.get(node, side))
}

/// A tree of the least height, whose keys are `spacing` times these. `finish` is given each node and its depth.
fn balanced(
    world: &mut World,
    keys: Range<usize>,
    spacing: usize,
    depth: u32,
    finish: &mut dyn FnMut(&mut World, StateValue, u32),
) -> StateValue {
    if keys.is_empty() {
        return NIL;
    }
    let (node, middle) = (world.create("Node"), keys.start.midpoint(keys.end));
    world.set(node, "key", int(middle * spacing));
    for (side, keys) in [keys.start..middle, middle + 1..keys.end].into_iter().enumerate() {
        let child = balanced(world, keys, spacing, depth + 1, finish);
        attach(world, node, side, child);
    }
    finish(world, node, depth);
    node
}

/// The colours, and all nodes but the root, which is the last to be finished.
fn rbtree(world: &mut World, size: usize) -> ([StateValue; 2], Vec<StateValue>) {
    let ([red, black], tree, mut nodes) =
        (world.enumeration(["RED", "BLACK"]), world.create("Tree"), Vec::new());
    let root = balanced(world, 0..size, 2, 0, &mut |world, node, depth| {
        world.set(node, "color", if depth > 0 && depth % 3 == size.ilog2() % 3 { red } else { black });
        nodes.push(node);
    });
    world.set(tree, "root", root);
    nodes.pop();
    ([red, black], nodes)
}

pub fn rbtree_keys(world: &mut World, size: usize) -> Operation {
    let (_, nodes) = rbtree(world, size);
    Box::new(move |world| {
        let node = world.pick(&nodes);
        world.set(node, "key", int(world.number(node, "key") ^ 1));
    })
}

/// A node trades colours with its two children, where that puts no red under red.
pub fn rbtree_colours(world: &mut World, size: usize) -> Operation {
    let ([red, _], nodes) = rbtree(world, size);
    Box::new(move |world| {
        loop {
            let node = world.pick(&nodes);
            let colour = |node| world.get(node, "color");
            let (own, [a, b]) = (colour(node), children(world, node));
            let below = colour(a);
            let neighbours = if own == red {
                [children(world, a), children(world, b)].concat()
            } else {
                vec![world.get(node, "parent")]
            };
            if below != NIL
                && below != own
                && below == colour(b)
                && neighbours.iter().all(|&it| colour(it) != red)
            {
                return [(node, below), (a, own), (b, own)]
                    .into_iter()
                    .for_each(|it| world.set(it.0, "color", it.1));
            }
        }
    })
}

fn heights(world: &World, node: StateValue) -> [usize; 2] {
    children(world, node).map(|child| world.number(child, "height"))
}

fn measure(world: &mut World, node: StateValue) {
    let [left, right] = heights(world, node);
    world.set(node, "height", int(1 + left.max(right)));
}

/// Lifts the child on this side, and gives it.
fn rotate(world: &mut World, node: StateValue, side: usize) -> StateValue {
    let child = children(world, node)[side];
    attach(world, node, side, children(world, child)[1 - side]);
    attach(world, child, 1 - side, node);
    measure(world, node);
    measure(world, child);
    child
}

fn rebalance(world: &mut World, node: StateValue) -> StateValue {
    measure(world, node);
    let own = heights(world, node);
    let Some(side) = (0..2).find(|&side| own[side] > own[1 - side] + 1) else { return node };
    let child = children(world, node)[side];
    if heights(world, child)[1 - side] > heights(world, child)[side] {
        let lifted = rotate(world, child, 1 - side);
        attach(world, node, side, lifted);
    }
    rotate(world, node, side)
}

/// Removes the key if it is there, and else inserts it. Gives the subtree's new root.
fn toggle(world: &mut World, node: StateValue, mut key: usize, size: &mut usize) -> StateValue {
    if node == NIL {
        let leaf = world.create("Node");
        world.set(leaf, "key", int(key));
        *size += 1;
        return rebalance(world, leaf);
    }
    let [left, right] = children(world, node);
    if key == world.number(node, "key") {
        if left == NIL || right == NIL {
            world.destroy("Node", node);
            *size -= 1;
            return left.min(right);
        }
        let leftwards =
            std::iter::successors(Some(right), |&it| Some(world.get(it, "left")).filter(|&it| it != NIL));
        key = world.number(leftwards.last().unwrap(), "key");
        world.set(node, "key", int(key));
    }
    let side = usize::from(key >= world.number(node, "key"));
    let child = toggle(world, [left, right][side], key, size);
    attach(world, node, side, child);
    rebalance(world, node)
}

pub fn avl(world: &mut World, objects: usize) -> Operation {
    let (tree, mut size) = (world.create("Tree"), objects);
    let root = balanced(world, 0..size, 2, 0, &mut |world, node, _| measure(world, node));
    world.set(tree, "root", root);
    world.set(tree, "size", int(size));
    Box::new(move |world| {
        let key = world.rng.usize(..2 * objects);
        let root = toggle(world, world.get(tree, "root"), key, &mut size);
        world.set(root, "parent", NIL);
        world.set(tree, "root", root);
        world.set(tree, "size", int(size));
    })
}
