//! Inputs of any format, as states of the specification.

use std::sync::Arc;

use embee_heap::{Heap, Source};
use embee_mapping::{Evidence, Extent, Mapped};
use embee_spec::{Diagnostic, Diagnostics, Severity};
use embee_state::{Deadline, xml};

use crate::input::{InputContent, message, not_one_state, read};
use crate::{LoadedState, Verifier};

/// Makes states, and remembers what they have shown of the mapping.
///
/// A field that one dump lacks is empty there, so a misspelt name shows only when no dump has had it.
/// Nothing may rest on the states until [`Self::review`] has passed.
pub struct States<'a> {
    verifier: &'a Verifier,
    pub(crate) evidence: Evidence,
}

impl Verifier {
    pub fn states(&self) -> States<'_> {
        States { verifier: self, evidence: Evidence::new(&self.mapping) }
    }

    /// The one state or trace of an input, with the warnings of its review.
    pub fn only_state(&self, source: &Source) -> Result<(LoadedState, Diagnostics), Diagnostics> {
        let states = self.states();
        let loaded = self.interpret(source.name(), read(source)?, Deadline::NONE)?;
        loaded.mapped.iter().for_each(|mapped| states.evidence.note(mapped));
        Ok((loaded, states.review()?))
    }

    pub(crate) fn interpret(
        &self,
        name: &str,
        content: InputContent,
        deadline: Deadline,
    ) -> Result<LoadedState, Diagnostics> {
        match content {
            InputContent::Heap(heap) => self.map(heap, deadline).map(LoadedState::from),
            InputContent::AlloyXml(text) => match xml::read(self.spec(), &text) {
                Ok(trace) => Ok(LoadedState { observation: trace.into(), mapped: None }),
                Err(error) => {
                    Err(message(format!("{name}:{}:{}: {}", error.line, error.column, error.message)))
                }
            },
            InputContent::Trace(_) => Err(not_one_state(name)),
        }
    }

    pub(crate) fn map(&self, heap: Arc<Heap>, deadline: Deadline) -> Result<Mapped, Diagnostics> {
        self.refuse(self.mistakes.iter().cloned())?;
        let mapped = self.mapping.map_within(heap, deadline)?;
        let mistakes = self.mistakes_if_several.iter().filter(|&&(sig, _)| mapped.state[sig].len() > 1);
        self.refuse(mistakes.map(|(_, mistake)| mistake.clone()))?;
        Ok(mapped)
    }
}

impl<'a> States<'a> {
    pub fn verifier(&self) -> &'a Verifier {
        self.verifier
    }

    /// What an expression of the mapping has not given by the deadline is unknown.
    pub fn map(&self, heap: Arc<Heap>, deadline: Deadline) -> Result<Mapped, Diagnostics> {
        self.verifier.map(heap, deadline).inspect(|mapped| self.evidence.note(mapped))
    }

    /// Judges the states so far as all that there are. Gives the warnings, or else the errors.
    pub fn review(&self) -> Result<Diagnostics, Diagnostics> {
        let (errors, warnings) = self.findings(Extent::Whole);
        self.verifier.refuse(errors).map(|()| self.verifier.diagnostics(warnings))
    }

    /// The errors and the warnings.
    pub(crate) fn findings(&self, extent: Extent) -> (Vec<Diagnostic>, Vec<Diagnostic>) {
        self.evidence.review(extent).items.into_iter().partition(|item| item.severity == Severity::Error)
    }
}
