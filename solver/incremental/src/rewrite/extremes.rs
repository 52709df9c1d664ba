//! Turns a search for one witness into a look at an extreme.
//!
//! Some value of a set is above a limit exactly if the greatest is, and some value differs from another
//! exactly if the least or the greatest does. For example, `some s: n.left.*kids | s.key >= n.key` becomes
//! `greatestKey[n.left] >= n.key`. The rule applies only if the extreme can be kept in a view.
//!
//! Invariant: both forms are false of an empty set, whose extreme is empty.

use super::Rewriter;
use super::aggregates::{AggregateParts, linked};
use crate::form::*;

const MAX_BRANCHES: usize = 8;

/// A comparison, with the variables to be summarised, which occur on one side of it only.
struct ComparisonSplit {
    at: usize,
    side: usize,
    vars: LiveVars,
}

fn is_comparison(literal: &LiveNode) -> bool {
    match literal.unsigned().op {
        LiveOp::Less { .. } => true,
        LiveOp::Is | LiveOp::Same => literal.op == LiveOp::Not,
        _ => false,
    }
}

impl Rewriter<'_> {
    /// A formula that is equivalent to `∃vars. body` and reads a view instead of searching.
    pub(super) fn quantifier(&mut self, vars: &[LiveVar], body: &LiveNode) -> Option<LiveNode> {
        let (mut vars, mut literals) = (LiveVars::from(vars), body.conjuncts().to_vec());
        self.flatten(&mut vars, &mut literals);
        let splits = splits(&vars, &literals);
        for summarise in [Self::by_folds, Self::by_totals] {
            if let Some(found) = splits.iter().find_map(|it| self.by_extreme(&vars, &literals, it, summarise))
            {
                return Some(found);
            }
        }
        let any =
            AggregateParts { fold: ANY, vars: vars.clone(), literals: literals.clone(), value: number(1) };
        self.by_folds(&any).map(|any| defined(&any)).or_else(|| self.by_branch(&vars, &literals))
    }

    /// Tries the branches of a disjunction of comparisons one by one.
    fn by_branch(&mut self, vars: &[LiveVar], literals: &[LiveNode]) -> Option<LiveNode> {
        let is_choice = |it: &LiveNode| {
            it.op == LiveOp::Or
                && it.args.len() <= MAX_BRANCHES
                && it.args.iter().flat_map(LiveNode::conjuncts).any(is_comparison)
        };
        let (choices, others): (Vec<_>, Vec<_>) = literals.iter().cloned().partition(is_choice);
        let [choice] = &choices[..] else { return None };
        let bodies: Vec<_> = choice.args.iter().map(|it| and(others.iter().chain([it]).cloned())).collect();
        let rewritten: Vec<_> = bodies.iter().map(|body| self.quantifier(vars, body)).collect();
        let is_better = rewritten.iter().any(Option::is_some);
        is_better.then(|| {
            or(rewritten.into_iter().zip(bodies).map(|(new, old)| new.unwrap_or_else(|| exists(vars, old))))
        })
    }

    fn by_extreme(
        &mut self,
        vars: &[LiveVar],
        literals: &[LiveNode],
        split: &ComparisonSplit,
        summarise: fn(&mut Self, &AggregateParts) -> Option<LiveNode>,
    ) -> Option<LiveNode> {
        let mut others = literals.to_vec();
        let literal = others.remove(split.at);
        let (comparison, is_negated) = (literal.unsigned(), literal.op == LiveOp::Not);
        let value = &comparison.args[split.side];
        let (inner, mut outer): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|it| it.reads_any(&split.vars));
        let compared = |term: &LiveNode| {
            let mut args = comparison.args.clone();
            args[split.side] = term.clone();
            let comparison = make(&comparison.op, args);
            if is_negated { not(&comparison) } else { comparison }
        };
        let summary =
            |fold, literals, value| AggregateParts { fold, vars: split.vars.clone(), literals, value };
        let is_checked = matches!(comparison.op, LiveOp::Less { .. });
        let directions: &[bool] =
            if is_checked { &[(split.side == 1) != is_negated] } else { &[false, true] };
        let mut cases = Vec::new();
        for &is_greatest in directions {
            let fold = Fold::Extreme { is_greatest, is_checked };
            let extreme = summarise(self, &summary(fold, inner.clone(), value.clone()))?;
            cases.push(and([defined(&extreme), compared(&extreme)]));
        }
        // An extreme skips empty values, but they too may pass a negated comparison.
        if is_negated && !value.is_total() && !inner.contains(&defined(value)) {
            let gaps = summary(ANY, [inner, vec![not(&defined(value))]].concat(), number(1));
            let any = summarise(self, &gaps).unwrap_or_else(|| gaps.to_node());
            cases.push(and([defined(&any), compared(&empty())]));
        }
        outer.push(or(cases));
        Some(exists(vars, and(outer)))
    }
}

/// With the value 1, this fold is empty unless there is a witness.
const ANY: Fold = Fold::Extreme { is_greatest: true, is_checked: false };

/// The ways to split, with those that summarise the variables declared last coming first.
fn splits(vars: &[LiveVar], literals: &[LiveNode]) -> Vec<ComparisonSplit> {
    let mut splits = Vec::new();
    for (at, literal) in literals.iter().enumerate().filter(|(_, literal)| is_comparison(literal)) {
        let others = [&literals[..at], &literals[at + 1..]].concat();
        let args = &literal.unsigned().args;
        for (side, value, limit) in [(0, &args[0], &args[1]), (1, &args[1], &args[0])] {
            let is_own = |var: LiveVar| vars.contains(&var) && !limit.reads(var);
            let own: LiveVars = value.free.iter().copied().filter(|&var| is_own(var)).collect();
            // A limit that cannot move needs no extreme, since each row is compared with it once.
            let is_fixed = match limit.op {
                LiveOp::Var(var) => others.iter().any(|it| it.reads(var) && it.reads_any(&own)),
                _ => limit.args.is_empty(),
            };
            if !own.is_empty() && !is_fixed {
                let all = linked(&own, &others, is_own);
                splits.extend((all != own).then_some(ComparisonSplit { at, side, vars: all }));
                splits.push(ComparisonSplit { at, side, vars: own });
            }
        }
    }
    splits.sort_by_key(|split| std::cmp::Reverse(split.vars.last().copied()));
    splits
}
