//! Comprehensions over meta atoms, whose members depend on the state.
//!
//! `{ f: Box$.fields | some f.value }` is kept as each field with the condition that it is a member:
//! `lid` if `some lid`, and `tag` if `some tag`. Whatever is asked of the set is asked of those conditions.

use std::collections::BTreeMap;

use super::TypeChecker;
use super::term::{MetaAtom, MetaSet, Term};
use crate::syntax::ast::{self, Binder, Infix, Prefix, SyntaxNode};
use crate::{ArithmeticOp, ExprId, ExprKind, Multiplicity, Quantifier, Sort, Span};

type MetaMembers = BTreeMap<MetaAtom, ExprId>;

/// The name and the range of a binder's only variable.
fn only_variable(decls: &[ast::Decl]) -> Option<(&ast::Name, &ast::Expr)> {
    let [decl @ ast::Decl { is_defined: false, .. }] = decls else { return None };
    let [name] = &decl.names[..] else { return None };
    Some((name, &decl.bound))
}

impl TypeChecker<'_> {
    /// `None` unless the expression counts, tests, compares or ranges over such a comprehension.
    pub(super) fn conditional_meta_term(&mut self, expr: &ast::Expr) -> Option<Term> {
        let span = expr.span;
        let kind = match &*expr.node {
            SyntaxNode::Prefix(Prefix::Count, set) if self.is_conditional(set) => {
                let members = self.members(set)?;
                let kind = self.size(&members, span);
                return Some(self.integer_term(kind, span));
            }
            SyntaxNode::Prefix(Prefix::Test(multiplicity), set) if self.is_conditional(set) => {
                let members = self.members(set)?;
                self.how_many(*multiplicity, &members.into_values().collect::<Vec<_>>(), span)
            }
            SyntaxNode::Infix { op: op @ (Infix::In | Infix::Equal), left, right, .. }
                if self.is_conditional(left) || self.is_conditional(right) =>
            {
                let (a, b) = (self.members(left)?, self.members(right)?);
                let relate = if *op == Infix::In { ExprKind::Implies } else { ExprKind::Iff };
                let atoms: MetaSet = a.keys().chain(b.keys()).copied().collect();
                let absent = self.logic(ExprKind::Bool(false), span);
                let of = |members: &MetaMembers, atom| members.get(atom).copied().unwrap_or(absent);
                ExprKind::And(
                    atoms.iter().map(|atom| self.logic(relate(of(&a, atom), of(&b, atom)), span)).collect(),
                )
            }
            SyntaxNode::Bind { binder: Binder::Quantifier(quantifier), decls, body } => {
                let (name, range) = only_variable(decls).filter(|(_, range)| self.is_conditional(range))?;
                let members = self.members(range)?;
                self.quantify_members(*quantifier, name, &members, body, span)
            }
            _ => return None,
        };
        Some(self.formula_term(kind, span))
    }

    fn is_conditional(&self, expr: &ast::Expr) -> bool {
        matches!(&*expr.node, SyntaxNode::Bind { binder: Binder::Comprehension, decls, .. }
            if only_variable(decls).is_some_and(|(_, range)| self.meta_set(range).is_some()))
    }

    fn members(&mut self, expr: &ast::Expr) -> Option<MetaMembers> {
        if let SyntaxNode::Bind { binder: Binder::Comprehension, decls, body } = &*expr.node {
            let (name, range) = only_variable(decls)?;
            let atoms = self.meta_set(range)?;
            return Some(atoms.iter().map(|&atom| (atom, self.copy_for(name, atom, &atoms, body))).collect());
        }
        let (atoms, always) = (self.meta_set(expr)?, self.logic(ExprKind::Bool(true), expr.span));
        Some(atoms.into_iter().map(|atom| (atom, always)).collect())
    }

    fn size(&mut self, members: &MetaMembers, span: Span) -> ExprKind {
        let [zero, one] =
            [0, 1].map(|number| self.spec.add_expr(ExprKind::Number(number.into()), Sort::Int, span));
        members.values().fold(ExprKind::Number(0.into()), |so_far, &condition| {
            let kinds = [so_far, ExprKind::If { condition, then: one, otherwise: zero }];
            let [so_far, term] = kinds.map(|kind| self.spec.add_expr(kind, Sort::Int, span));
            ExprKind::Arithmetic(ArithmeticOp::Add, so_far, term)
        })
    }

    /// The formula that no, one, at most one or some of the conditions hold. It uses no integers, which could
    /// wrap.
    fn how_many(&mut self, multiplicity: Multiplicity, conditions: &[ExprId], span: Span) -> ExprKind {
        let mut some = self.logic(ExprKind::Bool(false), span);
        let mut clashes = vec![some];
        for &condition in conditions {
            clashes.push(self.logic(ExprKind::And(vec![some, condition]), span));
            some = self.logic(ExprKind::Or(vec![some, condition]), span);
        }
        let several = self.logic(ExprKind::Or(clashes), span);
        match multiplicity {
            Multiplicity::No => ExprKind::Not(some),
            Multiplicity::Some => ExprKind::And(vec![some]),
            Multiplicity::Lone => ExprKind::Not(several),
            Multiplicity::One => ExprKind::And(vec![some, self.logic(ExprKind::Not(several), span)]),
        }
    }

    fn quantify_members(
        &mut self,
        quantifier: Quantifier,
        name: &ast::Name,
        members: &MetaMembers,
        body: &ast::Expr,
        span: Span,
    ) -> ExprKind {
        let atoms: MetaSet = members.keys().copied().collect();
        let mut found = Vec::new();
        for (&atom, &is_member) in members {
            let mut holds = self.copy_for(name, atom, &atoms, body);
            if quantifier == Quantifier::All {
                holds = self.logic(ExprKind::Not(holds), span);
            }
            found.push(self.logic(ExprKind::And(vec![is_member, holds]), span));
        }
        let multiplicity = match quantifier {
            Quantifier::All | Quantifier::No => Multiplicity::No,
            Quantifier::Some => Multiplicity::Some,
            Quantifier::Lone => Multiplicity::Lone,
            Quantifier::One => Multiplicity::One,
        };
        self.how_many(multiplicity, &found, span)
    }
}
