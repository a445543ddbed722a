//! Variables that are written once and read once, which passes forward, graft and delete.

use super::choices::when;
use super::place::Access;
use super::swarm::Topic;
use super::{Context, Generator};
use crate::ir::{InstKind, List, Mode, Op, Scalar, Src, Type, Value};

#[derive(Clone, Copy)]
enum Interference {
    Store,
    Copy,
    Atomic,
    Register,
    Call,
    Barrier,
    Image,
}

impl Generator<'_> {
    /// A pointer to a new variable that no other invocation touches here.
    fn fresh_variable(&mut self, ty: Type) -> Value {
        let alone = self.context.alone || self.case.invocations() == 1;
        let shares = self.swarm.has(Topic::Shared) && (alone || self.group_size() == 1);
        let result = self.has_room_for_result() && self.suits_output(ty);
        // A driver's shared memory is finite, and a large program must not fill it.
        let shares = shares && self.case.module.list(List::Shared).len() < 32;
        match self.choose.weighted(&[
            (10, Mode::FunctionTemp),
            (2, Mode::ShaderTemp),
            (when(result, 2), Mode::ShaderOut),
            (when(shares, if self.context.alone { 24 } else { 6 }), Mode::Shared),
            (when(result && alone && self.is_compute(), 16), Mode::Ssbo),
        ]) {
            Mode::FunctionTemp => self.fresh_local(ty),
            mode => {
                let var = self.declare(mode, ty);
                self.pointer_to(var)
            }
        }
    }

    /// Stores a value in a new variable, and then may change what the value was made from.
    pub(super) fn store_in_temporary(&mut self, value: Src) -> Value {
        let pointer = self.fresh_variable(self.type_of(value));
        self.store_whole(pointer, value);
        for _ in 0..self.choose.weighted(&[(5, 0), (4, 1), (1, 2)]) {
            self.interfere();
        }
        pointer
    }

    /// The same value, by way of a temporary.
    pub(super) fn through_temporary(&mut self, value: Src) -> Src {
        let pointer = self.store_in_temporary(value);
        let loaded = self.load(pointer);
        self.assume(loaded, self.range(value))
    }

    /// The same value, now and then by way of a temporary.
    pub(super) fn maybe_through_temporary(&mut self, value: Src) -> Src {
        let allowed = !self.context.pure && !self.context.only_uniform;
        match allowed && self.choose.percent(self.swarm.weight(Topic::Temporaries, 12)) {
            true => self.through_temporary(value),
            false => value,
        }
    }

    /// A temporary that a load, an atomic or a copy reads.
    pub(super) fn temporary_statement(&mut self) {
        let shares = self.swarm.has(Topic::Shared) || self.swarm.has(Topic::Buffers);
        if self.is_compute() && shares && !self.context.alone && self.choose.percent(25) {
            // One invocation may use a whole buffer or shared variable as it would a local.
            let invocation = self.invocation();
            let first = self.compare_with(Op::Ieq, invocation, 0);
            return self.only_if(first, |this| {
                this.within(Context { alone: true, ..this.context }, Self::use_temporary);
            });
        }
        self.use_temporary();
    }

    fn use_temporary(&mut self) {
        let atomic = self.swarm.has(Topic::Atomics) && self.choose.percent(40);
        let ty = if atomic {
            self.any_scalar(Scalar::U32 | Scalar::I32).into()
        } else {
            self.value_type()
        };
        let value = self.any_expression(ty);
        let mut pointer = self.store_in_temporary(value);
        if atomic
            && pointer.ty.pointer().is_some_and(|ty| matches!(ty.mode, Mode::Shared | Mode::Ssbo))
        {
            return self.atomic(pointer, Access::Write);
        }
        if self.swarm.has(Topic::Copies) && self.choose.percent(15) {
            let copy = self.fresh_variable(ty);
            self.effect(InstKind::Copy { to: copy.src(), from: pointer.src() });
            pointer = copy;
        }
        let loaded = self.load(pointer);
        self.assume(loaded, self.range(value));
        self.leave_unused(loaded);
    }

    /// Something that a pass may not move an access across. It favours the addresses just used.
    pub(super) fn interfere(&mut self) {
        if self.context.depth > Self::MOST_DEPTH {
            return;
        }
        let swarm = &self.swarm;
        let kind = self.choose.weighted(&[
            (14, Interference::Store),
            (swarm.weight(Topic::Copies, 2), Interference::Copy),
            (swarm.weight(Topic::Atomics, 3), Interference::Atomic),
            (when(!self.frame.registers.is_empty(), 4), Interference::Register),
            (swarm.weight(Topic::Calls, 4), Interference::Call),
            (swarm.weight(Topic::Barriers, 3), Interference::Barrier),
            (swarm.weight(Topic::Images, 3), Interference::Image),
        ]);
        self.choose.next_record();
        self.within(Context { depth: self.context.depth + 1, ..self.context }, |this| match kind {
            Interference::Store => match this.latest_path().filter(|_| this.choose.percent(55)) {
                Some(path) => this.store_to(path),
                None => this.store_statement().unwrap_or_default(),
            },
            Interference::Copy => this.copy_statement().unwrap_or_default(),
            Interference::Atomic => this.atomic_statement().unwrap_or_default(),
            Interference::Register => this.register_statement(),
            Interference::Call => this.call_statement().unwrap_or_default(),
            Interference::Barrier => this.barrier_statement(),
            Interference::Image => this.write_image().unwrap_or_default(),
        });
    }
}
