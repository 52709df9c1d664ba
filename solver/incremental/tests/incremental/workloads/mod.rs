//! Data structures whose operations keep their specifications, and report each tuple that they write.

mod lists;
mod tables;
mod trees;

use std::sync::Arc;

use embee_incremental::Incremental;
use embee_spec::{SigId, TypedSpec};
use embee_state::{AtomNames, Integers, Part, State, StateValue, Universe};
use fastrand::Rng;

pub const NIL: StateValue = StateValue::EMPTY;

pub type Operation = Box<dyn FnMut(&mut World)>;

pub struct Workload {
    pub name: &'static str,
    pub operation: &'static str,
    spec: &'static str,
    /// Builds a structure of about so many objects.
    build: fn(&mut World, usize) -> Operation,
}

macro_rules! workloads {
    ($($name:literal, $operation:literal, $folder:literal, $build:expr;)*) => {
        &[$(Workload {
            name: $name,
            operation: $operation,
            spec: include_str!(concat!($folder, $name, ".als")),
            build: $build,
        }),*]
    };
}

pub const WORKLOADS: &[Workload] = workloads! {
    "dlist", "set a value", "../../../../../perf/workloads/specs/", lists::dlist_values;
    "dlist", "move a node", "../../../../../perf/workloads/specs/", lists::dlist_moves;
    "rbtree", "set a key", "../../../../../perf/workloads/specs/", trees::rbtree_keys;
    "rbtree", "recolour a family", "../../../../../perf/workloads/specs/", trees::rbtree_colours;
    "shop", "set a stock", "../../../../../perf/workloads/specs/", tables::shop_stocks;
    "shop", "edit an order", "../../../../../perf/workloads/specs/", tables::shop_orders;
    "hashtable", "insert or remove", "../../../../../perf/workloads/specs/", tables::hashtable;
    "avl", "insert or remove", "", trees::avl;
    "cache", "touch or evict", "", lists::cache;
    "heap", "replace the least", "", tables::heap;
};

struct Numbered;

impl AtomNames for Numbered {
    fn count(&self) -> u32 {
        u32::MAX
    }

    fn name(&self, atom: u32) -> String {
        format!("#{atom}")
    }
}

pub struct World {
    pub spec: Arc<TypedSpec>,
    pub rng: Rng,
    pub incremental: Incremental,
    /// These are told of each change too.
    pub followers: Vec<Incremental>,
    universe: Arc<Universe>,
    /// By field and atom, for the fields that have one value.
    columns: Vec<Vec<StateValue>>,
    atoms: u32,
    free: Vec<StateValue>,
}

pub fn int(number: usize) -> StateValue {
    StateValue::index(number as u32)
}

impl Workload {
    pub fn start(&self, objects: usize) -> (World, Operation) {
        let (spec, universe) =
            (Arc::new(embee_testkit::spec(self.spec)), Arc::new(Universe::new(Arc::new(Numbered), None)));
        let follow = |state| Incremental::new(spec.clone(), state, Vec::new());
        let incremental = follow(State::empty(&spec, universe.clone(), Integers::Exact));
        let (rng, columns) = (Rng::with_seed(1), vec![Vec::new(); spec.fields.len()]);
        let mut world = World {
            spec: spec.clone(),
            rng,
            incremental,
            followers: Vec::new(),
            universe,
            columns,
            atoms: 0,
            free: Vec::new(),
        };
        let operation = (self.build)(&mut world, objects);
        (0..spec.constraints.len()).for_each(|constraint| world.incremental.doubt(constraint));
        world.incremental.recheck();
        world.incremental = follow(world.incremental.state().clone());
        (world, operation)
    }
}

impl World {
    fn field(&self, name: &str) -> embee_spec::FieldId {
        self.spec.field_ids().find(|&field| self.spec[field].name == name).unwrap()
    }

    fn sig(&self, name: &str) -> SigId {
        self.spec.sig_ids().find(|&sig| self.spec[sig].name == name).unwrap()
    }

    pub fn create(&mut self, sig: &str) -> StateValue {
        let atom = self.free.pop().unwrap_or(StateValue::atom(self.atoms));
        self.atoms = self.atoms.max(atom.bits() as u32 + 1);
        self.spec
            .clone()
            .ancestry(self.sig(sig))
            .for_each(|sig| self.write(Incremental::insert, Part::Sig(sig), &[atom]));
        atom
    }

    pub fn destroy(&mut self, sig: &str, atom: StateValue) {
        self.spec.clone().fields.iter().for_each(|field| self.set(atom, &field.name, NIL));
        self.write(Incremental::remove, Part::Sig(self.sig(sig)), &[atom]);
        self.free.push(atom);
    }

    /// The atoms of the specification's one enum.
    pub fn enumeration<const N: usize>(&mut self, names: [&str; N]) -> [StateValue; N] {
        let (atoms, holder) = (names.map(|name| self.create(name)), self.create("Ord"));
        self.add("First", &[holder, atoms[0]]);
        atoms.windows(2).for_each(|pair| self.add("Next", &[holder, pair[0], pair[1]]));
        atoms
    }

    pub fn get(&self, atom: StateValue, field: &str) -> StateValue {
        self.columns[self.field(field).index()].get(atom.bits() as usize).copied().unwrap_or(NIL)
    }

    pub fn number(&self, atom: StateValue, field: &str) -> usize {
        self.get(atom, field).as_small().unwrap_or(0) as usize
    }

    /// Does nothing to `NIL`.
    pub fn set(&mut self, atom: StateValue, field: &str, value: StateValue) {
        let (old, at) = (self.get(atom, field), self.field(field).index());
        if atom != NIL && old != value {
            self.columns[at].resize(self.atoms as usize, NIL);
            self.columns[at][atom.bits() as usize] = value;
            self.take(field, &[atom, old]);
            self.add(field, &[atom, value]);
        }
    }

    pub fn add(&mut self, field: &str, tuple: &[StateValue]) {
        self.write(Incremental::insert, Part::Field(self.field(field)), tuple);
    }

    pub fn take(&mut self, field: &str, tuple: &[StateValue]) {
        self.write(Incremental::remove, Part::Field(self.field(field)), tuple);
    }

    fn write(&mut self, how: fn(&mut Incremental, Part, &[StateValue]), part: Part, tuple: &[StateValue]) {
        if !tuple.contains(&NIL) {
            self.followers.iter_mut().chain([&mut self.incremental]).for_each(|it| how(it, part, tuple));
        }
    }

    pub fn pick(&mut self, values: &[StateValue]) -> StateValue {
        values[self.rng.usize(..values.len())]
    }
}
