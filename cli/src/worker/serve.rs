//! The worker's side.

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, setrlimit};
use serde::Serialize;
use shadersmith::check::{self, Checker};
use shadersmith::text;
use shadersmith_harness::process::Client;

use super::protocol::{Reply, Request, Start};
use super::tester::Tester;
use crate::console;

/// Past this, a built-in pass that allocates without end aborts, and does not stall the machine.
const MEMORY_LIMIT: u64 = 8 << 30;

/// Answers the supervisor until it has no more to ask.
pub fn serve() -> Result<()> {
    check::catch_panics();
    let supervisor = Client::connect()?;
    let Start { setup, log_level } = supervisor.receive()?.context("the supervisor is gone")?;
    console::show_log(log_level);
    if !setup.subject.is_outside() {
        // The error is ignored: the call fails if the hard limit is already lower, which is as good.
        let limit = Some(MEMORY_LIMIT);
        let _ = setrlimit(Resource::As, Rlimit { current: limit, maximum: limit });
    }
    let mut tester = match Tester::start(&setup) {
        Ok(tester) => tester,
        Err(error) => return reply::<()>(&supervisor, Err(error)),
    };
    reply(&supervisor, tester.greeting())?;

    while let Some((request, announce)) = supervisor.receive::<(Request, bool)>()? {
        let observer = |step: &str| {
            if announce {
                let _ = supervisor.send(&Reply::<()>::Step(step.into()));
            }
        };
        let checker = Checker::default().with_fault(setup.fault()).with_observer(&observer);
        answer(&supervisor, &mut tester, &checker, request)?;
    }
    Ok(())
}

fn reply<T: Serialize>(supervisor: &Client, answer: Result<T>) -> Result<()> {
    let reply = answer.map_or_else(|error| Reply::Error(format!("{error:#}")), Reply::Done);
    Ok(supervisor.send(&reply)?)
}

fn answer(to: &Client, tester: &mut Tester, checker: &Checker<'_>, request: Request) -> Result<()> {
    let parse = |case: &str| Ok(text::parse(case)?);
    match request {
        Request::Search { works, terms } => reply(to, tester.search_all(checker, &works, &terms)),
        Request::Make { work, terms } => reply(to, Ok(tester.entry_for(checker, &work, &terms))),
        Request::Check { case, effort } => {
            reply(to, parse(&case).and_then(|case| tester.check(checker, &case, effort)))
        }
        Request::CheckText { bytes } => reply(to, Ok(checker.check_text(&bytes).err())),
        Request::ExpandPasses { case } => {
            reply(to, parse(&case).map(|case| tester.expand_passes(checker, &case)))
        }
        Request::Investigate { case, failure } => {
            reply(to, parse(&case).and_then(|case| tester.investigate(checker, &case, &failure)))
        }
        Request::Origin { case, failure, may_differ } => {
            reply(to, parse(&case).and_then(|case| tester.origin(&case, &failure, may_differ)))
        }
        Request::Identify { case, failure } => {
            reply(to, parse(&case).and_then(|case| tester.identify(checker, &case, failure)))
        }
    }
}
