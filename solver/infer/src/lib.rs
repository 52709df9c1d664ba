//! A first specification from dumps.
