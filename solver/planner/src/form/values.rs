//! Lowers decimals, instants and the functions of strings.
//!
//! The invariant is that their `<` and their sums become the same `Less` and `Sum` as those of integers, so
//! every rule that groups, sorts or keeps the best row serves them too. Any other function is one opaque
//! term, which can still be the key of an index.
//!
//! Before: `a.sent < b.sent`, of two instants. After: `one a.sent and one b.sent and a.sent < b.sent`.

use embee_spec::{ArithmeticOp, Builtin, Comparison, Decl, ExprId, ExprKind, Kind, Operand};
use embee_state::StateValue;

use super::{Aggregate, Cardinality, Env, FormBuilder, Lowering, Node, Op, Origin};
use crate::shape::Measurement;

impl FormBuilder<'_> {
    /// The term as a function reads it, with no conversion where none is needed.
    pub fn operand(&self, operand: Operand, site: Origin, term: &Node) -> Node {
        match (operand, &term.op, &term.args[..]) {
            _ if term.is_number() => term.clone(),
            (Operand::Single, ..) if term.cardinality() != Cardinality::Set => term.clone(),
            (Operand::Either, ..) if term.cardinality() == Cardinality::One => term.clone(),
            (Operand::Number, &Op::Value(StateValue::EMPTY), _) => Node::number(0),
            (Operand::Number, Op::If, [condition, a, b]) if b.as_value().is_some() => {
                self.choice(condition, &self.operand(operand, site, a), &self.operand(operand, site, b))
            }
            _ => Node::new(Op::Operand(operand, site), vec![term.clone()]),
        }
    }

    /// Whether the term is in `Decimal`, or in `Instant`.
    pub fn in_kind(&self, kind: Kind, term: &Node) -> Node {
        match term.op {
            Op::Lookup(source) if self.measures(Measurement::InKind(source, term.args.len() as u8, kind)) => {
                self.defined(term)
            }
            _ => Node::new(Op::InKind(kind), vec![term.clone()]),
        }
    }
}

impl Lowering<'_> {
    /// The value of a built-in function. That of a predicate is 1 or 0.
    pub(super) fn builtin(&self, site: ExprId, builtin: Builtin, args: &[ExprId], env: &Env) -> Node {
        let mut operands = self.operands(site, builtin, args, env);
        match (builtin, &operands[..]) {
            (Builtin::Sum, _) => operands.remove(0),
            // A duration such as `days[2]` is worked out once, and not for each row.
            (Builtin::Multiply, [a, b]) if self.is_exact() && a.as_small().and(b.as_small()).is_some() => {
                self.arithmetic(ArithmeticOp::Multiply, Origin::Expr(site), a, b)
            }
            _ => Node::new(Op::Builtin(builtin, Origin::Expr(site)), operands),
        }
    }

    pub(super) fn builtin_formula(&self, site: ExprId, builtin: Builtin, args: &[ExprId], env: &Env) -> Node {
        let compared = |comparison: Comparison| {
            let sides = self.operands(site, builtin, args, env);
            let has_value =
                |side: &Node| if side.is_number() { Node::truth(true) } else { self.defined(side) };
            self.and([
                has_value(&sides[0]),
                has_value(&sides[1]),
                self.compare(comparison, &sides[0], &sides[1]),
            ])
        };
        match builtin {
            Builtin::Compare(comparison) => compared(comparison),
            Builtin::Order(comparison) if !self.meets_incomparables => compared(comparison),
            _ => Node::new(Op::Truth, vec![self.builtin(site, builtin, args, env)]),
        }
    }

    fn operands(&self, site: ExprId, builtin: Builtin, args: &[ExprId], env: &Env) -> Vec<Node> {
        let read = |(&arg, &operand): (&ExprId, &Operand)| match operand {
            Operand::Number => self.total(site, arg, env),
            _ => self.operand(operand, Origin::Expr(site), &self.term(arg, env)),
        };
        args.iter().zip(builtin.operands()).map(read).collect()
    }

    pub(super) fn decimal_sum(&self, decls: &[Decl], body: ExprId, env: &Env) -> Node {
        let (vars, domains, inner) = self.declare(decls, env);
        let terms = vars.iter().map(|&var| Node::var(var)).chain([self.total(body, body, &inner)]).collect();
        self.aggregate(Aggregate::Sum { is_whole: false }, vars, self.and(domains), terms)
    }

    /// The sum of the numbers in a set.
    fn total(&self, site: ExprId, set: ExprId, env: &Env) -> Node {
        let number = |term: &Node| self.operand(Operand::Number, Origin::Expr(site), term);
        self.visit(
            || Node::number(0),
            || {
                let (set, env) = &self.resolve(set, env);
                match self.spec[*set].kind {
                    ExprKind::Var(_)
                    | ExprKind::Call { .. }
                    | ExprKind::Singleton(_)
                    | ExprKind::Builtin(..)
                    | ExprKind::Literal(_)
                    | ExprKind::Sum { .. } => number(&self.term(*set, env)),
                    ExprKind::If { condition, then, otherwise } => self.choice(
                        &self.formula(condition, env),
                        &self.total(site, then, env),
                        &self.total(site, otherwise, env),
                    ),
                    _ => {
                        let (vars, member) = self.columns(*set);
                        let terms = vec![member[0].clone(), number(&member[0])];
                        self.aggregate(
                            Aggregate::Sum { is_whole: false },
                            vars,
                            self.member(*set, env, &member),
                            terms,
                        )
                    }
                }
            },
        )
    }
}
