//! Text to syntax trees.
//!
//! Markdown and the dialect of 2003 are first rewritten to Alloy 6 byte for byte, so an offset in
//! the parsed text is an offset in the user's file.

pub mod ast;
mod dialect;
mod errors;
mod markdown;
mod meta;
mod operands;
mod paragraphs;
mod precedence;
mod recovery;
mod tokens;

use std::borrow::Cow;

use pest::Parser;
use pest::iterators::Pairs;

use crate::{Diagnostic, FileId, Sources, Span};
use grammar::{Grammar, Rule};
pub use precedence::Precedence;
pub use recovery::paragraphs;
pub use tokens::{Token, atom_names, is_name, tokens};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "syntax/alloy.pest"]
    pub struct Grammar;
}

type Pair<'a> = pest::iterators::Pair<'a, Rule>;
type Parsed<T> = Result<T, Diagnostic>;

/// Builds trees from the parse of one stretch of a source file.
struct TreeReader<'a> {
    /// The whole file as it was written.
    source: &'a str,
    file: FileId,
    /// Where the parsed text starts in the file.
    offset: usize,
    is_2003: bool,
    first_seq: Option<Span>,
}

/// What could be read of a module.
#[derive(Default)]
pub struct Salvage {
    pub module: ast::Module,
    pub errors: Vec<Diagnostic>,
    /// The paragraphs with errors, which are left out or have lost their bodies.
    pub skipped: Vec<Span>,
}

pub fn parse_module(sources: &Sources, file: FileId) -> Result<ast::Module, Vec<Diagnostic>> {
    let Salvage { module, errors, .. } = salvage_module(sources, file);
    if errors.is_empty() { Ok(module) } else { Err(errors) }
}

pub fn salvage_module(sources: &Sources, file: FileId) -> Salvage {
    let mut reader = TreeReader::new(sources, file, 0);
    let mut code = match markdown::code(sources.file(file), file) {
        Ok(code) => code,
        Err(error) => return Salvage { errors: vec![error], ..Salvage::default() },
    };
    match dialect::modernise(&code, file) {
        Ok(Some(modern)) => (code, reader.is_2003) = (Cow::Owned(modern), true),
        Ok(None) => {}
        Err(errors) => return Salvage { errors, ..Salvage::default() },
    }
    with_parser_stack(|| match Grammar::parse(Rule::module_text, &code) {
        Ok(pairs) => {
            let (module, faults) = reader.module(pairs);
            let (skipped, errors) = faults.into_iter().unzip();
            Salvage { module, errors, skipped }
        }
        Err(error) => {
            let (sound, mut skipped) = recovery::without_faults(&code, file);
            let (module, faults) = Grammar::parse(Rule::module_text, &sound)
                .map(|pairs| reader.module(pairs))
                .unwrap_or_default();
            skipped.extend(faults.into_iter().map(|(span, _)| span));
            Salvage { module, errors: errors::all_in_module(&code, file, &error), skipped }
        }
    })
}

/// The Alloy text of a file, at the offsets that it has there.
pub fn code(sources: &Sources, file: FileId) -> Cow<'_, str> {
    markdown::code(sources.file(file), file).unwrap_or_default()
}

pub fn parse_expr(sources: &Sources, span: Span) -> Parsed<ast::Expr> {
    parse_part(sources, span, Rule::expression_text, |reader, pair| reader.expr(pair))
}

pub fn parse_scope(sources: &Sources, span: Span) -> Parsed<ast::Scope> {
    parse_part(sources, span, Rule::scope_text, |reader, pair| reader.scope(pair))
}

fn parse_part<T>(
    sources: &Sources,
    span: Span,
    rule: Rule,
    build: impl FnOnce(&mut TreeReader, Pair) -> Parsed<T>,
) -> Parsed<T> {
    let text = sources.text(span);
    with_parser_stack(|| {
        let mut pairs: Pairs<Rule> =
            Grammar::parse(rule, text).map_err(|error| errors::explain(text, span, &error))?;
        let pair = pairs.find(|pair| pair.as_rule() != Rule::kw_for).expect("the rule has one main part");
        build(&mut TreeReader::new(sources, span.file, span.start as usize), pair)
    })
}

/// The generated parser cannot grow its stack, so it starts with enough for the deepest nesting allowed.
fn with_parser_stack<T>(parse: impl FnOnce() -> T) -> T {
    let needed = if cfg!(debug_assertions) { 32 << 20 } else { 4 << 20 };
    stacker::maybe_grow(needed, needed, parse)
}

impl<'a> TreeReader<'a> {
    fn new(sources: &'a Sources, file: FileId, offset: usize) -> Self {
        Self { source: &sources.file(file).text, file, offset, is_2003: false, first_seq: None }
    }

    /// A rule that ends in something optional also takes the space after it, which a span leaves out.
    fn span(&self, pair: &Pair) -> Span {
        let start = pair.as_span().start();
        let mut last = pair.clone();
        while let Some(inner) = last.clone().into_inner().next_back() {
            last = inner;
        }
        let end = last.as_span().end();
        Span { file: self.file, start: (self.offset + start) as u32, end: (self.offset + end) as u32 }
    }

    fn name(&self, pair: &Pair) -> ast::Name {
        let span = self.span(pair);
        ast::Name { text: tokens::without_gaps(&self.source[span.start as usize..span.end as usize]), span }
    }
}

fn parts<'a>(pair: &Pair<'a>, rule: Rule) -> impl Iterator<Item = Pair<'a>> + use<'a> {
    pair.clone().into_inner().filter(move |part| part.as_rule() == rule)
}

fn optional<'a>(pair: &Pair<'a>, rule: Rule) -> Option<Pair<'a>> {
    parts(pair, rule).next()
}

fn required<'a>(pair: &Pair<'a>, rule: Rule) -> Pair<'a> {
    optional(pair, rule).expect("the grammar requires this part")
}

fn has(pair: &Pair, rule: Rule) -> bool {
    optional(pair, rule).is_some()
}
