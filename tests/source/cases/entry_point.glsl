#version 450

layout(location = 0) noperspective sample in vec2 v0_a;
layout(location = 1) flat in float v1_b;
vec2 v3_at;

void fn0_main() {
    gl_FragDepth = v1_b;
}

void main() {
    v3_at = gl_FragCoord.xy;
    gl_FragDepth = 0.0;
    fn0_main();
}
