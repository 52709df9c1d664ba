//! Whether a heap had a name that was asked of it.
//!
//! A member that only some dumps have is empty in the others, so one dump cannot tell a misspelling from
//! an optional member. Each state therefore lists what it found and what it lacked, and
//! [`crate::Evidence`] refuses what every state lacked.
//!
//! Invariant: a name is listed as lacking only if something was there to be asked for it. For example, a tree
//! with a node that has no `left` lacks it, and an empty tree says nothing.

use embee_spec::{Diagnostic, Span};
use embee_state::Part;

/// Where a name is written. Two instances of a module share their spans, and differ in their parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NameSite {
    pub span: Span,
    pub part: Option<Part>,
}

#[derive(Clone, Debug)]
pub(crate) struct Lookup {
    pub site: NameSite,
    /// `None` if it was found. Otherwise the error, should no other state have it either.
    pub lack: Option<Diagnostic>,
    /// It was found, but not in all that were asked. Only the steps of an expression in an excerpt say this.
    pub is_partial: bool,
}

impl Lookup {
    pub fn found(span: Span, part: Option<Part>) -> Self {
        Self::found_in_some(span, part, false)
    }

    pub fn found_in_some(span: Span, part: Option<Part>, is_partial: bool) -> Self {
        Self { site: NameSite { span, part }, lack: None, is_partial }
    }

    pub fn lacked(span: Span, part: Option<Part>, error: Diagnostic) -> Self {
        Self { site: NameSite { span, part }, lack: Some(error), is_partial: false }
    }
}
