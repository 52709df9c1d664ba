//! `embee capture`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use embee_capture::CaptureOutcome;
use embee_mapping::Mapping;

use crate::exit::{Exit, Failure};
use crate::options::{MappingOption, load_spec};
use crate::{
    capturing::{CaptureOptions, account, start},
    interrupt, output,
};

const EXAMPLES: &str = "\
Examples:
  embee capture --break Playlist.remove -o dumps -- java -cp out Playlist
  embee capture --break 'Cache.*' --every 100 -o dumps -- python3 -m pytest
  embee capture --break queue.c:42 --spec queue.als -o dumps -- ./queue
  embee capture --break Cache.put --max-hits 5 -o dumps --attach localhost:5005";

/// Run a program and write a dump at each hit of a breakpoint
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("mapping", |mapping| mapping.requires("spec")))]
pub struct Args {
    /// The folder for the dumps
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    /// Capture what this specification's mapping needs: library internals, lengths and contracts
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,

    #[command(flatten)]
    mapping: MappingOption,

    /// Print how long the capture took
    #[arg(long)]
    timings: bool,

    #[command(flatten)]
    capture: CaptureOptions,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let mapping = self.spec.as_deref().map(|spec| self.load_mapping(spec)).transpose()?;
        let request = self.capture.request(mapping.as_ref(), Some(&self.output))?;
        let started = Instant::now();
        // There is no progress bar: the program owns the terminal.
        let (mut run, _, _guard) = start(&request)?;
        let dumps = run.by_ref().count();
        let outcome = run.finish();
        interrupt::wait_if_interrupted();
        embee_report::account_lines(&account(&outcome), self.capture.account)
            .into_iter()
            .for_each(output::note);
        if dumps > 0 {
            let plural = if dumps == 1 { "" } else { "s" };
            output::note(format_args!("wrote {dumps} dump{plural} to {}", self.output.display()));
        }
        if self.timings {
            output::note(format_args!("capture: {:.1} ms", started.elapsed().as_secs_f64() * 1e3));
        }
        Ok(conclude(&outcome))
    }

    fn load_mapping(&self, spec: &Path) -> Result<Mapping, Failure> {
        Ok(Mapping::load(Arc::new(load_spec(spec)?), self.mapping.path(spec).as_deref())?)
    }
}

fn conclude(outcome: &CaptureOutcome) -> Exit {
    for hits in &outcome.hits {
        tracing::info!("{}: {} hit(s), {} dump(s)", hits.breakpoint, hits.hits, hits.dumps);
    }
    let failed = outcome.exit.filter(|exit| exit.code() != 0).map(|exit| format!("the program {exit}"));
    let errors: Vec<_> = failed.into_iter().chain(outcome.errors.iter().map(ToString::to_string)).collect();
    for error in &errors {
        crate::output::failure(&Failure::new(error));
    }
    if errors.is_empty() { Exit::Success } else { Exit::BadInput }
}
