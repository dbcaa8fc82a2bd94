#version 450
// Softmax, and the norms without gains. A team works out a row's center and scale, and then the whole group writes its
// rows as one stretch, so that no two threads share a word of halves. Later passes over a row find it in the cache, and
// memory bounds the speed.
#include "common.glsl"
#include "numbers.glsl"
#include "tensor.glsl"
#include "teams.glsl"

const uint SOFTMAX = 0u;
const uint LAYER_NORM = 1u;
layout(constant_id = 2) const uint KIND = 0u;

shared vec2 centers_and_scales[THREADS];

// Past the end of the row, its last element.
vec4 row_values(uint start, uvec4 places) { return elements_of(X_SIDE, start + min(places, uvec4(p.columns - 1u))); }

float share_of(float below) { return below < -87.0 ? 0.0 : exact_exp(below); }

// The mean is summed around the first element, so that a large offset costs no digits.
float center_of(uint start) {
  float first = element_of(X_SIDE, start);
  vec4 folded = vec4(KIND == SOFTMAX ? first : 0.0);
  for (uint column = 0u; column < p.columns; column += 4u * LANES) {
    uvec4 places = lane_places(column);
    vec4 values = row_values(start, places);
    folded = KIND == SOFTMAX ? max(folded, values) : folded + within(values - first, places, p.columns);
  }
  float largest = max(max(folded.x, folded.y), max(folded.z, folded.w));
  float reduced = team_reduce(KIND == SOFTMAX ? largest : sum_of(folded), KIND != SOFTMAX);
  return KIND == SOFTMAX ? reduced : first + reduced / float(p.columns);
}

float scale_of(uint start, float center) {
  vec4 sums = vec4(0.0);
  for (uint column = 0u; column < p.columns; column += 4u * LANES) {
    uvec4 places = lane_places(column);
    vec4 v = row_values(start, places) - center;
    v = KIND == SOFTMAX ? vec4(share_of(v.x), share_of(v.y), share_of(v.z), share_of(v.w)) : v * v;
    sums += within(v, places, p.columns);
  }
  float total = team_reduce(sum_of(sums), true);
  return KIND == SOFTMAX ? 1.0 / total : inversesqrt(total / float(p.columns) + p.epsilon);
}

// `at` counts from the group's first element.
float normalized(uint first, uint at) {
  vec2 row = centers_and_scales[TEAMS == 1u ? 0u : at / p.columns];
  precise float centered = element_of(X_SIDE, first + at) - row.x;
  return (KIND == SOFTMAX ? share_of(centered) : centered) * row.y;
}

void main() {
  uint rows = row_count(p.rows);
  uint first_row = GROUP_X * TEAMS;
  if (first_row >= rows) return;

  uint start = min(first_row + TEAM, rows - 1u) * p.columns;
  float center = 0.0;
  if (KIND == SOFTMAX || KIND == LAYER_NORM) center = center_of(start);
  float scale = scale_of(start, center);
  if (LANE == 0u) centers_and_scales[TEAM] = vec2(center, scale);
  barrier();

  // With a result in halves, the host sees to it that `first` is even.
  uint first = first_row * p.columns;
  uint count = min(TEAMS, rows - first_row) * p.columns;
  if (p.half_result != 0u) {
    for (uint at = 2u * THREAD; at < count; at += 2u * THREADS) {
      store_pair((first + at) / 2u, vec2(normalized(first, at), normalized(first, min(at + 1u, count - 1u))));
    }
  } else {
    for (uint at = THREAD; at < count; at += THREADS) result[first + at] = floatBitsToUint(normalized(first, at));
  }
}
