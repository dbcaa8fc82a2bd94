#version 450
// A norm that no multiply took in. A group takes a row.
#include "common.glsl"

const uint THREADS = 128u;
layout(local_size_x = 128) in;

layout(push_constant) uniform Parameters {
  uint first_group;
  uint rows;
  uint columns;
  uint gains;
  float epsilon;
} p;

layout(binding = 1) restrict readonly buffer X { float x[]; };
layout(binding = 2) restrict readonly buffer Vectors { float vectors[]; };
layout(binding = 3) restrict writeonly buffer Result { float result[]; };

#include "reduce.glsl"

void main() {
  if (GROUP_X >= row_count(p.rows)) return;
  uint first = GROUP_X * p.columns;
  float squares = 0.0;
  for (uint i = THREAD; i < p.columns; i += THREADS) squares += x[first + i] * x[first + i];
  float scale = inversesqrt(group_sum(squares) / float(p.columns) + p.epsilon);
  for (uint i = THREAD; i < p.columns; i += THREADS) result[first + i] = x[first + i] * scale * vectors[p.gains + i];
}
