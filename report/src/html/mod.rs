//! One page that works offline. The data is a block of JSON, which the script shows only as text.

use std::io::{self, Write};
use std::sync::Arc;

use embee_engine::show;
use embee_mapping::Mapping;
use embee_session::{DumpOutcome, SessionVerdict, Summary};
use embee_spec::{Sources, Span, TypedSpec};
use serde_json::{Value, json};

use crate::baseline::allowances;
use crate::tally::{self, FindingTally};
use crate::words::{self, millis, printable, printable_lines};
use crate::{ReportWriter, account_lines, diagram, text, violation};

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub struct Html {
    spec: Arc<TypedSpec>,
    mapping: Arc<Mapping>,
    album: diagram::Album,
    tally: FindingTally,
}

impl Html {
    pub fn new(mapping: Arc<Mapping>) -> Self {
        Self {
            spec: Arc::clone(mapping.spec()),
            mapping,
            album: diagram::Album::default(),
            tally: FindingTally::default(),
        }
    }

    fn begin(&self, out: &mut dyn Write) -> io::Result<()> {
        let head = PAGE.replace("/* style */", &[STYLE, diagram::STYLE].concat());
        write!(out, "{head}<script id=\"data\" type=\"application/json\">{{\"dumps\":[")
    }

    /// A dump without a picture is one of very many, and keeps just a line for each finding.
    fn findings(&self, dump: &DumpOutcome, has_picture: bool) -> Vec<Value> {
        let sources = &self.spec.sources;
        let violations = dump.findings.violations.iter().map(|found| {
            let marks: Vec<_> = found
                .explanation
                .marks
                .iter()
                .map(|(span, _)| *span)
                .chain([found.span])
                .map(|span| range(span, sources))
                .collect();
            let rows = match has_picture {
                true => violation::evidence(found, Some(dump)),
                false => vec![("witness", show::witness(&found.witness))],
            };
            let asides = found
                .explanation
                .marks
                .iter()
                .filter(|(_, remark)| has_picture && !remark.contains(&found.message));
            let asides = asides
                .map(|(span, remark)| ("where", format!("line {}: {remark}", sources.position(*span).line)));
            let rows: Vec<_> = asides
                .chain(rows)
                .map(|(heading, text)| json!([printable(heading), printable(&text)]))
                .collect();
            finding(
                SessionVerdict::Violation,
                &format!("{} is false", words::constraint(&found.constraint, found.kind)),
                &found.message,
                &rows,
                &marks,
            )
        });
        let undecided = dump.findings.undecided.iter().map(|found| {
            let title = format!("{} is undecided", words::constraint(&found.constraint, found.kind));
            let rows: Vec<_> =
                found.reason.help.iter().map(|help| json!(["help", printable(help)])).collect();
            finding(
                SessionVerdict::Undecided,
                &title,
                &found.reason.message,
                &rows,
                &[range(found.span, sources)],
            )
        });
        let error = tally::error_text(dump, &self.spec)
            .map(|error| finding(SessionVerdict::Error, "this dump could not be checked", &error, &[], &[]));
        error.into_iter().chain(violations).chain(undecided).collect()
    }
}

fn finding(verdict: SessionVerdict, title: &str, message: &str, rows: &[Value], marks: &[Value]) -> Value {
    json!({ "verdict": verdict.word(), "title": printable(title), "message": printable_lines(message), "rows": rows, "marks": marks })
}

/// The file, then the line and column of each end.
fn range(span: Span, sources: &Sources) -> Value {
    let (start, end) = (sources.position(span), sources.position(Span { start: span.end, ..span }));
    json!([span.file.0, start.line, start.column, end.line, end.column])
}

/// With no `<` in it, nothing in the data can end its block.
fn embedded(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}

impl ReportWriter for Html {
    fn dump(&mut self, dump: &DumpOutcome, out: &mut dyn Write) -> io::Result<()> {
        if self.tally.dumps() == 0 { self.begin(out) } else { out.write_all(b",") }?;
        self.tally.add(dump, &self.spec);
        let (timing, picture) = (dump.timing, self.album.illustrate(&self.mapping, dump));
        let operations =
            (!dump.operations.is_empty()).then(|| format!("step {}", dump.operations.join(" or ")));
        let origin: Vec<_> =
            [Some(words::count(dump.objects, "object")), words::origin(&dump.origin), operations]
                .into_iter()
                .flatten()
                .collect();
        let mut entry = json!({
            "file": printable(&dump.file),
            "verdict": dump.verdict().word(),
            "origin": printable(&origin.join(", ")),
            "ms": [millis(timing.read), millis(timing.map), millis(timing.encode + timing.check)],
            "findings": self.findings(dump, picture.is_some()),
        });
        if let Some(picture) = &picture {
            let node = |node: &diagram::PictureNode| {
                let attributes =
                    node.attributes.iter().map(|line| line.split_once(": ").unwrap_or((line, "")));
                let fields = node
                    .fields
                    .iter()
                    .map(|(name, value)| (name.as_str(), value.as_str()))
                    .chain(attributes.filter(|_| node.fields.is_empty()));
                let fields: Vec<_> = fields.map(|(name, value)| [name, value].map(printable)).collect();
                json!({ "name": printable(&node.name), "type": printable(&node.type_name), "fields": fields })
            };
            entry["svg"] = diagram::svg_element(picture).into();
            entry["nodes"] = picture.nodes.iter().map(node).collect();
        }
        writeln!(out, "{}", embedded(&entry))
    }

    fn finish(&mut self, summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
        if self.tally.dumps() == 0 {
            self.begin(out)?;
        }
        let sources = &self.spec.sources;
        let own_files = sources.files().filter(|(_, file)| !file.builtin);
        let files: Vec<_> = own_files.map(|(id, file)| json!({ "id": id.0, "name": printable(&file.name), "lines": file.text.lines().collect::<Vec<_>>() })).collect();
        let properties = summary
            .properties
            .iter()
            .map(|property| format!("{}: {}", property.constraint, text::standing(property)));
        let gaps = summary
            .gaps
            .iter()
            .flatten()
            .map(|gap| format!("{} ({}): {}", gap.constraint, sources.position(gap.span), gap.message));
        let notes: Vec<_> = words::errors(summary)
            .chain(summary.notes.iter().cloned())
            .chain(properties)
            .chain(gaps)
            .chain(account_lines(&summary.account, false))
            .chain(allowances(summary))
            .map(|note| printable_lines(&note))
            .collect();
        let run = json!({
            "spec": printable(words::spec_name(&self.spec)),
            "verdict": summary.verdict().word(),
            "totals": text::totals(&self.tally, summary),
            "notes": notes,
            "files": files,
            "captureMs": millis(summary.capture_time),
        });
        writeln!(
            out,
            "],\"run\":{}}}</script>\n<script>\n{SCRIPT}</script>\n</body>\n</html>",
            embedded(&run)
        )
    }
}
