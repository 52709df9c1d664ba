//! Errors and warnings that point into a source file.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::{Lint, Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    /// The first label is the place of the fault; the others give context.
    pub labels: Vec<Label>,
    pub help: Vec<String>,
    /// The name of a warning that a comment can silence.
    pub lint: Option<Lint>,
    /// Alternatives, the likeliest first.
    pub fixes: Vec<Fix>,
}

/// An edit that removes a fault: `text` in place of what is at `span`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub span: Span,
    pub text: String,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        let (labels, help, lint, fixes) = Default::default();
        Self { severity: Severity::Error, message: message.into(), labels, help, lint, fixes }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    #[must_use]
    pub fn at(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push(Label { span, text: text.into() });
        self
    }

    #[must_use]
    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help.push(text.into());
        self
    }

    #[must_use]
    pub fn fix(mut self, span: Span, text: impl Into<String>) -> Self {
        self.fixes.push(Fix { span, text: text.into() });
        self
    }

    /// The place of the fault, if it has one.
    pub fn span(&self) -> Option<Span> {
        self.labels.first().map(|label| label.span)
    }

    /// The message with its source lines underlined, without a final newline.
    pub fn render(&self, sources: &Sources, color: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        // Each line is a snippet of its own, so that every place gets its file and line named.
        let line = |label: &Label| (label.span.file, sources.position(label.span).line);
        let mut kind = AnnotationKind::Primary;
        let snippets = self.labels.chunk_by(|a, b| line(a) == line(b)).map(|labels| {
            let file = sources.file(labels[0].span.file);
            let annotations = labels.iter().map(|label| {
                std::mem::replace(&mut kind, AnnotationKind::Context)
                    .span(label.span.start as usize..label.span.end as usize)
                    .label((!label.text.is_empty()).then_some(label.text.as_str()))
            });
            Snippet::source(&file.text).path(&file.name).annotations(annotations)
        });
        let help = self.help.iter().map(|text| Level::HELP.message(text));
        let title = level.primary_title(&self.message);
        let title = self.lint.into_iter().fold(title, |title, lint| title.id(lint.name()));
        let group = title.elements(snippets).elements(help);
        let renderer = if color { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group])
    }
}

/// Diagnostics with the sources that they point into.
#[derive(Clone, Debug)]
pub struct Diagnostics {
    pub sources: Sources,
    pub items: Vec<Diagnostic>,
}

impl Diagnostics {
    pub fn render(&self, color: bool) -> String {
        let rendered: Vec<_> = self.items.iter().map(|item| item.render(&self.sources, color)).collect();
        rendered.join("\n\n")
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostics {}
