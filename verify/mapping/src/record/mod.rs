//! Says how the state of a log's line depends on its values, so that a like line need not be mapped.
//!
//! Two lines of one [`embee_heap::Stencil`] differ only in what fills its holes. A [`LineRecipe`] is drafted from
//! one of them. The invariant is that another line, which has the same text in the recipe's fixed holes, and for
//! which [`LineRecipe::apply`] succeeds, has the same state but for the values that it gives.
//!
//! ```text
//! specification    one sig Root { file: Int, level: Level }
//! line             {"file": 7, "level": "warn", "message": "slow"}
//! recipe           `file` is copied into its field, `level` is fixed, and `message` makes no difference
//! ```

mod draft;

use embee_heap::{Filling, HoleValue, Scalar};
use embee_spec::{Builtin, FieldId, Instant, SigId};
use embee_state::{Atom, StateValue, Universe};

use crate::datum::Datum;
use crate::number::Number;
use crate::raw::ScalarLiteral;
use crate::target::ColumnTarget;
use crate::{Identity, RunKey};

/// How a line's state differs from that of the line that its recipe was drafted from. The atoms are that line's.
#[derive(Default)]
pub struct LineValues {
    /// Those of one field and one owner lie together, and replace all that the owner had there.
    pub cells: Vec<LineCell>,
    pub atoms: Vec<LineAtom>,
}

pub struct LineCell {
    pub field: FieldId,
    pub owner: Atom,
    pub value: StateValue,
}

/// The object that an atom is in this line.
pub struct LineAtom {
    pub atom: Atom,
    pub key: RunKey,
    pub name: String,
}

pub struct LineRecipe {
    /// The holes, by position, in which any other text could change the state in some other way.
    pub fixed: Vec<usize>,
    outputs: Vec<Output>,
}

enum Output {
    /// An owner's values in a field. An instant must be like the first in having a zone or not.
    Cells {
        field: FieldId,
        owner: Atom,
        column: ScalarColumn,
        has_zone: Option<bool>,
        value: Calculation,
    },
    /// A test in an expression, such as `this.millis > 500`, which must come out as it did.
    Test {
        test: Calculation,
        outcome: StateValue,
    },
    Atom(AtomRecipe),
}

/// An atom that is known by what is in some holes: a key of an object, or a string that is an atom itself.
struct AtomRecipe {
    atom: Atom,
    holes: Vec<usize>,
    top: SigId,
    /// The signature of the `[key]` line.
    keyed: Option<SigId>,
    /// What reports put in front of the values.
    front: String,
}

/// An expression that has one value, or a hole that has a list.
enum Calculation {
    Hole(usize),
    Literal(ScalarLiteral),
    Builtin(Builtin, Vec<Calculation>),
}

/// A column that takes a JSON scalar without a look at anything else.
#[derive(Clone, Copy)]
enum ScalarColumn {
    Int,
    Decimal,
    String,
    Instant,
}

impl ScalarColumn {
    fn of(target: &ColumnTarget) -> Option<Self> {
        (target.tops.is_empty() && target.keys.is_empty() && !target.seq).then_some(())?;
        match (target.int, target.decimal, target.string, target.instant) {
            (true, false, false, false) => Some(Self::Int),
            (true, true, false, false) => Some(Self::Decimal),
            (false, false, true, false) => Some(Self::String),
            (false, false, false, true) => Some(Self::Instant),
            _ => None,
        }
    }

    /// `None` for a scalar of which only the whole mapping can say what it is here.
    #[inline]
    fn cell(self, scalar: &Scalar<'_>, universe: &Universe) -> Option<StateValue> {
        match (self, scalar) {
            (Self::Int, Scalar::Number(digits)) => StateValue::small(digits.parse().ok()?),
            (Self::Decimal, Scalar::Number(digits)) => universe.parse_decimal(digits),
            (Self::Decimal, Scalar::Text(text)) if is_plain_number(text) => universe.parse_decimal(text),
            (Self::String, Scalar::Text(text)) => Some(universe.string(text)),
            (Self::Instant, Scalar::Text(text)) => Instant::parse(text).map(|time| universe.instant(time)),
            _ => None,
        }
    }

    fn takes(self, value: StateValue) -> bool {
        match self {
            Self::Int => value.as_small().is_some(),
            Self::Decimal => value.is_number(),
            Self::String => value.is_string(),
            Self::Instant => value.is_instant(),
        }
    }
}

/// Whether it is like "19.99", as amounts of money are often written.
fn is_plain_number(text: &str) -> bool {
    let is_digits =
        |part: &str| (1..20).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit());
    text.strip_prefix('-').unwrap_or(text).splitn(2, '.').all(is_digits)
}

impl Calculation {
    /// `None` unless it has exactly one value.
    fn value(&self, line: &[Filling<'_>], universe: &Universe) -> Option<StateValue> {
        match self {
            Self::Hole(hole) => match &line[*hole].value {
                HoleValue::One(Scalar::Text(text)) => Some(universe.string(text)),
                HoleValue::One(Scalar::Number(digits)) => universe.parse_decimal(digits),
                HoleValue::One(Scalar::Keyword) | HoleValue::List(_) => None,
            },
            Self::Literal(literal) => Some(literal.value(universe)),
            Self::Builtin(builtin, args) => {
                let mut values = [StateValue::EMPTY; 3];
                for ((arg, &operand), value) in args.iter().zip(builtin.operands()).zip(&mut values) {
                    *value = universe.operand(operand, &[arg.value(line, universe)?]).ok()?;
                }
                universe.apply(*builtin, &values[..args.len()]).ok().filter(|value| !value.is_empty())
            }
        }
    }

    fn holes(&self) -> Vec<usize> {
        match self {
            Self::Hole(hole) => vec![*hole],
            Self::Literal(_) => Vec::new(),
            Self::Builtin(_, args) => args.iter().flat_map(Self::holes).collect(),
        }
    }
}

impl AtomRecipe {
    fn apply(&self, line: &[Filling<'_>]) -> Option<LineAtom> {
        let part = |&hole: &usize| match &line[hole].value {
            HoleValue::One(Scalar::Text(text)) => Some(Datum::Text(text.to_string().into())),
            HoleValue::One(Scalar::Number(digits)) => {
                Some(Datum::Number(Number::whole(digits.parse().ok()?)))
            }
            HoleValue::One(Scalar::Keyword) | HoleValue::List(_) => None,
        };
        let mut parts: Vec<_> = self.holes.iter().map(part).collect::<Option<_>>()?;
        let mut name = self.front.clone();
        for (position, part) in parts.iter().enumerate() {
            name.extend([if position == 0 { "" } else { ", " }, &part.to_string()]);
        }
        name.extend(self.keyed.map(|_| ']'));
        let datum = if parts.len() == 1 { parts.remove(0) } else { Datum::Tuple(parts) };
        let identity = match self.keyed {
            Some(keyed) => Identity::of_key(self.top, keyed, datum),
            None => Identity::of_value(self.top, datum),
        };
        Some(LineAtom { atom: self.atom, key: RunKey::lasting(identity), name })
    }
}

impl Output {
    fn apply(&self, line: &[Filling<'_>], universe: &Universe, values: &mut LineValues) -> Option<()> {
        match *self {
            Self::Cells { field, owner, column, has_zone, ref value } => {
                let first = values.cells.len();
                // A list with repeats may be refused, which only the whole mapping can tell.
                let mut add = |value: StateValue| {
                    let is_new = values.cells[first..].iter().all(|cell| cell.value != value);
                    (is_new && value.has_zone() == has_zone)
                        .then(|| values.cells.push(LineCell { field, owner, value }))
                };
                let &Calculation::Hole(hole) = value else {
                    return add(value.value(line, universe).filter(|&value| column.takes(value))?);
                };
                match &line[hole].value {
                    HoleValue::One(scalar) => add(column.cell(scalar, universe)?),
                    HoleValue::List(items) if items.len() > MAX_ITEMS => None,
                    HoleValue::List(items) => {
                        items.iter().try_for_each(|item| add(column.cell(item, universe)?))
                    }
                }
            }
            Self::Test { ref test, outcome } => (test.value(line, universe)? == outcome).then_some(()),
            Self::Atom(ref recipe) => recipe.apply(line).map(|atom| values.atoms.push(atom)),
        }
    }

    fn holes(&self) -> Vec<usize> {
        match self {
            Self::Cells { value: calculation, .. } | Self::Test { test: calculation, .. } => {
                calculation.holes()
            }
            Self::Atom(recipe) => recipe.holes.clone(),
        }
    }
}

/// The items of a list are compared in pairs, so a longer one is quicker to map.
const MAX_ITEMS: usize = 256;

impl LineRecipe {
    /// Gives the line's values, in this universe. Returns false if the line must be mapped after all.
    pub fn apply(&self, line: &[Filling<'_>], universe: &Universe, values: &mut LineValues) -> bool {
        values.cells.clear();
        values.atoms.clear();
        self.outputs.iter().all(|output| output.apply(line, universe, values).is_some())
    }

    pub fn varying_fields(&self) -> Vec<FieldId> {
        let field =
            |output: &Output| if let Output::Cells { field, .. } = output { Some(*field) } else { None };
        self.outputs.iter().filter_map(field).collect()
    }
}
