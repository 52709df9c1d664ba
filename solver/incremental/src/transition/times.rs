//! Finds and replaces the times at which a node reads its tables: before the change, or after it.
//!
//! A replacement changes only the tables and times, and never the node's shape. At the old time, `old f(x) = new f(x)`
//! becomes `old f(x) = old f(x)`.

use crate::form::{LiveNode, LiveOp};
use crate::store::{KeptTableId, Time};

#[derive(Clone, Copy, Default)]
pub(super) struct TimesRead {
    pub reads_old: bool,
    pub reads_new: bool,
}

impl TimesRead {
    pub fn of(node: &LiveNode) -> Self {
        let (mut times, mut pending) = (Self::default(), vec![node]);
        while let Some(node) = pending.pop() {
            if let LiveOp::Lookup(_, time) | LiveOp::Row(_, time) | LiveOp::Reach { time, .. } = node.op {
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
pub(super) fn with_tables(
    node: &LiveNode,
    image: &dyn Fn(KeptTableId, Time) -> (KeptTableId, Time),
) -> LiveNode {
    let op = match node.op {
        LiveOp::Lookup(table, time) => {
            let (table, time) = image(table, time);
            LiveOp::Lookup(table, time)
        }
        LiveOp::Row(table, time) => {
            let (table, time) = image(table, time);
            LiveOp::Row(table, time)
        }
        LiveOp::Reach { edges, time, is_reflexive } => {
            let (edges, time) = image(edges, time);
            LiveOp::Reach { edges, time, is_reflexive }
        }
        _ if node.args.is_empty() => return node.clone(),
        ref op => op.clone(),
    };
    LiveNode::new(op, node.args.iter().map(|arg| with_tables(arg, image)).collect())
}

/// The node with all its tables read at this time.
pub(super) fn at(node: &LiveNode, time: Time) -> LiveNode {
    with_tables(node, &|table, _| (table, time))
}
