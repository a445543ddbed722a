//! Making expressions and locals.
//!
//! Code that never runs, or whose result is poison, may divide by zero or shift too far. Front ends
//! refuse that when they can see it, so such constants are replaced, or hidden in a local.

use smallvec::SmallVec;

use super::Tree;
use crate::emit::source::tree::{
    AddressKind, Expr, ExprId, Idiom, Kind, Local, LocalId, Name, Stmt, shape_of,
};
use crate::ir::{Constant, Op, Scalar, Shape, Swizzle, Type, VarId};

impl Tree<'_> {
    pub fn at(&self, id: ExprId) -> &Expr {
        &self.program.exprs[id]
    }

    pub fn expr(&mut self, ty: impl Into<Type>, kind: Kind, operands: &[ExprId]) -> ExprId {
        let (mut constant, mut reads_memory) = match kind {
            Kind::Literal(_) | Kind::Swizzle(_) | Kind::Index | Kind::Op(_) => (true, false),
            Kind::SpecConstant(_) => (true, false),
            Kind::Member(_) | Kind::Construct | Kind::Choice => (true, false),
            Kind::Var(var) => (false, !self.program.module.variables[var].mode.is_read_only()),
            Kind::Address(AddressKind::Target) => (false, true),
            Kind::Call(_) | Kind::Texel(_) | Kind::AtomicWord(_) => (false, true),
            Kind::Idiom(Idiom::Assign | Idiom::Postfix(_) | Idiom::Deref) => (false, true),
            Kind::Idiom(_) => (true, false),
            _ => (false, false),
        };
        let step = u32::from(!matches!(kind, Kind::Swizzle(_) | Kind::Member(_)));
        let mut height = 0;
        for operand in operands.iter().map(|&id| self.at(id)) {
            constant &= operand.constant;
            reads_memory |= operand.reads_memory;
            height = height.max(operand.height + step);
        }
        let (ty, operands) = (ty.into(), operands.into());
        self.program.exprs.push(Expr { ty, kind, operands, height, constant, reads_memory })
    }

    pub fn literal(&mut self, ty: impl Into<Type>, lanes: Constant) -> ExprId {
        let ty = ty.into();
        let kind =
            if ty.is_address() { Kind::Address(AddressKind::Null) } else { Kind::Literal(lanes) };
        let literal = self.expr(ty, kind, &[]);
        self.constructed(literal)
    }

    pub fn splat(&mut self, ty: impl Into<Type>, bits: u64) -> ExprId {
        let ty = ty.into();
        let lanes = self.program.module.types.lane_count(ty);
        self.literal(ty, Constant::from_elem(bits, lanes as usize))
    }

    pub fn uint(&mut self, value: u32) -> ExprId {
        self.splat(Scalar::U32, value.into())
    }

    pub fn boolean(&mut self, value: bool) -> ExprId {
        self.splat(Scalar::Bool, value.into())
    }

    pub fn var(&mut self, var: VarId) -> ExprId {
        let ty = self.program.module.variables[var].ty;
        self.constant_variable(var).unwrap_or_else(|| self.expr(ty, Kind::Var(var), &[]))
    }

    pub fn local(&mut self, local: LocalId) -> ExprId {
        self.expr(self.program.locals[local].ty, Kind::Local(local), &[])
    }

    /// Declares a local in the scope at `depth`.
    pub fn declare(&mut self, depth: usize, ty: Type, value: Option<ExprId>) -> LocalId {
        let local = Local { ty, mutable: value.is_none(), precise: false, depth };
        let local = self.program.locals.push(local);
        self.scopes[depth].body.push(Stmt::Declare(Name::Local(local), value));
        local
    }

    /// Declares a local that will be assigned again, in the scope at `depth`.
    pub fn mutable(&mut self, depth: usize, value: ExprId) -> ExprId {
        let local = self.declare(depth, self.at(value).ty, Some(value));
        self.program.locals[local].mutable = true;
        self.local(local)
    }

    /// Evaluates an expression now, into a local.
    pub fn bind(&mut self, value: ExprId) -> ExprId {
        let local = self.declare(self.depth(), self.at(value).ty, Some(value));
        self.local(local)
    }

    /// The same value in a form that can be repeated, even after a store: a leaf, or a new local.
    pub fn share(&mut self, value: ExprId) -> ExprId {
        let expr = self.at(value);
        if expr.height == 0 && !expr.reads_memory { value } else { self.bind(value) }
    }

    pub fn swizzle(&mut self, vector: ExprId, swizzle: Swizzle) -> ExprId {
        let expr = self.at(vector);
        let shape = expr.shape().scalar.by(swizzle.count());
        match expr.kind {
            _ if swizzle == Swizzle::identity(expr.shape().lanes) => vector,
            Kind::Literal(ref lanes) => {
                self.literal(shape, swizzle.lanes().map(|lane| lanes[usize::from(lane)]).collect())
            }
            Kind::Swizzle(inner) => self.swizzle(expr.operands[0], inner.then(swizzle)),
            _ => self.expr(shape, Kind::Swizzle(swizzle), &[vector]),
        }
    }

    pub fn lane(&mut self, vector: ExprId, lane: u8) -> ExprId {
        self.swizzle(vector, Swizzle::new([lane]))
    }

    /// An element of an array, a column of a matrix or a lane of a vector.
    pub fn index(&mut self, whole: ExprId, index: ExprId) -> ExprId {
        let ty = self.at(whole).ty;
        let (element, length) = self.program.module.types.elements(ty).expect("it is indexed");
        let index = self.below(index, length);
        match (ty, self.at(index).literal()) {
            (Type::Shape(_), Some(&[lane])) => self.lane(whole, lane as u8),
            _ => self.expr(element, Kind::Index, &[whole, index]),
        }
    }

    /// Keeps a front end from seeing a constant index or shift of `limit` or more. The IR leaves
    /// such an operation undefined, so the operand may be changed.
    pub fn below(&mut self, operand: ExprId, limit: u32) -> ExprId {
        self.sanitize(operand, |lane| if lane < limit.into() { lane } else { 0 })
    }

    /// Keeps a front end from seeing a zero divisor. The IR leaves division by zero undefined, so
    /// the divisor may be changed.
    fn divisor(&mut self, operand: ExprId) -> ExprId {
        if !self.language.traces_divisors || self.at(operand).literal().is_some() {
            return self.sanitize(operand, |lane| lane.max(1));
        }
        let (operand, shape) = (self.share(operand), self.at(operand).shape());
        let zero = self.splat(shape, 0);
        let is_zero = self.op(Op::Ieq, Scalar::Bool.by(shape.lanes), &[operand, zero]);
        let one_if_zero = self.op(Op::Convert, shape, &[is_zero]);
        self.apply(Op::Ior, &[operand, one_if_zero])
    }

    /// Repairs the lanes of a literal. Any other constant expression is hidden in a local.
    fn sanitize(&mut self, operand: ExprId, repair: impl Fn(u64) -> u64) -> ExprId {
        let expr = self.at(operand);
        match expr.literal() {
            Some(lanes) => self.literal(expr.ty, lanes.iter().copied().map(repair).collect()),
            None if expr.constant => self.bind(operand),
            None => operand,
        }
    }

    /// An IR operation, with any operand that a front end would reject repaired or put in a local.
    pub fn op(&mut self, op: Op, ty: impl Into<Type>, operands: &[ExprId]) -> ExprId {
        let (ty, mut operands) = (ty.into(), SmallVec::<[ExprId; 4]>::from(operands));
        if let Some(expanded) = self.expand_double(op, ty, &operands) {
            return expanded;
        }
        match op {
            Op::Mov => return operands[0],
            Op::Extract | Op::Column => return self.index(operands[0], operands[1]),
            Op::Insert => operands[1] = self.below(operands[1], shape_of(ty).lanes.into()),
            Op::Idiv | Op::Irem => operands[1] = self.divisor(operands[1]),
            Op::Ishl | Op::Ishr => {
                operands[1] = self.below(operands[1], shape_of(ty).scalar.bits())
            }
            _ => {}
        }
        if self.language.checks_constants {
            let from = self.at(operands[0]).shape().scalar;
            let checked = checked_operands(op, from, shape_of(ty).scalar, &mut operands);
            if let [first, ..] = *checked
                && checked.iter().all(|&operand| self.at(operand).constant)
            {
                checked[0] = self.bind(first);
            }
        }
        self.expr(ty, Kind::Op(op), &operands)
    }

    /// An operation whose result has the type of its first operand.
    pub fn apply(&mut self, op: Op, operands: &[ExprId]) -> ExprId {
        self.op(op, self.at(operands[0]).ty, operands)
    }

    /// `op` of an integer and a number, unless the number is that operation's identity.
    pub fn apply_number(&mut self, op: Op, value: ExprId, number: u32) -> ExprId {
        if number == u32::from(op == Op::Imul) && op != Op::Iand {
            return value;
        }
        let number = self.splat(self.at(value).ty, number.into());
        self.apply(op, &[value, number])
    }

    /// Converts or bitcasts `value` to lanes of type `scalar`, unless its lanes have that type.
    pub fn cast(&mut self, op: Op, value: ExprId, scalar: Scalar) -> ExprId {
        let Shape { scalar: from, lanes } = self.at(value).shape();
        match &self.at(value).kind {
            _ if from == scalar => value,
            Kind::Literal(bits) if op == Op::Bitcast => {
                self.literal(scalar.by(lanes), bits.clone())
            }
            _ => self.op(op, scalar.by(lanes), &[value]),
        }
    }

    /// A vector of these scalars, or the scalar itself if there is only one.
    pub fn vector(&mut self, lanes: &[ExprId]) -> ExprId {
        let shape = self.at(lanes[0]).shape().scalar.by(lanes.len() as u8);
        self.op(Op::vector(shape.lanes), shape, lanes)
    }

    pub fn negate(&mut self, condition: ExprId) -> ExprId {
        const OPPOSITES: [[Op; 2]; 3] =
            [[Op::Ieq, Op::Ine], [Op::Ilt, Op::Ige], [Op::Igt, Op::Ile]];
        let operands = self.at(condition).operands.clone();
        let opposite = |op| {
            let pair = OPPOSITES.iter().find(|pair| pair.contains(&op))?;
            Some(pair[usize::from(pair[0] == op)])
        };
        match self.at(condition).kind {
            Kind::Op(Op::Not) => operands[0],
            Kind::Op(op) if let Some(op) = opposite(op) => self.op(op, Scalar::Bool, &operands),
            _ => self.apply(Op::Not, &[condition]),
        }
    }
}

/// The operands that WGSL checks at compile time, and may reject, if all of them are constant.
fn checked_operands(op: Op, from: Scalar, to: Scalar, operands: &mut [ExprId]) -> &mut [ExprId] {
    use Op::*;
    match op {
        Iclamp | Fclamp | BitfieldExtract | Fldexp => &mut operands[1..],
        BitfieldInsert => &mut operands[2..],
        Fsmoothstep => &mut operands[..2],
        Convert if !from.is_float() && to != Scalar::F16 => &mut [],
        Bitcast if !to.is_float() => &mut [],
        Select | Vec2 | Vec3 | Vec4 | Mat2 | Mat3 | Mat4 | Transpose | Not | And | Or | Xor
        | Xnor | Any | All | Ineg | Iabs | Isign | Iadd | Isub | Imul | Imin | Imax | Ieq | Ine
        | Ilt | Ile | Igt | Ige | Inot | Iand | Ior | Ixor | Ishr | BitCount | BitReverse
        | FindLsb | FindMsb | Fneg | Fabs | Fsign | Fmin | Fmax | Ffloor | Fceil | Ftrunc
        | FroundEven | Ffract | Fstep | Feq | Fne | Flt | Fle | Fgt | Fge => &mut [],
        _ => operands,
    }
}
