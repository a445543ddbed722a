//! Which instructions matter: those that an effect depends on, through data or control.
//!
//! This is aggressive dead code elimination. All starts dead, and a worklist marks the entry points,
//! the effects in live functions, and then whatever a live instruction needs: the definitions of its
//! operands, the branches that decide whether it runs, and the stores to a local variable that it
//! reads. So in `if (c) { x = 1; }` the `if` and `c` are live only if something live reads `x`.

use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};
use shadersmith::spirv::{At, BlockId, Function, Hold, Id, Inst, Module};

/// Which instructions of a module are live. A selection or a loop is live if its header's
/// terminator is. A label's mark means nothing: a block stays as long as its construct does.
pub(super) struct Liveness<'m> {
    module: &'m Module,
    live: Vec<bool>,
    pending: Vec<At>,
    attachments: FxHashMap<Id, Vec<At>>,
    /// The stores to each local variable that nothing live reads.
    unread_stores: FxHashMap<At, Vec<At>>,
    /// The blocks directly inside each construct.
    children: Vec<Vec<BlockId>>,
    /// The functions that are worth calling even if their result is not used.
    effectful: FxHashSet<Id>,
}

impl<'m> Liveness<'m> {
    pub fn new(module: &'m Module) -> Self {
        let mut children = vec![Vec::new(); module.flow.blocks.len()];
        for (child, block) in module.flow.blocks.iter().enumerate() {
            if let Some(parent) = block.parent {
                children[parent].push(child);
            }
        }
        let mut liveness = Self {
            module,
            live: vec![false; module.insts.len()],
            pending: Vec::new(),
            attachments: module.attachments(),
            unread_stores: module.group(|inst| written_local(module, inst)),
            children,
            effectful: effectful_functions(module),
        };
        for (at, inst) in module.iter() {
            let is_global = module.flow.function_at(at).is_none();
            let is_root = match inst.target() {
                Some(target) if module.def(target).is_some() => inst.hold == Hold::Frozen,
                _ if is_global => inst.id == 0 || is_held(inst),
                _ => inst.op == Op::Function && is_held(inst),
            };
            if is_root {
                liveness.keep(at);
            }
        }
        liveness
    }

    pub fn is_live(&self, at: At) -> bool {
        self.live[at]
    }

    /// Makes an instruction live, and all that it depends on.
    pub fn keep(&mut self, at: At) {
        self.mark(at);
        while let Some(at) = self.pending.pop() {
            self.follow_operands(at);
            self.follow_control(at);
        }
    }

    fn mark(&mut self, at: At) {
        if !std::mem::replace(&mut self.live[at], true) {
            self.pending.push(at);
        }
    }

    fn mark_all(&mut self, positions: impl IntoIterator<Item = At>) {
        for at in positions {
            self.mark(at);
        }
    }

    fn follow_operands(&mut self, at: At) {
        let module = self.module;
        let inst = &module[at];
        // An entry point's interface keeps nothing alive.
        let count = if inst.op == Op::EntryPoint { 1 } else { usize::MAX };
        // A store or an access chain does not read the variable that its first operand points into.
        let only_addresses_first = inst.op == Op::Store || inst.is_access_chain();
        for (index, id) in inst.mentions().take(count).enumerate() {
            self.mark_all(module.position(id));
            if (index > 0 || !only_addresses_first)
                && let Some(stores) = module.local(id).and_then(|at| self.unread_stores.remove(&at))
            {
                self.mark_all(stores);
            }
            if inst.op == Op::Phi
                && let Some(parent) = module.flow.block_named(id)
            {
                self.mark(module.flow[parent].terminator);
            }
        }
        let attached = self.attachments.remove(&inst.id);
        self.mark_all(attached.into_iter().flatten());
    }

    fn follow_control(&mut self, at: At) {
        let flow = &self.module.flow;
        match (flow.function_at(at), flow.block_at(at)) {
            (Some(function), _) if at == function.start => self.enter_function(function),
            (Some(function), Some(block)) if at != flow[block].label => {
                self.mark(function.start);
                for header in flow.scope(block).into_iter().chain(flow[block].parent) {
                    self.mark(flow[header].terminator);
                }
                if at == flow[block].terminator && flow[block].merge.is_some() {
                    self.enter_construct(block);
                }
            }
            _ => {}
        }
    }

    /// A live function needs its signature, its returns, its effects and the branches between them.
    fn enter_function(&mut self, function: &Function) {
        let module = self.module;
        for at in function.start..=function.end {
            let inst = &module[at];
            let is_root = module.flow.block_at(at).is_none_or(|block| {
                let block = &module.flow[block];
                let is_outermost = block.parent.is_none() && block.merge.is_none();
                (at == block.terminator && is_outermost)
                    || inst.is_return()
                    || acts(module, inst)
                    || (inst.op == Op::FunctionCall && self.effectful.contains(&inst.word(0)))
            });
            if is_root {
                self.mark(at);
            }
        }
    }

    /// A construct needs its own branches, and every way out of it.
    fn enter_construct(&mut self, header: BlockId) {
        let flow = &self.module.flow;
        self.mark(flow[header].tail);
        let children = std::mem::take(&mut self.children[header]);
        let plain = children.into_iter().filter(|&child| flow[child].merge.is_none());
        let named = flow[header].merge.into_iter().chain(flow[header].continues);
        // A loop may be its own continue target, and the branches into it are no ways out of it.
        let named = named.filter(|&block| block != header);
        let exits = named.flat_map(|block| flow[block].predecessors.iter().copied());
        self.mark_all(plain.chain(exits).map(|block| flow[block].terminator));
    }
}

fn is_held(inst: &Inst) -> bool {
    matches!(inst.hold, Hold::Dead | Hold::Frozen)
}

fn written_local(module: &Module, inst: &Inst) -> Option<At> {
    (inst.op == Op::Store).then(|| module.local(inst.word(0)))?
}

/// Whether an instruction in a block is needed even if nothing uses it.
fn acts(module: &Module, inst: &Inst) -> bool {
    (is_held(inst) && inst.op != Op::Label)
        || (module.has_effect(inst) && written_local(module, inst).is_none())
}

fn effectful_functions(module: &Module) -> FxHashSet<Id> {
    let flow = &module.flow;
    let acts_itself = |function: &&Function| {
        let mut code = function.blocks.clone().flat_map(|block| flow[block].insts());
        function.blocks.is_empty() || code.any(|at| acts(module, &module[at]))
    };
    let mut pending: Vec<_> = flow.functions.iter().filter(acts_itself).collect();
    let (calls, mut effectful) = (module.calls(), FxHashSet::default());
    while let Some(function) = pending.pop() {
        let id = module[function.start].id;
        if effectful.insert(id) {
            pending.extend(
                calls.get(&id).into_iter().flatten().filter_map(|&at| flow.function_at(at)),
            );
        }
    }
    effectful
}
