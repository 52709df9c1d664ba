//! Follows random changes with the incremental evaluator, and holds it to the reference evaluator's answers.
//!
//! A verdict hides most mistakes, so an expression is asked about through constraints that notice any change
//! in it. A formula gives two: itself and its negation. A relation must equal an extra field, which is
//! sometimes brought up to date in the same change and sometimes in the next.

use std::sync::Arc;

use embee_incremental::{Incremental, RecheckOptions};
use embee_reference::Reference;
use embee_spec::{Constraint, ConstraintKind, ExprId, ExprKind, Field, FieldId, Sort, TypedSpec};
use embee_state::{Answer, Deadline, Evaluator, Part, Relation, State, Stop, Trace};
use embee_testkit::show_state;
use fastrand::Rng;

use crate::changes::Changer;

/// Of the times that a constraint held before and after a change to what it reads.
#[derive(Debug, Default)]
pub struct Tally {
    pub vouched: usize,
    pub doubted: usize,
    pub violations: usize,
}

impl Tally {
    pub fn expect_at_least(&self, percent: usize) {
        println!("{self:?}");
        let total = self.vouched + self.doubted;
        assert!(total < 500 || self.vouched * 100 >= total * percent && self.violations > 0, "{self:?}");
    }
}

fn add_question(
    spec: &mut TypedSpec,
    state: &mut State,
    text: &str,
    mut expr: ExprId,
) -> Option<(Part, ExprId)> {
    let (span, mut answer) = (spec[expr].span, None);
    if spec[expr].sort == Sort::Int {
        expr = spec.add_expr(ExprKind::Singleton(expr), Sort::Relation(1), span);
    }
    let formulas = if let Sort::Relation(arity) = spec[expr].sort {
        let (field, model) = (FieldId(spec.fields.len() as u32), spec.fields[0].clone());
        spec.fields.push(Field { name: format!("answer{}", field.0), columns: Vec::new(), ..model });
        state.fields.push(Relation::empty(arity));
        answer = Some((Part::Field(field), expr));
        let stored = spec.add_expr(ExprKind::Field(field), Sort::Relation(arity), span);
        vec![spec.add_expr(ExprKind::Equal(stored, expr), Sort::Formula, span)]
    } else {
        vec![expr, spec.add_expr(ExprKind::Not(expr), Sort::Formula, span)]
    };
    for (formula, sign) in formulas.into_iter().zip(["", "not "]) {
        let (name, kind) = (format!("{sign}{text}"), ConstraintKind::Fact);
        spec.constraints.push(Constraint { name, kind, formula, every_step: false, span });
    }
    answer
}

fn evaluate(
    spec: &TypedSpec,
    state: &State,
    exprs: impl Iterator<Item = ExprId>,
) -> Vec<Result<Answer, Stop>> {
    let trace = Trace::from(state.clone());
    let reference = Reference::new(spec, &trace, 0, Deadline::NONE);
    exprs.map(|expr| reference.evaluate(expr, &[])).collect()
}

fn options(rng: &mut Rng) -> RecheckOptions {
    RecheckOptions {
        cheap_steps: [0, 0, 3, 40][rng.usize(..4)],
        keeps_reachable_sets: rng.u8(..3) > 0,
        keeps_folds: rng.u8(..5) > 0,
        patience: [0, 0, 0, 2][rng.usize(..4)],
    }
}

/// Asks about the specification's own constraints and about `questions`, over so many changes.
pub fn follow(
    model: &TypedSpec,
    start: &State,
    questions: &[(&str, ExprId)],
    seed: u64,
    changes: usize,
    tally: &mut Tally,
) {
    let mut rng = Rng::with_seed(seed);
    let (mut changer, options) = (Changer::new(model, start, rng.fork()), options(&mut rng));
    let (mut spec, mut state) = (model.clone(), start.clone());
    let answers: Vec<_> = questions
        .iter()
        .filter_map(|&(text, expr)| add_question(&mut spec, &mut state, text, expr))
        .collect();
    let spec = Arc::new(spec);
    let reads: Vec<_> = spec.constraints.iter().map(|constraint| spec.reads(constraint.formula)).collect();
    let is_asked_about =
        |part: &Part| reads[model.constraints.len()..].iter().any(|it| part.is_read(&spec, it));
    let focus: Vec<_> = Part::all(model).filter(is_asked_about).collect();
    let literals: Vec<_> =
        spec.string_literals(spec.expr_ids()).iter().map(|it| state.universe.string(it)).collect();
    let collect_strings = |state: &mut State| {
        let held =
            state.sigs.iter().chain(&state.fields).flat_map(Relation::cells).filter(|it| it.is_string());
        state.strings = Relation::from_cells(1, held.chain(literals.iter().copied()).collect());
    };
    let verdicts = |state: &State| evaluate(&spec, state, spec.constraints.iter().map(|it| it.formula));
    collect_strings(&mut state);
    let mut incremental =
        Incremental::new(spec.clone(), state.clone(), literals.clone()).with_options(options);
    let mut held: Vec<_> = verdicts(&state).iter().map(|it| *it == Ok(Answer::Bool(true))).collect();
    (0..held.len()).filter(|&at| !held[at]).for_each(|at| incremental.doubt(at));

    let mut is_behind = !answers.is_empty();
    for _ in 0..changes {
        let before = state.clone();
        if !is_behind {
            changer.change(&mut state, &focus);
            collect_strings(&mut state);
        }
        is_behind = !is_behind && !answers.is_empty() && rng.bool();
        if !is_behind {
            for (&(part, _), answer) in
                answers.iter().zip(evaluate(&spec, &state, answers.iter().map(|it| it.1)))
            {
                state[part] = if let Ok(Answer::Relation(it)) = answer {
                    it
                } else {
                    Relation::empty(state[part].arity())
                };
            }
            collect_strings(&mut state);
        }
        let changed: Vec<_> = Part::all(&spec).filter(|&part| before[part] != state[part]).collect();
        for &part in &changed {
            // Rewriting the tuples that stay must come to the same.
            let rewrites = rng.u8(..8) == 0;
            let only_in = |a: &State, b: &State| {
                a[part]
                    .tuples()
                    .into_iter()
                    .filter(|it| rewrites || !b[part].contains(it))
                    .collect::<Vec<_>>()
            };
            for tuple in only_in(&state, &before).iter().filter(|_| rewrites) {
                incremental.insert(part, tuple);
                incremental.remove(part, tuple);
            }
            only_in(&before, &state).iter().for_each(|tuple| incremental.remove(part, tuple));
            only_in(&state, &before).iter().for_each(|tuple| incremental.insert(part, tuple));
        }
        let in_doubt = incremental.recheck();
        let kept = incremental.state();
        assert!(
            kept.sigs == state.sigs && kept.fields == state.fields && kept.strings == state.strings,
            "{seed}"
        );
        for (at, verdict) in verdicts(&state).into_iter().enumerate() {
            let (holds, is_doubted) = (verdict == Ok(Answer::Bool(true)), in_doubt.contains(&at));
            // The reference evaluator gives up on some ranges of integers that can be decided. A built-in
            // function without a value must be noticed, though.
            assert!(
                is_doubted || holds || verdict.is_err() && !spec.opens_value_modules(),
                "EMBEE_TEST_SEED={seed}: missed a violation of {}\nwith {options:?}\nbefore:\n{}\nafter:\n{}",
                spec.constraints[at].name,
                show_state(&spec, &before),
                show_state(&spec, &state),
            );
            if held[at]
                && changed.iter().any(|part| part.is_read(&spec, &reads[at]))
                && at >= model.constraints.len()
            {
                *match (holds, is_doubted) {
                    (true, false) => &mut tally.vouched,
                    (true, true) => &mut tally.doubted,
                    (false, _) => &mut tally.violations,
                } += 1;
            }
            held[at] = holds;
            if holds { incremental.confirm(at) } else { incremental.doubt(at) }
        }
    }
}
