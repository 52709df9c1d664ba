//! Values, relations, traces and instance XML.

mod storage;
mod xml;
