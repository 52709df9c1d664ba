//! `embee.toml`: the runs and checks of a project, so that a bare `embee run` or an editor can find them.
//!
//! ```toml
//! [[run]]
//! spec = "stack.als"
//! break = ["Stack.*"]
//! command = ["python3", "stack.py"]
//! ```
//!
//! Every other key is a long option. This crate does not know the options; the command checks them.

use std::path::{Path, PathBuf};

use embee_spec::{Diagnostic, Diagnostics, FileId, SourceFile, Sources, Span};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub const FILE_NAME: &str = "embee.toml";

#[derive(Clone, Debug)]
pub struct Project {
    /// Where the file lies. Its relative paths start here, and its programs run here.
    pub folder: PathBuf,
    /// The file alone.
    pub sources: Sources,
    /// In the order of the file.
    pub jobs: Vec<Job>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobKind {
    Run,
    Check,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub kind: JobKind,
    /// Of its `[[run]]` or `[[check]]` line.
    pub span: Span,
    pub spec: String,
    /// The `command` of a run, or the `dumps` of a check.
    pub operands: Vec<String>,
    pub options: Vec<JobOption>,
}

/// One use of a long option. An array gives one for each item, `true` a flag, and `false` none.
#[derive(Clone, Debug)]
pub struct JobOption {
    pub name: String,
    pub value: Option<String>,
    /// Of its key.
    pub span: Span,
}

impl JobKind {
    /// That of its table and of its subcommand.
    pub fn name(self) -> &'static str {
        if self == Self::Run { "run" } else { "check" }
    }

    fn operands_key(self) -> &'static str {
        if self == Self::Run { "command" } else { "dumps" }
    }
}

impl Project {
    /// The file in this folder, or else in the nearest one above it.
    pub fn find(folder: &Path) -> Option<PathBuf> {
        let folder =
            std::path::absolute(if folder == Path::new("") { Path::new(".") } else { folder }).ok()?;
        folder.ancestors().map(|folder| folder.join(FILE_NAME)).find(|file| file.is_file())
    }

    pub fn nearest(folder: &Path) -> Result<Option<Self>, Diagnostics> {
        Self::find(folder).map(|file| Self::load(&file)).transpose()
    }

    pub fn load(file: &Path) -> Result<Self, Diagnostics> {
        let unreadable = |cause: String| Diagnostics {
            sources: Sources::default(),
            items: vec![Diagnostic::error(format!("cannot read {}: {cause}", file.display()))],
        };
        let bytes = std::fs::read(file).map_err(|error| unreadable(error.to_string()))?;
        Self::parse(file, &embee_spec::decode_text(&bytes).map_err(|error| unreadable(error.to_string()))?)
    }

    pub fn parse(file: &Path, text: &str) -> Result<Self, Diagnostics> {
        let mut sources = Sources::default();
        sources.add(SourceFile { name: file.display().to_string(), text: text.to_owned(), builtin: false });
        match jobs(text) {
            Ok(jobs) => Ok(Self { folder: file.parent().unwrap_or(Path::new("")).to_owned(), sources, jobs }),
            Err(error) => Err(Diagnostics { sources, items: vec![error] }),
        }
    }
}

impl Job {
    /// The command line after `embee`.
    pub fn arguments(&self) -> Vec<String> {
        let options = self.options.iter().map(|option| match &option.value {
            Some(value) => format!("--{}={value}", option.name),
            None => format!("--{}", option.name),
        });
        // A specification's name must not pass for an option.
        let spec = if self.spec.starts_with('-') { format!("./{}", self.spec) } else { self.spec.clone() };
        let front = [self.kind.name().to_owned(), spec].into_iter();
        front.chain(options).chain(["--".to_owned()]).chain(self.operands.iter().cloned()).collect()
    }

    /// The values of a long option.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.options
            .iter()
            .filter(move |option| option.name == name)
            .filter_map(|option| option.value.as_deref())
    }
}

/// The text of a `[[run]]` table.
pub fn run_table(spec: &str, options: &[(&str, String)], command: &[String]) -> String {
    let options =
        options.iter().map(|(key, value)| format!("{key} = {}\n", toml::Value::from(value.as_str())));
    let (spec, command) = (toml::Value::from(spec), toml::Value::from(command.to_vec()));
    format!("[[run]]\nspec = {spec}\n{}command = {command}\n", options.collect::<String>())
}

type TomlValue<'a> = Spanned<DeValue<'a>>;

fn span(range: std::ops::Range<usize>) -> Span {
    Span { file: FileId(0), start: range.start as u32, end: range.end as u32 }
}

fn jobs(text: &str) -> Result<Vec<Job>, Diagnostic> {
    let document = DeTable::parse(text).map_err(|error| {
        Diagnostic::error(format!("{FILE_NAME} is not valid TOML"))
            .at(span(error.span().unwrap_or(0..0)), error.message())
    })?;
    let mut jobs = Vec::new();
    for (key, value) in document.get_ref() {
        let (name, place) = (key.get_ref().as_ref(), span(key.span()));
        let Some(kind) = [JobKind::Run, JobKind::Check].into_iter().find(|kind| kind.name() == name) else {
            let error = Diagnostic::error(format!("`{name}` has no meaning here")).at(place, "");
            return Err(error
                .help("the file holds only `[[run]]` and `[[check]]` tables")
                .suggest(name, ["run", "check"]));
        };
        let misspelled = || Diagnostic::error(format!("`{name}` must be written `[[{name}]]`")).at(place, "");
        for item in value.get_ref().as_array().ok_or_else(misspelled)? {
            jobs.push(job(kind, span(item.span()), item.get_ref().as_table().ok_or_else(misspelled)?)?);
        }
    }
    jobs.sort_by_key(|job| job.span);
    Ok(jobs)
}

fn job(kind: JobKind, place: Span, table: &DeTable<'_>) -> Result<Job, Diagnostic> {
    let mut job = Job { kind, span: place, spec: String::new(), operands: Vec::new(), options: Vec::new() };
    for (key, value) in table {
        let (name, span) = (key.get_ref().as_ref(), span(key.span()));
        let refuse = |rule: &str| Diagnostic::error(format!("`{name}` {rule}")).at(span, "");
        match (name, value.get_ref()) {
            ("spec", value) => {
                job.spec = value.as_str().ok_or_else(|| refuse("must be one string"))?.to_owned()
            }
            ("command" | "dumps", _) if name != kind.operands_key() => {
                return Err(refuse(&format!("does not belong in a `[[{}]]`", kind.name())));
            }
            ("command", DeValue::String(line)) if line.contains(' ') => {
                return Err(
                    refuse("must be an array of words").help(r#"write it like `["python3", "main.py"]`"#)
                );
            }
            ("command" | "dumps", _) => job.operands = texts(value)?,
            (_, &DeValue::Boolean(is_set)) => {
                job.options.extend(is_set.then(|| JobOption { name: name.to_owned(), value: None, span }));
            }
            _ => {
                let option = |value| JobOption { name: name.to_owned(), value: Some(value), span };
                job.options.extend(texts(value)?.into_iter().map(option));
            }
        }
    }
    job.options.sort_by_key(|option| option.span);
    match [("spec", job.spec.is_empty()), (kind.operands_key(), job.operands.is_empty())]
        .iter()
        .find(|(_, lacks)| *lacks)
    {
        Some((key, _)) => {
            Err(Diagnostic::error(format!("this `[[{}]]` has no `{key}`", kind.name())).at(place, ""))
        }
        None => Ok(job),
    }
}

/// A string or a number, or each one of an array of those.
fn texts(value: &TomlValue<'_>) -> Result<Vec<String>, Diagnostic> {
    let text = |item: &TomlValue<'_>| match item.get_ref() {
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Integer(number) if number.radix() == 10 => Ok(number.as_str().to_owned()),
        DeValue::Float(number) => Ok(number.as_str().to_owned()),
        _ => Err(Diagnostic::error("expected a string or a decimal number").at(span(item.span()), "")),
    };
    value
        .get_ref()
        .as_array()
        .map_or_else(|| text(value).map(|text| vec![text]), |items| items.iter().map(text).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Project, Diagnostics> {
        Project::parse(Path::new("app/embee.toml"), text)
    }

    #[test]
    fn each_table_is_a_command_line() {
        let text = r#"
            [[run]]
            spec = "a.als"
            break = ["A.*", "B.put"]
            strict = true
            redact = false
            every = 1_000
            command = ["python3", "-m", "app"]
            [[check]]
            timeout = 0.5
            spec = "b.als"
            dumps = "dumps""#;
        let lines: Vec<String> =
            parse(text).unwrap().jobs.iter().map(|job| job.arguments().join(" ")).collect();
        let run = "run a.als --break=A.* --break=B.put --strict --every=1000 -- python3 -m app";
        assert_eq!(lines, [run, "check b.als --timeout=0.5 -- dumps"]);
    }

    #[test]
    fn a_fault_has_its_place() {
        for (text, underlined, words) in [
            ("[[runs]]", "runs", "did you mean `run`?"),
            ("[run]", "run", "`[[run]]`"),
            ("[[check]]\nspec = 'a'", "[[check]]", "has no `dumps`"),
            ("[[check]]\ncommand = ['a']", "command", "does not belong"),
            ("[[run]]\ncommand = 'node app.js'", "command", "array of words"),
            ("[[run]]\nbreak = [['a']]", "['a']", "expected a string"),
        ] {
            let errors = parse(text).unwrap_err();
            assert_eq!(errors.sources.text(errors.items[0].labels[0].span), underlined);
            assert!(errors.to_string().contains(words), "{errors}");
        }
    }
}
