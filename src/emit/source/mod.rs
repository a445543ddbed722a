//! GLSL, HLSL and WGSL.
