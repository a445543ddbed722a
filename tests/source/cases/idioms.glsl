#version 450

struct S0 {
    int m0;
    uint m1;
    vec2 m2;
};

layout(local_size_x = 1, local_size_y = 1, local_size_z = 1) in;
layout(binding = 0, std430) buffer Block0 { S0 v0_data; };
layout(binding = 1, std430) buffer Block1 { uint v1_words[2]; };
int v2_count = 0;
int v4_written = 7;

const int c0[2] = int[2](10, 20);

const float c1 = 0.5;

const uint c2 = 100u;

uint overloaded(uint v6_x) {
    return v6_x;
}

float fn2_scale(float v7_y) {
    return v7_y;
}

int overloaded(int v5_by) {
    int t0 = v2_count;
    v2_count = t0 + v5_by;
    return t0;
}

int fn5_branch(bool v9_flag) {
    return v9_flag && bool(overloaded(1)) ? (v2_count = 1, 5) : v2_count;
}

void fn4_order() {
    v4_written = overloaded(v2_count++) - 1;
    memoryBarrier();
    int t6 = overloaded(1);
    v4_written = t6 - v2_count;
    memoryBarrier();
    int t7 = overloaded(1);
    v4_written = v2_count - t7;
}

void fn3_reset(out int v8_z) {
    v8_z = 0;
}

void fn6_main() {
    int v10_local;
    fn3_reset(v10_local);
    fn4_order();
    int v2_count = fn5_branch(true);
    int v4_written = v2_count & 1;
    float t10 = fn2_scale(c0[v4_written] * c1);
    v0_data.m2 = vec2(t10, c1);
    int t11 = v10_local;
    if (t11 < v4_written) {
        uint t11 = overloaded(uint(t11));
        v1_words[1] ^= t11 + t11;
        atomicAdd(v1_words[1], c2 - 3);
        v0_data.m2 = v0_data.m2.yx;
    }
}

void main() {
    fn6_main();
}
