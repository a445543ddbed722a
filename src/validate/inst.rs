//! Sends each instruction to its check, and checks those that only compute.

use smallvec::SmallVec;

use super::Rule;
use super::body::Body;
use crate::ir::{
    Alu, BlockId, ImageOp, Inst, InstKind, Jump, Mismatch, Scalar, Scan, Src, Stage, SubgroupOp,
    Type, Value, ValueType,
};

impl Body<'_> {
    /// Checks what an instruction of `block` asks of its operands and result.
    pub fn check_inst(&self, inst: &Inst, block: BlockId) -> Option<()> {
        let dest = self.check_result_presence(inst);
        match inst.kind {
            InstKind::Const(ref lanes) => self.check_const(lanes, dest),
            InstKind::Undef => self.check_undef(dest),
            InstKind::Alu(ref alu) => self.check_alu(alu, dest),
            InstKind::Phi(ref sources) => self.check_phi(sources, dest, block),
            InstKind::Deref(deref) => self.check_deref(deref, dest),
            InstKind::SelectPointer { condition, then, otherwise } => {
                self.check_condition(condition, false);
                self.check_select([then, otherwise], dest)
            }
            InstKind::Composite(ref composite) => self.check_composite(composite, dest),
            InstKind::Address(address) => self.check_address(address, dest),
            InstKind::Load { pointer } => self.check_load(pointer, dest),
            InstKind::Store { pointer, value, mask } => self.check_store(pointer, value, mask),
            InstKind::Copy { to, from } => self.check_copy(to, from),
            InstKind::Atomic { op, pointer, value, comparand } => {
                let scalar = self.check_atomic_place(pointer)?;
                self.check_atomic_operands(op, scalar, value, comparand, dest)
            }
            InstKind::ReadTemp(from) => {
                self.expect_result(Rule::TempType, dest, self.check_temp_ref(from)?)
            }
            InstKind::WriteTemp { to, value, mask } => {
                let shape = self.check_temp_ref(to)?;
                self.expect(Rule::TempType, "value", value, shape)?;
                self.check_mask(mask, shape.into())
            }
            InstKind::Call { callee, ref args } => self.check_call(callee, args, dest),
            InstKind::Texture(ref access) => self.check_texture(access, dest),
            InstKind::Image(access) => self.check_image(access, dest),
            InstKind::Derivative { value, .. } => self.check_derivative(value, dest),
            InstKind::Barrier(_) => {
                let (cx, stage) = (self.cx, self.cx.module.stage);
                require!(cx, cx.is_compute(), StageInstruction, "a {stage} shader has no barriers")
            }
            InstKind::Jump(Jump::Return(value)) => self.check_return(value),
            InstKind::Jump(Jump::Discard) => self.check_in_fragment("`discard`"),
            InstKind::Jump(Jump::Break | Jump::Continue | Jump::Unreachable) => Some(()),
            InstKind::Demote => self.check_in_fragment("`demote`"),
            InstKind::Subgroup { op, scan, ref operands } => {
                self.check_subgroup(op, scan, operands, dest)
            }
        }
    }

    /// Checks that the instruction has a result exactly if its kind yields one, and gives it.
    fn check_result_presence<'i>(&self, inst: &'i Inst) -> Option<&'i Value> {
        let dest = inst.dest.as_ref();
        let yields = match &inst.kind {
            InstKind::Atomic { .. } | InstKind::Call { .. } => return dest,
            InstKind::Image(access) if matches!(access.op, ImageOp::Atomic { .. }) => {
                return dest;
            }
            kind => !kind.has_effect(),
        };
        match (dest, yields) {
            (None, true) => fail!(self.cx, ResultPresence, "the instruction needs a result"),
            (Some(_), false) => {
                self.forget_type(dest);
                fail!(self.cx, ResultPresence, "the instruction yields no result")
            }
            (dest, _) => dest,
        }
    }

    pub fn check_in_fragment(&self, what: &str) -> Option<()> {
        let stage = self.cx.module.stage;
        let is_fragment = stage == Stage::Fragment;
        require!(self.cx, is_fragment, StageInstruction, "a {stage} shader has no {what}")
    }

    /// Checks that a result is neither a handle nor a pointer to one. Only `load` and `var` give those.
    pub fn check_not_handle(&self, dest: Option<&Value>) -> Option<()> {
        let why = match self.result_type(dest)? {
            ValueType::Data(ty) if ty.is_handle() => "only `load` yields a handle",
            ValueType::Pointer(pointer) if pointer.pointee.is_handle() => {
                "only a deref of its variable points at a handle"
            }
            _ => return Some(()),
        };
        self.forget_type(dest);
        fail!(self.cx, HandleSource, "{why}")
    }

    fn check_const(&self, lanes: &[u64], dest: Option<&Value>) -> Option<()> {
        let (cx, ty) = (self.cx, self.result_type(dest)?);
        let Some(ty) = ty.data().filter(|ty| ty.scalar().is_some() || ty.is_aggregate()) else {
            self.forget_type(dest);
            return fail!(cx, ConstLanes, "there is no constant of type {}", cx.show(*ty));
        };
        let (given, needed) = (lanes.len(), cx.module.types.lane_count(ty) as usize);
        require!(cx, given == needed, ConstLanes, "the constant gives {given} of {needed} lanes")
            .and_then(|()| match ty.scalar() {
                Some(scalar) => cx.check_bits(scalar, lanes.iter().copied()),
                None => cx.check_flat_bits(ty, lanes),
            })
            .or_else(|| self.forget_type(dest))
    }

    fn check_undef(&self, dest: Option<&Value>) -> Option<()> {
        self.check_not_handle(dest)?;
        let pointer = self.result_type(dest)?.pointer()?;
        let stored = self.cx.check_storage(pointer.mode, pointer.pointee);
        stored.map(drop).or_else(|| self.forget_type(dest))
    }

    fn check_alu(&self, alu: &Alu, dest: Option<&Value>) -> Option<()> {
        let (cx, op) = (self.cx, alu.op);
        let mut operands = SmallVec::<[ValueType; 4]>::new();
        for &src in &alu.operands {
            operands.push(*self.type_of(src)?);
        }
        let result = *self.result_type(dest)?;
        if let Err(mismatch) = op.signature().check(&operands, result) {
            self.forget_type(dest);
            let why = match mismatch {
                Mismatch::Arity => format!("takes {} operands", op.signature().arity()),
                Mismatch::Operand(index) => {
                    format!("cannot take {} as operand {}", cx.show(operands[index]), index + 1)
                }
                Mismatch::Result => format!("cannot give {} from its operands", cx.show(result)),
            };
            return fail!(cx, AluSignature, "`{op}` {why}");
        }
        let is_float =
            |ty: &ValueType| ty.data().and_then(Type::scalar).is_some_and(Scalar::is_float);
        let flag_applies = !alu.exact || is_float(&result) || operands.iter().any(is_float);
        require!(cx, flag_applies, AluExact, "this `{op}` has no floats to be `exact` about")
    }

    fn check_subgroup(
        &self,
        op: SubgroupOp,
        scan: Scan,
        operands: &[Src],
        dest: Option<&Value>,
    ) -> Option<()> {
        let (cx, stage) = (self.cx, self.cx.module.stage);
        require!(cx, cx.is_compute(), StageInstruction, "a {stage} shader has no subgroups");
        require!(
            cx,
            scan == Scan::Reduce || op.can_scan(),
            SubgroupType,
            "`{op}` has no {scan} scan"
        );
        let types = operands.iter().map(|&src| self.type_of(src).copied());
        let types: SmallVec<[ValueType; 2]> = types.collect::<Option<_>>()?;
        let shapes: Option<SmallVec<[_; 2]>> = types.iter().map(|ty| ty.shape()).collect();
        let Some(result) = shapes.and_then(|shapes| op.result(&shapes)) else {
            let given = Vec::from_iter(types.iter().map(|&ty| cx.show(ty).to_string())).join(", ");
            return fail!(cx, SubgroupType, "`{op}` cannot take the operands ({given})");
        };
        self.expect_result(Rule::SubgroupType, dest, result)
    }

    fn check_derivative(&self, value: Src, dest: Option<&Value>) -> Option<()> {
        self.check_in_fragment("derivatives");
        let (cx, ty) = (self.cx, *self.type_of(value)?);
        let is_f32 = ty.shape().is_some_and(|shape| shape.scalar == Scalar::F32);
        require!(cx, is_f32, DerivativeType, "{} has no derivative", cx.show(ty))?;
        self.expect_result(Rule::DerivativeType, dest, ty)
    }
}
