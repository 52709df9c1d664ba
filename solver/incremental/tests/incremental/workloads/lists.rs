//! Doubly linked lists.

use embee_state::StateValue;

use super::{NIL, Operation, World, int};

fn join(world: &mut World, list: StateValue, before: StateValue, after: StateValue) {
    let (owner, field) = if before == NIL { (list, "head") } else { (before, "next") };
    world.set(owner, field, after);
    let (owner, field) = if after == NIL { (list, "tail") } else { (after, "prev") };
    world.set(owner, field, before);
}

fn unlink(world: &mut World, list: StateValue, node: StateValue) {
    join(world, list, world.get(node, "prev"), world.get(node, "next"));
}

fn link_before(world: &mut World, list: StateValue, node: StateValue, after: StateValue) {
    let before = if after == NIL { world.get(list, "tail") } else { world.get(after, "prev") };
    join(world, list, before, node);
    join(world, list, node, after);
}

fn dlist(world: &mut World, size: usize) -> (StateValue, Vec<StateValue>) {
    let list = world.create("DList");
    let nodes: Vec<_> = (0..size).map(|_| world.create("Node")).collect();
    for &node in &nodes {
        world.set(node, "value", int(0));
        link_before(world, list, node, NIL);
    }
    world.set(list, "size", int(size));
    (list, nodes)
}

pub fn dlist_values(world: &mut World, size: usize) -> Operation {
    let (_, nodes) = dlist(world, size);
    Box::new(move |world| {
        let node = world.pick(&nodes);
        world.set(node, "value", int(world.number(node, "value") + 1));
    })
}

pub fn dlist_moves(world: &mut World, size: usize) -> Operation {
    let (list, nodes) = dlist(world, size);
    Box::new(move |world| {
        let (node, after) = (world.pick(&nodes), world.pick(&nodes));
        unlink(world, list, node);
        link_before(world, list, node, if after == node { NIL } else { after });
    })
}

pub fn cache(world: &mut World, size: usize) -> Operation {
    let (cache, mut entries) = (world.create("Cache"), vec![NIL; 2 * size]);
    world.set(cache, "capacity", int(size));
    let mut count = 0;
    let mut touch = move |world: &mut World, key: usize| {
        if entries[key] == NIL {
            (entries[key], count) = (world.create("Entry"), count + 1);
            world.set(entries[key], "key", int(key));
            world.add("index", &[cache, int(key), entries[key]]);
        } else {
            unlink(world, cache, entries[key]);
        }
        link_before(world, cache, entries[key], world.get(cache, "head"));
        if count > size {
            let oldest = world.get(cache, "tail");
            let key = world.number(oldest, "key");
            unlink(world, cache, oldest);
            world.take("index", &[cache, int(key), oldest]);
            world.destroy("Entry", oldest);
            (entries[key], count) = (NIL, size);
        }
    };
    (0..size).for_each(|key| touch(world, key));
    Box::new(move |world| {
        let key = world.rng.usize(..2 * size);
        touch(world, key);
    })
}
