// What the shaders over tensors share. A tensor is dense, in floats or in halves that lie two to a word, and its
// binding is a whole number of quads.

layout(push_constant) uniform Parameters {
  uint first_group;
  uint rows;
  uint columns;
  uint depth;
  uint kind;        // The shader's own.
  uint half_result;
  uint post_kinds;  // A byte each, of the kind plus 1, from the lowest.
  float epsilon;
  vec4 post_a;
  vec4 post_b;
  uvec4 x_divisors;  // With the sizes, the terms of an operand's addressing. The fourth is the shader's own.
  uvec4 x_sizes;
  uvec4 y_divisors;
  uvec4 y_sizes;
} p;

layout(binding = 1) readonly buffer X { uint x[]; };
layout(binding = 2) readonly buffer Y { uint y[]; };
layout(binding = 3) restrict writeonly buffer Result { uint result[]; };

// A bit each for x and y. It is a constant so that loads need not wait for a branch.
layout(constant_id = 0) const uint HALF_INPUTS = 0u;

const uint X_SIDE = 0u;
const uint Y_SIDE = 1u;

bool in_halves(uint side) { return ((HALF_INPUTS >> side) & 1u) != 0u; }

uint word_of(uint side, uint at) {
  if (side == X_SIDE) return x[at];
  return y[at];
}

float element_of(uint side, uint at) {
  uint word = word_of(side, in_halves(side) ? at / 2u : at);
  return in_halves(side) ? unpackHalf2x16(word >> (at % 2u * 16u)).x : uintBitsToFloat(word);
}

vec4 elements_of(uint side, uvec4 at) {
  return vec4(element_of(side, at.x), element_of(side, at.y), element_of(side, at.z), element_of(side, at.w));
}

// Which of an operand's elements, or matrices, goes with the result's number `index`.
uint broadcast(uint side, uint index) {
  uvec4 divisors = side == X_SIDE ? p.x_divisors : p.y_divisors;
  uvec4 sizes = side == X_SIDE ? p.x_sizes : p.y_sizes;
  uint at = 0u;
  if (sizes.z > 1u) at = index / divisors.z % sizes.z * sizes.y;
  if (sizes.y > 1u) at = (at + index / divisors.y % sizes.y) * sizes.x;
  if (sizes.x > 1u) at += index / divisors.x % sizes.x;
  return at;
}

// The result's elements 2 * pair and the next. The second may lie in the padding.
void store_pair(uint pair, vec2 values) {
  if (p.half_result != 0u) {
    result[pair] = half_pair(values.x, values.y);
  } else {
    result[2u * pair] = floatBitsToUint(values.x);
    result[2u * pair + 1u] = floatBitsToUint(values.y);
  }
}
