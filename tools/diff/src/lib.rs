//! Whether two runs can be told apart through a specification.
//!
//! They agree if they are equally long, and one renaming of objects, the same at every step, makes
//! their states and their results equal.

mod comparison;
mod fact;
mod isomorphism;
mod nearest;
mod observe;
mod unmapped;

use std::sync::Arc;

use embee_contracts::call;
use embee_heap::Heap;
use embee_mapping::Mapped;
use embee_session::States;
use embee_spec::Diagnostics;
use embee_state::Deadline;

pub use comparison::Difference;
use comparison::{RunComparison, StepResult};

pub struct ComparedRun<'a, Dumps> {
    /// The caller reviews them once the runs agree.
    pub states: &'a States<'a>,
    /// Each with the name that reports give it.
    pub dumps: Dumps,
}

#[derive(Clone, Debug)]
pub struct ComparedDump {
    pub name: String,
    /// The call that it was taken in, with its arguments and its result.
    pub call: Option<String>,
}

#[derive(Clone, Debug)]
pub struct DiffOutcome {
    /// The steps that were compared. A run that has ended has no dump.
    pub steps: Vec<[Option<ComparedDump>; 2]>,
    pub ending: DiffEnding,
}

#[derive(Clone, Debug)]
pub enum DiffEnding {
    Agree,
    /// The steps separate the runs, and no shorter prefix does.
    Differ(Difference),
    Undecided(String),
}

/// Both mappings must be of one specification. Reads no further than the step that separates the runs.
pub fn compare<E: From<Diagnostics>>(
    mut runs: [ComparedRun<'_, impl Iterator<Item = Result<(String, Arc<Heap>), E>>>; 2],
    deadline: Deadline,
    mut on_step: impl FnMut(),
) -> Result<DiffOutcome, E> {
    let (mut comparison, mut steps) =
        (RunComparison::new(runs[0].states.verifier().spec().clone()), Vec::new());
    let ending = loop {
        let [first, second] = runs.each_mut().map(|run| {
            let Some((name, heap)) = run.dumps.next().transpose()? else { return Ok(None) };
            let mapped = run.states.map(heap, deadline).map_err(|errors| in_dump(errors, &name))?;

            Ok::<_, E>(Some((ComparedDump { name, call: call_line(&mapped) }, mapped)))
        });
        let ((first_dump, first), (second_dump, second)) = (first?.unzip(), second?.unzip());
        let step = match (&first, &second) {
            (None, None) => {
                break comparison
                    .doubt()
                    .map_or(DiffEnding::Agree, |why| DiffEnding::Undecided(why.to_owned()));
            }
            (Some(first), Some(second)) => comparison.step([first, second], deadline),
            _ => StepResult::Different(Difference::default()),
        };
        steps.push([first_dump, second_dump]);
        match step {
            StepResult::Same => on_step(),
            StepResult::Different(difference) => break DiffEnding::Differ(difference),
            StepResult::Undecided(reason) => break DiffEnding::Undecided(reason),
        }
    };
    Ok(DiffOutcome { steps, ending })
}

fn in_dump(mut errors: Diagnostics, name: &str) -> Diagnostics {
    errors.items.iter_mut().for_each(|error| error.message = format!("{name}: {}", error.message));
    errors
}

fn call_line(mapped: &Mapped) -> Option<String> {
    let call = call::describe(mapped.heap.metadata().at.as_deref()?, mapped, |_| true);
    Some(
        call::outcome(mapped, |_| true)
            .map_or(call.clone(), |(verb, value)| format!("{call} {verb} {value}")),
    )
}
