//! Obligations that wait, indexed by their data, so that a step touches only those that it can change.
//!
//! A conjunct of a property may sleep if all its obligations are scans that have alarms. The invariant is that
//! a sleeper stands for the same conjunct at the next step to be taken: no step so far has changed it, since
//! its alarm would have rung.
//!
//! For `always (request[id] implies eventually reply[id])`, the pool of the `eventually` holds each `id` that is
//! unanswered. At the event `reply 7` its alarm is the set {7}, so one obligation wakes, and is fulfilled.

use std::collections::BTreeMap;

use embee_spec::{Decimal, Instant, VarId};
use embee_state::{Universe, Value};
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::compile::{Alarm, NodeId, NodeKind, Program, Threshold};
use crate::diagram::{Diagram, Id, Rank, Row};
use crate::oracle::{Oracle, Store};
use crate::term::{Obligation, Term};

/// A conjunct with the ids of its values in their place, and with no step.
#[derive(PartialEq)]
pub struct Sleeper {
    pub property: usize,
    term: Term,
}

impl Sleeper {
    pub fn awake(self, step: usize, mut value: impl FnMut(Id) -> Value) -> Term {
        self.term.map_obligations(&mut |mut obligation| {
            obligation.values.iter_mut().for_each(|id| *id = value(id_of(*id)));
            Term::Owed(Obligation { step, ..obligation })
        })
    }
}

fn id_of(stored: Value) -> Id {
    stored.as_small().expect("a sleeper holds ids") as Id
}

/// A value's place in the order of `<`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Number(Decimal),
    Time(Instant),
}

impl Place {
    fn of(universe: &Universe, value: Value) -> Option<Self> {
        universe.as_instant(value).map(Self::Time).or_else(|| universe.as_decimal(value).map(Self::Number))
    }
}

/// The values that a pool has for one variable, each with its id and its number of rows.
struct Order {
    var: VarId,
    column: usize,
    values: BTreeMap<Place, (Id, usize)>,
}

/// The sleeping obligations of one scan.
struct Pool {
    /// A row has the scan's variables in the order of their ranks. These are their positions in an obligation.
    columns: Vec<usize>,
    ranks: Vec<Rank>,
    rows: Diagram,
    /// The places of the sleepers that have each row.
    sleepers: HashMap<Row, SmallVec<[usize; 1]>>,
    orders: Vec<Order>,
}

impl Pool {
    fn new(program: &Program, node: NodeId) -> Self {
        let free = &program[node].free;
        let mut columns: Vec<_> = (0..free.len()).collect();
        columns.sort_by_key(|&position| program.exprs.rank(free[position]));
        let ordered: Vec<_> =
            program[node].watch.iter().flat_map(|watch| watch.alarm.ordered_vars()).collect();
        let vars = columns.iter().map(|&position| free[position]);
        let orders = vars.clone().enumerate().filter(|(_, var)| ordered.contains(var));
        Self {
            ranks: vars.map(|var| program.exprs.rank(var)).collect(),
            orders: orders.map(|(column, var)| Order { var, column, values: BTreeMap::new() }).collect(),
            rows: Diagram::FALSE,
            sleepers: HashMap::default(),
            columns,
        }
    }

    fn row(&self, obligation: &Obligation) -> Row {
        self.columns.iter().map(|&position| id_of(obligation.values[position])).collect()
    }

    /// Whether the obligation's values can be ordered among those of the others.
    fn admits(&self, obligation: &Obligation, universe: &Universe) -> bool {
        self.orders.iter().all(|order| {
            let kind = Place::of(universe, obligation.values[self.columns[order.column]])
                .map(|it| std::mem::discriminant(&it));
            kind.is_some()
                && order.values.keys().next().is_none_or(|other| Some(std::mem::discriminant(other)) == kind)
        })
    }

    /// Adds a row to the indexes, or takes it out of them.
    fn index(&mut self, row: &Row, is_member: bool, store: &mut Store, universe: &Universe) {
        let binding: SmallVec<[_; 4]> = self.ranks.iter().copied().zip(row.iter().copied()).collect();
        self.rows = store.diagrams.with(self.rows, &binding, is_member);
        for Order { column, values, .. } in &mut self.orders {
            let place =
                || Place::of(universe, store.ids.value(row[*column])).expect("the pool has admitted it");
            let (_, count) = values.entry(place()).or_insert((row[*column], 0));
            *count = if is_member { *count + 1 } else { *count - 1 };
            if *count == 0 {
                values.remove(&place());
            }
        }
    }

    /// Those of the rows for which the alarm rings. One that cannot be worked out rings for them all.
    fn ringing(&self, alarm: &Alarm, rows: Diagram, running: &[bool], oracle: &mut Oracle) -> Diagram {
        match alarm {
            _ if rows == Diagram::FALSE => rows,
            &Alarm::Formula(formula, truth) => {
                oracle.bindings(formula).map_or(rows, |set| oracle.store.diagrams.and(rows, set.is(truth)))
            }
            &Alarm::Overdue(clock, _) if !running[clock] => Diagram::FALSE,
            &(Alarm::Threshold(threshold) | Alarm::Overdue(_, threshold)) => {
                let passed = self.past_the(threshold, oracle);
                oracle.store.diagrams.and(rows, passed)
            }
            Alarm::All(parts) => {
                parts.iter().fold(rows, |rows, part| self.ringing(part, rows, running, oracle))
            }
            Alarm::Any(parts) => parts.iter().fold(Diagram::FALSE, |any, part| {
                let more = self.ringing(part, rows, running, oracle);
                oracle.store.diagrams.or(any, more)
            }),
        }
    }

    /// The values that pass a threshold are at one end of the order, so the search stops at the first that does not.
    fn past_the(&self, Threshold { comparison, truth, var }: Threshold, oracle: &mut Oracle) -> Diagram {
        let Some(order) = self.orders.iter().find(|order| order.var == var) else { return Diagram::TRUE };
        let (mut passed, step) = (Diagram::FALSE, oracle.frames.len() - 1);
        let mut passes = |&(id, _): &(Id, usize)| {
            let scope = [(var, oracle.store.ids.value(id))];
            let passes = oracle.is_true(comparison, &scope, step) != Ok(!truth);
            if passes {
                passed = oracle.store.diagrams.with(passed, &[(self.ranks[order.column], id)], true);
            }
            passes
        };
        let mut values = order.values.values();
        let _ = values.all(&mut passes) || values.rev().all(&mut passes);
        passed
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

    pub fn diagrams(&self) -> impl Iterator<Item = Diagram> {
        self.pools.values().map(|pool| pool.rows)
    }

    /// Whether a conjunct could sleep through the step that comes next.
    pub fn admits(&mut self, conjunct: &Term, program: &Program, step: usize, universe: &Universe) -> bool {
        let mut obstacle = |part: &Term| {
            let Term::Owed(obligation) = part else { return Some(()) };
            let node = &program[obligation.node];
            // A debt must first learn since when it is owed.
            let is_new =
                obligation.since.0.is_none() && matches!(node.kind, NodeKind::Scan(scan) if scan.strong);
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
        conjunct: Term,
        program: &Program,
        store: &mut Store,
        universe: &Universe,
    ) {
        let term = conjunct.map_obligations(&mut |mut obligation| {
            obligation.values.iter_mut().for_each(|value| *value = Value::index(store.ids.intern(*value)));
            Term::Owed(Obligation { step: 0, ..obligation })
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
            }
            pool.sleepers.entry(row).or_default().push(place);
        }
        if program[first].watch.as_ref().is_some_and(|watch| watch.extremes_suffice) {
            self.drop_implied(first, store, universe);
        }
    }

    /// Of three obligations such as `always now >= t`, the one in the middle follows from the other two.
    fn drop_implied(&mut self, node: NodeId, store: &mut Store, universe: &Universe) {
        let pool = &self.pools[&node];
        let alone = |&(id, _): &(Id, usize)| match pool.sleepers.get(&[id][..])?[..] {
            [place] if matches!(self.places[place], Some(Sleeper { term: Term::Owed(_), .. })) => Some(place),
            _ => None,
        };
        let mut lowest = pool.orders[0].values.values().map(alone);
        if let [Some(Some(_)), Some(Some(middle)), Some(Some(_))] =
            [lowest.next(), lowest.next(), lowest.next()]
        {
            self.remove(middle, store, universe);
        }
    }

    fn rows_of(&self, sleeper: &Sleeper) -> SmallVec<[(NodeId, Row); 1]> {
        let mut rows = SmallVec::new();
        sleeper.term.for_each_obligation(|it| rows.push((it.node, self.pools[&it.node].row(it))));
        rows
    }

    fn remove(&mut self, place: usize, store: &mut Store, universe: &Universe) -> Option<Sleeper> {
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
    pub fn stirred(&mut self, oracle: &mut Oracle, running: &[bool], universe: &Universe) -> Vec<Sleeper> {
        let (program, mut places) = (oracle.program, Vec::new());
        for (&node, pool) in &self.pools {
            let Some(watch) = &program[node].watch else { continue };
            let ringing = pool.ringing(&watch.alarm, pool.rows, running, oracle);
            let rows =
                oracle.store.diagrams.rows(ringing, &pool.ranks, usize::MAX).expect("a pool is finite");
            places.extend(rows.iter().flat_map(|row| &pool.sleepers[row]));
        }
        places.into_iter().filter_map(|place| self.remove(place, oracle.store, universe)).collect()
    }

    /// Takes them all out.
    pub fn rouse(&mut self) -> Vec<Sleeper> {
        std::mem::take(self).places.into_iter().flatten().collect()
    }
}
