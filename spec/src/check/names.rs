//! What a name can mean where it stands: a local, a macro, or every declaration that has it.

use super::term::{NameMeaning, Overload, Term, TermShape, invalid, reported, term, weighted};
use super::{NamespaceItem, Type, TypeChecker, hierarchy, values};
use crate::modules::{SigRef, bare, builtin_sig};
use crate::{
    BinaryOp, Constant, Diagnostic, ExprId, ExprKind, FieldId, ForeignName, FuncId, Kind, Sort, Span, VarId,
};

pub struct Local {
    pub name: String,
    pub binding: NameBinding,
    pub is_used: bool,
}

pub enum NameBinding {
    Var(VarId, Type),
    /// A macro's argument, or a name that stands for an expression.
    Term(Term),
}

fn builtin(name: &str) -> Option<Constant> {
    match name {
        "none" => Some(Constant::None),
        "iden" => Some(Constant::Iden),
        "fun/min" => Some(Constant::IntMin),
        "fun/max" => Some(Constant::IntMax),
        "fun/next" => Some(Constant::IntNext),
        _ => None,
    }
}

impl TypeChecker<'_> {
    pub(super) fn bind(&mut self, name: &str, binding: NameBinding) {
        if let NameBinding::Var(var, ty) = &binding
            && self.is_users(self.spec[*var].span)
            && name != "this"
        {
            self.names.variables.push((self.spec[*var].span, ty.clone()));
        }
        self.context.locals.push(Local { name: name.to_owned(), binding, is_used: false });
    }

    /// Whether it lies in the user's own specification, where an editor may ask about it.
    fn is_users(&self, span: Span) -> bool {
        self.foreign.is_none() && span.start < span.end && !self.spec.sources.file(span.file).builtin
    }

    fn note_use(&mut self, name: Span, declaration: Span) {
        if self.trial_depth == 0 && self.is_users(name) {
            self.names.uses.push((name, declaration));
        }
    }

    pub(super) fn note_meaning(&mut self, name: Span, meaning: NameMeaning) {
        match meaning {
            NameMeaning::Sig(Kind::Sig(sig)) => self.note_use(name, self.spec[sig].span),
            NameMeaning::Sig(_) => {}
            NameMeaning::Field(field) => self.note_use(name, self.spec[field].span),
            NameMeaning::Func(func) => self.note_use(name, self.spec[func].span),
        }
    }

    /// Makes one of the caller's variables known by a name.
    pub fn bind_outer(&mut self, name: &str, var: VarId) {
        let param_type = || {
            self.names.signatures.iter().find_map(|(&func, signature)| {
                let position = self.spec[func].params.iter().position(|param| param.decl.var == var)?;
                Some(signature.params[position].clone())
            })
        };
        let ty = match self.names.atoms.get(&var) {
            Some(&kind) => self.kind_type(kind),
            None => param_type().unwrap_or_else(|| untyped(self.spec[var].sort)),
        };
        self.bind(name, NameBinding::Var(var, ty));
    }

    pub(super) fn kind_type(&self, kind: Kind) -> Type {
        match kind {
            Kind::Sig(sig) => Type::of_sig(self.spec, sig),
            _ => Type::set(kind),
        }
    }

    pub(super) fn sig_kind(&self, sig: SigRef) -> Kind {
        match sig {
            SigRef::Builtin(kind) => kind,
            SigRef::Declared(module, index) => Kind::Sig(self.names.sigs[module][index]),
        }
    }

    pub(super) fn lookup(&self, name: &str, wanted: impl Fn(NamespaceItem) -> bool) -> Vec<NamespaceItem> {
        self.names.lookup(self.context.module, name, wanted)
    }

    /// `verbatim` is for `@name`, which is never a local and never `this.name`.
    pub(super) fn name(&mut self, name: &str, verbatim: bool, span: Span) -> Term {
        if let Some(local) = if verbatim { None } else { self.local(name, span) } {
            let binding =
                self.context.locals.iter().rfind(|local| local.name == name).map(|local| &local.binding);
            if let Some(&NameBinding::Var(var, _)) = binding.filter(|_| name != "this") {
                self.note_use(span, self.spec[var].span);
            }
            return local;
        }
        if let Some(constant) = builtin(name) {
            let expr = self.constant(constant, span);
            return self.leaf(expr, Type::of_constant(constant));
        }
        if let Some(kind) = builtin_sig(name) {
            return self.sig_term(kind, span);
        }
        if let Some(found) = self.foreign_name(ForeignName { name, argument: None, span }) {
            return found;
        }
        match self.lookup(name, |item| matches!(item, NamespaceItem::Macro(..)))[..] {
            [] => {}
            [NamespaceItem::Macro(module, index)] => {
                self.note_use(span, self.names.modules[module].syntax.macros[index].name.span);
                return self.macro_term(module, index, Vec::new(), span);
            }
            _ => {
                let error = Diagnostic::error(format!("several modules have a macro named `{name}`"));
                return invalid(
                    error.at(span, "").help("put the module's alias in front: `alias/name`"),
                    span,
                );
            }
        }
        let candidates = self.candidates(name, verbatim, span);
        if candidates.is_empty() {
            return invalid(self.unknown_name(name, span), span);
        }
        self.choice(name.into(), span, candidates, span)
    }

    fn leaf(&mut self, expr: ExprId, ty: Type) -> Term {
        term(TermShape::Lowered(self.mark_written(expr)), ty, self.spec[expr].span)
    }

    pub(super) fn sig_term(&mut self, kind: Kind, span: Span) -> Term {
        let expr = self.kind(kind, span);
        self.leaf(expr, self.kind_type(kind))
    }

    pub(super) fn local(&mut self, name: &str, span: Span) -> Option<Term> {
        let local = self.context.locals.iter_mut().rfind(|local| local.name == name)?;
        local.is_used = true;
        match &local.binding {
            NameBinding::Term(term) => Some(term.clone()),
            NameBinding::Var(_, ty) if ty.is_faulty() => Some(reported(span)),
            NameBinding::Var(var, ty) => {
                let (var, ty) = (*var, ty.clone());
                let expr = self.var(var, span);
                Some(self.leaf(expr, ty))
            }
        }
    }

    pub(super) fn foreign_name(&mut self, name: ForeignName) -> Option<Term> {
        match self.foreign.as_mut()?.resolve(self.spec, name) {
            Ok(found) => {
                found.map(|expr| term(TermShape::Lowered(expr), untyped(self.spec[expr].sort), name.span))
            }
            Err(error) => Some(invalid(error, name.span)),
        }
    }

    fn candidates(&mut self, name: &str, verbatim: bool, span: Span) -> Vec<Overload> {
        let calls = !self.context.is_bound;
        let mut items = self.lookup(name, |item| {
            matches!(item, NamespaceItem::Sig(_)) || calls && matches!(item, NamespaceItem::Func(_))
        });
        if items.is_empty() || !name.contains('/') {
            items.extend(self.lookup(name, |item| matches!(item, NamespaceItem::Field(_))));
        }
        let mut candidates = Vec::new();
        let argument = self.names.modules.argument(self.context.module, name).map(|sig| self.sig_kind(sig));
        let is_declared = items.iter().any(|item| matches!(item, NamespaceItem::Sig(_)));
        if let Some(kind) = argument.or_else(|| self.value_sig(name).filter(|_| !is_declared)) {
            items.retain(|&item| !matches!(item, NamespaceItem::Sig(_)));
            candidates.push(Overload { term: self.sig_term(kind, span), meaning: NameMeaning::Sig(kind) });
        }
        for item in items {
            let (terms, meaning) = match item {
                NamespaceItem::Sig(sig) => {
                    (vec![self.sig_term(Kind::Sig(sig), span)], NameMeaning::Sig(Kind::Sig(sig)))
                }
                NamespaceItem::Field(field) => {
                    (Vec::from_iter(self.field_term(field, verbatim, span)), NameMeaning::Field(field))
                }
                NamespaceItem::Func(func) => (self.func_terms(func, span), NameMeaning::Func(func)),
                NamespaceItem::Macro(..) | NamespaceItem::Assertion(_) => continue,
            };
            candidates.extend(terms.into_iter().map(|term| Overload { term, meaning }));
        }
        candidates
    }

    /// Inside a signature, the name of one of its fields means `this.field`. Another signature's field of that
    /// name is still a candidate, but one that loses a tie.
    pub(super) fn field_term(&mut self, field: FieldId, verbatim: bool, span: Span) -> Option<Term> {
        let is_own =
            self.context.sig.map(|sig| hierarchy::descends_from(self.spec, sig, self.spec[field].owner));
        if is_own == Some(false) && self.context.is_bound {
            return None;
        }
        let ty = Type::of_field(self.spec, field);
        if ty.is_faulty() {
            return Some(reported(span));
        }
        let joins_this = is_own == Some(true) && !verbatim;
        let expr = match self.spec[field].definition {
            Some(definition) => definition,
            None if joins_this => {
                self.spec.add_expr(ExprKind::Field(field), Sort::Relation(ty.arity()), span)
            }
            None => self.written(ExprKind::Field(field), Sort::Relation(ty.arity()), span),
        };
        let whole = weighted(TermShape::Lowered(expr), ty, span, u32::from(is_own == Some(false)));
        match self.implicit_this(span) {
            Some(this) if joins_this => Some(self.binary(BinaryOp::Join, &this, &whole, span, span, false)),
            _ => Some(whole),
        }
    }

    fn implicit_this(&mut self, span: Span) -> Option<Term> {
        self.context.sig?;
        let this = self.local("this", span)?;
        if let TermShape::Lowered(expr) = this.shape {
            self.spec.exprs[expr.index()].synthetic = true;
        }
        Some(this)
    }

    /// In a signature fact, `this` may also be a first argument that is left out.
    fn func_terms(&mut self, func: FuncId, span: Span) -> Vec<Term> {
        let mut terms = vec![self.call(func, Vec::new(), span, 0)];
        let first = self.names.signatures[&func].params.first().cloned();
        if let (Some(first), Some(this)) = (first, self.implicit_this(span))
            && first.intersects(self.spec, &this.ty)
        {
            terms.push(self.call(func, vec![this], span, 1));
        }
        terms
    }

    fn unknown_name(&self, name: &str, span: Span) -> Diagnostic {
        let refuse = |message: String| Diagnostic::error(message).at(span, "");
        if let Some(foreign) = &self.foreign {
            let known = foreign.known();
            let known = known.iter().map(String::as_str).chain(self.names.expression_names());
            return refuse(format!("there is no field or type named `{name}`")).suggest(name, known);
        }
        if name == "this" {
            return refuse("`this` has no meaning here".into()).help(
                "it stands in a signature's fields and fact, and in a `pred` or `fun` with a receiver",
            );
        }
        if let Some((sig, field)) = name.split_once('$')
            && field.starts_with(char::is_alphabetic)
        {
            return refuse(format!("there is no atom or meta field named `{name}`"))
                .help(format!("a meta field needs a signature `{sig}` that itself declares `{field}`"));
        }
        if name.contains(['#', '$', '`']) && !name.ends_with('$') {
            return refuse(format!("there is no atom named `{}`", name.trim_matches('`')))
                .help("atoms can be named only in `embee eval`, as its results print them");
        }
        let error = refuse(format!("unknown name `{name}`"));
        if name.contains('/') && self.spec.sources.text(span).contains(" / ") {
            return error.help("`/` separates the parts of a name; to divide, write `div[a, b]`");
        }
        if let Some(reason) = self.why_hidden(name) {
            return error.help(reason);
        }
        let error = match values::module_of(name) {
            Some(module) => error.help(format!("`open {module}` gives `{name}`")),
            None => error,
        };
        let locals = self.context.locals.iter().map(|local| local.name.as_str());
        let declared = self
            .names
            .visible_names(self.context.module, |item| !matches!(item, NamespaceItem::Assertion(_)));
        error.suggest(bare(name), locals.chain(declared).chain(["Int", "String", "univ", "none", "iden"]))
    }

    fn why_hidden(&self, name: &str) -> Option<String> {
        let anywhere = self.names.modules.ids().find_map(|module| {
            Some((&self.names.modules[module].path, self.names.declared[module].get(bare(name))?.first()?))
        });
        let syntax = &self.names.modules[self.context.module].syntax;
        let is_func = syntax.funcs.iter().any(|func| func.name.text == name);
        let mut fields = syntax.sigs.iter().flat_map(|sig| &sig.fields).flat_map(|decl| &decl.names);
        Some(match anywhere {
            _ if self.context.is_bound && is_func => {
                "a declaration cannot call a function; a `let` macro can stand there".into()
            }
            _ if self.context.is_bound && fields.any(|field| field.text == name) => {
                "a field's bound may use only earlier fields of its own signature, and inherited ones".into()
            }
            Some((path, found)) if found.is_private => format!("it is private to the module `{path}`"),
            Some((_, found)) if matches!(found.item, NamespaceItem::Assertion(_)) => {
                "that is an assertion, which only `check` can name; a `pred` can be used in formulas".into()
            }
            Some((path, _)) => format!("there is a `{path}/{}`, which cannot be named so here", bare(name)),
            None if name.ends_with('$') && !self.names.has_all_fields => {
                "a declaration cannot use a meta signature".into()
            }
            None => return None,
        })
    }
}

fn untyped(sort: Sort) -> Type {
    match sort {
        Sort::Formula => Type::formula(),
        Sort::Int => Type::set(Kind::Int),
        Sort::Relation(arity) => Type::any(arity),
    }
}
