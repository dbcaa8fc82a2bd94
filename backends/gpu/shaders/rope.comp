#version 450
// A rope that neither attention nor a KV write took in. A thread takes an element.
#include "common.glsl"

layout(local_size_x = 128) in;

layout(push_constant) uniform Parameters {
  uint first_group;
  uint turns;
  uint pairs;
  uint interleaved;
  uint columns;
  uint head_size;
} p;

layout(binding = 1) restrict readonly buffer Tables { uint tables[]; };
layout(binding = 2) restrict readonly buffer X { float x[]; };
layout(binding = 3) restrict writeonly buffer Result { float result[]; };

#include "rotate.glsl"

void main() {
  uint at = GROUP_X * 128u + THREAD;
  uint row = at / p.columns;
  uint feature = at % p.head_size;
  if (row < header.counts.x) result[at] = rotated(row, at - feature, feature);
}
