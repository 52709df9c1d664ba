//! What the monitor says, and when.

use embee_engine::{CheckOptions, show};
use embee_testkit::{spec, trace};

use super::{Outcome, feed, monitored};
use crate::run::MonitorRun;
use crate::{Ending, PropertyStatus};

const JOBS: &str = "var sig Job {}  var sig Open, Done in Job {}\n";
const REQUESTS: &str = "sig Request {}  var sig Open, Done in Request {}\n";

fn run(text: &str, steps: &[&str], ending: Ending) -> Outcome {
    let spec = spec(text);
    monitored(&spec, &trace(&spec, steps, 0).states, CheckOptions::default(), ending)
}

/// The step, the constraint and the witness of each violation.
fn broken(outcome: &Outcome) -> Vec<String> {
    let line = |(step, violation): (usize, &embee_engine::FoundViolation)| {
        format!("{step} {} {}", violation.constraint, show::witness(&violation.witness)).trim_end().to_owned()
    };
    outcome.violations().into_iter().map(line).collect()
}

#[test]
fn each_property_has_one_of_four_standings() {
    let text = format!(
        "{JOBS}fact Violated {{ always all j: Done | after j !in Open }}
         fact Pending {{ always all j: Open | eventually j in Done }}
         fact Holding {{ always lone Done }}
         fact Satisfied {{ eventually some Done }}"
    );
    let outcome =
        run(&text, &["Job = a b; Open = a b", "Open = b; Done = a", "Open = a; Done ="], Ending::Open);
    assert_eq!(broken(&outcome), ["2 Violated j = a"]);
    let standings: Vec<_> = outcome.conclusion.properties.iter().map(|property| property.status).collect();
    assert_eq!(
        standings,
        [
            PropertyStatus::Violated,
            PropertyStatus::Pending,
            PropertyStatus::Holding,
            PropertyStatus::Satisfied
        ]
    );
    let owed: Vec<_> = outcome.conclusion.properties[1].owed.iter().map(show::witness).collect();
    assert_eq!(owed, ["j = a", "j = b"]);
}

#[test]
fn a_debt_is_traced_to_its_step() {
    let text = format!("{JOBS}fact Finishes {{ always all j: Open | eventually j in Done }}");
    let steps = ["Job = a", "Open = a", "Open =", "Job ="];
    let outcome = run(&text, &steps, Ending::Complete);
    assert_eq!(broken(&outcome), ["4 Finishes j = a"]);
    let violation = outcome.violations()[0].1;
    assert_eq!(violation.message, "`eventually j in Done` is never fulfilled");
    assert_eq!(violation.explanation.notes[0], ("owed since".to_owned(), "dump 1".to_owned()));
}

#[test]
fn a_fact_on_a_much_later_step_names_where_it_started() {
    let text = format!("{JOBS}fact Late {{ after after after some Done }}");
    let outcome = run(&text, &["Job = a"; 5], Ending::Open);
    assert_eq!(broken(&outcome), ["3 Late"]);
    assert_eq!(outcome.violations()[0].1.explanation.notes.last().unwrap().1, "from dump 0 to dump 3");
}

#[test]
fn a_loop_beyond_the_run_is_refused() {
    let spec = spec(JOBS);
    let mut run = MonitorRun::new(&spec, CheckOptions::default(), Ending::Loop(1));
    feed(&mut run, 0, &embee_testkit::state(&spec, ""));
    assert_eq!(
        run.finish().unwrap_err().to_string(),
        "the loop cannot start at step 1: the steps of this run are 0 to 0"
    );
}

#[test]
fn a_formula_with_primes_fails_as_soon_as_its_present_part_does() {
    let text = format!("{JOBS}fact Steps {{ always all j: Job | j in Open and j in Job' }}");
    assert_eq!(broken(&run(&text, &["Job = a; Open = a", "Open ="], Ending::Open)), ["1 Steps j = a"]);
}

#[test]
fn a_fact_without_always_is_about_the_first_step_unless_it_is_static() {
    let text = "sig Server {}  var sig Up in Server {}  fact Both { no Up  lone Server }";
    assert_eq!(broken(&run(text, &["Server = a", "Up = a", "Server = a b"], Ending::Open)), ["2 Both"]);
}

#[test]
fn a_static_signature_covers_objects_that_come_later() {
    let text = format!(
        "{REQUESTS}fact Served {{ all r: Request | always (r in Open implies eventually r in Done) }}
         fact OneStays {{ some r: Request | always r !in Done }}
         fact NoneStays {{ some r: Request | always r !in Open }}"
    );
    let steps = ["", "Request = a; Open = a", "Request = a b; Open = b; Done = a"];
    let outcome = run(&text, &steps, Ending::Open);
    assert_eq!(outcome.conclusion.properties[0].owed, [[("r".to_owned(), "b".to_owned())]]);
    assert_eq!(broken(&outcome), ["3 NoneStays"]);
    assert!(outcome.conclusion.notes[0].starts_with("`Request` is not `var`, but its objects come and go"));
    assert_eq!(broken(&run(&text, &steps, Ending::Complete)), ["3 Served r = b", "3 NoneStays"]);
}

#[test]
fn an_invariant_follows_an_object_that_leaves_a_static_signature() {
    let text = format!(
        "{REQUESTS}fact Ends {{ all r: Request | always (before r in Open implies r in Open + Done) }}
         fact Apart {{ all disj r, s: Request | always (r !in Done or s !in Done) }}"
    );
    let steps = [
        "Request = a b; Open = a b",
        "Open = b; Done = a",
        "Request = c; Open =; Done = c",
        "Request = a c; Done = a c",
    ];
    assert_eq!(broken(&run(&text, &steps, Ending::Open)), ["2 Ends r = b", "3 Apart r = a, s = c"]);
}

#[test]
fn what_is_not_var_must_stay() {
    let text = "var sig Job { id: Int }";
    let outcome =
        run(text, &["Job = a; id = a->1", "Job = a b; id = a->1 b->2", "id = a->1 b->3"], Ending::Open);
    assert_eq!(broken(&outcome), ["2 Job.id this = b"]);
}

const MACHINE: &str = "
    sig Job {}  var sig Open, Done in Job {}
    pred accept[j: Job] { j !in Open + Done  Open' = Open + j  Done' = Done }
    pred finish[j: Job] { j in Open  Open' = Open - j  Done' = Done + j }
    pred rest { Open' = Open  Done' = Done }
    pred step { rest or some j: Job | accept[j] or j.finish }
    fact Steps { always step }";

#[test]
fn each_step_is_named_and_a_wrong_one_gets_the_nearest() {
    let outcome = run(
        MACHINE,
        &["Job = a b", "Open = a", "", "Open =; Done = a", "Open = b", "Done = a b"],
        Ending::Open,
    );
    let taken: Vec<_> = outcome.steps.iter().map(|step| step.operations.join(" or ")).collect();
    assert_eq!(taken, ["", "accept", "rest", "finish", "accept", ""]);
    assert_eq!(broken(&outcome), ["5 Steps j = b"]);
    let message = &outcome.violations()[0].1.message;
    assert!(
        message.starts_with("no operation fits this step; the nearest is `finish`")
            && message.contains("Open"),
        "{message}"
    );
}

#[test]
fn what_a_dump_does_not_tell_is_undecided_and_hides_no_later_violation() {
    let spec = spec(&format!("{JOBS}fact Few {{ always lone Open }}  fact None {{ always no Done }}"));
    let states = trace(&spec, &["Job = a", "Done = a"], 0).states;
    let mut run = MonitorRun::new(&spec, CheckOptions::default(), Ending::Open);
    feed(&mut run, 0, &states[0]);
    run.skip("a damaged dump");
    assert_eq!(feed(&mut run, 2, &states[1]).findings.violations[0].constraint, "None");
    let undecided = run.finish().unwrap().findings.undecided;
    assert_eq!(undecided[0].reason.message, "a damaged dump could not be read");
}

#[test]
fn the_future_inside_an_expression_needs_a_whole_run() {
    let text = format!("{JOBS}fact Two {{ #{{j: Job | eventually j in Done}} = 2 }}");
    let steps = ["Job = a b", "Done = a"];
    assert_eq!(run(&text, &steps, Ending::Open).status("Two"), Some(PropertyStatus::Undecided));
    assert_eq!(run(&text, &steps, Ending::Complete).status("Two"), Some(PropertyStatus::Violated));
}

#[test]
fn objects_that_have_gone_cost_nothing_until_they_return() {
    let spec = spec(&format!(
        "{JOBS}fact Opened {{ always all j: Done | once j in Open }}
         fact Final {{ always all j: Done | always j !in Open }}
         fact Nested {{ (always lone Open) until (eventually #Job > 5) }}"
    ));
    let mut steps: Vec<_> =
        (1..200).map(|n| format!("Job = j{n} j{m}; Open = j{n}; Done = j{m}", m = n - 1)).collect();
    steps[0] = "Job = j1; Open = j1".to_owned();
    steps.extend(["Job = j50; Open =; Done = j50", "Job = j70; Open = j70; Done ="].map(str::to_owned));
    let states = trace(&spec, &steps.iter().map(String::as_str).collect::<Vec<_>>(), 0).states;
    let mut run = MonitorRun::new(&spec, CheckOptions::default(), Ending::Open);
    let found: Vec<_> = states
        .iter()
        .enumerate()
        .flat_map(|(step, state)| feed(&mut run, step, state).findings.violations)
        .collect();
    assert_eq!(
        found.iter().map(|violation| show::witness(&violation.witness)).collect::<Vec<_>>(),
        ["j = j70"]
    );
    assert!(run.atoms.universe().atom_count() < 10, "{} atoms", run.atoms.universe().atom_count());
    assert!(run.terms.iter().all(|term| term.depth() <= 3));
}
