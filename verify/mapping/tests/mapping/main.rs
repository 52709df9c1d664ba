//! Heaps in, states out.

mod containers;
mod defaults;
mod expressions;
mod file;
mod random;
mod runs;
mod support;
mod survey;
mod tables;
