//! What an OpenCL kernel says differently from a shader. The rest of the emitter serves both.
//!
//! A kernel's pointers are addresses, so phis and selects of them are emitted as they are in every
//! storage class. Its integer types have no signedness, and its types have one implicit layout.

mod arguments;
mod library;

use enumset::{EnumSet, enum_set};
use rspirv::spirv::Capability;

pub(super) use library::counterpart;

use super::{Flavour, Version, lowered, write};
use crate::emit::{Error, Interface};
use crate::ir::analysis::Usage;
use crate::ir::{Case, Feature, Op, Profile, Spelling};

/// The most that a kernel can express.
#[rustfmt::skip]
pub const KERNEL: Profile = Profile {
    missing_ops: enum_set!(
        // `OpenCL.std` has no such instructions, and the core ones need the `Shader` capability.
        Op::Isign | Op::BitReverse | Op::BitfieldExtract | Op::BitfieldInsert
            | Op::Freflect | Op::FfaceForward | Op::PackHalf | Op::UnpackHalf
            | Op::PackUnorm8 | Op::PackSnorm8 | Op::PackUnorm16 | Op::PackSnorm16
            | Op::UnpackUnorm8 | Op::UnpackSnorm8 | Op::UnpackUnorm16 | Op::UnpackSnorm16
            // OpenCL allows these a larger error than the interpreter does, or sets no bound.
            | Op::Fdot | Op::Fcross | Op::Fmix | Op::Fsmoothstep | Op::Fdistance | Op::Fpow
            | Op::Fmod
    ),
    ..Profile::portable(enum_set!(
        Feature::Int8 | Feature::Int16 | Feature::Int64 | Feature::Float16 | Feature::Float64
            | Feature::SharedMemory | Feature::Barriers | Feature::Atomics | Feature::Traps
            | Feature::Lines | Feature::DecorationGroups | Feature::NoWrap | Feature::IndexTypes
            | Feature::LoopNests | Feature::ConditionalJumps | Feature::ValuesInMemory
            | Feature::Unreachable | Feature::AggregateValues | Feature::Addresses
            | Feature::AddressArithmetic
            | Feature::AddressVariables
            | Feature::LoopNests | Feature::ConditionalJumps | Feature::ValuesInMemory
            | Feature::Unreachable
    ))
};

/// Translates a valid case into the words of a SPIR-V 1.0 module for OpenCL, which follows its
/// [`KernelInterface`](crate::emit::KernelInterface).
///
/// Fails if the case goes beyond `target` or [`KERNEL`].
pub fn kernel(case: &Case, target: &Profile) -> Result<Vec<u32>, Error> {
    let profile = Profile { features: target.features & KERNEL.features, ..KERNEL };
    if let Some(what) = Usage::of(&case.module).beyond(&profile) {
        return Err(Error::unsupported("OpenCL", what));
    }
    let interface = Interface::new(case);
    let (mut case, forms) = lowered(case, &profile, Flavour::Kernel, &[])?;
    // A device need not have fences of a wider scope than the workgroup.
    case.module.retain_spellings(!EnumSet::only(Spelling::DeviceScope));
    case.derives_spellings = false;

    let mut writer = write(&case, &interface, &[], &forms, Flavour::Kernel, Version::V1_0);
    writer.require(Capability::Addresses);
    writer.finish()
}
