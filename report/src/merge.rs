//! Joins JSON reports into one. A set of shards must be whole: a missing one could hide a violation.

use std::io::{self, Write};

use embee_session::Verdict;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json::{Closing, OPENING, WireShard};

pub struct Merged<'a> {
    pub verdict: Verdict,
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
pub fn merge(reports: &[(String, String)], strict: bool) -> Result<Merged<'_>, String> {
    let mut merged: Option<Merged<'_>> = None;
    let mut shards = Vec::new();
    for (name, text) in reports {
        let unreadable =
            |error| format!("{name} is not a JSON report of `embee check` or `embee run`: {error}");
        let opening: Opening<'_> = serde_json::from_str(text).map_err(unreadable)?;
        if opening.embee != 1 {
            return Err(format!(
                "{name} is a report of version {}, and this Embee reads version 1",
                opening.embee
            ));
        }
        let closing: Closing = serde_json::from_str(text).map_err(unreadable)?;
        let verdict =
            Verdict::recorded_as(&closing.verdict).ok_or_else(|| format!("{name} has no verdict"))?;
        shards.push((name.as_str(), closing.shard.clone()));
        let report = Merged { verdict, dumps: opening.dumps, closing: Closing { shard: None, ..closing } };
        match &mut merged {
            Some(merged) => merged.absorb(report),
            None => merged = Some(report),
        }
    }
    let mut merged = merged.ok_or("there is no report to join")?;
    if shards.iter().any(|(_, shard)| shard.is_some()) {
        require_all_shards(&shards, merged.closing.stopped_early)?;
        merged.dumps.sort_by_cached_key(|dump| {
            serde_json::from_str::<Indexed>(dump.get()).ok().and_then(|dump| dump.index)
        });
    }
    if merged.dumps.is_empty() && merged.verdict.conforms() {
        return Err("the reports hold no dump".to_owned());
    }
    match &merged.closing.untested {
        None if strict => return Err("--strict needs reports that were all made with --coverage".to_owned()),
        Some(gaps) if strict && !gaps.is_empty() => merged.verdict = merged.verdict.max(Verdict::Violation),
        _ => {}
    }
    merged.verdict.word().clone_into(&mut merged.closing.verdict);
    Ok(merged)
}

fn require_all_shards(reports: &[(&str, Option<WireShard>)], stopped_early: bool) -> Result<(), String> {
    let mut shards: Vec<(&str, &WireShard)> = Vec::new();
    for (name, shard) in reports {
        let shard =
            shard.as_ref().ok_or_else(|| format!("{name} is not a shard, and the other reports are"))?;
        for (other_name, other) in &shards {
            if (other.count, &other.digest) != (shard.count, &shard.digest) {
                return Err(format!(
                    "{other_name} and {name} differ in their specification, mapping, options or number of shards"
                ));
            }
            if other.dumps != shard.dumps && !stopped_early {
                return Err(format!(
                    "{other_name} is a shard of {} dumps, and {name} of {}",
                    other.dumps, shard.dumps
                ));
            }
            if other.index == shard.index {
                return Err(format!(
                    "{other_name} and {name} are both shard {}/{}",
                    shard.index, shard.count
                ));
            }
        }
        shards.push((name, shard));
    }
    let count = shards.first().map_or(0, |(_, shard)| shard.count);
    match (1..=count).find(|&index| shards.iter().all(|(_, shard)| shard.index != index)) {
        Some(missing) => Err(format!("the report of shard {missing}/{count} is missing")),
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
