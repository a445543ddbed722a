//! The things that a module can contain, by which cases are counted and told apart.

use std::fmt;

use enumset::EnumSet;
use strum::{Display, VariantArray};

use super::Defs;
use crate::ir::{
    Address, AtomicOp, ConstructKind, Deref, Dim, Direction, Feature, Function, Inst, InstKind, Io,
    Jump, Layout, Mode, Module, Op, Opcode, Scalar, Spelling, Stage, SubgroupOp, SystemValue,
    TextureOp, TextureOperand, Type, Types, ValueType, Variable,
};

/// One thing that a module can contain. It displays as `group:name`, such as `op:iadd`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ingredient {
    /// The stage. All compute shaders are recorded with a workgroup size of 1, so that they compare
    /// equal.
    Stage(Stage),
    /// An operation from the table.
    Op(Op),
    /// A kind of instruction.
    Instruction(Opcode),
    /// A construct or jump.
    Control(Control),
    /// A lane type.
    Scalar(Scalar),
    /// A kind of type other than a scalar.
    Type(TypeKind),
    /// A variable or pointer of this mode.
    Mode(Mode),
    /// A phi or select of pointers of this mode.
    PointerMerge(Mode),
    /// An array or struct that this kind of instruction, other than a composite one, yields.
    AggregateValue(Opcode),
    /// An address that this kind of instruction, other than one on addresses, yields.
    AddressValue(Opcode),
    /// An address that is taken of a pointer of this mode.
    AddressOf(Mode),
    /// A deref of an element whose index is not a constant.
    DynamicIndex,
    /// A deref of an element whose index is a sum, difference or product with a phi.
    AffineIndex,
    /// A subgroup operation.
    Subgroup(SubgroupOp),
    /// An array of descriptors, or an index into one.
    Descriptors(Descriptors),
    /// A qualifier of a variable or operation.
    Qualifier(Qualifier),
    /// A buffer whose layout needs this feature.
    Layout(Feature),
    /// A stage's input or output whose qualifiers need this feature.
    Io(Feature),
    /// A system value.
    Builtin(SystemValue),
    /// A call that passes a parameter this way.
    Parameter(Direction),
    /// An atomic on a buffer or on shared memory.
    Atomic(AtomicOp),
    /// A texture instruction.
    Texture(TextureOp),
    /// An operand of a texture instruction.
    TextureOperand(TextureOperand),
    /// A sampler or image that is addressed this way.
    Dim(Dim),
    /// A way of writing something.
    Spelling(Spelling),
}

/// A construct, an optional part of one, or a jump.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the names are the text's own")]
#[non_exhaustive]
pub enum Control {
    If,
    Switch,
    Fallthrough,
    Loop,
    BreakIf,
    Break,
    Continue,
    Return,
    Discard,
    Unreachable,
}

/// A kind of type other than a scalar. A shadow sampler is also a sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the names are the text's own")]
#[non_exhaustive]
pub enum TypeKind {
    Vector,
    Matrix,
    Array,
    Struct,
    Address,
    Sampler,
    ShadowSampler,
    Image,
}

/// A qualifier of a variable or operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the names are the text's own")]
#[non_exhaustive]
pub enum Qualifier {
    Exact,
    Precise,
    Compact,
    Initializer,
}

/// A kind of array of descriptors, or of index into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the names are Vulkan's own")]
#[non_exhaustive]
pub enum Descriptors {
    Samplers,
    Images,
    Buffers,
    ConstantIndex,
    UniformIndex,
    NonUniformIndex,
}

/// The instructions that move a value whatever its type is.
const CARRIERS: [Opcode; 3] = [Opcode::Phi, Opcode::Load, Opcode::Call];

const COMPUTE: Stage = Stage::Compute { workgroup_size: [1; 3] };

impl Ingredient {
    /// Every ingredient that a valid module can have.
    pub fn all() -> Vec<Self> {
        fn each<T: VariantArray + Copy>(wrap: fn(T) -> Ingredient) -> Vec<Ingredient> {
            T::VARIANTS.iter().copied().map(wrap).collect()
        }
        let mut all = [
            [COMPUTE, Stage::Vertex, Stage::Fragment].map(Self::Stage).into(),
            EnumSet::all().iter().map(Self::Scalar).collect(),
            vec![Self::DynamicIndex],
            vec![Self::AffineIndex],
            each(Self::Subgroup),
            CARRIERS.map(Self::AggregateValue).into(),
            [Opcode::Const, Opcode::Undef].map(Self::AggregateValue).into(),
            CARRIERS.map(Self::AddressValue).into(),
            Mode::VARIANTS
                .iter()
                .copied()
                .filter(|mode| mode.has_addresses())
                .map(Self::AddressOf)
                .collect(),
            each(Self::Op),
            each(Self::Instruction),
            each(Self::Control),
            each(Self::Type),
            each(Self::Mode),
            each(Self::PointerMerge),
            each(Self::Descriptors),
            each(Self::Qualifier),
            Layout::FEATURES.iter().map(Self::Layout).collect(),
            Io::FEATURES.iter().map(Self::Io).collect(),
            each(Self::Builtin),
            each(Self::Parameter),
            each(Self::Atomic),
            each(Self::Texture),
            each(Self::TextureOperand),
            each(Self::Dim),
            each(Self::Spelling),
        ]
        .concat();
        let forbidden = [Mode::ShaderIn, Mode::ShaderOut, Mode::Uniform].map(Self::PointerMerge);
        all.retain(|ingredient| !forbidden.contains(ingredient));
        all
    }

    /// The feature that a stage, type or mode needs. [`InstKind::describe`] gives the feature that
    /// an instruction needs.
    pub(super) fn needs(self) -> Option<Feature> {
        match self {
            Self::Stage(Stage::Vertex) => Some(Feature::Vertex),
            Self::Stage(Stage::Fragment) => Some(Feature::Fragment),
            Self::Scalar(scalar) => scalar.needs(),
            Self::Type(TypeKind::Matrix) => Some(Feature::Matrices),
            Self::AggregateValue(_) => Some(Feature::AggregateValues),
            Self::Type(TypeKind::Address) => Some(Feature::Addresses),
            Self::AddressOf(Mode::FunctionTemp | Mode::ShaderTemp)
            | Self::AddressValue(Opcode::Load) => Some(Feature::Addresses),
            Self::AddressOf(_) | Self::AddressValue(_) => Some(Feature::AddressVariables),
            Self::Type(TypeKind::Sampler) => Some(Feature::Textures),
            Self::Type(TypeKind::ShadowSampler) => Some(Feature::ShadowSamplers),
            Self::Type(TypeKind::Image) => Some(Feature::Images),
            Self::Layout(feature) | Self::Io(feature) => Some(feature),
            Self::Mode(Mode::Shared) => Some(Feature::SharedMemory),
            Self::Builtin(builtin) => builtin.subgroup_feature(),
            Self::Descriptors(Descriptors::Samplers | Descriptors::Images) => {
                Some(Feature::DescriptorArrays)
            }
            Self::Descriptors(Descriptors::Buffers) => Some(Feature::BufferArrays),
            Self::Descriptors(Descriptors::NonUniformIndex) => Some(Feature::NonUniformIndexing),
            Self::Dim(Dim::D1) => Some(Feature::Textures1d),
            Self::Dim(Dim::Cube | Dim::CubeArray) => Some(Feature::CubeMaps),
            Self::Dim(Dim::Buffer) => Some(Feature::TexelBuffers),
            Self::Dim(Dim::D2Multisample) => Some(Feature::Multisample),
            _ => None,
        }
    }

    pub(crate) fn of_stage(stage: Stage) -> Self {
        Self::Stage(if matches!(stage, Stage::Compute { .. }) { COMPUTE } else { stage })
    }

    pub(crate) fn of_construct(kind: &ConstructKind, add: &mut impl FnMut(Self)) {
        let mut add = |control| add(Self::Control(control));
        match kind {
            ConstructKind::If { .. } => add(Control::If),
            ConstructKind::Switch { cases, .. } => {
                add(Control::Switch);
                if cases.iter().any(|case| case.falls_through) {
                    add(Control::Fallthrough);
                }
            }
            ConstructKind::Loop { break_if, .. } => {
                add(Control::Loop);
                if break_if.is_some() {
                    add(Control::BreakIf);
                }
            }
        }
    }

    pub(crate) fn of_inst(
        module: &Module,
        function: &Function,
        defs: &Defs,
        inst: &Inst,
        add: &mut impl FnMut(Self),
    ) {
        let opcode = inst.kind.describe().opcode;
        add(Self::Instruction(opcode));
        match inst.dest.map(|dest| dest.ty) {
            Some(ValueType::Data(ty)) if ty.is_aggregate() => {
                Self::of_nested_type(&module.types, ty, add);
                if !matches!(inst.kind, InstKind::Composite(_)) {
                    add(Self::AggregateValue(opcode));
                }
            }
            Some(ValueType::Data(ty)) => {
                Self::of_type(ty, add);
                if ty.is_address() && CARRIERS.contains(&opcode) {
                    add(Self::AddressValue(opcode));
                }
            }
            Some(ValueType::Pointer(pointer)) => {
                Self::of_type(pointer.pointee, add);
                add(Self::Mode(pointer.mode));
                if inst.kind.is_merge() {
                    add(Self::PointerMerge(pointer.mode));
                }
            }
            None => {}
        }
        if let Some(index) = defs.descriptor_index(function, &module.variables, &inst.kind) {
            add(Self::Descriptors(match defs.scalar_constant(function, index) {
                Some(_) => Descriptors::ConstantIndex,
                None if defs.is_invariant(function, index) => Descriptors::UniformIndex,
                None => Descriptors::NonUniformIndex,
            }));
        }
        match &inst.kind {
            InstKind::Alu(alu) => {
                add(Self::Op(alu.op));
                if alu.exact {
                    add(Self::Qualifier(Qualifier::Exact));
                }
            }
            InstKind::Deref(Deref::Var(var)) => {
                Self::of_qualifiers(&module.types, &module.variables[*var], add)
            }
            InstKind::Deref(Deref::Element { index, .. })
                if defs.constant(function, *index).is_none() =>
            {
                add(Self::DynamicIndex);
                let step = defs.kind(function, index.value);
                if matches!(step, InstKind::Alu(alu) if (Op::Iadd | Op::Isub | Op::Imul).contains(alu.op))
                    && step.any_src(|src| defs.kind(function, src.value).is_phi())
                {
                    add(Self::AffineIndex);
                }
            }
            InstKind::Subgroup { op, .. } => add(Self::Subgroup(*op)),
            InstKind::Address(Address::Of { pointer }) => {
                add(Self::AddressOf(defs.pointer_type(*pointer).mode));
            }
            InstKind::Atomic { op, .. } => add(Self::Atomic(*op)),
            InstKind::Call { callee, .. } => {
                for param in &module.functions[*callee].params {
                    add(Self::Parameter(param.direction));
                }
            }
            InstKind::Texture(access) => {
                add(Self::Texture(access.op));
                for &(role, _) in &access.operands {
                    add(Self::TextureOperand(role));
                }
            }
            InstKind::Jump(jump) => add(Self::Control(match jump {
                Jump::Break => Control::Break,
                Jump::Continue => Control::Continue,
                Jump::Return(_) => Control::Return,
                Jump::Discard => Control::Discard,
                Jump::Unreachable => Control::Unreachable,
            })),
            _ => {}
        }
    }

    pub(super) fn of_declaration(types: &Types, variable: &Variable, add: &mut impl FnMut(Self)) {
        add(Self::Mode(variable.mode));
        Self::of_qualifiers(types, variable, add);
        Self::of_nested_type(types, variable.ty, add);
    }

    /// Adds a type and all that is nested in it.
    pub(super) fn of_nested_type(types: &Types, ty: Type, add: &mut impl FnMut(Self)) {
        let mut worklist = vec![ty];
        while let Some(ty) = worklist.pop() {
            Self::of_type(ty, add);
            match ty {
                Type::Array(id) => worklist.push(types.array_parts(id).0),
                Type::Struct(id) => worklist.extend(types.members(id)),
                _ => {}
            }
        }
    }

    /// Adds the type itself, but not the elements or members of an array or struct.
    pub(super) fn of_type(ty: Type, add: &mut impl FnMut(Self)) {
        if let Some(scalar) = ty.scalar() {
            add(Self::Scalar(scalar));
        }
        match ty {
            Type::Shape(shape) if shape.lanes == 1 => {}
            Type::Shape(_) => add(Self::Type(TypeKind::Vector)),
            Type::Matrix(_) => add(Self::Type(TypeKind::Matrix)),
            Type::Array(_) => add(Self::Type(TypeKind::Array)),
            Type::Struct(_) => add(Self::Type(TypeKind::Struct)),
            Type::Address(_) => add(Self::Type(TypeKind::Address)),
            Type::Sampler(sampler) => {
                add(Self::Type(TypeKind::Sampler));
                add(Self::Dim(sampler.dim));
                if sampler.shadow {
                    add(Self::Type(TypeKind::ShadowSampler));
                }
            }
            Type::Image(image) => {
                add(Self::Type(TypeKind::Image));
                add(Self::Dim(image.dim));
            }
        }
    }

    fn of_qualifiers(types: &Types, variable: &Variable, add: &mut impl FnMut(Self)) {
        for (is_present, qualifier) in [
            (variable.precise, Qualifier::Precise),
            (variable.compact, Qualifier::Compact),
            (variable.initializer.is_some(), Qualifier::Initializer),
        ] {
            if is_present {
                add(Self::Qualifier(qualifier));
            }
        }
        for feature in variable.io.needs() {
            add(Self::Io(feature));
        }
        if let Some(layout) = variable.layout {
            for feature in layout.needs(types, variable.ty, variable.mode != Mode::Ssbo) {
                add(Self::Layout(feature));
            }
        }
        if variable.descriptors.is_some() {
            add(Self::Descriptors(match variable.ty {
                Type::Sampler(_) => Descriptors::Samplers,
                Type::Image(_) => Descriptors::Images,
                _ => Descriptors::Buffers,
            }));
        }
        if let Some(builtin) = variable.builtin {
            add(Self::Builtin(builtin));
        }
    }
}

impl fmt::Display for Ingredient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (group, name): (&str, &dyn fmt::Display) = match self {
            Self::Stage(stage) => ("stage", stage),
            Self::Op(op) => ("op", op),
            Self::Instruction(opcode) => ("instruction", opcode),
            Self::Control(control) => ("control", control),
            Self::Scalar(scalar) => ("type", scalar),
            Self::Type(kind) => ("type", kind),
            Self::Mode(mode) => ("mode", mode),
            Self::PointerMerge(mode) => ("pointer-join", mode),
            Self::AggregateValue(opcode) => ("aggregate-value", opcode),
            Self::AddressValue(opcode) => ("address-value", opcode),
            Self::AddressOf(mode) => ("address-of", mode),
            Self::DynamicIndex => ("index", &"dynamic"),
            Self::AffineIndex => ("index", &"affine"),
            Self::Subgroup(op) => ("subgroup", op),
            Self::Descriptors(kind) => ("descriptors", kind),
            Self::Qualifier(qualifier) => ("qualifier", qualifier),
            Self::Layout(feature) => ("layout", feature),
            Self::Io(feature) => ("interface", feature),
            Self::Builtin(builtin) => ("builtin", builtin),
            Self::Parameter(direction) => ("parameter", direction),
            Self::Atomic(op) => ("atomic", op),
            Self::Texture(op) => ("texture", op),
            Self::TextureOperand(role) => ("texture-operand", role),
            Self::Dim(dim) => ("dim", dim),
            Self::Spelling(spelling) => ("spelling", spelling),
        };
        write!(f, "{group}:{name}")
    }
}
