//! Moves on functions and their calls.

use rspirv::spirv::{Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};
use shadersmith::spirv::edit::Draft;
use shadersmith::spirv::{At, Block, BlockId, Function, Hold, Id, Inst, Module, Operand};

use super::{Rule, Site};

/// About how many instructions a function costs beyond its body.
const OVERHEAD: usize = 8;

pub(super) const INLINE: Rule = Rule::new("inline", inlinable, |draft, sites| {
    let module = draft.module;
    let (callers, attachments) = (module.calls(), module.attachments());
    let mut calls: Vec<At> =
        sites.iter().flat_map(|site| &callers[&module[site.at].id]).copied().collect();
    calls.sort_unstable();
    // The label that now starts the last part of each block that has been split.
    let mut last_parts = FxHashMap::default();
    for call in calls {
        let last_part = Inliner::new(draft, call).run(draft, &attachments);
        last_parts.extend(module.flow.block_at(call).zip(last_part));
    }
    for (block, last_part) in last_parts {
        draft.hand_over_edges(&module.flow[block], last_part);
    }
});

pub(super) const REMOVE_PARAMETERS: Rule = Rule::new(
    "remove parameters",
    |module| {
        let functions = changeable_functions(module);
        let all = functions.iter().flat_map(|(function, _)| parameters(module, function));
        all.rev().map(|at| Site { at, choice: 0 }).collect()
    },
    |draft, sites| {
        let (module, calls) = (draft.module, draft.module.calls());
        let function = |site: &Site| module.flow.function_at(site.at).expect("it has parameters");
        for sites in sites.chunk_by(|a, b| function(a).start == function(b).start) {
            let function = function(&sites[0]);
            for site in sites {
                let index = parameters(module, function).take_while(|&at| at != site.at).count();
                for &call in calls.get(&module[function.start].id).into_iter().flatten() {
                    draft.change(call, |call| _ = call.operands.remove(1 + index));
                }
                remove_parameter(draft, site.at);
            }
            retype(draft, function, module[function.start].ty);
        }
    },
);

pub(super) const REMOVE_RESULTS: Rule = Rule::new(
    "remove return values",
    |module| {
        let starts = changeable_functions(module).into_iter().map(|(function, _)| function.start);
        starts
            .filter(|&at| module.is_data(module[at].ty))
            .map(|at| Site { at, choice: 0 })
            .collect()
    },
    |draft, sites| {
        let (module, calls) = (draft.module, draft.module.calls());
        let void = draft.declare(Op::TypeVoid, 0, &[]);
        for function in sites.iter().filter_map(|site| module.flow.function_at(site.at)) {
            retype(draft, function, void);
            for at in (function.start..function.end).filter(|&at| module[at].is_return()) {
                draft.set(at, Inst::new(Op::Return, 0, 0, &[]));
            }
            for &call in calls.get(&module[function.start].id).into_iter().flatten() {
                let id = draft.fresh();
                draft.change(call, |call| (call.ty, call.id) = (void, id));
            }
        }
    },
);

/// Makes an entry point of a function that nothing calls, and removes the entry point's own function.
/// A bug that needs only that some code exist then needs one function and not two.
pub(super) const ADOPT_ORPHANS: Rule = Rule::new(
    "make an uncalled function the entry point",
    |module| {
        let functions = changeable_functions(module);
        let uncalled = |id: Id| {
            functions
                .iter()
                .find(|(function, calls)| module[function.start].id == id && calls.is_empty())
        };
        let Some((at, entry_point)) = module.globals().find(|(_, inst)| inst.op == Op::EntryPoint)
        else {
            return Vec::new();
        };
        let Some((own, _)) = uncalled(entry_point.word(1)) else { return Vec::new() };
        let orphans = functions.iter().map(|(function, _)| function.start).filter(|&start| {
            module[start].hold == Hold::Dead && module[start].word(1) == module[own.start].word(1)
        });
        orphans.map(|choice| Site { at, choice }).collect()
    },
    |draft, sites| {
        let (module, Site { at, choice }) = (draft.module, sites[0]);
        let own =
            module.position(module[at].word(1)).and_then(|start| module.flow.function_at(start));
        let own = own.expect("the entry point has a function");
        draft.change(at, |entry_point| entry_point.operands[1] = Operand::Id(module[choice].id));
        draft.replace(own.start, module[choice].id);
        for at in own.start + 1..=own.end {
            draft.remove(at);
        }
    },
)
.choosing_instruction()
.one_at_a_time()
.guess();

fn parameters(module: &Module, function: &Function) -> impl DoubleEndedIterator<Item = At> {
    let end = function.blocks.clone().next().map_or(function.end, |entry| module.flow[entry].label);
    (function.start..end).filter(|&at| module[at].op == Op::FunctionParameter)
}

/// The functions whose signatures may be changed, each with its calls. There may be no call, as with
/// a kernel.
fn changeable_functions(module: &Module) -> Vec<(&Function, Vec<At>)> {
    let mut calls = module.calls();
    let functions = module.flow.functions.iter().filter(|function| !function.blocks.is_empty());
    // An instruction that takes a function as a value, such as `OpEnqueueKernel`, fixes its signature.
    let takers =
        module.code().filter(|(_, inst)| !matches!(inst.op, Op::FunctionCall | Op::ExtInst));
    let taken: FxHashSet<_> = takers.flat_map(|(_, inst)| inst.ids()).collect();
    let called = functions
        .filter(|function| !taken.contains(&module[function.start].id))
        .map(|function| (function, calls.remove(&module[function.start].id).unwrap_or_default()));
    let is_free = |(function, calls): &(&Function, Vec<At>)| {
        let count = 1 + parameters(module, function).count();
        let is_plain = |&call: &At| {
            module[call].operands.len() == count && module.flow.block_at(call).is_some()
        };
        calls.iter().all(is_plain)
            && calls.iter().chain([&function.start]).all(|&at| module[at].hold != Hold::Frozen)
    };
    called.filter(is_free).collect()
}

/// The uses of a parameter get a stand-in. A pointer has none, so one that points at a caller's variable
/// is replaced by a new local variable.
fn remove_parameter(draft: &mut Draft<'_>, at: At) {
    let ty = draft.module[at].ty;
    let class = draft.module.def(ty).and_then(Inst::class);
    if class == Some(StorageClass::Function) && !draft.options.no_undef {
        let id = draft.variable(at, ty, StorageClass::Function);
        draft.replace(at, id);
    }
    draft.remove(at);
}

/// Gives a function the type that fits the parameters that it has left.
fn retype(draft: &mut Draft<'_>, function: &Function, returns: Id) {
    let parameters = parameters(draft.module, function).filter_map(|at| draft.get(at));
    let types: Vec<_> =
        [returns].into_iter().chain(parameters.map(|inst| inst.ty)).map(Operand::Id).collect();
    let ty = draft.declare(Op::TypeFunction, 0, &types);
    draft.change(function.start, |inst| (inst.ty, inst.operands[1]) = (returns, Operand::Id(ty)));
}

/// The functions that can be inlined at every call without making the module larger.
fn inlinable(module: &Module) -> Vec<Site> {
    let flow = &module.flow;
    // A return can become a break only where there is nothing else to break out of.
    let mut is_breakable = vec![false; flow.blocks.len()];
    for (index, block) in flow.blocks.iter().enumerate() {
        let inherited = block.parent.is_some_and(|parent| is_breakable[parent]);
        is_breakable[index] =
            inherited || block.continues.is_some() || module[block.terminator].op == Op::Switch;
    }
    let is_inlinable = |(function, calls): &(&Function, Vec<At>)| {
        let body = (function.end - function.start)
            .saturating_sub(4 + parameters(module, function).count());
        let is_straight = is_straight(module, function);
        let suits = |&call: &At| {
            let block = flow.block_at(call).expect("it is code");
            !(function.start..function.end).contains(&call)
                && (is_straight || flow[block].continues.is_none())
        };
        !calls.is_empty()
            && (calls.len() - 1) * body <= OVERHEAD
            && calls.iter().all(suits)
            && function.blocks.clone().all(|block: BlockId| {
                !is_breakable[block] || !module[flow[block].terminator].is_return()
            })
    };
    let functions = changeable_functions(module).into_iter().filter(is_inlinable);
    functions.map(|(function, _)| Site { at: function.start, choice: 0 }).collect()
}

/// Whether a function is one block that returns, so that inlining it splits no block.
fn is_straight(module: &Module, function: &Function) -> bool {
    function.blocks.len() == 1 && module[module.flow[function.blocks.start].terminator].is_return()
}

/// Copies a function's body to one of its calls.
struct Inliner<'m> {
    module: &'m Module,
    call: At,
    callee: &'m Function,
    /// What stands for each of the callee's ids in the copy.
    names: FxHashMap<Id, Id>,
}

impl<'m> Inliner<'m> {
    fn new(draft: &mut Draft<'m>, call: At) -> Self {
        let module = draft.module;
        let callee =
            module.position(module[call].word(0)).and_then(|at| module.flow.function_at(at));
        let callee = callee.expect("only a function with a body is inlined");
        let results = module.insts[callee.start + 1..callee.end].iter().filter(|inst| inst.id != 0);
        let mut names: FxHashMap<_, _> = results.map(|inst| (inst.id, draft.fresh())).collect();
        names.extend(
            parameters(module, callee).map(|at| module[at].id).zip(module[call].ids().skip(1)),
        );
        Self { module, call, callee, names }
    }

    fn name(&self, id: Id) -> Id {
        *self.names.get(&id).unwrap_or(&id)
    }

    /// The copy keeps the serial number, which leads back to its source line.
    fn copy(&self, at: At) -> Inst {
        let mut inst = self.module[at].clone();
        inst.rename(|id| self.name(id));
        inst
    }

    /// Gives the label of the new block that holds the code after the call, if there is one.
    fn run(&self, draft: &mut Draft<'_>, attachments: &FxHashMap<Id, Vec<At>>) -> Option<Id> {
        let (module, call) = (self.module, self.call);
        let blocks = &module.flow.blocks[self.callee.blocks.clone()];
        let after = (!is_straight(module, self.callee)).then(|| self.enter(draft, blocks));
        let mut results = Vec::new();
        for block in blocks {
            for at in block.insts().skip(usize::from(after.is_none())) {
                let inst = self.copy(at);
                for &attached in attachments.get(&module[at].id).into_iter().flatten() {
                    if module[attached].op.is_annotation() {
                        draft.annotate(self.copy(attached));
                    }
                }
                if inst.is_return() {
                    results.extend(
                        inst.ids().flat_map(|value| [value, self.name(block.id)]).map(Operand::Id),
                    );
                    if let Some(after) = after {
                        draft.insert(call, Inst::branch(after));
                    }
                } else if inst.op == Op::Variable {
                    draft.add_variable(call, inst);
                } else {
                    draft.insert(call, inst);
                }
            }
        }
        if let Some(after) = after {
            draft.insert(call, Inst::label(after));
        }
        match results[..] {
            [] => draft.remove(call),
            [value, _] => draft.replace(call, value.word()),
            _ => draft.set(call, Inst::new(Op::Phi, module[call].ty, module[call].id, &results)),
        }
        after
    }

    /// Branches to the copy, and gives the label that its returns will branch to.
    fn enter(&self, draft: &mut Draft<'_>, blocks: &[Block]) -> Id {
        let (entry, after) = (self.name(blocks[0].id), draft.fresh());
        let mut returns = blocks.iter().filter(|block| self.module[block.terminator].is_return());
        if returns.all(|block| block.parent.is_none()) {
            draft.insert(self.call, Inst::branch(entry));
        } else {
            // Early returns break out of a switch with only a default.
            let zero = draft.number(0);
            let merge = [Operand::Id(after), Operand::Literal(0)];
            draft.insert(self.call, Inst::new(Op::SelectionMerge, 0, 0, &merge));
            draft.insert(self.call, Inst::new(Op::Switch, 0, 0, &[zero, entry].map(Operand::Id)));
        }
        after
    }
}
