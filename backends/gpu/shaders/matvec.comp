#version 450
// One row times up to three matrices, with the norm before it and the bias, gate or residual after it.
//
// A group takes a tile of 16 matrix rows. Neighbouring threads hold neighbouring rows, so they read consecutive quads
// of weights and the same activations, which come from shared memory. The rest of the threads split the columns. Each
// weight byte is read once, and memory bandwidth bounds the speed: a 4-bit weight costs one instruction with integer
// dot products, and four without. A thread asks for all its weights of a chunk before it stages the chunk's
// activations, so that it waits for memory once.
#include "common.glsl"
#include "numbers.glsl"

layout(constant_id = 3) const uint THREADS = 128u;
layout(constant_id = 4) const uint WHOLE_QUADS = 1u;
layout(constant_id = 5) const uint MATRICES = 1u;  // Whose tiles follow each other along the grid.
layout(constant_id = 6) const uint GATED = 0u;     // Matrix 0 gates matrix 1 instead.
layout(local_size_x_id = 7) in;
layout(constant_id = 8) const uint OWN_RUNS = 1u;  // Of each chunk.

const uint SPLITS = THREADS / 16u;
const uint CHUNK_RUNS = SPLITS * OWN_RUNS;

layout(push_constant) uniform Parameters {
  uint first_group;
  uint columns;
  uint runs;
  uint tile_quads;
  uint gains;
  float epsilon;
  uint combine;
  uint rows;
  uvec4 target0;
  uvec4 target1;
  uvec4 target2;
  float cap;
  uint gating;
} p;

layout(binding = 1) restrict readonly buffer X { vec4 x[]; };
layout(binding = 2) restrict readonly buffer Y { float y[]; };
layout(binding = 3) restrict readonly buffer Vectors { vec4 vectors[]; };
layout(binding = 4) restrict readonly buffer Matrix0 { uvec4 matrix0[]; };
layout(binding = 5) restrict readonly buffer Matrix1 { uvec4 matrix1[]; };
layout(binding = 6) restrict readonly buffer Matrix2 { uvec4 matrix2[]; };
layout(binding = 7) restrict writeonly buffer Result { float result[]; };

// But for floats of 32 bits, `matrix` is a literal wherever these are inlined.
uvec4 matrix_quad(uint matrix, uint at) {
  if (matrix == 0u) return matrix0[at];
  if (matrix == 1u) return matrix1[at];
  return matrix2[at];
}

uint matrix_word(uint matrix, uint at) {
  if (matrix == 0u) return matrix0[at / 4u][at % 4u];
  if (matrix == 1u) return matrix1[at / 4u][at % 4u];
  return matrix2[at / 4u][at % 4u];
}

#include "activations.glsl"
#include "epilogue.glsl"
#include "matrix.glsl"
#include "reduce.glsl"

#ifdef INTEGER_DOT
shared uvec4 staged[CHUNK_RUNS * 4u];
shared vec2 staged_scales[CHUNK_RUNS * 4u];  // Of each group of 16: its scale, and the sum of its values.

void stage(uint row, uint first_run, uint runs, inout float squares) {
  for (uint group = THREAD; group < runs * 4u; group += THREADS) {
    uint quad = first_run * 16u + group * 4u;
    vec4 a = activations(row, quad, squares);
    vec4 b = activations(row, quad + 1u, squares);
    vec4 c = activations(row, quad + 2u, squares);
    vec4 d = activations(row, quad + 3u, squares);
    float peak = uintBitsToFloat(max(max(peak_bits(a), peak_bits(b)), max(peak_bits(c), peak_bits(d))));
    float multiplier = byte_multiplier(peak);
    int sum = 0;
    staged[group] = uvec4(to_bytes(a * multiplier, sum), to_bytes(b * multiplier, sum), to_bytes(c * multiplier, sum),
                          to_bytes(d * multiplier, sum));
    staged_scales[group] = peak * (1.0 / 127.0) * vec2(1.0, sum);
  }
}

float group_product(uint matrix, Slice slice, uint group, uint at) {
  vec2 scales = staged_scales[at];
  float codes = float(dot16(group_codes(slice, group), staged[at], 0));
  return group_scale(slice, group) * (codes * scales.x - float(ZERO) * scales.y) - group_offset(slice, group) * scales.y;
}
#else
shared vec4 staged[CHUNK_RUNS * 16u];

void stage(uint row, uint first_run, uint runs, inout float squares) {
  for (uint quad = THREAD; quad < runs * 16u; quad += THREADS) {
    staged[quad] = activations(row, first_run * 16u + quad, squares);
  }
}

float group_product(uint matrix, Slice slice, uint group, uint at) {
  Sixteen w = group_weights(matrix, slice, group);
  return sum_of(w.a * staged[at * 4u] + w.b * staged[at * 4u + 1u] + w.c * staged[at * 4u + 2u] +
                w.d * staged[at * 4u + 3u]);
}
#endif

float slice_product(uint matrix, Slice slice, uint at) {
  return group_product(matrix, slice, 0u, at) + group_product(matrix, slice, 1u, at + 1u);
}

Slice slices[OWN_RUNS * 2u];
Slice up_slices[OWN_RUNS * 2u];  // Of matrix 1, when gated.

uint own_run(uint slice) { return THREAD / TILE_ROWS + slice / 2u * SPLITS; }

// Past the chunk's end it reads the last run again, which costs less than a branch between the loads.
void fetch_chunk(uint matrix, uint tile, uint first_run, uint runs) {
  [[unroll]] for (uint i = 0u; i < OWN_RUNS * 2u; ++i) {
    uint run = first_run + min(own_run(i), runs - 1u);
    slices[i] = fetch_slice(matrix, tile, THREAD % TILE_ROWS, run, i % 2u);
    if (GATED != 0u) up_slices[i] = fetch_slice(1u, tile, THREAD % TILE_ROWS, run, i % 2u);
  }
}

// This thread's share of a chunk: of `matrix` in x and, when gated, of matrix 1 in y.
vec2 chunk_product(uint matrix, uint runs) {
  vec2 sums = vec2(0.0);
  [[unroll]] for (uint i = 0u; i < OWN_RUNS * 2u; ++i) {
    uint at = min(own_run(i), runs - 1u) * 4u + i % 2u * 2u;
    vec2 products = vec2(slice_product(matrix, slices[i], at), GATED != 0u ? slice_product(1u, up_slices[i], at) : 0.0);
    sums += own_run(i) < runs ? products : vec2(0.0);
  }
  return sums;
}

shared vec2 shares[THREADS];

void main() {
  // Decided here, or Direct3D's compiler merges it with the same test in a loop that threads leave at different times.
  bool has_norm = p.gains != NONE;
  // Rows run fastest along the grid, so that the groups which share a tile find it in the cache.
  uint row = GROUP_X % p.rows;
  uint tile = GROUP_X / p.rows;
  uint tiles0 = (p.target0.x + TILE_ROWS - 1u) / TILE_ROWS;
  uint tiles1 = (p.target1.x + TILE_ROWS - 1u) / TILE_ROWS;
  uint matrix = MATRICES < 2u || tile < tiles0 ? 0u : MATRICES < 3u || tile < tiles0 + tiles1 ? 1u : 2u;
  tile -= matrix == 0u ? 0u : matrix == 1u ? tiles0 : tiles0 + tiles1;

  float squares = 0.0;
  vec2 sums = vec2(0.0);
  for (uint first_run = 0u; first_run < p.runs; first_run += CHUNK_RUNS) {
    uint runs = min(CHUNK_RUNS, p.runs - first_run);
    if (MATRICES > 2u && matrix == 2u) {
      fetch_chunk(2u, tile * p.tile_quads, first_run, runs);
    } else if (MATRICES > 1u && matrix == 1u) {
      fetch_chunk(1u, tile * p.tile_quads, first_run, runs);
    } else {
      fetch_chunk(0u, tile * p.tile_quads, first_run, runs);
    }
    if (first_run != 0u) barrier();
    stage(row, first_run, runs, squares);
    barrier();
    sums += chunk_product(matrix, runs);
  }

  shares[THREAD] = sums;
  barrier();
  float scale = 1.0;
  if (has_norm) scale = norm_scale(group_sum(squares));
  if (THREAD >= TILE_ROWS) return;
  for (uint i = TILE_ROWS; i < THREADS; i += TILE_ROWS) sums += shares[THREAD + i];
  sums *= scale;
  store_product(matrix == 0u ? p.target0 : matrix == 1u ? p.target1 : p.target2, row, tile * TILE_ROWS + THREAD,
                GATED != 0u ? opened(sums.x, p.gating != 0u) * sums.y : sums.x);
}
