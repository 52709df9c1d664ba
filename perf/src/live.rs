//! A check after every operation of a running program, beside the check that its author would write.

use std::process::Command;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use crate::fit::geometric_mean;
use crate::process::ProcessEnding;
use crate::table::{self, figure};
use crate::{PerfError, PerfResults, Setup};

macro_rules! embedded {
    ($($path:literal),*) => { [$(($path, include_str!(concat!("../live/", $path)))),*] };
}

const FILES: [(&str, &str); 5] = embedded!["Live.java", "live.js", "live.py", "avl.als", "lru.als"];
/// Each with its breakpoint.
const WORKLOADS: [(&str, &str); 2] = [("avl", "Tree.toggle"), ("lru", "Cache.touch")];
/// Each with the command that prepares its program, or shows that it can run, and the one that starts it.
const LANGUAGES: [(&str, &[&str], &[&str]); 3] = [
    ("Java", &["javac", "-g", "Live.java"], &["java", "-cp", ".", "Live"]),
    ("Node", &["node", "--version"], &["node", "live.js"]),
    ("Python", &["python3", "--version"], &["python3", "-B", "live.py"]),
];
/// The operation before which the program corrupts its structure.
const FAULT: u64 = 30;

#[derive(Serialize)]
struct LiveRow {
    workload: &'static str,
    language: &'static str,
    /// Whether `embee run` blamed exactly the hit after the corruption.
    finds_fault: bool,
    /// The cost of one more operation.
    embee_microseconds: f64,
    by_hand_microseconds: f64,
}

impl LiveRow {
    fn ratio(&self) -> f64 {
        self.embee_microseconds / self.by_hand_microseconds
    }
}

/// Each timing makes operations until they have taken `time`.
pub(crate) fn run(setup: &Setup<'_>, size: usize, time: Duration) -> Result<PerfResults, PerfError> {
    for (name, text) in FILES {
        std::fs::write(setup.scratch.join(name), text).map_err(PerfError::io("write", name))?;
    }
    let (mut rows, mut absent, embee) = (Vec::new(), String::new(), setup.embee.to_string_lossy());
    for (language, prepare, start) in LANGUAGES {
        if let Err(error) = setup.runner.prepare(&mut command(setup, prepare)) {
            absent += &format!("\n{language} did not take part: {error}\n");
            continue;
        }
        for (workload, breakpoint) in WORKLOADS {
            (setup.progress)(&format!("{workload} in {language}"), LANGUAGES.len() * WORKLOADS.len());
            let (spec, size) = (format!("{workload}.als"), size.to_string());
            let plain = [start, &[workload, &size]].concat();
            let watched = [&[&embee, "run", &spec, "--break", breakpoint, "--"], &plain[..]].concat();
            rows.push(LiveRow {
                workload,
                language,
                finds_fault: blamed_hit(setup, &watched) == Some(FAULT),
                embee_microseconds: microseconds_each(setup, &watched, "plain", time)?,
                by_hand_microseconds: microseconds_each(setup, &plain, "hand", time)?,
            });
        }
    }
    let mean = geometric_mean(rows.iter().map(LiveRow::ratio)).ok_or(PerfError::NoRuntime)?;
    let cells = |row: &LiveRow| {
        let figures =
            [row.embee_microseconds, row.by_hand_microseconds, row.ratio()].map(|it| figure(Some(it)));
        let fault = if row.finds_fault { "found" } else { "missed" };
        [row.workload, row.language]
            .map(str::to_owned)
            .into_iter()
            .chain(figures)
            .chain([fault.to_owned()])
            .collect()
    };
    let headings = ["Workload", "Language", "Embee µs", "By hand µs", "Ratio", "Planted fault"];
    let report = format!(
        "## A check after every operation on {size} objects\n\n{}\n\
         Embee takes {mean:.2} times as long as a hand-written check (geometric mean).\n{absent}",
        table::markdown(&headings, rows.iter().map(cells))
    );
    let json =
        format!("{}\n", serde_json::json!({ "embee": 1, "size": size, "live": rows, "mean_ratio": mean }));
    let files = vec![("report.md".to_owned(), report.clone()), ("results.json".to_owned(), json.clone())];
    Ok(PerfResults { report, json, files, has_wrong_answer: rows.iter().any(|row| !row.finds_fault) })
}

fn command(setup: &Setup<'_>, words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(&setup.scratch);
    command
}

/// The first hit that fails when the program has its fault.
fn blamed_hit(setup: &Setup<'_>, watched: &[&str]) -> Option<u64> {
    let (embee_run, rest) = watched.split_at(2);
    let fault = FAULT.to_string();
    let words = [embee_run, &["--format=json"], rest, &[&fault, "plain", &fault]].concat();
    let report: Value =
        serde_json::from_str(&setup.runner.measure(&mut command(setup, &words)).ok()?.stdout).ok()?;
    report["dumps"].as_array()?.iter().find(|dump| dump["verdict"] != "conforms")?["taken"]["hit"].as_u64()
}

/// The start of the program, and the building of its structure, are taken off.
fn microseconds_each(
    setup: &Setup<'_>,
    words: &[&str],
    mode: &str,
    time: Duration,
) -> Result<f64, PerfError> {
    let timed = |operations: u64| {
        let ran = setup.runner.measure(command(setup, words).arg(operations.to_string()).arg(mode));
        let ran = ran.map_err(PerfError::io("run", words[0]))?;
        match ran.ending {
            ProcessEnding::Exited(0) => Ok(ran.time),
            ending => Err(PerfError::ProgramFailed {
                command: words.join(" "),
                ending: format!("{ending:?}"),
                stderr: ran.stderr,
            }),
        }
    };
    let (start_up, mut operations) = (timed(2)?.min(timed(2)?), 16);
    loop {
        let spent = timed(2 + operations)?.saturating_sub(start_up);
        if spent >= time {
            return Ok(spent.as_secs_f64() * 1e6 / operations as f64);
        }
        operations *= if spent < time / 3 { 4 } else { 2 };
    }
}
