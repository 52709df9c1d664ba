//! The comments that silence lints.
//!
//! `// embee: allow(name, other)` covers the line that it ends. On a line of its own it covers the next
//! line of code, up to the end of any block that opens there. `allow-file` covers its whole file.

use super::Lint;
use crate::syntax::{self, Token};
use crate::{Diagnostic, FileId, Sources, Span};

const MARK: &str = "embee:";

struct Allowance<'a> {
    name: &'a str,
    name_span: Span,
    covers: Span,
}

pub fn drop_silenced(sources: &Sources, warnings: &mut Vec<Diagnostic>) {
    if warnings.is_empty() {
        return;
    }
    for Allowance { name, covers, .. } in allowances(sources) {
        let is_covered = |warning: &Diagnostic| {
            let start = warning.span().map(|span| Span { end: span.start, ..span });
            warning.lint.is_some_and(|lint| lint.name() == name)
                && start.is_some_and(|start| covers.contains(start))
        };
        warnings.retain(|warning| !is_covered(warning));
    }
}

pub fn unknown_lints(sources: &Sources) -> Vec<Diagnostic> {
    let names = || Lint::all().map(Lint::name);
    let unknown =
        allowances(sources).into_iter().filter(|allowance| names().all(|name| name != allowance.name));
    let warn = |Allowance { name, name_span, .. }| {
        Lint::UnknownLint
            .warning(format!("there is no lint named `{name}`"))
            .at(name_span, "")
            .suggest(name, names())
    };
    unknown.map(warn).collect()
}

fn allowances(sources: &Sources) -> Vec<Allowance<'_>> {
    let files = sources.files().filter(|(_, source)| !source.builtin && source.text.contains(MARK));
    files.flat_map(|(file, _)| in_file(sources, file)).collect()
}

fn in_file(sources: &Sources, file: FileId) -> Vec<Allowance<'_>> {
    let (text, code) = (&sources.file(file).text, syntax::code(sources, file));
    let tokens: Vec<Token> = syntax::tokens(&code).collect();
    let span = |start: usize, end: usize| Span { file, start: start as u32, end: end as u32 };
    let mut found = Vec::new();
    for (mark, _) in code.match_indices(MARK) {
        let next = tokens.partition_point(|token| token.range().end <= mark);
        let is_in_comment = tokens.get(next).is_none_or(|token| token.start > mark);
        let line_start = code[..mark].rfind('\n').map_or(0, |newline| newline + 1);
        let rest = &text[mark + MARK.len()..line_end(&code, mark)];
        let Some((verb, list)) = rest.split_once(')').and_then(|(call, _)| call.split_once('(')) else {
            continue;
        };
        let covers = match verb.trim() {
            _ if !is_in_comment => continue,
            "allow-file" => span(0, code.len()),
            "allow" if tokens[..next].last().is_some_and(|token| token.start >= line_start) => {
                span(line_start, mark)
            }
            "allow" => span(mark, end_of_construct(&code, &tokens[next..])),
            _ => continue,
        };
        let mut start = mark + MARK.len() + verb.len() + 1;
        for item in list.split(',') {
            let (name, name_start) = (item.trim(), start + item.len() - item.trim_start().len());
            found.push(Allowance { name, name_span: span(name_start, name_start + name.len()), covers });
            start += item.len() + 1;
        }
    }
    found
}

fn line_end(code: &str, offset: usize) -> usize {
    code[offset..].find('\n').map_or(code.len(), |length| offset + length)
}

/// The end of the first token's line, or of the line that closes the last block which is open there.
fn end_of_construct(code: &str, tokens: &[Token<'_>]) -> usize {
    let (mut end, mut depth) = (tokens.first().map_or(code.len(), |first| line_end(code, first.start)), 0);
    for token in tokens {
        if token.start > end {
            if depth <= 0 {
                break;
            }
            end = line_end(code, token.start);
        }
        depth += i32::from(token.text == "{") - i32::from(token.text == "}");
    }
    end
}
