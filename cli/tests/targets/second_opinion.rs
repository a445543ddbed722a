//! The interpreter and the Vulkan driver must give the same verdict on a compiler's output.
//! `CASES=2000` tries that many cases on each preset, and `--nocapture` shows the counts and each
//! difference.

use std::collections::BTreeMap;

use shadersmith::check::{Kind, Oracle};
use shadersmith::generate::{self, Config};
use shadersmith::ir::{Case, Inst, InstKind, Op};
use shadersmith_harness::{Options, RunnerKind, Sample, Session, Verdict};

use crate::{SHADERSMITH, hosted_by, installed};

fn describe(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Pass => "pass".into(),
        Verdict::Skipped(reason) => format!("skip: {reason}"),
        Verdict::Fail(failure) => failure.signature.to_string(),
    }
}

/// Whether a case may meet the regression `shift-by-narrower-vector`. The shift that SPIRV-Cross
/// writes is then undefined, which the interpreter reports and a driver may happen to survive.
fn has_packed_shift(preset: &str, case: &Case) -> bool {
    let is_shift = |kind: &InstKind| matches!(kind, InstKind::Alu(alu) if (Op::Ishl | Op::Ishr).contains(alu.op));
    let is_wide = |inst: &Inst| {
        inst.dest.and_then(|dest| dest.ty.shape()).is_some_and(|shape| shape.scalar.bits() == 64)
    };
    let mut functions = case.module.functions.values();
    preset == "spirv-cross"
        && functions.any(|f| f.any_inst(|inst| is_shift(&inst.kind) && is_wide(inst)))
}

fn runners_agree(preset: &str) {
    let start = |runner| {
        let options = Options { runner: Some(runner), ..hosted_by(SHADERSMITH) };
        Session::start(installed(preset), &options).unwrap()
    };
    let (mut interpreter, mut driver) = (start(RunnerKind::Interpreter), start(RunnerKind::Vulkan));
    let config = Config { profile: driver.profile(), ..Config::default() };
    let cases = std::env::var("CASES").map_or(10, |cases| cases.parse().unwrap());
    let (mut counts, mut differences) = (BTreeMap::<String, u32>::new(), 0);
    for seed in 0..cases {
        let mut case = generate::from_seed(seed, &config);
        case.passes = driver.target().draw_passes(seed);
        let oracle = Oracle::new(&case).unwrap();
        let ours = interpreter.check(Sample::of_case(&case, &oracle)).unwrap();
        let is_run = match &ours {
            Verdict::Pass => true,
            Verdict::Skipped(reason) => !reason.starts_with("ignored"),
            Verdict::Fail(failure) => failure.signature.kind == Kind::Miscompile,
        };
        if !is_run {
            *counts.entry("stopped before a runner".into()).or_default() += 1;
            continue;
        }
        let theirs = driver.check(Sample::of_case(&case, &oracle)).unwrap();
        // If the driver fails even on the untouched program, a difference is not counted.
        let is_drivers_bug = matches!(&theirs, Verdict::Fail(f) if f.signature.target == "vulkan");
        let key = format!("{} | {}", describe(&ours), describe(&theirs));
        if describe(&ours) != describe(&theirs) {
            println!("{preset}, seed {seed}: {key}");
            let is_survived = theirs == Verdict::Pass && has_packed_shift(preset, &case);
            differences += u32::from(!is_drivers_bug && !is_survived);
        }
        *counts.entry(key).or_default() += 1;
    }
    println!("{preset}: {counts:#?}");
    assert_eq!(differences, 0);
}

macro_rules! presets {
    ($($test:ident: $preset:literal),*) => {$(
        #[test]
        #[ignore = "needs lavapipe, SPIRV-Tools and the preset's compiler"]
        fn $test() {
            runners_agree($preset);
        }
    )*};
}

presets! {
    spirv_opt: "spirv-opt", glslang: "glslang", naga: "naga", naga_spirv: "naga-spirv",
    vkd3d: "vkd3d", spirv_cross: "spirv-cross"
}
