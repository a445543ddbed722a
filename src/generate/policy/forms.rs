//! The spellings that only SPIR-V has: its version, and what a front end adds to the code.

use enumset::{EnumSet, enum_set};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::spelling::Speller;
use crate::ir::Spelling::{self, *};
use crate::ir::{Deref, Inst, InstKind, Mode, Module, Op};

/// The versions of SPIR-V, each as often as it is listed. No spelling stands for 1.3. Versions 1.1
/// and 1.2 differ little from 1.0, and few front ends write them.
const VERSIONS: [Option<Spelling>; 12] = {
    let (v10, v14, v15, v16) = (Some(Spirv10), Some(Spirv14), Some(Spirv15), Some(Spirv16));
    [v10, v10, Some(Spirv11), Some(Spirv12), None, None, v14, v14, v15, v15, v16, v16]
};
/// The chance that a module has full debug information. Lines alone are a habit like any other.
const DEBUG_INFO: f64 = 0.35;
/// The chance of the Vulkan memory model.
const VULKAN_MEMORY_MODEL: f64 = 0.25;
/// The chance of decoration groups, which are deprecated and rare.
const DECORATION_GROUPS: f64 = 0.08;
/// The chance that a case may give its indices another width than 32 bits.
const INDEX_WIDTHS: f64 = 0.4;

/// The chance that a habit is used where it applies, for those that real code uses sparingly.
const SPARING_USES: [(Spelling, f64); 4] =
    [(NoLine, 0.05), (DebugValue, 0.2), (DebugDeref, 0.2), (Inlined, 0.15)];

/// The spellings that do nothing without `debug_info`.
const DESCRIPTIONS: EnumSet<Spelling> = enum_set!(DebugValue | DebugDeref | Scope | Inlined);
const WIDTHS: EnumSet<Spelling> = enum_set!(Index8 | Index16 | Index64);

impl Speller {
    /// Draws the module's own spellings from `allowed`, and drops the habits that would do nothing
    /// in such a module.
    pub(super) fn module_forms(&mut self, allowed: EnumSet<Spelling>) -> EnumSet<Spelling> {
        let mut forms = EnumSet::from_iter(VERSIONS.choose(&mut self.random).copied().flatten());
        for (form, chance) in [
            (DebugInfo, DEBUG_INFO),
            (VulkanMemoryModel, VULKAN_MEMORY_MODEL),
            (DecorationGroups, DECORATION_GROUPS),
        ] {
            forms.extend(self.random.random_bool(chance).then_some(form));
        }
        forms &= allowed;
        if forms.is_disjoint(Spirv14 | Spirv15 | Spirv16) {
            // A kernel, which has no later version, gets wrap decorations from an extension.
            if allowed.contains(Spirv14) {
                self.habits -= NoWrap;
            }
            self.habits -= ScalarCondition;
            forms |= self.habits & BufferBlock;
        }
        for (form, variant) in [(Spirv16, LocalSizeId), (VulkanMemoryModel, AvailableAtBarriers)] {
            if forms.contains(form) {
                forms |= self.habits & variant;
            }
        }
        if forms.contains(DebugInfo) {
            self.habits |= Scope;
        } else {
            self.habits -= DESCRIPTIONS;
        }
        if !self.random.random_bool(INDEX_WIDTHS) {
            self.habits -= WIDTHS;
        }
        forms
    }

    pub(super) fn inst_forms(&mut self, inst: &Inst) -> EnumSet<Spelling> {
        let (mut forms, mut is_indexed) = (EnumSet::empty(), false);
        match &inst.kind {
            InstKind::Deref(Deref::Element { .. }) => is_indexed = true,
            InstKind::Load { .. } => {
                (forms, is_indexed) = (self.sparingly(DebugValue.into()), true);
            }
            InstKind::Store { .. } | InstKind::Copy { .. } | InstKind::Atomic { .. } => {
                (forms, is_indexed) = (self.line(), true);
            }
            InstKind::Call { .. } | InstKind::WriteTemp { .. } => forms = self.line(),
            InstKind::Phi(_) => forms = self.sparingly(DebugValue.into()),
            InstKind::Alu(alu) => {
                let mut options = EnumSet::empty();
                options.extend(Op::MAY_WRAP.contains(alu.op).then_some(NoWrap));
                options.extend(Op::MAY_RELAX.contains(alu.op).then_some(Relaxed));
                options.extend(alu.scalar_condition().map(|_| ScalarCondition));
                forms = self.some_of(options) | self.sparingly(DebugValue.into());
            }
            _ => {}
        }
        if is_indexed {
            forms |= self.some_of(SignedIndex.into());
            let widths = self.some_of(WIDTHS);
            forms.extend(widths.iter().next());
        }
        forms
    }

    pub(super) fn construct_forms(&mut self) -> EnumSet<Spelling> {
        let inlined = self.sparingly(Inlined.into());
        if inlined.is_empty() { self.some_of(Scope.into()) } else { inlined }
    }

    /// Draws how each local and parameter is described.
    pub(super) fn variable_forms(&mut self, module: &mut Module) {
        if !module.spelling.contains(DebugInfo) {
            return;
        }
        for variable in module.variables.values_mut().filter(|v| v.mode == Mode::FunctionTemp) {
            variable.spelling.extend(self.sparingly(DebugValue | DebugDeref).iter().next());
        }
    }

    fn line(&mut self) -> EnumSet<Spelling> {
        let line = self.some_of(Line.into());
        if line.is_empty() { self.sparingly(NoLine.into()) } else { line }
    }

    fn sparingly(&mut self, options: EnumSet<Spelling>) -> EnumSet<Spelling> {
        let (options, mut used) = (options & self.habits, EnumSet::empty());
        for (spelling, chance) in SPARING_USES {
            if options.contains(spelling) && self.random.random_bool(chance) {
                used |= spelling;
            }
        }
        used
    }
}
