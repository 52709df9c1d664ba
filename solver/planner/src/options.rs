//! Switches for the planner's rules, which let the tests compare the planner with and without each one.
//!
//! The invariant is that no option changes an answer. It can only change the work, and so whether a limit
//! is reached.
//!
//! For example, `n.size = #n.*kids` takes one pass over a tree by default. After `without(Rule::Fold)`,
//! another plan must serve, such as a walk from each node.

/// A rule that only makes evaluation faster. `docs/planner.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rule {
    /// Simplify by the measured shape of the state.
    Shape,
    /// Split a disjunction that links variables into branches.
    Split,
    /// Search for the cheapest order of loops.
    Order,
    /// Index a part of a join by the terms that it is compared with.
    Hash,
    /// Run a nested aggregate once for all its keys.
    Group,
    /// Keep only the best rows for a comparison or a disequality.
    Summarise,
    /// Sort by one comparison, and keep running totals.
    Sweep,
    /// Keep rows in a tree of boxes, for several comparisons or paths at once.
    Boxes,
    /// Remember the results of nested aggregates.
    Memoise,
    /// Share one walk between many sources.
    Walk,
    /// Answer reachability from preorder numbers.
    Intervals,
    /// Aggregate over a closure for every source in one pass.
    Fold,
    /// Share a large outer loop between threads.
    Threads,
    /// Write calls and `let` out in full, so that the other rules see through them.
    Inline,
    /// Test whether two subtrees overlap by whether one lies in the other.
    Nesting,
}

impl Rule {
    pub const ALL: &[Self] = &[
        Self::Shape,
        Self::Split,
        Self::Order,
        Self::Hash,
        Self::Group,
        Self::Summarise,
        Self::Sweep,
        Self::Memoise,
        Self::Walk,
        Self::Intervals,
        Self::Fold,
        Self::Threads,
        Self::Inline,
        Self::Boxes,
        Self::Nesting,
    ];
}

/// Which rules a planner may use. Every choice gives the same answers.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlannerOptions {
    switched_off: u32,
    pub(crate) forces_bulk: bool,
    pub(crate) max_words: Option<usize>,
}

impl PlannerOptions {
    #[must_use]
    pub fn without(mut self, rule: Rule) -> Self {
        self.switched_off |= 1 << rule as u32;
        self
    }

    /// Treats every state as large, so that tests on small states reach the bulk forms.
    #[must_use]
    pub fn forcing_bulk(mut self) -> Self {
        self.forces_bulk = true;
        self
    }

    /// Limits each intermediate result, so that tests on small states reach what happens past the limit.
    #[doc(hidden)]
    #[must_use]
    pub fn with_max_words(mut self, words: usize) -> Self {
        self.max_words = Some(words);
        self
    }

    pub(crate) fn uses(self, rule: Rule) -> bool {
        self.switched_off & (1 << rule as u32) == 0
    }
}
