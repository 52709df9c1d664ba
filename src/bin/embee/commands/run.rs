//! `embee run`.

use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use embee_capture::{CaptureOutcome, CaptureRequest, CaptureRun, Dump};
use embee_session::{Feed, Hit, Live, ProgramEnd, Session};

use crate::capturing::{self, CaptureOptions};
use crate::checking::CheckingOptions;
use crate::exit::{Exit, Failure};
use crate::interrupt;
use crate::pace::RunPace;
use crate::reporter::Reporter;

/// Run a program, and check its states while it runs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  embee run list.als --break List.add -- java -cp out List
  embee run graph.als --break checkpoint --keep dumps/ -- python3 main.py

With no specification, it does each [[run]] table of the nearest embee.toml.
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
        let request = CaptureRequest { yields_changes: true, ..request };
        let mut reporter = self.checking.reporter(&verifier, self.capture.account)?;
        let (mut session, started) = (verifier.session(), Instant::now());
        let (run, stop, _guard) = capturing::start(&request)?;
        let (ended, end) = mpsc::channel();
        let dumps = RunDumps { run: Some(run), started, ended };
        let live = Live::new(self.checking.limits.for_dumps());
        let checked = check_all(&mut session, live, Feed::of_hits(dumps), &mut reporter);
        stop.stop();
        let end = end.recv();
        interrupt::wait_if_interrupted();
        checked?;
        let (outcome, capture_time) = end.map_err(|_| Failure::new("the capture ended without a result"))?;
        let program = ProgramEnd {
            exit: outcome.exit.map(embee_capture::ProgramExit::code),
            saw_every_hit: outcome.saw_every_hit,
            errors: outcome.errors.iter().map(ToString::to_string).collect(),
            account: capturing::account(&outcome),
            capture_time,
        };
        reporter.finish(session, Some(program))
    }
}

/// Reports each hit as soon as it is checked. The program waits while the feed is full.
fn check_all(
    session: &mut Session<'_>,
    mut live: Live,
    feed: Feed<Hit>,
    reporter: &mut Reporter,
) -> Result<(), Failure> {
    let (mut outcomes, mut pace) = (Vec::new(), RunPace::start());
    for hits in feed.flat_map(in_batches) {
        let flow = session.check_hits(&mut live, hits, false, &mut outcomes);
        for outcome in outcomes.drain(..) {
            pace.add(&outcome);
            reporter.add(&outcome)?;
        }
        if flow.map_err(embee_capture::CaptureError::from)?.is_break() {
            break;
        }
        pace.tell();
    }
    session.end_hits(&mut live);
    pace.finish(live.routes());
    Ok(())
}

/// A long queue is reported as it is checked, and its outcomes stay in the processor's cache.
fn in_batches(hits: Vec<Hit>) -> impl Iterator<Item = Vec<Hit>> {
    let mut hits = hits.into_iter();
    std::iter::from_fn(move || Some(hits.by_ref().take(256).collect()).filter(|it: &Vec<_>| !it.is_empty()))
}

/// Sends the run's outcome when it is dropped, at the program's end or before.
struct RunDumps {
    run: Option<CaptureRun>,
    started: Instant,
    ended: Sender<(CaptureOutcome, Duration)>,
}

impl Iterator for RunDumps {
    type Item = Hit;

    fn next(&mut self) -> Option<Hit> {
        let Dump { file, process, role, bytes, forgotten, .. } = self.run.as_mut()?.next()?;
        let name = file.into_os_string().into_string().unwrap_or_else(|name| name.display().to_string());
        Some(Hit { name, process, role, bytes, forgotten })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.run.as_ref().map_or((0, None), Iterator::size_hint)
    }
}

impl Drop for RunDumps {
    fn drop(&mut self) {
        if let Some(run) = self.run.take() {
            let _ = self.ended.send((run.finish(), self.started.elapsed()));
        }
    }
}
