//! Turns a range that is defined by the past into a premise, so that it need not be listed at each step.
//!
//! ```text
//! before    all p: { x: Int | once pay[x] } | p < limit
//! after     all p: Int | once pay[p] implies p < limit
//! ```
//!
//! The two mean the same. The second is worked out from the table of the `once`, for all values at once.

use embee_spec::{Decl, ExprId, ExprKind, Quantifier, Sort, VarId, with_stack};
use foldhash::HashMap;

use super::MonitorCompiler;
use super::shapes::{is_endless, is_past};

impl MonitorCompiler {
    pub(super) fn with_premises(&mut self, formula: ExprId, done: &mut HashMap<ExprId, ExprId>) -> ExprId {
        let old = self.window.spec[formula].kind.clone();
        // Whether an operator fits a table depends on the shape of its operands, so those stay as they are.
        if self.window.spec[formula].sort != Sort::Formula
            || is_past(&old)
            || matches!(old, ExprKind::Let { .. })
        {
            return formula;
        }
        if let Some(&known) = done.get(&formula) {
            return known;
        }
        let mut kind = old.clone().map_children(|part| with_stack(|| self.with_premises(part, done)));
        if let ExprKind::Quantified { quantifier, decls, body } = &mut kind
            && let Some(last) = decls.last_mut()
            && self.window.reach(*body).ahead.is_some()
            && let Some(premise) = self.premise(last)
        {
            let guarded = match quantifier {
                Quantifier::All => ExprKind::Implies(premise, *body),
                _ => ExprKind::And(vec![premise, *body]),
            };
            *body = self.window.formula(guarded, self.window.spec[*body].span);
        }
        let rewritten = if kind == old { formula } else { self.copy_of(formula, kind) };
        done.insert(formula, rewritten);
        rewritten
    }

    /// Widens the variable's range to all values, and gives the formula that says what it was.
    fn premise(&mut self, decl: &mut Decl) -> Option<ExprId> {
        let spec = &self.window.spec;
        let ExprKind::Comprehension { ref decls, body } = spec[decl.domain].kind else { return None };
        let [member] = decls[..] else { return None };
        if decl.higher_order || !is_endless(&spec[member.domain].kind) || !spec.is_temporal(body) {
            return None;
        }
        decl.domain = member.domain;
        self.window.reaches.domains.insert(decl.var, decl.domain);
        Some(self.renamed(body, [member.var, decl.var], &mut HashMap::default()))
    }

    fn renamed(
        &mut self,
        expr: ExprId,
        [from, to]: [VarId; 2],
        done: &mut HashMap<ExprId, ExprId>,
    ) -> ExprId {
        if let Some(&known) = done.get(&expr) {
            return known;
        }
        let old = self.window.spec[expr].kind.clone();
        let kind = match old == ExprKind::Var(from) {
            true => ExprKind::Var(to),
            false => old.clone().map_children(|part| with_stack(|| self.renamed(part, [from, to], done))),
        };
        let renamed = if kind == old { expr } else { self.copy_of(expr, kind) };
        done.insert(expr, renamed);
        renamed
    }
}
