//! The terms and formulas of the normal form, as immutable trees that compare by structure.
//!
//! A term's value is one word: a value, empty, or the handle of an interned set. A variable has no domain
//! of its own, and only the literals that read it restrict it. The invariant is that a node's free
//! variables, size, flags and hash are worked out from its operands when it is made, and never change.
//!
//! Before: `n.next = m`. After: `Is(Lookup(next)(Var(n)), Var(m))`, whose free variables are `n` and `m`.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use embee_spec::{ArithmeticOp, Builtin, ExprId, FuncId, Kind, Operand, VarId, with_stack};
use embee_state::StateValue;
use foldhash::quality::FixedState;
use num_bigint::BigInt;
use smallvec::SmallVec;

use crate::stored::StoredPart;

/// How many values a term can have. Each variant includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cardinality {
    One,
    Lone,
    Set,
}

/// Where a variable or an operator comes from. It is for messages only, so all origins are equal.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    Declared(VarId),
    Expr(ExprId),
    Planner,
}

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Origin {}

impl Hash for Origin {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FormVar {
    pub id: u32,
    pub cardinality: Cardinality,
    pub origin: Origin,
}

/// In ascending order of id.
pub type FormVars = SmallVec<[FormVar; 4]>;

/// A constant that only a state's universe can turn into a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DeferredConstant {
    Big(BigInt),
    Text(String),
    Written(embee_spec::Literal),
}

/// What to make of the distinct tuples of an aggregate's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aggregate {
    /// Whether there is a row. This one is a formula, and has no terms.
    Exists,
    /// Their number, or the cap if that is less.
    Count { cap: Option<u32> },
    /// The sum of the last term, which the others determine. That is an integer if `is_whole`.
    Sum { is_whole: bool },
    /// Their set.
    Tuples,
    /// The first few that are found.
    First,
    /// If `greatest` is given, the maximum or the minimum of the first term, or empty if there is no row.
    /// If `two`, it also keeps a second row, which differs from the first in the last term.
    Summary { greatest: Option<bool>, two: bool },
}

impl Aggregate {
    pub fn of_no_rows(self) -> Node {
        if matches!(self, Self::Count { .. } | Self::Sum { .. }) { Node::number(0) } else { Node::empty() }
    }

    pub fn is_sum(self) -> bool {
        matches!(self, Self::Sum { .. })
    }

    /// Whether meeting a tuple twice would change the result.
    pub fn counts_duplicates(self) -> bool {
        matches!(self, Self::Count { .. } | Self::Sum { .. } | Self::First)
    }
}

/// Whether a path may have no steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PathLength {
    OneOrMore,
    Any,
    /// As `*r`, whose identity covers only `univ`.
    AnyInUniv,
}

/// Why the planner cannot give a formula a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unknowable {
    HigherOrder,
    OpenPart,
    Temporal,
    Unbound,
    TooLarge,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Var(FormVar),
    Value(StateValue),
    Literal(DeferredConstant),
    /// The last column of the one tuple that starts with the operands, or empty.
    Lookup(StoredPart),
    /// The sum of the integers that the term holds, wrapped to the bit width.
    AsInt,
    Arithmetic(ArithmeticOp, Origin),
    /// The term as a built-in function reads it.
    Operand(Operand, Origin),
    /// A predicate gives 1 or 0.
    Builtin(Builtin, Origin),
    If,
    /// Operands: the body, then the terms.
    Aggregate(Aggregate, FormVars),
    /// A call that is not inlined. A predicate gives 1 or 0.
    Call(FuncId, Origin),
    /// The position of the operand along a view that is one path, or else the constant.
    Rank(Node, StateValue),

    /// With no operands, true.
    And,
    /// With no operands, false.
    Or,
    /// Its operand is never an `And`, an `Or` or a `Not`.
    Not,
    Iff,
    /// The term is exactly one value.
    Defined,
    /// Both terms are the same one value.
    Is,
    /// The terms are the same set, perhaps empty.
    Equal,
    /// By the universe's total order of all values.
    Less,
    /// The term is 1.
    Truth,
    IsInt,
    /// The term is in `Decimal`, or in `Instant`.
    InKind(Kind),
    InUniv,
    Stored(StoredPart),
    /// Operands: a set, then a tuple.
    Member,
    /// Operands: both ends, then the parameters of the view, which is a closed aggregate of pairs.
    Reach(Node, PathLength),
    /// Operands: a value, then the parameters of the view. It holds for every value that has an edge, and
    /// may hold for others.
    OnGraph(Node),
    /// A formula that has no value here. Its operands are what it depends on, and its number sets it
    /// apart from every other.
    Unknown(Unknowable, Origin, u32),
}

#[derive(Clone, Debug)]
pub struct Node(Arc<NodeData>);

#[derive(Debug)]
pub struct NodeData {
    pub op: Op,
    pub args: Vec<Node>,
    pub free: FormVars,
    /// The number of nodes, where a shared one counts each time that it occurs.
    pub size: u32,
    pub has_call: bool,
    pub has_unknown: bool,
    pub has_aggregate: bool,
    pub has_reach: bool,
    hash: u64,
}

impl Deref for Node {
    type Target = NodeData;

    fn deref(&self) -> &NodeData {
        &self.0
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.0.hash == other.0.hash && self.op == other.op && with_stack(|| self.args == other.args))
    }
}

impl Eq for Node {}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl Node {
    /// The node as given, not simplified.
    pub fn new(op: Op, args: Vec<Self>) -> Self {
        debug_assert!(
            op != Op::Not || !matches!(args[0].op, Op::And | Op::Or | Op::Not),
            "negation normal form"
        );
        let mut free: FormVars = args.iter().flat_map(|arg| arg.free.iter().copied()).collect();
        match &op {
            Op::Var(var) => free.push(*var),
            Op::Aggregate(_, bound) => free.retain(|var| !bound.contains(var)),
            _ => {}
        }
        free.sort_by_key(|var| var.id);
        free.dedup();
        let view = if let Op::Reach(view, _) | Op::OnGraph(view) = &op { Some(view) } else { None };
        let any = |flag: fn(&Self) -> bool| args.iter().chain(view).any(flag);
        Self(Arc::new(NodeData {
            free,
            size: args.iter().chain(view).fold(1, |size, arg| arg.size.saturating_add(size)),
            has_call: matches!(op, Op::Call(..)) || any(|arg| arg.has_call),
            has_unknown: matches!(op, Op::Unknown(..)) || any(|arg| arg.has_unknown),
            has_aggregate: matches!(op, Op::Aggregate(..)) || any(|arg| arg.has_aggregate),
            has_reach: view.is_some() || any(|arg| arg.has_reach),
            hash: FixedState::default().hash_one((&op, &args)),
            op,
            args,
        }))
    }

    pub fn var(var: FormVar) -> Self {
        Self::new(Op::Var(var), Vec::new())
    }

    pub fn value(value: StateValue) -> Self {
        Self::new(Op::Value(value), Vec::new())
    }

    pub fn empty() -> Self {
        Self::value(StateValue::EMPTY)
    }

    pub fn number(number: u32) -> Self {
        Self::value(StateValue::index(number))
    }

    pub fn truth(truth: bool) -> Self {
        Self::new(if truth { Op::And } else { Op::Or }, Vec::new())
    }

    /// An aggregate as given, not simplified.
    pub fn aggregate(kind: Aggregate, vars: &[FormVar], literals: &[Self], terms: &[Self]) -> Self {
        let body = if let [only] = literals { only.clone() } else { Self::new(Op::And, literals.to_vec()) };
        Self::new(Op::Aggregate(kind, vars.into()), [&[body], terms].concat())
    }

    pub fn as_var(&self) -> Option<FormVar> {
        if let Op::Var(var) = self.op { Some(var) } else { None }
    }

    pub fn as_value(&self) -> Option<StateValue> {
        if let Op::Value(value) = self.op { Some(value) } else { None }
    }

    pub fn as_small(&self) -> Option<i64> {
        self.as_value()?.as_small()
    }

    pub fn as_truth(&self) -> Option<bool> {
        (matches!(self.op, Op::And | Op::Or) && self.args.is_empty()).then(|| self.op == Op::And)
    }

    pub fn as_aggregate(&self) -> Option<(Aggregate, &[FormVar])> {
        if let Op::Aggregate(kind, vars) = &self.op { Some((*kind, vars)) } else { None }
    }

    pub fn is_exists(&self) -> bool {
        matches!(self.op, Op::Aggregate(Aggregate::Exists, _))
    }

    /// The formula under a negation, and whether there was none.
    pub fn signed(&self) -> (&Self, bool) {
        if self.op == Op::Not { (&self.args[0], false) } else { (self, true) }
    }

    pub fn conjuncts(&self) -> &[Self] {
        if self.op == Op::And { &self.args } else { std::slice::from_ref(self) }
    }

    pub fn reads(&self, var: FormVar) -> bool {
        self.free.contains(&var)
    }

    pub fn reads_any(&self, vars: &[FormVar]) -> bool {
        self.free.iter().any(|var| vars.contains(var))
    }

    pub fn is_term(&self) -> bool {
        match self.op {
            Op::Aggregate(kind, _) => kind != Aggregate::Exists,
            Op::Var(_) | Op::Value(_) | Op::Literal(_) | Op::Lookup(_) | Op::Rank(..) => true,
            Op::AsInt | Op::Arithmetic(..) | Op::Operand(..) | Op::Builtin(..) | Op::If | Op::Call(..) => {
                true
            }
            _ => false,
        }
    }

    pub fn cardinality(&self) -> Cardinality {
        match self.op {
            Op::Var(var) => var.cardinality,
            Op::Value(StateValue::EMPTY) | Op::Lookup(_) | Op::Aggregate(Aggregate::Summary { .. }, _) => {
                Cardinality::Lone
            }
            // Some of these are never empty, but can fail. As `Lone` they are still evaluated by a `Defined` test.
            Op::Operand(Operand::Single, _) | Op::Builtin(..) => Cardinality::Lone,
            Op::If => self.args[1].cardinality().max(self.args[2].cardinality()),
            Op::Aggregate(Aggregate::Tuples, _) | Op::Call(..) => Cardinality::Set,
            _ => Cardinality::One,
        }
    }

    /// Whether the term's value is an integer whatever the state.
    pub fn is_integer(&self) -> bool {
        match &self.op {
            Op::Value(value) => value.is_integer(),
            Op::Literal(literal) => matches!(literal, DeferredConstant::Big(_)),
            Op::If => self.args[1].is_integer() && self.args[2].is_integer(),
            Op::Aggregate(kind, _) => {
                matches!(kind, Aggregate::Count { .. } | Aggregate::Sum { is_whole: true })
            }
            op => matches!(op, Op::AsInt | Op::Arithmetic(..) | Op::Rank(..)),
        }
    }

    /// Whether the term's value, if it can be worked out, is one number whatever the state.
    pub fn is_number(&self) -> bool {
        match &self.op {
            Op::Literal(DeferredConstant::Written(literal)) => {
                matches!(literal, embee_spec::Literal::Decimal(_))
            }
            Op::Builtin(builtin, _) => matches!(builtin.result(), Some(Kind::Int | Kind::Decimal)),
            Op::Operand(Operand::Number, _) | Op::Aggregate(Aggregate::Sum { .. }, _) => true,
            Op::If => self.args[1].is_number() && self.args[2].is_number(),
            _ => self.is_integer(),
        }
    }

    /// The set that the term reads as a number, or else the term itself.
    pub fn uncast(&self) -> &Self {
        if matches!(self.op, Op::AsInt | Op::Operand(Operand::Number, _)) { &self.args[0] } else { self }
    }

    /// Puts `new` for each occurrence of `old`, and remakes the nodes above them with `make`.
    pub fn rewrite(&self, old: &Self, new: &Self, make: &dyn Fn(&Op, Vec<Self>) -> Self) -> Self {
        if self == old {
            return new.clone();
        }
        if self.size <= old.size || !old.free.iter().all(|&var| self.reads(var)) {
            return self.clone();
        }
        self.remade(with_stack(|| self.args.iter().map(|arg| arg.rewrite(old, new, make)).collect()), make)
    }

    /// The same operator over `args`, which is this very node if they are its own.
    pub fn remade(&self, args: Vec<Self>, make: &dyn Fn(&Op, Vec<Self>) -> Self) -> Self {
        let is_same = args.iter().zip(&self.args).all(|(new, old)| Arc::ptr_eq(&new.0, &old.0));
        if is_same { self.clone() } else { make(&self.op, args) }
    }

    /// As [`Self::rewrite`], with no simplification.
    pub fn with(&self, old: &Self, new: &Self) -> Self {
        self.rewrite(old, new, &|op, args| Self::new(op.clone(), args))
    }
}
