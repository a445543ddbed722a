struct S0 {
    m0: I32,
    m1: U32,
    m2: Vec2f,
}

@group(0) @binding(0) var<storage, read_write> v0_data: S0;
@group(0) @binding(1) var<storage, read_write> v1_words: array<atomic<U32>, 2>;
var<private> v2_count: I32 = 0i;
var<private> v4_written: I32 = 7i;

alias I32 = i32;

alias U32 = u32;

alias Vec2f = vec2f;

alias F32 = f32;

alias Bool = bool;

alias Array1 = array<I32, 2>;

const c0: Array1 = Array1(10i, 20i);

const c1 = 0.5;

const c2: U32 = 100u;

fn fn1_same(in_v6_x: U32) -> U32 {
    var v6_x = in_v6_x;
    return v6_x;
}

fn fn2_scale(in_v7_y: F32) -> F32 {
    var v7_y = in_v7_y;
    return v7_y;
}

fn fn0_next(in_v5_by: I32) -> I32 {
    var v5_by = in_v5_by;
    let t0 = v2_count;
    v2_count = t0 + v5_by;
    return t0;
}

fn fn5_branch(in_v9_flag: Bool) -> I32 {
    var v9_flag = in_v9_flag;
    var t2 = v9_flag && Bool(fn0_next(1i));
    var t3: I32;
    if t2 {
        v2_count = 1i;
        t3 = 5i;
    } else {
        t3 = v2_count;
    }
    return t3;
}

fn fn4_order() {
    let t4 = v2_count;
    v2_count = t4 + 1i;
    v4_written = fn0_next(t4) - 1i;
    v4_written = fn0_next(1i) - v2_count;
    let t7 = fn0_next(1i);
    v4_written = v2_count - t7;
}

fn fn3_reset(v8_z: ptr<function, I32>) {
    *v8_z = 0i;
}

fn fn6_main() {
    var v10_local: I32;
    fn3_reset(&v10_local);
    fn4_order();
    let v2_count = fn5_branch(true);
    let v4_written = v2_count & 1;
    let t10 = fn2_scale(F32(c0[v4_written]) * c1);
    let t13 = &v0_data.m2;
    *t13 = Vec2f(t10, c1);
    let t11 = v10_local;
    if t11 < v4_written {
        let t11 = fn1_same(U32(t11));
        atomicStore(&v1_words[1u], atomicLoad(&v1_words[1u]) ^ (t11 + t11));
        atomicAdd(&v1_words[1u], c2 - 3);
        *t13 = (*t13).yx;
    }
}

@compute @workgroup_size(1, 1, 1)
fn main(
) {
    fn6_main();
}
