//! The times at which a node reads its tables.

use crate::form::{Node, Op};
use crate::store::{TableId, Time};

#[derive(Clone, Copy, Default)]
pub(super) struct Times {
    pub reads_old: bool,
    pub reads_new: bool,
}

impl Times {
    pub fn of(node: &Node) -> Self {
        let (mut times, mut pending) = (Self::default(), vec![node]);
        while let Some(node) = pending.pop() {
            if let Op::Lookup(_, time) | Op::Row(_, time) | Op::Reach { time, .. } = node.op {
                times.reads_old |= time == Time::Old;
                times.reads_new |= time == Time::New;
            }
            pending.extend(&node.args);
        }
        times
    }

    /// `None` if the node reads both times. One that reads no table counts as new.
    pub fn single(self) -> Option<Time> {
        match (self.reads_old, self.reads_new) {
            (true, true) => None,
            (true, false) => Some(Time::Old),
            (false, _) => Some(Time::New),
        }
    }
}

/// The node with each read of a table at a time replaced by its image.
pub(super) fn with_tables(node: &Node, image: &dyn Fn(TableId, Time) -> (TableId, Time)) -> Node {
    let op = match node.op {
        Op::Lookup(table, time) => {
            let (table, time) = image(table, time);
            Op::Lookup(table, time)
        }
        Op::Row(table, time) => {
            let (table, time) = image(table, time);
            Op::Row(table, time)
        }
        Op::Reach { edges, time, is_reflexive } => {
            let (edges, time) = image(edges, time);
            Op::Reach { edges, time, is_reflexive }
        }
        _ if node.args.is_empty() => return node.clone(),
        ref op => op.clone(),
    };
    Node::new(op, node.args.iter().map(|arg| with_tables(arg, image)).collect())
}

/// The node with all its tables read at this time.
pub(super) fn at(node: &Node, time: Time) -> Node {
    with_tables(node, &|table, _| (table, time))
}
