//! How a command ends.

use std::fmt::Display;

use embee_session::SessionVerdict;
use embee_spec::{Diagnostic, Diagnostics, Sources};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Violation = 1,
    BadInput = 2,
    Undecided = 3,
}

impl From<SessionVerdict> for Exit {
    fn from(verdict: SessionVerdict) -> Self {
        match verdict {
            SessionVerdict::Conforms { .. } => Self::Success,
            SessionVerdict::Violation => Self::Violation,
            SessionVerdict::Error => Self::BadInput,
            SessionVerdict::Undecided => Self::Undecided,
        }
    }
}

/// Bad input or usage. `?` makes one of any error, and keeps the source lines of [`Diagnostics`].
#[derive(Debug)]
pub struct Failure(Diagnostics);

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Self::at(Diagnostic::error(message.to_string()), &Sources::default())
    }

    pub fn at(diagnostic: Diagnostic, sources: &Sources) -> Self {
        Self(Diagnostics { sources: sources.clone(), items: vec![diagnostic] })
    }

    pub fn diagnostics(&self) -> &Diagnostics {
        &self.0
    }
}

impl<E: std::error::Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        let error: Box<dyn std::error::Error> = Box::new(error);
        error.downcast::<Diagnostics>().map_or_else(Self::new, |diagnostics| Self(*diagnostics))
    }
}
