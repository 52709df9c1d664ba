//! The report's Table 1 and Figure 1 for our engines, and the answers to its open questions.

use super::FAMILIES;
use crate::fit::{geometric_mean, power_law};
use crate::plot::{Plot, PlotLine};
use crate::record::{RunRecord, RunStatus, distinct};
use crate::table::{self, figure};
use crate::{ExperimentAnalysis, PerfError};

/// After these scopes the prototype became slow, and wrong.
const THRESHOLDS: [usize; 2] = [16, 32];
/// A step this many times the median one is a jump.
const JUMP: f64 = 1.5;
/// Below this scope, fixed costs dominate.
const SETTLED_SCOPE: usize = 8;
const GOOD_FIT: f64 = 0.9;

struct SeriesRuns<'a> {
    records: &'a [RunRecord],
    series: Vec<&'a String>,
    engines: Vec<&'a String>,
    max_scope: usize,
}

pub fn analyse(
    records: &[RunRecord],
    max_scope: usize,
    whole_runs: &str,
) -> Result<ExperimentAnalysis, PerfError> {
    let (series, engines) =
        (distinct(records, |record| &record.workload), distinct(records, |record| &record.contestant));
    let runs = SeriesRuns { records, series, engines, max_scope };
    let sections =
        [runs.formula_sizes(), whole_runs.to_owned(), runs.phases(), runs.thresholds(), runs.prediction()];
    let text = sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n");
    let mut plots = Vec::new();
    for (name, plot) in [("figure1.svg", runs.figure_1()), ("formula-size.svg", runs.size_against_time())] {
        if let Some(svg) = plot.svg()? {
            plots.push((name.to_owned(), svg));
        }
    }
    Ok(ExperimentAnalysis { text, plots })
}

/// Phase 3 where the contestant says, and otherwise its whole process.
fn millis(record: &RunRecord) -> f64 {
    record.inside.timing_ms.map_or(record.seconds * 1e3, |phases| phases.checking())
}

fn gates_and_millis(record: &RunRecord) -> Option<(f64, f64)> {
    Some((record.inside.formula?.gates as f64, millis(record)))
}

impl SeriesRuns<'_> {
    fn clean(&self) -> impl Iterator<Item = &RunRecord> {
        self.records.iter().filter(|record| record.is_clean_success())
    }

    fn find(&self, engine: &str, series: &str, scope: usize) -> Option<&RunRecord> {
        self.clean()
            .find(|record| record.size == scope && record.workload == series && record.contestant == engine)
    }

    fn formula_sizes(&self) -> String {
        let mut scopes = vec![1, 2, 3, 4, 16, 17, 32, 33, self.max_scope];
        scopes.retain(|&scope| scope <= self.max_scope);
        scopes.dedup();
        let gates = |series: &str, scope| {
            self.find("sat", series, scope)
                .and_then(|record| record.inside.formula)
                .map_or("-".to_owned(), |formula| formula.gates.to_string())
        };
        let rows = self.series.iter().map(|&series| {
            [series.clone()].into_iter().chain(scopes.iter().map(|&scope| gates(series, scope))).collect()
        });
        let headings: Vec<_> = ["Series".to_owned()]
            .into_iter()
            .chain(scopes.iter().map(|scope| format!("Scope {scope}")))
            .collect();
        let text = format!(
            "## Table 1: gates in the SAT engine's formula\n\nA series is a family with its number of facts.\n\n{}",
            table::markdown(&headings, rows)
        );
        if self.engines.iter().any(|&engine| engine == "sat") { text } else { String::new() }
    }

    fn phases(&self) -> String {
        let row = |&engine: &&String| {
            let sum = |part: fn(&RunRecord) -> Option<f64>| {
                self.clean()
                    .filter(|record| record.contestant == *engine)
                    .filter_map(part)
                    .reduce(|a, b| a + b)
            };
            let parts: [fn(&RunRecord) -> Option<f64>; 6] = [
                |record| Some(record.inside.timing_ms?.read),
                |record| Some(record.inside.timing_ms?.map),
                |record| record.inside.formula.and(Some(record.inside.timing_ms?.encode)),
                |record| Some(record.inside.formula?.solve_ms),
                |record| Some(millis(record)),
                |record| Some(record.seconds * 1e3),
            ];
            [engine.clone()].into_iter().chain(parts.map(|part| figure(sum(part)))).collect()
        };
        let headings =
            ["Engine", "Reading", "Mapping", "Encoding", "Solving", "All of phase 3", "Whole processes"];
        let remark = "Each state is checked by a new process, so no plan or formula is reused.";
        format!(
            "## All conforming states together, in ms\n\n{remark}\n\n{}",
            table::markdown(&headings, self.engines.iter().map(row))
        )
    }

    /// How much longer the scope after this one takes, over all series.
    fn step(&self, engine: &str, scope: usize) -> Option<f64> {
        let ratio = |series: &&String| {
            Some(millis(self.find(engine, series, scope + 1)?) / millis(self.find(engine, series, scope)?))
        };
        geometric_mean(self.series.iter().filter_map(ratio))
    }

    fn thresholds(&self) -> String {
        let row = |&engine: &&String| {
            let mut steps: Vec<_> =
                (SETTLED_SCOPE..self.max_scope).filter_map(|scope| self.step(engine, scope)).collect();
            steps.sort_by(f64::total_cmp);
            let median = steps.get(steps.len() / 2).copied();
            let describe = |scope| match self.step(engine, scope).zip(median) {
                Some((step, median)) => {
                    format!("{step:.2}x, {}", if step > JUMP * median { "a jump" } else { "no jump" })
                }
                None => "not reached".to_owned(),
            };
            let own = || self.records.iter().filter(|record| record.contestant == *engine);
            let wrong = |is_late: bool| {
                own()
                    .filter(|record| {
                        record.status == RunStatus::WrongAnswer && (record.size > THRESHOLDS[1]) == is_late
                    })
                    .count()
                    .to_string()
            };
            let late =
                self.clean().filter(|record| record.contestant == *engine && record.size >= SETTLED_SCOPE);
            let exponent =
                power_law(late.map(|record| (record.size as f64, millis(record)))).map(|fit| fit.exponent);
            vec![
                engine.clone(),
                figure(median),
                describe(THRESHOLDS[0]),
                describe(THRESHOLDS[1]),
                figure(exponent),
                wrong(false),
                wrong(true),
            ]
        };
        let headings =
            ["Engine", "Median step", "16 to 17", "32 to 33", "Exponent", "Wrong up to 32", "Wrong from 33"];
        let method = format!(
            "A step is the time at one scope over that at the one before, as a geometric mean of the series.\nA jump is a step above {JUMP} times the median one."
        );
        format!(
            "## Does anything happen at scope 16 or 33?\n\n{method}\n\n{}",
            table::markdown(&headings, self.engines.iter().map(row))
        )
    }

    fn prediction(&self) -> String {
        let settled = self.clean().filter(|record| record.size >= SETTLED_SCOPE.min(self.max_scope / 2));
        let Some(fit) = power_law(settled.filter_map(gates_and_millis)) else { return String::new() };
        let largest: Vec<_> = self
            .clean()
            .filter(|record| record.size == self.max_scope)
            .filter_map(gates_and_millis)
            .collect();
        let pairs: Vec<_> =
            largest.iter().flat_map(|a| largest.iter().filter(|b| a.0 < b.0).map(|b| a.1 < b.1)).collect();
        let answer = if fit.r_squared >= GOOD_FIT { "Yes" } else { "Not well" };
        format!(
            "## Does formula size predict time?\n\n{answer}. The SAT engine's time grows as gates to the power {:.2}, which explains {:.0}% of its variance.\n\
             At scope {}, the series with the larger formula is the slower in {} of {} pairs.\n",
            fit.exponent,
            fit.r_squared * 100.0,
            self.max_scope,
            pairs.iter().filter(|&&agrees| agrees).count(),
            pairs.len()
        )
    }

    fn lines(&self, engine: &str, point: impl Fn(&RunRecord) -> Option<(f64, f64)>) -> Vec<PlotLine> {
        let series = FAMILIES
            .iter()
            .enumerate()
            .flat_map(|(hue, family)| (0..=family.facts()).map(move |facts| (hue, family, facts)));
        let line = |(hue, family, facts): (usize, &super::SeriesFamily, usize)| PlotLine {
            name: format!("{}, {facts} fact{}", family.name, if facts == 1 { "" } else { "s" }),
            hue,
            strength: facts as f64 / family.facts() as f64,
            points: (1..=self.max_scope)
                .filter_map(|scope| point(self.find(engine, &family.series(facts), scope)?))
                .collect(),
        };
        series.map(line).collect()
    }

    fn figure_1(&self) -> Plot<'static> {
        let panel = |&engine: &&String| {
            (engine.clone(), self.lines(engine, |record| Some((record.size as f64, millis(record)))))
        };
        Plot {
            x_label: "scope",
            y_label: "phase 3 (ms)",
            is_x_logarithmic: false,
            panels: self.engines.iter().map(panel).collect(),
        }
    }

    fn size_against_time(&self) -> Plot<'static> {
        Plot {
            x_label: "gates",
            y_label: "phase 3 (ms)",
            is_x_logarithmic: true,
            panels: vec![("sat".to_owned(), self.lines("sat", gates_and_millis))],
        }
    }
}
