//! A function's body, checked in two walks. The first checks the ids and nesting of blocks and
//! instructions, so that the second can build a control-flow graph and check everything else.

use std::cell::RefCell;

use super::calls::Call;
use super::ssa::{Point, Registers};
use super::variables::Owners;
use super::{Context, const_in, limits};
use crate::ir::{
    BlockId, Cfg, Direction, EntityRef, Function, FunctionId, InstId, InstKind, Kept, Location,
    Region, ValueId,
};

/// The state of the second walk.
pub(super) struct Body<'a> {
    pub cx: &'a Context<'a>,
    pub owners: &'a Owners,
    pub id: FunctionId,
    pub function: &'a Function,
    pub cfg: Cfg,
    /// The instructions that were valid in this function before the latest changes.
    pub kept: &'a Kept,
    pub registers: Registers<'a>,
    /// Each pointer that is written through, with the place of the write. `None` unless the function
    /// has a `const_in` parameter.
    pub writes: Option<RefCell<Vec<(ValueId, Location)>>>,
}

/// Checks the total number of registers, which bounds every table that is indexed by register.
pub(super) fn within_register_limit(cx: &Context) -> bool {
    let (mut count, most) = (0u32, limits::REGISTERS);
    cx.module.functions.iter().all(|(id, function)| {
        count = count.saturating_add(function.value_count);
        cx.at(Location::Function(id));
        require!(cx, count <= most, RegisterLimit, "the module has over {most} SSA registers")
            .is_some()
    })
}

/// Checks one function's body, and adds its calls to `calls`.
pub(super) fn check(
    cx: &Context,
    owners: &Owners,
    id: FunctionId,
    kept: &Kept,
    calls: &mut Vec<Call>,
) {
    let function = &cx.module.functions[id];
    let mut walk = FirstWalk {
        cx,
        id,
        function,
        placed: vec![false; function.blocks.len() + function.insts.len()],
        registers: Registers::new(function),
        calls,
    };
    if walk.region(&function.body, Location::Function(id), 0).is_none() {
        return;
    }
    let has_const_in = function.params.iter().any(|param| param.direction == Direction::ConstIn);
    let (registers, writes) = (walk.registers, has_const_in.then(RefCell::default));
    let body = Body { cx, owners, id, function, cfg: Cfg::new(function), kept, registers, writes };
    body.check_temps();
    body.check_control();
    const_in::check(&body);
}

/// The state of the first walk, which also finds definitions and calls.
struct FirstWalk<'a> {
    cx: &'a Context<'a>,
    id: FunctionId,
    function: &'a Function,
    /// For each block and then each instruction, whether the walk has met it.
    placed: Vec<bool>,
    registers: Registers<'a>,
    calls: &'a mut Vec<Call>,
}

impl FirstWalk<'_> {
    fn region(&mut self, region: &Region, parent: Location, depth: u32) -> Option<()> {
        self.block(region.entry, parent)?;
        for construct in &region.constructs {
            let (location, most) = (Location::Construct(self.id, construct.merge), limits::NESTING);
            self.cx.at(location);
            require!(self.cx, depth < most, NestingLimit, "constructs nest over {most} deep")?;
            for inner in construct.kind.regions() {
                self.region(inner, location, depth + 1)?;
            }
            self.block(construct.merge, parent)?;
        }
        Some(())
    }

    fn block(&mut self, block: BlockId, parent: Location) -> Option<()> {
        let (cx, function) = (self.cx, self.function);
        cx.at(parent);
        require!(cx, function.blocks.is_valid(block), IdRange, "there is no block {block}")?;
        require!(cx, self.place(block.index()), PlacedOnce, "block {block} is placed twice")?;
        for (index, &inst) in (0..).zip(&function.blocks[block].insts) {
            if !function.insts.is_valid(inst) {
                cx.at(parent);
                return fail!(cx, IdRange, "there is no instruction {inst} for block {block}");
            }
            self.inst(inst, Point { block, index })?;
        }
        Some(())
    }

    fn inst(&mut self, id: InstId, point: Point) -> Option<()> {
        let (cx, inst) = (self.cx, &self.function.insts[id]);
        cx.at(Location::Inst(self.id, id));
        let is_first = self.place(self.function.blocks.len() + id.index());
        require!(cx, is_first, PlacedOnce, "the instruction is placed twice")?;
        if let Some(dest) = &inst.dest {
            self.registers.define(cx, self.id, dest, id, point);
        }
        if let InstKind::Call { callee, .. } = inst.kind {
            self.calls.push(Call { caller: self.id, inst: id, callee });
        }
        Some(())
    }

    /// Marks a slot of `placed`, and says whether it was free.
    fn place(&mut self, slot: usize) -> bool {
        !std::mem::replace(&mut self.placed[slot], true)
    }
}
