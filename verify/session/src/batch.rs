//! Many dumps in order. Each is read, mapped and checked on any thread; what depends on earlier
//! dumps is done afterwards, in sequence. Memory does not grow with their number.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Instant;

use embee_engine::{Coverage, DumpOutcome, Origin, Summary, Verdict};
use embee_heap::{Heap, Source};
use embee_mapping::{Evidence, Extent, Mapped};
use embee_monitor::Ending;
use embee_spec::{Diagnostic, Diagnostics, Severity};

use crate::history::History;
use crate::load::{self, Content, Loaded};
use crate::ordered::map_in_order;
use crate::picture::Album;
use crate::{Pipeline, program};

pub struct Batch<'a> {
    pipeline: &'a Pipeline,
    coverage: Option<Arc<Coverage>>,
    album: Option<Album>,
    history: History<'a>,
    evidence: Evidence,
    started: Instant,
    /// Dumps of every shard.
    seen: usize,
    /// Whether the dumps came from files, and so are all of a run's.
    is_whole: bool,
    summary: Summary,
    last_conforming: Option<Baseline>,
}

struct Baseline {
    file: String,
    heap: Arc<Heap>,
    /// The constraints whose violation has already been compared with it.
    compared: Vec<String>,
}

/// A dump after all the work that needs no other dump.
struct Prepared {
    outcome: DumpOutcome,
    loaded: Option<Loaded>,
    /// A file that is a whole run, whose steps are still to be checked.
    itf: Option<Vec<Heap>>,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(pipeline: &'a Pipeline, is_whole: bool) -> Self {
        let settings = &pipeline.settings;
        Self {
            pipeline,
            coverage: (settings.coverage || settings.strict)
                .then(|| Arc::new(Coverage::new(&pipeline.checker))),
            album: settings.pictures.then(Album::default),
            history: History::new(pipeline),
            evidence: Evidence::new(&pipeline.mapping),
            started: Instant::now(),
            seen: 0,
            is_whole,
            summary: Summary {
                strict: settings.strict,
                shard: settings.shard,
                rules: settings.shard.map(|_| pipeline.rules()).unwrap_or_default(),
                parse_time: pipeline.parse_time,
                mapping_time: pipeline.mapping_time,
                ..Summary::default()
            },
            last_conforming: None,
        }
    }

    /// Adds outcomes in the order of their dumps. Breaks when no further dump should be checked.
    pub fn check(&mut self, sources: &[Source], outcomes: &mut Vec<DumpOutcome>) -> ControlFlow<()> {
        let shard = self.pipeline.settings.shard;
        let is_ours =
            |&(index, _): &(usize, _)| shard.is_none_or(|shard| index % shard.count + 1 == shard.index);
        let ours: Vec<_> = (self.seen..).zip(sources).filter(is_ours).collect();
        self.seen += sources.len();
        self.summary.dumps_listed = self.seen;
        let (pipeline, coverage) = (self.pipeline, self.coverage.clone());
        let prepare = |&(index, source): &(usize, &Source)| {
            prepare(pipeline, coverage.as_deref(), index, source.name(), || load::read(source))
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
        let prepared =
            prepare(self.pipeline, self.coverage.as_deref(), self.seen, name, || Ok(Content::Heap(heap)));
        self.seen += 1;
        self.accept(prepared, outcomes)
    }

    fn accept(
        &mut self,
        Prepared { mut outcome, loaded, itf }: Prepared,
        outcomes: &mut Vec<DumpOutcome>,
    ) -> ControlFlow<()> {
        if let Some(itf) = itf {
            return self.accept_itf(&outcome, itf, outcomes);
        }
        let started = Instant::now();
        self.history.judge(&mut outcome, loaded.as_ref().and_then(|loaded| loaded.mapped.as_ref()));
        outcome.timing.check += started.elapsed();
        if let Some((album, loaded)) = self.album.as_mut().zip(loaded.as_ref()) {
            album.illustrate(self.pipeline.spec(), loaded, &mut outcome);
        }
        let mapped = loaded.and_then(|loaded| loaded.mapped);
        if let Some(mapped) = &mapped {
            self.evidence.note(mapped);
            self.compare_with_baseline(&mut outcome, mapped);
            let caveat = mapped.heap.metadata().format.caveat().map(|caveat| format!("note: {caveat}"));
            self.summary.notes.extend(caveat.filter(|caveat| !self.summary.notes.contains(caveat)));
        }
        let verdict = outcome.verdict();
        self.history.release(outcome, mapped, outcomes);
        self.summary.verdict = self.summary.verdict.max(verdict);
        self.summary.stopped_early = self.pipeline.settings.fail_fast && verdict >= Verdict::Violation;
        if self.summary.stopped_early { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn accept_itf(
        &mut self,
        file: &DumpOutcome,
        states: Vec<Heap>,
        outcomes: &mut Vec<DumpOutcome>,
    ) -> ControlFlow<()> {
        self.history.end_run(&mut self.summary, outcomes);
        let loop_start = states.first().and_then(|state| state.metadata().step?.loop_start);
        if let (Some(start), Ending::Open) = (loop_start, self.pipeline.settings.ending) {
            self.history.set_ending(Ending::Loop(start));
        }
        for (step, heap) in states.into_iter().enumerate() {
            let name = format!("{} step {step}", file.file);
            let read = || Ok(Content::Heap(Arc::new(heap)));
            let prepared = prepare(self.pipeline, self.coverage.as_deref(), file.index, &name, read);
            self.accept(prepared, outcomes)?;
        }
        self.history.end_run(&mut self.summary, outcomes);
        ControlFlow::Continue(())
    }

    fn compare_with_baseline(&mut self, outcome: &mut DumpOutcome, mapped: &Mapped) {
        if outcome.verdict() == Verdict::Conforms {
            self.last_conforming = Some(Baseline {
                file: outcome.file.clone(),
                heap: Arc::clone(&mapped.heap),
                compared: Vec::new(),
            });
        } else if let Some(Baseline { file, heap, compared }) = &mut self.last_conforming {
            let violations = &outcome.findings.violations;
            if violations.iter().any(|found| !compared.contains(&found.constraint)) {
                compared.extend(violations.iter().map(|found| found.constraint.clone()));
                outcome.changes = program::changes(file, heap, mapped, violations);
            }
        }
    }

    /// Also gives the mapping's warnings about the batch as a whole.
    pub fn finish(mut self, outcomes: &mut Vec<DumpOutcome>) -> (Summary, Diagnostics) {
        let mut summary = self.summary;
        self.history.end_run(&mut summary, outcomes);
        self.history.end_contracts(self.is_whole, &mut summary, &self.evidence);
        let would_pass = self.is_whole && summary.verdict == Verdict::Conforms;
        let mut review = self.evidence.review(if would_pass { Extent::Whole } else { Extent::Part });
        let is_error = |item: &Diagnostic| item.severity == Severity::Error;
        summary.errors.extend(review.items.iter().filter(|item| is_error(item)).map(with_help));
        review.items.retain(|item| !is_error(item));
        summary.gaps = self.coverage.filter(|_| !summary.stopped_early).map(|coverage| coverage.gaps());
        if !summary.errors.is_empty() {
            summary.verdict = Verdict::Error;
        } else if summary.strict && summary.gaps.as_ref().is_some_and(|gaps| !gaps.is_empty()) {
            summary.verdict = summary.verdict.max(Verdict::Violation);
        }
        summary.total_time = self.started.elapsed() + summary.parse_time + summary.mapping_time;
        (summary, review)
    }
}

/// A summary's errors are plain text.
fn with_help(error: &Diagnostic) -> String {
    error.help.iter().fold(error.message.clone(), |text, help| format!("{text}; {help}"))
}

fn prepare(
    pipeline: &Pipeline,
    coverage: Option<&Coverage>,
    index: usize,
    name: &str,
    read: impl FnOnce() -> Result<Content, Diagnostics>,
) -> Prepared {
    let Pipeline { checker, mapping, .. } = pipeline;
    let started = Instant::now();
    let mut outcome = DumpOutcome { file: name.to_owned(), index, ..DumpOutcome::default() };
    let content = read();
    outcome.timing.read = started.elapsed();
    if let Ok(Content::Trace(states)) = content {
        return Prepared { outcome, loaded: None, itf: Some(states) };
    }
    if let Ok(Content::Heap(heap)) = &content {
        (outcome.objects, outcome.origin) = (heap.object_count() as usize, origin(heap));
    }
    let loaded = content
        .and_then(|content| load::interpret(checker.spec(), mapping, name, content, checker.deadline()));
    outcome.timing.map = started.elapsed() - outcome.timing.read;
    let loaded = loaded.map_err(|error| outcome.error = Some(error)).ok();
    if let Some(loaded) = &loaded {
        let states = &loaded.trace.states;
        outcome.scope = states.iter().map(|state| state.scope(checker.spec())).max().unwrap_or(0);
        outcome.findings = pipeline.check_state(loaded);
        coverage.into_iter().for_each(|coverage| coverage.observe(checker, &loaded.trace));
        match &loaded.mapped {
            Some(mapped) => {
                program::describe_objects(checker.spec(), mapped, &mut outcome.findings.violations)
            }
            None => outcome.objects = states[0].universe.atom_count() as usize,
        }
        let timing = &mut outcome.timing;
        timing.encode = outcome.findings.formula.map(|formula| formula.encode).unwrap_or_default();
        timing.check = started.elapsed().saturating_sub(timing.read + timing.map + timing.encode);
    }
    Prepared { outcome, loaded, itf: None }
}

fn origin(heap: &Heap) -> Origin {
    let metadata = heap.metadata();
    // Capture numbers all dumps in `seq`, and each breakpoint's own hits in `hit`.
    Origin {
        at: metadata.at.clone(),
        event: metadata.event.as_ref().map(|event| event.name().to_owned()),
        hit: metadata.hit.or(metadata.seq),
        thread: metadata.thread.clone(),
        caller: metadata.caller.clone(),
    }
}
