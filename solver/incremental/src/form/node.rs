//! Terms and formulas, as immutable trees that compare by structure.
//!
//! Invariant: a node never changes, so formulas can share their parts, and equal nodes can share a view. For
//! example, `n.next.key > 0` is a comparison of `0` with the term `key[next[n]]`, whose one free variable is
//! `n`.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::Arc;

use embee_spec::{ArithmeticOp, Builtin, Operand};
use embee_state::StateValue;
use smallvec::SmallVec;

use crate::store::{Delta, KeptTableId, Time};

/// Its number is also its slot while a query runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LiveVar(pub u32);

pub type LiveVars = SmallVec<[LiveVar; 4]>;

/// A supply of unused variables.
#[derive(Default)]
pub struct Fresh(Cell<u32>);

impl Fresh {
    pub fn var(&self) -> LiveVar {
        LiveVar(self.0.replace(self.0.get() + 1))
    }

    pub fn vars(&self, count: usize) -> LiveVars {
        (0..count).map(|_| self.var()).collect()
    }

    pub fn count(&self) -> usize {
        self.0.get() as usize
    }
}

/// How an aggregate combines values. It skips empty ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// One summand for each binding of the variables.
    Sum,
    /// The least or the greatest value, or empty. If `is_checked`, all values must be comparable by `<`.
    Extreme { is_greatest: bool, is_checked: bool },
    /// The only value, or empty. Several have no answer.
    Only,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueClass {
    /// Anything but empty.
    Any,
    Integer,
    Number,
    Instant,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LiveOp {
    Var(LiveVar),
    Value(StateValue),
    /// The value of a table that is a function.
    Lookup(KeptTableId, Time),
    /// The term if it is an integer, and else 0.
    AsInt,
    Arithmetic(ArithmeticOp),
    Operand(Operand),
    /// A predicate gives 1 or 0.
    Builtin(Builtin),
    /// Operands: a formula and two terms.
    If,
    /// The fold of two terms.
    Combine(Fold),
    /// Operands: a formula, and the term to fold where it holds.
    Aggregate(Fold, LiveVars),

    /// With no operands, true.
    And,
    /// With no operands, false.
    Or,
    Not,
    Exists(LiveVars),
    /// The operands are a row of the table.
    Row(KeptTableId, Time),
    /// The operands are a row that the change concerns.
    Changed(KeptTableId, Delta),
    /// Both terms are one and the same value.
    Is,
    /// As `Is`, or both are empty.
    Same,
    /// False if a term is empty.
    Less {
        or_equal: bool,
    },
    In(ValueClass),
    /// Operands: the formula of an edge between `ends`, and then the two ends of a path.
    Closure {
        ends: [LiveVar; 2],
        is_reflexive: bool,
    },
    /// A closure whose edges are in a table. Operands: the table's leading columns, and the two ends.
    Reach {
        edges: KeptTableId,
        time: Time,
        is_reflexive: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LiveNode(Arc<LiveNodeData>);

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct LiveNodeData {
    pub op: LiveOp,
    pub args: Vec<LiveNode>,
    /// In ascending order.
    pub free: LiveVars,
    /// As a tree, however much is shared.
    pub size: u32,
    /// It has a `Closure` or a `Reach`.
    pub has_path: bool,
    /// It has a path, a quantifier or an aggregate, so evaluating it takes a loop.
    pub has_loop: bool,
    /// It may have no value, as when a built-in function is given the wrong kind.
    pub is_partial: bool,
}

impl Deref for LiveNode {
    type Target = LiveNodeData;

    fn deref(&self) -> &LiveNodeData {
        &self.0
    }
}

impl From<LiveVar> for LiveNode {
    fn from(var: LiveVar) -> Self {
        Self::new(LiveOp::Var(var), Vec::new())
    }
}

impl From<StateValue> for LiveNode {
    fn from(value: StateValue) -> Self {
        Self::new(LiveOp::Value(value), Vec::new())
    }
}

impl LiveOp {
    fn bound(&self) -> &[LiveVar] {
        match self {
            Self::Aggregate(_, vars) | Self::Exists(vars) => vars,
            Self::Closure { ends, .. } => ends,
            _ => &[],
        }
    }

    fn is_partial(&self) -> bool {
        use ArithmeticOp::{ShiftLeft, ShiftRight, ShiftRightLogical};
        match self {
            Self::Operand(_) | Self::Builtin(_) => true,
            Self::Arithmetic(op) => matches!(op, ShiftLeft | ShiftRight | ShiftRightLogical),
            Self::Aggregate(fold, _) => *fold == Fold::Only,
            _ => false,
        }
    }
}

impl LiveNode {
    /// The node as given, not simplified.
    pub fn new(op: LiveOp, args: Vec<Self>) -> Self {
        let mut free: LiveVars = args.iter().flat_map(|arg| arg.free.iter().copied()).collect();
        free.retain(|var| !op.bound().contains(var));
        if let LiveOp::Var(var) = op {
            free.push(var);
        }
        free.sort_unstable();
        free.dedup();
        let is_path = matches!(op, LiveOp::Closure { .. } | LiveOp::Reach { .. });
        Self(Arc::new(LiveNodeData {
            free,
            size: args.iter().fold(1, |size, arg| arg.size.saturating_add(size)),
            has_path: is_path || args.iter().any(|arg| arg.has_path),
            has_loop: is_path || !op.bound().is_empty() || args.iter().any(|arg| arg.has_loop),
            is_partial: op.is_partial() || args.iter().any(|arg| arg.is_partial),
            op,
            args,
        }))
    }

    /// Tells this node from all others that are alive, even equal ones.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub fn as_var(&self) -> Option<LiveVar> {
        if let LiveOp::Var(var) = self.op { Some(var) } else { None }
    }

    pub fn as_value(&self) -> Option<StateValue> {
        if let LiveOp::Value(value) = self.op { Some(value) } else { None }
    }

    pub fn as_small(&self) -> Option<i64> {
        self.as_value()?.as_small()
    }

    pub fn as_truth(&self) -> Option<bool> {
        (matches!(self.op, LiveOp::And | LiveOp::Or) && self.args.is_empty()).then(|| self.op == LiveOp::And)
    }

    pub fn is_exists(&self) -> bool {
        matches!(self.op, LiveOp::Exists(_))
    }

    /// Whether it only asks if a table has a row with some given values, which an index tells at once.
    pub fn is_probe(&self) -> bool {
        let (LiveOp::Exists(vars), [body]) = (&self.op, &self.args[..]) else { return false };
        let is_plain = |arg: &Self| !arg.has_loop && (arg.as_var().is_some() || !arg.reads_any(vars));
        matches!(body.op, LiveOp::Row(..)) && body.args.iter().all(is_plain)
    }

    /// The formula under a negation, or else this one.
    pub fn unsigned(&self) -> &Self {
        if self.op == LiveOp::Not { &self.args[0] } else { self }
    }

    pub fn conjuncts(&self) -> &[Self] {
        if self.op == LiveOp::And { &self.args } else { std::slice::from_ref(self) }
    }

    pub fn disjuncts(&self) -> &[Self] {
        if self.op == LiveOp::Or { &self.args } else { std::slice::from_ref(self) }
    }

    pub fn reads(&self, var: LiveVar) -> bool {
        self.free.contains(&var)
    }

    pub fn reads_any(&self, vars: &[LiveVar]) -> bool {
        self.free.iter().any(|var| vars.contains(var))
    }

    pub fn reads_only(&self, vars: &[LiveVar]) -> bool {
        self.free.iter().all(|var| vars.contains(var))
    }

    /// Whether the term is never empty.
    pub fn is_total(&self) -> bool {
        match &self.op {
            LiveOp::Value(value) => !value.is_empty(),
            LiveOp::Var(_) | LiveOp::Operand(Operand::Number) | LiveOp::Aggregate(Fold::Sum, _) => true,
            LiveOp::Builtin(builtin) => builtin.takes_numbers(),
            LiveOp::If => self.args[1..].iter().all(Self::is_total),
            LiveOp::Combine(_) => self.args.iter().any(Self::is_total),
            _ => self.is_integer(),
        }
    }

    /// Whether the term is always an integer.
    pub fn is_integer(&self) -> bool {
        match &self.op {
            LiveOp::Value(value) => value.is_integer(),
            LiveOp::AsInt | LiveOp::Arithmetic(_) => true,
            LiveOp::If | LiveOp::Aggregate(Fold::Sum, _) => self.args[1..].iter().all(Self::is_integer),
            LiveOp::Combine(_) => self.args.iter().all(Self::is_integer),
            _ => false,
        }
    }

    /// The tables that it reads, each once.
    pub fn tables(&self) -> Vec<KeptTableId> {
        let (mut pending, mut tables) = (vec![self], Vec::new());
        while let Some(node) = pending.pop() {
            if let LiveOp::Lookup(table, _) | LiveOp::Row(table, _) | LiveOp::Reach { edges: table, .. } =
                node.op
            {
                tables.push(table);
            }
            pending.extend(&node.args);
        }
        tables.sort_unstable();
        tables.dedup();
        tables
    }

    /// This node, which reads the new rows, as read at `time`.
    pub fn at(&self, time: Time) -> Self {
        let op = match self.op {
            _ if time == Time::New => return self.clone(),
            LiveOp::Lookup(table, _) => LiveOp::Lookup(table, time),
            LiveOp::Row(table, _) => LiveOp::Row(table, time),
            LiveOp::Reach { edges, is_reflexive, .. } => LiveOp::Reach { edges, time, is_reflexive },
            _ if self.args.is_empty() => return self.clone(),
            ref op => op.clone(),
        };
        Self::new(op, self.args.iter().map(|arg| arg.at(time)).collect())
    }

    /// With each variable, free or bound, replaced by its image.
    fn renamed(&self, image: &mut dyn FnMut(LiveVar) -> LiveVar) -> Self {
        let op = match &self.op {
            LiveOp::Var(var) => LiveOp::Var(image(*var)),
            LiveOp::Exists(vars) => LiveOp::Exists(vars.iter().map(|&var| image(var)).collect()),
            LiveOp::Aggregate(fold, vars) => {
                LiveOp::Aggregate(*fold, vars.iter().map(|&var| image(var)).collect())
            }
            &LiveOp::Closure { ends, is_reflexive } => {
                LiveOp::Closure { ends: ends.map(&mut *image), is_reflexive }
            }
            _ if self.free.is_empty() && !self.has_loop => return self.clone(),
            op => op.clone(),
        };
        Self::new(op, self.args.iter().map(|arg| arg.renamed(image)).collect())
    }

    /// The variables of this quantifier or aggregate, and its operands, with those variables made fresh.
    /// Copies of one node can then be opened side by side.
    pub fn opened(&self, fresh: &Fresh) -> (LiveVars, Vec<Self>) {
        let (old, new) = (self.op.bound(), fresh.vars(self.op.bound().len()));
        let mut image = |var| old.iter().position(|&it| it == var).map_or(var, |at| new[at]);
        let args = self.args.iter().map(|arg| arg.renamed(&mut image)).collect();
        (new, args)
    }

    /// With the variables numbered in order of appearance, `head` first. Two formulas that differ only in
    /// their variables thus become equal.
    pub fn canonical(&self, head: &[LiveVar]) -> Self {
        let mut seen = head.to_vec();
        self.renamed(&mut |var| {
            let at = seen.iter().position(|&it| it == var).unwrap_or_else(|| {
                seen.push(var);
                seen.len() - 1
            });
            LiveVar(at as u32)
        })
    }
}
