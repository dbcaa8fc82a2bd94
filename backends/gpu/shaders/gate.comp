#version 450
// gating(x) * y. A thread takes an element.
#include "common.glsl"
#include "numbers.glsl"

layout(local_size_x = 128) in;

layout(push_constant) uniform Parameters {
  uint first_group;
  uint rows;
  uint columns;
  uint gating;
} p;

layout(binding = 1) restrict readonly buffer X { float x[]; };
layout(binding = 2) restrict readonly buffer Y { float y[]; };
layout(binding = 3) restrict writeonly buffer Result { float result[]; };

void main() {
  uint at = GROUP_X * 128u + THREAD;
  if (at < row_count(p.rows) * p.columns) result[at] = opened(x[at], p.gating != 0u) * y[at];
}
