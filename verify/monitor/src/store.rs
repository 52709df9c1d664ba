//! What lasts from one step to the next, beside the frames and the obligations.
//!
//! A diagram means something only together with the store that made it. The invariant is that every diagram
//! that outlives a step is passed to [`OracleStore::collect`], which renumbers it. For example, after `open 7` and
//! `close 7` no diagram treats 7 specially, so a collection frees both its nodes and its id.

use embee_spec::ExprId;
use embee_state::StateValue;
use foldhash::HashMap;

use crate::diagram::{Diagram, Diagrams, ValueIds};
use crate::indexes::Indexes;

#[derive(Default)]
pub struct OracleStore {
    pub diagrams: Diagrams,
    pub ids: ValueIds,
    pub indexes: Indexes,
    /// By variable. It is empty for one that is open, and so stands for all values at once.
    pub values: Vec<StateValue>,
    /// By closed formula: the latest step at which it was asked, and its truth there. For the rows of a quantifier,
    /// the truth is that there were surely none.
    pub truths: HashMap<ExprId, (usize, bool)>,
    /// The truths that the caller has worked out for some step.
    pub told: HashMap<ExprId, (usize, bool)>,
    /// How many questions have gone to the engines.
    pub engine_questions: u64,
}

impl OracleStore {
    pub fn new(variables: usize) -> Self {
        Self { values: vec![StateValue::EMPTY; variables], ..Self::default() }
    }

    /// Frees the nodes that neither the roots nor the indexes use.
    pub fn collect<'a>(&'a mut self, roots: impl Iterator<Item = &'a mut Diagram>) {
        self.diagrams.collect(roots.chain(self.indexes.diagrams()).collect());
    }
}
