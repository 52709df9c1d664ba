//! What the agents said about each breakpoint, and the errors that follow from it.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;

use serde::Deserialize;

use crate::{Breakpoint, CallMoment, CaptureAccount, CaptureError, CaptureRequest, CodePlace, ProgramExit};

const MOST_SUGGESTIONS: usize = 3;

/// A line from an agent that is no dump; see `agents/README.md`.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Message {
    Started(u32),
    Found(usize),
    Missing(Missing),
    Pending(usize),
    Hits(Vec<u64>),
    Account(BreakpointAccount),
    Skipped(usize),
    Forget(u32),
    Escaped(String),
    Warning(String),
    Error(String),
    Exit(i32),
    Signal(i32),
}

#[derive(Deserialize)]
pub(crate) struct BreakpointAccount {
    breakpoint: usize,
    #[serde(flatten)]
    account: CaptureAccount,
}

#[derive(Deserialize)]
pub(crate) struct Missing {
    breakpoint: usize,
    reason: String,
    #[serde(default)]
    name: String,
    #[serde(default)]
    known: BTreeSet<String>,
    /// Among several processes' reasons, the highest rank is the most telling.
    #[serde(default)]
    rank: u8,
}

/// How often a breakpoint was reached, in all processes together.
#[derive(Clone, Debug)]
pub struct Hits {
    pub breakpoint: Breakpoint,
    /// Includes the hits that were not dumped, as far as the processes lived to report them.
    pub hits: u64,
    /// The dumps of hits, and so not those of the last look.
    pub dumps: u64,
    pub account: CaptureAccount,
}

#[derive(Default)]
struct BreakpointCount {
    found: bool,
    missing: Option<Missing>,
    hits: u64,
    dumps: u64,
    dumps_by_process: BTreeMap<u64, u64>,
    cut: bool,
    account: CaptureAccount,
}

pub(crate) struct HitTally {
    breakpoints: Vec<Breakpoint>,
    counts: Vec<BreakpointCount>,
    every: u64,
    max_hits: Option<NonZeroU64>,
    /// The processes that have left out a hit, or may do so from now on.
    with_gaps: BTreeSet<u64>,
    /// For each process that has not yet said goodbye, the breakpoints about which it has more to say.
    pending: BTreeMap<u64, BTreeSet<usize>>,
    escapes: BTreeSet<String>,
    started: bool,
    warnings: BTreeSet<String>,
    /// The program's end, when it is not the launcher's own child.
    pub exit: Option<ProgramExit>,
}

impl HitTally {
    pub fn new(request: &CaptureRequest) -> Self {
        Self {
            breakpoints: request.breakpoints.clone(),
            counts: request.breakpoints.iter().map(|_| BreakpointCount::default()).collect(),
            every: request.every.get(),
            max_hits: request.max_hits,
            with_gaps: BTreeSet::new(),
            pending: BTreeMap::new(),
            escapes: BTreeSet::new(),
            started: false,
            warnings: BTreeSet::new(),
            exit: None,
        }
    }

    pub fn take_message(&mut self, process: u64, message: Message) -> Result<(), CaptureError> {
        match message {
            Message::Started(id) => {
                tracing::debug!("the agent started in process {id}");
                self.started = true;
            }
            Message::Found(breakpoint) => self.count(breakpoint)?.found = true,
            Message::Missing(missing) => {
                let best = &mut self.count(missing.breakpoint)?.missing;
                match best {
                    Some(best) if best.reason == missing.reason => best.known.extend(missing.known),
                    Some(best) if best.rank > missing.rank => {}
                    _ => *best = Some(missing),
                }
            }
            Message::Pending(breakpoint) => {
                self.count(breakpoint)?;
                self.pending.entry(process).or_default().insert(breakpoint);
            }
            Message::Hits(hits) => {
                self.pending.remove(&process);
                self.counts.iter_mut().zip(hits).for_each(|(count, n)| count.hits += n);
            }
            Message::Account(BreakpointAccount { breakpoint, account }) => {
                self.count(breakpoint)?.account.merge(&account);
                if account.skipped() > 0 {
                    self.with_gaps.insert(process);
                }
            }
            Message::Skipped(breakpoint) => {
                self.count(breakpoint)?;
                self.with_gaps.insert(process);
            }
            // The run keeps the bases.
            Message::Forget(_) => {}
            Message::Escaped(reason) => self.note_escape(reason),
            Message::Warning(text) if self.warnings.insert(text.clone()) => tracing::warn!("{text}"),
            Message::Warning(_) => {}
            Message::Error(text) => return Err(CaptureError::Agent(text)),
            Message::Exit(code) => self.exit = Some(ProgramExit::Code(code)),
            Message::Signal(signal) => self.exit = Some(ProgramExit::Signal(signal)),
        }
        Ok(())
    }

    /// Notes what is lost if a process has ended without its last lines, as one does that is killed.
    pub fn note_end(&mut self, process: u64) {
        for index in self.pending.remove(&process).unwrap_or_default() {
            let (breakpoint, count) = (&self.breakpoints[index], &mut self.counts[index]);
            let dumps = count.dumps_by_process.get(&process).copied().unwrap_or_default();
            let has_last_look =
                matches!(breakpoint.place, CodePlace::Class { .. }) && breakpoint.when != CallMoment::Entry;
            if has_last_look && dumps < most_dumps(breakpoint, self.max_hits) {
                self.escapes.insert(format!(
                    "a process was killed before the last look at the instances of `{breakpoint}`; \
                     let it exit, or name the methods to watch"
                ));
            } else {
                let reason = "it could not say which methods it had watched, nor whether any code escaped it";
                count.account.note_unwatchable(format!("{breakpoint} in a process that was killed"), reason);
            }
        }
    }

    pub fn breakpoint(&self, index: usize) -> Result<&Breakpoint, CaptureError> {
        self.breakpoints.get(index).ok_or_else(|| unknown_breakpoint(index))
    }

    pub fn count_dump(&mut self, breakpoint: usize, process: u64) -> Result<(), CaptureError> {
        let limit = most_dumps(self.breakpoint(breakpoint)?, self.max_hits);
        let count = self.count(breakpoint)?;
        count.dumps += 1;
        let of_process = count.dumps_by_process.entry(process).or_default();
        *of_process += 1;
        if *of_process >= limit {
            self.with_gaps.insert(process);
        }
        Ok(())
    }

    pub fn count_cut_dump(&mut self, breakpoint: usize, process: u64) -> Result<(), CaptureError> {
        self.count(breakpoint)?.cut = true;
        self.with_gaps.insert(process);
        Ok(())
    }

    /// Whether hits may be missing before this process's next dump.
    pub fn is_sampled(&self, process: u64) -> bool {
        self.every > 1 || self.with_gaps.contains(&process)
    }

    /// Whether every hit so far has given its dump.
    pub fn saw_every_hit(&self) -> bool {
        self.every == 1 && self.with_gaps.is_empty() && !self.has_escaped()
    }

    pub fn note_escape(&mut self, reason: String) {
        self.escapes.insert(reason);
    }

    pub fn has_escaped(&self) -> bool {
        !self.escapes.is_empty()
    }

    pub fn hits(&self) -> Vec<Hits> {
        let hits = |(breakpoint, count): (&Breakpoint, &BreakpointCount)| {
            let dumped = count.dumps.div_ceil(dumps_per_hit(breakpoint));
            let hits = count.hits.max(dumped.saturating_mul(self.every));
            Hits { breakpoint: breakpoint.clone(), hits, dumps: count.dumps, account: count.account.clone() }
        };
        self.breakpoints.iter().zip(&self.counts).map(hits).collect()
    }

    /// What is wrong with a run that went to its end.
    pub fn errors(&self) -> Vec<CaptureError> {
        let error = |(breakpoint, count): (&Breakpoint, &BreakpointCount)| {
            let breakpoint = breakpoint.to_string();
            match count {
                BreakpointCount { cut: true, .. } => Some(CaptureError::CutDump { breakpoint }),
                BreakpointCount { dumps: 1.., .. } => None,
                &BreakpointCount { hits: hits @ 1.., .. } if self.every > 1 => {
                    Some(CaptureError::TooFewHits { breakpoint, hits, every: self.every })
                }
                _ => Some(CaptureError::NeverHit { breakpoint, reason: self.why_never_hit(count) }),
            }
        };
        let escapes = self.escapes.iter().cloned().map(CaptureError::Escaped);
        escapes.chain(self.breakpoints.iter().zip(&self.counts).filter_map(error)).collect()
    }

    fn why_never_hit(&self, count: &BreakpointCount) -> String {
        match &count.missing {
            _ if count.account.skipped() > 0 => "each hit overlapped a call in another thread".to_owned(),
            _ if count.found => "the code exists, but the program did not reach it".to_owned(),
            Some(missing) => match near_names(&missing.name, &missing.known).as_slice() {
                [] => missing.reason.clone(),
                near => format!("{}; did you mean `{}`?", missing.reason, near.join("`, `")),
            },
            None if self.started => "the program ended without running it".to_owned(),
            None => "the command ended before any process had loaded the agent".to_owned(),
        }
    }

    fn count(&mut self, breakpoint: usize) -> Result<&mut BreakpointCount, CaptureError> {
        self.counts.get_mut(breakpoint).ok_or_else(|| unknown_breakpoint(breakpoint))
    }
}

fn unknown_breakpoint(index: usize) -> CaptureError {
    CaptureError::Agent(format!("the agent named an unknown breakpoint, {index}"))
}

fn dumps_per_hit(breakpoint: &Breakpoint) -> u64 {
    if breakpoint.when == CallMoment::Call { 2 } else { 1 }
}

/// How many dumps one process may give at a breakpoint.
fn most_dumps(breakpoint: &Breakpoint, max_hits: Option<NonZeroU64>) -> u64 {
    max_hits.map_or(u64::MAX, |hits| hits.get().saturating_mul(dumps_per_hit(breakpoint)))
}

/// The known names that are most like `name`, as a whole or in their last part.
fn near_names<'a>(name: &str, known: &'a BTreeSet<String>) -> Vec<&'a str> {
    fn last_part(name: &str) -> &str {
        name.split('(').next().and_then(|name| name.rsplit(['.', '$', ':', '/']).next()).unwrap_or(name)
    }
    let likeness = |a: &str, b: &str| strsim::jaro_winkler(&a.to_lowercase(), &b.to_lowercase());
    // The last part tells nothing when all share it, as the names of source files do.
    let by_whole = known.len() > 1 && known.iter().all(|other| last_part(other) == last_part(name));
    let score = |other: &str| {
        let whole = likeness(name, other);
        (if by_whole { whole } else { likeness(last_part(name), last_part(other)) }, whole)
    };
    let mut near: Vec<_> = known.iter().map(|other| (score(other), other.as_str())).collect();
    near.retain(|&((part, _), _)| part >= 0.8);
    near.sort_by(|(a, _), (b, _)| b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1)));
    near.into_iter().take(MOST_SUGGESTIONS).map(|(_, name)| name).collect()
}
