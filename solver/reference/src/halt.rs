//! Why evaluation may give no value, and the three-valued logic that goes on past such a failure.

use embee_spec::{Diagnostic, Span};
use embee_state::Stop;

pub type Evaluated<T> = Result<T, Halt>;

#[derive(Clone, Debug)]
pub enum Halt {
    /// The answer depends on a variable that has no definite value.
    Indefinite,
    /// An operation gave up for this reason; the expression that asked for it adds the place.
    GaveUp(&'static str),
    Stop(Stop),
}

pub const INFINITE: Halt = Halt::GaveUp("this holds infinitely many integers");
pub const TOO_LARGE: Halt = Halt::GaveUp("this is too large for the reference engine to work out");

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl Halt {
    /// Whether evaluation must end. After any other failure, another operand may still decide the formula.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::Stop(Stop::Timeout | Stop::Error(_)))
    }

    pub fn placed(self, span: Span) -> Self {
        if matches!(self, Self::GaveUp(_)) { Self::Stop(self.into_stop(span)) } else { self }
    }

    pub fn into_stop(self, span: Span) -> Stop {
        let reason = match self {
            Self::Stop(stop) => return stop,
            Self::Indefinite => "this reads a variable that has no value",
            Self::GaveUp(reason) => reason,
        };
        Stop::Undecided(Box::new(Diagnostic::warning(reason).at(span, "")))
    }
}

/// The third truth value: remembers a failure, in case nothing later settles the answer.
#[derive(Default)]
pub struct Doubt(Option<Halt>);

impl Doubt {
    /// The value, or `None` for a failure that can wait.
    pub fn defer<T>(&mut self, outcome: Evaluated<T>) -> Evaluated<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(halt) if halt.is_fatal() => Err(halt),
            Err(halt) => {
                // A solver may still settle the whole, so that reason is the one to pass on.
                if self.0.is_none() || matches!(halt, Halt::Stop(Stop::NeedsSolver(_))) {
                    self.0 = Some(halt);
                }
                Ok(None)
            }
        }
    }

    pub fn is_raised(&self) -> bool {
        self.0.is_some()
    }

    pub fn or<T>(self, value: T) -> Evaluated<T> {
        self.0.map_or(Ok(value), Err)
    }
}

/// Three-valued disjunction, from left to right.
pub fn any(operands: impl IntoIterator<Item = Evaluated<bool>>) -> Evaluated<bool> {
    let mut doubt = Doubt::default();
    for operand in operands {
        if doubt.defer(operand)? == Some(true) {
            return Ok(true);
        }
    }
    doubt.or(false)
}

/// Three-valued conjunction, from left to right.
pub fn all(operands: impl IntoIterator<Item = Evaluated<bool>>) -> Evaluated<bool> {
    not(any(operands.into_iter().map(not)))
}

pub fn not(operand: Evaluated<bool>) -> Evaluated<bool> {
    operand.map(|truth| !truth)
}
