//! Measurements of a state: sizes for the estimates, and properties that let a formula be simplified.
//!
//! The invariant is that the planner learns about a state only through a [`ShapeRecord`], which notes each
//! measurement. So a plan is right for every state that gives the same readings.
//!
//! Before: `n->m in next` is a search of a relation. After `Functional(next)` has been measured to hold, it
//! is the look-up `n.next = m`, and the plan records that it depends on that.

use std::cell::RefCell;
use std::sync::Arc;

use embee_spec::{ExprKind, FieldId, Kind, SigId, TypedSpec};
use embee_state::{Layout, Part, StateValue};

use crate::PlannerOptions;
use crate::graph::Graph;
use crate::numbering::Numbering;
use crate::plan::ViewPlan;
use crate::stored::{StoredPart, StoredState};

/// Where no relation is larger, sizes are not measured, so that small states share their plans.
const TINY: usize = 64;
/// The size that every relation of a tiny state is taken to have.
const TINY_SIZE: f64 = 16.0;

/// Sizes are rounded to powers of 4, and stand here as the exponent.
pub type RoundedSize = u8;

/// Something to measure in a state. A property reads as 1 or 0, and a size as its rounded exponent.
#[derive(Clone, PartialEq)]
pub enum Measurement {
    /// No two tuples agree on all columns but the last.
    Functional(StoredPart),
    /// No two tuples of the binary relation end in the same value.
    Injective(StoredPart),
    Inhabited(StoredPart),
    /// The column lies within the set.
    Within(StoredPart, u8, StoredPart),
    /// The column lies within `Int`.
    Integers(StoredPart, u8),
    /// The column lies within `Decimal`, or within `Instant`.
    InKind(StoredPart, u8, Kind),
    InUniv(StoredPart, u8),
    /// Every stored value, and every string of the specification, lies in `univ`.
    AllInUniv,
    /// The binary relation has a tuple for each member of the set.
    Total(StoredPart, StoredPart),
    Size(StoredPart),
    /// How many tuples agree with a random one on a range of columns, given by its start and its end.
    Fan(StoredPart, u8, u8),
    /// The size of the largest relation.
    Largest,
    Graph(Arc<ViewPlan>, GraphMeasurement),
}

#[derive(Clone, Copy, PartialEq)]
pub enum GraphMeasurement {
    Nodes,
    /// The estimated length of a walk in this direction.
    Spread {
        forward: bool,
    },
    IsPath,
    HasUniquePaths,
}

pub fn is_tiny(stored: &StoredState) -> bool {
    stored.largest <= TINY
}

pub fn rounded(size: f64) -> RoundedSize {
    (size.max(1.0).log2() / 2.0).round() as RoundedSize
}

pub fn unrounded(reading: RoundedSize) -> f64 {
    4f64.powi(reading.into())
}

impl Measurement {
    /// `graph_of` builds the graph of a view. Where it cannot, the reading is 0, which claims nothing.
    pub fn measure(
        &self,
        spec: &TypedSpec,
        stored: &StoredState,
        graph_of: impl FnOnce(&ViewPlan) -> Option<Arc<Graph>>,
    ) -> RoundedSize {
        match *self {
            Self::Functional(source) => is_functional(stored, source).into(),
            Self::Injective(source) => is_injective(stored, source).into(),
            Self::Inhabited(source) => (!stored.relation(source).is_empty()).into(),
            Self::Within(source, column, set) => is_within(stored, source, column.into(), set).into(),
            Self::Integers(source, column) => {
                stored.all_in_column(source, column.into(), |value| stored.numbers.contains(value)).into()
            }
            Self::InKind(source, column, kind) => {
                stored.all_in_column(source, column.into(), |value| stored.numbers.is_in(kind, value)).into()
            }
            Self::InUniv(source, column) => is_in_univ(stored, source, column.into()).into(),
            Self::AllInUniv => (is_all_in_univ(stored) && has_every_literal(spec, stored)).into(),
            Self::Total(field, set) => is_total(stored, field, set).into(),
            Self::Size(source) => rounded(stored.relation(source).len() as f64),
            Self::Fan(source, from, to) => rounded(fan(stored, source, from.into()..to.into())),
            Self::Largest => rounded(stored.largest as f64),
            Self::Graph(ref view, measurement) => graph_of(view).map_or(0, |graph| match measurement {
                GraphMeasurement::Nodes => rounded(graph.len() as f64),
                GraphMeasurement::Spread { forward } => rounded(graph.spread(forward)),
                GraphMeasurement::IsPath => graph.is_path().into(),
                GraphMeasurement::HasUniquePaths => graph.is_forest().into(),
            }),
        }
    }
}

fn is_functional(stored: &StoredState, source: StoredPart) -> bool {
    let relation = stored.relation(source);
    let prefixes_differ = |cells: &[StateValue], width: usize| {
        cells.chunks_exact(width).map(|row| &row[..width - 1]).is_sorted_by(|a, b| a != b)
    };
    match relation.layout() {
        Layout::Column { .. } => true,
        Layout::Range(atoms) => atoms.len() <= 1,
        Layout::Tuples(cells) => prefixes_differ(cells, relation.arity()),
        Layout::Rows { offsets, cells, .. } => (0..offsets.len()).all(|owner| {
            let width = relation.arity() - 1;
            prefixes_differ(crate::stored::rows_at(cells, width, offsets, owner), width)
        }),
    }
}

fn is_injective(stored: &StoredState, source: StoredPart) -> bool {
    let seen = RefCell::new(Numbering::new(1));
    stored.all_in_column(source, 1, |value| seen.borrow_mut().intern(&[value]).1)
}

fn is_within(stored: &StoredState, source: StoredPart, column: usize, set: StoredPart) -> bool {
    let Layout::Range(atoms) = stored.relation(set).layout() else {
        return stored.all_in_column(source, column, |value| stored.has(set, value));
    };
    let atoms = u64::from(atoms.start)..u64::from(atoms.end);
    stored.all_in_column(source, column, |value| atoms.contains(&value.bits()))
}

fn is_in_univ(stored: &StoredState, source: StoredPart, column: usize) -> bool {
    stored.all_in_column(source, column, |value| stored.in_univ(value))
}

fn is_all_in_univ(stored: &StoredState) -> bool {
    let sigs = (0..stored.state.sigs.len() as u32).map(|sig| Part::Sig(SigId(sig)));
    let fields = (0..stored.state.fields.len() as u32).map(|field| Part::Field(FieldId(field)));
    sigs.chain(fields)
        .map(StoredPart::Part)
        .all(|source| (0..stored.relation(source).arity()).all(|column| is_in_univ(stored, source, column)))
}

fn has_every_literal(spec: &TypedSpec, stored: &StoredState) -> bool {
    spec.exprs.iter().all(|expr| match &expr.kind {
        ExprKind::Text(text) => stored.in_univ(stored.state.universe.string(text)),
        _ => true,
    })
}

fn is_total(stored: &StoredState, field: StoredPart, set: StoredPart) -> bool {
    if let (Layout::Column { first, values }, Layout::Range(atoms)) =
        (stored.relation(field).layout(), stored.relation(set).layout())
        && (*first, values.len()) == (atoms.start, atoms.len())
    {
        return stored.relation(field).len() == atoms.len();
    }
    stored.all_in_column(set, 0, |owner| !stored.follow(field, owner).is_empty())
}

/// Estimates how many tuples share their values in these columns, from the collisions in a fixed pseudo-random
/// sample. By the birthday bound, a few times the square root of the size is enough to tell 1 from 4.
fn fan(stored: &StoredState, source: StoredPart, columns: std::ops::Range<usize>) -> f64 {
    const SPREADER: u64 = 0x9E37_79B9_7F4A_7C15;
    let positions = stored.positions(source);
    let mix = |seed: u64| {
        let product = (seed ^ (seed >> 29)).wrapping_mul(SPREADER);
        (product ^ (product >> 32)).wrapping_mul(SPREADER)
    };
    let mut sample: Vec<_> =
        (1..=positions.isqrt() as u64 * 4).map(|draw| (mix(draw) >> 16) as usize % positions).collect();
    sample.sort_unstable();
    sample.dedup();
    let key = |at| {
        columns
            .clone()
            .try_fold(0, |key: u64, column| Some(mix(key ^ stored.cell(source, at, column)?.bits())))
    };
    let mut keys: Vec<_> = sample.into_iter().filter_map(key).collect();
    keys.sort_unstable();
    let pairs = |count: usize| (count * count.saturating_sub(1)) as f64;
    let collisions: f64 = keys.chunk_by(|a, b| a == b).map(|run| pairs(run.len())).sum();
    1.0 + stored.relation(source).len().saturating_sub(1) as f64 * collisions / pairs(keys.len()).max(1.0)
}

/// Measures one state for one plan, and keeps the record.
pub struct ShapeRecord<'a> {
    measure: Box<dyn Fn(&Measurement) -> RoundedSize + 'a>,
    open: &'a [Part],
    is_tiny: bool,
    /// The size of every relation of a tiny state.
    flat_size: f64,
    record: RefCell<Vec<(Measurement, RoundedSize)>>,
}

impl<'a> ShapeRecord<'a> {
    pub fn new(
        stored: &StoredState<'a>,
        options: PlannerOptions,
        measure: impl Fn(&Measurement) -> RoundedSize + 'a,
    ) -> Self {
        let is_tiny = is_tiny(stored);
        let flat_size = if options.forces_bulk { 4096.0 } else { TINY_SIZE };
        let open = &stored.state.open;
        Self { measure: Box::new(measure), open, is_tiny, flat_size, record: RefCell::default() }
    }

    /// The measurements in the order taken, since a later one may make sense only if the earlier ones hold.
    pub fn record(&self) -> Vec<(Measurement, RoundedSize)> {
        self.record.borrow().clone()
    }

    pub fn is_open(&self, part: Part) -> bool {
        self.open.contains(&part)
    }

    /// Whether any plan will do, so that planning should be quick.
    pub fn is_tiny(&self) -> bool {
        self.is_tiny && self.flat_size == TINY_SIZE
    }

    fn reading(&self, measurement: Measurement) -> RoundedSize {
        let known =
            self.record.borrow().iter().find(|(other, _)| *other == measurement).map(|&(_, reading)| reading);
        known.unwrap_or_else(|| {
            let reading = (self.measure)(&measurement);
            self.record.borrow_mut().push((measurement, reading));
            reading
        })
    }

    pub fn holds(&self, measurement: Measurement) -> bool {
        self.reading(measurement) != 0
    }

    /// Whether the measurement has been taken already, and holds. Asking this adds nothing to the record.
    pub fn knows(&self, measurement: &Measurement) -> bool {
        self.record.borrow().iter().any(|(other, reading)| other == measurement && *reading != 0)
    }

    /// An estimate, which no answer depends on.
    pub fn size(&self, measurement: Measurement) -> f64 {
        match measurement {
            Measurement::Fan(..) if self.is_tiny => 2.0,
            _ if self.is_tiny => self.flat_size,
            _ => unrounded(self.reading(measurement)),
        }
    }
}
