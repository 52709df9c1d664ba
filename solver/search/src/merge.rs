//! Merges two specifications that declare the same signatures and fields, so that one formula can use both.

use embee_spec::{
    Constraint, ConstraintKind, Decl, Diagnostic, ExprId, ExprKind, FieldId, FileId, FuncId, Kind, SigId,
    SigKind, Sort, SourceFile, Span, TypedSpec, VarId,
};

/// Adds the second specification to the first, and returns the second's constraints in the first's terms.
///
/// Where the two declare a signature or field differently, the first's declaration is loosened to
/// cover both; what each demands stays in its own constraints. Even on failure the first has the sources of both.
pub(crate) fn merge(first: &mut TypedSpec, second: &TypedSpec) -> Result<Vec<Constraint>, Diagnostic> {
    let mut import = Import {
        files: first.sources.files().count() as u32,
        exprs: first.exprs.len() as u32,
        vars: first.vars.len() as u32,
        funcs: first.funcs.len() as u32,
        sigs: Vec::new(),
        fields: Vec::new(),
    };
    for (_, file) in second.sources.files() {
        first.sources.add(SourceFile {
            name: file.name.clone(),
            text: file.text.clone(),
            builtin: file.builtin,
        });
    }
    import.match_sigs(first, second)?;
    import.match_fields(first, second)?;
    import.copy_formulas(first, second);
    let mut theirs: Vec<Constraint> =
        second.constraints.iter().map(|constraint| import.constraint(constraint)).collect();
    for (field, &id) in second.fields.iter().zip(&import.fields) {
        if let Some(definition) = field.definition {
            theirs.push(defining(first, id, import.expr(definition), import.span(field.span)));
        }
    }
    for field in first.field_ids() {
        if let Some(definition) = first.fields[field.index()].definition.take() {
            let constraint = defining(first, field, definition, first[field].span);
            first.constraints.push(constraint);
        }
    }
    Ok(theirs)
}

/// The two may define a field differently, so it becomes an ordinary one that each constrains.
fn defining(spec: &mut TypedSpec, field: FieldId, definition: ExprId, span: Span) -> Constraint {
    let value = spec.add_expr(ExprKind::Field(field), spec[definition].sort, span);
    let formula = spec.add_expr(ExprKind::Equal(value, definition), Sort::Formula, span);
    // What it is defined by may change from step to step.
    spec.fields[field.index()].is_var |= spec.has_var();
    Constraint {
        name: spec.field_name(field),
        kind: ConstraintKind::FieldDeclaration(field),
        formula,
        every_step: true,
        span,
    }
}

/// How the second specification's ids become the first's: by an offset, or by a table.
struct Import {
    files: u32,
    exprs: u32,
    vars: u32,
    funcs: u32,
    sigs: Vec<SigId>,
    fields: Vec<FieldId>,
}

/// What a signature is matched by. The holder of an order goes by what it orders, since its alias may differ.
fn identity(spec: &TypedSpec, sig: SigId) -> String {
    match spec.orderings.iter().find(|ordering| ordering.holder == sig).map(|ordering| ordering.elements) {
        Some(Kind::Sig(elements)) => format!("the ordering of `{}`", spec[elements].name),
        _ if spec.sigs.iter().filter(|other| other.name == spec[sig].name).count() > 1 => {
            format!("`{}`", spec[sig].label)
        }
        _ => format!("`{}`", spec[sig].name),
    }
}

/// An enum's order is no choice, so a specification may have it alone.
fn holds_enum_order(spec: &TypedSpec, sig: SigId) -> bool {
    spec.orderings.iter().any(|ordering| {
        ordering.holder == sig && matches!(ordering.elements, Kind::Sig(elements) if spec[elements].is_enum)
    })
}

fn only_in_one(what: &str, span: Span) -> Diagnostic {
    Diagnostic::error(format!("only one of the specifications has {what}"))
        .at(span, "")
        .help("to compare the states that they accept, both must declare the same signatures and fields")
}

fn differs(what: &str, first: Span, second: Span) -> Diagnostic {
    Diagnostic::error(format!("the specifications disagree on {what}")).at(first, "").at(second, "")
}

impl Import {
    fn match_sigs(&mut self, first: &mut TypedSpec, second: &TypedSpec) -> Result<(), Diagnostic> {
        let mut unmatched: Vec<(SigId, String)> =
            first.sig_ids().map(|sig| (sig, identity(first, sig))).collect();
        for sig in second.sig_ids() {
            let name = identity(second, sig);
            if let Some(position) = unmatched.iter().position(|(_, known)| *known == name) {
                self.sigs.push(unmatched.remove(position).0);
            } else if holds_enum_order(second, sig) {
                self.sigs.push(SigId(first.sigs.len() as u32));
                first.sigs.push(embee_spec::Sig { span: self.span(second[sig].span), ..second[sig].clone() });
            } else {
                return Err(only_in_one(&name, self.span(second[sig].span)));
            }
        }
        if let Some((sig, name)) = unmatched.iter().find(|(sig, _)| !holds_enum_order(first, *sig)) {
            return Err(only_in_one(name, first[*sig].span));
        }
        second.sig_ids().try_for_each(|sig| self.loosen_sig(first, second, sig))
    }

    fn loosen_sig(&self, first: &mut TypedSpec, second: &TypedSpec, sig: SigId) -> Result<(), Diagnostic> {
        let (ours, theirs) = (&mut first.sigs[self.sigs[sig.index()].index()], &second[sig]);
        let agree = match (&mut ours.kind, &theirs.kind) {
            (SigKind::TopLevel, SigKind::TopLevel) => true,
            (SigKind::Extends(ours), SigKind::Extends(theirs)) => *ours == self.sigs[theirs.index()],
            (SigKind::Subset { parents, exact }, SigKind::Subset { parents: more, exact: also }) => {
                parents.extend(more.iter().map(|&kind| self.kind(kind)));
                *exact &= also;
                true
            }
            _ => false,
        };
        if !agree || ours.is_var != theirs.is_var {
            let what = format!("what `{}` extends, or on whether it is `var`", ours.name);
            return Err(differs(&what, ours.span, self.span(theirs.span)));
        }
        ours.multiplicity = ours.multiplicity.filter(|_| ours.multiplicity == theirs.multiplicity);
        ours.is_abstract &= theirs.is_abstract;
        ours.is_enum |= theirs.is_enum;
        Ok(())
    }

    fn match_fields(&mut self, first: &mut TypedSpec, second: &TypedSpec) -> Result<(), Diagnostic> {
        let mut unmatched: Vec<FieldId> = first.field_ids().collect();
        for field in second.field_ids() {
            let (theirs, span) = (&second[field], self.span(second[field].span));
            let owner = self.sigs[theirs.owner.index()];
            let products =
                theirs.products.iter().map(|product| product.iter().map(|&kind| self.kind(kind)).collect());
            let products: Vec<Vec<Kind>> = products.collect();
            let id = match unmatched
                .iter()
                .position(|&ours| first[ours].owner == owner && first[ours].name == theirs.name)
            {
                Some(position) => unmatched.remove(position),
                None if holds_enum_order(second, theirs.owner) => {
                    first.fields.push(embee_spec::Field {
                        owner,
                        span,
                        products: Vec::new(),
                        ..theirs.clone()
                    });
                    FieldId(first.fields.len() as u32 - 1)
                }
                None => return Err(only_in_one(&format!("`{}`", second.field_name(field)), span)),
            };
            let ours = &mut first.fields[id.index()];
            if ours.columns.len() != theirs.columns.len() || ours.is_var != theirs.is_var {
                return Err(differs(
                    &format!("the arity of `{}`, or on whether it is `var`", ours.name),
                    ours.span,
                    span,
                ));
            }
            ours.products.extend(products);
            ours.products.sort();
            ours.products.dedup();
            self.fields.push(id);
        }
        if let Some(&field) = unmatched.iter().find(|&&field| !holds_enum_order(first, first[field].owner)) {
            return Err(only_in_one(&format!("`{}`", first.field_name(field)), first[field].span));
        }
        for ordering in &second.orderings {
            let holder = self.sigs[ordering.holder.index()];
            if first.orderings.iter().all(|known| known.holder != holder) {
                let (head, next) = (self.fields[ordering.first.index()], self.fields[ordering.next.index()]);
                first.orderings.push(embee_spec::Ordering {
                    elements: self.kind(ordering.elements),
                    holder,
                    first: head,
                    next,
                });
            }
        }
        Ok(())
    }

    fn copy_formulas(&self, first: &mut TypedSpec, second: &TypedSpec) {
        first.vars.extend(
            second.vars.iter().map(|var| embee_spec::Var { span: self.span(var.span), ..var.clone() }),
        );
        for mut func in second.funcs.iter().cloned() {
            (func.body, func.span) = (self.expr(func.body), self.span(func.span));
            for param in &mut func.params {
                param.decl = Decl {
                    var: self.var(param.decl.var),
                    domain: self.expr(param.decl.domain),
                    ..param.decl
                };
                param.conforms = self.expr(param.conforms);
            }
            first.funcs.push(func);
        }
        for mut expr in second.exprs.iter().cloned() {
            (expr.kind, expr.span) = (expr.kind.map_children(|child| self.expr(child)), self.span(expr.span));
            match &mut expr.kind {
                ExprKind::Var(var) | ExprKind::Let { var, .. } => *var = self.var(*var),
                ExprKind::Call { func, .. } => *func = FuncId(func.0 + self.funcs),
                ExprKind::Sig(sig) => *sig = self.sigs[sig.index()],
                ExprKind::Field(field) => *field = self.fields[field.index()],
                ExprKind::Quantified { decls, .. }
                | ExprKind::Comprehension { decls, .. }
                | ExprKind::Sum { decls, .. } => {
                    decls.iter_mut().for_each(|decl| decl.var = self.var(decl.var));
                }
                _ => {}
            }
            first.exprs.push(expr);
        }
    }

    fn constraint(&self, constraint: &Constraint) -> Constraint {
        let kind = match constraint.kind {
            ConstraintKind::SignatureFact(sig) => ConstraintKind::SignatureFact(self.sigs[sig.index()]),
            ConstraintKind::SigDeclaration(sig) => ConstraintKind::SigDeclaration(self.sigs[sig.index()]),
            ConstraintKind::FieldDeclaration(field) => {
                ConstraintKind::FieldDeclaration(self.fields[field.index()])
            }
            other => other,
        };
        Constraint {
            kind,
            formula: self.expr(constraint.formula),
            span: self.span(constraint.span),
            ..constraint.clone()
        }
    }

    fn kind(&self, kind: Kind) -> Kind {
        if let Kind::Sig(sig) = kind { Kind::Sig(self.sigs[sig.index()]) } else { kind }
    }

    fn span(&self, span: Span) -> Span {
        Span { file: FileId(span.file.0 + self.files), ..span }
    }

    fn expr(&self, expr: ExprId) -> ExprId {
        ExprId(expr.0 + self.exprs)
    }

    fn var(&self, var: VarId) -> VarId {
        VarId(var.0 + self.vars)
    }
}
