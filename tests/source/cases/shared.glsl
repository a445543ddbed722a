#version 450

struct S0 {
    bvec3 m0;
    uint m1;
};

layout(local_size_x = 1, local_size_y = 1, local_size_z = 1) in;
layout(binding = 0, std430) buffer Block0 { uint v3_out[1]; };
shared S0 v1_flags;
uint v0_out = 0u;
uint v2_local_invocation_index;

void fn0_main() {
    v1_flags.m0 = bvec3(true, false, false);
    v1_flags.m1 = 0u;
    atomicAdd(v1_flags.m1, 0u);
    v0_out = uint(v1_flags.m0.x);
}

void main() {
    v2_local_invocation_index = gl_LocalInvocationIndex;
    fn0_main();
    v3_out[v2_local_invocation_index] = v0_out;
}
