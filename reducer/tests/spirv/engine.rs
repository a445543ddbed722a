//! The search, on lists of numbers.

use std::hash::{BuildHasher, RandomState};
use std::sync::{LazyLock, Mutex};

use shadersmith_reducer::Limits;
use shadersmith_reducer::engine::{self, Ending, Event, Move, Sites, Subject};

struct List {
    items: Vec<u64>,
    removed: Vec<u64>,
}

impl Subject for List {
    type Size = usize;

    fn size(&self) -> usize {
        self.items.len()
    }

    fn fingerprint(&self) -> u64 {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        HASHER.hash_one(&self.items)
    }

    fn edits(&self) -> &[u64] {
        &self.removed
    }
}

fn list(length: u64) -> List {
    List { items: (0..length).collect(), removed: Vec::new() }
}

fn removals(list: &List) -> Sites<'_, List> {
    let apply = Box::new(|run| {
        let mut items = list.items.clone();
        let removed = items.drain(run).collect();
        Some(List { items, removed })
    });
    Sites { count: list.items.len(), longest_run: usize::MAX, apply }
}

fn remove() -> Move<'static, List> {
    Move { name: "remove", sites: Box::new(removals) }
}

#[test]
fn needed_items_cost_a_logarithm_and_no_candidate_is_tested_twice() {
    let tested = Mutex::new(Vec::new());
    let test = |list: &List| {
        tested.lock().unwrap().push(list.items.clone());
        list.items.contains(&17) && list.items.contains(&3000)
    };
    let reduced =
        engine::reduce(list(4096), &[remove(), remove()], &Limits::default(), &test, &mut |_| {});
    assert_eq!((reduced.best.items, reduced.ending), (vec![17, 3000], Ending::Minimal));
    let mut tested = tested.into_inner().unwrap();
    assert!(tested.len() < 60, "{}", tested.len());
    tested.sort();
    assert!(tested.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn an_edit_that_failed_is_tried_again_before_the_end() {
    // Each item needs the one before it, so only the last can ever go.
    let test = |list: &List| {
        list.items.len() > 2 && list.items.iter().zip(0..).all(|(&item, index)| item == index)
    };
    let single =
        Move { name: "one", sites: Box::new(|list| Sites { longest_run: 1, ..removals(list) }) };
    assert_eq!(
        engine::reduce(list(8), &[single], &Limits::default(), &test, &mut |_| {}).best.items,
        [0, 1, 2]
    );
}

#[test]
fn a_panic_loses_one_move_and_not_the_run() {
    let moves = [Move { name: "broken", sites: Box::new(|_| panic!("on purpose")) }, remove()];
    let mut lost = Vec::new();
    let mut watch = |event: Event<'_, List>| {
        if let Event::MoveLost(name) = event {
            lost.push(name);
        }
    };
    let reduced = engine::reduce(
        list(50),
        &moves,
        &Limits::default(),
        &|list| list.items.contains(&7),
        &mut watch,
    );
    assert_eq!((reduced.best.items, lost), (vec![7], vec!["broken"]));
}

#[test]
fn a_step_limit_gives_the_same_result_for_any_jobs() {
    let test = |list: &List| list.items.iter().filter(|&&item| item % 37 == 5).count() >= 4;
    let run = |jobs| {
        let limits = Limits { jobs, steps: Some(20), ..Limits::default() };
        let reduced = engine::reduce(list(200), &[remove()], &limits, &test, &mut |_| {});
        (reduced.best.items, reduced.ending, reduced.steps)
    };
    assert_eq!((run(1).1, run(1).2), (Ending::StepLimit, 20));
    assert_eq!(run(1), run(7));
}
