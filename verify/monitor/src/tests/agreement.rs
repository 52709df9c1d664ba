//! The monitor against the reference evaluator.

use embee_engine::{CheckOptions, Engine};
use embee_reference::Reference;
use embee_spec::{Constraint, ConstraintKind, ExprId, Sort, TypedSpec};
use embee_state::{Deadline, Evaluator, State, Trace};
use embee_testkit::{Case, seeds, show_state};
use fastrand::Rng;

use super::monitored;
use crate::{Ending, PropertyStatus, is_monitored};

/// A specification whose constraints are these formulas, each named by its text.
pub struct Trial {
    spec: TypedSpec,
    trace: Trace,
    context: String,
    /// What the reference evaluator is asked in the place of the one fact.
    pub stand_in: Option<ExprId>,
}

impl Trial {
    pub fn new(mut spec: TypedSpec, formulas: Vec<(String, ExprId)>, trace: Trace, heading: String) -> Self {
        let fact = |(name, formula): (String, ExprId)| Constraint {
            name,
            kind: ConstraintKind::Fact,
            formula,
            every_step: false,
            span: spec[formula].span,
        };
        spec.constraints = formulas.into_iter().map(fact).filter(|fact| is_monitored(&spec, fact)).collect();
        let states: Vec<_> = trace.states.iter().map(|state| show_state(&spec, state)).collect();
        let context = format!("{heading}\nloop at {} of\n{}", trace.loop_start, states.join("--\n"));
        Self { spec, trace, context, stand_in: None }
    }

    /// Returns how many of the facts are checked without keeping every state.
    pub fn forgetful_facts(&self) -> usize {
        let forgets = |fact: &&Constraint| {
            let mut spec = self.spec.clone();
            spec.constraints = vec![(*fact).clone()];
            crate::run::MonitorRun::<String>::new(&spec, self.options(), Ending::Open)
                .program
                .memory
                .is_some()
        };
        self.spec.constraints.iter().filter(forgets).count()
    }

    fn options(&self) -> CheckOptions {
        CheckOptions {
            engine: if self.trace.states.len().is_multiple_of(3) {
                Engine::Reference
            } else {
                Engine::Planned
            },
            ..CheckOptions::default()
        }
    }

    fn truth(&self, trace: &Trace, fact: &Constraint) -> Option<bool> {
        Reference::new(&self.spec, trace, 0, Deadline::NONE)
            .holds(self.stand_in.unwrap_or(fact.formula), &[])
            .ok()
    }

    /// Returns how many facts both decided.
    fn agrees_on_the_loop(&self) -> usize {
        let (start, last) = (self.trace.loop_start, self.trace.states.len() - 1);
        let ending = if start == last { Ending::Complete } else { Ending::Loop(start) };
        let outcome = monitored(&self.spec, &self.trace.states, self.options(), ending);
        let compare = |fact: &&Constraint| match (outcome.status(&fact.name), self.truth(&self.trace, fact)) {
            (Some(PropertyStatus::Undecided), _) | (_, None) => false,
            (status, Some(truth)) => {
                let kept = if self.spec.is_temporal(fact.formula) {
                    PropertyStatus::Satisfied
                } else {
                    PropertyStatus::FirstState
                };
                let expected = if truth { kept } else { PropertyStatus::Violated };
                assert_eq!(status, Some(expected), "{}\n{}", self.context, fact.name);
                let is_reported =
                    outcome.violations().iter().any(|(_, violation)| violation.constraint == fact.name);
                assert_eq!(is_reported, !truth, "{}\n{}", self.context, fact.name);
                true
            }
        };
        self.spec.constraints.iter().filter(compare).count()
    }

    /// What a prefix settles, from the step at which it says so, no continuation may overturn.
    fn settles_prefixes_for_good(&self, rng: &mut Rng) -> usize {
        let states = &self.trace.states;
        let prefix = &states[..rng.usize(1..=states.len())];
        let outcome = monitored(&self.spec, prefix, self.options(), Ending::Open);
        let violations = outcome.violations();
        let mut settled = 0;
        for fact in &self.spec.constraints {
            let broken = violations.iter().find(|(_, violation)| violation.constraint == fact.name);
            let (truth, known) = match (outcome.status(&fact.name), broken) {
                (Some(PropertyStatus::Violated), Some(&(step, _))) => (false, prefix.len().min(step + 1)),
                (Some(PropertyStatus::Satisfied | PropertyStatus::FirstState), None) => (true, prefix.len()),
                _ => continue,
            };
            for _ in 0..3 {
                let further: Vec<State> =
                    (0..rng.usize(..3)).map(|_| states[rng.usize(..states.len())].clone()).collect();
                let states = [&prefix[..known], &further].concat();
                let continued = Trace { loop_start: rng.usize(..states.len()), states };
                assert_ne!(
                    self.truth(&continued, fact),
                    Some(!truth),
                    "{}\nafter {known} steps: {}",
                    self.context,
                    fact.name
                );
            }
            settled += 1;
        }
        settled
    }
}

pub fn check_all(trials: impl Iterator<Item = (u64, Trial)>) {
    let (mut facts, mut agreed, mut settled) = (0, 0, 0);
    for (seed, trial) in trials {
        facts += trial.spec.constraints.len();
        agreed += trial.agrees_on_the_loop();
        settled += trial.settles_prefixes_for_good(&mut Rng::with_seed(seed));
    }
    println!("{facts} facts: {agreed} agreed on a loop, {settled} settled by a prefix");
    assert!(agreed * 100 >= facts * 98 && settled * 5 >= facts, "{agreed} and {settled} of {facts}");
}

#[test]
fn every_operator_on_short_traces() {
    let options = embee_testkit::CaseOptions {
        temporal: true,
        unbounded: false,
        atoms: 3,
        ..embee_testkit::CaseOptions::default()
    };
    check_all(
        seeds(25)
            .map(|seed| (seed, Case::generate(seed, &options)))
            .filter(|(_, case)| keeps_integers_apart(case))
            .map(|(seed, case)| {
                let mut formulas: Vec<_> =
                    case.probes.iter().map(|probe| (probe.text.clone(), probe.expr)).collect();
                formulas.retain(|&(_, expr)| case.spec[expr].sort == Sort::Formula);
                formulas.sort();
                formulas.dedup_by(|a, b| a.0 == b.0);
                (
                    seed,
                    Trial::new(
                        case.spec,
                        formulas,
                        case.trace,
                        format!("EMBEE_TEST_SEED={seed}\n{}", case.text),
                    ),
                )
            }),
    );
}

/// A mapping never puts an integer where an object is declared, but a random state may.
fn keeps_integers_apart(case: &Case) -> bool {
    let is_sound = |state: &State| {
        let holds_objects = |field: usize, column: usize| {
            column == 0
                || matches!(case.spec.fields[field].columns[column - 1].kinds[0], embee_spec::Kind::Sig(_))
        };
        state.sigs.iter().all(|sig| sig.cells().iter().all(|value| value.as_atom().is_some()))
            && state.fields.iter().enumerate().all(|(field, relation)| {
                let mut cells = relation.cells().into_iter().enumerate();
                cells.all(|(index, value)| {
                    value.as_atom().is_some() || !holds_objects(field, index % relation.arity())
                })
            })
    };
    case.trace.states.iter().all(is_sound)
}

/// Small formulas that are nearly all time and quantifiers, over objects that leave and come back.
#[test]
fn objects_that_come_and_go_on_long_traces() {
    let blank = embee_testkit::spec("var sig Job { var peer: set Job }  var sig P, Q in Job {}  sig Host {}");
    check_all(seeds(150).map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let mut spec = blank.clone();
        let mut texts: Vec<_> = (0..rng.usize(1..=3)).map(|_| fact(&mut rng)).collect();
        texts.sort();
        texts.dedup();
        let formulas = texts
            .into_iter()
            .map(|text| (text.clone(), spec.parse_expr("fact", &text, &[]).unwrap()))
            .collect();
        let steps = churn(&mut rng);
        let steps: Vec<_> = steps.iter().map(String::as_str).collect();
        let trace = embee_testkit::trace(&spec, &steps, steps.len() - rng.usize(1..=steps.len().min(4)));
        (seed, Trial::new(spec, formulas, trace, format!("EMBEE_TEST_SEED={seed}")))
    }));
}

fn churn(rng: &mut Rng) -> Vec<String> {
    let mut is_present = [true, true, false, false, false];
    let odds = rng.u8(2..12);
    let step = |_| {
        is_present.iter_mut().for_each(|is| *is ^= rng.u8(..if *is { 3 } else { 6 }) == 0);
        let jobs: Vec<_> = ["a", "b", "c", "d", "e"]
            .into_iter()
            .zip(is_present)
            .filter(|job| job.1)
            .map(|job| job.0)
            .collect();
        let mut some = |keeps_most: bool| {
            jobs.iter().filter(|_| (rng.u8(..odds) > 0) == keeps_most).copied().collect::<Vec<_>>()
        };
        let peers: Vec<_> =
            some(false).into_iter().zip(some(true)).map(|(from, to)| format!("{from}->{to}")).collect();
        format!(
            "Host = h i; Job = {}; P = {}; Q = {}; peer = {}",
            jobs.join(" "),
            some(true).join(" "),
            some(false).join(" "),
            peers.join(" ")
        )
    };
    (0..12 + odds % 5).map(step).collect()
}

fn fact(rng: &mut Rng) -> String {
    let depth = rng.usize(1..=3);
    match rng.u8(..5) {
        4 => format!("all v0, v1: Host | always {}", formula(rng, 2, depth)),
        0 => formula(rng, 0, depth + 1),
        1 => format!("eventually some v0: Q | {}", formula(rng, 1, depth)),
        _ => format!("always all v0: {} | {}", ["Q", "Job"][rng.usize(..2)], formula(rng, 1, depth)),
    }
}

fn formula(rng: &mut Rng, variables: usize, depth: usize) -> String {
    let pick = |rng: &mut Rng, choices: &[&'static str]| choices[rng.usize(..choices.len())];
    let Some(depth) = depth.checked_sub(1) else {
        let set = pick(rng, &["P", "Q", "Job", "P'", "(Job - P)", "(Q.*peer)", "(univ - Int - P)"]);
        let Some(last) = variables.checked_sub(1) else {
            return format!("({} {set})", pick(rng, &["some", "no", "lone"]));
        };
        let set = if last > 0 && rng.bool() { "v0.peer" } else { set };
        return format!("(v{} {} {set})", rng.usize(last / 2..=last), pick(rng, &["in", "!in"]));
    };
    match rng.u8(..10) {
        0..=3 => {
            let op = pick(rng, &["always", "eventually", "after", "before", "once", "historically", "not"]);
            format!("({op} {})", formula(rng, variables, depth))
        }
        4..=7 => {
            let op =
                pick(rng, &["and", "or", "or", "implies", "iff", "until", "releases", "since", "triggered"]);
            format!("({} {op} {})", formula(rng, variables, depth), formula(rng, variables, depth))
        }
        _ => {
            let quantifier = pick(rng, &["all", "all", "some", "some", "no", "lone", "one"]);
            let domain = pick(rng, &["Job", "Job", "Q", "Host", "Job' - Job"]);
            format!("({quantifier} v{variables}: {domain} | {})", formula(rng, variables + 1, depth))
        }
    }
}

#[test]
fn two_states_as_one() {
    let mut compared = 0;
    for case in embee_testkit::cases(
        30,
        &embee_testkit::CaseOptions { temporal: true, atoms: 3, ..Default::default() },
    ) {
        let two = crate::TwoStates::new(
            &case.spec,
            &case.probes.iter().map(|probe| probe.expr).collect::<Vec<_>>(),
        );
        let both = two.state(case.trace.at(0), case.trace.at(1)).trace;
        for probe in &case.probes {
            let Some(copy) = two.formula(probe.expr) else { continue };
            let expected =
                Reference::new(&case.spec, &case.trace, 0, Deadline::NONE).evaluate(probe.expr, &[]);
            let actual = Reference::new(&two.spec, &both, 0, Deadline::NONE).evaluate(copy, &[]);
            assert!(!two.spec.is_temporal(copy) && expected.ok() == actual.ok(), "{case}\n{}", probe.text);
            compared += usize::from(case.spec.is_temporal(probe.expr));
        }
    }
    assert!(compared > 0);
}

/// The argument of such an operation is read off the step.
#[test]
fn operations_that_update_one_object() {
    let mut spec =
        embee_testkit::spec("var sig Job { var peer: set Job }  var sig P, Q in Job {}  sig Host {}");
    let operations = [
        "some j: Job | P' = P + j",
        "some j: Q | P - j = P'",
        "some j: P + Q | j !in P and Q' = Q - j",
        "some j, k: Job | peer' = peer ++ j -> k",
        "some k: Job, j: Q | peer' = peer + j -> k",
        "some j: Job | peer' = peer - j -> Job",
        "some j, k: Job | peer' = peer + k -> j and j in P",
        "some j: Job | not Q' = Q + j",
    ];
    let formulas: Vec<_> =
        operations.map(|text| (text.to_owned(), spec.parse_expr("fact", text, &[]).unwrap())).into();
    check_all(seeds(60).map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let mut some = |items: &str| items.split(' ').filter(|_| rng.bool()).collect::<Vec<_>>().join(" ");
        let steps = [(); 2].map(|()| {
            format!("Job = a b; P = {}; Q = {}; peer = {}", some("a b"), some("a b"), some("a->a a->b b->a"))
        });
        let trace = embee_testkit::trace(&spec, &[&steps[0], &steps[1]], 1);
        (seed, Trial::new(spec.clone(), formulas.clone(), trace, format!("EMBEE_TEST_SEED={seed}")))
    }));
}
