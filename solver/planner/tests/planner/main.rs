//! The planner against the reference evaluator, and its step counts as states grow.

mod agreement;
mod chains;
mod growth;
mod guesses;
mod limits;
mod plans;
mod questions;
mod sessions;
mod values;
mod worlds;

use std::sync::Arc;

use embee_planner::{Planner, PlannerOptions, Rule};
use embee_spec::TypedSpec;

/// The default, the bulk forms forced, and both of those without one rule, which the seed picks.
fn planners(spec: &TypedSpec, seed: u64) -> Vec<Planner> {
    let (spec, rule) = (Arc::new(spec.clone()), Rule::ALL[seed as usize % Rule::ALL.len()]);
    let (plain, forced) = (PlannerOptions::default(), PlannerOptions::default().forcing_bulk());
    let options = [plain, forced, if seed.is_multiple_of(5) { plain } else { forced }.without(rule)];
    options.map(|options| Planner::with_options(spec.clone(), options)).into()
}
