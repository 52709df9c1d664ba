//! Drives the built `embee` as a user does.

mod agents;
mod capture;
mod check;
mod contracts;
mod diff;
mod docs;
mod eval;
mod explanations;
mod faults;
mod generate;
mod help;
mod infer;
mod java;
mod java_calls;
mod java_values;
mod jvm;
mod map;
mod perf;
mod repair;
mod reports;
mod runs;
mod search;
mod serve;
mod support;
mod v8;
mod verdicts;
