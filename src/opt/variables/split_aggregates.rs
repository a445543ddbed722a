//! Splitting local and global arrays and structs into a variable for each part.

use std::mem::take;

use super::derefs::{Part, constant_index, parts};
use crate::Fault;
use crate::ir::{
    Builder, Defs, Deref, Function, InstKind, List, Module, PrimaryMap, SecondaryMap, Src, Types,
    Value, VarId, Variable,
};
use crate::opt::{Builtin, Context};

/// The `split-aggregates` pass.
pub const PASS: Builtin = Builtin {
    name: "split-aggregates",
    summary: "Gives each part of an array or struct its own variable, if every index is constant.",
    faults: &[ESCAPED, INITIALIZER_OFFSET],
    run,
};

const ESCAPED: Fault =
    Fault::new("split-escaped", "A variable is split though a call takes a pointer to all of it.");
const INITIALIZER_OFFSET: Fault = Fault::new(
    "split-initializer-offset",
    "A member's initializer is found as if the members before it had its size.",
);

/// Larger variables stay whole.
const MAX_LANES: u32 = 256;

/// The variables that take the place of each one that is split.
type Pieces = SecondaryMap<VarId, Vec<VarId>>;

fn run(module: &mut Module, context: &mut Context) -> bool {
    let mut changed = false;
    while split_one_level(module, context) {
        changed = true;
    }
    changed
}

fn split_one_level(module: &mut Module, context: &Context) -> bool {
    let locals = module.functions.values().flat_map(|function| &function.locals);
    let mut chosen: Vec<VarId> = module.list(List::Globals).iter().chain(locals).copied().collect();
    chosen.retain(|&var| {
        let ty = module.variables[var].ty;
        ty.is_aggregate() && module.types.lane_count(ty) <= MAX_LANES
    });
    if chosen.is_empty() {
        return false;
    }
    let defs: Vec<Defs> = module.functions.values().map(Defs::new).collect();
    let needed_whole = needed_whole(module, &defs, context);
    chosen.retain(|&var| !needed_whole[var]);
    if chosen.is_empty() {
        return false;
    }

    let mut pieces = Pieces::new();
    for var in chosen {
        let whole = module.variables[var].clone();
        for part in parts(&module.types, whole.ty) {
            pieces[var].push(module.variables.push(piece(&module.types, &whole, part, context)));
        }
    }
    let relist = |list: &mut Vec<VarId>| {
        for var in take(list) {
            list.extend(if pieces[var].is_empty() {
                std::slice::from_ref(&var)
            } else {
                &pieces[var]
            });
        }
    };
    relist(module.list_mut(List::Globals));
    for (function, defs) in module.functions.values_mut().zip(&defs) {
        relist(&mut function.locals);
        let (types, variables) = (&module.types, &module.variables);
        Splitter { types, variables, defs, pieces: &pieces }.rewrite(function);
    }
    true
}

/// The variable that `pointer` points at all of.
fn whole_variable(function: &Function, defs: &Defs, pointer: Src) -> Option<VarId> {
    match *defs.kind(function, pointer.value) {
        InstKind::Deref(Deref::Var(var)) => Some(var),
        _ => None,
    }
}

/// The variables that are used other than by copying them or picking a known part.
fn needed_whole(module: &Module, defs: &[Defs], context: &Context) -> SecondaryMap<VarId, bool> {
    let mut needed = SecondaryMap::new();
    for (function, defs) in module.functions.values().zip(defs) {
        function.for_each_inst(|_, _, inst| match inst.kind {
            InstKind::Copy { .. } => {}
            InstKind::Deref(d) if constant_index(function, defs, &module.types, d).is_some() => {}
            InstKind::Call { .. } if context.planted(ESCAPED) => {}
            ref kind => kind.for_each_src(|src| {
                whole_variable(function, defs, src).into_iter().for_each(|var| needed[var] = true);
            }),
        });
    }
    needed
}

fn piece(types: &Types, whole: &Variable, part: Part, context: &Context) -> Variable {
    let count = types.lane_count(part.ty) as usize;
    let initializer = whole.initializer.as_ref().map(|lanes| {
        let mut start = part.offset as usize;
        if context.planted(INITIALIZER_OFFSET) {
            start = start.min(part.index as usize * count);
        }
        lanes[start..][..count].into()
    });
    let name = match &*whole.name {
        "" => whole.name.clone(),
        name => format!("{name}_{}", part.index).into(),
    };
    Variable { name, ty: part.ty, initializer, ..whole.clone() }
}

struct Splitter<'a> {
    types: &'a Types,
    variables: &'a PrimaryMap<VarId, Variable>,
    defs: &'a Defs,
    pieces: &'a Pieces,
}

impl Splitter<'_> {
    fn pieces(&self, function: &Function, pointer: Src) -> &[VarId] {
        whole_variable(function, self.defs, pointer).map_or(&[], |var| &self.pieces[var])
    }

    fn rewrite(&self, function: &mut Function) {
        for block in function.body.blocks() {
            let insts = take(&mut function.blocks[block].insts);
            let mut builder = Builder::at(function, block, 0);
            for id in insts {
                let function = &mut *builder.function;
                match function.insts[id].kind {
                    InstKind::Deref(Deref::Var(var)) if !self.pieces[var].is_empty() => continue,
                    InstKind::Deref(deref) => {
                        let pieces = deref.parent().map_or(&[][..], |p| self.pieces(function, p));
                        let index = constant_index(function, self.defs, self.types, deref);
                        if let Some(&piece) = index.and_then(|index| pieces.get(index as usize)) {
                            function.insts[id].kind = InstKind::Deref(Deref::Var(piece));
                        }
                    }
                    InstKind::Copy { to, from }
                        if [to, from].iter().any(|&p| !self.pieces(function, p).is_empty()) =>
                    {
                        self.copy_by_parts(&mut builder, to, from);
                        continue;
                    }
                    _ => {}
                }
                builder.place(id);
            }
        }
    }

    /// Two places of one type are the same or apart, so their parts may be copied in turn.
    fn copy_by_parts(&self, builder: &mut Builder, to: Src, from: Src) {
        let ty = self.defs.src_type(to).pointer().expect("a copy takes pointers").pointee;
        for part in parts(self.types, ty) {
            let [to, from] = [to, from].map(|whole| {
                match self.pieces(builder.function, whole).get(part.index as usize) {
                    Some(&piece) => builder.var(piece, &self.variables[piece]),
                    None => part
                        .deref(builder, Value { id: whole.value, ty: self.defs.src_type(whole) }),
                }
                .src()
            });
            builder.effect(InstKind::Copy { to, from });
        }
    }
}
