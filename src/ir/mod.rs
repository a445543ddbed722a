//! The program representation that every other module reads or writes.
//!
//! It follows Mesa's NIR, with the operand rules of vkd3d's vsir. `docs/ir.md` gives its meaning.
//! It can hold an ill-formed program: only the validator says whether one is valid.

mod address;
mod aggregates;
pub mod analysis;
mod case;
mod compact;
mod composite;
mod control;
mod describe;
pub mod edit;
mod function;
mod inst;
mod io;
mod journal;
mod layout;
mod module;
mod op;
mod operand;
mod profile;
mod signature;
mod spelling;
mod subgroup;
mod texture;
mod types;
mod variable;

pub use address::Address;
pub use aggregates::{Part, Types};
pub use analysis::{Cfg, Defs};
pub use case::{Case, Input, Lanes, Origin, Outputs};
pub use composite::Composite;
pub use control::{Construct, ConstructKind, Region, SwitchCase};
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use describe::{Description, Memory, Opcode, Speculation};
pub use edit::{Builder, Substitution};
pub use function::{Block, BlockId, Direction, Function, Param, Temp, TempId};
pub use inst::{
    Alu, AtomicOp, Axis, Barrier, Constant, Deref, Inst, InstId, InstKind, Jump, PhiSource, TempRef,
};
pub use io::{BuiltinOutput, Interpolation, Io, Locations, Sampling};
pub use journal::Insts;
pub(crate) use journal::{Changes, Kept, Snapshot};
pub use layout::{Layout, Packing};
pub use module::{FunctionId, List, Location, Module, Stage};
pub use op::{Op, Property};
pub use operand::{Dimension, Mask, Src, Swizzle, Value, ValueId};
pub use profile::{Feature, Profile, Semantics};
pub use signature::{Instance, Mismatch, Signature};
pub use spelling::Spelling;
pub use subgroup::{Scan, SubgroupOp};
pub use texture::{
    Dim, Format, ImageAccess, ImageOp, ImageType, SamplerType, Texture, TextureAccess, TextureOp,
    TextureOperand, Wrap,
};
pub use types::{AddressId, ArrayId, Matrix, Pointer, Scalar, Shape, StructId, Type, ValueType};
pub use variable::{Mode, SystemValue, VarId, Variable, Variables};
