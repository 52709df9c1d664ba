//! Puts declarations and candidate facts to the dumps.

use std::sync::Arc;
use std::time::Duration;

use embee_heap::Heap;
use embee_mapping::Mapping;
use embee_session::{Loaded, Settings, Verifier};
use embee_spec::ExprId;
use embee_state::{Answer, Deadline, Evaluator};

use crate::Fact;
use crate::candidates::{Candidate, Rivalry, candidates};
use crate::names::Taken;
use crate::schema::Schema;

/// A guess that is slower than this on one dump is not worth proposing.
const TIME_FOR_A_CANDIDATE: Duration = Duration::from_secs(10);

#[derive(PartialEq)]
pub enum Tried {
    Counted,
    DeclarationsDoNotFit,
}

pub struct Trial {
    verifier: Verifier,
    standing: Vec<Standing>,
}

struct Standing {
    candidate: Candidate,
    formula: ExprId,
    support: ExprId,
    total_support: u64,
    best_support: u64,
}

impl Trial {
    pub fn new(schema: &Schema) -> Result<Self, String> {
        Self::with(schema, candidates(schema))
    }

    fn with(schema: &Schema, candidates: Vec<Candidate>) -> Result<Self, String> {
        let mut spec =
            embee_spec::load_str("inferred.als", &schema.text()).map_err(|error| error.to_string())?;
        // A guess that does not type-check, as when one of its names is ambiguous, is just a bad guess.
        let parse = |candidate: Candidate| {
            let formula = spec.parse_expr("candidate", &candidate.formula, &[]).ok()?;
            let support = spec.parse_expr("support", &candidate.support, &[]).ok()?;
            Some(Standing { candidate, formula, support, total_support: 0, best_support: 0 })
        };
        let standing = candidates.into_iter().filter_map(parse).collect();
        let mapping = |spec| Mapping::parse(spec, "inferred.toml", &schema.mapping());
        let verifier =
            Verifier::with_mapping(spec, mapping, Settings::default()).map_err(|error| error.to_string())?;
        Ok(Self { verifier, standing })
    }

    /// A dump may lack a field that the others have, so a member that it lacks is no fault here.
    fn state(&self, heap: &Arc<Heap>) -> Result<Loaded, String> {
        let mapped = self.verifier.states().map(Arc::clone(heap), Deadline::NONE).map_err(|error| {
            error.items.iter().map(|item| item.message.clone()).collect::<Vec<_>>().join("; ")
        })?;
        let loaded = Loaded::from(mapped);
        let fits = self.verifier.checker_of(&loaded).check(&loaded.observation).is_empty();
        if fits { Ok(loaded) } else { Err("a declaration does not hold".to_owned()) }
    }

    pub fn add(&mut self, heap: &Arc<Heap>) -> Tried {
        let Ok(loaded) = self.state(heap) else { return Tried::DeclarationsDoNotFit };
        self.standing.retain_mut(|standing| {
            let evaluator = self.verifier.checker_of(&loaded).evaluator(
                &loaded.observation,
                0,
                Deadline::after(Some(TIME_FOR_A_CANDIDATE)),
            );
            if evaluator.holds(standing.formula, &[]) != Ok(true) {
                return false;
            }
            if let Ok(Answer::Int(support)) = evaluator.evaluate(standing.support, &[]) {
                let support = u64::try_from(support).unwrap_or(0);
                standing.total_support += support;
                standing.best_support = standing.best_support.max(support);
            }
            true
        });
        Tried::Counted
    }

    pub fn into_facts(self) -> Vec<Fact> {
        let mut winners: Vec<Rivalry> = Vec::new();
        let believable = self
            .standing
            .into_iter()
            .filter(|standing| standing.best_support >= standing.candidate.needed_support)
            .filter(|standing| {
                let Some(own) = &standing.candidate.rivalry else { return true };
                let is_covered = |other: &Rivalry| {
                    other.group == own.group && own.links.iter().all(|link| other.links.contains(link))
                };
                let is_first = !winners.iter().any(is_covered);
                winners.extend(is_first.then(|| own.clone()));
                is_first
            });
        let fact =
            |Standing {
                 candidate: Candidate { name, formula, support, unit, .. }, total_support, ..
             }| Fact { name, formula, support, evidence: total_support, unit };
        believable.map(fact).collect()
    }
}

pub fn with_distinct_names(mut facts: Vec<Fact>) -> Vec<Fact> {
    let mut taken = Taken::default();
    facts.iter_mut().for_each(|fact| fact.name = taken.fresh(&fact.name));
    facts
}

/// The schema without the fields that this heap cannot be mapped to.
pub fn fitted(mut schema: Schema, heap: &Arc<Heap>) -> Result<Schema, String> {
    let fits = |schema: &Schema| Trial::with(schema, Vec::new())?.state(heap).map(drop);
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
    if schema.fields.len() < wanted { Ok(schema) } else { Err("the fault lies in no one field".to_owned()) }
}
