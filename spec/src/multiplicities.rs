//! How many values an expression can hold, going by the declarations.
//!
//! A state may break a declaration, so this guides messages only. No engine rests on it.

use std::cell::{OnceCell, RefCell};

use foldhash::HashMap;

use crate::analysis::Binder;
use crate::{
    BinaryOp, Constant, ExprId, ExprKind, Kind, Multiplicity, SigId, Sort, TypedSpec, UnaryOp, VarId,
    with_stack,
};

/// The most values that a set holds. For a wider relation, the most in its last column for one value
/// of each other column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Most {
    One,
    /// One for each atom of the signature, as with `List.size`.
    OnePer(SigId),
    /// The declarations allow many, but the idiom is usual for one: `~next`, or `Node - Node.next`.
    Unsure,
    Many,
}

pub struct Multiplicities<'a> {
    spec: &'a TypedSpec,
    /// Finding them takes a pass over the whole specification, and many a caller asks nothing.
    binders: OnceCell<HashMap<VarId, Binder>>,
    known: RefCell<HashMap<ExprId, SizeBounds>>,
}

#[derive(Clone, Copy)]
struct SizeBounds {
    most: Most,
    is_never_empty: bool,
}

const ONE: SizeBounds = SizeBounds { most: Most::One, is_never_empty: true };
const LONE: SizeBounds = SizeBounds { most: Most::One, is_never_empty: false };
const ANY: SizeBounds = SizeBounds { most: Most::Many, is_never_empty: false };

impl SizeBounds {
    fn declared(multiplicity: Option<Multiplicity>) -> Self {
        match multiplicity {
            Some(Multiplicity::One) => ONE,
            Some(Multiplicity::Lone | Multiplicity::No) => LONE,
            Some(Multiplicity::Some) => Self { is_never_empty: true, ..ANY },
            None => ANY,
        }
    }

    fn at_most(most: Most) -> Self {
        Self { most, is_never_empty: false }
    }

    /// The bound on a value that may be either of the two.
    fn or(self, other: Self) -> Self {
        Self { most: self.most.max(other.most), is_never_empty: self.is_never_empty && other.is_never_empty }
    }
}

impl<'a> Multiplicities<'a> {
    pub fn new(spec: &'a TypedSpec) -> Self {
        Self { spec, binders: OnceCell::new(), known: RefCell::default() }
    }

    /// Whether it is an integer, or a set of at most one value.
    pub fn is_at_most_one(&self, expr: ExprId) -> bool {
        matches!(self.spec[expr].sort, Sort::Int | Sort::Relation(1)) && self.most(expr) == Most::One
    }

    pub fn is_exactly_one(&self, expr: ExprId) -> bool {
        self.is_at_most_one(expr) && self.count(expr).is_never_empty
    }

    pub fn most(&self, expr: ExprId) -> Most {
        self.count(expr).most
    }

    pub(crate) fn binder(&self, var: VarId) -> Option<Binder> {
        self.binders.get_or_init(|| self.spec.binders()).get(&var).copied()
    }

    fn count(&self, expr: ExprId) -> SizeBounds {
        if let Some(&known) = self.known.borrow().get(&expr) {
            return known;
        }
        // A recursive function reaches this node again, and then finds this entry instead of looping.
        self.known.borrow_mut().insert(expr, ANY);
        let mut count = with_stack(|| self.count_of_node(expr));
        if self.is_usually_sequence(expr) {
            count.most = count.most.min(Most::Unsure);
        }
        self.known.borrow_mut().insert(expr, count);
        count
    }

    /// A parameter such as `s: Int -> Node`, and the result of `rest` or `append`, are declared with no
    /// multiplicity, though they mostly have one item at each index.
    fn is_usually_sequence(&self, expr: ExprId) -> bool {
        matches!(self.spec[expr].sort, Sort::Relation(2..))
            && match self.spec[expr].kind {
                ExprKind::Var(var) => matches!(self.binder(var), Some(Binder::Param(..))),
                ExprKind::Call { func, .. } => self.spec.sources.file(self.spec[func].span.file).builtin,
                _ => false,
            }
    }

    fn count_of_node(&self, expr: ExprId) -> SizeBounds {
        let spec = self.spec;
        match spec[expr].kind {
            _ if spec[expr].sort == Sort::Int => ONE,
            ExprKind::Singleton(_) | ExprKind::Text(_) | ExprKind::Literal(_) | ExprKind::Sum { .. } => ONE,
            ExprKind::Builtin(builtin, ref args) => {
                let gives_number = matches!(builtin.result(), Some(Kind::Int | Kind::Decimal));
                if gives_number || args.iter().all(|&arg| self.is_exactly_one(arg)) { ONE } else { LONE }
            }
            ExprKind::Var(var) => match self.binder(var) {
                Some(Binder::Let(value)) => self.count(value),
                Some(Binder::Param(func, index)) => SizeBounds::declared(
                    spec[func].params[index].columns.last().and_then(|last| last.multiplicity),
                ),
                Some(Binder::Subset(_)) => SizeBounds::at_most(Most::Unsure),
                Some(Binder::Member(_)) | None => ONE,
            },
            ExprKind::Let { body: inner, .. } | ExprKind::Next(inner) => self.count(inner),
            ExprKind::If { then, otherwise, .. } => self.count(then).or(self.count(otherwise)),
            ExprKind::Call { func, .. } => {
                let (declared, body) =
                    (SizeBounds::declared(spec.names.result_multiplicity(func)), self.count(spec[func].body));
                SizeBounds {
                    most: declared.most.min(body.most),
                    is_never_empty: declared.is_never_empty || body.is_never_empty,
                }
            }
            ExprKind::Sig(sig) => {
                let declared = SizeBounds::declared(spec[sig].multiplicity);
                SizeBounds { most: declared.most.min(Most::OnePer(sig)), ..declared }
            }
            ExprKind::Field(field)
                if spec.orderings.iter().any(|it| [it.first, it.next].contains(&field)) =>
            {
                LONE
            }
            ExprKind::Field(field) => {
                let declared =
                    SizeBounds::declared(spec[field].columns.last().and_then(|last| last.multiplicity));
                // A key may be missing from a map, whatever its values are.
                SizeBounds {
                    is_never_empty: declared.is_never_empty && spec[field].columns.len() == 1,
                    ..declared
                }
            }
            ExprKind::Constant(
                Constant::None | Constant::Iden | Constant::IntNext | Constant::IntMin | Constant::IntMax,
            ) => LONE,
            ExprKind::Unary(UnaryOp::Transpose, pairs) => SizeBounds::at_most(self.most_backward(pairs)),
            ExprKind::Binary(op, a, b) => self.count_of_binary(op, a, b),
            // A field that is defined with `=` is a comprehension whose last domain is the definition.
            ExprKind::Comprehension { ref decls, .. } => {
                match decls.last().map(|last| self.most(last.domain)) {
                    Some(Most::OnePer(_)) | None => ANY,
                    Some(most) => SizeBounds::at_most(most),
                }
            }
            _ => ANY,
        }
    }

    fn count_of_binary(&self, op: BinaryOp, a: ExprId, b: ExprId) -> SizeBounds {
        let (left, right) = (self.count(a), self.count(b));
        match op {
            BinaryOp::Join if self.spec[b].sort == Sort::Relation(1) => {
                SizeBounds::at_most(right.most.max(self.most_backward(a)))
            }
            BinaryOp::Join => left.or(right),
            BinaryOp::Product => right,
            BinaryOp::Override if self.spec[a].sort != Sort::Relation(1) => {
                SizeBounds::at_most(left.most.max(right.most))
            }
            BinaryOp::Union | BinaryOp::Override => {
                SizeBounds { is_never_empty: left.is_never_empty || right.is_never_empty, ..ANY }
            }
            BinaryOp::Intersection | BinaryOp::RangeRestriction => {
                SizeBounds::at_most(left.most.min(right.most))
            }
            BinaryOp::Difference if left.most == Most::One => LONE,
            BinaryOp::Difference => SizeBounds::at_most(Most::Unsure),
            BinaryOp::DomainRestriction if self.spec[b].sort == Sort::Relation(1) => {
                SizeBounds::at_most(left.most.min(right.most))
            }
            BinaryOp::DomainRestriction => SizeBounds::at_most(right.most),
        }
    }

    /// How many values lead to one value. Many objects refer to one of another signature, as lines do to a
    /// product. But a container usually owns its members, and a link usually has one source.
    fn most_backward(&self, relation: ExprId) -> Most {
        match self.spec[relation].kind {
            ExprKind::Unary(UnaryOp::Transpose, pairs) => self.most(pairs),
            ExprKind::Unary(..) => Most::Many,
            ExprKind::Constant(Constant::IntNext | Constant::Iden) => Most::One,
            ExprKind::Field(field) if self.most(relation) == Most::One => {
                let refers_elsewhere = |product: &Vec<Kind>| match product[..] {
                    [Kind::Sig(owner), Kind::Sig(target)] => {
                        self.spec.ancestry(owner).last() != self.spec.ancestry(target).last()
                    }
                    _ => false,
                };
                if self.spec[field].products.iter().all(refers_elsewhere) { Most::Many } else { Most::Unsure }
            }
            _ => Most::Unsure,
        }
    }
}
