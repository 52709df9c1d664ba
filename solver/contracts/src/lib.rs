//! Method contracts, and the comparison of two runs.
