//! What an expression depends on. Every question looks through calls, and none recurses.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use crate::modules::{DECIMAL, STRING, TIME};
use crate::{Constant, ExprId, ExprKind, FieldId, FuncId, Kind, SigId, SigKind, TypedSpec, VarId};

/// The parts of a state that an expression mentions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reads {
    pub sigs: BTreeSet<SigId>,
    pub fields: BTreeSet<FieldId>,
    /// It uses `univ` or `iden`, so it can see the atoms of every signature.
    pub universe: bool,
}

/// What binds a variable.
#[derive(Clone, Copy)]
pub(crate) enum Binder {
    Let(ExprId),
    /// A quantifier, a comprehension or a sum, with the domain.
    Member(ExprId),
    Subset(ExprId),
    Param(FuncId, usize),
}

impl TypedSpec {
    pub(crate) fn binders(&self) -> HashMap<VarId, Binder> {
        let mut binders = HashMap::default();
        for expr in &self.exprs {
            match &expr.kind {
                &ExprKind::Let { var, value, .. } => binders.extend([(var, Binder::Let(value))]),
                ExprKind::Quantified { decls, .. }
                | ExprKind::Comprehension { decls, .. }
                | ExprKind::Sum { decls, .. } => binders.extend(decls.iter().map(|decl| {
                    (decl.var, if decl.higher_order { Binder::Subset } else { Binder::Member }(decl.domain))
                })),
                _ => {}
            }
        }
        for func in self.func_ids() {
            let params = self[func].params.iter().enumerate();
            binders.extend(params.map(|(index, param)| (param.decl.var, Binder::Param(func, index))));
        }
        binders
    }

    /// With an `embee/` module, `univ` also holds every decimal, instant and string.
    pub fn opens_value_modules(&self) -> bool {
        self.opens_module_of(Kind::Decimal) || self.opens_module_of(Kind::String)
    }

    /// Whether any module opens the `embee/` module for `Decimal`, for `Instant` or for `String`.
    pub fn opens_module_of(&self, kind: Kind) -> bool {
        match kind {
            Kind::Decimal => self.names.modules.has_library(DECIMAL),
            Kind::Instant => self.names.modules.has_library(TIME),
            Kind::String => self.names.modules.has_library(STRING),
            _ => false,
        }
    }

    /// The nodes under `roots` and in the functions that they call, each once.
    pub fn reachable(&self, roots: impl IntoIterator<Item = ExprId>) -> Vec<ExprId> {
        self.walk(roots, true)
    }

    pub(crate) fn walk(&self, roots: impl IntoIterator<Item = ExprId>, through_calls: bool) -> Vec<ExprId> {
        let mut pending: Vec<ExprId> = roots.into_iter().collect();
        let mut seen = HashSet::default();
        let mut found = Vec::new();
        while let Some(expr) = pending.pop() {
            if !seen.insert(expr) {
                continue;
            }
            found.push(expr);
            pending.extend(self[expr].kind.children().into_iter().rev());
            if let (ExprKind::Call { func, .. }, true) = (&self[expr].kind, through_calls) {
                pending.push(self[*func].body);
            }
        }
        found
    }

    pub fn reads(&self, expr: ExprId) -> Reads {
        let mut reads = Reads::default();
        for node in self.reachable([expr]) {
            match self[node].kind {
                ExprKind::Sig(sig) => reads.sigs.extend([sig]),
                ExprKind::Field(field) => reads.fields.extend([field]),
                ExprKind::Constant(Constant::Univ | Constant::Iden) => reads.universe = true,
                _ => {}
            }
        }
        reads
    }

    /// Whether it has a prime or a temporal operator, so that one state cannot decide it.
    pub fn is_temporal(&self, expr: ExprId) -> bool {
        self.reachable([expr]).into_iter().any(|node| self[node].kind.is_temporal())
    }

    /// Whether any signature or field is `var`.
    pub fn has_var(&self) -> bool {
        self.sigs.iter().any(|sig| sig.is_var) || self.fields.iter().any(|field| field.is_var)
    }

    /// The variables that it uses and does not bind, in ascending order.
    pub fn free_vars(&self, expr: ExprId) -> Vec<VarId> {
        let mut used = BTreeSet::new();
        let mut bound = BTreeSet::new();
        for node in self.walk([expr], false) {
            match &self[node].kind {
                ExprKind::Var(var) => used.extend([*var]),
                ExprKind::Let { var, .. } => bound.extend([*var]),
                ExprKind::Quantified { decls, .. }
                | ExprKind::Comprehension { decls, .. }
                | ExprKind::Sum { decls, .. } => bound.extend(decls.iter().map(|decl| decl.var)),
                _ => {}
            }
        }
        used.difference(&bound).copied().collect()
    }

    /// The string literals under `roots`, in order and each once. One that is only an operand of a
    /// built-in function, such as the pattern of `matches`, is no member of `String` and is left out.
    pub fn string_literals(&self, roots: impl IntoIterator<Item = ExprId>) -> BTreeSet<&str> {
        let mut nodes: Vec<ExprId> = roots.into_iter().collect();
        for node in self.reachable(nodes.clone()) {
            match &self[node].kind {
                ExprKind::Builtin(..) => {}
                &ExprKind::Call { func, ref args } => nodes.extend(args.iter().chain([&self[func].body])),
                kind => nodes.extend(kind.children()),
            }
        }
        let texts = nodes.into_iter().filter_map(|node| match &self[node].kind {
            ExprKind::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    /// The signature, then what it extends, up to a top-level or subset signature.
    pub fn ancestry(&self, sig: SigId) -> impl Iterator<Item = SigId> {
        std::iter::successors(Some(sig), |&sig| match self[sig].kind {
            SigKind::Extends(parent) => Some(parent),
            _ => None,
        })
    }

    /// Whether `lower` is `upper`, or extends it at any depth.
    pub fn is_under(&self, lower: SigId, upper: SigId) -> bool {
        self.ancestry(lower).any(|sig| sig == upper)
    }
}
