//! Lowers a module's functions to one flat list of steps for the machine.

mod subgroup;

mod addresses;
mod composites;

use smallvec::SmallVec;

use super::layout::{Layout, is_private};
use crate::interpret::Options;
use crate::interpret::program::{
    Access, Action, Derivative, Grain, ImageAction, ImageStep, Label, Loop, LoopId, Operand,
    Operation, Program, Slots, Step, Switch, SyncPoint, TempElement, TextureStep, Update, Watch,
};
use crate::ir::{
    Alu, AtomicOp, Barrier, BlockId, Construct, ConstructKind, Deref, Function, FunctionId,
    ImageAccess, ImageOp, Inst, InstId, InstKind, Jump, Location, Module, Op, PrimaryMap, Region,
    Scalar, SecondaryMap, Src, TempRef, TextureAccess, TextureOp, TextureOperand, Type, ValueId,
    ValueType, VarId,
};

/// Where the parts of a program came from.
#[derive(Default)]
pub(super) struct SourceMap {
    /// The source location of each step.
    pub locations: Vec<Location>,
    /// The instruction of each watch.
    pub watched: Vec<(FunctionId, InstId)>,
    /// The function and the merge block of each loop.
    pub loops: PrimaryMap<LoopId, (FunctionId, BlockId)>,
}

/// Where jumps go from the place being lowered.
#[derive(Clone, Copy, Default)]
struct Targets {
    break_to: Option<Label>,
    continue_to: Option<Label>,
}

struct Lowering<'m, 'l> {
    module: &'m Module,
    layout: &'l Layout,
    options: &'l Options,
    program: Program<'m>,
    slots: Slots,
    /// The label of each function's block 0.
    first_labels: PrimaryMap<FunctionId, u32>,
    id: FunctionId,
    function: &'m Function,
    registers: SecondaryMap<ValueId, (Operand, ValueType)>,
    /// What each block hands to the phis of its successors, as destination and source.
    feeds: SecondaryMap<BlockId, SmallVec<[(Operand, Src); 2]>>,
    source: SourceMap,
    arrays: addresses::ArraysByElement,
    location: Location,
    innermost_loop: Option<LoopId>,
    /// How many source instructions and branches the next step to be added will count for.
    weight: u32,
}

pub(super) fn lower<'m>(
    module: &'m Module,
    layout: &Layout,
    options: &Options,
) -> (Program<'m>, SourceMap) {
    let mut labels = Slots::default();
    let functions = module.functions.values();
    let first_labels = functions.clone().map(|f| labels.take(f.blocks.len() as u32)).collect();
    let capacity = functions.map(|f| f.insts.len() + 2 * f.blocks.len()).sum();
    let mut lowering = Lowering {
        module,
        layout,
        options,
        program: Program::new(labels.0 as usize, capacity),
        slots: Slots(layout.private),
        first_labels,
        id: module.entry,
        function: &module.functions[module.entry],
        registers: SecondaryMap::with_default((Operand::NONE, Scalar::Bool.into())),
        feeds: SecondaryMap::new(),
        source: SourceMap { locations: Vec::with_capacity(capacity), ..SourceMap::default() },
        arrays: Default::default(),
        location: Location::Module,
        innermost_loop: None,
        weight: 0,
    };
    for id in module.functions.keys() {
        lowering.function(id);
    }
    let (entry, frame) = (lowering.start_of(module.entry), lowering.slots.0);
    (Program { entry, frame, ..lowering.program }, lowering.source)
}

impl<'m> Lowering<'m, '_> {
    fn function(&mut self, id: FunctionId) {
        let function = &self.module.functions[id];
        (self.id, self.function) = (id, function);
        self.registers.resize(function.value_count as usize);
        self.feeds.clear();
        function.for_each_inst(|_, _, inst| self.place(inst));
        self.region(&function.body, Targets::default());
        self.location = Location::Function(id);
        self.push(Operand::NONE, Action::Return);
    }

    /// Gives an instruction's result its slots. A phi gets a second set just after the first. The
    /// block's predecessors write the second set, so that all phis of a block act at once.
    fn place(&mut self, inst: &Inst) {
        let Some(dest) = inst.dest else { return };
        self.registers[dest.id] = (self.register(dest.ty), dest.ty);
        if let InstKind::Phi(sources) = &inst.kind {
            let incoming = self.register(dest.ty);
            for phi in sources {
                self.feeds[phi.block].push((incoming, phi.src));
            }
        }
    }

    fn register(&mut self, ty: ValueType) -> Operand {
        let register = self.whole(0, ty);
        register.at(self.slots.take(register.count() as u32))
    }

    fn operand(&self, src: Src) -> Operand {
        let (register, _) = self.registers[src.value];
        src.swizzle().map_or(register, |swizzle| register.swizzled(swizzle))
    }

    fn pointee(&self, pointer: Src) -> Type {
        self.registers[pointer.value].1.pointer().expect("a valid pointer operand").pointee
    }

    fn label(&self, block: BlockId) -> Label {
        Label(self.first_labels[self.id] + block.as_u32())
    }

    fn start_of(&self, id: FunctionId) -> Label {
        Label(self.first_labels[id] + self.module.functions[id].body.entry.as_u32())
    }

    fn push(&mut self, dest: Operand, action: Action<'m>) {
        let weight = std::mem::take(&mut self.weight);
        self.program.push(Step { action, dest, weight }, self.innermost_loop);
        self.source.locations.push(self.location);
    }

    fn branch(&mut self, action: Action<'m>) {
        self.weight += 1;
        self.push(Operand::NONE, action);
    }

    fn region(&mut self, region: &Region, targets: Targets) {
        self.block(region.entry, targets);
        for construct in &region.constructs {
            self.construct(construct, targets);
            self.block(construct.merge, targets);
        }
    }

    fn construct(&mut self, construct: &Construct, outer: Targets) {
        let merge = self.label(construct.merge);
        let location = Location::Construct(self.id, construct.merge);
        self.location = location;
        match &construct.kind {
            ConstructKind::If { condition, then, otherwise } => {
                let condition = self.operand(*condition);
                let branch = Action::Branch { condition, otherwise: self.label(otherwise.entry) };
                self.branch(branch);
                self.region(then, outer);
                self.push(Operand::NONE, Action::Goto(merge));
                self.region(otherwise, outer);
            }
            ConstructKind::Switch { selector, cases, default } => {
                let mut table = Vec::new();
                for case in cases {
                    table.extend(
                        case.values.iter().map(|&v| (v.into(), self.label(case.body.entry))),
                    );
                }
                table.sort_unstable_by_key(|&(value, _)| value);
                let selector = self.operand(*selector);
                let switch = Switch { selector, cases: table, default: self.label(default.entry) };
                self.branch(Action::Switch(Box::new(switch)));
                let targets = Targets { break_to: Some(merge), ..outer };
                for case in cases {
                    self.region(&case.body, targets);
                    if !case.falls_through {
                        self.push(Operand::NONE, Action::Goto(merge));
                    }
                }
                self.region(default, targets);
            }
            ConstructKind::Loop { body, continuing, break_if } => {
                let id = self.enter_loop(body.entry, construct.merge);
                let continue_to = Some(self.label(continuing.entry));
                self.region(body, Targets { break_to: Some(merge), continue_to });
                self.region(continuing, Targets::default());
                (self.location, self.innermost_loop) = (location, self.program.loops[id].outer);
                let break_if = break_if.map(|src| self.operand(src));
                self.branch(Action::Repeat { id, break_if });
            }
        }
    }

    fn enter_loop(&mut self, header: BlockId, merge: BlockId) -> LoopId {
        let (outer, counter) = (self.innermost_loop, self.slots.take(1));
        let id = self.program.loops.push(Loop { header: self.label(header), outer, counter });
        self.source.loops.push((self.id, merge));
        self.push(Operand::NONE, Action::Enter(id));
        self.innermost_loop = Some(id);
        id
    }

    fn block(&mut self, block: BlockId, targets: Targets) {
        self.program.place(self.label(block));
        let function = self.function;
        for &id in &function.blocks[block].insts {
            let inst = &function.insts[id];
            if let InstKind::Jump(_) = inst.kind {
                self.feed_phis(block);
            }
            self.inst(id, inst, targets);
        }
        self.feed_phis(block);
        if self.weight > 0 {
            self.push(Operand::NONE, Action::Nothing);
        }
    }

    fn inst(&mut self, id: InstId, inst: &'m Inst, targets: Targets) {
        self.location = Location::Inst(self.id, id);
        let dest = inst.dest.map_or(Operand::NONE, |dest| self.registers[dest.id].0);
        let action = self.action(&inst.kind, dest, targets);
        self.weight += 1;
        let is_number = || inst.dest.and_then(|dest| dest.ty.data()?.scalar()).is_some();
        if self.options.profile {
            let is_aggregate =
                inst.dest.and_then(|dest| dest.ty.data()).is_some_and(Type::is_aggregate);
            let (step, value) =
                (self.program.steps.len(), (is_number() || is_aggregate).then_some(dest));
            self.program.watches.push(Watch { step, value });
            self.source.watched.push((self.id, id));
        }
        if self.options.perturb == Some((self.id, id)) && is_number() {
            self.push(dest, action);
            self.push(dest, Action::Perturb);
        } else if matches!(action, Action::Const(_) | Action::Address { .. }) {
            self.program.invariants.push(Step { action, dest, weight: 0 });
        } else {
            self.push(dest, action);
        }
    }

    fn feed_phis(&mut self, block: BlockId) {
        for (incoming, src) in std::mem::take(&mut self.feeds[block]) {
            self.push(incoming, Action::Move(self.operand(src)));
        }
    }

    /// Gives the action of an instruction's last step, after adding any earlier steps that it needs.
    fn action(&mut self, kind: &'m InstKind, dest: Operand, targets: Targets) -> Action<'m> {
        match *kind {
            InstKind::Const(ref lanes) => Action::Const(lanes),
            InstKind::Undef => Action::Undef(dest.slots().start as u32..dest.slots().end as u32),
            InstKind::Alu(Alu { op, exact, ref operands }) => self.operation(op, exact, operands),
            InstKind::Phi(_) => Action::Move(dest.at(dest.slots().end as u32)),
            InstKind::Deref(deref) => self.deref(deref),
            InstKind::SelectPointer { condition, then, otherwise } => {
                self.operation(Op::Select, false, &[condition, then, otherwise])
            }
            InstKind::Composite(ref composite) => self.composite(composite, dest),
            InstKind::Address(address) => self.address_action(address),
            InstKind::Load { pointer } => Action::Load { pointer: self.operand(pointer) },
            InstKind::Store { pointer, value, mask } => {
                Action::Store { pointer: self.operand(pointer), value: self.operand(value), mask }
            }
            InstKind::Copy { to, from } => {
                let lanes = self.module.types.lane_count(self.pointee(to));
                Action::Copy { to: self.operand(to), from: self.operand(from), lanes }
            }
            InstKind::Atomic { op, pointer, value, comparand } => {
                let update = self.update(op, value, comparand, dest);
                Action::Atomic { pointer: self.operand(pointer), update }
            }
            InstKind::ReadTemp(from) => Action::ReadTemp(self.temp(from)),
            InstKind::WriteTemp { to, value, mask } => {
                Action::WriteTemp { to: self.temp(to), value: self.operand(value), mask }
            }
            InstKind::Call { callee, ref args } => self.call(callee, args, dest),
            InstKind::Texture(ref access) => self.texture(access),
            InstKind::Image(access) => self.image(access, dest),
            InstKind::Derivative { axis, value } => {
                let value = self.operand(value);
                Action::Sync(SyncPoint::Derivative(Derivative { axis, grain: Grain::Fine, value }))
            }
            InstKind::Barrier(Barrier::Workgroup) => {
                Action::Sync(SyncPoint::Barrier { orders_buffers: true })
            }
            InstKind::Barrier(Barrier::Memory) => Action::Nothing,
            InstKind::Subgroup { op, scan, ref operands } => {
                self.subgroup(op, scan, operands, dest)
            }
            InstKind::Demote => Action::Demote,
            InstKind::Jump(jump) => self.jump(jump, targets),
        }
    }

    fn operation(&self, op: Op, exact: bool, srcs: &[Src]) -> Action<'m> {
        let mut operands = [Operand::NONE; 4];
        for (operand, &src) in operands.iter_mut().zip(srcs) {
            *operand = self.operand(src);
        }
        Action::Alu(Operation { op, exact, operands })
    }

    fn deref(&self, deref: Deref) -> Action<'m> {
        let types = &self.module.types;
        match deref {
            Deref::Var(var) => self.address(var),
            Deref::Element { parent, index } => {
                let (element, length) = types.elements(self.pointee(parent)).expect("indexable");
                let (parent, index) = (self.operand(parent), self.operand(index));
                Action::Element { parent, index, stride: types.lane_count(element).into(), length }
            }
            Deref::Field { parent, member } => {
                let Type::Struct(id) = self.pointee(parent) else { unreachable!("a struct") };
                let before = types.members(id)[..member as usize].iter();
                let distance = before.map(|&ty| types.lane_count(ty)).fold(0, u32::saturating_add);
                Action::Offset { parent: self.operand(parent), distance }
            }
            Deref::Cast { parent } => Action::Move(self.operand(parent)),
        }
    }

    fn address(&self, var: VarId) -> Action<'m> {
        let variable = &self.module.variables[var];
        let (start, private) = (self.layout.variables[var], is_private(variable.mode));
        Action::Address { start, private, precise: variable.precise }
    }

    fn update(&self, op: AtomicOp, value: Src, comparand: Option<Src>, dest: Operand) -> Update {
        let (value, comparand) = (self.operand(value), comparand.map(|src| self.operand(src)));
        Update {
            op,
            access: Access::of_atomic(op, value.scalar, dest.count() > 0),
            value,
            comparand,
        }
    }

    fn temp(&self, TempRef { temp, offset, relative }: TempRef) -> TempElement {
        TempElement {
            slot: self.layout.functions[self.id].temps[temp],
            length: self.function.temps[temp].length.unwrap_or(1),
            offset,
            relative: relative.map(|src| self.operand(src)),
        }
    }

    fn call(&mut self, id: FunctionId, args: &[Src], dest: Operand) -> Action<'m> {
        let (module, locals) = (self.module, &self.layout.functions[id]);
        let params = module.functions[id].params.iter().zip(args);
        self.push(Operand::NONE, Action::Reset(locals.slots.clone()));
        for (param, &arg) in params.clone().filter(|(param, _)| param.direction.copies_in()) {
            if self.registers[arg.value].1.pointer().is_some() {
                let (to, lanes) = self.point_at(param.var);
                self.push(Operand::NONE, Action::Copy { to, from: self.operand(arg), lanes });
            } else {
                let ty = module.variables[param.var].ty;
                let to = self.whole(self.layout.variables[param.var], ty.into());
                self.push(to, Action::Pass(self.operand(arg)));
            }
        }
        self.push(Operand::NONE, Action::Call(self.start_of(id)));
        for (param, &arg) in params.filter(|(param, _)| param.direction.copies_out()) {
            let (from, lanes) = self.point_at(param.var);
            self.push(Operand::NONE, Action::Copy { to: self.operand(arg), from, lanes });
        }
        Action::Move(dest.at(locals.result))
    }

    /// A new register that points at a variable, and the variable's size.
    fn point_at(&mut self, var: VarId) -> (Operand, u32) {
        let variable = &self.module.variables[var];
        let pointer = self.register(variable.pointer().into());
        self.push(pointer, self.address(var));
        (pointer, self.module.types.lane_count(variable.ty))
    }

    fn texture(&self, access: &TextureAccess) -> Action<'m> {
        let sampler = self.operand(access.sampler);
        let mut step = TextureStep::new(access.op, sampler);
        for &(role, src) in &access.operands {
            step.operands[role as usize] = Some(self.operand(src));
        }
        step.into_action()
    }

    fn image(
        &self,
        ImageAccess { op, image, descriptor, .. }: ImageAccess,
        dest: Operand,
    ) -> Action<'m> {
        let (image, descriptor) = (self.operand(image), descriptor.map(|src| self.operand(src)));
        let (coord, action) = match op {
            ImageOp::Size => {
                let mut step = TextureStep::new(TextureOp::Txs, image);
                step.operands[TextureOperand::Descriptor as usize] = descriptor;
                return step.into_action();
            }
            ImageOp::Load { coord } => (coord, ImageAction::Load),
            ImageOp::Store { coord, texel } => (coord, ImageAction::Store(self.operand(texel))),
            ImageOp::Atomic { op, coord, value, comparand } => {
                (coord, ImageAction::Atomic(self.update(op, value, comparand, dest)))
            }
        };
        let (coord, sample) = (self.operand(coord), Operand::NONE);
        let descriptor = descriptor.unwrap_or(Operand::NONE);
        Action::Image(Box::new(ImageStep { image, descriptor, coord, sample, action }))
    }

    fn jump(&mut self, jump: Jump, targets: Targets) -> Action<'m> {
        match jump {
            Jump::Break => Action::Goto(targets.break_to.expect("a loop or switch to leave")),
            Jump::Continue => Action::Goto(targets.continue_to.expect("a loop to continue")),
            Jump::Discard => Action::Discard,
            Jump::Unreachable => Action::Unreachable,
            Jump::Return(value) => {
                if let Some((value, ty)) = value.zip(self.function.result) {
                    let result = self.whole(self.layout.functions[self.id].result, ty.into());
                    self.push(result, Action::Pass(self.operand(value)));
                }
                Action::Return
            }
        }
    }
}
