//! Resolves names, checks types and lowers to the IR.
//!
//! An expression takes two passes, as in Alloy. `infer` works upward and gives every reading of an
//! overloaded name a type; `lower` works downward with the type that the context wants, picks one
//! reading and emits nodes. After a fault the checker goes on with a faulty type, which stays silent.

mod apply;
mod binders;
mod bounds;
mod build;
mod choice;
mod commands;
mod fields;
mod funcs;
mod hierarchy;
mod infer;
mod lower;
mod meta;
mod meta_comprehension;
mod names;
mod namespace;
mod relevance;
mod scopes;
mod term;
mod types;
mod values;

use foldhash::{HashMap, HashSet};

use crate::modules::{ModuleId, ROOT};
use crate::syntax::ast;
use crate::{
    Assertion, Constraint, ConstraintKind, Diagnostic, ExprId, ForeignNames, SigId, Span, TypedSpec, VarId,
    limits,
};
use names::Local;
pub use namespace::Namespace;
use namespace::{Declared, NamespaceItem, Signature};
pub(crate) use types::Type;

/// Where an expression stands, which decides what its names can mean.
#[derive(Default)]
struct Context {
    module: ModuleId,
    locals: Vec<Local>,
    /// In a field's declaration or a signature fact, where a field's name means `this.field`.
    sig: Option<SigId>,
    /// In the bound of a field or a parameter, which cannot call anything.
    is_bound: bool,
}

pub struct TypeChecker<'a> {
    spec: &'a mut TypedSpec,
    names: &'a mut Namespace,
    foreign: Option<&'a mut dyn ForeignNames>,
    context: Context,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    macro_depth: usize,
    /// How many quantifiers over meta atoms are being expanded.
    meta_depth: usize,
    /// The meta atoms whose `value` is taken to be empty, each with the arity that it then has.
    emptied_meta: Vec<(term::MetaAtom, usize)>,
    trial_depth: usize,
    expansion_steps: usize,
    first_expr: usize,
    /// Integers that stand for calls and casts, whose results are sets in Alloy.
    boxed_integers: HashSet<ExprId>,
    /// The `let` variables that name a bare integer.
    bare_integers: HashSet<VarId>,
}

/// A lowered expression.
#[derive(Clone)]
struct Typed {
    expr: ExprId,
    ty: Type,
}

impl<'a> TypeChecker<'a> {
    pub fn new(
        spec: &'a mut TypedSpec,
        names: &'a mut Namespace,
        foreign: Option<&'a mut dyn ForeignNames>,
    ) -> Self {
        let first_expr = spec.exprs.len();
        Self {
            spec,
            names,
            foreign,
            context: Context::default(),
            errors: Vec::new(),
            warnings: Vec::new(),
            macro_depth: 0,
            meta_depth: 0,
            emptied_meta: Vec::new(),
            trial_depth: 0,
            expansion_steps: 0,
            first_expr,
            boxed_integers: HashSet::default(),
            bare_integers: HashSet::default(),
        }
    }

    /// Each stage may use the declarations of those before it.
    pub fn check_modules(&mut self) {
        self.names.declared = self.names.modules.ids().map(|_| HashMap::default()).collect();
        self.declare_macros();
        self.declare_sigs();
        if !self.errors.is_empty() {
            return;
        }
        self.constrain_sigs();
        self.declare_fields(false);
        let funcs = self.declare_funcs();
        let (inlined, others): (Vec<_>, Vec<_>) = funcs.iter().partition(|&&func| self.is_primitive(func));
        inlined.into_iter().for_each(|func| self.define_func(func));
        self.declare_fields(true);
        self.names.has_all_fields = true;
        self.record_orderings();
        others.into_iter().for_each(|func| self.define_func(func));
        self.mark_recursion(&funcs);
        self.check_sig_facts();
        self.names.modules.ids().for_each(|module| self.check_paragraphs(module));
        self.check_commands();
    }

    fn declare_macros(&mut self) {
        for module in self.names.modules.ids() {
            let syntax = self.names.modules[module].syntax.clone();
            self.refuse_repeats("macro", syntax.macros.iter().map(|item| &item.name));
            for (index, item) in syntax.macros.iter().enumerate() {
                self.refuse_repeats("parameter", &item.params);
                self.declare(module, &item.name.text, NamespaceItem::Macro(module, index), item.is_private);
            }
        }
    }

    fn check_paragraphs(&mut self, module: ModuleId) {
        let syntax = self.names.modules[module].syntax.clone();
        let prefix =
            if module == ROOT { String::new() } else { format!("{}/", self.names.modules[module].path) };
        self.context = Context { module, ..Context::default() };
        for fact in &syntax.facts {
            let (name, formula) = (format!("{prefix}{}", fact.name.text), self.formula(&fact.body));
            let kind = ConstraintKind::Fact;
            self.spec.constraints.push(Constraint {
                name,
                kind,
                formula,
                every_step: false,
                span: fact.name.span,
            });
        }
        self.refuse_repeats("assertion", syntax.assertions.iter().map(|item| &item.name));
        for item in &syntax.assertions {
            let (name, formula) = (format!("{prefix}{}", item.name.text), self.formula(&item.body));
            self.declare(
                module,
                &item.name.text,
                NamespaceItem::Assertion(self.spec.assertions.len()),
                false,
            );
            self.spec.assertions.push(Assertion { name, formula, span: item.name.span });
        }
    }

    fn declare(&mut self, module: ModuleId, name: &str, item: NamespaceItem, is_private: bool) {
        self.names.declared[module].entry(name.to_owned()).or_default().push(Declared { item, is_private });
    }

    fn refuse_repeats<'n>(&mut self, what: &str, names: impl IntoIterator<Item = &'n ast::Name>) {
        let mut seen = HashMap::default();
        for name in names {
            if let Some(first) = seen.insert(name.text.as_str(), name.span) {
                self.errors.push(crate::modules::declared_twice(what, name, first));
            }
        }
    }

    /// Adds a declaration's constraint, which holds at every step.
    fn constrain(&mut self, name: String, kind: ConstraintKind, parts: Vec<ExprId>, span: Span) {
        if !parts.is_empty() {
            let formula = self.and(parts, span);
            self.spec.constraints.push(Constraint { name, kind, formula, every_step: true, span });
        }
    }

    fn warn(&mut self, warning: Diagnostic) {
        if self.foreign.is_none()
            && self.meta_depth == 0
            && !self.spec.sources.file(warning.labels[0].span.file).builtin
        {
            self.warnings.push(warning);
        }
    }

    /// Counts one step of expanding a macro or an overload, and says whether the limit allows it. Such work can be
    /// exponential in the size of the text.
    fn may_expand(&mut self, span: Span) -> bool {
        if self.expansion_steps == limits::EXPANSION_STEPS {
            let message = format!(
                "expanding macros and overloads takes more than {} steps, which is the limit",
                limits::EXPANSION_STEPS
            );
            self.errors.insert(0, Diagnostic::error(message).at(span, ""));
        }
        self.expansion_steps += 1;
        !self.is_exhausted()
    }

    fn is_exhausted(&self) -> bool {
        self.expansion_steps > limits::EXPANSION_STEPS
    }

    /// Engines walk an expression as a tree, and macros can make that far larger than its text.
    fn check_sizes(&mut self) {
        let mut sizes: Vec<(u32, u32)> = Vec::with_capacity(self.spec.exprs.len() - self.first_expr);
        for expr in &self.spec.exprs[self.first_expr..] {
            let children = expr.kind.children();
            let measured =
                children.iter().filter_map(|child| sizes.get(child.index().checked_sub(self.first_expr)?));
            let (nodes, depth) = measured.fold((1u32, 1), |(nodes, depth), child| {
                (nodes.saturating_add(child.0), depth.max(child.1 + 1))
            });
            if nodes > limits::EXPANDED_NODES || depth > limits::EXPANDED_DEPTH {
                self.errors.push(too_large(expr.span));
                return;
            }
            sizes.push((nodes, depth));
        }
    }

    /// The errors and the warnings that no comment silences; each once and in source order.
    pub fn finish(mut self) -> (Vec<Diagnostic>, Vec<Diagnostic>) {
        if self.errors.is_empty() {
            self.check_sizes();
        }
        if self.is_exhausted() {
            self.errors.truncate(1);
        }
        crate::lint::drop_silenced(&self.spec.sources, &mut self.warnings);
        for items in [&mut self.errors, &mut self.warnings] {
            items.sort_by_cached_key(|item| {
                (item.labels.first().map(|label| label.span), item.message.clone())
            });
            items.dedup();
        }
        (self.errors, self.warnings)
    }
}

fn too_large(span: Span) -> Diagnostic {
    let (nodes, depth) = (limits::EXPANDED_NODES, limits::EXPANDED_DEPTH);
    Diagnostic::error(format!("this expands past the limit of {nodes} operators, or of {depth} levels"))
        .at(Span { end: span.start, ..span }, "")
}
