#version 450
// Descriptor sets and arrays, texel buffers, and push and specialization constants.
layout(local_size_x_id = 0, local_size_x = 2) in;
layout(constant_id = 1) const uint SCALE = 3;
layout(push_constant) uniform Constants { uint added; } constants;
layout(set = 0, binding = 1) uniform Table { uvec4 row; } tables[2];
layout(set = 0, binding = 4) uniform usamplerBuffer words;
layout(set = 2, binding = 0, r32ui) uniform uimageBuffer texels;
layout(set = 2, binding = 1, rgba8) uniform image2D picture;
layout(set = 2, binding = 3) buffer Results { uint results[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    results[i] = SCALE * tables[0].row.x + tables[1].row.y + constants.added + texelFetch(words, 0).x;
    if (i == 0) {
        imageStore(texels, 0, imageLoad(texels, 0) + 7u);
        imageStore(picture, ivec2(0), vec4(1, 0, 1, 1));
    }
}
