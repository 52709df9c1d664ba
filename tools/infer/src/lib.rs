//! A first specification from dumps.
//!
//! Declarations come from a survey of the objects. Facts are guessed from the declarations as Alloy
//! text, and the real mapping and engine keep those that hold, so the dumps conform by construction.

mod candidates;
mod error;
mod names;
mod prune;
mod schema;
mod survey;
mod trial;

use std::fmt::Write;
use std::sync::Arc;

use embee_heap::Heap;

use crate::candidates::FactKind;
pub use crate::error::{DeclarationMisfit, InferError};
use crate::schema::Schema;
use crate::survey::DumpSurvey;
use crate::trial::{CandidateTrial, Tried};

/// Fewer cases than these could well agree by chance.
const LITTLE_EVIDENCE: u64 = 10;
/// The draft of a large program keeps about this many facts, those with the most evidence.
const MOST_FACTS: usize = 60;

pub struct Inferred {
    pub text: String,
    /// The mapping file that goes with it. It is empty if none is needed.
    pub mapping: String,
    pub facts: Vec<InferredFact>,
}

pub struct InferredFact {
    pub name: String,
    pub formula: String,
    support: String,
    kind: FactKind,
    /// How many `unit`s it was tested on, over all dumps.
    pub evidence: u64,
    pub unit: &'static str,
}

impl InferredFact {
    /// The names in its formula.
    fn words(&self) -> impl Iterator<Item = &str> {
        self.formula.split(|c: char| !c.is_alphanumeric() && c != '_')
    }
}

/// The states of one input, each with its name. A trace has several.
pub type NamedHeaps = Vec<(String, Arc<Heap>)>;

/// `load` gives each of the `inputs`. It is asked more than once, so that only one is in memory.
pub fn infer<E: From<InferError>>(
    inputs: usize,
    load: &dyn Fn(usize) -> Result<NamedHeaps, E>,
) -> Result<Inferred, E> {
    let mut survey = DumpSurvey::default();
    for index in 0..inputs {
        for (name, heap) in load(index)? {
            if heap.metadata().truncated {
                return Err(InferError::Truncated { dump: name }.into());
            }
            survey.add(&heap);
        }
    }
    let mut schema = Schema::new(&survey)?;
    let mut trial = CandidateTrial::new(&schema)?;
    let mut index = 0;
    while index < inputs {
        let states = load(index)?;
        index += 1;
        if let Some((name, heap)) =
            states.iter().find(|(_, heap)| trial.add(heap) == Tried::DeclarationsDoNotFit)
        {
            schema = trial::fitted(schema, heap)
                .map_err(|cause| InferError::NoFit { dump: name.clone(), cause })?;
            (trial, index) = (CandidateTrial::new(&schema)?, 0);
        }
    }
    let mut facts = trial.into_facts();
    let is_large = schema.is_large();
    if is_large && facts.len() > MOST_FACTS {
        let mut evidence: Vec<_> = facts.iter().map(|fact| fact.evidence).collect();
        evidence.sort_unstable();
        let least = evidence[evidence.len() - MOST_FACTS];
        facts.retain(|fact| fact.evidence >= least);
    }
    let facts = prune::without_implied(&schema, facts);
    if is_large && !facts.is_empty() {
        schema.keep_only(&facts);
    }
    Ok(Inferred { text: text(&schema, &facts, survey.dumps), mapping: schema.mapping(), facts })
}

fn text(schema: &Schema, facts: &[InferredFact], dumps: usize) -> String {
    let dumps = if dumps == 1 { "1 dump".to_owned() } else { format!("{dumps} dumps") };
    let mut text = format!(
        "// Inferred from {dumps}. It says what they have in common, not what is meant:\n// delete what held by chance, and add what is missing.\n\n{}",
        schema.text()
    );
    for InferredFact { name, formula, evidence, unit, .. } in facts {
        let caution = if *evidence < LITTLE_EVIDENCE { ", which is little evidence" } else { "" };
        let _ = write!(
            text,
            "\n// Held in {dumps} ({unit}: {evidence}){caution}.\nfact {name} {{\n  {formula}\n}}\n"
        );
    }
    text
}
