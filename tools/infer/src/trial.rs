//! Tests the declarations and the candidate facts on the dumps.

use std::sync::Arc;
use std::time::Duration;

use embee_heap::Heap;
use embee_mapping::Mapping;
use embee_session::{LoadedState, Verifier, VerifierSettings};
use embee_spec::{Diagnostics, ExprId};
use embee_state::{Answer, Deadline, Evaluator};

use crate::candidates::{CandidateFact, Redundancy, candidates};
use crate::names::Taken;
use crate::schema::Schema;
use crate::{DeclarationMisfit, InferError, InferredFact};

/// A guess that is slower than this on one dump is not worth proposing.
const TIME_FOR_A_CANDIDATE: Duration = Duration::from_secs(10);

#[derive(PartialEq)]
pub enum Tried {
    Counted,
    DeclarationsDoNotFit,
}

pub struct CandidateTrial {
    verifier: Verifier,
    /// The candidates that have held in every dump so far.
    survivors: Vec<Survivor>,
}

struct Survivor {
    candidate: CandidateFact,
    formula: ExprId,
    support: ExprId,
    total_support: u64,
    best_support: u64,
}

impl CandidateTrial {
    pub fn new(schema: &Schema) -> Result<Self, InferError> {
        Ok(Self::with(schema, candidates(schema))?)
    }

    fn with(schema: &Schema, candidates: Vec<CandidateFact>) -> Result<Self, Diagnostics> {
        let mut spec = embee_spec::load_str("inferred.als", &schema.text())?;
        // A guess that does not type-check, as when one of its names is ambiguous, is just a bad guess.
        let parse = |candidate: CandidateFact| {
            let formula = spec.parse_expr("candidate", &candidate.formula, &[]).ok()?;
            let support = spec.parse_expr("support", &candidate.support, &[]).ok()?;
            Some(Survivor { candidate, formula, support, total_support: 0, best_support: 0 })
        };
        let survivors = candidates.into_iter().filter_map(parse).collect();
        let mapping = |spec| Mapping::parse(spec, "inferred.toml", &schema.mapping());
        let verifier = Verifier::with_mapping(spec, mapping, VerifierSettings::default())?;
        Ok(Self { verifier, survivors })
    }

    /// A dump may lack a field that the others have, so a member that it lacks is no fault here.
    fn state(&self, heap: &Arc<Heap>) -> Result<LoadedState, DeclarationMisfit> {
        let mapped = self
            .verifier
            .states()
            .map(Arc::clone(heap), Deadline::NONE)
            .map_err(DeclarationMisfit::Unmapped)?;
        let loaded = LoadedState::from(mapped);
        let fits = self.verifier.checker_of(&loaded).check(&loaded.observation).is_empty();
        if fits { Ok(loaded) } else { Err(DeclarationMisfit::Violated) }
    }

    pub fn add(&mut self, heap: &Arc<Heap>) -> Tried {
        let Ok(loaded) = self.state(heap) else { return Tried::DeclarationsDoNotFit };
        self.survivors.retain_mut(|survivor| {
            let evaluator = self.verifier.checker_of(&loaded).evaluator(
                &loaded.observation,
                0,
                Deadline::after(Some(TIME_FOR_A_CANDIDATE)),
            );
            if evaluator.holds(survivor.formula, &[]) != Ok(true) {
                return false;
            }
            if let Ok(Answer::Int(support)) = evaluator.evaluate(survivor.support, &[]) {
                let support = u64::try_from(support).unwrap_or(0);
                survivor.total_support += support;
                survivor.best_support = survivor.best_support.max(support);
            }
            true
        });
        Tried::Counted
    }

    /// The survivors that have enough support, and that no earlier fact makes redundant.
    pub fn into_facts(self) -> Vec<InferredFact> {
        let (mut facts, mut winners) = (Vec::new(), Vec::<Redundancy>::new());
        for Survivor { candidate, total_support, best_support, .. } in self.survivors {
            let CandidateFact { name, formula, kind, support, unit, needed_support, redundancy } = candidate;
            if best_support < needed_support {
                continue;
            }
            if let Some(own) = redundancy {
                if winners.iter().any(|winner| winner.covers(&own)) {
                    continue;
                }
                winners.push(own);
            }
            facts.push(InferredFact { name, formula, kind, support, evidence: total_support, unit });
        }
        facts
    }
}

pub fn with_distinct_names(mut facts: Vec<InferredFact>) -> Vec<InferredFact> {
    let mut taken = Taken::default();
    facts.iter_mut().for_each(|fact| fact.name = taken.fresh(&fact.name));
    facts
}

/// The schema without the fields that this heap cannot be mapped to.
pub fn fitted(mut schema: Schema, heap: &Arc<Heap>) -> Result<Schema, DeclarationMisfit> {
    let fits = |schema: &Schema| {
        CandidateTrial::with(schema, Vec::new()).map_err(DeclarationMisfit::BadDraft)?.state(heap).map(drop)
    };
    let fields = std::mem::take(&mut schema.fields);
    let wanted = fields.len();
    fits(&schema)?;
    for field in fields {
        schema.fields.push(field);
        if fits(&schema).is_err()
            && let Some(field) = schema.fields.pop()
        {
            schema.leave_out(field.owner, &field.name, "its values do not fit one declaration");
        }
    }
    if schema.fields.len() < wanted { Ok(schema) } else { Err(DeclarationMisfit::NoFieldToBlame) }
}
