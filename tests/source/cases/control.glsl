#version 450

layout(local_size_x = 2, local_size_y = 1, local_size_z = 1) in;
layout(binding = 0, std140) uniform Block0 { uint v0_limit; };
layout(binding = 1, std430) buffer Block1 { uvec2 v5_result[4]; };
uvec2 v1_result = uvec2(0u);
uint v3_local_invocation_index;
uvec3 v4_workgroup_id;

uint fn0_fibonacci(const in uint v2_count) {
    uint t1 = 0u;
    uint t2 = 1u;
    uint t3 = 0u;
    while (t3 < v2_count) {
        uint t4 = t1 + t2;
        t3++;
        t1 = t2;
        t2 = t4;
    }
    return t1;
}

void fn1_main() {
    uint t5 = v0_limit;
    uint t6 = 0u;
    uint t7;
    do {
        t7 = fn0_fibonacci(t6);
        v1_result.x += t7;
        uint t8 = t6 + 1u;
        t6 = t8;
    } while (t6 != t5);
    uint t9 = t7;
    uint t10;
    bool t12 = false;
    for (;; t12 = true) {
        if (t12) {
            t9 = t10 - 1u;
            if (t10 == 1u) {
                break;
            }
        }
        t10 = t9;
        switch (t10) {
            case 1u:
            case 2u: {
                v1_result.y = t10;
            }
            case 4u: {
                continue;
            }
            default: {
                uint t11 = (v1_result.y ^ 3u) * t10;
                v1_result.y = t11;
                break;
            }
        }
    }
    v1_result.y += t10;
}

void main() {
    v3_local_invocation_index = gl_LocalInvocationIndex;
    v4_workgroup_id = gl_WorkGroupID;
    fn1_main();
    uint t0 = v3_local_invocation_index + v4_workgroup_id.x * 2u;
    v5_result[t0] = v1_result;
}
