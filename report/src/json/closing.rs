//! What is known only at the end of a report. `merge` reads it back.

use std::collections::BTreeMap;
use std::io::{self, Write};

use embee_engine::Gap;
use embee_session::{PhaseTimes, Property, Summary};
use embee_spec::TypedSpec;
use serde::{Deserialize, Serialize};

use super::account::WireAccount;
use super::{OrderedMembers, SourcePlace};
use crate::baseline::WireBaseline;
use crate::words::{self, millis};

/// The members that follow `dumps`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Closing {
    pub verdict: String,
    pub spec: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    pub facts: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vacuous: Vec<WireGap>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untested: Option<Vec<WireGap>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub properties: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program_exit: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<WireAccount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<WireBaseline>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub exempt: BTreeMap<String, usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<WireShard>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stopped_early: bool,
    pub timing_ms: RunTiming,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct WireGap {
    constraint: String,
    at: SourcePlace,
    message: String,
}

impl WireGap {
    /// Shards may have run in different folders.
    pub fn is_same(&self, other: &Self) -> bool {
        (&self.constraint, self.at.line, self.at.column)
            == (&other.constraint, other.at.line, other.at.column)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct WireShard {
    pub index: usize,
    pub count: usize,
    /// Equal between shards with the same specification, mapping, predicates and assertions.
    pub digest: String,
    /// In all shards together, as far as this one read.
    pub dumps: usize,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunTiming {
    pub parse: f64,
    pub map: f64,
    pub capture: f64,
    pub check: f64,
    pub total: f64,
}

impl Closing {
    pub fn new(summary: &Summary, total: PhaseTimes, spec: &TypedSpec) -> Self {
        let sources = &spec.sources;
        let gap = |gap: &Gap| WireGap {
            constraint: gap.constraint.clone(),
            at: SourcePlace::new(gap.span, sources),
            message: gap.message.clone(),
        };
        let property = |property: &Property| {
            serde_json::json!({
                "constraint": property.constraint,
                "at": SourcePlace::new(property.span, sources),
                "status": words::status(property.status),
                "owed": property.owed.iter().map(|witness| OrderedMembers(witness)).collect::<Vec<_>>(),
                "owed_count": property.owed_count,
            })
        };
        Self {
            verdict: summary.verdict().word().to_owned(),
            spec: words::spec_name(spec).to_owned(),
            errors: words::errors(summary).collect(),
            notes: summary.notes.clone(),
            facts: summary.facts,
            vacuous: summary.vacuous_facts.iter().map(gap).collect(),
            untested: summary.gaps.as_ref().map(|gaps| gaps.iter().map(gap).collect()),
            properties: summary.properties.iter().map(property).collect(),
            program_exit: summary.program_exit,
            account: WireAccount::new(&summary.account),
            baseline: summary.baseline.as_ref().map(WireBaseline::new),
            exempt: summary.exempted.iter().cloned().collect(),
            shard: summary.shard.map(|shard| WireShard {
                index: shard.index,
                count: shard.count,
                digest: words::digest(summary.rules.bytes()),
                dumps: summary.dumps_listed,
            }),
            stopped_early: summary.stopped_early,
            timing_ms: RunTiming {
                parse: millis(summary.parse_time),
                map: millis(summary.mapping_time + total.map),
                capture: millis(summary.capture_time),
                check: millis(total.read + total.encode + total.check),
                total: millis(summary.total_time),
            },
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let members = serde_json::to_string(self)?;
        writeln!(out, "\n],{}", &members[1..])
    }
}
