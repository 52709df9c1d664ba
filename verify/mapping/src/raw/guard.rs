//! Keeps a misspelled name in an expression from passing as empty.
//!
//! A heap may lack a name that is spelled correctly: an empty tree has no node, and so no `left`.
//! So a missing field is an error only once some object is asked for it.

use embee_spec::{BinaryOp, Decl, Diagnostic, ExprId, ExprKind, Multiplicity, Quantifier, Sort, Span, VarId};

use super::compile::{Compiler, Parsed};
use super::{Guard, Meaning};
use crate::names;
use crate::plan::Member;

impl Compiler<'_> {
    /// The fields in `this.field`, where no condition stands before them.
    pub(super) fn asked_of(&self, this: VarId, parsed: &Parsed) -> Vec<Member> {
        let kinds: Vec<_> =
            self.spec.reachable([parsed.expr]).into_iter().map(|node| &self.spec[node].kind).collect();
        if kinds.iter().any(|kind| matches!(kind, ExprKind::If { .. })) {
            return Vec::new();
        }
        let asked = |kind: &&ExprKind| {
            let &&ExprKind::Binary(BinaryOp::Join, left, right) = kind else { return None };
            let Meaning::Member(member) = self.meaning(right)? else { return None };
            let (_, used) = parsed.uses.iter().find(|(node, _)| *node == right)?;
            (self.spec[left].kind == ExprKind::Var(this)).then(|| member.clone().at(used.span))
        };
        kinds.iter().filter_map(asked).collect()
    }

    pub(super) fn guards(&mut self, parsed: &Parsed, owner: Option<Decl>) -> Result<Vec<Guard>, Diagnostic> {
        let mut guards = Vec::new();
        for (node, used) in &parsed.uses {
            let mut used = used.clone();
            if !used.is_vouched {
                let error = lacking(&used.name, used.span, &parsed.known);
                let known = parsed.known.iter().map(String::as_str);
                match self.asker(parsed.expr, *node).filter(|_| used.is_field) {
                    Some(is_asked) => {
                        let is_asked = owner.map_or(is_asked, |owner| self.exists(vec![owner], is_asked));
                        guards.push(Guard { is_asked, error });
                        used.is_vouched = true;
                    }
                    None if embee_spec::nearest(&used.name, known).is_empty() => {}
                    None => return Err(error),
                }
            }
            self.uses.push(used);
        }
        Ok(guards)
    }

    /// A formula that holds if the innermost join under `expr` that has `field` on its right has
    /// something on its left. The parser limits the depth of this recursion.
    fn asker(&mut self, expr: ExprId, field: ExprId) -> Option<ExprId> {
        let (kind, span) = (self.spec[expr].kind.clone(), self.spec[expr].span);
        let holder =
            kind.children().into_iter().find(|&child| self.spec.reachable([child]).contains(&field))?;
        match (self.asker(holder, field), kind) {
            (None, ExprKind::Binary(BinaryOp::Join, left, right)) if right == holder => {
                Some(self.add(ExprKind::Test(Multiplicity::Some, left), Sort::Formula, span))
            }
            (Some(body), ExprKind::Let { var, value, .. }) if value != holder => {
                Some(self.add(ExprKind::Let { var, value, body }, Sort::Formula, span))
            }
            (
                Some(body),
                ExprKind::Quantified { mut decls, .. }
                | ExprKind::Comprehension { mut decls, .. }
                | ExprKind::Sum { mut decls, .. },
            ) => {
                decls.truncate(decls.iter().take_while(|decl| decl.domain != holder).count());
                Some(if decls.is_empty() { body } else { self.exists(decls, body) })
            }
            (Some(body), ExprKind::If { condition, then, .. }) if holder != condition => {
                let is_taken = if holder == then {
                    condition
                } else {
                    self.add(ExprKind::Not(condition), Sort::Formula, span)
                };
                Some(self.add(ExprKind::And(vec![is_taken, body]), Sort::Formula, span))
            }
            (inner, _) => inner,
        }
    }

    fn exists(&mut self, decls: Vec<Decl>, body: ExprId) -> ExprId {
        let kind = ExprKind::Quantified { quantifier: Quantifier::Some, decls, body };
        self.add(kind, Sort::Formula, self.spec[body].span)
    }
}

pub(super) fn lacking(name: &str, span: Span, known: &[String]) -> Diagnostic {
    let known: Vec<_> = known.iter().map(String::as_str).collect();
    Diagnostic::error(format!("the program has no field or type `{name}`"))
        .at(span, "")
        .help(names::suggestion(name, &known, "names"))
}
