//! The planned evaluator: constraints as near-linear queries.
