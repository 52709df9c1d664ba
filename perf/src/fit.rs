//! Power laws, fitted by least squares on logarithms.

use serde::Serialize;

use crate::record::{RunRecord, distinct};
use crate::table;

/// Times below this are mostly noise.
const MEASURABLE_MS: f64 = 0.005;

#[derive(Clone, Copy)]
pub struct Fit {
    pub exponent: f64,
    /// The share of the variance that the law explains.
    pub r_squared: f64,
}

pub fn power_law(points: impl IntoIterator<Item = (f64, f64)>) -> Option<Fit> {
    let logs: Vec<_> =
        points.into_iter().filter(|&(x, y)| x > 0.0 && y > 0.0).map(|(x, y)| (x.ln(), y.ln())).collect();
    let mean = |term: &dyn Fn(f64, f64) -> f64| {
        logs.iter().map(|&(x, y)| term(x, y)).sum::<f64>() / logs.len() as f64
    };
    let (mean_x, mean_y) = (mean(&|x, _| x), mean(&|_, y| y));
    let (xx, yy, xy) = (
        mean(&|x, _| (x - mean_x).powi(2)),
        mean(&|_, y| (y - mean_y).powi(2)),
        mean(&|x, y| (x - mean_x) * (y - mean_y)),
    );
    (xx > 1e-9)
        .then(|| Fit { exponent: xy / xx, r_squared: if yy > 0.0 { xy * xy / (xx * yy) } else { 1.0 } })
}

pub fn geometric_mean(numbers: impl IntoIterator<Item = f64>) -> Option<f64> {
    let logs: Vec<_> = numbers.into_iter().map(f64::ln).filter(|log| log.is_finite()).collect();
    (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
}

#[derive(Serialize)]
pub struct Growth {
    contestant: String,
    workload: String,
    constraint: String,
    time_exponent: Option<f64>,
    steps_exponent: Option<f64>,
    /// At the largest size.
    ms: f64,
}

pub fn growth(records: &[RunRecord]) -> Vec<Growth> {
    let mut all = Vec::new();
    for (contestant, workload) in distinct(records, |record| (&record.contestant, &record.workload)) {
        let runs: Vec<_> = records
            .iter()
            .filter(|record| {
                record.is_clean_success() && (&record.contestant, &record.workload) == (contestant, workload)
            })
            .collect();
        let Some(largest) = runs.iter().max_by_key(|record| record.size) else { continue };
        for (position, cost) in largest.inside.costs.iter().enumerate().filter(|(_, cost)| cost.ms > 0.0) {
            let costs = || {
                runs.iter()
                    .filter_map(|record| Some((record.size as f64, record.inside.costs.get(position)?)))
            };
            all.push(Growth {
                contestant: contestant.clone(),
                workload: workload.clone(),
                constraint: cost.constraint.clone(),
                time_exponent: power_law(
                    costs().map(|(size, cost)| (size, cost.ms)).filter(|&(_, ms)| ms >= MEASURABLE_MS),
                )
                .map(|fit| fit.exponent),
                steps_exponent: power_law(
                    costs().filter_map(|(size, cost)| Some((size, cost.steps? as f64))),
                )
                .map(|fit| fit.exponent),
                ms: cost.ms,
            });
        }
    }
    all
}

pub fn growth_text(records: &[RunRecord]) -> String {
    let exponent =
        |exponent: Option<f64>| exponent.map_or_else(|| "-".to_owned(), |exponent| format!("{exponent:.2}"));
    let row = |growth: Growth| {
        let name = format!("{} {}", growth.workload, growth.constraint);
        vec![
            name,
            growth.contestant,
            table::figure(Some(growth.ms)),
            exponent(growth.time_exponent),
            exponent(growth.steps_exponent),
        ]
    };
    let headings =
        ["Constraint", "Engine", "ms at the largest size", "Exponent of time", "Exponent of steps"];
    let explanation =
        "An exponent of 1 is linear and 2 quadratic. Steps are exact; time also has noise and cache effects.";
    format!(
        "## Growth of each constraint\n\n{explanation}\n\n{}",
        table::markdown(&headings, growth(records).into_iter().map(row))
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_square_law_has_exponent_two() {
        let fit = power_law([1.0, 3.0, 10.0].map(|x: f64| (x, 7.0 * x * x))).unwrap();
        assert!((fit.exponent - 2.0).abs() < 1e-9 && (fit.r_squared - 1.0).abs() < 1e-9);
    }

    #[test]
    fn one_size_has_no_exponent() {
        assert!(power_law([(5.0, 1.0), (5.0, 2.0)]).is_none());
        assert!(power_law([]).is_none());
    }
}
