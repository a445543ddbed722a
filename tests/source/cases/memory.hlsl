#pragma pack_matrix(row_major)

cbuffer Block0 : register(b0) { uint4 v0_weights[8]; };
RWBuffer<uint> v1_data : register(u1);

int3 insert_int3(int3 a, uint b, int c) {
    return b == uint3(0, 1, 2) ? (int3)c : a;
}

void fn0_both(inout int v2_first, out int v3_second) {
    int t0 = v2_first;
    v2_first = int(0x80000000u);
    v3_second = t0;
}

void fn1_main() {
    int3 v4_lanes = int3(7, 8, 9);
    precise float2 v5_total;
    int v6_argument;
    int v7_argument;
    for (uint t1 = 0u; t1 < 6u; t1++) {
        v1_data[t1 + 3u] = asuint(asfloat(v0_weights[t1].x));
    }
    int t2 = int(v1_data[0u]);
    v6_argument = v4_lanes[t2];
    fn0_both(v6_argument, v7_argument);
    v4_lanes = insert_int3(v4_lanes, uint(t2), v6_argument);
    v4_lanes = insert_int3(v4_lanes, uint(t2), v7_argument);
    int3 t3 = v4_lanes.zyx;
    v1_data[0u] = uint(t3.x);
    v1_data[2u] = uint(t3.z);
    v5_total = mul(float2(0.5f, -2.0f), float2x2(asfloat(v0_weights[6u].xy), asfloat(v0_weights[7u].xy)));
    if (false) {
        uint t4 = 1u / 1u;
        v1_data[3u] = asuint(asfloat(v1_data[t4 + 3u]));
    }
}

[numthreads(1, 1, 1)]
void main() {
    fn1_main();
}
