//! A session's way through the lines of a log.
//!
//! A line of a known form goes straight to the monitor, and gets a heap only if a report has to describe it:
//! when the monitor finds something there, or when it is the last. Any other line is checked as a dump is, and
//! may leave a new form.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Instant;

use embee_heap::Source;

use super::Session;
use crate::prepare::{Prepared, SessionScope, prepare};
use crate::{DumpOutcome, input};

/// After so many inputs in a row without a known form, the rest are better checked in parallel.
const PATIENCE: usize = 600;

#[derive(Default)]
pub struct LogLines {
    misses: usize,
    /// The latest input, if it has no heap yet.
    unread: Option<Source>,
}

impl LogLines {
    pub fn note_heap(&mut self) {
        self.unread = None;
    }
}

impl Session<'_> {
    /// Whether the inputs may be a log, as far as the next one shows.
    pub(super) fn expects_lines(&self, next: Option<&Source>) -> bool {
        let is_line = |bytes: &[u8]| bytes.starts_with(b"{") && !bytes.starts_with(b"{\"embee\"");
        self.runs.is_some()
            && self.contracts.is_none()
            && !self.verifier.settings.keep_states
            && self.lines.misses < PATIENCE
            && next.and_then(Source::bytes).is_some_and(is_line)
    }

    pub(super) fn check_line(
        &mut self,
        index: usize,
        source: Source,
        outcomes: &mut Vec<DumpOutcome>,
    ) -> ControlFlow<()> {
        let started = self.verifier.settings.check.costs.then(Instant::now);
        let Some(runs) = &mut self.runs else { return ControlFlow::Continue(()) };
        if let Some((operations, size)) = runs.step_by_form(&source) {
            let coverage = match &self.scope {
                SessionScope::All(coverage) => Some(&**coverage),
                SessionScope::Hook(suite) => Some(&suite.coverage),
                SessionScope::OneDump => None,
            };
            if let Some((coverage, state)) = coverage.filter(|it| !it.is_complete()).zip(runs.latest_state())
            {
                coverage.observe(&self.verifier.checker, &state.clone().into());
            }
            let mut outcome = DumpOutcome::new(source.name(), index);
            (outcome.operations, outcome.scope, outcome.objects) = (operations, size.scope, size.objects);
            outcome.timing.check = started.map(|started| started.elapsed()).unwrap_or_default();
            self.make_latest(outcome, None, outcomes);
            self.lines = LogLines { misses: 0, unread: Some(source) };
            return ControlFlow::Continue(());
        }
        self.lines.misses += 1;
        let prepared = self.prepare_line(index, &source);
        let conforming = match &prepared {
            Prepared::Dump(outcome, Some(loaded))
                if outcome.verdict().conforms() && outcome.findings.is_empty() =>
            {
                Some((Arc::clone(loaded), outcome.scope))
            }
            _ => None,
        };
        self.accept(prepared, outcomes)?;
        if let Some((runs, (loaded, scope))) = self.runs.as_mut().zip(conforming) {
            runs.learn_form(&source, &loaded, scope);
        }
        ControlFlow::Continue(())
    }

    fn prepare_line(&self, index: usize, source: &Source) -> Prepared {
        prepare(self.verifier, &self.scope, index, source.name(), || input::read(source))
    }

    /// Gives the latest line its heap, in whose terms the end of the run is explained.
    pub(super) fn read_latest_line(&mut self) {
        let Some(source) = self.lines.unread.take() else { return };
        if let Prepared::Dump(_, Some(loaded)) = self.prepare_line(0, &source) {
            self.runs.iter_mut().for_each(|runs| runs.replace_last(&loaded));
            self.latest.iter_mut().for_each(|latest| latest.loaded = Some(Arc::clone(&loaded)));
        }
    }
}
