//! Fields and signature facts: the places where a field's name means that field of `this`.

use super::bounds::{BoundForm, DeclaredBound, RelationEnd};
use super::names::NameBinding;
use super::{Context, NamespaceItem, Type, TypeChecker};
use crate::modules::{ModuleId, declared_twice};
use crate::syntax::ast;
use crate::{
    BinaryOp, ConstraintKind, Decl, Diagnostic, ExprId, ExprKind, Field, FieldId, Kind, Multiplicity, SigId,
    Sort, Span, limits,
};

impl TypeChecker<'_> {
    /// Fields defined with `=` may call functions, so they come in a later round than the others.
    pub(super) fn declare_fields(&mut self, defined: bool) {
        for (sig, (module, index)) in self.sig_places() {
            let syntax = self.names.modules[module].syntax.clone();
            for decl in syntax.sigs[index].fields.iter().filter(|decl| decl.is_defined == defined) {
                self.declare_field_group(module, sig, decl);
            }
        }
    }

    /// Makes `this` an atom of the signature, and returns its declaration.
    fn enter_sig(&mut self, module: ModuleId, sig: SigId, is_bound: bool) -> Decl {
        let span = self.spec[sig].span;
        self.context = Context { module, locals: Vec::new(), sig: Some(sig), is_bound };
        let var = self.written_var("this", Sort::Relation(1), span);
        self.bind("this", NameBinding::Var(var, Type::of_sig(self.spec, sig)));
        Decl { var, domain: self.kind(Kind::Sig(sig), span), higher_order: false }
    }

    fn declare_field_group(&mut self, module: ModuleId, sig: SigId, decl: &ast::Decl) {
        if decl.is_defined && (decl.is_var || decl.disjoint_names.is_some()) {
            self.errors.push(
                Diagnostic::error("a field defined with `=` cannot be `var` or `disj`").at(decl.span, ""),
            );
        }
        // Each field has its own `this`, and none of the group sees the others.
        let bounds: Vec<(Decl, DeclaredBound)> = (0..decl.names.len())
            .map(|_| {
                let this = self.enter_sig(module, sig, !decl.is_defined);
                let bound = match decl.is_defined {
                    true => DeclaredBound { plain: self.relation(&decl.bound), form: BoundForm::Plain },
                    false => self.declared_bound(&decl.bound),
                };
                (this, bound)
            })
            .collect();
        let mut earlier = Vec::new();
        for (name, (this, bound)) in decl.names.iter().zip(bounds) {
            let field = self.add_field(module, sig, name, decl, &bound);
            let span = name.span.to(decl.span);
            if self.spec[field].columns.is_empty() {
                continue;
            }
            if decl.is_defined {
                self.spec.fields[field.index()].definition =
                    Some(self.definition(this, bound.plain.expr, span));
                continue;
            }
            let whole = self.spec.add_expr(
                ExprKind::Field(field),
                Sort::Relation(bound.plain.ty.arity() + 1),
                name.span,
            );
            let mut parts = self.field_conditions(whole, this, &bound, span);
            parts.extend(decl.disjoint_owners.map(|span| self.has_one_owner(whole, span)));
            if let Some(span) = decl.disjoint_names {
                let others = (!earlier.is_empty()).then(|| self.union(&earlier, span));
                parts.extend(others.map(|others| self.disjoint(others, whole, span)));
                earlier.push(whole);
            }
            self.constrain(self.spec.field_name(field), ConstraintKind::FieldDeclaration(field), parts, span);
        }
    }

    fn add_field(
        &mut self,
        module: ModuleId,
        owner: SigId,
        name: &ast::Name,
        decl: &ast::Decl,
        bound: &DeclaredBound,
    ) -> FieldId {
        let owners = Type::of_sig(self.spec, owner);
        self.refuse_clash(name, &owners);
        let ty = owners.binary(self.spec, BinaryOp::Product, &bound.plain.ty);
        if ty.is_faulty() && !bound.plain.ty.is_faulty() {
            let message = format!("a relation is limited to {} columns", limits::ARITY);
            self.errors.push(Diagnostic::error(message).at(decl.span, ""));
        }
        let id = FieldId(self.spec.fields.len() as u32);
        let is_private = decl.is_private || self.spec[owner].is_private;
        self.spec.fields.push(Field {
            name: name.text.clone(),
            owner,
            columns: if ty.is_faulty() { Vec::new() } else { self.columns(bound) },
            products: ty.products,
            definition: None,
            is_var: decl.is_var,
            is_private,
            span: name.span,
        });
        self.declare(module, &name.text, NamespaceItem::Field(id), is_private);
        id
    }

    /// Refuses a second field of one name if an atom might own both, since types could not tell them apart.
    fn refuse_clash(&mut self, name: &ast::Name, owners: &Type) {
        let namesakes = self.names.declared.iter().filter_map(|module| module.get(&name.text)).flatten();
        let mut fields = namesakes.filter_map(|found| match found.item {
            NamespaceItem::Field(field) => Some(&self.spec[field]),
            _ => None,
        });
        if let Some(other) =
            fields.find(|other| Type::of_sig(self.spec, other.owner).intersects(self.spec, owners))
        {
            let help = "signatures that may share an atom cannot have fields of one name";
            self.errors.push(declared_twice("field", name, other.span).help(help));
        }
    }

    fn field_conditions(
        &mut self,
        whole: ExprId,
        this: Decl,
        bound: &DeclaredBound,
        span: Span,
    ) -> Vec<ExprId> {
        let value = self.image(whole, RelationEnd::First, &[this], span);
        let conditions = self.conformance(value, bound, span);
        let body = self.and(conditions, span);
        // This says `f in S <: f`. The shorter `f.univ in S` would miss a tuple whose atoms are in no signature.
        let owned = self.relational(BinaryOp::DomainRestriction, this.domain, whole, span);
        vec![self.for_all(vec![this], body, span), self.logic(ExprKind::In(whole, owned), span)]
    }

    fn has_one_owner(&mut self, whole: ExprId, span: Span) -> ExprId {
        let decls = self.key_decls(whole, RelationEnd::Last, self.arity(whole) - 1, span);
        let owners = self.image(whole, RelationEnd::Last, &decls, span);
        let body = self.test(Multiplicity::Lone, owners, span);
        self.for_all(decls, body, span)
    }

    /// The whole relation of a field that is defined with `=`: each atom of the signature, joined to its `value`.
    fn definition(&mut self, this: Decl, value: ExprId, span: Span) -> ExprId {
        let mut decls = vec![this];
        decls.extend(self.key_decls(value, RelationEnd::First, self.arity(value), span));
        let (sort, body) = (Sort::Relation(decls.len()), self.and(Vec::new(), span));
        self.spec.add_expr(ExprKind::Comprehension { decls, body }, sort, span)
    }

    pub(super) fn check_sig_facts(&mut self) {
        for (sig, (module, index)) in self.sig_places() {
            let syntax = self.names.modules[module].syntax.clone();
            let Some(fact) = &syntax.sigs[index].fact else { continue };
            let this = self.enter_sig(module, sig, false);
            let span = self.spec[sig].span;
            // As in Alloy, the fact of a `one sig` is about the signature, so it has no quantifier around it.
            let formula = if self.spec[sig].multiplicity == Some(Multiplicity::One) {
                let whole = self.sig_term(Kind::Sig(sig), span);
                self.bind("this", NameBinding::Term(whole));
                self.formula(fact)
            } else {
                let body = self.formula(fact);
                self.for_all(vec![this], body, fact.outer)
            };
            self.constrain(
                self.spec[sig].name.clone(),
                ConstraintKind::SignatureFact(sig),
                vec![formula],
                span,
            );
        }
    }
}
