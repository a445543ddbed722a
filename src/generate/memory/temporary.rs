//! Variables that are written once and read once, which passes forward, graft and delete.

use super::Access;
use super::derefs::pointer_type;
use crate::generate::policy::weights::*;
use crate::generate::policy::{Topic, when};
use crate::generate::{Context, Generator};
use crate::ir::{InstKind, List, Mode, Op, Scalar, Src, Type, Value};

/// A kind of statement that may overwrite what an earlier instruction read.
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
        let shares = self.policy.has(Topic::Shared) && (alone || self.group_size() == 1);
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

    /// Stores a value in a new variable, and then appends up to two statements that may overwrite
    /// the memory that the value was computed from.
    pub fn store_in_temporary(&mut self, value: Src) -> Value {
        let pointer = self.fresh_variable(self.type_of(value));
        self.store_whole(pointer, value);
        for _ in 0..self.choose.weighted(INTERFERENCES) {
            self.interfere();
        }
        pointer
    }

    /// Stores a value in a new variable, and loads it back.
    pub fn through_temporary(&mut self, value: Src) -> Src {
        let pointer = self.store_in_temporary(value);
        let loaded = self.load(pointer);
        self.assume(loaded, self.range(value))
    }

    /// Gives `value`, now and then after storing it in a new variable and loading it back.
    pub fn maybe_through_temporary(&mut self, value: Src) -> Src {
        let allowed = !self.context.pure && !self.context.only_uniform;
        if allowed && self.topic_chance(Topic::Temporaries, THROUGH_TEMPORARY) {
            self.through_temporary(value)
        } else {
            value
        }
    }

    /// Writes a temporary, and then reads it by a load, an atomic or a copy.
    pub fn temporary_statement(&mut self) {
        let shares = self.policy.has(Topic::Shared) || self.policy.has(Topic::Buffers);
        if self.is_compute() && shares && !self.context.alone && self.chance(LONE_INVOCATION) {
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
        let atomic = self.policy.has(Topic::Atomics) && self.chance(ATOMIC_TEMPORARY);
        let ty = if atomic {
            self.any_scalar(Scalar::U32 | Scalar::I32).into()
        } else {
            self.value_type()
        };
        let value = self.any_expression(ty);
        let mut pointer = self.store_in_temporary(value);
        if atomic && matches!(pointer_type(pointer).mode, Mode::Shared | Mode::Ssbo) {
            return self.atomic(pointer, Access::Write);
        }
        if self.policy.has(Topic::Copies) && self.chance(COPIED_TEMPORARY) {
            let copy = self.fresh_variable(ty);
            self.effect(InstKind::Copy { to: copy.src(), from: pointer.src() });
            pointer = copy;
        }
        let loaded = self.load(pointer);
        self.assume(loaded, self.range(value));
        self.leave_over(loaded);
    }

    /// Appends a statement that a pass may not move an access across. It favours recent addresses.
    pub fn interfere(&mut self) {
        if self.context.depth > Context::MOST_DEPTH {
            return;
        }
        let policy = &self.policy;
        let kind = self.choose.weighted(&[
            (14, Interference::Store),
            (policy.weight(Topic::Copies, 2), Interference::Copy),
            (policy.weight(Topic::Atomics, 3), Interference::Atomic),
            (when(self.memory.has_registers(), 4), Interference::Register),
            (policy.weight(Topic::Calls, 4), Interference::Call),
            (policy.weight(Topic::Barriers, 3), Interference::Barrier),
            (policy.weight(Topic::Images, 3), Interference::Image),
        ]);
        self.choose.next_record();
        self.within(self.context.deeper(), |this| match kind {
            Interference::Store => {
                match this.latest_path().filter(|_| this.chance(STORE_TO_LATEST)) {
                    Some(path) => this.store_to(path),
                    None => this.store_statement().unwrap_or_default(),
                }
            }
            Interference::Copy => this.copy_statement().unwrap_or_default(),
            Interference::Atomic => this.atomic_statement().unwrap_or_default(),
            Interference::Register => this.register_statement(),
            Interference::Call => this.call_statement().unwrap_or_default(),
            Interference::Barrier => this.barrier_statement(),
            Interference::Image => this.write_image().unwrap_or_default(),
        });
    }
}
