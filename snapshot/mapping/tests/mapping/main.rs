//! Heaps in, states out.

mod containers;
mod defaults;
mod expressions;
mod file;
mod runs;
mod support;
mod survey;
mod tables;
