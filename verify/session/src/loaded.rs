//! The state or the trace that one input gives.

use embee_mapping::Mapped;
use embee_state::Observation;

pub struct LoadedState {
    pub observation: Observation,
    /// The program's objects behind the state. Alloy's XML has none.
    pub mapped: Option<Mapped>,
}

impl From<Mapped> for LoadedState {
    fn from(mapped: Mapped) -> Self {
        Self { observation: mapped.observation(), mapped: Some(mapped) }
    }
}
