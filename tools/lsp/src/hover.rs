//! What a name is: its declaration, type and comment, and what it is in the program.

use embee_mapping::{How, Match};
use embee_spec::{Symbol, SymbolKind, TypedSpec};
use lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind, TextDocumentPositionParams};

use crate::documents::is_toml;
use crate::dumps::{ProgramSurvey, Sample};
use crate::lines::word_at;
use crate::navigation::{Cursor, NameAtCursor};
use crate::workspace::Workspace;

pub fn hover(workspace: &Workspace, at: &TextDocumentPositionParams) -> Option<Hover> {
    let (paragraphs, range) = match workspace.name_at(at) {
        Some(NameAtCursor { root, range, symbol }) => {
            (describe(&root.analysis.draft.spec, &root.program, symbol), Some(range))
        }
        None => {
            let Cursor { path, text, offset } =
                workspace.cursor(at).filter(|cursor| is_toml(&cursor.path))?;
            (program_names(&workspace.root_of(&path)?.program, &text[word_at(text, offset)]), None)
        }
    };
    let content = MarkupContent { kind: MarkupKind::Markdown, value: paragraphs.join("\n\n") };
    (!paragraphs.is_empty()).then_some(Hover { contents: HoverContents::Markup(content), range })
}

fn describe(spec: &TypedSpec, program: &ProgramSurvey, symbol: &Symbol) -> Vec<String> {
    let mut paragraphs = vec![format!("```alloy\n{}\n```", symbol.heading)];
    paragraphs.extend(symbol.type_text.iter().map(|ty| format!("Type: {ty}")));
    paragraphs.extend(comment(spec, symbol));
    let part = match symbol.kind {
        SymbolKind::Sig(_) => program.parts.get(&symbol.name),
        SymbolKind::Field(field) => program.parts.get(&spec.field_name(field)),
        _ => None,
    };
    if let Some((found, sample)) = part {
        paragraphs.push(format!("In the program: {}", source(found)));
        paragraphs.extend(
            sample
                .iter()
                .map(|Sample { tuples, count, dump }| format!("{count} in {}: {}", code(dump), code(tuples))),
        );
    }
    paragraphs
}

/// The comment lines right above a declaration that starts its line.
fn comment(spec: &TypedSpec, symbol: &Symbol) -> Option<String> {
    let before = spec.sources.file(symbol.span.file).text.get(..symbol.span.start as usize)?;
    let (above, start) = before.rsplit_once('\n')?;
    let lines = above
        .lines()
        .rev()
        .map_while(|line| ["//", "--"].iter().find_map(|mark| line.trim().strip_prefix(mark)));
    let mut lines: Vec<_> = lines.map(str::trim).filter(|line| !line.starts_with("embee:")).collect();
    lines.reverse();
    (!lines.is_empty() && !start.contains(['{', '[', '|'])).then(|| escaped(&lines.join(" ")))
}

fn source(found: &Match) -> String {
    let names = found.program.iter().map(|name| code(name)).collect::<Vec<_>>().join(", ");
    match found.how {
        How::Type => format!("the type {names}"),
        How::Field => format!("the field {names}"),
        How::Expression => format!("the expression {names}"),
        How::Constant => format!("the constant {names}"),
        How::Open => "whatever reaches it through a field".to_owned(),
        How::Extensions => "the objects of its extensions".to_owned(),
        How::Defined => "nothing, since the specification defines it".to_owned(),
        How::Free => "nothing, since the solver chooses it".to_owned(),
        How::Unseen => "nothing that the sampled dumps show".to_owned(),
        How::Failed => "nothing that fits".to_owned(),
    }
}

/// The program's types and fields of this name, for a word in a mapping's value.
fn program_names(program: &ProgramSurvey, word: &str) -> Vec<String> {
    let mut found = Vec::new();
    for (name, ty) in &program.types {
        if embee_mapping::simple_name(name) == word {
            let fields: Vec<_> = ty.fields.iter().map(|(field, _)| field.as_str()).collect();
            found
                .push(format!("The program's type {}", code(&format!("{name} {{ {} }}", fields.join(", ")))));
        }
        for (field, values) in ty.fields.iter().filter(|(field, _)| field == word) {
            found.push(format!(
                "The program's field {}",
                code(&format!("{name}.{field}: {}", values.join(", ")))
            ));
        }
    }
    found
}

/// A code span that no text of the program can break out of, to become a link or an image.
fn code(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A comment keeps its code spans. Outside them, `*`, `<` and `[` are Alloy's operators and not Markdown's.
fn escaped(comment: &str) -> String {
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => ["\\", "*", "<", "["]
            .iter()
            .fold(part.to_owned(), |part, mark| part.replace(mark, &format!("\\{mark}"))),
        _ => code(part),
    };
    comment.split('`').enumerate().map(part).collect()
}
