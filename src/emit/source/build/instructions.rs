//! Instructions as expressions and statements.

use smallvec::SmallVec;

use super::function::Translator;
use super::places::Lvalue;
use super::sampling::Access;
use crate::emit::source::tree::{ExprId, Kind, Stmt};
use crate::ir::{
    Address, Alu, AtomicOp, Deref, FunctionId, ImageAccess, ImageOp, Inst, InstKind, Op, Scalar,
    Src, TempRef, TextureOperand, Type, VarId,
};

impl Translator<'_, '_> {
    /// Translates anything but a jump.
    pub fn instruction(&mut self, inst: &Inst) {
        if let (&InstKind::Address(Address::Target { address }), Some(dest)) =
            (&inst.kind, inst.dest)
        {
            let address = self.src(address);
            self.name(dest.id, address);
            return;
        }
        let ty = inst.dest.and_then(|dest| dest.ty.data()).filter(|ty| !ty.is_handle());
        let result = match (ty, inst.kind.has_effect()) {
            (_, true) => self.effect(&inst.kind, ty),
            (Some(_), _) if inst.kind.is_phi() => {
                return self.enter_phi(inst.dest.expect("a phi has a result").id);
            }
            (Some(ty), _) => Some(self.value(inst, ty)),
            // Pointers and handles are spelled where they are used.
            (None, _) => None,
        };
        let (Some(dest), Some(expr)) = (inst.dest, result) else { return };
        match inst.kind {
            InstKind::Alu(Alu { exact: true, .. })
                if self.tree.language.precise && self.tree.at(expr).shape().scalar.is_float() =>
            {
                let local = self.name(dest.id, expr);
                self.tree.program.locals[local].precise = true;
            }
            InstKind::Alu(Alu { op: Op::Mov, .. }) => _ = self.name(dest.id, expr),
            // A call with effects, or a convergent operation, gets its own statement. As an operand
            // of `&&` or `?:`, it would run only some of the time.
            _ if self.is_statement(&inst.kind) => _ = self.name(dest.id, expr),
            _ => self.define(dest.id, expr),
        }
    }

    /// Whether an instruction with a result must be evaluated exactly where it is.
    fn is_statement(&self, kind: &InstKind) -> bool {
        match *kind {
            InstKind::Call { callee, .. } => self.info.effects[callee].any,
            _ => kind.is_convergent(),
        }
    }

    fn value(&mut self, Inst { kind, spelling, .. }: &Inst, ty: Type) -> ExprId {
        match *kind {
            InstKind::Const(ref lanes) => self.tree.literal(ty, lanes.clone()),
            InstKind::Alu(Alu { op, ref operands, .. }) => {
                let mut operands: SmallVec<[_; 4]> =
                    operands.iter().map(|&src| self.src(src)).collect();
                for operand in &mut operands {
                    *operand = self.tree.spelled_operand(*spelling, *operand);
                }
                self.tree.op(op, ty, &operands)
            }
            InstKind::Load { pointer } => {
                let place = self.place(pointer);
                self.tree.load(place)
            }
            InstKind::Composite(ref composite) => self.composite(composite, ty),
            InstKind::Address(address) => self.address(address, ty),
            InstKind::ReadTemp(temp) => self.temp(temp),
            InstKind::Derivative { axis, value } => {
                let value = self.src(value);
                self.tree.expr(ty, Kind::Derivative(axis), &[value])
            }
            InstKind::Subgroup { op, scan, ref operands } => {
                let operands: SmallVec<[_; 2]> =
                    operands.iter().map(|&src| self.src(src)).collect();
                self.tree.expr(ty, Kind::Subgroup(op, scan), &operands)
            }
            InstKind::Texture(ref access) => {
                let var = self.handle(access.sampler);
                let descriptor = self.descriptor(var, access.operand(TextureOperand::Descriptor));
                let others =
                    access.operands.iter().filter(|(role, _)| *role != TextureOperand::Descriptor);
                let operands = others.map(|&(role, src)| (role, self.src(src))).collect();
                self.tree.texture(Access { op: access.op, var, descriptor, operands })
            }
            InstKind::Image(access @ ImageAccess { op: ImageOp::Load { coord }, .. }) => {
                self.texel(access, coord, ty)
            }
            InstKind::Image(access) => {
                let image = self.handle(access.image);
                let descriptor = self.descriptor(image, access.descriptor);
                self.tree.image_size(image, descriptor, ty)
            }
            // Any value will do for poison.
            InstKind::Undef => self.tree.splat(ty, 0),
            // There is no `_` arm, so that a new kind of instruction fails to compile here.
            InstKind::Phi(_)
            | InstKind::Deref(_)
            | InstKind::SelectPointer { .. }
            | InstKind::Store { .. }
            | InstKind::Copy { .. }
            | InstKind::Atomic { .. }
            | InstKind::WriteTemp { .. }
            | InstKind::Call { .. }
            | InstKind::Barrier(_)
            | InstKind::Demote
            | InstKind::Jump(_) => unreachable!("this is no pure instruction with a value"),
        }
    }

    /// Translates an instruction that has an effect. Each arm takes its own operands first, so that
    /// they are written inline, and then flushes the other pending expressions.
    fn effect(&mut self, kind: &InstKind, result: Option<Type>) -> Option<ExprId> {
        match *kind {
            InstKind::Store { pointer, value, mask } => {
                let (place, value) = (self.place(pointer), self.src(value));
                self.flush_pending();
                self.tree.store(place, value, mask);
            }
            InstKind::WriteTemp { to, value, mask } => {
                let (place, value) = (self.temp(to), self.src(value));
                self.flush_pending();
                self.tree.store(Lvalue::Typed(place), value, mask);
            }
            InstKind::Copy { to, from } => {
                let (to, from) = (self.place(to), self.place(from));
                self.flush_pending();
                self.tree.copy(to, from);
            }
            InstKind::Image(
                access @ ImageAccess { op: ImageOp::Store { coord, texel }, format, .. },
            ) => {
                let place = self.texel(access, coord, format.texel().scalar.by(4).into());
                let value = self.src(texel);
                self.flush_pending();
                self.tree.push(Stmt::Assign(place, value));
            }
            InstKind::Atomic { op, pointer, value, comparand } => {
                let place = self.place(pointer);
                return self.atomic(op, place, value, comparand, result.is_some());
            }
            InstKind::Image(
                access @ ImageAccess {
                    op: ImageOp::Atomic { op, coord, value, comparand },
                    format,
                    ..
                },
            ) => {
                let place = Lvalue::Typed(self.texel(access, coord, format.texel().into()));
                return self.atomic(op, place, value, comparand, result.is_some());
            }
            InstKind::Call { callee, ref args } => return self.call(callee, args, result),
            InstKind::Demote => {
                self.tree.program.demotes = true;
                self.tree.push(Stmt::Demote);
            }
            InstKind::Barrier(barrier) => {
                self.flush_pending();
                self.tree.push(Stmt::Barrier(barrier));
            }
            _ => unreachable!("this has no effect"),
        }
        None
    }

    fn atomic(
        &mut self,
        op: AtomicOp,
        place: Lvalue,
        value: Src,
        comparand: Option<Src>,
        wanted: bool,
    ) -> Option<ExprId> {
        let operands = (self.src(value), comparand.map(|src| self.src(src)));
        self.flush_pending();
        self.tree.atomic(op, place, operands, wanted)
    }

    fn call(&mut self, callee: FunctionId, args: &[Src], result: Option<Type>) -> Option<ExprId> {
        let argument = |&src: &Src| match self.defs.value_type(src.value).pointer() {
            Some(_) => {
                let place = self.place(src);
                self.tree.load(place)
            }
            None => self.src(src),
        };
        let args: SmallVec<[_; 4]> = args.iter().map(argument).collect();
        let ty = self.functions[callee].result.unwrap_or(Scalar::Bool.into());
        let mut call = Some(self.tree.expr(ty, Kind::Call(callee), &args));
        let effects = self.info.effects[callee];
        if effects.any {
            self.flush_pending();
        }
        if let Some(call) = call.take_if(|_| result.is_none()) {
            self.tree.push(Stmt::Call(call));
        }
        if let Some(flag) = self.discarded.filter(|_| effects.discards) {
            call = call.map(|call| self.tree.bind(call));
            let (flag, leave) = (self.tree.var(flag), self.return_anything());
            self.tree.push(Stmt::If(flag, vec![leave], Vec::new()));
        }
        call
    }

    pub fn place(&mut self, pointer: Src) -> Lvalue {
        // Lowering has left only addresses to start a chain that no variable does.
        let Some(deref) = self.defs.deref(self.function, pointer.value) else {
            return self.target(pointer);
        };
        match deref {
            Deref::Var(var) => self.tree.place(var),
            Deref::Element { parent, index } => {
                if let Some(var) = self.defs.whole_variable(self.function, parent.value) {
                    self.note_index(var, index);
                }
                let (parent, index) = (self.place(parent), self.src(index));
                self.tree.element(parent, index)
            }
            Deref::Field { parent, member } => {
                let parent = self.place(parent);
                self.tree.member(parent, member)
            }
            // Lowering leaves a cast only before an atomic, whose operand shows the signedness.
            Deref::Cast { parent } => self.place(parent),
        }
    }

    fn temp(&mut self, TempRef { temp, offset, relative }: TempRef) -> ExprId {
        let register = self.tree.var(self.temps[temp]);
        if self.function.temps[temp].length.is_none() {
            return register;
        }
        let index = match relative.map(|src| self.src(src)) {
            Some(relative) => self.tree.apply_number(Op::Iadd, relative, offset),
            None => self.tree.uint(offset),
        };
        self.tree.index(register, index)
    }

    fn texel(&mut self, access: ImageAccess, coord: Src, ty: Type) -> ExprId {
        let (image, coord) = (self.handle(access.image), self.src(coord));
        let mut operands = vec![self.tree.coordinate(image, coord)];
        operands.extend(self.descriptor(image, access.descriptor));
        self.tree.expr(ty, Kind::Texel(image), &operands)
    }

    /// The index into a sampler or image, if it is an array of descriptors.
    fn descriptor(&mut self, var: VarId, index: Option<Src>) -> Option<ExprId> {
        let count = self.tree.program.module.variables[var].descriptors?;
        let Some(index) = index else { return Some(self.tree.splat(Scalar::I32, 0)) };
        self.note_index(var, index);
        let index = self.src(index);
        Some(self.tree.below(index, count))
    }

    fn note_index(&mut self, var: VarId, index: Src) {
        let is_array = self.tree.program.module.variables[var].descriptors.is_some();
        self.tree.program.non_uniform[var] |=
            is_array && !self.defs.is_invariant(self.function, index);
    }

    /// The uniform that a handle was loaded from.
    fn handle(&self, handle: Src) -> VarId {
        let pointer = self.defs.loaded_from(self.function, handle);
        let root = pointer.and_then(|pointer| self.defs.root(self.function, pointer.value));
        root.expect("handles were lowered")
    }
}
