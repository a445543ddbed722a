//! One instruction, with its ids told apart from its literals.

use rspirv::grammar::reflect;
use rspirv::spirv::{Op, StorageClass};
use smallvec::SmallVec;

/// A SPIR-V id. No id is 0, which so stands for none.
pub type Id = u32;

pub type Operands = SmallVec<[Operand; 4]>;

/// One word of an instruction, after its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Id(Id),
    Literal(u32),
    /// The grammar does not say which it is. It is never changed.
    Opaque(u32),
}

impl Operand {
    pub fn word(self) -> u32 {
        let (Self::Id(word) | Self::Literal(word) | Self::Opaque(word)) = self;
        word
    }
}

/// What keeps the clean-up after a move away from an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Free,
    /// It was dead before the move, so the bug may need it. Another move asks.
    Dead,
    /// A label whose block could have been joined to its predecessor before the move.
    Unjoined,
    /// No move may touch it.
    Frozen,
}

#[derive(Clone, Debug)]
pub struct Inst {
    /// `Nop` if the grammar does not know the instruction.
    pub op: Op,
    pub opcode: u16,
    pub ty: Id,
    pub id: Id,
    pub operands: Operands,
    pub hold: Hold,
    /// Tells it from all others, however they are moved and renumbered. 0 until it is in a module.
    pub serial: u64,
}

impl Inst {
    pub fn new(op: Op, ty: Id, id: Id, operands: &[Operand]) -> Self {
        let operands = operands.into();
        Self { op, opcode: op as u16, ty, id, operands, hold: Hold::Free, serial: 0 }
    }

    pub fn label(id: Id) -> Self {
        Self::new(Op::Label, 0, id, &[])
    }

    pub fn branch(target: Id) -> Self {
        Self::new(Op::Branch, 0, 0, &[Operand::Id(target)])
    }

    pub fn word(&self, operand: usize) -> u32 {
        self.operands[operand].word()
    }

    /// The operands that are ids.
    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.operands.iter().filter(|operand| matches!(operand, Operand::Id(_))).map(|id| id.word())
    }

    pub fn ids_mut(&mut self) -> impl Iterator<Item = &mut Id> {
        self.operands.iter_mut().filter_map(|operand| match operand {
            Operand::Id(id) => Some(id),
            _ => None,
        })
    }

    pub fn opaque_words(&self) -> impl Iterator<Item = u32> {
        let opaque = self.operands.iter().filter(|operand| matches!(operand, Operand::Opaque(_)));
        opaque.map(|operand| operand.word())
    }

    /// Every id that it may refer to, its type included.
    pub fn mentions(&self) -> impl Iterator<Item = Id> {
        let operands = self.operands.iter().filter(|word| !matches!(word, Operand::Literal(_)));
        operands.map(|operand| operand.word()).chain([self.ty]).filter(|&id| id != 0)
    }

    /// Changes its result, its type and its operands.
    pub fn rename(&mut self, mut new: impl FnMut(Id) -> Id) {
        for id in [&mut self.id, &mut self.ty].into_iter().filter(|id| **id != 0) {
            *id = new(*id);
        }
        self.ids_mut().for_each(|id| *id = new(*id));
    }

    pub fn word_count(&self) -> usize {
        1 + usize::from(self.ty != 0) + usize::from(self.id != 0) + self.operands.len()
    }

    pub fn is_unknown(&self) -> bool {
        self.opcode != self.op as u16
    }

    pub fn is_terminator(&self) -> bool {
        reflect::is_block_terminator(self.op)
    }

    pub fn is_return(&self) -> bool {
        reflect::is_return(self.op)
    }

    pub fn is_merge(&self) -> bool {
        matches!(self.op, Op::SelectionMerge | Op::LoopMerge)
    }

    pub fn is_access_chain(&self) -> bool {
        matches!(self.op, Op::AccessChain | Op::InBoundsAccessChain)
    }

    /// The storage class of a variable or a pointer type.
    pub fn class(&self) -> Option<StorageClass> {
        let has_class = matches!(
            self.op,
            Op::Variable | Op::UntypedVariableKHR | Op::TypePointer | Op::TypeUntypedPointerKHR
        );
        has_class.then(|| StorageClass::from_u32(self.word(0)))?
    }

    /// What a name or a decoration is attached to. It goes when that does.
    pub fn target(&self) -> Option<Id> {
        let is_attached = match self.op {
            Op::Name | Op::MemberName | Op::TypeForwardPointer => true,
            Op::DecorationGroup => false,
            op => op.is_annotation(),
        };
        is_attached.then(|| self.word(0))
    }

    /// A literal string that starts at an operand.
    pub fn string(&self, first: usize) -> String {
        let bytes = self.operands[first..].iter().flat_map(|word| word.word().to_le_bytes());
        bytes.take_while(|&byte| byte != 0).map(char::from).collect()
    }
}
