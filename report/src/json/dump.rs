//! One item of `dumps`.

use embee_engine::{FoundViolation, ShownObject, Undecided};
use embee_session::DumpOutcome;
use embee_spec::{Sources, TypedSpec};
use serde::Serialize;

use super::{OrderedMembers, SourcePlace};
use crate::tally;
use crate::words::{self, millis};

#[derive(Serialize)]
pub struct WireDump<'a> {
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
    at: SourcePlace,
    witness: OrderedMembers<'a>,
    message: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_witnesses: Vec<OrderedMembers<'a>>,
    evidence: Vec<String>,
    objects: Vec<WireObject<'a>>,
}

#[derive(Serialize)]
struct WireObject<'a> {
    name: &'a str,
    r#type: &'a str,
    fields: OrderedMembers<'a>,
    path: Option<&'a str>,
}

#[derive(Serialize)]
struct WireUndecided<'a> {
    constraint: &'a str,
    kind: &'static str,
    at: SourcePlace,
    message: String,
}

#[derive(Serialize)]
struct WireOrigin<'a> {
    at: Option<&'a str>,
    event: Option<&'a str>,
    hit: Option<u64>,
    thread: Option<&'a str>,
    caller: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<&'a str>,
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
    pub fn new(dump: &'a DumpOutcome, spec: &TypedSpec) -> Self {
        let DumpOutcome { findings, origin, timing, .. } = dump;
        let [read, map, encode, check] = [timing.read, timing.map, timing.encode, timing.check].map(millis);
        Self {
            file: &dump.file,
            index: dump.index,
            verdict: dump.verdict().word(),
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
                test: origin.test.as_deref(),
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
    fn new(violation: &'a FoundViolation, sources: &Sources) -> Self {
        let object = |object: &'a ShownObject| WireObject {
            name: &object.name,
            r#type: &object.type_name,
            fields: OrderedMembers(&object.fields),
            path: object.path.as_deref(),
        };
        Self {
            constraint: &violation.constraint,
            kind: words::kind(violation.kind),
            at: SourcePlace::new(violation.span, sources),
            witness: OrderedMembers(&violation.witness),
            message: &violation.message,
            other_witnesses: violation
                .other_witnesses
                .iter()
                .map(|witness| OrderedMembers(witness))
                .collect(),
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
            at: SourcePlace::new(undecided.span, sources),
            message: sentences.join("; "),
        }
    }
}
