//! The spellings that change a module throughout. Each rewrites the finished module, so the code
//! that writes it deals with one form only.

mod buffer_block;
mod groups;
mod memory_model;

use enumset::EnumSet;
use rspirv::spirv::{ExecutionMode, Op};

use super::version::Version;
use super::writer::{Writer, instruction, operands};
use crate::ir::Spelling;

impl Writer<'_> {
    /// Applies the module's spellings.
    pub fn rewrite(&mut self, spellings: EnumSet<Spelling>) {
        if spellings.contains(Spelling::VulkanMemoryModel) {
            self.use_vulkan_memory_model(spellings.contains(Spelling::AvailableAtBarriers));
        }
        if spellings.contains(Spelling::BufferBlock) {
            self.use_buffer_blocks();
        }
        // SPIR-V has had `LocalSizeId` since 1.2, but Vulkan takes it only from 1.3, as it does 1.6.
        if spellings.contains(Spelling::LocalSizeId) && self.version >= Version::V1_6 {
            self.use_local_size_id();
        }
        if spellings.contains(Spelling::DecorationGroups) {
            self.group_decorations();
        }
    }

    fn use_local_size_id(&mut self) {
        let mut modes = std::mem::take(&mut self.module.execution_modes);
        for mode in
            modes.iter_mut().filter(|mode| mode.operands[1] == ExecutionMode::LocalSize.into())
        {
            let mut operands = operands![mode.operands[0].clone(), ExecutionMode::LocalSizeId];
            for size in &mode.operands[2..] {
                operands.push(self.index(size.unwrap_literal_bit32()).into());
            }
            *mode = instruction(Op::ExecutionModeId, None, None, operands);
        }
        self.module.execution_modes = modes;
    }
}
