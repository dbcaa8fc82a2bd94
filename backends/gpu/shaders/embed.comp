#version 450
// Decodes each token's row of a table, or of the part of one that is bound, or adds each position's row to x. A thread
// takes 16 columns.
#include "common.glsl"

layout(local_size_x = 64) in;
layout(constant_id = 3) const uint BY_POSITION = 0u;

layout(push_constant) uniform Parameters {
  uint first_group;
  uint columns;
  uint tile_quads;
  uint first_token;
  uint tokens;
  uint rows;
  float scale;
} p;

layout(binding = 1) restrict readonly buffer Tables { uint tables[]; };
layout(binding = 2) restrict readonly buffer Matrix { uvec4 quads[]; };
layout(binding = 3) restrict readonly buffer X { float x[]; };
layout(binding = 4) restrict writeonly buffer Result { float result[]; };

uvec4 matrix_quad(uint matrix, uint at) { return quads[at]; }
uint matrix_word(uint matrix, uint at) { return quads[at / 4u][at % 4u]; }

#include "matrix.glsl"

void store_quad(uint row, uint column, vec4 values) {
  [[unroll]] for (uint i = 0u; i < 4u; ++i) {
    uint at = row * p.columns + column + i;
    if (column + i < p.columns) result[at] = BY_POSITION != 0u ? values[i] + x[at] : values[i] * p.scale;
  }
}

void main() {
  uint row = GROUP_X;
  uint group = gl_WorkGroupID.y * 64u + THREAD;
  if (row >= row_count(p.rows) || group * 16u >= p.columns) return;
  uint token = (p.rows == PER_FRAME ? row : tables[row * 3u + BY_POSITION]) - p.first_token;
  if (token >= p.tokens) return;
  Slice slice = fetch_slice(0u, token / TILE_ROWS * p.tile_quads, token % TILE_ROWS, group / 4u, group / 2u % 2u);
  Sixteen w = group_weights(0u, slice, group % 2u);
  store_quad(row, group * 16u, w.a);
  store_quad(row, group * 16u + 4u, w.b);
  store_quad(row, group * 16u + 8u, w.c);
  store_quad(row, group * 16u + 12u, w.d);
}
