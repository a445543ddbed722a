struct Output { float4 colour : SV_Target; };
cbuffer Settings : register(b0) { float2 offset; };
Texture2D<float4> image; SamplerState linear_filter;
typedef float2 Point;
Output main([[vk::location(0)]] Point uv : TEXCOORD0) {
  Output result = (Output)0;
  switch ((int)uv.x) { case 1: result.colour = image.Sample(linear_filter, uv + offset); break; default: discard; }
  return result;
}
