#pragma pack_matrix(row_major)

static float2 v0_a;
static float v1_b;
static float v2_depth = 0.0f;
static float2 v3_at;

void fn0_main() {
    v2_depth = v1_b;
}

struct Inputs {
    noperspective sample float4 in_v0_a : TEXCOORD0;
    nointerpolation float4 in_v1_b : TEXCOORD1;
    float4 position : SV_Position;
};

float main(Inputs inputs) : SV_Depth {
    v0_a = inputs.in_v0_a.xy;
    v1_b = inputs.in_v1_b.x;
    v3_at = inputs.position.xy;
    fn0_main();
    return v2_depth;
}
