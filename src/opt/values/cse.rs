//! Common subexpression elimination.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::each_function;
use crate::Fault;
use crate::ir::{
    BlockId, Cfg, Function, ImageOp, InstId, InstKind, Mode, Op, Property, Scalar, SecondaryMap,
    Substitution, TextureOperand, ValueId, ValueType,
};
use crate::opt::{Builtin, Context};

/// The `cse` pass.
pub const PASS: Builtin = Builtin {
    name: "cse",
    summary: "Reuses the result of an equal instruction that always runs first.",
    faults: &[REDUCTION_SWIZZLE, MINUS_ZERO, TEXTURE_OFFSET],
    run: |module, context| each_function(module, |function, _| run(function, context)),
};

const REDUCTION_SWIZZLE: Fault = Fault::new(
    "cse-reduction-swizzle",
    "A reduction's swizzles are compared only over the one lane that its result has.",
);
const MINUS_ZERO: Fault =
    Fault::new("cse-minus-zero", "Constants are compared as numbers, so 0 and -0 are merged.");
const TEXTURE_OFFSET: Fault =
    Fault::new("cse-texture-offset", "Texture reads that differ only in their offset are merged.");

/// What two instructions with the same result have in common.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    kind: InstKind,
    ty: ValueType,
    /// A phi's block.
    block: Option<BlockId>,
}

fn run(function: &mut Function, context: &Context) -> bool {
    let cfg = Cfg::new(function);
    let mut available = FxHashMap::<Key, (BlockId, InstId)>::default();
    available.reserve(function.value_count as usize);
    let mut substitution = Substitution::default();
    // The pointers to memory that nothing writes.
    let mut fixed = SecondaryMap::new();
    for &block in cfg.order() {
        for &id in &function.blocks[block].insts {
            let inst = &function.insts[id];
            let Some(dest) = inst.dest else { continue };
            fixed[dest.id] = dest.ty.pointer().is_some_and(|pointer| never_changes(pointer.mode));
            if !is_pure(&inst.kind, &fixed) {
                continue;
            }
            let kind = canonical(&inst.kind, dest.ty, &substitution, context);
            let key = Key { block: kind.is_phi().then_some(block), kind, ty: dest.ty };
            let first = match available.entry(key) {
                Entry::Occupied(first) if cfg.dominates(first.get().0, block) => first.get().1,
                entry => {
                    entry.insert_entry((block, id));
                    continue;
                }
            };
            let exact = matches!(&inst.kind, InstKind::Alu(alu) if alu.exact);
            let first = &mut function.insts[first];
            if let InstKind::Alu(alu) = &mut first.kind {
                alu.exact |= exact;
            }
            substitution.insert(dest.id, first.dest.expect("a key has a result").src());
        }
    }
    super::replace(function, &substitution)
}

/// Mode `constant` does not qualify: another pointer may write the same buffer.
fn never_changes(mode: Mode) -> bool {
    mode.storage().is_read_only()
}

/// Whether its result follows from its operands alone.
fn is_pure(kind: &InstKind, fixed: &SecondaryMap<ValueId, bool>) -> bool {
    match kind {
        InstKind::Load { pointer } => fixed[pointer.value],
        InstKind::Image(access) => access.op == ImageOp::Size,
        InstKind::ReadTemp(_) => false,
        _ => !kind.has_effect(),
    }
}

/// The instruction, without the differences that do not change its result.
fn canonical(
    kind: &InstKind,
    ty: ValueType,
    substitution: &Substitution,
    context: &Context,
) -> InstKind {
    let mut kind = kind.clone();
    kind.for_each_src_mut(|src| *src = substitution.resolve(*src));
    match &mut kind {
        InstKind::Alu(alu) => {
            alu.exact = false;
            if matches!(alu.op, Op::Fdot | Op::Any | Op::All) && context.planted(REDUCTION_SWIZZLE)
            {
                alu.operands.iter_mut().for_each(|src| *src = src.lane(0));
            }
            if alu.op.is(Property::Commutative) {
                alu.operands[..2].sort_unstable();
            }
        }
        InstKind::Const(lanes) if context.planted(MINUS_ZERO) && ty == Scalar::F32.into() => {
            lanes[0] = Scalar::F32.encode_float(Scalar::F32.decode_float(lanes[0]) + 0.0);
        }
        InstKind::Phi(sources) => sources.sort_unstable_by_key(|source| source.block),
        InstKind::Texture(access) => {
            if context.planted(TEXTURE_OFFSET) {
                access.operands.retain(|&(role, _)| role != TextureOperand::Offset);
            }
            access.operands.sort_unstable_by_key(|&(role, _)| role as u8);
        }
        _ => {}
    }
    kind
}
