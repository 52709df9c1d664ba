//! Formulas, relations and integers of the core IR.
//!
//! Every node is well sorted, and every cast between an integer and a set is explicit. `disj`,
//! multiplicities, macros, box joins and `;` are already lowered, so no engine sees them. Nodes may
//! be shared, and a node's children always have lower ids. Each binder has its own variable, but
//! the binders of a function's body are entered again by every call.

use num_bigint::BigInt;

use crate::{Builtin, Comparison, ExprId, FieldId, FuncId, Kind, Literal, SigId, Span, VarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Formula,
    Int,
    /// The number is its arity, which is at least 1.
    Relation(usize),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub sort: Sort,
    pub span: Span,
    /// The user did not write this node. Its span is that of the construct that it was lowered from.
    pub synthetic: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExprKind {
    // Of any sort.
    Var(VarId),
    /// Binds by name, as in Alloy: under a temporal operator, `value` is read at the step of each use.
    Let {
        var: VarId,
        value: ExprId,
        body: ExprId,
    },
    /// Arguments are relations, and bind as `Let` does. Parameter declarations are not checked.
    Call {
        func: FuncId,
        args: Vec<ExprId>,
    },
    If {
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
    },
    /// The operand at the next step: a prime, or `after`.
    Next(ExprId),
    /// A function of decimals, instants or strings: a formula, or a set of at most one value.
    /// Its operands are sets.
    Builtin(Builtin, Vec<ExprId>),

    // Formulas.
    Bool(bool),
    Not(ExprId),
    And(Vec<ExprId>),
    Or(Vec<ExprId>),
    Implies(ExprId, ExprId),
    Iff(ExprId, ExprId),
    /// `no e`, `some e`, `lone e` or `one e`.
    Test(Multiplicity, ExprId),
    In(ExprId, ExprId),
    /// `=` between two relations.
    Equal(ExprId, ExprId),
    /// A comparison of two integers.
    Compare(Comparison, ExprId, ExprId),
    /// `lone` and `one` count the bindings of all the variables together.
    Quantified {
        quantifier: Quantifier,
        decls: Vec<Decl>,
        body: ExprId,
    },
    /// `next` is one path through all of `elements`, from `first`. All three may be empty together.
    TotalOrder {
        elements: ExprId,
        first: ExprId,
        next: ExprId,
    },
    Temporal(TemporalOp, ExprId),
    TemporalPair(TemporalPairOp, ExprId, ExprId),

    // Relations.
    Sig(SigId),
    Field(FieldId),
    Constant(Constant),
    /// A string literal, with its escapes resolved.
    Text(String),
    Literal(Literal),
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    Comprehension {
        decls: Vec<Decl>,
        body: ExprId,
    },
    /// The set that holds just this integer.
    Singleton(ExprId),

    // Integers. Under a bit width every one of these wraps, literals too.
    Number(BigInt),
    Count(ExprId),
    /// The sum of the integers in a set, each once; other atoms count as 0.
    SumOfSet(ExprId),
    /// A sum of decimals is a set of one number instead, and its body is a set that is read as a number.
    Sum {
        decls: Vec<Decl>,
        body: ExprId,
    },
    Arithmetic(ArithmeticOp, ExprId, ExprId),
}

/// A bound variable. Its domain may read the variables declared before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Decl {
    pub var: VarId,
    pub domain: ExprId,
    /// Ranges over all subsets of the domain, not over the atoms of a set. Only `Quantified` has these.
    pub higher_order: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Multiplicity {
    No,
    Some,
    Lone,
    One,
}

impl Multiplicity {
    pub fn allows(self, count: usize) -> bool {
        match self {
            Self::No => count == 0,
            Self::Some => count > 0,
            Self::Lone => count <= 1,
            Self::One => count == 1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantifier {
    All,
    No,
    Some,
    Lone,
    One,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TemporalOp {
    Always,
    Eventually,
    Before,
    Historically,
    Once,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TemporalPairOp {
    Until,
    Releases,
    Since,
    Triggered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// The empty set, of arity 1.
    None,
    /// The top-level signatures at this step, `Int` and `String`, and with an `embee/` module every
    /// decimal, instant and string.
    Univ,
    Iden,
    Int,
    /// `seq/Int`: from 0 to below the longest sequence, or every natural number where integers are exact.
    SeqInt,
    String,
    /// Every decimal number. Like `Instant`, it can be tested against but not listed.
    Decimal,
    Instant,
    /// Each integer with its successor; it does not wrap.
    IntNext,
    /// The set of the least integer; empty where integers are exact.
    IntMin,
    /// The set of the greatest integer; empty where integers are exact.
    IntMax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Transpose,
    Closure,
    /// `^r + iden`.
    ReflexiveClosure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Join,
    Product,
    Union,
    Intersection,
    Difference,
    Override,
    DomainRestriction,
    RangeRestriction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArithmeticOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    /// `>>`, which keeps the sign.
    ShiftRight,
    /// `>>>`, which fills with zeros.
    ShiftRightLogical,
}

impl From<Kind> for ExprKind {
    /// The set of the kind's atoms.
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Sig(sig) => Self::Sig(sig),
            Kind::Int => Self::Constant(Constant::Int),
            Kind::SeqInt => Self::Constant(Constant::SeqInt),
            Kind::String => Self::Constant(Constant::String),
            Kind::Decimal => Self::Constant(Constant::Decimal),
            Kind::Instant => Self::Constant(Constant::Instant),
            Kind::Univ => Self::Constant(Constant::Univ),
        }
    }
}

impl ExprKind {
    /// Whether this node itself is a prime or a temporal operator.
    pub fn is_temporal(&self) -> bool {
        matches!(self, Self::Next(_) | Self::Temporal(..) | Self::TemporalPair(..))
    }

    /// The operands in source order, domains first. The body of a called function is not one.
    pub fn children(&self) -> Vec<ExprId> {
        let mut children = Vec::new();
        let _ = self.clone().map_children(|child| {
            children.push(child);
            child
        });
        children
    }

    /// The same node with each operand replaced, in the order of [`Self::children`].
    #[must_use]
    pub fn map_children(mut self, mut replace: impl FnMut(ExprId) -> ExprId) -> Self {
        let mut visit = |child: &mut ExprId| *child = replace(*child);
        match &mut self {
            Self::Var(_)
            | Self::Bool(_)
            | Self::Sig(_)
            | Self::Field(_)
            | Self::Constant(_)
            | Self::Text(_)
            | Self::Literal(_)
            | Self::Number(_) => {}
            Self::Next(a)
            | Self::Not(a)
            | Self::Test(_, a)
            | Self::Temporal(_, a)
            | Self::Unary(_, a)
            | Self::Singleton(a)
            | Self::Count(a)
            | Self::SumOfSet(a) => visit(a),
            Self::Let { value: a, body: b, .. }
            | Self::Implies(a, b)
            | Self::Iff(a, b)
            | Self::In(a, b)
            | Self::Equal(a, b)
            | Self::Compare(_, a, b)
            | Self::TemporalPair(_, a, b)
            | Self::Binary(_, a, b)
            | Self::Arithmetic(_, a, b) => [a, b].into_iter().for_each(visit),
            Self::If { condition: a, then: b, otherwise: c }
            | Self::TotalOrder { elements: a, first: b, next: c } => [a, b, c].into_iter().for_each(visit),
            Self::Call { args: all, .. } | Self::Builtin(_, all) | Self::And(all) | Self::Or(all) => {
                all.iter_mut().for_each(visit)
            }
            Self::Quantified { decls, body, .. }
            | Self::Comprehension { decls, body }
            | Self::Sum { decls, body } => {
                decls.iter_mut().for_each(|decl| visit(&mut decl.domain));
                visit(body);
            }
        }
        self
    }
}
