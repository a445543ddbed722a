#version 450
// Buffers that are reached only through addresses, in push constants and in another buffer.
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Cell { uint value; };
layout(push_constant) uniform Constants { Cell first; };
layout(binding = 0) uniform Block { Cell second; };

void main() {
    atomicAdd(first.value, second.value + 1);
}
