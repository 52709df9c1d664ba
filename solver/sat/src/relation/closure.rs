//! Transitive closure.

use std::collections::BTreeMap;

use embee_state::Stop;

use super::{Algebra, Cell, Matrix, MatrixRows};
use crate::circuit::Lit;

impl Algebra {
    pub fn close(&mut self, edges: &Matrix) -> Result<Matrix, Stop> {
        if edges.is_constant() {
            self.close_by_walks(edges)
        } else if edges.is_plain() {
            self.close_by_pivots(edges)
        } else {
            self.close_by_squaring(edges)
        }
    }

    fn close_by_walks(&mut self, edges: &Matrix) -> Result<Matrix, Stop> {
        let mut rows = MatrixRows::new(2);
        for (source, _) in self.project(edges, &[0])?.iter() {
            let mut reached = std::collections::BTreeSet::new();
            let mut pending = source.to_vec();
            while let Some(from) = pending.pop() {
                let targets = edges.starting_with(&[from]);
                self.spend(targets.len())?;
                pending.extend(targets.map(|index| edges.row(index).0[1]).filter(|&to| reached.insert(to)));
            }
            reached.iter().for_each(|&to| rows.push_pair(source, &[to], Lit::TRUE));
            self.circuit.reserve(rows.len())?;
        }
        Ok(rows.finish(&mut self.circuit))
    }

    /// Warshall's algorithm: n³ gates, where squaring takes n³ log n.
    fn close_by_pivots(&mut self, edges: &Matrix) -> Result<Matrix, Stop> {
        let mut reach: BTreeMap<Cell, BTreeMap<Cell, Lit>> = BTreeMap::new();
        for (edge, lit) in edges.iter() {
            reach.entry(edge[0]).or_default().insert(edge[1], lit);
        }
        let pivots: Vec<Cell> = reach.keys().copied().collect();
        self.refuse_if_dense(edges, &pivots)?;
        let mut size = edges.len();
        for &pivot in &pivots {
            let onward: Vec<(Cell, Lit)> = reach[&pivot].iter().map(|(&to, &lit)| (to, lit)).collect();
            self.spend(pivots.len())?;
            for (_, row) in reach.iter_mut().filter(|(from, _)| **from != pivot) {
                let Some(&inward) = row.get(&pivot) else { continue };
                size -= row.len();
                for &(to, lit) in onward.iter().filter(|(to, _)| *to != pivot) {
                    let through = self.circuit.and(inward, lit);
                    let known = row.entry(to).or_insert(Lit::FALSE);
                    *known = self.circuit.or(*known, through);
                }
                size += row.len();
                self.spend(onward.len())?;
                self.circuit.reserve(size)?;
            }
        }
        let mut rows = MatrixRows::new(2);
        for (&from, row) in &reach {
            row.iter().for_each(|(&to, &lit)| rows.push(&[from, to], lit));
        }
        Ok(rows.finish(&mut self.circuit))
    }

    /// Fails at once if the graph is complete and its closure would pass the budget. The number of gates is
    /// known in that case, so they need not be built first.
    fn refuse_if_dense(&self, edges: &Matrix, sources: &[Cell]) -> Result<(), Stop> {
        let undecided =
            |&(edge, lit): &(&[Cell], Lit)| lit != Lit::TRUE && sources.binary_search(&edge[1]).is_ok();
        if edges.iter().filter(undecided).count() < sources.len().saturating_pow(2) {
            return Ok(());
        }
        self.circuit.reserve(sources.len().saturating_sub(1).saturating_pow(3).saturating_mul(4))
    }

    fn close_by_squaring(&mut self, edges: &Matrix) -> Result<Matrix, Stop> {
        let sources = self.project(edges, &[0])?.len();
        let mut reach = edges.clone();
        for _ in 0..sources.next_power_of_two().ilog2() {
            let longer = self.compose(&reach, &reach)?;
            reach = self.unite(&reach, &longer)?;
        }
        Ok(reach)
    }
}
