//! Many dumps in order. Each is read, mapped and checked on any thread; what depends on earlier
//! dumps is done afterwards, in sequence. Only the last conforming dump is remembered.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Instant;

use embee_check::{Coverage, DumpOutcome, Origin, Summary, Verdict};
use embee_heap::{Heap, Source};
use embee_spec::Diagnostics;
use rayon::prelude::*;

use crate::load::{self, Content, Loaded};
use crate::picture::Album;
use crate::{Pipeline, program};

pub struct Batch<'a> {
    pipeline: &'a Pipeline,
    coverage: Option<Coverage>,
    album: Option<Album>,
    started: Instant,
    /// Dumps of every shard.
    seen: usize,
    summary: Summary,
    /// With the constraints whose violation has already been compared with it.
    last_conforming: Option<(String, Arc<Heap>, Vec<String>)>,
}

/// A dump after all the work that needs no other dump.
struct Prepared {
    outcome: DumpOutcome,
    loaded: Option<Loaded>,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(pipeline: &'a Pipeline) -> Self {
        let settings = &pipeline.settings;
        let summary = Summary {
            strict: settings.strict,
            shard: settings.shard,
            parse_time: pipeline.parse_time,
            mapping_time: pipeline.mapping_time,
            ..Summary::default()
        };
        let coverage = (settings.coverage || settings.strict).then(|| Coverage::new(&pipeline.checker));
        let album = settings.pictures.then(Album::default);
        Self { pipeline, coverage, album, started: Instant::now(), seen: 0, summary, last_conforming: None }
    }

    /// Breaks when no further dump should be checked.
    pub fn check(&mut self, sources: &[Source], outcomes: &mut Vec<DumpOutcome>) -> ControlFlow<()> {
        let shard = self.pipeline.settings.shard;
        let is_ours =
            |&(index, _): &(usize, _)| shard.is_none_or(|shard| index % shard.count + 1 == shard.index);
        let ours: Vec<_> = (self.seen..).zip(sources).filter(is_ours).collect();
        self.seen += sources.len();
        let prepare = |&(index, source): &(usize, &Source)| {
            let started = Instant::now();
            self.prepare(index, source.name(), load::read(source), started)
        };
        let prepared: Vec<_> = if ours.len() > 1 {
            ours.par_iter().map(prepare).collect()
        } else {
            ours.iter().map(prepare).collect()
        };
        prepared.into_iter().try_for_each(|prepared| self.accept(prepared, outcomes))
    }

    /// A heap that is already in memory.
    pub fn check_heap(
        &mut self,
        name: &str,
        heap: Arc<Heap>,
        outcomes: &mut Vec<DumpOutcome>,
    ) -> ControlFlow<()> {
        let prepared = self.prepare(self.seen, name, Ok(Content::Heap(heap)), Instant::now());
        self.seen += 1;
        self.accept(prepared, outcomes)
    }

    fn prepare(
        &self,
        index: usize,
        name: &str,
        content: Result<Content, Diagnostics>,
        started: Instant,
    ) -> Prepared {
        let Pipeline { checker, mapping, .. } = self.pipeline;
        let mut outcome = DumpOutcome { file: name.to_owned(), index, ..DumpOutcome::default() };
        outcome.timing.read = started.elapsed();
        if let Ok(Content::Heap(heap)) = &content {
            outcome.objects = heap.object_count() as usize;
            outcome.origin = origin(heap);
        }
        let loaded = content
            .and_then(|content| load::interpret(checker.spec(), mapping, name, content, checker.deadline()));
        outcome.timing.map = started.elapsed() - outcome.timing.read;
        let loaded = loaded.map_err(|error| outcome.error = Some(error)).ok();
        if let Some(loaded) = &loaded {
            let states = &loaded.trace.states;
            outcome.scope = states.iter().map(|state| state.scope(checker.spec())).max().unwrap_or(0);
            if loaded.mapped.is_none() {
                outcome.objects = states[0].universe.atom_count() as usize;
            }
            let started = Instant::now();
            outcome.findings = self.pipeline.check_state(loaded);
            self.coverage.iter().for_each(|coverage| coverage.observe(checker, &loaded.trace));
            if let Some(mapped) = &loaded.mapped {
                program::describe_objects(checker.spec(), mapped, &mut outcome.findings.violations);
            }
            outcome.timing.encode =
                outcome.findings.formula.map(|formula| formula.encode).unwrap_or_default();
            outcome.timing.check = started.elapsed().saturating_sub(outcome.timing.encode);
        }
        Prepared { outcome, loaded }
    }

    fn accept(
        &mut self,
        Prepared { mut outcome, loaded }: Prepared,
        outcomes: &mut Vec<DumpOutcome>,
    ) -> ControlFlow<()> {
        let verdict = outcome.verdict();
        if let Some((album, loaded)) = self.album.as_mut().zip(loaded.as_ref()) {
            album.illustrate(self.pipeline.spec(), loaded, &mut outcome);
        }
        if let Some(mapped) = loaded.and_then(|loaded| loaded.mapped) {
            let caveat = mapped.heap.metadata().format.caveat().map(|caveat| format!("note: {caveat}"));
            self.summary.notes.extend(caveat.filter(|caveat| !self.summary.notes.contains(caveat)));
            if verdict == Verdict::Conforms {
                self.last_conforming = Some((outcome.file.clone(), Arc::clone(&mapped.heap), Vec::new()));
            } else if let Some((since, earlier, compared)) = &mut self.last_conforming {
                let violations = &outcome.findings.violations;
                let known = compared.len();
                violations.iter().for_each(|found| {
                    compared.extend((!compared.contains(&found.constraint)).then(|| found.constraint.clone()))
                });
                if compared.len() > known {
                    outcome.changes = program::changes(since, earlier, &mapped, violations);
                }
            }
        }
        self.summary.verdict = self.summary.verdict.max(verdict);
        outcomes.push(outcome);
        self.summary.stopped_early = self.pipeline.settings.fail_fast && verdict >= Verdict::Violation;
        if self.summary.stopped_early { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Also gives what the mapping has to say about the batch as a whole.
    pub fn finish(mut self, _outcomes: &mut Vec<DumpOutcome>) -> (Summary, Diagnostics) {
        let mut review = self.pipeline.mapping.review();
        let is_error = |item: &embee_spec::Diagnostic| item.severity == embee_spec::Severity::Error;
        self.summary
            .errors
            .extend(review.items.iter().filter(|item| is_error(item)).map(|item| item.message.clone()));
        review.items.retain(|item| !is_error(item));
        self.summary.gaps =
            self.coverage.filter(|_| !self.summary.stopped_early).map(|coverage| coverage.gaps());
        if !self.summary.errors.is_empty() {
            self.summary.verdict = Verdict::Error;
        } else if self.summary.strict && self.summary.gaps.as_ref().is_some_and(|gaps| !gaps.is_empty()) {
            self.summary.verdict = self.summary.verdict.max(Verdict::Violation);
        }
        self.summary.total_time =
            self.started.elapsed() + self.summary.parse_time + self.summary.mapping_time;
        (self.summary, review)
    }
}

fn origin(heap: &Heap) -> Origin {
    let metadata = heap.metadata();
    Origin {
        at: metadata.at.clone(),
        event: metadata.event.as_ref().map(|event| event.name().to_owned()),
        hit: metadata.seq,
        thread: metadata.thread.clone(),
        caller: metadata.caller.clone(),
    }
}
