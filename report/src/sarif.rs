//! SARIF 2.1.0: a result for each distinct finding, located in the specification.

use std::io::{self, Write};
use std::path::Path;

use embee_engine::show::shortened;
use embee_session::{SessionVerdict, Summary};
use embee_spec::{Sources, Span, TypedSpec};
use serde_json::{Value, json};

use crate::baseline::allowances;
use crate::tally::FindingTally;
use crate::words::{self, printable, printable_lines};
use crate::{account_lines, violation};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

const UNTESTED: &str = "untested";
/// GitHub allows a description 1,024 characters.
const MAX_RULE_CHARS: usize = 700;

pub fn write(
    spec: &TypedSpec,
    tally: &FindingTally,
    summary: &Summary,
    out: &mut dyn Write,
) -> io::Result<()> {
    let results = results(&spec.sources, tally, summary);
    let mut rules: Vec<_> = results.iter().filter_map(|result| result["ruleId"].as_str()).collect();
    rules.sort_unstable();
    rules.dedup();
    let errors = tally.errors.iter().map(|group| format!("{}: {}", group.extent(), group.first));
    let errors = errors.chain(words::run_failures(summary)).map(|text| ("error", text));
    let notes = [account_lines(&summary.account, false), allowances(summary)].concat();
    let account = notes.into_iter().map(|text| ("note", text));
    let rules = rules.iter().map(|id| constraint_rule(id, spec)).collect();
    let invocation = json!({
        "executionSuccessful": summary.verdict() != SessionVerdict::Error,
        "toolExecutionNotifications": errors.chain(account).map(notification).collect::<Vec<_>>(),
    });
    write_log(rules, invocation, results, out)
}

/// GitHub's code scanning requires all three texts.
pub fn rule(id: &str, short: &str, full: &str, help: &str) -> Value {
    json!({ "id": id, "shortDescription": message(short), "fullDescription": message(full), "help": message(help) })
}

fn constraint_rule(id: &str, spec: &TypedSpec) -> Value {
    if id == UNTESTED {
        let full = "No state put this part of the specification to the test, so it could not fail.";
        return rule(id, "An untested part", full, "Add a test that reaches it, or correct the mapping.");
    }
    let found = spec.constraints.iter().find(|constraint| printable(&constraint.name) == id);
    let what = found.map_or_else(|| format!("`{id}`"), |found| words::constraint(id, found.kind));
    let source =
        found.map(|found| shortened(spec.sources.text(found.span), MAX_RULE_CHARS)).unwrap_or_default();
    let help = "The result names the objects at fault, and where the program was. Mend the program if the \
                specification is right. To accept the present violations, record them with --write-baseline.";
    let short = format!("The program's states must satisfy {what}");
    rule(id, &short, format!("{short}.\n{source}").trim_end(), help)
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

fn results(sources: &Sources, tally: &FindingTally, summary: &Summary) -> Vec<Value> {
    let result = |rule: &str, level: &str, text: String, span: Span| {
        json!({
            "ruleId": printable(rule),
            "level": level,
            "message": message(&text),
            "locations": [location(span, sources)],
            "partialFingerprints": fingerprints(rule, span, sources),
        })
    };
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
        result(UNTESTED, if summary.strict { "error" } else { "note" }, text, gap.span)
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
        "artifactLocation": { "uri": uri(&from_repository_root(&start.file)) },
        "region": { "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column },
    }})
}

/// The same for the same finding in the next commit, even if its line has moved.
pub fn fingerprints(rule: &str, span: Span, sources: &Sources) -> Value {
    let words = [rule].into_iter().chain(sources.text(span).split_whitespace());
    json!({ "primaryLocationLineHash": words::digest(words.flat_map(|word| word.bytes().chain([b' ']))) })
}

/// Code scanning finds a file by its path in the repository. Outside one, the path stays as it was given.
fn from_repository_root(file: &str) -> String {
    let inside = || {
        let whole = Path::new(file).canonicalize().ok()?;
        let root = whole.ancestors().find(|folder| folder.join(".git").exists())?;
        let names: Option<Vec<_>> = whole.strip_prefix(root).ok()?.iter().map(|name| name.to_str()).collect();
        Some(names?.join("/"))
    };
    inside().unwrap_or_else(|| file.to_owned())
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
