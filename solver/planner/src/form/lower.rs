//! Lowers the formulas and integers of a specification to the normal form. `member.rs` lowers relations.
//!
//! Calls and `let` are inlined, so that the rules see through them. The invariant is that the work is
//! bounded: an attempt that grows too large is dropped whole, and is made again without inlining.
//!
//! Before: `all n: Node | lone n.kids`. After: `not some{n | n in Node and 1 < count{k | n->k in kids}}`.

use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;

use embee_spec::{
    Comparison, Decl, ExprId, ExprKind, FuncId, Multiplicity, Quantifier, Sort, VarId, with_stack,
};
use embee_state::Integers;
use foldhash::HashSet;

use super::{Aggregate, Cardinality, DeferredConstant, FormBuilder, FormVar, Node, Op, Origin, Unknowable};

/// Inlining can grow a specification exponentially. It is given up when the sizes of all the nodes made
/// add up to this much, and some more for each expression of the specification.
const MAX_WORK: usize = 100_000;
const MAX_WORK_PER_EXPR: usize = 50;
/// Without inlining there is nothing else to try, so it may take this many times more.
const COMPACT_FACTOR: usize = 100;

/// What the variables in scope stand for.
#[derive(Clone, Default)]
pub struct Env(Option<Rc<(VarId, VarMeaning, Env)>>);

pub(super) enum VarMeaning {
    Term(Node),
    Expr(ExprId, Env),
}

impl Env {
    /// A formula's value is 1 or 0.
    #[must_use]
    pub fn with(&self, var: VarId, term: Node) -> Self {
        Self(Some(Rc::new((var, VarMeaning::Term(term), self.clone()))))
    }

    fn with_expr(&self, var: VarId, expr: ExprId, home: &Self) -> Self {
        Self(Some(Rc::new((var, VarMeaning::Expr(expr, home.clone()), self.clone()))))
    }

    /// Every term that an expression in this scope can read.
    pub(super) fn terms(&self) -> Vec<Node> {
        let (mut terms, mut waiting, mut seen) = (Vec::new(), vec![self], HashSet::default());
        while let Some(env) = waiting.pop() {
            let Some(link) = env.0.as_ref().filter(|link| seen.insert(Rc::as_ptr(link))) else { continue };
            match &link.1 {
                VarMeaning::Term(term) => terms.push(term.clone()),
                VarMeaning::Expr(_, home) => waiting.push(home),
            }
            waiting.push(&link.2);
        }
        terms
    }

    pub(super) fn meaning(&self, var: VarId) -> Option<&VarMeaning> {
        let mut links = std::iter::successors(self.0.as_deref(), |(_, _, outer)| outer.0.as_deref());
        links.find(|(name, ..)| *name == var).map(|(_, meaning, _)| meaning)
    }
}

/// One attempt at lowering.
pub struct Lowering<'a> {
    builder: &'a FormBuilder<'a>,
    /// This attempt inlines nothing. Calls stay calls, and a `let` is evaluated before its body.
    pub(super) is_compact: bool,
    work_left: Cell<usize>,
}

impl<'a> Deref for Lowering<'a> {
    type Target = FormBuilder<'a>;

    fn deref(&self) -> &FormBuilder<'a> {
        self.builder
    }
}

impl<'a> Lowering<'a> {
    /// What `lower` makes with inlining, or else without; `None` if even that is too large.
    pub fn attempt(builder: &'a FormBuilder<'a>, lower: impl Fn(&Self) -> Node) -> Option<Node> {
        let within = |work: usize, is_compact: bool| {
            let lowering = Self { builder, is_compact, work_left: Cell::new(work) };
            let node = lower(&lowering);
            (lowering.work_left.get() > 0).then(|| builder.refine(&node))
        };
        let work = MAX_WORK + MAX_WORK_PER_EXPR * builder.spec.exprs.len();
        if builder.inlines.get()
            && let Some(inlined) = within(work, false)
        {
            return Some(inlined);
        }
        builder.inlines.set(false);
        within(work * COMPACT_FACTOR, true)
    }

    /// Counts the work of one node, and gives `nothing` at once when the attempt has failed.
    pub(super) fn visit(&self, nothing: fn() -> Node, lower: impl FnOnce() -> Node) -> Node {
        if self.work_left.get() == 0 {
            return nothing();
        }
        let node = with_stack(lower);
        self.work_left.set(self.work_left.get().saturating_sub(node.size as usize));
        if self.work_left.get() == 0 { nothing() } else { node }
    }

    /// Looks through variables, `let` and calls, as far as they are inlined.
    pub(super) fn resolve(&self, mut expr: ExprId, env: &Env) -> (ExprId, Env) {
        let mut env = env.clone();
        loop {
            (expr, env) = match &self.spec[expr].kind {
                ExprKind::Var(var) => match env.meaning(*var) {
                    Some(VarMeaning::Expr(value, home)) => (*value, home.clone()),
                    _ => return (expr, env),
                },
                ExprKind::Let { var, value, body } if !self.is_compact => {
                    (*body, env.with_expr(*var, *value, &env))
                }
                ExprKind::Call { func, args } if !self.is_compact && !self.spec[*func].is_recursive => {
                    let params = self.spec[*func].params.iter().zip(args);
                    let bind = |inner: Env, (param, &arg): (&embee_spec::Param, _)| {
                        inner.with_expr(param.decl.var, arg, &env)
                    };
                    (self.spec[*func].body, params.fold(Env::default(), bind))
                }
                _ => return (expr, env),
            };
        }
    }

    /// The value of an expression of any sort, as one term.
    pub fn term(&self, expr: ExprId, env: &Env) -> Node {
        self.visit(Node::empty, || {
            let (expr, env) = &self.resolve(expr, env);
            match (&self.spec[*expr].kind, self.spec[*expr].sort) {
                (ExprKind::Var(var), _) => match env.meaning(*var) {
                    Some(VarMeaning::Term(term)) => term.clone(),
                    _ => self.unknown_term(Unknowable::Unbound, *expr, Vec::new()),
                },
                (ExprKind::Call { func, args }, _) => self.call(*func, args, *expr, env),
                (_, Sort::Formula) => {
                    self.choice(&self.formula(*expr, env), &Node::number(1), &Node::number(0))
                }
                (&ExprKind::If { condition, then, otherwise }, _) => self.choice(
                    &self.formula(condition, env),
                    &self.term(then, env),
                    &self.term(otherwise, env),
                ),
                (_, Sort::Int) => self.number(*expr, env),
                (ExprKind::Builtin(builtin, args), _) => self.builtin(*expr, *builtin, args, env),
                (ExprKind::Literal(literal), _) => {
                    Node::new(Op::Literal(DeferredConstant::Written(literal.clone())), Vec::new())
                }
                (ExprKind::Sum { decls, body }, _) => self.decimal_sum(decls, *body, env),
                (&ExprKind::Singleton(number), _) if self.has_integers() => self.term(number, env),
                (_, Sort::Relation(_)) => self.over_tuples(Aggregate::Tuples, *expr, env),
            }
        })
    }

    pub(super) fn has_integers(&self) -> bool {
        !matches!(self.integers, Integers::Wrapping { bit_width: 0, .. })
    }

    fn call(&self, func: FuncId, args: &[ExprId], site: ExprId, env: &Env) -> Node {
        Node::new(Op::Call(func, Origin::Expr(site)), args.iter().map(|&arg| self.term(arg, env)).collect())
    }

    /// For a `let` that is not inlined: a variable, the literal that sets it, and the body's scope.
    pub(super) fn strict_let(&self, var: VarId, value: ExprId, env: &Env) -> (FormVar, Node, Env) {
        let value = self.term(value, env);
        let holder = self.fresh(Cardinality::Set, Origin::Declared(var));
        (holder, Node::new(Op::Equal, vec![value, Node::var(holder)]), env.with(var, Node::var(holder)))
    }

    fn number(&self, expr: ExprId, env: &Env) -> Node {
        let sum = |vars: Vec<FormVar>, body, addend| {
            let terms = vars.iter().map(|&var| Node::var(var)).chain([addend]).collect();
            self.aggregate(Aggregate::Sum { is_whole: true }, vars, body, terms)
        };
        let operand = |expr| self.as_int(&self.term(expr, env));
        self.as_int(&match self.spec[expr].kind {
            ExprKind::Number(ref number) => self.integer(number),
            ExprKind::Arithmetic(op, a, b) => {
                self.arithmetic(op, Origin::Expr(expr), &operand(a), &operand(b))
            }
            ExprKind::Count(set) => self.over_tuples(Aggregate::Count { cap: None }, set, env),
            ExprKind::SumOfSet(set) => self.sum_of_set(set, env),
            ExprKind::Sum { ref decls, body } => {
                let (vars, domains, inner) = self.declare(decls, env);
                sum(vars, self.and(domains), self.as_int(&self.term(body, &inner)))
            }
            ExprKind::Let { var, value, body } => {
                let (holder, setting, inner) = self.strict_let(var, value, env);
                sum(vec![holder], setting, self.as_int(&self.term(body, &inner)))
            }
            _ => self.unknown_term(Unknowable::Temporal, expr, env.terms()),
        })
    }

    fn sum_of_set(&self, set: ExprId, env: &Env) -> Node {
        self.visit(
            || Node::number(0),
            || {
                let (set, env) = &self.resolve(set, env);
                match self.spec[*set].kind {
                    ExprKind::Var(_)
                    | ExprKind::Call { .. }
                    | ExprKind::Singleton(_)
                    | ExprKind::Builtin(..) => self.as_int(&self.term(*set, env)),
                    ExprKind::If { condition, then, otherwise } => self.choice(
                        &self.formula(condition, env),
                        &self.sum_of_set(then, env),
                        &self.sum_of_set(otherwise, env),
                    ),
                    _ => {
                        let (vars, member) = self.columns(*set);
                        let terms = vec![member[0].clone(), self.as_int(&member[0])];
                        self.aggregate(
                            Aggregate::Sum { is_whole: true },
                            vars,
                            self.member(*set, env, &member),
                            terms,
                        )
                    }
                }
            },
        )
    }

    /// A fresh variable for each column of the relation.
    pub fn columns(&self, relation: ExprId) -> (Vec<FormVar>, Vec<Node>) {
        let vars: Vec<_> =
            (0..self.arity(relation)).map(|_| self.fresh(Cardinality::One, Origin::Expr(relation))).collect();
        let tuple = vars.iter().map(|&var| Node::var(var)).collect();
        (vars, tuple)
    }

    pub(super) fn arity(&self, relation: ExprId) -> usize {
        if let Sort::Relation(arity) = self.spec[relation].sort { arity } else { 1 }
    }

    fn over_tuples(&self, kind: Aggregate, relation: ExprId, env: &Env) -> Node {
        let (vars, tuple) = self.columns(relation);
        self.aggregate(kind, vars, self.member(relation, env, &tuple), tuple)
    }

    /// Variables for first-order declarations, the literals that bound them, and the body's scope.
    pub fn declare(&self, decls: &[Decl], env: &Env) -> (Vec<FormVar>, Vec<Node>, Env) {
        let (mut vars, mut domains, mut env) = (Vec::new(), Vec::new(), env.clone());
        for decl in decls {
            let var = self.fresh(Cardinality::One, Origin::Declared(decl.var));
            domains.push(self.member(decl.domain, &env, &[Node::var(var)]));
            env = env.with(decl.var, Node::var(var));
            vars.push(var);
        }
        (vars, domains, env)
    }

    pub fn formula(&self, expr: ExprId, env: &Env) -> Node {
        self.visit(
            || Node::truth(false),
            || {
                let (expr, env) = self.resolve(expr, env);
                self.resolved_formula(expr, &env)
            },
        )
    }

    fn resolved_formula(&self, expr: ExprId, env: &Env) -> Node {
        let formula = |expr| self.formula(expr, env);
        match self.spec[expr].kind {
            ExprKind::Bool(truth) => Node::truth(truth),
            ExprKind::Not(a) => self.not(&formula(a)),
            ExprKind::And(ref operands) => self.and(operands.iter().copied().map(formula)),
            ExprKind::Or(ref operands) => self.or(operands.iter().copied().map(formula)),
            ExprKind::Implies(a, b) => self.or([self.not(&formula(a)), formula(b)]),
            ExprKind::Iff(a, b) => self.iff(&formula(a), &formula(b)),
            ExprKind::If { condition, then, otherwise } => {
                self.conditional(&formula(condition), formula(then), formula(otherwise))
            }
            ExprKind::Var(_) | ExprKind::Call { .. } => Node::new(Op::Truth, vec![self.term(expr, env)]),
            ExprKind::Let { var, value, body } => {
                let (holder, setting, inner) = self.strict_let(var, value, env);
                self.exists(vec![holder], self.and([setting, self.formula(body, &inner)]))
            }
            ExprKind::Test(multiplicity, relation) => {
                let (vars, tuple) = self.columns(relation);
                self.counted(multiplicity, vars, self.member(relation, env, &tuple))
            }
            ExprKind::In(a, b) => self.subset(a, b, env),
            ExprKind::Equal(a, b) => self.same_tuples(a, b, env),
            ExprKind::Compare(comparison, a, b) => {
                self.compare(comparison, &self.as_int(&self.term(a, env)), &self.as_int(&self.term(b, env)))
            }
            ExprKind::Builtin(builtin, ref args) => self.builtin_formula(expr, builtin, args, env),
            ExprKind::Quantified { quantifier, ref decls, body } => {
                self.quantified(expr, quantifier, decls, body, env)
            }
            ExprKind::TotalOrder { elements, first, next } => self.total_order(elements, first, next, env),
            _ => self.unknown(Unknowable::Temporal, expr, env.terms()),
        }
    }

    pub(super) fn conditional(&self, condition: &Node, then: Node, otherwise: Node) -> Node {
        if !self.is_compact {
            return self.either(condition, then, otherwise);
        }
        let bit = |formula| self.choice(&formula, &Node::number(1), &Node::number(0));
        Node::new(Op::Truth, vec![self.choice(condition, &bit(then), &bit(otherwise))])
    }

    pub(super) fn compare(&self, comparison: Comparison, a: &Node, b: &Node) -> Node {
        match comparison {
            Comparison::Equal => self.is(a, b),
            Comparison::Less => self.less(a, b),
            Comparison::Greater => self.less(b, a),
            Comparison::LessOrEqual => self.at_most(a, b),
            Comparison::GreaterOrEqual => self.at_most(b, a),
        }
    }

    pub(super) fn counted(&self, multiplicity: Multiplicity, vars: Vec<FormVar>, body: Node) -> Node {
        let count = |vars: Vec<FormVar>, body| {
            let terms = vars.iter().map(|&var| Node::var(var)).collect();
            self.aggregate(Aggregate::Count { cap: None }, vars, body, terms)
        };
        match multiplicity {
            Multiplicity::Some => self.exists(vars, body),
            Multiplicity::No => self.not(&self.exists(vars, body)),
            Multiplicity::Lone => self.at_most(&count(vars, body), &Node::number(1)),
            Multiplicity::One => self.is(&count(vars, body), &Node::number(1)),
        }
    }

    fn quantified(
        &self,
        site: ExprId,
        quantifier: Quantifier,
        decls: &[Decl],
        body: ExprId,
        env: &Env,
    ) -> Node {
        let first_order = decls.iter().take_while(|decl| !decl.higher_order).count();
        let (vars, mut literals, inner) = self.declare(&decls[..first_order], env);
        literals.push(match quantifier {
            _ if first_order < decls.len() => self.unknown(Unknowable::HigherOrder, site, inner.terms()),
            Quantifier::All => self.not(&self.formula(body, &inner)),
            _ => self.formula(body, &inner),
        });
        let multiplicity = match quantifier {
            Quantifier::All | Quantifier::No => Multiplicity::No,
            Quantifier::Some => Multiplicity::Some,
            // The values of a variable over sets cannot be counted here. So the count is known only if it is 0.
            Quantifier::Lone | Quantifier::One if first_order < decls.len() => {
                let is_settled = self.not(&self.exists(vars, self.and(literals)));
                return if quantifier == Quantifier::Lone { is_settled } else { self.not(&is_settled) };
            }
            Quantifier::Lone => Multiplicity::Lone,
            Quantifier::One => Multiplicity::One,
        };
        self.counted(multiplicity, vars, self.and(literals))
    }

    fn subset(&self, a: ExprId, b: ExprId, env: &Env) -> Node {
        let (vars, tuple) = self.columns(a);
        let outer = self.member(b, env, &tuple);
        let inner = self.member(a, env, &tuple);
        self.included(&vars, &inner, &outer)
    }

    /// Whether every row of `vars` that satisfies `inner` satisfies `outer`.
    pub(super) fn included(&self, vars: &[FormVar], inner: &Node, outer: &Node) -> Node {
        let inner = self.generating_steps(vars, inner, outer);
        self.not(&self.exists(vars.to_vec(), self.and_not(&inner, outer)))
    }

    fn same_tuples(&self, a: ExprId, b: ExprId, env: &Env) -> Node {
        if self.is_compact {
            return self.equal(&self.term(a, env), &self.term(b, env));
        }
        let (vars, tuple) = self.columns(a);
        let sides = [a, b].map(|side| self.member(side, env, &tuple));
        let [left, right] = [(a, &sides[0]), (b, &sides[1])].map(|(side, member)| {
            let (side, env) = self.resolve(side, env);
            match self.spec[side].kind {
                ExprKind::Var(_) | ExprKind::Call { .. } | ExprKind::If { .. } | ExprKind::Builtin(..) => {
                    self.term(side, &env)
                }
                _ => self.aggregate(Aggregate::Tuples, vars.clone(), member.clone(), tuple.clone()),
            }
        });
        let has_own_variable = |a: &Node, b: &Node| a.free.iter().any(|&var| !b.reads(var));
        // In `a.tags = b.tags` the sets are compared whole, so that an index can find each `b` by its set.
        let are_keys = has_own_variable(&left, &right)
            && has_own_variable(&right, &left)
            && sides.iter().all(is_surely_finite);
        let is_at_hand = |term: &Node| term.cardinality() != Cardinality::Set || !term.has_aggregate;
        if are_keys || (is_at_hand(&left) && is_at_hand(&right)) {
            return self.equal(&left, &right);
        }
        self.and([self.included(&vars, &sides[0], &sides[1]), self.included(&vars, &sides[1], &sides[0])])
    }
}

/// Whether the formula plainly has finitely many solutions: it ranges over none of `Int`, `univ` and their like.
pub(super) fn is_surely_finite(formula: &Node) -> bool {
    !matches!(formula.op, Op::IsInt | Op::InKind(_) | Op::InUniv)
        && !matches!(formula.op, Op::Reach(_, super::PathLength::AnyInUniv) if formula.free.len() > 2)
        && with_stack(|| formula.args.iter().all(is_surely_finite))
}
