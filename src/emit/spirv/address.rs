//! Addresses, as variable pointers, physical pointers or their integers, or a kernel's pointers.

use enumset::EnumSet;
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use super::function::FunctionWriter;
use super::globals::{Globals, Home};
use super::memory::AccessChain;
use super::version::Version;
use super::writer::{Id, Writer, operands};
use crate::emit::lower::{AddressUses, Derivation};
use crate::ir::analysis::escaped_variables;
use crate::ir::{
    Address, Feature, Layout, Mode, Module, Pointer, Profile, Scalar, Shape, Spelling, Src, Type,
    VarId,
};

/// The low and high words of a physical pointer.
const WORDS: Shape = Scalar::U32.by(2);
/// All the bits of a physical pointer.
const LONG: Shape = Scalar::U64.by(1);

/// How a module holds its addresses.
#[derive(Clone, Debug, Default)]
pub(super) struct AddressForms {
    /// The kinds of storage whose addresses are not lowered.
    pub kept: Vec<Mode>,
    /// Those of `kept` whose addresses are variable pointers.
    variable: Vec<Mode>,
    /// Whether the addresses of buffers are physical.
    are_physical: bool,
    /// Whether they are the pointers of a kernel, which are physical in every storage class.
    in_kernel: bool,
    /// The integers that a physical address is held as, unless it is held as a pointer.
    integers: Option<Shape>,
}

impl AddressForms {
    /// A kernel keeps all addresses, unless their pointers are lowered because of an `undef`.
    pub fn of_kernel(module: &Module) -> Self {
        let mut uses = AddressUses::of(module);
        uses.retain(|_, uses| !uses.derivations.contains(Derivation::Undef));
        let integers = module.spelling.contains(Spelling::IntegerAddresses).then_some(LONG);
        Self { kept: uses.into_keys().collect(), in_kernel: true, integers, ..Self::default() }
    }

    /// `keeps` says whether a pointer with these derivations into these variables can be kept, and
    /// `addressed` lists the buffers that are reached through physical pointers.
    pub fn choose(
        module: &Module,
        profile: &Profile,
        addressed: &[VarId],
        keeps: impl Fn(EnumSet<Derivation>, &[VarId]) -> bool,
    ) -> Self {
        let mut forms = Self::default();
        let all = AddressUses::of(module);
        // Lowering the addresses of locals inlines calls, which turns parameters into variables.
        let keeps_parameters =
            all.get(&Mode::FunctionTemp).is_none_or(AddressUses::are_only_parameters);
        for (storage, uses) in all {
            let is_physical = uses.roots.iter().any(|var| addressed.contains(var));
            // A logical pointer can be compared only from SPIR-V 1.4 on.
            let can_compare = is_physical || profile.has(Feature::LateSpirv);
            let derivations = (uses.derivations - Derivation::Address) | Derivation::Merge;
            if keeps_parameters && storage != Mode::Ssbo && uses.are_only_parameters() {
                forms.kept.push(storage);
            } else if !uses.roots.is_empty()
                && keeps(derivations, &uses.roots)
                && (can_compare || !uses.are_compared)
            {
                forms.kept.push(storage);
                forms.variable.extend((!is_physical).then_some(storage));
                forms.are_physical |= is_physical;
            }
        }
        let spelled = [(Spelling::IntegerAddresses, LONG), (Spelling::WordAddresses, WORDS)];
        let spelled = spelled.into_iter().find(|&(spelling, _)| module.spelling.contains(spelling));
        forms.integers = spelled.map(|(_, shape)| shape);
        forms
    }

    fn class(&self, mode: Mode) -> StorageClass {
        match mode.storage() {
            Mode::Ssbo if self.in_kernel => StorageClass::CrossWorkgroup,
            Mode::Ssbo if self.are_physical => StorageClass::PhysicalStorageBuffer,
            Mode::Ssbo => StorageClass::StorageBuffer,
            Mode::Shared => StorageClass::Workgroup,
            Mode::ShaderTemp if !self.in_kernel => StorageClass::Private,
            _ => StorageClass::Function,
        }
    }

    fn is_physical(&self, mode: Mode) -> bool {
        self.class(mode) == StorageClass::PhysicalStorageBuffer
    }

    /// The layout that pointers of this mode state.
    fn layout(&self, mode: Mode) -> Option<Layout> {
        (mode.storage() == Mode::Ssbo && !self.in_kernel).then_some(Layout::Std430)
    }

    fn integers(&self, mode: Mode) -> Option<Shape> {
        self.integers.filter(|_| self.in_kernel || self.is_physical(mode))
    }
}

impl Writer<'_> {
    /// The type that holds an address of this type.
    pub fn address_type(&mut self, ty: Type) -> Id {
        let target = self.types.target(ty).expect("the type is an address");
        match self.addresses.integers(target.mode) {
            Some(shape) => self.ty(shape),
            None => self.target_type(target),
        }
    }

    /// The type of the pointer that an address stands for.
    fn target_type(&mut self, Pointer { mode, pointee }: Pointer) -> Id {
        if self.addresses.variable.contains(&mode.storage()) {
            self.require(Capability::VariablePointers);
        }
        self.pointer_to(self.addresses.class(mode), pointee, self.addresses.layout(mode))
    }

    /// Says that a parameter that is a `ty` may alias, if that is a pointer.
    pub fn let_parameter_alias(&mut self, parameter: Id, ty: Type) {
        if self
            .types
            .target(ty)
            .is_some_and(|target| self.addresses.integers(target.mode).is_none())
        {
            self.decorate(parameter, Decoration::Aliased, None);
        }
    }

    /// Says that what a variable of type `ty` holds may alias, if that is a physical pointer.
    pub fn let_contents_alias(&mut self, variable: Id, ty: Type) {
        let is_physical =
            self.types.target(ty).is_some_and(|target| self.addresses.is_physical(target.mode));
        if is_physical && self.addresses.integers.is_none() {
            self.decorate(variable, Decoration::AliasedPointer, None);
        }
    }

    /// Says that the global variables which escape may alias. A compiler may otherwise assume that a
    /// parameter does not point into them.
    pub fn let_escaped_alias(&mut self, globals: &Globals) {
        for var in escaped_variables(globals.module) {
            if let Some(Home::Direct(id, _) | Home::Block(id, _)) = globals.homes[var] {
                self.decorate(id, Decoration::Aliased, None);
            }
        }
    }

    /// The type of a pointer that has arithmetic. In a buffer, it must give the distance of a step.
    fn strided_type(&mut self, target: Pointer) -> Id {
        let ty = self.target_type(target);
        let mut decorations = self.module.annotations.iter();
        if let Some(layout) = self.addresses.layout(target.mode)
            && !decorations.any(|inst| inst.operands[0] == ty.into())
        {
            let stride = layout.stride(self.types, target.pointee);
            self.decorate(ty, Decoration::ArrayStride, Some(stride.into()));
        }
        ty
    }
}

impl FunctionWriter<'_, '_> {
    fn target_of(&self, address: Src) -> Pointer {
        self.writer.types.target(self.data_type(address)).expect("the operand is an address")
    }

    /// An address as a pointer, however it is held.
    fn address_as_pointer(&mut self, address: Src) -> Id {
        let (target, id) = (self.target_of(address), self.src(address));
        let Some(shape) = self.writer.addresses.integers(target.mode) else { return id };
        let op = if shape == WORDS { Op::Bitcast } else { Op::ConvertUToPtr };
        let ty = self.writer.target_type(target);
        self.typed(op, ty, operands![id])
    }

    /// The pointer that an address stands for.
    pub fn address_target(&mut self, address: Src) -> AccessChain {
        let (target, id) = (self.target_of(address), self.address_as_pointer(address));
        AccessChain::new(id, self.writer.addresses.class(target.mode), target.pointee)
    }

    /// Emits an instruction on addresses that yields data.
    pub fn address_op(&mut self, address: Address) -> Id {
        match address {
            Address::Of { pointer } => {
                let (mode, id) = (self.defs.pointer_type(pointer).mode, self.src(pointer));
                if self.writer.addresses.variable.contains(&mode.storage()) {
                    self.writer.require(Capability::VariablePointers);
                }
                self.writer
                    .addresses
                    .integers(mode)
                    .map_or(id, |shape| self.pointer_bits(id, shape))
            }
            Address::Add { address, count } => self.add_to_address(address, count),
            Address::Distance { from, to } => self.address_distance(from, to),
            Address::Equal { left, right } => {
                let (shape, operands) = self.comparable([left, right]);
                let Some(shape) = shape else {
                    return self.op(Op::PtrEqual, Scalar::Bool, operands);
                };
                let equal = self.op(Op::IEqual, Scalar::Bool.by(shape.lanes), operands);
                if shape == WORDS {
                    self.op(Op::All, Scalar::Bool, operands![equal])
                } else {
                    equal
                }
            }
            Address::Target { .. } => unreachable!("yields a pointer"),
        }
    }

    fn pointer_bits(&mut self, pointer: Id, shape: Shape) -> Id {
        let op = if shape == WORDS { Op::Bitcast } else { Op::ConvertPtrToU };
        self.op(op, shape, operands![pointer])
    }

    /// The bytes from an address to the next, as a 32-bit integer.
    fn stride(&mut self, address: Src) -> Id {
        let target = self.target_of(address);
        if self.writer.addresses.in_kernel {
            // The compiler lays out a kernel's types, so a step is measured.
            let (ty, first) = (self.writer.target_type(target), self.address_as_pointer(address));
            let operands = operands![first, self.writer.index(1)];
            let second = self.typed(Op::PtrAccessChain, ty, operands);
            let [second, first] =
                [second, first].map(|id| self.pointer_bits(id, Scalar::U32.by(1)));
            return self.op(Op::ISub, Scalar::U32, operands![second, first]);
        }
        let stride = Layout::Std430.stride(self.writer.types, target.pointee);
        self.writer.splat(Scalar::I32.by(1), stride.into())
    }

    fn add_to_address(&mut self, address: Src, count: Src) -> Id {
        let (target, base, count) = (self.target_of(address), self.src(address), self.src(count));
        let Some(shape) = self.writer.addresses.integers(target.mode) else {
            let ty = self.writer.strided_type(target);
            return self.typed(Op::PtrAccessChain, ty, operands![base, count]);
        };
        let operands = operands![count, self.stride(address)];
        let bytes = self.op(Op::IMul, Scalar::U32, operands);
        if shape != WORDS {
            let bytes = self.op(Op::SConvert, shape, operands![bytes]);
            return self.op(Op::IAdd, shape, operands![base, bytes]);
        }
        let word = Scalar::U32.by(1);
        let [low, high] = [0, 1].map(|lane| self.extract(word, base, lane));
        let pair = self.writer.pair(word, word);
        let sum = self.typed(Op::IAddCarry, pair, operands![low, bytes]);
        let [low, carry] = [0, 1].map(|member| self.extract(word, sum, member));
        let operands = operands![bytes, self.writer.index(31)];
        let sign = self.op(Op::ShiftRightArithmetic, word, operands);
        let high = self.op(Op::IAdd, word, operands![high, sign]);
        let high = self.op(Op::IAdd, word, operands![high, carry]);
        self.op(Op::CompositeConstruct, WORDS, operands![low, high])
    }

    /// Two addresses as operands that can be compared, with their shape if those are integers.
    /// Physical pointers can be compared only as integers.
    fn comparable(&mut self, addresses: [Src; 2]) -> (Option<Shape>, Vec<Operand>) {
        let (mode, mut ids) =
            (self.target_of(addresses[0]).mode, addresses.map(|src| self.src(src)));
        let mut shape = self.writer.addresses.integers(mode);
        let in_kernel = self.writer.addresses.in_kernel;
        if !in_kernel && !self.writer.addresses.is_physical(mode) {
            self.writer.require_version(Version::V1_4);
        } else if shape.is_none() {
            let bits = if in_kernel { LONG } else { WORDS };
            (shape, ids) = (Some(bits), ids.map(|id| self.pointer_bits(id, bits)));
        }
        (shape, operands![ids[0], ids[1]])
    }

    fn address_distance(&mut self, from: Src, to: Src) -> Id {
        let (target, (shape, operands)) = (self.target_of(from), self.comparable([to, from]));
        let Some(shape) = shape else {
            self.writer.strided_type(target);
            return self.op(Op::PtrDiff, Scalar::I32, operands);
        };
        // No array is so large that the difference needs the high word.
        let bytes = self.op(Op::ISub, shape, operands);
        let bytes = if shape == WORDS {
            self.extract(Scalar::U32, bytes, 0)
        } else {
            self.op(Op::UConvert, Scalar::U32, operands![bytes])
        };
        let operands = operands![bytes, self.stride(from)];
        self.op(Op::SDiv, Scalar::I32, operands)
    }
}
