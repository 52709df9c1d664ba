//! A series of inputs, from the first to the verdict.
//!
//! Each dump is read, mapped and checked on any thread. What depends on earlier dumps is done afterwards,
//! in their order. Memory does not grow with their number.

mod ending;
mod hits;
mod lines;
mod single;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use embee_contracts::Contracts;
use embee_engine::{Coverage, Depth, Findings};
use embee_heap::{Heap, Input, Source, Union};
use embee_mapping::{Extent, Mapped};
use embee_monitor::Ending;
use embee_spec::{Diagnostic, Diagnostics};

use crate::input::{self, InputContent, message};
use crate::ordered::map_in_order;
use crate::pairs::PairWatcher;
use crate::prepare::{Prepared, SessionScope, prepare};
use crate::program::{self, LastConforming};
use crate::run::ProcessRuns;
use crate::{
    BaselineUse, DumpOutcome, LoadedState, SessionVerdict, States, Suite, Summary, Verifier, properties,
};

/// What reports call the one state that several inputs make.
const TOGETHER: &str = "the inputs together";

pub struct Session<'a> {
    verifier: &'a Verifier,
    scope: SessionScope<'a>,
    states: States<'a>,
    contracts: Option<Contracts>,
    runs: Option<ProcessRuns<'a>>,
    pairs: PairWatcher<'a>,
    last_conforming: LastConforming,
    latest: Option<Latest>,
    latest_hit: hits::LatestHit,
    /// That of the latest dump that was accepted.
    latest_verdict: SessionVerdict,
    lines: lines::LogLines,
    /// The specification or the run was refused, so there is nothing more to say.
    is_refused: bool,
    /// Some input was a program's state, and not an Alloy instance.
    has_program_state: bool,
    started: Instant,
    summary: Summary,
}

/// The latest dump, under which the end of the session lists what only it decides.
struct Latest {
    outcome: DumpOutcome,
    loaded: Option<Arc<LoadedState>>,
    is_reported: bool,
}

impl Verifier {
    /// For all the states that there are, as `embee check` and `embee run` have them.
    pub fn session(&self) -> Session<'_> {
        let Self { settings, checker, .. } = self;
        let depth = if settings.coverage || settings.strict { Depth::Parts } else { Depth::Ranges };
        Session::new(self, SessionScope::All(Arc::new(Coverage::new(checker, depth))))
    }

    /// For one check of a test hook. What only all the checks can show is left to the suite.
    pub fn hook_session<'a>(&'a self, suite: &'a Suite) -> Session<'a> {
        Session::new(self, SessionScope::Hook(suite))
    }
}

impl<'a> Session<'a> {
    fn new(verifier: &'a Verifier, scope: SessionScope<'a>) -> Self {
        let Verifier { settings, mapping, checker, .. } = verifier;
        let has_contracts = !mapping.contracts().is_empty();
        let summary = Summary {
            verdict: SessionVerdict::Conforms,
            errors: verifier.diagnostics(Vec::new()),
            warnings: verifier.diagnostics(Vec::new()),
            notes: Vec::new(),
            facts: properties::count(mapping),
            vacuous_facts: Vec::new(),
            gaps: None,
            strict: settings.strict,
            baseline: settings.baseline.as_ref().map(BaselineUse::new),
            exempted: settings.exempt.iter().map(|rule| (rule.text.clone(), 0)).collect(),
            properties: Vec::new(),
            program_exit: None,
            account: Default::default(),
            shard: settings.shard,
            dumps_listed: 0,
            rules: settings.shard.map(|_| verifier.rules()).unwrap_or_default(),
            stopped_early: false,
            parse_time: verifier.parse_time,
            mapping_time: verifier.mapping_time,
            capture_time: Duration::ZERO,
            total_time: Duration::ZERO,
        };
        Self {
            verifier,
            scope,
            states: verifier.states(),
            contracts: has_contracts.then(|| Contracts::new(Arc::clone(mapping), Arc::clone(checker))),
            runs: ProcessRuns::new(verifier),
            pairs: PairWatcher::new(verifier.spec()),
            last_conforming: LastConforming::default(),
            latest: None,
            latest_hit: hits::LatestHit::default(),
            latest_verdict: SessionVerdict::Conforms,
            lines: lines::LogLines::default(),
            is_refused: false,
            has_program_state: false,
            started: Instant::now(),
            summary,
        }
    }

    /// Adds outcomes in the order of their dumps. Breaks when no further dump should be checked.
    pub fn check(&mut self, inputs: Vec<Input>, outcomes: &mut Vec<DumpOutcome>) -> ControlFlow<()> {
        let sources: Vec<_> = inputs.into_iter().filter_map(|input| self.source_of(input)).collect();
        if self.expects_lines(sources.first()) {
            let first = self.summary.dumps_listed;
            self.summary.dumps_listed += sources.len();
            return (first..)
                .zip(sources)
                .try_for_each(|(index, line)| self.check_line(index, line, outcomes));
        }
        let shard = self.verifier.settings.shard;
        let is_ours =
            |&(index, _): &(usize, _)| shard.is_none_or(|shard| index % shard.count + 1 == shard.index);
        let ours: Vec<_> = (self.summary.dumps_listed..).zip(&sources).filter(is_ours).collect();
        self.summary.dumps_listed += sources.len();
        let (verifier, scope) = (self.verifier, self.scope.clone());
        let prepare = |&(index, source): &(usize, &Source)| {
            prepare(verifier, &scope, index, source.name(), || input::read(source))
        };
        map_in_order(&ours, prepare, |prepared| self.accept(prepared, outcomes))
    }

    /// A heap that is already in memory.
    pub fn check_heap(
        &mut self,
        name: &str,
        heap: Arc<Heap>,
        outcomes: &mut Vec<DumpOutcome>,
    ) -> ControlFlow<()> {
        self.check_content(name, || Ok(InputContent::Heap(heap)), outcomes)
    }

    /// Checks one state that has the objects of all the inputs.
    pub fn check_together(&mut self, inputs: impl Iterator<Item = Input>, outcomes: &mut Vec<DumpOutcome>) {
        let mut union = Union::new();
        let added = inputs.filter_map(|input| self.source_of(input)).try_for_each(|source| {
            input::heaps_of(&source)?
                .iter()
                .try_for_each(|(name, heap)| union.add(name, heap).map_err(message))
        });
        let read = || {
            added
                .and_then(|()| union.finish().map_err(message))
                .map(|heap| InputContent::Heap(Arc::new(heap)))
        };
        let _ = self.check_content(TOGETHER, read, outcomes);
    }

    fn check_content(
        &mut self,
        name: &str,
        read: impl FnOnce() -> Result<InputContent, Diagnostics>,
        outcomes: &mut Vec<DumpOutcome>,
    ) -> ControlFlow<()> {
        let prepared = prepare(self.verifier, &self.scope, self.summary.dumps_listed, name, read);
        self.summary.dumps_listed += 1;
        self.accept(prepared, outcomes)
    }

    fn source_of(&mut self, input: Input) -> Option<Source> {
        match input {
            Input::Source(source) => return Some(source),
            Input::PassedOver { name, reason } => {
                self.summary
                    .warnings
                    .items
                    .push(Diagnostic::warning(format!("passed over {name}: {reason}")));
            }
        }
        None
    }

    fn accept(&mut self, prepared: Prepared, outcomes: &mut Vec<DumpOutcome>) -> ControlFlow<()> {
        let (mut outcome, loaded) = match prepared {
            Prepared::Trace(name, index, heaps) => return self.accept_trace(&name, index, heaps, outcomes),
            Prepared::Dump(outcome, loaded) => (*outcome, loaded),
            Prepared::Exempt(position) => {
                self.summary.exempted[position].1 += 1;
                return ControlFlow::Continue(());
            }
            Prepared::Refused(outcome) => {
                self.is_refused = true;
                (*outcome, None)
            }
        };
        self.lines.note_heap();
        let started = Instant::now();
        self.apply_baseline(&mut outcome.findings);
        match loaded.as_ref().map(|loaded| (loaded, &loaded.mapped)) {
            Some((loaded, Some(mapped))) => self.relate_to_earlier_dumps(&mut outcome, loaded, mapped),
            Some((_, None)) => {}
            None => self.runs.iter_mut().for_each(|runs| runs.skip(&outcome.file)),
        }
        outcome.timing.check += started.elapsed();
        let keeps_state = self.verifier.settings.keep_states || matches!(self.scope, SessionScope::OneDump);
        outcome.state = loaded.clone().filter(|_| keeps_state);

        let verdict = outcome.verdict();
        self.latest_verdict = verdict;
        self.summary.verdict = self.summary.verdict.max(verdict);
        self.summary.stopped_early =
            self.is_refused || self.verifier.settings.fail_fast && verdict >= SessionVerdict::Violation;
        self.make_latest(outcome, loaded, outcomes);
        if self.summary.stopped_early { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn accept_trace(
        &mut self,
        name: &str,
        index: usize,
        heaps: Vec<Heap>,
        outcomes: &mut Vec<DumpOutcome>,
    ) -> ControlFlow<()> {
        self.end_runs(None);
        let loop_start = heaps.first().and_then(|heap| heap.metadata().step?.loop_start);
        if let (Some(runs), Some(start), Ending::Open) =
            (&mut self.runs, loop_start, self.verifier.settings.ending)
        {
            runs.set_ending(Ending::Loop(start));
        }
        for (name, heap) in input::steps(name, heaps) {
            let prepared = prepare(self.verifier, &self.scope, index, &name, || Ok(InputContent::Heap(heap)));
            self.accept(prepared, outcomes)?;
        }
        self.end_runs(None);
        ControlFlow::Continue(())
    }

    fn apply_baseline(&mut self, findings: &mut Findings) {
        self.summary.baseline.iter_mut().for_each(|baseline| baseline.accept(findings));
    }

    /// Adds what this dump decides together with the earlier ones.
    fn relate_to_earlier_dumps(
        &mut self,
        outcome: &mut DumpOutcome,
        loaded: &Arc<LoadedState>,
        mapped: &Mapped,
    ) {
        self.has_program_state = true;
        self.states.evidence.note(mapped);
        self.pairs.note(mapped);
        let (started, spent) =
            (Instant::now(), outcome.timing.map + outcome.timing.encode + outcome.timing.check);
        let deadline = self.verifier.checker.deadline_after(spent);
        match self
            .contracts
            .as_mut()
            .map(|contracts| contracts.accept(mapped, &self.states.evidence, deadline))
        {
            Some(Ok(mut findings)) => {
                self.apply_baseline(&mut findings);
                program::describe_objects(self.verifier.mapping(), mapped, &mut findings.violations);
                add_new(&mut outcome.findings, findings);
            }
            Some(Err(error)) => outcome.error = Some(error),
            None => {}
        }
        match self
            .runs
            .as_mut()
            .map(|runs| runs.step(&outcome.file, loaded, mapped, spent + started.elapsed()))
        {
            Some(Ok(mut step)) => {
                self.apply_baseline(&mut step.findings);
                outcome.findings.absorb(step.findings);
                outcome.operations = step.operations;
            }
            Some(Err(error)) => (outcome.error, self.is_refused) = (Some(error), true),
            None => {}
        }
        self.last_conforming.compare(self.verifier.mapping(), outcome, mapped);
    }

    /// Reports the outcome, unless the end of the session may still change it.
    fn make_latest(
        &mut self,
        outcome: DumpOutcome,
        loaded: Option<Arc<LoadedState>>,
        outcomes: &mut Vec<DumpOutcome>,
    ) {
        outcomes.extend(self.latest.take().filter(|latest| !latest.is_reported).map(|latest| latest.outcome));
        let is_step =
            self.runs.is_some() && (outcome.verdict().conforms() || !self.verifier.settings.is_live);
        let may_be_alone = outcome.index == 0 && outcome.verdict().conforms();
        if is_step
            || may_be_alone
            || matches!(self.scope, SessionScope::OneDump)
            || self.may_rest_on_a_misspelling(&outcome)
        {
            self.latest = Some(Latest { outcome, loaded, is_reported: false });
            return;
        }
        if self.runs.is_some() {
            let mut again = DumpOutcome::new(&outcome.file, outcome.index);
            (again.scope, again.objects) = (outcome.scope, outcome.objects);
            self.latest = Some(Latest { outcome: again, loaded, is_reported: true });
        }
        outcomes.push(outcome);
    }

    /// A field that no dump has had is empty, which breaks `one`. If it stays so, the name is the fault.
    fn may_rest_on_a_misspelling(&self, outcome: &DumpOutcome) -> bool {
        // In a log many a member first turns up late, and a violation that reads none of them need not wait.
        let (spec, evidence) = (self.verifier.spec(), &self.states.evidence);
        let reads_a_lacking_field = |violation: &embee_engine::FoundViolation| {
            let broken = spec.constraints.iter().filter(|constraint| constraint.name == violation.constraint);
            let mut fields = broken.flat_map(|constraint| spec.reads(constraint.formula).fields);
            fields.any(|field| evidence.has_failed(embee_state::Part::Field(field)))
        };
        outcome.verdict() == SessionVerdict::Violation
            && (self.runs.is_none() || outcome.findings.violations.iter().any(reads_a_lacking_field))
            && !self.states.findings(Extent::Part).0.is_empty()
    }
}

/// A declaration that the dump itself breaks is broken in a call's state too, and is reported once.
fn add_new(findings: &mut Findings, mut more: Findings) {
    let is_contract = |kind| kind == embee_spec::ConstraintKind::Contract;
    more.violations
        .retain(|new| is_contract(new.kind) || findings.violations.iter().all(|old| old.kind != new.kind));
    more.undecided
        .retain(|new| is_contract(new.kind) || findings.undecided.iter().all(|old| old.kind != new.kind));
    findings.absorb(more);
}
