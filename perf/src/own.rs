//! A user's specification over their own dumps, whose sizes give the growth.

use std::path::{Path, PathBuf};

use crate::contestant::RaceProblem;
use crate::race::Race;
use crate::{ExperimentAnalysis, PerfError};

pub(crate) fn run(
    race: &mut Race<'_>,
    spec: &Path,
    dumps: &[PathBuf],
    options: &[String],
) -> Result<ExperimentAnalysis, PerfError> {
    let workload = spec.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    race.problems = dumps.len();
    for dump in dumps {
        let first = race.records.len();
        race.enter(&RaceProblem {
            workload: workload.clone(),
            size: 0,
            fault: None,
            spec: spec.to_owned(),
            dump: dump.clone(),
            options: options.to_vec(),
            expected: None,
        })?;
        let records = &mut race.records[first..];
        if let Some(refusal) =
            records.first().and_then(|record| record.remark.as_ref()?.strip_prefix("exit status 2: "))
        {
            return Err(PerfError::Refused(refusal.trim_start_matches("error: ").to_owned()));
        }
        let objects = records.iter().map(|record| record.inside.objects).max().unwrap_or(0);
        records.iter_mut().for_each(|record| record.size = objects);
    }
    crate::large::analyse(&race.records)
}
