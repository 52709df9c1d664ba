//! A node whose variables are all bound, ready to be evaluated.
//!
//! Invariant: it has the value of the node that it was made from. For example, `∃c. left(n, c)` with `n`
//! bound becomes a plan that looks for one row of `left`.

use embee_spec::{ArithmeticOp, Builtin, Operand};
use embee_state::Value;

use super::Plan;
use crate::form::{Class, Fold, Fresh, Node, Op, Var, Vars};
use crate::store::{TableId, Time};

/// Most variants mean what the [`Op`] of the same name does.
pub enum Code {
    Var(Var),
    Value(Value),
    /// A lookup by one variable, which is the commonest term.
    Field(TableId, Time, Var),
    Lookup(TableId, Time, Box<[Code]>),
    AsInt(Box<Code>),
    Arithmetic(ArithmeticOp, Box<[Code; 2]>),
    Operand(Operand, Box<Code>),
    Builtin(Builtin, Box<[Code]>),
    If(Box<[Code; 3]>),
    Combine(Fold, Box<[Code; 2]>),
    Aggregate(Box<Aggregate>),

    /// A conjunction if the flag is false, and else a disjunction: an operand with that value settles it.
    Settled(bool, Box<[Code]>),
    Not(Box<Code>),
    Exists(Plan),
    Row(TableId, Time, Box<[Code]>),
    Is(Box<[Code; 2]>),
    Same(Box<[Code; 2]>),
    Less(bool, Box<[Code; 2]>),
    In(Class, Box<Code>),
    Reach {
        edges: TableId,
        time: Time,
        is_reflexive: bool,
        args: Box<[Code]>,
    },
    /// The code of this node, whose answers are kept while the tables stay as they are.
    Remembered(Node, Box<Code>),
}

pub struct Aggregate {
    pub fold: Fold,
    pub vars: Vars,
    pub rows: Plan,
    pub value: Code,
}

impl Code {
    pub fn new(node: &Node, fresh: &Fresh) -> Self {
        let arg = |at: usize| Self::new(&node.args[at], fresh);
        let (one, two) = (|| Box::new(arg(0)), || Box::new([arg(0), arg(1)]));
        let all = || (0..node.args.len()).map(arg).collect();
        match node.op {
            Op::Var(var) => Self::Var(var),
            Op::Value(value) => Self::Value(value),
            Op::Lookup(table, time) => match node.args.first().and_then(Node::as_var) {
                Some(var) if node.args.len() == 1 => Self::Field(table, time, var),
                _ => Self::Lookup(table, time, all()),
            },
            Op::AsInt => Self::AsInt(one()),
            Op::Arithmetic(op) => Self::Arithmetic(op, two()),
            Op::Operand(operand) => Self::Operand(operand, one()),
            Op::Builtin(builtin) => Self::Builtin(builtin, all()),
            Op::If => Self::If(Box::new([arg(0), arg(1), arg(2)])),
            Op::Combine(fold) => Self::Combine(fold, two()),
            Op::Aggregate(fold, _) => {
                let (vars, args) = node.opened(fresh);
                let rows = Plan::new(args[0].conjuncts(), &node.free, &vars);
                Self::Aggregate(Box::new(Aggregate { fold, vars, rows, value: Self::new(&args[1], fresh) }))
            }
            Op::And | Op::Or => Self::Settled(node.op == Op::Or, all()),
            Op::Not => Self::Not(one()),
            Op::Exists(_) => Self::Exists(Plan::new(node.opened(fresh).1[0].conjuncts(), &node.free, &[])),
            Op::Row(table, time) => Self::Row(table, time, all()),
            Op::Is => Self::Is(two()),
            Op::Same => Self::Same(two()),
            Op::Less { or_equal } => Self::Less(or_equal, two()),
            Op::In(class) => Self::In(class, one()),
            Op::Reach { edges, time, is_reflexive } => Self::Reach { edges, time, is_reflexive, args: all() },
            Op::Changed(..) => Self::Exists(Plan::new(std::slice::from_ref(node), &node.free, &[])),
            Op::Closure { .. } => unreachable!("closures are rewritten before anything is tested"),
        }
    }
}
