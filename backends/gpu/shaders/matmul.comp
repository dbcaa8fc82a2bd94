#version 450
// Many rows times a matrix, in floats, halves or bytes.
//
// Each weight is decoded once for the group, into shared memory, while the next slice is on its way. A thread keeps
// 4 outputs of TOKENS / 8 rows in registers, so that 12 quads read from shared memory feed 128 instructions.
// Arithmetic bounds the speed.
#include "common.glsl"
#include "numbers.glsl"
#include "matmul.glsl"

layout(local_size_x = 128) in;
const uint ROWS = TOKENS / 8u;

#if defined(INTEGER_DOT)
const uint SLICE_PARTS = 3u;
#elif defined(FP16)
const uint SLICE_PARTS = 4u;
#else
const uint SLICE_PARTS = 8u;
#endif

// Both are [part][output or row].
shared uvec4 weights[SLICE_PARTS * OUTPUTS];
shared uvec4 inputs[SLICE_PARTS * TOKENS];

vec4 sums[ROWS];  // Of outputs THREAD % 16 + 16 * i.

uvec4 weight_part(uint part, uint i) { return weights[part * OUTPUTS + i * 16u + THREAD % 16u]; }
uvec4 input_part(uint part, uint row) { return inputs[part * TOKENS + THREAD / 16u * ROWS + row]; }

#if defined(INTEGER_DOT)
void stage_weights(Slice slice, uint group, uint at) {
  uvec4 codes = group_codes(slice, group);
  if (ZERO != 0u) codes = (codes + (128u - ZERO) * 0x01010101u) ^ 0x80808080u;  // Subtracts ZERO from each byte.
  weights[group * OUTPUTS + at] = codes;
  if (group == 0u) weights[2u * OUTPUTS + at] = floatBitsToUint(vec4(slice.scales, slice.offsets));
}

void multiply() {
  uvec4 first[4];
  uvec4 second[4];
  vec4 scales[4];
  [[unroll]] for (uint i = 0u; i < 4u; ++i) {
    first[i] = weight_part(0u, i);
    second[i] = weight_part(1u, i);
    scales[i] = uintBitsToFloat(weight_part(2u, i));
  }
  [[unroll]] for (uint row = 0u; row < ROWS; ++row) {
    uvec4 x_first = input_part(0u, row);
    uvec4 x_second = input_part(1u, row);
    vec4 x_scales = uintBitsToFloat(input_part(2u, row));
    [[unroll]] for (uint i = 0u; i < 4u; ++i) {
      int codes = dot16(first[i], x_first, 0);
      float product = GROUPS_DIFFER ? scales[i].x * float(codes) + scales[i].y * float(dot16(second[i], x_second, 0))
                                    : scales[i].x * float(dot16(second[i], x_second, codes));
      sums[row][i] += product * x_scales.x;
      if (HAS_OFFSET) sums[row][i] -= GROUPS_DIFFER ? dot(scales[i].zw, x_scales.zw) : scales[i].z * x_scales.y;
    }
  }
}
#elif defined(FP16)
void stage_weights(Slice slice, uint group, uint at) {
  SixteenHalves w = group_halves(0u, slice, group);
  weights[group * 2u * OUTPUTS + at] = w.first;
  weights[(group * 2u + 1u) * OUTPUTS + at] = w.second;
}

// Halves sum a slice's 16 even and 16 odd products, and floats sum the slices.
void multiply() {
  f16vec2 pairs[ROWS][4];
  [[unroll]] for (uint part = 0u; part < SLICE_PARTS; ++part) {
    uvec4 w[4];
    [[unroll]] for (uint i = 0u; i < 4u; ++i) w[i] = weight_part(part, i);
    [[unroll]] for (uint row = 0u; row < ROWS; ++row) {
      uvec4 x = input_part(part, row);
      [[unroll]] for (uint i = 0u; i < 4u; ++i) {
        f16vec2 pair = part == 0u ? f16vec2(0.0) : pairs[row][i];
        [[unroll]] for (uint k = 0u; k < 4u; ++k) pair = fma(unpackFloat2x16(w[i][k]), unpackFloat2x16(x[k]), pair);
        pairs[row][i] = pair;
      }
    }
  }
  [[unroll]] for (uint row = 0u; row < ROWS; ++row) {
    [[unroll]] for (uint i = 0u; i < 4u; ++i) sums[row][i] += float(pairs[row][i].x) + float(pairs[row][i].y);
  }
}
#else
void stage_weights(Slice slice, uint group, uint at) {
  Sixteen w = group_weights(0u, slice, group);
  weights[group * 4u * OUTPUTS + at] = floatBitsToUint(w.a);
  weights[(group * 4u + 1u) * OUTPUTS + at] = floatBitsToUint(w.b);
  weights[(group * 4u + 2u) * OUTPUTS + at] = floatBitsToUint(w.c);
  weights[(group * 4u + 3u) * OUTPUTS + at] = floatBitsToUint(w.d);
}

void multiply() {
  for (uint part = 0u; part < SLICE_PARTS; ++part) {
    vec4 w[4];
    [[unroll]] for (uint i = 0u; i < 4u; ++i) w[i] = uintBitsToFloat(weight_part(part, i));
    [[unroll]] for (uint row = 0u; row < ROWS; ++row) {
      vec4 x = uintBitsToFloat(input_part(part, row));
      [[unroll]] for (uint i = 0u; i < 4u; ++i) {
        sums[row][i] = fma(w[i].x, x.x, fma(w[i].y, x.y, fma(w[i].z, x.z, fma(w[i].w, x.w, sums[row][i]))));
      }
    }
  }
}
#endif

const uint SLICE_INPUTS = SLICE_PARTS * TOKENS;
const uint OWN_INPUTS = (SLICE_INPUTS + 127u) / 128u;
Slice next_weights;
uvec4 next_inputs[OWN_INPUTS];

void fetch(uint slice) {
  next_weights = fetch_for(THREAD % OUTPUTS, slice);
  [[unroll]] for (uint i = 0u; i < OWN_INPUTS; ++i) {
    next_inputs[i] = prepared[(row_tile() * p.slices + slice) * SLICE_INPUTS + min(i * 128u + THREAD, SLICE_INPUTS - 1u)];
  }
}

void main() {
  if (row_tile() * TOKENS >= row_count(p.rows)) return;
  [[unroll]] for (uint row = 0u; row < ROWS; ++row) sums[row] = vec4(0.0);

  fetch(0u);
  for (uint slice = 0u; slice < p.slices; ++slice) {
    stage_weights(next_weights, THREAD / OUTPUTS, THREAD % OUTPUTS);
    [[unroll]] for (uint i = 0u; i < OWN_INPUTS; ++i) {
      if (i * 128u + THREAD < SLICE_INPUTS) inputs[i * 128u + THREAD] = next_inputs[i];
    }
    barrier();
    fetch(min(slice + 1u, p.slices - 1u));
    multiply();
    barrier();
  }

  [[dont_unroll]] for (uint row = 0u; row < ROWS; ++row) {
    // Moving the sums down keeps their indices constant, and so keeps them in registers.
    vec4 values = sums[0];
    [[unroll]] for (uint i = 1u; i < ROWS; ++i) sums[i - 1u] = sums[i];
    [[unroll]] for (uint i = 0u; i < 4u; ++i) store(THREAD / 16u * ROWS + row, i * 16u + THREAD % 16u, values[i]);
  }
}
