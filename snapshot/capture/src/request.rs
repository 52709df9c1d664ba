//! What to capture.

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::PathBuf;

use serde::Serialize;

use crate::{Breakpoint, Language};

/// A program, its breakpoints and the limits on their dumps. It serialises to what an agent reads.
#[derive(Clone, Debug, Serialize)]
pub struct CaptureRequest {
    #[serde(skip)]
    pub target: CaptureTarget,
    /// Recognised from the command when absent.
    #[serde(skip)]
    pub language: Option<Language>,
    pub breakpoints: Vec<Breakpoint>,
    /// Statics or globals that are roots of every dump.
    pub roots: Vec<String>,
    /// Only hits N, 2N, 3N and so on of each breakpoint are dumped.
    pub every: NonZeroU64,
    /// Each process dumps at most so many hits of each breakpoint, and then runs on.
    pub max_hits: Option<NonZeroU64>,
    /// The walk stops after so many objects, and the dump says that it was cut off.
    pub max_objects: Option<NonZeroU64>,
    /// Replaces each string by a token, the same one for equal strings. Agents leave out bytes.
    pub redact: bool,
    /// Whether a property follows objects from one dump to the next, which for native programs is costly.
    /// Absent if the dumps may be checked against any specification.
    pub follows: Option<bool>,
    /// The agent may send only what has changed since an earlier dump.
    pub changes: bool,
    /// It follows each change with a fresh dump, and the run fails if the two differ.
    pub audit: bool,
    /// The run yields a change as it came, and not as the whole dump that it stands for.
    #[serde(skip)]
    pub yields_changes: bool,
    #[serde(flatten)]
    pub hints: AgentHints,
    /// Where the dumps are also written.
    #[serde(skip)]
    pub keep: Option<Keep>,
}

impl CaptureRequest {
    /// A request for every hit, whole.
    pub fn new(target: CaptureTarget, breakpoints: Vec<Breakpoint>) -> Self {
        Self {
            target,
            language: None,
            breakpoints,
            roots: Vec::new(),
            every: NonZeroU64::MIN,
            max_hits: None,
            max_objects: None,
            redact: false,
            follows: None,
            changes: false,
            audit: false,
            yields_changes: false,
            hints: AgentHints::default(),
            keep: None,
        }
    }
}

/// The program to watch.
#[derive(Clone, Debug)]
pub enum CaptureTarget {
    /// A program to start, and its arguments.
    Command(Vec<OsString>),
    /// `HOST:PORT` of a running JVM's debug agent. That JVM is left running.
    Attach(String),
}

/// What a specification and its mapping need beyond the default dump.
///
/// A type is spelled as in a mapping: any suffix of its full name, with `/`, `.`, `$` or `::` between the
/// parts. A hint that fits no type is ignored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct AgentHints {
    /// Library types whose own fields are wanted, with those of their subtypes and nested classes.
    pub internals: Vec<String>,
    pub lengths: Vec<AgentLength>,
    /// Static fields to list under `types`, each as `Type.field`, or as `field` for any type in the dump.
    pub statics: Vec<String>,
    pub calls: Vec<AgentGetter>,
    /// Strings that redaction leaves alone, because the specification compares with them.
    #[serde(skip)]
    pub literals: Vec<String>,
    /// The names in the specification and the mapping. Redaction leaves every spelling of them alone,
    /// because it may be a constant's value or the key of a field.
    pub names: Vec<String>,
}

/// A getter, or a method with no arguments, that the user allows the agent to run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct AgentGetter {
    /// Absent for any type that has it.
    pub owner: Option<String>,
    pub name: String,
}

/// Says that the pointer `owner.field` leads to as many items as `owner.length` holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct AgentLength {
    pub owner: String,
    pub field: String,
    pub length: String,
}

/// A folder for the dumps.
#[derive(Clone, Debug)]
pub struct Keep {
    pub folder: PathBuf,
    /// Removes an earlier capture's dumps from the folder instead of refusing it.
    pub overwrite: bool,
}
