//! The comparison of two runs.

use std::io::{self, Write};

use embee_diff::{ComparedDump, DiffEnding, DiffOutcome};
use serde_json::{Value, json};

use crate::{count, printable};

/// How many of the steps before the separating one are shown.
const SHOWN_STEPS: usize = 8;

pub fn write_text(out: &mut dyn Write, outcome: &DiffOutcome) -> io::Result<()> {
    let steps = outcome.steps.len();
    let difference = match &outcome.ending {
        DiffEnding::Agree => return writeln!(out, "the runs agree over {}", count(steps, "step")),
        DiffEnding::Undecided(reason) => {
            return writeln!(out, "undecided after {}: {}", count(steps, "step"), printable(reason));
        }
        DiffEnding::Differ(difference) => difference,
    };
    writeln!(out, "the runs differ at step {steps}, and no earlier")?;
    let hidden = steps.saturating_sub(SHOWN_STEPS + 1);
    if hidden > 0 {
        writeln!(out, "  ({} before these)", count(hidden, "step"))?;
    }
    for (number, step) in (1..).zip(&outcome.steps).skip(hidden) {
        for (lead, dump) in [format!("{number:>4}  A"), "      B".to_owned()].iter().zip(step) {
            let line = dump.as_ref().map_or("has ended".to_owned(), |dump| match &dump.call {
                Some(call) => format!("{call}  ({})", dump.name),
                None => dump.name.clone(),
            });
            writeln!(out, "{lead}  {}", printable(&line))?;
        }
    }
    for (side, run) in ["A", "B"].into_iter().enumerate().filter(|&(side, _)| difference.counts[side] > 0) {
        writeln!(out, "only in {run}:")?;
        difference.tuples[side].iter().try_for_each(|tuple| writeln!(out, "  {}", printable(tuple)))?;
        if let more @ 1.. = difference.counts[side] - difference.tuples[side].len() {
            writeln!(out, "  and {more} more")?;
        }
    }
    Ok(())
}

pub fn to_json(outcome: &DiffOutcome) -> Value {
    let steps = outcome.steps.len();
    match &outcome.ending {
        DiffEnding::Agree => json!({"embee": 1, "verdict": "agree", "steps": steps}),
        DiffEnding::Undecided(reason) => {
            json!({"embee": 1, "verdict": "undecided", "steps": steps, "reason": reason})
        }
        DiffEnding::Differ(difference) => {
            let dump = |dump: &ComparedDump| json!({"file": dump.name, "call": dump.call});
            let prefix = outcome
                .steps
                .iter()
                .map(|[a, b]| json!({"a": a.as_ref().map(dump), "b": b.as_ref().map(dump)}));
            let only =
                |side: usize| json!({"count": difference.counts[side], "tuples": difference.tuples[side]});
            json!({
                "embee": 1,
                "verdict": "differ",
                "steps": steps,
                "prefix": prefix.collect::<Value>(),
                "only_a": only(0),
                "only_b": only(1),
            })
        }
    }
}
