//! Loads, stores, copies and atomics.

use enumset::EnumSet;

use super::derefs::pointer_type;
use super::paths::{Goal, Path, Purpose};
use super::{Access, Base, ORDER_FREE};
use crate::generate::Generator;
use crate::generate::policy::weights::*;
use crate::generate::policy::{Topic, when};
use crate::generate::values::Range;
use crate::ir::{AtomicOp, InstKind, Mask, Mode, Scalar, Src, Type, Value};

/// One step in a run of accesses to the same address.
#[derive(Clone, Copy)]
enum Touch {
    Load,
    Store,
    /// A store to one lane or column.
    Part,
    Atomic,
    Copy,
    Elsewhere,
}

impl Generator<'_> {
    /// Loads a value that is within [`Self::stored_range`].
    pub fn load(&mut self, pointer: Value) -> Src {
        let ty = pointer_type(pointer);
        let value = self.fetch(ty.pointee, InstKind::Load { pointer: pointer.src() });
        self.facts_mut(value).uniform =
            matches!(ty.mode, Mode::Uniform | Mode::Ubo) && self.facts(pointer.src()).uniform;
        value
    }

    /// Loads a handle, or a value that may be poison or approximate. The result is hidden.
    pub fn hidden_load(&mut self, pointer: Value) -> Src {
        let load = InstKind::Load { pointer: pointer.src() };
        self.define(pointer_type(pointer).pointee, load, Range::UNKNOWN, false).src()
    }

    pub fn load_path(&mut self, mut path: Path) -> Src {
        let pointer = self.walk_and_cast(&mut path, false);
        self.remember(path, false);
        self.load(pointer)
    }

    /// Loads a value, and leaves it for a later expression to use.
    pub fn load_leftover(&mut self, path: Path) -> Src {
        let value = self.load_path(path);
        self.leave_over(value);
        value
    }

    /// Loads a scalar or vector, with lanes of type `scalar` if some variable has those.
    pub fn load_some(&mut self, scalar: Scalar) -> Option<Src> {
        let path = self.find_path(Purpose::Read, Goal::Lanes(scalar)).or_else(|| {
            let path = self.find_path(Purpose::Read, Goal::Value)?;
            let lanes = Goal::Lanes(path.ty.scalar()?);
            Some(self.descend(path, lanes))
        })?;
        Some(self.load_path(path))
    }

    pub fn load_exactly(&mut self, ty: Type) -> Option<Src> {
        let mut path = self.find_path(Purpose::Read, Goal::Exactly(ty))?;
        let pointer = self.walk(&mut path);
        self.remember(path, false);
        Some(self.load(pointer))
    }

    /// Stores all lanes of a value, with no guard.
    pub fn store_whole(&mut self, pointer: Value, value: Src) {
        let mask = Mask::whole(pointer_type(pointer).pointee);
        self.effect(InstKind::Store { pointer: pointer.src(), value, mask });
    }

    /// A write mask, which usually has all lanes of `ty`, and otherwise only some.
    pub fn any_mask(&mut self, ty: Type) -> Mask {
        let whole = Mask::whole(ty);
        if whole.0 > 1 && self.chance(PARTIAL_WRITE) {
            Mask(self.choose.between(1, whole.0.into()) as u8)
        } else {
            whole
        }
    }

    pub fn store_statement(&mut self) -> Option<()> {
        let path = self.find_path(Purpose::Write, Goal::Value)?;
        self.store_to(path);
        Some(())
    }

    pub fn store_to(&mut self, mut path: Path) {
        let pointer = self.walk_and_cast(&mut path, true);
        let ty = pointer_type(pointer);
        // A store that builds on the old value keeps the earlier stores alive.
        let is_result = matches!(ty.mode.storage(), Mode::Ssbo | Mode::ShaderOut);
        let value = match ty.pointee.shape() {
            Some(_) if self.chance(if is_result { UPDATE_RESULT } else { UPDATE_OTHER }) => {
                let old = self.load(pointer);
                self.updated(old)
            }
            _ if self.chance(STORE_LITERAL) => self.literal(ty.pointee),
            _ => self.any_expression(ty.pointee),
        };
        let (value, mask) = (self.storable(value), self.any_mask(ty.pointee));
        self.effect(InstKind::Store { pointer: pointer.src(), value, mask });
        self.remember(path, true);
    }

    pub fn copy_statement(&mut self) -> Option<()> {
        let to = self.find_path(Purpose::Write, Goal::Anything)?;
        self.copy_to(to)
    }

    fn copy_to(&mut self, to: Path) -> Option<()> {
        let whole = Goal::Exactly(to.ty);
        let from = self.find_path(Purpose::Read, whole)?;
        if from.root != to.root || !self.chance(AVOID_SELF_COPY) {
            self.copy(to, from);
            return Some(());
        }
        // Most copies within a variable would change nothing, so this one involves a new local.
        let root = self.new_local_root(to.ty);
        let other = self.path_into(root, whole);
        if self.choose.flip() {
            self.copy(to, other)
        } else {
            self.copy(other, from)
        }
        Some(())
    }

    fn copy(&mut self, mut to: Path, mut from: Path) {
        let (target, source) = (self.walk(&mut to), self.walk(&mut from));
        self.effect(InstKind::Copy { to: target.src(), from: source.src() });
        self.remember(from, false);
        self.remember(to, true);
    }

    pub fn atomic_path(&mut self) -> Option<Path> {
        let (first, second) =
            self.choose.one_of(&[(Scalar::U32, Scalar::I32), (Scalar::I32, Scalar::U32)]);
        self.find_path(Purpose::Atomic, Goal::Exactly(first.into()))
            .or_else(|| self.find_path(Purpose::Atomic, Goal::Exactly(second.into())))
    }

    pub fn atomic_on(&mut self, mut path: Path) {
        let access = self.memory.roots[path.root].access;
        // Signed and unsigned `min` do not commute, so a reduction takes no cast.
        let pointer = if access == Access::Write {
            self.walk_and_cast(&mut path, true)
        } else {
            self.walk(&mut path)
        };
        self.atomic(pointer, access);
        self.remember(path, true);
    }

    pub fn atomic(&mut self, pointer: Value, access: Access) {
        let ty = pointer_type(pointer).pointee;
        let (op, value, comparand) = self.atomic_operands(ty, access);
        let kind = InstKind::Atomic { op, pointer: pointer.src(), value, comparand };
        self.finish_atomic(kind, ty, access);
    }

    pub fn atomic_operands(&mut self, ty: Type, access: Access) -> (AtomicOp, Src, Option<Src>) {
        let op = match (access, self.choose.below(8)) {
            (Access::Reduce(op), _) => op,
            (_, 6) => AtomicOp::Exchange,
            (_, 7) => AtomicOp::CompareExchange,
            (_, index) => ORDER_FREE[index],
        };
        let value = self.expression(ty, 1);
        (op, value, (op == AtomicOp::CompareExchange).then(|| self.leaf(ty)))
    }

    /// Appends an atomic. Its result is usually used if this invocation owns the memory, and never
    /// otherwise, since the result would depend on the order of invocations.
    pub fn finish_atomic(&mut self, kind: InstKind, ty: Type, access: Access) {
        if access == Access::Write && self.chance(ATOMIC_RESULT) {
            let old = self.fetch(ty, kind);
            self.leave_over(old);
        } else {
            self.effect(kind);
        }
    }

    /// Appends several accesses to one address, mixed with statements that may access other memory.
    pub fn access_run(&mut self) -> Option<()> {
        let wants_atomics = self.policy.has(Topic::Atomics) && self.choose.flip();
        let atomic = wants_atomics.then(|| self.atomic_path()).flatten();
        let atomic = atomic.filter(|path| self.memory.roots[path.root].access == Access::Write);
        let options = [
            (5, Touch::Store),
            (4, Touch::Load),
            (when(atomic.is_none(), 3), Touch::Part),
            (when(atomic.is_some(), 5), Touch::Atomic),
            (self.policy.weight(Topic::Copies, 1), Touch::Copy),
            (4, Touch::Elsewhere),
        ];
        let mut path = atomic.or_else(|| self.find_path(Purpose::Write, Goal::Value))?;
        self.walk(&mut path);
        for _ in 0..self.choose.between(3, 4) {
            self.choose.next_record();
            match self.choose.weighted(&options) {
                Touch::Store => self.store_to(path.clone()),
                Touch::Load => _ = self.load_leftover(path.clone()),
                Touch::Part => self.store_to_part(path.clone()),
                Touch::Atomic => self.atomic_on(path.clone()),
                Touch::Copy => self.copy_to(path.clone()).unwrap_or_default(),
                Touch::Elsewhere => self.interfere(),
            }
        }
        Some(())
    }

    /// Loads or stores the element that a loop's counter selects, in an array that is long enough
    /// for every value of the counter. Gives the loaded value, if there is one.
    pub fn visit_element(&mut self, counter: Src) -> Option<Src> {
        let range = self.range(counter);
        if !range.is_below(8) || self.scalar(counter).bits() != 32 {
            return None;
        }
        let (length, written) = (range.hi as u32 + 1, self.chance(WRITE_ELEMENT));
        let purpose = if written { Purpose::Write } else { Purpose::Read };
        let array = self.find_path(purpose, Goal::Indexed(length)).unwrap_or_else(|| {
            let element = self.any_shape(EnumSet::all()).into();
            let ty = self.case.module.types.array(element, length);
            let var = self.local_variable(ty);
            self.case.module.variables[var].initializer = Some(self.data_lanes(ty).into());
            let root = self.add_local(Base::Variable(var), Access::Write);
            self.path_into(root, Goal::Exactly(ty))
        });
        let element = self.indexed_by(array, counter);
        if written {
            self.store_to(element);
            return None;
        }
        Some(self.load_leftover(element))
    }

    /// Stores to an element of what `path` leads to, and then loads the whole.
    fn store_to_part(&mut self, path: Path) {
        let Some((_, count)) = self.case.module.types.elements(path.ty) else {
            return self.store_to(path);
        };
        let shape = self.index_shape();
        let index = if self.chance(DYNAMIC_PART) {
            self.computed_below(shape, count)
        } else {
            self.number_below(shape, count)
        };
        let part = self.indexed_by(path.clone(), index);
        self.store_to(part);
        self.load_leftover(path);
    }

    pub fn atomic_statement(&mut self) -> Option<()> {
        let path = self.atomic_path()?;
        self.atomic_on(path);
        Some(())
    }
}
