//! Values, relations, traces and instance XML.

mod builtins;
mod deadline;
mod storage;
mod xml;
mod zones;
