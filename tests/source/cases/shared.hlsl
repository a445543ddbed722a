#pragma pack_matrix(row_major)

RWBuffer<uint> v3_out : register(u0);
groupshared uint v1_flags[4];
static uint v0_out = 0u;
static uint v2_local_invocation_index;

void fn0_main() {
    v1_flags[0u] = uint(true);
    v1_flags[1u] = uint(false);
    v1_flags[2u] = uint(false);
    v1_flags[3u] = 0u;
    InterlockedAdd(v1_flags[3u], 0u);
    uint t0 = uint(bool3(uint3(v1_flags[0u], v1_flags[1u], v1_flags[2u])).x);
    v0_out = t0;
}

[numthreads(1, 1, 1)]
void main(uint3 local_id : SV_GroupThreadID) {
    v2_local_invocation_index = local_id.x + 1u * (local_id.y + 1u * local_id.z);
    fn0_main();
    v3_out[v2_local_invocation_index] = v0_out;
}
