//! Runs and contracts by their changes, against the same on whole dumps.

use embee_heap::kept::{Bases, DumpRole};
use embee_heap::{Input, Limits, Source};
use embee_session::{DumpOutcome, Hit, Live, ProgramEnd, Routes, Session, Suite, Verifier};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::agent::{Agent, Program};
use crate::methods::{self, GRAPH, METHODS, Scenario};
use crate::{seeds, shown, summed_up, verifier_of};

/// What an agent sends of one hit, with the dump that it stands for.
struct Sent {
    name: String,
    role: DumpRole,
    line: Vec<u8>,
    dump: Vec<u8>,
}

impl Sent {
    fn hit(&self) -> Vec<Hit> {
        let (name, bytes) = (self.name.clone(), self.line.clone());
        vec![Hit { name, process: 0, role: self.role, bytes, forgotten: Vec::new() }]
    }

    fn source(&self) -> Vec<Input> {
        vec![Input::Source(Source::from_bytes(&self.name, self.dump.clone(), Limits::default()))]
    }
}

/// A program that calls some of the methods, and now and then does something else in a call.
struct Recorder {
    scenario: &'static Scenario,
    rng: Rng,
    program: Program,
    agent: Agent,
    bases: Bases,
    methods: Vec<usize>,
    has_calls: bool,
    /// One step in so many is followed by a stray write.
    rarity: u32,
    sent: Vec<Sent>,
}

impl Recorder {
    fn new(scenario: &'static Scenario, seed: u64, has_calls: bool) -> Self {
        let (mut rng, mut program) = (Rng::with_seed(seed), Program::default());
        (scenario.start)(&mut program);
        // Few methods make their calls familiar sooner.
        let first = seed as usize * 3;
        let some = (first..first + 3).map(|method| method % scenario.methods.len());
        let methods = if has_calls { some.collect() } else { (0..scenario.methods.len()).collect() };
        let rarity = if has_calls { scenario.rarity } else { rng.u32(4..40) };
        let (agent, bases, sent) = Default::default();
        Self { scenario, rng, program, agent, bases, methods, has_calls, rarity, sent }
    }

    fn send(&mut self, mut head: Value, is_base: bool) {
        head["seq"] = (self.sent.len() + 1).into();
        let (role, line) = self.agent.line(&self.program, head, is_base, &mut self.rng);
        let dump = self.bases.whole(0, role, line.clone()).unwrap();
        self.sent.push(Sent { name: format!("{}.json", self.sent.len()), role, line, dump });
    }

    fn call(&mut self, depth: usize) {
        let (name, pick, body) = self.scenario.methods[self.methods[self.rng.usize(..self.methods.len())]];
        let argument = pick(&mut self.program, &mut self.rng);
        let is_base = self.sent.is_empty() || depth == 0 && self.rng.u8(..30) == 0;
        let mut head = json!({"at": format!("Graph.{name}"), "event": "entry", "params": ["x"]});
        if self.has_calls {
            head["call"] = self.sent.len().into();
            (self.program.argument, head["roots"]) = (argument.clone(), json!({"x": argument}));
            self.send(head.clone(), is_base);
        }
        if self.has_calls && depth < 2 && self.rng.u8(..8) == 0 {
            self.call(depth + 1);
        }
        let result = body(&mut self.program, &argument);
        if self.rng.u32(..self.rarity) == 0 {
            (self.scenario.stray_write)(&mut self.program, &mut self.rng);
        }
        if !self.has_calls {
            return self.send(json!({"at": head["at"], "event": "exit"}), is_base);
        }
        head["event"] = if self.rng.u8(..12) == 0 { "throw" } else { "exit" }.into();
        (self.program.argument, head["roots"]) =
            (json!([argument, result]), json!({"x": argument, "result": result}));
        self.send(head, false);
        if depth == 0 && self.rng.u8(..30) == 0 {
            let sent = self.sent.last_mut().unwrap();
            (sent.role, sent.line) = (DumpRole::Base(0), sent.dump.clone());
            self.bases.whole(0, sent.role, sent.line.clone()).unwrap();
            self.agent.forget_garbage(&self.program);
        }
    }
}

fn live(seed: u64) -> Live {
    let live = Live::new(Limits::default()).eager();
    if seed.is_multiple_of(2) { live.with_all_views() } else { live }
}

/// Under some seeds the program has ended by itself, so what it still owes is a violation.
fn report(session: Session<'_>, mut outcomes: Vec<DumpOutcome>, seed: u64) -> Vec<String> {
    let end = ProgramEnd { saw_every_hit: seed % 3 == 1, ..ProgramEnd::default() };
    let summary = session.finish(Some(end), &mut outcomes);
    let rest = format!("{} {:?} {:?}", summed_up(&summary), summary.notes, summary.properties);
    outcomes
        .iter()
        .map(|outcome| format!("{} {:?}", shown(outcome), outcome.operations))
        .chain([rest])
        .collect()
}

/// Gives the routes of the hits, and how many of them failed.
fn compare_runs(verifier: &Verifier, sent: &[Sent], seed: u64) -> (Routes, usize) {
    let (mut by_change, mut whole, mut live) = (verifier.session(), verifier.session(), live(seed));
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for sent in sent {
        let flow = by_change.check_hits(&mut live, sent.hit(), false, &mut ours).unwrap();
        assert_eq!(flow, whole.check(sent.source(), &mut theirs), "seed {seed}");
    }
    let failures = theirs.iter().filter(|outcome| !outcome.verdict().conforms()).count();
    by_change.end_hits(&mut live);
    let (ours, theirs) = (report(by_change, ours, seed), report(whole, theirs, seed));
    assert_eq!(ours.len(), theirs.len(), "seed {seed}");
    ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs, "seed {seed}"));
    (live.routes(), failures)
}

/// A hook checks each group of hits in a session of its own.
fn compare_hooks(verifier: &Verifier, groups: &[&[Sent]], seed: u64) -> Routes {
    let (suites, mut live) = ([(); 2].map(|()| Suite::new(verifier)), live(seed).keeping_dumps());
    for group in groups {
        let [mut by_change, mut whole] = [0, 1].map(|side| verifier.hook_session(&suites[side]));
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for sent in *group {
            let _ = by_change.check_hits(&mut live, sent.hit(), group.len() > 2, &mut ours).unwrap();
            let _ = whole.check(sent.source(), &mut theirs);
        }
        let [verdict, expected] =
            [by_change.finish(None, &mut ours), whole.finish(None, &mut theirs)].map(|it| it.verdict());
        assert_eq!(verdict, expected, "seed {seed}, {}", group[0].name);
        let saved = live.take_dumps();
        if !verdict.conforms() {
            assert!(ours.iter().map(shown).eq(theirs.iter().map(shown)), "seed {seed}, {}", group[0].name);
            let read = |dump: &Vec<u8>| serde_json::from_slice::<Value>(dump).unwrap()["seq"].clone();
            assert!(
                saved.iter().map(read).eq(group.iter().map(|it| read(&it.dump))),
                "seed {seed}, {}",
                group[0].name
            );
        }
    }
    let [review, expected] = suites.map(|suite| suite.review(verifier).findings.to_string());
    assert_eq!(review, expected, "seed {seed}");
    live.routes()
}

/// The shares of the hits that needed no dump and no query of the whole state: in one session, and under a hook.
pub fn shares_in(scenario: &'static Scenario, spec: &str, mapping: &str, calls: usize) -> [f64; 2] {
    let verifier = verifier_of(spec, mapping, false);
    let (mut hits, mut failures, mut passed) = (0, 0, [0, 0]);
    for seed in seeds() {
        let mut recorder = Recorder::new(scenario, seed, !verifier.mapping().contracts().is_empty());
        let mut ends = vec![0];
        for _ in 0..calls {
            recorder.call(0);
            ends.push(recorder.sent.len());
        }
        let groups: Vec<_> = ends.windows(2).map(|pair| &recorder.sent[pair[0]..pair[1]]).collect();
        let (routes, failed) = compare_runs(&verifier, &recorder.sent, seed);
        let routes = [routes, compare_hooks(&verifier, &groups, seed)];
        println!("seed {seed}: {failed} failed, {routes:?}");
        passed = [0, 1].map(|side| passed[side] + routes[side].by_change + routes[side].unchanged);
        (hits, failures) = (hits + recorder.sent.len(), failures + failed);
    }
    assert!(failures > 0 || mapping.contains("[equal]"), "no hit failed");
    passed.map(|passed| passed as f64 / hits as f64)
}

fn shares(spec: &str, mapping: &str, calls: usize) -> [f64; 2] {
    shares_in(&GRAPH, spec, mapping, calls)
}

pub fn assert_at_least(shares: [f64; 2], least: [f64; 2]) {
    assert!(shares[0] >= least[0] && shares[1] >= least[1], "{shares:?}");
}

fn with_sigs(is_var: bool, rest: &str) -> String {
    let var = if is_var { "var" } else { "" };
    format!(
        "one sig Graph {{ var first: lone Node, var items: seq Int, var index: Key -> lone Node, var names: set String }}
        {var} sig Node {{ var key: Int, var next: lone Node, born: Int }}
        var sig Red in Node {{}}
        {var} sig Key {{}}
        {rest}"
    )
}

/// The last operation fits every step, so each of the others is reported exactly where it is true.
const OPERATIONS: &str = "
    pred rest { key' = key and next' = next and items' = items and Node' = Node }
    pred bump[n: Node] { key' = key ++ n -> plus[n.key, 1] }
    pred bumpByFrame[n: Node] { n.key' > n.key and all m: Node - n | m.key' = m.key }
    pred relink[n, m: Node] { next' = next ++ n -> m }
    pred paint[n: Node] { Red' = Red + n }
    pred push { some i: 0 + 1 + 2 | Graph.items' = Graph.items.add[i] }
    pred pop { some Graph.items and Graph.items' = Graph.items.butlast }
    pred grow { #Node' = plus[#Node, 1] }
    pred keepChain { Graph.first.*next in (Graph.first.*next)' }
    pred skipAhead { some n: Node | some n.next' and n.next' in n.next.^next }
    pred oneChange { one n: Node | n.key' != n.key }
    pred richer { (sum n: Node | n.key') > (sum n: Node | n.key) }
    pred reddenLarge { all n: Node | n.key > 1 implies n.key' > 1 and (n in Red implies after n in Red) }
    pred stay { Node in univ' }
    pred newName { some String' - String }
    pred put[k: Key, n: Node] { Graph.index' = Graph.index ++ k -> n }
    pred any { first' = first' }
    fact Steps { always (rest or push or pop or grow or keepChain or skipAhead or oneChange or richer or reddenLarge
        or stay or newName or (some n: Node | bump[n] or bumpByFrame[n] or paint[n] or (some m: Node | relink[n, m])
        or some k: Key | put[k, n]) or any) }
    fact Acyclic { always no n: Node | n in n.^next }";

#[test]
fn operations_are_named_as_the_monitor_names_them() {
    assert_at_least(shares(&with_sigs(true, OPERATIONS), "", 40), [0.3, 0.3]);
    // A node is here the same from step to step for as long as it has the same `born`.
    assert_at_least(shares(&with_sigs(false, OPERATIONS), "[equal]\nNode = [\"born\"]", 30), [0.2, 0.2]);
}

#[test]
fn invariants_and_step_formulas_through_their_violations() {
    let facts = "
        fact Start { no Graph.items or #Graph.items > 0 }
        fact Small { always all n: Node | n.key < 4 }
        fact Rising { always all n: Node & Node' | n.key' >= n.key }
        fact Lines { always { #Graph.items < 4 and Graph.items' != 0 -> 7 } always #String < 4 }
        fact Reds { always lone Red' - Red and always Red & Node' in Red' }
        fact Keyed { eventually some Graph.index }";
    assert_at_least(shares(&with_sigs(true, facts), "", 60), [0.2, 0.0]);
}

#[test]
fn an_object_that_leaves_keeps_its_obligations() {
    let facts =
        "fact Each { all n: Node | always (n.key < 3 and n.key' !in 9) } fact Few { always #Red < 3 }";
    assert_at_least(shares(&with_sigs(false, facts), "", 40), [0.02, 0.2]);
}

/// The share of a run's steps that needed no dump and no query of the whole state.
fn share_of_steps(spec: &str, mapping: &str, steps: usize) -> f64 {
    let (verifier, mut passed) = (verifier_of(spec, mapping, false), 0);
    for seed in seeds() {
        let mut recorder = Recorder::new(&GRAPH, seed, false);
        (0..steps).for_each(|_| recorder.call(0));
        let (routes, failed) = compare_runs(&verifier, &recorder.sent, seed);
        println!("seed {seed}: {failed} failed, {routes:?}");
        passed += routes.by_change + routes.unchanged;
    }
    passed as f64 / (seeds().count() * steps) as f64
}

const SERVED: &str = "fact Served { always all n: Node | n.key = 1 implies eventually n.key != 1 }";

#[test]
fn obligations_and_past_operators_follow_the_change() {
    let facts = "
        fact Painted { always all n: Node | n.key = 2 implies (n.key < 4 until n in Red) }
        fact Listed { always all i: Graph.items.elems | i = 3 implies eventually i !in Graph.items.elems }
        fact Emptied { always (#Graph.items > 3 implies eventually #Graph.items < 3) }
        fact Gradual { always all n: Node | n.key = 3 implies once n.key = 2 }
        fact Unmoved { always all n: Red | some n.next implies (some n.next) since (n !in Red or n.born < 7) }
        fact Few { always #Red < 5 }
        fact Slow { always all n: Node | n.key'' < plus[n.key, 3] }";
    assert!(share_of_steps(&with_sigs(true, &format!("{SERVED} {facts}")), "", 50) > 0.1);
}

#[test]
fn an_object_that_arrives_by_a_change_has_the_name_that_a_dump_gives_it() {
    let each = "fact Each { all n: Node | always (n.key = 1 implies eventually (n.key = 2 or n in Red)) }";
    assert!(share_of_steps(&with_sigs(false, each), "[key]\nNode = 'born'", 30) > 0.5);
    assert!(share_of_steps(&with_sigs(false, SERVED), "[equal]\nNode = ['born']", 30) > 0.5);
}

#[test]
fn a_run_with_debts_names_its_operations() {
    assert!(share_of_steps(&with_sigs(true, &format!("{SERVED} {OPERATIONS}")), "", 30) > 0.2);
}

#[test]
fn strings_and_keys_that_come_and_go_keep_their_past() {
    let facts = r#"
        fact Names { always all s: Graph.names | s = "e" implies once "a" in Graph.names }
        fact Back { always all s: Graph.names | eventually s !in Graph.names }
        fact Keys { always all k: Key | no Graph.index[k] or before once some Graph.index[k] or #Key < 5 }
        fact Dropped { always all k: Key | eventually k !in Key }
        fact Known { always all s: Graph.names | s = "d" implies "b" in String }"#;
    assert!(share_of_steps(&with_sigs(true, facts), "", 50) > 0.2);
}

#[test]
fn a_run_with_debts_has_its_calls_checked_too() {
    let rest = "fact Served { always all n: Node | n.key = 1 implies eventually n.key != 1 }
        pred step[g: Graph] { #(Red' - Red) = 0 and g.first' in Node + Node' }";
    let mapping = "[[contract]]\nat = 'Graph.*'\npred = 'step'";
    assert_at_least(shares(&with_sigs(true, rest), mapping, 20), [0.2, 0.0]);
}

fn contracts(extra: &str) -> String {
    let table = |(name, ..): &(&str, _, _)| {
        let bind = if *name == "bump" { "bind = { old = \"x.key\", new = \"x.key'\" }" } else { "" };
        format!("[[contract]]\nat = \"Graph.{name}\"\npred = \"{name}\"\n{bind}\n{extra}\n")
    };
    METHODS.iter().map(table).collect()
}

#[test]
fn contracts_with_primes() {
    let preds = "
        fact Acyclic { no n: Node | n in n.^next }
        pred small[g: Graph] { #g.items != 5 }
        pred same[g: Graph] { g.items' = g.items }
        pred bump[g: Graph, x: Node, old, new: Int] { key' = key ++ x -> new and new = plus[old, 1] }
        pred prepend[g: Graph, x: Node] { g.first' = x and x.next' = g.first and (g.first.*next)' = x + g.first.*next }
        pred shift[g: Graph] { g.first' = g.first.next and no g.first.next' and all n: Node - g.first | n.next' = n.next }
        pred push[g: Graph, x: Int] { g.items' = g.items.add[x] }
        pred pop[g: Graph, result: lone Int] { result = g.items.last and g.items' = g.items.butlast }
        pred put[g: Graph, x: Key, result: lone Node] { result = g.index[x] and g.index' = g.index ++ x -> g.first or no g.first }
        pred drop[g: Graph, x: Key] { g.index' = g.index - x -> Node and #Key' <= #Key }
        pred name[g: Graph, x: String] { g.names' - g.names in x and x in String' }
        pred paint[g: Graph, x: Node] { Red' = Red + x }
        pred cut[g: Graph, x: Node] { no x.next' and x.^next.key' = x.^next.key }
        pred fill[g: Graph, x: seq Int] { g.items' = x }
        pred look[g: Graph, x: lone Node] { key' = key and Node' = Node and x in Node }";
    let mapping = contracts("requires = \"small\"\nthrows = \"same\"");
    for is_var in [true, false] {
        assert_at_least(shares(&with_sigs(is_var, preds), &mapping, 50), [0.2, 0.1]);
    }
}

#[test]
fn a_call_that_outlasts_the_journal_is_judged_against_its_entry() {
    let spec = with_sigs(true, "pred look[g: Graph] { key' = key }");
    let verifier = verifier_of(&spec, "[[contract]]\nat = 'Graph.look'\npred = 'look'", false);
    let mut recorder = Recorder::new(&GRAPH, 0, true);
    for call in 0..6 {
        recorder.send(json!({"at": "Graph.look", "event": "entry", "call": call}), call == 0);
        if call == 5 {
            *recorder.program.field(5, "key") = 1.into();
            for round in 0..8 {
                *recorder.program.items(methods::ITEMS) = vec![round.into(); 60];
                recorder.program.items(methods::NAMES).splice(.., vec![json!(round.to_string()); 900]);
                recorder.send(json!({"at": "Graph.other", "event": "exit"}), false);
            }
        }
        recorder.send(json!({"at": "Graph.look", "event": "exit", "call": call}), false);
    }
    let (routes, failures) = compare_runs(&verifier, &recorder.sent, 0);
    assert!(failures == 1 && routes.unchanged >= 3, "{failures} {routes:?}");
}

#[test]
fn postconditions() {
    let spec = "
        open util/ordering[Key] as keys
        one sig Graph { first: lone Node, items: seq Int, index: Key -> lone Node, names: set String }
        sig Node { key: Int, next: lone Node }
        sig Red in Node {}
        sig Key {}
        pred bump[g: Graph, x: Node] { x.key > 0 }
        pred prepend[g: Graph, x: Node] { g.first = x and x !in x.^next }
        pred shift[g: Graph, old: lone Node] { no old.next and old !in g.first.*next and old in Node }
        pred push[g: Graph, x: Int] { g.items.last = x }
        pred pop[g: Graph, result: lone Int] { #g.items < 3 }
        pred put[g: Graph, x: Key] { g.index[x] = g.first and x in keys/first.*(keys/next) }
        pred drop[g: Graph, x: Key] { no g.index[x] and #Key < 4 }
        pred name[g: Graph, x: String] { x in g.names }
        pred paint[g: Graph, x: Node] { x in Red }
        pred cut[g: Graph, x: Node, old: lone Node] { no x.next and all n: old.*next | some n.key }
        pred fill[g: Graph, x: seq Int] { g.items = x }
        pred look[g: Graph, x: lone Node] { all n: Node | n.key < 3 }";
    let mapping = contracts("")
        .replace("bind = { old = \"x.key\", new = \"x.key'\" }", "")
        .replace("pred = \"shift\"", "pred = \"shift\"\nbind = { old = \"this.first\" }")
        .replace("pred = \"cut\"", "pred = \"cut\"\nbind = { old = \"x.next\", x = \"x\" }");
    assert_at_least(shares(spec, &mapping, 50), [0.2, 0.1]);
}

#[test]
fn contracts_with_two_atoms() {
    let spec = "
        sig Graph { first: lone Node, items: seq Int, index: Key -> lone Node, names: set String }
        sig Node { key: Int, next: lone Node }
        sig Red in Node {}
        sig Key {}
        pred bump[a, b: Node] { b.key = plus[a.key, 1] and b.next = a.next and a != b }
        pred prepend[a, b: Graph] { b.first.next = a.first and b.first !in a.first.*next }
        pred shift[a, b: Graph] { b.first != a.first and #Graph = 2 }
        pred push[a, b: Graph, x: Int] { b.items = a.items.add[x] }
        pred pop[a, b: Graph] { b.items = a.items.butlast }
        pred name[a, b: Graph, x: String] { b.names = x and a.names in String }
        pred put[a, b: Graph, x: Key] { b.index[x] = a.first and b.index.Node - a.index.Node in x }
        pred drop[a, b: Graph, x: Key] { b.index = a.index - x -> Node }
        pred paint[a, b: Node] { b in Red and #Red < 6 }
        pred cut[a, b: Node] { no b.next and lone next.a }
        pred fill[a, b: Int] { b >= a }
        pred look[a, b: lone Node] { a.key = b.key and rem[#Node, 4] != 1 }";
    let table = |(name, ..): &(&str, _, _)| {
        let object = match *name {
            "bump" | "paint" | "cut" | "look" => "x",
            "fill" => "this.first.key",
            _ => "this",
        };
        let bind = format!("{{ a = \"{object}\", b = \"{object}'\" }}");
        format!("[[contract]]\nat = 'Graph.{name}'\npred = '{name}'\nbind = {bind}\n")
    };
    assert_at_least(shares(spec, &METHODS.iter().map(table).collect::<String>(), 40), [0.45, 0.1]);
}
