//! The `run` and `check` commands of a specification.

use std::io;

use embee_sat::Statistics;
use embee_spec::{Command, CommandKind, Constraint, Diagnostic, Spec};
use embee_state::Stop;

use crate::finder::{Finder, Query};
use crate::{Instance, Settings, Sizes};

pub struct Solved {
    /// For a `check`, an instance is a counterexample.
    pub instance: Result<Option<Instance>, Stop>,
    /// If nothing in the scope satisfies the specification itself: a minimal set of its constraints, by position, that conflict.
    pub conflict: Vec<usize>,
    pub scope: String,
    /// Summed over every formula that was made.
    pub statistics: Statistics,
}

impl Solved {
    /// Whether the outcome is not the expected one. Without `expect`, that is only a counterexample.
    pub fn fails(&self, command: &Command) -> bool {
        let expected = command.expect.or((command.kind == CommandKind::Check).then_some(false));
        matches!((&self.instance, expected), (Ok(instance), Some(expected)) if instance.is_some() != expected)
    }
}

/// Fails if the command's scope is not a valid one.
pub fn solve(spec: &Spec, command: &Command, settings: Settings<'_>) -> Result<Solved, Diagnostic> {
    if let Some(reason) = &command.scope.unsupported {
        let (instance, scope) = (Err(Stop::Undecided(Box::new(reason.clone()))), "none".to_owned());
        return Ok(Solved { instance, conflict: Vec::new(), scope, statistics: Statistics::default() });
    }
    let sizes = Sizes::derive(spec, &command.scope)?;
    let scope = sizes.describe(spec);
    let (mut conflict, mut statistics) = (Vec::new(), Statistics::default());
    let constraints: Vec<&Constraint> = spec.constraints.iter().collect();
    let query = Query { constraints: &constraints, goal: Some(command.goal), smallest: false };
    let instance = Finder::new(spec, sizes, &[command.goal], settings).and_then(|finder| {
        let instance = finder.find(query);
        // The answer stands whether or not there is time to explain it.
        if matches!(instance, Ok(None)) && matches!(finder.is_satisfiable(&constraints), Ok(false)) {
            conflict = finder.conflict(&constraints).unwrap_or_default();
        }
        statistics = finder.statistics.get();
        instance
    });
    Ok(Solved { instance, conflict, scope, statistics })
}

/// Writes a formula in DIMACS form that is satisfiable exactly when the command has an instance.
pub fn write_dimacs(
    spec: &Spec,
    command: &Command,
    settings: Settings<'_>,
    out: &mut dyn io::Write,
) -> Result<(), Stop> {
    let fault = |diagnostic| Stop::Error(Box::new(diagnostic));
    let sizes = Sizes::derive(spec, &command.scope).map_err(fault)?;
    let constraints: Vec<&Constraint> = spec.constraints.iter().collect();
    let query = Query { constraints: &constraints, goal: Some(command.goal), smallest: false };
    let written = Finder::new(spec, sizes, &[command.goal], settings)?.write_dimacs(query, out)?;
    written.map_err(|error| fault(Diagnostic::error(error.to_string()).at(command.span, "")))
}
