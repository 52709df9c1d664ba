//! `embee infer`.

use std::path::{Path, PathBuf};

use embee_infer::Inferred;

use crate::exit::{Exit, Failure};
use crate::options::{LimitOptions, PlainFormat};
use crate::output::{self, Sink};
use crate::progress::Progress;
use crate::{files, inputs};

/// Write a first specification that some dumps conform to
#[derive(clap::Args)]
#[command(after_help = "Example:\n  embee infer dumps/ -o list.als")]
pub struct Args {
    /// Files or folders of dumps, or - for standard input
    #[arg(required = true, value_name = "DUMP")]
    dumps: Vec<PathBuf>,

    /// Write to a new file instead of standard output, and a mapping beside it if one is needed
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
        files::will_read_dumps(&self.dumps)?;
        self.output.iter().try_for_each(|path| files::may_write(path))?;
        let sources: Vec<_> =
            files::dumps(&self.dumps, self.limits.for_dumps()).filter_map(inputs::source_or_note).collect();
        let progress = Progress::start("inferring", Some(2 * sources.len() as u64));
        let load = |index: usize| {
            progress.advance(1);
            embee_session::heaps_of(&sources[index]).map_err(Failure::from)
        };
        let inferred = embee_infer::infer(sources.len(), &load)?;
        drop(progress);
        let text = match self.format {
            PlainFormat::Text if inferred.mapping.is_empty() => inferred.text,
            PlainFormat::Text => self.with_mapping(inferred)?,
            PlainFormat::Json => format!("{:#}\n", embee_report::tools::infer::to_json(&inferred)),
        };
        Sink::write_whole(self.output.as_deref(), text)?;
        Ok(Exit::Success)
    }

    /// Writes the mapping beside the specification, or else puts it in a comment. Gives the specification.
    fn with_mapping(&self, Inferred { text, mapping, .. }: Inferred) -> Result<String, Failure> {
        let Some(spec) = self.output.as_deref().filter(|&path| path != Path::new("-")) else {
            output::note(
                "note: the specification needs the mapping in its last comment; -o FILE writes both",
            );
            let lines: String = mapping.lines().flat_map(|line| ["// ", line, "\n"]).collect();
            return Ok(format!(
                "{text}\n// Save this beside the specification, under its name with .toml:\n{lines}"
            ));
        };
        let path = spec.with_extension("toml");
        output::refuse_to_replace(Some(&path), self.overwrite)?;
        Sink::write_whole(Some(&path), mapping)?;
        output::note(format_args!("wrote the mapping to {}", path.display()));
        Ok(text)
    }
}
