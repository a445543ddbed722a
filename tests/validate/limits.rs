//! Tests at and far past the validator's limits, with cases that are too long to write by hand.

use shadersmith::Case;
use shadersmith::ir::{Function, InstKind, Mode, Module, Scalar, Stage, Type, Variable};
use shadersmith::validate::{Rule, limits};

use crate::{broken_rules, compute};

fn assert_edge(rule: Rule, limit: usize, case: impl Fn(usize) -> Case) {
    assert_eq!(broken_rules(&case(limit)), []);
    assert_eq!(broken_rules(&case(limit + 1)), [rule]);
}

fn call_chain(depth: usize) -> Case {
    let mut module = Module::new(Stage::Vertex);
    let mut caller = module.entry;
    for _ in 0..depth {
        let callee = module.functions.push(Function::new(""));
        let call = InstKind::Call { callee, args: Default::default() };
        crate::structure::builder(&mut module.functions[caller]).effect(call);
        caller = callee;
    }
    Case::new(module)
}

#[test]
fn nesting() {
    assert_edge(Rule::NestingLimit, limits::NESTING as usize, |depth| {
        compute(&format!("fn @main() {{\n{}{}", "loop {\n".repeat(depth), "}\n".repeat(depth + 1)))
    });
}

#[test]
fn call_depth() {
    assert_edge(Rule::CallDepth, limits::CALL_DEPTH as usize, call_chain);
    assert_eq!(broken_rules(&call_chain(50_000)), [Rule::CallDepth]);
}

#[test]
fn parameters() {
    assert_edge(Rule::FunctionSignature, limits::PARAMETERS, |count| {
        let params: Vec<_> = (0..count).map(|index| format!("in @p{index}: i32")).collect();
        compute(&format!("fn @f({}) {{\n}}\nfn @main() {{\n}}", params.join(", ")))
    });
}

#[test]
fn members() {
    assert_edge(Rule::TypeLimit, limits::MEMBERS, |count| {
        compute(&format!("shared @s: ({})\nfn @main() {{\n}}", vec!["i32"; count].join(", ")))
    });
}

fn with_type(build: impl FnOnce(&mut Module) -> Type) -> Case {
    let mut module = Module::new(Stage::Vertex);
    let ty = build(&mut module);
    module.declare(Variable::new("", Mode::ShaderTemp, ty));
    Case::new(module)
}

#[test]
fn a_very_deep_type_does_not_overflow_the_stack() {
    let case = with_type(|m| (0..200_000).fold(Scalar::U8.into(), |ty, _| m.types.array(ty, 1)));
    assert_eq!(broken_rules(&case), [Rule::TypeLimit]);
}

#[test]
fn a_type_with_very_many_parts_and_no_lanes_is_not_walked() {
    let case = with_type(|module| {
        let empty = module.types.structure(&[]);
        (0..30).fold(empty, |ty, _| module.types.structure(&[ty; 100]))
    });
    assert_eq!(broken_rules(&case), [Rule::TypeShape]);
}
