//! Replacing scalar and vector phis by temp registers.
//!
//! Each predecessor writes the phi's register, and the phi becomes a read of it. Where a loop's
//! phis feed one another, its last block copies from register to register. Those copies act at
//! once, so they are ordered to read each register before it is written, and a cycle is broken
//! with a spare register.

use rustc_hash::FxHashMap;

use crate::Fault;
use crate::ir::{
    BlockId, Builder, Function, InstKind, Mask, Module, Scalar, SecondaryMap, Src, Swizzle, Temp,
    TempId, TempRef, ValueId,
};
use crate::opt::values::precise::mark_exact;
use crate::opt::{Builtin, Context};

/// The `out-of-ssa` pass.
pub const PASS: Builtin = Builtin {
    name: "out-of-ssa",
    summary: "Replaces scalar and vector phis by copies into temp registers.",
    faults: &[SWAP, LOST_COPY, SPARE_WIDTH, DIMENSION_CHANGE],
    run,
};

const SWAP: Fault =
    Fault::new("out-of-ssa-swap", "The copies of phis that swap are done one after another.");
const LOST_COPY: Fault = Fault::new(
    "out-of-ssa-lost-copy",
    "A phi's value is read from its register after the copy for the next trip overwrote it.",
);
const SPARE_WIDTH: Fault = Fault::new(
    "out-of-ssa-spare-width",
    "The register that breaks a cycle is 32 bits wide, whatever it holds.",
);
const DIMENSION_CHANGE: Fault = Fault::new(
    "ssa-dimension-change",
    "A copy from lane x of a vector names its source as a scalar register.",
);

fn run(module: &mut Module, context: &mut Context) -> bool {
    let mut changed = false;
    for function in module.functions.values_mut() {
        let mut any = false;
        function.for_each_inst(|_, _, inst| {
            any |= inst.kind.is_phi() && inst.dest.is_some_and(|dest| dest.ty.shape().is_some());
        });
        if any {
            mark_exact(function, &module.variables);
            lower(function, context);
            changed = true;
        }
    }
    changed
}

/// One of the copies that an edge makes.
#[derive(Clone, Copy)]
struct Move {
    to: TempId,
    src: Src,
    /// The register that holds `src`, if it is to be read from there.
    from: Option<TempId>,
}

fn lower(function: &mut Function, context: &Context) {
    let blocks = function.body.blocks();
    let mut homes = SecondaryMap::<ValueId, Option<(TempId, BlockId)>>::new();
    let mut copies = Vec::new();
    for &block in &blocks {
        let count = function.phis(block).len();
        let phis = &mut function.blocks[block].insts[..count];
        for &phi in &*phis {
            let inst = &mut function.insts[phi];
            if let (Some(dest), InstKind::Phi(sources)) = (inst.dest, &inst.kind)
                && let Some(shape) = dest.ty.shape()
            {
                let temp = function.temps.push(Temp { shape, length: None });
                homes[dest.id] = Some((temp, block));
                copies
                    .extend(sources.iter().map(|source| ((block, source.block), temp, source.src)));
                inst.kind = InstKind::ReadTemp(whole(temp));
            }
        }
        phis.sort_by_key(|&phi| !function.insts[phi].kind.is_phi());
    }
    let mut position = SecondaryMap::<BlockId, usize>::new();
    blocks.iter().enumerate().for_each(|(index, &block)| position[block] = index);
    copies.sort_by_key(|&((to, from), ..)| (position[to], position[from]));
    for edge in copies.chunk_by(|a, b| a.0 == b.0) {
        let (successor, predecessor) = edge[0].0;
        let moves = edge.iter().map(|&(_, to, src)| {
            // Another block's register may have been written again since its phi was read.
            let intact = |&(_, home): &_| home == successor || context.planted(LOST_COPY);
            Move { to, src, from: homes[src.value].filter(intact).map(|(temp, _)| temp) }
        });
        copy_in_parallel(&mut Builder::at_end(function, predecessor), moves.collect(), context);
    }
}

fn whole(temp: TempId) -> TempRef {
    TempRef { temp, offset: 0, relative: None }
}

/// Makes `moves` as if all at once. No two have the same destination.
fn copy_in_parallel(builder: &mut Builder, moves: Vec<Move>, context: &Context) {
    let blocks = |step: &Move| step.from.filter(|&from| from != step.to);
    let mut readers = FxHashMap::<TempId, usize>::default();
    moves.iter().filter_map(blocks).for_each(|from| *readers.entry(from).or_default() += 1);
    let mut waiting: FxHashMap<TempId, Move> = moves.iter().map(|&step| (step.to, step)).collect();

    // Making a move may free the register that it read.
    let mut make_chain = |builder: &mut Builder, first: TempId, breaks_cycle: bool| {
        let mut next = Some(first).filter(|first| breaks_cycle || !readers.contains_key(first));
        let in_cycle = breaks_cycle && waiting.contains_key(&first) && !context.planted(SWAP);
        let spare = in_cycle.then(|| save(builder, first, context));
        while let Some(step) = next.and_then(|to| waiting.remove(&to)) {
            let from = step.from.map(|from| spare.filter(|_| from == first).unwrap_or(from));
            make(builder, Move { from, ..step }, context);
            next = blocks(&step).filter(|from| {
                readers.entry(*from).and_modify(|count| *count -= 1);
                readers[from] == 0
            });
        }
    };
    moves.iter().for_each(|step| make_chain(builder, step.to, false));
    // What still waits is cycles, in which each register has one reader.
    moves.iter().for_each(|step| make_chain(builder, step.to, true));
}

/// Copies a register to a new one.
fn save(builder: &mut Builder, temp: TempId, context: &Context) -> TempId {
    let mut spare = builder.function.temps[temp];
    let value = builder.value(spare.shape, InstKind::ReadTemp(whole(temp)));
    if context.planted(SPARE_WIDTH) && spare.shape.scalar.bits() != 32 {
        spare.shape.scalar = Scalar::U32;
    }
    let to = builder.function.temps.push(spare);
    make(builder, Move { to, src: value.src(), from: None }, context);
    to
}

fn make(builder: &mut Builder, Move { to, src, from }: Move, context: &Context) {
    let shape = |builder: &Builder, temp| builder.function.temps[temp].shape;
    let mut value = from.map_or(src, |from| {
        src.through(builder.value(shape(builder, from), InstKind::ReadTemp(whole(from))).src())
    });
    if context.planted(DIMENSION_CHANGE) && value.swizzle() == Some(Swizzle::identity(1)) {
        value = Src::scalar(value.value);
    }
    let mask = Mask::whole(shape(builder, to));
    builder.effect(InstKind::WriteTemp { to: whole(to), value, mask });
}
