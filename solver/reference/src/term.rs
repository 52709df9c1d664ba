//! What evaluation yields.

use embee_state::Answer;
use num_bigint::BigInt;

use crate::interval::Interval;
use crate::set::Set;
use crate::table::TupleTable;

/// The value of an expression. `SomeInt` and `SomeSet` arise only while a search tries many integers at once.
#[derive(Clone, Debug)]
pub enum EvalTerm {
    Bool(bool),
    Int(BigInt),
    Set(Set),
    /// An unknown integer of this interval.
    SomeInt(Interval),
    /// An unknown subset of `within`; with `single`, one of exactly one tuple.
    SomeSet {
        within: Set,
        single: bool,
    },
}

impl EvalTerm {
    pub fn is_definite(&self) -> bool {
        !matches!(self, Self::SomeInt(_) | Self::SomeSet { .. })
    }
}

impl From<&Answer> for EvalTerm {
    fn from(answer: &Answer) -> Self {
        match answer {
            Answer::Bool(truth) => Self::Bool(*truth),
            Answer::Int(number) => Self::Int(number.clone()),
            Answer::Relation(relation) => Self::Set(TupleTable::from(relation).into()),
        }
    }
}
