//! A module as it was written. No name is resolved, and no expression is deeper than the limit.

use num_bigint::BigInt;

use crate::{
    ArithmeticOp, BinaryOp, CommandKind, Comparison, Multiplicity, Quantifier, Span, TemporalOp,
    TemporalPairOp, UnaryOp,
};

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Debug, Default)]
pub struct Module {
    pub name: Option<Name>,
    pub params: Vec<ModuleParameter>,
    /// In source order, with those that `enum` and `seq` imply.
    pub opens: Vec<Open>,
    pub sigs: Vec<Sig>,
    pub funcs: Vec<Func>,
    pub macros: Vec<Macro>,
    pub facts: Vec<Paragraph>,
    pub assertions: Vec<Paragraph>,
    pub commands: Vec<Command>,
}

#[derive(Debug)]
pub struct ModuleParameter {
    pub name: Name,
    pub exact: bool,
}

#[derive(Clone, Debug)]
pub struct Open {
    pub path: Name,
    pub args: Vec<Name>,
    pub alias: Option<Name>,
    pub is_private: bool,
}

#[derive(Clone, Debug)]
pub struct Sig {
    pub name: Name,
    pub parents: Parents,
    pub qualifiers: Qualifiers,
    pub fields: Vec<Decl>,
    pub fact: Option<Expr>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Qualifiers {
    pub multiplicity: Option<Multiplicity>,
    pub is_abstract: bool,
    pub is_var: bool,
    pub is_private: bool,
    pub is_enum: bool,
}

#[derive(Clone, Debug)]
pub enum Parents {
    None,
    Extends(Name),
    Subset { names: Vec<Name>, exact: bool },
}

#[derive(Debug)]
pub struct Func {
    pub name: Name,
    /// If the function has a receiver, that is the first parameter, and is named `this`.
    pub params: Vec<Decl>,
    pub result: Option<Expr>,
    pub body: Expr,
    pub is_private: bool,
}

#[derive(Debug)]
pub struct Macro {
    pub name: Name,
    pub params: Vec<Name>,
    pub body: Expr,
    pub is_private: bool,
}

/// A fact or an assertion.
#[derive(Debug)]
pub struct Paragraph {
    pub name: Name,
    pub body: Expr,
}

#[derive(Debug)]
pub struct Command {
    pub label: String,
    pub kind: CommandKind,
    pub target: CommandTarget,
    pub scope: Scope,
    pub expect: Option<bool>,
    /// The commands before it in a chain of `=>`.
    pub earlier: Vec<Command>,
    pub span: Span,
}

#[derive(Debug)]
pub enum CommandTarget {
    Named(Name),
    Block(Expr),
}

#[derive(Debug, Default)]
pub struct Scope {
    pub overall: Option<u32>,
    pub entries: Vec<ScopeEntry>,
    pub span: Span,
}

#[derive(Debug)]
pub struct ScopeEntry {
    pub name: Name,
    pub exact: bool,
    pub count: u32,
    /// The end of `count..end`; `u32::MAX` if it is left out.
    pub end: Option<u32>,
    /// What follows the colon in `count..end:increment`, or else 1.
    pub increment: u32,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Decl {
    pub names: Vec<Name>,
    pub bound: Expr,
    /// Written with `=` in place of the colon.
    pub is_defined: bool,
    pub is_var: bool,
    pub is_private: bool,
    /// `disj` before the names.
    pub disjoint_names: Option<Span>,
    /// `disj` after the colon.
    pub disjoint_owners: Option<Span>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub node: Box<SyntaxNode>,
    pub span: Span,
    /// The span that includes any parentheses or braces around the expression.
    pub outer: Span,
    pub depth: u32,
}

#[derive(Clone, Debug)]
pub enum SyntaxNode {
    Name(String),
    /// `@name`.
    Verbatim(String),
    Number(BigInt),
    Text(String),
    Prefix(Prefix, Expr),
    Prime(Expr),
    Infix {
        op: Infix,
        op_span: Span,
        left: Expr,
        right: Expr,
    },
    /// A comparison written with `!` or `not` before its operator.
    Negated(Expr),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    If {
        condition: Expr,
        then: Expr,
        otherwise: Expr,
    },
    /// `target[args]`.
    Apply {
        target: Expr,
        args: Vec<Expr>,
    },
    Bind {
        binder: Binder,
        decls: Vec<Decl>,
        body: Expr,
    },
    Let {
        name: Name,
        value: Expr,
        body: Expr,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Not,
    After,
    Temporal(TemporalOp),
    Test(Multiplicity),
    Set,
    Seq,
    Count,
    /// `int` or `sum`.
    Sum,
    Relational(UnaryOp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Infix {
    /// `;`
    Then,
    Or,
    Iff,
    Implies,
    And,
    Temporal(TemporalPairOp),
    In,
    Equal,
    Compare(Comparison),
    Arithmetic(ArithmeticOp),
    /// `+` or `-` in the dialect of 2003, where they add and subtract integers.
    Additive(BinaryOp, ArithmeticOp),
    Relational(BinaryOp),
    Arrow(Option<Multiplicity>, Option<Multiplicity>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binder {
    Quantifier(Quantifier),
    Sum,
    Comprehension,
}

impl Expr {
    pub fn new(node: SyntaxNode, span: Span) -> Self {
        let depth = 1 + node.operands().iter().map(|operand| operand.depth).max().unwrap_or(0);
        Self { node: Box::new(node), span, outer: span, depth }
    }

    pub fn as_name(&self) -> Option<&str> {
        match &*self.node {
            SyntaxNode::Name(name) => Some(name),
            _ => None,
        }
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.as_name() == Some(name) || self.node.operands().iter().any(|operand| operand.mentions(name))
    }
}

impl SyntaxNode {
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Name(_) | Self::Verbatim(_) | Self::Number(_) | Self::Text(_) => Vec::new(),
            Self::Prefix(_, a) | Self::Prime(a) | Self::Negated(a) => vec![a],
            Self::Infix { left: a, right: b, .. } | Self::Let { value: a, body: b, .. } => vec![a, b],
            Self::And(all) | Self::Or(all) => all.iter().collect(),
            Self::If { condition, then, otherwise } => vec![condition, then, otherwise],
            Self::Apply { target, args } => args.iter().chain([target]).collect(),
            Self::Bind { decls, body, .. } => decls.iter().map(|decl| &decl.bound).chain([body]).collect(),
        }
    }
}
