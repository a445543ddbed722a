#pragma pack_matrix(row_major)

Texture2D<float4> v0_picture : register(t0);
SamplerState sampler_v0_picture : register(s0);
static float4 v5_steps;
static float4 v6_steps;
static float4 v2_colour = float4(0.0f, 0.0f, 0.0f, 0.0f);
static float v1_steps[5];
static bool v7_discarded = false;
static float2 v3_position;

void fn0_clip(float v4_x) {
    if (v4_x < 1.0f) {
        v7_discarded = true;
        discard;
        return;
    }
}

void fn1_main() {
    float2 t0 = v3_position;
    float t1 = v1_steps[4u];
    float4 t2 = v0_picture.Sample(sampler_v0_picture, t0 / t1);
    fn0_clip(t0.x);
    if (v7_discarded) {
        return;
    }
    if (t0.y < t0.x) {
        v2_colour = t2;
    } else if (t0.y > t0.x) {
        v2_colour = t2.wzyx;
    }
}

void main(nointerpolation float4 in_v5_steps : TEXCOORD0, nointerpolation float4 in_v6_steps : TEXCOORD1, float4 position : SV_Position, out float4 out_v2_colour : SV_Target0) {
    v5_steps = in_v5_steps;
    v6_steps = in_v6_steps;
    v3_position = position.xy;
    v1_steps[0u] = v5_steps.x;
    v1_steps[1u] = v5_steps.y;
    v1_steps[2u] = v5_steps.z;
    v1_steps[3u] = v5_steps.w;
    v1_steps[4u] = v6_steps.x;
    fn1_main();
    out_v2_colour = v2_colour;
}
