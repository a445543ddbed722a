//! Common subexpression elimination.
//!
//! Two instructions have the same form if they must give the same result. A table holds the latest
//! instruction of each form. If that entry dominates a later instruction of the same form, the
//! later instruction is removed; otherwise the later instruction becomes the entry. Keeping one
//! entry for each form misses little, because in program order the blocks that a block dominates
//! mostly come right after it.

use std::borrow::Cow;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Fault;
use crate::ir::{
    BlockId, Cfg, FunctionId, Inst, InstId, InstKind, Memory, Mode, Module, Op, Property, Scalar,
    SecondaryMap, TextureOperand, ValueId,
};
use crate::opt::{Builtin, Context, Run};

/// The `cse` pass.
pub const PASS: Builtin = Builtin {
    name: "cse",
    summary: "Reuses the result of an equal instruction that always runs first.",
    faults: &[REDUCTION_SWIZZLE, MINUS_ZERO, TEXTURE_OFFSET, CONSTANT_LOAD, IMAGE_LOAD, FMA_ADDEND],
    run: Run::EachFunction(run),
};

const REDUCTION_SWIZZLE: Fault = Fault::new(
    "cse-reduction-swizzle",
    "A reduction's swizzles are compared only over the one lane that its result has.",
);
const MINUS_ZERO: Fault =
    Fault::new("cse-minus-zero", "Constants are compared as numbers, so 0 and -0 are merged.");
const TEXTURE_OFFSET: Fault =
    Fault::new("cse-texture-offset", "Texture reads that differ only in their offset are merged.");
const CONSTANT_LOAD: Fault = Fault::new(
    "cse-constant-load",
    "Loads through a `constant` pointer are merged across a write to the same buffer.",
);
const IMAGE_LOAD: Fault = Fault::new(
    "cse-image-load",
    "Image loads are merged like texture reads, across a write to the image.",
);
const FMA_ADDEND: Fault =
    Fault::new("cse-fma-addend", "All three operands of `ffma` are taken to commute.");

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let function = &mut module.functions[id];
    let cfg = Cfg::new(function);
    // The key is a hash of the form, to keep the table small. Forms are compared before a merge.
    let mut latest = FxHashMap::<u64, (BlockId, InstId)>::default();
    latest.reserve(function.insts.len());
    let mut is_read_only = function.value_table();
    let mut changed = false;
    function.rewrite(|cursor, id| {
        let Some(dest) = cursor.function.insts[id].dest else { return };
        // Mode `constant` does not count as read-only, because another pointer may write the same
        // buffer.
        is_read_only[dest.id] = dest.ty.pointer().is_some_and(|ty| {
            ty.mode.storage().is_read_only()
                || ty.mode == Mode::Constant && context.planted(CONSTANT_LOAD)
        });
        if !is_pure(&cursor.function.insts[id].kind, &is_read_only, context) {
            return;
        }
        cursor.resolve_operands(id);
        let (block, insts) = (cursor.block, &cursor.function.insts);
        let key = form(block, &insts[id], context);
        let entry = latest.entry(FxBuildHasher.hash_one((&key, dest.ty))).or_insert((block, id));
        let (first_block, first) = *entry;
        let same_type = insts[first].dest.filter(|first| first.ty == dest.ty);
        let Some(first_dest) = same_type.filter(|_| {
            first != id
                && cfg.dominates(first_block, block)
                && form(first_block, &insts[first], context) == key
        }) else {
            *entry = (block, id);
            return;
        };
        // The exact result is one of those that a plain operation may give, so it serves for both.
        if matches!(&insts[id].kind, InstKind::Alu(alu) if alu.exact)
            && let InstKind::Alu(alu) = &mut cursor.function.insts[first].kind
        {
            alu.exact = true;
        }
        cursor.replace(dest.id, first_dest.src());
        changed = true;
    });
    changed
}

/// Whether an instruction's result follows from its operands alone.
fn is_pure(kind: &InstKind, is_read_only: &SecondaryMap<ValueId, bool>, context: &Context) -> bool {
    match kind.describe().reads {
        _ if kind.has_effect() => false,
        Some(Memory::Pointee(pointer)) => is_read_only[pointer.value],
        Some(Memory::Images) => context.planted(IMAGE_LOAD),
        reads => reads.is_none(),
    }
}

/// The key by which instructions are compared: the instruction without `exact` and with its
/// operands in a standard order, and, for a phi, its block.
fn form<'a>(
    block: BlockId,
    inst: &'a Inst,
    context: &Context,
) -> (Cow<'a, InstKind>, Option<BlockId>) {
    let kind = match &inst.kind {
        InstKind::Alu(alu) => {
            let mut operands = alu.operands.clone();
            if matches!(alu.op, Op::Fdot | Op::Any | Op::All) && context.planted(REDUCTION_SWIZZLE)
            {
                operands = operands.iter().map(|src| src.lane(0)).collect();
            }
            if alu.op == Op::Ffma && context.planted(FMA_ADDEND) {
                operands.sort_unstable();
            }
            if alu.op.is(Property::Commutative) {
                operands[..2].sort_unstable();
            }
            InstKind::alu(alu.op, &operands)
        }
        InstKind::Const(lanes)
            if context.planted(MINUS_ZERO)
                && inst.dest.is_some_and(|dest| dest.ty == Scalar::F32.into()) =>
        {
            let number = Scalar::F32.decode_float(lanes[0]) + 0.0;
            InstKind::Const([Scalar::F32.encode_float(number)][..].into())
        }
        InstKind::Phi(sources) => {
            let mut sources = sources.clone();
            sources.sort_unstable_by_key(|source| source.block);
            return (Cow::Owned(InstKind::Phi(sources)), Some(block));
        }
        InstKind::Texture(access) => {
            let mut access = access.clone();
            if context.planted(TEXTURE_OFFSET) {
                access.operands.retain(|&(role, _)| role != TextureOperand::Offset);
            }
            access.operands.sort_unstable_by_key(|&(role, _)| role as u8);
            InstKind::Texture(access)
        }
        kind => return (Cow::Borrowed(kind), None),
    };
    (Cow::Owned(kind), None)
}
