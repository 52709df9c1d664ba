//! The agent's source files, which ship inside the binary.

use crate::launch::Sources;

macro_rules! embed {
    ($($class:literal,)*) => {
        &[$((concat!($class, ".java"), include_str!(concat!("../../agents/java/embee/", $class, ".java"))),)*]
    };
}

pub(super) const SOURCES: &Sources = embed![
    "agent/Agent",
    "agent/Connection",
    "agent/Forks",
    "agent/Launcher",
    "attach/Attach",
    "attach/Injector",
    "attach/Session",
    "rewrite/Bytes",
    "rewrite/ClassFile",
    "rewrite/Code",
    "rewrite/CodeRewriter",
    "rewrite/Frames",
    "rewrite/Method",
    "rewrite/NewConstants",
    "rewrite/Opcodes",
    "rewrite/Primitive",
    "rewrite/Probe",
    "rewrite/ProbeCode",
    "walk/Containers",
    "walk/Ids",
    "walk/Json",
    "walk/JsonWriter",
    "walk/Jvm",
    "walk/Moment",
    "walk/Names",
    "walk/Scalars",
    "walk/Shape",
    "walk/StaticRoots",
    "walk/Walker",
    "walk/Wanted",
    "watch/Breakpoint",
    "watch/Callers",
    "watch/ClassPlan",
    "watch/Listener",
    "watch/Nesting",
    "watch/Place",
    "watch/WatchedSite",
    "watch/Watcher",
];
