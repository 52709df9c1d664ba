//! Declarations with multiplicities, and the formulas that say a relation obeys one.
//!
//! `f in A -> one B` needs `all key: A | one key.f`. But `lone` is true of a key that `f` lacks, so for
//! `f in A -> lone B` the key ranges only over `f.univ`. That keeps a bound as wide as `Int` finite and cheap.

use super::term::{ArrowEnds, Term, TermShape, reported, term};
use super::{Type, TypeChecker, Typed, relevance};
use crate::syntax::ast::{self, Prefix, SyntaxNode};
use crate::{
    BinaryOp, Constant, Decl, DeclaredColumn, Diagnostic, ExprId, ExprKind, Multiplicity, Sort, Span,
    with_stack,
};

pub struct DeclaredBound {
    /// The relation that is left when the multiplicities are dropped.
    pub plain: Typed,
    pub form: BoundForm,
}

pub enum BoundForm {
    Plain,
    /// A set with a multiplicity before it. `None` stands for the word `set`.
    Counted(Option<Multiplicity>),
    Arrow {
        left: Box<DeclaredBound>,
        right: Box<DeclaredBound>,
        ends: ArrowEnds,
    },
}

/// The end of a relation whose columns serve as keys. `A -> lone B` has its keys first, and `A lone -> B` last.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RelationEnd {
    First,
    Last,
}

impl DeclaredBound {
    /// The multiplicity of the last column, given the others.
    fn last_multiplicity(&self) -> Option<Multiplicity> {
        match &self.form {
            BoundForm::Plain => None,
            BoundForm::Counted(multiplicity) => *multiplicity,
            BoundForm::Arrow { right, ends, .. } if right.plain.ty.arity() == 1 => ends.right,
            BoundForm::Arrow { right, .. } => right.last_multiplicity(),
        }
    }

    pub fn is_one_atom(&self) -> bool {
        matches!(self.form, BoundForm::Counted(Some(Multiplicity::One)))
    }

    fn allows_empty(&self) -> bool {
        match &self.form {
            BoundForm::Plain => true,
            BoundForm::Counted(multiplicity) => allows_empty(*multiplicity),
            BoundForm::Arrow { left, right, ends } => {
                allows_empty(ends.left)
                    && allows_empty(ends.right)
                    && left.allows_empty()
                    && right.allows_empty()
            }
        }
    }
}

fn allows_empty(multiplicity: Option<Multiplicity>) -> bool {
    !matches!(multiplicity, Some(Multiplicity::One | Multiplicity::Some))
}

impl TypeChecker<'_> {
    /// Here `one e`, `lone e` and `some e` are bounds, not formulas.
    pub(super) fn bound_term(&mut self, expr: &ast::Expr) -> Term {
        match &*expr.node {
            SyntaxNode::Prefix(Prefix::Test(multiplicity), operand) if *multiplicity != Multiplicity::No => {
                self.counted(Some(*multiplicity), operand, expr.span)
            }
            _ => self.relation_term(expr),
        }
    }

    pub(super) fn counted(
        &mut self,
        multiplicity: Option<Multiplicity>,
        operand: &ast::Expr,
        span: Span,
    ) -> Term {
        let operand = self.relation_term(operand);
        if operand.ty.is_faulty()
            || multiplicity.is_none() && matches!(operand.shape, TermShape::Arrow { .. })
        {
            return operand;
        }
        let ty = if multiplicity.is_some() {
            operand.ty.with_arities_of(&Type::empty(1))
        } else {
            operand.ty.relations()
        };
        if ty.is_faulty() {
            let error = Diagnostic::error("`one`, `lone` and `some` can bound only a set")
                .at(operand.span, format!("this is {}", operand.ty.describe(self.spec)))
                .help("on a relation, put the multiplicity beside an arrow: `A -> lone B`");
            self.errors.push(error);
            return reported(span);
        }
        term(TermShape::Counted(multiplicity, operand), ty, span)
    }

    /// Reads what follows the colon of a declaration. There a bare set, as in `next: Node`, means `one Node`.
    pub(super) fn declared_bound(&mut self, expr: &ast::Expr) -> DeclaredBound {
        let term = self.bound_term(expr);
        let mut bound = self.lower_bound(&term, &term.ty.relations());
        if matches!(bound.form, BoundForm::Plain) && bound.plain.ty.arity() == 1 {
            bound.form = BoundForm::Counted(Some(Multiplicity::One));
        }
        bound
    }

    pub(super) fn lower_bound(&mut self, term: &Term, wanted: &Type) -> DeclaredBound {
        match &term.shape {
            TermShape::Counted(multiplicity, set) => DeclaredBound {
                plain: self.lower_relation(set, wanted),
                form: BoundForm::Counted(*multiplicity),
            },
            TermShape::Arrow { left, right, ends } => {
                let (of_left, of_right) =
                    relevance::binary(self.spec, BinaryOp::Product, &left.ty, &right.ty, wanted);
                let [left, right] = [(left, of_left), (right, of_right)]
                    .map(|(side, wanted)| Box::new(with_stack(|| self.lower_bound(side, &wanted))));
                let expr = self.relational(BinaryOp::Product, left.plain.expr, right.plain.expr, term.span);
                let ty = left.plain.ty.binary(self.spec, BinaryOp::Product, &right.plain.ty);
                DeclaredBound {
                    plain: Typed { expr, ty },
                    form: BoundForm::Arrow { left, right, ends: *ends },
                }
            }
            _ => DeclaredBound { plain: self.lower_relation(term, wanted), form: BoundForm::Plain },
        }
    }

    pub(super) fn columns(&self, bound: &DeclaredBound) -> Vec<DeclaredColumn> {
        let ty = &bound.plain.ty;
        let column = |index: usize| DeclaredColumn {
            kinds: ty.column(self.spec, index).products.concat(),
            multiplicity: bound.last_multiplicity().filter(|_| index + 1 == ty.arity()),
        };
        if ty.is_faulty() { Vec::new() } else { (0..ty.arity()).map(column).collect() }
    }

    /// The conjuncts of `value in bound`.
    pub(super) fn conformance(&mut self, value: ExprId, bound: &DeclaredBound, span: Span) -> Vec<ExprId> {
        let mut parts = self.multiplicities(value, bound, span);
        parts.push(self.logic(ExprKind::In(value, bound.plain.expr), span));
        parts
    }

    /// The formulas for the bound's multiplicities. For `f in A -> lone B` that is `all key: f.univ | lone key.f`.
    pub(super) fn multiplicities(&mut self, value: ExprId, bound: &DeclaredBound, span: Span) -> Vec<ExprId> {
        match &bound.form {
            _ if bound.plain.ty.is_faulty() || self.arity(value) != bound.plain.ty.arity() => Vec::new(),
            BoundForm::Plain | BoundForm::Counted(None) => Vec::new(),
            BoundForm::Counted(Some(multiplicity)) => vec![self.test(*multiplicity, value, span)],
            BoundForm::Arrow { left, right, ends } => {
                let forward = self.per_key(value, RelationEnd::First, left, ends.right, right, span);
                let backward = self.per_key(value, RelationEnd::Last, right, ends.left, left, span);
                let dense = ends.is_seq.then(|| self.has_no_gaps(value, span));
                forward.into_iter().chain(backward).chain(dense).collect()
            }
        }
    }

    /// The formula that, for each tuple of `keys`, its image under `value` has the multiplicity and obeys
    /// `images`.
    fn per_key(
        &mut self,
        value: ExprId,
        end: RelationEnd,
        keys: &DeclaredBound,
        multiplicity: Option<Multiplicity>,
        images: &DeclaredBound,
        span: Span,
    ) -> Option<ExprId> {
        if multiplicity.is_none() && matches!(images.form, BoundForm::Plain | BoundForm::Counted(None)) {
            return None;
        }
        let source =
            if allows_empty(multiplicity) && images.allows_empty() { value } else { keys.plain.expr };
        let decls = self.key_decls(source, end, keys.plain.ty.arity(), span);
        let image = self.image(value, end, &decls, span);
        let mut parts = Vec::from_iter(multiplicity.map(|multiplicity| self.test(multiplicity, image, span)));
        parts.extend(self.multiplicities(image, images, span));
        let body = self.and(parts, span);
        Some(self.for_all(decls, body, span))
    }

    /// Declares a variable for each of the first or last `count` columns of a relation. For the first two columns
    /// of a ternary `r` that is `key: r.univ.univ, key2: key.r.univ`.
    pub(super) fn key_decls(
        &mut self,
        relation: ExprId,
        end: RelationEnd,
        count: usize,
        span: Span,
    ) -> Vec<Decl> {
        let mut decls = Vec::new();
        for index in 0..count {
            let rest = self.image(relation, end, &decls, span);
            let domain = self.end_column(rest, end, span);
            let stem = if end == RelationEnd::First { "key" } else { "value" };
            let name = if index == 0 { stem.to_owned() } else { format!("{stem}{}", index + 1) };
            decls.push(Decl {
                var: self.spec.add_var(name, Sort::Relation(1), span),
                domain,
                higher_order: false,
            });
        }
        decls
    }

    pub(super) fn image(&mut self, relation: ExprId, end: RelationEnd, keys: &[Decl], span: Span) -> ExprId {
        keys.iter().fold(relation, |rest, key| {
            let key = self.var(key.var, span);
            self.join_at(end, key, rest, span)
        })
    }

    fn end_column(&mut self, relation: ExprId, end: RelationEnd, span: Span) -> ExprId {
        let opposite = if end == RelationEnd::First { RelationEnd::Last } else { RelationEnd::First };
        (1..self.arity(relation)).fold(relation, |rest, _| {
            let univ = self.constant(Constant::Univ, span);
            self.join_at(opposite, univ, rest, span)
        })
    }

    fn join_at(&mut self, end: RelationEnd, set: ExprId, relation: ExprId, span: Span) -> ExprId {
        let (left, right) = if end == RelationEnd::First { (set, relation) } else { (relation, set) };
        self.relational(BinaryOp::Join, left, right, span)
    }

    /// The formula that each index of a sequence is 0, or else the successor of another index.
    fn has_no_gaps(&mut self, sequence: ExprId, span: Span) -> ExprId {
        let indices = self.end_column(sequence, RelationEnd::First, span);
        let next = self.constant(Constant::IntNext, span);
        let successors = self.relational(BinaryOp::Join, indices, next, span);
        let starts = self.relational(BinaryOp::Difference, indices, successors, span);
        let zero = self.spec.add_expr(ExprKind::Number(0.into()), Sort::Int, span);
        let zero = self.as_relation(zero);
        self.logic(ExprKind::In(starts, zero), span)
    }
}
