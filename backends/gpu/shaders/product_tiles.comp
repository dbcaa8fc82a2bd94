#version 450
// A product of tensors. A group takes 64 by 64 elements of a result matrix, and a slice of 16 along the depth at a time,
// which goes through shared memory while the next is on its way. A thread keeps 8 rows of 4 columns in registers, so
// that 3 quads read from shared memory feed 32 multiply-adds. Arithmetic bounds the speed.
#include "common.glsl"
#include "numbers.glsl"
#include "tensor.glsl"
#include "post_ops.glsl"
#include "product.glsl"

layout(local_size_x = 128) in;

const uint TILE = 64u;
const uint SLICE = 16u;
const uint PITCH = TILE / 4u + 1u;  // The odd quad spreads writes along the depth over the banks.

// Both are [place in the slice][quad of lines].
shared vec4 x_slice[SLICE * PITCH];
shared vec4 y_slice[SLICE * PITCH];

// The place and the quad of one of a thread's two shares of a slice. Neighbouring threads read neighbouring memory.
uvec2 share_in(uint side, uint share) {
  uvec2 both = uvec2(THREAD % 16u, THREAD / 16u + 8u * share);
  return lies_along_depth(side) ? both : both.yx;
}

uint slot_of(uint side, uint share) { return share_in(side, share).x * PITCH + share_in(side, share).y; }

// Past the last line it gives that line again, and past the depth zeros.
vec4 fetch(uint side, uint share, uint start, uint first_line, uint first_place) {
  uint place = first_place + share_in(side, share).x;
  uvec4 lines = min(first_line + 4u * share_in(side, share).y + uvec4(0u, 1u, 2u, 3u), uvec4(line_count(side) - 1u));
  vec4 values = elements_of(side, start + min(place, p.depth - 1u) * depth_stride(side) + lines * line_stride(side));
  return place < p.depth ? values : vec4(0.0);
}

// With a result in halves, the host sees to it that the column count is even.
void store_quad(uint row, uint column, vec4 values) {
  uint at = row * p.columns + column;
  if (p.half_result != 0u) {
    store_pair(at / 2u, values.xy);
    if (column + 2u < p.columns) store_pair(at / 2u + 1u, values.zw);
  } else {
    [[unroll]] for (uint i = 0u; i < 4u; ++i) {
      if (column + i < p.columns) result[at + i] = floatBitsToUint(values[i]);
    }
  }
}

void main() {
  uint across = (p.columns + TILE - 1u) / TILE;
  uint down = (p.rows + TILE - 1u) / TILE;
  uint matrix = GROUP_X / across / down;
  uint first_row = GROUP_X / across % down * TILE;
  uint first_column = GROUP_X % across * TILE;
  uint x_start = matrix_start(X_SIDE, matrix);
  uint y_start = matrix_start(Y_SIDE, matrix);

  vec4 sums[8];
  [[unroll]] for (uint row = 0u; row < 8u; ++row) sums[row] = vec4(0.0);
  vec4 x_next[2];
  vec4 y_next[2];
  [[unroll]] for (uint share = 0u; share < 2u; ++share) {
    x_next[share] = fetch(X_SIDE, share, x_start, first_row, 0u);
    y_next[share] = fetch(Y_SIDE, share, y_start, first_column, 0u);
  }

  for (uint first_place = 0u; first_place < p.depth; first_place += SLICE) {
    [[unroll]] for (uint share = 0u; share < 2u; ++share) {
      x_slice[slot_of(X_SIDE, share)] = x_next[share];
      y_slice[slot_of(Y_SIDE, share)] = y_next[share];
      x_next[share] = fetch(X_SIDE, share, x_start, first_row, first_place + SLICE);
      y_next[share] = fetch(Y_SIDE, share, y_start, first_column, first_place + SLICE);
    }
    barrier();
    [[unroll]] for (uint place = 0u; place < SLICE; ++place) {
      vec4 columns = y_slice[place * PITCH + THREAD % 16u];
      vec4 upper = x_slice[place * PITCH + THREAD / 16u * 2u];
      vec4 lower = x_slice[place * PITCH + THREAD / 16u * 2u + 1u];
      [[unroll]] for (uint row = 0u; row < 4u; ++row) {
        sums[row] = fma(vec4(upper[row]), columns, sums[row]);
        sums[row + 4u] = fma(vec4(lower[row]), columns, sums[row + 4u]);
      }
    }
    barrier();
  }

  uint column = first_column + THREAD % 16u * 4u;
  [[dont_unroll]] for (uint i = 0u; i < 8u; ++i) {
    // Moving the sums down keeps their indices constant, and so keeps them in registers.
    vec4 values = sums[0];
    [[unroll]] for (uint later = 1u; later < 8u; ++later) sums[later - 1u] = sums[later];
    uint row = first_row + THREAD / 16u * 8u + i;
    if (row < p.rows && column < p.columns) store_quad(matrix * p.rows + row, column, after_post_ops(values));
  }
}
