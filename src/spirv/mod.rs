//! Anyone's SPIR-V module, read without loss.
//!
//! A [`Module`] is a flat list of instructions with an index of its definitions and its control
//! [`Flow`]. Reading assumes nothing about validity, and instructions that the grammar does not know
//! are kept, so a module is written back exactly as it was read. The interpreter, the runners, the
//! mutator and the reducer all work on this form.

mod disassemble;
mod dominators;
pub mod edit;
mod features;
mod flow;
mod inst;
mod load;
mod module;
mod parse;
mod reflect;

pub use disassemble::{disassemble, disassemble_with_note};
pub use dominators::Dominators;
pub use flow::{Block, BlockId, Flow, Function};
pub use inst::{Hold, Id, Inst, Operand, Operands};
pub use load::load;
pub use module::{At, Header, Module};
pub use parse::{MAX_BYTES, ParseError, grammar_of};
pub use reflect::{Annotations, Descriptor, DescriptorType, EntryPoint};
