//! Functions and calls. A function is built where it is first called, to suit that place.

use std::mem;

use enumset::EnumSet;
use smallvec::SmallVec;

use super::frame::Frame;
use super::place::{Access, Base, Goal, Path, Purpose};
use super::swarm::Topic;
use super::{Context, Generator};
use crate::ir::{Direction, Function, FunctionId, InstKind, Jump, Mode, Param, Src, Type, ValueId};

type Parameters = SmallVec<[(Direction, Type); 4]>;

/// What a caller must know of a finished function.
#[derive(Clone)]
pub(super) struct Callee {
    id: FunctionId,
    parameters: Parameters,
    result: Option<Type>,
    /// About how many instructions one call runs.
    cost: usize,
    convergent: bool,
    discards: bool,
    /// Addresses outside it that it accesses, for callers to access too.
    paths: Vec<Path>,
}

impl Generator<'_> {
    pub(super) fn call_statement(&mut self) -> Option<()> {
        let callee = self.callee(false)?;
        if let Some(result) = self.call_function(&callee) {
            self.leave_unused(result);
        }
        Some(())
    }

    /// A call that gives a scalar or vector.
    pub(super) fn call_expression(&mut self) -> Option<Src> {
        let callee = self.callee(true)?;
        self.call_function(&callee)
    }

    /// Mostly a recent function, since inlining one twice is where names and results get mixed up.
    fn callee(&mut self, gives_shape: bool) -> Option<Callee> {
        if self.context.depth > Self::MOST_DEPTH {
            return None;
        }
        let suits = |&index: &usize| {
            let callee = &self.callees[index];
            (!gives_shape || callee.result.is_some_and(|ty| ty.shape().is_some()))
                && (!callee.convergent || self.is_converged() && !self.discarded)
                && (!callee.discards || self.context.may_discard)
                && self.can_afford(callee.cost)
        };
        let known: SmallVec<[usize; 4]> =
            (0..self.callees.len()).rev().take(4).filter(suits).collect();
        let may_build = self.context.depth < Self::MOST_DEPTH - 1 && self.spent + 12 < self.size;
        if may_build && (known.is_empty() || self.choose.percent(30)) {
            let callee = self.build_function(gives_shape);
            self.callees.push(callee.clone());
            return Some(callee);
        }
        self.choose.any_of(&known).map(|index| self.callees[index].clone())
    }

    fn draw_parameters(&mut self) -> Parameters {
        let mut parameters = Parameters::new();
        for _ in 0..self.choose.weighted(&[(1, 0), (4, 1), (5, 2), (3, 3), (1, 4)]) {
            let direction = self.choose.weighted(&[
                (4, Direction::In),
                (1, Direction::ConstIn),
                (3, Direction::Out),
                (4, Direction::InOut),
            ]);
            // Types that the caller has, and has twice, let arguments alias.
            let ty = match (self.choose.below(8), parameters.last()) {
                (5..=7, Some(&(_, last))) => Some(last),
                (2..=7, _) => self.find_path(Purpose::Write, Goal::Anything).map(|path| path.ty),
                _ => None,
            };
            parameters.push((direction, ty.unwrap_or_else(|| self.value_type())));
        }
        parameters
    }

    fn build_function(&mut self, gives_shape: bool) -> Callee {
        self.choose.next_record();
        let size = self.choose.one_of(&[1, 6, 12, 20, 36]);
        let converged = self.wants_convergence();
        let result = match gives_shape {
            true => Some(self.any_shape(EnumSet::all()).into()),
            false => self.choose.percent(55).then(|| self.value_type()),
        };
        let parameters = self.draw_parameters();
        let id = self.case.module.functions.push(Function::new(""));
        let function = Function { result, ..Function::new(format!("f{}", id.as_u32())) };
        let context = Context {
            converged,
            in_callee: true,
            may_discard: self.context.may_discard,
            depth: self.context.depth + 1,
            repeats: self.context.repeats,
            ..Context::ENTRY
        };
        let (work, caller) = (self.work, mem::replace(&mut self.frame, Frame::new(function)));
        self.frame.paths = caller.paths.iter().filter_map(|path| self.outside(path)).collect();
        self.within(context, |this| this.function_body(&parameters, size));
        let frame = mem::replace(&mut self.frame, caller);
        let callee = Callee {
            id,
            parameters,
            result,
            cost: (mem::replace(&mut self.work, work) - work) / context.repeats,
            convergent: frame.convergent,
            discards: frame.discards,
            paths: frame.paths.iter().rev().filter_map(|path| self.outside(path)).take(3).collect(),
        };
        self.case.module.functions[id] = frame.finish();
        callee
    }

    /// A path as another function can use it, if it leads into a module-level variable.
    fn outside(&self, path: &Path) -> Option<Path> {
        self.globals.contains(&path.root).then(|| {
            let mut path = path.clone();
            path.forget_values_from(ValueId::from_u32(0));
            path
        })
    }

    fn function_body(&mut self, parameters: &Parameters, size: usize) {
        self.frame.open_scope();
        self.choose.next_record();
        let mut written = SmallVec::<[_; 4]>::new();
        for &(direction, ty) in parameters {
            let var = self.declare(Mode::FunctionTemp, ty);
            self.frame.function.params.push(Param { var, direction });
            if direction == Direction::Out {
                let pointer = self.pointer_to(var);
                self.fill(pointer);
            }
            let access = if direction == Direction::ConstIn { Access::Read } else { Access::Write };
            let root = self.add_local(Base::Variable(var), access);
            let path = self.path_into(root, Goal::Value);
            match direction {
                Direction::In | Direction::ConstIn => {
                    let value = self.load_path(path);
                    self.leave_unused(value);
                }
                Direction::InOut => written.push(path),
                Direction::Out => {}
            }
        }
        // The caller reads these, so only the body's own locals are read back at its end.
        self.frame.open_scope();
        if self.choose.percent(35) {
            self.update_private_state();
        }
        self.statements(size);
        for mut path in written {
            self.choose.next_record();
            path.forget_values_from(ValueId::from_u32(0));
            self.store_to(path);
        }
        if self.choose.percent(self.swarm.weight(Topic::DeadCode, 8)) {
            self.fork();
        }
        self.read_back_scope();
        self.frame.scopes.pop();
        let jump = self.return_jump();
        if jump != Jump::Return(None) || self.choose.percent(20) {
            self.effect(InstKind::Jump(jump));
        }
    }

    /// Updates a variable with an initializer that only this function knows: a local, which each
    /// call starts afresh, or a global, which keeps its value from one call to the next.
    fn update_private_state(&mut self) {
        let ty = self.any_shape(EnumSet::all()).into();
        let global = self.swarm.has(Topic::Globals) && self.choose.percent(60);
        let var = if global { self.declare(Mode::ShaderTemp, ty) } else { self.local_variable(ty) };
        self.case.module.variables[var].initializer = Some(self.data_lanes(ty).into());
        let pointer = self.pointer_to(var);
        let old = self.load(pointer);
        let new = self.updated(old);
        let new = self.storable(new);
        self.store_whole(pointer, new);
        self.leave_unused(new);
    }

    fn call_function(&mut self, callee: &Callee) -> Option<Src> {
        let mut args = SmallVec::new();
        let mut places = SmallVec::<[(Path, bool); 4]>::new();
        // The arguments run first, and must leave the callee its whole quad.
        let may_discard = self.context.may_discard && !callee.convergent;
        let context = Context { may_discard, depth: self.context.depth + 1, ..self.context };
        for &(direction, ty) in &callee.parameters {
            self.choose.next_record();
            args.push(self.within(context, |this| this.argument(direction, ty, &mut places)));
        }
        self.work += callee.cost * self.context.repeats;
        self.frame.convergent |= callee.convergent;
        self.frame.discards |= callee.discards;
        for path in &callee.paths {
            self.remember(path.clone(), path.unread);
        }
        for (path, written) in places {
            self.remember(path, written);
        }
        let call = InstKind::Call { callee: callee.id, args };
        match callee.result {
            Some(ty) => Some(self.fetch(ty, call)),
            None => {
                self.effect(call);
                None
            }
        }
    }

    /// An argument. `places` has the addresses of those before it, and whether they are written.
    fn argument(
        &mut self,
        direction: Direction,
        ty: Type,
        places: &mut SmallVec<[(Path, bool); 4]>,
    ) -> Src {
        let written = direction.copies_out();
        if !ty.is_aggregate() {
            let temporary = self.choose.percent(self.swarm.weight(Topic::Temporaries, 15));
            if !written || temporary {
                let value = self.expression(ty, 1);
                let value = self.storable(value);
                return match (temporary, written) {
                    (true, true) => self.store_in_temporary(value).src(),
                    (true, false) => self.through_temporary(value),
                    _ => value,
                };
            }
        }
        let alias = places.iter().rev().find(|(path, was_written)| path.ty == ty && *was_written);
        let alias = alias.filter(|_| self.choose.percent(35)).map(|(path, _)| path.clone());
        let purpose = if written { Purpose::Write } else { Purpose::Read };
        let found = alias.or_else(|| self.find_path(purpose, Goal::Exactly(ty)));
        let mut path = found.unwrap_or_else(|| {
            let var = self.local_variable(ty);
            let root = self.initialized_local(var);
            self.path_into(root, Goal::Exactly(ty))
        });
        let pointer = self.walk(&mut path);
        places.push((path, written));
        pointer.src()
    }
}
