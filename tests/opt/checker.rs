//! The checker skips work on functions that a pass left unchanged. These tests show that it still
//! catches the pass's mistakes.

use std::cell::RefCell;

use shadersmith::check::{self, Checker, Error};
use shadersmith::ir::{Function, FunctionId, Inst, InstKind, Module, Op};
use shadersmith::opt::{self, Context, Pass};
use shadersmith::{Case, text};

const CASE: &str = "shir 1
passes own, own
compute

shader_out @out: i32

fn @helper() {
  %a: i32 = const 1
  %b: i32 = iadd %a, %a
}

fn @main() {
  %a: i32 = const 2
  %b: i32 = iadd %a, %a
}
";

struct Own<F>(F);

impl<F: Fn(&mut Module) -> bool> Pass for Own<F> {
    fn name(&self) -> &str {
        "own"
    }

    fn run(&self, module: &mut Module, _: &mut Context) -> bool {
        self.0(module)
    }
}

/// What the checker finds when it runs `pass` twice.
fn symptom(pass: impl Fn(&mut Module) -> bool) -> Option<String> {
    match Checker::default().with_pass(&Own(pass)).optimize(&text::parse(CASE).unwrap()) {
        Ok(_) => None,
        Err(Error::Failed(failure)) => Some(failure.signature.symptom),
        Err(error) => panic!("{error}"),
    }
}

fn helper(module: &mut Module) -> &mut Function {
    &mut module.functions[FunctionId::from_u32(0)]
}

fn last(function: &mut Function) -> &mut Inst {
    let id = function.insts.keys().next_back().unwrap();
    &mut function.insts[id]
}

fn set_op(inst: &mut Inst, op: Op) {
    if let InstKind::Alu(alu) = &mut inst.kind {
        alu.op = op;
    }
}

#[test]
fn a_change_that_is_denied_is_caught_however_it_is_made() {
    let changes: [fn(&mut Module); 7] = [
        |module| set_op(last(helper(module)), Op::Imul),
        |module| helper(module).for_each_inst_mut(|inst| set_op(inst, Op::Imul)),
        |module| set_op(helper(module).insts.values_mut().last().unwrap(), Op::Imul),
        |module| _ = helper(module).insts.push(Inst::new(None, InstKind::Undef)),
        |module| _ = helper(module).retain_insts(|_, inst| inst.kind.srcs().is_empty()),
        |module| module.variables.values_mut().next().unwrap().precise = true,
        |module| helper(module).insts = module.functions[module.entry].insts.clone(),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let denies = |module: &mut Module| {
            change(module);
            false
        };
        assert_eq!(symptom(denies).as_deref(), Some("false progress"), "change {index}");
    }
}

#[test]
fn putting_back_an_old_copy_is_a_change() {
    let original = RefCell::new(None);
    let pass = |module: &mut Module| {
        if let Some(original) = original.take() {
            *helper(module) = original;
            return false;
        }
        original.replace(Some(helper(module).clone()));
        set_op(last(helper(module)), Op::Imul);
        true
    };
    assert_eq!(symptom(pass).as_deref(), Some("false progress"));
}

#[test]
fn a_change_that_is_undone_is_none() {
    for claim in [false, true] {
        let pass = |module: &mut Module| {
            set_op(last(helper(module)), Op::Imul);
            set_op(last(helper(module)), Op::Iadd);
            *module = module.clone();
            claim
        };
        assert_eq!(symptom(pass).as_deref(), claim.then_some("false progress"));
    }
}

#[test]
fn a_changed_function_is_validated_with_the_calls_of_the_others() {
    let wrong_type = |module: &mut Module| {
        set_op(last(helper(module)), Op::Fadd);
        true
    };
    assert_eq!(symptom(wrong_type).as_deref(), Some("alu-signature"));

    // The first run adds a function that calls the helper, and the second makes the helper call it.
    let closes_a_cycle = |module: &mut Module| {
        let [helper, added] = [0, 2].map(FunctionId::from_u32);
        let (caller, callee) = match module.functions.get(added) {
            Some(_) => (helper, added),
            None => (module.functions.push(Function::new("added")), helper),
        };
        let call = InstKind::Call { callee, args: Default::default() };
        module.functions[caller].edit(|cursor| cursor.effect(call));
        true
    };
    assert_eq!(symptom(closes_a_cycle).as_deref(), Some("recursion"));
}

#[test]
fn skipping_unchanged_functions_still_reaches_the_fixed_point() {
    for seed in 0..100 {
        let case = Case { passes: vec![opt::OPTIMIZE.into()], ..check::optimizer_case(seed, 400) };
        let optimized = Checker::default().optimize(&case).unwrap();
        let again = |step: check::Step<'_>| assert!(!step.changed, "{} on seed {seed}", step.pass);
        Checker::default().trace(&optimized, again).unwrap();
    }
}
