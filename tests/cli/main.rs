//! Drives the built `embee` as a user does.

mod help;
mod search;
mod support;
