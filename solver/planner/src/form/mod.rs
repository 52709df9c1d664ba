//! The normal form, in which every expression is made of nested aggregates over conjunctions of literals.
//!
//! Nodes are made through a [`FormBuilder`], whose constructors simplify. A substitution calls the same
//! constructors again, so each rewrite is written once. The invariant is that a node means what its
//! expression does, in every state that repeats the measurements which were taken while it was built.
//!
//! Before: `all n: Node | n.kids in Node`.
//! After: `not some{n, k | n in Node and n->k in kids and not k in Node}`.

mod close;
mod closure;
mod connectives;
mod extremes;
mod lower;
mod member;
mod nesting;
mod node;
mod quantify;
mod refine;
mod terms;
mod values;

use std::cell::Cell;

use embee_spec::{ArithmeticOp, ExprId, TypedSpec};
use embee_state::Integers;

pub use close::close;
pub use lower::{Env, Lowering};
pub use node::{
    Aggregate, Cardinality, DeferredConstant, FormVar, FormVars, Node, Op, Origin, PathLength, Unknowable,
};
pub use quantify::{Conjunction, components};

use crate::shape::ShapeRecord;
use crate::{PlannerOptions, Rule};

/// Variables below this are the canonical ones of closed nodes.
const FIRST_FRESH_VAR: u32 = 1 << 24;

/// Builds nodes, simplifying as it goes.
pub struct FormBuilder<'a> {
    pub spec: &'a TypedSpec,
    pub options: PlannerOptions,
    pub integers: Integers,
    pub shape: ShapeRecord<'a>,
    /// A bound variable holds a value outside `univ`, such as an atom of another step.
    binds_outside_univ: bool,
    /// Two values without an order have met under `<`, so each such comparison must test its own operands.
    pub meets_incomparables: bool,
    next_var: Cell<u32>,
    /// Once inlining has grown too large, the functions of the same program do not try it.
    inlines: Cell<bool>,
}

impl<'a> FormBuilder<'a> {
    pub fn new(
        spec: &'a TypedSpec,
        options: PlannerOptions,
        integers: Integers,
        shape: ShapeRecord<'a>,
        binds_outside_univ: bool,
    ) -> Self {
        Self {
            spec,
            options,
            integers,
            shape,
            binds_outside_univ,
            meets_incomparables: false,
            next_var: Cell::new(FIRST_FRESH_VAR),
            inlines: Cell::new(options.uses(Rule::Inline)),
        }
    }

    pub fn fresh(&self, cardinality: Cardinality, origin: Origin) -> FormVar {
        FormVar { id: self.next_var.replace(self.next_var.get() + 1), cardinality, origin }
    }

    pub fn uses(&self, rule: Rule) -> bool {
        self.options.uses(rule)
    }

    pub fn is_exact(&self) -> bool {
        self.integers == Integers::Exact
    }

    /// A formula without a value, which may differ for each value of `operands`.
    pub fn unknown(&self, reason: Unknowable, site: ExprId, operands: Vec<Node>) -> Node {
        let number = self.fresh(Cardinality::One, Origin::Planner).id;
        Node::new(Op::Unknown(reason, Origin::Expr(site), number), operands)
    }

    /// As [`Self::unknown`], for a term.
    pub fn unknown_term(&self, reason: Unknowable, site: ExprId, operands: Vec<Node>) -> Node {
        // A choice between constants could be simplified away. Adding 0 hides it from those rules.
        let stops =
            Node::new(Op::If, vec![self.unknown(reason, site, operands), Node::number(1), Node::number(0)]);
        Node::new(Op::Arithmetic(ArithmeticOp::Add, Origin::Planner), vec![stops, Node::number(0)])
    }

    /// The node of this operator, simplified.
    pub fn make(&self, op: &Op, mut args: Vec<Node>) -> Node {
        match (op, &args[..]) {
            (Op::And, _) => self.and(args),
            (Op::Or, _) => self.or(args),
            (Op::Not, [a]) => self.not(a),
            (Op::Iff, [a, b]) => self.iff(a, b),
            (Op::Defined, [a]) => self.defined(a),
            (Op::Is, [a, b]) => self.is(a, b),
            (Op::Equal, [a, b]) => self.equal(a, b),
            (Op::Less, [a, b]) => self.less(a, b),
            (Op::IsInt, [a]) => self.is_int(a),
            (Op::InKind(kind), [a]) => self.in_kind(*kind, a),
            (Op::InUniv, [a]) => self.in_univ(a),
            (Op::Stored(source), _) => self.stored(*source, args),
            (Op::Member, [set, tuple @ ..]) => self.member_of_value(set, tuple),
            (Op::Reach(view, span), _) => self.reach(view, *span, args),
            (Op::AsInt, [a]) => self.as_int(a),
            (Op::Arithmetic(op, site), [a, b]) => self.arithmetic(*op, *site, a, b),
            (Op::Operand(operand, site), [a]) => self.operand(*operand, *site, a),
            (Op::If, [condition, a, b]) => self.choice(condition, a, b),
            (Op::Aggregate(kind, vars), _) => {
                let body = args.remove(0);
                self.aggregate(*kind, vars.to_vec(), body, args)
            }
            _ => Node::new(op.clone(), args),
        }
    }

    /// `node` with `term` in place of `var`, simplified again.
    pub fn substitute(&self, node: &Node, var: FormVar, term: &Node) -> Node {
        self.replace(node, &Node::var(var), term)
    }

    /// `node` with `new` in place of each occurrence of `old`, simplified again.
    pub fn replace(&self, node: &Node, old: &Node, new: &Node) -> Node {
        node.rewrite(old, new, &|op, args| self.make(op, args))
    }
}
