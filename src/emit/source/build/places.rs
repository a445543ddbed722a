//! Reading and writing variables, however they are declared.

use super::Tree;
use super::packed::Packed;
use crate::emit::source::tree::{Atomic, ExprId, Kind, Stmt, Storage};
use crate::ir::{AtomicOp, Mask, Op, Scalar, Swizzle, Type, VarId};

/// The longest array that is copied without a loop, when it cannot be assigned whole.
const UNROLLED: u32 = 4;

/// A variable, or part of one.
#[derive(Clone, Copy)]
pub enum Place {
    Typed(ExprId),
    Packed(Packed),
}

impl Tree<'_> {
    pub fn place(&mut self, var: VarId) -> Place {
        match self.program.storage[var] {
            Storage::Typed => Place::Typed(self.var(var)),
            _ => Place::Packed(Packed::whole(var, self.program.module.variables[var].ty)),
        }
    }

    fn place_type(&self, place: Place) -> Type {
        match place {
            Place::Typed(expr) => self.at(expr).ty,
            Place::Packed(packed) => packed.ty,
        }
    }

    pub fn element(&mut self, place: Place, index: ExprId) -> Place {
        match place {
            Place::Typed(whole) => Place::Typed(self.index(whole, index)),
            Place::Packed(whole) => Place::Packed(self.packed_element(whole, index)),
        }
    }

    pub fn member(&mut self, place: Place, member: u32) -> Place {
        let ty = self.program.module.types.member(self.place_type(place), member);
        let ty = ty.expect("a valid deref names a member");
        match place {
            Place::Typed(whole) => Place::Typed(self.expr(ty, Kind::Member(member), &[whole])),
            Place::Packed(whole) => Place::Packed(self.packed_member(whole, member, ty)),
        }
    }

    /// The same place, with indices that are fit to be written many times and after stores.
    fn pin(&mut self, place: Place) -> Place {
        match place {
            Place::Typed(expr) => Place::Typed(self.pin_indices(expr)),
            Place::Packed(packed) => Place::Packed(self.pin_packed(packed)),
        }
    }

    fn pin_indices(&mut self, place: ExprId) -> ExprId {
        let expr = self.at(place);
        let (ty, kind, mut operands) = (expr.ty, expr.kind.clone(), expr.operands.clone());
        let has_whole = matches!(kind, Kind::Index | Kind::Member(_) | Kind::Swizzle(_));
        for (index, operand) in operands.iter_mut().enumerate() {
            *operand = match has_whole && index == 0 {
                true => self.pin_indices(*operand),
                false => self.share(*operand),
            };
        }
        self.expr(ty, kind, &operands)
    }

    pub fn load(&mut self, place: Place) -> ExprId {
        match place {
            Place::Typed(expr) => expr,
            Place::Packed(packed) => self.load_packed(packed),
        }
    }

    pub fn store(&mut self, place: Place, value: ExprId, mask: Mask) {
        let place = match place {
            Place::Typed(place) => place,
            Place::Packed(packed) => return self.store_packed(packed, value, mask),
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

    /// Places of one type are the same or apart, so a copy may go part by part.
    pub fn copy(&mut self, to: Place, from: Place) {
        let ty = self.place_type(to);
        if matches!((to, from), (Place::Typed(_), Place::Typed(_))) || !ty.is_aggregate() {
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
        place: Place,
        (value, comparand): (ExprId, Option<ExprId>),
        wanted: bool,
    ) -> Option<ExprId> {
        let mut place = match place {
            Place::Typed(expr) => expr,
            Place::Packed(packed) => self.word(packed),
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
