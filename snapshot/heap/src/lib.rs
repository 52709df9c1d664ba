//! A program's objects, and the files that hold them.
