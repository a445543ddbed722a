//! Functions, blocks, phis, branches and calls.

use std::rc::Rc;

use rspirv::spirv::{Decoration, Op as Spv};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Def, Lowering, Mode, Value, lacks, word, words};
use crate::interpret::program::{Action, Label, Loop, LoopId, Operand, Switch};
use crate::interpret::spirv::error::{Result, invalid, require};
use crate::ir::Scalar;
use crate::spirv::{At, BlockId, Flow, Function, Id, Inst};

/// The functions that the entry point can reach. Nothing recurses, so each has fixed slots.
#[derive(Default)]
pub struct Calls {
    callees: Vec<Callee>,
    indices: FxHashMap<Id, usize>,
    /// The index of the function being lowered.
    current: usize,
}

struct Callee {
    function: Function,
    params: Rc<[Value]>,
    result: Value,
    /// The indices of the functions that it calls.
    calls: Vec<usize>,
}

/// What lowering one function's branches needs to know of its blocks.
#[derive(Default)]
struct Blocks {
    /// The position of each block in the order of lowering.
    ranks: FxHashMap<BlockId, usize>,
    /// The innermost loop that each block is in.
    loops: FxHashMap<BlockId, LoopId>,
    /// Each phi has a second set of slots, which its block's predecessors write before they branch.
    /// The phi then copies from there, so that all phis of a block act at once.
    incoming: FxHashMap<At, Value>,
    /// For each block, the `incoming` slots that it writes before it branches, and the id for each.
    feeds: FxHashMap<Id, Vec<(Value, Id)>>,
}

/// A block's three labels: its start and, for a loop header, the labels through which the loop is
/// entered and repeated.
fn labels(block: BlockId) -> [Label; 3] {
    [0, 1, 2].map(|index| Label(3 * block as u32 + index))
}

/// The blocks that control can reach, with each construct in one piece and followed by its merge block.
///
/// This is a reverse postorder in which a header's merge block, and then its continue target, are
/// visited before its successors. They are then finished first, and so come last.
fn structured_order(flow: &Flow, entry: BlockId) -> Vec<BlockId> {
    let (mut reached, mut pending) = (FxHashSet::default(), vec![entry]);
    while let Some(block) = pending.pop() {
        if reached.insert(block) {
            pending.extend(&flow[block].successors);
        }
    }
    let (mut seen, mut order, mut pending) =
        (FxHashSet::default(), Vec::new(), vec![(entry, false)]);
    while let Some((block, is_finished)) = pending.pop() {
        if is_finished {
            order.push(block);
        } else if reached.contains(&block) && seen.insert(block) {
            pending.push((block, true));
            let next = flow[block]
                .successors
                .iter()
                .chain(&flow[block].continues)
                .chain(&flow[block].merge);
            pending.extend(next.map(|&next| (next, false)));
        }
    }
    order.reverse();
    order
}

impl Lowering<'_> {
    /// Lowers the entry point and all that it calls.
    pub(super) fn functions(&mut self, entry: Id) -> Result {
        let index = self.callee(entry)?;
        self.out.program.entry = labels(self.calls.callees[index].function.blocks.start)[0];
        while self.calls.current < self.calls.callees.len() {
            let function = self.calls.callees[self.calls.current].function.clone();
            self.function(&function).map_err(|error| error.blame(self.module, self.at))?;
            self.calls.current += 1;
        }
        require(!self.calls.has_cycle(), "a function calls itself")
    }

    /// The index of a function. Its parameters and result get their slots when it is first named.
    fn callee(&mut self, id: Id) -> Result<usize> {
        if let Some(&index) = self.calls.indices.get(&id) {
            return Ok(index);
        }
        let module = self.module;
        let start = module.position(id).filter(|&at| module[at].op == Spv::Function);
        let function =
            start.and_then(|at| module.flow.function_at(at)).filter(|f| !f.blocks.is_empty());
        let function =
            function.ok_or_else(|| invalid(format!("%{id} is not a function with a body")))?;
        let mut params = Vec::new();
        for inst in &module.insts[function.start..module.flow[function.blocks.start].label] {
            if inst.op == Spv::FunctionParameter {
                params.push(self.result(inst)?);
            }
        }
        let result = self.new_value(self.ty(module[function.start].ty)?)?;
        let callee =
            Callee { function: function.clone(), params: params.into(), result, calls: Vec::new() };
        self.calls.indices.insert(id, self.calls.callees.len());
        self.calls.callees.push(callee);
        Ok(self.calls.callees.len() - 1)
    }

    pub(super) fn call(&mut self, inst: &Inst) -> Result {
        let index = self.callee(word(inst, 0)?)?;
        self.calls.callees[self.calls.current].calls.push(index);
        let Callee { ref function, ref params, result, .. } = self.calls.callees[index];
        let (start, params) = (labels(function.blocks.start)[0], Rc::clone(params));
        require(params.len() == words(inst, 1).len(), "a call has the wrong number of arguments")?;
        for (param, id) in params.iter().zip(words(inst, 1)) {
            self.assign(*param, id)?;
        }
        self.push(Operand::NONE, Action::Call(start));
        let own = self.result(inst)?;
        self.check_type(result.ty, own.ty)?;
        self.copy(own.slot, result);
        Ok(())
    }

    /// Copies the value of an id into slots of the same type.
    fn assign(&mut self, to: Value, id: Id) -> Result {
        let value = self.value(id)?;
        self.check_type(value.ty, to.ty)?;
        self.copy(to.slot, value);
        Ok(())
    }

    fn function(&mut self, function: &Function) -> Result {
        let (module, flow) = (self.module, &self.module.flow);
        let order = structured_order(flow, function.blocks.start);
        let mut blocks = Blocks::default();
        for (rank, &block) in order.iter().enumerate() {
            self.at = flow[block].label;
            require(function.blocks.contains(&block), "a branch leaves its function")?;
            blocks.ranks.insert(block, rank);
            self.prepare(block, &mut blocks)?;
        }
        for &block in &order {
            self.begin(block, &blocks);
            for at in flow[block].label + 1..flow[block].terminator {
                let inst = &module[at];
                self.at = at;
                self.is_relaxed = self.mode == Mode::Reference
                    && self.annotations.get(inst.id, Decoration::RelaxedPrecision).is_some();
                match (inst.op, self.defs.get(&inst.id)) {
                    (Spv::Phi, Some(&Def::Value(phi))) => self.copy(phi.slot, blocks.incoming[&at]),
                    _ => self.instruction(inst)?,
                }
                // Any relaxed result may be kept as a half, even one that is only loaded or moved.
                if let (true, Some(&Def::Value(value))) = (self.is_relaxed, self.defs.get(&inst.id))
                {
                    let rounded = self.relaxed(value)?;
                    self.defs.insert(inst.id, Def::Value(rounded));
                }
            }
            (self.at, self.is_relaxed) = (flow[block].terminator, false);
            for (incoming, id) in blocks.feeds.remove(&flow[block].id).unwrap_or_default() {
                self.assign(incoming, id)?;
            }
            self.terminator(&module[self.at], block, &blocks)?;
        }
        Ok(())
    }

    /// Gives a block's loop and phis their slots, since blocks before it need them.
    fn prepare(&mut self, block: BlockId, blocks: &mut Blocks) -> Result {
        let (module, own) = (self.module, &self.module.flow[block]);
        let mut innermost = own.parent.and_then(|header| blocks.loops.get(&header).copied());
        if own.continues.is_some() {
            let new =
                Loop { header: labels(block)[0], outer: innermost, counter: self.allocate(1)? };
            innermost = Some(self.out.program.loops.push(new));
        }
        if let Some(id) = innermost {
            blocks.loops.insert(block, id);
        }
        for at in own.insts().filter(|&at| module[at].op == Spv::Phi) {
            self.at = at;
            let phi = self.result(&module[at])?;
            let incoming = self.new_value(phi.ty)?;
            blocks.incoming.insert(at, incoming);
            for [value, from] in module[at].operands.as_chunks::<2>().0 {
                blocks.feeds.entry(from.word()).or_default().push((incoming, value.word()));
            }
        }
        Ok(())
    }

    /// Places a block's labels.
    fn begin(&mut self, block: BlockId, blocks: &Blocks) {
        let [start, enter, repeat] = labels(block);
        let innermost = blocks.loops.get(&block).copied();
        (self.at, self.is_fenced) = (self.module.flow[block].label, false);
        if let Some(id) = innermost.filter(|_| self.module.flow[block].continues.is_some()) {
            self.out.program.place(repeat);
            self.push(Operand::NONE, Action::Repeat { id, break_if: None });
            self.out.program.place(enter);
            self.push(Operand::NONE, Action::Enter(id));
        }
        self.out.program.place(start);
        self.out.blocks.push(start);
        self.innermost_loop = innermost;
    }

    /// The label through which one block branches to another.
    fn edge(&self, from: BlockId, to: Id, blocks: &Blocks) -> Result<Label> {
        let flow = &self.module.flow;
        let to = flow.block_named(to).filter(|to| blocks.ranks.contains_key(to));
        let to = to.ok_or_else(|| invalid("a branch does not lead to a block"))?;
        let [start, enter, repeat] = labels(to);
        Ok(match flow[to].continues {
            Some(_) if blocks.ranks[&to] <= blocks.ranks[&from] => repeat,
            Some(_) => enter,
            None => start,
        })
    }

    fn terminator(&mut self, inst: &Inst, block: BlockId, blocks: &Blocks) -> Result {
        let action = match inst.op {
            Spv::Branch => Action::Goto(self.edge(block, word(inst, 0)?, blocks)?),
            Spv::BranchConditional => {
                let condition = self.operand(inst, 0)?;
                require(condition.ty() == Scalar::Bool.by(1).into(), "a Boolean is needed")?;
                let otherwise = self.edge(block, word(inst, 2)?, blocks)?;
                self.push(Operand::NONE, Action::Branch { condition, otherwise });
                Action::Goto(self.edge(block, word(inst, 1)?, blocks)?)
            }
            Spv::Switch => {
                let selector = self.index(word(inst, 0)?)?;
                let (width, mut cases) = (selector.scalar.bits().div_ceil(32) as usize, Vec::new());
                for case in inst.operands[2..].chunks_exact(width + 1) {
                    let bits = case[..width]
                        .iter()
                        .rev()
                        .fold(0, |bits, w| bits << 32 | u64::from(w.word()));
                    cases.push((
                        bits & selector.scalar.mask(),
                        self.edge(block, case[width].word(), blocks)?,
                    ));
                }
                cases.sort_by_key(|&(bits, _)| bits);
                let default = self.edge(block, word(inst, 1)?, blocks)?;
                Action::Switch(Box::new(Switch { selector, cases, default }))
            }
            Spv::ReturnValue => {
                self.assign(self.calls.callees[self.calls.current].result, word(inst, 0)?)?;
                Action::Return
            }
            Spv::Return => Action::Return,
            Spv::Kill | Spv::TerminateInvocation => Action::Discard,
            Spv::Unreachable => Action::Unreachable,
            _ if inst.is_terminator() || inst.is_unknown() => return Err(lacks(inst)),
            _ => return Err(invalid("a block has no terminator")),
        };
        self.push(Operand::NONE, action);
        Ok(())
    }
}

impl Calls {
    /// Whether any function calls itself, directly or not. Functions with no remaining callers are
    /// removed one by one, and only a cycle leaves any behind.
    fn has_cycle(&self) -> bool {
        let mut callers = vec![0; self.callees.len()];
        for &callee in self.callees.iter().flat_map(|caller| &caller.calls) {
            callers[callee] += 1;
        }
        let mut uncalled: Vec<usize> =
            (0..callers.len()).filter(|&index| callers[index] == 0).collect();
        while let Some(index) = uncalled.pop() {
            for &callee in &self.callees[index].calls {
                callers[callee] -= 1;
                if callers[callee] == 0 {
                    uncalled.push(callee);
                }
            }
        }
        callers.iter().any(|&count| count > 0)
    }
}
