//! Checks a specification's dumps on a thread of its own, so that typing never waits for them.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};
use embee_engine::{FoundViolation, Undecided, show};
use embee_heap::{Input, Limits};
use embee_lint::{SpecAnalysis, Usage};
use embee_mapping::{MappingSurvey, Match, TypeSample};
use embee_session::{DumpOutcome, Feed, Verifier, VerifierSettings};
use embee_spec::{Diagnostic, Diagnostics, Label, Span};
use embee_state::Deadline;

/// A check starts once the typing has paused for this long.
const PAUSE: Duration = Duration::from_millis(200);
/// For each dump, unless `embee.toml` gives another limit.
const TIMEOUT: Duration = Duration::from_secs(5);
const SAMPLED_DUMPS: usize = 8;
const MOST_ERRORS: usize = 20;

/// Dropping this handle cancels the check that it belongs to.
pub struct CheckHandle(Arc<()>);

/// The program's side of a specification.
#[derive(Default)]
pub struct ProgramSurvey {
    /// By `Sig` or `Sig.field`.
    pub parts: BTreeMap<String, (Match, Option<Sample>)>,
    pub types: BTreeMap<String, TypeSample>,
}

/// The first few tuples of a signature or field, from the sampled dump that has the most.
pub struct Sample {
    pub tuples: String,
    pub count: usize,
    pub dump: String,
}

pub struct DumpResults {
    ticket: Weak<()>,
    pub verdicts: Vec<Diagnostics>,
    pub program: ProgramSurvey,
}

impl DumpResults {
    pub fn answers(&self, ticket: &CheckHandle) -> bool {
        self.ticket.ptr_eq(&Arc::downgrade(&ticket.0))
    }
}

struct DumpCheckJob {
    ticket: Weak<()>,
    start: Instant,
    usages: Vec<(Usage, Arc<Verifier>)>,
}

pub struct Checks(Sender<DumpCheckJob>);

impl Checks {
    /// The results are `None` where a bug in Embee ended a check.
    pub fn start() -> (Self, Receiver<Option<DumpResults>>) {
        let ((jobs, waiting), (done, results)) = (unbounded::<DumpCheckJob>(), unbounded());
        std::thread::spawn(move || {
            for job in waiting {
                std::thread::sleep(job.start.saturating_duration_since(Instant::now()));
                if job.is_wanted() {
                    let _ = done.send(catch_unwind(AssertUnwindSafe(|| job.run())).ok());
                }
            }
        });
        (Self(jobs), results)
    }

    pub fn prepare(settings: &mut VerifierSettings) {
        settings.check.timeout.get_or_insert(TIMEOUT);
    }

    pub fn request(&self, analysis: &SpecAnalysis) -> CheckHandle {
        let ticket = Arc::new(());
        let usages = analysis
            .verifiers
            .iter()
            .map(|(index, verifier)| (analysis.usages[*index].clone(), verifier.clone()));
        let usages: Vec<_> = usages.filter(|(usage, _)| !usage.dumps.is_empty()).collect();
        if !usages.is_empty() {
            let _ = self.0.send(DumpCheckJob {
                ticket: Arc::downgrade(&ticket),
                start: Instant::now() + PAUSE,
                usages,
            });
        }
        CheckHandle(ticket)
    }
}

impl DumpCheckJob {
    fn is_wanted(&self) -> bool {
        self.ticket.strong_count() > 0
    }

    fn run(&self) -> DumpResults {
        let (mut verdicts, mut program) = (Vec::new(), ProgramSurvey::default());
        for (usage, verifier) in &self.usages {
            // A pipe or a device could block for ever, or be the editor's own connection.
            let (dumps, missing): (Vec<_>, Vec<_>) =
                usage.dumps.iter().cloned().partition(|path| path.is_file() || path.is_dir());
            let warn =
                |path: &PathBuf| Diagnostic::warning(format!("there are no dumps at {}", path.display()));
            let sources = verifier.mapping().sources().clone();
            verdicts.push(Diagnostics { sources, items: missing.iter().map(warn).collect() });
            if !dumps.is_empty() {
                verdicts.extend(self.check(verifier, &dumps, usage.together));
                self.survey(verifier, &dumps, &mut program);
            }
        }
        DumpResults { ticket: self.ticket.clone(), verdicts, program }
    }

    fn check(&self, verifier: &Verifier, dumps: &[PathBuf], together: bool) -> Vec<Diagnostics> {
        let (mut session, mut outcomes, mut tally) =
            (verifier.session(), Vec::new(), DiagnosticTally::default());
        let inputs = embee_heap::inputs(dumps, Limits::default());
        if together {
            session.check_together(inputs, &mut outcomes);
        } else {
            for group in Feed::new(inputs).take_while(|_| self.is_wanted()) {
                let flow = session.check(group, &mut outcomes);
                outcomes.drain(..).for_each(|outcome| tally.add(verifier, outcome));
                if flow.is_break() {
                    break;
                }
            }
        }
        let summary = session.finish(None, &mut outcomes);
        outcomes.into_iter().for_each(|outcome| tally.add(verifier, outcome));
        let untested = summary.vacuous_facts.iter().map(|gap| {
            Diagnostic::warning(format!("no dump puts `{}` to the test", gap.constraint))
                .at(gap.span, &gap.message)
        });
        let counted = tally.findings.into_values().map(|(mut first, dumps)| {
            if dumps > 1 {
                first.message += &format!(" and {} more", dumps - 1);
            }
            first
        });
        let items = counted.chain(untested).collect();
        let findings = Diagnostics { sources: verifier.mapping().sources().clone(), items };
        let mut groups = tally.errors;
        groups.extend([findings, summary.errors, summary.warnings]);
        // The analysis has these as lints, which a comment may have silenced.
        for group in &mut groups {
            group.items.retain(|item| verifier.too_little_checked().all(|refusal| refusal != *item));
        }
        groups
    }

    /// A survey goes on where a check stops, so a faulty mapping still shows what the program has.
    fn survey(&self, verifier: &Verifier, dumps: &[PathBuf], program: &mut ProgramSurvey) {
        let (mut survey, states) = (MappingSurvey::new(verifier.mapping()), verifier.states());
        let inputs = embee_heap::inputs(dumps, Limits::default());
        // The first dumps of a run are often nearly empty, so the samples are spread over all the files.
        let stride = inputs.file_count().div_ceil(SAMPLED_DUMPS).max(1);
        let sources =
            inputs.filter_map(|input| if let Input::Source(source) = input { Some(source) } else { None });
        let sampled = sources.step_by(stride).take_while(|_| self.is_wanted());
        let heaps = sampled.flat_map(|source| embee_session::heaps_of(&source).unwrap_or_default());
        let mut samples: BTreeMap<String, Sample> = BTreeMap::new();
        for (dump, heap) in heaps.take(SAMPLED_DUMPS) {
            survey.add_heap(heap.clone());
            let Ok(mapped) = states.map(heap, Deadline::after(Some(TIMEOUT))) else { continue };
            for Match { part, name, .. } in &survey.matches {
                let relation = &mapped.state[*part];
                if relation.len() > samples.get(name).map_or(0, |sample| sample.count) {
                    let tuples = show::relation(&mapped.state.universe, relation);
                    samples
                        .insert(name.clone(), Sample { tuples, count: relation.len(), dump: short(&dump) });
                }
            }
        }
        for found in survey.matches {
            let sample = samples.remove(&found.name);
            program.parts.entry(found.name.clone()).or_insert((found, sample));
        }
        program.types.extend(survey.types);
    }
}

/// The first finding of each kind at each place, with the number of dumps that have it.
#[derive(Default)]
struct DiagnosticTally {
    findings: BTreeMap<(Span, bool), (Diagnostic, usize)>,
    errors: Vec<Diagnostics>,
}

impl DiagnosticTally {
    fn add(&mut self, verifier: &Verifier, outcome: DumpOutcome) {
        let (dump, findings) = (short(&outcome.file), outcome.findings);
        for violation in &findings.violations {
            self.findings
                .entry((violation.span, true))
                .or_insert_with(|| (violated(violation, &dump), 0))
                .1 += 1;
        }
        for Undecided { constraint, span, reason, .. } in &findings.undecided {
            let first = || {
                Diagnostic::warning(format!("`{constraint}` is undecided in {dump}"))
                    .at(*span, &reason.message)
            };
            self.findings.entry((*span, false)).or_insert_with(|| (first(), 0)).1 += 1;
        }
        let sources = verifier.mapping().sources().clone();
        for errors in outcome.error.into_iter().chain([Diagnostics { sources, items: findings.errors }]) {
            let is_new =
                !errors.items.is_empty() && self.errors.iter().all(|known| known.items != errors.items);
            if is_new && self.errors.len() < MOST_ERRORS {
                self.errors.push(errors);
            }
        }
    }
}

fn violated(violation: &FoundViolation, dump: &str) -> Diagnostic {
    let FoundViolation { constraint, span, message, witness, explanation, .. } = violation;
    let mut found = Diagnostic::error(format!("`{constraint}` is false in {dump}")).at(*span, message);
    let marks = explanation.marks.iter().filter(|(_, remark)| !remark.is_empty() && remark != message);
    found.labels.extend(marks.map(|(span, remark)| Label { span: *span, text: remark.clone() }));
    if !witness.is_empty() {
        found.help.push(format!("witness: {}", show::witness(witness)));
    }
    found.help.extend(explanation.notes.iter().map(|(heading, text)| format!("{heading}: {text}")));
    let paths = explanation.objects.iter().filter_map(|object| Some((&object.name, object.path.as_ref()?)));
    found.help.extend(paths.map(|(name, path)| format!("{name} is at {path}")));
    found
}

/// A dump's name with its folder, but without the rest of its path.
fn short(name: &str) -> String {
    name.rmatch_indices('/').nth(1).map_or(name, |(slash, _)| &name[slash + 1..]).to_owned()
}
