//! Diagrams and their indexes against plain sets of pairs.

use std::collections::BTreeSet;

use embee_spec::ExprId;
use embee_state::{StateValue, Universe};
use embee_testkit::seeds;
use fastrand::Rng;

use crate::diagram::{Diagram, Diagrams, Rank, ValueId, ValueIds};
use crate::indexes::{IndexSettings, Indexes, NamedSet, SetName};

const X: Rank = 2;
const Y: Rank = 3;

type Pairs = BTreeSet<[ValueId; 2]>;

fn listed(diagrams: &Diagrams, set: Diagram, ranks: &[Rank]) -> Vec<Vec<ValueId>> {
    diagrams.rows(set, ranks, usize::MAX).unwrap().iter().map(|row| row.to_vec()).collect()
}

fn column(pairs: &Pairs, column: usize, other: ValueId) -> Vec<Vec<ValueId>> {
    pairs.iter().filter(|pair| pair[1 - column] == other).map(|pair| vec![pair[column]]).collect()
}

/// Changes one of the sets and its model in the same way.
fn change(
    rng: &mut Rng,
    limits: [ValueId; 2],
    diagrams: &mut Diagrams,
    sets: &mut [Diagram; 2],
    models: &mut [Pairs; 2],
) {
    let ([x, y], one) = (limits.map(|limit| rng.u32(..limit)), rng.usize(..2));
    let (set, other, other_model) = (sets[one], sets[1 - one], models[1 - one].clone());
    let model = &mut models[one];
    sets[one] = match rng.u8(..40) {
        0 => {
            model.retain(|pair| pair[1] != y);
            diagrams.merge(set, &[(Y, y)], Diagram::TRUE, false).unwrap()
        }
        1 => {
            model.extend(&other_model);
            diagrams.or(set, other).unwrap()
        }
        2 => {
            model.retain(|pair| !other_model.contains(pair));
            diagrams.and(set, !other).unwrap()
        }
        3..=5 => {
            model.extend(other_model.iter().map(|pair| [x, pair[1]]));
            let seconds = diagrams.exists(other, X).unwrap();
            diagrams.merge(set, &[(X, x)], seconds, true).unwrap()
        }
        6..=12 => {
            model.remove(&[x, y]);
            diagrams.with(set, &[(X, x), (Y, y)], false)
        }
        _ => {
            model.insert([x, y]);
            diagrams.with(set, &[(X, x), (Y, y)], true)
        }
    };
}

#[test]
fn every_operation_agrees_with_a_set_of_pairs() {
    let universe = Universe::named(Vec::new());
    // The order of the values is not that of their ids.
    let value = |id: ValueId| StateValue::index(id * 37 % 307);
    let mut ids = ValueIds::default();
    (0..300).for_each(|id| assert_eq!(ids.intern(value(id)), id));
    for seed in seeds(12) {
        let mut rng = Rng::with_seed(seed);
        let limits = [[300, 4], [4, 300], [18, 18]][seed as usize % 3];
        let (mut diagrams, mut indexes) = (Diagrams::default(), Indexes::default());
        let (mut sets, mut models) = ([Diagram::FALSE; 2], [Pairs::new(), Pairs::new()]);
        for steps in 0..150 {
            change(&mut rng, limits, &mut diagrams, &mut sets, &mut models);
            if rng.u8(..10) == 0 {
                diagrams.collect(sets.iter_mut().chain(indexes.diagrams()).collect());
            }
            let (rows, model, y) = (sets[0], &models[0], rng.u32(..limits[1]));
            assert!(listed(&diagrams, rows, &[X, Y]).iter().eq(model), "EMBEE_TEST_SEED={seed}");
            assert_eq!(sets[0] == sets[1], models[0] == models[1], "EMBEE_TEST_SEED={seed}");

            let named = NamedSet { name: SetName::Table(0), rows, ranks: &[X, Y] };
            let settings = IndexSettings { first_rank: X, steps };
            let slice = indexes.slice(&mut diagrams, named, &[(Y, Some(y))], settings).unwrap();
            let firsts = column(model, 0, y);
            assert_eq!(listed(&diagrams, slice, &[X]), firsts, "EMBEE_TEST_SEED={seed}");
            assert_eq!(diagrams.given(rows, Y, Some(y)).unwrap(), slice, "equal sets are one node");
            assert_eq!(diagrams.count(slice, X).unwrap(), Some(firsts.len() as u32));
            assert_eq!(diagrams.count(!slice, X).unwrap(), None);

            let name = (ExprId(0), Default::default());
            let extremes = indexes.extremes(&mut diagrams, name, (slice, X), (&ids, &universe)).unwrap();
            let values = || firsts.iter().map(|row| value(row[0]));
            assert_eq!(extremes.map(|ends| ends.map(value).into()), values().min().zip(values().max()));
        }
    }
}
