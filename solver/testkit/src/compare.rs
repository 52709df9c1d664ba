//! Holding an evaluator to an oracle's answers.

use std::collections::BTreeSet;
use std::ops::AddAssign;
use std::panic::{AssertUnwindSafe, catch_unwind};

use embee_spec::{Decl, ExprId, ExprKind};
use embee_state::{Answer, Binding, Evaluator, StateValue, Stop};

use crate::{Case, Probe, show_answer};

const ALL_ROWS: usize = 5000;

#[derive(Clone, Debug, Default)]
pub struct AgreementTally {
    /// Both gave the same answer.
    pub agreed: usize,
    /// The oracle gave none.
    pub skipped: usize,
    /// The oracle gave an answer, and the subject none.
    pub undecided: usize,
    /// Those of the undecided that were bounded, each with its seed and the reason.
    pub missed: Vec<String>,
}

impl AddAssign for AgreementTally {
    fn add_assign(&mut self, other: Self) {
        self.agreed += other.agreed;
        self.skipped += other.skipped;
        self.undecided += other.undecided;
        self.missed.extend(other.missed);
    }
}

impl Case {
    /// The constraints, as probes, and then the probes.
    pub fn questions(&self) -> Vec<Probe> {
        let constraints = self.spec.constraints.iter().map(|constraint| Probe {
            text: format!("the constraint {}", constraint.name),
            expr: constraint.formula,
            bounded: true,
        });
        constraints.chain(self.probes.iter().cloned()).collect()
    }

    /// Asks both every question. Of a quantifier, it also compares the rows that `find` gives, and
    /// the body under some of them. Panics with the whole case where they differ.
    pub fn compare(&self, oracle: &dyn Evaluator, subject: &dyn Evaluator) -> AgreementTally {
        let mut tally = AgreementTally::default();
        for probe in self.questions() {
            let mut comparison =
                OracleComparison { case: self, probe: &probe, oracle, subject, tally: &mut tally };
            let outcome = catch_unwind(AssertUnwindSafe(|| comparison.run()));
            if let Err(difference) = outcome.unwrap_or_else(|_| Err("an evaluator panicked".to_owned())) {
                panic!("{self}\non: {}\n{difference}", probe.text);
            }
        }
        tally
    }
}

struct OracleComparison<'a> {
    case: &'a Case,
    probe: &'a Probe,
    oracle: &'a dyn Evaluator,
    subject: &'a dyn Evaluator,
    tally: &'a mut AgreementTally,
}

impl OracleComparison<'_> {
    fn run(&mut self) -> Result<(), String> {
        if !self.values(self.probe.expr, &[])? {
            return Ok(());
        }
        self.tally.agreed += 1;
        match &self.case.spec[self.probe.expr].kind {
            ExprKind::Quantified { decls, body, .. } if decls.iter().all(|decl| !decl.higher_order) => {
                [false, true].into_iter().try_for_each(|wanted| self.rows(decls, *body, wanted))
            }
            _ => Ok(()),
        }
    }

    /// Whether both have an answer.
    fn values(&mut self, expr: ExprId, bindings: &[Binding]) -> Result<bool, String> {
        let actual = self.subject.evaluate(expr, bindings);
        let Ok(expected) = self.oracle.evaluate(expr, bindings) else {
            self.tally.skipped += 1;
            return Ok(false);
        };
        let show = |answer| show_answer(&self.case.state().universe, answer);
        match self.decided(actual)? {
            Some(actual) if actual != expected => {
                Err(format!("expected: {}\n  actual: {}", show(&expected), show(&actual)))
            }
            actual => Ok(actual.is_some()),
        }
    }

    fn decided<T>(&mut self, outcome: Result<T, Stop>) -> Result<Option<T>, String> {
        let reason = match outcome {
            Ok(value) => return Ok(Some(value)),
            Err(Stop::Error(error)) => return Err(format!("unexpected error: {}", error.message)),
            Err(Stop::Timeout) => "timeout".to_owned(),
            Err(Stop::Undecided(reason) | Stop::NeedsSolver(reason)) => reason.message,
        };
        self.tally.undecided += 1;
        if self.probe.bounded {
            self.tally.missed.push(format!("seed {}: {}: {reason}", self.case.seed, self.probe.text));
        }
        Ok(None)
    }

    fn rows(&mut self, decls: &[Decl], body: ExprId, wanted: bool) -> Result<(), String> {
        let Ok(expected) = self.oracle.find(decls, body, wanted, &[], ALL_ROWS) else { return Ok(()) };
        let is_complete = self.probe.bounded && expected.len() < ALL_ROWS;
        let known: BTreeSet<_> = expected.iter().collect();
        for limit in [1, if is_complete { ALL_ROWS } else { 3 }] {
            let Some(rows) = self.decided(self.subject.find(decls, body, wanted, &[], limit))? else {
                continue;
            };
            let is_right = rows.iter().collect::<BTreeSet<_>>().len() == rows.len()
                && rows.is_empty() <= expected.is_empty()
                && if is_complete {
                    rows.len() == expected.len().min(limit) && rows.iter().all(|row| known.contains(row))
                } else {
                    let refuted =
                        |row: &Vec<StateValue>| self.oracle.holds(body, &bind(decls, row)) == Ok(!wanted);
                    rows.len() <= limit && !rows.iter().any(refuted)
                };
            if !is_right {
                let (expected, rows) = (self.show(&expected), self.show(&rows));
                return Err(format!(
                    "find({wanted}, limit {limit})\nexpected of: {expected}\n     actual: {rows}"
                ));
            }
        }
        for row in expected.first().into_iter().chain(expected.last()) {
            let bound = self.values(body, &bind(decls, row));
            bound.map_err(|difference| {
                format!("the body at {}\n{difference}", self.show(std::slice::from_ref(row)))
            })?;
        }
        Ok(())
    }

    fn show(&self, rows: &[Vec<StateValue>]) -> String {
        let shown = rows.iter().map(|row| crate::notation::show_tuple(&self.case.state().universe, row));
        shown.collect::<Vec<_>>().join(" ")
    }
}

fn bind(decls: &[Decl], row: &[StateValue]) -> Vec<Binding> {
    decls.iter().zip(row).map(|(decl, &value)| Answer::bind(decl.var, value)).collect()
}
