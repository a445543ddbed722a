//! One instruction, with its ids told apart from its literals.

use rspirv::grammar::reflect;
use rspirv::spirv::{Op, StorageClass};
use smallvec::SmallVec;

/// A SPIR-V id. SPIR-V never uses 0, so here it means "none".
pub type Id = u32;

/// The words of an instruction that follow its result.
pub type Operands = SmallVec<[Operand; 4]>;

/// One word of an instruction, after its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A reference to another instruction.
    Id(Id),
    /// A number, an enumerant or part of a string.
    Literal(u32),
    /// A word that the grammar does not explain. It might be an id, so it is never changed.
    Opaque(u32),
}

impl Operand {
    /// The word itself.
    pub fn word(self) -> u32 {
        let (Self::Id(word) | Self::Literal(word) | Self::Opaque(word)) = self;
        word
    }
}

/// Why the reducer's clean-up after an edit must leave an instruction alone. This is not part of
/// the binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    /// It may be changed or removed.
    Free,
    /// It was already dead before the edit. A compiler's bug may depend on dead code, so only an edit
    /// that aims at this instruction removes it.
    Dead,
    /// It is the label of a block that could have been joined to its predecessor before the edit.
    Unjoined,
    /// No edit may touch it.
    Frozen,
}

/// An instruction. Unless `is_unknown` is true, it has every operand that SPIR-V's grammar requires.
#[derive(Clone, Debug)]
pub struct Inst {
    /// `Nop` if the grammar does not know the instruction.
    pub op: Op,
    /// The number of its opcode, known or not.
    pub opcode: u16,
    /// The type of its result, or 0.
    pub ty: Id,
    /// Its result, or 0.
    pub id: Id,
    /// Its other words.
    pub operands: Operands,
    /// Whether edits must leave it alone.
    pub hold: Hold,
    /// A number that identifies it even after it is moved or its ids change. It is 0 until the
    /// instruction is put in a module.
    pub serial: u64,
}

impl Inst {
    /// An instruction that is not yet in a module.
    pub fn new(op: Op, ty: Id, id: Id, operands: &[Operand]) -> Self {
        let operands = operands.into();
        Self { op, opcode: op as u16, ty, id, operands, hold: Hold::Free, serial: 0 }
    }

    /// An `OpLabel`.
    pub fn label(id: Id) -> Self {
        Self::new(Op::Label, 0, id, &[])
    }

    /// An `OpBranch`.
    pub fn branch(target: Id) -> Self {
        Self::new(Op::Branch, 0, 0, &[Operand::Id(target)])
    }

    /// The word of the operand at this index. Panics if there is no such operand.
    pub fn word(&self, operand: usize) -> u32 {
        self.operands[operand].word()
    }

    /// The operands that are ids.
    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.operands.iter().filter(|operand| matches!(operand, Operand::Id(_))).map(|id| id.word())
    }

    /// The operands that are ids, to change.
    pub fn ids_mut(&mut self) -> impl Iterator<Item = &mut Id> {
        self.operands.iter_mut().filter_map(|operand| match operand {
            Operand::Id(id) => Some(id),
            _ => None,
        })
    }

    /// The operands that the grammar does not explain.
    pub fn opaque_words(&self) -> impl Iterator<Item = u32> {
        let opaque = self.operands.iter().filter(|operand| matches!(operand, Operand::Opaque(_)));
        opaque.map(|operand| operand.word())
    }

    /// Every id that it may refer to, its type included.
    pub fn mentions(&self) -> impl Iterator<Item = Id> {
        let operands = self.operands.iter().filter(|word| !matches!(word, Operand::Literal(_)));
        operands.map(|operand| operand.word()).chain([self.ty]).filter(|&id| id != 0)
    }

    /// Replaces each id in it: its result, its type and its operands.
    pub fn rename(&mut self, mut new: impl FnMut(Id) -> Id) {
        for id in [&mut self.id, &mut self.ty].into_iter().filter(|id| **id != 0) {
            *id = new(*id);
        }
        for id in self.ids_mut() {
            *id = new(*id);
        }
    }

    /// How many words it takes in a binary.
    pub fn word_count(&self) -> usize {
        1 + usize::from(self.ty != 0) + usize::from(self.id != 0) + self.operands.len()
    }

    /// Whether the grammar lacks its opcode, or requires operands that it does not have.
    pub fn is_unknown(&self) -> bool {
        self.opcode != self.op as u16
    }

    /// Whether it ends a block.
    pub fn is_terminator(&self) -> bool {
        reflect::is_block_terminator(self.op)
    }

    /// Whether it returns from its function.
    pub fn is_return(&self) -> bool {
        reflect::is_return(self.op)
    }

    /// Whether it makes its block the header of a selection or a loop.
    pub fn is_merge(&self) -> bool {
        matches!(self.op, Op::SelectionMerge | Op::LoopMerge)
    }

    /// Whether it gives a pointer to part of what its first operand points at.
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

    /// The id that this name or decoration is attached to. If that id is removed, this must be too.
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
        String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).into()
    }
}
