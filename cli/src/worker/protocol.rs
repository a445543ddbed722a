//! What a supervisor and its worker say to each other: one JSON value to a line. Cases go as text.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use shadersmith::check::Failure;

use crate::subject::{Exhibits, Outcome, Setup};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// The first request.
    Start(Setup),
    /// Generates and checks the case of each seed.
    Search {
        seeds: Vec<u64>,
        size: usize,
    },
    Generate {
        seed: u64,
        size: usize,
    },
    Check {
        case: String,
        confirm: bool,
    },
    /// Checks a fuzzer's input as the `parse` fuzz target does.
    CheckText {
        bytes: Vec<u8>,
    },
    ExpandPasses {
        case: String,
    },
    Exhibits {
        case: String,
        guilty: Option<String>,
    },
}

/// A request, and whether to announce each step of it.
pub type Envelope = (Request, bool);

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply<T> {
    /// A pass or other step is about to start.
    Step(String),
    Done(T),
    Error(String),
}

/// The answer to [`Request::Start`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Greeting {
    pub versions: Vec<String>,
    /// Why results are not compared, if they are not.
    pub not_compared: Option<String>,
    /// What a case's `target` line calls it; `None` for the built-in optimizer.
    pub name: Option<String>,
}

/// The answer to [`Request::Search`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Batch {
    /// One for each seed.
    pub outcomes: Vec<Outcome>,
    /// What the first case contains, as a sample of the rest.
    pub features: BTreeSet<String>,
    pub outside_time: Duration,
}

/// Every answer, as the worker builds it.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Answer {
    Greeting(Greeting),
    Batch(Batch),
    Case(String),
    Outcome(Outcome),
    Failure(Option<Failure>),
    Passes(Vec<String>),
    Exhibits(Exhibits),
}
