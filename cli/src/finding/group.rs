//! What a reduced case contains, which helps to tell apart the bugs behind one signature.

use std::collections::BTreeSet;

use enumset::EnumSet;
use serde::{Deserialize, Serialize};
use shadersmith::Case;
use shadersmith::check::{self, Kind, Signature};
use shadersmith::ir::{
    ConstructKind, Defs, Deref, Inst, InstKind, Op, Property, Scalar, Stage, Type,
};
use shadersmith::spirv::Module;

/// The passes, stage, operations, unusual types and constructs that a reduced case still needs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Group(pub BTreeSet<String>);

impl Group {
    /// The one part of a case that has no other. An empty group would lie within every other.
    pub const PLAIN: &str = "plain memory access";

    /// Whether findings with this signature need a group to tell bugs apart. They do for an outside
    /// compiler's wrong result, hang, bare signal or unknown error, which say nothing of the cause.
    pub fn applies_to(signature: &Signature) -> bool {
        let is_silent = match signature.kind {
            Kind::Miscompile | Kind::Hang => true,
            Kind::Crash => signature.symptom.starts_with("SIG"),
            Kind::Rejected => signature.symptom.ends_with("ERROR_UNKNOWN"),
            _ => false,
        };
        is_silent && signature.target != check::OPTIMIZER
    }

    pub fn of(signature: &Signature, reduced: &Case) -> Option<Self> {
        Self::without(signature, reduced, EnumSet::empty())
    }

    /// The group of a case, less the operations that its bug is known not to need.
    pub fn without(signature: &Signature, reduced: &Case, spared: EnumSet<Op>) -> Option<Self> {
        if !Self::applies_to(signature) {
            return None;
        }
        let mut parts = BTreeSet::new();
        let stage = reduced.module.stage;
        parts.extend((!matches!(stage, Stage::Compute { .. })).then(|| stage.to_string()));
        for function in reduced.module.functions.values() {
            let defs = Defs::new(function);
            function.for_each_inst(|_, _, inst| {
                if let InstKind::Deref(Deref::Element { index, .. }) = inst.kind
                    && defs.constant(function, index).is_none()
                {
                    parts.insert("dynamic index".into());
                }
                // A boolean must be converted to be written out.
                let is_spared = matches!(&inst.kind, InstKind::Alu(alu) if spared.contains(alu.op)
                    || (alu.op == Op::Convert && defs.src_type(alu.operands[0]).data().and_then(Type::scalar) == Some(Scalar::Bool)));
                parts.extend(name(&inst.kind).filter(|_| !is_spared));
                parts.extend(unusual_type(inst));
            });
            function.body.for_each_construct(&mut |_, construct| {
                parts.insert(String::from(match construct.kind {
                    ConstructKind::If { .. } => "if",
                    ConstructKind::Switch { .. } => "switch",
                    ConstructKind::Loop { .. } => "loop",
                }));
            });
        }
        if parts.is_empty() {
            parts.insert(Self::PLAIN.into());
        }
        parts.extend(reduced.passes.iter().cloned());
        Some(Self(parts))
    }

    /// The passes and opcodes that a reduced module still needs.
    pub fn of_module(signature: &Signature, module: &Module, passes: &[String]) -> Option<Self> {
        let opcodes = module.code().map(|(_, inst)| format!("Op{:?}", inst.op));
        Self::applies_to(signature).then(|| Self(opcodes.chain(passes.iter().cloned()).collect()))
    }

    /// Operations that compilers handle in one place share a name, since they share that place's bugs.
    /// Those that only move values have none.
    pub fn family(op: Op) -> Option<String> {
        Some(match op {
            Op::Mov | Op::Vec2 | Op::Vec3 | Op::Vec4 => return None,
            Op::Imin | Op::Imax | Op::Iclamp | Op::Fmin | Op::Fmax | Op::Fclamp => {
                "min or max".into()
            }
            Op::Ilt | Op::Ile | Op::Igt | Op::Ige => "integer order".into(),
            Op::Flt | Op::Fle | Op::Fgt | Op::Fge => "float order".into(),
            Op::Ieq | Op::Ine | Op::Feq | Op::Fne => "equality".into(),
            Op::Ishl | Op::Ishr => "shift".into(),
            Op::Mat2 | Op::Mat3 | Op::Mat4 => "matrix".into(),
            _ if op.is(Property::Approximate) => "approximate function".into(),
            _ => op.to_string(),
        })
    }
}

/// The name of a result's scalar type, unless it is boolean or 32 bits wide. The reducer makes a
/// type 32 bits wide if it can, so any other width matters to the bug.
fn unusual_type(inst: &Inst) -> Option<String> {
    let scalar =
        inst.dest?.ty.data()?.scalar().filter(|scalar| !matches!(scalar.bits(), 1 | 32))?;
    Some(format!("{}{}", if scalar.is_float() { "float" } else { "int" }, scalar.bits()))
}

/// The name that an instruction adds to a group. `None` for instructions that nearly every case
/// needs in order to read its inputs and show a result.
fn name(kind: &InstKind) -> Option<String> {
    Some(match kind {
        InstKind::Alu(alu) => Group::family(alu.op)?,
        InstKind::Texture(access) => access.op.to_string(),
        InstKind::Atomic { op, .. } => format!("atomic {op}"),
        InstKind::Image(_) => "image".into(),
        InstKind::Deref(Deref::Cast { .. }) => "cast".into(),
        InstKind::SelectPointer { .. } => "select_pointer".into(),
        InstKind::Composite(_) => "composite".into(),
        InstKind::Address(_) => "address".into(),
        InstKind::Copy { .. } => "copy".into(),
        InstKind::Call { .. } => "call".into(),
        InstKind::Derivative { .. } => "derivative".into(),
        InstKind::Barrier(_) => "barrier".into(),
        InstKind::Subgroup { op, .. } => format!("subgroup {op}"),
        InstKind::Demote => "demote".into(),
        InstKind::Undef => "undef".into(),
        _ => return None,
    })
}
