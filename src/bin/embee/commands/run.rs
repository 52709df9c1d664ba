//! `embee run`.

use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use embee_capture::{Outcome, Run};

use embee_heap::{Input, Limits, Source};
use embee_session::{Feed, ProgramEnd};

use crate::capturing::{self, CaptureOptions};
use crate::checking::CheckingOptions;
use crate::exit::{Exit, Failure};
use crate::interrupt;

/// Run a program, and check its states while it runs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  embee run list.als --break List.add -- java -cp out List
  embee run graph.als --break checkpoint --keep dumps/ -- python3 main.py

The program keeps its own input and output, so write a JSON report with --output.
--timeout applies to the check of each dump.")]
pub struct Args {
    #[command(flatten)]
    checking: CheckingOptions,

    /// Keep the dumps in this folder
    #[arg(long, value_name = "DIR", help_heading = "Capture")]
    keep: Option<PathBuf>,

    #[command(flatten, next_help_heading = "Capture")]
    capture: CaptureOptions,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let verifier = self.checking.verifier(None)?;
        verifier.require_checkable_run()?;
        let request = self.capture.request(Some(verifier.mapping()), self.keep.as_deref())?;
        let mut reporter = self.checking.reporter(&verifier, self.capture.account)?;
        let (mut session, started) = (verifier.session(), Instant::now());
        let (run, stop, _guard) = capturing::start(&request)?;
        let (ended, end) = mpsc::channel();
        let dumps = Dumps { run: Some(run), limits: self.checking.limits.for_dumps(), started, ended };
        let checked = reporter.check_all(&mut session, Feed::new(dumps), None);
        stop.stop();
        let end = end.recv();
        interrupt::wait_if_interrupted();
        checked?;
        let (outcome, capture_time) = end.map_err(|_| Failure::new("the capture ended without a result"))?;
        let program = ProgramEnd {
            exit: outcome.exit.map(embee_capture::Exit::code),
            saw_every_hit: outcome.saw_every_hit,
            errors: outcome.errors.iter().map(ToString::to_string).collect(),
            account: capturing::account(&outcome),
            capture_time,
        };
        reporter.finish(session, Some(program))
    }
}

/// Sends the run's outcome when it is dropped, at the program's end or before.
struct Dumps {
    run: Option<Run>,
    limits: Limits,
    started: Instant,
    ended: Sender<(Outcome, Duration)>,
}

impl Iterator for Dumps {
    type Item = Input;

    fn next(&mut self) -> Option<Input> {
        let dump = self.run.as_mut()?.next()?;
        Some(Input::Source(Source::from_bytes(dump.file.display().to_string(), dump.bytes, self.limits)))
    }
}

impl Drop for Dumps {
    fn drop(&mut self) {
        if let Some(run) = self.run.take() {
            let _ = self.ended.send((run.finish(), self.started.elapsed()));
        }
    }
}
