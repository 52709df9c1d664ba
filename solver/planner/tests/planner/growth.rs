//! Each fact of each structure takes about four times the steps on four times the objects. The steps
//! are recorded, so that a change of plan shows what it costs.
//!
//! `EMBEE_TEST_SCALE` multiplies the sizes. With `--nocapture` the steps and times are printed, and
//! with `EMBEE_TEST_PLAN` set to a fact's name, its plan.

use std::sync::Arc;
use std::time::{Duration, Instant};

use embee_planner::Planner;
use embee_state::Deadline;
use fastrand::Rng;

use crate::worlds::WORLDS;

const SIZE: usize = 250;
/// Leaves room for a logarithm, and none for a square.
const MAX_GROWTH: u64 = 7;
/// A plan that changes with the size may grow faster, while it stays under this many steps an object.
const FEW_STEPS: u64 = 24;

fn grows_linearly(name: &str) {
    let world = WORLDS.iter().find(|world| world.name == name).expect("a world of this name");
    let spec = Arc::new(world.spec());
    let planner = Planner::new(spec.clone());
    let size = SIZE * std::env::var("EMBEE_TEST_SCALE").map_or(1, |scale| scale.parse().expect("a number"));
    let states = [size, size * 4].map(|size| world.state(&spec, size, &mut Rng::with_seed(1)));
    let (mut faults, mut steps) = (Vec::new(), String::new());
    for constraint in &spec.constraints {
        let session =
            |at: usize| planner.session(&states[at], Deadline::after(Some(Duration::from_secs(120))));
        let small = session(0).check(constraint.formula);
        let started = Instant::now();
        let large = session(1).check(constraint.formula);
        println!(
            "{name:10} {:28} {:>10} {:>10} {:>8.1?}",
            constraint.name,
            small.steps,
            large.steps,
            started.elapsed()
        );
        steps += &format!("{:28} {:>6} {:>6}\n", constraint.name, small.steps, large.steps);
        let is_linear = large.steps <= (small.steps * MAX_GROWTH).max(size as u64 * 4 * FEW_STEPS);
        let is_wanted = std::env::var("EMBEE_TEST_PLAN").is_ok_and(|wanted| wanted == constraint.name);
        if !is_linear || is_wanted || small.holds != Ok(true) || large.holds != Ok(true) {
            let plan = session(0).check_with_plan(constraint.formula).plan.unwrap_or_default();
            faults.push(format!(
                "{}: {:?}, {} then {} steps\n{plan}",
                constraint.name, large.holds, small.steps, large.steps
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    if size == SIZE {
        insta::assert_snapshot!(name, steps);
    }
}

macro_rules! worlds {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            grows_linearly(stringify!($name));
        }
    )*};
}

worlds!(one_list many_lists bushy_tree deep_tree dag shop sequence hash_table union_find skip_list);
