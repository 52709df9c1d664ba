//! What a batch of dumps comes to, dump by dump and as a whole.

use std::ops::AddAssign;
use std::time::Duration;

use embee_spec::{Diagnostics, Span};

use crate::picture::Picture;
use crate::{Findings, Gap, Verdict, Witness};

#[derive(Clone, Debug, Default)]
pub struct DumpOutcome {
    pub file: String,
    /// Its place among all the dumps, from 0, those of other shards included.
    pub index: usize,
    pub scope: usize,
    pub objects: usize,
    pub origin: Origin,
    pub findings: Findings,
    /// Why it could not be read or mapped.
    pub error: Option<Diagnostics>,
    /// For a violation: what differs from the last conforming dump.
    pub changes: Option<Changes>,
    /// The operations that fit the step to this dump, where the specification lists some.
    pub operations: Vec<String>,
    /// Where pictures were asked for, and for as many dumps as a page can hold.
    pub picture: Option<Picture>,
    pub timing: Timing,
}

impl DumpOutcome {
    pub fn verdict(&self) -> Verdict {
        if self.error.is_some() { Verdict::Error } else { self.findings.verdict() }
    }
}

/// Where in the program a dump was taken.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub at: Option<String>,
    pub event: Option<String>,
    pub hit: Option<u64>,
    pub thread: Option<String>,
    pub caller: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Changes {
    pub since: String,
    /// A few of them, those nearest to the fault first.
    pub shown: Vec<Change>,
    pub count: usize,
}

/// `Node#7.next` was `old` and is `new`. With no `field`, the object itself came or went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub object: String,
    pub field: Option<String>,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    pub read: Duration,
    pub map: Duration,
    /// Building the SAT engine's formula.
    pub encode: Duration,
    pub check: Duration,
}

impl AddAssign for Timing {
    fn add_assign(&mut self, other: Self) {
        self.read += other.read;
        self.map += other.map;
        self.encode += other.encode;
        self.check += other.check;
    }
}

/// What is known only once all dumps are in.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub verdict: Verdict,
    /// Faults of the run as a whole, such as a breakpoint that was never hit.
    pub errors: Vec<String>,
    pub notes: Vec<String>,
    /// Present if coverage was asked for.
    pub gaps: Option<Vec<Gap>>,
    /// Gaps count as failures.
    pub strict: bool,
    /// The temporal properties of the run.
    pub properties: Vec<Property>,
    pub program_exit: Option<i32>,
    pub shard: Option<Shard>,
    /// The dumps that were listed, those of other shards included.
    pub dumps_listed: usize,
    /// For a shard: the text of the specification and the mapping, and the constraints' names.
    pub rules: String,
    /// Dumps were left unchecked after a failure.
    pub stopped_early: bool,
    pub parse_time: Duration,
    pub mapping_time: Duration,
    pub capture_time: Duration,
    pub total_time: Duration,
}

#[derive(Clone, Debug)]
pub struct Property {
    pub constraint: String,
    pub span: Span,
    pub status: Status,
    /// For whom a pending property is still owed: the first few, of `owed_count`.
    pub owed: Vec<Witness>,
    pub owed_count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Violated,
    Pending,
    Holding,
    Satisfied,
    Undecided,
}

/// The `index`th of every `count` dumps, counting from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}
