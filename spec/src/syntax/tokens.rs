//! A rough split into tokens that accepts any text, for the questions asked outside the grammar.

use std::ops::Range;

use pest::Parser;

use super::{Grammar, Rule};

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn is_keyword(&self) -> bool {
        Grammar::parse(Rule::keyword, self.text).is_ok()
    }

    pub fn is_name(&self) -> bool {
        self.text.starts_with(starts_word) && !self.is_keyword()
    }
}

fn starts_word(c: char) -> bool {
    c.is_alphabetic() || c == '_' || pest::unicode::CURRENCY_SYMBOL(c)
}

/// Words, strings and single other characters, without comments. An unclosed comment is the token `/*`.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut position = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = text[position..].trim_start_matches([' ', '\t', '\r', '\n']);
            let start = text.len() - rest.len();
            if rest.starts_with("//") || rest.starts_with("--") {
                position = start + rest.find(['\n', '\r']).unwrap_or(rest.len());
            } else if let Some(comment) = rest.strip_prefix("/*") {
                let Some(length) = comment.find("*/") else {
                    position = text.len();
                    return Some(Token { text: "/*", start });
                };
                position = start + length + 4;
            } else {
                position = start + token_length(rest)?;
                return Some(Token { text: &text[start..position], start });
            }
        }
    })
}

/// A name without the spaces and comments around its slashes. What an atom's name quotes is kept.
pub fn without_gaps(name: &str) -> String {
    if !name.contains('/') || name.starts_with('`') {
        return name.to_owned();
    }
    let mut joined = String::new();
    for token in tokens(name) {
        if token.text.contains(['#', '$']) {
            return joined + &name[token.start..];
        }
        joined.push_str(token.text.trim());
    }
    joined
}

fn token_length(text: &str) -> Option<usize> {
    let first = text.chars().next()?;
    Some(match first {
        '"' => string_length(text),
        _ if first.is_alphanumeric() || starts_word(first) => word_length(text),
        _ => first.len_utf8(),
    })
}

fn word_length(text: &str) -> usize {
    let continues = |&(index, c): &(usize, char)| match c {
        '/' => text[index + 1..].starts_with(starts_word),
        _ => c.is_alphanumeric() || starts_word(c) || c == '"',
    };
    text.char_indices().find(|next| !continues(next)).map_or(text.len(), |(index, _)| index)
}

/// An unclosed string ends with its line.
fn string_length(text: &str) -> usize {
    let mut escaped = false;
    for (index, c) in text.char_indices().skip(1) {
        match c {
            '\n' | '\r' => return index,
            '"' if !escaped => return index + 1,
            _ => escaped = c == '\\' && !escaped,
        }
    }
    text.len()
}

/// The names in an expression that can only be those of atoms, such as `Node#3` and `Node$0`.
pub fn atom_names(text: &str) -> Vec<String> {
    let pairs = super::with_parser_stack(|| Grammar::parse(Rule::expression_text, text));
    let names = pairs.into_iter().flat_map(pest::iterators::Pairs::flatten);
    let mut atoms: Vec<String> = names
        .filter(|pair| pair.as_rule() == Rule::name && pair.as_str().contains(['#', '$', '`']))
        .map(|pair| pair.as_str().to_owned())
        .collect();
    atoms.sort();
    atoms.dedup();
    atoms
}

/// Whether a declaration could have this name.
pub fn is_name(text: &str) -> bool {
    let is_whole = Grammar::parse(Rule::name, text).is_ok_and(|pairs| pairs.as_str() == text);
    is_whole && !text.contains(['/', '$', '#', '`'])
}
