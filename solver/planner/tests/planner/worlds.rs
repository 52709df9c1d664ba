//! Well-formed structures of any size. Their specifications say each invariant in many ways.

use std::sync::Arc;

use embee_spec::TypedSpec;
use embee_state::{Integers, Layout, Relation, State, StateValue, Universe};
use fastrand::Rng;

pub struct World {
    pub name: &'static str,
    text: &'static str,
    build: fn(&mut Builder, usize),
}

const LIST: &str = include_str!("phrasings/list.als");
const TREE: &str = include_str!("phrasings/tree.als");

pub const WORLDS: &[World] = &[
    World { name: "one_list", text: LIST, build: |builder, size| lists(builder, size, size) },
    World { name: "many_lists", text: LIST, build: |builder, size| lists(builder, size, 4) },
    World { name: "bushy_tree", text: TREE, build: |builder, size| tree(builder, size, |length| length / 2) },
    World {
        name: "deep_tree",
        text: TREE,
        build: |builder, size| tree(builder, size, |length| usize::from(length > 1)),
    },
    World { name: "dag", text: include_str!("phrasings/dag.als"), build: dag },
    World { name: "shop", text: include_str!("phrasings/shop.als"), build: shop },
    World { name: "sequence", text: include_str!("phrasings/sequence.als"), build: sequence },
    World { name: "hash_table", text: include_str!("phrasings/hash_table.als"), build: hash_table },
    World { name: "union_find", text: include_str!("phrasings/union_find.als"), build: union_find },
    World { name: "skip_list", text: include_str!("phrasings/skip_list.als"), build: skip_list },
];

impl World {
    pub fn spec(&self) -> TypedSpec {
        embee_testkit::spec(self.text)
    }

    pub fn state(&self, spec: &TypedSpec, size: usize, rng: &mut Rng) -> State {
        let state = State::empty(spec, Arc::new(Universe::named(Vec::new())), Integers::Exact);
        let mut builder = Builder { spec, state, atoms: 0, rng };
        (self.build)(&mut builder, size);
        let names = (0..builder.atoms).map(|atom| format!("a{atom}")).collect();
        State { universe: Arc::new(Universe::named(names)), ..builder.state }
    }
}

/// Drops a tuple of some field, adds one made of its other cells, or does both.
pub fn disturb(state: &mut State, rng: &mut Rng) {
    let at = rng.usize(..state.fields.len());
    let (field, mut tuples) = (&state.fields[at], state.fields[at].tuples());
    if tuples.is_empty() {
        return;
    }
    let (changed, column) = (rng.usize(..tuples.len()), rng.usize(..field.arity()));
    let mut tuple = if rng.u8(..4) == 0 { tuples[changed].clone() } else { tuples.swap_remove(changed) };
    if let Some(other) = rng.choice(&tuples).filter(|_| rng.u8(..5) > 0) {
        let is_alike = |from: &usize| other[*from].is_integer() == tuple[column].is_integer();
        let from =
            Some(rng.usize(..field.arity())).filter(is_alike).filter(|_| rng.u8(..3) == 0).unwrap_or(column);
        tuple[column] = other[from];
        tuples.push(tuple);
    }
    let changed = Relation::from_tuples(field.arity(), tuples);
    state.fields[at] = embee_testkit::in_random_layout(&changed, state.universe.atom_count(), rng);
}

struct Builder<'a> {
    spec: &'a TypedSpec,
    state: State,
    atoms: u32,
    rng: &'a mut Rng,
}

impl Builder<'_> {
    /// Fresh atoms, shuffled.
    fn sig(&mut self, name: &str, count: usize) -> Vec<StateValue> {
        let range = self.atoms..self.atoms + count as u32;
        self.atoms = range.end;
        let mut atoms: Vec<_> = range.clone().map(StateValue::atom).collect();
        self.rng.shuffle(&mut atoms);
        let sig = self.spec.sigs.iter().position(|sig| sig.name == name).expect(name);
        self.state.sigs[sig] = Relation::range(range);
        atoms
    }

    fn field<const ARITY: usize>(
        &mut self,
        name: &str,
        tuples: impl IntoIterator<Item = [StateValue; ARITY]>,
    ) {
        let field = self.spec.fields.iter().position(|field| field.name == name).expect(name);
        let relation = Relation::from_tuples(ARITY, tuples);
        let Layout::Range(owners) = self.state[self.spec.fields[field].owner].layout() else {
            unreachable!()
        };
        let mut values = vec![StateValue::EMPTY; owners.len()];
        relation.for_each(|tuple| values[(tuple[0].bits() - u64::from(owners.start)) as usize] = tuple[1]);
        let column = Relation::new(2, Layout::Column { first: owners.start, values });
        self.state.fields[field] =
            if ARITY == 2 && column.len() == relation.len() { column } else { relation };
    }

    /// The value of each owner, by its position.
    fn column(&mut self, name: &str, owners: &[StateValue], value: impl Fn(usize) -> StateValue) {
        self.field(name, owners.iter().enumerate().map(|(at, &owner)| [owner, value(at)]));
    }

    fn order(&mut self, elements: &[StateValue]) {
        let holder = self.sig("Ord", 1)[0];
        self.field("First", [[holder, elements[0]]]);
        self.field("Next", elements.windows(2).map(|pair| [holder, pair[0], pair[1]]));
    }
}

fn int(number: usize) -> StateValue {
    StateValue::index(number as u32)
}

fn lists(builder: &mut Builder, size: usize, length: usize) {
    let nodes = builder.sig("Node", size);
    let chains: Vec<_> = nodes.chunks(length).collect();
    let lists = builder.sig("List", chains.len());
    let links = || chains.iter().flat_map(|chain| chain.windows(2));
    builder.field("succ", links().map(|pair| [pair[0], pair[1]]));
    builder.field("back", links().map(|pair| [pair[1], pair[0]]));
    builder.field("skip", chains.iter().flat_map(|chain| chain.windows(4)).map(|run| [run[0], run[3]]));
    builder.column("key", &nodes, |at| int(at * 3));
    builder.column("index", &nodes, |at| int(at % length));
    builder.column("end", &nodes, |at| int(at * 3 + 2));
    builder.column("owner", &nodes, |at| lists[at / length]);
    builder.column("head", &lists, |at| chains[at][0]);
    builder.column("tail", &lists, |at| chains[at][chains[at].len() - 1]);
    builder.column("size", &lists, |at| int(chains[at].len()));
}

/// A search tree, in which `split` picks the root among so many keys.
fn tree(builder: &mut Builder, size: usize, split: fn(usize) -> usize) {
    let (nodes, names, tree) = (builder.sig("Node", size), builder.sig("Name", size), builder.sig("Tree", 1));
    builder.order(&names);
    let (mut sides, mut facts) = ([Vec::new(), Vec::new()], vec![(0, 0, 0); size]);
    let mut waiting = vec![(0..size, None::<(usize, usize)>, 0)];
    while let Some((keys, above, depth)) = waiting.pop() {
        if !keys.is_empty() {
            let middle = keys.start + split(keys.len());
            above.into_iter().for_each(|(parent, side)| sides[side].push([nodes[parent], nodes[middle]]));
            facts[middle] = (keys.len(), depth, keys.end - 1);
            waiting.push((keys.start..middle, Some((middle, 0)), depth + 1));
            waiting.push((middle + 1..keys.end, Some((middle, 1)), depth + 1));
        }
    }
    builder.field("parent", sides.iter().flatten().map(|&[parent, child]| [child, parent]));
    builder.field("children", sides.concat());
    builder.field("left", sides[0].clone());
    builder.field("right", sides[1].clone());
    builder.column("key", &nodes, int);
    builder.column("name", &nodes, |at| names[at]);
    builder.column("weight", &nodes, |at| int(facts[at].0));
    builder.column("depth", &nodes, |at| int(facts[at].1));
    builder.column("top", &nodes, |at| int(facts[at].2));
    builder.column("root", &tree, |_| nodes[split(size)]);
}

fn dag(builder: &mut Builder, size: usize) {
    let (nodes, graph) = (builder.sig("Node", size), builder.sig("Graph", 1));
    let mut edges: Vec<_> = nodes.windows(2).map(|pair| [pair[0], pair[1]]).collect();
    edges.extend((2..size).map(|to| [nodes[builder.rng.usize(..to)], nodes[to]]).collect::<Vec<_>>());
    builder.field("edges", edges.iter().map(|&[from, to]| [graph[0], from, to]));
    builder.field("into", edges.iter().map(|&[from, to]| [to, from]));
    builder.field("out", edges);
    builder.column("level", &nodes, int);
    builder.column("source", &graph, |_| nodes[0]);
    builder.column("sink", &graph, |_| nodes[size - 1]);
}

fn shop(builder: &mut Builder, size: usize) {
    let (customers, products) = (builder.sig("Customer", size / 4), builder.sig("Product", size / 4 + 2));
    let (orders, lines) = (builder.sig("Order", size / 2), builder.sig("Line", size / 2 * 2));
    // One customer places half of all orders.
    let customer =
        |order: usize| customers[if order.is_multiple_of(2) { 0 } else { order / 2 % customers.len() }];
    builder.column("email", &customers, |at| int(at * 7));
    builder.column("region", &customers, |at| int(at % 3));
    builder.column("tax", &customers, |at| int(at % 3 + 10));
    builder.field(
        "likes",
        (0..customers.len()).flat_map(|at| [0, 1].map(|step| [customers[at], products[at + step]])),
    );
    builder.field("orders", (0..orders.len()).map(|at| [customer(at), orders[at]]));
    builder.column("stock", &products, |_| int(100));
    builder.column("customer", &orders, customer);
    builder.column("number", &orders, int);
    builder.column("total", &orders, |_| int(4));
    builder.field("lines", (0..lines.len()).map(|at| [orders[at / 2], lines[at]]));
    builder.column("product", &lines, |at| products[at % products.len()]);
    builder.column("quantity", &lines, |_| int(2));
}

fn sequence(builder: &mut Builder, size: usize) {
    let (items, times, array) =
        (builder.sig("Item", size), builder.sig("Time", size), builder.sig("Array", 1));
    builder.order(&times);
    builder.field("slots", (0..size).map(|at| [array[0], int(at), items[at]]));
    builder.field("sums", (0..size).map(|at| [array[0], int(at), int(at + 1)]));
    builder.column("size", &array, |_| int(size));
    builder.column("key", &items, |at| int(at * 2));
    builder.column("place", &items, int);
    builder.column("cost", &items, |_| int(1));
    builder.column("time", &items, |at| times[at]);
}

fn hash_table(builder: &mut Builder, size: usize) {
    let (keys, entries, table) =
        (builder.sig("Key", size), builder.sig("Entry", size), builder.sig("Table", 1));
    let capacity = size / 2;
    builder.column("hash", &keys, int);
    builder.column("key", &entries, |at| keys[at]);
    builder.field("chain", (capacity..size).map(|at| [entries[at - capacity], entries[at]]));
    builder.field("buckets", (0..capacity).map(|at| [table[0], int(at), entries[at]]));
    builder.field("index", (0..size).map(|at| [table[0], keys[at], entries[at]]));
    builder.column("capacity", &table, |_| int(capacity));
    builder.column("size", &table, |_| int(size));
}

/// Three classes, each one long path to a root that is its own parent.
fn union_find(builder: &mut Builder, size: usize) {
    let nodes = builder.sig("Node", size);
    builder.column("parent", &nodes, |at| nodes[at.checked_sub(3).unwrap_or(at)]);
    builder.column("class", &nodes, |at| int(at % 3));
    builder.column("size", &nodes, |at| int((size - at).div_ceil(3)));
}

fn skip_list(builder: &mut Builder, size: usize) {
    let (nodes, list) = (builder.sig("Node", size), builder.sig("List", 1));
    let hops = (0..3)
        .flat_map(|level| (0..size - (1 << level).min(size)).step_by(1 << level).map(move |at| (at, level)));
    builder.field("forward", hops.map(|(at, level)| [nodes[at], int(level), nodes[at + (1 << level)]]));
    builder.column("key", &nodes, int);
    builder.column("head", &list, |_| nodes[0]);
}
