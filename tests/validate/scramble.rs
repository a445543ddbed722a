//! Random edits that ignore the rules. The validator must never panic on the result, and a case that
//! it accepts must be safe to interpret, emit and optimize.

use std::cell::RefCell;
use std::panic::catch_unwind;

use rand::rngs::ChaCha8Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use shadersmith::check::Checker;
use shadersmith::ir::{
    Dimension, Function, InstId, InstKind, Mask, Matrix, Mode, Module, Profile, Scalar, Semantics,
    Stage, Swizzle, Type, ValueId,
};
use shadersmith::{Case, emit, interpret, opt, text, validate};
use strum::VariantArray;

use crate::breaker::generated;
use crate::files::edge_cases;

/// The type of one of the module's variables, or one that may be absurd.
fn any_type(rng: &mut ChaCha8Rng, module: &Module) -> Type {
    let scalar = *[Scalar::Bool, Scalar::I32, Scalar::U32, Scalar::F32].choose(rng).unwrap();
    let column = scalar.by(*[0, 1, 1, 2, 4, 255].choose(rng).unwrap());
    match (rng.random_range(0..4), module.variables.values().choose(rng)) {
        (0 | 1, Some(variable)) => variable.ty,
        (2, _) => Matrix { column, columns: rng.random_range(0..6) }.into(),
        _ => column.into(),
    }
}

fn edit_operand(rng: &mut ChaCha8Rng, function: &mut Function, inst: InstId) {
    let value = ValueId::from_u32(rng.random_range(0..=function.value_count));
    let lanes = (0..rng.random_range(1..=4)).map(|_| rng.random_range(0..4));
    let swizzle = Swizzle::new(lanes);
    function.insts[inst].kind.for_each_src_mut(|src| match rng.random_range(0..6) {
        0..3 => src.value = value,
        3 => src.dimension = Dimension::Vector(swizzle),
        _ => {}
    });
}

fn edit_function(rng: &mut ChaCha8Rng, function: &mut Function, ty: Type) -> Option<()> {
    let blocks = function.body.blocks();
    let (&from, &to) = (blocks.choose(rng)?, blocks.choose(rng)?);
    let index = (0..function.blocks[from].insts.len()).choose(rng)?;
    let inst = function.blocks[from].insts[index];
    let other = function.insts.values().choose(rng)?.clone();
    match rng.random_range(0..10) {
        0 => _ = function.blocks[from].insts.remove(index),
        1 => {
            function.blocks[from].insts.remove(index);
            let position = rng.random_range(0..=function.blocks[to].insts.len());
            function.blocks[to].insts.insert(position, inst);
        }
        2 => function.insts[inst].kind = other.kind,
        3 => function.insts[inst].dest = other.dest,
        4 => function.insts[inst].dest.as_mut()?.ty = ty.into(),
        5 => function.insts[inst].kind = InstKind::Undef,
        6 => match &mut function.insts[inst].kind {
            InstKind::Store { mask, .. } => *mask = Mask(rng.random_range(0..32)),
            InstKind::Const(lanes) => *lanes.first_mut()? = rng.random::<u64>() >> 31,
            _ => function.result = Some(ty),
        },
        7 => function.blocks[to].insts.push(function.insts.keys().choose(rng)?),
        _ => edit_operand(rng, function, inst),
    }
    Some(())
}

fn edit(rng: &mut ChaCha8Rng, module: &mut Module) -> Option<()> {
    let ty = any_type(rng, module);
    match rng.random_range(0..16) {
        0 => module.variables.values_mut().choose(rng)?.ty = ty,
        1 => module.variables.values_mut().choose(rng)?.mode = *Mode::VARIANTS.choose(rng)?,
        2 => module.stage = *[Stage::Vertex, Stage::Fragment].choose(rng)?,
        _ => {
            let function = module.functions.values_mut().choose(rng)?;
            edit_function(rng, function, ty)?;
        }
    }
    Some(())
}

/// Runs everything that takes a valid case. The case may have undefined behaviour.
fn take(case: &Case) {
    _ = interpret::run(case, Semantics::Strict);
    _ = emit::spirv::emit(case, &Profile::FULL);
    for pass in opt::passes() {
        let mut case = case.clone();
        opt::Pass::run(pass, &mut case.module, &mut opt::Context::default());
        assert_eq!(validate::case(&case), Ok(()), "after {}", pass.name);
    }
}

#[test]
fn a_scrambled_case_is_refused_or_safe() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let (mut accepted, mut refused) = (0, 0);
    for original in generated(300).chain(edge_cases()) {
        for edits in [1, 1, 1, 1, 1, 1, 2, 2, 3, 10, 50] {
            let mut case = original.clone();
            (0..edits).for_each(|_| _ = edit(&mut rng, &mut case.module));
            if validate::case(&case).is_err() {
                refused += 1;
            } else if case != original {
                accepted += 1;
                assert!(catch_unwind(|| take(&case)).is_ok(), "{}", text::print(&case));
            }
        }
    }
    assert!(accepted > 100 && refused > 1000, "{accepted} accepted, {refused} refused");
}

/// A pass that makes random edits, and keeps a copy of the edited module.
struct Scrambler(RefCell<(ChaCha8Rng, Module)>);

impl opt::Pass for Scrambler {
    fn name(&self) -> &str {
        "scramble"
    }

    fn run(&self, module: &mut Module, _: &mut opt::Context) -> bool {
        let (rng, latest) = &mut *self.0.borrow_mut();
        let before = module.clone();
        for _ in 0..rng.random_range(1..=2) {
            edit(rng, module);
        }
        *latest = module.clone();
        *module != before
    }
}

#[test]
fn validating_only_what_a_pass_changed_gives_the_same_verdict() {
    let (mut accepted, mut refused) = (0, 0);
    for (seed, mut case) in (0..).zip(generated(300)) {
        // `dce` leaves instructions in the arena that are no longer in the body.
        case.passes = ["scramble", "dce", "scramble"].map(String::from).into();
        let pass = Scrambler(RefCell::new((ChaCha8Rng::seed_from_u64(seed), case.module.clone())));
        for _ in 0..30 {
            let is_accepted = Checker::default().with_pass(&pass).optimize(&case).is_ok();
            assert_eq!(is_accepted, validate::module(&pass.0.borrow().1).is_ok(), "seed {seed}");
            *if is_accepted { &mut accepted } else { &mut refused } += 1;
        }
    }
    assert!(accepted > 100 && refused > 1000, "{accepted} accepted, {refused} refused");
}
