//! Making results depend on everything that was computed.
//!
//! Expressions prefer values and addresses that nothing has read yet. What is left when its scope
//! ends is added to a checksum output.

use smallvec::SmallVec;

use super::place::{Access, Goal, Path, RootId};
use super::{Context, Generator};
use crate::ir::{InstKind, Mask, Mode, Op, Scalar, Src, Swizzle, Type, Value};

/// How many values, and how many written addresses, may wait for a use.
const MOST_WAITING: usize = 5;

impl Generator<'_> {
    /// A `u32` scalar or vector that changes whenever `src` does, or nearly.
    fn digest(&mut self, src: Src) -> Src {
        let shape = match self.type_of(src) {
            Type::Matrix(matrix) => {
                let index = self.natural(Scalar::U32.by(1), matrix.columns.into());
                let column = self.op(Op::Column, matrix.column, &[src, index]);
                return self.digest(column);
            }
            _ => self.shape(src),
        };
        let word = match shape.scalar {
            Scalar::F32 => {
                return self.guarded(Op::Bitcast, Scalar::U32.by(shape.lanes).into(), &mut [src]);
            }
            Scalar::F64 if self.profile.has_scalar(Scalar::U64) => {
                let bits =
                    self.guarded(Op::Bitcast, Scalar::U64.by(shape.lanes).into(), &mut [src]);
                return self.digest(bits);
            }
            Scalar::F16 | Scalar::F64 => {
                let single = self.convert(src, Scalar::F32);
                return self.digest(single);
            }
            Scalar::I64 | Scalar::U64 => {
                // 31, so that equal halves, as those of -1, do not cancel.
                let distance = self.int(Scalar::U32.by(shape.lanes), 31);
                let high = self.op(Op::Ishr, shape, &[src, distance]);
                self.same(Op::Iadd, &[src, high])
            }
            _ => src,
        };
        self.convert(word, Scalar::U32)
    }

    /// Adds values to the checksum, which has four lanes.
    pub(super) fn observe(&mut self, values: &[Src]) {
        let mut scalar = None;
        let mut vector = None;
        for &value in values {
            let digest = self.digest(value);
            let (sum, digest) = match self.shape(digest).lanes {
                1 => (&mut scalar, digest),
                lanes => (&mut vector, digest.swizzled(Swizzle::new((0..4).map(|at| at % lanes)))),
            };
            *sum = Some(sum.map_or(digest, |sum| self.combine(sum, digest)));
        }
        for digest in [scalar, vector].into_iter().flatten() {
            self.add_to_checksum(digest);
        }
    }

    fn add_to_checksum(&mut self, digest: Src) {
        let ty = Scalar::U32.by(4).into();
        let var = self.checksum.unwrap_or_else(|| self.declare(Mode::ShaderOut, ty));
        self.checksum = Some(var);
        let mut pointer = self.pointer_to(var);
        if self.shape(digest).lanes == 1 {
            let lane = self.choose.between(0, 3);
            pointer = self.constant_element(pointer, lane);
        }
        let shape = self.shape(digest);
        let mut sum = self.private_load(pointer);
        if self.context.repeats > 1 && self.choose.percent(50) {
            // Otherwise iterations could swap their values unseen.
            let factor = self.int(shape, 3);
            sum = self.private_op(Op::Imul, shape, &[sum, factor]);
        }
        let value = self.private_op(Op::Iadd, shape, &[sum, digest]);
        self.effect(InstKind::Store { pointer: pointer.src(), value, mask: Mask::whole(shape) });
    }

    /// Reads a written address, or a part of it, and leaves the value to be used.
    fn read_back(&mut self, mut path: Path) {
        path = self.descend(path, Goal::Value);
        let context = Context { dynamic_indices: 15, ..self.context };
        let value = self.within(context, |this| this.load_path(path));
        self.leave_unused(value);
    }

    fn read_back_all(&mut self, ends: impl Fn(RootId) -> bool) {
        let ending = self.frame.paths.iter_mut().filter(|path| path.unread && ends(path.root));
        let ending = ending.map(|path| {
            path.unread = false;
            path.clone()
        });
        for path in ending.collect::<SmallVec<[Path; 4]>>() {
            self.read_back(path);
        }
    }

    /// Reads what was written to the variables and registers that end with this scope.
    pub(super) fn read_back_scope(&mut self) {
        let scope = self.frame.scope();
        let ending: SmallVec<[RootId; 8]> = self.frame.locals[scope.locals..].into();
        self.read_back_all(|root| ending.contains(&root));
        for index in (scope.registers..self.frame.registers.len()).rev().take(3) {
            let value = self.read_register(self.frame.registers[index]);
            self.leave_unused(value);
        }
    }

    /// Reads what was written to any variable, since the program is about to end.
    pub(super) fn read_back_everything(&mut self) {
        self.read_back_all(|_| true);
        for root in self.globals.clone() {
            let reduced = matches!(self.roots[root].access, Access::Reduce(_));
            if reduced && self.roots[root].pointer.mode == Mode::Shared && self.is_converged() {
                self.exchange(root);
            }
        }
    }

    /// Takes the values of this scope that nothing has used.
    pub(super) fn take_leftovers(&mut self) -> SmallVec<[Src; 8]> {
        let first = self.frame.scope().first_value;
        self.frame.unused.extract_if(.., |value| value.id >= first).map(Value::src).collect()
    }

    pub(super) fn observe_leftovers(&mut self) {
        let leftovers = self.take_leftovers();
        self.observe(&leftovers);
    }

    /// Keeps the lists of waiting values and addresses short.
    pub(super) fn observe_backlog(&mut self) {
        let unread = self.frame.paths.iter().filter(|path| path.unread).count();
        if unread > MOST_WAITING
            && let Some(oldest) = self.frame.paths.iter().position(|path| path.unread)
        {
            let path = self.frame.paths.remove(oldest);
            self.read_back(path);
        }
        if self.frame.unused.len() > MOST_WAITING && !self.context.pure {
            self.observe_leftovers();
        }
    }
}
