//! Nodes as text, for the log. `t3` is a table, and `t3'` its old rows.

use std::fmt;

use super::{Node, Op};
use crate::store::Time;

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prime = |time| if time == Time::Old { "'" } else { "" };
        let (name, separator) = match &self.op {
            Op::Var(var) => return write!(f, "v{}", var.0),
            Op::Value(value) => return write!(f, "{value:?}"),
            &(Op::Lookup(table, time) | Op::Row(table, time)) => {
                (format!("t{}{}", table.0, prime(time)), ", ")
            }
            Op::Changed(table, delta) => (format!("{delta:?} t{}", table.0), ", "),
            &Op::Reach { edges, time, is_reflexive } => {
                (format!("{}t{}{}", if is_reflexive { '*' } else { '^' }, edges.0, prime(time)), ", ")
            }
            Op::And => (String::new(), " and "),
            Op::Or => (String::new(), " or "),
            Op::Less { or_equal } => (String::new(), if *or_equal { " <= " } else { " < " }),
            op => (format!("{op:?}"), ", "),
        };
        let args: Vec<_> = self.args.iter().map(Self::to_string).collect();
        match self.as_truth() {
            Some(holds) => write!(f, "{holds}"),
            None => write!(f, "{name}({})", args.join(separator)),
        }
    }
}
