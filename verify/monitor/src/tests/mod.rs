//! The monitor on states written by hand or at random. An atom's name is its identity.

mod agreement;
mod changes;
mod data;
mod diagrams;
mod lines;
mod pace;
mod verdicts;

use std::sync::Arc;

use embee_engine::{CheckOptions, FoundViolation};
use embee_spec::TypedSpec;
use embee_state::{Relation, State, StateValue, Universe};

use crate::run::{MonitorRun, Slack};
use crate::{Conclusion, Ending, MonitorStep, PropertyStatus};

struct Outcome {
    steps: Vec<MonitorStep>,
    conclusion: Conclusion,
}

impl Outcome {
    /// With the step at which each became certain; the end counts as one more.
    fn violations(&self) -> Vec<(usize, &FoundViolation)> {
        let findings = self.steps.iter().map(|step| &step.findings).chain([&self.conclusion.findings]);
        findings
            .enumerate()
            .flat_map(|(step, found)| found.violations.iter().map(move |violation| (step, violation)))
            .collect()
    }

    fn status(&self, name: &str) -> Option<PropertyStatus> {
        self.conclusion
            .properties
            .iter()
            .find(|property| property.constraint == name)
            .map(|property| property.status)
    }
}

fn monitored<'a>(
    spec: &TypedSpec,
    states: impl IntoIterator<Item = &'a State>,
    options: CheckOptions,
    ending: Ending,
) -> Outcome {
    let mut run = MonitorRun::new(spec, options, ending);
    // Short runs must put obligations to sleep and free what no longer matters, as long ones do.
    run.slack = Slack { awake: 0, nodes: 0, ids: 0, strings: 0, tuples: 0, ..Slack::default() };
    let steps = states.into_iter().enumerate().map(|(step, state)| feed(&mut run, step, state)).collect();
    Outcome { steps, conclusion: run.finish().unwrap() }
}

/// As a dump does, it shows the monitor only the atoms that the state holds.
fn feed(run: &mut MonitorRun<String>, step: usize, state: &State) -> MonitorStep {
    let mut atoms: Vec<_> = state.sigs.iter().chain(&state.fields).flat_map(Relation::cells).collect();
    atoms.retain(|value| value.as_atom().is_some());
    atoms.sort_unstable();
    atoms.dedup();
    let names: Vec<_> = atoms.iter().map(|&atom| state.universe.name(atom)).collect();
    let universe = Arc::new(Universe::named(names.clone()));
    let value = |value: StateValue| match (atoms.binary_search(&value), state.universe.as_integer(value)) {
        (Ok(atom), _) => StateValue::atom(atom as u32),
        (_, Some(number)) => universe.integer(&number),
        _ => universe.string(&state.universe.as_string(value).unwrap()),
    };
    let relation = |relation: &Relation| {
        Relation::from_cells(relation.arity(), relation.cells().into_iter().map(value).collect())
    };
    let dump = State {
        sigs: state.sigs.iter().map(relation).collect(),
        fields: state.fields.iter().map(relation).collect(),
        strings: relation(&state.strings),
        universe: universe.clone(),
        ..state.clone()
    };
    let frame = run.frame(&format!("dump {step}"), &dump, |atom| names[atom as usize].clone(), &[]);
    run.push(frame)
}
