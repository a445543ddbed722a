//! Which forms of declaration suit each variable.

use cranelift_entity::SecondaryMap;
use enumset::{EnumSet, enum_set};

use super::indexing::{Use, variable_uses};
use crate::ir::{Dim, Layout, List, Mode, Module, Spelling, Stage, Type, VarId, Variable};

/// The spellings of a variable that depend on its type and on how it is used.
pub(crate) const DECLARATION_FORMS: EnumSet<Spelling> = enum_set!(
    Spelling::PushConstant
        | Spelling::RuntimeArray
        | Spelling::SeparateSampler
        | Spelling::Specializable
        | Spelling::Overridden
);

/// The bytes of push constants that every Vulkan device has.
const PUSH_CONSTANT_BYTES: u32 = 128;

/// For each variable, those of [`DECLARATION_FORMS`] that it can take.
pub(crate) fn suitable_forms(module: &Module) -> SecondaryMap<VarId, EnumSet<Spelling>> {
    let (uses, mut forms) = (variable_uses(module), SecondaryMap::new());
    for var in module.declared() {
        forms[var] = forms_of(module, &module.variables[var], uses[var]);
    }
    for param in module.functions.values().flat_map(|function| &function.params) {
        forms[param.var] = EnumSet::empty();
    }
    forms
}

/// The buffers whose elements can be bound one by one, because they are arrays that are only
/// indexed. With `uniformly`, only those whose indices are all dynamically uniform.
pub(crate) fn separable_buffers(module: &Module, uniformly: bool) -> Vec<VarId> {
    let uses = variable_uses(module);
    let refused = if uniformly { EnumSet::all() } else { Use::Whole | Use::Escapes };
    let is_array = |var: VarId| matches!(module.variables[var].ty, Type::Array(_));
    let uniforms = module.list(List::Uniforms).iter().copied();
    uniforms.filter(|&var| is_array(var) && uses[var].is_disjoint(refused)).collect()
}

fn forms_of(module: &Module, variable: &Variable, uses: EnumSet<Use>) -> EnumSet<Spelling> {
    let (types, layout) = (&module.types, variable.buffer_layout());
    let only = |suits: bool, form: Spelling| if suits { form.into() } else { EnumSet::empty() };
    // A runtime array's buffer is not padded. A language that lacks its layout declares it as
    // words, or outside a compute shader as rows of four words, so it must fill those.
    let is_compute = matches!(module.stage, Stage::Compute { .. });
    let unit = if is_compute || layout == Layout::Std430 { 4 } else { 16 };
    let fills_words = |element| layout.stride(types, element).is_multiple_of(unit);
    // An array whose length the compiler does not know has no value, so it can only be indexed.
    let element = match variable.ty {
        Type::Array(id) if !uses.contains(Use::Whole) => Some(types.array_parts(id).0),
        _ => None,
    };
    match (variable.mode, variable.ty) {
        (Mode::Uniform, Type::Sampler(ty)) => {
            only(ty.dim != Dim::Buffer, Spelling::SeparateSampler)
        }
        (_, Type::Sampler(_) | Type::Image(_)) => EnumSet::empty(),
        _ if variable.descriptors.is_some() => EnumSet::empty(),
        (Mode::Uniform | Mode::Ubo, ty) => {
            // Narrow push constants are an optional feature of their own, and Vulkan asks that
            // arrays in push constants have dynamically uniform indices.
            let is_narrow = |part: Type| part.scalar().is_some_and(|scalar| scalar.bits() < 32);
            let fits = layout.stride(types, ty) <= PUSH_CONSTANT_BYTES
                && !types.any_part(ty, &is_narrow)
                && uses.is_disjoint(Use::VaryingIndex | Use::Escapes);
            only(fits, Spelling::PushConstant)
        }
        (Mode::Ssbo, _) => only(element.is_some_and(fills_words), Spelling::RuntimeArray),
        (Mode::ShaderOut, ty) => only(is_compute && fills_words(ty), Spelling::RuntimeArray),
        (Mode::Shared | Mode::ShaderTemp | Mode::FunctionTemp, _)
            if element.is_some() && variable.initializer.is_none() =>
        {
            Spelling::Specializable | Spelling::Overridden
        }
        (Mode::Shared | Mode::ShaderTemp | Mode::FunctionTemp, _)
        | (Mode::ShaderIn | Mode::SystemValue | Mode::Global | Mode::Constant, _) => {
            EnumSet::empty()
        }
    }
}
