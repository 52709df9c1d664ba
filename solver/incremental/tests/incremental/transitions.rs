//! Formulas over two states get the reference evaluator's answers, and frame conditions cost what the change does.

use embee_incremental::{RecheckOptions, Transitions};
use embee_reference::Reference;
use embee_spec::{Expr, ExprId, ExprKind, Field, FieldId, Kind, Sig, SigId, SigKind, Sort, TypedSpec};
use embee_state::{Answer, Deadline, Evaluator, Integers, Part, Relation, State, StateValue, Trace};
use embee_testkit::{cases, show_state};
use fastrand::Rng;

use crate::changes::Changer;

/// The specification with a copy of each part, and the list of those.
fn with_copies(model: &TypedSpec) -> (TypedSpec, Vec<(Part, Option<Part>)>) {
    let (mut spec, mut copies) = (model.clone(), Vec::new());
    for sig in model.sig_ids() {
        copies.push((Part::Sig(SigId(spec.sigs.len() as u32)), Some(Part::Sig(sig))));
        spec.sigs.push(Sig {
            kind: SigKind::Subset { parents: vec![Kind::Univ], exact: false },
            ..model[sig].clone()
        });
    }
    for field in model.field_ids() {
        copies.push((Part::Field(FieldId(spec.fields.len() as u32)), Some(Part::Field(field))));
        spec.fields.push(Field { definition: None, ..model[field].clone() });
    }
    (spec, copies)
}

/// The expression with those of its signatures and fields read before the change for which `is_old` says so.
fn partly_old(spec: &mut TypedSpec, expr: ExprId, is_old: &mut impl FnMut() -> bool) -> ExprId {
    let kind = match spec[expr].kind.clone() {
        ExprKind::Sig(sig) if is_old() => ExprKind::Sig(SigId(sig.0 + spec.sigs.len() as u32 / 2)),
        ExprKind::Field(field) if is_old() => {
            ExprKind::Field(FieldId(field.0 + spec.fields.len() as u32 / 2))
        }
        kind => kind.map_children(|child| partly_old(spec, child, is_old)),
    };
    spec.exprs.push(Expr { kind, ..spec[expr] });
    ExprId(spec.exprs.len() as u32 - 1)
}

/// Formulas that compare the expression with itself before the change, and that mix the two times in it.
fn questions(spec: &mut TypedSpec, expr: ExprId, rng: &mut Rng) -> Vec<ExprId> {
    let (old, mixed) = (partly_old(spec, expr, &mut || true), partly_old(spec, expr, &mut || rng.bool()));
    let kinds = match spec[expr].sort {
        Sort::Formula => [ExprKind::Iff(old, expr), ExprKind::And(vec![mixed])],
        Sort::Relation(_) => [ExprKind::Equal(old, expr), ExprKind::In(mixed, expr)],
        Sort::Int => [old, mixed].map(|other| ExprKind::Compare(embee_spec::Comparison::Equal, other, expr)),
    };
    let span = spec[expr].span;
    kinds.into_iter().map(|kind| spec.add_expr(kind, Sort::Formula, span)).collect()
}

fn write_difference(transitions: &mut Transitions, spec: &TypedSpec, before: &State, after: &State) {
    for part in Part::all(spec) {
        for (is_added, one, other) in [(false, before, after), (true, after, before)] {
            let tuples = one[part].tuples().into_iter().filter(|tuple| !other[part].contains(tuple));
            tuples.for_each(|tuple| transitions.write(is_added, part, &tuple));
        }
    }
}

#[test]
fn random_formulas_over_two_states() {
    let wanted = embee_testkit::CaseOptions {
        integers: Some(Integers::Exact),
        atoms: 5,
        probes: 6,
        ..Default::default()
    };
    let mut answered = [0, 0];
    for case in cases(60, &wanted) {
        let (mut rng, model, mut state) = (Rng::with_seed(case.seed), &case.spec, case.state().clone());
        let (mut spec, copies) = with_copies(model);
        let mut asked = Vec::new();
        for probe in &case.probes {
            asked.extend(questions(&mut spec, probe.expr, &mut rng).into_iter().map(|it| (&probe.text, it)));
        }
        let literals: Vec<_> =
            spec.string_literals(spec.expr_ids()).iter().map(|it| state.universe.string(it)).collect();
        let options =
            RecheckOptions { cheap_steps: [0, 40][rng.usize(..2)], patience: 0, ..RecheckOptions::default() };
        let mut transitions = Transitions::new(&spec, &copies, &state, &literals, options);
        let (mut changer, parts) =
            (Changer::new(model, &state, rng.fork()), Part::all(model).collect::<Vec<_>>());
        for _ in 0..12 {
            let before = state.clone();
            changer.change(&mut state, &parts);
            write_difference(&mut transitions, model, &before, &state);
            let mut step = transitions.step();
            let both = step.state();
            assert!(both.sigs == [&state.sigs[..], &before.sigs].concat(), "{}", case.seed);
            assert!(both.fields == [&state.fields[..], &before.fields].concat(), "{}", case.seed);
            let trace = Trace::from(both);
            let reference = Reference::new(&spec, &trace, 0, Deadline::NONE);
            for &(text, formula) in &asked {
                // The reference evaluator gives up on some ranges of integers that can be decided.
                let (Some(answer), Ok(expected)) = (step.holds(formula, &[]), reference.holds(formula, &[]))
                else {
                    continue;
                };
                let shown = || [&before, &state].map(|it| show_state(model, it)).join("\n\n");
                assert_eq!(answer, expected, "EMBEE_TEST_SEED={}: {text}\n{}", case.seed, shown());
                answered[usize::from(answer)] += 1;
            }
        }
    }
    println!("{answered:?}");
    assert!(answered[0] > 0 && answered[1] > 0, "{answered:?}");
}

const CELLS: &str = "enum Phase { Idle, Busy }
    one sig Root { items, oldItems: seq Int, head, oldHead: lone Cell }
    sig Cell { phase, oldPhase: Phase, count, oldCount: Int, link, oldLink: lone Cell }";

/// Each is asked of a step that makes `c` busy, adds 1 to its count, appends 7 and links `c` to the end of a chain.
const FRAMES: [(&str, bool); 12] = [
    ("phase = oldPhase", false),
    ("head = oldHead", true),
    ("phase = oldPhase ++ c -> Busy", true),
    ("some x: Cell | x.oldPhase = Idle and phase = oldPhase ++ x -> Busy", true),
    ("some x: Cell | x.oldPhase = Busy and phase = oldPhase ++ x -> Idle", false),
    ("some x: Cell | x.count = plus[x.oldCount, 1] and all y: Cell - x | y.count = y.oldCount", true),
    ("all x: Cell | x.count >= x.oldCount", true),
    ("all x: Cell | x.oldPhase = Idle implies x.phase in Idle + Busy", true),
    ("one x: Cell | x.count != x.oldCount", true),
    ("(sum x: Cell | x.count) = plus[1, sum x: Cell | x.oldCount]", true),
    ("all r: Root | r.items = r.oldItems + (#r.oldItems) -> 7", true),
    ("all r: Root | r.head.*link = r.oldHead.*oldLink + c", true),
];

/// The work of one step, once the formula has a plan.
fn steps_at(size: u32, text: &str, expected: bool) -> u64 {
    let mut spec = embee_testkit::spec(CELLS);
    let span = spec.sigs[0].span;
    let var = spec.add_var("c", Sort::Relation(1), span);
    let cell = spec.sig_ids().find(|&sig| spec[sig].name == "Cell").unwrap();
    let whole = spec.parse_expr("formula", &format!("all c: Cell | {text}"), &[]).unwrap();
    let ExprKind::Quantified { ref decls, body, .. } = spec[whole].kind else { panic!("{text}") };
    let (value, bound) = (ExprKind::Var(var), decls[0].var);
    let value = spec.add_expr(value, Sort::Relation(1), span);
    let formula = spec.add_expr(ExprKind::Let { var: bound, value, body }, Sort::Formula, span);

    let field = |name: &str| {
        Part::Field(spec.field_ids().find(|&it| spec[it].name.eq_ignore_ascii_case(name)).unwrap())
    };
    let copies = ["items", "head", "phase", "count", "link"]
        .map(|name| (field(&format!("old{name}")), Some(field(name))));
    let list =
        |entry: &dyn Fn(u32) -> String, count: u32| (0..count).map(entry).collect::<Vec<_>>().join(" ");
    let tuples = format!(
        "Cell = {}; phase = {}; count = {}; link = {}; head = Root->c0; items = {}",
        list(&|at| format!("c{at}"), size),
        list(&|at| format!("c{at}->{}", if at < size / 2 { "Busy" } else { "Idle" }), size),
        list(&|at| format!("c{at}->0"), size),
        list(&|at| format!("c{at}->c{}", at + 1), size / 2),
        list(&|at| format!("Root->{at}->1"), size),
    );
    let state = embee_testkit::state(&spec, &tuples);
    let atom = |name: &str| StateValue::atom(state.universe.find_atom(name).unwrap());
    let (mut transitions, mut before) =
        (Transitions::new(&spec, &copies, &state, &[], RecheckOptions::default()), 0);
    for turn in 0..3 {
        let [last, chosen] = [0, 1].map(|further| atom(&format!("c{}", size / 2 + turn + further)));
        assert!(state[cell].contains(&[chosen]));
        transitions.write(false, field("phase"), &[chosen, atom("Idle")]);
        transitions.write(true, field("phase"), &[chosen, atom("Busy")]);
        transitions.write(false, field("count"), &[chosen, StateValue::index(0)]);
        transitions.write(true, field("count"), &[chosen, StateValue::index(1)]);
        transitions.write(
            true,
            field("items"),
            &[atom("Root"), StateValue::index(size + turn), StateValue::index(7)],
        );
        transitions.write(true, field("link"), &[last, chosen]);
        before = transitions.steps();
        let answer =
            transitions.step().holds(formula, &[(var, Answer::Relation(Relation::singleton(chosen)))]);
        assert_eq!(answer, (turn > 0).then_some(expected), "{text}");
    }
    transitions.steps() - before
}

#[test]
fn a_step_costs_no_more_in_a_larger_state() {
    let costs = FRAMES.map(|(text, expected)| (text, [200, 800].map(|size| steps_at(size, text, expected))));
    let grown: Vec<_> = costs.iter().filter(|(_, [small, large])| *large > small + 20).collect();
    assert!(grown.is_empty(), "{grown:#?}");
}
