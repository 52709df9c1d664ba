//! Random traces for any specification. They mostly keep its declarations, and ignore its facts.

use std::sync::Arc;

use embee_spec::{FieldId, Instant, Kind, Multiplicity, Ordering, SigId, SigKind, TypedSpec};
use embee_state::{Integers, Relation, State, StateValue, Trace, Universe};
use fastrand::Rng;
use num_bigint::BigInt;

use crate::graphs::random_graph;
use crate::{CaseOptions, in_random_layout};

const MAX_STEPS: usize = 4;
const STRINGS: [&str; 4] = ["a", "b", "c", ""];
/// Of each form that a value can take.
const DECIMALS: [&str; 7] = ["0", "0.1", "0.25", "-1.5", "2", "19.99", "0.100000000000000000001"];
const INSTANTS: [&str; 5] = [
    "1960-01-01T00:00:00.000000001Z",
    "2026-03-01T10:00:00+02:00",
    "2026-03-01T09:00:00Z",
    "2026-03-01T09:00:00.5Z",
    "2026-03-01T09:00:00.000000001Z",
];

/// Of one state, unless the specification has something `var`.
pub fn random_trace(spec: &TypedSpec, rng: &mut Rng, options: &CaseOptions) -> Trace {
    let mut names = Vec::new();
    let mut members = vec![Vec::new(); spec.sigs.len()];
    for sig in spec.sig_ids().filter(|&sig| spec[sig].kind == SigKind::TopLevel) {
        let count = if rng.u8(..4) == 0 {
            rng.usize(..=options.atoms)
        } else {
            rng.usize(options.atoms / 2..=options.atoms)
        };
        populate(spec, sig, count, rng, &mut names, &mut members);
    }
    let pools = members.into_iter().map(|atoms| Relation::from_cells(1, atoms)).collect();
    let mut full =
        State::empty(spec, Arc::new(Universe::named(names)), options.integers.unwrap_or(Integers::Exact));
    full.sigs = pools;
    let mut builder =
        StateBuilder { spec, breaks: rng.u8(..3) == 0, has_big_integers: rng.u8(..8) == 0, rng, full };
    let steps = if spec.has_var() { builder.rng.usize(1..=MAX_STEPS) } else { 1 };
    let mut states: Vec<State> = Vec::new();
    for _ in 0..steps {
        states.push(builder.state(states.last()));
    }
    if options.strays && rng.u8(..4) == 0 {
        disown(&mut states, rng);
    }
    let strings = Relation::from_cells(1, states.iter().flat_map(|state| state.strings.cells()).collect());
    for state in &mut states {
        state.strings = strings.clone();
        for relation in state.sigs.iter_mut().chain(&mut state.fields) {
            *relation = in_random_layout(relation, state.universe.atom_count(), rng);
        }
    }
    Trace { states, loop_start: rng.usize(..steps) }
}

/// Takes one atom out of every signature, and leaves it in the fields.
fn disown(states: &mut [State], rng: &mut Rng) {
    let held = states[0].fields.iter().flat_map(Relation::cells).filter(|value| value.as_atom().is_some());
    let Some(stray) = rng.choice(held.collect::<Vec<_>>()) else { return };
    for sig in states.iter_mut().flat_map(|state| &mut state.sigs) {
        *sig = Relation::from_cells(1, sig.cells().into_iter().filter(|&atom| atom != stray).collect());
    }
}

/// Gives a signature about `count` atoms, shared out among its extensions.
fn populate(
    spec: &TypedSpec,
    sig: SigId,
    count: usize,
    rng: &mut Rng,
    names: &mut Vec<String>,
    members: &mut [Vec<StateValue>],
) {
    let mut left = match spec[sig].multiplicity {
        Some(Multiplicity::One) => 1,
        Some(Multiplicity::Lone) => count.min(1),
        Some(Multiplicity::Some) => count.max(1),
        _ => count,
    };
    let start = names.len();
    let extensions: Vec<_> = spec.extensions(sig).collect();
    let has_own_atoms = !spec[sig].is_abstract || extensions.is_empty();
    for (index, &extension) in extensions.iter().enumerate() {
        let share = if !has_own_atoms && index + 1 == extensions.len() {
            left
        } else {
            rng.usize(..=left.div_ceil(2))
        };
        populate(spec, extension, share, rng, names, members);
        left = left.saturating_sub(members[extension.index()].len());
    }
    let prefix = spec[sig].label.trim_start_matches("this/");
    names.extend((0..left).filter(|_| has_own_atoms).map(|number| format!("{prefix}${number}")));
    members[sig.index()] = (start as u32..names.len() as u32).map(StateValue::atom).collect();
}

pub fn set_order(state: &mut State, ordering: &Ordering, order: &[StateValue]) {
    let Some(&holder) = state[ordering.holder].cells().first() else { return };
    state.fields[ordering.first.index()] =
        Relation::from_tuples(2, order.first().map(|&first| [holder, first]));
    state.fields[ordering.next.index()] =
        Relation::from_tuples(3, order.windows(2).map(|pair| [holder, pair[0], pair[1]]));
}

/// Adds to `String` those in the fields and the specification's literals, as for a dump.
pub fn collect_strings(spec: &TypedSpec, state: &mut State) {
    let mut strings = state.strings.cells();
    strings.extend(spec.string_literals(spec.expr_ids()).into_iter().map(|text| state.universe.string(text)));
    strings.extend(
        state
            .fields
            .iter()
            .flat_map(Relation::cells)
            .filter(|&value| state.universe.as_string(value).is_some()),
    );
    state.strings = Relation::from_cells(1, strings);
}

struct StateBuilder<'a> {
    spec: &'a TypedSpec,
    rng: &'a mut Rng,
    /// Every atom that each signature may ever have.
    full: State,
    breaks: bool,
    has_big_integers: bool,
}

impl StateBuilder<'_> {
    fn state(&mut self, before: Option<&State>) -> State {
        let spec = self.spec;
        let mut state = self.full.clone();
        for sig in spec.sig_ids() {
            state.sigs[sig.index()] = match before {
                Some(before) if !spec[sig].is_var => before[sig].clone(),
                _ => Relation::from_cells(1, self.members(sig, &state)),
            };
        }
        for field in spec.field_ids() {
            state.fields[field.index()] = match before {
                Some(before) if !spec[field].is_var || self.rng.u8(..3) == 0 => before[field].clone(),
                _ => self.field(field, &state),
            };
        }
        for ordering in spec.orderings.iter().filter(|_| before.is_none()) {
            let Kind::Sig(elements) = ordering.elements else { continue };
            let mut order = state[elements].cells();
            if !spec[elements].is_enum {
                self.rng.shuffle(&mut order);
            }
            if !self.breaks_now() {
                set_order(&mut state, ordering, &order);
            }
        }
        collect_strings(spec, &mut state);
        state
    }

    fn breaks_now(&mut self) -> bool {
        self.breaks && self.rng.u8(..4) == 0
    }

    fn members(&mut self, sig: SigId, state: &State) -> Vec<StateValue> {
        let mut members = self.full[sig].cells();
        let (kept, out_of) = match &self.spec[sig].kind {
            SigKind::Subset { parents, exact } => {
                members = parents.iter().flat_map(|&parent| self.candidates(parent, state)).collect();
                if self.breaks_now() {
                    members.extend(self.candidates(Kind::Univ, state).first());
                }
                (1, if *exact { 1 } else { 2 })
            }
            SigKind::Extends(parent) => {
                members.retain(|&atom| state[*parent].contains(&[atom]));
                (1, 1)
            }
            SigKind::TopLevel => (3, if self.spec[sig].is_var { 4 } else { 3 }),
        };
        members.retain(|_| self.rng.u8(..out_of) < kept);
        members
    }

    /// Values of a kind; of integers and strings, a few at random.
    fn candidates(&mut self, kind: Kind, state: &State) -> Vec<StateValue> {
        match kind {
            Kind::Sig(sig) => state[sig].cells(),
            Kind::Int => (0..4).map(|_| self.integer()).collect(),
            Kind::SeqInt => (0..self.rng.u32(..=3)).map(StateValue::index).collect(),
            Kind::Decimal => DECIMALS.iter().filter_map(|text| state.universe.parse_decimal(text)).collect(),
            Kind::Instant => INSTANTS
                .iter()
                .filter_map(|text| Some(state.universe.instant(Instant::parse(text)?)))
                .collect(),
            Kind::String => STRINGS.iter().map(|text| state.universe.string(text)).collect(),
            Kind::Univ => {
                let mut all: Vec<_> = (0..state.universe.atom_count()).map(StateValue::atom).collect();
                all.push(self.integer());
                self.rng.shuffle(&mut all);
                all
            }
        }
    }

    fn integer(&mut self) -> StateValue {
        let number = match self.full.integers {
            Integers::Wrapping { bit_width, .. } => {
                let half = 1 << (bit_width.clamp(1, 5) - 1);
                BigInt::from(self.rng.i32(-half..half))
            }
            Integers::Exact if self.has_big_integers && self.rng.bool() => {
                let edge = BigInt::from(if self.rng.bool() { 1 } else { -1 })
                    << [31, 61, 63, 70][self.rng.usize(..4)];
                edge + self.rng.i32(-1..=1)
            }
            Integers::Exact => self.rng.i32(-2..=6).into(),
        };
        self.full.universe.integer(&number)
    }

    fn field(&mut self, field: FieldId, state: &State) -> Relation {
        let declared = &self.spec[field];
        let owners = state[declared.owner].cells();
        let mut tuples: Vec<_> = owners.iter().map(|&owner| vec![owner]).collect();
        let is_graph = |from: &[Kind], to: &[Kind]| from == to && matches!(to, [Kind::Sig(_)]);
        match &declared.columns[..] {
            [to] if is_graph(&[Kind::Sig(declared.owner)], &to.kinds) => {
                tuples = random_graph(&owners, to.multiplicity.is_some() && !self.breaks_now(), self.rng);
            }
            [from, to] if is_graph(&from.kinds, &to.kinds) => {
                let nodes = self.candidates(to.kinds[0], state);
                let mut graph = || random_graph(&nodes, to.multiplicity.is_some(), self.rng);
                tuples = tuples
                    .iter()
                    .flat_map(|owner| graph().into_iter().map(|edge| [owner.clone(), edge].concat()))
                    .collect();
            }
            columns => {
                for column in columns {
                    tuples = tuples.iter().flat_map(|prefix| self.extended(prefix, column, state)).collect();
                }
            }
        }
        if self.breaks_now() {
            self.corrupt(&mut tuples, state);
        }
        Relation::from_tuples(declared.columns.len() + 1, tuples)
    }

    fn extended(
        &mut self,
        prefix: &[StateValue],
        column: &embee_spec::DeclaredColumn,
        state: &State,
    ) -> Vec<Vec<StateValue>> {
        let mut values: Vec<_> = column.kinds.iter().flat_map(|&kind| self.candidates(kind, state)).collect();
        if column.kinds != [Kind::SeqInt] {
            self.rng.shuffle(&mut values);
            values.truncate(match column.multiplicity {
                Some(Multiplicity::One) => 1,
                Some(Multiplicity::Lone) => self.rng.usize(..4).min(1),
                Some(Multiplicity::Some) => self.rng.usize(1..=3),
                _ => self.rng.usize(..=3),
            });
        }
        values.into_iter().map(|value| [prefix, &[value]].concat()).collect()
    }

    /// Drops a tuple, or adds one that differs from another in one cell.
    fn corrupt(&mut self, tuples: &mut Vec<Vec<StateValue>>, state: &State) {
        if tuples.is_empty() {
            return;
        }
        let index = self.rng.usize(..tuples.len());
        let mut tuple = tuples[index].clone();
        let column = self.rng.usize(..tuple.len());
        tuple[column] = match self.rng.u8(..3) {
            0 => return drop(tuples.swap_remove(index)),
            1 => tuples[self.rng.usize(..tuples.len())][column],
            _ => self.candidates(Kind::Univ, state)[0],
        };
        tuples.push(tuple);
    }
}
