//! The report's Table 3: all three phases of a Java program that grows to 20 nodes.

use std::process::Command;

use super::{FAMILIES, SeriesFamily};
use crate::PerfError;
use crate::process::ProcessEnding;
use crate::race::Race;
use crate::record::CheckReport;
use crate::table::{self, figure};

const NODES: usize = 20;
const FIRST_BREAKPOINTS: usize = 16;

pub fn table(race: &Race<'_>, max_scope: usize) -> Result<String, PerfError> {
    let nodes = NODES.min(max_scope);
    let title = format!("## Table 3: each phase of a whole run to {nodes} nodes, in ms\n\n");
    let mut javac = Command::new("javac");
    javac.arg("-d").arg(race.setup.scratch.join("classes"));
    for family in &FAMILIES {
        javac.arg(race.write(&format!("{}.java", family.class), family.program)?);
    }
    if let Err(error) = race.setup.runner.prepare(&mut javac) {
        return Ok(format!("{title}Not measured, since it needs a JDK: {error}\n"));
    }
    // The first run of all compiles the agent.
    race.setup.runner.prepare(&mut command(race, &FAMILIES[0], "planned", 2)?)?;
    let mut rows = Vec::new();
    for family in &FAMILIES {
        for engine in race.contestants.iter().filter(|contestant| contestant.outside.is_none()) {
            let measured = race
                .setup
                .runner
                .measure(&mut command(race, family, &engine.name, nodes)?)
                .map_err(PerfError::io("run", race.setup.embee.display()))?;
            let report = serde_json::from_str::<CheckReport>(&measured.stdout)
                .ok()
                .filter(|_| measured.ending == ProcessEnding::Exited(0));
            let figures = report.as_ref().map(|report| {
                let (first, rest) = report.dumps.split_at(FIRST_BREAKPOINTS.min(report.dumps.len()));
                let [first, rest] = [first, rest].map(|dumps| {
                    dumps
                        .iter()
                        .filter_map(|dump| dump.timing_ms)
                        .fold(0.0, |sum, phases| sum + phases.checking())
                });
                [
                    report.timing_ms.map,
                    report.timing_ms.capture,
                    first,
                    rest,
                    measured.time.as_secs_f64() * 1e3,
                ]
            });
            let breakpoints = report
                .map_or_else(|| format!("{:?}", measured.ending), |report| report.dumps.len().to_string());
            let figures = (0..5).map(|column| figure(figures.map(|figures| figures[column])));
            rows.push(
                [family.name.to_owned(), engine.name.clone(), breakpoints]
                    .into_iter()
                    .chain(figures)
                    .collect(),
            );
        }
    }
    let headings = [
        "Family",
        "Engine",
        "Breakpoints",
        "Phase 1",
        "Phase 2",
        "Phase 3, first 16",
        "Phase 3, the rest",
        "Whole process",
    ];
    Ok(title + &table::markdown(&headings, rows))
}

fn command(race: &Race<'_>, family: &SeriesFamily, engine: &str, nodes: usize) -> Result<Command, PerfError> {
    let (class, mut command) = (format!("demo.{}", family.class), Command::new(&race.setup.embee));
    command.arg("run").arg(race.write("series.als", family.spec)?).args([
        "--format=json",
        "--engine",
        engine,
        "--break",
        &format!("{class}.add"),
    ]);
    command
        .args(["--", "java", "-cp"])
        .arg(race.setup.scratch.join("classes"))
        .args([class, nodes.to_string()]);
    Ok(command)
}
