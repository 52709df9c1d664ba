//! Contestants by problems solved, then by time.

use serde::Serialize;

use crate::record::{Record, Status, distinct};
use crate::table;

#[derive(Serialize)]
pub struct Standing {
    contestant: String,
    attempted: usize,
    solved: usize,
    wrong_answers: usize,
    crashes: usize,
    timeouts: usize,
    /// Of the solved problems.
    seconds: f64,
}

pub fn rank(records: &[Record]) -> Vec<Standing> {
    let standing = |name: &String| {
        let own = || records.iter().filter(|record| record.contestant == *name);
        let with = |status| own().filter(move |record| record.status == status);
        Standing {
            contestant: name.clone(),
            attempted: own().count(),
            solved: with(Status::Success).count(),
            wrong_answers: with(Status::WrongAnswer).count(),
            crashes: with(Status::Crash).count(),
            timeouts: with(Status::Timeout).count(),
            seconds: with(Status::Success).fold(0.0, |sum, record| sum + record.seconds),
        }
    };
    let mut standings: Vec<_> =
        distinct(records, |record| &record.contestant).into_iter().map(standing).collect();
    standings.sort_by(|a, b| b.solved.cmp(&a.solved).then(a.seconds.total_cmp(&b.seconds)));
    standings
}

pub fn text(standings: &[Standing]) -> String {
    let row = |standing: &Standing| {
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
