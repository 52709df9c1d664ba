//! A node whose variables are all bound, ready to be evaluated.
//!
//! Invariant: it has the value of the node that it was made from. For example, `∃c. left(n, c)` with `n`
//! bound becomes a plan that looks for one row of `left`.

use embee_spec::{ArithmeticOp, Builtin, Operand};
use embee_state::StateValue;

use super::QueryPlan;
use crate::form::{Fold, Fresh, LiveNode, LiveOp, LiveVar, LiveVars, ValueClass};
use crate::store::{KeptTableId, Time};

/// Most variants mean what the [`LiveOp`] of the same name does.
pub enum Code {
    Var(LiveVar),
    Value(StateValue),
    /// A lookup by one variable, which is the commonest term.
    Field(KeptTableId, Time, LiveVar),
    Lookup(KeptTableId, Time, Box<[Code]>),
    AsInt(Box<Code>),
    Arithmetic(ArithmeticOp, Box<[Code; 2]>),
    Operand(Operand, Box<Code>),
    Builtin(Builtin, Box<[Code]>),
    If(Box<[Code; 3]>),
    Combine(Fold, Box<[Code; 2]>),
    Aggregate(Box<AggregateCode>),

    /// A conjunction if the flag is false, and else a disjunction: an operand with that value settles it.
    Settled(bool, Box<[Code]>),
    Not(Box<Code>),
    Exists(QueryPlan),
    Row(KeptTableId, Time, Box<[Code]>),
    Is(Box<[Code; 2]>),
    Same(Box<[Code; 2]>),
    Less(bool, Box<[Code; 2]>),
    In(ValueClass, Box<Code>),
    Reach {
        edges: KeptTableId,
        time: Time,
        is_reflexive: bool,
        args: Box<[Code]>,
    },
    /// The code of this node, whose answers are kept while the tables stay as they are.
    Remembered(LiveNode, Box<Code>),
}

pub struct AggregateCode {
    pub fold: Fold,
    pub vars: LiveVars,
    pub rows: QueryPlan,
    pub value: Code,
}

impl Code {
    pub fn new(node: &LiveNode, fresh: &Fresh) -> Self {
        let arg = |at: usize| Self::new(&node.args[at], fresh);
        let (one, two) = (|| Box::new(arg(0)), || Box::new([arg(0), arg(1)]));
        let all = || (0..node.args.len()).map(arg).collect();
        match node.op {
            LiveOp::Var(var) => Self::Var(var),
            LiveOp::Value(value) => Self::Value(value),
            LiveOp::Lookup(table, time) => match node.args.first().and_then(LiveNode::as_var) {
                Some(var) if node.args.len() == 1 => Self::Field(table, time, var),
                _ => Self::Lookup(table, time, all()),
            },
            LiveOp::AsInt => Self::AsInt(one()),
            LiveOp::Arithmetic(op) => Self::Arithmetic(op, two()),
            LiveOp::Operand(operand) => Self::Operand(operand, one()),
            LiveOp::Builtin(builtin) => Self::Builtin(builtin, all()),
            LiveOp::If => Self::If(Box::new([arg(0), arg(1), arg(2)])),
            LiveOp::Combine(fold) => Self::Combine(fold, two()),
            LiveOp::Aggregate(fold, _) => {
                let (vars, args) = node.opened(fresh);
                let rows = QueryPlan::new(args[0].conjuncts(), &node.free, &vars);
                Self::Aggregate(Box::new(AggregateCode {
                    fold,
                    vars,
                    rows,
                    value: Self::new(&args[1], fresh),
                }))
            }
            LiveOp::And | LiveOp::Or => Self::Settled(node.op == LiveOp::Or, all()),
            LiveOp::Not => Self::Not(one()),
            LiveOp::Exists(_) => {
                Self::Exists(QueryPlan::new(node.opened(fresh).1[0].conjuncts(), &node.free, &[]))
            }
            LiveOp::Row(table, time) => Self::Row(table, time, all()),
            LiveOp::Is => Self::Is(two()),
            LiveOp::Same => Self::Same(two()),
            LiveOp::Less { or_equal } => Self::Less(or_equal, two()),
            LiveOp::In(class) => Self::In(class, one()),
            LiveOp::Reach { edges, time, is_reflexive } => {
                Self::Reach { edges, time, is_reflexive, args: all() }
            }
            LiveOp::Changed(..) => Self::Exists(QueryPlan::new(std::slice::from_ref(node), &node.free, &[])),
            LiveOp::Closure { .. } => unreachable!("closures are rewritten before anything is tested"),
        }
    }
}
