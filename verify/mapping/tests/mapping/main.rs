//! Heaps in, states out.

mod constants;
mod containers;
mod contracts;
mod defaults;
mod enums;
mod equality;
mod expressions;
mod file;
mod missing;
mod random;
mod records;
mod redacted;
mod runs;
mod support;
mod survey;
mod tables;
mod values;
