//! Contestants by problems solved, then by time.

use serde::Serialize;

use crate::record::{RunRecord, RunStatus, distinct};
use crate::table;

#[derive(Serialize)]
pub struct ContestantStanding {
    contestant: String,
    attempted: usize,
    solved: usize,
    wrong_answers: usize,
    crashes: usize,
    timeouts: usize,
    /// Of the solved problems.
    seconds: f64,
}

pub fn rank(records: &[RunRecord]) -> Vec<ContestantStanding> {
    let standing = |name: &String| {
        let own = || records.iter().filter(|record| record.contestant == *name);
        let with = |status| own().filter(move |record| record.status == status);
        ContestantStanding {
            contestant: name.clone(),
            attempted: own().count(),
            solved: with(RunStatus::Success).count(),
            wrong_answers: with(RunStatus::WrongAnswer).count(),
            crashes: with(RunStatus::Crash).count(),
            timeouts: with(RunStatus::Timeout).count(),
            seconds: with(RunStatus::Success).fold(0.0, |sum, record| sum + record.seconds),
        }
    };
    let mut standings: Vec<_> =
        distinct(records, |record| &record.contestant).into_iter().map(standing).collect();
    standings.sort_by(|a, b| b.solved.cmp(&a.solved).then(a.seconds.total_cmp(&b.seconds)));
    standings
}

pub fn text(standings: &[ContestantStanding]) -> String {
    let row = |standing: &ContestantStanding| {
        let solved = format!("{} of {}", standing.solved, standing.attempted);
        let [wrong, crashes, timeouts] =
            [standing.wrong_answers, standing.crashes, standing.timeouts].map(|count| count.to_string());
        vec![
            standing.contestant.clone(),
            solved,
            wrong,
            crashes,
            timeouts,
            format!("{:.2}", standing.seconds),
        ]
    };
    format!(
        "## Ranking\n\n{}",
        table::markdown(
            &["Contestant", "Solved", "Wrong", "Crashed", "Timed out", "Seconds"],
            standings.iter().map(row)
        )
    )
}
