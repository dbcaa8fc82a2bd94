#version 450
// Stores keys, with their rope, and values in the layout that cache.h describes. A thread takes a pair of features.
#include "common.glsl"
#include "numbers.glsl"

layout(local_size_x = 64) in;

layout(push_constant) uniform Parameters {
  uint first_group;
  uint turns;
  uint pairs;
  uint interleaved;
  uint columns;
  uint head_size;
  uint first_head;
  uint heads;
  uint head_quads;
  uint rows;
  uint pages;
} p;

layout(binding = 1) restrict readonly buffer Tables { uint tables[]; };
layout(binding = 2) restrict readonly buffer Keys { float x[]; };
layout(binding = 3) restrict readonly buffer Values { float y[]; };
layout(binding = 4) restrict writeonly buffer Cache { uint cache[]; };

#include "rotate.glsl"

void main() {
  uint octets = (p.head_size + 7u) / 8u;
  uint index = GROUP_X * 64u + THREAD;
  uint octet = index / 4u % octets;
  uint head = index / 4u / octets % p.heads;
  uint row = index / 4u / octets / p.heads;
  if (row >= row_count(p.rows)) return;

  uint from = row * p.columns + (p.first_head + head) * p.head_size;
  vec2 keys = vec2(0.0);
  vec2 values = vec2(0.0);
  [[unroll]] for (uint i = 0u; i < 2u; ++i) {
    uint feature = octet * 8u + index % 4u * 2u + i;
    if (feature < p.head_size) {
      keys[i] = rotated(row, from, feature);
      values[i] = y[from + feature];
    }
  }

  uint slot = p.rows == PER_FRAME ? tables[p.pages + header.frames.y + row / PAGE_TOKENS] * PAGE_TOKENS + row % PAGE_TOKENS
                                  : tables[row * 3u + 2u];
  uint page = head * p.head_quads + slot / PAGE_TOKENS * 2u * PAGE_TOKENS * octets;
  uint place = slot % PAGE_TOKENS;
  cache[(page + octet * PAGE_TOKENS + place) * 4u + index % 4u] = half_pair(keys.x, keys.y);
  cache[(page + (PAGE_TOKENS + place) * octets + octet) * 4u + index % 4u] = half_pair(values.x, values.y);
}
