// Arithmetic that the built-in functions do too loosely, or differently from one GPU to the next.

// Good to two roundings up to e^88, where `exp` may be off by 3 + 2|x|. It keeps a NaN.
float exact_exp(float x) {
  if ((floatBitsToUint(x) & 0x7FFFFFFFu) > 0x7F800000u) return x;  // A compiler may take comparisons to meet no NaN.
  float bounded = x < -87.0 ? -87.0 : x > 88.0 ? 88.0 : x;
  float twos = floor(bounded * 1.44269504 + 0.5);
  // ln 2 in two parts, of which the first is short enough for its product to be exact.
  precise float r = (bounded - twos * 0.693359375) + twos * 2.12194440e-4;
  float series = 1.0 / 720.0 + r * (1.0 / 5040.0);
  series = 1.0 / 120.0 + r * series;
  series = 1.0 / 24.0 + r * series;
  series = 1.0 / 6.0 + r * series;
  series = 0.5 + r * series;
  return (1.0 + (r + r * r * series)) * intBitsToFloat((int(twos) + 127) << 23);
}

float sigmoid(float x) {
  float small = exact_exp(-abs(x));
  return (x < -87.0 ? 0.0 : x < 0.0 ? small : 1.0) / (1.0 + small);
}

// SiLU, or GELU's approximation by tanh, which is x times the sigmoid of a cubic.
float opened(float gate, bool by_gelu) {
  return gate * sigmoid(by_gelu ? gate * (1.59576912 + 0.0713548163 * (gate * gate)) : gate);
}

// cap * tanh(value / cap), to a few last places of the cap. The built-in tanh overflows on some GPUs.
float capped(float value, float cap) {
  float small = exp(abs(value) * (-2.0 / cap));
  return (value < 0.0 ? -cap : cap) * ((1.0 - small) / (1.0 + small));
}

// A NaN goes through these, which `min`, `max` and `isnan` do not promise.
bool is_nan(float value) { return (floatBitsToUint(value) & 0x7FFFFFFFu) > 0x7F800000u; }

float least(float a, float b) { return is_nan(a) ? a : is_nan(b) ? b : min(a, b); }
float greatest(float a, float b) { return is_nan(a) ? a : is_nan(b) ? b : max(a, b); }

// As on the CPU: max(x, 0) - |x| Q(|x|), with the normal distribution's tail Q from a fitted polynomial.
float gelu(float value) {
  float size = min(abs(value), 13.0);
  float t = 3.0 / (size + 3.0);
  float tail = 0.132701769 + t * -0.0234533157;
  tail = -0.277174741 + t * tail;
  tail = 0.225085765 + t * tail;
  tail = -0.0571765713 + t * tail;
  tail = 0.121354245 + t * tail;
  tail = 0.112095773 + t * tail;
  tail = 0.133614168 + t * tail;
  tail = 0.132952929 + t * tail;
  return greatest(value, 0.0) - (size < 13.0 ? size * t * tail * exact_exp(-0.5 * size * size) : 0.0);
}

// To the nearest, and ties to even. `packHalf2x16` truncates on some GPUs, and `roundEven` takes a tie upward
// on some drivers.
uint half_bits(float value) {
  uint bits = floatBitsToUint(value);
  uint rest = bits & 0x7FFFFFFFu;
  uint normal = (rest - (112u << 23) + 0x0FFFu + ((rest >> 13) & 1u)) >> 13;
  uint digits = (rest & 0x7FFFFFu) | 0x800000u;
  uint dropped = 126u - clamp(rest >> 23, 95u, 112u);
  uint subnormal = (digits + (1u << (dropped - 1u)) - 1u + ((digits >> dropped) & 1u)) >> dropped;
  uint size = rest > 0x7F800000u ? 0x7E00u : rest >= 0x477FF000u ? 0x7C00u : rest < 0x38800000u ? subnormal : normal;
  return ((bits >> 16) & 0x8000u) | size;
}

uint half_pair(float first, float second) { return half_bits(first) | (half_bits(second) << 16); }

// The bits of the largest magnitude. They compare as the magnitudes do, with a NaN above all, which `max` would drop.
uint peak_bits(vec4 v) {
  uvec4 bits = floatBitsToUint(v) & 0x7FFFFFFFu;
  return max(max(bits.x, bits.y), max(bits.z, bits.w));
}

// What takes values up to `peak` onto -127 to 127.
float byte_multiplier(float peak) { return peak > 1e-35 ? 127.0 / peak : 0.0; }

// Rounds four values to signed bytes, and adds those to `sum`.
uint to_bytes(vec4 v, inout int sum) {
  ivec4 codes = ivec4(roundEven(v));
  sum += codes.x + codes.y + codes.z + codes.w;
  uvec4 bytes = (uvec4(codes) & 0xFFu) << uvec4(0u, 8u, 16u, 24u);
  return bytes.x | bytes.y | bytes.z | bytes.w;
}
