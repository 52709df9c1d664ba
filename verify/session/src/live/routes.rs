//! The ways in which a hit can get its verdict.

/// How many hits were decided in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Routes {
    /// Nothing had changed since a state that conformed.
    pub unchanged: u64,
    /// Only what had changed was checked.
    pub by_change: u64,
    /// Only that was mapped, but some constraints were run on the whole state.
    pub by_query: u64,
    pub whole: u64,
}
