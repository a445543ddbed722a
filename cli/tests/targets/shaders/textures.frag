#version 450
// Interpolated inputs, gaps between locations, separate samplers, cubes and an input attachment.
layout(location = 2) in vec3 colour;
layout(location = 4) noperspective in float weight;
layout(binding = 0) uniform sampler nearest;
layout(binding = 1) uniform texture2D pictures[2];
layout(binding = 2) uniform samplerCube sky;
layout(binding = 3) uniform sampler2DMS samples;
layout(binding = 4, input_attachment_index = 1) uniform subpassInput previous;
layout(location = 0) out vec4 copied;
layout(location = 2) out vec4 sampled;
layout(location = 3) out vec4 fetched;

void main() {
    copied = vec4(colour, weight);
    sampled = textureLod(sampler2D(pictures[1], nearest), vec2(0.1), 0) + textureLod(sky, vec3(0.1, -1, 0.2), 0);
    fetched = texelFetch(samples, ivec2(0), 2) + subpassLoad(previous);
}
