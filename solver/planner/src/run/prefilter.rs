//! Runs the first tests of a scan in a loop of their own, where they are equalities on the scanned object.
//!
//! Most rows fail these tests, and finding their columns once for a batch saves interpreting them for each
//! row. The invariant is that the prefilter passes exactly the rows that those tests would.
//!
//! Before: `n.colour = Red` is evaluated as a tree of terms for each `n`. After: it compares one cell of
//! the `colour` column with a fixed value.

use embee_state::{Atom, Layout, Relation, Value};
use smallvec::SmallVec;

use super::sets::is_one;
use crate::plan::{Step, Term, Test};
use crate::stored::{Stored, cell_of};

#[derive(Clone, Copy)]
enum Operand<'a> {
    Fixed(Value),
    Owner,
    Column(Atom, &'a [Value]),
}

struct Comparison<'a> {
    operands: [Operand<'a>; 2],
    must_be_one: bool,
    is_negated: bool,
}

pub(super) struct Prefilter<'a>(SmallVec<[Comparison<'a>; 3]>);

impl<'a> Operand<'a> {
    fn column(relation: &'a Relation) -> Option<Self> {
        let Layout::Column { first, values } = relation.layout() else { return None };
        Some(Self::Column(*first, values))
    }

    #[inline]
    fn at(self, owner: Value) -> Value {
        match self {
            Self::Fixed(value) => value,
            Self::Owner => owner,
            Self::Column(first, values) => cell_of(first, values, owner),
        }
    }
}

impl<'a> Prefilter<'a> {
    /// For a step that scans a set or a column.
    pub fn new(stored: &Stored<'a>, step: &Step, scanned: &'a Relation, registers: &[Value]) -> Self {
        let operand = |term: &Term| match term {
            Term::Value(value) => Some(Operand::Fixed(*value)),
            Term::Only(set) => Some(Operand::Fixed(stored.only(*set))),
            Term::Register(at) => match at.checked_sub(step.register) {
                None => Some(Operand::Fixed(registers[*at])),
                Some(0) => Some(Operand::Owner),
                Some(1) => Operand::column(scanned),
                Some(_) => None,
            },
            Term::Follow(source, owner) if matches!(**owner, Term::Register(at) if at == step.register) => {
                Operand::column(stored.relation(*source))
            }
            _ => None,
        };
        let comparison = |test: &Test| {
            let (test, is_negated) = test.signed();
            let (Test::Is(a, b) | Test::Equal(a, b)) = test else { return None };
            let must_be_one = matches!(test, Test::Is(..));
            Some(Comparison { operands: [operand(a)?, operand(b)?], must_be_one, is_negated })
        };
        Self(step.tests.iter().map_while(comparison).collect())
    }

    /// How many of the step's tests it stands for.
    pub fn tests(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn passes(&self, owner: Value) -> bool {
        self.0.iter().all(|&Comparison { operands: [a, b], must_be_one, is_negated }| {
            let (a, b) = (a.at(owner), b.at(owner));
            (a == b && (!must_be_one || is_one(a))) != is_negated
        })
    }
}
