//! Sorts rows that are laid end to end in one array, and drops the duplicates.
//!
//! The invariant is that the rows that remain are in strictly ascending order, which is the order that
//! `Relation` and every binary search over rows rely on. A sort that passes the deadline gives no rows.
//!
//! Before, with two cells in a row: `[3 1, 1 2, 3 1]`. After: `[1 2, 3 1]`.

use embee_state::{Deadline, StateValue, Stop};

pub fn sort_rows(cells: &mut Vec<StateValue>, width: usize, deadline: Deadline) -> Result<(), Stop> {
    let kept = sort_rows_in_place(cells, width, deadline)?;
    cells.truncate(kept);
    Ok(())
}

/// As [`sort_rows`]. Gives the number of cells that remain, which are at the front.
pub fn sort_rows_in_place(cells: &mut [StateValue], width: usize, deadline: Deadline) -> Result<usize, Stop> {
    debug_assert!(cells.len().is_multiple_of(width), "the cells are whole rows");
    match width {
        0 => Ok(0),
        1 => sort_narrow_rows::<1>(cells, deadline),
        2 => sort_narrow_rows::<2>(cells, deadline),
        3 => sort_narrow_rows::<3>(cells, deadline),
        _ => {
            let mut rows: Vec<_> = cells.chunks_exact(width).collect();
            deadline.sort_by(&mut rows, &|a, b| a.cmp(b))?;
            rows.dedup();
            let sorted = rows.concat();
            cells[..sorted.len()].copy_from_slice(&sorted);
            Ok(sorted.len())
        }
    }
}

fn sort_narrow_rows<const WIDTH: usize>(cells: &mut [StateValue], deadline: Deadline) -> Result<usize, Stop> {
    let (rows, _) = cells.as_chunks_mut::<WIDTH>();
    deadline.sort_by(rows, &|a, b| a.cmp(b))?;
    let mut kept = 0;
    for at in 0..rows.len() {
        if kept == 0 || rows[kept - 1] != rows[at] {
            rows[kept] = rows[at];
            kept += 1;
        }
    }
    Ok(kept * WIDTH)
}
