#pragma pack_matrix(row_major)

struct S0 {
    float m0;
    float2 m1;
    uint4 m2[2];
};

cbuffer Block0 : register(b0) {
    float m0_v0_given : packoffset(c0.y);
    float2 m1_v0_given : packoffset(c1);
    uint4 m2_v0_given[2] : packoffset(c2);
};
RWBuffer<uint> v1_copy : register(u1);

void fn0_main() {
    v1_copy[3u] = asuint(m0_v0_given);
    v1_copy[8u] = asuint(m1_v0_given.x);
    v1_copy[9u] = asuint(m1_v0_given.y);
    uint4 t0 = m2_v0_given[0u];
    v1_copy[16u] = t0.x;
    v1_copy[17u] = t0.y;
    v1_copy[18u] = t0.z;
    v1_copy[19u] = t0.w;
    uint4 t1 = m2_v0_given[1u];
    v1_copy[20u] = t1.x;
    v1_copy[21u] = t1.y;
    v1_copy[22u] = t1.z;
    v1_copy[23u] = t1.w;
    v1_copy[3u] = asuint(m1_v0_given.y);
}

[numthreads(1, 1, 1)]
void main() {
    fn0_main();
}
