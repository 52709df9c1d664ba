//! The checks that need more than one dump: contracts, and temporal properties of a run.

use std::sync::Arc;

use embee_contracts::Contracts;
use embee_engine::{DumpOutcome, Property, Status, Summary};
use embee_mapping::Mapped;
use embee_monitor::{Ending, Monitor};

use crate::{Pipeline, program};

pub struct History<'a> {
    pipeline: &'a Pipeline,
    contracts: Option<Contracts>,
    /// Made at the first step, so that a batch of whole traces has none.
    run: Option<Run>,
}

struct Run {
    monitor: Monitor,
    /// What the end of the run decides is listed under its last dump.
    last: Option<(DumpOutcome, Mapped)>,
    /// Whether `last` has yet to be reported.
    is_held: bool,
}

impl<'a> History<'a> {
    pub fn new(pipeline: &'a Pipeline) -> Self {
        let has_contracts = !pipeline.mapping.contracts().is_empty();
        let contracts = has_contracts
            .then(|| Contracts::new(Arc::clone(&pipeline.mapping), Arc::clone(&pipeline.checker)));
        Self { pipeline, contracts, run: None }
    }

    fn run(&mut self) -> &mut Run {
        let Pipeline { checker, settings, .. } = self.pipeline;
        self.run.get_or_insert_with(|| Run {
            monitor: Monitor::new(checker.spec(), settings.check.clone(), settings.ending),
            last: None,
            is_held: false,
        })
    }

    pub fn set_ending(&mut self, ending: Ending) {
        if self.pipeline.is_run {
            self.run().monitor.set_ending(ending);
        }
    }

    /// Adds what this dump decides together with the earlier ones.
    pub fn judge(&mut self, outcome: &mut DumpOutcome, mapped: Option<&Mapped>) {
        let Some(mapped) = mapped else {
            if self.pipeline.is_run && outcome.error.is_some() {
                self.run().monitor.skip(&outcome.file);
            }
            return;
        };
        let known = outcome.findings.violations.len();
        match self.contracts.as_mut().map(|contracts| contracts.accept(mapped)) {
            Some(Ok(findings)) => outcome.findings.absorb(findings),
            Some(Err(error)) => outcome.error = Some(error),
            None => {}
        }
        if self.pipeline.is_run {
            let step = self.run().monitor.step(&outcome.file, mapped);
            outcome.findings.absorb(step.findings);
            outcome.operations = step.operations;
        }
        program::describe_objects(self.pipeline.spec(), mapped, &mut outcome.findings.violations[known..]);
    }

    /// Passes the outcome on, unless it conforms and might be the last of a run.
    pub fn release(&mut self, outcome: DumpOutcome, mapped: Option<Mapped>, outcomes: &mut Vec<DumpOutcome>) {
        let Some(run) = &mut self.run else { return outcomes.push(outcome) };
        outcomes.extend(run.last.take().filter(|_| run.is_held).map(|(earlier, _)| earlier));
        let settings = &self.pipeline.settings;
        run.is_held = outcome.verdict() == embee_engine::Verdict::Conforms
            || settings.ending != Ending::Open && !settings.is_live;
        let Some(mapped) = mapped else { return outcomes.push(outcome) };
        if run.is_held {
            run.last = Some((outcome, mapped));
        } else {
            let DumpOutcome { index, scope, objects, .. } = outcome;
            run.last = Some((
                DumpOutcome { file: outcome.file.clone(), index, scope, objects, ..DumpOutcome::default() },
                mapped,
            ));
            outcomes.push(outcome);
        }
    }

    /// A run that was stopped early has no known ending.
    pub fn end_run(&mut self, summary: &mut Summary, outcomes: &mut Vec<DumpOutcome>) {
        let Some(Run { mut monitor, last, is_held }) = self.run.take() else { return };
        if summary.stopped_early {
            monitor.set_ending(Ending::Open);
        }
        let mut findings = match monitor.finish() {
            Ok(conclusion) => {
                conclusion
                    .properties
                    .into_iter()
                    .for_each(|property| keep_worst(&mut summary.properties, property));
                summary.notes.extend(conclusion.notes);
                conclusion.findings
            }
            Err(error) => {
                summary.errors.push(error);
                embee_engine::Findings::default()
            }
        };
        summary.verdict = summary.verdict.max(findings.verdict());
        if let Some((mut outcome, mapped)) =
            last.filter(|_| is_held || findings.verdict() != embee_engine::Verdict::Conforms)
        {
            program::describe_objects(self.pipeline.spec(), &mapped, &mut findings.violations);
            outcome.findings.absorb(findings);
            outcomes.push(outcome);
        }
    }

    /// A test hook sends one state or call at a time, so to it a contract with no call is no error.
    pub fn end_contracts(self, is_whole: bool, summary: &mut Summary, evidence: &embee_mapping::Evidence) {
        self.contracts.iter().for_each(|contracts| evidence.absorb(&contracts.evidence));
        if let Some(tally) = self.contracts.map(Contracts::finish) {
            summary.errors.extend(tally.errors.into_iter().filter(|_| is_whole && !summary.stopped_early));
            summary.notes.extend(tally.notes);
        }
    }
}

/// Several ITF files are several runs of the same properties.
fn keep_worst(properties: &mut Vec<Property>, property: Property) {
    let order = [Status::Satisfied, Status::Holding, Status::Pending, Status::Undecided, Status::Violated];
    let rank = |property: &Property| order.iter().position(|&status| status == property.status);
    match properties
        .iter_mut()
        .find(|known| (&known.constraint, known.span) == (&property.constraint, property.span))
    {
        Some(known) if rank(known) < rank(&property) => *known = property,
        Some(_) => {}
        None => properties.push(property),
    }
}
