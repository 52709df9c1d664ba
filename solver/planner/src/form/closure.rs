//! Lowers closures. The operand becomes a view, which is a closed query for the edges of a graph, and the
//! closure becomes one `Reach` literal over that view.
//!
//! The invariant is that a relation and its transpose give the same view, so that their graph is built once.
//!
//! Before: `b in a.^next`, `a in b.^~next` and `b in a.next.*next`. After: the same literal for all three.

use embee_spec::{BinaryOp, Constant, ExprId, ExprKind, Multiplicity, UnaryOp};

use super::lower::is_surely_finite;
use super::{
    Aggregate, Cardinality, Conjunction, Env, FormVar, Lowering, Node, Op, Origin, PathLength, close,
};

/// A relation as the edges of a graph.
#[derive(PartialEq)]
struct EdgeView {
    /// A closed aggregate of pairs.
    edges: Node,
    args: Vec<Node>,
    is_reversed: bool,
}

impl Lowering<'_> {
    /// The view of the pairs `vars` that satisfy `edge`. The end that the formula reads first is the source.
    fn view(&self, vars: Vec<FormVar>, edge: Node) -> EdgeView {
        let terms = vars.iter().map(|&var| Node::var(var)).collect();
        let mut all = self.prenex(Conjunction { vars, literals: vec![edge], terms });
        let closed = |all: &Conjunction| {
            close(&Node::aggregate(Aggregate::Tuples, &all.vars, &all.literals, &all.terms), false)
        };
        let rank = |term: &Node| term.as_var().map_or(u32::MAX, |var| var.id);
        let (as_written, _) = closed(&all);
        let is_reversed = rank(&as_written.args[2]) < rank(&as_written.args[1]);
        if is_reversed {
            all.terms.reverse();
        }
        let (edges, args) = closed(&all);
        EdgeView { edges, args, is_reversed }
    }

    fn view_of(&self, relation: ExprId, env: &Env) -> EdgeView {
        let (vars, pair) = self.columns(relation);
        self.view(vars, self.member(relation, env, &pair))
    }

    fn path(&self, view: &EdgeView, span: PathLength, from: &Node, to: &Node) -> Node {
        let ends = if view.is_reversed { [to.clone(), from.clone()] } else { [from.clone(), to.clone()] };
        self.reach(&view.edges, span, [&ends[..], &view.args].concat())
    }

    pub(super) fn in_closure(&self, relation: ExprId, env: &Env, is_reflexive: bool, pair: &[Node]) -> Node {
        let (relation, env) = &self.resolve(relation, env);
        let [from, to] = [&pair[0], &pair[1]];
        let is_identity =
            |expr| self.spec[self.resolve(expr, env).0].kind == ExprKind::Constant(Constant::Iden);
        match self.spec[*relation].kind {
            ExprKind::Unary(UnaryOp::Transpose, a) => {
                self.in_closure(a, env, is_reflexive, &[to.clone(), from.clone()])
            }
            ExprKind::Unary(op, a) => {
                self.in_closure(a, env, is_reflexive || op == UnaryOp::ReflexiveClosure, pair)
            }
            ExprKind::Binary(BinaryOp::Union, a, b) if is_identity(b) => self.in_closure(a, env, true, pair),
            ExprKind::Binary(BinaryOp::Union, a, b) if is_identity(a) => self.in_closure(b, env, true, pair),
            ExprKind::Constant(Constant::Iden) => self.member(*relation, env, pair),
            ExprKind::Constant(Constant::IntNext) => {
                let is_before = self.less(&self.as_int(from), &self.as_int(to));
                let ascends = self.and([self.is_int(from), self.is_int(to), is_before]);
                let has_empty_path =
                    self.and([Node::truth(is_reflexive), self.in_univ(from), self.is(from, to)]);
                self.or([has_empty_path, ascends])
            }
            _ => {
                let span = if is_reflexive { PathLength::AnyInUniv } else { PathLength::OneOrMore };
                self.path(&self.view_of(*relation, env), span, from, to)
            }
        }
    }

    /// Lowers `r.*r` and `*r.r` as `^r`, and `s.r.*r` as `s.^r`. As a join, the path would start at an inner
    /// variable, and no fold could serve it.
    pub(super) fn step_beside_closure(
        &self,
        a: ExprId,
        b: ExprId,
        env: &Env,
        tuple: &[Node],
    ) -> Option<Node> {
        if self.is_compact || self.arity(b) != 2 {
            return None;
        }
        let (a, home) = self.resolve(a, env);
        let (start, middle) = match self.spec[a].kind {
            ExprKind::Binary(BinaryOp::Join, start, middle)
                if self.arity(a) == 1 && self.arity(start) == 1 =>
            {
                (Some(start), middle)
            }
            _ if self.arity(a) == 2 => (None, a),
            _ => return None,
        };
        let [middle, last] = [self.resolve(middle, &home), self.resolve(b, env)];
        let starred = |(expr, _): &(ExprId, Env)| match self.spec[*expr].kind {
            ExprKind::Unary(UnaryOp::ReflexiveClosure, operand) => Some(operand),
            _ => None,
        };
        let (closed, closed_env, step) = match (starred(&middle), starred(&last)) {
            (Some(operand), None) => (operand, &middle.1, &last),
            (None, Some(operand)) => (operand, &last.1, &middle),
            _ => return None,
        };
        let view = self.view_of(closed, closed_env);
        // The closure of `next` or `iden` is known without its graph, which is infinite.
        if view != self.view_of(step.0, &step.1) || !is_surely_finite(&view.edges) || !self.meets_only_univ()
        {
            return None;
        }
        let Some(start) = start else {
            return Some(self.path(&view, PathLength::OneOrMore, &tuple[0], &tuple[1]));
        };
        let (vars, from) = self.columns(start);
        let path = self.path(&view, PathLength::OneOrMore, &from[0], &tuple[0]);
        Some(self.exists(vars, self.and([self.member(start, &home, &from), path])))
    }

    /// For `^r in ^s`, replaces `inner` by one step of `r`. That is enough, because `^s` is transitive.
    pub(super) fn generating_steps(&self, vars: &[FormVar], inner: &Node, outer: &Node) -> Node {
        let joins_columns = |path: &Node| {
            vars.len() == 2
                && path.args[..2].iter().all(|end| end.as_var().is_some_and(|var| vars.contains(&var)))
                && path.args[0] != path.args[1]
                && !path.args[2..].iter().any(|arg| arg.reads_any(vars))
        };
        let (Op::Reach(edges, PathLength::OneOrMore), Op::Reach(..)) = (&inner.op, &outer.op) else {
            return inner.clone();
        };
        if !joins_columns(inner) || !joins_columns(outer) {
            return inner.clone();
        }
        let mut step = Conjunction::of(edges);
        let ends = (step.terms.iter().zip(&inner.args)).map(|(term, end)| self.is(term, end));
        step.literals.extend(ends.collect::<Vec<_>>());
        let step = Node::aggregate(Aggregate::Exists, &step.vars, &step.literals, &[]);
        (edges.free.iter().zip(&inner.args[2..]))
            .fold(step, |step, (&param, arg)| step.with(&Node::var(param), arg))
    }

    /// The fact of `util/ordering`: `next` is one path from `first` through all the elements.
    pub(super) fn total_order(&self, elements: ExprId, first: ExprId, next: ExprId, env: &Env) -> Node {
        let [x, y] = [(); 2].map(|()| self.fresh(Cardinality::One, Origin::Expr(elements)));
        let [from, to] = [x, y].map(Node::var);
        let within = |set, term: &Node| self.member(set, env, std::slice::from_ref(term));
        let edge = self.member(next, env, &[from.clone(), to.clone()]);
        let view = self.view(vec![x, y], edge.clone());
        let none = |vars: &[FormVar], body| self.counted(Multiplicity::No, vars.to_vec(), body);
        let reached = self
            .exists(vec![x], self.and([within(first, &from), self.path(&view, PathLength::Any, &from, &to)]));
        let branches = self.not(&self.counted(Multiplicity::Lone, vec![y], edge.clone()));
        self.and([
            self.counted(Multiplicity::Lone, vec![x], within(first, &from)),
            none(&[x], self.and_not(&within(first, &from), &within(elements, &from))),
            none(&[x, y], self.and_not(&edge, &self.and([within(elements, &from), within(elements, &to)]))),
            none(&[x], self.and([within(elements, &from), branches])),
            none(&[x], self.path(&view, PathLength::OneOrMore, &from, &from)),
            none(&[y], self.and_not(&within(elements, &to), &reached)),
        ])
    }
}
