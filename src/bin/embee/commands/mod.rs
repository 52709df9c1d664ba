//! One module for each subcommand.

mod capture;
mod check;
mod completions;
mod diff;
mod equiv;
mod eval;
mod generate;
mod infer;
mod init;
mod lint;
mod lsp;
mod man;
mod map;
mod merge;
mod perf;
mod prove;
mod repair;
mod run;
mod serve;
mod show;
mod solve;

use crate::exit::{Exit, Failure};

#[derive(clap::Subcommand)]
pub enum CliCommand {
    Init(init::Args),
    Check(check::Args),
    Run(run::Args),
    Lint(lint::Args),
    Map(map::Args),
    Capture(capture::Args),
    Eval(eval::Args),
    Show(show::Args),
    Infer(infer::Args),
    Solve(solve::Args),
    Generate(generate::Args),
    Repair(repair::Args),
    Equiv(equiv::Args),
    Prove(prove::Args),
    Diff(diff::Args),
    Merge(merge::Args),
    Perf(perf::Args),
    Serve(serve::Args),
    Lsp(lsp::Args),
    Completions(completions::Args),
    Man(man::Args),
}

impl CliCommand {
    pub fn run(self) -> Result<Exit, Failure> {
        match self {
            Self::Init(args) => args.run(),
            Self::Check(args) => args.run(),
            Self::Run(args) => args.run(),
            Self::Lint(args) => args.run(),
            Self::Map(args) => args.run(),
            Self::Capture(args) => args.run(),
            Self::Eval(args) => args.run(),
            Self::Show(args) => args.run(),
            Self::Infer(args) => args.run(),
            Self::Solve(args) => args.run(),
            Self::Generate(args) => args.run(),
            Self::Repair(args) => args.run(),
            Self::Equiv(args) => args.run(),
            Self::Prove(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Merge(args) => args.run(),
            Self::Perf(args) => args.run(),
            Self::Serve(args) => args.run(),
            Self::Lsp(args) => args.run(),
            Self::Completions(args) => args.run(),
            Self::Man(args) => args.run(),
        }
    }
}
