//! The prompt, with its history and completion.

use std::collections::BTreeSet;
use std::path::PathBuf;

use embee_session::Explorer;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::Validator;
use rustyline::{CompletionType, Config, Context, Editor, Helper};

use super::results::EvalResults;
use crate::exit::Failure;
use crate::output;

const MOST_COMPLETIONS: usize = 100;

struct NameCompleter<'a>(&'a Explorer<'a>);

impl Completer for NameCompleter<'_> {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        let start = name_start(&line[..cursor]);
        let typed = &line[start..cursor];
        // Atoms are many, so they are offered once the name can be nothing else.
        let atoms = typed.contains(['#', '$']).then(|| self.0.atom_names()).into_iter().flatten();
        let fitting = self.0.names().into_iter().chain(atoms).filter(|name| name.starts_with(typed));
        let names: BTreeSet<_> = fitting.take(MOST_COMPLETIONS).collect();
        Ok((start, names.into_iter().collect()))
    }
}

impl Hinter for NameCompleter<'_> {
    type Hint = String;
}

impl Highlighter for NameCompleter<'_> {}
impl Validator for NameCompleter<'_> {}
impl Helper for NameCompleter<'_> {}

/// Where the name at the end of the text starts. A leading `#` counts, and is not part of it.
fn name_start(text: &str) -> usize {
    let before = text.trim_end_matches(|c: char| c.is_alphanumeric() || "_/#$".contains(c));
    text.len() - text[before.len()..].trim_start_matches('#').len()
}

fn history_file() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let state = variable("XDG_STATE_HOME").or_else(|| Some(variable("HOME")?.join(".local/state")))?;
    std::fs::create_dir_all(state.join("embee")).ok()?;
    Some(state.join("embee/history"))
}

pub fn converse(explorer: &Explorer, results: &mut EvalResults) -> Result<(), Failure> {
    let config = Config::builder().completion_type(CompletionType::List).auto_add_history(true).build();
    let mut editor: Editor<NameCompleter, FileHistory> = Editor::with_config(config)?;
    editor.set_helper(Some(NameCompleter(explorer)));
    let history = history_file();
    // The prompt works without a history, so a missing or read-only file is no fault.
    if let Some(file) = &history {
        let _ = editor.load_history(file);
    }
    output::note("Type an expression. Tab completes a name, and Ctrl-D ends.");
    loop {
        let line = match editor.readline("embee> ") {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        if let Some(file) = &history {
            let _ = editor.append_history(file);
        }
        if !line.trim().is_empty() {
            results.add(&line, explorer.evaluate(&line))?;
        }
    }
}
