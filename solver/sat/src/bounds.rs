//! What each signature and field must hold, and what it may.

use embee_spec::{FieldId, TypedSpec};
use embee_state::{Part, Relation, State, StateValue, Stop, Trace};

use crate::circuit::too_large;

/// Each tuple that is in an upper bound and not in the lower one becomes a variable.
#[derive(Clone)]
pub struct Bounds {
    /// The lower and upper bound at each step, all over one universe.
    pub(crate) steps: Vec<(State, State)>,
    /// The step that follows the last one. With `None`, the solver chooses it.
    pub(crate) loop_start: Option<usize>,
    /// Whether even a part that is not `var` gets new variables at each step. A program's trace may change
    /// such a part, and the formula must be able to represent that.
    pub(crate) everything_varies: bool,
    /// Fields in which the last cell of each optional tuple is an integer of this many bits, left to the solver.
    pub(crate) free_integers: Vec<(FieldId, usize)>,
    /// Placeholder values. Wherever one occurs in an optional tuple, the solver chooses an integer of
    /// `unknown_width` bits for that occurrence.
    pub(crate) unknowns: Vec<StateValue>,
    pub(crate) unknown_width: usize,
    /// Placeholders that stand for distinct integers of `slot_width` bits, which are inputs.
    pub(crate) slots: Vec<StateValue>,
    pub(crate) slot_width: usize,
}

impl Bounds {
    /// Bounds on a single state. `lower` and `upper` must have the same universe and the same kind of
    /// integers.
    pub fn between(lower: State, upper: State) -> Self {
        Self::of_steps(vec![(lower, upper)], Some(0))
    }

    /// Bounds that allow this trace and no other.
    pub fn exactly(trace: &Trace) -> Self {
        let steps = trace.states.iter().map(|state| (state.clone(), state.clone()));
        Self::of_steps(steps.collect(), Some(trace.loop_start))
    }

    /// A trace of this many states, each within the first step's bounds, that may loop back to any of them.
    #[must_use]
    pub fn over_steps(mut self, count: usize) -> Self {
        self.steps = vec![self.steps.swap_remove(0); count.max(1)];
        self.loop_start = None;
        self
    }

    /// In the optional tuples, each cell that is one of the placeholders becomes an integer of its
    /// own, of this many bits, for the solver to choose.
    #[must_use]
    pub fn with_unknown_integers(self, placeholders: Vec<StateValue>, width: usize) -> Self {
        Self { unknowns: placeholders, unknown_width: width, ..self }
    }

    pub(crate) fn of_steps(steps: Vec<(State, State)>, loop_start: Option<usize>) -> Self {
        Self {
            steps,
            loop_start,
            everything_varies: false,
            free_integers: Vec::new(),
            unknowns: Vec::new(),
            unknown_width: 0,
            slots: Vec::new(),
            slot_width: 0,
        }
    }
}

/// The union of products of columns, as an upper bound. Fails if it has more than `limit` tuples.
pub fn products(arity: usize, products: &[Vec<Vec<StateValue>>], limit: usize) -> Result<Relation, Stop> {
    let size = |columns: &Vec<Vec<StateValue>>| columns.iter().map(Vec::len).fold(1, usize::saturating_mul);
    if products.iter().map(size).fold(0, usize::saturating_add) > limit {
        return Err(too_large(limit));
    }
    let mut cells = Vec::new();
    for columns in products {
        for mut index in 0..size(columns) {
            let start = cells.len();
            for column in columns.iter().rev() {
                cells.push(column[index % column.len()]);
                index /= column.len();
            }
            cells[start..].reverse();
        }
    }
    Ok(Relation::from_cells(arity, cells))
}

/// Every integer of this bit width, in ascending order. Fails if there are more than `limit`.
pub fn integers_of_width(bit_width: u32, limit: usize) -> Result<Vec<StateValue>, Stop> {
    if bit_width >= 32 || 1 << bit_width > limit {
        return Err(too_large(limit));
    }
    let half = (1_i64 << bit_width) / 2;
    Ok((-half..half).filter_map(StateValue::small).collect())
}

/// The signatures, the fields and `String`: everything that a state gives a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StoredRelation {
    Part(Part),
    Strings,
}

impl StoredRelation {
    /// In the order of [`Self::index`].
    pub fn all(spec: &TypedSpec) -> impl Iterator<Item = Self> + use<> {
        Part::all(spec).map(Self::Part).chain([Self::Strings])
    }

    pub fn index(self, spec: &TypedSpec) -> usize {
        match self {
            Self::Part(part) => part.index(spec),
            Self::Strings => spec.sigs.len() + spec.fields.len(),
        }
    }

    pub fn is_var(self, spec: &TypedSpec) -> bool {
        matches!(self, Self::Part(part) if part.is_var(spec))
    }

    pub fn of(self, state: &State) -> &Relation {
        match self {
            Self::Part(part) => &state[part],
            Self::Strings => &state.strings,
        }
    }

    pub fn set(self, state: &mut State, value: Relation) {
        match self {
            Self::Part(part) => state[part] = value,
            Self::Strings => state.strings = value,
        }
    }
}
