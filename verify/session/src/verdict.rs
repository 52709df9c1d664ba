//! The four verdicts.

use embee_engine::Findings;

/// In rising order of precedence: the verdict of several dumps is the greatest of theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SessionVerdict {
    /// Other crates can match this, as `Conforms { .. }`, but they cannot make one.
    #[non_exhaustive]
    Conforms,
    Undecided,
    Violation,
    Error,
}

impl SessionVerdict {
    pub fn conforms(self) -> bool {
        self == Self::Conforms
    }

    /// As reports and the hook protocol spell it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Conforms => "conforms",
            Self::Undecided => "undecided",
            Self::Violation => "violation",
            Self::Error => "error",
        }
    }

    /// The verdict that an earlier session left in a report.
    pub fn recorded_as(word: &str) -> Option<Self> {
        [Self::Conforms, Self::Undecided, Self::Violation, Self::Error]
            .into_iter()
            .find(|known| known.word() == word)
    }

    pub(crate) fn of(findings: &Findings) -> Self {
        if !findings.errors.is_empty() {
            Self::Error
        } else if !findings.violations.is_empty() {
            Self::Violation
        } else if !findings.undecided.is_empty() {
            Self::Undecided
        } else {
            Self::Conforms
        }
    }
}
