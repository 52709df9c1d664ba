//! Joins JSON reports into one. A set of shards must be whole: a missing one could hide a violation.

use std::io::{self, Write};

use embee_session::SessionVerdict;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json::{Closing, OPENING, WireShard};

/// Why some reports cannot be joined. Reports are named as the caller named them.
#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    #[error("{report} is not a JSON report of `embee check` or `embee run`: {cause}")]
    Unreadable { report: String, cause: serde_json::Error },
    #[error("{report} is a report of version {version}, and this Embee reads version 1")]
    OtherVersion { report: String, version: u64 },
    #[error("{report} has no verdict")]
    NoVerdict { report: String },
    #[error("there is no report to join")]
    NoReport,
    #[error("the reports hold no dump")]
    NoDump,
    #[error("--strict needs reports that were all made with --coverage")]
    NoCoverage,
    #[error("{report} is not a shard, and the other reports are")]
    NotAShard { report: String },
    #[error("{first} and {second} differ in their specification, mapping, options or number of shards")]
    DifferentChecks { first: String, second: String },
    #[error("{first} is a shard of {first_dumps} dumps, and {second} of {second_dumps}")]
    DifferentDumps { first: String, first_dumps: usize, second: String, second_dumps: usize },
    #[error("{first} and {second} are both shard {index}/{count}")]
    RepeatedShard { first: String, second: String, index: usize, count: usize },
    #[error("the report of shard {index}/{count} is missing")]
    MissingShard { index: usize, count: usize },
}

pub struct Merged<'a> {
    pub verdict: SessionVerdict,
    dumps: Vec<&'a RawValue>,
    closing: Closing,
}

#[derive(Deserialize)]
struct Opening<'a> {
    embee: u64,
    #[serde(borrow)]
    dumps: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Indexed {
    index: Option<usize>,
}

/// Each report is its name and its text. With `strict`, a part that no report tested is a failure.
pub fn merge(reports: &[(String, String)], strict: bool) -> Result<Merged<'_>, MergeError> {
    let mut merged: Option<Merged<'_>> = None;
    let mut shards = Vec::new();
    for (name, text) in reports {
        let unreadable = |cause| MergeError::Unreadable { report: name.clone(), cause };
        let opening: Opening<'_> = serde_json::from_str(text).map_err(unreadable)?;
        if opening.embee != 1 {
            return Err(MergeError::OtherVersion { report: name.clone(), version: opening.embee });
        }
        let closing: Closing = serde_json::from_str(text).map_err(unreadable)?;
        let verdict = SessionVerdict::recorded_as(&closing.verdict)
            .ok_or_else(|| MergeError::NoVerdict { report: name.clone() })?;
        shards.push((name.as_str(), closing.shard.clone()));
        let report = Merged { verdict, dumps: opening.dumps, closing: Closing { shard: None, ..closing } };
        match &mut merged {
            Some(merged) => merged.absorb(report),
            None => merged = Some(report),
        }
    }
    let mut merged = merged.ok_or(MergeError::NoReport)?;
    if shards.iter().any(|(_, shard)| shard.is_some()) {
        require_all_shards(&shards, merged.closing.stopped_early)?;
        merged.dumps.sort_by_cached_key(|dump| {
            serde_json::from_str::<Indexed>(dump.get()).ok().and_then(|dump| dump.index)
        });
    }
    if merged.dumps.is_empty() && merged.verdict.conforms() {
        return Err(MergeError::NoDump);
    }
    match &merged.closing.untested {
        None if strict => return Err(MergeError::NoCoverage),
        Some(gaps) if strict && !gaps.is_empty() => {
            merged.verdict = merged.verdict.max(SessionVerdict::Violation)
        }
        _ => {}
    }
    merged.verdict.word().clone_into(&mut merged.closing.verdict);
    Ok(merged)
}

fn require_all_shards(reports: &[(&str, Option<WireShard>)], stopped_early: bool) -> Result<(), MergeError> {
    let mut shards: Vec<(&str, &WireShard)> = Vec::new();
    for (name, shard) in reports {
        let shard = shard.as_ref().ok_or_else(|| MergeError::NotAShard { report: name.to_string() })?;
        for (other_name, other) in &shards {
            let (first, second) = (other_name.to_string(), name.to_string());
            if (other.count, &other.digest) != (shard.count, &shard.digest) {
                return Err(MergeError::DifferentChecks { first, second });
            }
            if other.dumps != shard.dumps && !stopped_early {
                return Err(MergeError::DifferentDumps {
                    first,
                    first_dumps: other.dumps,
                    second,
                    second_dumps: shard.dumps,
                });
            }
            if other.index == shard.index {
                return Err(MergeError::RepeatedShard {
                    first,
                    second,
                    index: shard.index,
                    count: shard.count,
                });
            }
        }
        shards.push((name, shard));
    }
    let count = shards.first().map_or(0, |(_, shard)| shard.count);
    match (1..=count).find(|&index| shards.iter().all(|(_, shard)| shard.index != index)) {
        Some(index) => Err(MergeError::MissingShard { index, count }),
        None => Ok(()),
    }
}

impl Merged<'_> {
    fn absorb(&mut self, Self { verdict, dumps, closing: other }: Self) {
        self.verdict = self.verdict.max(verdict);
        self.dumps.extend(dumps);
        let closing = &mut self.closing;
        closing.facts = closing.facts.max(other.facts);
        closing.vacuous.retain(|gap| other.vacuous.iter().any(|theirs| theirs.is_same(gap)));
        closing.errors.extend(other.errors);
        closing.notes.extend(other.notes);
        closing.properties.extend(other.properties);
        closing.stopped_early |= other.stopped_early;
        closing.program_exit = closing.program_exit.filter(|&code| code != 0).or(other.program_exit);
        for (name, dumps) in other.exempt {
            *closing.exempt.entry(name).or_default() += dumps;
        }
        if let Some(theirs) = other.account {
            closing.account.get_or_insert_default().absorb(theirs);
        }
        closing.untested = closing.untested.take().zip(other.untested).map(|(mut ours, theirs)| {
            ours.retain(|gap| theirs.iter().any(|other| other.is_same(gap)));
            ours
        });
        let (ours, theirs) = (&mut closing.timing_ms, other.timing_ms);
        ours.parse += theirs.parse;
        ours.map += theirs.map;
        ours.capture += theirs.capture;
        ours.check += theirs.check;
        ours.total += theirs.total;
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(OPENING.as_bytes())?;
        for (position, dump) in self.dumps.iter().enumerate() {
            write!(out, "{}\n{}", if position == 0 { "" } else { "," }, dump.get())?;
        }
        self.closing.write(out)
    }
}
