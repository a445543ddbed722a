//! Functions and calls. A function is built where it is first called, to suit that place.

use std::mem;
use std::rc::Rc;

use enumset::EnumSet;
use smallvec::SmallVec;

use crate::generate::memory::{Access, Base, Goal, Path, Purpose};
use crate::generate::policy::weights::*;
use crate::generate::policy::{Budget, Topic};
use crate::generate::values::is_whole;
use crate::generate::{Context, Draft, Generator, Values};
use crate::ir::{Direction, Function, FunctionId, InstKind, Jump, Mode, Param, Src, Type};

type Parameters = SmallVec<[(Direction, Type); 4]>;

/// What a caller must know of a finished function.
pub struct Callee {
    id: FunctionId,
    parameters: Parameters,
    result: Option<Type>,
    /// About how many instructions one call runs.
    cost: usize,
    convergent: bool,
    discards: bool,
    /// The last few global addresses that the function accesses, so that callers access them too.
    paths: Vec<Path>,
}

impl Generator<'_> {
    pub fn call_statement(&mut self) -> Option<()> {
        let callee = self.callee(false)?;
        if let Some(result) = self.call_function(&callee) {
            self.leave_over(result);
        }
        Some(())
    }

    /// A call that gives a scalar or vector.
    pub fn call_expression(&mut self) -> Option<Src> {
        let callee = self.callee(true)?;
        self.call_function(&callee)
    }

    /// Picks or builds a function to call. Recent functions are preferred, since passes mix up names
    /// and results when they inline the same function twice.
    fn callee(&mut self, gives_shape: bool) -> Option<Rc<Callee>> {
        if self.context.depth > Context::MOST_DEPTH {
            return None;
        }
        let suits = |&index: &usize| {
            let callee = &self.control.callees[index];
            (!gives_shape || callee.result.is_some_and(|ty| ty.shape().is_some()))
                && (!callee.convergent || self.is_converged() && !self.control.discarded)
                && (!callee.discards || self.context.may_discard)
                && self.budget.affords(callee.cost * self.context.repeats)
        };
        let known: SmallVec<[usize; 4]> =
            (0..self.control.callees.len()).rev().take(4).filter(suits).collect();
        let may_build = self.context.depth < Context::MOST_DEPTH - 1 && self.budget.left() > 12;
        if may_build && (known.is_empty() || self.chance(NEW_FUNCTION)) {
            let callee = Rc::new(self.build_function(gives_shape));
            self.control.callees.push(callee.clone());
            return Some(callee);
        }
        self.choose.any_of(&known).map(|index| self.control.callees[index].clone())
    }

    fn draw_parameters(&mut self) -> Parameters {
        let mut parameters = Parameters::new();
        for _ in 0..self.choose.weighted(PARAMETERS) {
            if let Some(parameter) = self.whole_parameter(parameters.last().map(|&(_, ty)| ty)) {
                parameters.push(parameter);
                continue;
            }
            let direction = self.choose.weighted(&[
                (4, Direction::In),
                (1, Direction::ConstIn),
                (3, Direction::Out),
                (4, Direction::InOut),
            ]);
            // Arguments can alias only if parameters share a type, and the caller has a variable of it.
            let ty = match (self.choose.below(8), parameters.last()) {
                (5..=7, Some(&(_, last))) if !last.is_address() => Some(last),
                (2..=7, _) => self.find_path(Purpose::Write, Goal::Anything).map(|path| path.ty),
                _ => None,
            };
            parameters.push((direction, ty.unwrap_or_else(|| self.value_type())));
        }
        parameters
    }

    /// Sets the caller aside, and builds a whole function.
    fn build_function(&mut self, gives_shape: bool) -> Callee {
        self.choose.next_record();
        let size = self.choose.one_of(FUNCTION_SIZES);
        let converged = self.wants_convergence();
        let result = if gives_shape {
            Some(self.any_shape(EnumSet::all()).into())
        } else {
            self.whole_type().or_else(|| self.chance(HAS_RESULT).then(|| self.value_type()))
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
        let work = self.budget.work;
        let draft = mem::replace(&mut self.draft, Draft::new(function, Budget::values(size)));
        let values = mem::replace(&mut self.values, Values::with_capacity(Budget::values(size)));
        let (frame, memory) = (mem::take(&mut self.control.frame), self.memory.enter_function());
        self.within(context, |this| this.function_body(&parameters, size));
        self.case.module.functions[id] = mem::replace(&mut self.draft, draft).finish();
        self.values = values;
        let frame = mem::replace(&mut self.control.frame, frame);
        Callee {
            id,
            parameters,
            result,
            cost: (mem::replace(&mut self.budget.work, work) - work) / context.repeats,
            convergent: frame.convergent,
            discards: frame.discards,
            paths: self.memory.leave_function(memory),
        }
    }

    fn function_body(&mut self, parameters: &Parameters, size: usize) {
        self.open_scope();
        self.choose.next_record();
        let mut written = SmallVec::<[Path; 4]>::new();
        for &(direction, ty) in parameters {
            let var = self.declare(Mode::FunctionTemp, ty);
            self.draft.function.params.push(Param { var, direction });
            if is_whole(ty) && !direction.takes_pointer(ty) {
                let pointer = self.pointer_to(var).src();
                self.fetch_whole(ty, InstKind::Load { pointer });
                continue;
            }
            if direction == Direction::Out {
                let pointer = self.pointer_to(var);
                self.fill(pointer);
            }
            let access = if direction == Direction::ConstIn { Access::Read } else { Access::Write };
            let root = self.add_local(Base::Variable(var), access);
            let path = self.path_into(root, Goal::Value);
            match direction {
                Direction::In | Direction::ConstIn | Direction::ValueIn => {
                    _ = self.load_leftover(path)
                }
                Direction::InOut => written.push(path),
                Direction::Out => {}
            }
        }
        // The caller reads the parameters, so they stay outside the scope that is read back.
        self.open_scope();
        if self.chance(OWN_STATE) {
            self.update_private_state();
        }
        self.statements(size);
        for path in written {
            self.choose.next_record();
            self.store_to(path.without_values());
        }
        if self.topic_chance(Topic::DeadCode, DEAD_TAIL) {
            self.fork();
        }
        self.read_back_scope();
        self.values.merge_scope();
        let jump = self.return_jump();
        if jump != Jump::Return(None) || self.chance(NEEDLESS_RETURN) {
            self.effect(InstKind::Jump(jump));
        }
    }

    /// Updates a variable with an initializer that only this function knows: a local, which each
    /// call starts afresh, or a global, which keeps its value from one call to the next.
    fn update_private_state(&mut self) {
        let ty = self.any_shape(EnumSet::all()).into();
        let global = self.policy.has(Topic::Globals) && self.chance(STATE_IS_GLOBAL);
        let var = if global { self.declare(Mode::ShaderTemp, ty) } else { self.local_variable(ty) };
        self.case.module.variables[var].initializer = Some(self.data_lanes(ty).into());
        let pointer = self.pointer_to(var);
        let old = self.load(pointer);
        let new = self.updated(old);
        let new = self.storable(new);
        self.store_whole(pointer, new);
        self.leave_over(new);
    }

    /// Appends the arguments and the call, and gives its result if that is a scalar, vector or matrix.
    fn call_function(&mut self, callee: &Callee) -> Option<Src> {
        let mut args = SmallVec::new();
        let mut addresses = SmallVec::<[(Path, bool); 4]>::new();
        // An argument must not discard if the callee needs the whole quad.
        let may_discard = self.context.may_discard && !callee.convergent;
        let context = Context { may_discard, ..self.context.deeper() };
        for &(direction, ty) in &callee.parameters {
            self.choose.next_record();
            args.push(self.within(context, |this| this.argument(direction, ty, &mut addresses)));
        }
        self.budget.work += callee.cost * self.context.repeats;
        self.control.frame.convergent |= callee.convergent;
        self.control.frame.discards |= callee.discards;
        for path in &callee.paths {
            self.remember(path.clone(), path.unread);
        }
        for (path, written) in addresses {
            self.remember(path, written);
        }
        let call = InstKind::Call { callee: callee.id, args };
        match callee.result {
            Some(ty) if is_whole(ty) => {
                self.within(self.context.deeper(), |this| this.fetch_whole(ty, call));
                None
            }
            Some(ty) => Some(self.fetch(ty, call)),
            None => {
                self.effect(call);
                None
            }
        }
    }

    /// Appends one argument of a call. `addresses` lists the earlier arguments that were passed by
    /// address, each with whether the callee writes it.
    fn argument(
        &mut self,
        direction: Direction,
        ty: Type,
        addresses: &mut SmallVec<[(Path, bool); 4]>,
    ) -> Src {
        if is_whole(ty) && !direction.takes_pointer(ty) {
            return self.whole(ty);
        }
        let written = direction.copies_out();
        if !ty.is_aggregate() {
            let temporary = self.topic_chance(Topic::Temporaries, TEMPORARY_ARGUMENT);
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
        let alias =
            addresses.iter().rev().find(|(path, was_written)| path.ty == ty && *was_written);
        let alias = alias.filter(|_| self.chance(ALIASED_ARGUMENT)).map(|(path, _)| path.clone());
        let purpose = if written { Purpose::Write } else { Purpose::Read };
        let found = alias.or_else(|| self.find_path(purpose, Goal::Exactly(ty)));
        let mut path = found.unwrap_or_else(|| {
            let root = self.new_local_root(ty);
            self.path_into(root, Goal::Exactly(ty))
        });
        let pointer = self.walk(&mut path);
        addresses.push((path, written));
        pointer.src()
    }
}
