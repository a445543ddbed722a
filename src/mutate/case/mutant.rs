//! A case that is being changed, and the random choice of places in it.

use arbitrary::Unstructured;

use crate::choose::Choose;
use crate::generate::Config;
use crate::interpret::Counts;
use crate::ir::edit::{self, Point};
use crate::ir::{
    Builder, Case, Defs, EntityRef, Function, FunctionId, Inst, InstId, InstKind, Src, ValueType,
};

/// One choice of a place in this many may fall in code that never ran, where anything is defined.
/// The others keep to code that ran, where a wrong optimization can show.
const DEAD_CODE: usize = 5;
/// How many instructions or values count as near to a place.
pub(super) const NEAREST: usize = 4;

pub(super) struct Mutant<'a, 'data> {
    pub case: Case,
    pub u: &'a mut Unstructured<'data>,
    /// What the case did before it was changed.
    pub counts: &'a Counts,
    pub donor: Option<&'a Case>,
    pub config: &'a Config,
    /// The instruction at which the previous mutation was made. A third of all mutations stay near
    /// to it, because a compiler's mistake often needs two unusual things in one place.
    pub last_site: Option<(FunctionId, InstId)>,
    /// The first instruction that this mutation chose.
    pub site: Option<(FunctionId, InstId)>,
}

/// One operand of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    /// Where it is read: before its instruction, or for a phi at the end of the predecessor.
    pub at: Point,
    pub inst: InstId,
    /// Its index among [`InstKind::srcs`].
    pub index: usize,
    pub src: Src,
    pub ty: ValueType,
}

impl<'data> Choose<'data> for Mutant<'_, 'data> {
    fn bytes(&mut self) -> &mut Unstructured<'data> {
        self.u
    }
}

impl Mutant<'_, '_> {
    pub fn function(&mut self, at: Point) -> &mut Function {
        &mut self.case.module.functions[at.function]
    }

    pub fn defs(&self, at: Point) -> Defs {
        Defs::new(&self.case.module.functions[at.function])
    }

    /// Inserts at a point, and moves the point past what was inserted.
    pub fn build<T>(&mut self, at: &mut Point, insert: impl FnOnce(&mut Builder) -> T) -> T {
        at.build(&mut self.case.module, insert)
    }

    /// An instruction that is `wanted`, and the point just before it.
    pub fn instruction(&mut self, wanted: impl Fn(&Inst) -> bool) -> Option<(Point, InstId)> {
        let may_be_dead = self.one_in(DEAD_CODE);
        let (mut found, mut before_last_site) = (Vec::new(), None);
        self.case.module.for_each_point(|at, id, inst| {
            if self.last_site == Some((at.function, id)) {
                before_last_site = Some(found.len());
            }
            if wanted(inst) && (may_be_dead || self.counts.executions(at.function, id) > 0) {
                found.push((at, id, inst.kind.describe().opcode));
            }
        });
        let mut range = 0..found.len();
        match (self.below(3), before_last_site) {
            (0, Some(middle)) => {
                range = middle.saturating_sub(NEAREST / 2)..found.len().min(middle + NEAREST / 2);
            }
            (1, _) => {}
            // Each kind of instruction gets an equal turn, however rare it is.
            _ => {
                let present = found.iter().fold(0u64, |set, &(.., opcode)| set | 1 << opcode as u8);
                let kind = self.pick((0..u64::BITS as u8).filter(|bit| present >> bit & 1 == 1))?;
                found.retain(|&(.., opcode)| opcode as u8 == kind);
                range = 0..found.len();
            }
        }
        let (at, id, _) = *found.get(range.start + self.below(range.len()))?;
        self.site.get_or_insert((at.function, id));
        Some((at, id))
    }

    /// A point where an instruction other than a phi may be inserted.
    pub fn point(&mut self) -> Option<Point> {
        let function = self.case.module.entry;
        let Some((at, _)) = self.instruction(|inst| !inst.kind.is_phi()) else {
            let block = self.case.module.functions[function].body.entry;
            return Some(Point { function, block, position: 0 });
        };
        if self.one_in(2) { self.point_near(at) } else { Some(at) }
    }

    /// As [`Self::point`], but in the function of `near`, usually close to it, and in empty blocks too.
    pub fn point_near(&mut self, near: Point) -> Option<Point> {
        let blocks = self.function(near).blocks_in_order();
        let home = blocks.iter().position(|&block| block == near.block)?;
        let reach = [0, 0, 1, 2, NEAREST, blocks.len()][self.below(6)];
        let block =
            *self.pick(&blocks[home.saturating_sub(reach)..blocks.len().min(home + reach + 1)])?;
        let mut at = Point { block, ..near };
        let (mut first, mut last) = (self.function(at).phis(block).len(), self.end_of(at).position);
        if reach == 0 {
            first = first.max(near.position.saturating_sub(2 * NEAREST)).min(last);
            last = last.min(near.position + 2 * NEAREST).max(first);
        }
        at.position = first + self.below(last - first + 1);
        Some(at)
    }

    /// The end of a point's block, but before its jump.
    pub fn end_of(&mut self, at: Point) -> Point {
        Point { position: Builder::at_end(self.function(at), at.block).position, ..at }
    }

    /// The point just before an instruction.
    pub fn before(&self, function: FunctionId, inst: InstId) -> Option<Point> {
        let mut found = None;
        self.case.module.for_each_point(|at, id, _| {
            if (at.function, id) == (function, inst) {
                found = Some(at);
            }
        });
        found
    }

    /// The point just after an instruction, or after the phis that it is among.
    pub fn after(&mut self, function: FunctionId, inst: InstId) -> Option<Point> {
        let at = self.before(function, inst)?;
        let phis = self.function(at).phis(at.block).len();
        Some(Point { position: phis.max(at.position + 1), ..at })
    }

    /// An operand whose type is `wanted`.
    pub fn operand(&mut self, wanted: impl Fn(ValueType) -> bool) -> Option<Operand> {
        (0..NEAREST).find_map(|_| {
            let (at, inst) = self.instruction(|inst| inst.kind.any_src(|_| true))?;
            self.operand_of(at, inst, &wanted)
        })
    }

    /// An operand, whose type is `wanted`, of the instruction just after a point.
    pub fn operand_of(
        &mut self,
        mut at: Point,
        inst: InstId,
        wanted: impl Fn(ValueType) -> bool,
    ) -> Option<Operand> {
        let (defs, kind) = (self.defs(at), self.function(at).insts[inst].kind.clone());
        let srcs = kind.srcs().into_iter().enumerate();
        let (index, src) = self.pick(srcs.filter(|&(_, src)| wanted(defs.src_type(src))))?;
        if let InstKind::Phi(sources) = kind {
            at = self.end_of(Point { block: sources[index].block, ..at });
        }
        Some(Operand { at, inst, index, src, ty: defs.src_type(src) })
    }

    pub fn set_operand(&mut self, Operand { at, inst, index, .. }: Operand, src: Src) {
        self.function(at).insts[inst].kind.set_src(index, src);
    }

    /// Restores SSA form in a point's function, which leaves every point in it out of date. On a path
    /// that misses its definition, a use usually gets a literal, since poison seldom survives the run.
    pub fn repair(&mut self, at: Point) {
        self.repair_with(at, edit::repair);
    }

    pub fn repair_with(&mut self, at: Point, repair: impl FnOnce(&mut Function)) {
        let first_new = self.function(at).insts.len();
        repair(self.function(at));
        for id in (first_new..self.function(at).insts.len()).map(InstId::new) {
            if let Inst { dest: Some(dest), kind: InstKind::Undef, .. } =
                self.function(at).insts[id]
                && !self.one_in(8)
                && let Some(lanes) = dest.ty.data().and_then(|ty| self.lanes(ty))
            {
                self.function(at).insts[id].kind = InstKind::Const(lanes);
            }
        }
    }
}
