//! The speed figures of `docs/measurements.md`. Arguments choose among `check`, `wgsl`, `scaling`
//! and `passes`. `check` needs `spirv-opt` on the PATH.

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use peak_alloc::PeakAlloc;
use shadersmith::check::{self, Checker};
use shadersmith::generate::{self, Config};
use shadersmith::{Case, emit, opt, validate};

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

fn seconds<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    let result = black_box(work());
    (result, start.elapsed().as_secs_f64())
}

/// Times a whole built-in check, and compares it with a `spirv-opt -O` process on the same program.
fn whole_check() {
    const CASES: u64 = 500;
    let size = Config::default().size;
    let (mut ours, mut theirs, mut start_up, mut passes, mut invocations) = (0.0, 0.0, 0.0, 0, 0);
    let folder = tempfile::tempdir().expect("a temporary folder");
    let spirv_opt = |arguments: &[&str]| {
        let output = Command::new("spirv-opt").args(arguments).current_dir(&folder).output();
        output.expect("spirv-opt is on the PATH")
    };
    for seed in 0..CASES {
        let (summary, time) =
            seconds(|| Checker::default().check(&check::optimizer_case(seed, size)));
        ours += time;
        passes += summary.expect("nothing is planted").passes;
    }
    for case in (0..CASES).map(|seed| check::optimizer_case(seed, size)) {
        invocations += case.invocations();
        let bytes: Vec<u8> = case.to_spirv().into_iter().flat_map(u32::to_le_bytes).collect();
        std::fs::write(folder.path().join("in.spv"), bytes).expect("the folder is writable");
        theirs += seconds(|| spirv_opt(&["-O", "in.spv", "-o", "out.spv"])).1;
        start_up += seconds(|| spirv_opt(&["--version"])).1;
    }
    let each = |total: f64| total / CASES as f64;
    println!(
        "check: {:.3} ms a case, with {:.1} passes and {:.1} invocations",
        each(ours) * 1e3,
        each(passes as f64),
        each(invocations.into())
    );
    println!(
        "spirv-opt -O: {:.2} ms a case, of which {:.2} ms is starting it",
        each(theirs) * 1e3,
        each(start_up) * 1e3
    );
    println!("ratio: {:.1}, or {:.1} without start-up", theirs / ours, (theirs - start_up) / ours);
}

fn wgsl() {
    let config = Config { profile: emit::source::WGSL, ..Config::default() };
    let emit = |seed| emit::source::wgsl(&generate::from_seed(seed, &config), &config.profile);
    let (programs, time) = seconds(|| (1..=5000).map(emit).collect::<Result<Vec<_>, _>>());
    let token = regex::Regex::new(r"\w+|[^\w\s]").expect("it is valid");
    let programs = programs.expect("the profile is WGSL's own");
    let lines = programs.iter().flat_map(|program| program.lines());
    let tokens: usize = lines
        .filter_map(|line| line.split("//").next())
        .map(|code| token.find_iter(code).count())
        .sum();
    println!(
        "wgsl: {:.1} million tokens a second, {} tokens a program",
        tokens as f64 / time / 1e6,
        tokens / programs.len()
    );
}

/// Nanoseconds and peak bytes for each instruction: of generating, validating and `-O`.
fn costs(size: usize, cases: u64) -> [[f64; 2]; 3] {
    let (mut totals, mut instructions) = ([[0.0; 2]; 3], 0);
    for seed in 0..cases {
        let mut measure = |stage: usize, work: &mut dyn FnMut()| {
            ALLOCATOR.reset_peak_usage();
            let before = ALLOCATOR.current_usage();
            totals[stage][0] += seconds(work).1 * 1e9;
            totals[stage][1] += (ALLOCATOR.peak_usage() - before) as f64;
        };
        let mut generated = None;
        measure(0, &mut || generated = Some(check::optimizer_case(seed, size)));
        let case =
            Case { passes: vec![opt::OPTIMIZE.into()], ..generated.expect("it was just set") };
        measure(1, &mut || validate::case(&case).expect("it is valid"));
        measure(2, &mut || drop(Checker::default().optimize(&case).expect("nothing is planted")));
        instructions += case.module.instruction_count();
    }
    totals.map(|stage| stage.map(|total| total / instructions as f64))
}

fn scaling() {
    let (small, large) = (costs(2000, 100), costs(20_000, 20));
    for (name, (small, large)) in ["generate", "validate", "-O"].iter().zip(small.iter().zip(large))
    {
        let figures = |unit: usize| {
            format!(
                "{:.0} to {:.0} ({:.2} times)",
                small[unit],
                large[unit],
                large[unit] / small[unit]
            )
        };
        println!(
            "{name}, from size 2000 to 20000, for each instruction: ns {}, bytes {}",
            figures(0),
            figures(1)
        );
    }
}

/// How often each pass changes the case that a campaign runs it on.
fn passes() {
    let mut counts = std::collections::BTreeMap::<String, (u32, u32)>::new();
    for seed in 0..5000 {
        let mut case = check::optimizer_case(seed, Config::default().size);
        case.passes.retain(|name| name != opt::OPTIMIZE);
        let traced = Checker::default().trace(&case, |step| {
            let (changed, runs) = counts.entry(step.pass.into()).or_default();
            (*changed, *runs) = (*changed + u32::from(step.changed), *runs + 1);
        });
        traced.expect("nothing is planted");
    }
    for (pass, (changed, runs)) in counts {
        println!(
            "{pass:20} changes {:.0}% of {runs} runs",
            100.0 * f64::from(changed) / f64::from(runs)
        );
    }
}

fn main() {
    let chosen: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let benchmarks: [(&str, fn()); 4] =
        [("check", whole_check), ("wgsl", wgsl), ("scaling", scaling), ("passes", passes)];
    for (name, run) in benchmarks {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            run();
        }
    }
}
