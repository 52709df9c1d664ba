//! Checks a state with an engine, and explains what fails.
