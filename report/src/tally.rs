//! Groups one finding repeated over many dumps. Its size does not grow with their number.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use embee_engine::{Findings, FoundViolation, Undecided};
use embee_session::{DumpOutcome, SessionVerdict, Summary};
use embee_spec::TypedSpec;

use crate::{ReportWriter, words};

/// Distinct errors beyond these are only counted.
const MAX_ERRORS: usize = 100;

pub struct FindingGroup<T> {
    pub first: T,
    /// The first dump that had it, without its findings.
    pub dump: DumpOutcome,
    pub last_file: String,
    pub dumps: usize,
}

impl<T> FindingGroup<T> {
    /// "dumps/7.json", or "6 dumps, from dumps/7.json to dumps/12.json".
    pub fn extent(&self) -> String {
        match self.dumps {
            1 => self.dump.file.clone(),
            dumps => {
                format!("{}, from {} to {}", words::count(dumps, "dump"), self.dump.file, self.last_file)
            }
        }
    }
}

#[derive(Default)]
pub struct FindingTally {
    pub violations: Vec<FindingGroup<FoundViolation>>,
    pub undecided: Vec<FindingGroup<Undecided>>,
    pub errors: Vec<FindingGroup<String>>,
    by_verdict: BTreeMap<SessionVerdict, usize>,
    /// The end of a run may add a second outcome for its last dump, which still counts once.
    latest: Option<(usize, String, SessionVerdict)>,
    pub most_objects: usize,
    pub time: Duration,
}

impl FindingTally {
    pub fn add(&mut self, dump: &DumpOutcome, spec: &TypedSpec) {
        let mut verdict = dump.verdict();
        if let Some((index, file, earlier)) = self.latest.take()
            && (index, &file) == (dump.index, &dump.file)
        {
            *self.by_verdict.entry(earlier).or_default() -= 1;
            verdict = verdict.max(earlier);
        }
        *self.by_verdict.entry(verdict).or_default() += 1;
        self.latest = Some((dump.index, dump.file.clone(), verdict));
        self.most_objects = self.most_objects.max(dump.objects);
        self.time += dump.timing.read + dump.timing.map + dump.timing.encode + dump.timing.check;
        for violation in &dump.findings.violations {
            file(&mut self.violations, violation, dump, |known| {
                (&known.constraint, known.span) == (&violation.constraint, violation.span)
            });
        }
        for undecided in &dump.findings.undecided {
            file(&mut self.undecided, undecided, dump, |known| {
                (&known.constraint, known.span) == (&undecided.constraint, undecided.span)
            });
        }
        if let Some(error) = error_text(dump, spec).filter(|error| {
            self.errors.len() < MAX_ERRORS || self.errors.iter().any(|known| known.first == *error)
        }) {
            file(&mut self.errors, &error, dump, |known| *known == error);
        }
    }

    pub fn with(&self, verdict: SessionVerdict) -> usize {
        self.by_verdict.get(&verdict).copied().unwrap_or(0)
    }

    pub fn dumps(&self) -> usize {
        self.by_verdict.values().sum()
    }
}

fn file<T: Clone>(
    groups: &mut Vec<FindingGroup<T>>,
    item: &T,
    dump: &DumpOutcome,
    is_same: impl Fn(&T) -> bool,
) {
    if let Some(group) = groups.iter_mut().find(|group| is_same(&group.first)) {
        group.dumps += usize::from(group.last_file != dump.file);
        group.last_file.clone_from(&dump.file);
    } else {
        let mut without_findings = dump.clone();
        (without_findings.findings, without_findings.state) = (Findings::default(), None);
        groups.push(FindingGroup {
            first: item.clone(),
            dump: without_findings,
            last_file: dump.file.clone(),
            dumps: 1,
        });
    }
}

/// Everything that makes the dump's verdict "error".
pub fn error_text(dump: &DumpOutcome, spec: &TypedSpec) -> Option<String> {
    let unread = dump.error.iter().map(ToString::to_string);
    let unevaluated = dump.findings.errors.iter().map(|error| error.render(&spec.sources, false));
    let texts: Vec<_> = unread.chain(unevaluated).collect();
    (!texts.is_empty()).then(|| words::printable_lines(&texts.join("\n")))
}

type WriteWhole = fn(&TypedSpec, &FindingTally, &Summary, &mut dyn Write) -> io::Result<()>;

/// A format that needs the totals before it can begin.
pub struct AtTheEnd {
    spec: Arc<TypedSpec>,
    tally: FindingTally,
    write: WriteWhole,
}

impl AtTheEnd {
    pub fn new(spec: Arc<TypedSpec>, write: WriteWhole) -> Self {
        Self { spec, tally: FindingTally::default(), write }
    }
}

impl ReportWriter for AtTheEnd {
    fn dump(&mut self, dump: &DumpOutcome, _: &mut dyn Write) -> io::Result<()> {
        self.tally.add(dump, &self.spec);
        Ok(())
    }

    fn finish(&mut self, summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
        (self.write)(&self.spec, &self.tally, summary, out)
    }
}
