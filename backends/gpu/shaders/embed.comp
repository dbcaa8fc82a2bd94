#version 450
// Decodes each token's row of a table, or of the part of one that is bound. A thread takes 16 columns.
#include "common.glsl"

layout(local_size_x = 64) in;

layout(push_constant) uniform Parameters {
  uint first_group;
  uint columns;
  uint tile_quads;
  uint first_token;
  uint tokens;
} p;

layout(binding = 1) restrict readonly buffer Tables { uint tables[]; };
layout(binding = 2) restrict readonly buffer Matrix { uvec4 quads[]; };
layout(binding = 3) restrict writeonly buffer Result { float result[]; };

uvec4 matrix_quad(uint matrix, uint at) { return quads[at]; }
uint matrix_word(uint matrix, uint at) { return quads[at / 4u][at % 4u]; }

#include "matrix.glsl"

void store_quad(uint row, uint column, vec4 values) {
  [[unroll]] for (uint i = 0u; i < 4u; ++i) {
    if (column + i < p.columns) result[row * p.columns + column + i] = values[i];
  }
}

void main() {
  uint row = GROUP_X;
  uint group = gl_WorkGroupID.y * 64u + THREAD;
  if (row >= header.counts.x || group * 16u >= p.columns) return;
  uint token = tables[row * 2u] - p.first_token;
  if (token >= p.tokens) return;
  Slice slice = fetch_slice(0u, token / TILE_ROWS * p.tile_quads, token % TILE_ROWS, group / 4u, group / 2u % 2u);
  Sixteen w = group_weights(0u, slice, group % 2u);
  store_quad(row, group * 16u, w.a);
  store_quad(row, group * 16u + 4u, w.b);
  store_quad(row, group * 16u + 8u, w.c);
  store_quad(row, group * 16u + 12u, w.d);
}
