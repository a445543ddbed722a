//! The IR's arithmetic operations.

use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op, StorageClass};
use smallvec::SmallVec;

use super::flavour::Flavour;
use super::function::FunctionWriter;
use super::kernel;
use super::memory::AccessChain;
use super::version::Version;
use super::writer::{Id, ids, operands};
use crate::ir::{Alu, Op as Ir, Scalar, Shape, Spelling, Src, Type};

/// How SPIR-V expresses an operation.
#[derive(Clone, Copy)]
enum Form {
    /// One instruction that does no float arithmetic.
    Core(Op),
    /// One instruction that a compiler might contract with another.
    Arithmetic(Op),
    Extended(Glsl),
    /// A float comparison, and the one that gives the opposite, NaNs included.
    Comparison(Op, Op),
    /// The second result of an instruction that gives two results of the same type.
    Second(Op),
    /// One of the two results of `frexp`.
    Frexp(u32),
    /// A lane access: the opcode for a constant index, and the opcode for a computed index.
    Lane(Op, Op),
    Column,
    Convert,
}

#[rustfmt::skip]
fn form(op: Ir, scalar: Scalar) -> Form {
    use Form::{Arithmetic, Comparison, Core, Extended, Frexp, Lane, Second};
    let by_sign = |signed, unsigned| if scalar.is_signed() { signed } else { unsigned };
    match op {
        Ir::Mov => Core(Op::CopyObject),
        Ir::Select => Core(Op::Select),
        Ir::Vec2 | Ir::Vec3 | Ir::Vec4 | Ir::Mat2 | Ir::Mat3 | Ir::Mat4 => Core(Op::CompositeConstruct),
        Ir::Extract => Lane(Op::CompositeExtract, Op::VectorExtractDynamic),
        Ir::Insert => Lane(Op::CompositeInsert, Op::VectorInsertDynamic),
        Ir::Convert => Form::Convert,
        Ir::Bitcast | Ir::PackBytes | Ir::UnpackBytes | Ir::PackShorts | Ir::UnpackShorts
        | Ir::PackWords | Ir::UnpackWords => Core(Op::Bitcast),

        Ir::Not => Core(Op::LogicalNot),
        Ir::And => Core(Op::LogicalAnd),
        Ir::Or => Core(Op::LogicalOr),
        Ir::Xor => Core(Op::LogicalNotEqual),
        Ir::Xnor => Core(Op::LogicalEqual),
        Ir::Any => Core(Op::Any),
        Ir::All => Core(Op::All),

        Ir::Ineg => Core(Op::SNegate),
        Ir::Iabs => Extended(Glsl::SAbs),
        Ir::Isign => Extended(Glsl::SSign),
        Ir::Iadd => Core(Op::IAdd),
        Ir::Isub => Core(Op::ISub),
        Ir::Imul => Core(Op::IMul),
        Ir::ImulHigh => by_sign(Second(Op::SMulExtended), Second(Op::UMulExtended)),
        Ir::Idiv => by_sign(Core(Op::SDiv), Core(Op::UDiv)),
        Ir::Irem => by_sign(Core(Op::SRem), Core(Op::UMod)),
        Ir::Imin => by_sign(Extended(Glsl::SMin), Extended(Glsl::UMin)),
        Ir::Imax => by_sign(Extended(Glsl::SMax), Extended(Glsl::UMax)),
        Ir::Iclamp => by_sign(Extended(Glsl::SClamp), Extended(Glsl::UClamp)),
        Ir::AddCarry => Second(Op::IAddCarry),
        Ir::SubBorrow => Second(Op::ISubBorrow),
        Ir::Ieq => Core(Op::IEqual),
        Ir::Ine => Core(Op::INotEqual),
        Ir::Ilt => by_sign(Core(Op::SLessThan), Core(Op::ULessThan)),
        Ir::Ile => by_sign(Core(Op::SLessThanEqual), Core(Op::ULessThanEqual)),
        Ir::Igt => by_sign(Core(Op::SGreaterThan), Core(Op::UGreaterThan)),
        Ir::Ige => by_sign(Core(Op::SGreaterThanEqual), Core(Op::UGreaterThanEqual)),

        Ir::Inot => Core(Op::Not),
        Ir::Iand => Core(Op::BitwiseAnd),
        Ir::Ior => Core(Op::BitwiseOr),
        Ir::Ixor => Core(Op::BitwiseXor),
        Ir::Ishl => Core(Op::ShiftLeftLogical),
        Ir::Ishr => by_sign(Core(Op::ShiftRightArithmetic), Core(Op::ShiftRightLogical)),
        Ir::BitCount => Core(Op::BitCount),
        Ir::BitReverse => Core(Op::BitReverse),
        Ir::FindLsb => Extended(Glsl::FindILsb),
        Ir::FindMsb => by_sign(Extended(Glsl::FindSMsb), Extended(Glsl::FindUMsb)),
        Ir::BitfieldExtract => by_sign(Core(Op::BitFieldSExtract), Core(Op::BitFieldUExtract)),
        Ir::BitfieldInsert => Core(Op::BitFieldInsert),

        Ir::Fneg => Arithmetic(Op::FNegate),
        Ir::Fabs => Extended(Glsl::FAbs),
        Ir::Fsign => Extended(Glsl::FSign),
        Ir::Fadd => Arithmetic(Op::FAdd),
        Ir::Fsub => Arithmetic(Op::FSub),
        Ir::Fmul => Arithmetic(Op::FMul),
        Ir::Fscale => Arithmetic(Op::VectorTimesScalar),
        Ir::Ffma => Extended(Glsl::Fma),
        Ir::Fmin => Extended(Glsl::FMin),
        Ir::Fmax => Extended(Glsl::FMax),
        Ir::Fclamp => Extended(Glsl::FClamp),
        Ir::Ffloor => Extended(Glsl::Floor),
        Ir::Fceil => Extended(Glsl::Ceil),
        Ir::Ftrunc => Extended(Glsl::Trunc),
        Ir::FroundEven => Extended(Glsl::RoundEven),
        Ir::Ffract => Extended(Glsl::Fract),
        Ir::Fmix => Extended(Glsl::FMix),
        Ir::Fstep => Extended(Glsl::Step),
        Ir::Fldexp => Extended(Glsl::Ldexp),
        Ir::Fmantissa => Frexp(0),
        Ir::Fexponent => Frexp(1),
        Ir::Fdot => Arithmetic(Op::Dot),
        Ir::Fcross => Extended(Glsl::Cross),
        Ir::Freflect => Extended(Glsl::Reflect),
        Ir::FfaceForward => Extended(Glsl::FaceForward),
        Ir::Feq => Comparison(Op::FOrdEqual, Op::FUnordNotEqual),
        Ir::Fne => Comparison(Op::FUnordNotEqual, Op::FOrdEqual),
        Ir::Flt => Comparison(Op::FOrdLessThan, Op::FUnordGreaterThanEqual),
        Ir::Fle => Comparison(Op::FOrdLessThanEqual, Op::FUnordGreaterThan),
        Ir::Fgt => Comparison(Op::FOrdGreaterThan, Op::FUnordLessThanEqual),
        Ir::Fge => Comparison(Op::FOrdGreaterThanEqual, Op::FUnordLessThan),
        Ir::IsNan => Core(Op::IsNan),
        Ir::IsInf => Core(Op::IsInf),

        Ir::Fdiv => Arithmetic(Op::FDiv),
        Ir::Fmod => Arithmetic(Op::FMod),
        Ir::Fsqrt => Extended(Glsl::Sqrt),
        Ir::Frsq => Extended(Glsl::InverseSqrt),
        Ir::Fsmoothstep => Extended(Glsl::SmoothStep),
        Ir::Flength => Extended(Glsl::Length),
        Ir::Fdistance => Extended(Glsl::Distance),
        Ir::Fnormalize => Extended(Glsl::Normalize),
        Ir::Fexp => Extended(Glsl::Exp),
        Ir::Fexp2 => Extended(Glsl::Exp2),
        Ir::Flog => Extended(Glsl::Log),
        Ir::Flog2 => Extended(Glsl::Log2),
        Ir::Fpow => Extended(Glsl::Pow),
        Ir::Fsin => Extended(Glsl::Sin),
        Ir::Fcos => Extended(Glsl::Cos),
        Ir::Ftan => Extended(Glsl::Tan),
        Ir::Fasin => Extended(Glsl::Asin),
        Ir::Facos => Extended(Glsl::Acos),
        Ir::Fatan => Extended(Glsl::Atan),
        Ir::Fatan2 => Extended(Glsl::Atan2),
        Ir::Fsinh => Extended(Glsl::Sinh),
        Ir::Fcosh => Extended(Glsl::Cosh),
        Ir::Ftanh => Extended(Glsl::Tanh),
        Ir::Fradians => Extended(Glsl::Radians),
        Ir::Fdegrees => Extended(Glsl::Degrees),

        Ir::PackHalf => Extended(Glsl::PackHalf2x16),
        Ir::UnpackHalf => Extended(Glsl::UnpackHalf2x16),
        Ir::PackUnorm8 => Extended(Glsl::PackUnorm4x8),
        Ir::PackSnorm8 => Extended(Glsl::PackSnorm4x8),
        Ir::PackUnorm16 => Extended(Glsl::PackUnorm2x16),
        Ir::PackSnorm16 => Extended(Glsl::PackSnorm2x16),
        Ir::UnpackUnorm8 => Extended(Glsl::UnpackUnorm4x8),
        Ir::UnpackSnorm8 => Extended(Glsl::UnpackSnorm4x8),
        Ir::UnpackUnorm16 => Extended(Glsl::UnpackUnorm2x16),
        Ir::UnpackSnorm16 => Extended(Glsl::UnpackSnorm2x16),

        Ir::Column => Form::Column,
        Ir::Transpose => Core(Op::Transpose),
        Ir::MatScale => Arithmetic(Op::MatrixTimesScalar),
        Ir::MatMulVec => Arithmetic(Op::MatrixTimesVector),
        Ir::VecMulMat => Arithmetic(Op::VectorTimesMatrix),
        Ir::MatMul => Arithmetic(Op::MatrixTimesMatrix),
        Ir::OuterProduct => Arithmetic(Op::OuterProduct),
        Ir::Determinant => Extended(Glsl::Determinant),
    }
}

impl FunctionWriter<'_, '_> {
    pub fn alu(&mut self, alu @ Alu { op, exact, operands: srcs }: &Alu, ty: Type) -> Id {
        if let Some(condition) = alu.scalar_condition()
            && self.is_spelled(Spelling::ScalarCondition)
            && self.writer.version >= Version::V1_4
        {
            let operands = ids([condition, srcs[1], srcs[2]].map(|src| self.src(src)));
            return self.op(Op::Select, ty, operands);
        }
        self.specializes = self.may_specialize(alu);
        let first = self.shape(srcs[0]);
        let form = form(*op, first.scalar);
        let args: SmallVec<[Id; 4]> = srcs.iter().map(|&src| self.spelled_src(src)).collect();
        let is_kernel = self.writer.flavour == Flavour::Kernel;
        if is_kernel && let Some(result) = self.kernel_alu(*op, first, &args) {
            return result;
        }
        let all = || ids(args.iter().copied());
        let result = match form {
            Form::Core(Op::Bitcast) => self.bitcast(args[0], first.into(), ty),
            Form::Core(op) | Form::Arithmetic(op) => self.op(op, ty, all()),
            Form::Extended(op) => {
                let ty = self.writer.ty(ty);
                self.extended(op, ty, &args)
            }
            Form::Comparison(_, opposite) if self.is_spelled(Spelling::Negated) => {
                let opposite = self.op(opposite, ty, all());
                self.op(Op::LogicalNot, ty, operands![opposite])
            }
            Form::Comparison(op, _) => self.op(op, ty, all()),
            Form::Second(op) => {
                let pair = self.writer.pair(first, first);
                let pair = self.typed(op, pair, all());
                self.extract(ty, pair, 1)
            }
            Form::Frexp(index) => {
                let pair = self.writer.pair(first, Scalar::I32.by(first.lanes));
                let pair = self.extended(Glsl::FrexpStruct, pair, &args);
                self.extract(ty, pair, index)
            }
            Form::Lane(fixed, dynamic) => {
                let lane = self.literal(srcs[1]).filter(|&lane| lane < first.lanes.into());
                match (lane, args.get(2)) {
                    (Some(lane), None) => self.op(fixed, ty, operands![args[0], lane]),
                    (Some(lane), Some(&new)) => self.op(fixed, ty, operands![new, args[0], lane]),
                    (None, None) => self.op(dynamic, ty, all()),
                    (None, Some(&new)) => self.op(dynamic, ty, operands![args[0], new, args[1]]),
                }
            }
            Form::Column => self.column(srcs[0], srcs[1], &args, ty),
            Form::Convert => self.convert(args[0], first, ty.shape().expect("a number")),
        };
        // Only shaders have `NoContraction`.
        let contracts = !is_kernel && matches!(form, Form::Arithmetic(_) | Form::Extended(_));
        if *exact && contracts && ty.scalar().is_some_and(Scalar::is_float) {
            self.writer.decorate(result, Decoration::NoContraction, None);
        }
        result
    }

    /// Adds an instruction of `GLSL.std.450`, or in a kernel its counterpart.
    pub fn extended(&mut self, op: Glsl, ty: Id, args: &[Id]) -> Id {
        match self.writer.flavour {
            Flavour::Shader => self.standard(op as u32, ty, args),
            Flavour::Kernel => self.standard(kernel::counterpart(op) as u32, ty, args),
        }
    }

    /// Adds an instruction of the flavour's standard library, by its number.
    pub fn standard(&mut self, number: u32, ty: Id, args: &[Id]) -> Id {
        let mut operands = operands![self.writer.library, number];
        operands.extend(ids(args.iter().copied()));
        self.typed(Op::ExtInst, ty, operands)
    }

    /// Bitcasts `value` to type `to`, unless it has that type: SPIR-V forbids such a bitcast.
    pub fn bitcast(&mut self, value: Id, from: Type, to: Type) -> Id {
        let [from, to] = [from, to].map(|ty| self.writer.flavour.canonical(ty));
        if from == to { value } else { self.op(Op::Bitcast, to, operands![value]) }
    }

    /// SPIR-V extracts only a constant column from a value, so any other is read through a local.
    fn column(&mut self, matrix: Src, index: Src, args: &[Id], column: Type) -> Id {
        let Some(ty @ Type::Matrix(shape)) = self.defs.src_type(matrix).data() else {
            unreachable!("a column is of a matrix");
        };
        if let Some(index) = self.literal(index) {
            return self.extract(column, args[0], index.min(u32::from(shape.columns) - 1));
        }
        let id = self.writer.ty(ty);
        let spilled = AccessChain::new(self.local(id, None), StorageClass::Function, ty);
        self.store(&spilled, args[0]);
        self.load(&spilled.part(args[1], column))
    }

    pub fn convert(&mut self, value: Id, from: Shape, to: Shape) -> Id {
        let (source, target) = (from.scalar, to.scalar);
        let op = match (source.is_float(), target.is_float()) {
            _ if source == target => Op::CopyObject,
            _ if source == Scalar::Bool => {
                let [zero, one] = [0, 1].map(|number| self.writer.splat(to, number));
                return self.op(Op::Select, to, operands![value, one, zero]);
            }
            (float, _) if target == Scalar::Bool => {
                let operands = operands![value, self.writer.splat(from, 0)];
                return self.op(
                    if float { Op::FUnordNotEqual } else { Op::INotEqual },
                    to,
                    operands,
                );
            }
            (true, true) => Op::FConvert,
            (true, false) if target.is_signed() => Op::ConvertFToS,
            (true, false) => Op::ConvertFToU,
            (false, true) if source.is_signed() => Op::ConvertSToF,
            (false, true) => Op::ConvertUToF,
            _ if source.bits() == target.bits() => {
                return self.bitcast(value, from.into(), to.into());
            }
            _ if source.is_signed() => Op::SConvert,
            _ => {
                // `OpUConvert` must give an unsigned type.
                let unsigned =
                    Scalar::UNSIGNED.iter().find(|scalar| scalar.bits() == target.bits());
                let unsigned = unsigned.expect("each width has one").by(to.lanes);
                let resized = self.op(Op::UConvert, unsigned, operands![value]);
                return self.bitcast(resized, unsigned.into(), to.into());
            }
        };
        self.op(op, to, operands![value])
    }
}
