//! Specifications in Markdown: the `alloy` fences count, and everything else becomes blanks.

use std::borrow::Cow;

use crate::{Diagnostic, FileId, SourceFile, Span};

struct Fence {
    mark: char,
    length: usize,
    is_alloy: bool,
}

/// The file's Alloy text, at the offsets that it has in the file.
pub fn code(source: &SourceFile, file: FileId) -> Result<Cow<'_, str>, Diagnostic> {
    let name = source.name.to_lowercase();
    let by_name = name.ends_with(".md") || name.ends_with(".markdown");
    let front_matter = source.text.lines().next().is_some_and(|line| line.trim_end() == "---");
    if !by_name && !front_matter {
        return Ok(Cow::Borrowed(&source.text));
    }
    match fenced(&source.text, file)? {
        Some(code) => Ok(Cow::Owned(code)),
        // Three dashes are also an Alloy comment.
        None if !by_name => Ok(Cow::Borrowed(&source.text)),
        None => Err(Diagnostic::error("this Markdown file has no Alloy in it")
            .at(Span { file, start: 0, end: 0 }, "")
            .help("put the specification between a line ```alloy and a line ```")),
    }
}

fn fenced(text: &str, file: FileId) -> Result<Option<String>, Diagnostic> {
    let mut code = String::with_capacity(text.len());
    let mut open: Option<Fence> = None;
    let mut found = false;
    for line in text.split_inclusive('\n') {
        let mut keep = false;
        match &open {
            None if hides_alloy_fence(line) => {
                let span =
                    Span { file, start: code.len() as u32, end: (code.len() + line.trim_end().len()) as u32 };
                return Err(Diagnostic::error(
                    "an `alloy` fence cannot follow a quotation mark or a list marker",
                )
                .at(span, "")
                .help(
                    "start it on a line of its own; if it is not part of the specification, mark it `text`",
                ));
            }
            None => open = opening(line),
            Some(fence) if fence.is_closed_by(line) => open = None,
            Some(fence) => keep = fence.is_alloy,
        }
        found |= open.as_ref().is_some_and(|fence| fence.is_alloy);
        if keep {
            code.push_str(line);
        } else {
            code.extend(line.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
        }
    }
    Ok(found.then_some(code))
}

/// Whether the line starts an Alloy fence inside a quotation. Passing over one would silently drop its
/// constraints.
fn hides_alloy_fence(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit() || " \t>-*+.)".contains(c));
    rest != line.trim_start() && opening(rest).is_some_and(|fence| fence.is_alloy)
}

fn opening(line: &str) -> Option<Fence> {
    let line = line.trim();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let info = line.trim_start_matches(mark);
    let length = line.len() - info.len();
    let language = info.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty());
    let is_alloy = language.is_some_and(|word| ["alloy", "alloy6", "als"].contains(&&*word.to_lowercase()));
    (length >= 3 && !info.contains('`')).then_some(Fence { mark, length, is_alloy })
}

impl Fence {
    fn is_closed_by(&self, line: &str) -> bool {
        let line = line.trim();
        line.len() >= self.length && line.chars().all(|c| c == self.mark)
    }
}
