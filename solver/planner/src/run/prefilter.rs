//! Runs the first tests of a scan in a loop of their own, where they are equalities on the scanned object.
//!
//! Most rows fail these tests, and finding their columns once for a batch saves interpreting them for each
//! row. The invariant is that the prefilter passes exactly the rows that those tests would.
//!
//! Before: `n.colour = Red` is evaluated as a tree of terms for each `n`. After: it compares one cell of
//! the `colour` column with a fixed value.

use embee_state::{Atom, Layout, Relation, StateValue};
use smallvec::SmallVec;

use super::sets::is_one;
use crate::plan::{LoopStep, PlanTerm, PlanTest};
use crate::stored::{StoredState, cell_of};

#[derive(Clone, Copy)]
enum PrefilterOperand<'a> {
    Fixed(StateValue),
    Owner,
    Column(Atom, &'a [StateValue]),
}

struct PrefilterComparison<'a> {
    operands: [PrefilterOperand<'a>; 2],
    must_be_one: bool,
    is_negated: bool,
}

pub(super) struct Prefilter<'a>(SmallVec<[PrefilterComparison<'a>; 3]>);

impl<'a> PrefilterOperand<'a> {
    fn column(relation: &'a Relation) -> Option<Self> {
        let Layout::Column { first, values } = relation.layout() else { return None };
        Some(Self::Column(*first, values))
    }

    #[inline]
    fn at(self, owner: StateValue) -> StateValue {
        match self {
            Self::Fixed(value) => value,
            Self::Owner => owner,
            Self::Column(first, values) => cell_of(first, values, owner),
        }
    }
}

impl<'a> Prefilter<'a> {
    /// For a step that scans a set or a column.
    pub fn new(
        stored: &StoredState<'a>,
        step: &LoopStep,
        scanned: &'a Relation,
        registers: &[StateValue],
    ) -> Self {
        let operand = |term: &PlanTerm| match term {
            PlanTerm::Value(value) => Some(PrefilterOperand::Fixed(*value)),
            PlanTerm::Only(set) => Some(PrefilterOperand::Fixed(stored.only(*set))),
            PlanTerm::Register(at) => match at.checked_sub(step.register) {
                None => Some(PrefilterOperand::Fixed(registers[*at])),
                Some(0) => Some(PrefilterOperand::Owner),
                Some(1) => PrefilterOperand::column(scanned),
                Some(_) => None,
            },
            PlanTerm::Follow(source, owner) if matches!(**owner, PlanTerm::Register(at) if at == step.register) => {
                PrefilterOperand::column(stored.relation(*source))
            }
            _ => None,
        };
        let comparison = |test: &PlanTest| {
            let (test, is_negated) = test.signed();
            let (PlanTest::Is(a, b) | PlanTest::Equal(a, b)) = test else { return None };
            let must_be_one = matches!(test, PlanTest::Is(..));
            Some(PrefilterComparison { operands: [operand(a)?, operand(b)?], must_be_one, is_negated })
        };
        Self(step.tests.iter().map_while(comparison).collect())
    }

    /// How many of the step's tests it stands for.
    pub fn tests(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn passes(&self, owner: StateValue) -> bool {
        self.0.iter().all(|&PrefilterComparison { operands: [a, b], must_be_one, is_negated }| {
            let (a, b) = (a.at(owner), b.at(owner));
            (a == b && (!must_be_one || is_one(a))) != is_negated
        })
    }
}
