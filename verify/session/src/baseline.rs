//! Violations that a team knows of, and has not mended yet.

use std::sync::Arc;

use embee_engine::{Cases, FailureCase, Findings};

#[derive(Clone)]
pub enum Baseline {
    /// Only a violation with some other case fails.
    Accept(Arc<Cases>),
    /// Every violation whose cases can be listed passes, and its cases are collected.
    Record,
}

/// What a session has met of its baseline.
#[derive(Clone, Debug, Default)]
pub struct BaselineUse {
    /// The cases that occurred, each with the most times that it did so in one state.
    pub met: Cases,
    /// Those of the baseline that no state had. Empty if the session did not see every state.
    pub gone: Vec<FailureCase>,
    pub is_recording: bool,
    /// The constraints that failed with no list of their cases, which a baseline therefore cannot accept.
    pub unlisted: Vec<String>,
}

impl Baseline {
    pub(crate) fn known(&self) -> Arc<Cases> {
        match self {
            Self::Accept(known) => Arc::clone(known),
            Self::Record => Arc::default(),
        }
    }
}

impl BaselineUse {
    pub(crate) fn new(baseline: &Baseline) -> Self {
        Self { is_recording: matches!(baseline, Baseline::Record), ..Self::default() }
    }

    /// Takes the violations that the baseline accepts out of the findings.
    pub(crate) fn accept(&mut self, findings: &mut Findings) {
        findings.violations.retain_mut(|violation| {
            let Some(cases) = violation.cases.take() else {
                self.note_unlisted(&violation.constraint);
                return true;
            };
            for (case, times) in cases {
                let most = self.met.entry(case).or_default();
                *most = times.max(*most);
            }
            !(self.is_recording || violation.is_known)
        });
    }

    pub(crate) fn note_unlisted(&mut self, constraint: &str) {
        if !self.unlisted.iter().any(|name| name == constraint) {
            self.unlisted.push(constraint.to_owned());
        }
    }

    pub(crate) fn finish(&mut self, known: &Cases, saw_every_state: bool) {
        let is_gone = |case: &&FailureCase| saw_every_state && !self.met.contains_key(case);
        self.gone = known.keys().filter(is_gone).cloned().collect();
        self.met.retain(|case, _| self.is_recording || known.contains_key(case));
    }
}
