//! Random heaps under random declarations.

use fastrand::Rng;

use crate::support::{dump, mapping, tuples};

const OBJECTS: u32 = 6;
const DECLARATIONS: [&str; 10] = [
    "lone A",
    "set A",
    "lone (A + Int + String)",
    "set Open",
    "seq A",
    "seq Open",
    "A -> A",
    "Open -> lone Open",
    "Color",
    "Open -> Open -> univ",
];

fn value(random: &mut Rng, depth: u32) -> String {
    let items = |random: &mut Rng, item: fn(&mut Rng, u32) -> String| {
        (0..random.u32(..3)).map(|_| item(random, depth + 1)).collect::<Vec<_>>().join(",")
    };
    match random.u32(..if depth < 2 { 12 } else { 8 }) {
        0..=3 => format!("@{}", random.u32(1..=OBJECTS)),
        4 => "null".to_owned(),
        5 => random.u32(..3).to_string(),
        6 | 7 => {
            random.choice([r#""red""#, r#""x""#, "0.5", "true", r#"{"invalid": "0x1"}"#]).unwrap().to_owned()
        }
        8 | 9 => format!("[{}]", items(random, value)),
        10 => format!(r#"{{"set": [{}]}}"#, items(random, value)),
        _ => {
            let entry =
                |random: &mut Rng, depth| format!("[{},{}]", value(random, depth), value(random, depth));
            format!(r#"{{"map": [{}]}}"#, items(random, entry))
        }
    }
}

/// A field's name takes the column-wise shortcuts, and an expression goes through the planner.
#[test]
fn a_name_and_the_expression_for_it_give_one_state() {
    let scale: u64 = std::env::var("EMBEE_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    let mut mapped_count = 0;
    for declaration in DECLARATIONS {
        let spec =
            format!("enum Color {{ Red }} sig Open {{}} sig A {{ f: {declaration} }} sig B extends A {{}}");
        let mappings = ["", "field.A.f = 'this.f'"].map(|line| mapping(&spec, line));
        for seed in 0..50 * scale {
            let mut random = Rng::with_seed(seed);
            let object = |id| match random.u32(..if id == 0 { 2 } else { 4 }) {
                kind @ 0..2 => format!(r#"{} {{"f": {}}}"#, ["A", "B"][kind as usize], value(&mut random, 0)),
                2 => format!("list = [{}]", value(&mut random, 1)),
                _ => "Other {}".to_owned(),
            };
            let heap = dump(&(0..OBJECTS).map(object).collect::<Vec<_>>().join(";"));
            let [by_name, by_expression] = mappings.each_ref().map(|mapping| {
                let mapped = mapping.map(heap.clone()).map_err(|error| error.items[0].message.clone())?;
                let defects: Vec<_> = mapped.defects.iter().map(|defect| defect.message.clone()).collect();
                Ok::<_, String>((
                    ["A.f", "Open"].map(|name| tuples(mapping.spec(), &mapped.state, name)),
                    defects,
                ))
            });
            assert_eq!(by_name, by_expression, "seed {seed}, f: {declaration}");
            mapped_count += u64::from(by_name.is_ok());
        }
    }
    assert!(mapped_count > 400 * scale, "too many heaps were refused: {mapped_count} were not");
}
