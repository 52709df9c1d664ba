//! Lowers a relation to the formula that some terms are one of its tuples.
//!
//! Invariant: the formula is false if a term is empty. For example, `y in x.f.g` is `∃m. f(x, m) ∧ g(m, y)`, or
//! `g(f[x], y)` if `f` is a function.

use embee_spec::{ArithmeticOp, BinaryOp, Constant, ExprId, ExprKind, UnaryOp};
use embee_state::Part;

use super::build::*;
use super::lower::{LiveEnv, LiveLowering, Lowered, NO_RULE, bounded};
use super::{LiveNode, LiveOp, Unsupported, ValueClass};
use crate::store::{KeptTableId, MAX_ARITY};

impl LiveLowering<'_> {
    pub fn table(&self, part: Part) -> Lowered<KeptTableId> {
        let table = KeptTableId(part.index(self.spec));
        if self.store[table].arity() <= MAX_ARITY {
            Ok(table)
        } else {
            Err(Unsupported("a field is too wide"))
        }
    }

    pub fn member(&mut self, relation: ExprId, tuple: &[LiveNode], env: &LiveEnv) -> Lowered {
        self.resolved(relation, env, |this, expr, env| this.member_of_kind(expr, tuple, env))
            .and_then(bounded)
    }

    fn member_of_kind(&mut self, expr: ExprId, tuple: &[LiveNode], env: &LiveEnv) -> Lowered {
        if let Some(term) = self.scalar(expr, env)? {
            return Ok(is(&tuple[0], &term));
        }
        let spec = self.spec;
        Ok(match spec[expr].kind {
            ExprKind::Sig(sig) => row(self.table(Part::Sig(sig))?, tuple.to_vec()),
            ExprKind::Field(field) => row(self.table(Part::Field(field))?, tuple.to_vec()),
            ExprKind::Constant(constant) => self.constant(constant, tuple)?,
            ExprKind::If { condition, then, otherwise } => cases(
                &self.formula(condition, env)?,
                self.member(then, tuple, env)?,
                self.member(otherwise, tuple, env)?,
            ),
            ExprKind::Unary(UnaryOp::Transpose, pairs) => {
                self.member(pairs, &[tuple[1].clone(), tuple[0].clone()], env)?
            }
            ExprKind::Unary(UnaryOp::Closure, pairs) => self.closure(pairs, false, tuple, env)?,
            // A value outside `univ` does not reach itself, but may still have edges.
            ExprKind::Unary(UnaryOp::ReflexiveClosure, pairs) if self.allows_strays => {
                or([self.closure(pairs, false, tuple, env)?, self.constant(Constant::Iden, tuple)?])
            }
            ExprKind::Unary(UnaryOp::ReflexiveClosure, pairs) => {
                and([self.closure(pairs, true, tuple, env)?, self.constant(Constant::Univ, &tuple[..1])?])
            }
            ExprKind::Binary(op, a, b) => self.binary(op, a, b, tuple, env)?,
            ExprKind::Comprehension { ref decls, body } => {
                let (domain, body) = self.declared(decls, tuple, env, |this, env| this.formula(body, env))?;
                and([domain, body])
            }
            _ => return Err(NO_RULE),
        })
    }

    /// As [`Self::member`], where the terms are known to be in `univ`. Without strays, that is so for every
    /// member of every relation.
    pub fn admits(&mut self, relation: ExprId, tuple: &[LiveNode], env: &LiveEnv) -> Lowered {
        self.resolved(relation, env, |this, expr, env| match this.spec[expr].kind {
            _ if this.allows_strays => this.member(expr, tuple, env),
            ExprKind::Constant(Constant::Univ) => Ok(defined(&tuple[0])),
            ExprKind::Constant(Constant::Iden) => Ok(is(&tuple[0], &tuple[1])),
            ExprKind::Unary(UnaryOp::ReflexiveClosure, pairs) => this.closure(pairs, true, tuple, env),
            ExprKind::Binary(BinaryOp::Product, a, b) => {
                let (front, back) = tuple.split_at(this.arity(a));
                Ok(and([this.admits(a, front, env)?, this.admits(b, back, env)?]))
            }
            ExprKind::Binary(BinaryOp::Union, a, b) => {
                Ok(or([this.admits(a, tuple, env)?, this.admits(b, tuple, env)?]))
            }
            _ => this.member(expr, tuple, env),
        })
    }

    /// Whether it is `univ`, `iden` or `*r`, for which [`Self::admits`] needs only one term to be in `univ`.
    fn spans_univ(&mut self, relation: ExprId, env: &LiveEnv) -> Lowered<bool> {
        self.resolved(relation, env, |this, expr, _| {
            Ok(matches!(
                this.spec[expr].kind,
                ExprKind::Constant(Constant::Univ | Constant::Iden)
                    | ExprKind::Unary(UnaryOp::ReflexiveClosure, _)
            ))
        })
    }

    /// As [`Self::member`], where one of the terms is known to be in `univ`.
    fn continues(&mut self, relation: ExprId, tuple: &[LiveNode], env: &LiveEnv) -> Lowered {
        if self.spans_univ(relation, env)? {
            self.admits(relation, tuple, env)
        } else {
            self.member(relation, tuple, env)
        }
    }

    /// That two tuples which share a term are members of their relations.
    fn both(&mut self, a: (ExprId, &[LiveNode]), b: (ExprId, &[LiveNode]), env: &LiveEnv) -> Lowered {
        let (a, b) = if self.spans_univ(a.0, env)? { (b, a) } else { (a, b) };
        Ok(and([self.member(a.0, a.1, env)?, self.continues(b.0, b.1, env)?]))
    }

    fn closure(&mut self, pairs: ExprId, is_reflexive: bool, tuple: &[LiveNode], env: &LiveEnv) -> Lowered {
        let (ends, edge) = self.tuples(pairs, env)?;
        let op = LiveOp::Closure { ends: [ends[0], ends[1]], is_reflexive };
        Ok(LiveNode::new(op, vec![edge, tuple[0].clone(), tuple[1].clone()]))
    }

    fn constant(&self, constant: Constant, tuple: &[LiveNode]) -> Lowered {
        let first = &tuple[0];
        Ok(match constant {
            Constant::None | Constant::IntMin | Constant::IntMax => truth(false),
            Constant::Int => is_in(ValueClass::Integer, first),
            Constant::SeqInt => and([is_in(ValueClass::Integer, first), less(&number(0), first, true)]),
            Constant::Decimal => is_in(ValueClass::Number, first),
            Constant::Instant => is_in(ValueClass::Instant, first),
            Constant::String => row(self.store.strings(), tuple.to_vec()),
            Constant::IntNext => {
                let successor = arithmetic(ArithmeticOp::Add, first, &number(1));
                and([is_in(ValueClass::Integer, first), is(&tuple[1], &successor)])
            }
            Constant::Iden => and([is(first, &tuple[1]), self.constant(Constant::Univ, &tuple[..1])?]),
            Constant::Univ if self.spec.opens_value_modules() => {
                return Err(Unsupported("it ranges over `univ`, which holds decimals and times"));
            }
            Constant::Univ => {
                let sigs = self.spec.top_level_sigs().map(|sig| KeptTableId(sig.index()));
                let listed = sigs.chain([self.store.strings()]).map(|table| row(table, tuple.to_vec()));
                or(listed.chain([is_in(ValueClass::Integer, first)]))
            }
        })
    }

    fn binary(&mut self, op: BinaryOp, a: ExprId, b: ExprId, tuple: &[LiveNode], env: &LiveEnv) -> Lowered {
        Ok(match op {
            BinaryOp::Join => self.join(a, b, tuple, env)?,
            BinaryOp::Product => {
                let (front, back) = tuple.split_at(self.arity(a));
                and([self.member(a, front, env)?, self.member(b, back, env)?])
            }
            BinaryOp::Union => or([self.member(a, tuple, env)?, self.member(b, tuple, env)?]),
            BinaryOp::Intersection => self.both((a, tuple), (b, tuple), env)?,
            BinaryOp::Difference => and([self.member(a, tuple, env)?, not(&self.admits(b, tuple, env)?)]),
            BinaryOp::DomainRestriction => self.both((a, &tuple[..1]), (b, tuple), env)?,
            BinaryOp::RangeRestriction => self.both((a, tuple), (b, &tuple[tuple.len() - 1..]), env)?,
            BinaryOp::Override => {
                let rest = self.fresh.vars(tuple.len() - 1);
                let is_replaced = exists(&rest, self.member(b, &[&tuple[..1], &nodes(&rest)].concat(), env)?);
                or([self.member(b, tuple, env)?, and([self.member(a, tuple, env)?, not(&is_replaced)])])
            }
        })
    }

    fn join(&mut self, a: ExprId, b: ExprId, tuple: &[LiveNode], env: &LiveEnv) -> Lowered {
        let (front, back) = tuple.split_at(self.arity(a) - 1);
        // `f.univ` is to list the keys of `f`, which a row does more plainly than a term that must have a value.
        let is_projection = back.is_empty() && self.spans_univ(b, env)?;
        if !is_projection && let Some(middle) = self.image(a, front, env)? {
            return self.continues(b, &[&[middle], back].concat(), env);
        }
        if let Some(middle) = self.single(b, env)? {
            return self.continues(a, &[front, &[middle]].concat(), env);
        }
        let var = self.fresh.var();
        let middle = [LiveNode::from(var)];
        Ok(exists(&[var], self.both((a, &[front, &middle].concat()), (b, &[&middle, back].concat()), env)?))
    }
}
