struct S1 {
    m0: vec3i,
    m1: array<f32, 6>,
}

@group(0) @binding(0) var<uniform> v0_weights: array<vec4u, 8>;
@group(0) @binding(1) var<storage, read_write> v1_data: S1;

fn fn0_both(v2_first: ptr<function, i32>, v3_second: ptr<function, i32>) {
    let t0 = *v2_first;
    *v2_first = i32(-2147483648);
    *v3_second = t0;
}

fn fn1_main() {
    var v4_lanes: vec3i = vec3i(7i, 8i, 9i);
    var v5_total: vec2f;
    var v6_argument: i32;
    var v7_argument: i32;
    for (var t1 = 0u; t1 < 6u; t1++) {
        v1_data.m1[t1] = bitcast<f32>(v0_weights[t1].x);
    }
    let t2 = v1_data.m0.x;
    v6_argument = v4_lanes[t2];
    fn0_both(&v6_argument, &v7_argument);
    v4_lanes[t2] = v6_argument;
    v4_lanes[t2] = v7_argument;
    let t3 = v4_lanes.zyx;
    v1_data.m0.x = t3.x;
    v1_data.m0.z = t3.z;
    v5_total = mat2x2f(bitcast<vec2f>(v0_weights[6u].xy), bitcast<vec2f>(v0_weights[7u].xy)) * vec2f(0.5f, -2.0f);
    if false {
        let t4 = 1u;
        v1_data.m1[0u] = v1_data.m1[t4 / 1u];
    }
}

@compute @workgroup_size(1, 1, 1)
fn main(
) {
    fn1_main();
}
