//! The public edits, tried at every place of generated cases.

use shadersmith::generate::{self, Config};
use shadersmith::ir::edit::{Keep, inline_call, pin_handles, repair, splice};
use shadersmith::ir::{
    ConstructKind, Function, FunctionId, InstKind, Scalar, Semantics, Src, Substitution, ValueId,
};
use shadersmith::validate::Rule;
use shadersmith::{Case, interpret, validate};

/// Each function of some small cases.
fn for_each_function(mut visit: impl FnMut(&Case, FunctionId, &Function)) {
    for seed in 0..100 {
        let case = generate::from_seed(seed, &Config { size: 80, ..Config::default() });
        case.module.functions.iter().for_each(|(id, function)| visit(&case, id, function));
    }
}

fn assert_same_results(before: &Case, after: &Case) {
    let seed = before.origin.seed;
    assert_eq!(validate::case(after), Ok(()), "{seed:?}");
    let expected = interpret::run(before, Semantics::Strict).unwrap();
    let actual = interpret::run(after, Semantics::Strict).unwrap();
    assert!(expected.compare(&actual.outputs).is_ok(), "{seed:?}");
}

#[test]
fn inlining_any_one_call_keeps_the_results() {
    let mut inlined = 0;
    for_each_function(|case, id, function| {
        function.for_each_inst(|_, call, inst| {
            if let InstKind::Call { .. } = inst.kind {
                let mut after = case.clone();
                inlined += usize::from(inline_call(&mut after.module, id, call));
                assert_same_results(case, &after);
            }
        });
    });
    assert!(inlined > 20, "only {inlined} calls were inlined");
}

#[test]
fn splicing_any_region_leaves_valid_ssa() {
    for_each_function(|case, id, function| {
        function.body.for_each_construct(&mut |_, construct| {
            for arm in
                (0..construct.kind.regions().count()).map(Keep::Region).chain([Keep::Nothing])
            {
                let mut after = case.clone();
                splice(&mut after.module.functions[id], |other| {
                    (other.merge == construct.merge).then_some(arm)
                });
                // The construct may have held the returns on which its function relied.
                let mut errors = validate::case(&after).err().unwrap_or_default();
                errors.retain(|error| error.rule != Rule::MissingReturn);
                assert_eq!(errors, [], "{:?}", case.origin.seed);
            }
        });
    });
}

#[test]
fn a_break_that_is_never_taken_keeps_the_results_once_repaired() {
    for_each_function(|case, id, function| {
        function.body.for_each_construct(&mut |_, construct| {
            let ConstructKind::Loop { body, .. } = &construct.kind else { return };
            let mut after = case.clone();
            let function = &mut after.module.functions[id];
            pin_handles(function, &mut after.module.variables);
            function.edit(|cursor| {
                cursor.go_to_start(body.entry);
                let never = cursor.constant(Scalar::Bool, &[0]).src();
                let guard = cursor.function.break_when(never);
                cursor.insert_construct(guard);
            });
            repair(function);
            assert_same_results(case, &after);
        });
    });
}

/// Following every chain to its end would take 10^11 steps.
#[test]
fn a_long_chain_of_replacements_is_resolved_quickly() {
    const LENGTH: u32 = 500_000;
    let src = |index| Src::scalar(ValueId::from_u32(index));
    let mut substitution = Substitution::default();
    for index in 1..LENGTH {
        substitution.insert(src(index).value, src(index - 1));
    }
    assert!((0..LENGTH).rev().all(|index| substitution.resolve(src(index)) == src(0)));
}
