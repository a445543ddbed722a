struct S0 {
    m0: f32,
    m1: vec2f,
    m2: array<vec4u, 2>,
}

struct Block_v0_given {
    @size(4) padding: u32,
    @size(12) m0: f32,
    @size(16) m1: vec2f,
    m2: array<vec4u, 2>,
}
@group(0) @binding(0) var<uniform> v0_given: Block_v0_given;
struct Block_v1_copy {
    @size(12) padding: u32,
    @size(20) m0: f32,
    @size(32) m1: vec2f,
    m2: array<vec4u, 2>,
}
@group(0) @binding(1) var<storage, read_write> v1_copy: Block_v1_copy;

fn fn0_main() {
    v1_copy.m0 = v0_given.m0;
    v1_copy.m1 = v0_given.m1;
    v1_copy.m2 = v0_given.m2;
    v1_copy.m0 = v0_given.m1.y;
}

@compute @workgroup_size(1, 1, 1)
fn main(
) {
    fn0_main();
}
