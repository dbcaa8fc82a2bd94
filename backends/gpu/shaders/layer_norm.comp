#version 450
// A layer norm with gains and a bias. A group takes a row, which its later passes find in the cache.
#include "common.glsl"

const uint THREADS = 128u;
layout(local_size_x = 128) in;

layout(push_constant) uniform Parameters {
  uint first_group;
  uint rows;
  uint columns;
  uint gains;
  uint bias;
  float epsilon;
} p;

layout(binding = 1) restrict readonly buffer X { float x[]; };
layout(binding = 2) restrict readonly buffer Vectors { float vectors[]; };
layout(binding = 3) restrict writeonly buffer Result { float result[]; };

#include "reduce.glsl"

void main() {
  if (GROUP_X >= row_count(p.rows)) return;
  uint first = GROUP_X * p.columns;
  float sum = 0.0;
  for (uint i = THREAD; i < p.columns; i += THREADS) sum += x[first + i];
  float mean = group_sum(sum) / float(p.columns);
  float squares = 0.0;
  for (uint i = THREAD; i < p.columns; i += THREADS) squares += (x[first + i] - mean) * (x[first + i] - mean);
  float scale = inversesqrt(group_sum(squares) / float(p.columns) + p.epsilon);
  for (uint i = THREAD; i < p.columns; i += THREADS) {
    result[first + i] = (x[first + i] - mean) * scale * vectors[p.gains + i] + vectors[p.bias + i];
  }
}
