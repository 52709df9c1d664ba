//! The work on one input that needs no other input, and so can be done on any thread.

use std::sync::Arc;
use std::time::Instant;

use embee_engine::Coverage;
use embee_heap::Heap;
use embee_spec::Diagnostics;
use embee_state::Deadline;

use crate::input::InputContent;
use crate::{DumpOrigin, DumpOutcome, LoadedState, Suite, Verifier, program};

/// How much of a program's states a session sees.
#[derive(Clone)]
pub enum SessionScope<'a> {
    All(Arc<Coverage>),
    /// One dump that the user picked. It need not be a call under contract.
    OneDump,
    /// One state or one call, out of a test suite's many.
    Hook(&'a Suite),
}

/// An input after all the work that needs no other input.
pub enum Prepared {
    Dump(Box<DumpOutcome>, Option<Arc<LoadedState>>),
    /// No state of a program can be checked against this specification.
    Refused(Box<DumpOutcome>),
    /// It is left unchecked by the exemption at this position.
    Exempt(usize),
    /// A file that is a whole run, with its name and index. Its steps are still to be checked.
    Trace(String, usize, Vec<Heap>),
}

pub fn prepare(
    verifier: &Verifier,
    scope: &SessionScope<'_>,
    index: usize,
    name: &str,
    read: impl FnOnce() -> Result<InputContent, Diagnostics>,
) -> Prepared {
    let started = Instant::now();
    let mut outcome = Box::new(DumpOutcome::new(name, index));
    let content = read();
    outcome.timing.read = started.elapsed();
    if let Ok(InputContent::Heap(heap)) = &content {
        (outcome.objects, outcome.origin) = (heap.object_count() as usize, DumpOrigin::of(heap.metadata()));
        if let Err(refusal) = verifier.require_checkable() {
            outcome.error = Some(refusal);
            return Prepared::Refused(outcome);
        }
        if let Some(position) = verifier.exemption_of(&outcome.origin) {
            return Prepared::Exempt(position);
        }
    }
    // Mapping, checking, explaining and coverage share one time limit.
    let deadline = verifier.checker.deadline();
    let loaded = match content {
        Ok(InputContent::Trace(heaps)) => return Prepared::Trace(name.to_owned(), index, heaps),
        content => content.and_then(|content| verifier.interpret(name, content, deadline)),
    };
    outcome.timing.map = started.elapsed() - outcome.timing.read;
    match loaded {
        Ok(loaded) => {
            check_alone(verifier, scope, &loaded, deadline, &mut outcome);
            let timing = &mut outcome.timing;
            timing.encode = outcome.findings.formula.map(|formula| formula.encode).unwrap_or_default();
            timing.check = started.elapsed().saturating_sub(timing.read + timing.map + timing.encode);
            Prepared::Dump(outcome, Some(Arc::new(loaded)))
        }
        Err(error) => {
            outcome.error = Some(error);
            Prepared::Dump(outcome, None)
        }
    }
}

fn check_alone(
    verifier: &Verifier,
    scope: &SessionScope<'_>,
    loaded: &LoadedState,
    deadline: Deadline,
    outcome: &mut DumpOutcome,
) {
    let states = &loaded.observation.trace.states;
    outcome.scope = states.iter().map(|state| state.scope(verifier.spec())).max().unwrap_or(0);
    outcome.findings = verifier.check_alone(loaded, deadline);
    match scope {
        SessionScope::All(coverage) => coverage.observe_until(&loaded.observation, deadline),
        SessionScope::Hook(suite) => {
            suite.note_state();
            suite.coverage.observe_until(&loaded.observation, deadline);
        }
        SessionScope::OneDump => {}
    }
    match &loaded.mapped {
        Some(mapped) => {
            program::describe_objects(verifier.mapping(), mapped, &mut outcome.findings.violations)
        }
        None => outcome.objects = states[0].universe.atom_count() as usize,
    }
}
