//! Heaps of any size, clean and with a planted fault. A Python script makes them.

use std::collections::BTreeMap;
use std::process::Command;

use serde::Deserialize;

use crate::contestant::RaceProblem;
use crate::fit::{geometric_mean, growth_text};
use crate::plot::{Plot, PlotLine};
use crate::race::Race;
use crate::record::{RunRecord, distinct};
use crate::table::{self, figure};
use crate::{ExperimentAnalysis, PerfError};

macro_rules! embedded {
    ($($path:literal),*) => { [$(($path, include_str!(concat!("../workloads/", $path)))),*] };
}

const FILES: [(&str, &str); 10] = embedded![
    "make_dump.py",
    "specs/dag.als",
    "specs/dlist.als",
    "specs/filesystem.als",
    "specs/hashtable.als",
    "specs/list.als",
    "specs/lru.als",
    "specs/rbtree.als",
    "specs/shop.als",
    "specs/tree.als"
];

#[derive(Deserialize)]
struct Workload {
    spec: String,
    faults: BTreeMap<String, Vec<String>>,
}

pub(crate) fn run(
    race: &mut Race<'_>,
    sizes: &[usize],
    wanted: &[String],
) -> Result<ExperimentAnalysis, PerfError> {
    for (name, text) in FILES {
        race.write(name, text)?;
    }
    let (runner, scratch) = (race.setup.runner, race.setup.scratch.clone());
    let script = |args: &[&str]| {
        runner.prepare(Command::new("python3").args(["-B", "make_dump.py"]).args(args).current_dir(&scratch))
    };
    let listing = script(&["--list"]).map_err(|error| PerfError::NoPython(Box::new(error)))?;
    let mut workloads: BTreeMap<String, Workload> =
        serde_json::from_str(&listing).map_err(PerfError::BadListing)?;
    if let Some(unknown) = wanted.iter().find(|&name| !workloads.contains_key(name)) {
        return Err(PerfError::UnknownWorkload {
            name: unknown.clone(),
            known: workloads.into_keys().collect(),
        });
    }
    workloads.retain(|name, _| wanted.is_empty() || wanted.contains(name));
    race.problems = workloads.len() * sizes.len() * 2;
    for (name, workload) in &workloads {
        for (&size, fault) in sizes.iter().zip(workload.faults.keys().cycle()) {
            for fault in [None, Some(fault)] {
                let count = size.to_string();
                let fault_flag = fault.iter().flat_map(|fault| ["--fault", fault.as_str()]);
                script(
                    &[name.as_str(), &count, "-o", "state.json"]
                        .into_iter()
                        .chain(fault_flag)
                        .collect::<Vec<_>>(),
                )?;
                let (spec, dump) = (scratch.join(&workload.spec), scratch.join("state.json"));
                race.enter(&RaceProblem {
                    workload: name.clone(),
                    size,
                    fault: fault.cloned(),
                    spec,
                    dump,
                    options: Vec::new(),
                    expected: Some(fault.is_none()),
                })?;
            }
        }
    }
    analyse(&race.records)
}

/// Also serves a user's own dumps, as one workload.
pub(crate) fn analyse(records: &[RunRecord]) -> Result<ExperimentAnalysis, PerfError> {
    let (workloads, contestants) =
        (distinct(records, |record| &record.workload), distinct(records, |record| &record.contestant));
    let line = |workload: &String, (hue, &name): (usize, &&String)| {
        let own = records.iter().filter(|record| {
            record.is_clean_success() && (&record.workload, &record.contestant) == (workload, name)
        });
        let mut points: Vec<_> = own.map(|record| (record.size as f64, record.seconds)).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        PlotLine { name: name.clone(), hue, strength: 1.0, points }
    };
    let panel = |&workload: &&String| {
        (
            workload.clone(),
            contestants.iter().enumerate().map(|contestant| line(workload, contestant)).collect(),
        )
    };
    let plot = Plot {
        x_label: "size",
        y_label: "whole process (s)",
        is_x_logarithmic: true,
        panels: workloads.iter().map(panel).collect(),
    };
    let text = format!("{}\n{}", largest_text(records, &workloads, &contestants), growth_text(records));
    Ok(ExperimentAnalysis {
        text,
        plots: plot.svg()?.map(|svg| ("scaling.svg".to_owned(), svg)).into_iter().collect(),
    })
}

fn largest_text(records: &[RunRecord], workloads: &[&String], contestants: &[&String]) -> String {
    let largest = records.iter().map(|record| record.size).max().unwrap_or(0);
    let find = |workload: &String, name: &String| {
        records.iter().find(|record| {
            record.is_clean_success()
                && (record.size, &record.workload, &record.contestant) == (largest, workload, name)
        })
    };
    let row = |&workload: &&String| {
        let cells = contestants.iter().flat_map(|name| {
            [
                find(workload, name).map(|record| record.seconds),
                find(workload, name).map(|record| record.peak_mb),
            ]
        });
        [workload.clone()].into_iter().chain(cells.map(figure)).collect()
    };
    let headings: Vec<_> = ["Workload".to_owned()]
        .into_iter()
        .chain(contestants.iter().flat_map(|name| [format!("{name} s"), format!("{name} MB")]))
        .collect();
    let compare = |other: &&String| {
        let mean = geometric_mean(workloads.iter().filter_map(|workload| {
            Some(find(workload, contestants[0])?.seconds / find(workload, other)?.seconds)
        }))?;
        Some(format!("\n{} takes {mean:.2} times as long as {other} (geometric mean).\n", contestants[0]))
    };
    let comparisons: String = contestants.iter().skip(1).filter_map(compare).collect();
    format!(
        "## Whole processes at size {largest}\n\n{}{comparisons}",
        table::markdown(&headings, workloads.iter().map(row))
    )
}
