//! On real structures, a recheck decides every constraint, and its work hardly grows with the size.

use embee_reference::Reference;
use embee_spec::FieldId;
use embee_state::{Deadline, Evaluator, Part, Trace};

use crate::workloads::{WORKLOADS, Workload, World};

fn steps_for_each_operation(workload: &Workload, objects: usize) -> u64 {
    const OPERATIONS: u64 = 200;
    let (mut world, mut operation) = workload.start(objects);
    for _ in 0..OPERATIONS {
        operation(&mut world);
        let names: Vec<_> =
            world.incremental.recheck().into_iter().map(|at| &world.spec.constraints[at].name).collect();
        assert!(names.is_empty(), "{}, {}: {names:?} in doubt", workload.name, workload.operation);
    }
    world.incremental.steps() / OPERATIONS
}

#[test]
fn the_work_follows_the_change() {
    for workload in WORKLOADS {
        let [small, large] = [200, 6400].map(|objects| steps_for_each_operation(workload, objects));
        assert!(
            large <= 3 * small + 50,
            "{}, {}: {small} and {large} steps",
            workload.name,
            workload.operation
        );
    }
}

/// Rechecks, and gives the number of constraints that the reference evaluator finds violated.
fn compare(world: &mut World) -> usize {
    let in_doubt = world.incremental.recheck();
    let trace = Trace::from(world.incremental.state().clone());
    let reference = Reference::new(&world.spec, &trace, 0, Deadline::NONE);
    let mut violations = 0;
    for (at, constraint) in world.spec.constraints.iter().enumerate() {
        if reference.holds(constraint.formula, &[]).unwrap() {
            world.incremental.confirm(at);
        } else {
            assert!(in_doubt.contains(&at), "missed a violation of {}", constraint.name);
            violations += 1;
        }
    }
    violations
}

#[test]
fn a_fault_between_operations_is_in_doubt_until_it_is_mended() {
    for workload in WORKLOADS {
        let ((mut world, mut operation), mut violations) = (workload.start(30), 0);
        for round in embee_testkit::seeds(12) {
            for _ in 0..20 {
                operation(&mut world);
                world.incremental.recheck();
            }
            assert_eq!(compare(&mut world), 0, "{}, {}", workload.name, workload.operation);
            let part = Part::Field(FieldId((round % world.spec.fields.len() as u64) as u32));
            let tuples = world.incremental.state()[part].tuples();
            let [right, other] = [(); 2].map(|()| tuples[world.rng.usize(..tuples.len())].clone());
            let wrong = [&right[..right.len() - 1], &other[right.len() - 1..]].concat();
            if !tuples.contains(&wrong) {
                for (old, new) in [(&right, &wrong), (&wrong, &right)] {
                    world.incremental.remove(part, old);
                    world.incremental.insert(part, new);
                    violations += compare(&mut world);
                }
            }
        }
        assert!(violations > 0, "{}, {}", workload.name, workload.operation);
    }
}
