//! The result of a check, as the library gives it.

use std::fmt;
use std::path::Path;

use embee_report::ReportFormat;
use embee_session::{DumpOutcome, Summary};

use crate::replay::{self, ReplayDumps};
use crate::{Error, Saved, Spec};

/// Only [`Verdict::Conforms`] is a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// Every constraint holds.
    Conforms,
    /// A constraint is false.
    Violation,
    /// No constraint is known to be false, but one could not be decided.
    Undecided,
    /// The data could not be read, or does not fit the specification's names.
    Error,
}

impl Verdict {
    pub(crate) fn of(verdict: embee_session::SessionVerdict) -> Self {
        match verdict {
            embee_session::SessionVerdict::Conforms { .. } => Self::Conforms,
            embee_session::SessionVerdict::Violation => Self::Violation,
            embee_session::SessionVerdict::Undecided => Self::Undecided,
            embee_session::SessionVerdict::Error => Self::Error,
        }
    }
}

/// A constraint that is false.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// A fact's name, or `Sig.field` for a declaration.
    pub constraint: String,
    /// One line that says what is wrong.
    pub message: String,
    /// The variables of the failing quantifiers, each with its value: `("n", "Node#3")`.
    pub witness: Vec<(String, String)>,
}

/// A verdict with its reasons. `Display` gives the text that `embee check` prints.
#[must_use]
pub struct Report {
    pub(crate) spec: Spec,
    pub(crate) outcomes: Vec<DumpOutcome>,
    pub(crate) summary: Summary,
    pub(crate) warnings: Vec<String>,
    pub(crate) dumps: ReplayDumps,
}

impl Report {
    /// Of all the checked dumps together.
    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.summary.verdict())
    }

    /// What `embee check` would have warned of, such as a file that it passed over or a fact that is slow.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether the verdict is [`Verdict::Conforms`].
    pub fn conforms(&self) -> bool {
        self.verdict() == Verdict::Conforms
    }

    /// Every false constraint of every dump, in order.
    pub fn violations(&self) -> Vec<Violation> {
        let found = self.outcomes.iter().flat_map(|outcome| &outcome.findings.violations);
        found
            .map(|found| Violation {
                constraint: found.constraint.clone(),
                message: found.message.clone(),
                witness: found.witness.clone(),
            })
            .collect()
    }

    /// The report of `embee check --format json`.
    pub fn to_json(&self) -> String {
        self.render(ReportFormat::Json)
    }

    /// Writes what was checked to a file, so that `embee check` can check it again.
    ///
    /// Without a folder it goes to `$EMBEE_FAILURES`, or else to a private temporary one.
    pub fn save(&self, folder: Option<&Path>) -> Result<Saved, Error> {
        replay::save(&self.spec.0.recipe, &self.dumps, folder)
            .map_err(|error| Error::new(format!("the dump could not be saved: {error}")))
    }

    fn render(&self, format: ReportFormat) -> String {
        let mut report =
            format.report(self.spec.0.verifier.mapping(), embee_report::RenderOptions::default());
        let mut bytes = Vec::new();
        let dumps = self.outcomes.iter().try_for_each(|outcome| report.dump(outcome, &mut bytes));
        dumps.and_then(|()| report.finish(&self.summary, &mut bytes)).expect("writing to memory cannot fail");
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spec = self.spec.0.verifier.spec();
        let errors = self.outcomes.iter().filter_map(|outcome| embee_report::error_text(outcome, spec));
        errors
            .chain(
                self.summary
                    .errors
                    .items
                    .iter()
                    .map(|error| error.render(&self.summary.errors.sources, false)),
            )
            .try_for_each(|error| writeln!(f, "{error}"))?;
        f.write_str(self.render(ReportFormat::Text).trim_end())
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
