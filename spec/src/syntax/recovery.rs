//! The sound part of a text that has syntax errors, so that an editor can work on the rest.
//!
//! Words such as `sig` and `pred` never stand inside a paragraph, so they split any text into
//! paragraphs. One that does not parse loses its body, and if that is not enough, all of it becomes
//! blanks. `pred p[n: Node] { n. }` becomes `pred p[n: Node] {}    `, so its calls still resolve.

use std::ops::Range;

use pest::Parser;

use super::errors::PARAGRAPH_WORDS;
use super::tokens::{Token, tokens};
use super::{Grammar, Rule};
use crate::{FileId, Span};

const QUALIFIERS: [&str; 6] = ["abstract", "one", "lone", "some", "private", "var"];

/// A text of the same length that parses, and the paragraphs that were changed.
pub fn without_faults(code: &str, file: FileId) -> (String, Vec<Span>) {
    let parses = |text: &str| Grammar::parse(Rule::module_text, text).is_ok();
    let (mut sound, mut skipped) = (String::with_capacity(code.len()), Vec::new());
    for range in paragraphs(code) {
        let text = &code[range.clone()];
        if parses(text) {
            sound.push_str(text);
            continue;
        }
        let brace = tokens(text).find(|token| token.text == "{");
        let head = brace.map(|brace| format!("{}}}", &text[..=brace.start]));
        sound.extend(head.filter(|head| head.len() <= text.len() && parses(head)));
        sound.extend(std::iter::repeat_n(' ', range.end - sound.len()));
        skipped.push(Span { file, start: range.start as u32, end: range.end as u32 });
    }
    (sound, skipped)
}

/// Ranges that cover the text. A macro goes with the paragraph before it, unless it starts its line.
pub fn paragraphs(code: &str) -> Vec<Range<usize>> {
    let tokens: Vec<Token> = tokens(code).collect();
    let mut starts = vec![0];
    let mut depth = 0_usize;
    for (index, token) in tokens.iter().enumerate() {
        let before = &tokens[..index];
        let lead = match (token.text, before) {
            ("{" | "}", _) => {
                depth = if token.text == "{" { depth + 1 } else { depth.saturating_sub(1) };
                continue;
            }
            ("abstract", _) | ("run" | "check", [.., Token { text: ">" | "implies", .. }]) => continue,
            ("run" | "check", [.., label, Token { text: ":", .. }]) if label.is_name() => 2,
            ("let", _) if depth > 0 || !code[..token.start].ends_with('\n') => continue,
            (word, _) if PARAGRAPH_WORDS.contains(&word) || matches!(word, "open" | "let") => {
                // On an earlier line, `one` may be the end of an unfinished field.
                let qualifies = |earlier: &&Token| {
                    QUALIFIERS.contains(&earlier.text)
                        && (depth == 0 || !code[earlier.start..token.start].contains('\n'))
                };
                before.iter().rev().take_while(qualifies).count()
            }
            _ => continue,
        };
        depth = 0;
        starts.push(tokens[index - lead].start);
    }
    starts.push(code.len());
    starts.dedup();
    starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}
