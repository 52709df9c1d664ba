//! What the checks of a whole test suite have put to the test.
//!
//! A hook checks one state at a time, and its verdict depends on that state alone. That a signature never
//! had an object, or that a fact could never fail, shows only when all the checks are taken together.

use std::sync::atomic::{AtomicBool, Ordering};

use embee_engine::{Coverage, Depth, Gap};
use embee_mapping::{Evidence, Extent};
use embee_spec::{Diagnostic, Diagnostics, Severity};

use crate::{SessionVerdict, Verifier};

/// It belongs to one [`Verifier`], and threads can share it.
pub struct Suite {
    pub(crate) evidence: Evidence,
    pub(crate) coverage: Coverage,
    has_states: AtomicBool,
}

#[non_exhaustive]
pub struct SuiteReview {
    pub verdict: SessionVerdict,
    pub findings: Diagnostics,
}

impl Suite {
    pub fn new(verifier: &Verifier) -> Self {
        let depth = if verifier.settings.strict { Depth::Parts } else { Depth::Ranges };
        Self {
            evidence: Evidence::new(&verifier.mapping),
            coverage: Coverage::new(&verifier.checker, depth),
            has_states: AtomicBool::new(false),
        }
    }

    pub(crate) fn note_state(&self) {
        self.has_states.store(true, Ordering::Relaxed);
    }

    /// What `embee check` would say of all the states so far, beyond their own verdicts.
    pub fn review(&self, verifier: &Verifier) -> SuiteReview {
        if !self.has_states.load(Ordering::Relaxed) {
            return SuiteReview {
                verdict: SessionVerdict::Conforms,
                findings: verifier.diagnostics(Vec::new()),
            };
        }
        let is_strict = verifier.settings.strict;
        let mut gaps = if is_strict { self.coverage.gaps() } else { self.coverage.vacuous_facts() };
        gaps.extend(verifier.run_rules.iter().flat_map(|rules| &rules.relating_steps).map(|&index| {
            let constraint = &verifier.spec().constraints[index];
            let message = "it relates one step to another, and a hook checks each state alone".to_owned();
            Gap { constraint: constraint.name.clone(), span: constraint.span, message }
        }));
        let mut findings = self.evidence.review(Extent::Whole);
        let verdict = if findings.items.iter().any(|item| item.severity == Severity::Error) {
            SessionVerdict::Error
        } else if is_strict && !gaps.is_empty() {
            SessionVerdict::Violation
        } else {
            SessionVerdict::Conforms
        };
        findings.items.extend(gaps.into_iter().map(|Gap { constraint, span, message }| {
            let untested = if is_strict { Diagnostic::error } else { Diagnostic::warning };
            untested(format!("{constraint} was never {}tested", if is_strict { "fully " } else { "" }))
                .at(span, message)
        }));
        SuiteReview { verdict, findings }
    }
}
