//! The source reducer, with tests that run in this process.

mod moves;
mod reading;

use shadersmith_reducer::Limits;
use shadersmith_reducer::engine::{Event, Subject};
use shadersmith_reducer::source::{self, Candidate, Language, Options};

/// Each candidate that is smaller and that one site of a move gives.
fn candidates(base: &Candidate, name: &str) -> Vec<Candidate> {
    let options = Options { definitions: vec!["LEVEL=2".into()] };
    let step =
        source::stages(&options).into_iter().flatten().find(|step| step.name == name).expect(name);
    let sites = (step.sites)(base);
    let all = (0..sites.count).filter_map(|site| (sites.apply)(site..site + 1));
    all.filter(|candidate| candidate.size() < base.size()).collect()
}

fn formatted(text: &str, language: Language) -> Candidate {
    candidates(&Candidate::new(text.into(), language), "format").remove(0)
}

/// The result, and the number of candidates that were tested.
fn reduce(text: &str, language: Language, test: impl Fn(&str) -> bool + Sync) -> (String, u64) {
    let mut watch = |event: Event<'_, _>| assert!(!matches!(event, Event::MoveLost(_)));
    let (start, test) =
        (Candidate::new(text.into(), language), |candidate: &Candidate| test(candidate.text()));
    let reduced = source::reduce(start, &Options::default(), &Limits::default(), test, &mut watch);
    (reduced.best.text().into(), reduced.steps)
}
