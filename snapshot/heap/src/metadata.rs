//! What a dump says about where and when it was taken.

use std::fmt;

/// The moment in a call at which a dump was taken.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Entry,
    Exit,
    /// The call ended by an exception.
    Throw,
    /// The last look at an instance, when its process ended.
    End,
    /// Any other, such as `line`.
    Other(String),
}

impl Event {
    pub fn named(name: &str) -> Self {
        match name {
            "entry" => Self::Entry,
            "exit" => Self::Exit,
            "throw" => Self::Throw,
            "end" => Self::End,
            _ => Self::Other(name.to_owned()),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Entry => "entry",
            Self::Exit => "exit",
            Self::Throw => "throw",
            Self::End => "end",
            Self::Other(name) => name,
        }
    }
}

/// The kind of file that a heap was read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HeapFormat {
    #[default]
    Dump,
    /// Ids are made up, in document order.
    PlainJson,
    Hprof,
    HeapSnapshot,
    Itf,
}

/// How far an id names the same object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IdScope {
    /// In every state of the run. A dump promises that, V8 keeps an object's id from one snapshot of a
    /// process to the next, and a record of an ITF trace has one id wherever it is equal.
    #[default]
    Run,
    /// In this document only. Plain JSON's ids are places in the text, and those of HPROF are addresses,
    /// which change when the collector moves an object.
    Document,
}

/// One of several processes of a run. A capture numbers them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize, serde::Serialize)]
#[serde(untagged)]
pub enum Process {
    Number(u64),
    Name(String),
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

/// What a redacted dump still has in the clear, because the specification or the mapping spells it.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
#[serde(default)]
pub struct Spared {
    pub strings: Vec<String>,
    pub names: Vec<String>,
}

/// A state's place in a document that is a whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceStep {
    pub index: usize,
    /// How many states the run has.
    pub count: usize,
    /// The state that follows the last, if the run is a lasso.
    pub loop_start: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    pub format: HeapFormat,
    pub ids: IdScope,
    /// Only a state of a trace has one.
    pub step: Option<TraceStep>,
    /// The breakpoint, as the user wrote it.
    pub breakpoint: Option<String>,
    /// The method or line that was reached.
    pub at: Option<String>,
    pub event: Option<Event>,
    /// The dump's number in its run.
    pub seq: Option<u64>,
    /// The hit's number at its breakpoint, counting the hits that were not dumped.
    pub hit: Option<u64>,
    /// The first process of a capture has none.
    pub process: Option<Process>,
    /// Shared by the entry and the exit of one call.
    pub call: Option<u64>,
    /// The roots that are the call's arguments, in order.
    pub params: Vec<String>,
    pub thread: Option<String>,
    pub caller: Option<String>,
    /// The test that was running.
    pub test: Option<String>,
    /// The walk stopped early, so objects may be missing.
    pub truncated: bool,
    /// Hits before this one were left out, so it is not the step after the dump before it.
    pub sampled: bool,
    /// Memory may have been freed and used again unseen, so an id may have passed to a new object.
    pub stale_ids: bool,
    /// Strings are replaced by stand-ins, which keep only their equality.
    pub redacted: bool,
    pub spared: Spared,
    /// The keys that the format does not define, each with its JSON text.
    pub other: Vec<(String, String)>,
}
