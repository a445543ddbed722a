//! The public edits, tried at every place of generated cases.

use shadersmith::generate::{self, Config};
use shadersmith::ir::{
    Builder, ConstructKind, Function, FunctionId, InstKind, Jump, Region, Scalar, Semantics,
};
use shadersmith::opt::control::{inline_call, splice, split_block};
use shadersmith::opt::ssa::{pin_handles, repair};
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
            for arm in (0..construct.kind.regions().count()).map(Some).chain([None]) {
                let mut after = case.clone();
                splice(&mut after.module.functions[id], construct.merge, arm);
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
            let [then, otherwise] = [(); 2].map(|()| Region::new(function.new_block()));
            Builder::at_end(function, then.entry).effect(InstKind::Jump(Jump::Break));
            let mut builder = Builder::at_start(function, body.entry);
            let condition = builder.constant(Scalar::Bool, &[0]).src();
            let position = builder.position;
            let guard = ConstructKind::If { condition, then, otherwise };
            split_block(function, body.entry, position, guard);
            repair(function);
            assert_same_results(case, &after);
        });
    });
}
