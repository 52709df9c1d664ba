//! The way from dumps to a report, for `check` and `run`.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;

use embee_mapping::Mapping;
use embee_report::{ReportFormat, ReportWriter, Timings};
use embee_session::{DumpOutcome, Feed, ProgramEnd, Session, SessionVerdict};
use embee_spec::{Diagnostic, Diagnostics, TypedSpec};

use crate::exit::{Exit, Failure};
use crate::output::{self, Sink};
use crate::progress::Progress;

/// Further distinct errors are in the JSON report, and counted in the others.
const ERRORS_PRINTED: usize = 20;

pub struct Reporter {
    spec: Arc<TypedSpec>,
    report: Box<dyn ReportWriter>,
    format: ReportFormat,
    sink: Sink,
    /// Where to write the violations that the session records.
    baseline: Option<Sink>,
    timings: Option<Timings>,
    errors_printed: HashSet<String>,
}

impl Reporter {
    pub fn new(
        mapping: &Arc<Mapping>,
        format: ReportFormat,
        options: embee_report::RenderOptions,
        sink: Sink,
        timings: bool,
    ) -> Self {
        Self {
            report: format.report(mapping, options),
            spec: Arc::clone(mapping.spec()),
            format,
            sink,
            baseline: None,
            timings: timings.then(Timings::default),
            errors_printed: HashSet::new(),
        }
    }

    pub fn recording(self, baseline: Option<Sink>) -> Self {
        Self { baseline, ..self }
    }

    /// Reports each dump as soon as it and those before it are checked.
    pub fn check_all(
        &mut self,
        session: &mut Session<'_>,
        feed: Feed,
        progress: Option<&Progress>,
    ) -> Result<(), Failure> {
        let mut outcomes = Vec::new();
        for group in feed {
            let count = group.len() as u64;
            let flow = session.check(group, &mut outcomes);
            outcomes.drain(..).try_for_each(|outcome| self.add(&outcome))?;
            progress.inspect(|progress| progress.advance(count));
            if flow.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Ends the session, and reports what only its end decides.
    pub fn finish(mut self, session: Session<'_>, program: Option<ProgramEnd>) -> Result<Exit, Failure> {
        let mut outcomes = Vec::new();
        let summary = &session.finish(program, &mut outcomes);
        outcomes.iter().try_for_each(|outcome| self.add(outcome))?;
        output::diagnostics(&summary.warnings);
        output::diagnostics(&summary.errors);
        match self.timings.map(|timings| timings.render(summary)) {
            Some(timings) if self.format == ReportFormat::Text => writeln!(self.sink, "{timings}\n")?,
            Some(timings) => output::note(timings),
            None => {}
        }
        self.report.finish(summary, &mut self.sink)?;
        self.sink.finish()?;
        // After an error the list may be short, and must not replace a whole one.
        if let Some((mut sink, used)) = self.baseline.zip(summary.baseline.as_ref())
            && summary.verdict() != SessionVerdict::Error
        {
            sink.write_all(embee_report::write_baseline(&used.met)?.as_bytes())?;
            sink.finish()?;
        }
        Ok(summary.verdict().into())
    }

    pub fn add(&mut self, outcome: &DumpOutcome) -> Result<(), Failure> {
        let spec = Arc::clone(&self.spec);
        let unread = outcome
            .error
            .iter()
            .flat_map(|Diagnostics { sources, items }| items.iter().map(move |item| (item, sources)));
        for (error, sources) in
            unread.chain(outcome.findings.errors.iter().map(|error| (error, &spec.sources)))
        {
            if self.errors_printed.len() < ERRORS_PRINTED && self.errors_printed.insert(error.message.clone())
            {
                let mut error = Diagnostic::clone(error);
                if !error.message.contains(outcome.file.split(':').next().unwrap_or_default()) {
                    error.message = format!("{}: {}", outcome.file, error.message);
                }
                output::diagnostic(&error, sources);
            }
        }
        self.timings.iter_mut().for_each(|timings| timings.add(outcome));
        Ok(self.report.dump(outcome, &mut self.sink)?)
    }
}
