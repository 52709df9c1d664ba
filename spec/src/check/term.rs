//! Expressions between the two passes: typed, but with overloaded names still open.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::types::Type;
use crate::modules::ModuleId;
use crate::{BinaryOp, Diagnostic, ExprId, FieldId, FuncId, Multiplicity, SigId, Span, UnaryOp, VarId};

/// What a meta signature such as `S$` stands for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MetaAtom {
    Sig(SigId),
    Field(FieldId),
}

pub type MetaSet = BTreeSet<MetaAtom>;

pub type Term = Rc<TermData>;

pub struct TermData {
    pub shape: TermShape,
    pub ty: Type,
    pub span: Span,
    /// How many unlikely readings of names it needs. Among candidates that fit, the least weight wins.
    pub weight: u32,
    /// It has an overloaded name in it, so its meaning depends on where it is used.
    pub is_open: bool,
    pub depth: u32,
    /// A term that is not open is lowered once and kept here, since a macro may use it many times.
    pub lowered: Cell<Option<ExprId>>,
}

pub enum TermShape {
    Lowered(ExprId),
    Choice {
        name: Rc<str>,
        name_span: Span,
        candidates: Vec<Overload>,
    },
    Unary(UnaryOp, Term),
    /// `is_whole` is false for a join that has no text of its own, such as the inner one of `r[a, b]`.
    Binary {
        op: BinaryOp,
        left: Term,
        right: Term,
        is_whole: bool,
    },
    Next(Term),
    If {
        condition: ExprId,
        then: Term,
        otherwise: Term,
    },
    Let {
        var: VarId,
        value: ExprId,
        body: Term,
    },
    Call(FuncId, Vec<Term>),
    /// A function that still lacks arguments, or whose arguments do not fit.
    PartialCall(FuncId, Vec<Term>),
    PartialMacro {
        module: ModuleId,
        index: usize,
        args: Vec<Term>,
    },
    /// `one e`, `set e` and the like, in a declaration.
    Counted(Option<Multiplicity>, Term),
    /// A product that has a multiplicity in it.
    Arrow {
        left: Term,
        right: Term,
        ends: ArrowEnds,
    },
    /// Meta atoms, which a macro may take as an argument. Anywhere else they are a fault.
    Meta(MetaSet),
    /// A fault that is reported only if this reading is the one meant.
    Invalid(Box<Diagnostic>),
    /// A fault that has been reported.
    Reported,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ArrowEnds {
    pub left: Option<Multiplicity>,
    pub right: Option<Multiplicity>,
    /// The left column runs from 0 without gaps.
    pub is_seq: bool,
}

#[derive(Clone)]
pub struct Overload {
    pub term: Term,
    pub meaning: NameMeaning,
}

/// The declaration that a candidate takes its name to mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameMeaning {
    Sig(crate::Kind),
    Field(FieldId),
    Func(FuncId),
}

pub fn term(shape: TermShape, ty: Type, span: Span) -> Term {
    weighted(shape, ty, span, 0)
}

pub fn weighted(shape: TermShape, ty: Type, span: Span, penalty: u32) -> Term {
    let operands = shape.operands();
    let weights = operands.iter().map(|operand| operand.weight);
    let (weight, is_open) = match &shape {
        TermShape::Choice { candidates, .. } => (
            weights.min().unwrap_or(0),
            candidates.len() > 1 || operands.iter().any(|operand| operand.is_open),
        ),
        _ => (weights.fold(penalty, u32::saturating_add), operands.iter().any(|operand| operand.is_open)),
    };
    let depth = 1 + operands.iter().map(|operand| operand.depth).max().unwrap_or(0);
    Rc::new(TermData { shape, ty, span, weight, is_open, depth, lowered: Cell::new(None) })
}

pub fn invalid(error: Diagnostic, span: Span) -> Term {
    term(TermShape::Invalid(Box::new(error)), Type::default(), span)
}

pub fn reported(span: Span) -> Term {
    term(TermShape::Reported, Type::default(), span)
}

impl TermShape {
    fn operands(&self) -> Vec<&Term> {
        match self {
            Self::Lowered(_) | Self::Meta(_) | Self::Invalid(_) | Self::Reported => Vec::new(),
            Self::Choice { candidates, .. } => candidates.iter().map(|candidate| &candidate.term).collect(),
            Self::Unary(_, a) | Self::Next(a) | Self::Let { body: a, .. } | Self::Counted(_, a) => vec![a],
            Self::Binary { left: a, right: b, .. }
            | Self::Arrow { left: a, right: b, .. }
            | Self::If { then: a, otherwise: b, .. } => vec![a, b],
            Self::Call(_, args) | Self::PartialCall(_, args) | Self::PartialMacro { args, .. } => {
                args.iter().collect()
            }
        }
    }
}
