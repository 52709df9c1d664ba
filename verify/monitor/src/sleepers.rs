//! Indexes the obligations that wait by their data, so that a step touches only those that it can change.
//!
//! A conjunct of a property may sleep if all its obligations are scans that have wake conditions. The invariant is
//! that a sleeper stands for the same conjunct at the next step to be taken: no step so far has changed it, since
//! its condition would then have held.
//!
//! For `always (request[id] implies eventually reply[id])`, the pool of the `eventually` holds each `id` that is
//! unanswered. At the event `reply 7` its condition holds for the set {7}, so one obligation wakes, and is fulfilled.

use std::collections::{BTreeMap, BTreeSet};

use embee_spec::VarId;
use embee_state::{StateValue, Universe};
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::compile::{FormulaKind, MonitorProgram, NodeId, Threshold, WakeCondition};
use crate::diagram::{Diagram, Equations, IdRow, Rank, ValueId};
use crate::evaluator::WindowEvaluator;
use crate::indexes::{NamedSet, SetName, SortKey};
use crate::meter::OutOfTime;
use crate::pace::MonitorPace;
use crate::store::OracleStore;
use crate::term::{Obligation, Residual};

/// An event names no more values of one variable than this. A larger set comes from a table.
const MAX_NAMED: usize = 4;

/// A conjunct with the ids of its values in their place, and with no step.
#[derive(PartialEq)]
pub struct Sleeper {
    pub property: usize,
    term: Residual,
}

impl Sleeper {
    pub fn awake(self, step: usize, mut value: impl FnMut(ValueId) -> StateValue) -> Residual {
        self.term.map_obligations(&mut |mut obligation| {
            obligation.values.iter_mut().for_each(|id| *id = value(id_of(*id)));
            Residual::Owed(Obligation { step, ..obligation })
        })
    }
}

fn id_of(stored: StateValue) -> ValueId {
    stored.as_small().expect("a sleeper holds ids") as ValueId
}

/// The rows of a pool, in the order of one variable's values.
struct Order {
    var: VarId,
    column: usize,
    rows: BTreeSet<(SortKey, IdRow)>,
}

/// The sleeping obligations of one scan.
struct Pool {
    name: SetName,
    /// A row has the scan's variables in the order of their ranks. These are their positions in an obligation.
    columns: Vec<usize>,
    ranks: Vec<Rank>,
    rows: Diagram,
    /// The places of the sleepers that have each row.
    sleepers: HashMap<IdRow, SmallVec<[usize; 1]>>,
    orders: Vec<Order>,
    /// The rows that were added since the last step. Of the others, the wake condition was false at that step.
    untried: Vec<IdRow>,
}

impl Pool {
    fn new(program: &MonitorProgram, node: NodeId) -> Self {
        let free = &program[node].free;
        let mut columns: Vec<_> = (0..free.len()).collect();
        columns.sort_by_key(|&position| program.exprs.rank(free[position]));
        let ordered: Vec<_> =
            program[node].watch.iter().flat_map(|watch| watch.condition.ordered_vars()).collect();
        let vars = columns.iter().map(|&position| free[position]);
        let orders = vars.clone().enumerate().filter(|(_, var)| ordered.contains(var));
        Self {
            name: SetName::Sleepers(node.0),
            ranks: vars.map(|var| program.exprs.rank(var)).collect(),
            orders: orders.map(|(column, var)| Order { var, column, rows: BTreeSet::new() }).collect(),
            rows: Diagram::FALSE,
            sleepers: HashMap::default(),
            untried: Vec::new(),
            columns,
        }
    }

    fn row(&self, obligation: &Obligation) -> IdRow {
        self.columns.iter().map(|&position| id_of(obligation.values[position])).collect()
    }

    /// Whether the obligation's values can be ordered among those of the others.
    fn admits(&self, obligation: &Obligation, universe: &Universe) -> bool {
        self.orders.iter().all(|order| {
            let kind = SortKey::of(universe, obligation.values[self.columns[order.column]])
                .map(|it| std::mem::discriminant(&it));
            kind.is_some()
                && order.rows.first().is_none_or(|(other, _)| Some(std::mem::discriminant(other)) == kind)
        })
    }

    fn equations(&self, row: &IdRow) -> Equations {
        self.ranks.iter().copied().zip(row.iter().copied()).collect()
    }

    /// Adds a row to the indexes, or takes it out of them.
    fn index(&mut self, row: &IdRow, is_member: bool, store: &mut OracleStore, universe: &Universe) {
        self.rows = store.diagrams.with(self.rows, &self.equations(row), is_member);
        for Order { column, rows, .. } in &mut self.orders {
            let key = SortKey::of(universe, store.ids.value(row[*column])).expect("the pool has admitted it");
            let entry = (key, row.clone());
            let has_changed = if is_member { rows.insert(entry) } else { rows.remove(&entry) };
            debug_assert!(has_changed, "an order has each row of its pool once");
        }
    }

    /// As [`Self::matching`] for all the rows, if only those need be tried that are new or that the step has touched.
    fn matching_by_change(
        &self,
        node: NodeId,
        condition: &WakeCondition,
        evaluator: &mut WindowEvaluator,
    ) -> Option<Vec<IdRow>> {
        let reads = evaluator.program.localities.wakers.get(&node)?;
        let touched = evaluator.touched(reads, evaluator.frames.len() - 1)?;
        let ids = touched.into_iter().filter_map(|value| evaluator.store.ids.find(value));
        let mut rows: Vec<_> =
            ids.map(|id| IdRow::from_slice(&[id])).chain(self.untried.iter().cloned()).collect();
        rows.sort_unstable();
        rows.dedup();
        rows.retain(|row| {
            self.sleepers.contains_key(row)
                && may_hold(condition, (reads.var, evaluator.store.ids.value(row[0])), evaluator)
        });
        Some(rows)
    }

    /// Those of the rows for which the condition holds. One that cannot be worked out holds for them all.
    fn matching(
        &self,
        condition: &WakeCondition,
        rows: Diagram,
        running: &[bool],
        evaluator: &mut WindowEvaluator,
    ) -> Result<Diagram, OutOfTime> {
        match condition {
            _ if rows == Diagram::FALSE => Ok(rows),
            &WakeCondition::Formula(formula, truth) => {
                let Ok(set) = evaluator.bindings(formula) else { return Ok(rows) };
                let set = self.narrowed(set.is(truth), evaluator)?;
                evaluator.store.diagrams.and(rows, set)
            }
            &WakeCondition::Overdue(clock, _) if !running[clock] => Ok(Diagram::FALSE),
            &(WakeCondition::Threshold(threshold) | WakeCondition::Overdue(_, threshold)) => {
                let passed = self.passing(threshold, evaluator);
                evaluator.store.diagrams.and(rows, passed)
            }
            WakeCondition::All(parts) => {
                parts.iter().try_fold(rows, |rows, part| self.matching(part, rows, running, evaluator))
            }
            WakeCondition::Any(parts) => parts.iter().try_fold(Diagram::FALSE, |any, part| {
                let more = self.matching(part, rows, running, evaluator)?;
                evaluator.store.diagrams.or(any, more)
            }),
        }
    }

    /// A set that has the same rows of the pool. If this one names a later variable and not the first, those
    /// rows are looked up in an index, since an intersection would go through the whole pool.
    fn narrowed(&self, set: Diagram, evaluator: &mut WindowEvaluator) -> Result<Diagram, OutOfTime> {
        let diagrams = &mut evaluator.store.diagrams;
        let Some(rank) = diagrams.first_rank(set).filter(|&rank| rank != self.ranks[0]) else {
            return Ok(set);
        };
        let mut later = self.ranks.iter().filter(|&&later| later > rank);
        let values = later.try_fold(set, |set, &later| diagrams.exists(set, later))?;
        let Some(ids) = diagrams.rows(values, &[rank], MAX_NAMED + 1).filter(|ids| ids.len() <= MAX_NAMED)
        else {
            return Ok(set);
        };
        let (pool, mut named) =
            (NamedSet { name: self.name, rows: self.rows, ranks: &self.ranks }, Diagram::FALSE);
        for id in ids {
            for row in evaluator.rows_with(pool, &[(rank, id[0])])?.expect("a pool is finite") {
                named = evaluator.store.diagrams.with(named, &row, true);
            }
        }
        evaluator.store.diagrams.and(named, set)
    }

    /// The rows that pass a threshold are at one end of the order, so the search stops at the first that does not.
    fn passing(
        &self,
        Threshold { comparison, truth, var }: Threshold,
        evaluator: &mut WindowEvaluator,
    ) -> Diagram {
        let Some(order) = self.orders.iter().find(|order| order.var == var) else { return Diagram::TRUE };
        let (mut passed, step) = (Diagram::FALSE, evaluator.frames.len() - 1);
        let mut passes = |(_, row): &(SortKey, IdRow)| {
            let scope = [(var, evaluator.store.ids.value(row[order.column]))];
            let passes = evaluator.is_true(comparison, &scope, step) != Ok(!truth);
            if passes {
                passed = evaluator.store.diagrams.with(passed, &self.equations(row), true);
            }
            passes
        };
        let mut rows = order.rows.iter();
        let _ = rows.all(&mut passes) || rows.rev().all(&mut passes);
        passed
    }
}

/// False only if the condition is surely false for the binding at the newest step.
fn may_hold(
    condition: &WakeCondition,
    binding: (VarId, StateValue),
    evaluator: &mut WindowEvaluator,
) -> bool {
    match condition {
        &WakeCondition::Formula(formula, truth) => {
            evaluator.is_true(formula, &[binding], evaluator.frames.len() - 1) != Ok(!truth)
        }
        WakeCondition::All(parts) => parts.iter().all(|part| may_hold(part, binding, evaluator)),
        WakeCondition::Any(parts) => parts.iter().any(|part| may_hold(part, binding, evaluator)),
        WakeCondition::Threshold(_) | WakeCondition::Overdue(..) => true,
    }
}

#[derive(Default)]
pub struct Sleepers {
    places: Vec<Option<Sleeper>>,
    free: Vec<usize>,
    pools: BTreeMap<NodeId, Pool>,
}

impl Sleepers {
    pub fn count(&self) -> usize {
        self.places.len() - self.free.len()
    }

    pub fn diagrams(&mut self) -> impl Iterator<Item = &mut Diagram> {
        self.pools.values_mut().map(|pool| &mut pool.rows)
    }

    /// Whether a conjunct could sleep through the step that comes next.
    pub fn admits(
        &mut self,
        conjunct: &Residual,
        program: &MonitorProgram,
        step: usize,
        universe: &Universe,
    ) -> bool {
        let mut obstacle = |part: &Residual| {
            let Residual::Owed(obligation) = part else { return Some(()) };
            let node = &program[obligation.node];
            // An `eventually` stays awake for one step, at which it notes since when it is owed.
            let is_new =
                obligation.since.0.is_none() && matches!(node.kind, FormulaKind::Scan(scan) if scan.strong);
            let fits = node.watch.is_some() && obligation.step == step && !is_new && {
                let pool =
                    self.pools.entry(obligation.node).or_insert_with(|| Pool::new(program, obligation.node));
                pool.admits(obligation, universe)
            };
            (!fits).then_some(())
        };
        conjunct.find(&mut obstacle).is_none()
    }

    /// The conjunct must have been admitted. If an equal one sleeps already, that older one stays.
    pub fn add(
        &mut self,
        property: usize,
        conjunct: Residual,
        program: &MonitorProgram,
        store: &mut OracleStore,
        universe: &Universe,
    ) {
        let term = conjunct.map_obligations(&mut |mut obligation| {
            obligation
                .values
                .iter_mut()
                .for_each(|value| *value = StateValue::index(store.ids.intern(*value)));
            Residual::Owed(Obligation { step: 0, ..obligation })
        });
        let (sleeper, place) =
            (Sleeper { property, term }, self.free.last().copied().unwrap_or(self.places.len()));
        let rows = self.rows_of(&sleeper);
        let others = self.pools[&rows[0].0].sleepers.get(&rows[0].1).into_iter().flatten();
        if others.copied().any(|other| self.places[other].as_ref() == Some(&sleeper)) {
            return;
        }
        match self.free.pop() {
            Some(_) => self.places[place] = Some(sleeper),
            None => self.places.push(Some(sleeper)),
        }
        let first = rows[0].0;
        for (node, row) in rows {
            let pool = self.pools.get_mut(&node).expect("the conjunct was admitted");
            if !pool.sleepers.contains_key(&row) {
                pool.index(&row, true, store, universe);
                pool.untried.push(row.clone());
            }
            pool.sleepers.entry(row).or_default().push(place);
        }
        if program[first].watch.as_ref().is_some_and(|watch| watch.extremes_suffice) {
            self.drop_implied(first, store, universe);
        }
    }

    /// Of three obligations such as `always now >= t`, the one in the middle follows from the other two.
    fn drop_implied(&mut self, node: NodeId, store: &mut OracleStore, universe: &Universe) {
        let pool = &self.pools[&node];
        let alone = |(_, row): &(SortKey, IdRow)| match pool.sleepers.get(row).filter(|_| row.len() == 1)?[..]
        {
            [place] if matches!(self.places[place], Some(Sleeper { term: Residual::Owed(_), .. })) => {
                Some(place)
            }
            _ => None,
        };
        let mut lowest = pool.orders[0].rows.iter().map(alone);
        if let [Some(Some(_)), Some(Some(middle)), Some(Some(_))] =
            [lowest.next(), lowest.next(), lowest.next()]
        {
            self.remove(middle, store, universe);
        }
    }

    fn rows_of(&self, sleeper: &Sleeper) -> SmallVec<[(NodeId, IdRow); 1]> {
        let mut rows = SmallVec::new();
        sleeper.term.for_each_obligation(|it| rows.push((it.node, self.pools[&it.node].row(it))));
        rows
    }

    fn remove(&mut self, place: usize, store: &mut OracleStore, universe: &Universe) -> Option<Sleeper> {
        let sleeper = self.places[place].take()?;
        self.free.push(place);
        for (node, row) in self.rows_of(&sleeper) {
            let pool = self.pools.get_mut(&node)?;
            let Some(places) = pool.sleepers.get_mut(&row) else { continue };
            places.retain(|other| *other != place);
            if places.is_empty() {
                pool.sleepers.remove(&row);
                pool.index(&row, false, store, universe);
            }
        }
        Some(sleeper)
    }

    /// Takes out those that the newest step may change. `running` says of each clock whether it runs.
    pub fn take_affected(
        &mut self,
        evaluator: &mut WindowEvaluator,
        running: &[bool],
        universe: &Universe,
        pace: &mut MonitorPace,
    ) -> Vec<Sleeper> {
        let (program, mut places) = (evaluator.program, Vec::new());
        for (&node, pool) in &mut self.pools {
            let Some(watch) = &program[node].watch else { continue };
            let work = evaluator.begin_part();
            let rows = pool.matching_by_change(node, &watch.condition, evaluator).unwrap_or_else(|| {
                // It is always right to wake an obligation, which then finds for itself that the time is up.
                let matching =
                    pool.matching(&watch.condition, pool.rows, running, evaluator).unwrap_or(pool.rows);
                evaluator.store.diagrams.rows(matching, &pool.ranks, usize::MAX).expect("a pool is finite")
            });
            pace.charge(program[node].span, evaluator.work() - work);
            pool.untried.clear();
            places.extend(rows.iter().flat_map(|row| &pool.sleepers[row]));
        }
        places.into_iter().filter_map(|place| self.remove(place, evaluator.store, universe)).collect()
    }

    /// Takes them all out.
    pub fn take_all(&mut self) -> Vec<Sleeper> {
        std::mem::take(self).places.into_iter().flatten().collect()
    }
}
