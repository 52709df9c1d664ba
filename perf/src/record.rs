//! One run's result.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunStatus {
    Success,
    WrongAnswer,
    /// Any end without a verdict, the memory limit and "undecided" included.
    Crash,
    Timeout,
}

#[derive(Clone, Serialize)]
pub struct RunRecord {
    pub contestant: String,
    pub workload: String,
    /// The scope in a series, the size of a large workload, or the objects in a user's dump.
    pub size: usize,
    pub fault: Option<String>,
    pub status: RunStatus,
    /// Whether it said "conforms".
    pub answer: Option<bool>,
    pub seconds: f64,
    pub peak_mb: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    #[serde(flatten)]
    pub inside: ReportedDump,
}

/// What Embee's JSON report says of one dump.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct ReportedDump {
    pub objects: usize,
    pub timing_ms: Option<Phases>,
    pub formula: Option<ReportedFormula>,
    pub costs: Vec<ReportedCost>,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Phases {
    pub read: f64,
    pub map: f64,
    pub encode: f64,
    pub check: f64,
}

impl Phases {
    /// Phase 3, as the report of 2003 counts it.
    pub fn checking(self) -> f64 {
        self.read + self.encode + self.check
    }
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct ReportedFormula {
    pub variables: u64,
    pub gates: u64,
    pub clauses: u64,
    pub solve_ms: f64,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct ReportedCost {
    pub constraint: String,
    pub ms: f64,
    pub steps: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CheckReport {
    pub dumps: Vec<ReportedDump>,
    pub timing_ms: RunPhases,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RunPhases {
    pub map: f64,
    pub capture: f64,
}

impl RunRecord {
    /// A right answer on a conforming state, where all of the work had to be done.
    pub fn is_clean_success(&self) -> bool {
        self.status == RunStatus::Success && self.fault.is_none()
    }
}

/// The distinct values, in order of first appearance.
pub fn distinct<'a, T: PartialEq>(records: &'a [RunRecord], key: impl Fn(&'a RunRecord) -> T) -> Vec<T> {
    let mut values = Vec::new();
    for value in records.iter().map(key) {
        if !values.contains(&value) {
            values.push(value);
        }
    }
    values
}

pub fn csv(records: &[RunRecord]) -> String {
    let mut text = String::from(
        "contestant,workload,size,fault,status,seconds,peak_mb,read_ms,map_ms,encode_ms,check_ms,solve_ms,variables,gates,clauses\n",
    );
    for record in records {
        let status = serde_json::to_string(&record.status).unwrap_or_default().replace('"', "");
        let mut cells = vec![
            cell(&record.contestant),
            cell(&record.workload),
            record.size.to_string(),
            cell(record.fault.as_deref().unwrap_or_default()),
            status,
        ];
        cells.extend([format!("{:.6}", record.seconds), format!("{:.1}", record.peak_mb)]);
        let phases =
            record.inside.timing_ms.map(|phases| [phases.read, phases.map, phases.encode, phases.check]);
        let formula = record
            .inside
            .formula
            .map(|size| [size.solve_ms, size.variables as f64, size.gates as f64, size.clauses as f64]);
        cells.extend([phases, formula].into_iter().flat_map(|numbers| {
            numbers.map(|numbers| numbers.map(|number| number.to_string())).unwrap_or_default()
        }));
        text += &(cells.join(",") + "\n");
    }
    text
}

/// A spreadsheet would run a name that looks like a formula.
fn cell(text: &str) -> String {
    let guarded = if text.starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.to_owned() };
    if guarded.contains([',', '"', '\n', '\r']) {
        format!("\"{}\"", guarded.replace('"', "\"\""))
    } else {
        guarded
    }
}
