//! `embee equiv`.

use std::io::Write;
use std::path::PathBuf;

use embee_search::{SearchSettings, Separation, SpecComparison, Strength};
use embee_spec::TypedSpec;
use embee_state::Stop;
use serde_json::{Value, json};

use crate::exit::{Exit, Failure};
use crate::instance::{instance_json, write_instance};
use crate::json::{constraint_json, write_json};
use crate::options::{PlainFormat, load_spec};
use crate::progress::Progress;
use crate::searching::{ScopeOption, SearchOptions, reason};

/// Say whether two specifications accept the same states
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// An Alloy specification
    first: PathBuf,

    /// Another, with the same signatures and fields
    second: PathBuf,

    #[command(flatten)]
    scope: ScopeOption,

    #[command(flatten)]
    search: SearchOptions,
}

const EXAMPLES: &str = "\
Examples:
  embee equiv old.als new.als --scope 5
  embee equiv old.als new.als --scope '4 but 6 Node' --instance difference.json

Exit status:
  0  equivalent within the scope      2  bad input or usage
  1  a state separates them           3  none was found, but the search did not finish";

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let (mut first, second) = (load_spec(&self.first)?, load_spec(&self.second)?);
        let scope = self.scope.parse(&mut first)?;
        let mut sink = self.search.report.sink()?;
        let progress = Progress::start("comparing", None);
        let settings =
            SearchSettings { options: self.search.limits.start(), progress: &|doing| progress.say(doing) };
        let comparison = embee_search::compare(first, &second, &scope, settings)?;
        drop(progress);
        match self.search.report.format {
            PlainFormat::Text => self.write_text(&mut sink, &comparison)?,
            PlainFormat::Json => write_json(&mut sink, &to_json(&comparison)?)?,
        }
        let separation = comparison.only_first.iter().chain(&comparison.only_second).flatten().next();
        self.search.save(&comparison.spec, separation.map(|separation| &separation.instance), "equiv")?;
        sink.finish()?;
        Ok(match (separation, comparison.strength()) {
            (Some(_), _) => Exit::Violation,
            (None, Some(_)) => Exit::Success,
            (None, None) => Exit::Undecided,
        })
    }

    fn write_text(&self, out: &mut dyn Write, comparison: &SpecComparison) -> Result<(), Failure> {
        let (first, second, spec) = (self.first.display(), self.second.display(), &comparison.spec);
        let verdict = match comparison.strength() {
            Some(Strength::Equivalent) => format!("{first} and {second} are equivalent"),
            Some(Strength::Stronger) => format!("{first} is stronger than {second}"),
            Some(Strength::Weaker) => format!("{first} is weaker than {second}"),
            Some(Strength::Incomparable) => format!("{first} and {second} are incomparable"),
            None => "undecided".to_owned(),
        };
        writeln!(out, "{verdict} (scope: {})", comparison.scope)?;
        if comparison.is_vacuous {
            writeln!(out, "but neither accepts any state in this scope")?;
        }
        for (only, accepts, rejects) in
            [(&comparison.only_first, &first, &second), (&comparison.only_second, &second, &first)]
        {
            match only {
                Ok(Some(Separation { instance, broken })) => {
                    writeln!(out, "a smallest state that only {accepts} accepts:")?;
                    write_instance(out, spec, instance, "  ", true)?;
                    for constraint in broken {
                        writeln!(
                            out,
                            "  it breaks {} ({})",
                            constraint.name,
                            spec.sources.position(constraint.span)
                        )?;
                    }
                }
                Ok(None) if comparison.strength().is_none() => {
                    writeln!(out, "{rejects} accepts every state that {accepts} does")?
                }
                Ok(None) => {}
                Err(stop) => writeln!(
                    out,
                    "whether {rejects} accepts every state that {accepts} does is undecided: {}",
                    reason(spec, stop)?
                )?,
            }
        }
        Ok(())
    }
}

fn to_json(comparison: &SpecComparison) -> Result<Value, Failure> {
    let verdict = match comparison.strength() {
        Some(Strength::Equivalent) => "equivalent",
        Some(Strength::Stronger) => "stronger",
        Some(Strength::Weaker) => "weaker",
        Some(Strength::Incomparable) => "incomparable",
        None => "undecided",
    };
    Ok(json!({
        "embee": 1,
        "verdict": verdict,
        "scope": comparison.scope,
        "vacuous": comparison.is_vacuous,
        "only_first": direction_json(&comparison.spec, &comparison.only_first)?,
        "only_second": direction_json(&comparison.spec, &comparison.only_second)?,
    }))
}

fn direction_json(spec: &TypedSpec, only: &Result<Option<Separation>, Stop>) -> Result<Value, Failure> {
    Ok(match only {
        Ok(Some(Separation { instance, broken })) => {
            let broken = broken.iter().map(|constraint| constraint_json(spec, constraint));
            json!({"found": true, "instance": instance_json(spec, instance), "breaks": broken.collect::<Vec<_>>()})
        }
        Ok(None) => json!({"found": false}),
        Err(stop) => json!({"found": null, "reason": reason(spec, stop)?}),
    })
}
