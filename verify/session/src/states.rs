//! Inputs of any format, as states of the specification.

use std::fmt::Display;
use std::sync::Arc;

use embee_heap::{Document, Heap, Limit, Source};
use embee_mapping::{Evidence, Extent, Mapped};
use embee_spec::{Diagnostic, Diagnostics, Severity, Sources};
use embee_state::{Deadline, Observation, xml};

use crate::Verifier;

pub struct Loaded {
    pub observation: Observation,
    /// The program's objects behind the state. Alloy's XML has none.
    pub mapped: Option<Mapped>,
}

impl From<Mapped> for Loaded {
    fn from(mapped: Mapped) -> Self {
        Self { observation: mapped.observation(), mapped: Some(mapped) }
    }
}

/// A heap with what reports call it.
pub type NamedHeap = (String, Arc<Heap>);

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
    pub fn only_state(&self, source: &Source) -> Result<(Loaded, Diagnostics), Diagnostics> {
        let states = self.states();
        let loaded = self.interpret(source.name(), read(source)?, Deadline::NONE)?;
        loaded.mapped.iter().for_each(|mapped| states.evidence.note(mapped));
        Ok((loaded, states.review()?))
    }

    pub(crate) fn interpret(
        &self,
        name: &str,
        content: Content,
        deadline: Deadline,
    ) -> Result<Loaded, Diagnostics> {
        match content {
            Content::Heap(heap) => self.map(heap, deadline).map(Loaded::from),
            Content::AlloyXml(text) => match xml::read(self.spec(), &text) {
                Ok(trace) => Ok(Loaded { observation: trace.into(), mapped: None }),
                Err(error) => {
                    Err(message(format!("{name}:{}:{}: {}", error.line, error.column, error.message)))
                }
            },
            Content::Trace(_) => Err(not_one_state(name)),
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

/// The heap of a dump, or those of a trace.
pub fn heaps_of(source: &Source) -> Result<Vec<NamedHeap>, Diagnostics> {
    let name = source.name();
    match read(source)? {
        Content::Heap(heap) => Ok(vec![(name.to_owned(), heap)]),
        Content::Trace(heaps) => Ok(steps(name, heaps).collect()),
        Content::AlloyXml(_) => {
            Err(message(format!("{name} holds a specification's states, not a program's")))
        }
    }
}

pub(crate) fn steps(name: &str, heaps: Vec<Heap>) -> impl Iterator<Item = NamedHeap> {
    heaps.into_iter().enumerate().map(move |(step, heap)| (format!("{name} step {step}"), Arc::new(heap)))
}

/// An input that is read but not yet mapped.
pub(crate) enum Content {
    Heap(Arc<Heap>),
    AlloyXml(String),
    Trace(Vec<Heap>),
}

pub(crate) fn read(source: &Source) -> Result<Content, Diagnostics> {
    let content = |document| match document {
        Document::Heap(heap) => Content::Heap(Arc::new(heap)),
        Document::AlloyXml(text) => Content::AlloyXml(text),
        Document::Trace(heaps) => Content::Trace(heaps),
    };
    source.load().map(content).map_err(|error| {
        let mut diagnostics = message(&error);
        diagnostics.items[0].help.extend(error.limit.map(|limit| match limit {
            Limit::Bytes => "--max-bytes raises the limit".to_owned(),
            Limit::Digits => "--max-digits raises the limit".to_owned(),
        }));
        diagnostics
    })
}

pub(crate) fn not_one_state(name: &str) -> Diagnostics {
    message(format!("{name} is a whole run in ITF, not one state"))
}

/// An error with no place in a source file.
pub(crate) fn message(text: impl Display) -> Diagnostics {
    Diagnostics { sources: Sources::default(), items: vec![Diagnostic::error(text.to_string())] }
}
