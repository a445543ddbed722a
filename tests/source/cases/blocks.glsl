#version 450

struct S0 {
    float m0;
    vec2 m1;
    uvec4 m2[2];
};

layout(local_size_x = 1, local_size_y = 1, local_size_z = 1) in;
layout(binding = 0, std140) uniform Block0 {
    layout(offset = 4) float m0;
    layout(offset = 16) vec2 m1;
    layout(offset = 32) uvec4 m2[2];
} v0_given;
layout(binding = 1, std430) buffer Block1 {
    layout(offset = 12) float m0;
    layout(offset = 32) vec2 m1;
    layout(offset = 64) uvec4 m2[2];
} v1_copy;

void fn0_main() {
    v1_copy.m0 = v0_given.m0;
    v1_copy.m1 = v0_given.m1;
    v1_copy.m2 = v0_given.m2;
    v1_copy.m0 = v0_given.m1.y;
}

void main() {
    fn0_main();
}
