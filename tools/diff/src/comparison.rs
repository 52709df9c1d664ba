//! Keeps a renaming of objects under which two runs are equal so far.
//!
//! The renaming is extended step by step. Only when that fails is the whole prefix searched again,
//! since an earlier choice between two alike objects may have been the wrong one.

use std::sync::Arc;

use embee_mapping::Mapped;
use embee_spec::TypedSpec;
use embee_state::{Deadline, Part};

use super::fact::{ObjectPairing, ObservedTuple};
use super::isomorphism::IsomorphismSearch;
use super::nearest;
use super::observe::{self, RunObserver, Vocabulary};

/// How many differing tuples of each run are spelled out.
const SHOWN: usize = 10;

pub enum StepResult {
    Same,
    /// The prefix that ends here separates the runs, and no shorter one does.
    Different(Difference),
    /// The search for a renaming was given up.
    Undecided(String),
}

/// The tuples that only one run has, under the nearest renaming that was found.
#[derive(Clone, Debug, Default)]
pub struct Difference {
    /// For each run, the first few.
    pub tuples: [Vec<String>; 2],
    pub counts: [usize; 2],
}

/// Takes the steps of two runs side by side, until one is not [`StepResult::Same`].
pub struct RunComparison {
    spec: Arc<TypedSpec>,
    vocabulary: Vocabulary,
    observers: [RunObserver; 2],
    facts: [Vec<ObservedTuple>; 2],
    pairing: ObjectPairing,
    steps: u32,
    doubt: Option<String>,
}

impl RunComparison {
    pub fn new(spec: Arc<TypedSpec>) -> Self {
        Self {
            spec,
            vocabulary: Vocabulary::default(),
            observers: Default::default(),
            facts: Default::default(),
            pairing: ObjectPairing::default(),
            steps: 0,
            doubt: None,
        }
    }

    /// Why agreement so far does not show that the runs agree: something could not be compared.
    pub fn doubt(&self) -> Option<&str> {
        self.doubt.as_deref()
    }

    pub fn step(&mut self, dumps: [&Mapped; 2], deadline: Deadline) -> StepResult {
        let starts = [0, 1].map(|side| self.facts[side].len());
        self.observe(dumps);
        let latest = [0, 1].map(|side| &self.facts[side][starts[side]..]);
        let pinned = [0, 1]
            .map(|side| latest[side].iter().map(|fact| self.pairing.apply(side, fact)).collect::<Vec<_>>());
        let mut found = IsomorphismSearch::new([&pinned[0], &pinned[1]]).run(deadline);
        if matches!(found, Ok(None)) && !self.pairing.0[0].is_empty() {
            found = IsomorphismSearch::new([&self.facts[0], &self.facts[1]]).run(deadline);
        }
        match found {
            Ok(Some(pairs)) => {
                pairs.into_iter().for_each(|pair| self.pairing.add(pair));
                StepResult::Same
            }
            Ok(None) => {
                let only = nearest::differing(latest, self.pairing.clone());
                let spell = |side: usize| {
                    let spell = |fact: &&ObservedTuple| {
                        self.vocabulary.spell(&self.spec, &self.observers[side], fact)
                    };
                    only[side].iter().take(SHOWN).map(spell).collect()
                };
                StepResult::Different(Difference {
                    tuples: [0, 1].map(spell),
                    counts: [0, 1].map(|side| only[side].len()),
                })
            }
            Err(reason) => StepResult::Undecided(reason.to_owned()),
        }
    }

    fn observe(&mut self, dumps: [&Mapped; 2]) {
        let mut hidden: Vec<Part> = Vec::new();
        for dump in dumps {
            let unknown = dump.unknown.iter().map(|unknown| (unknown.part, &unknown.reason));
            for (part, reason) in
                unknown.chain(dump.defects.iter().map(|defect| (defect.part, &defect.message)))
            {
                hidden.push(part);
                self.doubt.get_or_insert_with(|| reason.clone());
            }
            hidden.extend(&dump.state.open);
        }
        for (side, dump) in dumps.into_iter().enumerate() {
            let facts =
                self.observers[side].observe(&self.spec, &mut self.vocabulary, dump, self.steps, &hidden);
            self.facts[side].extend(facts);
        }
        let results = [0, 1].map(|side| self.observers[side].missed_result());
        if results.contains(&true) {
            self.doubt.get_or_insert_with(|| "a result was not captured whole".to_owned());
            let is_result =
                |fact: &mut ObservedTuple| fact.step == self.steps && fact.relation == observe::RESULT;
            self.facts.iter_mut().for_each(|facts| while facts.pop_if(is_result).is_some() {});
        }
        if !self.observers[0].has_same_unmapped(&self.observers[1]) {
            let reason = "the results hold objects that no signature matches, and their fields are not alike; \
                          declare a signature for them";
            self.doubt.get_or_insert_with(|| reason.to_owned());
        }
        self.steps += 1;
    }
}
