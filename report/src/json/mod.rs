//! The report for programs, written dump by dump. Keys are only ever added.

mod account;
mod closing;
mod dump;

use std::io::{self, Write};
use std::sync::Arc;

use embee_session::{DumpOutcome, PhaseTimes, Summary};
use embee_spec::{Sources, Span, TypedSpec};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

pub use self::closing::{Closing, WireShard};
use self::dump::WireDump;
use crate::ReportWriter;

/// The `verdict` and the totals follow the dumps, because they are known last.
pub const OPENING: &str = "{\"embee\":1,\"dumps\":[";

pub struct JsonReport {
    spec: Arc<TypedSpec>,
    started: bool,
    total: PhaseTimes,
}

impl JsonReport {
    pub fn new(spec: Arc<TypedSpec>) -> Self {
        Self { spec, started: false, total: PhaseTimes::default() }
    }
}

impl ReportWriter for JsonReport {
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

/// The same report in one piece, to be part of another message.
pub fn json_value(dumps: &[DumpOutcome], summary: &Summary, spec: &TypedSpec) -> serde_json::Value {
    let mut total = PhaseTimes::default();
    dumps.iter().for_each(|dump| total += dump.timing);
    let mut report = serde_json::json!(Closing::new(summary, total, spec));
    report["embee"] = 1.into();
    report["dumps"] = dumps.iter().map(|dump| serde_json::json!(WireDump::new(dump, spec))).collect();
    report
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SourcePlace {
    file: String,
    line: usize,
    column: usize,
}

impl SourcePlace {
    pub fn new(span: Span, sources: &Sources) -> Self {
        let position = sources.position(span);
        Self { file: position.file, line: position.line, column: position.column }
    }
}

/// An object whose keys keep their order.
struct OrderedMembers<'a>(&'a [(String, String)]);

impl Serialize for OrderedMembers<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.0.len()))?;
        self.0.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()
    }
}
