#version 450
#define SCALE(x) ((x) * 0.5)
layout(binding = 0) uniform Light { vec4 colours[2]; mat3 turn; } light;
layout(location = 0) out vec4 colour;
float shade(vec3 n, inout int k) { k++; return SCALE(dot(light.turn * n, n)); }
void main() {
#if defined(SCALE) && 1 < 2
  for (int i = 0; i < 2; i++) { if (i == 1) break; else colour += light.colours[i] * shade(colour.xyz, i); }
#endif
}
