//! Probes: new inputs, outputs and buffers that a move adds to a module.
//!
//! A compiler removes code whose result is unused, and folds code whose operands are constant. Either
//! can hide its bug. Storing a value to a probe keeps the value alive when its users are cut out, and
//! loading one from a probe keeps it unknown when the code before it is cut out.

use rspirv::spirv::{Decoration, ExecutionModel, Op, StorageClass};
use rustc_hash::FxHashMap;
use shadersmith::spirv::edit::Draft;
use shadersmith::spirv::{At, Id, Inst, Module, Operand};

use super::liveness::Liveness;

/// From this version on, storage buffers have a class of their own.
const STORAGE_BUFFER_VERSION: u32 = 0x0001_0300;

/// The stride that suits the columns of any matrix.
const MATRIX_STRIDE: u32 = 32;

/// The form of a probe in the stages that have no inputs and outputs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// A bound block with one member, as Vulkan demands.
    Block,
    /// Just a variable, which is smaller, and is all that SPIR-V demands.
    Bare,
}

/// Adds variables that are seen from outside the module, and so are never optimized away.
pub(super) struct Probes {
    form: Form,
    stage: Option<ExecutionModel>,
    /// The first free location and binding, if the module gives them at all.
    location: Option<u32>,
    binding: Option<u32>,
    /// The block type for each type of value.
    blocks: FxHashMap<Id, Id>,
}

impl Probes {
    pub fn new(module: &Module, form: Form) -> Self {
        let entry = module.insts.iter().find(|inst| inst.op == Op::EntryPoint);
        let first_free = |decoration: Decoration| {
            let decorations = module.insts.iter().filter(|inst| inst.op == Op::Decorate);
            let taken = decorations.filter(|inst| inst.word(1) == decoration as u32);
            taken.map(|inst| inst.word(2).saturating_add(1)).max()
        };
        Self {
            form,
            stage: entry.and_then(|entry| ExecutionModel::from_u32(entry.word(0))),
            location: first_free(Decoration::Location),
            binding: first_free(Decoration::Binding),
            blocks: FxHashMap::default(),
        }
    }

    /// Stores a value to a new variable at the end of its block, if its type allows that.
    pub fn write(&mut self, draft: &mut Draft<'_>, at: At) -> Option<()> {
        let module = draft.module;
        let end = module.flow[module.flow.block_at(at)?].tail;
        let (mut value, mut ty) = (module[at].id, module[at].ty);
        if scalar(module, ty).filter(|_| draft.has_constants(ty))?.op == Op::TypeBool {
            (value, ty) = as_number(draft, end, value, ty)?;
        }
        let pointer = self.pointer(draft, end, StorageClass::Output, ty);
        draft.insert(end, Inst::new(Op::Store, 0, 0, &[pointer, value].map(Operand::Id)));
        Some(())
    }

    /// Makes an instruction a load from a new variable, if its type allows that.
    pub fn read(&mut self, draft: &mut Draft<'_>, at: At) {
        let Inst { ty, id, .. } = draft.module[at];
        if draft.has_constants(ty)
            && scalar(draft.module, ty).is_some_and(|scalar| scalar.op != Op::TypeBool)
        {
            let pointer = self.pointer(draft, at, StorageClass::Input, ty);
            if self.stage == Some(ExecutionModel::Fragment) && self.location.is_some() {
                decorate(draft, pointer, &[Decoration::Flat as u32]);
            }
            draft.set(at, Inst::new(Op::Load, ty, id, &[Operand::Id(pointer)]));
        }
    }

    /// A pointer to a new input or output, or else into a new buffer.
    fn pointer(&mut self, draft: &mut Draft<'_>, user: At, class: StorageClass, ty: Id) -> Id {
        match self.stage {
            Some(ExecutionModel::Vertex | ExecutionModel::Fragment) => {
                let id = variable(draft, user, class, ty);
                if let Some(location) = &mut self.location {
                    decorate(draft, id, &[Decoration::Location as u32, take(location)]);
                }
                id
            }
            Some(ExecutionModel::Kernel) => variable(draft, user, StorageClass::CrossWorkgroup, ty),
            _ => self.buffer(draft, user, ty),
        }
    }

    fn buffer(&mut self, draft: &mut Draft<'_>, user: At, ty: Id) -> Id {
        let (class, kind) = if draft.module.header.version >= STORAGE_BUFFER_VERSION {
            (StorageClass::StorageBuffer, Decoration::Block)
        } else {
            (StorageClass::Uniform, Decoration::BufferBlock)
        };
        if self.form == Form::Bare {
            return variable(draft, user, class, ty);
        }
        let block = *self.blocks.entry(ty).or_insert_with(|| block_type(draft, ty, kind));
        let buffer = variable(draft, user, class, block);
        decorate(draft, buffer, &[Decoration::DescriptorSet as u32, 0]);
        decorate(draft, buffer, &[Decoration::Binding as u32, take(self.binding.get_or_insert(0))]);
        let (pointer, first) = (pointer_type(draft, class, ty), draft.number(0));
        draft.compute(user, Op::AccessChain, pointer, &[buffer, first].map(Operand::Id))
    }
}

/// Stores each value that has lost its last use, so that removing code kills no other code.
pub(super) fn keep_orphans(draft: &mut Draft<'_>, form: Form) {
    let module = draft.module;
    let (mut probes, mut liveness) = (Probes::new(module, form), Liveness::new(module));
    for (at, inst) in module.code().rev() {
        let computes = match inst.op {
            Op::FunctionCall | Op::Undef => false,
            Op::Load => module.local(inst.word(0)).is_none(),
            _ => true,
        };
        if computes && !liveness.is_live(at) && probes.write(draft, at).is_some() {
            liveness.keep(at);
        }
    }
}

fn take(counter: &mut u32) -> u32 {
    std::mem::replace(counter, counter.saturating_add(1))
}

fn annotation(op: Op, target: Id, words: &[u32]) -> Inst {
    let mut inst = Inst::new(op, 0, 0, &[Operand::Id(target)]);
    inst.operands.extend(words.iter().copied().map(Operand::Literal));
    inst
}

fn decorate(draft: &mut Draft<'_>, target: Id, words: &[u32]) {
    draft.annotate(annotation(Op::Decorate, target, words));
}

fn block_type(draft: &mut Draft<'_>, member: Id, kind: Decoration) -> Id {
    let block = draft.declare_distinct(Op::TypeStruct, 0, &[Operand::Id(member)]);
    decorate(draft, block, &[kind as u32]);
    let mut layout = vec![vec![0, Decoration::Offset as u32, 0]];
    if draft.module.def(member).is_some_and(|ty| ty.op == Op::TypeMatrix) {
        layout.push(vec![0, Decoration::ColMajor as u32]);
        layout.push(vec![0, Decoration::MatrixStride as u32, MATRIX_STRIDE]);
    }
    for words in &layout {
        draft.annotate(annotation(Op::MemberDecorate, block, words));
    }
    block
}

fn pointer_type(draft: &mut Draft<'_>, class: StorageClass, ty: Id) -> Id {
    draft.declare(Op::TypePointer, 0, &[Operand::Literal(class as u32), Operand::Id(ty)])
}

fn variable(draft: &mut Draft<'_>, user: At, class: StorageClass, ty: Id) -> Id {
    let pointer = pointer_type(draft, class, ty);
    draft.variable(user, pointer, class)
}

/// The scalar type of a scalar, a vector or a matrix.
fn scalar(module: &Module, ty: Id) -> Option<&Inst> {
    let mut ty = module.def(ty)?;
    for outer in [Op::TypeMatrix, Op::TypeVector] {
        ty = if ty.op == outer { module.def(ty.word(0))? } else { ty };
    }
    matches!(ty.op, Op::TypeBool | Op::TypeInt | Op::TypeFloat).then_some(ty)
}

/// No output may be Boolean, so this makes a number that depends on a Boolean scalar or vector. It
/// gives the number and its type.
fn as_number(draft: &mut Draft<'_>, before: At, mut value: Id, ty: Id) -> Option<(Id, Id)> {
    let boolean = scalar(draft.module, ty)?.id;
    if boolean != ty {
        value = draft.compute(before, Op::Any, boolean, &[Operand::Id(value)]);
    }
    let (number, one, zero) = (draft.number_type(), draft.number(1), draft.number(0));
    Some((draft.compute(before, Op::Select, number, &[value, one, zero].map(Operand::Id)), number))
}
