//! The end of a session: what only all the dumps together can show, and the verdict.

use embee_contracts::Contracts;
use embee_engine::Findings;
use embee_mapping::Extent;
use embee_monitor::Ending;
use embee_spec::Diagnostic;

use super::Session;
use crate::prepare::SessionScope;
use crate::{DumpOutcome, ProgramEnd, SessionVerdict, Summary, run};

impl Session<'_> {
    pub(super) fn end_runs(&mut self, ending: Option<Ending>) {
        self.read_latest_line();
        let Some(runs) = self.runs.as_mut().filter(|_| !self.is_refused) else { return };
        let last_dump = self.latest.as_ref().and_then(|latest| latest.loaded.as_ref()?.mapped.as_ref());
        let conclusion = match runs.finish(ending, last_dump) {
            Ok(conclusion) => conclusion,
            Err(error) => return self.summary.errors.items.push(error),
        };
        let summary = &mut self.summary;
        conclusion
            .properties
            .into_iter()
            .for_each(|property| run::keep_worst(&mut summary.properties, property));
        summary.notes.extend(conclusion.notes);
        summary.verdict = summary.verdict.max(SessionVerdict::of(&conclusion.findings));
        if let Some(latest) = self.latest.as_mut().filter(|_| !conclusion.findings.is_empty()) {
            latest.outcome.findings.absorb(conclusion.findings);
            latest.is_reported = false;
        }
    }

    /// Adds the last outcomes, and gives the verdict. `program` is what a capture has to add.
    pub fn finish(mut self, program: Option<ProgramEnd>, outcomes: &mut Vec<DumpOutcome>) -> Summary {
        let is_stopped = self.summary.stopped_early;
        let program = program.map(|end| match is_stopped {
            true => ProgramEnd { capture_time: end.capture_time, ..ProgramEnd::default() },
            false => end,
        });
        let has_ended = program.as_ref().is_some_and(|end| end.saw_every_hit);
        let is_open = self.verifier.settings.ending == Ending::Open;
        self.end_runs(if is_stopped {
            Some(Ending::Open)
        } else {
            (has_ended && is_open).then_some(Ending::Ended)
        });
        if !self.is_refused {
            self.review();
        }
        outcomes.extend(self.latest.filter(|latest| !latest.is_reported).map(|latest| latest.outcome));

        let mut summary = self.summary;
        if let Some(end) = program {
            (summary.program_exit, summary.capture_time) = (end.exit, end.capture_time);
            summary.account = end.account;
            summary.errors.items.splice(..0, end.errors.into_iter().map(Diagnostic::error));
        }
        if let Some((used, known)) = summary.baseline.as_mut().zip(self.verifier.checker.baseline()) {
            used.finish(
                known,
                !is_stopped && summary.shard.is_none() && summary.verdict < SessionVerdict::Error,
            );
        }
        let exempted: usize = summary.exempted.iter().map(|(_, dumps)| dumps).sum();
        if summary.dumps_listed == exempted && summary.errors.items.is_empty() {
            let why = if exempted > 0 { ", since every dump was exempt" } else { "" };
            summary.errors.items.push(Diagnostic::error(format!("there was no state to check{why}")));
        }
        // A program that fails does not hide a violation, which may well be the cause.
        let has_failed = summary.program_exit.is_some_and(|code| code != 0)
            && summary.verdict != SessionVerdict::Violation;
        if has_failed || !summary.errors.items.is_empty() {
            summary.verdict = SessionVerdict::Error;
        } else if summary.strict && summary.gaps.as_ref().is_some_and(|gaps| !gaps.is_empty()) {
            summary.verdict = summary.verdict.max(SessionVerdict::Violation);
        }
        summary.total_time = self.started.elapsed() + summary.parse_time + summary.mapping_time;
        summary
    }

    /// Looks for what only all the dumps together can show.
    fn review(&mut self) {
        let (summary, settings) = (&mut self.summary, &self.verifier.settings);
        // A type that no dump had forbids a pass. It need not hide a violation, which is sure either way.
        let is_whole =
            !matches!(self.scope, SessionScope::Hook(_)) && summary.verdict < SessionVerdict::Violation;
        let (errors, warnings) = self.states.findings(if is_whole { Extent::Whole } else { Extent::Part });
        // The errors are a dump's own if it is the only one, or if its violation rests on them.
        if let Some(latest) = self.latest.as_mut().filter(|latest| !latest.is_reported && !errors.is_empty())
            && (summary.dumps_listed == 1 && latest.outcome.verdict().conforms()
                || latest.outcome.verdict() == SessionVerdict::Violation)
        {
            (latest.outcome.findings, latest.outcome.error) =
                (Findings::default(), Some(self.verifier.diagnostics(errors)));
            summary.verdict = SessionVerdict::Error;
        } else {
            summary.errors.items.extend(errors);
        }
        if self.has_program_state {
            summary.warnings.items.extend(self.verifier.warnings.iter().cloned());
        }
        let tally = self.contracts.take().map(Contracts::finish).unwrap_or_default();
        summary.notes.extend(tally.notes);
        match &self.scope {
            SessionScope::Hook(suite) => return suite.evidence.absorb(&self.states.evidence),
            SessionScope::All(coverage) if !summary.stopped_early => {
                summary.errors.items.extend(tally.errors.into_iter().chain(self.pairs.refusals()));
                summary.vacuous_facts = coverage.vacuous_facts();
                summary.gaps = (settings.coverage || settings.strict).then(|| coverage.gaps());
            }
            SessionScope::All(_) | SessionScope::OneDump => {}
        }
        summary.warnings.items.extend(warnings);
    }
}
