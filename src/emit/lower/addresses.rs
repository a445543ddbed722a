//! Turning addresses into integers, for a target that cannot hold such pointers.
//!
//! The escaped variables are laid end to end, and an address becomes the `u32` number of its first
//! lane. Each pointer on the way to an `address_of` gets such a number beside it. The target of an
//! address is then found by walking down the types: with `a: (i32, [i32; 4])` at lane 0, the number
//! `n` leads to `n >= 1 ? &a.1[n - 1] : &a.0`. Making a pointer that is out of range is harmless, so
//! this needs selects but no branches. Only its own function can name a local, so a call that passes
//! the address of a local is inlined first.

use indexmap::IndexMap;

use super::dispatch::sweep_leftovers;
use crate::emit::Error;
use crate::ir::analysis::{CallGraph, Use, escaped_variables, variable_uses};
use crate::ir::edit::{Cursor, inline_calls};
use crate::ir::{
    Address, Builder, Defs, Deref, Function, InstId, InstKind, Mode, Module, Op, Pointer, Scalar,
    SecondaryMap, Src, Type, Types, Value, ValueId, ValueType, VarId, Variables,
};

/// Replaces each address by a `u32`, unless it leads into one of the `kept` kinds of storage.
///
/// Fails, naming `language`, if a call that passes the address of a local cannot be inlined.
pub fn addresses(module: &mut Module, kept: &[Mode], language: &'static str) -> Result<(), Error> {
    if !module.types.has_addresses() {
        return Ok(());
    }
    if !kept.contains(&Mode::FunctionTemp) && !inline_local_addresses(module) {
        return Err(Error::unsupported(language, "addresses of locals in such a call"));
    }
    let (mut starts, uses) = (IndexMap::new(), variable_uses(module));
    let mut end = 0u32;
    for var in escaped_variables(module) {
        starts.insert(var, (end, uses[var].contains(Use::Whole)));
        end = end.wrapping_add(module.types.lane_count(module.variables[var].ty));
    }

    let Module { types, variables, functions, .. } = module;
    let lower = |ty: &mut Type| {
        if types.target(*ty).is_some_and(|target| !kept.contains(&target.mode.storage())) {
            *ty = Scalar::U32.into();
        }
    };
    for function in functions.values_mut() {
        let (defs, numbers, phis) = (Defs::new(function), SecondaryMap::new(), Vec::new());
        Lowering { types, variables, kept, starts: &starts, defs, numbers, phis }.run(function);
        function.result.as_mut().map(lower);
        function.for_each_inst_mut(|inst| {
            if let Some(ValueType::Data(ty) | ValueType::Pointer(Pointer { pointee: ty, .. })) =
                inst.dest.as_mut().map(|dest| &mut dest.ty)
            {
                lower(ty);
            }
        });
    }
    for variable in variables.values_mut() {
        lower(&mut variable.ty);
    }
    Ok(())
}

/// Inlines the calls that may run and that pass the address of a local. Says whether all could be.
fn inline_local_addresses(module: &mut Module) -> bool {
    let mut takes_one = SecondaryMap::new();
    for (id, function) in &module.functions {
        let mut targets = function
            .params
            .iter()
            .filter_map(|param| module.types.target(module.variables[param.var].ty));
        takes_one[id] = targets.any(|target| target.mode == Mode::FunctionTemp);
    }
    let before = CallGraph::new(module);
    for &caller in before.callees_first() {
        inline_calls(module, caller, |site| takes_one[site.callee_id].then(|| site.inlining()));
    }
    let after = CallGraph::new(module);
    after.callees_first().iter().all(|&id| !takes_one[id])
}

struct Lowering<'m> {
    types: &'m Types,
    variables: &'m Variables,
    kept: &'m [Mode],
    /// For each escaped variable, the number of its first lane, and whether anything uses all of it.
    /// If nothing does, it may be declared with no length, and no pointer to all of it may be selected.
    starts: &'m IndexMap<VarId, (u32, bool)>,
    defs: Defs,
    /// The number of the first lane that each pointer points at.
    numbers: SecondaryMap<ValueId, Option<Src>>,
    /// The new phis of numbers. Their sources are still pointers, until `run` replaces them.
    phis: Vec<InstId>,
}

impl Lowering<'_> {
    fn run(mut self, function: &mut Function) {
        if !function.any_inst(|inst| matches!(inst.kind, InstKind::Address(_))) {
            return;
        }
        let old = function.insts.len();
        function.rewrite(|cursor, id| self.instruction(cursor, id));
        for &phi in &self.phis {
            function.insts[phi].kind.for_each_src_mut(|src| *src = self.number(*src));
        }
        sweep_leftovers(function, old);
    }

    fn number(&self, pointer: Src) -> Src {
        self.numbers[pointer.value].expect("each pointer into lowered storage has a number")
    }

    /// The type of the pointer that an operand is or stands for, unless its storage is kept.
    fn lowered(&self, src: Src) -> Option<Pointer> {
        let ty = self.defs.value_type(src.value);
        let pointer = ty.pointer().or_else(|| self.types.target(ty.data()?))?;
        (pointer.mode.has_addresses() && !self.kept.contains(&pointer.mode.storage()))
            .then_some(pointer)
    }

    fn instruction(&mut self, cursor: &mut Cursor, id: InstId) {
        let inst = &cursor.function.insts[id];
        let (Some(dest), kind) = (inst.dest, inst.kind.clone()) else { return };
        if dest.ty.pointer().is_some() && self.lowered(dest.src()).is_some() {
            self.numbers[dest.id] = Some(self.number_pointer(cursor, &kind));
        }
        let InstKind::Address(address) = kind else { return };
        let Some(target) = self.lowered(kind.srcs()[0]) else { return };
        let stride = self.types.lane_count(target.pointee);
        cursor.function.insts[id].kind = match address {
            Address::Of { pointer } => InstKind::alu(Op::Mov, &[self.number(pointer)]),
            Address::Target { address } => {
                let pointer = self.find_target(cursor, address, target);
                // A phi of numbers may name this pointer in place of the one that it replaces.
                self.numbers[pointer.value] = Some(address);
                return cursor.replace(dest.id, pointer);
            }
            Address::Add { address, count } => {
                InstKind::alu(Op::Iadd, &[address, self.scaled(cursor, count, stride)])
            }
            Address::Distance { from, to } => {
                let lanes = cursor.alu(Op::Isub, Scalar::U32, &[to, from]).src();
                let lanes = cursor.alu(Op::Bitcast, Scalar::I32, &[lanes]).src();
                InstKind::alu(
                    Op::Idiv,
                    &[lanes, cursor.constant(Scalar::I32, &[stride.into()]).src()],
                )
            }
            Address::Equal { left, right } => InstKind::alu(Op::Ieq, &[left, right]),
        };
    }

    /// The number of the pointer that `kind` yields.
    fn number_pointer(&mut self, builder: &mut Builder, kind: &InstKind) -> Src {
        match *kind {
            InstKind::Deref(Deref::Var(var)) => {
                builder.index(self.starts.get(&var).map_or(0, |&(start, _)| start)).src()
            }
            InstKind::Deref(Deref::Cast { parent }) => self.number(parent),
            InstKind::Deref(Deref::Field { parent, member }) => {
                let part = self.types.part_at(self.defs.pointee(parent), &[member]);
                apply(builder, Op::Iadd, self.number(parent), part.expect("a valid member").offset)
            }
            InstKind::Deref(Deref::Element { parent, index }) => {
                let (element, _) =
                    self.types.elements(self.defs.pointee(parent)).expect("indexable");
                let lanes = self.scaled(builder, index, self.types.lane_count(element));
                builder.alu(Op::Iadd, Scalar::U32, &[self.number(parent), lanes]).src()
            }
            InstKind::SelectPointer { condition, then, otherwise } => {
                let operands = [condition, self.number(then), self.number(otherwise)];
                builder.alu(Op::Select, Scalar::U32, &operands).src()
            }
            InstKind::Address(Address::Target { address }) => address,
            // This is a phi or an `undef`.
            _ => {
                let number = builder.function.new_value(Scalar::U32);
                self.phis.push(builder.insert(Some(number), kind.clone()));
                number.src()
            }
        }
    }

    /// An `i32` or `u32` times `stride`, as a `u32`.
    fn scaled(&self, builder: &mut Builder, mut count: Src, stride: u32) -> Src {
        if self.defs.src_type(count) == Scalar::I32.into() {
            count = builder.alu(Op::Bitcast, Scalar::U32, &[count]).src();
        }
        apply(builder, Op::Imul, count, stride)
    }

    /// A pointer of type `target` to the lane with this number.
    fn find_target(&self, builder: &mut Builder, number: Src, target: Pointer) -> Src {
        let mut found = None;
        for (&var, &(start, is_used_whole)) in self.starts {
            let variable = &self.variables[var];
            let is_visible = variable.mode != Mode::FunctionTemp
                || builder.function.variables().any(|own| own == var);
            let may_hold = is_used_whole || variable.ty != target.pointee;
            if is_visible && may_hold && variable.mode == target.mode.storage() {
                let whole = builder.var(var, variable);
                found = self.or_within(builder, found, (whole, start), number, target);
            }
        }
        found.unwrap_or_else(|| builder.value(target, InstKind::Undef).src())
    }

    /// A pointer to lane `number`: within `whole` if that is at or after `start`, where `whole`
    /// begins, and otherwise `earlier`.
    fn or_within(
        &self,
        builder: &mut Builder,
        earlier: Option<Src>,
        (whole, start): (Value, u32),
        number: Src,
        target: Pointer,
    ) -> Option<Src> {
        let offset = apply(builder, Op::Isub, number, start);
        match (self.within(builder, whole, offset, target), earlier) {
            (Some(then), Some(otherwise)) => {
                let start = builder.index(start).src();
                let condition = builder.alu(Op::Ige, Scalar::Bool, &[number, start]).src();
                Some(
                    builder
                        .value(target, InstKind::SelectPointer { condition, then, otherwise })
                        .src(),
                )
            }
            (only, earlier) => only.or(earlier),
        }
    }

    /// A pointer to what is `offset` lanes into `whole`, if `whole` has any part of the right type.
    fn within(
        &self,
        builder: &mut Builder,
        whole: Value,
        offset: Src,
        target: Pointer,
    ) -> Option<Src> {
        let pointer = whole.ty.pointer()?;
        if pointer == target {
            return Some(whole.src());
        } else if pointer.pointee.casts_to(target.pointee) {
            return Some(
                builder.value(target, InstKind::Deref(Deref::Cast { parent: whole.src() })).src(),
            );
        } else if let Some((element, _)) = self.types.elements(pointer.pointee) {
            let stride = self.types.lane_count(element);
            let [index, rest] = [Op::Idiv, Op::Irem].map(|op| apply(builder, op, offset, stride));
            let element = builder.element(whole, index, element);
            return self.within(builder, element, rest, target);
        }
        let mut found = None;
        for part in self.types.parts(pointer.pointee) {
            let member = builder.part(whole, part);
            found = self.or_within(builder, found, (member, part.offset), offset, target);
        }
        found
    }
}

/// `op` of a `u32` and a number, unless the number is that operation's identity.
fn apply(builder: &mut Builder, op: Op, value: Src, number: u32) -> Src {
    if matches!((op, number), (Op::Iadd | Op::Isub, 0) | (Op::Imul | Op::Idiv, 1)) {
        return value;
    }
    let number = builder.index(number).src();
    builder.alu(op, Scalar::U32, &[value, number]).src()
}
