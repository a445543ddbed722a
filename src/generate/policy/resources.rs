//! The spellings that move data across a pipeline's interface: push constants, runtime arrays,
//! separate samplers and specialization constants. Arrays of buffers are drawn here too.

use enumset::EnumSet;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;

use crate::ir::analysis::{DECLARATION_FORMS, separable_buffers, suitable_forms};
use crate::ir::{
    Deref, Feature, Function, InstKind, Mode, Module, Profile, Scalar, Spelling, Src, Stage, VarId,
    Variable,
};

/// The chance that a case keeps a habit of specializing. Specialization hides literals from a
/// compiler, so most cases do without it.
const KEEP_SPECIALIZING: f64 = 0.4;
/// The chance that a variable takes a form that suits it, if that form is a habit.
const DECLARE: f64 = 0.7;
/// The chance that a workgroup's size is specialized, in a case that specializes.
const SPECIALIZE_WORKGROUP: f64 = 0.5;
/// The chance that the literals of an operation or an index are specialized.
const SPECIALIZE_OPERAND: f64 = 0.15;
/// The same, for an operation on constants alone. It is higher, so that whole expressions are.
const SPECIALIZE_EXPRESSION: f64 = 0.75;
/// The chance that a literal which equals a runtime array's length or last index is asked for.
const ASK_LENGTH: f64 = 0.5;

/// The chance that a case binds one of its buffers as an array of descriptors, if one suits.
const BUFFER_ARRAY: f64 = 0.25;
/// The longest such array. With a case's other buffers, it fits the sixteen that drivers have.
const MOST_BUFFERS: u32 = 8;

/// May make one buffer an array of descriptors. Bindings must not have been given out yet.
pub(super) fn draw_buffer_array(module: &mut Module, profile: &Profile, random: &mut ChaCha8Rng) {
    if !profile.has(Feature::BufferArrays) || !random.random_bool(BUFFER_ARRAY) {
        return;
    }
    let count = |&(var, _): &(VarId, u32)| module.variables[var].descriptor_count();
    let free = Variable::BINDINGS.saturating_sub(module.bindings().iter().map(count).sum());
    let buffers = separable_buffers(module, !profile.has(Feature::NonUniformIndexing)).into_iter();
    let arrays =
        buffers.filter_map(|var| Some((var, module.types.elements(module.variables[var].ty)?.1)));
    let fitting: Vec<_> = arrays.filter(|&(_, length)| length <= free.min(MOST_BUFFERS)).collect();
    if let Some(&(var, length)) = fitting.choose(random) {
        module.variables[var].descriptors = Some(length);
    }
}

/// Draws the spellings of this file, for a module that runs `invocations` times.
pub(super) fn draw(
    module: &mut Module,
    invocations: u32,
    mut habits: EnumSet<Spelling>,
    random: &mut ChaCha8Rng,
) {
    if !random.random_bool(KEEP_SPECIALIZING) {
        habits -= Spelling::Specializable | Spelling::Overridden;
    }
    let mut speller = Speller { habits, random, lengths: Vec::new() };
    speller.variables(module, invocations);
    if matches!(module.stage, Stage::Compute { .. }) {
        module.spelling |= speller.specialization(SPECIALIZE_WORKGROUP);
    }
    if Spelling::specializes(habits) || !speller.lengths.is_empty() {
        for function in module.functions.values_mut() {
            speller.operands(function);
        }
    }
}

struct Speller<'r> {
    habits: EnumSet<Spelling>,
    random: &'r mut ChaCha8Rng,
    /// The length of each runtime array.
    lengths: Vec<u64>,
}

/// What is known of a register when the shader is compiled.
#[derive(Clone, Copy, Default, PartialEq)]
enum Known {
    #[default]
    Nothing,
    /// It is a literal, with these bits if it is a 32-bit integer.
    Literal(Option<u64>),
    /// It is a specialized operation on literals and on other such operations.
    Expression,
}

impl Speller<'_> {
    /// With this chance, one of the ways to specialize that are habits.
    fn specialization(&mut self, chance: f64) -> EnumSet<Spelling> {
        let habits = self.habits & (Spelling::Specializable | Spelling::Overridden);
        if habits.is_empty() || !self.random.random_bool(chance) {
            return EnumSet::empty();
        }
        habits.iter().skip(self.random.random_range(0..habits.len())).take(1).collect()
    }

    fn variables(&mut self, module: &mut Module, invocations: u32) {
        if self.habits.is_disjoint(DECLARATION_FORMS) {
            return;
        }
        for (var, &suitable) in suitable_forms(module).iter() {
            let (forms, variable) = (suitable & self.habits, &mut module.variables[var]);
            if Spelling::specializes(forms) {
                variable.spelling |= self.specialization(DECLARE);
            } else if !forms.is_empty() && self.random.random_bool(DECLARE) {
                variable.spelling |= forms;
                // A shader has only one block of push constants.
                self.habits -= forms & Spelling::PushConstant;
            }
            if variable.spelling.contains(Spelling::RuntimeArray) {
                let elements = module.types.elements(variable.ty);
                let own = elements.filter(|_| variable.mode != Mode::ShaderOut);
                self.lengths.push(own.map_or(invocations, |(_, length)| length).into());
            }
        }
    }

    fn operands(&mut self, function: &mut Function) {
        let mut known = function.value_table::<Known>();
        function.for_each_inst_mut(|inst| {
            let Some(dest) = inst.dest else { return };
            let is_literal = |src: Src| matches!(known[src.value], Known::Literal(_));
            match &inst.kind {
                InstKind::Const(lanes) => {
                    let is_word = dest.ty == Scalar::U32.into() || dest.ty == Scalar::I32.into();
                    known[dest.id] = Known::Literal(is_word.then_some(lanes[0]));
                }
                &InstKind::Deref(Deref::Element { index, .. }) if is_literal(index) => {
                    inst.spelling |= self.specialization(SPECIALIZE_OPERAND);
                }
                kind @ InstKind::Alu(_) => {
                    if kind.any_src(|src| self.is_length(known[src.value]))
                        && self.random.random_bool(ASK_LENGTH)
                    {
                        inst.spelling |= Spelling::ArrayLength;
                    } else if !kind.any_src(|src| known[src.value] == Known::Nothing) {
                        inst.spelling |= self.specialization(SPECIALIZE_EXPRESSION);
                        if Spelling::specializes(inst.spelling) {
                            known[dest.id] = Known::Expression;
                        }
                    } else if kind.any_src(is_literal) {
                        inst.spelling |= self.specialization(SPECIALIZE_OPERAND);
                    }
                }
                _ => {}
            }
        });
    }

    fn is_length(&self, known: Known) -> bool {
        let Known::Literal(Some(bits)) = known else { return false };
        // Zero is in most cases many times, and is seldom a bound.
        bits > 0 && self.lengths.iter().any(|&length| length == bits || length == bits + 1)
    }
}
