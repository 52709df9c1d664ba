//! The options of the commands that search a scope, and why such a search gave no answer.

use std::path::{Path, PathBuf};

use embee_heap::JsonStyle;
use embee_search::{Instance, SatOptions};
use embee_spec::{Scope, TypedSpec};
use embee_state::{Deadline, Stop, xml};

use crate::exit::Failure;
use crate::options::{ReportOptions, TimeoutOption};
use crate::output::{self, Sink};

#[derive(clap::Args)]
pub struct SearchOptions {
    /// Write what is found to a file: Alloy's instance XML if it ends in .xml, or else a dump
    #[arg(long, value_name = "FILE")]
    pub instance: Option<PathBuf>,

    #[command(flatten)]
    pub report: ReportOptions,

    #[command(flatten)]
    pub limits: SearchLimits,
}

#[derive(clap::Args)]
pub struct SearchLimits {
    #[command(flatten)]
    timeout: TimeoutOption,

    /// The size of the largest Boolean formula to build; past it the answer is undecided
    #[arg(long, value_name = "N", default_value_t = SatOptions::DEFAULT_MAX_CIRCUIT)]
    max_circuit: usize,
}

impl SearchLimits {
    /// The time limit starts now.
    pub fn start(&self) -> SatOptions {
        SatOptions { max_circuit: self.max_circuit, deadline: Deadline::after(self.timeout.timeout) }
    }
}

impl SearchOptions {
    /// Writes the instance, if that was asked for.
    pub fn save(&self, spec: &TypedSpec, instance: Option<&Instance>, command: &str) -> Result<(), Failure> {
        match (&self.instance, instance) {
            (Some(path), Some(instance)) => {
                Sink::write_whole(Some(path), serialise(spec, instance, command, path)?)
            }
            (Some(path), None) => {
                output::note(format!("note: nothing was found, so {} was not written", path.display()));
                Ok(())
            }
            (None, _) => Ok(()),
        }
    }
}

fn serialise(spec: &TypedSpec, instance: &Instance, command: &str, path: &Path) -> Result<String, Failure> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml")) {
        return Ok(xml::write(spec, &instance.trace, command)?);
    }
    let states = &instance.trace.states;
    let layout = if states.len() == 1 { JsonStyle::ObjectPerLine } else { JsonStyle::OneLine };
    states.iter().map(|state| Ok(embee_search::to_heap(spec, state)?.to_json(layout))).collect()
}

#[derive(clap::Args)]
pub struct ScopeOption {
    /// The bounds of the search, as after `for` in Alloy: "5", or "4 but exactly 2 Key, 6 Int" [default: 3]
    #[arg(long, value_name = "TEXT")]
    scope: Option<String>,
}

impl ScopeOption {
    pub fn parse(&self, spec: &mut TypedSpec) -> Result<Scope, Failure> {
        Ok(self.scope.as_ref().map(|text| spec.parse_scope(text)).transpose()?.unwrap_or_default())
    }
}

/// Why there is no answer, in one line. An error in the specification is a failure instead.
pub fn reason(spec: &TypedSpec, stop: &Stop) -> Result<String, Failure> {
    match stop {
        Stop::Timeout => Ok("the time limit was reached".to_owned()),
        Stop::Error(error) => Err(Failure::at((**error).clone(), &spec.sources)),
        Stop::Undecided(reason) | Stop::NeedsSolver(reason) => {
            let place =
                reason.labels.first().map(|label| format!(" ({})", spec.sources.position(label.span)));
            let help: String = reason.help.iter().flat_map(|help| ["; ", help]).collect();
            Ok(format!("{}{}{help}", reason.message, place.unwrap_or_default()))
        }
    }
}
