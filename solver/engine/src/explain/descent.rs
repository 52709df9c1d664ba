//! Follows the cause of a failure down through connectives, quantifiers, calls and temporal operators.
//!
//! For a false `all n: Node | n.red implies n.parent.black`, it finds an `n`, and goes on to the conclusion
//! as the fault. It then marks the premise as a circumstance.

use std::time::Duration;

use embee_spec::{Decl, ExprId, ExprKind, Quantifier, TemporalOp, with_stack};
use embee_state::{Answer, Evaluator, StateValue};
use foldhash::HashSet;

use super::Explainer;
use crate::inline::is_library;
use crate::timing::at_most;
use crate::{Cause, Witness};

/// Past operators can tell laps of the loop apart, so a first failure may lie beyond the first lap.
const LAPS_SEARCHED: usize = 4;
/// A check stops at the first witness. Finding them all can be much slower, and only adds a line.
const COUNTING_TIME: Duration = Duration::from_secs(2);
/// With several variables, the bindings that fail can grow with the square of the range.
const MAX_RANGE_OF_PAIRS: usize = 500;
const MAX_COUNTED: usize = 10_000;

impl Explainer<'_> {
    /// The first false line of a block.
    pub(super) fn failing_conjunct(&self, mut formula: ExprId) -> ExprId {
        while let ExprKind::And(parts) = &self.spec[formula].kind
            && !self.outline.calls.contains_key(&formula)
            && let Some((part, _)) =
                self.deciding_part(&parts.iter().map(|&part| (part, false)).collect::<Vec<_>>())
        {
            formula = part;
        }
        formula
    }

    /// Explains why `formula` has the unwanted value `is`.
    pub(super) fn descend(&mut self, formula: ExprId, is: bool) {
        let (outer_span, bound) = (self.user_span, self.bindings.len());
        self.user_span = self.place(formula);
        if with_stack(|| self.explain_node(formula, is)).is_none() {
            self.conclude(formula, format!("{} is {is}", self.quote(formula)));
        }
        self.user_span = outer_span;
        self.bindings.truncate(bound);
    }

    fn explain_node(&mut self, formula: ExprId, is: bool) -> Option<()> {
        if let Some(args) = self.outline.calls.get(&formula) {
            return self.follow_call(formula, args, is);
        }
        match Cause::of(self.spec, formula, is, |operand| self.truth(operand).ok_or(())).ok()? {
            Some(Cause::AnyOf(parts)) => {
                let (part, value) = self.deciding_part(&parts)?;
                self.descend(part, value);
            }
            Some(Cause::Given { circumstances, main: (part, value) }) => {
                self.descend(part, value);
                circumstances.into_iter().for_each(|(part, value)| self.explain_circumstance(part, value));
            }
            Some(Cause::Binding { decls, body: (body, wanted) }) => {
                return self.explain_binding(formula, decls, body, wanted);
            }
            None => return self.explain_other(formula, is),
        }
        Some(())
    }

    /// A formula for which no one operand or binding is to blame.
    fn explain_other(&mut self, formula: ExprId, is: bool) -> Option<()> {
        match self.spec[formula].kind {
            ExprKind::Quantified { quantifier, ref decls, body }
                if decls.iter().all(|decl| !decl.higher_order) =>
            {
                match quantifier {
                    Quantifier::Lone | Quantifier::One => self.explain_count(formula, decls, body, is),
                    _ => self.explain_absence(formula, decls, body, quantifier != Quantifier::All),
                }
            }
            ExprKind::Next(inner) => {
                self.at_step(self.step + 1, inner, is);
                Some(())
            }
            ExprKind::Temporal(op, inner) => self.explain_temporal(op, inner, is),
            _ => self.explain_leaf(formula, is),
        }
    }

    /// The first part that has the value beside it. One of them has, so the last is not evaluated if all the
    /// others are known not to.
    fn deciding_part(&self, parts: &[(ExprId, bool)]) -> Option<(ExprId, bool)> {
        let (&(last, last_value), earlier) = parts.split_last()?;
        let mut all_known = true;
        for &(part, value) in earlier {
            match self.truth(part) {
                Some(truth) if truth == value => return Some((part, value)),
                truth => all_known &= truth.is_some(),
            }
        }
        (all_known || self.truth(last)? == last_value).then_some((last, last_value))
    }

    /// Explains a circumstance of the fault, such as the premise that held, if the report has room for it.
    fn explain_circumstance(&mut self, formula: ExprId, is: bool) {
        if self.has_room() && !self.spec[formula].synthetic && !is_library(self.spec, self.spec[formula].span)
        {
            let was_at_fault = std::mem::replace(&mut self.is_at_fault, false);
            self.descend(formula, is);
            self.is_at_fault = was_at_fault;
        }
    }

    fn follow_call(&mut self, call: ExprId, args: &[ExprId], is: bool) -> Option<()> {
        let body = *self.spec[call].kind.children().first()?;
        let in_library = is_library(self.spec, self.spec[body].span);
        let values = self.single_values(args);
        match values {
            // `lt[a, b]` is best explained by `a` and `b`, not by how the library defines it.
            Some(values) if in_library => {
                self.conclude(call, format!("{} is {is}: {values}", self.quote(call)))
            }
            _ if in_library => self.descend(body, is),
            values if !self.is_at_fault => {
                self.mark(call, values.map_or(is.to_string(), |values| format!("{is}: {values}")))
            }
            _ => {
                if self.has_room() {
                    self.mark(call, format!("this call is {is}"));
                }
                self.descend(body, is);
            }
        }
        Some(())
    }

    /// Follows the first binding that makes the body `wanted`.
    fn explain_binding(&mut self, formula: ExprId, decls: &[Decl], body: ExprId, wanted: bool) -> Option<()> {
        let is_first_choice = self.is_at_fault && self.violation.other_witnesses.is_empty();
        let limit = if is_first_choice { self.request.witnesses.max(1) } else { 1 };
        let rows = self.evaluator.find(decls, body, wanted, &self.bindings, limit).ok()?;
        let (first, others) = rows.split_first()?;
        let others: Vec<Witness> = others.iter().map(|row| self.named_row(decls, row)).collect();
        self.violation.other_witnesses.extend(others);
        if self.is_at_fault && self.bindings.len() == self.request.bindings.len() {
            self.count_failing(decls, body, wanted);
        }
        self.bind_row(decls, first);
        if !self.is_at_fault {
            self.mark(formula, format!("with {}", self.describe_row(decls, first)));
        }
        self.descend(body, wanted);
        Some(())
    }

    /// Says how many values of the first variable are at fault, if that is more than the witness.
    fn count_failing(&mut self, decls: &[Decl], body: ExprId, wanted: bool) -> Option<()> {
        let deadline = at_most(self.request.deadline, COUNTING_TIME);
        let evaluator = self.outline.engines.planned(self.request.trace, self.step, deadline);
        let domain = decls[0].domain;
        let Answer::Relation(range) = evaluator.evaluate(domain, &self.bindings).ok()? else { return None };
        if decls.len() > 1 && range.len() > MAX_RANGE_OF_PAIRS {
            return None;
        }
        let rows = evaluator.find(decls, body, wanted, &self.bindings, MAX_COUNTED).ok()?;
        let failing =
            Some(rows.iter().map(|row| row[0]).collect::<HashSet<_>>().len()).filter(|&many| many > 1)?;
        let kind = match self.spec[domain].kind {
            ExprKind::Sig(sig) if self.spec[sig].name.ends_with('s') => self.spec[sig].name.clone(),
            ExprKind::Sig(sig) => format!("{} objects", self.spec[sig].name),
            _ => format!("in {}", self.quote(domain)),
        };
        let at_least = if rows.len() == MAX_COUNTED { "at least " } else { "" };
        self.note("failing", format!("{at_least}{failing} of {} {kind}", range.len()));
        Some(())
    }

    /// For `one` and `lone`: that no binding fits, that too many do, or the one that does.
    fn explain_count(&mut self, formula: ExprId, decls: &[Decl], body: ExprId, is: bool) -> Option<()> {
        let rows = self.evaluator.find(decls, body, true, &self.bindings, 2).ok()?;
        match &rows[..] {
            [] => self.explain_absence(formula, decls, body, true),
            [first, second] if !is => {
                let found = [first, second].map(|row| self.describe_row(decls, row));
                self.conclude(formula, format!("more than one fits: {}, and {}", found[0], found[1]));
                rows.concat().into_iter().for_each(|value| self.blame(value));
                Some(())
            }
            _ => self.explain_binding(formula, decls, body, true),
        }
    }

    /// No binding makes the body `wanted`. If there is just one candidate, says why that one fails.
    fn explain_absence(&mut self, formula: ExprId, decls: &[Decl], body: ExprId, wanted: bool) -> Option<()> {
        let candidates =
            self.evaluator.find(decls, self.outline.truth, true, &self.bindings, 2).unwrap_or_default();
        let names = decls.iter().map(|decl| self.spec[decl.var].name.as_str()).collect::<Vec<_>>().join(", ");
        let range = self.quote(decls.last()?.domain);
        let summary = if wanted {
            format!("no `{names}` in {range} fits")
        } else {
            format!("every `{names}` in {range} fits")
        };
        match &candidates[..] {
            [only] if self.has_room() => {
                self.conclude(
                    formula,
                    format!("{summary}; the only one is {}", self.describe_row(decls, only)),
                );
                let was_at_fault = std::mem::replace(&mut self.is_at_fault, false);
                self.bind_row(decls, only);
                self.descend(body, !wanted);
                self.is_at_fault = was_at_fault;
            }
            _ => {
                self.conclude(formula, summary);
                self.explain_orphan(decls, body);
            }
        }
        Some(())
    }

    fn bind_row(&mut self, decls: &[Decl], row: &[StateValue]) {
        for (decl, &value) in decls.iter().zip(row) {
            self.bind(Answer::bind(decl.var, value));
        }
    }

    fn named_row(&self, decls: &[Decl], row: &[StateValue]) -> Witness {
        decls
            .iter()
            .zip(row)
            .map(|(decl, &value)| (self.spec[decl.var].name.clone(), self.name(value)))
            .collect()
    }

    fn describe_row(&self, decls: &[Decl], row: &[StateValue]) -> String {
        crate::show::witness(&self.named_row(decls, row))
    }

    fn explain_temporal(&mut self, op: TemporalOp, inner: ExprId, is: bool) -> Option<()> {
        let horizon = self.step + self.request.trace.states.len() * LAPS_SEARCHED;
        let mut steps = match (op, is) {
            (TemporalOp::Always, false) | (TemporalOp::Eventually, true) => self.step..horizon,
            (TemporalOp::Historically, false) | (TemporalOp::Once, true) => 0..self.step + 1,
            (TemporalOp::Before, _) => self.step.checked_sub(1)?..self.step,
            _ => return None,
        };
        let step = steps.find(|&step| {
            let evaluator = self.outline.engines.planned(self.request.trace, step, self.request.deadline);
            evaluator.holds(inner, &self.bindings) == Ok(is)
        })?;
        self.at_step(step, inner, is);
        Some(())
    }

    fn at_step(&mut self, step: usize, formula: ExprId, is: bool) {
        let evaluator = self.outline.engines.planned(self.request.trace, step, self.request.deadline);
        let outer =
            (std::mem::replace(&mut self.step, step), std::mem::replace(&mut self.evaluator, evaluator));
        if self.is_at_fault && self.request.trace.states.len() > 1 {
            self.evidence().notes.retain(|(heading, _)| heading != "step");
            self.note("step", step.to_string());
        }
        self.descend(formula, is);
        (self.step, self.evaluator) = outer;
    }
}
