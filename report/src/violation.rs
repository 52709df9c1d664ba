//! One violation as text: the source with the fault underlined, then the evidence.

use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anstyle::Style;
use embee_engine::{FoundViolation, Gap, ShownObject, Undecided, show};
use embee_session::DumpOutcome;
use embee_spec::{Sources, Span};

use crate::words::{self, printable};

/// With a `context`, it also says where that dump was taken and what changed.
pub fn explained(
    violation: &FoundViolation,
    file: &str,
    context: Option<&DumpOutcome>,
    sources: &Sources,
    color: bool,
) -> String {
    let title = format!("{} is false in {}", words::constraint(&violation.constraint, violation.kind), file);
    let explanation = &violation.explanation;
    let mut marks = explanation.marks.clone();
    if marks.is_empty() {
        marks.push((violation.span, violation.message.clone()));
    }
    let main = marks.iter().position(|(_, remark)| remark.contains(&violation.message)).unwrap_or(0);
    let mut rows: Vec<(&str, String)> = Vec::new();
    if !marks[main].1.contains(&violation.message) {
        rows.push(("fault", violation.message.clone()));
    }
    marks[..=main].rotate_right(1);
    rows.extend(evidence(violation, context));
    underlined(Level::ERROR.with_name("violation"), &title, &marks, sources, color) + &table(&rows, color)
}

/// Each row is a heading and a line.
pub fn evidence<'a>(violation: &'a FoundViolation, context: Option<&DumpOutcome>) -> Vec<(&'a str, String)> {
    let (explanation, mut rows) = (&violation.explanation, Vec::new());
    let witnesses = std::iter::once(&violation.witness).chain(&violation.other_witnesses);
    rows.extend(
        witnesses.filter(|witness| !witness.is_empty()).map(|witness| ("witness", show::witness(witness))),
    );
    rows.extend(explanation.notes.iter().map(|(heading, text)| (heading.as_str(), text.clone())));
    rows.extend(explanation.objects.iter().map(|object| ("objects", describe(object))));
    let Some(dump) = context else { return rows };
    rows.extend(words::origin(&dump.origin).map(|origin| ("taken at", origin)));
    rows.extend(dump.origin.test.clone().map(|test| ("test", test)));
    if let Some(changes) = &dump.changes {
        rows.push((
            "changed",
            format!("{} since {}, which conforms", words::count(changes.count, "change"), changes.since),
        ));
        rows.extend(changes.shown.iter().map(|change| ("changed", words::change(change))));
    }
    rows
}

pub fn undecided(undecided: &Undecided, file: &str, sources: &Sources, color: bool) -> String {
    let title = format!(
        "{} could not be decided in {file}",
        words::constraint(&undecided.constraint, undecided.kind)
    );
    let reason = &undecided.reason;
    let mut marks: Vec<_> = reason.labels.iter().map(|label| (label.span, label.text.clone())).collect();
    marks.retain(|(span, _)| !sources.file(span.file).builtin);
    if marks.is_empty() {
        marks.push((undecided.span, String::new()));
    }
    let help = reason.help.iter().map(|help| ("help", help.clone()));
    let rows: Vec<_> = [("reason", reason.message.clone())].into_iter().chain(help).collect();
    underlined(Level::WARNING.with_name("undecided"), &title, &marks, sources, color) + &table(&rows, color)
}

pub fn gap(gap: &Gap, strict: bool, sources: &Sources, color: bool) -> String {
    let level = if strict { Level::ERROR } else { Level::WARNING };
    let title = format!("{} was never fully tested", gap.constraint);
    underlined(level.with_name("untested"), &title, &[(gap.span, gap.message.clone())], sources, color)
}

/// The first mark is the main one.
fn underlined(
    level: Level<'_>,
    title: &str,
    marks: &[(Span, String)],
    sources: &Sources,
    color: bool,
) -> String {
    let mut files = Vec::new();
    for (span, _) in marks {
        if !files.contains(&span.file) {
            files.push(span.file);
        }
    }
    let snippets = files.into_iter().map(|id| {
        let in_file = marks.iter().enumerate().filter(move |(_, (span, _))| span.file == id);
        let annotations = in_file.map(|(position, (span, remark))| {
            let kind = if position == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            kind.span(span.start as usize..span.end as usize)
                .label((!remark.is_empty()).then(|| printable(remark)))
        });
        let file = sources.file(id);
        Snippet::source(&file.text).path(printable(&file.name)).annotations(annotations)
    });
    let renderer = if color { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&[level.primary_title(printable(title)).elements(snippets)]) + "\n"
}

/// A heading is printed once for a run of rows.
fn table(rows: &[(&str, String)], color: bool) -> String {
    let bold = if color { Style::new().bold() } else { Style::new() };
    let width = rows.iter().map(|(heading, _)| heading.chars().count()).max().unwrap_or(0);
    let mut text = String::new();
    let mut previous = "";
    for &(heading, ref row) in rows {
        let shown = if heading == previous { "" } else { heading };
        let _ = writeln!(text, "  {bold}{:width$}{bold:#}  {}", printable(shown), printable(row));
        previous = heading;
    }
    text
}

fn describe(object: &ShownObject) -> String {
    let fields: Vec<_> = object.fields.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    let fields = if fields.is_empty() { String::new() } else { format!(" {{ {} }}", fields.join(", ")) };
    let path = object.path.as_ref().map(|path| format!(" at {path}")).unwrap_or_default();
    format!("{} = {}{fields}{path}", object.name, object.type_name)
}
