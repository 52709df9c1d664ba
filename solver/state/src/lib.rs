//! Atoms, relations and states, as Embee's engines read them.
//!
//! A state may break any declaration of its specification, so nothing here is taken from one.

mod builtins;
mod deadline;
mod evaluator;
mod numbers;
mod observation;
mod part;
mod relation;
mod state;
mod table;
mod universe;
mod value;
pub mod xml;
mod zones;

pub use builtins::Undefined;
pub use deadline::Deadline;
pub use evaluator::{Answer, Binding, Evaluator, Stop};
pub use observation::{Defect, Observation, Unknown};
pub use part::Part;
pub use relation::{Layout, Relation};
pub use state::{Integers, State, Trace};
pub use table::AtomTable;
pub use universe::{AtomNames, Strings, Universe};
pub use value::{Atom, StateValue, Unpacked};
pub use zones::Zones;
