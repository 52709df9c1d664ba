//! The evaluator that follows Alloy's definitions.
