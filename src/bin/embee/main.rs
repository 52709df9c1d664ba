//! The `embee` command.

mod capturing;
mod checking;
mod commands;
mod exit;
mod files;
mod inputs;
mod instance;
mod interrupt;
mod json;
mod options;
mod output;
mod pace;
mod progress;
mod project;
mod reporter;
mod searching;

use std::process::ExitCode;

use clap::Parser;
use tracing::Level;

use crate::commands::CliCommand;
use crate::exit::{Exit, Failure};

/// Dumps are made on one thread and freed on another, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Checks the states of a running program against an Alloy specification.
#[derive(Parser)]
#[command(name = "embee", version, max_term_width = 110, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    command: CliCommand,

    /// Say more on standard error: -v adds plans, -vv the log
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
}

const AFTER_HELP: &str = "\
Examples:
  embee init -- python3 -m pytest
  embee check list.als dumps/
  embee run list.als --break List.add -- java -cp out List
  embee infer dumps/ > list.als

Exit status:
  0  every state conforms       2  bad input or usage
  1  a violation was found      3  no violation, but something stayed undecided";

impl Cli {
    fn run(self) -> Exit {
        self.command.run().unwrap_or_else(report_failure)
    }
}

fn main() -> ExitCode {
    let lines = Cli::try_parse()
        .map(|cli| vec![(String::new(), cli)])
        .or_else(|error| project::command_lines(&error).map(|lines| lines.unwrap_or_else(|| error.exit())));
    let exit = lines.map_or_else(report_failure, |lines| {
        start_log(lines.iter().map(|(_, cli)| cli.verbose).max().unwrap_or(0));
        interrupt::install();
        project::run_all(lines)
    });
    interrupt::wait_if_interrupted();
    ExitCode::from(exit as u8)
}

fn start_log(verbosity: u8) {
    let level = match verbosity {
        0 => Level::WARN,
        1 => Level::INFO,
        2 => Level::DEBUG,
        _ => Level::TRACE,
    };
    let log = tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr);
    log.without_time().with_target(false).with_level(false).log_internal_errors(false).init();
}

fn report_failure(failure: Failure) -> Exit {
    output::failure(&failure);
    Exit::BadInput
}
