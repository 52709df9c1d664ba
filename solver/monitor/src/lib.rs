//! Temporal properties of a run, checked step by step.
