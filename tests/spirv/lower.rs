use shadersmith::emit::lower;
use shadersmith::ir::{
    AtomicOp, Defs, Deref, Function, Inst, InstKind, Mode, Profile, Semantics, Src, Type,
};
use shadersmith::{Case, interpret, text};

use crate::{assert_valid, cases};

/// Checks that a lowering keeps cases valid and their results the same, and that `done` holds for
/// every instruction afterwards. At least ten cases must have needed the lowering.
fn check(lower: impl Fn(&mut Case), done: impl Fn(&Case, &Function, &Defs, &Inst) -> bool) {
    let is_done = |case: &Case| {
        case.module.functions.values().all(|function| {
            let (defs, mut all) = (Defs::new(function), true);
            function.for_each_inst(|_, _, inst| all &= done(case, function, &defs, inst));
            all
        })
    };
    let mut changed = 0;
    for mut case in cases(Profile::FULL, 400) {
        let expected = interpret::run(&case, Semantics::Strict).expect("a defined case");
        changed += usize::from(!is_done(&case));
        lower(&mut case);
        assert_valid(&case);
        assert!(is_done(&case), "{}", text::print(&case));
        let actual = interpret::run(&case, Semantics::Strict)
            .unwrap_or_else(|undefined| panic!("{undefined}\n{}", text::print(&case)));
        if let Err(difference) = expected.compare(&actual.outputs) {
            panic!("{difference}\n{}", text::print(&case));
        }
    }
    assert!(changed >= 10, "only {changed} cases had anything to lower");
}

#[test]
fn pointers_become_plain_chains() {
    check(
        |case| {
            lower::addresses(&mut case.module, &[], "any").unwrap();
            lower::pointers(&mut case.module);
        },
        |_, function, defs, inst| {
            let is_cast = |src: &Src| {
                matches!(defs.kind(function, src.value), InstKind::Deref(Deref::Cast { .. }))
            };
            let is_pointer = inst.dest.is_some_and(|dest| dest.ty.pointer().is_some());
            match inst.kind {
                InstKind::Atomic { op: AtomicOp::Min | AtomicOp::Max, .. } => true,
                _ if inst.kind.srcs().iter().any(is_cast) => false,
                InstKind::Deref(_) => true,
                _ => !is_pointer,
            }
        },
    );
}

#[test]
fn handles_come_straight_from_uniforms() {
    check(lower::handles, |case, _, _, inst| {
        let InstKind::Deref(Deref::Var(var)) = inst.kind else { return true };
        let variable = &case.module.variables[var];
        match variable.ty {
            Type::Sampler(_) => variable.mode == Mode::Uniform,
            Type::Image(_) => variable.mode == Mode::Uniform && variable.format.is_some(),
            _ => true,
        }
    });
}

#[test]
fn arguments_that_alias_are_separated() {
    check(
        |case| lower::arguments(&mut case.module, |argument| !argument.aliased),
        |_, function, defs, inst| {
            let InstKind::Call { args, .. } = &inst.kind else { return true };
            let roots: Vec<_> = args.iter().filter_map(|a| defs.root(function, a.value)).collect();
            roots.iter().enumerate().all(|(index, root)| !roots[..index].contains(root))
        },
    );
}

#[test]
fn arguments_are_copied_out_in_order_whichever_are_kept() {
    check(
        |case| lower::arguments(&mut case.module, |argument| argument.whole),
        |_, function, defs, inst| {
            let is_whole = |arg: &Src| {
                defs.value_type(arg.value).pointer().is_none()
                    || matches!(defs.kind(function, arg.value), InstKind::Deref(Deref::Var(_)))
            };
            !matches!(&inst.kind, InstKind::Call { args, .. } if !args.iter().all(is_whole))
        },
    );
}
