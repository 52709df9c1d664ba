//! Turns the formulas and integers of the IR into nodes. Calls and `let` are written out in place.
//!
//! Invariant: the result means what the constraint does in any state that meets three conditions. No tuple holds
//! a value outside `univ`. The tables that were functions still are. The columns that held only integers still
//! do. Nothing else is taken from a declaration, since a state may break any.
//!
//! For example, `all n: Node | n.key > 0` is violated if `∃n. Node(n) ∧ ¬(0 < key[n])`.

use std::rc::Rc;

use embee_spec::{
    Builtin, Comparison, Decl, ExprId, ExprKind, Multiplicity, Quantifier, Sort, TypedSpec, VarId, with_stack,
};

use super::build::*;
use super::{Fold, Fresh, LiveNode, LiveOp, LiveVar, LiveVars, TOO_LARGE, Unsupported, ValueClass};
use crate::store::TableStore;

const MAX_SIZE: u32 = 4000;
const MAX_VISITS: u32 = 50_000;
/// Later passes recurse over the nodes on the caller's own stack.
const MAX_DEPTH: u32 = 100;

pub const NO_RULE: Unsupported = Unsupported("an operator has no delta rule");

pub type Lowered<T = LiveNode> = Result<T, Unsupported>;

/// The formula that holds if the constraint does not.
pub fn violation(spec: &TypedSpec, store: &TableStore, fresh: &Fresh, constraint: ExprId) -> Lowered {
    Ok(not(&LiveLowering::new(spec, store, fresh).formula(constraint, &LiveEnv::default())?))
}

/// The formula with these terms for its free variables. The result is right even for values outside `univ`, as an
/// argument or an atom of another state may be.
pub fn open_formula(
    spec: &TypedSpec,
    store: &TableStore,
    fresh: &Fresh,
    formula: ExprId,
    terms: &[(VarId, LiveNode)],
) -> Lowered {
    let env = terms
        .iter()
        .fold(LiveEnv::default(), |env, (name, term)| env.with(*name, LiveMeaning::Term(term.clone())));
    LiveLowering { allows_strays: true, ..LiveLowering::new(spec, store, fresh) }.formula(formula, &env)
}

enum LiveMeaning {
    Term(LiveNode),
    /// A `let` or an argument, which is lowered where it is used.
    Name(ExprId, LiveEnv),
}

#[derive(Clone, Default)]
pub struct LiveEnv(Option<Rc<(VarId, LiveMeaning, LiveEnv)>>);

impl LiveEnv {
    fn with(&self, name: VarId, meaning: LiveMeaning) -> Self {
        Self(Some(Rc::new((name, meaning, self.clone()))))
    }

    fn find(&self, name: VarId) -> Lowered<&LiveMeaning> {
        let bindings = std::iter::successors(self.0.as_deref(), |(_, _, outer)| outer.0.as_deref());
        let mut meanings = bindings.filter(|(bound, ..)| *bound == name).map(|(_, meaning, _)| meaning);
        meanings.next().ok_or(Unsupported("it has a free variable"))
    }

    /// The term of a quantified variable.
    pub fn term(&self, name: VarId) -> Lowered {
        match self.find(name)? {
            LiveMeaning::Term(term) => Ok(term.clone()),
            LiveMeaning::Name(..) => unreachable!("names are resolved first"),
        }
    }
}

pub struct LiveLowering<'a> {
    pub spec: &'a TypedSpec,
    pub store: &'a TableStore,
    pub fresh: &'a Fresh,
    /// Whether a value may lie outside `univ`, so that a test of `univ` must really be made.
    pub allows_strays: bool,
    /// The variables in scope whose domains hold only integers.
    integers: Vec<LiveVar>,
    visits: u32,
    depth: u32,
}

impl<'a> LiveLowering<'a> {
    fn new(spec: &'a TypedSpec, store: &'a TableStore, fresh: &'a Fresh) -> Self {
        Self { spec, store, fresh, allows_strays: false, integers: Vec::new(), visits: 0, depth: 0 }
    }

    /// Runs `lower` on what the expression stands for, past names, `let` and calls.
    pub fn resolved<T>(
        &mut self,
        mut expr: ExprId,
        env: &LiveEnv,
        lower: impl FnOnce(&mut Self, ExprId, &LiveEnv) -> Lowered<T>,
    ) -> Lowered<T> {
        let mut env = env.clone();
        loop {
            self.visits += 1;
            if self.visits > MAX_VISITS || self.depth > MAX_DEPTH {
                return Err(TOO_LARGE);
            }
            (expr, env) = match self.spec[expr].kind {
                ExprKind::Var(name) => match env.find(name)? {
                    LiveMeaning::Name(value, home) => (*value, home.clone()),
                    LiveMeaning::Term(_) => break,
                },
                ExprKind::Let { var, value, body } => {
                    (body, env.with(var, LiveMeaning::Name(value, env.clone())))
                }
                ExprKind::Call { func, .. } if self.spec[func].is_recursive => {
                    return Err(Unsupported("it calls a recursive function"));
                }
                ExprKind::Call { func, ref args } => {
                    let params = self.spec[func].params.iter().zip(args);
                    let inner = params.fold(LiveEnv::default(), |inner, (param, &arg)| {
                        inner.with(param.decl.var, LiveMeaning::Name(arg, env.clone()))
                    });
                    (self.spec[func].body, inner)
                }
                ref kind if kind.is_temporal() => return Err(Unsupported("it is temporal")),
                _ => break,
            };
        }
        self.depth += 1;
        let lowered = with_stack(|| lower(self, expr, &env));
        self.depth -= 1;
        lowered
    }

    pub fn arity(&self, expr: ExprId) -> usize {
        if let Sort::Relation(arity) = self.spec[expr].sort { arity } else { 1 }
    }

    pub fn formula(&mut self, expr: ExprId, env: &LiveEnv) -> Lowered {
        self.resolved(expr, env, Self::formula_of_kind).and_then(bounded)
    }

    fn formula_of_kind(&mut self, expr: ExprId, env: &LiveEnv) -> Lowered {
        let spec = self.spec;
        Ok(match spec[expr].kind {
            ExprKind::Bool(holds) => truth(holds),
            ExprKind::Not(a) => not(&self.formula(a, env)?),
            ExprKind::And(ref operands) => and(self.formulas(operands, env)?),
            ExprKind::Or(ref operands) => or(self.formulas(operands, env)?),
            ExprKind::Implies(a, b) => or([not(&self.formula(a, env)?), self.formula(b, env)?]),
            ExprKind::Iff(a, b) => {
                let (a, b) = (self.formula(a, env)?, self.formula(b, env)?);
                not(&cases(&a, not(&b), b))
            }
            ExprKind::If { condition, then, otherwise } => {
                let condition = self.formula(condition, env)?;
                not(&cases(&condition, not(&self.formula(then, env)?), not(&self.formula(otherwise, env)?)))
            }
            ExprKind::Test(multiplicity, relation) => self.test(multiplicity, relation, env)?,
            ExprKind::In(a, b) => self.subset(a, b, env)?,
            ExprKind::Equal(a, b) => match (self.single(a, env)?, self.single(b, env)?) {
                (Some(a), Some(b)) => same(&a, &b),
                _ => and([self.subset(a, b, env)?, self.subset(b, a, env)?]),
            },
            ExprKind::Compare(comparison, a, b) => {
                compare(comparison, &self.integer(a, env)?, &self.integer(b, env)?)
            }
            ExprKind::Builtin(builtin, ref args) => match (builtin, self.operands(builtin, args, env)?) {
                (Builtin::Compare(comparison), args) => compare(comparison, &args[0], &args[1]),
                (Builtin::Order(comparison), args) if comparison != Comparison::Equal => {
                    compare(comparison, &args[0], &args[1])
                }
                (_, args) => is(&LiveNode::new(LiveOp::Builtin(builtin), args), &number(1)),
            },
            ExprKind::Quantified { quantifier, ref decls, body } => {
                let vars = self.fresh.vars(decls.len());
                let (domain, body) =
                    self.declared(decls, &nodes(&vars), env, |this, env| this.formula(body, env))?;
                match quantifier {
                    Quantifier::All => how_many(Multiplicity::No, &vars, and([domain, not(&body)])),
                    Quantifier::No => how_many(Multiplicity::No, &vars, and([domain, body])),
                    Quantifier::Some => how_many(Multiplicity::Some, &vars, and([domain, body])),
                    Quantifier::Lone => how_many(Multiplicity::Lone, &vars, and([domain, body])),
                    Quantifier::One => how_many(Multiplicity::One, &vars, and([domain, body])),
                }
            }
            ExprKind::TotalOrder { elements, first, next } => self.total_order(elements, first, next, env)?,
            _ => return Err(NO_RULE),
        })
    }

    fn formulas(&mut self, operands: &[ExprId], env: &LiveEnv) -> Lowered<Vec<LiveNode>> {
        operands.iter().map(|&operand| self.formula(operand, env)).collect()
    }

    /// That `terms` are in the domains of `decls`, and what `lower` gives with them so bound.
    pub fn declared(
        &mut self,
        decls: &[Decl],
        terms: &[LiveNode],
        env: &LiveEnv,
        lower: impl FnOnce(&mut Self, &LiveEnv) -> Lowered,
    ) -> Lowered<(LiveNode, LiveNode)> {
        let (mut env, mut domains, outer) = (env.clone(), Vec::new(), self.integers.len());
        for (decl, term) in decls.iter().zip(terms) {
            if decl.higher_order {
                return Err(Unsupported("it quantifies over sets"));
            }
            let domain = self.member(decl.domain, std::slice::from_ref(term), &env)?;
            self.integers.extend(term.as_var().filter(|&var| self.makes_integer(&domain, var)));
            domains.push(domain);
            env = env.with(decl.var, LiveMeaning::Term(term.clone()));
        }
        let body = lower(self, &env)?;
        self.integers.truncate(outer);
        Ok((and(domains), body))
    }

    /// Whether the formula holds, or the lookup has a value, only where `var` is an integer.
    pub fn makes_integer(&self, formula: &LiveNode, var: LiveVar) -> bool {
        let is_var = |term: &LiveNode| term.as_var() == Some(var);
        match (&formula.op, &formula.args[..]) {
            (LiveOp::And | LiveOp::Exists(_), args) => args.iter().any(|arg| self.makes_integer(arg, var)),
            (LiveOp::Or, args) => args.iter().all(|arg| self.makes_integer(arg, var)),
            (LiveOp::In(ValueClass::Integer), [term]) if is_var(term) => true,
            (LiveOp::In(_), [term]) => self.makes_integer(term, var),
            (LiveOp::Is, [a, b]) => is_var(a) && b.is_integer() || is_var(b) && a.is_integer(),
            (&(LiveOp::Row(table, _) | LiveOp::Lookup(table, _)), args) => {
                (0..).zip(args).any(|(column, arg)| is_var(arg) && self.store.holds_integers(table, column))
            }
            _ => false,
        }
    }

    /// Fresh variables for the columns of the relation, and that they are one of its tuples.
    pub fn tuples(&mut self, relation: ExprId, env: &LiveEnv) -> Lowered<(LiveVars, LiveNode)> {
        let vars = self.fresh.vars(self.arity(relation));
        let member = self.member(relation, &nodes(&vars), env)?;
        Ok((vars, member))
    }

    fn test(&mut self, multiplicity: Multiplicity, relation: ExprId, env: &LiveEnv) -> Lowered {
        let Some(term) = self.single(relation, env)? else {
            return self.tuples(relation, env).map(|(vars, member)| how_many(multiplicity, &vars, member));
        };
        Ok(match multiplicity {
            Multiplicity::No => not(&defined(&term)),
            Multiplicity::Some | Multiplicity::One => defined(&term),
            // A term that may have no value must still be worked out.
            Multiplicity::Lone if term.is_partial => or([defined(&term), not(&defined(&term))]),
            Multiplicity::Lone => truth(true),
        })
    }

    fn subset(&mut self, a: ExprId, b: ExprId, env: &LiveEnv) -> Lowered {
        if let Some(term) = self.single(a, env)? {
            return Ok(or([not(&defined(&term)), self.admits(b, &[term], env)?]));
        }
        let (vars, member) = self.tuples(a, env)?;
        Ok(not(&exists(&vars, and([member, not(&self.admits(b, &nodes(&vars), env)?)]))))
    }

    /// With one pair fewer than elements, a walk that never forks and meets them all uses every pair.
    fn total_order(&mut self, elements: ExprId, first: ExprId, next: ExprId, env: &LiveEnv) -> Lowered {
        let mut size = |relation| self.tuples(relation, env).map(|(vars, member)| count(&vars, member));
        let (size, starts, steps) = (size(elements)?, size(first)?, size(next)?);
        let (ends, edge) = self.tuples(next, env)?;
        let forks = exists(&ends[..1], less(&number(1), &count(&ends[1..], edge), false));
        let (ends, edge) = self.tuples(next, env)?;
        let ((start, is_start), (end, is_element)) = (self.tuples(first, env)?, self.tuples(elements, env)?);
        let closure = LiveOp::Closure { ends: [ends[0], ends[1]], is_reflexive: true };
        let is_met = exists(
            &start,
            and([is_start, LiveNode::new(closure, vec![edge, start[0].into(), end[0].into()])]),
        );
        Ok(and([
            is(&starts, &choice(&is(&size, &number(0)), &number(0), &number(1))),
            is(&arithmetic(embee_spec::ArithmeticOp::Add, &starts, &steps), &size),
            not(&forks),
            not(&exists(&end, cases(&is_element, not(&is_met), is_met))),
        ]))
    }

    pub fn integer(&mut self, expr: ExprId, env: &LiveEnv) -> Lowered {
        self.resolved(expr, env, Self::integer_of_kind).and_then(bounded)
    }

    fn integer_of_kind(&mut self, expr: ExprId, env: &LiveEnv) -> Lowered {
        let spec = self.spec;
        Ok(match spec[expr].kind {
            ExprKind::Number(ref number) => self.store.universe.integer(number).into(),
            ExprKind::Arithmetic(op, a, b) => arithmetic(op, &self.integer(a, env)?, &self.integer(b, env)?),
            ExprKind::If { condition, then, otherwise } => choice(
                &self.formula(condition, env)?,
                &self.integer(then, env)?,
                &self.integer(otherwise, env)?,
            ),
            ExprKind::Count(relation) => match self.single(relation, env)? {
                Some(term) => choice(&defined(&term), &number(1), &number(0)),
                None => self.tuples(relation, env).map(|(vars, member)| count(&vars, member))?,
            },
            ExprKind::SumOfSet(set) => match self.single(set, env)? {
                Some(term) if term.as_var().is_some_and(|var| self.integers.contains(&var)) => term,
                Some(term) => as_int(&term),
                None => {
                    let (vars, member) = self.tuples(set, env)?;
                    aggregate(Fold::Sum, &vars, member, as_int(&vars[0].into()))
                }
            },
            ExprKind::Sum { ref decls, body } => {
                let vars = self.fresh.vars(decls.len());
                let (domain, summand) =
                    self.declared(decls, &nodes(&vars), env, |this, env| this.integer(body, env))?;
                aggregate(Fold::Sum, &vars, domain, summand)
            }
            _ => return Err(NO_RULE),
        })
    }
}

pub fn bounded(node: LiveNode) -> Lowered {
    if node.size <= MAX_SIZE { Ok(node) } else { Err(TOO_LARGE) }
}

fn compare(comparison: Comparison, a: &LiveNode, b: &LiveNode) -> LiveNode {
    match comparison {
        Comparison::Equal => is(a, b),
        Comparison::Less => less(a, b, false),
        Comparison::LessOrEqual => less(a, b, true),
        Comparison::Greater => less(b, a, false),
        Comparison::GreaterOrEqual => less(b, a, true),
    }
}

fn how_many(multiplicity: Multiplicity, vars: &[LiveVar], body: LiveNode) -> LiveNode {
    match multiplicity {
        Multiplicity::No => not(&exists(vars, body)),
        Multiplicity::Some => exists(vars, body),
        Multiplicity::Lone => less(&count(vars, body), &number(1), true),
        Multiplicity::One => is(&count(vars, body), &number(1)),
    }
}
