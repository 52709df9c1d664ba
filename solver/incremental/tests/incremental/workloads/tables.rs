//! Structures that are made of maps, arrays and sets.

use embee_state::StateValue;

use super::{NIL, Operation, World, int};

const PLENTY: usize = 1 << 30;

struct Shop {
    statuses: [StateValue; 3],
    products: Vec<StateValue>,
    /// Each with its order.
    lines: Vec<(StateValue, StateValue)>,
}

fn set_quantity(world: &mut World, (line, order): (StateValue, StateValue), quantity: usize) {
    let amount = quantity * world.number(world.get(line, "product"), "price");
    world.set(order, "total", int(world.number(order, "total") + amount - world.number(line, "amount")));
    world.set(line, "quantity", int(quantity));
    world.set(line, "amount", int(amount));
}

fn shop(world: &mut World, size: usize) -> Shop {
    let statuses = world.enumeration(["OPEN", "PAID", "SHIPPED"]);
    let mut named = |sig, name, limit| -> Vec<StateValue> {
        let one = |at| {
            let atom = world.create(sig);
            world.set(atom, name, world.universe.string(&format!("{name} {at}")));
            world.set(atom, limit, int(PLENTY));
            atom
        };
        (0..size / 10).map(one).collect()
    };
    let (customers, products) = (named("Customer", "email", "creditLimit"), named("Product", "sku", "stock"));
    products.iter().enumerate().for_each(|(at, &product)| world.set(product, "price", int(1 + at % 100)));
    let mut lines = Vec::new();
    for number in 0..size / 5 {
        let (order, customer, status) =
            (world.create("Order"), world.pick(&customers), world.pick(&statuses));
        for (field, value) in [("number", int(number)), ("customer", customer), ("status", status)] {
            world.set(order, field, value);
        }
        world.add("orders", &[customer, order]);
        let first = world.rng.usize(..=products.len() - 3);
        for &product in &products[first..first + 3] {
            let line = world.create("Line");
            world.add("lines", &[order, line]);
            world.set(line, "product", product);
            set_quantity(world, (line, order), 1);
            lines.push((line, order));
        }
    }
    Shop { statuses, products, lines }
}

pub fn shop_stocks(world: &mut World, size: usize) -> Operation {
    let Shop { products, .. } = shop(world, size);
    Box::new(move |world| {
        let product = world.pick(&products);
        world.set(product, "stock", int(world.number(product, "stock") ^ 1));
    })
}

pub fn shop_orders(world: &mut World, size: usize) -> Operation {
    let Shop { statuses, lines, .. } = shop(world, size);
    Box::new(move |world| {
        let (line, quantity, status) =
            (lines[world.rng.usize(..lines.len())], world.rng.usize(1..10), world.pick(&statuses));
        set_quantity(world, line, quantity);
        world.set(line.1, "status", status);
    })
}

pub fn hashtable(world: &mut World, objects: usize) -> Operation {
    let (table, capacity) = (world.create("Table"), objects / 2);
    let mut chains = vec![Vec::new(); capacity];
    world.set(table, "capacity", int(capacity));
    let mut toggle = move |world: &mut World, hash: usize| {
        let (bucket, chain): (_, &mut Vec<StateValue>) = (int(hash % capacity), &mut chains[hash % capacity]);
        let (head, length) = (chain.first().copied().unwrap_or(NIL), chain.len());
        if let Some(at) =
            chain.iter().position(|&entry| world.number(world.get(entry, "key"), "hash") == hash)
        {
            let entry = chain.remove(at);
            world.destroy("Key", world.get(entry, "key"));
            world.destroy("Entry", entry);
        } else {
            let (key, entry) = (world.create("Key"), world.create("Entry"));
            world.set(key, "hash", int(hash));
            world.set(entry, "key", key);
            world.set(entry, "value", int(0));
            chain.insert(0, entry);
        }
        (0..chain.len())
            .for_each(|at| world.set(chain[at], "next", chain.get(at + 1).copied().unwrap_or(NIL)));
        world.take("buckets", &[table, bucket, head]);
        world.add("buckets", &[table, bucket, chain.first().copied().unwrap_or(NIL)]);
        world.set(table, "size", int(world.number(table, "size") + chain.len() - length));
    };
    (0..capacity).for_each(|hash| toggle(world, 2 * hash));
    Box::new(move |world| {
        let hash = world.rng.usize(..2 * capacity);
        toggle(world, hash);
    })
}

pub fn heap(world: &mut World, size: usize) -> Operation {
    let (heap, mut items) = (world.create("Heap"), vec![NIL; size]);
    let place = move |world: &mut World, items: &mut [StateValue], at: usize, item: StateValue| {
        world.take("items", &[heap, int(at), std::mem::replace(&mut items[at], item)]);
        world.add("items", &[heap, int(at), item]);
        world.set(item, "position", int(at));
    };
    for at in 0..size {
        let item = world.create("Item");
        world.set(item, "priority", int(at));
        place(world, &mut items, at, item);
    }
    Box::new(move |world| {
        let (item, mut at) = (items[0], 0);
        let priority = world.number(item, "priority") + world.rng.usize(..size);
        world.set(item, "priority", int(priority));
        loop {
            let children =
                (2 * at + 1..size.min(2 * at + 3)).map(|at| (world.number(items[at], "priority"), at));
            let Some((_, child)) = children.min().filter(|least| least.0 < priority) else { break };
            let lifted = items[child];
            place(world, &mut items, at, lifted);
            at = child;
        }
        place(world, &mut items, at, item);
    })
}
