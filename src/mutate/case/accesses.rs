//! Mutations that read and write memory. They keep to places that the case already uses, or to
//! their neighbours, since it takes two accesses to one place to mislead an optimizer.

use strum::VariantArray;

use super::mutant::Mutant;
use super::variables::{SUPPLIED, TEMPORARY};
use crate::choose::Choose;
use crate::ir::edit::Point;
use crate::ir::{
    Address, AtomicOp, Barrier, Deref, ImageAccess, ImageOp, Inst, InstKind, Mask, Mode, Pointer,
    Scalar, Shape, Src, Temp, TempRef, Type, Value, ValueType, Variable,
};

/// Adds an access, of any kind, near to one that is there and to about the same place.
pub fn add_access(mutant: &mut Mutant) -> Option<()> {
    let is_access = |inst: &Inst| {
        let description = inst.kind.describe();
        description.reads.or(description.writes).is_some() && inst.kind.any_src(|_| true)
            || inst.kind.temp().is_some()
    };
    let (near, id) = mutant.instruction(is_access)?;
    let mut at = mutant.point_near(near)?;
    let result = match mutant.function(near).insts[id].kind {
        InstKind::Image(access) => mutant.access_image(&mut at, access)?,
        InstKind::ReadTemp(temp) | InstKind::WriteTemp { to: temp, .. } => {
            mutant.access_temp(&mut at, temp)?
        }
        _ => {
            let operand = mutant.operand_of(near, id, |ty| ty.pointer().is_some())?;
            let pointer = mutant.related(&mut at, mutant.defs(near).value(operand.src))?;
            mutant.access(&mut at, pointer)?
        }
    };
    if let Some(result) = result {
        mutant.observe(&mut at, result)?;
    }
    mutant.repair(at);
    Some(())
}

/// Declares a variable or temp register, and accesses it a few times.
pub fn add_storage(mutant: &mut Mutant) -> Option<()> {
    let mut at = mutant.point()?;
    let (ty, mut results) = (mutant.ty(at)?, Vec::new());
    if let Some(shape) = ty.shape().filter(|_| mutant.one_in(4)) {
        let temp = mutant.temp(at, shape);
        for offset in 0..mutant.function(at).temps[temp.temp].length.unwrap_or(1) {
            let (to, value) = (TempRef { offset, ..temp }, mutant.value(&mut at, ty.into())?);
            mutant.add(&mut at, None, InstKind::WriteTemp { to, value, mask: Mask::whole(ty) });
        }
        for _ in 0..2 + mutant.below(2) {
            results.extend(mutant.access_temp(&mut at, temp)?);
        }
    } else {
        let mode = *mutant.pick(TEMPORARY.iter().chain(&TEMPORARY[..2]).chain([&Mode::Ssbo]))?;
        let ty = mutant.holder(ty);
        let whole = mutant.variable(&mut at, mode, ty, None);
        if mode == Mode::Shared {
            let value = mutant.literal(&mut at, ty)?;
            mutant.build(&mut at, |builder| builder.store(whole, value));
        }
        let mut pointer = whole;
        for _ in 0..1 + mutant.below(3) {
            pointer = mutant.related(&mut at, pointer)?;
            results.extend(mutant.access(&mut at, pointer)?);
        }
        results.push(mutant.build(&mut at, |builder| builder.load(pointer)));
    }
    for result in results {
        mutant.observe(&mut at, result)?;
    }
    mutant.repair(at);
    Some(())
}

/// Adds a literal to an output. That shows how often control came to a place, whatever else the
/// code there does.
pub fn add_marker(mutant: &mut Mutant) -> Option<()> {
    for _ in 0..1 + mutant.below(3) {
        let near = mutant.point()?;
        let (mut at, number) = (mutant.point_near(near)?, 1 + mutant.below(255) as u32);
        let literal = mutant.build(&mut at, |builder| builder.index(number));
        mutant.mix_into_output(&mut at, literal).or_else(|| mutant.output(&mut at, literal))?;
    }
    Some(())
}

pub fn add_barrier(mutant: &mut Mutant) -> Option<()> {
    let (mut at, barrier) = (mutant.point()?, *mutant.pick(Barrier::VARIANTS)?);
    mutant.build(&mut at, |builder| builder.effect(InstKind::Barrier(barrier)));
    Some(())
}

/// Makes an operand come from a new variable or temp register, or from a part of one. That is either
/// written beforehand, or holds from the start the value that the operand first had.
pub fn through_memory(mutant: &mut Mutant) -> Option<()> {
    let mut operand = mutant.operand(|ty| ty.data().is_some())?;
    let (at, src, ty) = (&mut operand.at, operand.src, operand.ty.data()?);
    let mut write = InstKind::Undef;
    let loaded = match ty.shape().filter(|_| mutant.one_in(5)) {
        Some(shape) => {
            let to = mutant.temp(*at, shape);
            write = InstKind::WriteTemp { to, value: src, mask: Mask::whole(ty) };
            mutant.build(at, |builder| builder.value(ty, InstKind::ReadTemp(to)))
        }
        None => {
            let known = mutant.first_lanes(*at, src).filter(|_| ty.scalar().is_some());
            let modes = TEMPORARY.iter().chain(&TEMPORARY[..2]).chain(&SUPPLIED);
            let mode = if known.is_some() { *mutant.pick(modes)? } else { Mode::FunctionTemp };
            let whole = if ty.is_handle() || ty.is_address() { ty } else { mutant.holder(ty) };
            let variable = mutant.variable(at, mode, whole, known.as_deref());
            let pointer = mutant.descend(at, variable, ty)?;
            if known.is_none()
                || mode == Mode::Shared
                || (!mode.is_read_only() && !mutant.one_in(3))
            {
                write =
                    InstKind::Store { pointer: pointer.src(), value: src, mask: Mask::whole(ty) };
            }
            mutant.build(at, |builder| builder.load(pointer))
        }
    };
    mutant.set_operand(operand, loaded.src());
    if write != InstKind::Undef {
        // The write comes just before the read, or as early as it can, so that other code is between.
        let definition = mutant.defs(operand.at).inst(src.value);
        let mut place = match mutant.one_in(2) {
            true => mutant.after(operand.at.function, definition)?,
            false => Point { position: operand.at.position - 1, ..operand.at },
        };
        mutant.build(&mut place, |builder| builder.effect(write));
    }
    mutant.repair(operand.at);
    Some(())
}

/// Replaces a pointer by a cast of it, or by the target of its address.
pub fn through_address(mutant: &mut Mutant) -> Option<()> {
    let mut operand = mutant.operand(|ty| ty.pointer().is_some())?;
    let (pointer, ty) = (operand.src, operand.ty.pointer()?);
    let (address, is_cast) = (mutant.case.module.types.address(ty), mutant.one_in(3));
    let new = mutant.build(&mut operand.at, |builder| {
        if is_cast {
            return builder.value(ty, InstKind::Deref(Deref::Cast { parent: pointer }));
        }
        let address = builder.value(address, InstKind::Address(Address::Of { pointer })).src();
        builder.value(ty, InstKind::Address(Address::Target { address }))
    });
    mutant.set_operand(operand, new.src());
    Some(())
}

impl Mutant<'_, '_> {
    /// The same pointer, or one that goes some steps towards its variable and then some steps away.
    fn related(&mut self, at: &mut Point, mut pointer: Value) -> Option<Value> {
        let defs = self.defs(*at);
        for _ in 0..[0, 0, 1, 1, 2][self.below(5)] {
            let parent = defs.deref(self.function(*at), pointer.id).and_then(Deref::parent);
            pointer = parent.map_or(pointer, |parent| defs.value(parent));
        }
        loop {
            let ty = pointer.ty.pointer()?.pointee;
            let goes_on = self.one_in(4) != ty.is_aggregate();
            match goes_on.then(|| self.step(at, pointer, |_| true)).flatten() {
                Some(part) => pointer = part,
                None => return Some(pointer),
            }
        }
    }

    /// A pointer to some part, of a type that is `wanted`, of what a pointer points at.
    fn step(
        &mut self,
        at: &mut Point,
        parent: Value,
        wanted: impl Fn(Type) -> bool,
    ) -> Option<Value> {
        let ty = parent.ty.pointer()?.pointee;
        let parts = Vec::from_iter(self.case.module.types.parts(ty).filter(|part| wanted(part.ty)));
        let (length, part) = (parts.len() as u64, self.pick(parts)?);
        if !matches!(ty, Type::Struct(_))
            && self.one_in(2)
            && let Some(index) = self.index(at, length)
        {
            return Some(self.build(at, |builder| builder.element(parent, index, part.ty)));
        }
        Some(self.build(at, |builder| builder.part(parent, part)))
    }

    /// An index that is no literal and is below `length`, or now and then one that is out of range.
    pub(super) fn index(&mut self, at: &mut Point, length: u64) -> Option<Src> {
        if self.one_in(12) {
            let literal = self.build(at, |builder| builder.index(length as u32)).src();
            return Some(if self.one_in(2) {
                literal
            } else {
                self.input(at, Scalar::U32.into(), Some(&[length]))
            });
        }
        for _ in 0..2 {
            if let Some(index) = self.existing(*at, Scalar::U32.into())
                && self.defs(*at).constant(self.function(*at), index).is_none()
                && self.first_lanes(*at, index).is_some_and(|first| first[0] < length)
            {
                return Some(index);
            }
        }
        let lanes = [(); 2].map(|()| self.below(length as usize) as u64);
        Some(self.input(at, Scalar::U32.by(2).into(), Some(&lanes)).lane(0))
    }

    /// Declares a temp register, which may be an array, and gives one of its elements.
    fn temp(&mut self, at: Point, shape: Shape) -> TempRef {
        let length = Some(self.below(4) as u32).filter(|&length| length > 1);
        let temp = self.function(at).temps.push(Temp { shape, length });
        TempRef { temp, offset: self.below(length.unwrap_or(1) as usize) as u32, relative: None }
    }

    /// Follows a pointer to some part of type `ty`.
    fn descend(&mut self, at: &mut Point, mut pointer: Value, ty: Type) -> Option<Value> {
        while pointer.ty.pointer()?.pointee != ty {
            let types = self.case.module.types.clone();
            pointer = self.step(at, pointer, |part| types.holds(part, ty))?;
        }
        Some(pointer)
    }

    /// A pointer of the given type, into a variable that is there or into a new one.
    pub(super) fn place(
        &mut self,
        at: &mut Point,
        Pointer { mode, pointee }: Pointer,
    ) -> Option<Value> {
        let module = &self.case.module;
        let visible = module.listed().chain(module.functions[at.function].variables());
        let suits = |&var: &_| {
            let Variable { mode: its_mode, ty, .. } = module.variables[var];
            its_mode == mode && module.types.holds(ty, pointee)
        };
        let found = Vec::from_iter(visible.filter(suits));
        let is_declarable = TEMPORARY.contains(&mode) || SUPPLIED.contains(&mode);
        let root = match self.pick(found).filter(|_| !is_declarable || !self.one_in(4)) {
            Some(var) => self.pointer_to(at, var),
            None if is_declarable && !pointee.is_handle() => self.variable(at, mode, pointee, None),
            None => return None,
        };
        self.descend(at, root, pointee)
    }

    /// Loads a sampler or image from a uniform.
    pub(super) fn handle(&mut self, at: &mut Point, ty: Type) -> Option<Src> {
        let pointer = self.place(at, Pointer { mode: Mode::Uniform, pointee: ty })?;
        Some(self.build(at, |builder| builder.load(pointer)).src())
    }

    /// Inserts a load, store, copy or atomic, and gives its result if it has one.
    fn access(&mut self, at: &mut Point, pointer: Value) -> Option<Option<Value>> {
        let Pointer { mode, pointee } = pointer.ty.pointer()?;
        let (is_writable, pointer) = (!mode.is_read_only(), pointer.src());
        let is_word = [Scalar::I32.into(), Scalar::U32.into()].contains(&pointee);
        let (kind, has_result) = match self.below(10) {
            0..=2 if is_writable => {
                let mask = if self.one_in(2) { self.mask(pointee) } else { Mask::whole(pointee) };
                let depth = self.below(2);
                (
                    InstKind::Store {
                        pointer,
                        value: self.expression(at, pointee, depth, None)?,
                        mask,
                    },
                    false,
                )
            }
            3 | 4 => {
                let mode = *self.pick(TEMPORARY[..2].iter().chain([&mode]))?;
                let other = self.place(at, Pointer { mode, pointee })?.src();
                let writes = is_writable && self.one_in(2);
                let (to, from) = if writes { (pointer, other) } else { (other, pointer) };
                (InstKind::Copy { to, from }, false)
            }
            5 | 6 if is_word && matches!(mode.storage(), Mode::Ssbo | Mode::Shared) => {
                let (op, value, comparand) = self.update(at, pointee)?;
                (InstKind::Atomic { op, pointer, value, comparand }, self.one_in(2))
            }
            _ => (InstKind::Load { pointer }, true),
        };
        Some(self.add(at, has_result.then_some(pointee), kind))
    }

    fn access_temp(&mut self, at: &mut Point, mut to: TempRef) -> Option<Option<Value>> {
        let Temp { shape, length } = self.function(*at).temps[to.temp];
        if let Some(length) = length.filter(|_| self.one_in(2)) {
            to.offset = self.below(length as usize) as u32;
            to.relative =
                if self.one_in(2) { self.index(at, (length - to.offset).into()) } else { None };
        }
        if self.one_in(2) {
            return Some(self.add(at, Some(shape.into()), InstKind::ReadTemp(to)));
        }
        let (value, mask) = (self.value(at, shape.into())?, self.mask(shape.into()));
        Some(self.add(at, None, InstKind::WriteTemp { to, value, mask }))
    }

    fn access_image(&mut self, at: &mut Point, access: ImageAccess) -> Option<Option<Value>> {
        let (ImageOp::Load { coord }
        | ImageOp::Store { coord, .. }
        | ImageOp::Atomic { coord, .. }) = access.op
        else {
            return None;
        };
        let ValueType::Data(Type::Image(image)) = self.defs(*at).src_type(access.image) else {
            return None;
        };
        let (word, texel) = (Type::from(image.scalar), Type::from(image.scalar.by(4)));
        let (op, result) = match self.below(3) {
            0 => (ImageOp::Load { coord }, Some(texel)),
            1 => (ImageOp::Store { coord, texel: self.value(at, texel.into())? }, None),
            _ => {
                let (op, value, comparand) = self.update(at, word)?;
                (ImageOp::Atomic { op, coord, value, comparand }, self.one_in(2).then_some(word))
            }
        };
        Some(self.add(at, result, InstKind::Image(ImageAccess { op, ..access })))
    }

    /// The operation of an atomic, its operand, and its comparand if it needs one.
    fn update(&mut self, at: &mut Point, ty: Type) -> Option<(AtomicOp, Src, Option<Src>)> {
        let (op, value) = (*self.pick(AtomicOp::VARIANTS)?, self.value(at, ty.into())?);
        let comparand = (op == AtomicOp::CompareExchange).then(|| self.value(at, ty.into()));
        Some((op, value, comparand.flatten()))
    }

    /// Inserts an instruction, and gives its result if it is to have one.
    pub(super) fn add(
        &mut self,
        at: &mut Point,
        result: Option<Type>,
        kind: InstKind,
    ) -> Option<Value> {
        let dest = result.map(|ty| self.function(*at).new_value(ty));
        self.build(at, |builder| builder.insert(dest, kind));
        dest
    }
}
