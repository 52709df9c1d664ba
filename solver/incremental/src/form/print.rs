//! Prints nodes for the log. Nothing reads this text back, so it may change freely.
//!
//! `t3` is a table and `t3'` its old rows, so "`v0` is a row that `t3` has gained" is `(t3(v0) and Not(t3'(v0)))`.

use std::fmt;

use super::{LiveNode, LiveOp};
use crate::store::Time;

impl fmt::Display for LiveNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prime = |time| if time == Time::Old { "'" } else { "" };
        let (name, separator) = match &self.op {
            LiveOp::Var(var) => return write!(f, "v{}", var.0),
            LiveOp::Value(value) => return write!(f, "{value:?}"),
            &(LiveOp::Lookup(table, time) | LiveOp::Row(table, time)) => {
                (format!("t{}{}", table.0, prime(time)), ", ")
            }
            LiveOp::Changed(table, delta) => (format!("{delta:?} t{}", table.0), ", "),
            &LiveOp::Reach { edges, time, is_reflexive } => {
                (format!("{}t{}{}", if is_reflexive { '*' } else { '^' }, edges.0, prime(time)), ", ")
            }
            LiveOp::And => (String::new(), " and "),
            LiveOp::Or => (String::new(), " or "),
            LiveOp::Less { or_equal } => (String::new(), if *or_equal { " <= " } else { " < " }),
            op => (format!("{op:?}"), ", "),
        };
        let args: Vec<_> = self.args.iter().map(Self::to_string).collect();
        match self.as_truth() {
            Some(holds) => write!(f, "{holds}"),
            None => write!(f, "{name}({})", args.join(separator)),
        }
    }
}
