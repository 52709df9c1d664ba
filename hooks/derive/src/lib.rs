//! Macros for Embee's Rust test hook.
