//! Memory: which addresses may be accessed, and the instructions that access them.
//!
//! A *root* is a variable, or a part of one, that is wholly initialized and free of races for the
//! access that it allows. So any *path* into a root is safe if its indices are in range. Recent
//! paths are remembered and walked again, exactly or with a step changed, because passes go wrong
//! where two accesses may or may not overlap.

mod access;
mod addresses;
mod arrays;
mod derefs;
mod joins;
mod locals;
mod paths;
mod read_back;
mod register;
mod sharing;
mod temporary;

use std::mem;

use cranelift_entity::entity_impl;
use enumset::EnumSet;

use super::Generator;
use crate::ir::{AtomicOp, Pointer, PrimaryMap, Scalar, TempId, Value, ValueId, VarId};

pub use derefs::pointer_type;
pub use joins::PointerKind;
pub use paths::{Goal, Path, Purpose};

/// The atomics whose outcome does not depend on their order.
pub const ORDER_FREE: [AtomicOp; 6] =
    [AtomicOp::Add, AtomicOp::Xor, AtomicOp::Or, AtomicOp::Max, AtomicOp::Min, AtomicOp::And];

/// How many paths are remembered, and how many locals a choice considers.
const RECENT: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RootId(u32);
entity_impl!(RootId);

/// Where a root starts.
#[derive(Clone, Copy)]
pub enum Base {
    Variable(VarId),
    /// This invocation's element of an array that has one for each.
    Slot(VarId),
    /// A phi or select of pointers, or the target of an address.
    Pointer(Value),
}

/// What may be done to a root without a race.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// Any access, since no other invocation touches it.
    Write,
    /// Any invocation may apply this one atomic operation, without using its result.
    Reduce(AtomicOp),
}

#[derive(Clone, Copy)]
struct Root {
    base: Base,
    pointer: Pointer,
    access: Access,
    /// The lane types that occur in the root's type.
    scalars: EnumSet<Scalar>,
}

#[derive(Default)]
pub struct Memory {
    roots: PrimaryMap<RootId, Root>,
    /// The roots that every function can use.
    globals: Vec<RootId>,
    addresses: addresses::Addresses,
    frame: Frame,
}

/// What belongs to the function under construction.
#[derive(Default)]
pub struct Frame {
    locals: Vec<RootId>,
    registers: Vec<TempId>,
    /// The addresses last accessed, oldest first.
    paths: Vec<Path>,
    /// How many locals and registers there were when each open scope began.
    scopes: Vec<(usize, usize)>,
}

impl Memory {
    pub fn local_count(&self) -> usize {
        self.frame.locals.len()
    }

    pub fn has_registers(&self) -> bool {
        !self.frame.registers.is_empty()
    }

    pub fn open_scope(&mut self) {
        self.frame.scopes.push((self.frame.locals.len(), self.frame.registers.len()));
    }

    /// Forgets the innermost scope's locals, and the indices and derefs from `first_value` on.
    pub fn close_scope(&mut self, first_value: ValueId) {
        let frame = &mut self.frame;
        let (locals, registers) = frame.scopes.pop().expect("a scope is open");
        frame.paths.retain(|path| !frame.locals[locals..].contains(&path.root));
        for path in &mut frame.paths {
            path.forget_values_from(first_value);
        }
        frame.locals.truncate(locals);
        frame.registers.truncate(registers);
    }

    /// Starts the frame of a new function, which inherits the caller's recent paths into globals.
    /// Gives the caller's frame.
    pub fn enter_function(&mut self) -> Frame {
        let paths = self.global_paths().collect();
        mem::replace(&mut self.frame, Frame { paths, ..Frame::default() })
    }

    /// Goes back to the caller. Gives the last few addresses that the function accessed outside itself.
    pub fn leave_function(&mut self, caller: Frame) -> Vec<Path> {
        let paths = self.global_paths().rev().take(3).collect();
        self.frame = caller;
        paths
    }

    /// The recent paths that another function can walk too.
    fn global_paths(&self) -> impl DoubleEndedIterator<Item = Path> {
        let paths = self.frame.paths.iter().filter(|path| self.globals.contains(&path.root));
        paths.map(|path| path.clone().without_values())
    }
}

impl Generator<'_> {
    fn add_root(&mut self, base: Base, access: Access) -> RootId {
        let module = &self.case.module;
        let pointer = match base {
            Base::Variable(var) => module.variables[var].pointer(),
            Base::Slot(var) => self.element_type(module.variables[var].pointer()),
            Base::Pointer(value) => pointer_type(value),
        };
        self.memory.roots.push(Root {
            base,
            pointer,
            access,
            scalars: self.scalars_in(pointer.pointee),
        })
    }

    pub fn add_global(&mut self, base: Base, access: Access) {
        let root = self.add_root(base, access);
        self.memory.globals.push(root);
    }

    /// Adds a root that lasts until the scope ends.
    pub fn add_local(&mut self, base: Base, access: Access) -> RootId {
        let root = self.add_root(base, access);
        self.memory.frame.locals.push(root);
        root
    }
}
