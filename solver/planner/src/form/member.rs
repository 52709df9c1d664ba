//! Lowers a relation to the formula which says that a given tuple is in it.
//!
//! The invariant is that no relational operator is left, so no intermediate relation has to be built. A
//! join becomes an existential, and `+`, `&` and `-` become or, and, and and-not.
//!
//! Before: `x->y` is in `r.s - t`. After: `some{m | x->m in r and m->y in s} and not x->y in t`.

use embee_spec::{ArithmeticOp, BinaryOp, Constant, Decl, ExprId, ExprKind, Kind, Multiplicity, UnaryOp};
use embee_state::{Integers, Part};
use num_bigint::BigInt;

use super::{Cardinality, DeferredConstant, Env, Lowering, Node, Op, Origin, Unknowable};
use crate::shape::Measurement;
use crate::stored::StoredPart;

impl Lowering<'_> {
    /// The formula that says `tuple` is in the relation. Each of its terms must be one value.
    pub fn member(&self, relation: ExprId, env: &Env, tuple: &[Node]) -> Node {
        self.visit(
            || Node::truth(false),
            || {
                let (relation, env) = self.resolve(relation, env);
                self.resolved_member(relation, &env, tuple)
            },
        )
    }

    fn resolved_member(&self, relation: ExprId, env: &Env, tuple: &[Node]) -> Node {
        match self.spec[relation].kind {
            ExprKind::Sig(sig) => self.in_part(Part::Sig(sig), relation, tuple),
            ExprKind::Field(field) => self.in_part(Part::Field(field), relation, tuple),
            ExprKind::Constant(constant) => self.in_constant(constant, tuple),
            ExprKind::Text(ref text) => {
                self.is(&Node::new(Op::Literal(DeferredConstant::Text(text.clone())), Vec::new()), &tuple[0])
            }
            ExprKind::Singleton(_) if !self.has_integers() => Node::truth(false),
            ExprKind::Singleton(number) => self.is(&self.as_int(&self.term(number, env)), &tuple[0]),
            ExprKind::Unary(UnaryOp::Transpose, a) => {
                self.member(a, env, &[tuple[1].clone(), tuple[0].clone()])
            }
            ExprKind::Unary(op, a) => self.in_closure(a, env, op == UnaryOp::ReflexiveClosure, tuple),
            ExprKind::Binary(op, a, b) => self.in_binary(op, a, b, env, tuple),
            ExprKind::Comprehension { ref decls, body } => self.in_comprehension(decls, body, env, tuple),
            ExprKind::If { condition, then, otherwise } if !self.is_compact => {
                let condition = self.formula(condition, env);
                self.either(&condition, self.member(then, env, tuple), self.member(otherwise, env, tuple))
            }
            ExprKind::Let { var, value, body } => {
                let (holder, setting, inner) = self.strict_let(var, value, env);
                self.exists(vec![holder], self.and([setting, self.member(body, &inner, tuple)]))
            }
            ExprKind::Var(_)
            | ExprKind::Call { .. }
            | ExprKind::If { .. }
            | ExprKind::Builtin(..)
            | ExprKind::Literal(_)
            | ExprKind::Sum { .. } => self.member_of_value(&self.term(relation, env), tuple),
            _ => self.unknown(Unknowable::Temporal, relation, [env.terms(), tuple.to_vec()].concat()),
        }
    }

    fn in_part(&self, part: Part, site: ExprId, tuple: &[Node]) -> Node {
        if self.shape.is_open(part) {
            return self.unknown(Unknowable::OpenPart, site, tuple.to_vec());
        }
        // A declaration is never trusted. It only says whether the measurement is worth taking.
        let is_single = |multiplicity| matches!(multiplicity, Some(Multiplicity::One | Multiplicity::Lone));
        let may_be_functional = match part {
            Part::Sig(sig) => is_single(self.spec[sig].multiplicity),
            Part::Field(field) => {
                !self.shape.is_tiny()
                    || self.spec[field].columns.last().is_some_and(|last| is_single(last.multiplicity))
            }
        };
        let source = StoredPart::Part(part);
        match tuple.split_last() {
            Some((last, prefix)) if may_be_functional && self.measures(Measurement::Functional(source)) => {
                self.is(&Node::new(Op::Lookup(source), prefix.to_vec()), last)
            }
            _ => self.stored(source, tuple.to_vec()),
        }
    }

    fn in_constant(&self, constant: Constant, tuple: &[Node]) -> Node {
        let first = &tuple[0];
        let half = match self.integers {
            Integers::Wrapping { bit_width: width @ 1.., .. } => Some(BigInt::from(1) << (width - 1)),
            _ => None,
        };
        let is_number =
            |number: Option<BigInt>| number.map_or(Node::truth(false), |n| self.is(&self.integer(&n), first));
        match constant {
            Constant::None => Node::truth(false),
            Constant::Univ => self.in_univ(first),
            Constant::Iden => self.and([self.in_univ(first), self.is(first, &tuple[1])]),
            Constant::Int => self.is_int(first),
            Constant::Decimal => self.in_kind(Kind::Decimal, first),
            Constant::Instant => self.in_kind(Kind::Instant, first),
            Constant::String => self.stored(StoredPart::Strings, tuple.to_vec()),
            Constant::IntMin => is_number(half.map(|half| -half)),
            Constant::IntMax => is_number(half.map(|half| half - 1)),
            Constant::SeqInt => {
                let below_end = match self.integers {
                    Integers::Wrapping { max_seq, .. } => {
                        self.less(&self.as_int(first), &Node::number(max_seq))
                    }
                    Integers::Exact => Node::truth(true),
                };
                self.and([self.is_int(first), self.at_most(&Node::number(0), &self.as_int(first)), below_end])
            }
            Constant::IntNext => {
                let next = self.arithmetic(
                    ArithmeticOp::Add,
                    Origin::Planner,
                    &self.as_int(first),
                    &Node::number(1),
                );
                let is_greatest = is_number(half.map(|half| half - 1));
                self.and([self.is_int(first), self.not(&is_greatest), self.is(&next, &tuple[1])])
            }
        }
    }

    fn in_binary(&self, op: BinaryOp, a: ExprId, b: ExprId, env: &Env, tuple: &[Node]) -> Node {
        let member = |relation, tuple: &[Node]| self.member(relation, env, tuple);
        match op {
            BinaryOp::Join => self.in_join(a, b, env, tuple),
            BinaryOp::Union => self.or([member(a, tuple), member(b, tuple)]),
            BinaryOp::Intersection => self.and([member(a, tuple), member(b, tuple)]),
            BinaryOp::Difference => self.and_not(&member(a, tuple), &member(b, tuple)),
            BinaryOp::Product => {
                let (front, back) = tuple.split_at(self.arity(a));
                self.and([member(a, front), member(b, back)])
            }
            BinaryOp::DomainRestriction if self.covers(a, b, 0, env) => member(b, tuple),
            BinaryOp::DomainRestriction => self.and([member(a, &tuple[..1]), member(b, tuple)]),
            BinaryOp::RangeRestriction if self.covers(b, a, tuple.len() - 1, env) => member(a, tuple),
            BinaryOp::RangeRestriction => self.and([member(a, tuple), member(b, &tuple[tuple.len() - 1..])]),
            BinaryOp::Override => {
                let (mut rest, mut other) = self.columns(b);
                rest.remove(0);
                other[0] = tuple[0].clone();
                let is_overridden = self.exists(rest, member(b, &other));
                self.or([member(b, tuple), self.and_not(&member(a, tuple), &is_overridden)])
            }
        }
    }

    /// Whether a signature is measured to hold the whole of a field's column.
    fn covers(&self, set: ExprId, relation: ExprId, column: usize, env: &Env) -> bool {
        let [set, relation] = [set, relation].map(|expr| &self.spec[self.resolve(expr, env).0].kind);
        let (&ExprKind::Sig(sig), &ExprKind::Field(field)) = (set, relation) else { return false };
        let (sig, field) = (Part::Sig(sig), Part::Field(field));
        !self.shape.is_open(sig)
            && self.measures(Measurement::Within(
                StoredPart::Part(field),
                column as u8,
                StoredPart::Part(sig),
            ))
    }

    fn in_join(&self, a: ExprId, b: ExprId, env: &Env, tuple: &[Node]) -> Node {
        if let Some(path) = self.step_beside_closure(a, b, env, tuple) {
            return path;
        }
        let var = self.fresh(Cardinality::One, Origin::Expr(a));
        let joined = [Node::var(var)];
        let (front, back) = tuple.split_at(self.arity(a) - 1);
        let sides =
            [self.member(a, env, &[front, &joined].concat()), self.member(b, env, &[&joined, back].concat())];
        self.exists(vec![var], self.and(sides))
    }

    fn in_comprehension(&self, decls: &[Decl], body: ExprId, env: &Env, tuple: &[Node]) -> Node {
        let (mut literals, mut env) = (Vec::new(), env.clone());
        for (decl, term) in decls.iter().zip(tuple) {
            literals.push(self.member(decl.domain, &env, std::slice::from_ref(term)));
            env = env.with(decl.var, term.clone());
        }
        literals.push(self.formula(body, &env));
        self.and(literals)
    }
}
