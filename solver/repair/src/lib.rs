//! The nearest conforming state.
