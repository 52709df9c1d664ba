//! The declarations of every module, by name.

use foldhash::HashMap;

use super::Type;
use crate::modules::{ModuleId, Modules, ROOT, bare};
use crate::{Diagnostic, ExprId, FieldId, FuncId, Kind, Multiplicity, SigId, Span, TypedSpec, VarId};

/// What the checker knows of a specification's declarations, kept so that more text can be read in it.
#[derive(Clone, Debug, Default)]
pub struct Namespace {
    pub modules: Modules,
    /// For each module, its declarations by name.
    pub(super) declared: Vec<HashMap<String, Vec<Declared>>>,
    /// For each module, its signatures in source order.
    pub(super) sigs: Vec<Vec<SigId>>,
    pub(super) signatures: HashMap<FuncId, Signature>,
    /// Every field has been declared. Meta signatures exist only from then on.
    pub(super) has_all_fields: bool,
    /// The signature of each variable that stands for an atom.
    pub atoms: HashMap<VarId, Kind>,
    /// Each name in the user's text that was resolved, with the name in its declaration.
    pub uses: Vec<(Span, Span)>,
    /// The user's variables, by the names in their declarations.
    pub variables: Vec<(Span, Type)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Declared {
    pub(super) item: NamespaceItem,
    pub(super) is_private: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamespaceItem {
    Sig(SigId),
    Field(FieldId),
    Func(FuncId),
    /// The number is its position among the module's macros.
    Macro(ModuleId, usize),
    Assertion(usize),
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub(super) module: ModuleId,
    /// Its position among the module's functions.
    pub(super) index: usize,
    pub(super) params: Vec<Type>,
    pub(super) result: Type,
    /// The multiplicity of the result's last column.
    pub(super) multiplicity: Option<Multiplicity>,
    /// The declared result, where that mentions a parameter and so takes its type from the arguments.
    pub(super) dependent_result: Option<ExprId>,
}

impl Namespace {
    /// The declarations of a name, among those that `wanted` accepts, that a module sees.
    pub(super) fn lookup(
        &self,
        from: ModuleId,
        name: &str,
        wanted: impl Fn(NamespaceItem) -> bool,
    ) -> Vec<NamespaceItem> {
        self.modules.lookup(from, name, |module| {
            let declared = self.declared[module].get(bare(name)).into_iter().flatten();
            declared
                .filter(|found| module == from || !found.is_private)
                .map(|found| found.item)
                .filter(|&item| wanted(item))
                .collect()
        })
    }

    /// The names that a module sees, among those that `wanted` accepts.
    pub(super) fn visible_names(&self, from: ModuleId, wanted: impl Fn(NamespaceItem) -> bool) -> Vec<&str> {
        let mut names = Vec::new();
        for module in self.modules.visible(from) {
            for (name, declared) in &self.declared[module] {
                if declared.iter().any(|found| wanted(found.item) && (module == from || !found.is_private)) {
                    names.push(name.as_str());
                }
            }
        }
        names
    }

    pub fn result_multiplicity(&self, func: FuncId) -> Option<Multiplicity> {
        self.signatures.get(&func)?.multiplicity
    }

    fn signature_at(&self, spec: &TypedSpec, name: Span) -> Option<&Signature> {
        self.signatures.get(&spec.func_ids().find(|&func| spec[func].span == name)?)
    }

    /// The result type of the function that is declared with the name at this span.
    pub fn result_type(&self, spec: &TypedSpec, name: Span) -> Option<Type> {
        self.signature_at(spec, name).map(|signature| signature.result.clone())
    }

    /// The type that `x` must have in `x.f`, where `f` is the function that is declared with the name at this
    /// span.
    pub fn first_column(&self, spec: &TypedSpec, name: Span) -> Option<Type> {
        let signature = self.signature_at(spec, name)?;
        let joinable = Some(&signature.result).filter(|result| result.arity() > 1);
        Some(signature.params.first().or(joinable)?.column(spec, 0))
    }

    pub fn expression_names(&self) -> Vec<&str> {
        let mut names = self.visible_names(ROOT, |item| !matches!(item, NamespaceItem::Assertion(_)));
        names.sort_unstable();
        names.dedup();
        names
    }

    pub fn find_func(&self, name: &str) -> Result<FuncId, Diagnostic> {
        let as_func = |item| if let NamespaceItem::Func(func) = item { Some(func) } else { None };
        self.find_target(ROOT, name, "predicate or function", as_func)
    }

    /// Finds an assertion as a module names it, and gives its position in [`TypedSpec::assertions`].
    pub fn find_assertion(&self, from: ModuleId, name: &str) -> Result<usize, Diagnostic> {
        let as_assertion = |item| if let NamespaceItem::Assertion(index) = item { Some(index) } else { None };
        self.find_target(from, name, "assertion", as_assertion)
    }

    /// A module's own declarations hide those that it opens.
    fn find_target<T>(
        &self,
        from: ModuleId,
        name: &str,
        what: &str,
        select: impl Fn(NamespaceItem) -> Option<T>,
    ) -> Result<T, Diagnostic> {
        let wanted = |item| select(item).is_some();
        let name = name.strip_prefix("this/").unwrap_or(name);
        let mut found: Vec<T> =
            self.lookup(from, &format!("this/{name}"), wanted).into_iter().filter_map(&select).collect();
        if found.len() > 1 {
            return Err(Diagnostic::error(format!("more than one {what} is named `{name}`"))
                .help("rename one, or put its module's alias in front"));
        }
        found.pop().ok_or_else(|| {
            let error = Diagnostic::error(format!("there is no {what} named `{name}`"));
            match self
                .lookup(from, name, |item| {
                    matches!(item, NamespaceItem::Func(_) | NamespaceItem::Assertion(_))
                })
                .first()
            {
                Some(NamespaceItem::Func(_)) => error.help(format!("`{name}` is a predicate or function")),
                Some(_) => error.help(format!("`{name}` is an assertion")),
                None => error.suggest(name, self.visible_names(from, wanted)),
            }
        })
    }
}
