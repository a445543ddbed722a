//! Removing what an edit left unused.

use shadersmith::ir::{
    Defs, Deref, Function, FunctionId, InstId, InstKind, Module, PrimaryMap, SecondaryMap, Src,
    TempId, TempRef, VarId,
};

type Marks = SecondaryMap<InstId, bool>;

/// The instructions of a module that nothing observable needs.
pub(super) struct Liveness(PrimaryMap<FunctionId, Marks>);

impl Liveness {
    pub fn new(module: &Module) -> Self {
        let dead = module.functions.values().map(|function| {
            let live = mark(function, |_| false);
            let mut dead = Marks::new();
            function.for_each_inst(|_, id, _| dead[id] = !live[id]);
            dead
        });
        Self(dead.collect())
    }

    pub fn is_dead(&self, function: FunctionId, inst: InstId) -> bool {
        self.0[function][inst]
    }
}

/// The instructions that effects, conditions and `roots` need.
fn mark(function: &Function, is_root: impl Fn(InstId) -> bool) -> Marks {
    let defs = Defs::new(function);
    let mut pending = Vec::new();
    function.for_each_inst(|_, id, inst| {
        pending.extend((inst.kind.has_effect() || is_root(id)).then_some(id))
    });
    let definition = |src: Src| defs.contains(src.value).then(|| defs.inst(src.value));
    function.body.for_each_construct(&mut |_, construct| {
        pending.extend(construct.kind.condition().and_then(definition))
    });
    let mut live = Marks::new();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut live[id], true) {
            function.insts[id].kind.for_each_src(|src| pending.extend(definition(src)));
        }
    }
    live
}

/// Removes the instructions that nothing needs, except those that `keep` wants, and what they need.
pub(super) fn instructions(function: &mut Function, keep: impl Fn(InstId) -> bool) {
    let live = mark(function, keep);
    function.retain_insts(|id, _| live[id]);
}

/// Which functions the entry point calls, directly or not.
pub(super) fn called(module: &Module) -> SecondaryMap<FunctionId, bool> {
    let mut called = SecondaryMap::<FunctionId, bool>::new();
    let mut pending = vec![module.entry];
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut called[id], true) {
            module.functions[id].for_each_inst(|_, _, inst| {
                if let InstKind::Call { callee, .. } = inst.kind {
                    pending.push(callee);
                }
            });
        }
    }
    called
}

/// Which variables some instruction names.
pub(super) fn named(module: &Module) -> SecondaryMap<VarId, bool> {
    let mut named = SecondaryMap::new();
    for function in module.functions.values() {
        function.for_each_inst(|_, _, inst| {
            if let InstKind::Deref(Deref::Var(var)) = inst.kind {
                named[var] = true;
            }
        });
    }
    named
}

/// Removes the temp registers that no instruction names.
pub(super) fn temps(function: &mut Function) {
    let old = std::mem::take(&mut function.temps);
    let mut new = PrimaryMap::new();
    let mut renamed = SecondaryMap::<TempId, Option<TempId>>::new();
    function.for_each_inst_mut(|inst| {
        if let InstKind::ReadTemp(TempRef { temp, .. })
        | InstKind::WriteTemp { to: TempRef { temp, .. }, .. } = &mut inst.kind
        {
            *temp = *renamed[*temp].get_or_insert_with(|| new.push(old[*temp]));
        }
    });
    function.temps = new;
}
