#version 450
// Turns rows into what the tiled multiply copies straight to shared memory, with the norm before it.
//
// A group takes a row. The result is [tile of TOKENS rows][slice of 32 columns][part][row], in quads, and then a
// scale for each row. A slice's parts are 8 quads of floats, 4 of halves, or 2 of bytes and one that holds their scale,
// their values' sum, and that of each group of 16.
#include "common.glsl"
#include "numbers.glsl"

const uint THREADS = 128u;
layout(local_size_x = 128) in;
layout(constant_id = 0) const uint TOKENS = 64u;
layout(constant_id = 1) const uint WHOLE_QUADS = 1u;

layout(push_constant) uniform Parameters {
  uint first_group;
  uint rows;
  uint columns;
  uint slices;
  uint gains;
  float epsilon;
  uint row_scales;
} p;

layout(binding = 1) restrict readonly buffer X { vec4 x[]; };
layout(binding = 2) restrict readonly buffer Vectors { vec4 vectors[]; };
layout(binding = 3) restrict writeonly buffer Prepared { uvec4 prepared[]; };

#include "activations.glsl"
#include "reduce.glsl"

uint part_at(uint row, uint part, uint parts) { return (row / TOKENS * p.slices * parts + part) * TOKENS + row % TOKENS; }

void main() {
  // Decided here, or Direct3D's compiler merges it with the same test in a loop that threads leave at different times.
  bool has_norm = p.gains != NONE;
  uint row = GROUP_X;
  if (row >= row_count(p.rows)) return;
  float squares = 0.0;
  float scale = 1.0;

#if defined(INTEGER_DOT)
  for (uint slice = THREAD; slice < p.slices; slice += THREADS) {
    vec4 v[8];
    uint bits = 0u;
    [[unroll]] for (uint i = 0u; i < 8u; ++i) {
      v[i] = activations(row, slice * 8u + i, squares);
      bits = max(bits, peak_bits(v[i]));
    }
    float peak = uintBitsToFloat(bits);
    float multiplier = byte_multiplier(peak);
    vec2 sums;
    [[unroll]] for (uint i = 0u; i < 8u; i += 4u) {
      int sum = 0;
      prepared[part_at(row, slice * 3u + i / 4u, 3u)] =
          uvec4(to_bytes(v[i] * multiplier, sum), to_bytes(v[i + 1u] * multiplier, sum),
                to_bytes(v[i + 2u] * multiplier, sum), to_bytes(v[i + 3u] * multiplier, sum));
      sums[i / 4u] = float(sum);
    }
    prepared[part_at(row, slice * 3u + 2u, 3u)] = floatBitsToUint(peak * (1.0 / 127.0) * vec4(1.0, sums.x + sums.y, sums));
  }
#elif defined(FP16)
  // A power of two brings the row's largest value to between 32 and 64, so that neither it nor a sum of 16 products
  // with weights under 64 overflows a half.
  float peak = 0.0;
  for (uint quad = THREAD; quad < p.slices * 8u; quad += THREADS) {
    peak = max(peak, uintBitsToFloat(peak_bits(activations(row, quad, squares))));
  }
  uint exponent = clamp(floatBitsToUint(group_max(peak)) >> 23, 16u, 254u);
  scale = uintBitsToFloat((exponent - 5u) << 23);
  float multiplier = uintBitsToFloat((259u - exponent) << 23);
  float ignored = 0.0;
  for (uint part = THREAD; part < p.slices * 4u; part += THREADS) {
    prepared[part_at(row, part, 4u)] = to_halves(activations(row, part * 2u, ignored) * multiplier,
                                                 activations(row, part * 2u + 1u, ignored) * multiplier);
  }
#else
  for (uint part = THREAD; part < p.slices * 8u; part += THREADS) {
    prepared[part_at(row, part, 8u)] = floatBitsToUint(activations(row, part, squares));
  }
#endif

  if (has_norm) scale *= norm_scale(group_sum(squares));
  if (THREAD == 0u) prepared[p.row_scales + row] = uvec4(floatBitsToUint(scale));
}
