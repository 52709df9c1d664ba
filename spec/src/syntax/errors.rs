//! Syntax errors in the user's terms: what was found, what was expected, and what to type instead.

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};

use super::tokens::{Token, tokens};
use super::{Grammar, Rule};
use crate::{Diagnostic, FileId, Span, limits};

type PestError = pest::error::Error<Rule>;

pub const PARAGRAPH_WORDS: [&str; 9] =
    ["sig", "abstract", "fact", "pred", "fun", "assert", "run", "check", "enum"];

/// Characters that papers and word processors put in place of Alloy's.
const PASTED: &[(&str, &str)] = &[
    ("“”„″", "\""),
    ("′", "'"),
    ("⇒⟹", "=>"),
    ("⇔⟺↔", "<=>"),
    ("→⟶×↦", "->"),
    ("∧", "and"),
    ("∨", "or"),
    ("¬", "not"),
    ("∀", "all"),
    ("∃", "some"),
    ("∄", "no"),
    ("∈⊆", "in"),
    ("∉⊈", "not in"),
    ("≠", "!="),
    ("≤⩽", "=<"),
    ("≥⩾", ">="),
    ("∪", "+"),
    ("∩", "&"),
    ("∅", "none"),
    ("−–‐‑∖", "-"),
    ("—", "--"),
    ("·⋅∙⋈", "."),
    ("∗⋆", "*"),
    ("∼˜", "~"),
    ("ˆ", "^"),
    ("◁⊲", "<:"),
    ("▷⊳", ":>"),
    ("⊕", "++"),
    ("∣│", "|"),
    ("□", "always"),
    ("◇◊", "eventually"),
];

/// Explains the parser's first error, and then parses on from the next paragraph to find further ones.
pub fn all_in_module(code: &str, file: FileId, first: &PestError) -> Vec<Diagnostic> {
    let stretch = |start: usize| Span { file, start: start as u32, end: code.len() as u32 };
    let mut errors = vec![explain(code, stretch(0), first)];
    let mut reached = position(first);
    let starts = tokens(code)
        .filter(|token| PARAGRAPH_WORDS.contains(&token.text) && code[..token.start].ends_with('\n'));
    for Token { start, .. } in starts {
        if start <= reached {
            continue;
        }
        match Grammar::parse(Rule::module_text, &code[start..]) {
            Err(error) if errors.len() <= limits::REPORTED_ERRORS => {
                errors.push(explain(&code[start..], stretch(start), &error));
                reached = start + position(&error);
            }
            _ => break,
        }
    }
    errors
}

fn position(error: &PestError) -> usize {
    match error.location {
        InputLocation::Pos(start) | InputLocation::Span((start, _)) => start,
    }
}

/// `text` is what was parsed, and lies at `place`.
pub fn explain(text: &str, place: Span, error: &PestError) -> Diagnostic {
    let start = position(error);
    let rules = match &error.variant {
        ErrorVariant::ParsingError { positives, .. } => positives.as_slice(),
        ErrorVariant::CustomError { .. } => &[],
    };
    let span_of = |token: Token| Span {
        file: place.file,
        start: place.start + token.start as u32,
        end: place.start + token.range().end as u32,
    };
    let before: Vec<Token> = tokens(&text[..start]).collect();
    let Some(found) =
        tokens(&text[start..]).next().map(|token| Token { start: start + token.start, ..token })
    else {
        let last = before.last().copied().unwrap_or(Token { text: "", start: 0 });
        let error =
            Diagnostic::error("the text ends too early").at(span_of(last), expected(rules, " after this"));
        return match unclosed(&before) {
            Some(opener) => error.at(span_of(opener), "this is never closed"),
            None => error,
        };
    };
    if rules.contains(&Rule::within_depth) {
        let message =
            format!("this is nested more than {} levels deep, which is the limit", limits::BRACKET_DEPTH);
        return Diagnostic::error(message).at(span_of(found), "");
    }
    if let Some(prime) = primed_declaration(text, found, &before) {
        return Diagnostic::error(format!("unexpected `{}`", prime.text))
            .at(span_of(prime), "")
            .help("in Alloy 6 a prime means the next state, and is not part of a name: write `s2` or `s\"`");
    }
    if let Some(&semicolon) = before.last().filter(|last| last.text == ";" && found.text == "}") {
        return Diagnostic::error("nothing follows this `;`")
            .at(span_of(semicolon), "")
            .help("`;` means \"and in the next state\"; formulas need nothing after them")
            .fix(span_of(semicolon), "");
    }
    if let Some(error) = bad_token(found.text, span_of(found)) {
        return error.at(span_of(found), "");
    }
    let error = Diagnostic::error(format!(
        "unexpected `{}`",
        found.text.escape_debug().take(60).collect::<String>().replace("\\'", "'").replace("\\\"", "\"")
    ))
    .at(span_of(found), expected(rules, ""));
    match hint(before.last().map_or("", |token| token.text), found, rules) {
        Some(hint) => error.help(hint),
        None if rules.contains(&Rule::EOI) => error.suggest(found.text, PARAGRAPH_WORDS),
        None => error,
    }
}

fn unclosed<'a>(tokens: &[Token<'a>]) -> Option<Token<'a>> {
    let mut open = Vec::new();
    for token in tokens {
        match token.text {
            "(" | "[" | "{" => open.push(*token),
            ")" | "]" | "}" => drop(open.pop()),
            _ => {}
        }
    }
    open.pop()
}

/// The prime in a list of names such as `all disj a, a': T`, wherever in that list the parser gave up.
fn primed_declaration<'a>(text: &'a str, found: Token<'a>, before: &[Token<'a>]) -> Option<Token<'a>> {
    let is_prime = |token: &Token| matches!(token.text, "'" | "’" | "‘");
    if found.text == ":" || is_prime(&found) {
        return before.last().copied().into_iter().chain([found]).find(is_prime);
    }
    let is_in_list = |token: &Token| token.is_name() || matches!(token.text, "," | "disj") || is_prime(token);
    let mut rest = tokens(&text[found.start..]).skip(1).peekable();
    let list: Vec<Token> = std::iter::from_fn(|| rest.next_if(is_in_list)).collect();
    let prime = list.into_iter().find(is_prime).filter(|_| rest.next().is_some_and(|end| end.text == ":"))?;
    Some(Token { start: found.start + prime.start, ..prime })
}

fn bad_token(token: &str, span: Span) -> Option<Diagnostic> {
    let first = token.chars().next()?;
    if let Some((_, ascii)) = PASTED.iter().find(|(pasted, _)| pasted.contains(first)) {
        return Some(
            Diagnostic::error(format!("`{first}` is not Alloy"))
                .help(format!("type `{ascii}` instead"))
                .fix(span, *ascii),
        );
    }
    if token == "/*" {
        return Some(Diagnostic::error("this comment is never closed").help("end it with `*/`"));
    }
    if first == '"' && Grammar::parse(Rule::string, token).is_err() {
        return Some(Diagnostic::error("this string is not closed on its line"));
    }
    (!first.is_ascii_graphic() && !first.is_alphanumeric()).then(|| {
        Diagnostic::error(format!(
            "the character U+{:04X} cannot stand outside a comment or a string",
            first as u32
        ))
        .help("delete it, or type the line again")
    })
}

fn hint(previous: &str, found: Token, rules: &[Rule]) -> Option<String> {
    let wants_name = rules.iter().any(|rule| matches!(rule, Rule::name | Rule::names | Rule::decl));
    let hint = match (previous, found.text) {
        ("option" | "sole", _) => format!("`{previous}` is the Alloy of 2003; in this file write `lone`"),
        ("=", "=") => "equality is a single `=`".into(),
        (_, "/" | "%") => "arithmetic is written `plus[a, b]`, `minus`, `mul`, `div` and `rem`".into(),
        (_, "(") if rules.contains(&Rule::arguments) => "arguments go in square brackets: `f[a, b]`".into(),
        (_, "module") => "only `open` lines may come before `module`".into(),
        (_, "all") => "a quantifier is written `all x: Set | formula`".into(),
        (_, word) if wants_name && found.is_keyword() && !PARAGRAPH_WORDS.contains(&word) => {
            format!("`{word}` is a keyword, so it cannot be a name")
        }
        (_, word) if PARAGRAPH_WORDS.contains(&word) && rules.contains(&Rule::rbrace) => {
            "is a `}` missing before this?".into()
        }
        _ if rules.contains(&Rule::bar) => "put `|` between the declarations and the body".into(),
        _ if found.is_name() && rules.contains(&Rule::comma) => "is a `,` missing before this?".into(),
        _ => return None,
    };
    Some(hint)
}

fn expected(rules: &[Rule], place: &str) -> String {
    let mut wanted: Vec<&str> = rules.iter().filter_map(|&rule| describe(rule)).collect();
    if wanted.contains(&"an expression") {
        wanted.retain(|what| !matches!(*what, "a name" | "a number" | "a string" | "`(`" | "`{`"));
    }
    if wanted.contains(&"a paragraph, such as `sig` or `fact`") {
        wanted.retain(|what| !matches!(*what, "a name"));
    }
    wanted.sort_unstable();
    wanted.dedup();
    match wanted.split_last() {
        None => String::new(),
        Some((only, [])) => format!("expected {only}{place}"),
        Some((last, others)) => format!("expected {} or {last}{place}", others.join(", ")),
    }
}

fn describe(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::expr | Rule::bound | Rule::prefix => "an expression",
        Rule::operator => "an operator",
        Rule::name | Rule::names | Rule::decl | Rule::binding | Rule::parameter => "a name",
        Rule::sig | Rule::fact => "a paragraph, such as `sig` or `fact`",
        Rule::number | Rule::scope | Rule::type_scope => "a number",
        Rule::string => "a string",
        Rule::block | Rule::lbrace => "`{`",
        Rule::rbrace => "`}`",
        Rule::lbracket => "`[`",
        Rule::rbracket => "`]`",
        Rule::lparen => "`(`",
        Rule::rparen => "`)`",
        Rule::bar => "`|`",
        Rule::colon => "`:`",
        Rule::comma => "`,`",
        Rule::equals => "`=`",
        Rule::kw_sig => "`sig`",
        Rule::kw_extends | Rule::extends => "`extends`",
        Rule::kw_in | Rule::subset => "`in`",
        Rule::kw_for => "`for`",
        Rule::kw_but => "`but`",
        Rule::verb => "`run` or `check`",
        _ => return None,
    })
}
