//! Splitting local and global arrays and structs into a variable for each part.

use std::mem::take;

use crate::Fault;
use crate::ir::edit::Cursor;
use crate::ir::{
    Builder, Defs, Deref, Function, InstId, InstKind, List, Module, Part, SecondaryMap, Src, Types,
    VarId, Variable, Variables,
};
use crate::opt::{Builtin, Context, Run};

/// The `split-aggregates` pass.
pub const PASS: Builtin = Builtin {
    name: "split-aggregates",
    summary: "Gives each part of an array or struct its own variable, if every index is constant.",
    faults: &[ESCAPED, INITIALIZER_OFFSET, ZERO_INITIALIZER],
    run: Run::Module(run),
};

const ESCAPED: Fault =
    Fault::new("split-escaped", "A variable is split though a call takes a pointer to all of it.");
const INITIALIZER_OFFSET: Fault = Fault::new(
    "split-initializer-offset",
    "A member's initializer is found as if the members before it had its size.",
);
const ZERO_INITIALIZER: Fault = Fault::new(
    "split-zero-initializer",
    "A piece whose initializer is all zeros gets none, as if variables started at zero.",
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
        for part in module.types.parts(whole.ty) {
            pieces[var].push(module.variables.push(piece(&module.types, &whole, part, context)));
        }
    }
    let relist = |list: &mut Vec<VarId>| {
        for var in take(list) {
            if pieces[var].is_empty() {
                list.push(var);
            } else {
                list.extend(&pieces[var]);
            }
        }
    };
    relist(module.list_mut(List::Globals));
    for (function, defs) in module.functions.values_mut().zip(&defs) {
        relist(&mut function.locals);
        let (types, variables) = (&module.types, &module.variables);
        let splitter = Splitter { types, variables, defs, pieces: &pieces };
        function.rewrite(|cursor, id| splitter.rewrite(cursor, id));
    }
    true
}

/// The variables that are used other than by copying them or picking a known part.
fn needed_whole(module: &Module, defs: &[Defs], context: &Context) -> SecondaryMap<VarId, bool> {
    let mut needed = SecondaryMap::new();
    for (function, defs) in module.functions.values().zip(defs) {
        function.for_each_inst(|_, _, inst| match inst.kind {
            InstKind::Alu(_) | InstKind::Copy { .. } => {}
            InstKind::Deref(d) if defs.constant_index(function, &module.types, d).is_some() => {}
            InstKind::Call { .. } if context.planted(ESCAPED) => {}
            ref kind => kind.for_each_src(|src| {
                if let Some(var) = defs.whole_variable(function, src.value) {
                    needed[var] = true;
                }
            }),
        });
    }
    needed
}

fn piece(types: &Types, whole: &Variable, part: Part, context: &Context) -> Variable {
    let count = types.lane_count(part.ty) as usize;
    let mut initializer = whole.initializer.clone();
    if let Some(lanes) = &mut initializer {
        let mut start = part.offset as usize;
        if context.planted(INITIALIZER_OFFSET) {
            start = start.min(part.index as usize * count);
        }
        *lanes = lanes[start..][..count].into();
    }
    if context.planted(ZERO_INITIALIZER) {
        initializer.take_if(|lanes| lanes.iter().all(|&lane| lane == 0));
    }
    let name = match &*whole.name {
        "" => whole.name.clone(),
        name => format!("{name}_{}", part.index).into(),
    };
    Variable { name, ty: part.ty, initializer, ..whole.clone() }
}

struct Splitter<'a> {
    types: &'a Types,
    variables: &'a Variables,
    defs: &'a Defs,
    pieces: &'a Pieces,
}

impl Splitter<'_> {
    fn pieces(&self, function: &Function, pointer: Src) -> &[VarId] {
        self.defs.whole_variable(function, pointer.value).map_or(&[], |var| &self.pieces[var])
    }

    fn rewrite(&self, cursor: &mut Cursor<'_>, id: InstId) {
        let function = &mut *cursor.function;
        match function.insts[id].kind {
            InstKind::Deref(Deref::Var(var)) if !self.pieces[var].is_empty() => cursor.remove(),
            InstKind::Deref(deref) => {
                if let Some(parent) = deref.parent()
                    && let pieces @ [_, ..] = self.pieces(function, parent)
                    && let Some(index) = self.defs.constant_index(function, self.types, deref)
                {
                    function.insts[id].kind = InstKind::Deref(Deref::Var(pieces[index as usize]));
                }
            }
            InstKind::Copy { to, from }
                if [to, from].iter().any(|&side| !self.pieces(function, side).is_empty()) =>
            {
                cursor.remove();
                self.copy_by_parts(cursor, to, from);
            }
            _ => {}
        }
    }

    /// Replaces a copy by a copy of each part. That is safe because two places of the same type are
    /// either identical or do not overlap at all.
    fn copy_by_parts(&self, builder: &mut Builder<'_>, to: Src, from: Src) {
        for part in self.types.parts(self.defs.pointee(to)) {
            let [to, from] = [to, from].map(|whole| {
                match self.pieces(builder.function, whole).get(part.index as usize) {
                    Some(&piece) => builder.var(piece, &self.variables[piece]).src(),
                    None => builder.part(self.defs.value(whole), part).src(),
                }
            });
            builder.effect(InstKind::Copy { to, from });
        }
    }
}
