//! A loaded specification: its declarations, constraints and commands, over one arena of expressions.

use std::ops::{Index, RangeInclusive};

use crate::check::Namespace;
use crate::{Decl, Diagnostic, Expr, ExprKind, Multiplicity, Sort, Sources, Span};

/// The root module with every module that it opens.
#[derive(Clone, Debug, Default)]
pub struct TypedSpec {
    pub sources: Sources,
    /// Parents come before their children. `Int`, `String` and `univ` are constants, not signatures.
    pub sigs: Vec<Sig>,
    pub fields: Vec<Field>,
    pub funcs: Vec<Func>,
    pub vars: Vec<Var>,
    pub exprs: Vec<Expr>,
    /// Everything that a conforming state satisfies. The one thing left to the state's builder is
    /// that top-level signatures share no atom with each other, `Int` or `String`.
    pub constraints: Vec<Constraint>,
    pub assertions: Vec<Assertion>,
    /// The commands of the root module.
    pub commands: Vec<Command>,
    /// The `check` commands that Alloy does not run: those of opened modules, and all but the last of a chain.
    /// One that does not type-check is there as its error.
    pub other_checks: Vec<Result<Command, Diagnostic>>,
    pub orderings: Vec<Ordering>,
    pub warnings: Vec<Diagnostic>,
    pub(crate) names: Namespace,
}

macro_rules! arena {
    ($id:ident, $item:ty, $field:ident, $ids:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub u32);

        impl $id {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$id> for TypedSpec {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }

        impl TypedSpec {
            pub fn $ids(&self) -> impl DoubleEndedIterator<Item = $id> + use<> {
                (0..self.$field.len() as u32).map($id)
            }
        }
    };
}

arena!(SigId, Sig, sigs, sig_ids);
arena!(FieldId, Field, fields, field_ids);
arena!(FuncId, Func, funcs, func_ids);
arena!(VarId, Var, vars, var_ids);
arena!(ExprId, Expr, exprs, expr_ids);

impl TypedSpec {
    pub fn add_expr(&mut self, kind: ExprKind, sort: Sort, span: Span) -> ExprId {
        self.exprs.push(Expr { kind, sort, span, synthetic: true });
        ExprId(self.exprs.len() as u32 - 1)
    }

    pub fn add_var(&mut self, name: impl Into<String>, sort: Sort, span: Span) -> VarId {
        self.vars.push(Var { name: name.into(), sort, span, synthetic: true });
        VarId(self.vars.len() as u32 - 1)
    }

    /// The signatures that extend this one directly.
    pub fn extensions(&self, parent: SigId) -> impl Iterator<Item = SigId> {
        self.sig_ids().filter(move |&sig| self[sig].kind == SigKind::Extends(parent))
    }

    pub fn top_level_sigs(&self) -> impl Iterator<Item = SigId> {
        self.sig_ids().filter(|&sig| self[sig].kind == SigKind::TopLevel)
    }

    /// The signatures that own atoms, as subsets do not. Parents come first.
    pub fn primary_sigs(&self) -> impl DoubleEndedIterator<Item = SigId> {
        self.sig_ids().filter(|&sig| !self[sig].is_subset())
    }

    /// Whether it is a declaration, or a fact of a `util/` module. Reports do not count those among the user's
    /// facts.
    pub fn is_background(&self, constraint: &Constraint) -> bool {
        matches!(constraint.kind, ConstraintKind::SigDeclaration(_) | ConstraintKind::FieldDeclaration(_))
            || self.sources.file(constraint.span.file).builtin
    }

    pub fn kind_name(&self, kind: Kind) -> &str {
        match kind {
            Kind::Sig(sig) => &self[sig].name,
            Kind::Int => "Int",
            Kind::SeqInt => "seq/Int",
            Kind::String => "String",
            Kind::Decimal => "Decimal",
            Kind::Instant => "Instant",
            Kind::Univ => "univ",
        }
    }

    /// `Sig.field`, which is also the name of its declaration's constraint.
    pub fn field_name(&self, field: FieldId) -> String {
        format!("{}.{}", self[self[field].owner].name, self[field].name)
    }
}

#[derive(Clone, Debug)]
pub struct Sig {
    /// The name without its module.
    pub name: String,
    /// As Alloy's instance XML has it: `this/Node`, or `alias/Node`.
    pub label: String,
    pub kind: SigKind,
    pub multiplicity: Option<Multiplicity>,
    pub is_abstract: bool,
    pub is_var: bool,
    pub is_private: bool,
    /// The parent that an `enum` declares.
    pub is_enum: bool,
    /// Passed as an `exactly` parameter, so commands give it an exact scope.
    pub is_exact: bool,
    pub span: Span,
}

impl Sig {
    pub fn is_subset(&self) -> bool {
        matches!(self.kind, SigKind::Subset { .. })
    }

    /// What it extends, or is a subset of.
    pub fn parents(&self) -> Vec<Kind> {
        match &self.kind {
            SigKind::TopLevel => Vec::new(),
            SigKind::Extends(parent) => vec![Kind::Sig(*parent)],
            SigKind::Subset { parents, .. } => parents.clone(),
        }
    }

    /// As Alloy prints it: with its alias only outside the root module.
    pub fn short_label(&self) -> &str {
        self.label.strip_prefix("this/").unwrap_or(&self.label)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SigKind {
    TopLevel,
    Extends(SigId),
    /// `in` its parents, or with `exact` equal to their union.
    Subset {
        parents: Vec<Kind>,
        exact: bool,
    },
}

/// A set of atoms that types are made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Sig(SigId),
    Int,
    SeqInt,
    String,
    /// It includes `Int`.
    Decimal,
    Instant,
    Univ,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub owner: SigId,
    /// The columns after the owner, so the field's arity is one more than their number.
    pub columns: Vec<DeclaredColumn>,
    /// The declared type as a union of products, the owner first.
    pub products: Vec<Vec<Kind>>,
    /// The expression of a field declared with `=`, as a whole relation, the owner first.
    pub definition: Option<ExprId>,
    pub is_var: bool,
    pub is_private: bool,
    pub span: Span,
}

/// What a declaration says of one column. Constraints enforce it; this only guides mapping and search.
#[derive(Clone, Debug)]
pub struct DeclaredColumn {
    /// The column's type is their union. Subset signatures are replaced by their ancestors.
    pub kinds: Vec<Kind>,
    /// How many atoms follow each prefix of the earlier columns; `None` for any number.
    pub multiplicity: Option<Multiplicity>,
}

/// A predicate, if its body is a formula, or else a function, whose body is a relation.
#[derive(Clone, Debug)]
pub struct Func {
    pub name: String,
    /// With its module: `this/name`, or `alias/name`.
    pub label: String,
    /// If the function has a receiver, that is the first parameter.
    pub params: Vec<Param>,
    pub body: ExprId,
    /// It can call itself, perhaps through others.
    pub is_recursive: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub decl: Decl,
    /// The whole declaration as a formula (bound, multiplicity, `disj`) over this and earlier parameters.
    pub conforms: ExprId,
    pub columns: Vec<DeclaredColumn>,
}

#[derive(Clone, Debug)]
pub struct Var {
    pub name: String,
    pub sort: Sort,
    pub span: Span,
    /// The user did not write this variable. The `this` of a declaration or a signature fact counts as written.
    pub synthetic: bool,
}

#[derive(Clone, Debug)]
pub struct Constraint {
    /// A fact's name (`fact$1` if it has none), `Sig` for what a signature declares and for its
    /// signature fact, or `Sig.field`. Outside the root module a fact's name has its alias in front.
    pub name: String,
    pub kind: ConstraintKind,
    /// A closed formula.
    pub formula: ExprId,
    /// In a trace it must hold at every step, not only the first: declarations and signature facts.
    pub every_step: bool,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstraintKind {
    Fact,
    SignatureFact(SigId),
    /// Multiplicity, containment in the parents, disjointness from earlier siblings, and `abstract`.
    SigDeclaration(SigId),
    FieldDeclaration(FieldId),
    Pred,
    Assert,
    Contract,
}

#[derive(Clone, Debug)]
pub struct Assertion {
    pub name: String,
    pub formula: ExprId,
    pub span: Span,
}

/// One use of `util/ordering`, by an `open` or an `enum`.
#[derive(Clone, Copy, Debug)]
pub struct Ordering {
    pub elements: Kind,
    /// The module's private `one sig Ord`.
    pub holder: SigId,
    /// `Ord.First`, of arity 2.
    pub first: FieldId,
    /// `Ord.Next`, of arity 3.
    pub next: FieldId,
}

#[derive(Clone, Debug)]
pub struct Command {
    /// `run$1` if it has no name.
    pub label: String,
    pub kind: CommandKind,
    /// What an instance satisfies beside the constraints: the predicate with its parameters under
    /// `some`, or the negated assertion.
    pub goal: ExprId,
    pub scope: Scope,
    /// Whether an instance is expected.
    pub expect: Option<bool>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandKind {
    Run,
    Check,
}

/// A scope as it was written, with one size for each range; defaults are for the solver to derive.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub overall: Option<u32>,
    pub sigs: Vec<SigScope>,
    pub bit_width: Option<u32>,
    pub max_seq: Option<u32>,
    pub strings: Option<u32>,
    /// `u32::MAX` as the end stands for no upper bound.
    pub steps: Option<RangeInclusive<u32>>,
    /// Why no single search decides the command. A solver must report this, and give no answer.
    pub unsupported: Option<Diagnostic>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct SigScope {
    pub sig: SigId,
    pub count: u32,
    pub exact: bool,
    pub span: Span,
}
