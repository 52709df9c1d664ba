//! The functions that the `embee/` modules are made of. `embee-state` computes them for every engine.

use crate::{Comparison, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// Its operand, which as a [`Operand::Number`] is the sum of a set.
    Sum,
    /// As `Sum`, where only an integer will do.
    Whole,
    Plus,
    Minus,
    Multiply,
    Abs,
    Round,
    Quotient,
    /// Of two numbers.
    Compare(Comparison),

    /// Of two instants, two strings or two numbers.
    Order(Comparison),
    /// A value of no known type as `<` reads it. A string that spells a number or a time is that.
    Comparable,
    /// The instant that a string spells, or the instant itself.
    Instant,
    Elapsed,
    Shift,

    Length,
    Concat,
    Lower,
    Contains,
    StartsWith,
    EndsWith,
    Matches,
}

/// How a set is read where a function takes one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// As the sum of its members, so 0 if it is empty. That is how Alloy reads a set as an integer.
    Number,
    /// As its only member. If it is empty a predicate is false, and with several members there is no answer.
    Single,
    /// As its member if it has exactly one, and otherwise as a number.
    Either,
}

impl Builtin {
    pub(crate) fn named(name: &str) -> Option<Self> {
        use Builtin::*;
        let less = Order(Comparison::Less);
        let numeric = [Abs, Round, Quotient, less, Instant, Elapsed, Shift];
        let textual = [Length, Concat, Lower, Contains, StartsWith, EndsWith, Matches];
        numeric.into_iter().chain(textual).find(|builtin| builtin.name() == name)
    }

    /// As a specification calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sum | Self::Whole | Self::Comparable => "sum",
            Self::Plus => "plus",
            Self::Minus => "minus",
            Self::Multiply => "mul",
            Self::Abs => "abs",
            Self::Round => "round",
            Self::Quotient => "quot",
            Self::Compare(_) | Self::Order(_) => "less",
            Self::Instant => "instant",
            Self::Elapsed => "elapsed",
            Self::Shift => "shift",
            Self::Length => "length",
            Self::Concat => "concat",
            Self::Lower => "lower",
            Self::Contains => "contains",
            Self::StartsWith => "startsWith",
            Self::EndsWith => "endsWith",
            Self::Matches => "matches",
        }
    }

    pub fn operands(self) -> &'static [Operand] {
        use Operand::{Either, Number, Single};
        match self {
            Self::Sum | Self::Whole | Self::Abs => &[Number],
            Self::Plus | Self::Minus | Self::Multiply | Self::Round | Self::Compare(_) => &[Number, Number],
            Self::Quotient => &[Number, Number, Number],
            Self::Comparable => &[Either],
            Self::Instant | Self::Length | Self::Lower => &[Single],
            Self::Shift => &[Single, Number],
            Self::Order(_) | Self::Elapsed | Self::Concat => &[Single, Single],
            Self::Contains | Self::StartsWith | Self::EndsWith | Self::Matches => &[Single, Single],
        }
    }

    /// Whether every operand is read as a sum, so that an empty one counts as 0.
    pub fn takes_numbers(self) -> bool {
        self.operands().iter().all(|&operand| operand == Operand::Number)
    }

    /// The kind of its value, or `None` for a predicate.
    pub fn result(self) -> Option<Kind> {
        Some(match self {
            Self::Whole | Self::Length => Kind::Int,
            Self::Sum | Self::Plus | Self::Minus | Self::Multiply | Self::Abs => Kind::Decimal,
            Self::Round | Self::Quotient | Self::Elapsed => Kind::Decimal,
            Self::Instant | Self::Shift => Kind::Instant,
            Self::Concat | Self::Lower => Kind::String,
            Self::Comparable => Kind::Univ,
            Self::Compare(_) | Self::Order(_) => return None,
            Self::Contains | Self::StartsWith | Self::EndsWith | Self::Matches => return None,
        })
    }

    /// The operator, if it is `<` or one of its kin.
    pub fn comparison(self) -> Option<Comparison> {
        if let Self::Compare(comparison) | Self::Order(comparison) = self { Some(comparison) } else { None }
    }
}
