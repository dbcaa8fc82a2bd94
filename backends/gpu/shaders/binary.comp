#version 450
// A broadcast binary op and its post-ops. A thread takes four adjacent elements of the result. Memory bounds the speed,
// so the choice of op is a branch, on which all threads agree.
#include "common.glsl"
#include "numbers.glsl"
#include "tensor.glsl"
#include "post_ops.glsl"

layout(local_size_x = 128) in;

// How an operand's elements lie for a quad of the result.
const uint SAME = 0u;      // At the same place.
const uint ADJACENT = 1u;  // In one quad.
const uint REPEATED = 2u;  // They are one element.

const uint NO_JOIN = 6u;  // The kind where there is no y.

vec4 quad_of(uint side, uint quad) {
  uvec4 at = 4u * quad + uvec4(0u, 1u, 2u, 3u);
  uint lie = side == X_SIDE ? p.x_sizes.w : p.y_sizes.w;
  if (lie != SAME) at.x = broadcast(side, at.x);
  vec4 values;
  if (lie == REPEATED) {
    values = vec4(element_of(side, at.x));
  } else if (lie != SAME && lie != ADJACENT) {
    values = elements_of(side, uvec4(at.x, broadcast(side, at.y), broadcast(side, at.z), broadcast(side, at.w)));
  } else if (in_halves(side)) {
    values = from_halves(uvec2(word_of(side, at.x / 4u * 2u), word_of(side, at.x / 4u * 2u + 1u)));
  } else {
    values = elements_of(side, at.x / 4u * 4u + uvec4(0u, 1u, 2u, 3u));
  }
  return values;
}

vec4 joined(vec4 a, vec4 b) {
  vec4 values = p.kind == 0u ? a + b : p.kind == 1u ? a - b : a * b;
  if (p.kind == 3u) values = a / b;
  if (p.kind == 4u) values = EACH_PAIR(a, b, least);
  if (p.kind == 5u) values = EACH_PAIR(a, b, greatest);
  return values;
}

void main() {
  uint quad = GROUP_X * 128u + THREAD;
  if (4u * quad >= row_count(p.rows) * p.columns) return;
  vec4 values = quad_of(X_SIDE, quad);
  if (p.kind != NO_JOIN) values = joined(values, quad_of(Y_SIDE, quad));
  values = after_post_ops(values);
  store_pair(2u * quad, values.xy);
  store_pair(2u * quad + 1u, values.zw);
}
