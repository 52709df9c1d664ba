//! Checking by changes against checking whole dumps, through violations and back.
//!
//! `EMBEE_LIVE_SEEDS=500` makes it a long test.

mod agent;
mod mapped_calls;
mod mappings;
mod methods;
mod related;
mod tables;
mod worlds;

use embee_heap::kept::{Bases, DumpRole};
use embee_heap::{Input, Limits, Source};
use embee_mapping::Mapping;
use embee_session::{DumpOutcome, Hit, Live, Routes, Suite, Summary, Verifier, VerifierSettings};
use fastrand::Rng;

use self::agent::{Agent, Program};
use self::worlds::World;

const HITS: usize = 80;

/// All that a report shows of a hit, but for its times.
fn shown(outcome: &DumpOutcome) -> String {
    let DumpOutcome { file, index, scope, objects, origin, findings, error, changes, .. } = outcome;
    let error = error.as_ref().map(ToString::to_string);
    let (violations, undecided, errors) = (&findings.violations, &findings.undecided, &findings.errors);
    format!(
        "{file} {index} {scope} {objects} {origin:?} {violations:?} {undecided:?} {errors:?} {error:?} {changes:?}"
    )
}

fn summed_up(summary: &Summary) -> String {
    let Summary { errors, warnings, vacuous_facts, gaps, dumps_listed, .. } = summary;
    format!("{:?} {errors} {warnings} {vacuous_facts:?} {gaps:?} {dumps_listed}", summary.verdict())
}

/// Runs one program, which takes back most steps that fail, so that it spends its time near the edge.
fn compare(world: &World, verifier: &Verifier, seed: u64) -> (Routes, usize) {
    let (mut rng, mut program, mut agent) = (Rng::with_seed(seed), Program::default(), Agent::default());
    agent.is_redacted = seed % 5 == 4;
    (world.start)(&mut program);
    let (mut good, mut bases, mut failures) = (program.clone(), Bases::default(), 0);
    let (mut by_change, mut whole) = (verifier.session(), verifier.session());
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    let [mut live, mut hooked] = [(); 2].map(|()| Live::new(Limits::default()).eager());
    let suites = [(); 2].map(|()| Suite::new(verifier));
    for number in 0..HITS {
        (0..rng.u8(..4)).for_each(|_| (world.step)(&mut program, &mut rng));
        let ((role, line), name) = (agent.send(&program, &mut rng), format!("{number}.json"));
        let dump = bases.whole(0, role, line.clone()).unwrap();
        let hit =
            || vec![Hit { name: name.clone(), process: 0, role, bytes: line.clone(), forgotten: Vec::new() }];
        let source = || vec![Input::Source(Source::from_bytes(&name, dump.clone(), Limits::default()))];
        let _ = by_change.check_hits(&mut live, hit(), false, &mut ours).unwrap();
        let _ = whole.check(source(), &mut theirs);

        let [mut first, mut second] = [0, 1].map(|side| verifier.hook_session(&suites[side]));
        let _ = first.check_hits(&mut hooked, hit(), false, &mut Vec::new()).unwrap();
        let _ = second.check(source(), &mut Vec::new());
        let [verdict, expected] =
            [first, second].map(|session| session.finish(None, &mut Vec::new()).verdict());
        assert_eq!(verdict, expected, "seed {seed}, hit {number}: {}", String::from_utf8_lossy(&dump));

        if verdict.conforms() {
            good = program.clone();
        } else if rng.u8(..4) > 0 {
            program.restore(&good);
        }
        failures += usize::from(!verdict.conforms());
    }
    let [summary, expected] = [by_change.finish(None, &mut ours), whole.finish(None, &mut theirs)];
    assert_eq!(ours.len(), theirs.len(), "seed {seed}");
    for (ours, theirs) in ours.iter().zip(&theirs) {
        assert_eq!(shown(ours), shown(theirs), "seed {seed}");
    }
    assert_eq!(summed_up(&summary), summed_up(&expected), "seed {seed}");
    let [review, expected] = suites.map(|suite| suite.review(verifier).findings.to_string());
    assert_eq!(review, expected, "seed {seed}");
    (live.routes(), failures)
}

fn verifier(world: &World, coverage: bool) -> Verifier {
    verifier_of(world.spec, world.mapping, coverage)
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("EMBEE_LIVE_SEEDS").map_or(5, |seeds| seeds.parse().unwrap())
}

fn verifier_of(spec: &str, mapping: &str, coverage: bool) -> Verifier {
    let spec = embee_spec::load_str("spec.als", spec).unwrap_or_else(|error| panic!("{error}"));
    let settings = VerifierSettings { coverage, ..VerifierSettings::default() };
    Verifier::with_mapping(spec, |spec| Mapping::parse(spec, "spec.toml", mapping), settings)
        .unwrap_or_else(|error| panic!("{error}"))
}

/// Gives the share of hits whose change was checked without their whole dump.
fn share_by_change(world: &World) -> f64 {
    let seeds = seeds().end;
    let verifiers = [verifier(world, false), verifier(world, true)];
    let (mut by_change, mut unchanged, mut failures) = (0, 0, 0);
    for seed in 0..seeds {
        let (routes, failed) = compare(world, &verifiers[usize::from(seed % 3 == 2)], seed);
        by_change += routes.by_change + routes.by_query;
        (unchanged, failures) = (unchanged + routes.unchanged, failures + failed);
    }
    println!("by change {by_change}, unchanged {unchanged}, failed {failures}");
    assert!(unchanged > 0 && failures > 0, "{unchanged} hits changed nothing, and {failures} failed");
    by_change as f64 / (seeds as usize * HITS) as f64
}

#[test]
fn links_and_subsets() {
    assert!(share_by_change(&worlds::LINKS) > 0.05);
}

#[test]
fn expressions_near_their_owner() {
    assert!(share_by_change(&worlds::EXPRESSIONS) > 0.02);
}

#[test]
fn an_expression_over_the_whole_heap_is_mapped_whole() {
    assert_eq!(share_by_change(&worlds::GLOBAL_EXPRESSION), 0.0);
}

#[test]
fn orderings_by_a_sort_key() {
    assert!(share_by_change(&worlds::SORT_KEYS) > 0.02);
}

#[test]
fn maps_sets_and_lists() {
    assert!(share_by_change(&worlds::CONTAINERS) > 0.05);
}

#[test]
fn a_number_that_a_summed_set_has_twice() {
    assert!(share_by_change(&worlds::SUMS) > 0.05);
}

#[test]
fn constants_strings_decimals_and_times() {
    assert!(share_by_change(&worlds::VALUES) > 0.02);
}

/// With this seed, the last object with a tag goes while one whose tag nearly fits stays as it was.
#[test]
fn a_hook_sees_a_near_tag_once_no_tag_fits() {
    compare(&worlds::VALUES, &verifier(&worlds::VALUES, true), 20);
}

/// With this seed, the last owner that has a step of an expression goes while one that lacks it stays as it was.
#[test]
fn a_hook_sees_that_a_step_is_only_lacked() {
    compare(&worlds::EXPRESSIONS, &verifier(&worlds::EXPRESSIONS, false), 13);
}

#[test]
fn a_change_without_its_base_is_an_error() {
    let (verifier, mut live) = (verifier(&worlds::LINKS, false), Live::new(Limits::default()));
    let bytes = br#"{"embee":1,"roots":{}}"#.to_vec();
    let hit = Hit {
        name: "1.json".to_owned(),
        process: 0,
        role: DumpRole::Change(2),
        bytes,
        forgotten: Vec::new(),
    };
    let error = verifier.session().check_hits(&mut live, vec![hit], false, &mut Vec::new()).unwrap_err();
    assert!(error.to_string().contains("the base 2, which was never sent"), "{error}");
}
