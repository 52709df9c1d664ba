//! Answers a question from its answer one step earlier, and from the values that the steps in between have touched.
//!
//! The invariant is that the answer is the one that the whole window gives. Any doubt leaves the question to that. If
//! `all c: phase.Holding | once c.phase = Waiting` held, and one client's phase has changed, it is asked of that client
//! alone. [`crate::compile::Localities`] says for which formulas this is right.

use embee_spec::{ExprId, ExprKind, Quantifier, VarId, with_stack};
use embee_state::{StateValue, Stop};

use super::{RowCells, WindowEvaluator};
use crate::compile::{Claim, LocalReads, LocalSearch, NodeId, QueryId};
use crate::diagram::Diagram;

/// With more touched values than this, one query for all values is likely to be quicker.
const MOST_TOUCHED: usize = 256;

impl WindowEvaluator<'_> {
    /// Whether the step is the newest, and it is known how it differs from the one before.
    pub(super) fn follows_changes(&self, step: usize) -> bool {
        let frames = self.frames;
        self.is_direct
            && step + 1 == frames.len()
            && frames.lap.is_none()
            && frames.at(step).differences.is_some()
    }

    /// The values for which the formulas may have another truth than one step earlier, in ascending order. `None` if
    /// that may be any.
    pub fn touched(&self, reads: &LocalReads, step: usize) -> Option<Vec<StateValue>> {
        (self.follows_changes(step) && step > reads.depth).then_some(())?;
        let mut values = Vec::new();
        for age in 0..=reads.depth {
            let differences = self.frames.at(step - age).differences.as_ref()?;
            reads.whole.iter().all(|&source| differences[source].is_empty()).then_some(())?;
            values.extend(reads.at_value.iter().flat_map(|&source| &differences[source]));
        }
        values.retain(|&value| self.program.exprs.admits(reads.var, value));
        values.sort_unstable();
        values.dedup();
        (values.len() <= MOST_TOUCHED).then_some(values)
    }

    fn is_true_of(
        &mut self,
        (formula, truth): Claim,
        binding: (VarId, StateValue),
        step: usize,
    ) -> Option<bool> {
        self.is_true(formula, &[binding], step).ok().map(|is_true| is_true == truth)
    }

    fn earlier_truth(&self, expr: ExprId, step: usize) -> Option<bool> {
        self.store.truths.get(&expr).filter(|&&(asked, _)| asked + 1 == step).map(|&(_, truth)| truth)
    }

    /// Those of the touched values that the search finds.
    fn search_touched(&mut self, search: &LocalSearch, reads: &LocalReads, step: usize) -> Option<RowCells> {
        let mut found = RowCells::new();
        for value in self.touched(reads, step)? {
            let binding = (reads.var, value);
            if self.is_true_of((search.in_range, true), binding, step)?
                && self.is_true_of(search.claim, binding, step)?
            {
                found.push(value);
            }
        }
        Some(found)
    }

    /// The step must be one that [follows changes](Self::follows_changes).
    pub(super) fn closed_truth(&mut self, formula: ExprId, step: usize) -> Result<bool, Stop> {
        let told = self.store.told.get(&formula).filter(|&&(of_step, _)| of_step == step).map(|it| it.1);
        let truth = match told.or_else(|| with_stack(|| self.truth_by_change(formula, step))) {
            Some(truth) => truth,
            None => self.is_true(formula, &[], step)?,
        };
        self.store.truths.insert(formula, (step, truth));
        Ok(truth)
    }

    fn truth_by_change(&mut self, formula: ExprId, step: usize) -> Option<bool> {
        let program = self.program;
        match program.spec[formula].kind {
            ExprKind::Not(operand) => self.closed_truth(operand, step).ok().map(|truth| !truth),
            ExprKind::And(ref lines) => {
                lines.iter().try_fold(true, |all, &line| Some(all && self.closed_truth(line, step).ok()?))
            }
            ExprKind::Quantified { quantifier, .. } => {
                let (search, if_none) =
                    (program.localities.searches.get(&formula)?, quantifier != Quantifier::Some);
                (self.earlier_truth(formula, step)? == if_none).then_some(())?;
                Some(self.search_touched(search, &search.reads, step)?.is_empty() == if_none)
            }
            _ => None,
        }
    }

    /// The bindings for which a quantifier's body is to be expanded, laid end to end. It may leave out those of which
    /// the step before has demanded the same.
    pub fn rows_to_expand(
        &mut self,
        (node, rows): (NodeId, QueryId),
        scope: &[(VarId, StateValue)],
        step: usize,
    ) -> Result<RowCells, Stop> {
        let (rows, localities) = (self.program[rows].expr, &self.program.localities);
        let Some(search) = self.follows_changes(step).then(|| localities.searches.get(&rows)).flatten()
        else {
            return self.cells(rows, scope, step);
        };
        let had_none = self.earlier_truth(rows, step);
        let reads =
            had_none.and_then(|none| if none { Some(&search.reads) } else { localities.demands.get(&node) });
        let (found, is_complete) = match reads.and_then(|reads| self.search_touched(search, reads, step)) {
            Some(found) => (found, had_none == Some(true)),
            None => (self.cells(rows, scope, step)?, true),
        };
        self.store.truths.insert(rows, (step, is_complete && found.is_empty()));
        Ok(found)
    }

    /// A table's entry for the newest step, if only the touched values need be looked at.
    pub(super) fn entry_by_change(&mut self, index: usize) -> Option<Diagram> {
        let (program, step) = (self.program, self.frames.len() - 1);
        let reads = self.follows_changes(step).then(|| program.localities.tables.get(&index))??;
        let (table, rank) = (&program.tables[index], program.exprs.rank(reads.var));
        let touched = self.touched(reads, step)?;
        let mut entry = self.frames.entry(index, step - 1).ok()?;
        for value in touched {
            let is_added = self.is_true_of(table.additions.whole, (reads.var, value), step)?;
            let is_removed = match &table.removals {
                Some(removals) if !is_added => self.is_true_of(removals.whole, (reads.var, value), step)?,
                _ => false,
            };
            let was_member = self.store.diagrams.given_first(entry, rank, self.store.ids.find(value));
            if (is_added || is_removed) && was_member != Diagram::constant(is_added) {
                let row = [(rank, self.store.ids.intern(value))];
                entry = self.store.diagrams.with(entry, &row, is_added);
            }
        }
        Some(entry)
    }
}
