//! The report for programs, written dump by dump. Keys are only ever added.

use std::io::{self, Write};
use std::sync::Arc;

use embee_check::{DumpOutcome, Gap, Object, Property, Summary, Timing, Undecided, Violation};
use embee_spec::{Sources, Span, Spec};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use crate::words::{self, millis};
use crate::{Report, tally};

/// The `verdict` and the totals follow the dumps, because they are known last.
pub const OPENING: &str = "{\"embee\":1,\"dumps\":[";

pub struct Json {
    spec: Arc<Spec>,
    started: bool,
    total: Timing,
}

impl Json {
    pub fn new(spec: Arc<Spec>) -> Self {
        Self { spec, started: false, total: Timing::default() }
    }
}

impl Report for Json {
    fn dump(&mut self, dump: &DumpOutcome, out: &mut dyn Write) -> io::Result<()> {
        self.total += dump.timing;
        let mut line =
            if std::mem::replace(&mut self.started, true) { "," } else { OPENING }.as_bytes().to_vec();
        line.push(b'\n');
        serde_json::to_writer(&mut line, &WireDump::new(dump, &self.spec))?;
        out.write_all(&line)
    }

    fn finish(&mut self, summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
        if !self.started {
            out.write_all(OPENING.as_bytes())?;
        }
        Closing::new(summary, self.total, &self.spec).write(out)
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Place {
    file: String,
    line: usize,
    column: usize,
}

impl Place {
    fn new(span: Span, sources: &Sources) -> Self {
        let position = sources.position(span);
        Self { file: position.file, line: position.line, column: position.column }
    }
}

/// An object whose keys keep their order.
struct Pairs<'a>(&'a [(String, String)]);

impl Serialize for Pairs<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.0.len()))?;
        self.0.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()
    }
}

#[derive(Serialize)]
struct WireDump<'a> {
    file: &'a str,
    index: usize,
    verdict: &'static str,
    scope: usize,
    objects: usize,
    violations: Vec<WireViolation<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    undecided: Vec<WireUndecided<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    taken: Option<WireOrigin<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<WireChanges<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    operations: &'a [String],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    costs: Vec<WireCost<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    formula: Option<WireFormula>,
    timing_ms: DumpTiming,
}

#[derive(Serialize)]
struct WireViolation<'a> {
    constraint: &'a str,
    kind: &'static str,
    at: Place,
    witness: Pairs<'a>,
    message: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_witnesses: Vec<Pairs<'a>>,
    evidence: Vec<String>,
    objects: Vec<WireObject<'a>>,
}

#[derive(Serialize)]
struct WireObject<'a> {
    name: &'a str,
    r#type: &'a str,
    fields: Pairs<'a>,
    path: Option<&'a str>,
}

#[derive(Serialize)]
struct WireUndecided<'a> {
    constraint: &'a str,
    kind: &'static str,
    at: Place,
    message: String,
}

#[derive(Serialize)]
struct WireOrigin<'a> {
    at: Option<&'a str>,
    event: Option<&'a str>,
    hit: Option<u64>,
    thread: Option<&'a str>,
    caller: Option<&'a str>,
}

#[derive(Serialize)]
struct WireChanges<'a> {
    since: &'a str,
    count: usize,
    shown: Vec<String>,
}

#[derive(Serialize)]
struct WireCost<'a> {
    constraint: &'a str,
    ms: f64,
    steps: Option<u64>,
}

#[derive(Serialize)]
struct WireFormula {
    variables: u64,
    gates: u64,
    clauses: u64,
    reused: bool,
    encode_ms: f64,
    solve_ms: f64,
}

#[derive(Serialize)]
struct DumpTiming {
    read: f64,
    map: f64,
    encode: f64,
    check: f64,
}

impl<'a> WireDump<'a> {
    fn new(dump: &'a DumpOutcome, spec: &Spec) -> Self {
        let DumpOutcome { findings, origin, timing, .. } = dump;
        let [read, map, encode, check] = [timing.read, timing.map, timing.encode, timing.check].map(millis);
        Self {
            file: &dump.file,
            index: dump.index,
            verdict: words::verdict(dump.verdict()),
            scope: dump.scope,
            objects: dump.objects,
            violations: findings
                .violations
                .iter()
                .map(|found| WireViolation::new(found, &spec.sources))
                .collect(),
            undecided: findings
                .undecided
                .iter()
                .map(|found| WireUndecided::new(found, &spec.sources))
                .collect(),
            error: tally::error_text(dump, spec),
            taken: (origin.at.is_some() || origin.hit.is_some()).then_some(WireOrigin {
                at: origin.at.as_deref(),
                event: origin.event.as_deref(),
                hit: origin.hit,
                thread: origin.thread.as_deref(),
                caller: origin.caller.as_deref(),
            }),
            changes: dump.changes.as_ref().map(|changes| WireChanges {
                since: &changes.since,
                count: changes.count,
                shown: changes.shown.iter().map(words::change).collect(),
            }),
            operations: &dump.operations,
            costs: findings
                .costs
                .iter()
                .map(|cost| WireCost {
                    constraint: &cost.constraint,
                    ms: millis(cost.time),
                    steps: cost.steps,
                })
                .collect(),
            formula: findings.formula.map(|size| WireFormula {
                variables: size.variables,
                gates: size.gates,
                clauses: size.clauses,
                reused: size.reused,
                encode_ms: millis(size.encode),
                solve_ms: millis(size.solve),
            }),
            timing_ms: DumpTiming { read, map, encode, check },
        }
    }
}

impl<'a> WireViolation<'a> {
    fn new(violation: &'a Violation, sources: &Sources) -> Self {
        let object = |object: &'a Object| WireObject {
            name: &object.name,
            r#type: &object.type_name,
            fields: Pairs(&object.fields),
            path: object.path.as_deref(),
        };
        Self {
            constraint: &violation.constraint,
            kind: words::kind(violation.kind),
            at: Place::new(violation.span, sources),
            witness: Pairs(&violation.witness),
            message: &violation.message,
            other_witnesses: violation.other_witnesses.iter().map(|witness| Pairs(witness)).collect(),
            evidence: violation
                .explanation
                .notes
                .iter()
                .map(|(heading, text)| format!("{heading}: {text}"))
                .collect(),
            objects: violation.explanation.objects.iter().map(object).collect(),
        }
    }
}

impl<'a> WireUndecided<'a> {
    fn new(undecided: &'a Undecided, sources: &Sources) -> Self {
        let sentences: Vec<_> = [&undecided.reason.message]
            .into_iter()
            .chain(&undecided.reason.help)
            .map(String::as_str)
            .collect();
        Self {
            constraint: &undecided.constraint,
            kind: words::kind(undecided.kind),
            at: Place::new(undecided.span, sources),
            message: sentences.join("; "),
        }
    }
}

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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untested: Option<Vec<WireGap>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub properties: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program_exit: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<WireShard>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stopped_early: bool,
    pub timing_ms: RunTiming,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct WireGap {
    constraint: String,
    at: Place,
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
    fn new(summary: &Summary, total: Timing, spec: &Spec) -> Self {
        let sources = &spec.sources;
        let gap = |gap: &Gap| WireGap {
            constraint: gap.constraint.clone(),
            at: Place::new(gap.span, sources),
            message: gap.message.clone(),
        };
        let property = |property: &Property| {
            serde_json::json!({
                "constraint": property.constraint,
                "at": Place::new(property.span, sources),
                "status": words::status(property.status),
                "owed": property.owed.iter().map(|witness| Pairs(witness)).collect::<Vec<_>>(),
                "owed_count": property.owed_count,
            })
        };
        Self {
            verdict: words::verdict(summary.verdict).to_owned(),
            spec: words::spec_name(spec).to_owned(),
            errors: summary.errors.clone(),
            notes: summary.notes.clone(),
            untested: summary.gaps.as_ref().map(|gaps| gaps.iter().map(gap).collect()),
            properties: summary.properties.iter().map(property).collect(),
            program_exit: summary.program_exit,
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
