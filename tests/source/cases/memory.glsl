#version 450

struct S0 {
    float m0[6];
    mat2x2 m1;
};

struct S1 {
    ivec3 m0;
    float m1[6];
};

layout(local_size_x = 1, local_size_y = 1, local_size_z = 1) in;
layout(binding = 0, std140) uniform Block0 { S0 v0_weights; };
layout(binding = 1, std430) buffer Block1 { S1 v1_data; };

void fn0_both(inout int v2_first, out int v3_second) {
    int t0 = v2_first;
    v2_first = int(0x80000000u);
    v3_second = t0;
}

void fn1_main() {
    ivec3 v4_lanes = ivec3(7, 8, 9);
    precise vec2 v5_total;
    int v6_argument;
    int v7_argument;
    v1_data.m1 = v0_weights.m0;
    int t1 = v1_data.m0.x;
    v6_argument = v4_lanes[t1];
    fn0_both(v6_argument, v7_argument);
    v4_lanes[t1] = v6_argument;
    v4_lanes[t1] = v7_argument;
    v1_data.m0.xz = v4_lanes.zx;
    v5_total = v0_weights.m1 * vec2(0.5, -2.0);
    if (false) {
        uint t2 = 1u / 1u;
        v1_data.m1[0u] = v1_data.m1[t2];
    }
}

void main() {
    fn1_main();
}
