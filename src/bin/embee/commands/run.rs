//! `embee run`.

use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use embee_capture::{Outcome, Run};
use embee_engine::{Summary, Verdict};
use embee_heap::{Input, Limits, Source};
use embee_session::Feed;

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
        let pipeline = self.checking.pipeline(None)?;
        let request = self.capture.request(Some(pipeline.mapping()), self.keep.as_deref())?;
        let mut reporter = self.checking.reporter(pipeline.spec(), &[])?;
        let (mut batch, started) = (pipeline.batch(), Instant::now());
        let (run, stop, _guard) = capturing::start(&request)?;
        let (ended, end) = mpsc::channel();
        let dumps = Dumps { run: Some(run), limits: self.checking.limits.for_dumps(), started, ended };
        let checked = reporter.check_all(&mut batch, Feed::new(dumps), None);
        stop.stop();
        let end = end.recv();
        interrupt::wait_if_interrupted();
        checked?;
        let mut summary = reporter.close(batch)?;
        let (outcome, capture_time) = end.map_err(|_| Failure::new("the capture ended without a result"))?;
        summary.capture_time = capture_time;
        add_outcome(&mut summary, &outcome);
        reporter.finish(&summary)
    }
}

/// A program that fails does not hide a violation, which may well be the cause.
fn add_outcome(summary: &mut Summary, outcome: &Outcome) {
    summary.program_exit = outcome.exit.map(embee_capture::Exit::code).filter(|_| !summary.stopped_early);
    summary
        .errors
        .splice(..0, outcome.errors.iter().filter(|_| !summary.stopped_early).map(ToString::to_string));
    let failed = summary.program_exit.is_some_and(|code| code != 0);
    if !summary.errors.is_empty() || failed && summary.verdict != Verdict::Violation {
        summary.verdict = Verdict::Error;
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
