#version 450
// Lays out what a convolution of width 3 and stride 2 sees. A thread takes an element of the result.
#include "common.glsl"

layout(local_size_x = 128) in;

layout(push_constant) uniform Parameters {
  uint first_group;
  uint columns;  // Of an input.
} p;

layout(binding = 1) restrict readonly buffer Even { uint even[]; };
layout(binding = 2) restrict readonly buffer Odd { uint odd[]; };
layout(binding = 3) restrict writeonly buffer Result { uint result[]; };

void main() {
  uint at = GROUP_X * 128u + THREAD;
  uint from = at / 3u;
  if (from >= header.counts.w * p.columns) return;
  uint tap = at % 3u;
  result[at] = tap == 1u ? even[from] : tap == 2u ? odd[from] : from < p.columns ? 0u : odd[from - p.columns];
}
