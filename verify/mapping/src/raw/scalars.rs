//! Shows a mapping's expression as paths and the functions of them, for a caller that evaluates it without a heap.
//!
//! The invariant is that the value of each part depends on nothing but its operands, and on what lies under the
//! ends of its paths. Calls and `let`s are written out.
//!
//! ```text
//! mul[this.price.total, 100]         Builtin(Multiply, [Path(price, total), Literal(100)])
//! this.millis > 500 => Slow else Fast    Other([Builtin(Order, [Path(millis), Literal(500)]), ...])
//! ```

use embee_heap::TypeIndex;
use embee_spec::{BinaryOp, Builtin, ExprId, ExprKind, Literal, Sort, VarId};
use embee_state::{Part, StateValue, Universe};
use num_bigint::BigInt;

use super::{RawMeaning, RawProgram, RawQuery};
use crate::member::Member;

#[derive(Clone)]
pub(crate) enum ScalarExpr {
    Path(PathStart, Vec<Member>),
    Literal(ScalarLiteral),
    Builtin(Builtin, Vec<ScalarExpr>),
    Union(Box<[ScalarExpr; 2]>),
    /// Any other operator, with its operands.
    Other(Vec<ScalarExpr>),
}

#[derive(Clone)]
pub(crate) enum PathStart {
    Owner,
    /// All the objects of these types.
    Types(Vec<TypeIndex>),
}

#[derive(Clone)]
pub(crate) enum ScalarLiteral {
    Integer(BigInt),
    Text(String),
    Other(Literal),
}

impl ScalarLiteral {
    pub fn value(&self, universe: &Universe) -> StateValue {
        match self {
            Self::Integer(number) => universe.integer(number),
            Self::Text(text) => universe.string(text),
            Self::Other(literal) => universe.literal(literal),
        }
    }
}

impl ScalarExpr {
    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Path(..) | Self::Literal(_) => &[],
            Self::Builtin(_, operands) | Self::Other(operands) => operands,
            Self::Union(sides) => &sides[..],
        }
    }

    fn has_other(&self) -> bool {
        matches!(self, Self::Other(_)) || self.operands().iter().any(Self::has_other)
    }
}

impl RawProgram {
    /// For a query about an owner. `None` if it may read more than what its paths lead to.
    pub fn scalar_expr(&self, query: &RawQuery) -> Option<ScalarExpr> {
        let ExprKind::Comprehension { decls, .. } = &self.spec[query.expr].kind else { return None };
        let [this, value, ..] = decls[..] else { return None };
        let expr =
            self.scalar_part(value.domain, &[(this.var, ScalarExpr::Path(PathStart::Owner, Vec::new()))]);
        let goes_only_forward =
            query.locality.as_ref().is_some_and(|it| it.backward.is_empty() && it.statics.is_empty());
        (goes_only_forward || !expr.has_other()).then_some(expr)
    }

    /// The parser limits the depth of this recursion.
    fn scalar_part(&self, expr: ExprId, scope: &[(VarId, ScalarExpr)]) -> ScalarExpr {
        let (spec, part) = (&self.spec, |operand: ExprId| self.scalar_part(operand, scope));
        let other = || ScalarExpr::Other(spec[expr].kind.children().into_iter().map(part).collect());
        match spec[expr].kind {
            ExprKind::Var(var) => scope.iter().rfind(|it| it.0 == var).map_or_else(other, |it| it.1.clone()),
            ExprKind::Sig(sig) => match self.meaning_of(Part::Sig(sig)) {
                Some(RawMeaning::Objects(types)) => {
                    ScalarExpr::Path(PathStart::Types(types.clone()), Vec::new())
                }
                _ => other(),
            },
            ExprKind::Binary(BinaryOp::Join, left, right) => match (part(left), self.members(right)) {
                (ScalarExpr::Path(start, front), Some(back)) => {
                    ScalarExpr::Path(start, [front, back].concat())
                }
                (left, _) => ScalarExpr::Other(vec![left, part(right)]),
            },
            ExprKind::Binary(BinaryOp::Union, a, b) => ScalarExpr::Union(Box::new([part(a), part(b)])),
            ExprKind::Builtin(builtin, ref args) => {
                ScalarExpr::Builtin(builtin, args.iter().copied().map(part).collect())
            }
            ExprKind::Text(ref text) => ScalarExpr::Literal(ScalarLiteral::Text(text.clone())),
            ExprKind::Literal(ref literal) => {
                ScalarExpr::Literal(ScalarLiteral::Other(Literal::clone(literal)))
            }
            ExprKind::Singleton(number) => match &spec[number].kind {
                ExprKind::Number(number) => ScalarExpr::Literal(ScalarLiteral::Integer(number.clone())),
                _ => other(),
            },
            ExprKind::Let { var, value, body } => {
                self.scalar_part(body, &[scope, &[(var, part(value))]].concat())
            }
            ExprKind::Call { func, ref args } if !spec[func].is_recursive => {
                let params = spec[func].params.iter().map(|param| param.decl.var);
                self.scalar_part(
                    spec[func].body,
                    &params.zip(args.iter().copied().map(part)).collect::<Vec<_>>(),
                )
            }
            _ => other(),
        }
    }

    /// The members that a relation such as `price.total` goes through.
    fn members(&self, relation: ExprId) -> Option<Vec<Member>> {
        match self.spec[relation].kind {
            ExprKind::Binary(BinaryOp::Join, a, b) if self.spec[a].sort == Sort::Relation(2) => {
                Some([self.members(a)?, self.members(b)?].concat())
            }
            ExprKind::Field(field) => match self.meaning_of(Part::Field(field))? {
                RawMeaning::Member(member) => Some(vec![member.clone()]),
                _ => None,
            },
            _ => None,
        }
    }

    /// No value of plain JSON has two readings, so a variant means what its original does.
    fn meaning_of(&self, part: Part) -> Option<&RawMeaning> {
        match &self.meanings.iter().find(|(known, _)| *known == part)?.1 {
            RawMeaning::Variant { of, .. } => self.meaning_of(*of),
            meaning => Some(meaning),
        }
    }
}
