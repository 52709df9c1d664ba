//! Takes a comparison with a later value out of a past operator, so that the rest can be a table.
//!
//! No table can hold `once (ask[id] and Root.time >= t)` for every `t`. But the comparison depends on its step
//! only through `Root.time`, so a table can remember that instead:
//!
//! ```text
//! (some v: Int | once (ask[id] and Root.time = v) and v >= t) or (once (ask[id] and no Root.time) and none >= t)
//! ```
//!
//! The invariant is that the two mean the same wherever the field keeps its declaration, which allows one value at
//! most. A test that reads no state has the same truth at every step, so it can be taken out through any number of
//! `once`, `since` and `before`, and through `and` and `or`.

use embee_spec::{
    BinaryOp, Constant, Decl, ExprId, ExprKind, Kind, Multiplicity, Quantifier, Sort, Span, TypedSpec,
};
use embee_spec::{TemporalOp, TemporalPairOp, VarId, with_stack};
use foldhash::HashMap;

use super::MonitorCompiler;
use super::shapes::{Claim, conjunction, is_dual, is_past, is_same, needed_parts};
use super::window::Window;
use crate::constraints::reads_strings;

const SET: Sort = Sort::Relation(1);
/// Each case has tables of its own, which every step must update.
const MAX_CASES: usize = 16;

/// One way for a claim to be true: `some decls | kept and tests`.
#[derive(Clone, Default)]
struct LiftedCase {
    /// The remembered values.
    decls: Vec<Decl>,
    /// Formulas that a table can hold.
    kept: Vec<ExprId>,
    /// Formulas that read no state.
    tests: Vec<ExprId>,
}

/// The cases of a conjunction of two claims.
fn both(left: &[LiftedCase], right: &[LiftedCase]) -> Option<Vec<LiftedCase>> {
    let pair = |a: &LiftedCase, b: &LiftedCase| LiftedCase {
        decls: [&a.decls[..], &b.decls].concat(),
        kept: [&a.kept[..], &b.kept].concat(),
        tests: [&a.tests[..], &b.tests].concat(),
    };
    let cases = left.iter().flat_map(|a| right.iter().map(move |b| pair(a, b)));
    (left.len() * right.len() <= MAX_CASES).then(|| cases.collect())
}

/// The work on one outermost past operator.
struct Lifter<'w> {
    window: &'w mut Window,
    /// The operator's free variables.
    open: Vec<VarId>,
    span: Span,
}

impl MonitorCompiler {
    /// The formula with each outermost past operator rewritten that needs it and allows it.
    pub(super) fn lifted(&mut self, formula: ExprId, done: &mut HashMap<ExprId, ExprId>) -> ExprId {
        if let Some(&known) = done.get(&formula) {
            return known;
        }
        let kind = self.window.spec[formula].kind.clone();
        let lifted = match kind {
            _ if self.window.spec[formula].sort != Sort::Formula || self.window.reach(formula).forgets => {
                formula
            }
            _ if is_past(&kind) => self.lift(formula).unwrap_or(formula),
            ExprKind::Quantified { ref decls, .. } if decls.iter().any(|decl| decl.higher_order) => formula,
            ExprKind::Let { .. } => formula,
            _ => {
                let kind = kind.map_children(|part| with_stack(|| self.lifted(part, done)));
                self.copy_of(formula, kind)
            }
        };
        done.insert(formula, lifted);
        lifted
    }

    fn lift(&mut self, formula: ExprId) -> Option<ExprId> {
        let spec = &self.window.spec;
        let (span, open, truth) =
            (spec[formula].span, spec.free_vars(formula), !is_dual(&spec[formula].kind));
        let has_key = !self.window.shapes().limits(formula, truth, &open).is_empty();
        let cases = Lifter { window: &mut self.window, open, span }.past_cases(formula)?;
        // With no key, each step would go through all the pairs so far. A search back may stop much sooner.
        if !has_key && cases.iter().any(|case| case.decls.len() > 1) {
            return None;
        }
        let window = &mut self.window;
        let alternatives = cases.into_iter().map(|LiftedCase { decls, kept, tests }| {
            let body = window.formula(ExprKind::And([kept, tests].concat()), span);
            match decls.is_empty() {
                true => body,
                false => {
                    window.formula(ExprKind::Quantified { quantifier: Quantifier::Some, decls, body }, span)
                }
            }
        });
        let either = ExprKind::Or(alternatives.collect());
        let either = window.formula(either, span);
        self.lifted_spans.push(span);
        Some(
            window.in_place_of(
                formula,
                if truth { ExprKind::And(vec![either]) } else { ExprKind::Not(either) },
            ),
        )
    }
}

impl Lifter<'_> {
    fn formula(&mut self, kind: ExprKind) -> ExprId {
        self.window.formula(kind, self.span)
    }

    fn claimed(&mut self, (part, truth): Claim) -> ExprId {
        if truth { part } else { self.formula(ExprKind::Not(part)) }
    }

    /// The cases in which `once` or `since` is true, or in which their dual is false.
    fn past_cases(&mut self, formula: ExprId) -> Option<Vec<LiftedCase>> {
        let kind = &self.window.spec[formula].kind;
        let (truth, mut operands) = (!is_dual(kind), kind.children());
        let mut cases = self.cases((operands.pop()?, truth))?;
        let meanwhile = operands.pop().map(|meanwhile| self.claimed((meanwhile, truth)));
        for case in &mut cases {
            let goal = self.formula(ExprKind::And(std::mem::take(&mut case.kept)));
            let past = self.formula(match meanwhile {
                Some(meanwhile) => ExprKind::TemporalPair(TemporalPairOp::Since, meanwhile, goal),
                None => ExprKind::Temporal(TemporalOp::Once, goal),
            });
            case.kept.push(self.window.reach(past).forgets.then_some(past)?);
        }
        Some(cases)
    }

    fn cases(&mut self, (formula, truth): Claim) -> Option<Vec<LiftedCase>> {
        let limited = self.window.shapes().limits(formula, truth, &self.open);
        let (mut whole, mut tests, mut nested) = (LiftedCase::default(), Vec::new(), Vec::new());
        for claim @ (part, _) in needed_parts(&self.window.spec, formula, truth) {
            if self.window.reach(part).forgets && self.window.shapes().fits(part, &self.open, &limited) {
                whole.kept.push(self.claimed(claim));
            } else if self.is_test(part) {
                tests.push(self.claimed(claim));
            } else {
                nested.push(with_stack(|| self.nested_cases(claim))?);
            }
        }
        let mut cases = vec![LiftedCase { tests, ..whole }];
        for (value, kind) in self.lone_values(&cases[0].tests) {
            cases = self.remembering(value, kind, &cases)?;
        }
        nested.iter().try_fold(cases, |cases, inner| both(&cases, inner))
    }

    fn nested_cases(&mut self, (part, truth): Claim) -> Option<Vec<LiftedCase>> {
        let kind = self.window.spec[part].kind.clone();
        if is_past(&kind) {
            return (truth != is_dual(&kind)).then(|| self.past_cases(part))?;
        }
        if let (&ExprKind::Temporal(TemporalOp::Before, operand), true) = (&kind, truth) {
            let mut cases = self.cases((operand, true))?;
            for case in &mut cases {
                let then = self.formula(ExprKind::And(std::mem::take(&mut case.kept)));
                case.kept.push(self.formula(ExprKind::Temporal(TemporalOp::Before, then)));
            }
            return Some(cases);
        }
        // A needed part that is a connective is a disjunction.
        let (alternatives, _) = conjunction(&kind)?;
        let each = alternatives.into_iter().map(|(alternative, truth)| self.cases((alternative, !truth)));
        Some(each.collect::<Option<Vec<_>>>()?.concat())
    }

    /// The distinct fields of one number or instant that these formulas read.
    fn lone_values(&self, formulas: &[ExprId]) -> Vec<(ExprId, Kind)> {
        let (spec, mut found) = (&self.window.spec, Vec::<(ExprId, Kind)>::new());
        for part in spec.reachable(formulas.iter().copied()) {
            if let Some(kind) = lone_value(spec, part)
                && spec.free_vars(part).iter().all(|var| self.open.contains(var))
                && !found.iter().any(|&(known, _)| is_same(spec, known, part))
            {
                found.push((part, kind));
            }
        }
        found
    }

    /// Whether the formula reads the state only through fields that can be remembered.
    fn is_test(&mut self, formula: ExprId) -> bool {
        if self.window.spec.is_temporal(formula) {
            return false;
        }
        let values = self.lone_values(&[formula]);
        let spec = &mut self.window.spec;
        let none = spec.add_expr(ExprKind::Constant(Constant::None), SET, self.span);
        let rest = values.into_iter().fold(formula, |rest, (value, _)| replaced(spec, rest, value, none));
        spec.reads(rest) == Default::default() && !reads_strings(spec, rest)
    }

    /// Splits each case in two: the field had a value, which a new variable remembers, or it had none.
    fn remembering(&mut self, value: ExprId, kind: Kind, cases: &[LiftedCase]) -> Option<Vec<LiftedCase>> {
        let (window, span) = (&mut *self.window, self.span);
        let var = window.spec.add_var("remembered", SET, span);
        let [remembered, domain, none] =
            [ExprKind::Var(var), kind.into(), ExprKind::Constant(Constant::None)]
                .map(|kind| window.spec.add_expr(kind, SET, span));
        window.reaches.domains.insert(var, domain);
        let ways = [
            (remembered, ExprKind::Equal(value, remembered), Some(Decl { var, domain, higher_order: false })),
            (none, ExprKind::Test(Multiplicity::No, value), None),
        ];
        let mut split = Vec::new();
        for (substitute, condition, decl) in ways {
            let condition = window.formula(condition, span);
            for mut case in cases.iter().cloned() {
                case.decls.extend(decl);
                case.kept.push(condition);
                case.tests
                    .iter_mut()
                    .for_each(|test| *test = replaced(&mut window.spec, *test, value, substitute));
                split.push(case);
            }
        }
        (split.len() <= MAX_CASES).then_some(split)
    }
}

/// For `Root.time` or `j.cost`, which hold one number or instant at most: which of those.
fn lone_value(spec: &TypedSpec, expr: ExprId) -> Option<Kind> {
    let ExprKind::Binary(BinaryOp::Join, owner, field) = spec[expr].kind else { return None };
    let ExprKind::Field(field) = spec[field].kind else { return None };
    let is_one = match spec[owner].kind {
        ExprKind::Sig(sig) => spec[sig].multiplicity == Some(Multiplicity::One),
        ref kind => matches!(kind, ExprKind::Var(_)),
    };
    let [column] = &spec[field].columns[..] else { return None };
    let is_lone = is_one && matches!(column.multiplicity, Some(Multiplicity::One | Multiplicity::Lone));
    match column.kinds[..] {
        [kind @ (Kind::Int | Kind::Decimal | Kind::Instant)] if is_lone => Some(kind),
        _ => None,
    }
}

/// The expression with `new` in the place of each part that is written like `old`.
fn replaced(spec: &mut TypedSpec, expr: ExprId, old: ExprId, new: ExprId) -> ExprId {
    if is_same(spec, expr, old) {
        return new;
    }
    let (kind, sort, span) = (spec[expr].kind.clone(), spec[expr].sort, spec[expr].span);
    let kind = kind.map_children(|part| with_stack(|| replaced(spec, part, old, new)));
    spec.add_expr(kind, sort, span)
}
