//! What a dump says about where and when it was taken.

/// The moment in a call at which a dump was taken.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Entry,
    Exit,
    /// The call ended by an exception.
    Throw,
    /// Any other, such as `line`.
    Other(String),
}

impl Event {
    pub fn named(name: &str) -> Self {
        match name {
            "entry" => Self::Entry,
            "exit" => Self::Exit,
            "throw" => Self::Throw,
            _ => Self::Other(name.to_owned()),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Entry => "entry",
            Self::Exit => "exit",
            Self::Throw => "throw",
            Self::Other(name) => name,
        }
    }
}

/// The kind of file that a heap was read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Dump,
    /// Ids are made up, in document order.
    PlainJson,
    Hprof,
    HeapSnapshot,
}

impl Format {
    /// What a user should be told, once, about a verdict on such a file.
    pub fn caveat(self) -> Option<&'static str> {
        (self == Self::HeapSnapshot).then_some(
            "a V8 heap snapshot omits small integers, so one that has strayed to the end of a collection of \
             objects or strings is not seen; `embee run` sees every value",
        )
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    pub format: Format,
    /// The breakpoint.
    pub at: Option<String>,
    pub event: Option<Event>,
    /// The hit's number in its run.
    pub seq: Option<u64>,
    /// Shared by the entry and the exit of one call.
    pub call: Option<u64>,
    /// The roots that are the call's arguments, in order.
    pub params: Vec<String>,
    pub thread: Option<String>,
    pub caller: Option<String>,
    /// The walk stopped early, so objects may be missing.
    pub truncated: bool,
    /// The keys that the format does not define, each with its JSON text.
    pub other: Vec<(String, String)>,
}
