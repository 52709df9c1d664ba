//! The monitor where it looks only at what a step has touched, against the monitor where it looks at everything.

use embee_engine::CheckOptions;
use embee_spec::TypedSpec;
use embee_state::State;
use embee_testkit::seeds;
use fastrand::Rng;

use super::{Outcome, feed};
use crate::Ending;
use crate::run::{MonitorRun, Slack};

const SIGS: &str =
    "sig Job { var peer: set Job }  var sig P, Q, R in Job {}  one sig Host { var queue: set Job }";

/// With the work of its last step.
fn run_with(spec: &TypedSpec, states: &[State], ending: Ending, tuples: usize) -> (Outcome, u64) {
    let mut run = MonitorRun::new(spec, CheckOptions::default(), ending);
    run.slack = Slack { awake: 0, nodes: 0, ids: 0, tuples, ..Slack::default() };
    let mut before = 0;
    let step = |(step, state)| {
        before = run.store.diagrams.meter.work();
        feed(&mut run, step, state)
    };
    let steps = states.iter().enumerate().map(step).collect();
    let work = run.store.diagrams.meter.work() - before;
    (Outcome { steps, conclusion: run.finish().unwrap() }, work)
}

/// Each step changes one thing about one job, or nothing.
fn gentle_steps(rng: &mut Rng, jobs: usize, count: usize) -> Vec<String> {
    // For each job: whether it is there, is in P, Q, R and the queue, and has the next job for a peer.
    let mut flags = vec![[true, true, false, false, false, false]; jobs];
    let step = |_| {
        flags[rng.usize(..jobs)][rng.usize(..6)] ^= rng.u8(..5) > 0;
        let with = |flag: usize, spell: &dyn Fn(usize) -> String| {
            let has =
                |&job: &usize| flags[job][0] && flags[job][flag] && (flag < 5 || flags[(job + 1) % jobs][0]);
            (0..jobs).filter(has).map(spell).collect::<Vec<_>>().join(" ")
        };
        let [all, p, q, r] = [0, 1, 2, 3].map(|flag| with(flag, &|job| format!("j{job}")));
        let queue = with(4, &|job| format!("h->j{job}"));
        let peer = with(5, &|job| format!("j{job}->j{}", (job + 1) % jobs));
        format!("Host = h; Job = {all}; P = {p}; Q = {q}; R = {r}; queue = {queue}; peer = {peer}")
    };
    (0..count).map(step).collect()
}

fn about_a_job(rng: &mut Rng, depth: usize) -> String {
    let tests = "j in P, j !in Q, j in R, j in Q', j in Host.queue, some j.peer, no peer.j, j in P - R, j.peer in P, \
        some Q, j in peer.Q, j in R.peer, some j & Q, Host -> j in queue, j in Job";
    let Some(depth) = depth.checked_sub(1) else {
        return format!("({})", rng.choice(tests.split(", ").collect::<Vec<_>>()).unwrap());
    };
    let operators =
        "eventually always once historically before after not implies implies or and until releases since";
    let (operator, operand) =
        (rng.choice(operators.split(' ').collect::<Vec<_>>()).unwrap(), about_a_job(rng, depth));
    match operator {
        "implies" | "or" | "and" | "until" | "releases" | "since" => {
            let depth = rng.usize(..=depth);
            format!("({} {operator} {operand})", about_a_job(rng, depth))
        }
        _ => format!("({operator} {operand})"),
    }
}

fn fact(rng: &mut Rng) -> String {
    let depth = rng.usize(..3);
    let (premise, body) = (about_a_job(rng, 0), about_a_job(rng, depth));
    match rng.u8(..7) {
        0 => format!("all j: Job | always ({premise} implies {body})"),
        1 => format!("eventually some j: R | {body}"),
        2 => format!("always (some R implies all j: Q | {body})"),
        3 => format!("after always all j: Job | {premise} implies {body}"),
        4 => format!("all j: Job | {body}"),
        _ => format!("always all j: {} | {body}", ["Q", "R + Host.queue"][rng.usize(..2)]),
    }
}

#[test]
fn the_touched_values_give_the_same_findings_at_the_same_steps() {
    let mut violations = 0;
    for seed in seeds(150) {
        let mut rng = Rng::with_seed(seed);
        let facts: String =
            (0..4).map(|number| format!("fact F{number} {{ {} }}\n", fact(&mut rng))).collect();
        let spec = embee_testkit::spec(&format!("{SIGS}\n{facts}"));
        let steps = gentle_steps(&mut rng, 4, 24);
        let trace = embee_testkit::trace(&spec, &steps.iter().map(String::as_str).collect::<Vec<_>>(), 0);
        let ending = [Ending::Open, Ending::Ended, Ending::Cut, Ending::Loop(20)][rng.usize(..4)];
        let [by_change, whole] = [0, usize::MAX].map(|tuples| {
            let (outcome, _) = run_with(&spec, &trace.states, ending, tuples);
            let found = outcome
                .violations()
                .into_iter()
                .map(|(step, it)| format!("{step} {} {:?}", it.message, it.witness));
            let standings = outcome.conclusion.properties.iter().map(|it| format!("{:?}", it.status));
            found.chain(standings).collect::<Vec<_>>()
        });
        assert_eq!(by_change, whole, "EMBEE_TEST_SEED={seed}\n{facts}{}", steps.join("\n"));
        violations += whole.len() - 4;
    }
    assert!(violations > 0);
}

#[test]
fn the_work_of_a_step_does_not_grow_with_the_objects_that_it_leaves_alone() {
    let spec = embee_testkit::spec(&format!(
        "{SIGS}
        fact {{ all j: Job | always (j in P implies eventually j in Q) }}
        fact {{ always all j: Job | j in P implies (j in Job until j in R) }}
        fact {{ always all j: P + Q | (j in Job) since j in P }}"
    ));
    let [few, many] = [20, 400].map(|jobs| {
        let names = |count| (0..count).map(|job| format!("j{job}")).collect::<Vec<_>>().join(" ");
        let steps: Vec<_> = (1..8)
            .map(|done| format!("Host = h; Job = {0}; P = {0}; R = {1}", names(jobs), names(done)))
            .collect();
        let trace = embee_testkit::trace(&spec, &steps.iter().map(String::as_str).collect::<Vec<_>>(), 0);
        run_with(&spec, &trace.states, Ending::Open, 0).1
    });
    assert!(many <= few + few / 2, "{few} operations among 20 jobs, and {many} among 400");
}
