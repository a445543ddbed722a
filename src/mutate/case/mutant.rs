//! A case that is being changed, and the random choice of places and values in it.

use arbitrary::Unstructured;

use crate::choose::Choose;
use crate::generate::Config;
use crate::interpret::Counts;
use crate::ir::edit::Point;
use crate::ir::{
    Builder, Case, Cfg, Defs, Function, Inst, InstId, InstKind, Mode, Op, Scalar, Src, Swizzle,
    Type, Value, ValueType, Variable,
};

/// One choice of a place in this many may fall in code that never ran. The others keep to code
/// that ran, where a wrong optimization can show.
const DEAD_CODE: usize = 4;
/// Half of all values are chosen among this many, which are defined nearest to their use.
const NEAREST: usize = 4;

pub(super) struct Mutant<'a, 'data> {
    pub case: Case,
    pub u: &'a mut Unstructured<'data>,
    /// What the case did before it was changed.
    pub counts: &'a Counts,
    pub donor: Option<&'a Case>,
    pub config: &'a Config,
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

    /// Inserts at a point, and moves the point past what was inserted.
    pub fn build<T>(&mut self, at: &mut Point, insert: impl FnOnce(&mut Builder) -> T) -> T {
        at.build(&mut self.case.module, insert)
    }

    /// An instruction that is `wanted`, and the point just before it.
    pub fn instruction(&mut self, wanted: impl Fn(&Inst) -> bool) -> Option<(Point, InstId)> {
        let may_be_dead = self.one_in(DEAD_CODE);
        let mut found = Vec::new();
        self.case.module.for_each_point(|at, id, inst| {
            if wanted(inst) && (may_be_dead || self.counts.executions(at.function, id) > 0) {
                found.push((at, id));
            }
        });
        self.pick(found)
    }

    /// A point where an instruction other than a phi may be inserted.
    pub fn point(&mut self) -> Option<Point> {
        Some(self.instruction(|inst| !inst.kind.is_phi())?.0)
    }

    /// As [`Self::point`], but in the function of `near`, and in empty blocks too.
    pub fn point_near(&mut self, near: Point) -> Option<Point> {
        let blocks = self.function(near).blocks_in_order();
        let home = blocks.iter().position(|&block| block == near.block)?;
        let reach = if self.one_in(3) { blocks.len() } else { NEAREST };
        let block =
            self.pick(blocks.into_iter().take(home + reach).skip(home.saturating_sub(reach)))?;
        let function = self.function(near);
        let (first, last) = (function.phis(block).len(), Builder::at_end(function, block).position);
        Some(Point { block, position: first + self.below(last - first + 1), ..near })
    }

    /// An operand whose type is `wanted`.
    pub fn operand(&mut self, wanted: impl Fn(ValueType) -> bool) -> Option<Operand> {
        let (mut at, inst) = self.instruction(|inst| inst.kind.any_src(|_| true))?;
        let function = self.function(at);
        let (defs, kind) = (Defs::new(function), function.insts[inst].kind.clone());
        let srcs = kind.srcs().into_iter().enumerate();
        let (index, src) = self.pick(srcs.filter(|&(_, src)| wanted(defs.src_type(src))))?;
        if let InstKind::Phi(sources) = kind {
            at.block = sources[index].block;
            at.position = Builder::at_end(self.function(at), at.block).position;
        }
        Some(Operand { at, inst, index, src, ty: defs.src_type(src) })
    }

    pub fn set_operand(&mut self, Operand { at, inst, index, .. }: Operand, src: Src) {
        self.function(at).insts[inst].kind.set_src(index, src);
    }

    /// The registers that may be read at a point, the nearest first.
    fn available(&mut self, at: Point) -> Vec<Value> {
        let function = self.function(at);
        let (cfg, mut values) = (Cfg::new(function), Vec::new());
        for block in std::iter::successors(Some(at.block), |&block| cfg.dominator(block)) {
            let insts = &function.blocks[block].insts;
            let insts = if block == at.block { &insts[..at.position] } else { insts };
            values.extend(insts.iter().rev().filter_map(|&inst| function.insts[inst].dest));
        }
        values
    }

    /// An operand that yields `ty` from a register that may be read at a point.
    pub fn existing(&mut self, at: Point, ty: ValueType) -> Option<Src> {
        let most = if self.one_in(2) { usize::MAX } else { NEAREST };
        let values = self.available(at).into_iter();
        let fits = |value: &Value| value.src().fitted(value.ty, ty).is_some();
        let value = self.pick(values.filter(fits).take(most))?;
        match (value.ty.shape(), ty.shape()) {
            (Some(have), Some(want)) if have.lanes > 1 && self.one_in(2) => {
                let lanes = (0..want.lanes).map(|_| self.below(have.lanes.into()) as u8);
                Some(Src::vector(value.id, Swizzle::new(lanes)))
            }
            _ => value.src().fitted(value.ty, ty),
        }
    }

    /// An operand of type `ty`: mostly an existing one, and otherwise a new literal.
    pub fn value(&mut self, at: &mut Point, ty: ValueType) -> Option<Src> {
        let existing = if self.one_in(4) { None } else { self.existing(*at, ty) };
        existing.or_else(|| self.literal(at, ty.data()?))
    }

    /// Declares a variable, as a local of the function at a point if its mode says so, and gives a
    /// pointer to it.
    pub fn declare(&mut self, at: &mut Point, variable: Variable) -> Value {
        let var = self.case.module.declare(variable.clone());
        if variable.mode == Mode::FunctionTemp {
            self.function(*at).locals.push(var);
        }
        self.build(at, |builder| builder.var(var, &variable))
    }

    /// Makes a new value matter: it replaces an operand that comes later, or goes to a new output.
    pub fn observe(&mut self, at: &mut Point, value: Value) -> Option<()> {
        let (Point { block, position, .. }, function) = (*at, self.function(*at));
        let (defs, mut uses) = (Defs::new(function), Vec::new());
        for &inst in &function.blocks[block].insts[position..] {
            for (index, src) in function.insts[inst].kind.srcs().into_iter().enumerate() {
                let fitted = value.src().fitted(value.ty, defs.src_type(src));
                uses.extend(fitted.map(|src| (inst, index, src)));
            }
        }
        if let Some((inst, index, src)) = self.pick(uses) {
            self.function(*at).insts[inst].kind.set_src(index, src);
            return Some(());
        }
        let (mut ty, mut src) = (value.ty.data()?, value.src());
        if let Some(shape) = ty.shape().filter(|shape| shape.scalar == Scalar::Bool) {
            ty = Type::from(Scalar::U32.by(shape.lanes));
            src = self.build(at, |builder| builder.alu(Op::Convert, ty, &[src])).src();
        }
        let output = self.declare(at, Variable::new("", Mode::ShaderOut, ty));
        self.build(at, |builder| builder.store(output, src));
        Some(())
    }
}
