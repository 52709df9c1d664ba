//! Spares: the atoms and strings that a repair may bring into a state. Each signature that can grow has a
//! *supply* of them, and the strings have one.
//!
//! Invariant: the original atoms keep their numbers, and the spares of one supply are consecutive. They are
//! interchangeable, so a search takes them in order.
//!
//! ```text
//! original atoms    0..5
//! supply of Node    5..13, named Node$new1 to Node$new8
//! generic spare     13, which stands for any of those in a region
//! ```

use std::sync::Arc;

use embee_spec::{SigId, TypedSpec};
use embee_state::{Atom, AtomNames, Relation, State, StateValue, Universe, Unpacked};

pub(crate) struct SpareSupply {
    /// `None` for strings.
    pub sig: Option<SigId>,
    /// Objects must be created, which is a change. Values exist as soon as a field holds them.
    pub is_object: bool,
    first: u32,
    pub len: u32,
}

impl SpareSupply {
    pub fn nth(&self, place: u32) -> StateValue {
        if self.sig.is_some() {
            StateValue::atom(self.first + place)
        } else {
            StateValue::text(self.first + place)
        }
    }

    /// One more spare that no state ever holds. In a region it stands for any of the others.
    pub fn generic(&self) -> StateValue {
        self.nth(self.len)
    }

    /// The generic spare's place is `len`.
    pub fn place(&self, value: StateValue) -> Option<u32> {
        let number = match (value.unpack(), self.sig) {
            (Unpacked::Atom(number), Some(_)) | (Unpacked::Text(number), None) => number,
            _ => return None,
        };
        number.checked_sub(self.first).filter(|&place| place <= self.len)
    }
}

/// What to make a [`SpareSupply`] of.
pub(super) struct SpareDemand {
    pub sig: Option<SigId>,
    pub is_object: bool,
    pub len: u32,
}

struct SpareNames {
    originals: Arc<Universe>,
    /// Each supply's first atom, with its signature's name.
    supplies: Vec<(Atom, String)>,
    count: u32,
}

impl AtomNames for SpareNames {
    fn count(&self) -> u32 {
        self.count
    }

    fn name(&self, atom: Atom) -> String {
        match self.supplies.iter().rfind(|(first, _)| *first <= atom) {
            Some((first, sig)) => format!("{sig}$new{}", atom - first + 1),
            None => self.originals.name(StateValue::atom(atom)),
        }
    }
}

/// The same state over a universe that also has the spares. Atoms keep their numbers.
pub(super) fn widen(spec: &TypedSpec, state: &State, demands: &[SpareDemand]) -> (State, Vec<SpareSupply>) {
    let originals = state.universe.clone();
    let mut names = SpareNames { count: originals.atom_count(), originals, supplies: Vec::new() };
    let mut supplies = Vec::new();
    for &SpareDemand { sig, is_object, len } in demands {
        supplies.push(SpareSupply { sig, is_object, first: names.count, len });
        if let Some(sig) = sig {
            names.supplies.push((names.count, spec[sig].name.clone()));
            names.count += len + 1;
        }
    }
    let universe = Arc::new(Universe::new(Arc::new(names), None));
    let moved = |relation: &Relation| translate(relation, &state.universe, &universe);
    let widened = State {
        sigs: state.sigs.iter().map(moved).collect(),
        fields: state.fields.iter().map(moved).collect(),
        strings: moved(&state.strings),
        universe: universe.clone(),
        ..state.clone()
    };
    if let Some(supply) = supplies.iter_mut().find(|supply| supply.sig.is_none()) {
        supply.first = intern_fresh_strings(&widened, supply.len + 1);
    }
    (widened, supplies)
}

fn translate(relation: &Relation, from: &Universe, to: &Universe) -> Relation {
    let mut cells = relation.cells();
    if cells.iter().all(|value| matches!(value.unpack(), Unpacked::Atom(_) | Unpacked::Small(_))) {
        return relation.clone();
    }
    cells.iter_mut().for_each(|value| *value = to.adopt(from, *value));
    Relation::from_cells(relation.arity(), cells)
}

/// Interns `count` new strings, which get consecutive numbers, and gives the first number.
fn intern_fresh_strings(state: &State, count: u32) -> u32 {
    let texts = (1..).map(|serial| state.universe.string(&format!("new{serial}")));
    let fresh: Vec<StateValue> =
        texts.filter(|&text| !state.strings.contains(&[text])).take(count as usize).collect();
    match fresh[0].unpack() {
        Unpacked::Text(first) => first,
        _ => unreachable!("a string is interned as text"),
    }
}
