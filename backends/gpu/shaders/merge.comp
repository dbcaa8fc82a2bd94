#version 450
// Joins the shares of a split attention, of which there are at most 64. A group takes one head of one row.
#include "common.glsl"

layout(local_size_x = 64) in;

layout(push_constant) uniform Parameters {
  uint first_group;
  uint heads;
  uint head_size;
  uint splits;
  uint rows;
} p;

layout(binding = 1) restrict readonly buffer Shares { float shares[]; };
layout(binding = 2) restrict writeonly buffer Result { float result[]; };

shared vec2 peaks_and_totals[64];

void main() {
  if (GROUP_X >= row_count(p.rows) * p.heads) return;
  uint stride = p.head_size + 2u;
  uint first = GROUP_X * p.splits * stride;
  if (THREAD < p.splits) {
    uint at = first + THREAD * stride + p.head_size;
    peaks_and_totals[THREAD] = vec2(shares[at], shares[at + 1u]);
  }
  barrier();

  float peak = peaks_and_totals[0].x;
  for (uint split = 1u; split < p.splits; ++split) peak = max(peak, peaks_and_totals[split].x);
  for (uint feature = THREAD; feature < p.head_size; feature += 64u) {
    vec2 sums = vec2(0.0);
    for (uint split = 0u; split < p.splits; ++split) {
      vec2 share = peaks_and_totals[split];
      sums += exp(share.x - peak) * vec2(shares[first + split * stride + feature], share.y);
    }
    result[GROUP_X * p.head_size + feature] = sums.x / sums.y;
  }
}
