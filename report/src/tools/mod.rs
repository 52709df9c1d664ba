//! The reports of the commands that give something other than a verdict on dumps.

pub mod diff;
pub mod infer;
pub mod lint;
pub mod map;
pub mod repair;
