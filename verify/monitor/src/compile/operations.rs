//! Finds the operations in a disjunction, so that a report can name the one that a step took.
//!
//! The invariant is that the disjunction holds exactly if one of its operations fits. So
//! `stutter or some j: Job | start[j] or finish[j]` gives three: `stutter`, `some j: Job | start[j]`, and
//! `some j: Job | finish[j]`.

use embee_spec::{BinaryOp, Decl, ExprId, ExprKind, Quantifier, Sort, Span, with_stack};

use super::MonitorCompiler;
use super::program::{Operation, OperationLine};

const MAX_NAME_CHARS: usize = 40;

struct Alternative {
    decls: Vec<Decl>,
    formula: ExprId,
}

impl MonitorCompiler {
    /// None, unless the formula chooses between at least two things, of which one is a call.
    pub(super) fn operations(&mut self, formula: ExprId) -> Vec<Operation> {
        let alternatives = self.alternatives(formula, &[]);
        if !self.is_choice(&alternatives) {
            return Vec::new();
        }
        alternatives.into_iter().map(|alternative| self.operation(alternative)).collect()
    }

    fn is_choice(&self, alternatives: &[Alternative]) -> bool {
        alternatives.len() > 1
            && alternatives.iter().any(|alternative| self.calls.contains_key(&alternative.formula))
    }

    fn alternatives(&self, formula: ExprId, outer: &[Decl]) -> Vec<Alternative> {
        let within = |part, decls: &[Decl]| with_stack(|| self.alternatives(part, decls));
        let inner = match &self.window.spec[formula].kind {
            ExprKind::Or(parts) => Some(parts.iter().flat_map(|&part| within(part, outer)).collect()),
            ExprKind::And(parts) if parts.len() == 1 => Some(within(parts[0], outer))
                .filter(|inner| !self.calls.contains_key(&formula) || self.is_choice(inner)),
            ExprKind::Quantified { quantifier: Quantifier::Some, decls, body }
                if decls.iter().all(|decl| !decl.higher_order) =>
            {
                Some(within(*body, &[outer, decls].concat()))
            }
            _ => None,
        };
        inner.unwrap_or_else(|| vec![Alternative { decls: outer.to_vec(), formula }])
    }

    fn operation(&mut self, Alternative { decls, formula }: Alternative) -> Operation {
        let span = self.window.spec[formula].span;
        let mut fits = self.window.aged(formula, 1);
        let mut aged = self.window.aged_decls(&decls, 1).expect("a leaf's domains are readable");
        if !aged.is_empty() {
            fits = self.window.formula(
                ExprKind::Quantified { quantifier: Quantifier::Some, decls: aged.clone(), body: fits },
                span,
            );
        }
        // An operation that picks its own object is judged, like the others, by its best choice.
        let mut body = formula;
        loop {
            match self.window.spec[body].kind.clone() {
                ExprKind::And(parts) if parts.len() == 1 => body = parts[0],
                ExprKind::Quantified { quantifier: Quantifier::Some, decls, body: inner }
                    if decls.iter().all(|decl| !decl.higher_order) =>
                {
                    aged.extend(self.window.aged_decls(&decls, 1).into_iter().flatten());
                    body = inner;
                }
                _ => break,
            }
        }
        let vars: Vec<_> = aged.iter().map(|decl| decl.var).collect();
        let arguments = (!vars.is_empty()).then(|| {
            let all = ExprKind::Comprehension {
                decls: aged,
                body: self.window.formula(ExprKind::Bool(true), span),
            };
            self.window.spec.add_expr(all, Sort::Relation(vars.len()), span)
        });
        Operation {
            name: self.name(formula),
            span,
            fits: self.query(fits),
            vars,
            arguments,
            lines: self.lines(body),
        }
    }

    fn name(&self, formula: ExprId) -> String {
        let spec = &self.window.spec;
        let written = match &spec[formula].kind {
            ExprKind::And(parts) if !self.calls.contains_key(&formula) => {
                let mut written = parts.iter().filter(|&&part| !spec[part].synthetic);
                written.next().filter(|_| written.next().is_none()).copied().unwrap_or(formula)
            }
            _ => formula,
        };
        let body = self
            .calls
            .get(&written)
            .and_then(|_| spec[written].kind.children().pop())
            .map(|body| spec[body].span);
        let holds = |outer: Span, inner: Span| {
            outer.file == inner.file && outer.start <= inner.start && inner.end <= outer.end
        };
        match body.and_then(|body| spec.funcs.iter().find(|func| holds(spec[func.body].span, body))) {
            Some(func) => func.name.clone(),
            None => {
                let words: Vec<_> = spec.sources.text(spec[written].span).split_whitespace().collect();
                embee_engine::show::shortened(&words.join(" "), MAX_NAME_CHARS).to_string()
            }
        }
    }

    fn lines(&mut self, formula: ExprId) -> Vec<OperationLine> {
        if let ExprKind::And(parts) = self.window.spec[formula].kind.clone() {
            return parts.into_iter().flat_map(|part| with_stack(|| self.lines(part))).collect();
        }
        let is_effect = !self.window.can_read(formula, 0);
        let aged = self.window.aged(formula, 1);
        let spec = &mut self.window.spec;
        let wrong_tuples = match spec[aged].kind {
            ExprKind::Equal(a, b) if is_effect => {
                let (sort, span) = (spec[a].sort, spec[aged].span);
                let [extra, missing] = [(a, b), (b, a)]
                    .map(|(a, b)| spec.add_expr(ExprKind::Binary(BinaryOp::Difference, a, b), sort, span));
                Some(spec.add_expr(ExprKind::Binary(BinaryOp::Union, extra, missing), sort, span))
            }
            _ => None,
        };
        vec![OperationLine { formula: aged, wrong_tuples }]
    }
}
