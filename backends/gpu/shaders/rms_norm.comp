#version 450
// A norm that no multiply took in. A group takes a row, or one of its heads.
#include "common.glsl"

const uint THREADS = 128u;
layout(local_size_x = 128) in;

layout(push_constant) uniform Parameters {
  uint first_group;
  uint rows;
  uint columns;  // Of a head.
  uint gains;
  float epsilon;  // Below zero for the gains alone.
  uint heads;
  uint adds_y;
} p;

layout(binding = 1) restrict readonly buffer X { float x[]; };
layout(binding = 2) restrict readonly buffer Y { float y[]; };
layout(binding = 3) restrict readonly buffer Vectors { float vectors[]; };
layout(binding = 4) restrict writeonly buffer Result { float result[]; };

#include "reduce.glsl"

void main() {
  if (GROUP_X >= row_count(p.rows) * p.heads) return;
  uint first = GROUP_X * p.columns;
  float squares = 0.0;
  for (uint i = THREAD; i < p.columns; i += THREADS) squares += x[first + i] * x[first + i];
  squares = group_sum(squares);
  float scale = p.epsilon < 0.0 ? 1.0 : inversesqrt(squares / float(p.columns) + p.epsilon);
  for (uint i = THREAD; i < p.columns; i += THREADS) {
    float value = x[first + i] * scale * vectors[p.gains + i];
    if (p.adds_y != 0u) value += y[first + i];
    result[first + i] = value;
  }
}
