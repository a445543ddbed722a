//! A module as a flat list of instructions, with an index that assumes nothing of its validity.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Index;

use rspirv::spirv::{MAGIC_NUMBER, Op, StorageClass};
use rustc_hash::FxHashMap;

use super::flow::{Block, Flow};
use super::inst::{Id, Inst};
use crate::ir::{Scalar, Shape};

/// The position of an instruction in its module.
pub type At = usize;

/// The first words of a binary, and how it was stored.
#[derive(Clone, Copy)]
pub struct Header {
    /// The version of SPIR-V, as `0x00MMmm00`.
    pub version: u32,
    /// The tool that wrote it.
    pub generator: u32,
    /// A number above all of its ids.
    pub bound: u32,
    /// A word that SPIR-V reserves.
    pub schema: u32,
    /// The byte order that it was read in.
    pub is_big_endian: bool,
    /// How many serial numbers have been given to instructions.
    pub serials: u64,
}

/// A SPIR-V module. Unless it is reduced, it is written exactly as it was read.
#[derive(Clone)]
pub struct Module {
    /// Its header.
    pub header: Header,
    /// Its instructions. After a change to their ids or order, make a [`new`](Self::new) module.
    pub insts: Vec<Inst>,
    /// Its functions and blocks.
    pub flow: Flow,
    defs: FxHashMap<Id, At>,
    /// For each pointer into a local variable, the position of that variable.
    locals: FxHashMap<Id, At>,
}

impl Index<At> for Module {
    type Output = Inst;

    fn index(&self, at: At) -> &Inst {
        &self.insts[at]
    }
}

impl Module {
    /// Indexes a list of instructions.
    pub fn new(mut header: Header, mut insts: Vec<Inst>) -> Self {
        let mut defs = FxHashMap::with_capacity_and_hasher(insts.len(), Default::default());
        let mut locals = FxHashMap::default();
        for (at, inst) in insts.iter_mut().enumerate() {
            if inst.serial == 0 {
                header.serials += 1;
                inst.serial = header.serials;
            }
            if inst.id != 0 {
                defs.insert(inst.id, at);
            }
            if inst.op == Op::Variable && inst.class() == Some(StorageClass::Function) {
                locals.insert(inst.id, at);
            } else if inst.is_access_chain()
                && let Some(&variable) = locals.get(&inst.word(0))
            {
                locals.insert(inst.id, variable);
            }
        }
        Self { header, flow: Flow::new(&insts), insts, defs, locals }
    }

    /// How many instructions it has.
    pub fn instruction_count(&self) -> usize {
        self.insts.len()
    }

    /// Whether it defines a function with this id.
    pub fn has_function(&self, id: u32) -> bool {
        self.def(id).is_some_and(|inst| inst.op == Op::Function)
    }

    /// Whether the module is empty but for boilerplate and entry points that return at once.
    pub fn is_blank(&self) -> bool {
        use Op::*;
        self.insts.iter().all(|inst| {
            matches!(inst.op, Capability | Extension | MemoryModel | EntryPoint | ExecutionMode)
                || matches!(
                    inst.op,
                    TypeVoid | TypeFunction | Function | Label | Return | FunctionEnd
                )
        })
    }

    /// Its binary, in the byte order that it was read in.
    pub fn to_bytes(&self) -> Vec<u8> {
        let write = if self.header.is_big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
        self.words().flat_map(write).collect()
    }

    /// Its binary, as words.
    pub fn words(&self) -> impl Iterator<Item = u32> {
        let Header { version, generator, bound, schema, .. } = self.header;
        let insts = self.insts.iter().flat_map(|inst| {
            let first = (inst.word_count() as u32) << 16 | u32::from(inst.opcode);
            let results = [inst.ty, inst.id].into_iter().filter(|&id| id != 0);
            [first].into_iter().chain(results).chain(inst.operands.iter().map(|word| word.word()))
        });
        [MAGIC_NUMBER, version, generator, bound, schema].into_iter().chain(insts)
    }

    /// All of its instructions.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (At, &Inst)> {
        self.insts.iter().enumerate()
    }

    /// The instructions outside functions.
    pub fn globals(&self) -> impl DoubleEndedIterator<Item = (At, &Inst)> {
        self.iter().filter(|&(at, _)| self.flow.function_at(at).is_none())
    }

    /// The instructions in blocks.
    pub fn code(&self) -> impl DoubleEndedIterator<Item = (At, &Inst)> {
        self.iter().filter(|&(at, _)| self.flow.block_at(at).is_some())
    }

    /// The positions of a block's phis.
    pub fn phis(&self, block: &Block) -> impl Iterator<Item = At> {
        block.insts().filter(|&at| self[at].op == Op::Phi)
    }

    /// Where an id is defined.
    pub fn position(&self, id: Id) -> Option<At> {
        self.defs.get(&id).copied()
    }

    /// The instruction that defines an id.
    pub fn def(&self, id: Id) -> Option<&Inst> {
        Some(&self[self.position(id)?])
    }

    /// The definition of a value's type.
    pub fn type_of(&self, value: Id) -> Option<&Inst> {
        self.def(self.def(value)?.ty)
    }

    /// What a type is, if it is a scalar or a vector that the IR has too.
    pub fn shape(&self, ty: Id) -> Option<Shape> {
        let ty = self.def(ty)?;
        let (lane, lanes) = match ty.op {
            Op::TypeVector if (2..=4).contains(&ty.word(1)) => (self.def(ty.word(0))?, ty.word(1)),
            _ => (ty, 1),
        };
        let scalars = match lane.op {
            Op::TypeBool => return Some(Scalar::Bool.by(lanes as u8)),
            Op::TypeInt if lane.word(1) == 0 => Scalar::UNSIGNED,
            Op::TypeInt => Scalar::SIGNED,
            // A second operand names an encoding other than IEEE 754's.
            Op::TypeFloat if lane.operands.len() == 1 => Scalar::FLOATS,
            _ => return None,
        };
        Some(scalars.iter().find(|scalar| scalar.bits() == lane.word(0))?.by(lanes as u8))
    }

    /// The composite type of which an operand of an access chain chooses a part.
    pub fn indexed_type(&self, chain: &Inst, operand: usize) -> Option<&Inst> {
        let pointer = self.type_of(chain.word(0)).filter(|ty| ty.op == Op::TypePointer)?;
        let mut ty = self.def(pointer.word(1))?;
        for index in chain.operands.get(1..operand)? {
            let part = match ty.op {
                Op::TypeStruct => self.def(index.word())?.operands.first()?.word() as usize,
                _ => 0,
            };
            ty = self.def(ty.operands.get(part)?.word())?;
        }
        Some(ty)
    }

    /// The position of the local variable that a pointer points into, if any.
    pub fn local(&self, pointer: Id) -> Option<At> {
        self.locals.get(&pointer).copied()
    }

    /// Whether an instruction gives a number, a Boolean or a composite.
    pub fn gives_data(&self, inst: &Inst) -> bool {
        inst.op != Op::Function && self.is_data(inst.ty)
    }

    /// Whether a type is a number, a Boolean or a composite.
    pub fn is_data(&self, ty: Id) -> bool {
        use Op::*;
        self.def(ty).is_some_and(|ty| {
            matches!(ty.op, TypeBool | TypeInt | TypeFloat | TypeVector | TypeMatrix)
                || matches!(ty.op, TypeArray | TypeStruct | TypeCooperativeMatrixKHR)
        })
    }

    /// Whether an instruction is of an extended set that has no meaning, such as debug information.
    pub fn is_non_semantic(&self, inst: &Inst) -> bool {
        let is_extended = matches!(inst.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
        let set = is_extended.then(|| self.def(inst.word(0))).flatten();
        let name = set.filter(|set| set.op == Op::ExtInstImport).map(|set| set.string(0));
        name.is_some_and(|name| name.starts_with("NonSemantic.") || name.contains("DebugInfo"))
    }

    /// Whether a type is `void`.
    pub fn is_void(&self, ty: Id) -> bool {
        self.def(ty).is_some_and(|ty| ty.op == Op::TypeVoid)
    }

    /// Whether an instruction in a block may do more than give a result. Branches and calls do not
    /// count: their effects are those of the code that they lead to.
    pub fn has_effect(&self, inst: &Inst) -> bool {
        let is_pointer = |ty: Option<&Inst>| ty.is_some_and(|ty| ty.class().is_some());
        match inst.op {
            Op::Label | Op::Load | Op::FunctionCall | Op::Unreachable => false,
            Op::Branch | Op::BranchConditional | Op::Switch => false,
            Op::ReportIntersectionKHR => true,
            _ if inst.is_merge() || inst.is_return() => false,
            _ if inst.id == 0 || self.is_void(inst.ty) => true,
            // Atomics, ray queries and the like write through a pointer.
            _ => {
                !is_pointer(self.def(inst.ty)) && inst.ids().any(|id| is_pointer(self.type_of(id)))
            }
        }
    }

    /// The names and decorations of each id.
    pub fn attachments(&self) -> FxHashMap<Id, Vec<At>> {
        self.group(Inst::target)
    }

    /// The calls of each function.
    pub fn calls(&self) -> FxHashMap<Id, Vec<At>> {
        self.group(|inst| (inst.op == Op::FunctionCall).then(|| inst.word(0)))
    }

    /// Groups the positions of instructions by `key`, leaving out those for which it gives `None`.
    pub fn group<K: Hash + Eq>(&self, key: impl Fn(&Inst) -> Option<K>) -> FxHashMap<K, Vec<At>> {
        let mut groups = FxHashMap::<K, Vec<At>>::default();
        for (at, inst) in self.iter() {
            if let Some(key) = key(inst) {
                groups.entry(key).or_default().push(at);
            }
        }
        groups
    }

    /// New numbers for ids, from 1 in the order of their definitions; `None` if any word is opaque.
    fn numbering(&self) -> Option<FxHashMap<Id, Id>> {
        if self.insts.iter().any(|inst| inst.opaque_words().next().is_some()) {
            return None;
        }
        let mut numbers = FxHashMap::with_capacity_and_hasher(self.defs.len(), Default::default());
        let defined = self.insts.iter().map(|inst| inst.id).filter(|&id| id != 0);
        for id in defined.chain(self.insts.iter().flat_map(Inst::mentions)) {
            let next = numbers.len() as Id + 1;
            numbers.entry(id).or_insert(next);
        }
        Some(numbers)
    }

    /// The module with its ids numbered from 1; `None` if it has opaque words, which might be ids.
    pub fn renumbered(&self) -> Option<Self> {
        let (numbers, mut insts) = (self.numbering()?, self.insts.clone());
        for inst in &mut insts {
            inst.rename(|id| *numbers.get(&id).unwrap_or(&id));
        }
        Some(Self::new(Header { bound: numbers.len() as Id + 1, ..self.header }, insts))
    }

    /// A hash that is equal for modules that differ only in how their ids are numbered.
    pub fn fingerprint(&self) -> u64 {
        let (numbers, mut hasher) = (self.numbering().unwrap_or_default(), DefaultHasher::new());
        for inst in &self.insts {
            let mut inst = inst.clone();
            inst.rename(|id| *numbers.get(&id).unwrap_or(&id));
            (inst.opcode, inst.ty, inst.id, inst.operands.len()).hash(&mut hasher);
            for operand in &inst.operands {
                hasher.write_u32(operand.word());
            }
        }
        hasher.finish()
    }
}
