//! The values that a tuple can hold, numbered densely as *cells*.
//!
//! A *plain* cell is a constant or a slot, and two different plain cells are never equal. The other cells are
//! integers whose value depends on the inputs or is left unspecified. Their equality is a literal:
//! `plus[x, 1]` equals the constant 3 exactly if `x` is 2.

use std::sync::Arc;

use embee_state::{StateValue, Universe};
use foldhash::HashMap;

use super::Algebra;
use crate::circuit::{Bits, Lit};

/// Plain cells sort before all others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Cell(u32);

const NOT_PLAIN: u32 = 1 << 31;

impl Cell {
    pub fn is_plain(self) -> bool {
        self.0 < NOT_PLAIN
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum CellContent {
    Value(StateValue),
    /// A plain integer whose value is an input. Whoever assigns the inputs keeps slots distinct.
    Slot(Bits),
    Computed(Bits),
    /// Any integer of this sign that is not one of the listed ones.
    Generic {
        negative: bool,
        serial: usize,
    },
}

pub(crate) struct Cells {
    pub universe: Arc<Universe>,
    plain: Vec<CellContent>,
    others: Vec<CellContent>,
    known: HashMap<CellContent, Cell>,
    /// The plain integers of the state, in ascending order of cell.
    listed: Vec<Cell>,
    /// The state's integers are slots, so no other integer is plain.
    has_slots: bool,
}

impl Cells {
    pub fn new(universe: Arc<Universe>) -> Self {
        let (plain, others, known, listed) = Default::default();
        Self { universe, plain, others, known, listed, has_slots: false }
    }

    pub fn value(&mut self, value: StateValue) -> Cell {
        if self.has_slots
            && let Some(number) = self.universe.as_integer(value)
        {
            return self.integer(Bits::constant(&number));
        }
        self.intern(CellContent::Value(value))
    }

    pub fn known_value(&self, value: StateValue) -> Option<Cell> {
        self.known.get(&CellContent::Value(value)).copied()
    }

    pub fn integer(&mut self, bits: Bits) -> Cell {
        match bits.as_constant() {
            Some(number) if !self.has_slots => {
                self.intern(CellContent::Value(self.universe.integer(&number)))
            }
            _ => self.intern(CellContent::Computed(bits)),
        }
    }

    /// Makes a placeholder stand for an integer that the inputs give.
    pub fn make_slot(&mut self, placeholder: StateValue, bits: Bits) {
        self.has_slots = true;
        let cell = self.intern(CellContent::Slot(bits));
        self.known.insert(CellContent::Value(placeholder), cell);
    }

    pub fn fresh_generic(&mut self, negative: bool) -> Cell {
        self.intern(CellContent::Generic { negative, serial: self.others.len() })
    }

    /// A mark for [`Self::is_generic_since`].
    pub fn mark(&self) -> usize {
        self.others.len()
    }

    pub fn is_generic_since(&self, cell: Cell, mark: usize) -> bool {
        matches!(self.element(cell), &CellContent::Generic { serial, .. } if serial >= mark)
    }

    /// Records the plain integers that have a cell so far as the integers of the state.
    pub fn list_integers(&mut self) {
        self.listed = (0..self.plain.len() as u32).map(Cell).filter(|&cell| self.is_integer(cell)).collect();
    }

    pub fn listed(&self) -> &[Cell] {
        &self.listed
    }

    pub fn element(&self, cell: Cell) -> &CellContent {
        if cell.is_plain() {
            &self.plain[cell.0 as usize]
        } else {
            &self.others[(cell.0 - NOT_PLAIN) as usize]
        }
    }

    pub fn is_integer(&self, cell: Cell) -> bool {
        !matches!(self.element(cell), CellContent::Value(value) if !value.is_integer())
    }

    /// `None` for what is no integer, and for a generic one.
    pub fn bits(&self, cell: Cell) -> Option<Bits> {
        match self.element(cell) {
            CellContent::Value(value) => {
                self.universe.as_integer(*value).map(|number| Bits::constant(&number))
            }
            CellContent::Slot(bits) | CellContent::Computed(bits) => Some(bits.clone()),
            CellContent::Generic { .. } => None,
        }
    }

    /// What the cell is under an assignment. `None` for a generic integer.
    pub fn read(&self, cell: Cell, assignment: impl FnMut(Lit) -> bool) -> Option<StateValue> {
        match self.element(cell) {
            CellContent::Value(value) => Some(*value),
            CellContent::Slot(bits) | CellContent::Computed(bits) => {
                Some(self.universe.integer(&bits.read(assignment)))
            }
            CellContent::Generic { .. } => None,
        }
    }

    fn intern(&mut self, element: CellContent) -> Cell {
        *self.known.entry(element).or_insert_with_key(|element| {
            let (table, flag) = match element {
                CellContent::Value(_) | CellContent::Slot(_) => (&mut self.plain, 0),
                CellContent::Computed(_) | CellContent::Generic { .. } => (&mut self.others, NOT_PLAIN),
            };
            table.push(element.clone());
            Cell(flag | (table.len() as u32 - 1))
        })
    }
}

impl Algebra {
    pub fn same_cell(&mut self, a: Cell, b: Cell) -> Lit {
        if a == b {
            return Lit::TRUE;
        }
        if (a.is_plain() && b.is_plain()) || !self.cells.is_integer(a) || !self.cells.is_integer(b) {
            return Lit::FALSE;
        }
        match (self.cells.bits(a), self.cells.bits(b)) {
            (Some(a), Some(b)) => self.circuit.equal(&a, &b),
            _ if self.cells.listed.binary_search(&a.min(b)).is_ok() => Lit::FALSE,
            _ => {
                let (a, b) = (self.is_natural(a), self.is_natural(b));
                let same_sign = self.circuit.iff(a, b);
                self.circuit.and(same_sign, self.infinity)
            }
        }
    }

    pub fn same_tuple(&mut self, a: &[Cell], b: &[Cell]) -> Lit {
        if a.iter().zip(b).any(|(a, b)| a != b && a.is_plain() && b.is_plain()) {
            return Lit::FALSE;
        }
        a.iter().zip(b).fold(Lit::TRUE, |so_far, (&a, &b)| {
            let same = self.same_cell(a, b);
            self.circuit.and(so_far, same)
        })
    }

    pub fn is_natural(&self, cell: Cell) -> Lit {
        match self.cells.element(cell) {
            CellContent::Generic { negative, .. } => (!negative).into(),
            _ => self.cells.bits(cell).map_or(Lit::FALSE, |bits| !bits.sign()),
        }
    }
}
