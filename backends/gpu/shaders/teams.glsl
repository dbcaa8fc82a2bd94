// A group of 128 threads as teams of LANES, a power of two, each with a sum or a maximum of its own.

layout(local_size_x = 128) in;
layout(constant_id = 1) const uint LANES = 16u;

const uint THREADS = 128u;
#define TEAMS (THREADS / LANES)
#define TEAM (THREAD / LANES)
#define LANE (THREAD % LANES)

#include "reduce.glsl"

// Every thread of the group calls it, and gets its own team's result. A maximum may drop a NaN.
float team_reduce(float value, bool is_sum) {
  if (LANES == THREADS) {
    value = group_reduce(value, is_sum);
  } else if (LANES > 1u) {
    reduce_scratch[THREAD] = value;
    barrier();
    value = reduce_scratch[TEAM * LANES];
    for (uint i = 1u; i < LANES; ++i) {
      float next = reduce_scratch[TEAM * LANES + i];
      value = is_sum ? value + next : max(value, next);
    }
    barrier();
  }
  return value;
}

// A lane's four places in the stretch of 4 * LANES from `first`, so that its loads are under way together.
uvec4 lane_places(uint first) { return first + LANE + uvec4(0u, 1u, 2u, 3u) * LANES; }

// Zeros at the places from `count` on.
vec4 within(vec4 values, uvec4 places, uint count) { return mix(vec4(0.0), values, lessThan(places, uvec4(count))); }
