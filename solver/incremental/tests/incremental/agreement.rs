//! No violation is missed, and most constraints that hold are shown to.

use embee_spec::TypedSpec;
use embee_state::{Integers, State};
use embee_testkit::aimed::{MODEL, at_the_rules, written_out};
use embee_testkit::{CaseOptions, cases, random_trace, seeds};
use fastrand::Rng;

use crate::oracle::{Tally, follow};

fn exact(atoms: usize) -> CaseOptions {
    CaseOptions { integers: Some(Integers::Exact), atoms, probes: 8, ..CaseOptions::default() }
}

fn random_state(spec: &TypedSpec, seed: u64, atoms: usize) -> State {
    random_trace(spec, &mut Rng::with_seed(seed), &exact(atoms)).states.remove(0)
}

fn ask(model: &TypedSpec, state: &State, question: &str, seed: u64, changes: usize, tally: &mut Tally) {
    let (mut spec, text) = (model.clone(), written_out(question.trim_start_matches("? ")));
    let expr = spec.parse_expr("question", &text, &[]).unwrap_or_else(|errors| panic!("{errors}"));
    follow(&spec, state, &[(&text, expr)], seed, changes, tally);
}

#[test]
fn random_specifications() {
    let mut tally = Tally::default();
    for case in cases(40, &exact(5)) {
        let questions: Vec<_> = case.probes.iter().map(|probe| (&*probe.text, probe.expr)).collect();
        follow(&case.spec, case.state(), &questions, case.seed, 16, &mut tally);
    }
    tally.expect_at_least(50);
}

#[test]
fn bit_widths_and_strays() {
    let mut tally = Tally::default();
    for case in cases(
        16,
        &CaseOptions { strays: true, higher_order: true, probes: 4, atoms: 4, ..CaseOptions::default() },
    ) {
        let questions: Vec<_> = case.probes.iter().map(|probe| (&*probe.text, probe.expr)).collect();
        follow(&case.spec, case.state(), &questions, case.seed, 8, &mut tally);
    }
    tally.expect_at_least(10);
}

#[test]
fn nested_closures_comparisons_and_aggregates() {
    let (mut tally, mut model) = (Tally::default(), MODEL.clone());
    model.constraints.clear();
    for seed in seeds(80) {
        ask(&model, &random_state(&model, seed, 6), &at_the_rules(seed), seed, 16, &mut tally);
    }
    tally.expect_at_least(40);
}

const GRAPHS: &str = "
sig Node { succ, back: lone Node, links: set Node, key: Int, gap: lone Int, marks: set Int, group: lone Group }
sig Marked in Node {}
sig Group { head: lone Node, roots: set Node, edges: Node -> lone Node, items: seq Node, size: Int }";

/// `$R` stands for an edge relation, and `$C` for a closure of one.
const ABOUT_GRAPHS: &[&str] = &[
    "no n: Node | n in n.^$R",
    "all g: Group | no iden & ^(g.edges)",
    "where x in x.^(succ + ~succ)",
    "value sum y: Node | y.back in x.$C and some y.back => y.key else 0",
    "value #{ y: Node | y.key in x.marks and y.key != x.gap }",
    "{ g: Group, n: Node | n in g.items[rem[n.key, g.size]].$C }",
    "where some y: Marked - x | rem[y.key, 3] = div[x.gap, 3] or x.gap = y.key >> 1",
    "where some Marked implies (all y: x.links | y.gap != x.key)",
    "Group.head.$C",
    "head.$C",
    "{ g: Group, n: Node | n in g.roots.$C }",
    "{ g: Group, n: Node | n in g.head.*(g.edges) }",
    "{ g: Group, n: Node | g.head in n.$C }",
    "where some x.$C & Marked",
    "where one g: Group | x in g.head.$C",
    "{ g: Group, n: Int | n = #g.head.$C }",
    "value #(x.$C & Marked)",
    "value #($C.x)",
    "value sum y: x.succ.$C | y.key",
    "value sum y: x.$C, m: y.marks | m",
    "value max[x.$C.gap]",
    "value min[x.links.$C.marks]",
    "where all y: x.succ.$C | y.key < x.key",
    "where all y: x.$C | y.gap = x.gap",
    "where all y: x.$C, m: y.marks | m > x.gap and m != x.key",
    "where some y: x.$C | no y.gap",
    "where x.back in x.succ.$C",
    "{ a, b: Marked | a.back !in b.back.$C }",
    "all a, b: Marked | #a.$C = #b.$C",
    "value #{ y: Node | y.gap = x.gap }",
    "value sum y: Node | y.group = x.group => y.key else 0",
    "where no y: Node | y.group = x.group and y.key > x.key",
    "where some y: Marked | plus[y.key, 1] = x.key",
    "where all y: Marked | y.group = x.group",
    "{ g: Group, k: Int | k = max[group.g.key] }",
    "{ g: Group, i: g.items.inds | g.items[div[minus[i, 1], 2]].key <= g.items[i].key }",
    "{ g: Group, i: g.items.inds | some g.items[plus[mul[i, 2], 1]] & Marked }",
    "{ g: Group, n: Node | n = g.items.last or n in g.items.rest.elems }",
    "{ g: Group | all i: Int | 0 <= i and i < g.size implies some g.items[i] }",
    "{ g: Group | all k: Node.key | lone g.roots & key.k }",
    "where pred/totalOrder[x.*succ, x, x.*succ <: succ]",
];

/// These states are larger and live longer, so that views meet long histories.
#[test]
fn views_of_graphs_and_groups() {
    let (mut tally, mut model) = (Tally::default(), embee_testkit::spec(GRAPHS));
    model.constraints.clear();
    for seed in seeds(2 * ABOUT_GRAPHS.len()) {
        let mut rng = Rng::with_seed(seed);
        let edges =
            ["succ", "succ", "(~succ)", "links", "(succ + back)", "(succ - Marked -> Node)"][rng.usize(..6)];
        let question = ABOUT_GRAPHS[seed as usize % ABOUT_GRAPHS.len()];
        let question = question.replace("$C", if rng.bool() { "^$R" } else { "*$R" }).replace("$R", edges);
        ask(&model, &random_state(&model, seed, 10), &question, seed, 40, &mut tally);
    }
    tally.expect_at_least(70);
}

const ORDERS: &str = "open embee/time open embee/string
sig Order {
  total: Decimal, tip: lone Decimal, rates: set Decimal, created: Instant, shipped: lone Instant,
  email: String, note: lone String, parent: lone Order
}";

const ABOUT_ORDERS: &[&str] = &[
    "sum o: Order | mul[o.total, 0.5]",
    "{ a: Order | (sum b: Order | b.parent = a => round[b.total, 1] else 0) > a.tip }",
    "{ a: Order | (sum b: a.*parent | b.total) <= a.rates }",
    "{ a: Order | all b: a.^parent | b.shipped < a.created }",
    "{ a: Order | all b: Order | b.note <= a.email }",
    "{ a: Order | no b: Order - a | lower[a.email] = lower[b.note] }",
    "{ a: Order | some a.shipped implies elapsed[a.created, a.shipped] <= hours[0.5] }",
    "{ a: Order | shift[a.created, 0.5] in Order.shipped or startsWith[a.parent.email, a.note] }",
    "{ a: Order | length[concat[a.email, \"x\"]] > 1 and matches[parent.a.email, \"[ab]\"] }",
    "max[Order.rates] + min[Order.shipped] + max[Order.email]",
    "{ a: Order | a.total = max[a.*parent.total] }",
    "String - Order.email",
    "all a: Order | some a.parent implies elapsed[a.created, a.parent.shipped] < days[99999]",
    "all a: Order | no a.parent or quot[1, a.parent.total, 2] < 100",
    "(sum a: Order.parent | length[a.note]) < 100",
    "all a: Order, b: a.^parent | length[b.note] <= plus[length[a.email], 5]",
    "all a: Order | lower[parent.a.email] != \"z\"",
];

#[test]
fn decimals_times_and_strings() {
    let (mut tally, model) = (Tally::default(), embee_testkit::spec(ORDERS));
    for seed in seeds(4 * ABOUT_ORDERS.len()) {
        let question = ABOUT_ORDERS[seed as usize % ABOUT_ORDERS.len()];
        ask(&model, &random_state(&model, seed, 7), question, seed, 30, &mut tally);
    }
    tally.expect_at_least(70);
}
