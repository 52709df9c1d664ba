//! The findings of `embee lint`, as text, JSON and SARIF.

use std::collections::BTreeSet;
use std::io::{self, Write};

use embee_spec::{Diagnostic, Diagnostics, Fix, Lint, Severity, Sources, Span};
use serde_json::{Value, json};

use crate::{SourcePlace, count, printable_lines, sarif};

fn each(findings: &[Diagnostics]) -> impl Iterator<Item = (&Diagnostic, &Sources)> {
    findings.iter().flat_map(|group| group.items.iter().map(|item| (item, &group.sources)))
}

pub fn number_of(severity: Severity, findings: &[Diagnostics]) -> usize {
    each(findings).filter(|(item, _)| item.severity == severity).count()
}

fn level(item: &Diagnostic) -> &'static str {
    if item.severity == Severity::Error { "error" } else { "warning" }
}

pub fn write_text(
    findings: &[Diagnostics],
    specs: usize,
    color: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut explained = BTreeSet::new();
    for (item, sources) in each(findings) {
        let mut item = item.clone();
        let first_of_its_kind = item.lint.filter(|&lint| explained.insert(lint));
        item.help.extend(first_of_its_kind.map(|lint| format!("if it is meant, add `{}`", lint.silencer())));
        let labels = item.labels.iter_mut().map(|label| &mut label.text);
        labels.chain(&mut item.help).for_each(|text| *text = printable_lines(text));
        writeln!(out, "{}\n", item.render(sources, color))?;
    }
    let specs = count(specs, "specification");
    match [Severity::Error, Severity::Warning].map(|severity| number_of(severity, findings)) {
        [0, 0] => writeln!(out, "clean: {specs}"),
        [errors, warnings] => {
            writeln!(out, "{} and {} in {specs}", count(errors, "error"), count(warnings, "warning"))
        }
    }
}

pub fn write_json(findings: &[Diagnostics], out: &mut dyn Write) -> io::Result<()> {
    let finding = |(item, sources): (&Diagnostic, &Sources)| {
        let start = |span: Span| SourcePlace::new(span, sources);
        let end = |span: Span| start(Span { start: span.end, ..span });
        let fix = |fix: &Fix| json!({ "start": start(fix.span), "end": end(fix.span), "text": fix.text });
        json!({
            "severity": level(item),
            "lint": item.lint.map(Lint::name),
            "message": item.message,
            "start": item.span().map(start),
            "end": item.span().map(end),
            "help": advice(item).collect::<Vec<_>>(),
            "fixes": item.fixes.iter().map(fix).collect::<Vec<_>>(),
        })
    };
    let report = json!({
        "embee": 1,
        "errors": number_of(Severity::Error, findings),
        "warnings": number_of(Severity::Warning, findings),
        "findings": each(findings).map(finding).collect::<Vec<_>>(),
    });
    writeln!(out, "{report}")
}

/// The remark at the place of the fault, and then the help.
fn advice(item: &Diagnostic) -> impl Iterator<Item = &str> {
    let remark = item.labels.first().map(|label| &label.text).filter(|text| !text.is_empty());
    remark.into_iter().chain(&item.help).map(String::as_str)
}

/// An error with no place, such as a file that cannot be read, is a failure of the run and not a result.
pub fn write_sarif(findings: &[Diagnostics], out: &mut dyn Write) -> io::Result<()> {
    const ERROR: (&str, &str) = ("error", "A specification or mapping that cannot be used");
    let rules = Lint::all().map(|lint| (lint.name(), lint.summary())).chain([ERROR]);
    let rules = rules
        .map(|(id, summary)| sarif::rule(id, summary, summary, "The result says what to write instead."));
    let (mut results, mut failures) = (Vec::new(), Vec::new());
    for (item, sources) in each(findings) {
        let text = [item.message.as_str()].into_iter().chain(advice(item)).collect::<Vec<_>>().join("\n");
        match item.span() {
            Some(span) => results.push(json!({
                "ruleId": item.lint.map_or(ERROR.0, Lint::name),
                "level": level(item),
                "message": sarif::message(&text),
                "locations": [sarif::location(span, sources)],
                "partialFingerprints": sarif::fingerprints(item.lint.map_or(ERROR.0, Lint::name), span, sources),
                "fixes": item.fixes.iter().map(|fix| sarif_fix(fix, sources)).collect::<Vec<_>>(),
            })),
            None => failures.push(sarif::notification(("error", text))),
        }
    }
    let invocation =
        json!({ "executionSuccessful": failures.is_empty(), "toolExecutionNotifications": failures });
    sarif::write_log(rules.collect(), invocation, results, out)
}

fn sarif_fix(fix: &Fix, sources: &Sources) -> Value {
    let place = &sarif::location(fix.span, sources)["physicalLocation"];
    json!({ "artifactChanges": [{
        "artifactLocation": place["artifactLocation"],
        "replacements": [{ "deletedRegion": place["region"], "insertedContent": { "text": fix.text } }],
    }]})
}
