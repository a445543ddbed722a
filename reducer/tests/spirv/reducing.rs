//! What a reduction keeps, and what its options forbid.

use rspirv::spirv::{Op, StorageClass};
use shadersmith_reducer::Limits;
use shadersmith_reducer::engine::{Event, Subject};
use shadersmith_reducer::spirv::{self, Candidate, Module, Options};

use crate::{HEADER_WORDS, all, generated, has, instructions, parse};

/// The first generated module that has all of some opcodes.
fn module_with(ops: &[Op]) -> Module {
    let mut modules = (0..100).map(|seed| parse(&generated(seed, 60)));
    modules.find(|module| ops.iter().all(|&op| has(module, op))).unwrap()
}

fn reduce(
    module: &Module,
    options: Options,
    jobs: usize,
    test: impl Fn(&Module) -> bool + Sync,
) -> Module {
    let limits = Limits { jobs, ..Limits::default() };
    let mut watch = |event: Event<'_, _>| assert!(!matches!(event, Event::MoveLost(_)));
    spirv::reduce(
        module.clone(),
        &options,
        &limits,
        |candidate| test(&candidate.module),
        &mut watch,
    )
    .best
    .module
}

#[test]
fn a_bug_that_needs_only_dead_code_keeps_only_that() {
    let module = module_with(&[Op::IAdd, Op::LoopMerge]);
    let reduced = reduce(&module, Options::default(), 1, |module| has(module, Op::IAdd));
    assert!(reduced.instruction_count() <= 14, "{:x?}", instructions(&reduced));
    assert!(!has(&reduced, Op::Store) && !has(&reduced, Op::LoopMerge));
}

#[test]
fn the_result_is_the_same_for_any_jobs_and_no_single_move_helps_it() {
    let module = module_with(&[Op::IAdd, Op::LoopMerge]);
    let test = |module: &Module| has(module, Op::LoopMerge) && all(module, Op::Store).len() >= 2;
    let reduced = reduce(&module, Options::default(), 1, test);
    assert_eq!(reduced.to_bytes(), reduce(&module, Options::default(), 5, test).to_bytes());
    let best = Candidate::from(reduced);
    for step in spirv::moves(&Options::default()) {
        let sites = (step.sites)(&best);
        for candidate in (0..sites.count).filter_map(|site| (sites.apply)(site..site + 1)) {
            assert!(candidate.size() >= best.size() || !test(&candidate.module), "{}", step.name);
        }
    }
}

#[test]
fn an_unknown_instruction_is_carried_with_what_it_mentions() {
    let module = module_with(&[Op::IAdd]);
    let mut insts = instructions(&module);
    let at = insts.iter().position(|inst| inst[0] & 0xffff == Op::IAdd as u32).unwrap();
    let sum = insts[at][2];
    let unknown = vec![3 << 16 | 0xfff0, sum, 0xdead_beef];
    insts.insert(at + 1, unknown.clone());
    let header = module.to_bytes().as_chunks().0[..HEADER_WORDS]
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect();
    let module = parse(&[header, insts.concat()].concat());
    let has_unknown =
        |module: &Module| instructions(module).iter().any(|inst| inst[0] == unknown[0]);
    let reduced = reduce(&module, Options::default(), 1, has_unknown);
    assert!(instructions(&reduced).contains(&unknown));
    assert_eq!(all(&reduced, Op::IAdd)[0][2], sum);
    assert!(reduced.instruction_count() < module.instruction_count() / 4);
}

#[test]
fn no_undef_adds_no_undefined_value() {
    let module = module_with(&[Op::IAdd, Op::LoopMerge]);
    let undefined = all(&module, Op::Undef).len();
    let options = Options { no_undef: true, ..Options::default() };
    let reduced = reduce(&module, options, 1, |module| {
        assert!(all(module, Op::Undef).len() <= undefined);
        has(module, Op::IAdd) && has(module, Op::LoopMerge)
    });
    assert!(reduced.instruction_count() < 30);
}

#[test]
fn no_undef_starts_an_output_at_zero_when_its_store_goes() {
    let is_output = |variable: &Vec<u32>| variable[3] == StorageClass::Output as u32;
    let outputs = |module: &Module| all(module, Op::Variable).into_iter().filter(is_output);
    let mut modules = (0..100).map(|seed| parse(&generated(seed, 60)));
    let module = modules.find(|module| outputs(module).any(|output| output.len() == 4)).unwrap();
    let options = Options { no_undef: true, keep_interface: true, ..Options::default() };
    let reduced = reduce(&module, options, 1, |_| true);
    let stored: Vec<u32> = all(&reduced, Op::Store).iter().map(|store| store[1]).collect();
    assert!(outputs(&reduced).any(|output| output.len() == 5));
    assert!(outputs(&reduced).all(|output| output.len() == 5 || stored.contains(&output[2])));
}

#[test]
fn no_undef_leaves_a_loop_its_way_out() {
    let module = module_with(&[Op::LoopMerge]);
    let options = Options { no_undef: true, ..Options::default() };
    let reduced = reduce(&module, options, 1, |module| has(module, Op::LoopMerge));
    let merge = all(&reduced, Op::LoopMerge)[0][1];
    let branches = [all(&reduced, Op::Branch), all(&reduced, Op::BranchConditional)].concat();
    let is_reached = branches.iter().any(|branch| branch[1..].contains(&merge));
    let ends = [Op::Return, Op::ReturnValue, Op::Kill].map(|op| all(&reduced, op).len());
    assert!(is_reached || ends.iter().sum::<usize>() > 0, "{:x?}", instructions(&reduced));
}

#[test]
fn keep_interface_keeps_what_a_pipeline_binds() {
    let interface = |module: &Module| {
        let own = [StorageClass::Function, StorageClass::Private, StorageClass::Workgroup]
            .map(|class| class as u32);
        let classes = all(module, Op::Variable).into_iter().map(|variable| variable[3]);
        let is_binding = |words: &Vec<u32>| matches!(words[0], 30 | 33 | 34);
        let decorations = all(module, Op::Decorate).into_iter().map(|inst| inst[2..].to_vec());
        let classes: Vec<_> = classes.filter(|class| !own.contains(class)).collect();
        (
            classes,
            decorations.filter(is_binding).collect::<Vec<_>>(),
            all(module, Op::ExecutionMode).len(),
        )
    };
    let module = module_with(&[Op::IAdd]);
    let original = interface(&module);
    let options = Options { keep_interface: true, ..Options::default() };
    let reduced = reduce(&module, options, 1, |module| {
        assert_eq!(interface(module), original);
        has(module, Op::IAdd)
    });
    assert!(!original.1.is_empty() && !has(&reduced, Op::Store));
}

#[test]
fn a_target_function_is_the_only_one_changed() {
    let module = module_with(&[Op::FunctionCall]);
    let target = all(&module, Op::EntryPoint)[0][2];
    let outside = |module: &Module| {
        let mut is_inside = false;
        let mut insts = instructions(module);
        insts.retain(|inst| {
            let opcode = inst[0] & 0xffff;
            is_inside = if opcode == Op::Function as u32 { inst[2] == target } else { is_inside };
            let is_attached =
                [Op::Name, Op::Decorate, Op::EntryPoint].iter().any(|&op| op as u32 == opcode);
            !is_inside && !is_attached
        });
        insts
    };
    let options = Options { target_function: Some(target), ..Options::default() };
    let reduced = reduce(&module, options, 1, |_| true);
    // Declarations may be added.
    let mut after = outside(&reduced).into_iter();
    assert!(outside(&module).into_iter().all(|before| after.any(|inst| inst == before)));
    assert!(reduced.instruction_count() < module.instruction_count());
}
