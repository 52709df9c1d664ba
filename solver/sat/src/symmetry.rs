//! Symmetry breaking: of the instances that differ only in the names of interchangeable atoms,
//! rule out many, and never all.
//!
//! All variables stand in one fixed order. For each two neighbouring atoms of a class, an instance
//! must be no less in that order than its image under their swap.

use std::collections::BTreeMap;

use embee_state::Stop;

use crate::circuit::Lit;
use crate::relation::{Algebra, Cell, CellContent, Matrix};

/// How many pairs of variables are compared for each swap.
const COMPARED: usize = 20;

/// `bounded` are the relations whose bounds define the symmetry. `chosen` are further variables,
/// used where they have that symmetry too.
pub(crate) fn lex_leader(
    algebra: &mut Algebra,
    bounded: &[&Matrix],
    chosen: &[&Matrix],
) -> Result<Lit, Stop> {
    let swaps = swaps(algebra, bounded)?;
    let symmetric =
        |matrix: &&Matrix| matrix.is_plain() && swaps.iter().all(|&swap| is_preserved(matrix, swap));
    // The witnesses come first in the order, because that prunes the most.
    let mut order: Vec<&Matrix> =
        chosen.iter().copied().filter(symmetric).chain(bounded.iter().copied()).collect();
    order.sort_by_key(|matrix| matrix.arity());
    let mut rules = Vec::new();
    for swap in swaps {
        let pairs = order.iter().flat_map(|matrix| {
            matrix.iter().filter_map(move |(tuple, lit)| {
                let image =
                    swapped(tuple, swap).filter(|image| tuple < image.as_slice() && lit != Lit::TRUE)?;
                Some((lit, matrix.get(&image)))
            })
        });
        let pairs: Vec<(Lit, Lit)> = pairs.take(COMPARED).collect();
        rules.push(algebra.circuit.lexically_at_least(&pairs));
    }
    Ok(algebra.circuit.all(rules))
}

/// The neighbouring atoms of each class of atoms that no bound tells apart.
fn swaps(algebra: &mut Algebra, bounded: &[&Matrix]) -> Result<Vec<(Cell, Cell)>, Stop> {
    let mut sets: BTreeMap<Cell, Vec<(usize, bool)>> = BTreeMap::new();
    for (index, matrix) in bounded.iter().enumerate().filter(|(_, matrix)| matrix.arity() == 1) {
        for (tuple, lit) in matrix.iter() {
            if matches!(algebra.cells.element(tuple[0]), CellContent::Value(value) if value.as_atom().is_some())
            {
                sets.entry(tuple[0]).or_default().push((index, lit == Lit::TRUE));
            }
        }
    }
    let mut classes: BTreeMap<&[(usize, bool)], Vec<Cell>> = BTreeMap::new();
    let mut swaps = Vec::new();
    for (&atom, sets) in &sets {
        // The latest atom of each class that is in just these sets.
        let latest = classes.entry(sets).or_default();
        algebra.deadline.check()?;
        match latest
            .iter_mut()
            .find(|other| bounded.iter().all(|matrix| is_preserved(matrix, (**other, atom))))
        {
            Some(other) => swaps.push((std::mem::replace(other, atom), atom)),
            None => latest.push(atom),
        }
    }
    Ok(swaps)
}

fn is_preserved(matrix: &Matrix, swap: (Cell, Cell)) -> bool {
    matrix.iter().all(|(tuple, lit)| {
        swapped(tuple, swap).is_none_or(|image| matrix.get(&image).as_constant() == lit.as_constant())
    })
}

/// `None` if the swap leaves the tuple as it is.
fn swapped(tuple: &[Cell], (a, b): (Cell, Cell)) -> Option<Vec<Cell>> {
    let image = |&cell: &Cell| {
        if cell == a {
            b
        } else if cell == b {
            a
        } else {
            cell
        }
    };
    (tuple.contains(&a) || tuple.contains(&b)).then(|| tuple.iter().map(image).collect())
}
