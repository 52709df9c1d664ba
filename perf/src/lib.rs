//! Scope-scaling runs and their plots.
