//! One dump that the user has picked, checked as if no other existed.

use std::sync::Arc;

use embee_heap::{Heap, Source};
use embee_spec::Diagnostics;

use super::Session;
use crate::input::{self, InputContent};
use crate::prepare::SessionScope;
use crate::{CheckedDump, Verifier};

impl Verifier {
    /// The state of one dump, with what a check of it alone finds. Fails where that check would.
    pub fn check_dump(&self, source: &Source) -> Result<CheckedDump, Diagnostics> {
        self.check_one(source.name(), input::read(source)?)
    }

    /// As [`Self::check_dump`], for a heap that is already in memory.
    pub fn check_heap(&self, name: &str, heap: Arc<Heap>) -> Result<CheckedDump, Diagnostics> {
        self.check_one(name, InputContent::Heap(heap))
    }

    fn check_one(&self, name: &str, content: InputContent) -> Result<CheckedDump, Diagnostics> {
        if let InputContent::Trace(_) = content {
            return Err(input::not_one_state(name));
        }
        let (mut session, mut outcomes) = (Session::new(self, SessionScope::OneDump), Vec::new());
        let _ = session.check_content(name, || Ok(content), &mut outcomes);
        let summary = session.finish(None, &mut outcomes);
        let mut outcome = outcomes.swap_remove(0);
        outcome.error.take().map_or(Ok(()), Err)?;
        self.refuse(outcome.findings.errors.drain(..).chain(summary.errors.items))?;
        let loaded = outcome.state.take().expect("a dump with no error has a state");
        Ok(CheckedDump { outcome, loaded, warnings: summary.warnings })
    }
}
