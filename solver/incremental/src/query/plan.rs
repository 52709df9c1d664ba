//! A query as a tree of steps, each made when it is first reached.
//!
//! Invariant: a step reads only the variables that the steps above it have bound. For example, `added key(c,
//! k) ∧ left(n, c)` is a scan that binds `c` and `k`, and under it a scan of the rows of `left` that end in
//! `c`.

use std::cell::OnceCell;

use super::planner::{Goal, Move};
use super::{Code, DirectedEdges, QueryPlanner};
use crate::form::{LiveNode, LiveOp, LiveVar, Trigger};
use crate::store::{Columns, Delta, KeptTableId, TableStore, Time};

pub struct QueryPlan {
    goal: Box<Goal>,
    pub(super) step: OnceCell<Box<QueryStep>>,
}

pub enum QueryStep {
    Done,
    Stuck,
    Test(Code, QueryPlan),
    Assign(LiveVar, Code, QueryPlan),
    Scan(TableScan, QueryPlan),
    Walk(WalkStep, QueryPlan),
    Range { var: LiveVar, lows: Vec<Code>, highs: Vec<Code>, next: QueryPlan },
    Branch(Vec<QueryPlan>),
}

#[derive(Clone, Copy)]
pub enum RowSource {
    All(Time),
    /// Those that an index has under the first so many of the given values.
    Indexed(Time, Columns, usize),
    Changed(Delta),
}

pub struct TableScan {
    pub table: KeptTableId,
    pub rows: RowSource,
    /// The columns whose values are known, in ascending order, and those values.
    pub columns: Vec<usize>,
    pub given: Vec<Code>,
    pub binds: Vec<(usize, LiveVar)>,
}

pub struct WalkStep {
    pub graph: DirectedEdges,
    pub time: Time,
    pub is_reflexive: bool,
    /// The graph's parameters, and then the node to start from.
    pub start: Vec<Code>,
    pub binds: LiveVar,
}

impl QueryPlan {
    pub fn new(literals: &[LiveNode], bound: &[LiveVar], outputs: &[LiveVar]) -> Self {
        Goal { literals: literals.to_vec(), bound: bound.into(), outputs: outputs.into() }.into()
    }

    pub(super) fn first_step(&self, planner: &QueryPlanner) -> QueryStep {
        let mut rest = Goal::clone(&self.goal);
        let code = |node: &LiveNode| Code::new(node, planner.fresh);
        let codes = |nodes: Vec<LiveNode>| nodes.iter().map(code).collect();
        match planner.advance(&mut rest) {
            Move::Done => QueryStep::Done,
            Move::Stuck => QueryStep::Stuck,
            Move::Test(test) if test.has_loop => {
                QueryStep::Test(Code::Remembered(test.clone(), code(&test).into()), rest.into())
            }
            Move::Test(test) => QueryStep::Test(code(&test), rest.into()),
            Move::Assign(var, value) => QueryStep::Assign(var, code(&value), rest.into()),
            Move::Range { var, lows, highs } => {
                QueryStep::Range { var, lows: codes(lows), highs: codes(highs), next: rest.into() }
            }
            Move::Branch(branches) => {
                QueryStep::Branch(branches.iter().map(|it| rest.with(it).into()).collect())
            }
            Move::Visit { literal, binds, fanout } => {
                tracing::trace!(
                    "visit {literal} for {binds:?}, about {fanout:.0} rows, then {}",
                    LiveNode::new(LiveOp::And, rest.literals.clone())
                );
                let is_given = |&column: &usize| !literal.args[column].reads_any(&binds);
                let (columns, open): (Vec<_>, Vec<_>) = (0..literal.args.len()).partition(is_given);
                let given = columns.iter().map(|&column| code(&literal.args[column])).collect();
                let (table, rows) = match literal.op {
                    LiveOp::Reach { edges, time, is_reflexive } => {
                        let graph = DirectedEdges { edges, is_forward: open[0] == columns.len() };
                        let walk = WalkStep { graph, time, is_reflexive, start: given, binds: binds[0] };
                        return QueryStep::Walk(walk, rest.into());
                    }
                    LiveOp::Changed(table, delta) => (table, RowSource::Changed(delta)),
                    LiveOp::Row(table, time) => {
                        (table, rows_by(&columns, planner.store()[table].key_len(), time))
                    }
                    _ => unreachable!("only rows and paths are visited"),
                };
                let binds = open.into_iter().zip(binds).collect();
                QueryStep::Scan(TableScan { table, rows, columns, given, binds }, rest.into())
            }
        }
    }
}

/// The index on the key serves whenever the key is given.
fn rows_by(columns: &[usize], key_len: usize, time: Time) -> RowSource {
    let has_key = (0..key_len).all(|column| columns.contains(&column));
    let indexed = if has_key { &columns[..key_len] } else { columns };
    if indexed.is_empty() && !has_key {
        return RowSource::All(time);
    }
    RowSource::Indexed(time, indexed.iter().map(|column| 1 << column).sum(), indexed.len())
}

impl From<Goal> for QueryPlan {
    fn from(goal: Goal) -> Self {
        Self { goal: Box::new(goal), step: OnceCell::new() }
    }
}

/// The plans of some triggers, by the rows that they start from.
#[derive(Default)]
pub struct Triggers(Vec<(KeptTableId, Delta, Vec<QueryPlan>)>);

impl Triggers {
    pub fn new(triggers: Vec<Trigger>, outputs: &[LiveVar]) -> Self {
        let mut groups: Vec<(KeptTableId, Delta, Vec<QueryPlan>)> = Vec::new();
        for trigger in triggers {
            let start = trigger.iter().find_map(|literal| match literal.op {
                LiveOp::Changed(table, delta) => Some((table, delta)),
                _ => None,
            });
            let (table, delta) = start.expect("each trigger starts from a change");
            let plan = QueryPlan::new(&trigger, &[], outputs);
            match groups.iter_mut().find(|group| (group.0, group.1) == (table, delta)) {
                Some((.., plans)) => plans.push(plan),
                None => groups.push((table, delta, vec![plan])),
            }
        }
        Self(groups)
    }

    /// Those that have a row to start from.
    pub fn fired<'a>(&'a self, store: &'a TableStore) -> impl Iterator<Item = &'a QueryPlan> {
        let fired = self.0.iter().filter(|(table, delta, _)| !store[*table].delta(*delta).is_empty());
        fired.flat_map(|(.., plans)| plans)
    }
}
