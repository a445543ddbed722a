//! The program representation that every other module reads or writes.
//!
//! It follows Mesa's NIR, with the operand rules of vkd3d's vsir. `docs/ir.md` gives its meaning.
//! It can hold an ill-formed program: only the validator says whether one is valid.

pub mod analysis;
mod builder;
mod case;
mod compact;
mod control;
mod function;
mod inst;
mod module;
mod op;
mod operand;
mod profile;
mod signature;
mod snapshot;
mod spelling;
mod texture;
mod types;
mod variable;

pub use analysis::{Cfg, Defs};
pub use builder::Builder;
pub use case::{Case, Input, Lanes, Origin, Outputs};
pub use control::{Construct, ConstructKind, Region, SwitchCase};
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use function::{Block, BlockId, Direction, Function, Param, Temp, TempId};
pub use inst::{
    Alu, AtomicOp, Axis, Barrier, Constant, Deref, Description, Inst, InstId, InstKind, Jump,
    Memory, Opcode, PhiSource, Speculation, TempRef,
};
pub use module::{FunctionId, List, Location, Module, Stage};
pub use op::{Op, Property};
pub use operand::{Dimension, Mask, Src, Substitution, Swizzle, Value, ValueId};
pub use profile::{Feature, Profile, Semantics};
pub use signature::{Instance, Mismatch, Signature};
pub use spelling::Spelling;
pub use texture::{
    Dim, Format, ImageAccess, ImageOp, ImageType, SamplerType, Texture, TextureAccess, TextureOp,
    TextureOperand, Wrap,
};
pub use types::{ArrayId, Matrix, Pointer, Scalar, Shape, StructId, Type, Types, ValueType};
pub use variable::{Mode, SystemValue, VarId, Variable, Variables};
