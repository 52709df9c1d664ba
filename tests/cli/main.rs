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
mod check;
mod docs;
mod explanations;
mod faults;
mod infer;
mod perf;
mod reports;
mod serve;
