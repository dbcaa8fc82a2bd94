#version 450
// A product of tensors whose matrices would leave most of a tile empty. A team takes an element of the result. With a
// vector as one operand, the other is read once and memory bounds the speed.
#include "common.glsl"
#include "numbers.glsl"
#include "tensor.glsl"
#include "post_ops.glsl"
#include "product.glsl"
#include "teams.glsl"

shared float totals[THREADS];

void main() {
  uint count = p.x_sizes.w;  // Of the result's elements.
  uint element = min(GROUP_X * TEAMS + TEAM, count - 1u);
  uint row = element / p.columns;
  uint x_start = matrix_start(X_SIDE, row / p.rows) + row % p.rows * line_stride(X_SIDE);
  uint y_start = matrix_start(Y_SIDE, row / p.rows) + element % p.columns * line_stride(Y_SIDE);

  vec4 sums = vec4(0.0);
  for (uint k = 0u; k < p.depth; k += 4u * LANES) {
    uvec4 places = lane_places(k);
    uvec4 inside = min(places, uvec4(p.depth - 1u));
    vec4 from_x = elements_of(X_SIDE, x_start + inside * depth_stride(X_SIDE));
    sums += within(from_x * elements_of(Y_SIDE, y_start + inside * depth_stride(Y_SIDE)), places, p.depth);
  }
  float total = team_reduce(sum_of(sums), true);
  if (LANE == 0u) totals[TEAM] = total;
  barrier();

  // There is an even number of teams.
  uint pair = GROUP_X * (TEAMS / 2u) + THREAD;
  if (THREAD < TEAMS / 2u && 2u * pair < count) {
    store_pair(pair, after_post_ops(vec4(totals[2u * THREAD], totals[2u * THREAD + 1u], 0.0, 0.0)).xy);
  }
}
