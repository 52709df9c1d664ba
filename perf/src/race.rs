//! Gives each problem to each contestant, and judges the answers.

use std::fs;
use std::path::PathBuf;

use crate::contestant::RaceProblem;
use crate::process::{Measured, ProcessEnding};
use crate::record::{CheckReport, RunRecord, RunStatus};
use crate::{Contestant, PerfError, Setup};

pub struct Race<'a> {
    pub setup: &'a Setup<'a>,
    pub contestants: Vec<&'a Contestant>,
    /// Who could not be set up, and why.
    pub absent: Vec<String>,
    pub records: Vec<RunRecord>,
    /// For the progress display.
    pub problems: usize,
}

impl<'a> Race<'a> {
    pub fn new(setup: &'a Setup<'a>) -> Self {
        let mut race =
            Self { setup, contestants: Vec::new(), absent: Vec::new(), records: Vec::new(), problems: 0 };
        for contestant in &setup.contestants {
            match contestant.setup().map(|mut command| setup.runner.prepare(&mut command)) {
                Some(Err(error)) => {
                    race.absent.push(format!("{} did not take part: {error}", contestant.name))
                }
                _ => race.contestants.push(contestant),
            }
        }
        race
    }

    pub fn write(&self, name: &str, content: &str) -> Result<PathBuf, PerfError> {
        let path = self.setup.scratch.join(name);
        let written = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(&path, content));
        written.map_err(PerfError::io("write", path.display()))?;
        Ok(path)
    }

    pub fn enter(&mut self, problem: &RaceProblem) -> Result<(), PerfError> {
        let first = self.records.len();
        (self.setup.progress)(&format!("{} {}", problem.workload, problem.size), self.problems);
        for contestant in self.contestants.iter().filter(|contestant| contestant.enters(&problem.workload)) {
            let mut best = self.attempt(contestant, problem)?;
            for _ in 1..self.setup.repeats {
                if problem.fault.is_some() || best.answer.is_none() {
                    break;
                }
                let again = self.attempt(contestant, problem)?;
                let replaces = if again.answer == best.answer {
                    again.seconds < best.seconds
                } else {
                    // A repeat that fails must not be hidden by an earlier run that was right.
                    problem.expected.is_none() || best.answer == problem.expected
                };
                if replaces {
                    best = again;
                }
            }
            self.records.push(best);
        }
        judge(&mut self.records[first..], problem.expected);
        Ok(())
    }

    fn attempt(&self, contestant: &Contestant, problem: &RaceProblem) -> Result<RunRecord, PerfError> {
        let measured = self.setup.runner.measure(&mut contestant.command(&self.setup.embee, problem));
        let Measured { ending, time, peak_bytes, stdout, stderr } =
            measured.map_err(PerfError::io("run", &contestant.name))?;
        let is_ours = contestant.outside.is_none();
        let report: CheckReport =
            serde_json::from_str(if is_ours { &stdout } else { "" }).unwrap_or_default();
        let (status, remark) = match ending {
            ProcessEnding::Exited(0 | 1) => (RunStatus::Success, None),
            ProcessEnding::OutOfTime => (RunStatus::Timeout, None),
            ProcessEnding::OutOfMemory => (RunStatus::Crash, Some("the memory limit".to_owned())),
            ProcessEnding::Exited(3) if is_ours => (RunStatus::Crash, Some("undecided".to_owned())),
            ProcessEnding::Exited(code) => (
                RunStatus::Crash,
                Some(format!("exit status {code}: {}", stderr.lines().next().unwrap_or_default())),
            ),
            ProcessEnding::Killed => (RunStatus::Crash, Some("killed by a signal".to_owned())),
        };
        Ok(RunRecord {
            contestant: contestant.name.clone(),
            workload: problem.workload.clone(),
            size: problem.size,
            fault: problem.fault.clone(),
            status,
            answer: (status == RunStatus::Success).then_some(ending == ProcessEnding::Exited(0)),
            seconds: time.as_secs_f64(),
            peak_mb: peak_bytes as f64 / f64::from(1 << 20),
            remark,
            inside: report.dumps.into_iter().max_by_key(|dump| dump.objects).unwrap_or_default(),
        })
    }
}

/// A tie goes to the first contestant that answered.
fn judge(records: &mut [RunRecord], expected: Option<bool>) {
    let answers: Vec<_> = records.iter().filter_map(|record| record.answer).collect();
    let majority = answers
        .iter()
        .rev()
        .copied()
        .max_by_key(|&answer| answers.iter().filter(|&&other| other == answer).count());
    for record in
        records.iter_mut().filter(|record| record.answer.is_some() && record.answer != expected.or(majority))
    {
        record.status = RunStatus::WrongAnswer;
    }
}
