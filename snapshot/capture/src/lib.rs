//! Runs a program and collects its dumps.
