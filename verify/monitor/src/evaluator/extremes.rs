//! Answers `some x: Int | premises and comparison` from the least and the greatest `x` that the premises allow.
//!
//! The comparison is monotone in `x`, so if any allowed value passes it, then one of those two does. For
//! `all p: Int | waiting[p] implies p <= served` with 3, 8 and 5 waiting, only 3 and 8 are compared.

use embee_spec::VarId;
use embee_state::StateValue;
use smallvec::SmallVec;

use super::{Attempt, WindowEvaluator};
use crate::compile::{Claim, MonotoneSearch};
use crate::diagram::ValueId;
use crate::store::OracleStore;

/// Up to so many values cost less to compare one by one than to keep sorted.
const FEW: usize = if cfg!(test) { 1 } else { 8 };

impl WindowEvaluator<'_> {
    /// Whether some value of the variable makes the claim true. `None` if this method does not apply.
    pub(super) fn by_extremes(&mut self, var: VarId, body: Claim) -> Attempt<Option<bool>> {
        let exprs = &self.program.exprs;
        let Some(search) = exprs.monotone_search(var, body) else { return Ok(None) };
        if !self.is_exact() || exprs[body.0].free.iter().any(|&it| it != var && self.value(it).is_empty()) {
            return Ok(None);
        }
        match self.with(var, StateValue::EMPTY, |this| this.compare_extremes(var, search)) {
            Err(halt) if !halt.is_fatal() => Ok(None),
            found => found,
        }
    }

    fn compare_extremes(&mut self, var: VarId, search: &MonotoneSearch) -> Attempt<Option<bool>> {
        let Some(candidates) = self.candidates(var, search)? else { return Ok(None) };
        let ((comparison, wanted), mut is_found) = (search.comparison, false);
        for id in candidates {
            let value = self.store.ids.value(id);
            is_found |= self.with(var, value, |this| this.truth(comparison))? == wanted;
        }
        Ok(Some(is_found))
    }

    /// Values that the premises allow, with the extremes among them. `None` if they allow infinitely many.
    fn candidates(&mut self, var: VarId, search: &MonotoneSearch) -> Attempt<Option<SmallVec<[ValueId; 8]>>> {
        let exprs = &self.program.exprs;
        let (allowed, rank) = (self.all(search.premises.iter().copied(), None)?, exprs.rank(var));
        let Some(rows) = self.store.diagrams.rows(allowed, &[rank], FEW + 1) else { return Ok(None) };
        if rows.len() <= FEW {
            return Ok(Some(rows.iter().map(|row| row[0]).collect()));
        }
        let name = (search.comparison.0, search.keys.iter().map(|&key| self.value(key)).collect());
        let OracleStore { diagrams, ids, indexes, .. } = &mut *self.store;
        let universe = &self.frames.at(self.step).state.universe;
        let extremes = indexes.extremes(diagrams, name, (allowed, rank), (&*ids, &**universe))?;
        Ok(extremes.map(|ends| SmallVec::from_slice(&ends)))
    }
}
