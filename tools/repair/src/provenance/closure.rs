//! Evaluates and explains transitive closures, by breadth-first searches that are cached.
//!
//! A shortest path explains why a pair is in the closure. A cut explains why a pair is not: no edge leads out
//! of the set that the start reaches. Invariant: a path or cut of one search is recorded only once in the
//! same grounds.
//!
//! ```text
//! next = {a->b, b->c}
//! a->c is in ^next        because a->b and b->c are present
//! a->d is not in ^next    because next has nothing in {a, b, c} x Except{b, c}
//! ```

use std::rc::Rc;

use embee_spec::{Constant, ExprId, ExprKind, UnaryOp};
use embee_state::StateValue;
use foldhash::HashMap;

use super::{Opaque, Traced, Tracer};
use crate::region::{Region, Tuple, ValueSet, everywhere, with_column};

/// One breadth-first search.
struct Reachability {
    serial: usize,
    /// What one step or more reaches, each with the value before it on a shortest path.
    came_from: HashMap<StateValue, StateValue>,
}

/// The cached searches. The key is the relation, the values of its free variables, the column that the search
/// starts from, and the starting values.
#[derive(Default)]
pub(super) struct Walks(HashMap<(ExprId, Tuple, usize, ValueSet), Rc<Reachability>>);

/// The pairs that have `near` in the column `from`, and `far` in the other.
fn oriented(from: usize, near: ValueSet, far: ValueSet) -> Region {
    if from == 0 { [near, far] } else { [far, near] }.into_iter().collect()
}

impl Tracer<'_> {
    fn walk(&mut self, step: ExprId, from: usize, starts: &ValueSet) -> Traced<Rc<Reachability>> {
        let bound = self.free_vars(step).iter().map(|var| self.values[var.index()]).collect();
        let key = (step, bound, from, starts.clone());
        if let Some(walk) = self.walks.0.get(&key) {
            return Ok(walk.clone());
        }
        let mut came_from = HashMap::default();
        let mut frontier = starts.clone();
        while !frontier.is_empty() {
            let mut reached = Vec::new();
            for link in self.rows(step, &oriented(from, frontier, ValueSet::All))? {
                came_from.entry(link[1 - from]).or_insert_with_key(|&value| {
                    reached.push(value);
                    link[from]
                });
            }
            frontier = ValueSet::only(reached);
        }
        let walk = Rc::new(Reachability { serial: self.walks.0.len(), came_from });
        self.walks.0.insert(key, walk.clone());
        Ok(walk)
    }

    /// What one step or more leads to from `starts`, among the `wanted` values.
    fn reached(
        &mut self,
        step: ExprId,
        from: usize,
        starts: &ValueSet,
        wanted: &ValueSet,
    ) -> Traced<Vec<StateValue>> {
        let walk = self.walk(step, from, starts)?;
        let reached: Vec<StateValue> = match wanted.listed() {
            Some(few) if few.len() < walk.came_from.len() => {
                few.iter().copied().filter(|value| walk.came_from.contains_key(value)).collect()
            }
            _ => walk.came_from.keys().copied().filter(|&value| wanted.contains(value)).collect(),
        };
        self.spend(reached.len()).map(|()| reached)
    }

    /// One column of a closure, by one walk from all of the other. `None` where that does not apply.
    pub(super) fn closure_column(
        &mut self,
        expr: ExprId,
        region: &[ValueSet],
        column: usize,
    ) -> Traced<Option<ValueSet>> {
        let ExprKind::Unary(op @ (UnaryOp::Closure | UnaryOp::ReflexiveClosure), step) = *self.kind(expr)
        else {
            return Ok(None);
        };
        if region[1 - column].listed().is_none() {
            return Ok(None);
        }
        let mut values = self.reached(step, 1 - column, &region[1 - column], &region[column])?;
        if op == UnaryOp::ReflexiveClosure {
            values.extend(self.constant_rows(Constant::Iden, region)?.iter().map(|pair| pair[0]));
        }
        Ok(Some(ValueSet::only(values)))
    }

    pub(super) fn closure_rows(
        &mut self,
        step: ExprId,
        is_reflexive: bool,
        region: &[ValueSet],
    ) -> Traced<Vec<Tuple>> {
        let mut rows = if is_reflexive { self.constant_rows(Constant::Iden, region)? } else { Vec::new() };
        let size = |values: &ValueSet| values.listed().map_or(usize::MAX, <[StateValue]>::len);
        let from = usize::from(size(&region[1]) < size(&region[0]));
        let starts = match region[from].listed() {
            Some(_) => region[from].clone(),
            None => self.column(step, &oriented(from, region[from].clone(), ValueSet::All), from)?,
        };
        for &start in starts.listed().unwrap_or_default() {
            let ends = self.reached(step, from, &ValueSet::One(start), &region[1 - from])?;
            rows.extend(
                ends.into_iter()
                    .map(|end| Tuple::from_slice(&if from == 0 { [start, end] } else { [end, start] })),
            );
        }
        Ok(rows)
    }

    pub(super) fn explain_path(
        &mut self,
        step: ExprId,
        start: StateValue,
        mut end: StateValue,
    ) -> Traced<()> {
        let walk = self.walk(step, 0, &ValueSet::One(start))?;
        while self.explained.insert((walk.serial, Some(end))) {
            let before = *walk.came_from.get(&end).ok_or(Opaque)?;
            self.present_exactly(step, &[before, end])?;
            if before == start {
                break;
            }
            end = before;
        }
        Ok(())
    }

    /// Records a cut: no link leads out of the values that one side of the region reaches.
    pub(super) fn explain_cut(&mut self, step: ExprId, region: &[ValueSet]) -> Traced<()> {
        let from = match (region[0].listed(), region[1].listed()) {
            (Some(_), Some(_)) => {
                self.met_cut = true;
                usize::from(self.backward)
            }
            (None, Some(_)) => 1,
            _ => 0,
        };
        let mut starts = region[from].clone();
        if starts.listed().is_none() {
            starts = self.column(step, &with_column(&everywhere(2), from, starts), from)?;
            let idle = region[from].without(starts.listed().unwrap_or_default());
            self.absent(step, &oriented(from, idle, ValueSet::All))?;
        }
        let walk = self.walk(step, from, &starts)?;
        if !self.explained.insert((walk.serial, None)) {
            return Ok(());
        }
        let reached: Vec<StateValue> = walk.came_from.keys().copied().collect();
        self.spend(reached.len())?;
        let inside = ValueSet::only([&reached, starts.listed().unwrap_or_default()].concat());
        self.absent(step, &oriented(from, inside, ValueSet::All.without(&reached)))
    }
}
