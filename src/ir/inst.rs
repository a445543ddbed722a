//! Instructions and their operands.

use cranelift_entity::entity_impl;
use enumset::EnumSet;
use smallvec::SmallVec;
use strum::{Display, EnumString, VariantArray};

use super::{
    Address, BlockId, Composite, FunctionId, ImageAccess, ImageOp, Mask, Op, Scan, Spelling, Src,
    SubgroupOp, TempId, TextureAccess, Value, VarId,
};

/// An instruction in [`Function::insts`](super::Function::insts).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstId(u32);
entity_impl!(InstId, "inst");

/// The bits of each lane of a value, laid flat.
pub type Constant = SmallVec<[u64; 4]>;

/// An operation from the table, applied to operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Alu {
    /// Which operation.
    pub op: Op,
    /// Whether float arithmetic must be IEEE, bit for bit.
    pub exact: bool,
    /// Its operands.
    pub operands: SmallVec<[Src; 4]>,
}

/// A step that yields a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are operands, named for their role")]
pub enum Deref {
    /// A whole variable.
    Var(VarId),
    /// An array's element, a matrix's column or a vector's lane, by an `i32` or `u32` index.
    Element { parent: Src, index: Src },
    /// A struct's member.
    Field { parent: Src, member: u32 },
    /// The same place under another mode, or with its integers' signedness changed.
    Cast { parent: Src },
}

impl Deref {
    /// The variable, if this is a deref of a whole one.
    pub fn variable(self) -> Option<VarId> {
        match self {
            Self::Var(var) => Some(var),
            Self::Element { .. } | Self::Field { .. } | Self::Cast { .. } => None,
        }
    }

    /// The pointer that this step starts from.
    pub fn parent(self) -> Option<Src> {
        match self {
            Self::Var(_) => None,
            Self::Element { parent, .. } | Self::Field { parent, .. } | Self::Cast { parent } => {
                Some(parent)
            }
        }
    }
}

/// How an atomic updates its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the names are GLSL's own")]
pub enum AtomicOp {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Exchange,
    CompareExchange,
}

/// What a barrier waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Barrier {
    /// Waits for the whole workgroup, and makes each invocation's earlier writes to any memory
    /// visible to the rest of the workgroup.
    Workgroup,
    /// Nothing: it only orders this invocation's own accesses.
    Memory,
}

/// A direction across the render target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Axis {
    /// Along a row.
    X,
    /// Along a column.
    Y,
}

/// A transfer of control, last in its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Jump {
    /// Leaves the innermost loop or switch.
    Break,
    /// Goes to the innermost loop's continuing part.
    Continue,
    /// Leaves the function, with its result if it has one.
    Return(Option<Src>),
    /// Ends a fragment and leaves its outputs zero.
    Discard,
    /// Promises that control never gets here. If it does, behaviour is undefined.
    Unreachable,
}

/// The value that a phi takes when control comes from one predecessor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PhiSource {
    /// The predecessor.
    pub block: BlockId,
    /// The value, read at the end of that block.
    pub src: Src,
}

/// A temp register, or an element of an array of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TempRef {
    /// The register.
    pub temp: TempId,
    /// The element; 0 for a register that is not an array.
    pub offset: u32,
    /// An `i32` or `u32` added to `offset`, wrapping.
    pub relative: Option<Src>,
}

/// What an instruction does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are operands, named for their role")]
#[non_exhaustive]
pub enum InstKind {
    /// A literal of any type but a handle or address.
    Const(Constant),
    /// Poison in every lane, or a pointer that must not be accessed.
    Undef,
    /// An operation from the table.
    Alu(Alu),
    /// Takes the source of the predecessor that control came from. A block's phis act at once.
    Phi(SmallVec<[PhiSource; 2]>),
    /// A step that yields a pointer.
    Deref(Deref),
    /// One of two pointers.
    SelectPointer { condition: Src, then: Src, otherwise: Src },
    /// Builds an array or struct, takes one apart, or chooses between two.
    Composite(Composite),
    /// Makes or uses an address.
    Address(Address),
    /// Reads all of what a pointer points at.
    Load { pointer: Src },
    /// Writes the masked lanes of `value`, which has the pointee's type.
    Store { pointer: Src, value: Src, mask: Mask },
    /// Reads all of `from`, then writes all of `to`.
    Copy { to: Src, from: Src },
    /// Updates a 32-bit integer. Its result, which it need not have, is the old value.
    Atomic { op: AtomicOp, pointer: Src, value: Src, comparand: Option<Src> },
    /// Reads a temp register.
    ReadTemp(TempRef),
    /// Writes the masked lanes of `value`, which has the register's shape.
    WriteTemp { to: TempRef, value: Src, mask: Mask },
    /// Calls a function. See [`Param`](super::Param) for which arguments are pointers.
    Call { callee: FunctionId, args: SmallVec<[Src; 4]> },
    /// Reads a texture.
    Texture(TextureAccess),
    /// Reads or writes an image.
    Image(ImageAccess),
    /// The difference of an `f32` value between the two fragments of a quad's row or column.
    Derivative { axis: Axis, value: Src },
    /// A barrier.
    Barrier(Barrier),
    /// An operation among the invocations of a subgroup. The whole workgroup must reach it.
    Subgroup { op: SubgroupOp, scan: Scan, operands: SmallVec<[Src; 4]> },
    /// Leaves a fragment's outputs zero, but lets it run on, so that its quad keeps its derivatives.
    Demote,
    /// A transfer of control.
    Jump(Jump),
}

/// An instruction, and the SSA register that it defines.
#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    /// Its result.
    pub dest: Option<Value>,
    /// What it does.
    pub kind: InstKind,
    /// How it is written.
    pub spelling: EnumSet<Spelling>,
}

impl Inst {
    /// An instruction with no spellings.
    pub fn new(dest: Option<Value>, kind: InstKind) -> Self {
        Self { dest, kind, spelling: EnumSet::empty() }
    }
}

/// Visits operands through shared or mutable references, so that both walks share one list.
#[rustfmt::skip]
macro_rules! visit_srcs {
    ($kind:expr, $visit:ident) => {
        match $kind {
            InstKind::Const(_) | InstKind::Undef | InstKind::Barrier(_) => {}
            InstKind::Deref(Deref::Var(_)) => {}
            InstKind::Demote | InstKind::Jump(Jump::Unreachable) => {}
            InstKind::Subgroup { operands, .. } => for src in operands { $visit(src) },
            InstKind::Jump(Jump::Break | Jump::Continue | Jump::Discard | Jump::Return(None)) => {}
            InstKind::Alu(Alu { operands: srcs, .. }) | InstKind::Call { args: srcs, .. } => {
                for src in srcs { $visit(src) }
            }
            InstKind::Phi(sources) => for PhiSource { src, .. } in sources { $visit(src) },
            InstKind::Deref(Deref::Field { parent: src, .. } | Deref::Cast { parent: src })
            | InstKind::Load { pointer: src }
            | InstKind::Derivative { value: src, .. }
            | InstKind::Jump(Jump::Return(Some(src))) => $visit(src),
            InstKind::Deref(Deref::Element { parent: first, index: second })
            | InstKind::Store { pointer: first, value: second, .. }
            | InstKind::Copy { to: first, from: second } => {
                for src in [first, second] { $visit(src) }
            }
            InstKind::SelectPointer { condition, then, otherwise }
            | InstKind::Composite(Composite::Select { condition, then, otherwise }) => {
                for src in [condition, then, otherwise] { $visit(src) }
            }
            InstKind::Composite(Composite::Construct(parts)) => for src in parts { $visit(src) },
            InstKind::Composite(Composite::Extract { whole: src, .. })
            | InstKind::Address(Address::Of { pointer: src } | Address::Target { address: src }) => {
                $visit(src)
            }
            InstKind::Composite(Composite::Insert { whole: first, part: second, .. })
            | InstKind::Composite(Composite::Index { array: first, index: second })
            | InstKind::Address(Address::Add { address: first, count: second })
            | InstKind::Address(Address::Distance { from: first, to: second })
            | InstKind::Address(Address::Equal { left: first, right: second }) => {
                for src in [first, second] { $visit(src) }
            }
            InstKind::Atomic { pointer, value, comparand, .. } => {
                for src in [pointer, value].into_iter().chain(comparand) { $visit(src) }
            }
            InstKind::ReadTemp(TempRef { relative, .. }) => if let Some(src) = relative { $visit(src) },
            InstKind::WriteTemp { to: TempRef { relative, .. }, value, .. } => {
                for src in relative.into_iter().chain([value]) { $visit(src) }
            }
            InstKind::Texture(TextureAccess { sampler, operands, .. }) => {
                $visit(sampler);
                for (_, src) in operands { $visit(src) }
            }
            InstKind::Image(ImageAccess { image, op, descriptor, .. }) => {
                $visit(image);
                match op {
                    ImageOp::Size => {}
                    ImageOp::Load { coord } => $visit(coord),
                    ImageOp::Store { coord, texel } => for src in [coord, texel] { $visit(src) },
                    ImageOp::Atomic { coord, value, comparand, .. } => {
                        for src in [coord, value].into_iter().chain(comparand) { $visit(src) }
                    }
                }
                if let Some(src) = descriptor { $visit(src) }
            }
        }
    };
}

impl InstKind {
    /// An operation from the table that is not `exact`.
    pub fn alu(op: Op, operands: &[Src]) -> Self {
        Self::Alu(Alu { op, exact: false, operands: operands.into() })
    }

    /// Visits each operand.
    pub fn for_each_src(&self, mut visit: impl FnMut(Src)) {
        let mut visit = |src: &Src| visit(*src);
        visit_srcs!(self, visit)
    }

    /// Visits each operand, to change it.
    pub fn for_each_src_mut(&mut self, mut visit: impl FnMut(&mut Src)) {
        visit_srcs!(self, visit)
    }

    /// Replaces one operand, counting as [`Self::srcs`] does.
    pub fn set_src(&mut self, index: usize, new: Src) {
        let mut indices = 0..;
        self.for_each_src_mut(|src| {
            if indices.next() == Some(index) {
                *src = new;
            }
        });
    }

    /// Whether `test` accepts any operand.
    pub fn any_src(&self, mut test: impl FnMut(Src) -> bool) -> bool {
        let mut found = false;
        self.for_each_src(|src| found |= test(src));
        found
    }

    /// The operands, in the order of [`Self::for_each_src`].
    pub fn srcs(&self) -> SmallVec<[Src; 4]> {
        let mut srcs = SmallVec::new();
        self.for_each_src(|src| srcs.push(src));
        srcs
    }

    /// Whether this is a phi or a select of pointers, which yields one of several operands.
    pub fn is_merge(&self) -> bool {
        matches!(self, Self::Phi(_) | Self::SelectPointer { .. })
    }

    /// Whether its pointer operands live on in a result that is no deref, so that an access may
    /// reach their variables without a chain that names them.
    pub fn hides_pointers(&self) -> bool {
        self.is_merge() || matches!(self, Self::Address(Address::Of { .. }))
    }

    /// Whether this is a phi.
    pub fn is_phi(&self) -> bool {
        matches!(self, Self::Phi(_))
    }

    /// What a phi yields when control comes from `predecessor`.
    pub fn phi_source(&self, predecessor: BlockId) -> Option<Src> {
        let Self::Phi(sources) = self else { return None };
        sources.iter().find(|source| source.block == predecessor).map(|source| source.src)
    }

    /// The temp register that this reads or writes.
    pub fn temp(&self) -> Option<TempRef> {
        let (Self::ReadTemp(temp) | Self::WriteTemp { to: temp, .. }) = self else { return None };
        Some(*temp)
    }

    /// The temp register that this reads or writes, to change it.
    pub fn temp_mut(&mut self) -> Option<&mut TempRef> {
        let (Self::ReadTemp(temp) | Self::WriteTemp { to: temp, .. }) = self else { return None };
        Some(temp)
    }
}
