//! Takes a comparison with a later value out of a past operator, so that the rest can be a table.
//!
//! No table can hold `once (ask[id] and Root.time >= t)` for every `t`. But the comparison depends on its step
//! only through `Root.time`, so a table can remember that instead:
//!
//! ```text
//! (some v: Int | once (ask[id] and Root.time = v) and v >= t) or (once (ask[id] and no Root.time) and none >= t)
//! ```
//!
//! The two mean the same wherever the field keeps its declaration, which allows one value at most. Here a greater
//! `v` is always as good as a lesser one, so the table keeps just the greatest for each `id`.

use std::cmp::Ordering;

use embee_spec::{BinaryOp, Constant, Decl, ExprId, ExprKind, Kind, Multiplicity, Quantifier, Sort, Spec};
use embee_spec::{TemporalOp, TemporalPairOp, with_stack};
use foldhash::HashMap;

use super::Compiler;
use super::alarms::slope;
use super::shapes::{is_dual, needed_parts};

const SET: Sort = Sort::Relation(1);

impl Compiler {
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
            ExprKind::Temporal(TemporalOp::Once | TemporalOp::Historically, _)
            | ExprKind::TemporalPair(TemporalPairOp::Since | TemporalPairOp::Triggered, ..) => {
                self.lift(formula).unwrap_or(formula)
            }
            ExprKind::Quantified { ref decls, .. } if decls.iter().any(|decl| decl.higher_order) => formula,
            ExprKind::Let { .. } => formula,
            _ => {
                let kind = kind.map_children(|part| with_stack(|| self.lifted(part, done)));
                let copy = self.window.in_place_of(formula, kind);
                self.calls.extend(self.calls.get(&formula).cloned().map(|args| (copy, args)));
                copy
            }
        };
        done.insert(formula, lifted);
        lifted
    }

    fn lift(&mut self, formula: ExprId) -> Option<ExprId> {
        let (spec, shapes) = (&self.window.spec, self.window.shapes());
        let (kind, span, open) = (spec[formula].kind.clone(), spec[formula].span, spec.free_vars(formula));
        let (truth, mut operands) = (!is_dual(&kind), kind.children());
        let goal = operands.pop()?;
        let limited = shapes.limits(goal, truth, &open);
        let (kept, taken): (Vec<_>, Vec<_>) = needed_parts(spec, goal, truth)
            .into_iter()
            .partition(|&(part, _)| shapes.fits(part, &open, &limited));
        let parts = spec.reachable(taken.iter().map(|&(part, _)| part));
        let mut parts =
            parts.into_iter().filter(|&part| spec.free_vars(part).iter().all(|var| open.contains(var)));
        let (value, domain) = parts.find_map(|part| Some((part, lone_value(spec, part)?)))?;

        let window = &mut self.window;
        let var = window.spec.add_var("remembered", SET, span);
        let [remembered, domain, none] =
            [ExprKind::Var(var), domain.into(), ExprKind::Constant(Constant::None)]
                .map(|kind| window.spec.add_expr(kind, SET, span));
        window.reaches.domains.insert(var, domain);
        let claim = |spec: &mut Spec, (part, truth): (ExprId, bool)| {
            if truth { part } else { spec.add_expr(ExprKind::Not(part), Sort::Formula, span) }
        };
        let mut cases = Vec::new();
        for (stand_in, test) in [
            (remembered, ExprKind::Equal(value, remembered)),
            (none, ExprKind::Test(Multiplicity::No, value)),
        ] {
            let mut goal: Vec<_> = kept.iter().map(|&part| claim(&mut window.spec, part)).collect();
            goal.push(window.formula(test, span));
            let goal = window.formula(ExprKind::And(goal), span);
            let past = match operands.first() {
                Some(&meanwhile) => ExprKind::TemporalPair(
                    TemporalPairOp::Since,
                    claim(&mut window.spec, (meanwhile, truth)),
                    goal,
                ),
                None => ExprKind::Temporal(TemporalOp::Once, goal),
            };
            let past = window.formula(past, span);
            let tests =
                taken.iter().map(|&(part, truth)| (replaced(&mut window.spec, part, value, stand_in), truth));
            let tests: Vec<_> = tests.collect();
            let is_timeless = |&(test, _): &(ExprId, bool)| {
                window.spec.reads(test) == Default::default()
                    && !window.spec.is_temporal(test)
                    && !crate::reads_strings(&window.spec, test)
            };
            (tests.iter().all(is_timeless) && window.reach(past).forgets).then_some(())?;
            if let [(test, truth)] = tests[..]
                && let Some(slope @ (1 | -1)) = slope(&window.spec, test, &|part| part == remembered)
            {
                let better = if (slope == 1) == truth { Ordering::Greater } else { Ordering::Less };
                window.best_values.insert(past, (var, better));
            }
            let lines = [past]
                .into_iter()
                .chain(tests.into_iter().map(|test| claim(&mut window.spec, test)))
                .collect();
            cases.push(window.formula(ExprKind::And(lines), span));
        }
        let decls = vec![Decl { var, domain, higher_order: false }];
        cases[0] = window
            .formula(ExprKind::Quantified { quantifier: Quantifier::Some, decls, body: cases[0] }, span);
        let either = window.formula(ExprKind::Or(cases), span);
        self.lifted_spans.push(span);
        Some(
            window.in_place_of(
                formula,
                if truth { ExprKind::And(vec![either]) } else { ExprKind::Not(either) },
            ),
        )
    }
}

/// For `Root.time` or `j.cost`, which hold one number or instant at most: which of those.
fn lone_value(spec: &Spec, expr: ExprId) -> Option<Kind> {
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

/// The expression with `new` in the place of each join that is written like `old`.
fn replaced(spec: &mut Spec, expr: ExprId, old: ExprId, new: ExprId) -> ExprId {
    let sides = |join: ExprId| match spec[join].kind {
        ExprKind::Binary(BinaryOp::Join, owner, field) => Some((&spec[owner].kind, &spec[field].kind)),
        _ => None,
    };
    if sides(expr) == sides(old) {
        return new;
    }
    let (kind, sort, span) = (spec[expr].kind.clone(), spec[expr].sort, spec[expr].span);
    let kind = kind.map_children(|part| with_stack(|| replaced(spec, part, old, new)));
    spec.add_expr(kind, sort, span)
}
