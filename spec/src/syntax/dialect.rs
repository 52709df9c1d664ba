//! The Alloy of 2003, recognised by forms that Alloy 6 cannot mean and respelled in place.

use super::tokens::{Token, tokens};
use crate::{Diagnostic, FileId, Span};

/// Words that came later. One of them makes a file modern, so that a slip in it is reported as one.
const LATER_WORDS: [&str; 5] = ["pred", "lone", "abstract", "enum", "var"];

struct TokenText<'a> {
    tokens: Vec<Token<'a>>,
    /// For each opening parenthesis, the index of the token that closes it.
    closers: Vec<Option<usize>>,
}

/// The text in today's spelling and of the same length, if it is in the old dialect.
pub fn modernise(code: &str, file: FileId) -> Result<Option<String>, Vec<Diagnostic>> {
    if tokens(code).any(|token| LATER_WORDS.contains(&token.text) || token.text.starts_with("util/")) {
        return Ok(None);
    }
    let text = TokenText::new(code);
    if !text.is_old() {
        return Ok(None);
    }
    let refusals: Vec<_> = (0..text.tokens.len()).filter_map(|index| text.refusal(index, file)).collect();
    if refusals.is_empty() { Ok(Some(text.respell(code))) } else { Err(refusals) }
}

impl<'a> TokenText<'a> {
    fn new(code: &'a str) -> Self {
        let tokens: Vec<_> = tokens(code).collect();
        let mut closers = vec![None; tokens.len()];
        let mut open = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            match token.text {
                "(" => open.push(index),
                ")" => open.pop().into_iter().for_each(|opener| closers[opener] = Some(index)),
                _ => {}
            }
        }
        Self { tokens, closers }
    }

    fn at(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    fn before(&self, index: usize) -> &str {
        self.at(index.wrapping_sub(1))
    }

    fn is_name(&self, index: usize) -> bool {
        self.tokens.get(index).is_some_and(Token::is_name)
    }

    fn closer(&self, index: usize) -> Option<usize> {
        self.closers.get(index).copied().flatten()
    }

    fn declares(&self, name: &str) -> bool {
        (0..self.tokens.len()).any(|index| {
            self.at(index) == name
                && (matches!(self.before(index), "sig" | "fun" | "let")
                    || matches!(self.at(index + 1), ":" | ","))
        })
    }

    fn is_old(&self) -> bool {
        let (sole_is_free, result_is_free) = (!self.declares("sole"), !self.declares("result"));
        let mut in_function = false;
        (0..self.tokens.len()).any(|index| match self.at(index) {
            "sig" | "fact" | "assert" | "run" | "check" => {
                in_function = false;
                false
            }
            "option" => self.before(index) == ":" && self.is_name(index + 1),
            "sole" => sole_is_free && (self.is_name(index + 1) || self.at(index + 1) == "("),
            "result" => {
                in_function && result_is_free && self.before(index) == "{" && self.at(index + 1) == "="
            }
            "fun" => {
                in_function = true;
                self.closer(index + 2).is_some_and(|closer| self.at(closer + 1) == "{")
            }
            "static" | "part" | "disj" => self.at(index + 1) == "sig",
            _ => false,
        })
    }

    fn refusal(&self, index: usize, file: FileId) -> Option<Diagnostic> {
        let word = self.at(index);
        let (form, today) = match (self.before(index), word, self.at(index + 1)) {
            (_, "static", "sig" | "disj" | "part") => ("`static sig`", "`one sig`"),
            (_, "disj", "sig") => ("`disj sig`", "`sig`: extensions are always disjoint"),
            (_, "part", "sig") => ("`part sig`", "`sig`, and make the parent `abstract`"),
            (_, "part" | "exh", _) if self.is_name(index + 1) && self.at(index + 2) == "," => {
                ("a `part` or `exh` declaration", "`disj`, and a fact that the parts cover the whole")
            }
            (_, "det", "fun") => ("`det fun`", "`fun`"),
            (_, "with", _) if self.is_name(index + 1) => ("`with`", "each join in full"),
            (_, "if", _) if self.is_name(index + 1) || self.at(index + 1) == "(" => {
                ("`if ... then ... else`", "`condition => a else b`")
            }
            (_, "?", _) | (_, "!" | "+", "-") | (">", "!" | "+", _) if self.touches_arrow(index) => {
                ("a multiplicity mark on an arrow", "`lone` for `?`, `one` for `!` and `some` for `+`")
            }
            (_, ":", ":") => ("a receiver with `::`", "`Sig.name`"),
            (_, ".", ".") => ("a call with `..`", "`receiver.name[...]`"),
            ("sig", _, "[") => ("a polymorphic signature", "a module with parameters"),
            ("open" | "uses", _, _) if word.starts_with("std/") => ("the `std/` library", "a `util/` module"),
            // Here `extends` made a subset that could overlap its siblings, which today it cannot.
            (_, "extends", _) => ("`extends`", "`in` for a subset, or `extends` for disjoint subtypes"),
            _ => return None,
        };
        let range = self.tokens[index].range();
        let error = Diagnostic::error(format!("{form} is a form of the 2003 dialect that is not supported"))
            .at(Span { file, start: range.start as u32, end: range.end as u32 }, "")
            .help(format!("move the file to Alloy 6, and write {today}"));
        Some(error)
    }

    fn touches_arrow(&self, index: usize) -> bool {
        let is_arrow = |start: usize| self.at(start) == "-" && self.at(start.wrapping_add(1)) == ">";
        is_arrow(index + 1) || is_arrow(index.wrapping_sub(2))
    }

    fn respell(&self, code: &str) -> String {
        let functions: foldhash::HashSet<&str> =
            self.tokens.windows(2).filter(|pair| pair[0].text == "fun").map(|pair| pair[1].text).collect();
        let mut bytes = code.as_bytes().to_vec();
        let mut write =
            |index: usize, text: &str| bytes[self.tokens[index].range()].copy_from_slice(text.as_bytes());
        for (index, token) in self.tokens.iter().enumerate() {
            match (token.text, self.closer(index)) {
                ("option", _) => write(index, "lone  "),
                ("sole", _) => write(index, "lone"),
                // A prime was part of a name, as a double quote is today.
                ("'", _) => write(index, "\""),
                ("(", Some(closer)) if self.is_name(index.wrapping_sub(1)) => {
                    let callee = self.tokens[index - 1];
                    let touches =
                        callee.range().end == token.start && !matches!(callee.text, "sole" | "option");
                    if touches || functions.contains(callee.text) {
                        write(index, "[");
                        write(closer, "]");
                    }
                }
                _ => {}
            }
        }
        String::from_utf8(bytes).expect("only ASCII was replaced, by ASCII")
    }
}
