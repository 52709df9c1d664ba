//! The baseline file, and what reports say of a baseline and of exemptions.

use embee_engine::{Cases, FailureCase};
use embee_session::{BaselineUse, Summary};
use serde::{Deserialize, Serialize};

use crate::words::{count, printable};

const FORMAT: u32 = 1;
const GONE_SHOWN: usize = 20;

#[derive(Deserialize)]
struct BaselineFile {
    embee_baseline: u32,
    known: Vec<BaselineEntry>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BaselineEntry {
    constraint: String,
    part: String,
    witness: Vec<String>,
    #[serde(default = "once", skip_serializing_if = "is_once")]
    count: usize,
}

fn once() -> usize {
    1
}

fn is_once(count: &usize) -> bool {
    *count == 1
}

impl BaselineEntry {
    fn new(case: &FailureCase, count: usize) -> Self {
        let FailureCase { constraint, part, witness } = case.clone();
        Self { constraint, part, witness, count }
    }
}

pub fn read_baseline(text: &str) -> Result<Cases, serde_json::Error> {
    let file: BaselineFile = serde_json::from_str(text)?;
    if file.embee_baseline != FORMAT {
        let message = format!("it has format {}, and this Embee reads format {FORMAT}", file.embee_baseline);
        return Err(serde::de::Error::custom(message));
    }
    let case = |BaselineEntry { constraint, part, witness, count }| {
        (FailureCase { constraint, part, witness }, count)
    };
    Ok(file.known.into_iter().map(case).collect())
}

/// The entries are sorted, one to a line, so that a change to the file is easy to review.
pub fn write_baseline(cases: &Cases) -> Result<String, serde_json::Error> {
    let lines = cases.iter().map(|(case, &times)| serde_json::to_string(&BaselineEntry::new(case, times)));
    let lines: Vec<_> = lines.map(|line| line.map(|line| format!("\n  {line}"))).collect::<Result<_, _>>()?;
    Ok(format!("{{\"embee_baseline\": {FORMAT}, \"known\": [{}\n]}}\n", lines.join(",")))
}

/// The `baseline` of a JSON report.
#[derive(Serialize, Deserialize)]
pub struct WireBaseline {
    pub known: usize,
    pub gone: Vec<BaselineEntry>,
}

impl WireBaseline {
    pub fn new(used: &BaselineUse) -> Self {
        Self {
            known: used.met.values().sum(),
            gone: used.gone.iter().map(|case| BaselineEntry::new(case, 1)).collect(),
        }
    }
}

/// What passed only because the user said so.
pub fn allowances(summary: &Summary) -> Vec<String> {
    let exempted =
        summary.exempted.iter().map(|(name, dumps)| format!("exempt: {} in {name}", count(*dumps, "dump")));
    let lines = exempted.chain(summary.baseline.iter().flat_map(baseline_lines));
    lines.map(|line| printable(&line).into_owned()).collect()
}

fn baseline_lines(used: &BaselineUse) -> Vec<String> {
    let known =
        count(used.met.values().sum(), if used.is_recording { "violation" } else { "known violation" });
    let mut lines = vec![match (used.is_recording, used.gone.len()) {
        (true, _) => format!("baseline: {known} recorded"),
        (false, 0) => format!("baseline: {known}"),
        (false, 1) => format!("baseline: {known}; this entry no longer occurs:"),
        (false, gone) => format!("baseline: {known}; these {gone} entries no longer occur:"),
    }];
    let entry =
        |case: &FailureCase| format!("  {}  `{}`  {}", case.constraint, case.part, case.witness.join(", "));
    lines.extend(used.gone.iter().take(GONE_SHOWN).map(entry));
    if used.gone.len() > GONE_SHOWN {
        lines.push("  and more, which --format json lists".to_owned());
    }
    let unlisted = |name| format!("baseline: it cannot hold {name}, whose violations cannot all be listed");
    lines.extend(used.unlisted.iter().map(unlisted));
    lines
}
