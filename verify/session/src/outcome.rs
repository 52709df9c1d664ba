//! What a session comes to, dump by dump and as a whole.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;
use std::sync::Arc;
use std::time::Duration;

use embee_engine::{Findings, Gap};
use embee_heap::Metadata;
use embee_monitor::Property;
use embee_spec::Diagnostics;

use crate::{BaselineUse, LoadedState, SessionVerdict};

#[derive(Clone)]
#[non_exhaustive]
pub struct DumpOutcome {
    pub file: String,
    /// Its place among all the dumps, from 0, those of other shards included.
    pub index: usize,
    pub scope: usize,
    pub objects: usize,
    pub origin: DumpOrigin,
    pub findings: Findings,
    /// Why it could not be read, mapped or checked.
    pub error: Option<Diagnostics>,
    /// For a violation: what differs from the last conforming dump.
    pub changes: Option<ObjectChanges>,
    /// The operations that fit the step to this dump, where the specification lists some.
    pub operations: Vec<String>,
    /// Only if [`crate::VerifierSettings::keep_states`] asks for it.
    pub state: Option<Arc<LoadedState>>,
    pub timing: PhaseTimes,
}

impl DumpOutcome {
    pub(crate) fn new(file: &str, index: usize) -> Self {
        let (origin, findings, operations, timing) = Default::default();
        let (scope, objects, error, changes, state) = (0, 0, None, None, None);
        Self {
            file: file.to_owned(),
            index,
            scope,
            objects,
            origin,
            findings,
            error,
            changes,
            operations,
            state,
            timing,
        }
    }

    pub fn verdict(&self) -> SessionVerdict {
        if self.error.is_some() { SessionVerdict::Error } else { SessionVerdict::of(&self.findings) }
    }
}

/// One dump that was checked as if no other existed.
pub struct CheckedDump {
    pub outcome: DumpOutcome,
    pub loaded: Arc<LoadedState>,
    pub warnings: Diagnostics,
}

/// Where in the program a dump was taken.
#[derive(Clone, Debug, Default)]
pub struct DumpOrigin {
    pub at: Option<String>,
    pub event: Option<String>,
    pub hit: Option<u64>,
    pub thread: Option<String>,
    pub caller: Option<String>,
    pub test: Option<String>,
}

impl DumpOrigin {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self {
            at: metadata.at.clone(),
            event: metadata.event.as_ref().map(|event| event.name().to_owned()),
            // A capture numbers all dumps in `seq`, and each breakpoint's own hits in `hit`.
            hit: metadata.hit.or(metadata.seq.filter(|_| metadata.breakpoint.is_none())),
            thread: metadata.thread.clone(),
            caller: metadata.caller.clone(),
            test: metadata.test.clone(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct ObjectChanges {
    pub since: String,
    /// A few of them, those nearest to the fault first.
    pub shown: Vec<ObjectChange>,
    pub count: usize,
}

/// `Node#7.next` was `old` and is `new`. With no `field`, the object itself came or went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectChange {
    pub object: String,
    pub field: Option<String>,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct PhaseTimes {
    pub read: Duration,
    pub map: Duration,
    /// Building the SAT engine's formula.
    pub encode: Duration,
    pub check: Duration,
}

impl AddAssign for PhaseTimes {
    fn add_assign(&mut self, other: Self) {
        self.read += other.read;
        self.map += other.map;
        self.encode += other.encode;
        self.check += other.check;
    }
}

/// The methods that a capture's breakpoints stood for. Each is in one of the three lists.
#[derive(Clone, Debug, Default)]
pub struct MethodAccount {
    /// Each with its number of hits.
    pub hit: BTreeMap<String, u64>,
    pub never_hit: BTreeSet<String>,
    /// Each with the reason.
    pub unwatchable: BTreeMap<String, String>,
    /// The hits that gave no dump, because another thread was inside a call on the same object.
    pub skipped: u64,
}

impl MethodAccount {
    pub fn is_empty(&self) -> bool {
        self.hit.is_empty() && self.never_hit.is_empty() && self.unwatchable.is_empty() && self.skipped == 0
    }
}

/// What a capture knows once its program has ended.
#[derive(Clone, Debug, Default)]
pub struct ProgramEnd {
    /// Absent if the program was not left to end by itself.
    pub exit: Option<i32>,
    /// The program ended by itself, and each of its hits was dumped.
    pub saw_every_hit: bool,
    /// Faults of the capture, such as a breakpoint that was never hit.
    pub errors: Vec<String>,
    pub account: MethodAccount,
    pub capture_time: Duration,
}

/// What is known only once all dumps are in.
#[derive(Clone, Debug)]
pub struct Summary {
    pub(crate) verdict: SessionVerdict,
    /// Faults of the session as a whole, such as a field that no dump has.
    pub errors: Diagnostics,
    pub warnings: Diagnostics,
    pub notes: Vec<String>,
    /// How many facts, predicates, assertions and contracts were checked. Declarations do not count.
    pub facts: usize,
    /// The facts whose range was empty in every state.
    pub vacuous_facts: Vec<Gap>,
    /// Present if coverage was asked for.
    pub gaps: Option<Vec<Gap>>,
    /// Gaps count as failures.
    pub strict: bool,
    pub baseline: Option<BaselineUse>,
    /// Each exemption, with the number of dumps that it left unchecked.
    pub exempted: Vec<(String, usize)>,
    /// The temporal properties of the run.
    pub properties: Vec<Property>,
    pub program_exit: Option<i32>,
    /// Empty, unless a capture ran to its end.
    pub account: MethodAccount,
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

impl Summary {
    pub fn verdict(&self) -> SessionVerdict {
        self.verdict
    }
}

/// The `index`th of every `count` dumps, counting from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}
