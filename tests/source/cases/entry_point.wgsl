diagnostic(off, derivative_uniformity);
var<private> v0_a: vec2f;
var<private> v1_b: f32;
var<private> v2_depth: f32 = 0.0f;
var<private> v3_at: vec2f;

fn fn0_main() {
    v2_depth = v1_b;
}

struct Inputs {
    @location(0) @interpolate(linear, sample) in_v0_a: vec2f,
    @location(1) @interpolate(flat) in_v1_b: f32,
    @builtin(position) position: vec4f,
}

@fragment
fn main(inputs: Inputs) -> @builtin(frag_depth) f32 {
    v0_a = inputs.in_v0_a;
    v1_b = inputs.in_v1_b;
    v3_at = inputs.position.xy;
    fn0_main();
    return v2_depth;
}
