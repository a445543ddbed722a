//! A module under construction: its ids, sections and capabilities.

use std::collections::BTreeSet;

use enumset::EnumSet;
use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{AddressingModel, Capability, Decoration, MemoryModel, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::address::AddressForms;
use super::debug::DebugInfo;
use super::flavour::Flavour;
use super::format1;
use super::version::Version;
use crate::emit::Error;
use crate::ir::{Case, Layout, Scalar, Spelling, Type, Types};

/// An instruction's length is a 16-bit count of words. Its opcode, type and result take three.
const MAX_OPERANDS: usize = u16::MAX as usize - 3;
/// The most characters of a name that are kept.
const MAX_NAME: usize = 64;

/// A list of operands of mixed types.
macro_rules! operands {
    ($($operand:expr),* $(,)?) => {
        vec![$(rspirv::dr::Operand::from($operand)),*]
    };
}
pub(super) use operands;

/// A result id. The default, 0, is no id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Id(pub u32);

impl From<Id> for Operand {
    fn from(id: Id) -> Self {
        Self::IdRef(id.0)
    }
}

/// Operands that are all ids.
pub(super) fn ids(ids: impl IntoIterator<Item = Id>) -> Vec<Operand> {
    ids.into_iter().map(Operand::from).collect()
}

pub(super) fn instruction(
    op: Op,
    ty: Option<Id>,
    result: Option<Id>,
    operands: Vec<Operand>,
) -> Instruction {
    Instruction::new(op, ty.map(|id| id.0), result.map(|id| id.0), operands)
}

/// A module under construction. It does not use rspirv's builder, which finds an existing type by
/// linear search.
pub(super) struct Writer<'m> {
    pub module: dr::Module,
    pub types: &'m Types,
    pub type_ids: FxHashMap<(Type, Option<Layout>), Id>,
    pub addresses: AddressForms,
    /// The block types whose members have been given their memory qualifiers.
    pub qualified_blocks: FxHashSet<Id>,
    /// The constants, specialization constants included.
    pub constants: FxHashSet<Id>,
    /// The lane types in use.
    pub scalars: EnumSet<Scalar>,
    pub flavour: Flavour,
    /// The flavour's standard set of extended instructions.
    pub library: Id,
    /// The version of SPIR-V that is being written.
    pub version: Version,
    /// The version that what has been written needs. It is at least `version`.
    pub needed_version: Version,
    pub extensions: BTreeSet<&'static str>,
    pub debug: DebugInfo,
    last_id: u32,
    derives_spellings: bool,
    capabilities: BTreeSet<Capability>,
    interned: FxHashMap<(Op, Option<Id>, Vec<Operand>), Id>,
}

impl<'m> Writer<'m> {
    pub fn new(case: &'m Case, flavour: Flavour, version: Version) -> Self {
        let library = Id(1);
        let import =
            instruction(Op::ExtInstImport, None, Some(library), operands![flavour.library()]);
        Self {
            module: dr::Module { ext_inst_imports: vec![import], ..dr::Module::new() },
            types: &case.module.types,
            derives_spellings: case.derives_spellings,
            type_ids: FxHashMap::default(),
            addresses: AddressForms::default(),
            qualified_blocks: FxHashSet::default(),
            constants: FxHashSet::default(),
            scalars: EnumSet::new(),
            flavour,
            library,
            version,
            needed_version: version,
            extensions: BTreeSet::new(),
            debug: DebugInfo::default(),
            last_id: library.0,
            capabilities: [flavour.capability()].into(),
            interned: FxHashMap::default(),
        }
    }

    pub fn id(&mut self) -> Id {
        self.last_id += 1;
        Id(self.last_id)
    }

    /// The spellings for what is written next, given those that the case records for it.
    pub fn spellings(&self, recorded: EnumSet<Spelling>) -> EnumSet<Spelling> {
        if self.derives_spellings && recorded.is_empty() {
            format1::spellings(self.last_id)
        } else {
            recorded
        }
    }

    /// The control mask of the first spelling in `hints` that applies, or `none` if neither does.
    pub fn hint<T: Copy>(
        &self,
        recorded: EnumSet<Spelling>,
        hints: [(Spelling, T); 2],
        none: T,
    ) -> T {
        let spellings = self.spellings(recorded);
        hints.iter().find(|(spelling, _)| spellings.contains(*spelling)).map_or(none, |hint| hint.1)
    }

    /// Declares a capability, with the extension or version that it needs.
    pub fn require(&mut self, capability: Capability) {
        if self.capabilities.insert(capability) {
            self.require_support_for(capability);
        }
    }

    pub fn declares(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// The instruction that declares a type, constant or global variable.
    pub fn declaration(&self, id: Id) -> Option<&Instruction> {
        self.module.types_global_values.iter().find(|inst| inst.result_id == Some(id.0))
    }

    /// The word of a scalar constant of at most 32 bits, if `id` is one.
    pub fn constant_word(&self, id: Id) -> Option<u32> {
        let constant = self.declaration(id).filter(|inst| inst.class.opcode == Op::Constant)?;
        let [Operand::LiteralBit32(word)] = constant.operands[..] else { return None };
        Some(word)
    }

    /// Adds a type, constant or variable.
    pub fn declare(&mut self, op: Op, ty: Option<Id>, operands: Vec<Operand>) -> Id {
        let id = self.id();
        if op.is_constant() {
            self.constants.insert(id);
        }
        self.module.types_global_values.push(instruction(op, ty, Some(id), operands));
        id
    }

    /// Adds an undecorated type or a constant, unless it is already there.
    pub fn intern(&mut self, op: Op, ty: Option<Id>, operands: Vec<Operand>) -> Id {
        let key = (op, ty, operands);
        if let Some(&id) = self.interned.get(&key) {
            return id;
        }
        let id = self.declare(op, ty, key.2.clone());
        self.interned.insert(key, id);
        id
    }

    pub fn decorate(&mut self, target: Id, decoration: Decoration, value: Option<Operand>) {
        let mut operands = operands![target, decoration];
        operands.extend(value);
        self.module.annotations.push(instruction(Op::Decorate, None, None, operands));
    }

    pub fn decorate_member(&mut self, ty: Id, member: u32, what: Decoration, value: Option<u32>) {
        let mut operands = operands![ty, member, what];
        operands.extend(value.map(Operand::from));
        self.module.annotations.push(instruction(Op::MemberDecorate, None, None, operands));
    }

    /// Adds a debug name. Tools paste such names into source code, so whatever the case calls the
    /// thing, the name becomes a unique identifier that no language reserves.
    pub fn name(&mut self, target: Id, name: &str) {
        let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty());
        let words = words.flat_map(|word| "_".chars().chain(word.chars()));
        let name = format!("v{}{}", target.0, words.take(MAX_NAME).collect::<String>());
        self.module.debug_names.push(instruction(Op::Name, None, None, operands![target, name]));
    }

    pub fn finish(mut self) -> Result<Vec<u32>, Error> {
        if self.module.all_inst_iter().any(|inst| inst.operands.len() > MAX_OPERANDS) {
            return Err(Error::unsupported("SPIR-V", "instructions of over 65,535 words"));
        }
        let plain = |op, operands| instruction(op, None, None, operands);
        self.conform_to_version();
        let physical = self.declares(Capability::PhysicalStorageBufferAddresses);
        for &capability in &self.capabilities {
            self.module.capabilities.push(plain(Op::Capability, operands![capability]));
        }
        let addressing = if physical {
            AddressingModel::PhysicalStorageBuffer64
        } else {
            AddressingModel::Logical
        };
        let model = match self.flavour {
            Flavour::Shader if self.declares(Capability::VulkanMemoryModel) => {
                operands![addressing, MemoryModel::Vulkan]
            }
            Flavour::Shader => operands![addressing, MemoryModel::GLSL450],
            Flavour::Kernel => operands![AddressingModel::Physical64, MemoryModel::OpenCL],
        };
        self.module.memory_model = Some(plain(Op::MemoryModel, model));
        // Generator 0 is for tools that Khronos has not registered.
        let mut header = dr::ModuleHeader { generator: 0, ..dr::ModuleHeader::new(self.id().0) };
        header.set_version(1, self.version as u8);
        self.module.header = Some(header);
        Ok(self.module.assemble())
    }
}
