//! Every conforming state once, up to renaming.
