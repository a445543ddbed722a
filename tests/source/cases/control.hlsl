#pragma pack_matrix(row_major)

cbuffer Block0 : register(b0) { uint4 v0_limit[1]; };
RWBuffer<uint> v5_result : register(u1);
static uint2 v1_result = uint2(0u, 0u);
static uint v3_local_invocation_index;
static uint3 v4_workgroup_id;

uint fn0_fibonacci(const in uint v2_count) {
    uint t3 = 0u;
    uint t4 = 1u;
    uint t5 = 0u;
    while (t5 < v2_count) {
        uint t6 = t3 + t4;
        t5++;
        t3 = t4;
        t4 = t6;
    }
    return t3;
}

void fn1_main() {
    uint t7 = v0_limit[0u].x;
    uint t8 = 0u;
    uint t9;
    do {
        t9 = fn0_fibonacci(t8);
        v1_result.x += t9;
        uint t10 = t8 + 1u;
        t8 = t10;
    } while (t8 != t7);
    uint t11 = t9;
    uint t12;
    bool t16 = false;
    for (;; t16 = true) {
        if (t16) {
            t11 = t12 - 1u;
            if (t12 == 1u) {
                break;
            }
        }
        t12 = t11;
        bool t13 = false;
        switch (t12) {
            case 1u:
            case 2u:
            case 4u: {
                bool t14 = false;
                t14 = t14 || t12 == 1u;
                t14 = t14 || t12 == 2u;
                if (t14) {
                    v1_result.y = t12;
                }
                t13 = true;
                break;
            }
            default: {
                uint t15 = (v1_result.y ^ 3u) * t12;
                v1_result.y = t15;
                break;
            }
        }
        if (t13) {
            continue;
        }
    }
    v1_result.y += t12;
}

[numthreads(2, 1, 1)]
void main(uint3 group_id : SV_GroupID, uint3 local_id : SV_GroupThreadID) {
    v3_local_invocation_index = local_id.x + 2u * (local_id.y + 1u * local_id.z);
    v4_workgroup_id = group_id;
    fn1_main();
    uint t0 = v3_local_invocation_index + v4_workgroup_id.x * 2u;
    uint t1 = t0 * 2u;
    uint2 t2 = v1_result;
    v5_result[t1] = t2.x;
    v5_result[t1 + 1u] = t2.y;
}
