//! What a case contains.

use std::fmt;

use enumset::EnumSet;
use strum::VariantArray;

use crate::ir::{
    AtomicOp, Barrier, Construct, ConstructKind, Deref, Dim, Direction, ImageOp, Inst, InstKind,
    Jump, Mode, Module, Op, Scalar, Stage, SystemValue, TextureOp, TextureOperand, Type, ValueType,
    Variable,
};

/// One thing that a case can contain.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Row {
    Stage(&'static str),
    Op(Op),
    Instruction(&'static str),
    Control(&'static str),
    Scalar(Scalar),
    Type(&'static str),
    Mode(Mode),
    /// A phi or select of pointers of this mode.
    Join(Mode),
    Qualifier(&'static str),
    Builtin(SystemValue),
    Parameter(Direction),
    Atomic(AtomicOp),
    Texture(TextureOp),
    Operand(TextureOperand),
    Dim(Dim),
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (group, name): (&str, &dyn fmt::Display) = match self {
            Self::Stage(name) => ("stage", name),
            Self::Op(op) => ("op", op),
            Self::Instruction(name) => ("instruction", name),
            Self::Control(name) => ("control", name),
            Self::Scalar(scalar) => ("type", scalar),
            Self::Type(name) => ("type", name),
            Self::Mode(mode) => ("mode", mode),
            Self::Join(mode) => ("pointer-join", mode),
            Self::Qualifier(name) => ("qualifier", name),
            Self::Builtin(builtin) => ("builtin", builtin),
            Self::Parameter(direction) => ("parameter", direction),
            Self::Atomic(op) => ("atomic", op),
            Self::Texture(op) => ("texture", op),
            Self::Operand(role) => ("texture-operand", role),
            Self::Dim(dim) => ("dim", dim),
        };
        write!(f, "{group}:{name}")
    }
}

#[rustfmt::skip]
const INSTRUCTIONS: [&str; 25] = [
    "const", "undef", "alu", "phi", "var", "element", "field", "cast", "select_pointer", "load",
    "store", "copy", "atomic", "read_temp", "write_temp", "call", "texture", "image_load",
    "image_store", "image_atomic", "image_size", "derivative", "workgroup_barrier",
    "memory_barrier", "jump",
];
#[rustfmt::skip]
const CONTROL: [&str; 9] = [
    "if", "switch", "fallthrough", "loop", "break_if", "break", "continue", "return", "discard",
];
const TYPES: [&str; 6] = ["vector", "matrix", "array", "struct", "sampler", "image"];
const QUALIFIERS: [&str; 5] = ["exact", "precise", "compact", "tolerance", "initializer"];

impl Row {
    /// Every row that a valid case can have.
    pub fn all() -> Vec<Self> {
        fn each<T: VariantArray + Copy>(row: fn(T) -> Row) -> impl Iterator<Item = Row> {
            T::VARIANTS.iter().copied().map(row)
        }
        let never_joined = [Mode::ShaderIn, Mode::ShaderOut, Mode::Uniform].map(Self::Join);
        let mut rows = Vec::from(["compute", "vertex", "fragment"].map(Self::Stage));
        rows.extend(each(Self::Op).chain(each(Self::Mode)).chain(each(Self::Builtin)));
        rows.extend(each(Self::Parameter).chain(each(Self::Atomic)).chain(each(Self::Dim)));
        rows.extend(each(Self::Texture).chain(each(Self::Operand)));
        rows.extend(each(Self::Join).filter(|row| !never_joined.contains(row)));
        rows.extend(EnumSet::<Scalar>::all().iter().map(Self::Scalar));
        rows.extend(INSTRUCTIONS.map(Self::Instruction));
        rows.extend(CONTROL.map(Self::Control));
        rows.extend(TYPES.map(Self::Type));
        rows.extend(QUALIFIERS.map(Self::Qualifier));
        rows
    }
}

pub(super) fn stage(module: &Module) -> Row {
    Row::Stage(match module.stage {
        Stage::Compute { .. } => "compute",
        Stage::Vertex => "vertex",
        Stage::Fragment => "fragment",
    })
}

pub(super) fn construct(construct: &Construct, visit: &mut impl FnMut(Row)) {
    let (name, detail) = match &construct.kind {
        ConstructKind::If { .. } => ("if", None),
        ConstructKind::Switch { cases, .. } => {
            ("switch", cases.iter().any(|case| case.falls_through).then_some("fallthrough"))
        }
        ConstructKind::Loop { break_if, .. } => ("loop", break_if.map(|_| "break_if")),
    };
    [name].into_iter().chain(detail).map(Row::Control).for_each(visit);
}

pub(super) fn instruction(module: &Module, inst: &Inst, visit: &mut impl FnMut(Row)) {
    visit(Row::Instruction(name(&inst.kind)));
    match inst.dest.map(|dest| dest.ty) {
        Some(ValueType::Data(ty)) => of_type(ty, visit),
        Some(ValueType::Pointer(pointer)) => {
            of_type(pointer.pointee, visit);
            visit(Row::Mode(pointer.mode));
            if matches!(inst.kind, InstKind::Phi(_) | InstKind::SelectPointer { .. }) {
                visit(Row::Join(pointer.mode));
            }
        }
        None => {}
    }
    match &inst.kind {
        InstKind::Alu(alu) => {
            visit(Row::Op(alu.op));
            alu.exact.then_some(Row::Qualifier("exact")).into_iter().for_each(visit);
        }
        InstKind::Deref(Deref::Var(var)) => of_variable(&module.variables[*var], visit),
        InstKind::Atomic { op, .. } => visit(Row::Atomic(*op)),
        InstKind::Call { callee, .. } => {
            let params = module.functions[*callee].params.iter();
            params.for_each(|param| visit(Row::Parameter(param.direction)));
        }
        InstKind::Texture(access) => {
            visit(Row::Texture(access.op));
            access.operands.iter().for_each(|&(role, _)| visit(Row::Operand(role)));
        }
        InstKind::Jump(jump) => visit(Row::Control(match jump {
            Jump::Break => "break",
            Jump::Continue => "continue",
            Jump::Return(_) => "return",
            Jump::Discard => "discard",
        })),
        _ => {}
    }
}

fn name(kind: &InstKind) -> &'static str {
    match kind {
        InstKind::Const(_) => "const",
        InstKind::Undef => "undef",
        InstKind::Alu(_) => "alu",
        InstKind::Phi(_) => "phi",
        InstKind::Deref(Deref::Var(_)) => "var",
        InstKind::Deref(Deref::Element { .. }) => "element",
        InstKind::Deref(Deref::Field { .. }) => "field",
        InstKind::Deref(Deref::Cast { .. }) => "cast",
        InstKind::SelectPointer { .. } => "select_pointer",
        InstKind::Load { .. } => "load",
        InstKind::Store { .. } => "store",
        InstKind::Copy { .. } => "copy",
        InstKind::Atomic { .. } => "atomic",
        InstKind::ReadTemp(_) => "read_temp",
        InstKind::WriteTemp { .. } => "write_temp",
        InstKind::Call { .. } => "call",
        InstKind::Texture(_) => "texture",
        InstKind::Image(access) => match access.op {
            ImageOp::Load { .. } => "image_load",
            ImageOp::Store { .. } => "image_store",
            ImageOp::Atomic { .. } => "image_atomic",
            ImageOp::Size => "image_size",
        },
        InstKind::Derivative { .. } => "derivative",
        InstKind::Barrier(Barrier::Workgroup) => "workgroup_barrier",
        InstKind::Barrier(Barrier::Memory) => "memory_barrier",
        InstKind::Jump(_) => "jump",
    }
}

fn of_type(ty: Type, visit: &mut impl FnMut(Row)) {
    let (name, dim) = match ty {
        Type::Shape(shape) => ((shape.lanes > 1).then_some("vector"), None),
        Type::Matrix(_) => (Some("matrix"), None),
        Type::Array(_) => (Some("array"), None),
        Type::Struct(_) => (Some("struct"), None),
        Type::Sampler(sampler) => (Some("sampler"), Some(sampler.dim)),
        Type::Image(image) => (Some("image"), Some(image.dim)),
    };
    let rows = [ty.scalar().map(Row::Scalar), name.map(Row::Type), dim.map(Row::Dim)];
    rows.into_iter().flatten().for_each(visit);
}

fn of_variable(variable: &Variable, visit: &mut impl FnMut(Row)) {
    let rows = [
        variable.precise.then_some(Row::Qualifier("precise")),
        variable.compact.then_some(Row::Qualifier("compact")),
        variable.tolerance.map(|_| Row::Qualifier("tolerance")),
        variable.initializer.as_ref().map(|_| Row::Qualifier("initializer")),
        variable.builtin.map(Row::Builtin),
    ];
    rows.into_iter().flatten().for_each(visit);
}
