//! Lowers one entry point of a module to a flat list of steps for the machine.
//!
//! Every id becomes a [`Def`]. A value is a run of slots in the frame, so taking part of a composite
//! costs nothing at run time. Each instruction becomes a few steps, whose arithmetic is that of the IR's
//! table of operations.
//!
//! The machine trusts its program, so everything that it relies on is checked here: a malformed module
//! gives an error, and cannot make the machine read a lane as the wrong type.

mod arithmetic;
mod builder;
mod composites;
mod control;
mod conversions;
mod declarations;
mod glsl;
mod images;
mod memory;
mod subgroups;
mod variables;
mod wrapping;

use std::rc::Rc;

use rspirv::spirv::{Capability, Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use super::error::{Error, Result, invalid, opcode_name, require, unsupported};
use super::interface::Interface;
use super::types::{Kind, TypeId, Types};
use crate::interpret::MAX_LANES;
use crate::interpret::lane::Lane;
use crate::interpret::program::{
    Action, BufferLayout, Label, LoopId, Operand, Program, Slots, Step,
};
use crate::ir::{Scalar, Semantics};
use crate::launch::{Bindings, Launch};
use crate::spirv::{Annotations, At, Id, Inst, Module, grammar_of};

/// How a module is to be run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Held to what the specifications promise, with an error bound on each float.
    Reference,
    /// With each float just as it is computed. Undefined values are still poison.
    Concrete,
    /// Like `Concrete`, but with these bits in place of each undefined value.
    Frozen(u64),
}

impl Mode {
    /// The rules for which results are defined.
    pub fn semantics(self) -> Semantics {
        if self == Self::Reference { Semantics::Portable } else { Semantics::Strict }
    }
}

/// An entry point, ready to be bound to a launch and run.
pub struct Lowered {
    pub program: Program<'static>,
    /// The start of each frame: constants, and the variables that are not a function's.
    pub blank_frame: Vec<Lane>,
    pub types: Types,
    pub interface: Interface,
    /// The instruction that each step came from.
    pub origins: Vec<At>,
    /// The start of each block that control flow can reach.
    pub blocks: Vec<Label>,
}

/// A value in the frame.
#[derive(Clone, Copy)]
struct Value {
    ty: TypeId,
    slot: u32,
    /// Whether its lanes can be read from the blank frame.
    is_constant: bool,
}

#[derive(Clone, Copy)]
struct Pointer {
    /// Its own type.
    ty: TypeId,
    class: StorageClass,
    /// The type that it points at, including any layout that a containing struct gives that type.
    pointee: TypeId,
    target: Target,
}

#[derive(Clone, Copy)]
enum Target {
    /// A slot of the frame that is known now, so that a load or store is a plain move.
    Slot(u32),
    /// The address is held in this register, and known only at run time.
    Register(Operand),
}

/// What an id stands for.
#[derive(Clone)]
enum Def {
    Type(TypeId),
    Value(Value),
    Pointer(Pointer),
    /// The result of `OpImageTexelPointer`.
    Texel {
        image: Operand,
        coord: Operand,
        sample: Operand,
    },
    InstructionSet(InstructionSet),
    /// A declaration that could not be lowered. The error is reported only if something uses the id.
    Failed(Rc<Error>),
}

#[derive(Clone, Copy)]
enum InstructionSet {
    Glsl,
    /// Debug information and the like, which can be passed over.
    NonSemantic,
}

struct Lowering<'m> {
    module: &'m Module,
    annotations: Annotations<'m>,
    launch: &'m Launch,
    bindings: Bindings,
    mode: Mode,
    out: Lowered,
    defs: FxHashMap<Id, Def>,
    slots: Slots,
    /// The instruction being lowered.
    at: At,
    /// Whether the instruction is outside all functions, so that its slots are in the blank frame.
    is_global: bool,
    /// Whether the instruction may compute with halves in place of 32-bit floats.
    is_relaxed: bool,
    /// Whether shared memory consists of blocks with explicit layouts, which all start at its first byte.
    has_shared_blocks: bool,
    innermost_loop: Option<LoopId>,
    /// Whether the current block has had a memory barrier on buffers or images since its last
    /// workgroup barrier.
    is_fenced: bool,
    calls: control::Calls,
    /// Where the lanes of a type lie in a buffer, for each type and [`Self::lane_spacing`] so far.
    buffer_layouts: FxHashMap<(TypeId, Option<u32>), BufferLayout>,
    /// The ids whose values are used. This is computed when the first atomic needs it.
    used_results: Option<FxHashSet<Id>>,
}

/// Lowers the entry point that a launch names. Of the launch's resources, only the lengths of
/// descriptor arrays matter here.
pub fn lower(module: &Module, launch: &Launch, bindings: Bindings, mode: Mode) -> Result<Lowered> {
    let mut program = Program::new(3 * module.flow.blocks.len(), module.insts.len());
    program.follows_vulkan = true;
    let mut lowering = Lowering {
        module,
        annotations: Annotations::new(module),
        launch,
        bindings,
        mode,
        out: Lowered {
            program,
            blank_frame: Vec::new(),
            types: Types::default(),
            interface: Interface::new(launch.resources.len()),
            origins: Vec::with_capacity(module.insts.len()),
            blocks: Vec::new(),
        },
        defs: FxHashMap::with_capacity_and_hasher(module.insts.len(), Default::default()),
        slots: Slots::default(),
        at: 0,
        is_global: true,
        is_relaxed: false,
        has_shared_blocks: module
            .capabilities()
            .any(|c| c == Ok(Capability::WorkgroupMemoryExplicitLayoutKHR)),
        innermost_loop: None,
        is_fenced: false,
        calls: control::Calls::default(),
        buffer_layouts: FxHashMap::default(),
        used_results: None,
    };
    let entry = lowering.declarations()?;
    lowering.is_global = false;
    lowering.functions(entry)?;
    lowering.out.program.frame = lowering.slots.0;
    Ok(lowering.out)
}

/// The word of an operand.
fn word(inst: &Inst, index: usize) -> Result<u32> {
    let operand = inst.operands.get(index).ok_or_else(|| invalid("an operand is missing"))?;
    Ok(operand.word())
}

/// The words of the operands from `first` on.
fn words(inst: &Inst, first: usize) -> impl ExactSizeIterator<Item = u32> {
    inst.operands.iter().skip(first).map(|operand| operand.word())
}

/// The error for an instruction that nothing here lowers.
fn lacks(inst: &Inst) -> Error {
    if inst.is_unknown() && grammar_of(inst.opcode.into()).is_some() {
        return invalid("an operand is missing");
    }
    unsupported(opcode_name(inst.opcode))
}

impl Lowering<'_> {
    /// Lowers an instruction of a block, other than a phi or the terminator.
    fn instruction(&mut self, inst: &Inst) -> Result {
        use Op::*;
        match inst.op {
            Nop if inst.is_unknown() => return Err(lacks(inst)),
            Nop | Line | NoLine | SelectionMerge | LoopMerge | AssumeTrueKHR => {}
            // An interlock orders the fragments of one pixel, and a launch has only one to each.
            BeginInvocationInterlockEXT | EndInvocationInterlockEXT => {}
            Undef => {
                let value = self.result(inst)?;
                self.undefine(value);
            }
            ExtInst | ExtInstWithForwardRefsKHR => self.extended(inst)?,
            FunctionCall => self.call(inst)?,
            DemoteToHelperInvocation => self.push(Operand::NONE, Action::Demote),
            IsHelperInvocationEXT => {
                let dest = self.register(Scalar::Bool.by(1).into())?;
                self.push(dest, Action::IsHelper);
                self.finish(inst, dest)?;
            }
            // Each of these gives `false` for an instruction that is not of its kind.
            _ if self.memory(inst)?
                || self.pure(inst)?
                || self.image(inst)?
                || self.sync(inst)? => {}
            _ => return Err(lacks(inst)),
        }
        self.check_wrapping(inst)
    }

    /// Lowers `inst` if it only computes a value, and says whether it did. `OpSpecConstantOp` is
    /// lowered through here too.
    fn pure(&mut self, inst: &Inst) -> Result<bool> {
        Ok(self.composite(inst)? || self.arithmetic(inst)? || self.conversion(inst)?)
    }

    fn push(&mut self, dest: Operand, action: Action<'static>) {
        self.out.program.push(Step { action, dest, weight: 1 }, self.innermost_loop);
        self.out.origins.push(self.at);
    }

    fn allocate(&mut self, lanes: u32) -> Result<u32> {
        let slot = self.slots.take(lanes);
        if self.slots.0 > MAX_LANES {
            return Err(unsupported(format!("room for more than {MAX_LANES} scalars")));
        }
        if self.is_global {
            self.out.blank_frame.resize(self.slots.0 as usize, Lane::POISON);
        }
        Ok(slot)
    }

    /// Slots for a value of a type.
    fn new_value(&mut self, ty: TypeId) -> Result<Value> {
        if !self.out.types[ty].is_sized {
            return Err(unsupported("runtime arrays outside buffers"));
        }
        Ok(Value { ty, slot: self.allocate(self.out.types[ty].lanes)?, is_constant: false })
    }

    /// Slots for an instruction's result.
    fn result(&mut self, inst: &Inst) -> Result<Value> {
        let value = self.new_value(self.ty(inst.ty)?)?;
        self.define(inst.id, Def::Value(value))?;
        Ok(value)
    }

    fn define(&mut self, id: Id, def: Def) -> Result {
        require(self.defs.insert(id, def).is_none(), "an id is defined twice")
    }

    fn def(&self, id: Id) -> Result<&Def> {
        match self.defs.get(&id) {
            Some(Def::Failed(error)) => Err((**error).clone()),
            Some(def) => Ok(def),
            None => Err(invalid(format!("%{id} is not defined before its use"))),
        }
    }

    fn ty(&self, id: Id) -> Result<TypeId> {
        match *self.def(id)? {
            Def::Type(ty) => Ok(ty),
            _ => Err(invalid(format!("%{id} is not a type"))),
        }
    }

    fn check_type(&self, found: TypeId, wanted: TypeId) -> Result {
        require(self.out.types.same(found, wanted), "an operand or the result has the wrong type")
    }

    /// An operand as a value. A pointer is put in a register if it is not in one.
    fn value(&mut self, id: Id) -> Result<Value> {
        match *self.def(id)? {
            Def::Value(value) => Ok(value),
            Def::Pointer(_) => {
                let pointer = self.pointer(id)?;
                let has_own_layout = self.out.types[pointer.pointee].declared != pointer.pointee;
                if has_own_layout && self.lane_spacing(pointer.class).is_none() {
                    return Err(unsupported("pointers to matrices or descriptor arrays as values"));
                }
                let slot = self.address(pointer.target)?.slots().start as u32;
                Ok(Value { ty: pointer.ty, slot, is_constant: false })
            }
            Def::Texel { .. } => Err(unsupported("texel pointers as values")),
            _ => Err(invalid(format!("%{id} is not a value"))),
        }
    }

    /// An operand as a pointer.
    fn pointer(&mut self, id: Id) -> Result<Pointer> {
        if let Def::Pointer(pointer) = *self.def(id)? {
            if pointer.class != StorageClass::Function {
                self.out.interface.used.insert(id);
            }
            return Ok(pointer);
        }
        let value = self.value(id)?;
        self.pointer_to(value.ty, Target::Register(builder::word_at(value.slot)))
    }

    /// A pointer of a type.
    fn pointer_to(&self, ty: TypeId, target: Target) -> Result<Pointer> {
        let Kind::Pointer { class, pointee, .. } = self.out.types[ty].kind else {
            return Err(invalid("a pointer is needed"));
        };
        Ok(Pointer { ty, class, pointee: self.ty(pointee)?, target })
    }

    /// The bits of an integer or Boolean constant, if an id is one.
    fn constant(&self, id: Id) -> Option<u64> {
        let Ok(&Def::Value(Value { ty, slot, is_constant: true })) = self.def(id) else {
            return None;
        };
        let is_integer =
            matches!(self.out.types[ty].kind, Kind::Scalar(scalar) if !scalar.is_float());
        is_integer.then(|| self.out.blank_frame[slot as usize].known())?
    }

    /// An operand that must be a constant of at most 32 bits.
    fn literal(&self, inst: &Inst, index: usize) -> Result<u32> {
        let id = word(inst, index)?;
        self.def(id)?;
        let bits = self.constant(id).and_then(|bits| u32::try_from(bits).ok());
        bits.ok_or_else(|| invalid(format!("%{id} is not a 32-bit constant")))
    }

    /// Copies a value to the slots from `to` on.
    fn copy(&mut self, to: u32, from: Value) {
        let lanes = self.out.types[from.ty].lanes;
        self.push(Operand::NONE, Action::MoveSlots { to, from: from.slot, lanes });
    }

    /// Makes a value poison.
    fn undefine(&mut self, value: Value) {
        let slots = value.slot..value.slot + self.out.types[value.ty].lanes;
        self.push(Operand::NONE, Action::Undef(slots));
    }
}
