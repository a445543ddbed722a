//! Shrinks failing cases and SPIR-V modules.
