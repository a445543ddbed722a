//! Running cases on Vulkan and OpenGL drivers.
