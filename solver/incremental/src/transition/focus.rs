//! Makes a search that compares two states start from the rows that changed.
//!
//! Call `φ°` the formula `φ` with every table read at the old time. It says what `φ` would say if nothing had
//! changed. Wherever `φ` holds, either `φ°` holds too, or a row that `φ` reads has changed. That disjunction is
//! added to the search as one more conjunct. It follows from `φ`, so no answer changes, and the planner can list
//! the bindings from it.
//!
//! | The search for a counterexample to | `φ°` | So it tries |
//! |---|---|---|
//! | `f' = f` | False | The changed rows of `f` |
//! | `f' = f ++ c -> y` | `x = c ∧ …` | Those, and `c` |
//! | `all n: S \| n.f = A implies n.f' in A + B` | Kept as a view, which is empty | The changed rows of `f` |

use embee_spec::ArithmeticOp::{Add, Subtract};
use foldhash::HashSet;

use super::simplify::{simplified, total, without_costly_tests};
use super::times::{TimesRead, at};
use crate::RecheckOptions;
use crate::form::*;
use crate::query::QueryPlanner;
use crate::rewrite::with_views;
use crate::store::{Delta, KeptTableId, Time};
use crate::views::ViewFactory;

/// A search with more triggers than this is left as it is.
const MAX_TRIGGERS: usize = 200;

pub(super) struct Focus<'f, 'a> {
    pub factory: &'f mut ViewFactory<'a>,
    pub options: RecheckOptions,
    /// The views that the result reads are added here.
    pub tables: &'f mut Vec<KeptTableId>,
}

impl Focus<'_, '_> {
    pub fn focused(&mut self, node: &LiveNode) -> LiveNode {
        if !node.has_loop || TimesRead::of(node).single().is_some() {
            return node.clone();
        }
        let mut args: Vec<_> = node.args.iter().map(|arg| self.focused(arg)).collect();
        if let LiveOp::Aggregate(Fold::Sum, vars) = &node.op
            && let Some(total) = self.corrected_total(node, vars, &args)
        {
            return total;
        }
        if let LiveOp::Exists(vars) | LiveOp::Aggregate(_, vars) = &node.op {
            args[0] = and([self.candidates(vars, &node.args[0]), args[0].clone()]);
        }
        LiveNode::new(node.op.clone(), args)
    }

    /// A sum of integers as the total that it would have if nothing had changed, which is kept in a view, with the
    /// summands replaced that the change concerns. `focused` are its operands.
    fn corrected_total(
        &mut self,
        sum: &LiveNode,
        vars: &[LiveVar],
        focused: &[LiveNode],
    ) -> Option<LiveNode> {
        let (body, value) = (&sum.args[0], &sum.args[1]);
        if sum.is_partial || !sum.is_integer() || if_unchanged(body).as_truth() == Some(false) {
            return None;
        }
        let ViewFactory { store, scratch, views } = &mut *self.factory;
        let (total, tables) =
            with_views(&at(sum, Time::New), ViewFactory { store, scratch, views }, self.options).ok()?;
        if total.has_loop {
            return None;
        }
        self.tables.extend(tables);
        let triggers = [self.flips(body, true), self.flips(body, false), self.changes(value)].concat();
        let concerned = or(alternatives(triggers, &[vars, &sum.free].concat())?);
        let part = |body: LiveNode, value: LiveNode| {
            LiveNode::new(
                LiveOp::Aggregate(Fold::Sum, vars.into()),
                vec![and([concerned.clone(), body]), value],
            )
        };
        let lost = part(at(body, Time::Old), at(value, Time::Old));
        let gained = part(focused[0].clone(), focused[1].clone());
        Some(arithmetic(Add, &arithmetic(Subtract, &total.at(Time::Old), &lost), &gained))
    }

    /// A formula that is false only where `body` is, and that has few solutions after a small change.
    fn candidates(&mut self, vars: &[LiveVar], body: &LiveNode) -> LiveNode {
        let body = total(body, true);
        let Some(mut ways) = alternatives(self.flips(&body, true), &body.free) else { return truth(true) };
        let unchanged = if_unchanged(&body);
        ways.push(self.view_of(vars, &unchanged).unwrap_or_else(|| without_costly_tests(&unchanged)));
        or(ways)
    }

    /// A consequence of `unchanged` that is one row of a view, if to list its solutions afresh would cost much.
    fn view_of(&mut self, vars: &[LiveVar], unchanged: &LiveNode) -> Option<LiveNode> {
        let formula = at(unchanged, Time::New);
        let search = LiveNode::new(LiveOp::Exists(vars.into()), vec![formula.clone()]);
        let cost = QueryPlanner::new(self.factory.store, &self.factory.scratch.fresh).cost_of(&search);
        if !formula.reads_any(vars) || cost <= self.options.cheap_steps.into() {
            return None;
        }
        // A variable from outside the search can be a column of the view only if some row bounds it.
        let conjuncts = || formula.conjuncts().iter().filter(|conjunct| conjunct.reads_any(vars));
        let rows = conjuncts().filter(|conjunct| matches!(conjunct.op, LiveOp::Row(..)));
        let bounded: LiveVars = rows.flat_map(|row| row.free.iter()).chain(vars).copied().collect();
        let body = and(conjuncts().filter(|conjunct| conjunct.reads_only(&bounded)).cloned());
        if body.conjuncts().len() < 2 {
            return None;
        }
        let table = self.factory.rows(&body.free, &body).ok()?;
        self.tables.push(table);
        Some(and([row(table, nodes(&body.free)).at(Time::Old), without_costly_tests(unchanged)]))
    }

    /// Triggers, of which one holds wherever the formula has the `wanted` truth only because of the change.
    fn flips(&self, formula: &LiveNode, wanted: bool) -> Vec<Trigger> {
        match formula.op {
            _ if !TimesRead::of(formula).reads_new => Vec::new(),
            LiveOp::And | LiveOp::Or => formula.args.iter().flat_map(|arg| self.flips(arg, wanted)).collect(),
            LiveOp::Not => self.flips(&formula.args[0], !wanted),
            LiveOp::Exists(_) => self.witnesses(&formula.opened(&self.factory.scratch.fresh).1[0], wanted),
            LiveOp::Row(table, Time::New) => {
                let own = changed(table, Delta::Only(time_of(wanted)), formula.args.clone());
                [vec![own], self.changes_of_args(formula)].concat()
            }
            // Any edge may lie on the path.
            LiveOp::Reach { edges, time: Time::New, .. } => {
                let edge = nodes(&self.factory.scratch.fresh.vars(formula.args.len()));
                [vec![changed(edges, Delta::Only(time_of(wanted)), edge)], self.changes_of_args(formula)]
                    .concat()
            }
            _ => self.changes_of_args(formula),
        }
    }

    /// As [`Self::flips`], for the body of a quantifier. What is known of its witness ties the changed row to the
    /// outer variables: the body holds of it with the change if that is `wanted`, and else without.
    fn witnesses(&self, body: &LiveNode, wanted: bool) -> Vec<Trigger> {
        let known = if wanted { body.clone() } else { if_unchanged(body) };
        with_guard(self.flips(body, wanted), &known)
    }

    fn changes_of_args(&self, node: &LiveNode) -> Vec<Trigger> {
        node.args.iter().flat_map(|arg| self.changes(arg)).collect()
    }

    /// Triggers, of which one holds wherever the change makes a difference to the term or the formula.
    fn changes(&self, node: &LiveNode) -> Vec<Trigger> {
        let fresh = &self.factory.scratch.fresh;
        match node.op {
            _ if !TimesRead::of(node).reads_new => Vec::new(),
            LiveOp::Exists(_) | LiveOp::Row(..) | LiveOp::Reach { .. } => {
                [self.flips(node, true), self.flips(node, false)].concat()
            }
            LiveOp::Lookup(table, Time::New) => {
                let tuple = node.args.iter().cloned().chain([fresh.var().into()]).collect();
                [vec![changed(table, Delta::Keys, tuple)], self.changes_of_args(node)].concat()
            }
            LiveOp::Aggregate(..) => {
                let (_, args) = node.opened(fresh);
                let values = with_guard(self.changes(&args[1]), &args[0]);
                [self.witnesses(&args[0], true), self.witnesses(&args[0], false), values].concat()
            }
            _ => self.changes_of_args(node),
        }
    }
}

/// The distinct triggers as formulas whose free variables are among `outer`. `None` if they are too many.
fn alternatives(triggers: Vec<Trigger>, outer: &[LiveVar]) -> Option<Vec<LiveNode>> {
    let (mut seen, mut formulas) = (HashSet::default(), Vec::new());
    for trigger in triggers.into_iter().map(and).filter(|trigger| seen.insert(trigger.canonical(outer))) {
        let own: LiveVars = trigger.free.iter().copied().filter(|var| !outer.contains(var)).collect();
        formulas.push(if own.is_empty() {
            trigger
        } else {
            LiveNode::new(LiveOp::Exists(own), vec![trigger])
        });
    }
    (formulas.len() <= MAX_TRIGGERS).then_some(formulas)
}

/// What the formula would say if nothing had changed.
fn if_unchanged(formula: &LiveNode) -> LiveNode {
    simplified(&at(formula, Time::Old), &[])
}

/// The time at which a row is there, if its literal has this truth only because of the change.
fn time_of(truth: bool) -> Time {
    if truth { Time::New } else { Time::Old }
}

fn changed(table: KeptTableId, delta: Delta, tuple: Vec<LiveNode>) -> Trigger {
    vec![LiveNode::new(LiveOp::Changed(table, delta), tuple)]
}

fn with_guard(triggers: Vec<Trigger>, guard: &LiveNode) -> Vec<Trigger> {
    let guard = without_costly_tests(guard);
    if guard.as_truth() == Some(false) {
        return Vec::new();
    }
    triggers.into_iter().map(|trigger| [&trigger, guard.conjuncts()].concat()).collect()
}
