//! The worker's side.

use std::io::{self, Write};
use std::sync::mpsc;
use std::time::Duration;
use std::{process, thread};

use anyhow::{Result, bail};
use rustix::process::{Resource, Rlimit, setrlimit};
use shadersmith::check::{self, Checker, stats};
use shadersmith::text;

use super::protocol::{Answer, Batch, Envelope, Greeting, Reply, Request};
use crate::subject::{Outcome, Setup, Subject};

/// How long a worker may take to finish and clean up once its supervisor is gone.
const GRACE: Duration = Duration::from_secs(30);

/// Past this, a built-in pass that allocates without end aborts, and does not stall the machine.
const MEMORY_LIMIT: u64 = 8 << 30;

/// Answers requests from standard input until it closes.
pub fn serve() -> Result<()> {
    check::catch_panics();
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).for_each(|line| _ = sender.send(line));
        drop(sender);
        // An endless loop in a pass must not outlive the campaign.
        thread::sleep(GRACE);
        process::exit(1);
    });

    let mut state = None;
    for line in requests {
        let (request, announce): Envelope = serde_json::from_str(&line)?;
        let reply = answer(&mut state, request, announce);
        send(&reply.map_or_else(|error| Reply::Error(format!("{error:#}")), Reply::Done))?;
    }
    Ok(())
}

fn send(reply: &Reply<Answer>) -> Result<()> {
    let line = serde_json::to_string(reply)? + "\n";
    Ok(io::stdout().write_all(line.as_bytes())?)
}

fn answer(
    state: &mut Option<(Setup, Subject)>,
    request: Request,
    announce: bool,
) -> Result<Answer> {
    if let Request::Start(setup) = &request {
        if !setup.is_outside() {
            // A limit that is already lower does the same job.
            let _ = setrlimit(
                Resource::As,
                Rlimit { current: Some(MEMORY_LIMIT), maximum: Some(MEMORY_LIMIT) },
            );
        }
        *state = Some((setup.clone(), Subject::start(setup)?));
    }
    let Some((setup, subject)) = state else { bail!("the worker was not started") };
    let observer = |step: &str| _ = announce.then(|| send(&Reply::Step(step.into())));
    let checker = Checker::default().with_fault(setup.fault()).with_observer(&observer);

    Ok(match request {
        Request::Start(_) => Answer::Greeting(Greeting {
            versions: subject.versions(),
            not_compared: subject.why_not_compared(),
            name: subject.name(),
        }),
        Request::Search { seeds, size } => Answer::Batch(search(subject, &checker, &seeds, size)?),
        Request::Generate { seed, size } => {
            Answer::Case(checker.step("generate", || text::print(&subject.generate(seed, size)))?)
        }
        Request::Check { case, confirm } => {
            Answer::Outcome(subject.check(&checker, &text::parse(&case)?, confirm)?)
        }
        Request::CheckText { bytes } => {
            Answer::Failure(checker.check_text(&bytes).err().map(|failure| *failure))
        }
        Request::ExpandPasses { case } => {
            Answer::Passes(subject.expand_passes(&checker, &text::parse(&case)?))
        }
        Request::Exhibits { case, guilty } => {
            Answer::Exhibits(subject.exhibits(&checker, &text::parse(&case)?, guilty.as_deref())?)
        }
    })
}

fn search(
    subject: &mut Subject,
    checker: &Checker<'_>,
    seeds: &[u64],
    size: usize,
) -> Result<Batch> {
    let mut batch = Batch::default();
    let before = subject.outside_time();
    for &seed in seeds {
        let outcome = match checker.step("generate", || subject.generate(seed, size)) {
            Ok(case) => {
                let outcome = subject.check(checker, &case, true)?;
                if batch.features.is_empty()
                    && case.breaks.is_none()
                    && matches!(outcome, Outcome::Passed { .. })
                {
                    batch.features = stats::features(&case);
                }
                outcome
            }
            Err(failure) => Outcome::Unusable(*failure),
        };
        batch.outcomes.push(outcome);
    }
    batch.outside_time = subject.outside_time() - before;
    Ok(batch)
}
