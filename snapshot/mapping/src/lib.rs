//! Turns a program's objects into a state of a specification.
