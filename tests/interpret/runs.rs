//! Options, limits, and comparing results.

use shadersmith::interpret::{self, Options};
use shadersmith::ir::{Case, InstId, InstKind, Op, Outputs, Semantics};

use crate::valid;

const STRICT: Semantics = Semantics::Strict;

/// Invocation `i` goes round a loop `i + 1` times, and outputs `2 * (i + 1)`.
const COUNTING: &str = "shir 1
compute 3
system_value @id: u32 builtin local_invocation_index
shader_out @out: u32
fn @main() {
start:
  %zero: u32 = const 0
  %one: u32 = const 1
  %p = var @id
  %id = load %p
  loop {
  body:
    %i: u32 = phi start: %zero, latch: %next
    %next: u32 = iadd %i, %one
  } continuing {
  latch:
    %done: bool = igt %next, %id
  } break_if %done
  %twice: u32 = ishl %next, %one
  %out = var @out
  store %out, %twice
}";

fn find(case: &Case, op: Op) -> InstId {
    let mut insts = case.module.functions[case.module.entry].insts.iter();
    insts.find(|(_, inst)| matches!(&inst.kind, InstKind::Alu(alu) if alu.op == op)).unwrap().0
}

fn only(outputs: &Outputs) -> &[u64] {
    outputs.values().next().unwrap()
}

#[test]
fn a_profile_counts_instructions_and_iterations() {
    let case = valid(COUNTING);
    let run =
        interpret::run_with(&case, &Options { profile: true, ..Options::new(STRICT) }).unwrap();
    assert_eq!(run.executed, 3 * 7 + 6 * 4);
    let (counts, main) = (run.profile.unwrap(), case.module.entry);
    assert_eq!(counts.executions(main, find(&case, Op::Iadd)), 6);
    assert_eq!(counts.executions(main, find(&case, Op::Ishl)), 3);
    assert_eq!(counts.executions(main, InstId::from_u32(0)), 3);
    assert_eq!(counts.iterations(main, case.module.functions[main].body.exit()), 3);
}

#[test]
fn a_profile_has_first_values() {
    let case = valid(
        "shir 1\nfragment\nsystem_value @at: f32x2 builtin frag_coord\nfn @main() {\n\
         %p = var @at\n%at = load %p\n%d: f32 = derivative x %at.x\n%no: bool = const false\n\
         if %no {\n%never: u32 = const 7\n}\n}",
    );
    let options = Options { profile: true, ..Options::new(STRICT) };
    let counts = interpret::run_with(&case, &options).unwrap().profile.unwrap();
    let values =
        [0, 1, 2, 3, 4].map(|n| counts.first_value(case.module.entry, InstId::from_u32(n)));
    assert_eq!(values, [None, Some(&[0x3f000000; 2][..]), Some(&[0x3f800000]), Some(&[0]), None]);
    assert_eq!(counts.executions(case.module.entry, InstId::from_u32(2)), 4);
}

#[test]
fn perturbing_adds_one_to_a_result() {
    let case = valid(COUNTING);
    let perturb = Some((case.module.entry, find(&case, Op::Ishl)));
    let changed = interpret::run_with(&case, &Options { perturb, ..Options::new(STRICT) }).unwrap();
    assert_eq!(only(&changed.outputs), [3, 5, 7]);
}

#[test]
fn fuel_is_for_each_invocation_and_a_pass_gets_more() {
    let case = valid(COUNTING);
    let options = Options { fuel: 20, ..Options::new(STRICT) };
    let undefined = interpret::run_with(&case, &options).unwrap_err();
    assert_eq!(undefined.to_string(), "out of fuel, in invocation 2");
    assert!(interpret::run_with(&case, &Options { optimized: true, ..options }).is_ok());
}

#[test]
fn all_invocations_share_a_limit_on_fuel() {
    let case = Case { launch: [1000, 1, 1], ..valid(COUNTING) };
    let undefined = interpret::run_with(&case, &Options { fuel: 40, ..Options::new(STRICT) });
    assert_eq!(undefined.unwrap_err().to_string(), "out of fuel");
}

#[test]
fn a_difference_names_its_place() {
    let run = interpret::run(&valid(COUNTING), STRICT).unwrap();
    let differ = |lanes: &[u64]| {
        let outputs = run.outputs.keys().map(|&var| (var, lanes.to_vec())).collect();
        run.compare(&outputs).map_err(|difference| difference.to_string())
    };
    assert_eq!(differ(&[2, 4, 6]), Ok(()));
    assert_eq!(
        differ(&[2, 17, 6]).unwrap_err(),
        "out, invocation 1, lane 0: expected 4 (0x4), got 17 (0x11)"
    );
    assert_eq!(
        differ(&[2, 4]).unwrap_err(),
        "out, invocation 2, lane 0: expected 6 (0x6), got nothing"
    );
}

/// A case whose `f32` output is `%r`.
fn computing(body: &str) -> Case {
    valid(&format!(
        "shir 1\ncompute 1\nshader_out @out: f32 tolerance 0.25\n\
         fn @main() {{\n{body}\n%out = var @out\nstore %out, %r\n}}"
    ))
}

#[test]
fn a_result_is_held_to_its_own_bound_and_not_to_a_stored_tolerance() {
    let quotient = computing("%a: f32x2 = const 300, 3\n%r: f32 = fdiv %a.x, %a.y");
    let run = interpret::run(&quotient, STRICT).unwrap();
    let compare = |value: f32| {
        let lanes = vec![value.to_bits().into()];
        run.compare(&run.outputs.keys().map(|&var| (var, lanes.clone())).collect())
    };
    assert_eq!(
        [99.99998, 100.00002, 99.9999, 100.0001, f32::NAN].map(|value| compare(value).is_ok()),
        [true, true, false, false, false]
    );
    assert_eq!(
        compare(101.0).unwrap_err().to_string(),
        "out, invocation 0, lane 0: expected 100.0 (0x42c80000) within 5.4e-5, got 101.0 (0x42ca0000)"
    );
}

#[test]
fn a_pass_may_drop_a_bound_but_not_add_one() {
    let optimized = Options { optimized: true, ..Options::new(STRICT) };
    let [exact, plain] = ["exact", ""].map(|flag| {
        let case =
            computing(&format!("%a: f32x2 = const 0.1, 0.2\n%r: f32 = {flag} fadd %a.x, %a.y"));
        interpret::run_with(&case, &optimized).unwrap()
    });
    assert_eq!(exact.outputs, plain.outputs);
    assert_eq!(plain.compare_optimized(&exact), Ok(()));
    assert_eq!(
        exact.compare_optimized(&plain).unwrap_err().to_string(),
        "out, lane 0: the result was exact, and is now only approximate"
    );
}
