//! Values, relations, traces and instance XML.

mod builtins;
mod storage;
mod xml;
mod zones;
