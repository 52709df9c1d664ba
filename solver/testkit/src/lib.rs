//! Random specifications and states for Embee's tests.
