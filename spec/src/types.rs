//! The types of the IR's relations, going by the declarations.
//!
//! A parameter has its declared type, whatever the arguments of a call are.

use std::cell::{OnceCell, RefCell};

use foldhash::HashMap;

use crate::analysis::Binder;
use crate::check::Type;
use crate::{BinaryOp, ExprId, ExprKind, Kind, Literal, Sort, TypedSpec, UnaryOp, VarId, with_stack};

pub struct Types<'a> {
    spec: &'a TypedSpec,
    binders: OnceCell<HashMap<VarId, Binder>>,
    known: RefCell<HashMap<ExprId, Type>>,
}

impl<'a> Types<'a> {
    pub fn new(spec: &'a TypedSpec) -> Self {
        Self { spec, binders: OnceCell::new(), known: RefCell::default() }
    }

    /// Whether a column of the relation may hold a value of this kind.
    pub fn may_hold(&self, relation: ExprId, column: usize, kind: Kind) -> bool {
        let wanted = if let Kind::Sig(sig) = kind { Type::of_sig(self.spec, sig) } else { Type::set(kind) };
        self.of(relation).column(self.spec, column).intersects(self.spec, &wanted)
    }

    pub(crate) fn of(&self, expr: ExprId) -> Type {
        if let Some(known) = self.known.borrow().get(&expr) {
            return known.clone();
        }
        // A recursive call finds this, and so does a node whose type says nothing.
        let any = Type::any(if let Sort::Relation(arity) = self.spec[expr].sort { arity } else { 1 });
        self.known.borrow_mut().insert(expr, any.clone());
        let ty = with_stack(|| self.of_node(expr)).filter(|ty| ty.shares_arity(&any)).unwrap_or(any);
        self.known.borrow_mut().insert(expr, ty.clone());
        ty
    }

    fn of_node(&self, expr: ExprId) -> Option<Type> {
        let spec = self.spec;
        Some(match spec[expr].kind {
            ExprKind::Sig(sig) => Type::of_sig(spec, sig),
            ExprKind::Field(field) => Type::of_field(spec, field),
            ExprKind::Constant(constant) => Type::of_constant(constant),
            ExprKind::Text(_) => Type::set(Kind::String),
            ExprKind::Singleton(_) => Type::set(Kind::Int),
            ExprKind::Sum { .. } | ExprKind::Literal(Literal::Decimal(_)) => Type::set(Kind::Decimal),
            ExprKind::Literal(Literal::Instant(_)) => Type::set(Kind::Instant),
            ExprKind::Builtin(builtin, _) => Type::set(builtin.result()?),
            ExprKind::Let { body: inner, .. } | ExprKind::Next(inner) => self.of(inner),
            ExprKind::Call { func, .. } => self.of(spec[func].body),
            ExprKind::If { then, otherwise, .. } => self.of(then).merged(spec, &self.of(otherwise)),
            ExprKind::Var(var) => self.of(match *self.binders.get_or_init(|| spec.binders()).get(&var)? {
                Binder::Let(value) | Binder::Member(value) | Binder::Subset(value) => value,
                Binder::Param(func, index) => spec[func].params[index].decl.domain,
            }),
            ExprKind::Unary(op, pairs) => self.of(pairs).unary(spec, op),
            ExprKind::Binary(op, a, b) => match (op, &spec[b].kind) {
                // The type of `*r` alone is that of `iden`, which says nothing.
                (BinaryOp::Join, &ExprKind::Unary(UnaryOp::ReflexiveClosure, pairs)) => {
                    let (start, steps) = (self.of(a), self.of(pairs).unary(spec, UnaryOp::Closure));
                    start.binary(spec, op, &steps).merged(spec, &start)
                }
                _ => self.of(a).binary(spec, op, &self.of(b)),
            },
            ExprKind::Comprehension { ref decls, .. } => (decls.iter().map(|decl| self.of(decl.domain)))
                .reduce(|front, column| front.binary(spec, BinaryOp::Product, &column))?,
            _ => return None,
        })
    }
}
