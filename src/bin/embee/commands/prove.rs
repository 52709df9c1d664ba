//! `embee prove`.

use std::io::Write;
use std::path::PathBuf;

use embee_report::SourcePlace;
use embee_search::{Induction, InductionCase, InductionClaim, Proof, SearchSettings};
use embee_spec::TypedSpec;
use serde_json::{Value, json};

use crate::exit::{Exit, Failure};
use crate::instance::{instance_json, write_instance};
use crate::json::write_json;
use crate::options::{PlainFormat, load_spec};
use crate::progress::Progress;
use crate::searching::{ScopeOption, SearchOptions, reason};

/// Prove by induction that operations keep an invariant, within a scope
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The Alloy specification
    spec: PathBuf,

    /// The predicate that every state must satisfy
    #[arg(long, value_name = "PRED")]
    invariant: String,

    /// The predicate for one step; repeat it for several operations
    #[arg(long, value_name = "PRED", required = true)]
    step: Vec<String>,

    /// The predicate for the first state
    #[arg(long, value_name = "PRED")]
    init: Option<String>,

    /// A function that each step must lower: an integer that is not negative before the step, or a set
    #[arg(long, value_name = "FUN")]
    variant: Option<String>,

    #[command(flatten)]
    scope: ScopeOption,

    #[command(flatten)]
    search: SearchOptions,
}

const EXAMPLES: &str = "\
Examples:
  embee prove lock.als --invariant Safe --step Next --init Init --scope 4
  embee prove queue.als --invariant Valid --step start --step finish --variant remaining

Exit status:
  0  every case holds within the scope      2  bad input or usage
  1  a case fails                           3  none fails, but one stayed undecided";

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let mut spec = load_spec(&self.spec)?;
        let scope = self.scope.parse(&mut spec)?;
        let find = |name: &String| spec.find_func(name);
        let induction = Induction {
            invariant: find(&self.invariant)?,
            steps: self.step.iter().map(find).collect::<Result<_, _>>()?,
            init: self.init.as_ref().map(find).transpose()?,
            variant: self.variant.as_ref().map(find).transpose()?,
        };
        let mut sink = self.search.report.sink()?;
        let progress = Progress::start("proving", None);
        let settings =
            SearchSettings { options: self.search.limits.start(), progress: &|doing| progress.say(doing) };
        let proof = embee_search::prove(&mut spec, &induction, &scope, settings)
            .map_err(|fault| Failure::at(fault, &spec.sources))?;
        drop(progress);
        match self.search.report.format {
            PlainFormat::Text => self.write_text(&mut sink, &spec, &proof)?,
            PlainFormat::Json => write_json(&mut sink, &to_json(&spec, &proof)?)?,
        }
        let counterexample = proof
            .cases()
            .flat_map(|case| &case.claims)
            .find_map(|claim| claim.counterexample.as_ref().ok()?.as_ref());
        self.search.save(&spec, counterexample, "prove")?;
        sink.finish()?;
        Ok(proof.holds().map_or(Exit::Undecided, |holds| if holds { Exit::Success } else { Exit::Violation }))
    }

    fn write_text(&self, out: &mut dyn Write, spec: &TypedSpec, proof: &Proof) -> Result<(), Failure> {
        if let Some(start) = &proof.start {
            writeln!(out, "start")?;
            write_case(out, spec, start)?;
        }
        writeln!(out, "step, from any state in which {} holds", self.invariant)?;
        proof.steps.iter().try_for_each(|case| write_case(out, spec, case))?;
        if !proof.left_out.is_empty() {
            writeln!(out, "not assumed, since they speak of whole runs: {}", proof.left_out.join(", "))?;
        }
        let runs = if self.init.is_some() { "every run" } else { "every run that starts with it" };
        let ends = if self.variant.is_some() { ", and each such run ends" } else { "" };
        let verdict = match proof.holds() {
            Some(true) => format!("proved: {} holds throughout {runs}{ends}", self.invariant),
            Some(false) => "not proved".to_owned(),
            None => "undecided".to_owned(),
        };
        Ok(writeln!(out, "{verdict} (scope: {})", proof.scope)?)
    }
}

fn write_case(out: &mut dyn Write, spec: &TypedSpec, case: &InductionCase) -> Result<(), Failure> {
    if case.is_vacuous {
        return Ok(writeln!(out, "  {}: never happens in this scope", case.label)?);
    }
    writeln!(out, "  {}", case.label)?;
    for claim in &case.claims {
        match &claim.counterexample {
            Ok(None) => writeln!(out, "    {}: holds", claim.label)?,
            Ok(Some(instance)) => {
                writeln!(out, "    {}: fails ({})", claim.label, spec.sources.position(claim.span))?;
                write_instance(out, spec, instance, "      ", false)?;
            }
            Err(stop) => writeln!(out, "    {}: undecided: {}", claim.label, reason(spec, stop)?)?,
        }
    }
    Ok(())
}

fn to_json(spec: &TypedSpec, proof: &Proof) -> Result<Value, Failure> {
    let claim = |claim: &InductionClaim| -> Result<Value, Failure> {
        Ok(json!({
            "label": claim.label,
            "at": SourcePlace::new(claim.span, &spec.sources),
            "holds": claim.counterexample.as_ref().ok().map(Option::is_none),
            "counterexample": claim.counterexample.iter().flatten().next().map(|instance| instance_json(spec, instance)),
            "reason": claim.counterexample.as_ref().err().map(|stop| reason(spec, stop)).transpose()?,
        }))
    };
    let case = |case: &InductionCase| -> Result<Value, Failure> {
        let claims = case.claims.iter().map(claim).collect::<Result<Vec<_>, _>>()?;
        Ok(
            json!({"label": case.label, "at": SourcePlace::new(case.span, &spec.sources), "vacuous": case.is_vacuous, "claims": claims}),
        )
    };
    Ok(json!({
        "embee": 1,
        "verdict": proof.holds().map_or("undecided", |holds| if holds { "proved" } else { "failed" }),
        "scope": proof.scope,
        "start": proof.start.as_ref().map(case).transpose()?,
        "steps": proof.steps.iter().map(case).collect::<Result<Vec<_>, _>>()?,
        "left_out": proof.left_out,
    }))
}
