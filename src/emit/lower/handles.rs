//! Turning samplers and images held in locals into direct uses of uniforms.
//!
//! A local that may hold any of several uniforms becomes a `u32` tag that says which uniform it
//! holds, and each use of the local branches on the tag.

use std::collections::BTreeSet;

use super::dispatch::{dispatch, equals, sweep_leftovers};
use crate::ir::edit::Cursor;
use crate::ir::{
    Builder, Case, Defs, Function, Input, Inst, InstId, InstKind, Mode, Module, Op, Scalar,
    SecondaryMap, Src, Type, Value, ValueId, VarId, Variable, Variables,
};

/// Removes every local sampler and image, so that each handle is a load of a uniform, and gives each
/// uniform image the format of its texture.
pub fn handles(case: &mut Case) {
    let Module { variables, functions, .. } = &mut case.module;
    for (&var, input) in &case.data {
        if let (Type::Image(_), Input::Texture(texture)) = (variables[var].ty, input) {
            variables[var].format = Some(texture.format);
        }
    }
    for function in functions.values_mut() {
        let defs = Defs::new(function);
        let holds = possible_uniforms(function, &defs, variables);
        let locals = std::mem::take(&mut function.locals);
        let mut tags = SecondaryMap::new();
        for local in locals {
            if !variables[local].ty.is_handle() {
                function.locals.push(local);
            } else if holds[local].len() > 1 {
                let name = variables[local].name.clone();
                let tag = variables.push(Variable::new(name, Mode::FunctionTemp, Scalar::U32));
                function.locals.push(tag);
                tags[local] = Some(tag);
            }
        }
        let mut lowering = Lowering { variables, defs, holds, tags, loaded: SecondaryMap::new() };
        let old = function.insts.len();
        function.rewrite(|cursor, id| lowering.instruction(cursor, id));
        sweep_leftovers(function, old);
    }
}

/// The variable that a handle was loaded from, or that a pointer to a handle points at.
fn holder(function: &Function, defs: &Defs, src: Src) -> Option<VarId> {
    match *defs.kind(function, src.value) {
        InstKind::Load { pointer } => defs.root(function, pointer.value),
        _ => defs.root(function, src.value),
    }
}

fn is_handle(defs: &Defs, src: Src) -> bool {
    let ty = defs.value_type(src.value);
    ty.data().or(ty.pointer().map(|pointer| pointer.pointee)).is_some_and(Type::is_handle)
}

/// The uniforms that each variable may hold at some time.
fn possible_uniforms(
    function: &Function,
    defs: &Defs,
    variables: &Variables,
) -> SecondaryMap<VarId, BTreeSet<VarId>> {
    let mut copied_to = SecondaryMap::<VarId, Vec<VarId>>::new();
    let mut worklist = Vec::new();
    function.for_each_inst(|_, _, inst| {
        let srcs = inst.kind.srcs().into_iter().filter(|&src| is_handle(defs, src));
        let mut holders = srcs.map(|src| holder(function, defs, src));
        // Only a store or copy has two operands that are handles or point at handles, and its
        // destination comes first.
        let (first, second) = (holders.next().flatten(), holders.next().flatten());
        if let (Some(to), Some(from)) = (first, second) {
            copied_to[from].push(to);
        }
        let read = second.or(first).filter(|&var| variables[var].mode == Mode::Uniform);
        worklist.extend(read.map(|uniform| (uniform, uniform)));
    });
    let mut holds = SecondaryMap::<VarId, BTreeSet<VarId>>::new();
    while let Some((var, uniform)) = worklist.pop() {
        if holds[var].insert(uniform) {
            worklist.extend(copied_to[var].iter().map(|&to| (to, uniform)));
        }
    }
    holds
}

struct Lowering<'m> {
    variables: &'m Variables,
    defs: Defs,
    holds: SecondaryMap<VarId, BTreeSet<VarId>>,
    /// For a local that may hold several uniforms, the local that holds the id of the current one.
    tags: SecondaryMap<VarId, Option<VarId>>,
    /// The id of the uniform that each handle stands for.
    loaded: SecondaryMap<ValueId, Option<Src>>,
}

impl Lowering<'_> {
    fn instruction(&mut self, cursor: &mut Cursor, id: InstId) {
        let inst = cursor.function.insts[id].clone();
        match inst.kind {
            InstKind::Load { pointer } if is_handle(&self.defs, pointer) => {
                let handle = inst.dest.expect("a load has a result");
                self.loaded[handle.id] = Some(self.read_tag(cursor, pointer));
            }
            InstKind::Store { pointer, value, .. } if is_handle(&self.defs, pointer) => {
                self.write_tag(cursor, pointer, self.tag_of(value));
            }
            InstKind::Copy { to, from } if is_handle(&self.defs, to) => {
                let tag = self.read_tag(cursor, from);
                self.write_tag(cursor, to, tag);
            }
            InstKind::Texture(ref access) => self.access(cursor, access.sampler, &inst),
            InstKind::Image(access) => self.access(cursor, access.image, &inst),
            _ => return,
        }
        cursor.remove();
    }

    fn tag_of(&self, handle: Src) -> Src {
        self.loaded[handle.value].expect("a handle comes from a load")
    }

    fn tag_pointer(&self, builder: &mut Builder, pointer: Src) -> Option<Value> {
        let tag = self.tags[holder(builder.function, &self.defs, pointer)?]?;
        Some(builder.var(tag, &self.variables[tag]))
    }

    fn candidates(&self, function: &Function, src: Src) -> impl Iterator<Item = VarId> + use<'_> {
        holder(function, &self.defs, src).into_iter().flat_map(|var| &self.holds[var]).copied()
    }

    fn read_tag(&self, builder: &mut Builder, pointer: Src) -> Src {
        let only = self.candidates(builder.function, pointer).next();
        match self.tag_pointer(builder, pointer) {
            Some(tag) => builder.load(tag).src(),
            None => builder.index(only.map_or(0, VarId::as_u32)).src(),
        }
    }

    fn write_tag(&self, builder: &mut Builder, pointer: Src, value: Src) {
        if let Some(tag) = self.tag_pointer(builder, pointer) {
            builder.store(tag, value);
        }
    }

    fn access(&self, cursor: &mut Cursor, handle: Src, inst: &Inst) {
        // An access whose format differs from the texture's is undefined, so an image of another
        // format needs no arm.
        let fits = |&uniform: &VarId| match inst.kind {
            InstKind::Image(access) => self.variables[uniform].format == Some(access.format),
            _ => true,
        };
        let candidates = self.candidates(cursor.function, handle);
        let choices: Vec<u32> = candidates.filter(fits).map(VarId::as_u32).collect();
        let arm = |builder: &mut Builder, choice, dest| {
            let uniform = VarId::from_u32(choice);
            let pointer = builder.var(uniform, &self.variables[uniform]);
            let direct = builder.load(pointer).src();
            let mut kind = inst.kind.clone();
            kind.for_each_src_mut(|src| *src = if *src == handle { direct } else { *src });
            builder.add(Inst { dest, kind, ..*inst });
        };
        match inst.dest {
            Some(dest) if choices.len() > 1 && inst.kind.is_convergent() => {
                select(cursor, self.tag_of(handle), &choices, dest, arm);
            }
            dest => dispatch(cursor, Some(self.tag_of(handle)), &choices, dest, arm),
        }
    }
}

/// Runs every arm and picks one result, because a branch could split a quad that needs derivatives.
fn select(
    builder: &mut Builder,
    tag: Src,
    choices: &[u32],
    dest: Value,
    arm: impl Fn(&mut Builder, u32, Option<Value>),
) {
    let shape = dest.ty.shape().expect("sampling yields a scalar or vector");
    let mut picked = None;
    for &choice in choices {
        let sampled = builder.function.new_value(shape);
        arm(builder, choice, Some(sampled));
        picked = Some(picked.map_or(sampled.src(), |earlier| {
            let chosen = vec![equals(builder, tag, choice); shape.lanes.into()];
            let chosen =
                builder.alu(Op::vector(shape.lanes), Scalar::Bool.by(shape.lanes), &chosen);
            builder.alu(Op::Select, shape, &[chosen.src(), sampled.src(), earlier]).src()
        }));
    }
    builder.insert(Some(dest), InstKind::alu(Op::Mov, picked.as_slice()));
}
