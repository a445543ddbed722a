//! Reading and writing variables, however they are declared.

use super::Tree;
use super::packed::Packed;
use crate::emit::source::tree::{Atomic, ExprId, Kind, Stmt, Storage};
use crate::ir::{AtomicOp, Mask, Op, Scalar, Swizzle, Type, VarId};

/// The longest array that is copied without a loop, when it cannot be assigned whole.
const UNROLLED: u32 = 4;

/// A variable, or part of one.
#[derive(Clone, Copy)]
pub enum Lvalue {
    Typed(ExprId),
    Packed(Packed),
}

impl Tree<'_> {
    pub fn place(&mut self, var: VarId) -> Lvalue {
        match self.program.storage[var] {
            Storage::Typed | Storage::Members => Lvalue::Typed(self.var(var)),
            _ => Lvalue::Packed(Packed::whole(var, self.program.module.variables[var].ty)),
        }
    }

    fn place_type(&self, place: Lvalue) -> Type {
        match place {
            Lvalue::Typed(expr) => self.at(expr).ty,
            Lvalue::Packed(packed) => packed.ty,
        }
    }

    pub fn element(&mut self, place: Lvalue, index: ExprId) -> Lvalue {
        match place {
            Lvalue::Typed(whole) => Lvalue::Typed(self.index(whole, index)),
            Lvalue::Packed(whole) => Lvalue::Packed(self.packed_element(whole, index)),
        }
    }

    pub fn member(&mut self, place: Lvalue, member: u32) -> Lvalue {
        let ty = self.program.module.types.member(self.place_type(place), member);
        let ty = ty.expect("a valid deref names a member");
        match place {
            Lvalue::Typed(whole) => Lvalue::Typed(self.expr(ty, Kind::Member(member), &[whole])),
            Lvalue::Packed(whole) => Lvalue::Packed(self.packed_member(whole, member, ty)),
        }
    }

    /// The same place with its indices evaluated now, so that it can be used repeatedly and after
    /// stores.
    fn pin(&mut self, place: Lvalue) -> Lvalue {
        match place {
            Lvalue::Typed(expr) => Lvalue::Typed(self.pin_indices(expr)),
            Lvalue::Packed(packed) => Lvalue::Packed(self.pin_packed(packed)),
        }
    }

    fn pin_indices(&mut self, place: ExprId) -> ExprId {
        let expr = self.at(place);
        let (ty, kind, mut operands) = (expr.ty, expr.kind.clone(), expr.operands.clone());
        let has_whole = matches!(kind, Kind::Index | Kind::Member(_) | Kind::Swizzle(_));
        for (index, operand) in operands.iter_mut().enumerate() {
            *operand = if has_whole && index == 0 {
                self.pin_indices(*operand)
            } else {
                self.share(*operand)
            };
        }
        self.expr(ty, kind, &operands)
    }

    pub fn load(&mut self, place: Lvalue) -> ExprId {
        match place {
            Lvalue::Typed(expr) => expr,
            Lvalue::Packed(packed) if packed.ty.is_aggregate() => {
                self.load_by_parts(place, packed.ty)
            }
            Lvalue::Packed(packed) => self.load_packed(packed),
        }
    }

    pub fn store(&mut self, place: Lvalue, value: ExprId, mask: Mask) {
        let place = match place {
            Lvalue::Typed(place) => place,
            Lvalue::Packed(packed) if packed.ty.is_aggregate() => {
                return self.store_by_parts(place, value);
            }
            Lvalue::Packed(packed) => return self.store_packed(packed, value, mask),
        };
        if mask == Mask::whole(self.at(place).ty) {
            self.assign(place, value);
        } else if self.language.assigns_swizzles || mask.0.is_power_of_two() {
            let [place, value] =
                [place, value].map(|v| self.swizzle(v, Swizzle::new(mask.lanes())));
            self.push(Stmt::Assign(place, value));
        } else {
            let whole = [self.pin_indices(place), self.share(value)];
            for lane in mask.lanes() {
                let [place, value] = whole.map(|vector| self.lane(vector, lane));
                self.push(Stmt::Assign(place, value));
            }
        }
    }

    fn assign(&mut self, place: ExprId, value: ExprId) {
        let stmt = match (&self.at(place).kind, &self.at(place).operands[..]) {
            (&Kind::Var(var), _) if self.program.storage[var] == Storage::Members => {
                let whole = [place, self.share(value)].map(Lvalue::Typed);
                for member in 0..self.program.module.types.parts(self.at(place).ty).count() {
                    let [to, from] = whole.map(|whole| self.member(whole, member as u32));
                    self.copy(to, from);
                }
                return;
            }
            (Kind::Index, &[vector, lane])
                if !self.language.assigns_indexed_lanes && self.at(vector).ty.shape().is_some() =>
            {
                let (vector, lane) =
                    (self.pin_indices(vector), self.cast(Op::Bitcast, lane, Scalar::U32));
                Stmt::Assign(vector, self.apply(Op::Insert, &[vector, lane, value]))
            }
            _ => Stmt::Assign(place, value),
        };
        self.push(stmt);
    }

    /// Copies a value, part by part if either side is packed. That is safe because two places of
    /// one type either coincide or do not overlap.
    pub fn copy(&mut self, to: Lvalue, from: Lvalue) {
        let ty = self.place_type(to);
        if matches!((to, from), (Lvalue::Typed(_), Lvalue::Typed(_))) || !ty.is_aggregate() {
            let value = self.load(from);
            return self.store(to, value, Mask::whole(ty));
        }
        let whole = [self.pin(to), self.pin(from)];
        let copy_element = |tree: &mut Self, index| {
            let [to, from] = whole.map(|place| tree.element(place, index));
            tree.copy(to, from);
        };
        match (ty, self.program.module.types.elements(ty)) {
            (Type::Struct(id), _) => {
                for member in 0..self.program.module.types.members(id).len() as u32 {
                    let [to, from] = whole.map(|place| self.member(place, member));
                    self.copy(to, from);
                }
            }
            (_, Some((element, length))) if length <= UNROLLED && !element.is_aggregate() => {
                for index in 0..length {
                    let index = self.uint(index);
                    copy_element(self, index);
                }
            }
            (_, elements) => self.repeat(elements.map_or(0, |(_, length)| length), copy_element),
        }
    }

    /// A `for` that counts from zero.
    fn repeat(&mut self, count: u32, body: impl FnOnce(&mut Self, ExprId)) {
        let (zero, count) = (self.uint(0), self.uint(count));
        self.open(0);
        let counter = self.mutable(self.depth(), zero);
        let init = self.close().pop().map(Box::new);
        let test = Some(self.op(Op::Ilt, Scalar::Bool, &[counter, count]));
        let step = vec![Stmt::Assign(counter, self.apply_number(Op::Iadd, counter, 1))];
        let body = self.scoped(|tree| body(tree, counter));
        self.push(Stmt::For { init, test, step, body });
    }

    /// Makes an atomic update, and gives the old value if that is `wanted`. The place may differ
    /// from the value in signedness.
    pub fn atomic(
        &mut self,
        op: AtomicOp,
        place: Lvalue,
        (value, comparand): (ExprId, Option<ExprId>),
        wanted: bool,
    ) -> Option<ExprId> {
        let mut place = match place {
            Lvalue::Typed(expr) => expr,
            Lvalue::Packed(packed) => self.word(packed),
        };
        let (scalar, stored) = (self.at(value).shape().scalar, self.at(place).shape().scalar);
        if matches!(op, AtomicOp::Min | AtomicOp::Max) && scalar != stored {
            let op = if op == AtomicOp::Min { Op::Imin } else { Op::Imax };
            let old = self.update_by_exchange(op, place, value);
            return wanted.then(|| self.cast(Op::Bitcast, old, scalar));
        }
        let mut value = self.cast(Op::Bitcast, value, stored);
        let mut comparand = comparand.map(|comparand| self.cast(Op::Bitcast, comparand, stored));
        if let Some(comparand) = &mut comparand {
            (place, value, *comparand) =
                (self.pin_indices(place), self.share(value), self.share(*comparand));
        }
        // HLSL's exchange must have somewhere to put the old value.
        let result = (wanted || op == AtomicOp::Exchange).then(|| {
            let local = self.declare(self.depth(), stored.into(), None);
            self.local(local)
        });
        self.push(Stmt::Atomic(Atomic { op, place, value, comparand, result }));
        result.filter(|_| wanted).map(|old| self.cast(Op::Bitcast, old, scalar))
    }

    /// Retries a compare-exchange until it stores `op` of what was there and `value`.
    fn update_by_exchange(&mut self, op: Op, place: ExprId, value: ExprId) -> ExprId {
        let (place, value) = (self.pin_indices(place), self.share(value));
        let (scalar, stored) = (self.at(value).shape().scalar, self.at(place).shape().scalar);
        let guess = self.splat(stored, 0);
        let seen = self.mutable(self.depth(), guess);
        let body = self.scoped(|tree| {
            let expected = tree.bind(seen);
            let old = tree.cast(Op::Bitcast, expected, scalar);
            let new = tree.apply(op, &[old, value]);
            let value = tree.cast(Op::Bitcast, new, stored);
            let (op, comparand) = (AtomicOp::CompareExchange, Some(expected));
            tree.push(Stmt::Atomic(Atomic { op, place, value, comparand, result: Some(seen) }));
            let done = tree.op(Op::Ieq, Scalar::Bool, &[seen, expected]);
            tree.push(Stmt::If(done, vec![Stmt::Break], Vec::new()));
        });
        self.push(Stmt::For { init: None, test: None, step: Vec::new(), body });
        seen
    }
}
