@group(0) @binding(0) var<uniform> v0_limit: u32;
@group(0) @binding(1) var<storage, read_write> v5_result: array<vec2u, 4>;
var<private> v1_result: vec2u = vec2u(0u);
var<private> v3_local_invocation_index: u32;
var<private> v4_workgroup_id: vec3u;

fn fn0_fibonacci(v2_count: u32) -> u32 {
    var t1 = 0u;
    var t2 = 1u;
    var t3 = 0u;
    loop {
        if t3 >= v2_count {
            break;
        }
        continuing {
            let t4 = t1 + t2;
            t3++;
            t1 = t2;
            t2 = t4;
        }
    }
    return t1;
}

fn fn1_main() {
    let t5 = v0_limit;
    var t6 = 0u;
    var t7: u32;
    loop {
        t7 = fn0_fibonacci(t6);
        v1_result.x += t7;
        continuing {
            let t8 = t6 + 1u;
            t6 = t8;
            break if t6 == t5;
        }
    }
    var t9 = t7;
    var t10: u32;
    loop {
        t10 = t9;
        switch t10 {
            case 1u, 2u, 4u: {
                var t11 = false;
                t11 = t11 || t10 == 1u;
                t11 = t11 || t10 == 2u;
                if t11 {
                    v1_result.y = t10;
                }
                continue;
            }
            default: {
                let t12 = (v1_result.y ^ 3u) * t10;
                v1_result.y = t12;
            }
        }
        continuing {
            t9 = t10 - 1u;
            break if t10 == 1u;
        }
    }
    v1_result.y += t10;
}

@compute @workgroup_size(2, 1, 1)
fn main(
    @builtin(local_invocation_index) local_invocation_index: u32,
    @builtin(workgroup_id) workgroup_id: vec3u,
) {
    v3_local_invocation_index = local_invocation_index;
    v4_workgroup_id = workgroup_id;
    fn1_main();
    let t0 = v3_local_invocation_index + v4_workgroup_id.x * 2u;
    v5_result[t0] = v1_result;
}
