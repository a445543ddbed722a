//! The worker's side.

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, setrlimit};
use serde::Serialize;
use shadersmith::check::{self, Checker, Phase, stats};
use shadersmith::text;
use shadersmith_harness::process::Client;

use super::protocol::{Batch, Outcome, Reply, Request, Start};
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
        Request::Search { seeds, size } => reply(to, search(tester, checker, &seeds, size)),
        Request::Generate { seed, size } => {
            let generate = || text::print(&tester.generate(seed, size));
            reply(to, Ok(checker.step(Phase::Generate.name(), generate).ok()))
        }
        Request::Check { case, effort } => {
            reply(to, parse(&case).and_then(|case| tester.check(checker, &case, effort)))
        }
        Request::CheckText { bytes } => reply(to, Ok(checker.check_text(&bytes).err())),
        Request::ExpandPasses { case } => {
            reply(to, parse(&case).map(|case| tester.expand_passes(checker, &case)))
        }
        Request::Investigate { case, signature } => {
            reply(to, parse(&case).and_then(|case| tester.investigate(checker, &case, &signature)))
        }
    }
}

fn search(tester: &mut Tester, checker: &Checker<'_>, seeds: &[u64], size: usize) -> Result<Batch> {
    let mut batch = Batch::default();
    let before = tester.outside_time();
    for &seed in seeds {
        log::debug!("checking the case of seed {seed}");
        let case = match checker.step(Phase::Generate.name(), || tester.generate(seed, size)) {
            Ok(case) => case,
            Err(panic) => {
                batch.outcomes.push((Outcome::Unusable(*panic), None));
                continue;
            }
        };
        let outcome = tester.search(checker, &case)?;
        let has_passed = matches!(outcome, Outcome::Passed { .. });
        if has_passed && batch.features.is_empty() && case.breaks.is_none() {
            batch.features = stats::features(&case);
        }
        let has_failed = matches!(outcome, Outcome::Failed(..) | Outcome::Unusable(_));
        batch.outcomes.push((outcome, has_failed.then(|| text::print(&case))));
    }
    batch.outside_time = tester.outside_time() - before;
    Ok(batch)
}
