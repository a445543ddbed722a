//! The command line: one file to a command.

mod convert;
mod corpus;
mod fuzz;
mod generate;
mod list;
mod opt;
pub(crate) mod options;
mod reduce;
mod replay;
mod report;
mod run;
mod validate;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::input::{Diagnostic, Invalid};
use crate::output::{self, remark};
use crate::worker;
use shadersmith_harness::runner;

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    /// Nothing is wrong.
    Clean = 0,
    /// There is a finding, or an invalid case.
    Found = 1,
    /// Bad usage, an unreadable file or a missing tool.
    Trouble = 2,
}

/// Finds bugs in shader compilers and shrinks them to a few lines.
#[derive(Parser)]
#[command(name = "shadersmith", version, propagate_version = true)]
#[command(after_help = "Exit status: 0 if nothing is wrong, 1 for a finding or an invalid case, \
                        2 for bad usage, an unreadable file or a missing tool.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Fuzz(fuzz::Args),
    Gen(generate::Args),
    Validate(validate::Args),
    Opt(opt::Args),
    Run(run::Args),
    Convert(convert::Args),
    Reduce(reduce::Args),
    Replay(replay::Args),
    Corpus(corpus::Args),
    Report(report::Args),
    List(list::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  shadersmith completions bash")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs the command in the process's arguments.
pub fn main() -> ExitCode {
    // The processes that shadersmith starts for itself stay out of help and completions.
    let first = std::env::args_os().nth(1);
    let outcome = match first.as_ref().and_then(|word| word.to_str()) {
        Some(worker::SUBCOMMAND) => worker::serve().map(|()| Status::Clean),
        Some(runner::SUBCOMMAND) => {
            return runner::serve(&std::env::args().skip(2).collect::<Vec<_>>());
        }
        _ => dispatch(Cli::parse().command),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| complain(&error)) as u8)
}

fn dispatch(command: Command) -> Result<Status> {
    match command {
        Command::Fuzz(args) => args.run(),
        Command::Gen(args) => args.run(),
        Command::Validate(args) => args.run(),
        Command::Opt(args) => args.run(),
        Command::Run(args) => args.run(),
        Command::Convert(args) => args.run(),
        Command::Reduce(args) => args.run(),
        Command::Replay(args) => args.run(),
        Command::Corpus(args) => args.run(),
        Command::Report(args) => args.run(),
        Command::List(args) => args.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "shadersmith", &mut script);
            output::write(None, &script).map(|()| Status::Clean)
        }
    }
}

/// Prints an error, and gives the status that it calls for.
fn complain(error: &anyhow::Error) -> Status {
    // Whoever closed the pipe, such as `head`, has read all that they want.
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return Status::Trouble;
    }
    let prefix = if error.is::<Diagnostic>() || error.is::<Invalid>() { "" } else { "error: " };
    remark!("{prefix}{error:#}");
    if error.is::<Invalid>() { Status::Found } else { Status::Trouble }
}
