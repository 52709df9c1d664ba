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
    /// Those that an embedded module calls as `builtin/NAME`. The type checker makes the others itself.
    const CALLABLE: &[Self] = &[
        Self::Abs,
        Self::Round,
        Self::Quotient,
        Self::Order(Comparison::Less),
        Self::Instant,
        Self::Elapsed,
        Self::Shift,
        Self::Length,
        Self::Concat,
        Self::Lower,
        Self::Contains,
        Self::StartsWith,
        Self::EndsWith,
        Self::Matches,
    ];

    /// Its name, its operands, and the kind of its value.
    #[inline]
    fn signature(self) -> (&'static str, &'static [Operand], Option<Kind>) {
        use Operand::{Either, Number, Single};
        match self {
            Self::Sum => ("sum", &[Number], Some(Kind::Decimal)),
            Self::Whole => ("sum", &[Number], Some(Kind::Int)),
            Self::Plus => ("plus", &[Number, Number], Some(Kind::Decimal)),
            Self::Minus => ("minus", &[Number, Number], Some(Kind::Decimal)),
            Self::Multiply => ("mul", &[Number, Number], Some(Kind::Decimal)),
            Self::Abs => ("abs", &[Number], Some(Kind::Decimal)),
            Self::Round => ("round", &[Number, Number], Some(Kind::Decimal)),
            Self::Quotient => ("quot", &[Number, Number, Number], Some(Kind::Decimal)),
            Self::Compare(_) => ("less", &[Number, Number], None),
            Self::Order(_) => ("less", &[Single, Single], None),
            Self::Comparable => ("sum", &[Either], Some(Kind::Univ)),
            Self::Instant => ("instant", &[Single], Some(Kind::Instant)),
            Self::Elapsed => ("elapsed", &[Single, Single], Some(Kind::Decimal)),
            Self::Shift => ("shift", &[Single, Number], Some(Kind::Instant)),
            Self::Length => ("length", &[Single], Some(Kind::Int)),
            Self::Concat => ("concat", &[Single, Single], Some(Kind::String)),
            Self::Lower => ("lower", &[Single], Some(Kind::String)),
            Self::Contains => ("contains", &[Single, Single], None),
            Self::StartsWith => ("startsWith", &[Single, Single], None),
            Self::EndsWith => ("endsWith", &[Single, Single], None),
            Self::Matches => ("matches", &[Single, Single], None),
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::CALLABLE.iter().copied().find(|builtin| builtin.name() == name)
    }

    /// As a specification calls it.
    pub fn name(self) -> &'static str {
        self.signature().0
    }

    pub fn operands(self) -> &'static [Operand] {
        self.signature().1
    }

    /// Whether every operand is read as a sum, so that an empty one counts as 0.
    pub fn takes_numbers(self) -> bool {
        self.operands().iter().all(|&operand| operand == Operand::Number)
    }

    /// The kind of its value, or `None` for a predicate.
    pub fn result(self) -> Option<Kind> {
        self.signature().2
    }

    /// The operator, if it is `<` or one of its kin.
    pub fn comparison(self) -> Option<Comparison> {
        if let Self::Compare(comparison) | Self::Order(comparison) = self { Some(comparison) } else { None }
    }
}
