//! Each fault of a compiler gives the right kind of finding, and leaves nothing behind.

use shadersmith::check::{Kind, Oracle};
use shadersmith::interpret;
use shadersmith::ir::{Feature, Semantics};
use shadersmith_harness::{Comparison, Error, Repeats, Sample, Session, Verdict};

use crate::{StandIn, case, check_sum, failure};

const NO_DRIVER: &str = "VK_DRIVER_FILES = '/dev/null'\nVK_ICD_FILENAMES = '/dev/null'";

fn signature(faults: &[&str], keys: &str) -> String {
    let stand_in = StandIn::new(faults, keys, "").saying("error: no such thing");
    let signature = failure(check_sum(&mut stand_in.start())).signature;
    stand_in.assert_nothing_is_left();
    signature.to_string()
}

#[test]
fn a_sound_compiler_passes() {
    let stand_in = StandIn::new(&["none", "none"], "", "");
    assert_eq!(check_sum(&mut stand_in.start()), Verdict::Pass);
    assert_eq!(stand_in.noted("folders").len(), 2);
    stand_in.assert_nothing_is_left();
}

#[test]
fn a_signal_is_a_crash() {
    assert_eq!(signature(&["none", "crash"], ""), "crash:mine:crash:SIGSEGV");
}

#[test]
fn passing_the_time_limit_is_a_hang() {
    assert_eq!(signature(&["hang"], "timeout = '1s'"), "hang:mine:hang:time limit");
}

#[test]
fn endless_output_is_cut_off() {
    let stand_in = StandIn::new(&["babble"], "timeout = '10min'", "");
    let failure = failure(check_sum(&mut stand_in.start()));
    assert_eq!(failure.signature.to_string(), "crash:mine:babble:endless output");
    assert!(failure.detail.len() < 1000);
    stand_in.assert_nothing_is_left();
}

#[test]
fn garbage_is_invalid() {
    assert_eq!(signature(&["garbage"], ""), "invalid:mine:garbage:output that is not SPIR-V");
    assert_eq!(signature(&["truncate"], ""), "invalid:mine:truncate:output that is not SPIR-V");
    assert_eq!(signature(&["none", "silent"], ""), "invalid:mine:silent:no output");
}

#[test]
fn a_refusal_accuses_whoever_wrote_the_input() {
    assert_eq!(signature(&["refuse"], ""), "rejected:mine:refuse:no such thing");
    assert_eq!(signature(&["none", "refuse"], ""), "invalid:mine:none:no such thing");
}

#[test]
fn a_wrapper_whose_compiler_is_missing_is_no_finding() {
    let (case, expected) = case("sum");
    let stand_in = StandIn::new(&["wrapper"], "", "");
    let error = stand_in.start().check(Sample::of_case(&case, &expected)).unwrap_err();
    assert!(matches!(&error, Error::BrokenStep { printed, .. } if printed.contains("no-such")));
}

#[test]
fn an_ignored_message_is_a_skip() {
    let stand_in = StandIn::new(&["refuse"], "ignore = ['not supported']", "");
    let stand_in = stand_in.saying("note: hello\nOpFoo %12 is not supported");
    let skip = Verdict::Skipped("ignored: OpFoo _ is not supported".into());
    assert_eq!(check_sum(&mut stand_in.start()), skip);
    let stand_in = stand_in.saying("error: something else");
    assert_eq!(failure(check_sum(&mut stand_in.start())).signature.kind, Kind::Rejected);
}

#[test]
fn a_crash_is_ignored_only_for_its_own_message() {
    let keys = "ignore = ['not supported']";
    for (fault, message, is_ignored) in [
        ("abort", "fatal: OpFoo is not supported", true),
        ("abort", "LLVM ERROR: OpFoo is not supported\nstack dump", true),
        ("abort", "warning: debug information is not supported", false),
        ("abort", "OpFoo is not supported\nLLVM ERROR: out of registers", false),
        ("refuse", "warning: debug information is not supported\nerror: no such thing", false),
    ] {
        let stand_in = StandIn::new(&[fault], keys, "").saying(message);
        let verdict = check_sum(&mut stand_in.start());
        assert_eq!(matches!(verdict, Verdict::Skipped(_)), is_ignored, "{message}: {verdict:?}");
    }
}

#[test]
fn a_full_disk_is_not_the_compilers_fault() {
    let stand_in =
        StandIn::new(&["refuse"], "", "").saying("error: write: No space left on device");
    let skip = Verdict::Skipped("trouble on this machine: No space left on device".into());
    assert_eq!(check_sum(&mut stand_in.start()), skip);
}

#[test]
fn a_case_beyond_the_profile_never_reaches_the_compiler() {
    let stand_in = StandIn::new(&["crash"], "profile.without_ops = ['isub']", "");
    for (name, what) in [("sum", "isub"), ("vertex", "vertex"), ("image", "images")] {
        let (case, expected) = case(name);
        let skip = Verdict::Skipped(format!("the target lacks {what}"));
        assert_eq!(stand_in.start().check(Sample::of_case(&case, &expected)).unwrap(), skip);
    }
}

#[test]
fn failing_one_time_in_three_is_flaky() {
    let (case, expected) = case("sum");
    for (fault, repeats) in [("flaky", Repeats::Sometimes), ("crash", Repeats::Always)] {
        let stand_in = StandIn::new(&[fault], "", "");
        let mut session = stand_in.start();
        let mut signature = failure(check_sum(&mut session)).signature;
        assert_eq!(
            session.repeats(Sample::of_case(&case, &expected), &signature).unwrap(),
            repeats
        );
        signature.symptom = "SIGBUS".into();
        assert_eq!(
            session.repeats(Sample::of_case(&case, &expected), &signature).unwrap(),
            Repeats::Never
        );
        stand_in.assert_nothing_is_left();
    }
}

#[test]
fn sequences_stay_whole_and_optional_passes_must_be_in_the_help() {
    let keys = "[passes]\nmost = 1\nsequences = [['a', 'b']]\noptional = ['--new=1', '--newer']\n\
                help = ['echo', '--new=N', '--newer-still']";
    let stand_in = StandIn::new(&["passes"], keys, "");
    let mut session = stand_in.start();
    let mut drawn: Vec<_> =
        (0..50).map(|seed| session.target().draw_passes(seed).join(" ")).collect();
    drawn.sort();
    drawn.dedup();
    assert_eq!(drawn, ["--new=1", "a b"]);

    let (mut case, expected) = case("sum");
    case.passes = vec!["--newer".into()];
    let skipped = Verdict::Skipped("the installed compiler lacks --newer".into());
    assert_eq!(session.check(Sample::of_case(&case, &expected)).unwrap(), skipped);
}

#[test]
fn a_pass_does_not_suit_a_case_with_a_feature_that_it_changes() {
    let keys = "[passes]\nchoices = ['a', 'b']\nunless = { a = ['debug-info'] }";
    let stand_in = StandIn::new(&["passes"], keys, "");
    let (session, (mut case, _)) = (stand_in.start(), case("sum"));
    assert!(session.target().pass_suits("a", &case));
    case.module.spelling |= shadersmith::ir::Spelling::DebugInfo;
    assert_eq!(["a", "b"].map(|pass| session.target().pass_suits(pass, &case)), [false, true]);
}

#[test]
fn only_listed_passes_reach_the_compiler() {
    let keys = "[passes]\nmost = 3\nchoices = ['a', 'b']\ngroups = { all = ['b', 'c'] }";
    let stand_in = StandIn::new(&["passes"], keys, "");
    let mut session = stand_in.start();
    let drawn: Vec<_> = (0..100).map(|seed| session.target().draw_passes(seed)).collect();
    assert!(drawn.iter().all(|passes| (1..=3).contains(&passes.len())));
    assert!(drawn.iter().any(|passes| passes == &["all"]));
    assert!(drawn.iter().any(|passes| passes == &["b", "a"]));
    assert_eq!(drawn[7], session.target().draw_passes(7));

    let (mut case, expected) = case("sum");
    case.passes = session.target().expand_passes(&["a".into(), "all".into()]);
    assert_eq!(
        failure(session.check(Sample::of_case(&case, &expected)).unwrap()).signature.symptom,
        "a b c"
    );
    case.passes = vec!["--output=elsewhere".into()];
    assert!(matches!(
        session.check(Sample::of_case(&case, &expected)),
        Err(Error::UnknownPass { .. })
    ));
}

#[test]
fn without_a_driver_compilers_are_still_checked() {
    let stand_in = StandIn::new(&["crash"], "runner = 'vulkan'", NO_DRIVER);
    let mut session = stand_in.start();
    assert!(
        matches!(session.comparison(), Comparison::Impossible(why) if why.contains("lavapipe"))
    );
    assert_eq!(failure(check_sum(&mut session)).signature.kind, Kind::Crash);
    assert_eq!(Session::needs(&stand_in.target(), &stand_in.options(None)).len(), 1);
    assert!(Session::start(stand_in.target(), &stand_in.options(Some("my GPU"))).is_err());
    stand_in.assert_nothing_is_left();

    let driver_only = StandIn::new(&[], "runner = 'vulkan'", NO_DRIVER);
    assert!(matches!(
        Session::start(driver_only.target(), &driver_only.options(None)),
        Err(Error::Missing { .. })
    ));
}

#[test]
#[ignore = "needs lavapipe and SPIRV-Tools"]
fn a_changed_opcode_is_the_tools_miscompile() {
    assert_eq!(signature(&["opcode"], "runner = 'vulkan'"), "miscompile:mine:opcode:wrong result");
}

#[test]
#[ignore = "needs lavapipe and SPIRV-Tools"]
fn a_later_step_is_named_if_it_miscompiles_alone() {
    let (case, expected) = case("sum");
    for (faults, name) in [(["none", "opcode"], Some("opcode")), (["opcode", "none"], None)] {
        let stand_in = StandIn::new(&faults, "runner = 'vulkan'", "");
        let mut session = stand_in.start();
        let signature = failure(check_sum(&mut session)).signature;
        let culprit = session.culprit(Sample::of_case(&case, &expected), &signature).unwrap();
        assert_eq!(culprit.map(|culprit| culprit.name).as_deref(), name);
    }
}

#[test]
fn the_interpreter_blames_no_compiler_for_what_it_gets_wrong_untouched() {
    // Expecting the results of other inputs simulates an emitter that is always wrong.
    let (mut case, _) = case("sum");
    let run = interpret::run(&case, Semantics::Portable).unwrap();
    case.data.clear();
    let expected = Oracle::with_run(&case, run);
    let verdict = StandIn::new(&["none"], "", "").start().check(Sample::of_case(&case, &expected));
    assert_eq!(
        failure(verdict.unwrap()).signature.to_string(),
        "miscompile:builtin:emit:wrong result"
    );
}

#[test]
#[ignore = "needs lavapipe and SPIRV-Tools"]
fn invalid_output_is_never_blamed_on_the_driver() {
    let signature = signature(&["mistype"], "runner = 'vulkan'");
    assert!(signature.starts_with("invalid:mine:mistype:Expected floating"), "{signature}");
}

#[test]
#[ignore = "needs lavapipe and SPIRV-Tools"]
fn a_failure_of_the_untouched_program_is_the_drivers() {
    // Expecting the results of other inputs simulates a driver that is always wrong.
    let (mut case, _) = case("sum");
    let run = interpret::run(&case, Semantics::Portable).unwrap();
    case.data.clear();
    let expected = Oracle::with_run(&case, run);
    let stand_in = StandIn::new(&["none"], "runner = 'vulkan'", "");
    let failure = failure(stand_in.start().check(Sample::of_case(&case, &expected)).unwrap());
    assert_eq!(failure.signature.to_string(), "miscompile:vulkan:-:wrong result");
}

#[test]
#[ignore = "needs lavapipe"]
fn a_lost_driver_costs_one_case() {
    use rustix::process::{Pid, Signal, kill_process};
    let stand_in = StandIn::new(&[], "runner = 'vulkan'\ntimeout = '3s'", "");
    let mut session = stand_in.start();
    let mut check_after = |signal| {
        let runner = stand_in.noted("processes").pop().unwrap().parse().unwrap();
        kill_process(Pid::from_raw(runner).unwrap(), signal).unwrap();
        check_sum(&mut session)
    };
    // A driver that is killed or stopped from outside is replaced, and is not to blame.
    assert_eq!(check_after(Signal::KILL), Verdict::Pass);
    assert_eq!(check_after(Signal::STOP), Verdict::Pass);
    assert_eq!(failure(check_after(Signal::ABORT)).signature.to_string(), "crash:mine:-:SIGABRT");
    assert_eq!(check_sum(&mut session), Verdict::Pass);
    drop(session);
    stand_in.assert_nothing_is_left();
}

#[test]
#[ignore = "needs lavapipe"]
fn a_device_is_chosen_by_name() {
    let stand_in = StandIn::new(&[], "runner = 'vulkan'\nprofile.with = ['int64']", "");
    let session = Session::start(stand_in.target(), &stand_in.options(Some("LLVMpipe"))).unwrap();
    assert!(session.profile().has(Feature::Int64) && !session.profile().has(Feature::Int8));
    assert!(session.versions().unwrap()[0].contains("Mesa"));
    let error = Session::start(stand_in.target(), &stand_in.options(Some("abacus")))
        .err()
        .unwrap()
        .to_string();
    assert!(error.contains("`abacus`") && error.contains("llvmpipe"), "{error}");
}
