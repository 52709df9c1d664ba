//! `embee infer`.

use std::path::PathBuf;
use std::sync::Arc;

use embee_heap::Document;
use serde_json::json;

use crate::exit::{Exit, Failure};
use crate::inputs;
use crate::options::{LimitOptions, PlainFormat};
use crate::output::{self, Sink};
use crate::progress::Progress;

/// Write a first specification that some dumps conform to
#[derive(clap::Args)]
#[command(after_help = "Example:\n  embee infer dumps/ -o list.als")]
pub struct Args {
    /// Files or folders of dumps, or - for standard input
    #[arg(required = true, value_name = "DUMP")]
    dumps: Vec<PathBuf>,

    /// Write to a new file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Replace the output file if it exists
    #[arg(long)]
    overwrite: bool,

    /// The specification itself, or JSON that also lists its facts
    #[arg(long, value_enum, default_value_t)]
    format: PlainFormat,

    #[command(flatten)]
    limits: LimitOptions,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        output::refuse_to_replace(self.output.as_deref(), self.overwrite)?;
        let sources: Vec<_> = embee_heap::inputs(&self.dumps, self.limits.for_dumps())
            .filter_map(inputs::source_or_note)
            .collect();
        let progress = Progress::start("inferring", Some(2 * sources.len() as u64));
        let load = |index: usize| {
            let (source, name) = (&sources[index], sources[index].name());
            progress.advance(1);
            match source.load().map_err(|error| error.to_string())? {
                Document::Heap(heap) => Ok((name.to_owned(), Arc::new(heap))),
                _ => Err(format!("{name} is a state of a model, which has its specification already")),
            }
        };
        let inferred = embee_infer::infer(sources.len(), &load).map_err(Failure::new)?;
        drop(progress);
        let fact = |fact: &embee_infer::Fact| json!({ "name": fact.name, "formula": fact.formula, "evidence": fact.evidence, "unit": fact.unit });
        let text = match self.format {
            PlainFormat::Text => inferred.text,
            PlainFormat::Json => format!(
                "{:#}\n",
                json!({ "embee": 1, "spec": inferred.text, "facts": inferred.facts.iter().map(fact).collect::<Vec<_>>() })
            ),
        };
        Sink::write_whole(self.output.as_deref(), text)?;
        Ok(Exit::Success)
    }
}
