//! SARIF 2.1.0: a result for each distinct finding, located in the specification.

use std::io::{self, Write};

use embee_session::{Summary, Verdict};
use embee_spec::{Sources, Span, Spec};
use serde_json::{Value, json};

use crate::tally::Tally;
use crate::words::{self, printable, printable_lines};
use crate::{account_lines, violation};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub fn write(spec: &Spec, tally: &Tally, summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    let results = results(&spec.sources, tally, summary);
    let mut rules: Vec<_> = results.iter().filter_map(|result| result["ruleId"].as_str()).collect();
    rules.sort_unstable();
    rules.dedup();
    let errors = tally.errors.iter().map(|group| format!("{}: {}", group.extent(), group.first));
    let errors = errors.chain(words::run_failures(summary)).map(|text| ("error", text));
    let account = account_lines(&summary.account, false).into_iter().map(|text| ("note", text));
    let rules = rules.iter().map(|id| json!({ "id": id })).collect();
    let invocation = json!({
        "executionSuccessful": summary.verdict() != Verdict::Error,
        "toolExecutionNotifications": errors.chain(account).map(notification).collect::<Vec<_>>(),
    });
    write_log(rules, invocation, results, out)
}

pub fn write_log(
    rules: Vec<Value>,
    invocation: Value,
    results: Vec<Value>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "Embee",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules,
            }},
            "invocations": [invocation],
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    });
    serde_json::to_writer_pretty(&mut *out, &log)?;
    writeln!(out)
}

fn results(sources: &Sources, tally: &Tally, summary: &Summary) -> Vec<Value> {
    let result = |rule: &str, level: &str, text: String, span: Span| json!({ "ruleId": printable(rule), "level": level, "message": message(&text), "locations": [location(span, sources)] });
    let violations = tally.violations.iter().map(|group| {
        let found = &group.first;
        let headline = format!(
            "{} is false in {}: {}",
            words::constraint(&found.constraint, found.kind),
            group.extent(),
            found.message
        );
        let text = format!(
            "{}\n\n{}",
            printable(&headline),
            violation::explained(found, &group.dump.file, Some(&group.dump), sources, false)
        );
        let mut result = result(&found.constraint, "error", text, found.span);
        result["occurrenceCount"] = group.dumps.into();
        result
    });
    let undecided = tally.undecided.iter().map(|group| {
        let found = &group.first;
        let text = format!(
            "{} is undecided in {}: {}",
            words::constraint(&found.constraint, found.kind),
            group.extent(),
            found.reason.message
        );
        result(&found.constraint, "warning", text, found.span)
    });
    let gaps = summary.gaps.iter().flatten().map(|gap| {
        let text = format!("{} was never fully tested: {}", gap.constraint, gap.message);
        result("untested", if summary.strict { "error" } else { "note" }, text, gap.span)
    });
    violations.chain(undecided).chain(gaps).collect()
}

pub fn notification((level, text): (&str, String)) -> Value {
    json!({ "level": level, "message": message(&text) })
}

/// In SARIF's plain text, braces mark placeholders and `[text](target)` is a link.
pub fn message(text: &str) -> Value {
    json!({ "text": printable_lines(text).replace('{', "{{").replace('}', "}}").replace("](", "\\](") })
}

pub fn location(span: Span, sources: &Sources) -> Value {
    let (start, end) = (sources.position(span), sources.position(Span { start: span.end, ..span }));
    json!({ "physicalLocation": {
        "artifactLocation": { "uri": uri(&start.file) },
        "region": { "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column },
    }})
}

fn uri(path: &str) -> String {
    let encode = |byte: u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    scheme.to_owned() + &path.trim_start_matches("./").bytes().map(encode).collect::<String>()
}
