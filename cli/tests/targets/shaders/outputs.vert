#version 450
// A position of its own, clip distances, an early return, and more outputs than a pass has targets.
layout(location = 1) in vec4 position;
layout(location = 5) in ivec2 numbers;
layout(location = 0) out vec4 many[9];
layout(location = 11) flat out int sum;
out gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[1]; };

void main() {
    gl_Position = position + 100.0;
    gl_ClipDistance[0] = -1.0;
    for (int i = 0; i < 9; i++) {
        many[i] = position * float(i);
    }
    sum = gl_VertexIndex;
    if (gl_VertexIndex == 0) {
        return;
    }
    sum += numbers.x ^ numbers.y;
}
