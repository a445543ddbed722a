//! Replacing scalar and vector phis by temp registers.
//!
//! Each predecessor writes the phi's register, and the phi becomes a read of it. Where a loop's
//! phis feed one another, its last block copies from register to register. Those copies act at
//! once, so they are ordered to read each register before it is written, and a cycle is broken
//! with a spare register: the swap `a, b = b, a` becomes `spare = a; a = b; b = spare`.

use rustc_hash::FxHashMap;

use crate::Fault;
use crate::ir::{
    BlockId, Builder, Function, FunctionId, InstKind, Mask, Module, Scalar, SecondaryMap, Src,
    Swizzle, Temp, TempId, TempRef, ValueId,
};
use crate::opt::{Builtin, Context, Run};

/// The `out-of-ssa` pass.
pub const PASS: Builtin = Builtin {
    name: "out-of-ssa",
    summary: "Replaces scalar and vector phis by copies into temp registers.",
    faults: &[SWAP, LOST_COPY, SPARE_WIDTH, DIMENSION_CHANGE, SECOND_READER],
    run: Run::EachFunction(run),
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
const SECOND_READER: Fault = Fault::new(
    "out-of-ssa-second-reader",
    "A register that two copies read is overwritten after the first of them.",
);

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let function = &mut module.functions[id];
    if !function.any_inst(|inst| {
        inst.kind.is_phi() && inst.dest.is_some_and(|dest| dest.ty.shape().is_some())
    }) {
        return false;
    }
    // Arithmetic that feeds a `precise` variable through a phi is exact, but through a temp
    // register it is not. So mark it `exact` before the phis are replaced.
    function.mark_exact(&module.variables);
    lower(function, context);
    true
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
    // For each phi, its register and its block.
    let mut homes = SecondaryMap::<ValueId, Option<(TempId, BlockId)>>::new();
    let mut position = function.block_table();
    let mut copies = Vec::new();
    for (index, block) in function.blocks_in_order().into_iter().enumerate() {
        position[block] = index;
        for phi in function.phis(block).to_vec() {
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
        function.move_phis_first(block);
    }
    copies.sort_by_key(|&((to, from), ..)| (position[to], position[from]));
    for edge in copies.chunk_by(|a, b| a.0 == b.0) {
        let (successor, predecessor) = edge[0].0;
        let moves = edge.iter().map(|&(_, to, src)| {
            // Read a source from its temp register only if it is a phi of this same block. Another
            // block's temp register may have been overwritten since its phi was read.
            let intact = |&(_, home): &_| home == successor || context.planted(LOST_COPY);
            Move { to, src, from: homes[src.value].filter(intact).map(|(temp, _)| temp) }
        });
        copy_in_parallel(&mut Builder::at_end(function, predecessor), moves.collect(), context);
    }
}

fn whole(temp: TempId) -> TempRef {
    TempRef { temp, offset: 0, relative: None }
}

impl Move {
    /// The other register that this reads, which must not be written until the move is made.
    fn reads(&self) -> Option<TempId> {
        self.from.filter(|&from| from != self.to)
    }
}

/// Makes `moves` as if all at once. No two have the same destination.
fn copy_in_parallel(builder: &mut Builder, moves: Vec<Move>, context: &Context) {
    let mut waiting: FxHashMap<TempId, Move> = moves.iter().map(|&step| (step.to, step)).collect();
    let mut readers = FxHashMap::<TempId, usize>::default();
    for from in moves.iter().filter_map(Move::reads) {
        *readers.entry(from).or_default() += 1;
    }
    // The first round makes chains of moves, each starting at a destination that no move reads. The
    // moves that remain form cycles, which the second round breaks.
    for breaks_cycles in [false, true] {
        for first in moves.iter().map(|step| step.to) {
            if !waiting.contains_key(&first) || !breaks_cycles && readers.contains_key(&first) {
                continue;
            }
            let spare =
                (breaks_cycles && !context.planted(SWAP)).then(|| save(builder, first, context));
            let mut next = Some(first);
            while let Some(step) = next.and_then(|to| waiting.remove(&to)) {
                let from = if step.from == Some(first) { spare.or(step.from) } else { step.from };
                make(builder, Move { from, ..step }, context);
                // Once its last reader is done, the register that this move read may be written.
                next = step.reads().filter(|from| {
                    readers.entry(*from).and_modify(|count| *count -= 1);
                    readers[from] == 0 || context.planted(SECOND_READER)
                });
            }
        }
    }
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
