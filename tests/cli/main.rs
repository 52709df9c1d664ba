//! Drives the built `embee` as a user does.

mod contracts;
mod diff;
mod generate;
mod help;
mod map;
mod search;
mod support;
