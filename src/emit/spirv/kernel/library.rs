//! The extended instructions of `OpenCL.std`.

use rspirv::spirv::{GlslStd450Op as Glsl, Op, OpenclStd100Op as Cl};

use crate::emit::spirv::function::FunctionWriter;
use crate::emit::spirv::writer::{Id, operands};
use crate::ir::{Op as Ir, Scalar, Shape};

/// The instruction that takes the same operands as `op`, and is at least as accurate.
pub(in crate::emit::spirv) fn counterpart(op: Glsl) -> Cl {
    match op {
        Glsl::SAbs => Cl::s_abs,
        Glsl::SMin => Cl::s_min,
        Glsl::UMin => Cl::u_min,
        Glsl::SMax => Cl::s_max,
        Glsl::UMax => Cl::u_max,
        Glsl::SClamp => Cl::s_clamp,
        Glsl::UClamp => Cl::u_clamp,
        Glsl::FAbs => Cl::fabs,
        Glsl::FSign => Cl::sign,
        Glsl::Fma => Cl::fma,
        Glsl::FMin => Cl::fmin,
        Glsl::FMax => Cl::fmax,
        Glsl::FClamp => Cl::fclamp,
        Glsl::Floor => Cl::floor,
        Glsl::Ceil => Cl::ceil,
        Glsl::Trunc => Cl::trunc,
        Glsl::RoundEven => Cl::rint,
        Glsl::Step => Cl::step,
        Glsl::Ldexp => Cl::ldexp,
        Glsl::Sqrt => Cl::sqrt,
        Glsl::InverseSqrt => Cl::rsqrt,
        Glsl::Length => Cl::length,
        Glsl::Normalize => Cl::normalize,
        Glsl::Exp => Cl::exp,
        Glsl::Exp2 => Cl::exp2,
        Glsl::Log => Cl::log,
        Glsl::Log2 => Cl::log2,
        Glsl::Sin => Cl::sin,
        Glsl::Cos => Cl::cos,
        Glsl::Tan => Cl::tan,
        Glsl::Asin => Cl::asin,
        Glsl::Acos => Cl::acos,
        Glsl::Atan => Cl::atan,
        Glsl::Atan2 => Cl::atan2,
        Glsl::Sinh => Cl::sinh,
        Glsl::Cosh => Cl::cosh,
        Glsl::Tanh => Cl::tanh,
        Glsl::Radians => Cl::radians,
        Glsl::Degrees => Cl::degrees,
        _ => unreachable!("a kernel lacks {op:?}, or says it another way"),
    }
}

impl FunctionWriter<'_, '_> {
    /// Emits an operation on operands of this `shape`, if a kernel says it otherwise than by the
    /// [`counterpart`] of a shader's instruction.
    pub fn kernel_alu(&mut self, op: Ir, shape: Shape, args: &[Id]) -> Option<Id> {
        let (a, is_signed) = (args[0], shape.scalar.is_signed());
        let lanewise_bool = Scalar::Bool.by(shape.lanes);
        Some(match op {
            Ir::ImulHigh if is_signed => self.opencl(Cl::s_mul_hi, shape, args),
            Ir::ImulHigh => self.opencl(Cl::u_mul_hi, shape, args),
            // SPIR-V allows a count of another width and has instructions for carries. Front ends for
            // OpenCL write neither, and drivers that are built on LLVM refuse both.
            Ir::Ishl | Ir::Ishr if shape.scalar.bits() != 32 => {
                let count = self.op(Op::UConvert, shape, operands![args[1]]);
                let shift = match op {
                    Ir::Ishl => Op::ShiftLeftLogical,
                    _ if is_signed => Op::ShiftRightArithmetic,
                    _ => Op::ShiftRightLogical,
                };
                self.op(shift, shape, operands![a, count])
            }
            Ir::AddCarry | Ir::SubBorrow => {
                let operands = match op {
                    Ir::AddCarry => operands![self.op(Op::IAdd, shape, operands![a, args[1]]), a],
                    _ => operands![a, args[1]],
                };
                let wraps = self.op(Op::ULessThan, lanewise_bool, operands);
                self.convert(wraps, lanewise_bool, shape)
            }
            Ir::BitCount => self.opencl(Cl::popcount, shape, args),
            Ir::FindLsb => {
                let [zero, none] = [0, -1].map(|number| self.writer.splat(shape, number));
                let is_zero = self.op(Op::IEqual, lanewise_bool, operands![a, zero]);
                let zeros = self.opencl(Cl::ctz, shape, args);
                self.op(Op::Select, shape, operands![is_zero, none, zeros])
            }
            Ir::FindMsb => {
                let (top, mut bits) = (self.writer.splat(shape, 31), a);
                if is_signed {
                    let sign = self.op(Op::ShiftRightArithmetic, shape, operands![a, top]);
                    bits = self.op(Op::BitwiseXor, shape, operands![a, sign]);
                }
                let zeros = self.opencl(Cl::clz, shape, &[bits]);
                self.op(Op::ISub, shape, operands![top, zeros])
            }
            Ir::Ffract => self.with_second_result(Cl::fract, shape, a, shape).0,
            Ir::Fmantissa | Ir::Fexponent => {
                let integers = Scalar::I32.by(shape.lanes);
                let (mantissa, exponent) = self.with_second_result(Cl::frexp, shape, a, integers);
                match op {
                    Ir::Fmantissa => mantissa,
                    _ => self.op(Op::Load, integers, operands![exponent]),
                }
            }
            _ => return None,
        })
    }

    /// Adds an instruction that writes a `second` result through a pointer. Gives its first result,
    /// and the new local that holds the second.
    fn with_second_result(&mut self, op: Cl, shape: Shape, a: Id, second: Shape) -> (Id, Id) {
        let second = self.writer.ty(second);
        let local = self.local(second, None);
        (self.opencl(op, shape, &[a, local]), local)
    }

    fn opencl(&mut self, op: Cl, shape: Shape, args: &[Id]) -> Id {
        let ty = self.writer.ty(shape);
        self.standard(op as u32, ty, args)
    }
}
