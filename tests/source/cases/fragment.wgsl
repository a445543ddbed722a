diagnostic(off, derivative_uniformity);
@group(0) @binding(0) var v0_picture: texture_2d<f32>;
@group(0) @binding(32) var sampler_v0_picture: sampler;
var<private> v5_steps: vec4f;
var<private> v6_steps: vec4f;
var<private> v2_colour: vec4f = vec4f(0.0f);
var<private> v1_steps: array<f32, 5>;
var<private> v7_discarded: bool = false;
var<private> v3_position: vec2f;

fn fn0_clip(in_v4_x: f32) {
    var v4_x = in_v4_x;
    if v4_x < 1.0f {
        v7_discarded = true;
        discard;
        return;
    }
}

fn fn1_main() {
    let t0 = v3_position;
    let t1 = v1_steps[4u];
    let t2 = textureSample(v0_picture, sampler_v0_picture, t0 / t1);
    fn0_clip(t0.x);
    if v7_discarded {
        return;
    }
    if t0.y < t0.x {
        v2_colour = t2;
    } else if t0.y > t0.x {
        v2_colour = t2.wzyx;
    }
}

struct Outputs {
    @location(0) v2_colour: vec4f,
}

@fragment
fn main(
    @location(0) @interpolate(flat) in_v5_steps: vec4f,
    @location(1) @interpolate(flat) in_v6_steps: vec4f,
    @builtin(position) position: vec4f,
) -> Outputs {
    v5_steps = in_v5_steps;
    v6_steps = in_v6_steps;
    v3_position = position.xy;
    v1_steps[0u] = v5_steps.x;
    v1_steps[1u] = v5_steps.y;
    v1_steps[2u] = v5_steps.z;
    v1_steps[3u] = v5_steps.w;
    v1_steps[4u] = v6_steps.x;
    fn1_main();
    return Outputs(v2_colour);
}
