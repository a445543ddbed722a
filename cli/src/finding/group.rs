//! What a reduced case contains, which helps to tell apart the bugs behind one signature.

use std::collections::BTreeSet;

use enumset::EnumSet;
use rspirv::spirv;
use serde::{Deserialize, Serialize};
use shadersmith::Case;
use shadersmith::check::{self, Kind, Signature};
use shadersmith::ir::{
    ConstructKind, Defs, Deref, ImageAccess, ImageOp, Inst, InstKind, Op, Property, Scalar, Stage,
    Type,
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
        let mut parts = structure(reduced);
        for function in reduced.module.functions.values() {
            let defs = Defs::new(function);
            function.for_each_inst(|_, _, inst| {
                // A boolean must be converted to be written out.
                let is_spared = matches!(&inst.kind, InstKind::Alu(alu) if spared.contains(alu.op)
                    || (alu.op == Op::Convert && defs.src_type(alu.operands[0]).data().and_then(Type::scalar) == Some(Scalar::Bool)));
                parts.extend(operation(&inst.kind).filter(|_| !is_spared));
            });
        }
        if parts.is_empty() {
            parts.insert(Self::PLAIN.into());
        }
        Self::new(signature, parts, &reduced.passes)
    }

    /// The passes and opcodes that a reduced module still needs.
    pub fn of_module(signature: &Signature, module: &Module, passes: &[String]) -> Option<Self> {
        let opcodes = module.code().map(|(_, inst)| format!("Op{:?}", inst.op));
        Self::new(signature, opcodes.collect(), passes)
    }

    fn new(signature: &Signature, mut parts: BTreeSet<String>, passes: &[String]) -> Option<Self> {
        parts.extend(passes.iter().cloned());
        Self::applies_to(signature).then_some(Self(parts))
    }

    /// The scalar types of a case that are neither boolean nor 32 bits wide. The reducer makes a type
    /// 32 bits wide if it can, so any other width matters to the bug.
    pub fn unusual_types(reduced: &Case) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for function in reduced.module.functions.values() {
            function.for_each_inst(|_, _, inst| names.extend(unusual_type(inst)));
        }
        names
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
            Op::Fmantissa | Op::Fexponent => "frexp".into(),
            Op::Mat2 | Op::Mat3 | Op::Mat4 => "matrix".into(),
            _ if op.is(Property::Approximate) => "approximate function".into(),
            _ => op.to_string(),
        })
    }
}

/// A case's stage, constructs and unusual types, and the ways in which it reaches memory.
pub fn structure(case: &Case) -> BTreeSet<String> {
    let (mut parts, stage) = (Group::unusual_types(case), case.module.stage);
    parts.extend((!matches!(stage, Stage::Compute { .. })).then(|| stage.to_string()));
    for function in case.module.functions.values() {
        let defs = Defs::new(function);
        function.for_each_inst(|_, _, inst| {
            if let InstKind::Image(ImageAccess { op, descriptor, .. }) = inst.kind {
                parts.extend(matches!(op, ImageOp::Atomic { .. }).then(|| "atomic".into()));
                let computed = descriptor.filter(|&index| defs.constant(function, index).is_none());
                parts.extend(computed.map(|_| "dynamic index".into()));
            }
            parts.insert(String::from(match inst.kind {
                InstKind::Deref(Deref::Element { index, .. })
                    if defs.constant(function, index).is_none() =>
                {
                    "dynamic index"
                }
                InstKind::Deref(Deref::Cast { .. }) => "cast",
                InstKind::Atomic { .. } => "atomic",
                InstKind::Image(_) => "image",
                InstKind::SelectPointer { .. } => "select_pointer",
                InstKind::Address(_) => "address",
                InstKind::Copy { .. } => "copy",
                InstKind::Call { .. } => "call",
                InstKind::Derivative { .. } => "derivative",
                InstKind::Texture(ref access) if access.op.needs_derivatives() => "derivative",
                InstKind::Barrier(_) => "barrier",
                InstKind::Demote => "demote",
                InstKind::Undef => "undef",
                _ => return,
            }));
        });
        function.body.for_each_construct(&mut |_, construct| {
            parts.insert(String::from(match construct.kind {
                ConstructKind::If { .. } => "if",
                ConstructKind::Switch { .. } => "switch",
                ConstructKind::Loop { .. } => "loop",
            }));
        });
    }
    parts
}

/// As much of [`structure`] as a module's opcodes show, in the same words, so that the two can be compared.
pub fn module_structure(module: &Module) -> BTreeSet<String> {
    let names = module.code().filter_map(|(_, inst)| match inst.op {
        spirv::Op::BranchConditional => Some("if"),
        spirv::Op::Switch => Some("switch"),
        spirv::Op::LoopMerge => Some("loop"),
        spirv::Op::FunctionCall => Some("call"),
        spirv::Op::CopyMemory => Some("copy"),
        spirv::Op::ControlBarrier | spirv::Op::MemoryBarrier => Some("barrier"),
        op => format!("{op:?}").starts_with("Atomic").then_some("atomic"),
    });
    names.map(Into::into).collect()
}

fn unusual_type(inst: &Inst) -> Option<String> {
    let scalar =
        inst.dest?.ty.data()?.scalar().filter(|scalar| !matches!(scalar.bits(), 1 | 32))?;
    Some(format!("{}{}", if scalar.is_float() { "float" } else { "int" }, scalar.bits()))
}

/// The name of what an instruction computes, if it computes anything.
fn operation(kind: &InstKind) -> Option<String> {
    Some(match kind {
        InstKind::Alu(alu) => Group::family(alu.op)?,
        InstKind::Texture(access) => access.op.to_string(),
        InstKind::Atomic { op, .. } => format!("atomic {op}"),
        InstKind::Composite(_) => "composite".into(),
        InstKind::Subgroup { op, .. } => format!("subgroup {op}"),
        _ => return None,
    })
}
