//! Lines that take their step from a template, against the same lines mapped whole.

use std::collections::BTreeSet;
use std::sync::Arc;

use embee_engine::{CheckOptions, Checker, show};
use embee_heap::{Heap, Limits, Stencil};
use embee_mapping::{LineRecipe, LineValues, Mapped, Mapping};
use embee_spec::TypedSpec;
use embee_state::Relation;
use embee_testkit::seeds;
use fastrand::Rng;

use crate::{Ending, Monitor, MonitorStep, StepTemplate, is_monitored};

struct Learnt {
    stencil: Stencil,
    recipe: LineRecipe,
    template: StepTemplate,
    fixed_text: Vec<Vec<u8>>,
}

impl Learnt {
    fn new(line: &str, mapped: &Mapped, monitor: &mut Monitor) -> Option<Self> {
        let (stencil, mut fillings) = (Stencil::new(line.as_bytes(), &Limits::default())?, Vec::new());
        assert!(stencil.read(line.as_bytes(), &mut fillings), "{line}");
        let recipe = mapped.line_recipe(stencil.holes(), &fillings, monitor.can_vary_values())?;
        let fixed_text = recipe.fixed.iter().map(|&hole| fillings[hole].text.to_vec()).collect();
        Some(Self {
            template: monitor.template(mapped, &recipe.varying_fields())?,
            stencil,
            recipe,
            fixed_text,
        })
    }

    fn step(&self, line: &str, monitor: &mut Monitor) -> Option<MonitorStep> {
        let (mut fillings, mut values) = (Vec::new(), LineValues::default());
        let fits = self.stencil.read(line.as_bytes(), &mut fillings)
            && self.recipe.fixed.iter().map(|&hole| fillings[hole].text).eq(&self.fixed_text)
            && self.recipe.apply(&fillings, monitor.universe(), &mut values);
        fits.then(|| monitor.step_alike("line", &self.template, &values))?
    }
}

/// `#` is a small number, `@` a short string, and `*` a number that is new in each line. Any may be odd instead.
fn random_line(layouts: &[&str], step: usize, rng: &mut Rng) -> String {
    const ODD: [&str; 14] = [
        "null",
        "true",
        "-0",
        "2.0",
        "2.5",
        "1e1",
        "\"2\"",
        "\"2.50\"",
        "\"\"",
        "\"\\u0061\"",
        "\"A\"",
        "[1]",
        "[]",
        "{}",
    ];
    let mut line = String::new();
    for letter in layouts[rng.usize(..layouts.len())].chars() {
        match letter {
            '#' | '@' | '*' if rng.u8(..40) == 0 => line += ODD[rng.usize(..ODD.len())],
            '#' => line += &rng.u8(..6).to_string(),
            '@' => line += &format!("\"{}\"", rng.char('a'..='f')),
            '*' => line += &(100 + step).to_string(),
            other => line.push(other),
        }
    }
    line
}

fn state_by_names(monitor: &Monitor) -> Vec<BTreeSet<Vec<String>>> {
    let state = monitor.latest_state().unwrap();
    let named = |tuple: Vec<_>| tuple.into_iter().map(|value| state.universe.name(value)).collect();
    let tuples = |relation: &Relation| relation.tuples().into_iter().map(named).collect();
    state.sigs.iter().chain(&state.fields).map(tuples).collect()
}

fn broken(step: &MonitorStep) -> Vec<String> {
    step.findings
        .violations
        .iter()
        .map(|it| format!("{} {}", it.constraint, show::witness(&it.witness)))
        .collect()
}

/// Returns how many of sixty lines took the short way.
fn agree(spec: &Arc<TypedSpec>, mapping: &Mapping, layouts: &[&str], seed: u64) -> usize {
    let checker = Checker::new(Arc::clone(spec), CheckOptions::default());
    let [mut short, mut long] = [(); 2].map(|()| Monitor::new(spec, CheckOptions::default(), Ending::Open));
    let (mut rng, mut learnt, mut taken) = (Rng::with_seed(seed), Vec::<Learnt>::new(), 0);
    for step in 0..60 {
        let line = random_line(layouts, step, &mut rng);
        let context = format!("EMBEE_TEST_SEED={seed}, line {step}: {line}");
        let heap = Heap::from_bytes("line", line.as_bytes(), &Limits::default()).unwrap();
        let mapped = mapping.map(Arc::new(heap)).ok().filter(|mapped| {
            let is_alone = |index: usize| !is_monitored(spec, &spec.constraints[index]);
            checker.check_only(&mapped.observation(), is_alone).is_empty()
        });
        let by_template = learnt.iter().find_map(|form| form.step(&line, &mut short));
        let Some(mapped) = mapped else {
            assert!(by_template.is_none(), "a line that does not conform was taken; {context}");
            continue;
        };
        taken += usize::from(by_template.is_some());
        let actual = by_template.unwrap_or_else(|| {
            let step = short.step("line", &mapped);
            learnt.extend(Learnt::new(&line, &mapped, &mut short));
            step
        });
        assert_eq!(broken(&actual), broken(&long.step("line", &mapped)), "{context}");
        assert_eq!(state_by_names(&short), state_by_names(&long), "{context}");
    }
    let [short, long] = [short, long].map(|monitor| {
        let properties = monitor.finish().unwrap().properties;
        properties.into_iter().map(|it| (it.status, it.owed_count)).collect::<Vec<_>>()
    });
    assert_eq!(short, long, "EMBEE_TEST_SEED={seed}");
    taken
}

/// At least `percent` of the lines must take the short way.
fn check(spec: &str, toml: &str, layouts: &[&str], percent: usize) {
    let spec = Arc::new(embee_testkit::spec(spec));
    let mapping =
        Mapping::parse(Arc::clone(&spec), "map.toml", toml).unwrap_or_else(|error| panic!("{error}"));
    let taken: usize = seeds(4).map(|seed| agree(&spec, &mapping, layouts, seed)).sum();
    let lines = 60 * seeds(4).count();
    assert!(taken * 100 >= lines * percent, "only {taken} of {lines} lines took the short way");
}

#[test]
fn nested_members_lists_and_constraints_on_one_state() {
    check(
        "open embee/decimal
         var sig Data { var n: lone Int, var cost: lone Decimal }
         one sig Root { var op: String, var data: lone Data, var tags: set String } { data.n < 5 }
         fact F { always all x: Root.data.n | eventually (Root.op = \"a\" and Root.data.n = plus[x, 1]) }
         fact G { always all d: Data | d.n = 4 implies once d.n = 0 }",
        "",
        &[
            r#"{"op": @, "data": {"n": #, "cost": "1.25", "id": *}, "tags": [@]}"#,
            r#"{"op": @, "tags": [@, @], "meta": {"at": [*, #]}}"#,
            r#"{"op": @, "data": {"cost": *}, "tags": []}"#,
        ],
        60,
    );
}

#[test]
fn paths_functions_and_tests_in_the_mapping() {
    check(
        "enum Speed { Slow, Fast }
         one sig Root { var id, cents, either: lone Int, var who: lone String, var speed: Speed, var size: Int }
         fact F { always all x: Root.cents | eventually Root.id = x }",
        r#"[field]
           Root.id = "this.data.id"
           Root.cents = "mul[this.data.price, 100]"
           Root.either = "this.old + this.new"
           Root.who = "lower[concat[this.user, \"X\"]]"
           Root.speed = "this.millis > 130 => Slow else Fast"
           Root.size = "(#this.extra.raw/keys)""#,
        &[
            r#"{"data": {"id": *, "price": #}, "old": *, "user": @, "millis": *, "extra": [1]}"#,
            r#"{"data": {"id": #, "price": *}, "new": #, "user": @, "millis": *, "extra": {"k": 1}}"#,
        ],
        60,
    );
}

#[test]
fn strings_and_numbers_that_are_atoms() {
    check(
        "var sig User {}
         one sig Root { var from: User, var to: lone User, var n: Int }
         fact F { always all u: Root.to | eventually (Root.from = u and Root.n = 0) }
         fact G { always all u: Root.from | Root.n = 1 implies not before once (Root.to = u and Root.n = 2) }",
        "",
        &[r#"{"from": @, "to": @, "n": #}"#, r#"{"from": *, "n": #}"#, r#"{"from": @, "n": #}"#],
        60,
    );
}

const ORDERS: &str = "var sig Order { var state: Int }
    fact F { always all o: Order | o.state = 1 implies eventually o.state = 2 }
    fact G { always all o: Order | o.state = 3 implies not before once o.state = 4 }";

#[test]
fn objects_with_keys() {
    let whole_line = "[sig]\nOrder = \"Root\"\n[key]\nOrder = [\"shop\", \"id\"]";
    check(ORDERS, whole_line, &[r#"{"shop": @, "id": #, "state": #}"#], 75);
    let pairs = [
        r#"{"order": [{"id": #, "state": #}, {"id": #, "state": #}]}"#,
        r#"{"order": {"id": *, "state": #}}"#,
    ];
    check(ORDERS, "[sig]\nOrder = \"order\"\n[key]\nOrder = \"id\"", &pairs, 60);
}

#[test]
fn what_could_make_another_state_is_held_still() {
    let keyed = "[sig]\nOrder = \"order\"\n[key]\nOrder = \"id\"";
    let looked_up = format!("{ORDERS} one sig Root {{ var best: Order }}");
    check(&looked_up, keyed, &[r#"{"best": #, "order": [{"id": #, "state": #}, {"id": 1, "state": #}]}"#], 0);
    let nested = format!(
        "{ORDERS} var sig Part {{ var n: Int }} fact H {{ always all p: Part | eventually p.n = 0 }}"
    );
    check(&nested, keyed, &[r#"{"order": {"id": #, "state": #, "part": {"n": #}}}"#], 40);
    check(
        "var sig Item { var sku: disj Int } fact F { always some Item }",
        "[sig]\nItem = \"items\"",
        &[r#"{"items": [{"sku": #}, {"sku": #}]}"#],
        0,
    );
    check(
        "var sig Item { var sku: Int }  var sig Rare in Item {}  var sig Tag {}
         one sig Root { var items: set Item, var counts: String -> Int, var tag: Tag, var tags: set Tag }
         fact F { always some Item }",
        "[sig]\nItem = \"items\"",
        &[
            r#"{"items": [{"sku": #, "rare": true}, {"sku": #, "rare": false}], "counts": {"a": 1}, "tag": @, "tags": ["a"]}"#,
            r#"{"items": [{"sku": #, "rare": #}], "counts": {"a": #}, "tag": "b", "tags": []}"#,
        ],
        20,
    );
}
