//! A bare `embee run` or `embee check`, which takes its arguments from `embee.toml`.

use std::ffi::OsString;
use std::path::Path;

use clap::Parser;
use clap::error::{ContextKind, ErrorKind};
use embee_project::{FILE_NAME, Job, JobKind, Project};
use embee_spec::Diagnostic;

use crate::exit::{Exit, Failure};
use crate::{Cli, files, output};

/// The command lines of the nearest project's tables, each with the options that the user added.
///
/// `None` unless `error` only says that `run` or `check` was given no specification, and there is a project.
/// Otherwise the working folder is the project's afterwards.
pub fn command_lines(error: &clap::Error) -> Result<Option<Vec<(String, Cli)>>, Failure> {
    let mut options: Vec<OsString> = std::env::args_os().skip(1).collect();
    let subcommand = options.iter().position(|word| !word.to_string_lossy().starts_with('-'));
    let name = subcommand.map(|position| options.remove(position)).unwrap_or_default();
    let kind = [JobKind::Run, JobKind::Check].into_iter().find(|kind| name == kind.name());
    let lacks_spec =
        error.kind() == ErrorKind::MissingRequiredArgument && faulty_argument(error).contains("<SPEC>");
    let Some(kind) = kind.filter(|_| lacks_spec) else { return Ok(None) };
    let Some(project) = Project::nearest(Path::new(""))? else { return Ok(None) };

    let jobs = project.jobs.iter().filter(|job| job.kind == kind);
    let lines = jobs.map(|job| Ok((job.spec.clone(), parse(job, &options, &project)?)));
    let lines = lines.collect::<Result<Vec<_>, Failure>>()?;
    if lines.is_empty() {
        let file = project.folder.join(FILE_NAME);
        return Err(Failure::new(format!("{} has no `[[{}]]` table", file.display(), kind.name())));
    }
    std::env::set_current_dir(&project.folder)?;
    files::will_read(Path::new(FILE_NAME))?;
    Ok(Some(lines))
}

fn faulty_argument(error: &clap::Error) -> String {
    error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default()
}

fn parse(job: &Job, options: &[OsString], project: &Project) -> Result<Cli, Failure> {
    let mut words: Vec<OsString> = job.arguments().into_iter().map(OsString::from).collect();
    // After the subcommand and the specification, so that no option takes the specification for its value.
    words.splice(2..2, options.iter().cloned());
    Cli::try_parse_from(["embee".into()].into_iter().chain(words)).map_err(|error| {
        let faulty = faulty_argument(&error);
        let faulty = faulty.trim_start_matches('-').split([' ', '=']).next();
        let option = job.options.iter().find(|option| Some(option.name.as_str()) == faulty);
        let text = error.to_string();
        let message = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
        let mut fault = Diagnostic::error(message).at(option.map_or(job.span, |option| option.span), "");
        if let Some(similar) = error.get(ContextKind::SuggestedArg) {
            fault = fault.help(format!("did you mean `{}`?", similar.to_string().trim_start_matches('-')));
        }
        Failure::at(fault, &project.sources)
    })
}

/// Runs them all, since one that fails should not hide what the others find.
pub fn run_all(lines: Vec<(String, Cli)>) -> Exit {
    let has_several = lines.len() > 1;
    let run = |(spec, cli): (String, Cli)| {
        if has_several {
            output::note(format!("== {}", embee_report::printable(&spec)));
        }
        cli.run()
    };
    let rising = [Exit::Success, Exit::Undecided, Exit::Violation, Exit::BadInput];
    let exits = lines.into_iter().map(run);
    exits.max_by_key(|exit| rising.iter().position(|known| known == exit)).unwrap_or(Exit::BadInput)
}
