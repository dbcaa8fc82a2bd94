// What the tiled multiplies share. A group takes 64 outputs of TOKENS rows.

layout(constant_id = 3) const uint TOKENS = 64u;
const uint OUTPUTS = 64u;

layout(push_constant) uniform Parameters {
  uint first_group;
  uint rows;
  uint slices;
  uint tile_quads;
  uint row_scales;
  uint combine;
  uint row_tiles;
  float cap;
  uvec4 target;
} p;

layout(binding = 1) restrict readonly buffer Prepared { uvec4 prepared[]; };
layout(binding = 2) restrict readonly buffer Y { float y[]; };
layout(binding = 3) restrict readonly buffer Vectors { vec4 vectors[]; };
layout(binding = 4) restrict readonly buffer Matrix { uvec4 quads[]; };
layout(binding = 5) restrict writeonly buffer Result { float result[]; };

uvec4 matrix_quad(uint matrix, uint at) { return quads[at]; }
uint matrix_word(uint matrix, uint at) { return quads[at / 4u][at % 4u]; }

#include "epilogue.glsl"
#include "matrix.glsl"

// Rows run fastest along the grid, so that the groups which share weights run together and find them in the cache.
uint row_tile() { return GROUP_X % p.row_tiles; }
uint first_output() { return GROUP_X / p.row_tiles * OUTPUTS; }

// Past the last output it gives that one again.
Slice fetch_for(uint local_output, uint slice) {
  uint row = min(first_output() + local_output, p.target.x - 1u);
  return fetch_slice(0u, row / TILE_ROWS * p.tile_quads, row % TILE_ROWS, slice / 2u, slice % 2u);
}

void store(uint local_row, uint local_output, float value) {
  uint row = row_tile() * TOKENS + local_row;
  if (row >= row_count(p.rows)) return;
  store_product(p.target, row, first_output() + local_output, value * uintBitsToFloat(prepared[p.row_scales + row].x));
}
