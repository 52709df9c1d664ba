//! Temporal properties of event logs, beside the Python script that a user would write.

mod logs;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::process::Command;

use serde::Serialize;

use crate::fit::geometric_mean;
use crate::process::{Measured, ProcessEnding};
use crate::table::{self, figure};
use crate::{PerfError, PerfResults, Setup};

macro_rules! embedded {
    ($($path:literal),*) => { [$(($path, include_str!(concat!("../../events/", $path)))),*] };
}

const FILES: [(&str, &str); 9] = embedded![
    "by_hand.py",
    "access.als",
    "deadline.als",
    "deadlock.als",
    "fifo.als",
    "file.als",
    "jobs.als",
    "locks.als",
    "race.als"
];
const LOG: &str = "log.jsonl";
/// The script for `race` takes quadratic time, so no script is run on a longer log.
const MAX_SCRIPT_EVENTS: usize = 200_000;

#[derive(Serialize)]
struct EventsRow {
    workload: &'static str,
    events: usize,
    embee: Option<LogTiming>,
    /// Absent if there is none for this log, if it ran out of time or memory, or if there is no Python.
    script: Option<LogTiming>,
    /// Embee's time, divided by its time on this workload's log of the size before.
    growth: Option<f64>,
}

#[derive(Clone, Copy, Serialize)]
struct LogTiming {
    seconds: f64,
    peak_mb: f64,
    /// It named the last event as the first at fault.
    is_right: bool,
}

impl EventsRow {
    fn ratio(&self) -> Option<f64> {
        Some(self.embee?.seconds / self.script?.seconds)
    }

    fn is_wrong(&self) -> bool {
        self.embee.iter().chain(&self.script).any(|timing| !timing.is_right)
    }
}

/// No names means all workloads.
pub(crate) fn run(setup: &Setup<'_>, sizes: &[usize], wanted: &[String]) -> Result<PerfResults, PerfError> {
    let names = logs::WORKLOADS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(PerfError::UnknownWorkload {
            name: unknown.clone(),
            known: names.map(str::to_owned).to_vec(),
        });
    }
    for (name, text) in FILES {
        std::fs::write(setup.scratch.join(name), text).map_err(PerfError::io("write", name))?;
    }
    let mut workloads = logs::WORKLOADS.to_vec();
    workloads.retain(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name));
    let mut rows: Vec<EventsRow> = Vec::new();
    for &(workload, make) in &workloads {
        for &size in sizes {
            (setup.progress)(&format!("{workload} at {size}"), workloads.len() * sizes.len());
            let events = write_log(setup, size, make).map_err(PerfError::io("write", LOG))?;
            let (spec, blame) = (format!("{workload}.als"), format!("is false in {LOG}:{events}\n"));
            let embee = time(setup, Command::new(&setup.embee).args(["check", &spec, LOG]), |out| {
                out.contains(&blame)
            });
            let script = (workload != logs::JOBS && events <= MAX_SCRIPT_EVENTS).then(|| {
                let is_right = |out: &str| out.trim() == events.to_string();
                time(setup, Command::new("python3").args(["-B", "by_hand.py", workload, LOG]), is_right)
            });
            let before = rows.last().filter(|row| row.workload == workload).and_then(|row| row.embee);
            let growth = embee.zip(before).map(|(now, before)| now.seconds / before.seconds);
            rows.push(EventsRow { workload, events, embee, script: script.flatten(), growth });
        }
    }
    let (report, json) = (report(&rows), format!("{}\n", serde_json::json!({ "embee": 1, "events": rows })));
    let files = vec![("report.md".to_owned(), report.clone()), ("results.json".to_owned(), json.clone())];
    Ok(PerfResults { report, json, files, has_wrong_answer: rows.iter().any(EventsRow::is_wrong) })
}

/// Returns the number of events.
fn write_log(setup: &Setup<'_>, size: usize, make: logs::Maker) -> io::Result<usize> {
    let mut file = BufWriter::new(File::create(setup.scratch.join(LOG))?);
    let (mut events, mut fault) = (0, None);
    make(size, &mut |members| {
        events += 1;
        fault = fault.take().or_else(|| writeln!(file, "{{{members}}}").err());
    });
    fault.map_or_else(|| file.flush(), Err).map(|()| events)
}

/// The quickest of the repeats. `None` unless they all ran to their end.
fn time(setup: &Setup<'_>, command: &mut Command, is_right: impl Fn(&str) -> bool) -> Option<LogTiming> {
    command.current_dir(&setup.scratch);
    let has_ended = |run: &Measured| matches!(run.ending, ProcessEnding::Exited(_));
    let runs = (0..setup.repeats.max(1)).map(|_| setup.runner.measure(command).ok().filter(has_ended));
    let best = runs.collect::<Option<Vec<_>>>()?.into_iter().min_by_key(|run| run.time)?;
    let peak_mb = best.peak_bytes as f64 / f64::from(1 << 20);
    Some(LogTiming { seconds: best.time.as_secs_f64(), peak_mb, is_right: is_right(&best.stdout) })
}

fn report(rows: &[EventsRow]) -> String {
    let cells = |row: &EventsRow| {
        let timings = [row.embee, row.script]
            .into_iter()
            .flat_map(|it| [it.map(|it| it.seconds), it.map(|it| it.peak_mb)]);
        let name = format!("{}{}", row.workload, if row.is_wrong() { " (wrong answer)" } else { "" });
        [name, row.events.to_string()]
            .into_iter()
            .chain(timings.chain([row.ratio(), row.growth]).map(figure))
            .collect()
    };
    let headings = ["Workload", "Events", "Embee s", "Embee MB", "Script s", "Script MB", "Ratio", "Growth"];
    let mean = geometric_mean(rows.iter().filter_map(EventsRow::ratio))
        .map(|mean| format!("\nEmbee takes {mean:.2} times as long as the script (geometric mean).\n"));
    format!(
        "## Event logs\n\n{}{}",
        table::markdown(&headings, rows.iter().map(cells)),
        mean.unwrap_or_default()
    )
}
