//! Checks a program's data against an Alloy specification, in process.
//!
//! ```
//! #[derive(serde::Serialize)]
//! struct Order { quantity: i64 }
//!
//! let spec = embee::Spec::parse("sig Order { quantity: Int }  fact Positive { all o: Order | o.quantity > 0 }")?;
//! embee::assert_conforms!(spec, &vec![Order { quantity: 2 }]);
//!
//! let report = spec.check(&Order { quantity: 0 })?;
//! assert_eq!(report.violations()[0].constraint, "Positive");
//! # Ok::<(), embee::Error>(())
//! ```
//!
//! - [`assert_conforms!`] is the one line for a test. It takes any [`serde::Serialize`] value.
//! - [`Snapshot`] is for data in which identity matters: shared, cyclic or weakly linked objects.
//! - [`macro@invariant`] checks after every public method that can change a value.
//! - [`Spec`] and [`Report`] are for those who want the verdict as data.
//!
//! Turn the default `cli` feature off, to leave out the command line's dependencies.

mod assertion;
mod call;
mod error;
mod generate;
mod hook;
mod nesting;
mod replay;
mod report;
mod review;
mod serialize;
mod snapshot;
mod spec;
mod watch;

/// Implements [`trait@Snapshot`] for a struct or an enum.
///
/// A struct is an object, and so is an enum's variant that has fields; one without fields is an enum
/// constant. Unnamed fields are called `_0`, `_1` and so on.
///
/// | `#[snapshot(...)]` | On | Meaning |
/// |---|---|---|
/// | `rename = "name"` | a field, a variant or the type | It goes by this name. |
/// | `skip` | a field | It is left out. |
/// | `serde` | a field | It is read through [`serde::Serialize`]. |
/// | `with = "path"` | a field | It is read as what this function makes of a reference to it. |
/// | `call = "total"` | the type | `self.total()` is called, for the mapping's `{ call = "total" }`. |
/// | `value` | the type | Objects with equal fields are one value, as ids and amounts are. |
pub use embee_derive::Snapshot;
/// Checks a value after each public function of an `impl` block that makes or changes one, as
/// [`assert_conforms!`] does.
///
/// Outside `cfg(test)` the block is left as it is, unless Embee's `invariants` feature is on. Only the
/// outermost call on a value is checked. A `&self` method is checked if it has changed a cell of a
/// [`trait@Snapshot`]. A call from outside also looks at the value as it starts, which finds a change
/// through a public field or a returned `&mut`. On the type itself, or on its `impl Drop`, the attribute
/// takes a last look before each value is dropped.
///
/// `#[invariant(skip)]` leaves a method alone. `#[invariant(contract)]` on a method also checks the
/// `[[contract]]` that the mapping has for it; its arguments and result must be [`trait@Snapshot`].
///
/// ```
/// #[embee::invariant("stack.als")]
/// #[derive(embee::Snapshot)]
/// pub struct Stack { items: Vec<i64>, size: usize }
///
/// #[embee::invariant("stack.als")]
/// impl Stack {
///     pub fn push(&mut self, item: i64) {
///         self.items.push(item);
///         self.size += 1;
///     }
/// }
/// ```
pub use embee_derive::invariant;
pub use error::Error;
pub use replay::Saved;
pub use report::{Report, Verdict, Violation};
pub use review::Review;
pub use snapshot::{Snapshot, Value, Walker};
pub use spec::{Spec, SpecBuilder};

/// For the macros and the command line. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::assertion::*;
    pub use crate::call::{Call, attempt, attempt_async};
    pub use crate::hook::*;
    pub use crate::nesting::{Consuming, Inside, Unwatched};
    pub use crate::snapshot::{Fields, Kept};
    pub use crate::watch::*;
}

/// Panics with an explanation unless the value conforms to the specification.
///
/// The specification is a [`Spec`], or the path of one from the package's root, which is loaded once.
/// The value is a reference to anything that implements [`trait@Snapshot`], or else
/// [`serde::Serialize`]. A failure saves the dump, and gives the command that checks it again.
///
/// ```should_panic
/// #[derive(serde::Serialize)]
/// struct Order { quantity: i64 }
///
/// let spec = embee::Spec::parse("sig Order { quantity: Int } { quantity > 0 }").unwrap();
/// embee::assert_conforms!(spec, &Order { quantity: -1 });
/// ```
#[macro_export]
macro_rules! assert_conforms {
    ($spec:expr, $value:expr $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::__private::{BySerialize as _, BySnapshot as _};
        let spec = $crate::__private::IntoSpec::to_spec(&$spec, ::core::option_env!("CARGO_MANIFEST_DIR"));
        $crate::__private::require_value(&spec, (&$crate::__private::Subject($value)).capture_for(&spec))
    }};
}
