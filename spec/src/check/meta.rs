//! Meta signatures, such as `S$` and `field$`. A set of meta atoms is worked out from the text, and
//! a quantifier over one is expanded, so no meta atom reaches the IR.

use std::collections::BTreeSet;

use super::names::NameBinding;
use super::term::{MetaAtom, MetaSet, Term, TermShape, invalid, term};
use super::{NamespaceItem, Type, TypeChecker};
use crate::syntax::ast::{self, Binder, Infix, Prefix, SyntaxNode};
use crate::{
    BinaryOp, Constant, Diagnostic, ExprId, ExprKind, FieldId, Kind, Lint, Multiplicity, Quantifier, SigKind,
    Span, with_stack,
};

pub fn misuse(span: Span) -> Diagnostic {
    Diagnostic::error("this use of a meta signature is not supported").at(span, "").help(
        "take the `value` of one meta atom, or range over them with `all`, `some` or `no` and one variable",
    )
}

/// The name after a dot, which `@` does not change for a meta atom's fields.
fn member(expr: &ast::Expr) -> Option<&str> {
    match &*expr.node {
        SyntaxNode::Name(name) | SyntaxNode::Verbatim(name) => Some(name),
        _ => None,
    }
}

fn is_value(expr: &ast::Expr) -> bool {
    match &*expr.node {
        SyntaxNode::Prime(inner) => is_value(inner),
        _ => member(expr) == Some("value"),
    }
}

fn meta(atoms: MetaSet, span: Span) -> Term {
    term(TermShape::Meta(atoms), Type::default(), span)
}

impl TypeChecker<'_> {
    /// `None` unless the expression's own operator works on meta atoms.
    pub(super) fn meta_term(&mut self, expr: &ast::Expr) -> Option<Term> {
        if !self.names.has_all_fields || self.foreign.is_some() {
            return None;
        }
        if let Some(term) = self.conditional_meta_term(expr) {
            return Some(term);
        }
        let span = expr.span;
        let holds = match &*expr.node {
            SyntaxNode::Bind { binder: Binder::Quantifier(quantifier), decls, body } => {
                return self.expand_quantifier(*quantifier, decls, body, span);
            }
            SyntaxNode::Let { name, value, body } => {
                let atoms = self.meta_set(value)?;
                return Some(self.with_meta(name, atoms, |this| this.operand(body)));
            }
            SyntaxNode::Infix { op: Infix::Relational(BinaryOp::Join), left, right, .. }
                if is_value(right) =>
            {
                let atoms = self.meta_set(left)?;
                return Some(self.meta_value(&atoms, right, span));
            }
            SyntaxNode::Prefix(Prefix::Count, operand) => {
                let count = self.meta_set(operand)?.len();
                return Some(self.integer_term(ExprKind::Number(count.into()), span));
            }
            SyntaxNode::Prefix(Prefix::Test(multiplicity), operand) => {
                multiplicity.allows(self.meta_set(operand)?.len())
            }
            SyntaxNode::Infix { op: Infix::In, left, right, .. } => {
                self.meta_sides(left, right).map(|(a, b)| a.is_subset(&b))?
            }
            SyntaxNode::Infix { op: Infix::Equal, left, right, .. } => {
                self.meta_sides(left, right).map(|(a, b)| a == b)?
            }
            _ => return Some(meta(self.meta_set(expr)?, span)),
        };
        Some(self.formula_term(ExprKind::Bool(holds), span))
    }

    /// The body is checked once for each atom, since the type of its `value` differs.
    fn expand_quantifier(
        &mut self,
        quantifier: Quantifier,
        decls: &[ast::Decl],
        body: &ast::Expr,
        span: Span,
    ) -> Option<Term> {
        let [decl @ ast::Decl { is_defined: false, is_var: false, .. }] = decls else { return None };
        let ([name], Quantifier::All | Quantifier::Some | Quantifier::No) = (&decl.names[..], quantifier)
        else {
            return None;
        };
        let atoms = match &*decl.bound.node {
            SyntaxNode::Prefix(Prefix::Test(Multiplicity::One), set) => self.meta_set(set)?,
            _ => self.meta_set(&decl.bound)?,
        };
        let copies: Vec<_> = atoms.iter().map(|&atom| self.copy_for(name, atom, &atoms, body)).collect();
        let kind = match quantifier {
            _ if copies.is_empty() => ExprKind::Bool(quantifier != Quantifier::Some),
            Quantifier::All => ExprKind::And(copies),
            Quantifier::Some => ExprKind::Or(copies),
            _ => ExprKind::Not(self.logic(ExprKind::Or(copies), span)),
        };
        Some(self.formula_term(kind, span))
    }

    /// The formula with `name` standing for one of the atoms.
    ///
    /// Alloy has a `value` of each arity. So where the formula fits only the arity of some other atom,
    /// this atom's `value` is taken to be that one, in which it has no tuples.
    pub(super) fn copy_for(
        &mut self,
        name: &ast::Name,
        atom: MetaAtom,
        atoms: &MetaSet,
        body: &ast::Expr,
    ) -> ExprId {
        let attempt = |this: &mut Self| {
            let known = this.errors.len();
            this.meta_depth += 1;
            let copy = this.with_meta(name, MetaSet::from([atom]), |this| this.formula(body));
            this.meta_depth -= 1;
            (copy, if this.is_exhausted() { Vec::new() } else { this.errors.split_off(known) })
        };
        let (copy, errors) = attempt(self);
        let mut arities: BTreeSet<usize> = atoms.iter().map(|&other| self.meta_arity(other)).collect();
        arities.retain(|&arity| !errors.is_empty() && arity != self.meta_arity(atom));
        for arity in arities {
            self.emptied_meta.push((atom, arity));
            let (copy, errors) = attempt(self);
            self.emptied_meta.pop();
            if errors.is_empty() {
                let what = match atom {
                    MetaAtom::Sig(sig) => self.spec[sig].name.clone(),
                    MetaAtom::Field(field) => self.spec.field_name(field),
                };
                let message =
                    format!("the formula does not fit the arity of `{what}`, so it says nothing of it");
                let help = "take it out of the range, and write a formula of its own for it";
                self.warn(Lint::AlwaysEmpty.warning(message).at(name.span, "").help(help));
                return copy;
            }
        }
        self.errors.extend(errors);
        copy
    }

    fn meta_arity(&self, atom: MetaAtom) -> usize {
        match atom {
            MetaAtom::Sig(_) => 1,
            MetaAtom::Field(field) => self.spec[field].columns.len() + 1,
        }
    }

    pub(super) fn with_meta<T>(
        &mut self,
        name: &ast::Name,
        atoms: MetaSet,
        check: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.bind(&name.text, NameBinding::Term(meta(atoms, name.span)));
        let result = check(self);
        self.context.locals.pop();
        result
    }

    /// `value` is the word `value`, with any primes.
    fn meta_value(&mut self, atoms: &MetaSet, value: &ast::Expr, span: Span) -> Term {
        if let SyntaxNode::Prime(inner) = &*value.node {
            let now = self.meta_value(atoms, inner, span);
            let ty = now.ty.clone();
            return if ty.is_faulty() { now } else { term(TermShape::Next(now), ty, span) };
        }
        let only = atoms.first().filter(|_| atoms.len() == 1);
        if let Some(&(_, arity)) = self.emptied_meta.iter().find(|(atom, _)| Some(atom) == only) {
            let empty = self.empty_relation(arity, span);
            return term(TermShape::Lowered(empty.expr), empty.ty, span);
        }
        let found = match only {
            Some(&MetaAtom::Sig(sig)) => Some(self.sig_term(Kind::Sig(sig), span)),
            Some(&MetaAtom::Field(field)) => self.field_term(field, true, span),
            None => None,
        };
        found.unwrap_or_else(|| invalid(misuse(span), span))
    }

    /// The two sides of an operator, if both are sets of meta atoms, or one is and the other is `none`.
    fn meta_sides(&self, left: &ast::Expr, right: &ast::Expr) -> Option<(MetaSet, MetaSet)> {
        let operand = |expr| with_stack(|| self.meta_set(expr));
        match operand(left) {
            Some(atoms) => Some((atoms, operand(right).or_else(|| self.is_none(right).then(MetaSet::new))?)),
            None if self.is_none(left) => Some((MetaSet::new(), operand(right)?)),
            None => None,
        }
    }

    /// Whether it is `none`, or a macro's parameter that stands for that.
    fn is_none(&self, expr: &ast::Expr) -> bool {
        let Some(name) = expr.as_name() else { return false };
        match self.context.locals.iter().rfind(|local| local.name == name).map(|local| &local.binding) {
            Some(NameBinding::Term(term)) => {
                matches!(term.shape, TermShape::Lowered(expr) if self.spec[expr].kind == ExprKind::Constant(Constant::None))
            }
            Some(NameBinding::Var(..)) => false,
            None => name == "none",
        }
    }

    pub(super) fn meta_set(&self, expr: &ast::Expr) -> Option<MetaSet> {
        let operand = |expr| with_stack(|| self.meta_set(expr));
        match &*expr.node {
            SyntaxNode::Name(name) => self.meta_name(name),
            SyntaxNode::Infix { op: Infix::Relational(op), left, right, .. } => match op {
                BinaryOp::Union => self.meta_sides(left, right).map(|(a, b)| &a | &b),
                BinaryOp::Difference => self.meta_sides(left, right).map(|(a, b)| &a - &b),
                BinaryOp::Intersection => self.meta_sides(left, right).map(|(a, b)| &a & &b),
                BinaryOp::Join => {
                    let member =
                        member(right).filter(|name| matches!(*name, "fields" | "subfields" | "parent"))?;
                    Some(operand(left)?.into_iter().flat_map(|atom| self.meta_member(atom, member)).collect())
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// `subfields` are a signature's own and those of its descendants; neither kind has inherited ones.
    fn meta_member(&self, atom: MetaAtom, member: &str) -> MetaSet {
        let MetaAtom::Sig(sig) = atom else { return MetaSet::new() };
        match (member, &self.spec[sig].kind) {
            ("fields", _) => self.meta_fields(|field| self.spec[field].owner == sig),
            ("subfields", _) => self.meta_fields(|field| self.spec.is_under(self.spec[field].owner, sig)),
            (_, &SigKind::Extends(parent)) => MetaSet::from([MetaAtom::Sig(parent)]),
            _ => MetaSet::new(),
        }
    }

    fn meta_fields(&self, wanted: impl Fn(FieldId) -> bool) -> MetaSet {
        self.spec.field_ids().filter(|&field| wanted(field)).map(MetaAtom::Field).collect()
    }

    fn meta_name(&self, name: &str) -> Option<MetaSet> {
        if let Some(local) = self.context.locals.iter().rfind(|local| local.name == name) {
            let NameBinding::Term(term) = &local.binding else { return None };
            return if let TermShape::Meta(atoms) = &term.shape { Some(atoms.clone()) } else { None };
        }
        let (owner, field_name) = name.split_once('$')?;
        let sigs = self.spec.sig_ids().map(MetaAtom::Sig);
        match (owner.strip_prefix("this/").unwrap_or(owner), field_name) {
            ("sig", "") => Some(sigs.collect()),
            ("field", "") => Some(self.meta_fields(|_| true)),
            (word @ ("var" | "static"), "") => {
                let all = sigs.chain(self.meta_fields(|_| true));
                Some(all.filter(|&atom| self.is_var(atom) == (word == "var")).collect())
            }
            _ => {
                let [NamespaceItem::Sig(sig)] =
                    self.lookup(owner, |item| matches!(item, NamespaceItem::Sig(_)))[..]
                else {
                    return None;
                };
                if field_name.is_empty() {
                    return Some(MetaSet::from([MetaAtom::Sig(sig)]));
                }
                let is_named =
                    |field: FieldId| self.spec[field].owner == sig && self.spec[field].name == field_name;
                Some(self.meta_fields(is_named)).filter(|found| !found.is_empty())
            }
        }
    }

    fn is_var(&self, atom: MetaAtom) -> bool {
        match atom {
            MetaAtom::Sig(sig) => self.spec[sig].is_var,
            MetaAtom::Field(field) => self.spec[field].is_var,
        }
    }
}
