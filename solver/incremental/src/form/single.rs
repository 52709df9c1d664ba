//! Lowers a set that has at most one member to a term.
//!
//! For example, `n.left.key` is `key[left[n]]` if both fields are functions, and a set of the members that no
//! other exceeds is an aggregate.
//!
//! Invariant: the term is empty exactly if the set is, and is otherwise its member.

use embee_spec::{
    BinaryOp, Builtin, Comparison, Constant, ExprId, ExprKind, Operand, Quantifier, TypedSpec, VarId,
};
use embee_state::Part;

use super::build::*;
use super::lower::{LiveEnv, LiveLowering, Lowered, bounded};
use super::{Fold, LiveNode, LiveOp, Unsupported};

impl LiveLowering<'_> {
    pub fn single(&mut self, set: ExprId, env: &LiveEnv) -> Lowered<Option<LiveNode>> {
        if self.arity(set) == 1 { self.image(set, &[], env) } else { Ok(None) }
    }

    /// The value in the last column after `key`, if there cannot be several.
    pub fn image(&mut self, relation: ExprId, key: &[LiveNode], env: &LiveEnv) -> Lowered<Option<LiveNode>> {
        let term = self.resolved(relation, env, |this, expr, env| this.image_of_kind(expr, key, env))?;
        term.map(bounded).transpose()
    }

    fn image_of_kind(&mut self, expr: ExprId, key: &[LiveNode], env: &LiveEnv) -> Lowered<Option<LiveNode>> {
        let stored = |table| self.store[table].is_function().then(|| lookup(table, key.to_vec()));
        Ok(match self.spec[expr].kind {
            ExprKind::Sig(sig) => stored(self.table(Part::Sig(sig))?),
            ExprKind::Field(field) => stored(self.table(Part::Field(field))?),
            ExprKind::Constant(Constant::None) => Some(empty()),
            ExprKind::If { condition, then, otherwise } => {
                let Some(then) = self.image(then, key, env)? else { return Ok(None) };
                let Some(otherwise) = self.image(otherwise, key, env)? else { return Ok(None) };
                Some(choice(&self.formula(condition, env)?, &then, &otherwise))
            }
            ExprKind::Binary(BinaryOp::Join, a, b) if self.arity(b) > 1 => {
                let (front, back) = key.split_at(self.arity(a) - 1);
                let Some(middle) = self.image(a, front, env)? else { return Ok(None) };
                self.image(b, &[&[middle], back].concat(), env)?
            }
            ExprKind::Binary(BinaryOp::DomainRestriction, set, relation) if !key.is_empty() => {
                let Some(value) = self.image(relation, key, env)? else { return Ok(None) };
                Some(choice(&self.admits(set, &key[..1], env)?, &value, &empty()))
            }
            _ => self.scalar(expr, env)?,
        })
    }

    /// The term of a set that is computed, and not selected from a relation.
    pub fn scalar(&mut self, expr: ExprId, env: &LiveEnv) -> Lowered<Option<LiveNode>> {
        let (spec, universe) = (self.spec, &self.store.universe);
        Ok(Some(match spec[expr].kind {
            ExprKind::Var(name) => env.term(name)?,
            ExprKind::Singleton(integer) => self.integer(integer, env)?,
            ExprKind::Literal(ref literal) => universe.literal(literal).into(),
            ExprKind::Text(ref text) => {
                let text = universe.string(text);
                if !spec.opens_value_modules() && !self.store.is_literal(text) {
                    return Err(Unsupported("a string literal is not in `String`"));
                }
                text.into()
            }
            ExprKind::Builtin(builtin, ref args) => {
                LiveNode::new(LiveOp::Builtin(builtin), self.operands(builtin, args, env)?)
            }
            ExprKind::Sum { ref decls, body } => {
                let vars = self.fresh.vars(decls.len());
                let summand = |this: &mut Self, env: &LiveEnv| this.operand(Operand::Number, body, env);
                let (domain, summand) = self.declared(decls, &nodes(&vars), env, summand)?;
                aggregate(Fold::Sum, &vars, domain, summand)
            }
            _ => return as_extreme(spec, expr).map(|extreme| self.extreme(extreme, env)).transpose(),
        }))
    }

    pub fn operands(&mut self, builtin: Builtin, args: &[ExprId], env: &LiveEnv) -> Lowered<Vec<LiveNode>> {
        args.iter().zip(builtin.operands()).map(|(&arg, &operand)| self.operand(operand, arg, env)).collect()
    }

    fn operand(&mut self, operand: Operand, set: ExprId, env: &LiveEnv) -> Lowered {
        if let Some(term) = self.single(set, env)? {
            return Ok(match operand {
                Operand::Single => term,
                Operand::Number => as_number(&term),
                Operand::Either => LiveNode::new(LiveOp::Operand(operand), vec![term]),
            });
        }
        let (vars, member) = self.tuples(set, env)?;
        match operand {
            Operand::Single => Ok(aggregate(Fold::Only, &vars, member, vars[0].into())),
            Operand::Number => Ok(aggregate(Fold::Sum, &vars, member, as_number(&vars[0].into()))),
            Operand::Either => Err(Unsupported("it compares a set of no known type")),
        }
    }

    fn extreme(&mut self, Extreme { among, is_greatest, of_integers }: Extreme, env: &LiveEnv) -> Lowered {
        let (vars, member) = self.tuples(among, env)?;
        let mut value = LiveNode::from(vars[0]);
        if of_integers && !self.makes_integer(&member, vars[0]) {
            // The set would keep a member that is no integer, so the term must fail on one.
            value = LiveNode::new(LiveOp::Builtin(Builtin::Whole), vec![value]);
        }
        Ok(aggregate(Fold::Extreme { is_greatest, is_checked: true }, &vars, member, value))
    }
}

struct Extreme {
    among: ExprId,
    is_greatest: bool,
    of_integers: bool,
}

/// Recognises `{ i: s | no j: s | i < j }` and `s - { i: s & Int | some j: s & Int | i < j }`, either way round.
fn as_extreme(spec: &TypedSpec, expr: ExprId) -> Option<Extreme> {
    let ExprKind::Binary(BinaryOp::Difference, among, beaten) = spec[expr].kind else {
        let (among, is_greatest) = rivalry(spec, expr, Quantifier::No)?;
        return Some(Extreme { among, is_greatest, of_integers: false });
    };
    let (domain, is_greatest) = rivalry(spec, beaten, Quantifier::Some)?;
    let ExprKind::Binary(BinaryOp::Intersection, set, integers) = spec[domain].kind else { return None };
    (are_alike(spec, set, among) && spec[integers].kind == ExprKind::Constant(Constant::Int))
        .then_some(Extreme { among, is_greatest, of_integers: true })
}

/// The `s` of `{ i: s | Q j: s | i < j }`, and whether it is `j` that is the greater.
fn rivalry(spec: &TypedSpec, expr: ExprId, wanted: Quantifier) -> Option<(ExprId, bool)> {
    let ExprKind::Comprehension { ref decls, body } = spec[expr].kind else { return None };
    let ExprKind::Quantified { quantifier, decls: ref rivals, body } = spec[body].kind else { return None };
    let (&[own], &[rival]) = (&decls[..], &rivals[..]) else { return None };
    if quantifier != wanted || rival.higher_order || !are_alike(spec, own.domain, rival.domain) {
        return None;
    }
    let name = |expr: ExprId| -> Option<VarId> {
        let set = if let ExprKind::SumOfSet(set) = spec[expr].kind { set } else { expr };
        if let ExprKind::Var(name) = spec[set].kind { Some(name) } else { None }
    };
    let (comparison, a, b) = match spec[body].kind {
        // This reads a member that is no integer as 0, so it needs the `& Int`.
        ExprKind::Compare(comparison, a, b) if wanted == Quantifier::Some => (comparison, a, b),
        ExprKind::Builtin(Builtin::Order(comparison), ref args) => (comparison, args[0], args[1]),
        _ => return None,
    };
    let ascending = match comparison {
        Comparison::Less => (name(a)?, name(b)?),
        Comparison::Greater => (name(b)?, name(a)?),
        _ => return None,
    };
    let is_greatest = ascending == (own.var, rival.var);
    (is_greatest || ascending == (rival.var, own.var)).then_some((own.domain, is_greatest))
}

fn are_alike(spec: &TypedSpec, a: ExprId, b: ExprId) -> bool {
    match (&spec[a].kind, &spec[b].kind) {
        (&ExprKind::Binary(op, a, b), &ExprKind::Binary(other, c, d)) => {
            op == other && embee_spec::with_stack(|| are_alike(spec, a, c) && are_alike(spec, b, d))
        }
        (a, b) => a == b,
    }
}
