//! Drives the built `embee` as a user does.

mod capture;
mod contracts;
mod diff;
mod generate;
mod help;
mod java;
mod jvm;
mod map;
mod search;
mod support;
