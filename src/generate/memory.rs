//! Loads, stores, copies, atomics, and the locals that they use.

use enumset::EnumSet;

use super::Generator;
use super::choices::when;
use super::interface::ORDER_FREE;
use super::place::{Access, Base, Goal, Path, Purpose, RootId, pointer_type};
use super::range::Range;
use super::swarm::Topic;
use crate::ir::{AtomicOp, InstKind, Mask, Mode, Op, Scalar, Src, Type, Value, VarId};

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
    /// Loads a value that is within the stored range.
    pub(super) fn load(&mut self, pointer: Value) -> Src {
        let ty = pointer_type(pointer);
        let value = self.fetch(ty.pointee, InstKind::Load { pointer: pointer.src() });
        self.facts_mut(value).uniform =
            matches!(ty.mode, Mode::Uniform | Mode::Ubo) && self.facts(pointer.src()).uniform;
        value
    }

    /// Loads a handle, or a value that may be poison or approximate.
    pub(super) fn private_load(&mut self, pointer: Value) -> Src {
        let load = InstKind::Load { pointer: pointer.src() };
        self.define(pointer_type(pointer).pointee, load, Range::WILD, false).src()
    }

    pub(super) fn load_path(&mut self, mut path: Path) -> Src {
        let pointer = self.access(&mut path, false);
        self.remember(path, false);
        self.load(pointer)
    }

    /// Loads a scalar or vector, with lanes of type `scalar` if some variable has those.
    pub(super) fn load_some(&mut self, scalar: Scalar) -> Option<Src> {
        let path = self.find_path(Purpose::Read, Goal::Lanes(scalar)).or_else(|| {
            let path = self.find_path(Purpose::Read, Goal::Value)?;
            let lanes = Goal::Lanes(path.ty.scalar()?);
            Some(self.descend(path, lanes))
        })?;
        Some(self.load_path(path))
    }

    pub(super) fn load_exactly(&mut self, ty: Type) -> Option<Src> {
        let mut path = self.find_path(Purpose::Read, Goal::Exactly(ty))?;
        let pointer = self.walk(&mut path);
        self.remember(path, false);
        Some(self.load(pointer))
    }

    /// Stores a value as it is.
    pub(super) fn store_whole(&mut self, pointer: Value, value: Src) {
        let mask = Mask::whole(pointer_type(pointer).pointee);
        self.effect(InstKind::Store { pointer: pointer.src(), value, mask });
    }

    /// Mostly all lanes of `ty`, and otherwise some.
    pub(super) fn any_mask(&mut self, ty: Type) -> Mask {
        let whole = Mask::whole(ty);
        match whole.0 > 1 && self.choose.percent(45) {
            true => Mask(self.choose.between(1, whole.0.into()) as u8),
            false => whole,
        }
    }

    pub(super) fn store_statement(&mut self) -> Option<()> {
        let path = self.find_path(Purpose::Write, Goal::Value)?;
        self.store_to(path);
        Some(())
    }

    pub(super) fn store_to(&mut self, mut path: Path) {
        let pointer = self.access(&mut path, true);
        let ty = pointer_type(pointer);
        // An update keeps what earlier stores left, which matters most in a result.
        let is_result = matches!(ty.mode.storage(), Mode::Ssbo | Mode::ShaderOut);
        let value = match ty.pointee.shape() {
            Some(_) if self.choose.percent(if is_result { 55 } else { 35 }) => {
                let old = self.load(pointer);
                self.updated(old)
            }
            _ if self.choose.percent(12) => self.literal(ty.pointee),
            _ => self.any_expression(ty.pointee),
        };
        let (value, mask) = (self.storable(value), self.any_mask(ty.pointee));
        self.effect(InstKind::Store { pointer: pointer.src(), value, mask });
        self.remember(path, true);
    }

    /// A new value for what held `old`: its lanes shuffled, or `old` combined with something.
    pub(super) fn updated(&mut self, old: Src) -> Src {
        let shape = self.shape(old);
        if shape.lanes > 1 && self.choose.percent(20) {
            return old.swizzled(self.swizzle(shape.lanes, shape.lanes));
        }
        let depth = self.choose.between(0, 2) as u8;
        let other = self.expression(shape, depth);
        self.combine(old, other)
    }

    /// An operation on two values of one shape, whose result depends on both.
    pub(super) fn combine(&mut self, a: Src, b: Src) -> Src {
        let shape = self.shape(a);
        if shape.scalar == Scalar::Bool {
            let flipped = self.same(Op::Not, &[a]);
            return self.same(Op::Select, &[b, flipped, a]);
        }
        let op = match shape.scalar.is_float() {
            true => self.choose.one_of(&[Op::Fadd, Op::Fsub]),
            false => self.choose.one_of(&[Op::Iadd, Op::Iadd, Op::Isub, Op::Ixor]),
        };
        self.guarded(op, shape.into(), &mut [a, b])
    }

    pub(super) fn copy_statement(&mut self) -> Option<()> {
        let to = self.find_path(Purpose::Write, Goal::Anything)?;
        self.copy_to(to)
    }

    fn copy_to(&mut self, to: Path) -> Option<()> {
        let whole = Goal::Exactly(to.ty);
        let from = self.find_path(Purpose::Read, whole)?;
        if from.root != to.root || !self.choose.percent(70) {
            self.copy(to, from);
            return Some(());
        }
        // Most copies within a variable would change nothing, so this one involves a new local.
        let var = self.local_variable(to.ty);
        let root = self.initialized_local(var);
        let other = self.path_into(root, whole);
        if self.choose.percent(50) {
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

    pub(super) fn atomic_path(&mut self) -> Option<Path> {
        let (first, second) =
            self.choose.one_of(&[(Scalar::U32, Scalar::I32), (Scalar::I32, Scalar::U32)]);
        self.find_path(Purpose::Atomic, Goal::Exactly(first.into()))
            .or_else(|| self.find_path(Purpose::Atomic, Goal::Exactly(second.into())))
    }

    pub(super) fn atomic_on(&mut self, mut path: Path) {
        let access = self.roots[path.root].access;
        // Signed and unsigned `min` do not commute, so a reduction takes no cast.
        let pointer = if access == Access::Write {
            self.access(&mut path, true)
        } else {
            self.walk(&mut path)
        };
        self.atomic(pointer, access);
        self.remember(path, true);
    }

    pub(super) fn atomic(&mut self, pointer: Value, access: Access) {
        let ty = pointer_type(pointer).pointee;
        let (op, value, comparand) = self.atomic_operands(ty, access);
        let kind = InstKind::Atomic { op, pointer: pointer.src(), value, comparand };
        self.finish_atomic(kind, ty, access);
    }

    pub(super) fn atomic_operands(
        &mut self,
        ty: Type,
        access: Access,
    ) -> (AtomicOp, Src, Option<Src>) {
        let op = match (access, self.choose.below(8)) {
            (Access::Reduce(op), _) => op,
            (_, 6) => AtomicOp::Exchange,
            (_, 7) => AtomicOp::CompareExchange,
            (_, index) => ORDER_FREE[index],
        };
        let value = self.expression(ty, 1);
        (op, value, (op == AtomicOp::CompareExchange).then(|| self.leaf(ty)))
    }

    /// Appends an atomic, mostly with a result where no other invocation could change that.
    pub(super) fn finish_atomic(&mut self, kind: InstKind, ty: Type, access: Access) {
        if access == Access::Write && self.choose.percent(70) {
            let old = self.fetch(ty, kind);
            self.leave_unused(old);
        } else {
            self.effect(kind);
        }
    }

    /// A run of accesses to one address, with a few to others among them.
    pub(super) fn access_run(&mut self) -> Option<()> {
        let wants_atomics = self.swarm.has(Topic::Atomics) && self.choose.percent(50);
        let atomic = wants_atomics.then(|| self.atomic_path()).flatten();
        let atomic = atomic.filter(|path| self.roots[path.root].access == Access::Write);
        let options = [
            (5, Touch::Store),
            (4, Touch::Load),
            (when(atomic.is_none(), 3), Touch::Part),
            (when(atomic.is_some(), 5), Touch::Atomic),
            (self.swarm.weight(Topic::Copies, 1), Touch::Copy),
            (4, Touch::Elsewhere),
        ];
        let mut path = atomic.or_else(|| self.find_path(Purpose::Write, Goal::Value))?;
        self.walk(&mut path);
        for _ in 0..self.choose.between(3, 4) {
            self.choose.next_record();
            match self.choose.weighted(&options) {
                Touch::Store => self.store_to(path.clone()),
                Touch::Load => {
                    let value = self.load_path(path.clone());
                    self.leave_unused(value);
                }
                Touch::Part => self.store_to_part(path.clone()),
                Touch::Atomic => self.atomic_on(path.clone()),
                Touch::Copy => self.copy_to(path.clone()).unwrap_or_default(),
                Touch::Elsewhere => self.interfere(),
            }
        }
        Some(())
    }

    /// Loads or stores the element that a loop's counter selects, in an array that it fits.
    /// Gives what it loaded.
    pub(super) fn visit_element(&mut self, counter: Src) -> Option<Src> {
        let range = self.range(counter);
        if !range.is_below(8) || self.scalar(counter).bits() != 32 {
            return None;
        }
        let (length, written) = (range.hi as u32 + 1, self.choose.percent(40));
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
        let value = self.load_path(element);
        self.leave_unused(value);
        Some(value)
    }

    /// Stores to an element of what `path` leads to, and then loads the whole.
    fn store_to_part(&mut self, path: Path) {
        let Some((_, count)) = self.case.module.types.elements(path.ty) else {
            return self.store_to(path);
        };
        let shape = self.index_shape();
        let index = match self.choose.percent(60) {
            true => self.dynamic_natural(shape, count),
            false => self.natural(shape, count),
        };
        let part = self.indexed_by(path.clone(), index);
        self.store_to(part);
        let whole = self.load_path(path);
        self.leave_unused(whole);
    }

    /// Declares a local that nothing else knows of yet.
    pub(super) fn local_variable(&mut self, ty: Type) -> VarId {
        let var = self.declare(Mode::FunctionTemp, ty);
        self.frame.function.locals.push(var);
        var
    }

    pub(super) fn fresh_local(&mut self, ty: Type) -> Value {
        let var = self.local_variable(ty);
        self.pointer_to(var)
    }

    pub(super) fn local_statement(&mut self) {
        let ty = self.variable_type(false);
        let var = self.local_variable(ty);
        let root = self.initialized_local(var);
        let path = self.path_into(root, Goal::Value);
        match ty.is_aggregate() {
            true => self.store_to(path),
            false => self.remember(path, true),
        }
    }

    pub(super) fn initialized_local(&mut self, var: VarId) -> RootId {
        self.give_first_value(var);
        self.add_local(Base::Variable(var), Access::Write)
    }

    /// Gives a local or global an initializer, which is free, or stores to all of it.
    pub(super) fn give_first_value(&mut self, var: VarId) {
        let ty = self.case.module.variables[var].ty;
        if self.choose.percent(if ty.is_aggregate() { 30 } else { 65 }) {
            let pointer = self.pointer_to(var);
            self.fill(pointer);
        } else {
            self.case.module.variables[var].initializer = Some(self.data_lanes(ty).into());
        }
    }

    /// Writes every lane behind a pointer.
    pub(super) fn fill(&mut self, pointer: Value) {
        let ty = pointer_type(pointer).pointee;
        if self.swarm.has(Topic::Copies)
            && self.choose.percent(if ty.is_aggregate() { 70 } else { 10 })
            && let Some(mut from) = self.find_path(Purpose::Read, Goal::Exactly(ty))
        {
            let source = self.walk(&mut from);
            return self.effect(InstKind::Copy { to: pointer.src(), from: source.src() });
        }
        match ty {
            Type::Array(id) => {
                for index in 0..self.case.module.types.array_parts(id).1 {
                    let element = self.constant_element(pointer, index);
                    self.fill(element);
                }
            }
            Type::Struct(id) => {
                for member in 0..self.case.module.types.members(id).len() as u32 {
                    let field = self.field(pointer, member);
                    self.fill(field);
                }
            }
            _ => {
                let value = match self.choose.percent(50) {
                    true => self.leaf(ty),
                    false => {
                        let lanes = self.data_lanes(ty);
                        self.constant(ty, lanes.into())
                    }
                };
                let value = self.storable(value);
                self.store_whole(pointer, value);
            }
        }
    }
}
