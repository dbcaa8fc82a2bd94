#version 450
// Copies the rows that the step names as its outputs. A thread takes an element.
#include "common.glsl"

layout(local_size_x = 128) in;

layout(push_constant) uniform Parameters {
  uint first_group;
  uint columns;
  uint outputs;
} p;

layout(binding = 1) restrict readonly buffer Tables { uint tables[]; };
layout(binding = 2) restrict readonly buffer X { uint x[]; };
layout(binding = 3) restrict writeonly buffer Result { uint result[]; };

void main() {
  uint at = GROUP_X * 128u + THREAD;
  uint row = at / p.columns;
  if (row < header.counts.y) result[at] = x[tables[p.outputs + row] * p.columns + at % p.columns];
}
