//! Scope-scaling runs and their plots. Every measurement is of a process of its own.

mod contestant;
mod error;
mod events;
mod fit;
mod large;
mod live;
mod own;
mod plot;
mod process;
mod race;
mod ranking;
mod record;
mod series;
mod table;

use std::path::PathBuf;
use std::time::Duration;

pub use contestant::Contestant;
pub use error::PerfError;
pub use process::{ProcessLimits, Runner};
pub use series::dump as series_dump;

use crate::race::Race;

pub enum Experiment {
    /// Event logs of these lengths. No names means all workloads.
    Events { sizes: Vec<usize>, workloads: Vec<String> },
    /// The twelve series of the 2003 report.
    Series { max_scope: usize },
    /// No names means all workloads.
    Large { sizes: Vec<usize>, workloads: Vec<String> },
    /// A check after every operation. Each timing lasts for at least `time`.
    Live { size: usize, time: Duration },
    /// `options` go to `embee check`.
    Own { spec: PathBuf, dumps: Vec<PathBuf>, options: Vec<String> },
}

pub struct Setup<'a> {
    pub embee: PathBuf,
    pub contestants: Vec<Contestant>,
    pub runner: &'a Runner,
    /// Each time is the least of this many runs.
    pub repeats: usize,
    /// An empty folder for dumps.
    pub scratch: PathBuf,
    /// Told of each run before it starts, with the number of runs in all.
    pub progress: &'a dyn Fn(&str, usize),
}

pub struct PerfResults {
    /// Markdown.
    pub report: String,
    pub json: String,
    /// By file name: the report, the JSON, the CSV and the plots.
    pub files: Vec<(String, String)>,
    pub has_wrong_answer: bool,
}

/// What an experiment adds to the ranking and the records.
#[derive(Default)]
struct ExperimentAnalysis {
    text: String,
    plots: Vec<(String, String)>,
}

pub fn run(experiment: &Experiment, setup: &Setup<'_>) -> Result<PerfResults, PerfError> {
    let mut race = Race::new(setup);
    let analysis = match experiment {
        Experiment::Events { sizes, workloads } => return events::run(setup, sizes, workloads),
        Experiment::Series { max_scope } => series::run(&mut race, *max_scope),
        Experiment::Large { sizes, workloads } => large::run(&mut race, sizes, workloads),
        Experiment::Live { size, time } => return live::run(setup, *size, *time),
        Experiment::Own { spec, dumps, options } => own::run(&mut race, spec, dumps, options),
    }?;
    let (records, ranking) = (&race.records, ranking::rank(&race.records));
    let absent: String = race.absent.iter().map(|line| format!("\n{line}\n")).collect();
    let report = format!("{}{absent}\n{}", ranking::text(&ranking), analysis.text);
    let json = serde_json::json!({ "embee": 1, "ranking": ranking, "growth": fit::growth(records), "runs": records });
    let json = format!("{json}\n");
    let mut files = vec![
        ("report.md".to_owned(), report.clone()),
        ("results.json".to_owned(), json.clone()),
        ("results.csv".to_owned(), record::csv(records)),
    ];
    files.extend(analysis.plots);
    Ok(PerfResults {
        report,
        json,
        files,
        has_wrong_answer: records.iter().any(|record| record.status == record::RunStatus::WrongAnswer),
    })
}
