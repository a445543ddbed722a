//! Moving code into a function of its own.

use std::ops::Range;

use rspirv::spirv::{Op, StorageClass};
use rustc_hash::FxHashMap;

use super::mutant::Mutant;
use crate::spirv::{At, Id, Inst, Module, Operand};

/// Replaces some instructions by a call of a new function that holds them. It takes the values and
/// variables that they use, and returns a struct if more than one of their results is needed.
pub fn outline(mutant: &mut Mutant) -> Option<()> {
    let module = mutant.module;
    let stretch = mutant.stretch(|this, stretch| {
        // Of all pointers, only a whole variable may be an argument.
        let is_variable = |inst: &Inst| {
            matches!(inst.op, Op::Variable | Op::FunctionParameter)
                && module.def(inst.ty).and_then(Inst::class) == Some(StorageClass::Function)
        };
        inputs(module, stretch)
            .into_iter()
            .all(|input| this.draft.has_constants(input.ty) || is_variable(input))
    })?;
    let (inputs, escapes) = (inputs(module, stretch.clone()), mutant.escapes(&stretch));
    let types = |insts: &[&Inst]| Vec::from_iter(insts.iter().map(|inst| Operand::Id(inst.ty)));
    let returned = match escapes[..] {
        [] => mutant.draft.declare(Op::TypeVoid, 0, &[]),
        [only] => only.ty,
        _ => mutant.draft.declare_distinct(Op::TypeStruct, 0, &types(&escapes)),
    };
    let signature = [vec![Operand::Id(returned)], types(&inputs)].concat();
    let signature = mutant.draft.declare(Op::TypeFunction, 0, &signature);

    let (callee, mut names) = (mutant.draft.fresh(), FxHashMap::default());
    let mut body = vec![Inst::new(
        Op::Function,
        returned,
        callee,
        &[Operand::Literal(0), Operand::Id(signature)],
    )];
    for input in &inputs {
        let parameter = mutant.draft.fresh();
        names.insert(input.id, parameter);
        body.push(Inst::new(Op::FunctionParameter, input.ty, parameter, &[]));
    }
    body.push(Inst::label(mutant.draft.fresh()));
    for at in stretch.clone() {
        body.push(mutant.copy(at, &mut names));
        mutant.draft.remove(at);
    }
    let mut results = Vec::from_iter(escapes.iter().map(|escape| Operand::Id(names[&escape.id])));
    if results.len() > 1 {
        let whole = mutant.draft.fresh();
        body.push(Inst::new(Op::CompositeConstruct, returned, whole, &results));
        results = vec![Operand::Id(whole)];
    }
    body.push(Inst::new(
        if results.is_empty() { Op::Return } else { Op::ReturnValue },
        0,
        0,
        &results,
    ));
    mutant.add_function(body);

    let arguments = Vec::from_iter(inputs.iter().map(|input| input.id));
    let call = mutant.call(callee, returned, &arguments);
    for (member, escape) in (0..).zip(&escapes) {
        let result = match escapes.len() {
            1 => call,
            _ => mutant.emit_with(Op::CompositeExtract, escape.ty, &[call], &[member]),
        };
        mutant.redirect(&stretch, escape.id, result);
    }
    Some(())
}

/// What a stretch uses of its function's other instructions.
fn inputs(module: &Module, stretch: Range<At>) -> Vec<&Inst> {
    let ids = module.insts[stretch.clone()].iter().flat_map(Inst::ids);
    let mut defs = Vec::from_iter(ids.filter_map(|id| module.position(id)).filter(|&def| {
        !stretch.contains(&def)
            && module[def].op != Op::Function
            && module.flow.function_at(def).is_some()
    }));
    defs.sort_unstable();
    defs.dedup();
    defs.into_iter().map(|def| &module[def]).collect()
}

impl Mutant<'_, '_, '_> {
    /// Adds a function, given without its `OpFunctionEnd`, after the one that holds the cursor.
    pub(super) fn add_function(&mut self, function: Vec<Inst>) {
        // A draft inserts only before an instruction, so the new function takes over the old one's end.
        let end = self.function().end;
        for inst in [Inst::new(Op::FunctionEnd, 0, 0, &[])].into_iter().chain(function) {
            self.draft.insert(end, inst);
        }
    }

    pub(super) fn call(&mut self, callee: Id, returned: Id, arguments: &[Id]) -> Id {
        self.emit(Op::FunctionCall, returned, &[&[callee], arguments].concat())
    }
}
