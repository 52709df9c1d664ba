//! The delta rules: queries that start from a changed row and find where a formula has changed.
//!
//! A formula that holds at one time and not at the other has a literal that did so too. Each trigger is a
//! conjunction with one `Changed` literal. Invariant: a trigger holds only where the formula does, and
//! wherever the formula has become true some trigger holds.
//!
//! For example, `p(x) ∧ ¬q(x)` has the triggers `added p(x) ∧ ¬q(x)` and
//! `removed q(x) ∧ p(x)`. A variable that a trigger has and its formula lacks is existential.

use foldhash::HashSet;

use super::build::not;
use super::{Fresh, LiveNode, LiveOp, LiveVar, TOO_LARGE, Unsupported};
use crate::store::{Delta, Time};

const MAX_TRIGGERS: usize = 4000;

pub type Trigger = Vec<LiveNode>;
type Derived<T> = Result<Vec<T>, Unsupported>;

/// The triggers for where `formula` holds at `now` and not at the other time. `head` has its free variables.
pub fn rises(formula: &LiveNode, now: Time, head: &[LiveVar], fresh: &Fresh) -> Derived<Trigger> {
    Ok(distinct(TriggerRules { fresh }.rises(formula, now)?.into_iter().map(Rise::into_trigger), head))
}

/// Triggers that hold at least wherever the term has changed.
pub fn changes(term: &LiveNode, head: &[LiveVar], fresh: &Fresh) -> Derived<Trigger> {
    Ok(distinct(TriggerRules { fresh }.changes(term)?.into_iter(), head))
}

fn distinct(triggers: impl Iterator<Item = Trigger>, head: &[LiveVar]) -> Vec<Trigger> {
    let mut seen = HashSet::default();
    triggers
        .filter(|trigger| seen.insert(LiveNode::new(LiveOp::And, trigger.clone()).canonical(head)))
        .collect()
}

/// A trigger in two parts, so that literals which change for one cause give equal triggers.
struct Rise {
    cause: Vec<LiveNode>,
    /// It implies the formula.
    effect: Vec<LiveNode>,
}

impl Rise {
    fn into_trigger(self) -> Trigger {
        [self.cause, self.effect].concat()
    }
}

struct TriggerRules<'a> {
    fresh: &'a Fresh,
}

fn limited<T>(found: Vec<T>) -> Derived<T> {
    if found.len() <= MAX_TRIGGERS { Ok(found) } else { Err(TOO_LARGE) }
}

/// Whether a conjunct's triggers may fire while it stays true, and would then start a search for the others.
/// In `some Node and ...` each new node is such a trigger, so it pays to test that there was none before.
fn is_gate(conjunct: &LiveNode, conjunction: &LiveNode) -> bool {
    let is_exact = matches!(conjunct.unsigned().op, LiveOp::Row(..))
        || conjunct.op == LiveOp::Not && conjunct.args[0].is_exists();
    let is_search =
        |other: &LiveNode| other != conjunct && (other.has_loop || !other.reads_only(&conjunct.free));
    !is_exact && !conjunct.is_partial && !conjunct.has_path && conjunction.args.iter().any(is_search)
}

impl TriggerRules<'_> {
    fn rises(&self, formula: &LiveNode, now: Time) -> Derived<Rise> {
        let args = &formula.args;
        let args_now = || args.iter().map(|arg| arg.at(now)).collect::<Vec<_>>();
        let mut found = Vec::new();
        let causes = match formula.op {
            LiveOp::Exists(_) => return self.rises(&formula.opened(self.fresh).1[0], now),
            LiveOp::And | LiveOp::Or => {
                let siblings = if formula.op == LiveOp::And { args_now() } else { Vec::new() };
                for (at, arg) in args.iter().enumerate() {
                    let (before, after) = (siblings.get(..at), siblings.get(at + 1..));
                    let was_false = (formula.op == LiveOp::And && is_gate(arg, formula))
                        .then(|| LiveNode::new(LiveOp::Not, vec![arg.at(now.other())]));
                    found.extend(self.rises(arg, now)?.into_iter().map(|Rise { cause, effect }| {
                        Rise {
                            cause,
                            effect: [
                                before.unwrap_or(&[]),
                                &effect,
                                after.unwrap_or(&[]),
                                was_false.as_slice(),
                            ]
                            .concat(),
                        }
                    }));
                    found = limited(found)?;
                }
                return Ok(found);
            }
            LiveOp::Not => match args[0].op {
                LiveOp::Exists(_) | LiveOp::Reach { .. } => self.triggers(&args[0], now.other())?,
                LiveOp::Row(table, _) => {
                    let tuple = args[0].args.iter().map(|arg| arg.at(now)).collect();
                    let gone = LiveNode::new(LiveOp::Changed(table, Delta::Only(now.other())), tuple);
                    found.push(Rise { cause: Vec::new(), effect: vec![gone] });
                    self.changes_of_args(&args[0])?
                }
                _ => self.changes(&args[0])?,
            },
            LiveOp::Row(table, _) => {
                let come = LiveNode::new(LiveOp::Changed(table, Delta::Only(now)), args_now());
                found.push(Rise { cause: Vec::new(), effect: vec![come] });
                self.changes_of_args(formula)?
            }
            // A new path has a new edge, with a path to it and a path from it.
            LiveOp::Reach { edges, .. } => {
                let args = args_now();
                let (params, ends) = args.split_at(args.len() - 2);
                let [tail, head] = [(); 2].map(|()| LiveNode::from(self.fresh.var()));
                let pair = |op, from: &LiveNode, to: &LiveNode| {
                    LiveNode::new(op, params.iter().chain([from, to]).cloned().collect())
                };
                let path = || LiveOp::Reach { edges, time: now, is_reflexive: true };
                let edge = pair(LiveOp::Changed(edges, Delta::Only(now)), &tail, &head);
                let effect = vec![edge, pair(path(), &ends[0], &tail), pair(path(), &head, &ends[1])];
                found.push(Rise { cause: Vec::new(), effect });
                self.changes_of_args(formula)?
            }
            _ => self.changes_of_args(formula)?,
        };
        let mut effect = vec![formula.at(now)];
        // When the end of a range moves, only the values between its two places need be tried.
        if matches!(formula.op, LiveOp::Less { .. })
            && !formula.is_partial
            && args.iter().any(|arg| arg.as_var().is_some())
        {
            effect.push(not(&formula.at(now.other())));
        }
        found.extend(causes.into_iter().map(|cause| Rise { cause, effect: effect.clone() }));
        limited(found)
    }

    fn triggers(&self, formula: &LiveNode, now: Time) -> Derived<Trigger> {
        Ok(self.rises(formula, now)?.into_iter().map(Rise::into_trigger).collect())
    }

    fn flips(&self, formula: &LiveNode) -> Derived<Trigger> {
        limited([self.triggers(formula, Time::New)?, self.triggers(formula, Time::Old)?].concat())
    }

    fn changes_of_args(&self, node: &LiveNode) -> Derived<Trigger> {
        node.args.iter().try_fold(Vec::new(), |found, arg| limited([found, self.changes(arg)?].concat()))
    }

    /// Of a term or of a formula.
    fn changes(&self, node: &LiveNode) -> Derived<Trigger> {
        let guarded = |term: &LiveNode, guard: &LiveNode| -> Derived<Trigger> {
            let guarded = |trigger: Trigger| [&trigger, guard.conjuncts()].concat();
            Ok(self.changes(term)?.into_iter().map(guarded).collect())
        };
        let changed = |table, delta, tuple| vec![LiveNode::new(LiveOp::Changed(table, delta), tuple)];
        let found = match (&node.op, &node.args[..]) {
            (LiveOp::Exists(_) | LiveOp::Reach { .. }, _) => self.flips(node)?,
            (LiveOp::Aggregate(..), _) => {
                let (_, args) = node.opened(self.fresh);
                [self.flips(&args[0])?, guarded(&args[1], &args[0])?].concat()
            }
            (LiveOp::If, [condition, then, otherwise]) if then.has_loop || otherwise.has_loop => {
                let fails = not(condition);
                [self.changes(condition)?, guarded(then, condition)?, guarded(otherwise, &fails)?].concat()
            }
            (&LiveOp::Lookup(table, _), key) => {
                let tuple = key.iter().cloned().chain([self.fresh.var().into()]).collect();
                [self.changes_of_args(node)?, vec![changed(table, Delta::Keys, tuple)]].concat()
            }
            (&LiveOp::Row(table, _), tuple) => {
                let own =
                    [Time::New, Time::Old].map(|time| changed(table, Delta::Only(time), tuple.to_vec()));
                [self.changes_of_args(node)?, own.to_vec()].concat()
            }
            _ => self.changes_of_args(node)?,
        };
        limited(found)
    }
}
