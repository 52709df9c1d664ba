//! Settings that affect the cost of a recheck, and never its answer.
//!
//! Tests vary them to reach each rule on small states. With `cheap_steps` at 0, for example, even the count of a set
//! of three objects gets a view.

#[derive(Clone, Copy, Debug)]
pub struct RecheckOptions {
    /// An aggregate that takes about so many steps is evaluated afresh each time, and has no view.
    pub cheap_steps: u32,
    pub keeps_reachable_sets: bool,
    pub keeps_folds: bool,
    /// Views that fail are not built again until so many rechecks after they last were.
    pub patience: u64,
}

impl Default for RecheckOptions {
    fn default() -> Self {
        Self { cheap_steps: 40, keeps_reachable_sets: true, keeps_folds: true, patience: 16 }
    }
}
