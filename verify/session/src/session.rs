//! A series of inputs, from the first to the verdict.
//!
//! Each dump is read, mapped and checked on any thread. What depends on earlier dumps is done afterwards,
//! in their order. Memory does not grow with their number.

mod hits;
mod lines;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use embee_contracts::Contracts;
use embee_engine::{Coverage, Depth, Findings};
use embee_heap::{Heap, Input, Source, Union};
use embee_mapping::{Extent, Mapped};
use embee_monitor::Ending;
use embee_spec::{Diagnostic, Diagnostics};

use crate::ordered::map_in_order;
use crate::pairs::Pairs;
use crate::prepare::{Prepared, Scope, prepare};
use crate::program::{self, LastConforming};
use crate::run::{self, Runs};
use crate::states::{self, Content, message};
use crate::{
    BaselineUse, CheckedDump, DumpOutcome, Loaded, ProgramEnd, States, Suite, Summary, Verdict, Verifier,
    properties,
};

/// What reports call the one state that several inputs make.
const TOGETHER: &str = "the inputs together";

pub struct Session<'a> {
    verifier: &'a Verifier,
    scope: Scope<'a>,
    states: States<'a>,
    contracts: Option<Contracts>,
    runs: Option<Runs<'a>>,
    pairs: Pairs<'a>,
    last_conforming: LastConforming,
    latest: Option<Latest>,
    lines: lines::Lines,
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
    loaded: Option<Arc<Loaded>>,
    is_reported: bool,
}

impl Verifier {
    /// For all the states that there are, as `embee check` and `embee run` have them.
    pub fn session(&self) -> Session<'_> {
        let Self { settings, checker, .. } = self;
        let depth = if settings.coverage || settings.strict { Depth::Parts } else { Depth::Ranges };
        Session::new(self, Scope::All(Arc::new(Coverage::new(checker, depth))))
    }

    /// The state of one dump, with what a check of it alone finds. Fails where that check would.
    pub fn check_dump(&self, source: &Source) -> Result<CheckedDump, Diagnostics> {
        self.check_one(source.name(), states::read(source)?)
    }

    /// As [`Self::check_dump`], for a heap that is already in memory.
    pub fn check_heap(&self, name: &str, heap: Arc<Heap>) -> Result<CheckedDump, Diagnostics> {
        self.check_one(name, Content::Heap(heap))
    }

    fn check_one(&self, name: &str, content: Content) -> Result<CheckedDump, Diagnostics> {
        if let Content::Trace(_) = content {
            return Err(states::not_one_state(name));
        }
        let (mut session, mut outcomes) = (Session::new(self, Scope::OneDump), Vec::new());
        let _ = session.check_content(name, || Ok(content), &mut outcomes);
        let summary = session.finish(None, &mut outcomes);
        let mut outcome = outcomes.swap_remove(0);
        outcome.error.take().map_or(Ok(()), Err)?;
        self.refuse(outcome.findings.errors.drain(..).chain(summary.errors.items))?;
        let loaded = outcome.state.take().expect("a dump with no error has a state");
        Ok(CheckedDump { outcome, loaded, warnings: summary.warnings })
    }

    /// For one check of a test hook. What only all the checks can show is left to the suite.
    pub fn hook_session<'a>(&'a self, suite: &'a Suite) -> Session<'a> {
        Session::new(self, Scope::Hook(suite))
    }
}

impl<'a> Session<'a> {
    fn new(verifier: &'a Verifier, scope: Scope<'a>) -> Self {
        let Verifier { settings, mapping, checker, .. } = verifier;
        let has_contracts = !mapping.contracts().is_empty();
        let summary = Summary {
            verdict: Verdict::Conforms,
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
            runs: Runs::new(verifier),
            pairs: Pairs::new(verifier.spec()),
            last_conforming: LastConforming::default(),
            latest: None,
            lines: lines::Lines::default(),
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
            prepare(verifier, &scope, index, source.name(), || states::read(source))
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
        self.check_content(name, || Ok(Content::Heap(heap)), outcomes)
    }

    /// Checks one state that has the objects of all the inputs.
    pub fn check_together(&mut self, inputs: impl Iterator<Item = Input>, outcomes: &mut Vec<DumpOutcome>) {
        let mut union = Union::new();
        let added = inputs.filter_map(|input| self.source_of(input)).try_for_each(|source| {
            states::heaps_of(&source)?
                .iter()
                .try_for_each(|(name, heap)| union.add(name, heap).map_err(message))
        });
        let read =
            || added.and_then(|()| union.finish().map_err(message)).map(|heap| Content::Heap(Arc::new(heap)));
        let _ = self.check_content(TOGETHER, read, outcomes);
    }

    fn check_content(
        &mut self,
        name: &str,
        read: impl FnOnce() -> Result<Content, Diagnostics>,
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
        let keeps_state = self.verifier.settings.keep_states || matches!(self.scope, Scope::OneDump);
        outcome.state = loaded.clone().filter(|_| keeps_state);

        let verdict = outcome.verdict();
        self.summary.verdict = self.summary.verdict.max(verdict);
        self.summary.stopped_early =
            self.is_refused || self.verifier.settings.fail_fast && verdict >= Verdict::Violation;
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
        for (name, heap) in states::steps(name, heaps) {
            let prepared = prepare(self.verifier, &self.scope, index, &name, || Ok(Content::Heap(heap)));
            self.accept(prepared, outcomes)?;
        }
        self.end_runs(None);
        ControlFlow::Continue(())
    }

    fn apply_baseline(&mut self, findings: &mut Findings) {
        self.summary.baseline.iter_mut().for_each(|baseline| baseline.accept(findings));
    }

    /// Adds what this dump decides together with the earlier ones.
    fn relate_to_earlier_dumps(&mut self, outcome: &mut DumpOutcome, loaded: &Arc<Loaded>, mapped: &Mapped) {
        self.has_program_state = true;
        self.states.evidence.note(mapped);
        self.pairs.note(mapped);
        match self.contracts.as_mut().map(|contracts| contracts.accept(mapped, &self.states.evidence)) {
            Some(Ok(mut findings)) => {
                self.apply_baseline(&mut findings);
                program::describe_objects(self.verifier.mapping(), mapped, &mut findings.violations);
                add_new(&mut outcome.findings, findings);
            }
            Some(Err(error)) => outcome.error = Some(error),
            None => {}
        }
        match self.runs.as_mut().map(|runs| runs.step(&outcome.file, loaded, mapped)) {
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
        loaded: Option<Arc<Loaded>>,
        outcomes: &mut Vec<DumpOutcome>,
    ) {
        outcomes.extend(self.latest.take().filter(|latest| !latest.is_reported).map(|latest| latest.outcome));
        let is_step =
            self.runs.is_some() && (outcome.verdict().conforms() || !self.verifier.settings.is_live);
        let may_be_alone = outcome.index == 0 && outcome.verdict().conforms();
        if is_step
            || may_be_alone
            || matches!(self.scope, Scope::OneDump)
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
        let reads_a_lacking_field = |violation: &embee_engine::Violation| {
            let broken = spec.constraints.iter().filter(|constraint| constraint.name == violation.constraint);
            let mut fields = broken.flat_map(|constraint| spec.reads(constraint.formula).fields);
            fields.any(|field| evidence.has_failed(embee_state::Part::Field(field)))
        };
        outcome.verdict() == Verdict::Violation
            && (self.runs.is_none() || outcome.findings.violations.iter().any(reads_a_lacking_field))
            && !self.states.findings(Extent::Part).0.is_empty()
    }

    fn end_runs(&mut self, ending: Option<Ending>) {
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
        summary.verdict = summary.verdict.max(Verdict::of(&conclusion.findings));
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
            used.finish(known, !is_stopped && summary.shard.is_none() && summary.verdict < Verdict::Error);
        }
        let exempted: usize = summary.exempted.iter().map(|(_, dumps)| dumps).sum();
        if summary.dumps_listed == exempted && summary.errors.items.is_empty() {
            let why = if exempted > 0 { ", since every dump was exempt" } else { "" };
            summary.errors.items.push(Diagnostic::error(format!("there was no state to check{why}")));
        }
        // A program that fails does not hide a violation, which may well be the cause.
        let has_failed =
            summary.program_exit.is_some_and(|code| code != 0) && summary.verdict != Verdict::Violation;
        if has_failed || !summary.errors.items.is_empty() {
            summary.verdict = Verdict::Error;
        } else if summary.strict && summary.gaps.as_ref().is_some_and(|gaps| !gaps.is_empty()) {
            summary.verdict = summary.verdict.max(Verdict::Violation);
        }
        summary.total_time = self.started.elapsed() + summary.parse_time + summary.mapping_time;
        summary
    }

    /// Looks for what only all the dumps together can show.
    fn review(&mut self) {
        let (summary, settings) = (&mut self.summary, &self.verifier.settings);
        // A type that no dump had forbids a pass. It need not hide a violation, which is sure either way.
        let is_whole = !matches!(self.scope, Scope::Hook(_)) && summary.verdict < Verdict::Violation;
        let (errors, warnings) = self.states.findings(if is_whole { Extent::Whole } else { Extent::Part });
        // The errors are a dump's own if it is the only one, or if its violation rests on them.
        if let Some(latest) = self.latest.as_mut().filter(|latest| !latest.is_reported && !errors.is_empty())
            && (summary.dumps_listed == 1 && latest.outcome.verdict().conforms()
                || latest.outcome.verdict() == Verdict::Violation)
        {
            (latest.outcome.findings, latest.outcome.error) =
                (Findings::default(), Some(self.verifier.diagnostics(errors)));
            summary.verdict = Verdict::Error;
        } else {
            summary.errors.items.extend(errors);
        }
        if self.has_program_state {
            summary.warnings.items.extend(self.verifier.warnings.iter().cloned());
        }
        let tally = self.contracts.take().map(Contracts::finish).unwrap_or_default();
        summary.notes.extend(tally.notes);
        match &self.scope {
            Scope::Hook(suite) => return suite.evidence.absorb(&self.states.evidence),
            Scope::All(coverage) if !summary.stopped_early => {
                summary.errors.items.extend(tally.errors.into_iter().chain(self.pairs.refusals()));
                summary.vacuous_facts = coverage.vacuous_facts();
                summary.gaps = (settings.coverage || settings.strict).then(|| coverage.gaps());
            }
            Scope::All(_) | Scope::OneDump => {}
        }
        summary.warnings.items.extend(warnings);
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
