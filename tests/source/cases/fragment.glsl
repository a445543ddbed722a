#version 450

layout(binding = 0) uniform sampler2D v0_picture;
layout(location = 0) flat in vec4 v5_steps;
layout(location = 1) flat in vec4 v6_steps;
layout(location = 0) out vec4 v2_colour;
float v1_steps[5];
vec2 v3_position;

void fn0_clip(float v4_x) {
    if (v4_x < 1.0) {
        discard;
    }
}

void fn1_main() {
    vec2 t0 = v3_position;
    vec4 t1 = textureProj(v0_picture, vec3(t0, v1_steps[4u]));
    fn0_clip(t0.x);
    if (t0.y < t0.x) {
        v2_colour = t1;
    } else if (t0.y > t0.x) {
        v2_colour = t1.wzyx;
    }
}

void main() {
    v3_position = gl_FragCoord.xy;
    v2_colour = vec4(0.0);
    v1_steps[0u] = v5_steps.x;
    v1_steps[1u] = v5_steps.y;
    v1_steps[2u] = v5_steps.z;
    v1_steps[3u] = v5_steps.w;
    v1_steps[4u] = v6_steps.x;
    fn1_main();
}
