//! Chooses the next step of a query, and estimates what a query costs.
//!
//! The changed rows come first, then every cheap test whose variables are bound, and then the literal that
//! binds more variables with the fewest rows. For example, `Node(n) ∧ left(n, c) ∧ added key(c, k)` starts
//! from the added keys, finds `n` through an index on the second column of `left`, and tests `Node(n)`.
//!
//! Invariant: the choice affects only the cost, never the answer.

use std::cell::Cell;

use super::rephrase::rephrased;
use crate::form::*;
use crate::store::{Columns, TableStore};

/// Estimates would otherwise take time exponential in the depth of nesting.
const MOVES_TO_ESTIMATE: u32 = 300;
const UNKNOWN_COST: f64 = 1000.0;
const RANGE_FANOUT: f64 = 64.0;
/// Most changes leave most tables as they were.
const CHANGED_FANOUT: f64 = 0.05;
/// What a branch counts for if it binds nothing, but has a test that may close it.
const GUARDED_FANOUT: f64 = 2.0;

/// What is left of a query.
#[derive(Clone)]
pub struct Goal {
    pub literals: Vec<LiveNode>,
    pub bound: LiveVars,
    /// These must be bound at the end.
    pub outputs: LiveVars,
}

impl Goal {
    pub fn with(&self, formula: &LiveNode) -> Self {
        Self { literals: [formula.conjuncts(), &self.literals].concat(), ..self.clone() }
    }
}

pub enum Move {
    Done,
    Stuck,
    Test(LiveNode),
    Assign(LiveVar, LiveNode),
    /// A row or a path. Each operand is either bound, or a variable of its own among `binds`.
    Visit {
        literal: LiveNode,
        binds: LiveVars,
        fanout: f64,
    },
    /// Tries the integers from the greatest of `lows` to the least of `highs`.
    Range {
        var: LiveVar,
        lows: Vec<LiveNode>,
        highs: Vec<LiveNode>,
    },
    Branch(Vec<LiveNode>),
}

pub struct QueryPlanner<'a> {
    store: &'a TableStore,
    pub fresh: &'a Fresh,
    moves_left: Cell<u32>,
}

impl<'a> QueryPlanner<'a> {
    pub fn new(store: &'a TableStore, fresh: &'a Fresh) -> Self {
        Self { store, fresh, moves_left: Cell::new(MOVES_TO_ESTIMATE) }
    }

    pub fn store(&self) -> &TableStore {
        self.store
    }

    /// The next move. `goal` becomes what is left after it.
    pub fn advance(&self, goal: &mut Goal) -> Move {
        let Goal { literals, bound, outputs } = goal;
        if let Some(at) = literals.iter().position(|literal| matches!(literal.op, LiveOp::Changed(..))) {
            return self.visit(goal, at, 1.0);
        }
        let (tests, open): (Vec<_>, Vec<_>) =
            (0..literals.len()).partition(|&at| literals[at].reads_only(bound));
        let cheap = tests.iter().copied().filter(|&at| !literals[at].has_loop);
        if let Some(at) = cheap.min_by_key(|&at| (literals[at].is_partial, literals[at].size)) {
            return Move::Test(literals.remove(at));
        }
        let best = least(&open, |at| self.fanout(&literals[at], literals, bound));
        let fanout = best.map_or(f64::INFINITY, |(_, fanout)| fanout);
        // A costly test's answer is remembered, so little is lost by putting it off.
        if fanout > 1.5
            && let Some((at, cost)) = least(&tests, |at| self.cost_of(&literals[at]))
            && cost <= 4.0 * fanout
        {
            return Move::Test(literals.remove(at));
        }
        let Some((at, fanout)) = best else {
            return if outputs.iter().all(|var| bound.contains(var)) { Move::Done } else { Move::Stuck };
        };
        if fanout > GUARDED_FANOUT && detach(goal, at) {
            self.advance(goal)
        } else if fanout.is_finite() {
            self.generate(goal, at, fanout)
        } else {
            let compound =
                open.into_iter().find(|&at| matches!(goal.literals[at].op, LiveOp::Or | LiveOp::Exists(_)));
            compound.map_or(Move::Stuck, |at| self.generate(goal, at, fanout))
        }
    }

    /// About how many bindings a literal with unbound variables gives. Infinite if it cannot list them.
    fn fanout(&self, literal: &LiveNode, siblings: &[LiveNode], bound: &[LiveVar]) -> f64 {
        let is_bound = |node: &LiveNode| node.reads_only(bound);
        let of_conjunction = |all: &[LiveNode]| {
            let (open, siblings) = (all.iter().filter(|it| !is_bound(it)), [all, siblings].concat());
            open.map(|it| self.fanout(it, &siblings, bound)).fold(f64::INFINITY, f64::min)
        };
        let of_branch = |branch: &LiveNode| {
            let (all, is_guarded) = (branch.conjuncts(), branch.conjuncts().iter().any(is_bound));
            of_conjunction(all).min(if is_guarded { GUARDED_FANOUT } else { f64::INFINITY })
        };
        match (&literal.op, &literal.args[..]) {
            (&LiveOp::Row(table, _), args) => {
                let given = (0..).zip(args).filter(|(_, arg)| is_bound(arg));
                self.store[table].fanout(given.map(|(column, _): (usize, _)| 1 << column).sum::<Columns>())
            }
            (&LiveOp::Reach { edges, .. }, [params @ .., from, to])
                if params.iter().all(is_bound) && (is_bound(from) || is_bound(to)) =>
            {
                4.0 + (self.store[edges].len() as f64).sqrt()
            }
            (LiveOp::Changed(..), _) => CHANGED_FANOUT,
            (LiveOp::Is, _) if assignment(literal, bound).is_some() => 0.5,
            (LiveOp::In(ValueClass::Integer), _) if range(literal, siblings, bound).is_some() => RANGE_FANOUT,
            (LiveOp::And, all) => of_conjunction(all),
            (LiveOp::Exists(_), [body]) => of_conjunction(body.conjuncts()) + 0.1,
            (LiveOp::Or, branches) => branches.iter().map(of_branch).sum::<f64>() + 0.1,
            _ => rephrased(literal, siblings, bound, self.store, self.fresh)
                .map_or(f64::INFINITY, |formula| of_branch(&formula).max(0.6)),
        }
    }

    fn generate(&self, goal: &mut Goal, at: usize, fanout: f64) -> Move {
        if matches!(goal.literals[at].op, LiveOp::Row(..) | LiveOp::Reach { .. }) {
            return self.visit(goal, at, fanout);
        }
        let literal = goal.literals.remove(at);
        let binding =
            assignment(&literal, &goal.bound).or_else(|| range(&literal, &goal.literals, &goal.bound));
        if let Some(binding) = binding
            && let Move::Assign(var, _) | Move::Range { var, .. } = binding
        {
            goal.bound.push(var);
            return binding;
        }
        let formula = match literal.op {
            LiveOp::Exists(_) => Some(literal.opened(self.fresh).1.remove(0)),
            LiveOp::And | LiveOp::Or => Some(literal),
            _ => rephrased(&literal, &goal.literals, &goal.bound, self.store, self.fresh),
        };
        match formula {
            Some(formula) if formula.op == LiveOp::Or => Move::Branch(formula.args.clone()),
            Some(formula) => {
                *goal = goal.with(&formula);
                self.advance(goal)
            }
            None => Move::Stuck,
        }
    }

    fn visit(&self, goal: &mut Goal, at: usize, fanout: f64) -> Move {
        let literal = goal.literals.remove(at);
        let (mut binds, mut args) = (LiveVars::new(), literal.args.clone());
        for arg in args.iter_mut().filter(|arg| !arg.reads_only(&goal.bound)) {
            let var = arg.as_var().filter(|var| !binds.contains(var)).unwrap_or_else(|| {
                let var = self.fresh.var();
                goal.literals.push(is(arg, &var.into()));
                var
            });
            binds.push(var);
            *arg = var.into();
        }
        goal.bound.extend_from_slice(&binds);
        Move::Visit { literal: LiveNode::new(literal.op.clone(), args), binds, fanout }
    }

    /// About how many steps it takes to evaluate a node whose variables are bound.
    pub fn cost_of(&self, node: &LiveNode) -> f64 {
        let search = |body: &LiveNode, outputs: &[LiveVar]| {
            self.cost(Goal {
                literals: body.conjuncts().to_vec(),
                bound: node.free.clone(),
                outputs: outputs.into(),
            })
        };
        match &node.op {
            _ if !node.has_loop => 0.0,
            _ if node.is_probe() => 1.0,
            LiveOp::Exists(_) => search(&node.args[0], &[]),
            LiveOp::Aggregate(_, vars) => search(&node.args[0], vars),
            &LiveOp::Reach { edges, .. } => 4.0 + (self.store[edges].len() as f64).sqrt(),
            _ => node.args.iter().map(|arg| self.cost_of(arg)).sum(),
        }
    }

    fn cost(&self, mut goal: Goal) -> f64 {
        let Some(left) = self.moves_left.get().checked_sub(1) else { return UNKNOWN_COST };
        self.moves_left.set(left);
        match self.advance(&mut goal) {
            Move::Done => 1.0,
            Move::Stuck => UNKNOWN_COST,
            Move::Test(test) => self.cost_of(&test) + 0.7 * self.cost(goal),
            Move::Assign(_, value) => self.cost_of(&value) + self.cost(goal),
            Move::Visit { fanout, .. } => fanout * (1.0 + self.cost(goal)),
            Move::Range { .. } => RANGE_FANOUT * (1.0 + self.cost(goal)),
            Move::Branch(branches) => branches.iter().map(|branch| self.cost(goal.with(branch))).sum(),
        }
    }
}

fn least(positions: &[usize], score: impl Fn(usize) -> f64) -> Option<(usize, f64)> {
    positions.iter().map(|&at| (at, score(at))).min_by(|a, b| a.1.total_cmp(&b.1))
}

/// Makes a test of each group of literals that shares no unbound variable with the outputs or with the
/// literal at `kept`, so that their loops do not nest. Says whether there was such a group.
fn detach(goal: &mut Goal, kept: usize) -> bool {
    let Goal { literals, bound, outputs } = goal;
    let mut groups = components(literals.clone(), |var| !bound.contains(&var));
    let mut found = false;
    for (vars, group) in &mut groups {
        if !vars.is_empty()
            && !literals[kept].reads_any(vars)
            && !vars.iter().any(|var| outputs.contains(var))
        {
            *group = vec![LiveNode::new(
                LiveOp::Exists(vars.clone()),
                vec![LiveNode::new(LiveOp::And, group.clone())],
            )];
            found = true;
        }
    }
    if found {
        *literals = groups.into_iter().flat_map(|(_, group)| group).collect();
    }
    found
}

fn assignment(literal: &LiveNode, bound: &[LiveVar]) -> Option<Move> {
    let (LiveOp::Is, [a, b]) = (&literal.op, &literal.args[..]) else { return None };
    let (var, value) = if b.reads_only(bound) { (a, b) } else { (b, a) };
    Some(Move::Assign(var.as_var().filter(|_| value.reads_only(bound))?, value.clone()))
}

/// The integers to try for a variable in `Int`, if the siblings limit it on both sides.
fn range(literal: &LiveNode, siblings: &[LiveNode], bound: &[LiveVar]) -> Option<Move> {
    let var = (literal.op == LiveOp::In(ValueClass::Integer)).then(|| literal.args[0].as_var())??;
    let limits = |side: usize| -> Vec<LiveNode> {
        let comparisons = siblings.iter().filter(|it| matches!(it.op, LiveOp::Less { .. }));
        let of_var = comparisons.filter(|it| it.args[1 - side].as_var() == Some(var));
        of_var.map(|it| it.args[side].clone()).filter(|limit| limit.reads_only(bound)).collect()
    };
    let (lows, highs) = (limits(0), limits(1));
    (!lows.is_empty() && !highs.is_empty()).then_some(Move::Range { var, lows, highs })
}
