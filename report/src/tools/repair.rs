//! What a search for a repair came to.

use std::io::{self, Write};
use std::path::Path;

use embee_repair::{Repair, RepairChange, RepairOptions, RepairOutcome};
use serde_json::{Value, json};

use crate::printable;

pub struct RepairReport<'a> {
    pub outcome: &'a RepairOutcome,
    pub options: &'a RepairOptions,
    /// Why the search did not finish.
    pub unfinished: Option<&'a str>,
    pub wanted_file: Option<&'a Path>,
    pub written_file: Option<&'a Path>,
}

impl RepairReport<'_> {
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let repairs = &self.outcome.repairs;
        writeln!(out, "{}", self.headline())?;
        for (index, repair) in repairs.iter().enumerate() {
            if repairs.len() > 1 {
                writeln!(out, "repair {} of {}:", index + 1, repairs.len())?;
            }
            for RepairChange { text, was, .. } in &repair.changes {
                let was = was.as_ref().map_or(String::new(), |old| format!("  (was {old})"));
                writeln!(out, "  {}", printable(&format!("{text}{was}")))?;
            }
        }
        if let Some(cause) = why_abstract(self.outcome) {
            let cause = printable(&cause);
            writeln!(
                out,
                "these changes are to the abstract state, since the mapping cannot be inverted: {cause}"
            )?;
        }
        if let Some(reason) = self.unfinished {
            writeln!(out, "undecided: {}", printable(reason))?;
        }
        match (self.written_file, self.wanted_file) {
            (Some(path), _) => writeln!(out, "wrote {}", path.display()),
            (None, Some(path)) => writeln!(out, "{} was not written", path.display()),
            (None, None) => Ok(()),
        }
    }

    fn headline(&self) -> String {
        let outcome = self.outcome;
        let changes = |count: usize| format!("{count} tuple change{}", if count == 1 { "" } else { "s" });
        match (outcome.repairs.first().map(|repair| repair.cost), outcome.lower_bound) {
            (Some(0), _) => "the state conforms; nothing changes".to_owned(),
            (Some(cost), _) if outcome.is_minimal() => {
                format!("repaired by {}, the fewest possible", changes(cost))
            }
            (Some(cost), least) => {
                format!("repaired by {}; no repair has fewer than {}", changes(cost), least.unwrap_or(0))
            }
            (None, Some(least)) => format!("no repair was found; none has fewer than {}", changes(least)),
            (None, None) if self.options.objects_vary => "no repair exists within the bounds".to_owned(),
            (None, None) => "no repair exists with the same objects; --new allows others".to_owned(),
        }
    }

    pub fn to_json(&self) -> Value {
        let (outcome, best) = (self.outcome, self.outcome.repairs.first());
        let verdict = match (self.unfinished, best.map(|repair| repair.cost)) {
            (Some(_), _) => "undecided",
            (None, Some(0)) => "conforms",
            (None, Some(_)) => "repaired",
            (None, None) => "impossible",
        };
        json!({
            "embee": 1,
            "verdict": verdict,
            "reason": self.unfinished,
            "cost": best.map(|repair| repair.cost),
            "minimal": outcome.is_minimal(),
            "lower_bound": outcome.lower_bound,
            "changes": best.map_or(json!([]), changes_json),
            "ties": self.options.all.then(|| outcome.repairs.iter().map(changes_json).collect::<Vec<_>>()),
            "abstract": why_abstract(outcome).is_some(),
            "abstract_reason": why_abstract(outcome),
            "file": self.written_file.map(|path| path.display().to_string()),
        })
    }
}

fn why_abstract(outcome: &RepairOutcome) -> Option<String> {
    match &outcome.repairs.first()?.dump {
        Some(Err(cause)) => Some(cause.to_string()),
        _ => None,
    }
}

fn changes_json(repair: &Repair) -> Value {
    let change = |change: &RepairChange| json!({"text": change.text, "part": change.part, "added": change.added, "removed": change.removed});
    repair.changes.iter().map(change).collect()
}
