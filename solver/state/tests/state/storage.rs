use std::collections::BTreeSet;
use std::sync::Arc;

use embee_state::{Relation, StateValue, Strings, Universe, Unpacked};
use embee_testkit::{in_random_layout, seeds, spec, trace};
use num_bigint::BigInt;

#[test]
fn values_unpack_and_sort_as_stated() {
    let edge = 1 << 61;
    let smalls = [-edge, -1, 0, edge - 1];
    for number in smalls {
        assert_eq!(StateValue::small(number).map(StateValue::unpack), Some(Unpacked::Small(number)));
    }
    assert_eq!((StateValue::small(edge), StateValue::small(-edge - 1)), (None, None));
    assert_eq!(StateValue::small(7), Some(StateValue::index(7)));
    let big = Universe::named(Vec::new()).integer(&edge.into());
    let atoms = [StateValue::atom(0), StateValue::atom(u32::MAX)];
    let all = [
        &atoms[..],
        &smalls.map(|n| StateValue::small(n).unwrap()),
        &[big, StateValue::text(0), StateValue::EMPTY],
    ]
    .concat();
    assert!(all.is_sorted_by(|a, b| a < b));
    assert_eq!(all.iter().filter(|value| value.is_integer()).count(), 5);
    assert_eq!(all.iter().filter_map(|value| value.as_atom()).count(), 2);
}

struct OneString;

impl Strings for OneString {
    fn count(&self) -> u32 {
        1
    }

    fn get(&self, _: u32) -> &str {
        "known"
    }

    fn find(&self, text: &str) -> Option<u32> {
        (text == "known").then_some(0)
    }
}

#[test]
fn equal_strings_and_integers_get_equal_values() {
    let universe = Universe::new(Arc::new(vec!["Node#1".to_owned()]), Some(Arc::new(OneString)));
    let huge = BigInt::from(1) << 80;
    let values =
        || [universe.string("known"), universe.string("later"), universe.integer(&huge), StateValue::atom(0)];
    assert_eq!(values(), values());
    assert_eq!(
        values().map(|value| universe.name(value)),
        ["\"known\"", "\"later\"", &huge.to_string(), "Node#1"]
    );
    assert_eq!((universe.find_atom("Node#1"), universe.find_atom("Node#2")), (Some(0), None));
}

#[test]
fn every_layout_holds_the_same_tuples() {
    for seed in seeds(500) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let arity = rng.usize(1..=3);
        let tuple =
            |rng: &mut fastrand::Rng| (0..arity).map(|_| StateValue::atom(rng.u32(..5))).collect::<Vec<_>>();
        let tuples: Vec<_> = (0..rng.usize(..8)).map(|_| tuple(&mut rng)).collect();
        let plain = Relation::from_tuples(arity, &tuples);
        let relation = in_random_layout(&plain, 6, &mut rng);
        let expected = BTreeSet::from_iter(tuples);
        assert_eq!(relation.tuples(), Vec::from_iter(expected.clone()), "seed {seed}");
        assert_eq!((relation.len(), &relation), (expected.len(), &plain), "seed {seed}");
        for probe in (0..20).map(|_| tuple(&mut rng)) {
            assert_eq!(relation.contains(&probe), expected.contains(&probe), "seed {seed}");
        }
    }
}

#[test]
fn a_trace_repeats_its_loop() {
    let spec = spec("var sig A {}  var sig B in A {}");
    let trace = trace(&spec, &["A =", "A = a", "A = a b"], 1);
    assert_eq!((0..6).map(|step| trace.at(step).scope(&spec)).collect::<Vec<_>>(), [0, 1, 2, 1, 2, 1]);
}
