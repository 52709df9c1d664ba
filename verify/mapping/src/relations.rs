//! Assembles a relation owner by owner, in the most compact layout that fits.
//!
//! It starts as a column, with one cell for each owner. It changes to rows with offsets when some owner has
//! two values. Invariant: owners arrive in ascending order, and each owner's rows are sorted and made
//! distinct, so the finished relation is sorted.
//!
//! ```text
//! a->x, c->y          column     [x, empty, y]
//! a->x, a->z, c->y    offsets    [0, 2, 2, 3] into [x, z, y]
//! ```

use std::ops::Range;
use std::sync::Arc;

use bitvec::vec::BitVec;
use embee_heap::Heap;
use embee_state::{Atom, Layout, Relation, State, StateValue, Universe, Unpacked};
use rayon::slice::ParallelSliceMut;

use crate::datum::Datum;

/// Below so many objects, threads cost more than they save.
pub(crate) const PARALLEL_FROM: u32 = 20_000;

/// Collects the rows of owners, which must come in ascending order.
///
/// It is a column for as long as no owner has two values.
pub(crate) struct RelationBuilder {
    width: usize,
    expected_owners: usize,
    first: Atom,
    /// The owner that `pending` belongs to.
    current: Option<Atom>,
    pending: Vec<StateValue>,
    cells: Vec<StateValue>,
    /// Empty in a column.
    offsets: Vec<u32>,
}

impl RelationBuilder {
    pub fn new(width: usize, expected_owners: usize) -> Self {
        let offsets = if width == 1 { Vec::new() } else { vec![0] };
        Self {
            width,
            expected_owners,
            first: 0,
            current: None,
            pending: Vec::new(),
            cells: Vec::new(),
            offsets,
        }
    }

    /// Where to put this owner's rows, in any order and with repeats.
    #[inline]
    pub fn of(&mut self, owner: Atom) -> &mut Vec<StateValue> {
        if self.current != Some(owner) {
            self.move_to(owner);
            self.current = Some(owner);
        }
        &mut self.pending
    }

    /// Gives owners from `owner` on one value each, or none for [`StateValue::EMPTY`]. Returns how many.
    #[inline]
    pub fn run(&mut self, owner: Atom, values: impl Iterator<Item = StateValue>) -> usize {
        self.move_to(owner);
        let before = self.owners();
        if self.offsets.is_empty() {
            self.cells.extend(values);
        } else {
            for value in values {
                self.cells.extend((!value.is_empty()).then_some(value));
                self.offsets.push(self.cells.len() as u32);
            }
        }
        self.owners() - before
    }

    fn owners(&self) -> usize {
        if self.offsets.is_empty() { self.cells.len() } else { self.offsets.len() - 1 }
    }

    #[inline]
    fn move_to(&mut self, owner: Atom) {
        self.flush();
        if self.owners() == 0 {
            self.first = owner;
            if self.width == 1 {
                self.cells.reserve(self.expected_owners)
            } else {
                self.offsets.reserve(self.expected_owners)
            }
        }
        let owners = (owner - self.first) as usize;
        debug_assert!(owners >= self.owners(), "owners arrive in ascending order");
        match self.offsets.last() {
            None => self.cells.resize(owners, StateValue::EMPTY),
            Some(&end) => self.offsets.resize(owners + 1, end),
        }
    }

    #[inline]
    fn flush(&mut self) {
        if self.current.take().is_none() {
            return;
        }
        if self.pending.len() > self.width {
            sort_rows(&mut self.pending, self.width);
        }
        if self.offsets.is_empty() {
            if self.pending.len() <= 1 {
                return self.cells.push(self.pending.pop().unwrap_or(StateValue::EMPTY));
            }
            self.leave_column();
        }
        if self.cells.is_empty() && self.pending.len() > self.cells.capacity() {
            std::mem::swap(&mut self.cells, &mut self.pending);
        }
        self.cells.append(&mut self.pending);
        self.offsets.push((self.cells.len() / self.width) as u32);
    }

    fn leave_column(&mut self) {
        self.offsets.reserve(self.expected_owners + 1);
        self.offsets.push(0);
        let mut end = 0;
        self.offsets.extend(self.cells.iter().map(|cell| {
            end += u32::from(!cell.is_empty());
            end
        }));
        self.cells.retain(|cell| !cell.is_empty());
    }

    pub fn finish(mut self) -> Relation {
        self.flush();
        let Self { width, first, offsets, cells, .. } = self;
        let layout = if offsets.is_empty() {
            Layout::Column { first, values: cells }
        } else {
            Layout::Rows { first, offsets, cells }
        };
        Relation::new(width + 1, layout)
    }
}

fn sort_rows(cells: &mut Vec<StateValue>, width: usize) {
    match width {
        1 => sort_chunks::<1>(cells),
        2 => sort_chunks::<2>(cells),
        _ => *cells = Relation::from_cells(width, std::mem::take(cells)).cells(),
    }
}

fn sort_chunks<const WIDTH: usize>(cells: &mut Vec<StateValue>) {
    const PARALLEL_ROWS: usize = 50_000;
    let rows = cells.as_chunks_mut::<WIDTH>().0;
    if rows.is_sorted_by(|a, b| a < b) {
        return;
    }
    if rows.len() < PARALLEL_ROWS {
        rows.sort_unstable()
    } else {
        rows.par_sort_unstable()
    }
    let mut kept = 1;
    for place in 1..rows.len() {
        if rows[place] != rows[kept - 1] {
            rows[kept] = rows[place];
            kept += 1;
        }
    }
    cells.truncate(kept * WIDTH);
}

/// The atoms in ranges that ascend and do not overlap.
pub(crate) fn set_of(ranges: &[Range<Atom>]) -> Relation {
    debug_assert!(ranges.windows(2).all(|pair| pair[0].end <= pair[1].start));
    match (ranges.first(), ranges.last()) {
        (Some(first), Some(last)) if ranges.windows(2).all(|pair| pair[0].end == pair[1].start) => {
            Relation::range(first.start..last.end)
        }
        _ => {
            Relation::new(1, Layout::Tuples(ranges.iter().cloned().flatten().map(StateValue::atom).collect()))
        }
    }
}

/// The number, time or string that a datum is.
pub(crate) fn scalar(universe: &Universe, datum: &Datum<'_>) -> Option<StateValue> {
    match datum {
        Datum::Text(text) => Some(universe.string(text)),
        Datum::Number(number) => number.as_decimal().map(|number| universe.decimal(&number)),
        Datum::Instant(time) => Some(universe.instant(**time)),
        _ => None,
    }
}

/// The literals, and the strings in the signatures and in the chosen fields.
pub(crate) fn strings_of<'a>(
    state: &State,
    chosen: impl Fn(usize) -> bool,
    literals: impl IntoIterator<Item = &'a str>,
) -> Relation {
    let mut seen: BitVec = BitVec::new();
    let mut note = |value: &StateValue| {
        if let Unpacked::Text(index) = value.unpack() {
            if index as usize >= seen.len() {
                seen.resize(2 * index as usize + 1, false);
            }
            seen.set(index as usize, true);
        }
    };
    literals.into_iter().for_each(|text| note(&state.universe.string(text)));
    let fields = state.fields.iter().enumerate().filter(|&(index, _)| chosen(index));
    for relation in fields.map(|(_, relation)| relation).chain(&state.sigs) {
        match relation.layout() {
            Layout::Range(_) => {}
            Layout::Column { values: cells, .. } | Layout::Rows { cells, .. } | Layout::Tuples(cells) => {
                cells.iter().for_each(&mut note);
            }
        }
    }
    Relation::new(1, Layout::Tuples(seen.iter_ones().map(|index| StateValue::text(index as u32)).collect()))
}

/// A heap's own table of strings, for a universe.
pub(crate) struct HeapStrings(pub Arc<Heap>);

impl embee_state::Strings for HeapStrings {
    fn count(&self) -> u32 {
        self.0.strings().count()
    }

    fn get(&self, index: u32) -> &str {
        self.0.strings().get(index)
    }

    fn find(&self, text: &str) -> Option<u32> {
        self.0.strings().find(text)
    }
}
