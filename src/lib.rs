//! Embee.
