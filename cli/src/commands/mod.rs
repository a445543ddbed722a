//! The command line: one file to a command.

mod convert;
mod corpus;
mod fuzz;
mod generate;
mod list;
mod opt;
mod options;
mod reduce;
mod replay;
mod report;
mod run;
mod validate;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use log::LevelFilter;
use shadersmith_harness::runner;

use crate::console::{self, interrupt, remark};
use crate::files::input::{Diagnostic, Invalid};
use crate::files::output;
use crate::worker;

/// How a command ended. When several statuses apply, the one declared last is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    /// Every check that was asked for was made, and nothing is wrong.
    Clean,
    /// Nothing was found, but not everything was checked.
    Unchecked,
    /// There is a finding, or an invalid case.
    Found,
    /// Bad usage, an unreadable file or a missing tool.
    Trouble,
    /// For `git bisect run`: this revision says nothing of the bug.
    Untestable,
    /// For `git bisect run`: no revision can be tested.
    Abort,
}

impl Status {
    fn code(self) -> u8 {
        match (self, interrupt::signal()) {
            (Self::Found, _) => 1,
            (_, Some(signal)) => 128 + signal as u8,
            (Self::Clean, None) => 0,
            (Self::Unchecked | Self::Trouble, None) => 2,
            (Self::Untestable, None) => 125,
            (Self::Abort, None) => 255,
        }
    }
}

/// Finds bugs in shader compilers and shrinks them to a few lines.
#[derive(Parser)]
#[command(name = "shadersmith", version, propagate_version = true)]
#[command(
    after_help = "Exit status: 0 if all was checked and is well; 1 for a finding or an invalid \
                        case; 2 for bad usage, a missing tool, or checks that could not be made; \
                        128 plus the signal if interrupted with no finding."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Show each command that is run, and what compilers and drivers print; twice for more
    #[arg(short, long, global = true, action = clap::ArgAction::Count, help_heading = "General")]
    verbose: u8,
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
    runner::host();
    let outcome = if std::env::args_os().nth(1).is_some_and(|word| word == worker::SUBCOMMAND) {
        worker::serve().map(|()| Status::Clean)
    } else {
        dispatch(Cli::parse())
    };
    ExitCode::from(outcome.unwrap_or_else(|error| complain(&error)).code())
}

fn dispatch(Cli { command, verbose }: Cli) -> Result<Status> {
    console::show_log(match verbose {
        0 => LevelFilter::Off,
        1 => LevelFilter::Debug,
        _ => LevelFilter::Trace,
    });
    interrupt::listen()?;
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
    // A broken pipe gets no message: the reader, such as `head`, has read all that it wants.
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return Status::Trouble;
    }
    if interrupt::is_cause_of(error) {
        remark!("interrupted");
        return Status::Unchecked;
    }
    let prefix = if error.is::<Diagnostic>() || error.is::<Invalid>() { "" } else { "error: " };
    remark!("{prefix}{error:#}");
    if error.is::<Invalid>() { Status::Found } else { Status::Trouble }
}
