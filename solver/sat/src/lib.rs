//! Relational formulas as Boolean circuits, and their solvers.
