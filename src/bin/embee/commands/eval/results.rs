//! The values of expressions, as text when each is known or as one JSON report at the end.

use std::io::Write;

use embee_report::printable;
use embee_session::Evaluation;
use embee_spec::Diagnostics;
use embee_state::{Answer, StateValue, Universe};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::exit::{Exit, Failure};
use crate::options::{PlainFormat, ReportOptions};
use crate::output::{self, Sink};

/// A terminal shows this many tuples of a value; a pipe or a file gets them all.
const TUPLES_ON_A_TERMINAL: usize = 200;

pub struct EvalResults {
    sink: Sink,
    format: PlainFormat,
    most_tuples: usize,
    entries: Vec<EvalEntry>,
    exit: Exit,
}

#[derive(Default, Serialize)]
struct EvalEntry {
    expr: String,
    /// Raw, since an integer may have any number of digits.
    value: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    undecided: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
struct EvalReport {
    results: Vec<EvalEntry>,
}

impl EvalResults {
    pub fn new(options: &ReportOptions) -> Result<Self, Failure> {
        let on_terminal = options.output.is_none() && std::io::IsTerminal::is_terminal(&std::io::stdout());
        Ok(Self {
            sink: options.sink()?,
            format: options.format,
            most_tuples: if on_terminal { TUPLES_ON_A_TERMINAL } else { usize::MAX },
            entries: Vec::new(),
            exit: Exit::Success,
        })
    }

    pub fn add(&mut self, text: &str, outcome: Result<Evaluation, Diagnostics>) -> Result<(), Failure> {
        let mut entry = EvalEntry { expr: text.to_owned(), ..EvalEntry::default() };
        match outcome {
            Err(errors) => {
                entry.error = errors.items.first().map(|error| error.message.clone());
                output::diagnostics(&errors);
                self.exit = Exit::BadInput;
            }
            Ok(Evaluation { answer, universe, warnings }) => {
                for warning in warnings.items.iter().chain(answer.as_ref().err()) {
                    output::diagnostic(warning, &warnings.sources);
                }
                match (answer, self.format) {
                    (Ok(answer), PlainFormat::Json) => entry.value = Some(as_json(&universe, &answer)?),
                    (Ok(answer), PlainFormat::Text) => {
                        self.line(&as_text(&universe, &answer, self.most_tuples))?
                    }
                    (Err(reason), _) => entry.undecided = Some(reason.message),
                }
            }
        }
        if entry.undecided.is_some() {
            self.exit = if self.exit == Exit::BadInput { self.exit } else { Exit::Undecided };
            self.line("undecided")?;
        }
        if self.format == PlainFormat::Json {
            self.entries.push(entry);
        }
        Ok(())
    }

    fn line(&mut self, text: &str) -> Result<(), Failure> {
        if self.format == PlainFormat::Text {
            writeln!(self.sink, "{}", printable(text))?;
            self.sink.flush()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Exit, Failure> {
        if self.format == PlainFormat::Json {
            serde_json::to_writer(&mut self.sink, &EvalReport { results: self.entries })?;
            writeln!(self.sink)?;
        }
        self.sink.finish()?;
        Ok(self.exit)
    }
}

fn as_json(universe: &Universe, answer: &Answer) -> serde_json::Result<Box<RawValue>> {
    match answer {
        Answer::Bool(truth) => to_raw_value(truth),
        Answer::Int(number) => RawValue::from_string(number.to_string()),
        Answer::Relation(relation) => {
            let mut tuples: Vec<Vec<String>> = Vec::with_capacity(relation.len());
            relation.for_each(|tuple| tuples.push(tuple.iter().map(|&value| universe.name(value)).collect()));
            to_raw_value(&tuples)
        }
    }
}

fn as_text(universe: &Universe, answer: &Answer, most_tuples: usize) -> String {
    let relation = match answer {
        Answer::Bool(truth) => return truth.to_string(),
        Answer::Int(number) => return number.to_string(),
        Answer::Relation(relation) if relation.is_empty() => return "none".to_owned(),
        Answer::Relation(relation) => relation,
    };
    let name = |&value: &StateValue| {
        universe.as_string(value).map_or_else(|| universe.name(value), |text| format!("{text:?}"))
    };
    let mut shown = Vec::new();
    relation.for_each(|tuple| {
        if shown.len() < most_tuples {
            shown.push(tuple.iter().map(name).collect::<Vec<_>>().join(" -> "));
        }
    });
    match relation.len() - shown.len() {
        0 if shown.len() == 1 => shown.concat(),
        0 => format!("{{{}}}", shown.join(", ")),
        more => format!("{{{}, and {more} more}}", shown.join(", ")),
    }
}
