//! Searches within a scope: commands, equivalence and induction.
